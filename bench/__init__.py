"""The asv benchmarks, and the studies of how well the methods learn."""
