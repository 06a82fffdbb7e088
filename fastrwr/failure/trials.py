"""The record of one trial, and the checks on what a user reports."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastrwr import checks
from fastrwr.checks import Array, ArrayLike
from fastrwr.errors import InvalidValueError
from fastrwr.failure.splines import Spline, SplineSpace
from fastrwr.storage import Document

MAX_GOALS = 16


@dataclass(frozen=True, eq=False)
class Plan:
    """A proposed spline, and the warp parameters that gave it (none for the published method)."""

    spline: Spline
    parameters: Array

    def same_as(self, other: Plan) -> bool:
        return self.spline.duration == other.spline.duration and np.array_equal(
            self.spline.controls, other.spline.controls
        )

    def to_document(self) -> Document:
        return {**_spline_document(self.spline), "parameters": self.parameters.tolist()}

    @classmethod
    def from_document(cls, document: Document, space: SplineSpace, size: int) -> Plan:
        return cls(_spline(document, space), _shaped(document["parameters"], (size,), "parameters", 200))


@dataclass(frozen=True, eq=False)
class Trial:
    """One reported trial. `direction` and `miss` have one value a goal; at most one signal is not None."""

    success: bool
    direction: Array | None
    miss: Array | None
    reward: float | None
    plan: Plan = field(repr=False)
    executed: Spline | None = field(repr=False)

    @classmethod
    def checked(
        cls, success: Any, direction: Any, miss: Any, reward: Any, plan: Plan, executed: Spline | None
    ) -> Trial:
        """A trial from a user's report."""
        if not ((np.isscalar(success) or getattr(success, "shape", None) == ()) and success in (0, 1)):
            raise InvalidValueError(f"success must be True or False, but is {success!r}")
        signals = {"direction": direction, "miss": miss, "reward": reward}
        if len(given := [name for name, value in signals.items() if value is not None]) > 1:
            raise InvalidValueError(f"a report takes at most one signal, but has {' and '.join(given)}")
        return cls(
            bool(success),
            None if direction is None else signs(direction, "direction"),
            None if miss is None else _per_goal(miss, "miss"),
            None if reward is None else checks.number(reward, "reward"),
            plan,
            executed,
        )

    @property
    def spline(self) -> Spline:
        """What ran, as far as is known."""
        return self.executed or self.plan.spline

    @property
    def sides(self) -> Array | None:
        """The sign of the direction or the miss, one a goal."""
        return self.direction if self.miss is None else np.sign(self.miss)

    def to_document(self) -> Document:
        return {
            "success": self.success,
            "direction": None if self.direction is None else self.direction.tolist(),
            "miss": None if self.miss is None else self.miss.tolist(),
            "reward": self.reward,
            "plan": self.plan.to_document(),
            "executed": None if self.executed is None else _spline_document(self.executed),
        }

    @classmethod
    def from_document(cls, document: Document, space: SplineSpace, size: int) -> Trial:
        success, direction, miss, reward = (
            document[key] for key in ("success", "direction", "miss", "reward")
        )
        executed = None if document["executed"] is None else _spline(document["executed"], space)
        plan = Plan.from_document(document["plan"], space, size)
        return cls.checked(success, direction, miss, reward, plan, executed)


def signs(value: ArrayLike, what: str) -> Array:
    """One of -1, 0 and +1 a goal."""
    array = _per_goal(value, what)
    if not np.isin(array, (-1, 0, 1)).all():
        raise InvalidValueError(
            f"{what} must be -1 (too little), +1 (too much) or 0 (neither), but is {value!r}"
        )
    return array


def count_goals(sides: list[Array | None]) -> int:
    """The number of goals, on which all directions and misses must agree."""
    counts = [len(side) for side in sides if side is not None]
    for count in counts:
        if count != counts[0]:
            raise InvalidValueError(
                f"a direction or miss has {count} values, but an earlier one has {counts[0]}: give one a goal"
            )
    return counts[0] if counts else 1


def _per_goal(value: ArrayLike, what: str) -> Array:
    shape = checks.shape(value, what) or (1,)
    if len(shape) != 1 or not shape[0]:
        raise InvalidValueError(f"{what} must be a number, or one a goal, but has shape {shape}")
    checks.within_limit(shape[0], MAX_GOALS, "goals")
    return checks.frozen(checks.finite(value, what).reshape(shape))


def _shaped(value: ArrayLike, shape: tuple[int, ...], what: str, largest: float) -> Array:
    array = checks.finite(value, what)
    if array.shape != shape:
        raise InvalidValueError(f"{what} must have shape {shape}, but have {array.shape}")
    checks.number(np.abs(array).max(initial=0), f"the largest of the {what}", 0, largest)
    return array


def _spline_document(spline: Spline) -> Document:
    return {"controls": spline.controls.tolist(), "duration": spline.duration}


def _spline(document: Document, space: SplineSpace) -> Spline:
    return Spline(
        _shaped(document["controls"], (len(space.travel), space.size), "control points", 1e18),
        checks.number(document["duration"], "duration", 1e-12, 1e15),
    )
