"""A recorded motion, from a log of any format."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

from fastrwr import checks, storage
from fastrwr.checks import Array
from fastrwr.errors import InvalidValueError
from fastrwr.readers import clocks
from fastrwr.readers.formats import is_bag, open_source
from fastrwr.readers.headers import RECORDING_WORDS, is_counter, is_plain_time, is_time, split_unit, words
from fastrwr.readers.messages import family, listed, option
from fastrwr.trajectory import Trajectory

if TYPE_CHECKING:
    from fastrwr.readers.source import Choice, Source

_POSITION = {"q", "pos", "position", "positions", "angle", "angles"}
# Not 'qd': it is a velocity to Universal Robots, and a desired position to many others.
_VELOCITY = {"dq", "dot", "vel", "velocity", "velocities", "speed"}
_NEITHER = re.compile(
    r"tau|torques?|efforts?|forces?|f[xyz]|currents?|ddq|ddot|acc|accel|accelerations?|temp|temperatures?"
    r"|voltage|battery|dt|success|reward|outcome|status|mode|label"
)
_OTHER_UNITS = {"N", "Nm", "N m", "A", "V", "°C", "Hz"}
# A rate or a command to some, and a position to others.
_DOUBTFUL = re.compile(
    r"v|omega|rate|qdd?|[adwm][xyz]|[xyz]dd?|target|desired|des|goal|cmd|command|ref|setpoint|err(or)?"
)


def read_trajectory(
    path: storage.PathLike,
    columns: Choice | None = None,
    *,
    time: str | int | None = None,
    velocities: Choice | None = None,
    rate: float | None = None,
    time_unit: str | None = None,
    unit: str | None = None,
    index: int | None = None,
    topic: str | None = None,
) -> Trajectory:
    """The motion in a CSV, TSV, NumPy or ROS bag file, with times in seconds from its first sample.

    Args:
        columns: The positions: a name, a pattern such as "actual_q_*", a position from 0, or a list of
            these. By default, the columns of numbers whose names do not say that they are something else.
        time: The clock column, if its name does not give it away.
        velocities: One column a position. By default those named to match, else estimated from positions.
        rate: Samples a second, in place of a clock column.
        time_unit: "s", "ms", "us", "ns", "min" or a spreadsheet's "days", where the header does not say.
        unit: The positions' unit, where the header does not say. Nothing is converted.
        index: Which recording of a NumPy array of shape (recording, step, column).
        topic: Which `JointState` topic of a ROS bag that has several.
    """
    if rate is not None and (time is not None or time_unit is not None):
        raise InvalidValueError(f"{option('rate')} stands in for a time column: give one or the other")
    source = open_source(path, index=index, topic=topic)
    clock = _clock(source, time, rate)
    _refuse_several_recordings(source)
    given = {} if velocities is None else source.choose(velocities, "velocities")
    positions = (
        _usual_positions(source, {clock, *given}) if columns is None else source.choose(columns, "columns")
    )
    if columns is not None and len(positions) > 1:
        # A pattern such as 'joint*' or '*' is not meant to take in the clock or the velocities.
        taken = {clock, *given, *_partners(source, [i for i in positions if not _is_velocity(source, i)])}
        positions = {i: name for i, name in positions.items() if i not in taken} or positions
    speeds = list(given) or _partners(source, list(positions))
    if speeds and len(speeds) != len(positions):
        raise source.error(f"{len(speeds)} velocity columns do not match {len(positions)} position columns")
    if is_bag(path):
        _keep_messages_with(source, list(positions))
        if not given and any(source.parsed(i).fill_nan(None).has_nulls() for i in speeds):
            speeds = []

    values = source.numbers(positions, "columns")
    if clock is None:
        times: Array = np.arange(len(values)) / checks.number(rate, "rate", above=0)
    else:
        times = clocks.seconds(source, clock, time_unit)
    kept = _new_samples(source, times, values)
    names = [split_unit(name)[0] for name in positions.values()]
    return Trajectory(
        times[kept],
        values[kept],
        source.numbers(speeds, "velocities")[kept] if speeds else None,
        (names if len(set(names)) == len(names) else positions.values()) if source.named else None,
        _unit(source, list(positions), unit),
        copy=False,
    )


def _clock(source: Source, time: str | int | None, rate: float | None) -> int | None:
    if time is not None:
        return source.choose_one(time, "time")
    if rate is not None:
        return None
    clocks = [i for i, name in enumerate(source.names) if is_time(name)]
    plain = [i for i in clocks if is_plain_time(source.names[i])]
    # Beside a time of day, a date adds nothing to the steps.
    clock = source.recognise(
        [i for i in plain if words(source.names[i]) != ["date"]] or plain or clocks, "time"
    )
    if clock is None:
        raise source.error(
            f"no column is named as the time among {listed(source.names)}. Choose one with {option('time')}, "
            f"or give the samples a second with {option('rate')}"
        )
    return clock


def _refuse_several_recordings(source: Source) -> None:
    for column, name in enumerate(source.names):
        if is_counter(name) and RECORDING_WORDS & set(words(name)):
            cells, places = source.categories(column)
            if len(cells) > 1:
                raise source.error(
                    f"{source.place(int((places > 0).argmax()))}: column {name!r} changes, "
                    "so another recording starts. Keep one recording a file"
                )


def _is_universal_robots(source: Source) -> bool:
    return "actual_q_0" in map(str.lower, source.names)


def _usual_positions(source: Source, taken: set[int | None]) -> dict[int, str]:
    if _is_universal_robots(source):
        return source.choose("actual_q_*", "columns")
    # Bags and written trajectories have the columns NAME and NAME velocity, whatever a joint is called.
    bare = {
        i: split_unit(name)[0]
        for i, name in enumerate(source.names)
        if i not in taken and name not in ("time", "time [s]")
    }
    joints = {i: source.names[i] for i, name in bare.items() if not name.endswith(" velocity")}
    paired = {*(bare[i] for i in joints), *(f"{bare[i]} velocity" for i in joints)} == set(bare.values())
    if joints and (paired or is_bag(source.path)):
        return source.distinct(joints)

    def is_other(column: int) -> bool:
        name, unit = source.names[column], source.units[column] or ""
        found = set(words(name))
        # 'current_x' is no electric current.
        found -= {"current"} if found & (_POSITION | set("xyz")) else set()
        other = (
            found & _VELOCITY or any(map(_NEITHER.fullmatch, found)) or "/" in unit or unit in _OTHER_UNITS
        )
        bookkeeping = column in taken or is_time(name) or source.counts(column)
        return bookkeeping or bool(other) or not source.numeric[column]

    chosen = source.remaining(is_other, "columns")
    families, said = (
        [family(name) for name in chosen.values()],
        [set(words(name)) for name in chosen.values()],
    )
    if (
        # Numbered joints beside other numbers, such as a pose or a gripper, may be a whole or a choice.
        1 < len(set(families)) < len(families)
        or len({bool(found & _POSITION) for found in said}) > 1
        or any(_DOUBTFUL.fullmatch(word) for found in said for word in found)
    ):
        raise source.error(
            f"the positions could be any of {listed(chosen.values())}: choose with {option('columns')}"
        )
    return chosen


def _is_velocity(source: Source, column: int) -> bool:
    return bool(set(words(source.names[column])) & _VELOCITY)


def _partners(source: Source, positions: list[int]) -> list[int]:
    """The velocity column of each position, or none unless each has exactly one."""
    marks = _VELOCITY | {"qd"} if _is_universal_robots(source) else _VELOCITY
    # 'speed' is often a magnitude or a setting, so it is never taken for a signed velocity unasked.
    marks = marks - {"speed"}
    by_joint: dict[tuple[str, ...], list[int]] = {}
    for column, name in enumerate(source.names):
        if source.numeric[column] and marks & set(found := words(name)) and column not in positions:
            by_joint.setdefault(tuple(word for word in found if word not in marks | _POSITION), []).append(
                column
            )
    matches = [
        by_joint.get(tuple(w for w in words(source.names[i]) if w not in _POSITION), []) for i in positions
    ]
    partners = [match[0] for match in matches if len(match) == 1]
    if len(set(partners)) != len(positions):
        return []
    units = zip((source.units[i] for i in positions), (source.units[i] for i in partners), strict=True)
    return partners if all(speed is None or speed == f"{unit}/s" for unit, speed in units) else []


def _keep_messages_with(source: Source, positions: list[int]) -> None:
    """Drop the messages of other publishers on the topic, such as a gripper's."""
    present = np.column_stack([source.parsed(i).is_not_null() for i in positions])
    rows = np.flatnonzero(present.any(axis=1))
    if not present[rows].all():
        together = present[rows[0]]
        first, others = (
            [source.names[i] for i in np.compress(mask, positions)] for mask in (together, ~together)
        )
        raise source.error(
            f"the joints {listed(first)} are not always in one message"
            + (f" with {listed(others)}" if others else "")
            + f": choose those of one publisher with {option('columns')}"
        )
    source.keep(rows)


