"""Motions as quintic B-splines that start and end at rest, and how they are kept within limits."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from fastrwr import smoothing
from fastrwr.checks import Array
from fastrwr.errors import InvalidValueError
from fastrwr.limits import RATES, Limits, extremes
from fastrwr.trajectory import Trajectory

DEGREE = 5
# The fewest control points that follow the demonstrations to FIT_ERROR of their travel are used.
SIZES = (10, 14, 20, 28, 40, 56)
FIT_ERROR = 0.004
FIT_PHASES = np.linspace(0, 1, 241)
# Trimming cuts the gentle first and last moments of a motion. This share of its duration restores them.
PADDING = 0.04
# A proposal has this many samples a second, within these counts.
RATE, FEWEST_SAMPLES, MOST_SAMPLES = 100, 401, 4001
# A joint that starts within this share of its travel from a limit starts "at" it.
NEAR = 0.1
# No motion is this many times slower than the demonstrations.
MAX_SLOWDOWN = 1000


class Spline(NamedTuple):
    """Control points, (M, C) for M moving joints, in each joint's travel from the start; and seconds."""

    controls: Array
    duration: float


def basis(size: int, phases: Array, order: int = 0) -> Array:
    """The `order`-th derivative of the basis at `phases` in [0, 1], shape (size, P).

    The first three and last three control points of a clamped spline are merged into one each,
    which makes velocity and acceleration zero at both ends.
    """
    from scipy.interpolate import BSpline

    knots = np.pad(np.linspace(0, 1, size), DEGREE, mode="edge")
    merged = np.pad(np.eye(size), ((2, 2), (0, 0)), mode="edge")
    return np.ascontiguousarray(BSpline(knots, merged, DEGREE)(phases, order).T, float)


def _active_part(motion: Trajectory, stride: int | None = None) -> tuple[Array, float]:
    """Smoothed positions at FIT_PHASES between the idle ends, shape (P, J); and that part's duration."""
    smooth = Trajectory(motion.times, *smoothing.smooth(motion.times, motion.positions, stride))
    times = motion.times[smoothing.moving_span(motion.positions, smooth.velocities, 0.02) or slice(None)]
    span = times[-1] - times[0]
    duration = span * (1 + 2 * PADDING)
    return smooth.at(times[0] + (FIT_PHASES * duration - PADDING * span))[0], float(duration)


