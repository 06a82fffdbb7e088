"""Bounds on a motion: one type, and one check, for the learner and the arms."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastrwr import checks
from fastrwr.checks import Array, ArrayLike
from fastrwr.errors import InvalidValueError
from fastrwr.storage import Document
from fastrwr.trajectory import LARGEST, Trajectory, cubic

FIELDS = ("lower", "upper", "velocity", "acceleration", "jerk")
RATES = FIELDS[2:]
# A motion may pass a limit by rounding error: this share of a rate, or of a joint's travel.
RATE_TOLERANCE = 1e-9
TRAVEL_TOLERANCE = 1e-6


class Limits:
    """Bounds on position and on the size of its first three derivatives, in the motion's unit and seconds.

    Each is a number for all joints, one value a joint, or None for no bound. The attributes are
    read-only arrays, of shape () or (J,), that hold infinity where there is no bound.
    """

    lower: Array
    upper: Array
    velocity: Array
    acceleration: Array
    jerk: Array

    def __init__(
        self,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
        velocity: ArrayLike | None = None,
        acceleration: ArrayLike | None = None,
        jerk: ArrayLike | None = None,
    ) -> None:
        for field, value in zip(FIELDS, (lower, upper, velocity, acceleration, jerk), strict=True):
            self.__dict__[field] = _bound(value, field)
        sizes = {field: len(bound) for field, bound in self._items() if bound.ndim}
        if len(set(sizes.values())) > 1:
            listed = ", ".join(f"{field} has {size}" for field, size in sizes.items())
            raise InvalidValueError(f"the limits disagree on the number of joints: {listed}")
        low, high = np.broadcast_arrays(np.atleast_1d(self.lower), np.atleast_1d(self.upper))
        if (low > high).any():
            joint = int(np.argmax(low > high))
            raise InvalidValueError(
                f"the lower limit of joint {joint}, {low[joint]:g}, is above its upper limit, {high[joint]:g}"
            )

    def for_joints(self, count: int) -> Limits:
        """The same limits with every attribute of shape (count,)."""
        checks.integer(count, "the number of joints", 1)
        for field, bound in self._items():
            if bound.ndim and len(bound) != count:
                raise InvalidValueError(
                    f"the {field} limit has {len(bound)} values, but there are {count} joints"
                )
        return Limits(*(np.broadcast_to(bound, count) for _, bound in self._items()))

    def intersection(self, other: Limits) -> Limits:
        """The limits that allow only what both allow."""
        if not isinstance(other, Limits):
            raise InvalidValueError(f"other must be a Limits object, but is {other!r}")
        counts = [len(bound) for _, bound in (*self._items(), *other._items()) if bound.ndim]
        a, b = (self.for_joints(counts[0]), other.for_joints(counts[0])) if counts else (self, other)
        smaller = (np.minimum(getattr(a, field), getattr(b, field)) for field in FIELDS[1:])
        return Limits(np.maximum(a.lower, b.lower), *smaller)

    def violation(self, trajectory: Trajectory) -> str | None:
        """A sentence naming a joint, a quantity and a time at which a limit is broken; or None.

        It covers the motion between the samples too. A step in acceleration, at a sample or at
        either end, counts as jerk spread over the time between samples there.
        """
        limits = self._for(trajectory)
        travel_slack = TRAVEL_TOLERANCE * np.ptp(trajectory.positions, axis=0)
        for field, values, times in extremes(trajectory):
            bound = getattr(limits, field)
            excess = bound - values if field == "lower" else values - bound
            broken = np.flatnonzero(~(excess <= (RATE_TOLERANCE * bound if field in RATES else travel_slack)))
            if broken.size:
                joint = int(broken[np.argmax(excess[broken] / (bound[broken] if field in RATES else 1))])
                quantity, power = "a position", ""
                if field in RATES:
                    quantity = ("a velocity", "an acceleration", "a jerk")[RATES.index(field)]
                    power = ("/s", "/s²", "/s³")[RATES.index(field)]
                unit = f" {trajectory.unit}{power}" if trajectory.unit else ""
                return (
                    f"{trajectory.joint_label(joint)} reaches {quantity} of {values[joint]:.6g}{unit} "
                    f"at {times[joint]:.3f} s, past its {field} limit of {bound[joint]:.6g}{unit}"
                )
        return None

    def check(self, trajectory: Trajectory) -> None:
        """Raise `InvalidValueError` with the `violation`, if there is one."""
        if (violation := self.violation(trajectory)) is not None:
            raise InvalidValueError(f"the trajectory breaks the limits: {violation}")

    def slowdown(self, trajectory: Trajectory) -> float:
        """The least factor for `trajectory.slowed` that meets the velocity, acceleration and jerk limits.

        It is below 1 where the motion could go faster, and 0 where nothing bounds it.
        """
        limits = self._for(trajectory)
        return max(
            float(np.max(values / getattr(limits, field)) ** (1 / (RATES.index(field) + 1)))
            for field, values, _ in extremes(trajectory)
            if field in RATES
        )

    def to_document(self) -> Document:
        """The limits as JSON data, with null for no bound."""
        return {
            field: np.where(np.isfinite(bound), bound.astype(object), np.array(None)).tolist()
            for field, bound in self._items()
        }

    @classmethod
    def from_document(cls, document: Document) -> Limits:
        """The inverse of `to_document`, with the constructor's checks."""
        return cls(*(document[field] for field in FIELDS))

    def _for(self, trajectory: Trajectory) -> Limits:
        if not isinstance(trajectory, Trajectory):
            raise InvalidValueError(f"limits apply to a Trajectory, but got a {type(trajectory).__name__}")
        return self.for_joints(trajectory.n_joints)

    def _items(self) -> list[tuple[str, Array]]:
        return [(field, getattr(self, field)) for field in FIELDS]

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("limits never change: make new ones, or use intersection")

    def __reduce__(self) -> tuple[Any, ...]:
        return Limits, tuple(bound for _, bound in self._items())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Limits) and self.to_document() == other.to_document()

    def __repr__(self) -> str:
        given = (f"{field}={bound}" for field, bound in self.to_document().items() if bound is not None)
        return f"Limits({', '.join(given)})"


