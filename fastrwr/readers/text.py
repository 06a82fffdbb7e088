"""Delimited text. Polars reads a regular file and NumPy an aligned one; any other is read row by row."""

from __future__ import annotations

import csv
import itertools
import mmap
import os
from collections.abc import Iterator

import numpy as np
import polars as pl

from fastrwr.errors import FileContentError
from fastrwr.readers.headers import folded
from fastrwr.readers.layout import Layout, Row, find_layout, has_number, rows
from fastrwr.readers.source import Source

HEAD_CHARACTERS, HEAD_LINES = 2**20, 2000
CHUNK_ROWS = 2**14
ENCODING = "utf-8-sig"
_SUMMARIES = ("total", "totals", "sum", "average", "mean")


def open_text(path: str, *, verbatim: bool) -> Source:
    """With `verbatim`, numbers stay as they were typed, for columns of labels such as 1.10."""
    try:
        lines = _head(path)
        layout = find_layout(lines, path)
        # Polars ends a line at \n alone, so it would skip rows of data for each \r above them.
        stray = any(line.endswith("\r") for line in lines[: layout.skipped])
        frame = _read_rows(path, layout) if stray else _read(path, layout, verbatim)
    except UnicodeDecodeError as error:
        raise FileContentError(
            f"{path} is not UTF-8 text ({error.reason}): save it as CSV in UTF-8"
        ) from None
    except csv.Error as error:
        raise FileContentError(f"{path} is not a table, or a quotation mark is left open: {error}") from None

    def place(row: int) -> str:
        return f"line {next(itertools.islice(_data_rows(path, layout), row, None)).first_line}"

    source = Source(
        path, frame, layout.names, layout.numeric, layout.units, place, layout.named, layout.decimal_comma
    )
    if frame.height and folded(str(frame[-1, 0])) in _SUMMARIES and frame[-1, 0] not in frame[:-1, 0]:
        raise source.error(f"{place(frame.height - 1)} sums up the table and is no measurement: delete it")
    return source


def _head(path: str) -> list[str]:
    """The first whole lines, with their ends as they are; or the start of a first line that is too long."""
    lines: list[str] = []
    room = HEAD_CHARACTERS
    with open(path, encoding=ENCODING, newline="") as file:
        while len(lines) < HEAD_LINES and (line := file.readline(room)):
            lines.append(line)
            room -= len(line)
    return lines if room or len(lines) == 1 else lines[:-1]


def _read(path: str, layout: Layout, verbatim: bool) -> pl.DataFrame:
    """The cells, from the fastest reader that takes the file as it stands."""
    # Polars would take 1.234 for a fraction even among decimal commas, where it may be 1234.
    if not verbatim and not (layout.decimal_comma and _has_point(path, layout)):
        if (frame := _read_regular(path, layout, typed=True)) is not None:
            return frame
        if layout.separator == " " and (frame := _read_aligned(path, layout)) is not None:
            return frame
    frame = _read_regular(path, layout, typed=False)
    return _read_rows(path, layout) if frame is None else frame


def _read_aligned(path: str, layout: Layout) -> pl.DataFrame | None:
    """Numbers alone, between runs of spaces, as MATLAB, Eigen and printf write them."""
    try:
        values = np.loadtxt(path, comments=None, skiprows=layout.skipped, ndmin=2, encoding=ENCODING)
    except ValueError:
        return None
    if values.shape[1] != len(layout.names):
        return None
    return pl.DataFrame(values, list(map(str, range(values.shape[1]))), orient="row")


def _last_number(layout: Layout) -> int:
    """A row may leave out remarks at its end, but one that ends before this column is cut or shifted."""
    return max((i for i, numeric in enumerate(layout.numeric) if numeric), default=0)


def _read_regular(path: str, layout: Layout, *, typed: bool) -> pl.DataFrame | None:
    """Every column, since Polars does not notice a row with too many cells when asked for a few."""
    schema = {
        str(i): pl.Float64 if numeric and typed else pl.String for i, numeric in enumerate(layout.numeric)
    }
    padding = [f"padding {i}" for i in range(layout.padding)]
    try:
        frame = pl.read_csv(
            os.path.abspath(path),
            has_header=False,
            separator=layout.separator,
            skip_lines=layout.skipped,
            schema=schema | dict.fromkeys(padding, pl.String),
            decimal_comma=layout.decimal_comma and typed,
            quote_char=None,
            glob=False,
        )
    except pl.exceptions.PolarsError:
        return None
    if any(frame[name].count() for name in padding):
        return None
    frame = frame.drop(padding)
    if frame.to_series(_last_number(layout)).has_nulls():
        frame = frame.filter(pl.any_horizontal(pl.all().is_not_null()))
    if not frame.height or frame.to_series(_last_number(layout)).has_nulls():
        return None
    odd = pl.any_horizontal(pl.lit(False), pl.col(pl.String).str.contains(r'"|\r|^#|^% |^\s+$')).any()
    if frame.select(odd).item():
        # Quoting is left to the careful reader, but for the plain kind around a whole cell.
        frame = frame.with_columns(pl.col(pl.String).str.replace(r'^"([^"]+)"$', "${1}"))
        return None if frame.select(odd).item() else frame
    return frame


def _has_point(path: str, layout: Layout) -> bool:
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for _ in range(layout.skipped):
            content.readline()
        return content.find(b".") >= 0


def _data_rows(path: str, layout: Layout) -> Iterator[Row]:
    last = _last_number(layout)
    with open(path, encoding=ENCODING) as file:
        for row in rows(file, layout.separator, layout.skipped):
            # '#1' can be a label, so a comment is a line that starts with # and is not shaped like a row.
            if not row.is_comment or has_number(row.cells[last : last + 1]):
                yield row


def _read_rows(path: str, layout: Layout) -> pl.DataFrame:
    width, last = len(layout.names), _last_number(layout)

    def cells(row: Row) -> list[str]:
        if row.last_line > row.first_line and any(
            cell.count(layout.separator) >= width - 1 and "\n" in cell for cell in row.cells
        ):
            raise FileContentError(
                f"{path}: line {row.first_line} opens a quotation mark and does not close it"
            )
        if len(row.cells) <= last or any(row.cells[width:]):
            raise FileContentError(
                f"{path}: line {row.first_line} has {len(row.cells)} cells, but there are {width} columns. "
                "Correct or delete the line"
            )
        return row.cells if len(row.cells) == width else (row.cells + [""] * width)[:width]

    schema = dict.fromkeys(map(str, range(width)), pl.String)
    table = map(cells, _data_rows(path, layout))
    chunks = [pl.DataFrame(schema=schema)]
    while chunk := list(itertools.islice(table, CHUNK_ROWS)):
        chunks.append(pl.DataFrame(list(zip(*chunk, strict=True)), schema=schema, orient="col"))
    return pl.concat(chunks)
