"""CSV files that spreadsheets and this package's readers both read as meant."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastrwr import storage

if TYPE_CHECKING:
    from fastrwr.trajectory import Trajectory


def write_table(path: storage.PathLike, names: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write a CSV file atomically, with exact floats.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which the readers take off.
    """
    storage.write_atomically(path, _text(names, rows).encode())


def write_trajectory(path: storage.PathLike, trajectory: Trajectory) -> None:
    """Write times, positions and velocities, headed so that `read_trajectory` needs no options."""
    storage.write_atomically(path, trajectory_text(trajectory).encode())


def trajectory_text(trajectory: Trajectory) -> str:
    names = trajectory.names or [f"q{joint}" for joint in range(trajectory.positions.shape[1])]
    unit, speed = (f" [{trajectory.unit}]", f" [{trajectory.unit}/s]") if trajectory.unit else ("", "")
    header = ["time [s]", *(name + unit for name in names), *(f"{name} velocity{speed}" for name in names)]
    table = np.column_stack([trajectory.times, trajectory.positions, trajectory.velocities])
    return _text(header, (row.tolist() for row in table))


def _text(names: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_escaped, names))
    writer.writerows(map(_escaped, row) for row in rows)
    return text.getvalue()


def _escaped(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and re.match(r"[\s']*[-=+@]", cell) else cell
