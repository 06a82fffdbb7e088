"""Arm controllers."""
