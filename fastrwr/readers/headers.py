"""What a column's name says: its words and its unit."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Sequence

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "days": 86400.0}

_SPELLINGS = {
    "s": "sec secs second seconds",
    "ms": "msec millis milliseconds",
    "us": "μs usec micros microseconds",
    "ns": "nsec nanos nanoseconds",
    "days": "",
    "rad": "radian radians",
    "deg": "° degree degrees",
    "m": "metres meters",
    "cm": "",
    "mm": "",
}
_UNITS = {word: unit for unit, words in _SPELLINGS.items() for word in (unit, *words.split())}
_BRACKETED = re.compile(r"(.*?)\s*[(\[]([^\d()\[\]][^()\[\]]*)[)\]]")
_TIME_WORDS = {
    "t",
    "time",
    "times",
    "timestamp",
    "timestamps",
    "stamp",
    "elapsed",
    "datetime",
    "date",
    "epoch",
}
RECORDING_WORDS = {"trial", "episode", "run", "attempt", "demo", "demonstration", "recording"}
_COUNTER_WORDS = {"id", "index", "idx", "row", "no", "nr", "num", "number", "seq", "sample", "frame", "step"}
# `rostopic echo -p` writes field.header.seq.
_COUNTER_WORDS |= {"field", "header"}


def folded(text: str) -> str:
    """`text` without the differences that a reader does not see or mean: case, spacing, Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def split_unit(name: str) -> tuple[str, str | None]:
    """'elbow [deg]' as ('elbow', 'deg'), and 'time_ms' as ('time_ms', 'ms')."""
    if match := _BRACKETED.fullmatch(name):
        return match[1], _UNITS.get(folded(match[2]), match[2])
    *before, last = re.split(r"[_ /]", folded(name))
    return name, _UNITS.get(last) if before or len(last) > 2 or last in SECONDS else None


def matching(item: str, names: Sequence[str]) -> dict[int, str]:
    """The columns that a name, a pattern or a position means. A name keeps the caller's spelling."""
    readings: list[Callable[[str], str]] = [str, folded, lambda name: folded(split_unit(name)[0])]
    for reading, wanted in zip(readings, (item, folded(item), folded(item)), strict=True):
        if found := {i: item for i, name in enumerate(names) if reading(name) == wanted}:
            return found
    pattern = re.compile(re.escape(folded(item)).replace(r"\*", ".*").replace(r"\?", "."))
    if found := {i: name for i, name in enumerate(names) if name and pattern.fullmatch(folded(name))}:
        return found
    if item.isdecimal() and int(item) < len(names):
        return {int(item): names[int(item)] or item}
    return {}


def is_unit(cell: str) -> bool:
    """Whether `cell` belongs in a row of units below the header."""
    base = folded(cell).split("/")[0]
    return base in _UNITS or base in ("", "-", "n", "nm", "a", "%") or base[0] in "(["


def words(name: str) -> list[str]:
    """The words and numbers of a name, less its unit: 'jointPos_2 [rad]' gives joint, pos, 2."""
    bare, unit = split_unit(name)
    spaced = folded(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", bare))
    # vx is the velocity of x, and so is xdot.
    spaced = re.sub(
        r"(?<![a-z])v(?=[xyz](?![a-z]))", "vel ", re.sub(r"(?<=[a-z]) ?(d?dot)\b", r" \1", spaced)
    )
    found = re.findall(r"[^\W\d_]+|\d+", spaced)
    return found[:-1] if unit and bare == name else found


def is_time(name: str) -> bool:
    """Whether the name says that its column is a clock."""
    found = words(name)
    return (
        bool(_TIME_WORDS & set(found) - {"t"})
        or found == ["t"]
        or (not found and split_unit(name)[1] in SECONDS)
    )


def is_plain_time(name: str) -> bool:
    """Whether the name says nothing but that: 'timestamp' does, 'execution_time' does not."""
    return is_time(name) and set(words(name)) <= _TIME_WORDS


def is_counter(name: str) -> bool:
    """Whether the name says that its column numbers the rows or the recordings."""
    found = set(words(re.sub(r"^(Unnamed: \d+|level_0)$", "", name)))
    return found <= _COUNTER_WORDS | RECORDING_WORDS and not split_unit(name)[1]
