"""Simulated tasks for demos, tests and benchmarks, one a module. None is a recording of a real robot."""