def _bound(value: ArrayLike | None, field: str) -> Array:
    free = -np.inf if field == "lower" else np.inf
    if isinstance(value, (list, tuple)):
        value = [free if item is None else item for item in value]
    bound = checks.floats(free if value is None else value, f"the {field} limit")
    if bound.ndim > 1 or bound.size == 0:
        raise InvalidValueError(
            f"the {field} limit must be a number or one value a joint, but has shape {bound.shape}"
        )
    if not np.all(bound >= 1 / LARGEST if field in RATES else np.isfinite(bound) | (bound == free)):
        wanted = "greater than 0" if field in RATES else "a position or None"
        raise InvalidValueError(f"the {field} limit must be {wanted}, but is {bound}")
    return checks.frozen(np.where(np.isfinite(bound), np.clip(bound, -LARGEST, LARGEST), bound))


def extremes(trajectory: Trajectory) -> Iterator[tuple[str, Array, Array]]:
    """For each of `FIELDS`: the motion's worst value, and its time from the start, each of shape (J,)."""
    clock = (trajectory.times - trajectory.times[0])[:, None]
    positions, velocities = trajectory.positions, trajectory.velocities
    step, first = np.diff(clock, axis=0), velocities[:-1]
    acceleration, jerk = cubic(step, np.diff(positions, axis=0), first, velocities[1:])

    def worst(*candidates: tuple[Array, Array]) -> tuple[Array, Array]:
        values = np.concatenate([value for value, _ in candidates])
        times = np.concatenate([np.broadcast_to(time, value.shape) for value, time in candidates])
        where = values.argmax(axis=0), np.arange(trajectory.n_joints)
        return values[where], times[where]

    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        # Where velocity is zero, by the form of the quadratic's roots that survives zero jerk.
        root = np.sqrt(np.maximum(acceleration**2 - 2 * jerk * first, 0))
        pivot = -(acceleration + np.copysign(root, acceleration))
        *turns, crest = (
            np.fmin(np.fmax(time, 0), step)
            for time in (pivot / jerk, 2 * first / pivot, -acceleration / jerk)
        )
    places = [(positions, clock)] + [
        (positions[:-1] + t * (first + t * (acceleration / 2 + t * jerk / 6)), clock[:-1] + t) for t in turns
    ]
    depth, time = worst(*((-place, time) for place, time in places))
    yield "lower", -depth, time
    yield "upper", *worst(*places)
    peak = first + crest * (acceleration + crest * jerk / 2)
    yield "velocity", *worst((np.abs(velocities), clock), (np.abs(peak), clock[:-1] + crest))
    final = acceleration + step * jerk
    yield "acceleration", *worst((np.abs(acceleration), clock[:-1]), (np.abs(final), clock[1:]))
    rest = np.zeros((1, trajectory.n_joints))
    jump = np.concatenate([acceleration, rest]) - np.concatenate([rest, final])
    yield "jerk", *worst((np.abs(jerk), clock[:-1]), (np.abs(jump) / np.gradient(clock, axis=0), clock))
