"""A motion of one or more joints through time."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastrwr import checks, smoothing
from fastrwr.checks import Array, ArrayLike, Names
from fastrwr.errors import InvalidValueError
from fastrwr.storage import Document

MAX_SAMPLES = 10_000_000
# No value is larger than this and no time step shorter than its inverse, so no derivative overflows.
LARGEST = 1e30


class Trajectory:
    """Joint positions at increasing times. It never changes, and its arrays are read-only.

    Between two samples the motion is the cubic that has both positions and both velocities.

    Args:
        times: Seconds, shape (T,), T ≥ 2. They may be uneven and need not start at zero.
        positions: Shape (T, J), or (T,) for one joint.
        velocities: Units a second, in the same shape. Without them, the slope of a spline that is
            as smooth as the noise in `positions` calls for.
        names: One a joint; by default the columns of a data frame.
        unit: The unit of `positions`, such as "rad".
        copy: With False, float64 arrays are shared and not copied, so the caller must leave them alone.
    """

    def __init__(
        self,
        times: ArrayLike,
        positions: ArrayLike,
        velocities: ArrayLike | None = None,
        names: Iterable[str] | None = None,
        unit: str | None = None,
        *,
        copy: bool = True,
    ) -> None:
        own = checks.frozen if copy else _locked
        self._times = own(_increasing(times))
        rows = _rows(positions, len(self), "positions")
        self._names = checks.names(checks.column_names(positions) if names is None else names, rows.shape[1])
        self._positions = own(_by_name(rows, positions, self._names))
        self._velocities = None
        if velocities is not None:
            rates = _rows(velocities, len(self), "velocities")
            if rates.shape != rows.shape:
                raise InvalidValueError(
                    f"velocities have shape {rates.shape}, but positions have {rows.shape}"
                )
            self._velocities = own(_by_name(rates, velocities, self._names))
        if not (unit is None or isinstance(unit, str)):
            raise InvalidValueError(f"unit must be a string such as 'rad', but is {unit!r}")
        self._unit = unit

    @property
    def times(self) -> Array:
        """Seconds, shape (T,)."""
        return self._times

    @property
    def positions(self) -> Array:
        """Shape (T, J)."""
        return self._positions

    @property
    def velocities(self) -> Array:
        """Units a second, shape (T, J): as given, or else estimated on first use."""
        if self._velocities is None:
            self._velocities = checks.frozen(smoothing.smooth(self._times, self._positions)[1])
        return self._velocities

    @property
    def names(self) -> Names:
        """The joints' names, if they have any."""
        return self._names

    @property
    def unit(self) -> str | None:
        """The unit of the positions, if it is known."""
        return self._unit

    @property
    def n_joints(self) -> int:
        """J."""
        return int(self._positions.shape[1])

    @property
    def duration(self) -> float:
        """Seconds from the first sample to the last."""
        return float(self._times[-1] - self._times[0])

    def joint_label(self, joint: int) -> str:
        """How a message refers to the joint with this index."""
        return f"joint {joint}" if self._names is None else f"joint {self._names[joint]!r}"

    def at(self, times: ArrayLike) -> tuple[Array, Array]:
        """Positions and velocities, each (J,) for one time or (n, J) for n, on the clock of `self.times`.

        Before the first sample and after the last, the motion holds still there.
        """
        asked = checks.finite(times, "times")
        inside = np.clip(asked, self._times[0], self._times[-1])
        left = np.minimum(np.searchsorted(self._times, inside, side="right"), len(self) - 1) - 1
        step = (self._times[left + 1] - self._times[left])[..., None]
        elapsed = (inside - self._times[left])[..., None]
        start, velocity = self._positions[left], self.velocities[left]
        acceleration, jerk = cubic(
            step, self._positions[left + 1] - start, velocity, self.velocities[left + 1]
        )
        return (
            start + elapsed * (velocity + elapsed * (acceleration / 2 + elapsed * jerk / 6)),
            (velocity + elapsed * (acceleration + elapsed * jerk / 2)) * (asked == inside)[..., None],
        )

    def resampled(self, count: int | None = None, *, rate: float | None = None) -> Trajectory:
        """The same motion at even times, both ends kept: `count` samples, or at least `rate` a second."""
        if (count is None) == (rate is None):
            raise InvalidValueError("resampling takes a count or a rate: exactly one of the two")
        if count is None:
            steps = min(self.duration * checks.number(rate, "rate", above=0), 1e18)
            count = math.ceil(steps * (1 - 1e-12)) + 1
        checks.within_limit(checks.integer(count, "count", 2), MAX_SAMPLES, "samples")
        times = np.linspace(self._times[0], self._times[-1], count)
        return self._with(times, *self.at(times))

    def smoothed(self) -> Trajectory:
        """The motion without the noise in its positions: the spline that estimated velocities come from."""
        return self._with(self._times, *smoothing.smooth(self._times, self._positions))

    def trimmed(self, threshold: float = 0.02) -> Trajectory:
        """The motion without its idle ends. The times keep their values.

        An end is idle until some joint leaves its resting place by more than its noise, at more
        than `threshold` times the peak speed.
        """
        threshold = checks.number(threshold, "threshold", 0, 1)
        kept = smoothing.moving_span(self._positions, self.velocities, threshold)
        if kept is None:
            raise InvalidValueError("the trajectory has no motion: no joint moves by more than its noise")
        return self._with(self._times[kept], self._positions[kept], self.velocities[kept])

    def slowed(self, factor: float) -> Trajectory:
        """The same path in `factor` times the duration, starting at time zero."""
        factor = checks.number(factor, "factor", above=0)
        return self._with((self._times - self._times[0]) * factor, self._positions, self.velocities / factor)

    def reversed(self) -> Trajectory:
        """The same path from its end to its start, starting at time zero."""
        return self._with(self._times[-1] - self._times[::-1], self._positions[::-1], -self.velocities[::-1])

    def to_document(self) -> Document:
        """The trajectory as JSON data."""
        return {
            "times": self._times.tolist(),
            "positions": self._positions.tolist(),
            "velocities": self.velocities.tolist(),
            "names": None if self._names is None else list(self._names),
            "unit": self._unit,
        }

    @classmethod
    def from_document(cls, document: Document) -> Trajectory:
        """The inverse of `to_document`, with the constructor's checks."""
        return cls(*(document[field] for field in ("times", "positions", "velocities", "names", "unit")))

    def _with(self, times: Array, positions: Array, velocities: Array) -> Trajectory:
        return Trajectory(times, positions, velocities, self._names, self._unit)

    def __len__(self) -> int:
        return len(self._times)

    def __reduce__(self) -> tuple[Any, ...]:
        return Trajectory, (self._times, self._positions, self._velocities, self._names, self._unit)

    def __repr__(self) -> str:
        unit = f", in {self._unit}" if self._unit else ""
        return f"<Trajectory: {len(self)} samples × {self.n_joints} joints, {self.duration:.3g} s{unit}>"