class SplineSpace:
    """The splines that can describe a set of demonstrations. Their numbers do not depend on the unit.

    Attributes:
        moving: Which of the J joints move; M do.
        start: The demonstrations' mean starting position, shape (J,).
        travel: How far each moving joint goes, shape (M,). `relative_travel` is its share of the largest.
        size: C, the number of control points.
        controls, durations: The N demonstrations as splines, shapes (N, M, C) and (N,).
    """

    def __init__(self, demonstrations: tuple[Trajectory, ...]) -> None:
        self._model = demonstrations[0]
        parts = [_active_part(motion) for motion in demonstrations]
        paths = np.array([path for path, _ in parts])
        self.moving = np.any([smoothing.moving_joints(motion.positions) for motion in demonstrations], axis=0)
        self.start = paths[:, 0].mean(axis=0)
        offsets = (paths - self.start)[..., self.moving]
        # Signed, so that every joint's main excursion is positive.
        self.travel = np.ptp(offsets, axis=1).mean(axis=0) * np.where(offsets.mean(axis=(0, 1)) < 0, -1, 1)
        self.relative_travel = np.abs(self.travel) / np.abs(self.travel).max()
        scaled = np.swapaxes(offsets / self.travel, 1, 2)
        for size in SIZES:
            self.size, self._basis = size, basis(size, FIT_PHASES)
            self._inverse = np.linalg.pinv(self._basis[1:-1])
            error = (self._controls(scaled) @ self._basis - scaled) * self.relative_travel[:, None]
            if np.sqrt(np.mean(error**2, axis=(0, 2))).max() < FIT_ERROR:
                break
        self.controls, self.durations = self._controls(scaled), np.array([duration for _, duration in parts])
        # Position, velocity, acceleration and jerk, on the coarse grid on which candidates are judged.
        self._bases = [basis(self.size, np.linspace(0, 1, 2 * self.size + 21), order) for order in range(4)]

    def _controls(self, paths: Array) -> Array:
        """The least-squares fit with both ends exact: (..., M, P) to (..., M, C)."""
        first, last = paths[..., :1], paths[..., -1:]
        inner = (paths - first * self._basis[0] - last * self._basis[-1]) @ self._inverse
        return np.concatenate([first, inner, last], axis=-1)

    def fit(self, motion: Trajectory, expected: float) -> Spline:
        """The spline nearest to a recording, whose active part should last about `expected` seconds."""
        # Detail much finer than the spline's own is lost anyway, so there is no need to choose a stride.
        active = len(motion) * min(1, expected / motion.duration)
        path, duration = _active_part(motion, max(1, int(active / (4 * self.size))))
        return Spline(self._controls(((path - self.start)[:, self.moving] / self.travel).T), duration)

    def sample(self, controls: Array, order: int = 0) -> Array:
        """A derivative with respect to phase on the coarse grid: (N, M, C) to (N, M, P)."""
        # Phase is the slowest axis in memory, which makes extremes over it several times faster.
        samples = self._bases[order].T @ controls.reshape(-1, self.size).T
        return samples.reshape(-1, *controls.shape[:2]).transpose(1, 2, 0)

    def check_limits(self, limits: Limits) -> None:
        """Refuse limits that leave out the demonstrations' start, or allow nothing like their motion."""
        outside = np.abs(self.start - np.clip(self.start, limits.lower, limits.upper))
        if outside.max() > NEAR * np.abs(self.travel).max():
            joint = int(outside.argmax())
            raise InvalidValueError(
                f"{self._model.joint_label(joint)} starts at {self.start[joint]:.6g}, outside its limits of "
                f"{limits.lower[joint]:.6g} to {limits.upper[joint]:.6g}: are they in the same unit?"
            )
        if (limits.lower == limits.upper)[self.moving].all():
            raise InvalidValueError("the lower and upper limits leave no joint any room to move")
        if (factor := np.min(self._least_durations(self.controls, limits) / self.durations)) > MAX_SLOWDOWN:
            raise InvalidValueError(
                f"the limits would make the motion {factor:.3g} times slower: are they in the same unit?"
            )

    def _confine(self, controls: Array, limits: Limits) -> Array:
        """Control points, (N, M, C), changed as little as keeps the positions within `limits`."""
        ends = (np.array([limits.lower, limits.upper]) - self.start)[:, self.moving] / self.travel
        low, high = ends.min(axis=0)[:, None], ends.max(axis=0)[:, None]
        # A spline stays among its control points, so clipping them is enough. But that flattens the
        # motion, so a side that has room is met by scaling about the start.
        controls = np.clip(controls, np.where(low > -NEAR, low, -np.inf), np.where(high < NEAR, high, np.inf))
        first = controls[..., :1]
        path = self.sample(controls - first)
        above = path.max(axis=-1, keepdims=True) / np.maximum(high - first, 1e-9)
        below = path.min(axis=-1, keepdims=True) / np.minimum(low - first, -1e-9)
        return np.asarray(first + (controls - first) / np.maximum(np.maximum(above, below), 1))

    def _least_durations(self, controls: Array, limits: Limits) -> Array:
        """The shortest time in which each of (N, M, C) meets the rate limits, shape (N,)."""
        least = np.zeros(len(controls))
        for order, field in enumerate(RATES, 1):
            bound = getattr(limits, field)[self.moving] / np.abs(self.travel)
            if np.isfinite(bound).any():
                rates = self.sample(controls, order)
                excess = np.maximum(rates.max(axis=2), -rates.min(axis=2)) / bound
                least = np.maximum(least, excess.max(axis=1) ** (1 / order))
        return least

    def within(self, controls: Array, durations: Array, limits: Limits) -> tuple[Array, Array]:
        """Control points, (N, M, C), and durations, (N,), confined and then slowed to meet `limits`."""
        controls = self._confine(controls, limits)
        return controls, np.maximum(durations, self._least_durations(controls, limits))

    def allows(self, spline: Spline, limits: Limits) -> bool:
        """Whether `within` leaves the spline as it is."""
        controls, durations = self.within(spline.controls[None], np.array([spline.duration]), limits)
        return bool(max(np.abs(controls - spline.controls).max(), durations[0] / spline.duration - 1) < 1e-6)

    def render(self, spline: Spline, limits: Limits | None = None) -> Trajectory:
        """The spline in the demonstrations' unit, shrunk and slowed until it passes any `limits`."""
        count = int(np.clip(spline.duration * RATE, FEWEST_SAMPLES, MOST_SAMPLES))
        phases = np.linspace(0, 1, count)
        positions, velocities = np.tile(self.start, (count, 1)), np.zeros((count, len(self.start)))
        positions[:, self.moving] += (spline.controls @ basis(self.size, phases)).T * self.travel
        slopes = (spline.controls @ basis(self.size, phases[1:-1], 1)).T
        velocities[1:-1, self.moving] = slopes * self.travel / spline.duration
        model = self._model
        motion = Trajectory(phases * spline.duration, positions, velocities, model.names, model.unit)
        return motion if limits is None else _fitted(motion, limits)


def _fitted(motion: Trajectory, limits: Limits) -> Trajectory:
    """`motion` shrunk and slowed by what the coarse grid has missed, between its samples too."""
    low, high = (values for _, values, _ in itertools.islice(extremes(motion), 2))
    # The margin keeps rounding, here and in a robot's controller, from crossing a limit.
    margin = np.minimum(1e-4 * (high - low), (limits.upper - limits.lower) / 4)
    new_low, new_high = np.clip([low, high], limits.lower + margin, limits.upper - margin)
    shrink = np.divide(new_high - new_low, high - low, out=np.zeros_like(low), where=high > low)
    positions = new_low + (motion.positions - low) * shrink
    motion = Trajectory(motion.times, positions, motion.velocities * shrink, motion.names, motion.unit)
    motion = motion.slowed(max(1.0, limits.slowdown(motion) * 1.0001))
    limits.check(motion)
    return motion
