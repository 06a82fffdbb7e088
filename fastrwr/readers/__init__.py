"""Users' own files: delimited text, NumPy files and ROS bags."""

from fastrwr.readers.tables import Table, Trials, read_table, read_trials
from fastrwr.readers.trajectories import read_trajectory
from fastrwr.readers.writing import write_table, write_trajectory

__all__ = [
    "Table",
    "Trials",
    "read_table",
    "read_trajectory",
    "read_trials",
    "write_table",
    "write_trajectory",
]
