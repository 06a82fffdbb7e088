"""A file's columns, whatever its format: choosing them, and turning their cells into values."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from fastrwr import threads
from fastrwr.checks import Array
from fastrwr.errors import FileContentError
from fastrwr.readers.headers import folded, is_counter, matching
from fastrwr.readers.messages import listed, option

# A name, a pattern with * and ?, or a position counted from 0; or several of them.
Choice: TypeAlias = "str | int | Iterable[str | int]"


BLOCK_ROWS = 2**13
COPY_COST = 50  # Of one value, in the multiply-adds that take as long.
_FLAGS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


@dataclass
class Source:
    """The cells of a file. Columns of numbers are Float64 where every cell parsed, else text."""

    path: str
    frame: pl.DataFrame
    names: list[str]
    numeric: list[bool]
    units: list[str | None]
    place: Callable[[int], str] = "row {}".format
    named: bool = True
    decimal_comma: bool = False

    def __len__(self) -> int:
        return self.frame.height

    def error(self, message: str) -> FileContentError:
        return FileContentError(f"{self.path}: {message}")

    def bad_cell(self, row: int, column: int, wanted: str, way_out: str = "") -> FileContentError:
        cell = self.frame[row, column]
        found = "an empty cell" if cell in (None, "") else repr(cell)[:60]
        return self.error(
            f"{self.place(row)}, column {self.names[column]!r}: expected {wanted}, but found {found}. "
            f"Correct the cell or delete the row{way_out}"
        )

    def choose(self, choice: Choice, argument: str) -> dict[int, str]:
        """The chosen columns in the order asked for, each with its name as the caller spelled it."""
        chosen: dict[int, str] = {}
        for item in choice if isinstance(choice, Iterable) and not isinstance(choice, str) else [choice]:
            if not (found := matching(str(item), self.names)):
                raise self.error(f"no column matches {str(item)!r}; the columns are {listed(self.names)}")
            for column, name in found.items():
                chosen.setdefault(column, name)
        if not chosen:
            raise self.error(f"{option(argument)} names no column")
        return self.distinct(chosen)

    def choose_one(self, choice: str | int, argument: str) -> int:
        chosen = self.choose(choice, argument)
        if len(chosen) > 1:
            raise self.error(
                f"{option(argument)} must name one column, but matches {listed(chosen.values())}"
            )
        return next(iter(chosen))

    def recognise(self, columns: Sequence[int], argument: str) -> int | None:
        """The one column that looks like `argument`, or None. Several are ambiguous."""
        if len(columns) > 1:
            found = listed(self.names[column] for column in columns)
            raise self.error(f"the {argument} could be any of {found}: choose with {option(argument)}")
        return columns[0] if columns else None

    def remaining(self, skip: Callable[[int], bool], argument: str) -> dict[int, str]:
        """The named columns of numbers that are not skipped."""
        numbers = [i for i, name in enumerate(self.names) if name and (self.numeric[i] or self._is_flag(i))]
        chosen = {i: self.names[i] for i in numbers if not skip(i)}
        if not chosen:
            raise self.error(
                f"no column of numbers is left for {option(argument)} among {listed(self.names)}"
            )
        return self.distinct(chosen)

    def distinct(self, chosen: dict[int, str]) -> dict[int, str]:
        seen: set[str] = set()
        for name in chosen.values():
            if name in seen:
                raise self.error(f"two columns are named {name!r}: rename one")
            seen.add(name)
        return chosen

    def text(self, column: int) -> pl.Series:
        return self.frame.to_series(column).cast(pl.String).str.strip_chars().fill_null("")

    def categories(self, column: int) -> tuple[list[str], np.ndarray[Any, Any]]:
        """The column's distinct cells in order of appearance, and each row's place among them."""
        cells = self.frame.to_series(column).cast(pl.String).fill_null("")
        distinct = cells.unique(maintain_order=True)
        places = cells.cast(pl.Enum(distinct)).to_physical().to_numpy()
        return [cell.strip() for cell in distinct], places

    def counts(self, column: int) -> bool:
        """Whether the column numbers the rows or the recordings. A `step` of 0.15 is a measurement."""
        return is_counter(self.names[column]) and not (self.parsed(column) % 1 > 0).any()

    def keep(self, rows: np.ndarray[Any, Any]) -> None:
        """Drop the other rows. Errors still give each row's place in the file."""
        place = self.place
        self.frame, self.place = self.frame[rows], lambda row: place(int(rows[row]))

    def _is_flag(self, column: int) -> bool:
        """Whether the column starts as one of true and false, which stand for 1 and 0."""
        cells = [folded(str(cell)) for cell in self.frame.to_series(column).head(100) if cell]
        return 2 * sum(cell in _FLAGS for cell in cells) > len(cells)

    def holds_text(self, column: int) -> bool:
        return self.frame.dtypes[column] == pl.String

    def parsed(self, column: int) -> pl.Series:
        """The column as Float64, with null where a cell is no number."""
        if not self.holds_text(column):
            return self.frame.to_series(column).cast(pl.Float64)
        cells = self.text(column).str.replace("−", "-", literal=True)
        if self._is_flag(column):
            cells = cells.str.to_lowercase().replace(_FLAGS)
        if self.decimal_comma:
            # Beside decimal commas, 1.234 may mean a thousand times as much.
            cells = cells.str.replace(r"^[-+]?[1-9]\d{0,2}\.\d{3}$", "").str.replace(",", ".", literal=True)
        return cells.cast(pl.Float64, strict=False)

    def numbers(self, columns: Iterable[int], argument: str) -> Array:
        """The columns as finite numbers, shape (rows, columns)."""
        columns = list(columns)
        frame = pl.DataFrame([self.parsed(i) for i in columns])
        values = np.empty(frame.shape)

        def fill(rows: slice) -> bool:
            """In blocks that stay in the cache, since one to_numpy of the whole is slowed by page faults."""
            for start in range(rows.start, rows.stop, BLOCK_ROWS):
                block = frame.slice(start, min(BLOCK_ROWS, rows.stop - start)).to_numpy()
                values[start : start + len(block)] = block
                if not np.isfinite(block).all():
                    return False
            return True

        if not all(threads.run(fill, threads.split(len(values), COPY_COST * len(columns)))):
            row, column = divmod(int(np.isfinite(values).argmin()), len(columns))
            cell, wanted = self.text(columns[column])[row], "a finite number"
            if re.fullmatch(r"-?\d+([.,\s']\d{3})+([.,]\d+)?", cell):
                wanted = "a number with no thousands separator"
            elif cell.startswith("["):
                wanted = "one number, with each value of a list in a column of its own"
            raise self.bad_cell(row, columns[column], wanted, f", or choose others with {option(argument)}")
        return values
