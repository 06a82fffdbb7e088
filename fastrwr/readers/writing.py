"""CSV files that spreadsheets and this package's readers both read as meant."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastrwr import storage
from fastrwr.errors import InvalidValueError

if TYPE_CHECKING:
    from fastrwr.trajectory import Trajectory

_FORMULA = re.compile(r"[\s']*[-=+@]")


def write_table(path: storage.PathLike, names: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write a CSV file atomically, with exact floats.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which the readers take off.
    """
    columns = list(zip(*rows, strict=True)) or [()] * len(names)
    storage.write_atomically(path, table_bytes(names, columns))


def write_trajectory(path: storage.PathLike, trajectory: Trajectory) -> None:
    """Write times, positions and velocities, headed so that `read_trajectory` needs no options."""
    storage.write_atomically(path, trajectory_bytes(trajectory))


def trajectory_bytes(trajectory: Trajectory) -> bytes:
    names = trajectory.names or [f"q{joint}" for joint in range(trajectory.positions.shape[1])]
    unit, speed = (f" [{trajectory.unit}]", f" [{trajectory.unit}/s]") if trajectory.unit else ("", "")
    header = ["time [s]", *(name + unit for name in names), *(f"{name} velocity{speed}" for name in names)]
    return table_bytes(header, [trajectory.times, *trajectory.positions.T, *trajectory.velocities.T])


def table_bytes(names: Sequence[str], columns: Sequence[Iterable[Any]]) -> bytes:
    import polars as pl

    if len(columns) != len(names):
        raise InvalidValueError(f"the rows have {len(columns)} cells, but there are {len(names)} names")
    cells = [
        pl.Series(str(i), column)
        if isinstance(column, np.ndarray) and column.dtype == np.float64
        else pl.Series(str(i), map(_text, column), pl.String)
        for i, column in enumerate(columns)
    ]
    # The names go in as a row, since Polars would refuse two that are alike.
    header = pl.DataFrame([list(map(_text, names))], orient="row")
    file = io.BytesIO()
    for part in (header, pl.DataFrame(cells)):
        part.write_csv(file, include_header=False, line_terminator="\r\n")
    return file.getvalue()


def _text(cell: Any) -> str | None:
    if isinstance(cell, str):
        return f"'{cell}" if _FORMULA.match(cell) else cell
    return None if cell is None else str(cell)
