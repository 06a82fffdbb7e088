"""A column of times, as seconds from its first row."""

from __future__ import annotations

import numpy as np
import polars as pl

from fastrwr.checks import Array
from fastrwr.errors import InvalidValueError
from fastrwr.readers.headers import SECONDS
from fastrwr.readers.source import Source, option

# Seconds since 1970 for the years 2001 to 2286.
_EPOCH = (1e9, 1e10)
_ISO_FORMATS = ("%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f%#z")


def seconds(source: Source, column: int, unit: str | None) -> Array:
    """The unit is the caller's, else the header's, else the one that gives a date, else seconds."""
    if unit is not None and unit not in SECONDS:
        raise InvalidValueError(f"time_unit must be one of {', '.join(SECONDS)}, but is {unit!r}")
    if not source.numeric[column]:
        return _from_text(source, column)
    raw = source.numbers([column], "time")[:, 0]
    times: Array = raw - raw[0]
    epoch = next((name for name, size in SECONDS.items() if _EPOCH[0] <= raw[0] * size < _EPOCH[1]), None)
    # A clock since boot in nanoseconds can be as large as a date in milliseconds, so size proves no unit.
    known = unit or source.units[column]
    unit = known or epoch
    if unit is not None and unit not in SECONDS:
        raise source.error(
            f"column {source.names[column]!r} is in {unit!r}, but must be in one of {', '.join(SECONDS)}"
        )
    times /= round(1 / SECONDS[unit or "s"])
    if not known and times[-1] > 60 and times[-1] >= len(times) - 1 and np.median(np.diff(times)) >= 1:
        raise source.error(
            f"column {source.names[column]!r} steps by {np.median(np.diff(raw)):g}, slow for a robot "
            f"if that is in {unit or 's'}: give its unit ({', '.join(SECONDS)}) with {option('time_unit')}"
        )
    # A float64 holds a date to a quarter of a microsecond; the digits below are rounding noise.
    return times.round(6) if epoch and unit == epoch else times


def _from_text(source: Source, column: int) -> Array:
    cells = source.text(column).str.to_uppercase().str.replace(",", ".", literal=True)
    # A time of day alone gets a date, so that one parser serves.
    cells = cells.str.replace(r"^(\d\d?:)", "2000-01-01T${1}").str.replace(" ", "T", literal=True)
    # The first row decides whether times have a zone: a mix cannot be put in order.
    zoned = cells.head(1).str.contains(r"T.*[-+Z]").item()
    stamps = cells.str.to_datetime(_ISO_FORMATS[zoned], time_unit="ns", strict=False)
    if stamps.has_nulls():
        row = stamps.is_null().arg_true()[0]
        wanted = (
            "a time written as in the first row" if row else "seconds, or a time like 2024-03-01T10:00:00.25"
        )
        raise source.bad_cell(row, column, wanted, f", or choose another with {option('time')}")
    ticks = stamps.cast(pl.Int64).to_numpy()
    times: Array = (ticks - ticks[0]) / 1e9
    return times
