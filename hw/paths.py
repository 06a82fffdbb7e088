"""Turning rough paths into trajectories that keep to an arm's limits."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from fastrwr.checks import Array
from fastrwr.errors import StateError
from fastrwr.hw.driver import LIFETIME
from fastrwr.hw.guard import Guard
from fastrwr.limits import Limits
from fastrwr.trajectory import Trajectory

STEP = 0.01  # seconds between samples
SLOW = 0.2  # rad/s of the fastest joint in a slow move
NOISE = 0.002  # rad; smaller wiggles of a measured path are not retraced


def slow_move(points: Array, guard: Guard) -> Trajectory:
    """A slow motion from rest to rest along `points`, shape (n, J), without their pauses.

    At speed s a corner changes velocity by at most 2s. Moving averages over T₁ and T₂ seconds
    then bound acceleration by 2s/T₁ and jerk by 4s/(T₁T₂), and never leave the points' convex hull.
    """
    limits = guard.limits
    kept = [points[0]]
    for point in points[1:-1]:
        if abs(point - kept[-1]).max() > NOISE * guard.scale:
            kept.append(point)
    points = np.array([*kept, points[-1]])
    speed = np.minimum(SLOW * guard.scale, limits.velocity / 2)
    times = np.concatenate([[0], np.cumsum(np.max(abs(np.diff(points, axis=0)) / speed, axis=1))])
    first = float(np.max(2 * speed / limits.acceleration))
    second = float(np.max(4 * speed / limits.jerk)) / first
    return _within(limits, _blurred(times, points, (first, second, 3 * STEP), guard))


def way_back(here: Array, trail: Sequence[Sequence[float]], guard: Guard) -> Trajectory:
    """A slow motion from `here` back along `trail`. Raises `StateError` where that is no retracing."""
    if not trail:
        raise StateError("there is no motion to retrace: use move_to")
    points, limits = np.array(trail[::-1]), guard.limits
    # The arm brakes on past the last point that was measured before a fault.
    if gap := guard.gap(here, points[0], guard.tolerance + 2 * LIFETIME * limits.velocity.max()):
        raise StateError(f"the arm has left the end of its last motion ({gap}): use move_to")
    inside = np.clip(points, np.minimum(limits.lower, here), np.maximum(limits.upper, here))
    worst = abs(points - inside).max(axis=1).argmax()
    if gap := guard.gap(points[worst], inside[worst]):
        raise StateError(f"the last motion went outside the position limits ({gap}): use move_to")
    return slow_move(np.vstack([here, inside]), guard)


def playable(recording: Trajectory, guard: Guard) -> Trajectory:
    """A recording without its idle ends and tremor, from rest to rest, slowed as far as the limits need."""
    moving = recording.trimmed()
    return _within(
        guard.limits, _blurred(moving.times - moving.times[0], moving.positions, (0.1,) * 3, guard)
    )


def _blurred(times: Array, points: Array, windows: tuple[float, ...], guard: Guard) -> Trajectory:
    """The path after one moving average for each of `windows`, in seconds; longer by their sum."""
    kernel = np.ones(1)
    for window in windows:
        count = math.ceil(window / STEP)
        kernel = np.convolve(kernel, np.full(count, 1 / count))
    clock = STEP * np.arange(-len(kernel) - 1, math.ceil(times[-1] / STEP) + len(kernel) + 2)
    columns = [np.convolve(np.interp(clock, times, column), kernel, "valid") for column in points.T]
    # The samples are the control points of a cubic B-spline, which has continuous acceleration.
    control = np.clip(np.column_stack(columns), points.min(axis=0), points.max(axis=0))
    positions = control[1:-1] + np.diff(control, 2, axis=0) / 6
    velocities = (control[2:] - control[:-2]) / (2 * STEP)
    return Trajectory(STEP * np.arange(len(positions)), positions, velocities, guard.names, guard.unit)


def _within(limits: Limits, trajectory: Trajectory) -> Trajectory:
    return trajectory.slowed(max(1.0, 1.02 * limits.slowdown(trajectory)))