def cubic(step: Array, travel: Array, first: Array, last: Array) -> tuple[Array, Array]:
    """Starting acceleration and jerk of the cubic that covers `travel` in `step`, between two velocities."""
    slope = travel / step
    return (6 * slope - 4 * first - 2 * last) / step, 6 * (first + last - 2 * slope) / step**2


def _moderate(value: ArrayLike, what: str) -> Array:
    array = checks.floats(value, what)
    # One pass for each extreme finds NaN too; the slower check is there for its message.
    if array.size and not -LARGEST <= array.min() <= array.max() <= LARGEST:
        checks.bounded(array, what, -LARGEST, LARGEST)
    return array


def _increasing(value: ArrayLike) -> Array:
    shape = checks.shape(value, "times")
    if len(shape) != 1 or shape[0] < 2:
        raise InvalidValueError(f"times must have shape (T,) with T at least 2, but have {shape}")
    checks.within_limit(shape[0], MAX_SAMPLES, "samples")
    times = _moderate(value, "times")
    stalled = np.diff(times) < 1 / LARGEST
    if stalled.any():
        row = int(stalled.argmax()) + 1
        fault = "runs backwards" if times[row] < times[row - 1] else "repeats"
        raise InvalidValueError(
            f"times must increase, but time {fault} in row {row}: {times[row]} follows {times[row - 1]}"
        )
    return times


def _rows(value: ArrayLike, count: int, what: str) -> Array:
    array = _moderate(value, what)
    if array.ndim not in (1, 2) or len(array) != count or array.size == 0:
        raise InvalidValueError(
            f"{what} must have shape ({count}, joints), one row a time, but have {array.shape}"
        )
    return array.reshape(count, -1)


def _by_name(rows: Array, source: ArrayLike, names: Names) -> Array:
    """`rows` in the order of `names`, if `source` is a data frame with those columns in another order."""
    given = checks.column_names(source)
    if given is None or names is None or given == names or sorted(given) != sorted(names):
        return rows
    return rows.take([given.index(name) for name in names], axis=1)


def _locked(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view
