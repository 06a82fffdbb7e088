"""A column of times, as seconds from its first row."""

from __future__ import annotations

import datetime
import re
from typing import TYPE_CHECKING

import numpy as np

from fastrwr.checks import Array
from fastrwr.errors import InvalidValueError
from fastrwr.readers.headers import SECONDS
from fastrwr.readers.messages import option

if TYPE_CHECKING:
    from fastrwr.readers.source import Source

# Seconds since 1970 for the years 2001 to 2286.
_EPOCH = (1e9, 1e10)
# No robot logs at 20 kHz, but a spreadsheet's days, taken for seconds, look faster still.
_SHORTEST_STEP = 5e-5
_STAMP = re.compile(
    r"(?P<date>.*?)(?P<gap>[ T_,]*)\d\d?:\d\d(?P<seconds>:\d\d)?(?P<fraction>\.\d+)?"
    r"(?P<half> ?[AP]M)?(?P<zone> ?(Z|[-+]\d[\d:]*))?"
)
_DATES = (
    *(mark.join(("%Y", "%m", "%d")) for mark in ("-", "/", ".", "")),
    *(
        mark.join(order.split())
        for mark in "-/."
        for order in ("%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d")
    ),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d %Y", "%b %d, %Y", "%B %d, %Y"),
)


def seconds(source: Source, column: int, unit: str | None) -> Array:
    """The unit is the caller's, else the header's, else the one that gives a date, else seconds."""
    if unit is not None and unit not in SECONDS:
        raise InvalidValueError(f"time_unit must be one of {', '.join(SECONDS)}, but is {unit!r}")
    if not source.numeric[column]:
        return _from_text(source, column)
    times = source.numbers([column], "time")[:, 0]
    start, name = times[0], source.names[column]
    times -= start
    epoch = next(
        (each for each in ("s", "ms", "us", "ns") if _EPOCH[0] <= start * SECONDS[each] < _EPOCH[1]), None
    )
    # A clock since boot in nanoseconds can be as large as a date in milliseconds, so size proves no unit.
    known = unit or source.units[column]
    unit = known or epoch or "s"
    if unit not in SECONDS:
        raise source.error(f"column {name!r} is in {unit!r}, but must be in one of {', '.join(SECONDS)}")
    if not known and len(times) > 1:
        step = float(np.median(np.diff(times[:1000])))
        slow = step * SECONDS[unit] >= 1 and times[-1] * SECONDS[unit] > 60
        if slow or 0 < step * SECONDS[unit] < _SHORTEST_STEP:
            raise source.error(
                f"column {name!r} steps by {step:g}, {'slow' if slow else 'fast'} for a robot if that is in "
                f"{unit}: give its unit ({', '.join(SECONDS)}) with {option('time_unit')}"
            )
    if SECONDS[unit] < 1:
        times /= round(1 / SECONDS[unit])
    elif SECONDS[unit] > 1:
        times *= SECONDS[unit]
    # A float64 holds a date to a quarter of a microsecond; the digits below are rounding noise.
    return times.round(6) if unit in (epoch, "days") else times


def _from_text(source: Source, column: int) -> Array:
    """Only differences count, so 01/02/2024 needs no guess unless the two readings give other steps."""
    cells = source.text(column).str.to_uppercase().str.replace(r"(:\d\d),", "${1}.")
    cells = cells.str.strip_prefix("0 DAYS ").str.strip_suffix(" UTC")
    prefix, formats = _formats(cells[0])
    readings = [(prefix + cells).str.to_datetime(each, time_unit="ns", strict=False) for each in formats]
    whole = [stamps.dt.epoch("ns").to_numpy() for stamps in readings if not stamps.has_nulls()]
    if not whole:
        row = max((stamps.is_null().arg_true()[0] for stamps in readings), default=0)
        wanted = (
            "a time written as in the first row" if row else "seconds, or a time like 2024-03-01T10:00:00.25"
        )
        raise source.bad_cell(row, column, wanted, f", or choose another with {option('time')}")
    ticks, *others = (each - each[0] for each in whole)
    for other in others:
        if row := int((other != ticks).argmax()):
            raise source.error(
                f"{source.place(row)}: {cells[row]!r} may have the day or the month first. "
                "Write dates as 2024-03-01"
            )
    times: Array = ticks / 1e9
    return times


def _formats(first: str) -> tuple[str, list[str]]:
    """What to put before each cell to make it a whole date and time, and the formats that fit the first."""
    if not (stamp := _STAMP.fullmatch(first)):
        return "", []
    clock = "%I:%M:%S%.f" if stamp["half"] else "%H:%M:%S%.f"
    clock += re.sub("[AP]M", "%p", stamp["half"] or "") + re.sub(r"\S+", "%#z", stamp["zone"] or "")
    if stamp["seconds"]:
        prefix = ""
    elif stamp["fraction"] and not stamp["date"]:
        # A spreadsheet shows fractions of a second as 07:15.2, without the hour.
        prefix = "00:"
    else:
        return "", []
    if not stamp["date"]:
        return f"2000-01-01 {prefix}", [f"%Y-%m-%d {clock}"]
    return "", [date + stamp["gap"] + clock for date in _DATES if _fits(stamp["date"], date)]


def _fits(text: str, date: str) -> bool:
    try:
        datetime.datetime.strptime(text, date)
    except ValueError:
        return False
    return True