def _new_samples(source: Source, times: Array, positions: Array) -> slice | np.ndarray:
    """The rows to keep: a logger that polls faster than the robot reports writes a sample twice."""
    stalled = np.flatnonzero(times[1:] <= times[:-1]) + 1
    repeated = (times[stalled] == times[stalled - 1]) & (positions[stalled] == positions[stalled - 1]).all(
        axis=1
    )
    if not repeated.all():
        row = int(stalled[repeated.argmin()])
        if times[row] < times[row - 1]:
            raise source.error(
                f"{source.place(row)}: time runs backwards by {times[row - 1] - times[row]:g} s. "
                "Keep one recording a file, in order of time"
            )
        raise source.error(
            f"{source.place(row)}: the time repeats but the positions differ. Save times with more digits, "
            f"or give the samples a second with {option('rate')}"
        )
    if len(times) - len(stalled) < 2:
        raise source.error("a motion needs at least two samples, but there is one")
    return np.delete(np.arange(len(times)), stalled) if len(stalled) else slice(None)


def _unit(source: Source, positions: list[int], asked: str | None) -> str | None:
    stated = {source.units[i] for i in positions}
    if _is_universal_robots(source) and all("q" in words(source.names[i]) for i in positions):
        stated = {"rad"}
    asked = asked and (split_unit(f"[{asked}]")[1] or asked)
    if asked and (others := stated - {None, asked}):
        raise source.error(
            f"the positions are in {others.pop()}, not {asked}, and {option('unit')} converts nothing"
        )
    return asked or (stated.pop() if len(stated) == 1 else None)
