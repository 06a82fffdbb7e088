"""Checking demonstrations, and the limits that they imply."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from fastrwr import checks, smoothing
from fastrwr.errors import InvalidValueError
from fastrwr.limits import Limits
from fastrwr.trajectory import Trajectory

MAX_DEMONSTRATIONS = 200
MAX_JOINTS = 32
# All demonstrations together. Their numbers go into the model file, whose size is limited.
MAX_POSITIONS = 4_000_000
SPEED_MARGIN = 1.5


def checked(value: Trajectory | Iterable[Trajectory]) -> tuple[Trajectory, ...]:
    """One or more moving trajectories, with the same joints in the same order and the same unit."""
    given = list(value) if isinstance(value, Iterable) else [value]
    if not given or not all(isinstance(item, Trajectory) for item in given):
        raise InvalidValueError("demonstrations must be one or more Trajectory objects")
    checks.within_limit(len(given), MAX_DEMONSTRATIONS, "demonstrations")
    checks.within_limit(given[0].n_joints, MAX_JOINTS, "joints")
    checks.within_limit(sum(item.positions.size for item in given), MAX_POSITIONS, "demonstrated positions")
    for index, item in enumerate(given):
        checks.number(item.duration, f"the duration of demonstration {index}, in seconds,", 1e-6, 1e6)
    first, *rest = given
    names = next((item.names for item in given if item.names and item.n_joints == first.n_joints), None)
    unit = next((item.unit for item in given if item.unit), None)
    first = Trajectory(first.times, first.positions, first.velocities, names, unit)
    return tuple(
        matched(item, first, f"demonstration {index}", "another") for index, item in enumerate([first, *rest])
    )


def matched(
    motion: Trajectory, model: Trajectory, what: str, other: str, may_rest: bool = False
) -> Trajectory:
    """`motion` with the joint order, names and unit of `model`. Unless it `may_rest`, it must move."""
    if motion.n_joints != model.n_joints:
        raise InvalidValueError(f"{what} has {motion.n_joints} joints, but {other} has {model.n_joints}")
    if motion.unit and model.unit and motion.unit != model.unit:
        raise InvalidValueError(f"{what} is in {motion.unit!r}, but {other} is in {model.unit!r}")
    order = list(range(model.n_joints))
    if motion.names and model.names:
        if set(motion.names) != set(model.names):
            raise InvalidValueError(f"{what} has the joints {motion.names}, but {other} has {model.names}")
        order = [motion.names.index(name) for name in model.names]
    if not (may_rest or smoothing.moving_joints(motion.positions).any()):
        raise InvalidValueError(f"{what} has no motion: no joint moves by more than its noise")
    if not (may_rest or motion.velocities.any()):
        raise InvalidValueError(f"{what} moves, but its velocities are all zero: leave them out")
    return Trajectory(
        motion.times, motion.positions[:, order], motion.velocities[:, order], model.names, model.unit
    )


def default_limits(demonstrations: Trajectory | Iterable[Trajectory]) -> Limits:
    """Each joint's demonstrated range, and 1.5 times its highest demonstrated speed."""
    motions = checked(demonstrations)
    peak = np.max([np.abs(motion.velocities).max(axis=0) for motion in motions], axis=0)
    return Limits(
        np.min([motion.positions.min(axis=0) for motion in motions], axis=0),
        np.max([motion.positions.max(axis=0) for motion in motions], axis=0),
        # A limit must be positive. A joint that never moved is held by its range.
        SPEED_MARGIN * np.where(peak > 0, peak, peak.max()),
    )


def completed(limits: Limits | None, demonstrations: tuple[Trajectory, ...]) -> Limits:
    """`limits`, one value a joint, with the defaults wherever they set no bound."""
    if not isinstance(limits, Limits | None):
        raise InvalidValueError(f"limits must be a Limits object, but is {limits!r}")
    given = (limits or Limits()).for_joints(demonstrations[0].n_joints)
    default = default_limits(demonstrations)
    return Limits(
        np.where(np.isfinite(given.lower), given.lower, np.minimum(default.lower, given.upper)),
        np.where(np.isfinite(given.upper), given.upper, np.maximum(default.upper, given.lower)),
        np.where(np.isfinite(given.velocity), given.velocity, default.velocity),
        given.acceleration,
        given.jerk,
    )
