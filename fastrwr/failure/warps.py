"""The family of motions that the default learner searches: warps of the mean demonstration."""

from __future__ import annotations

import numpy as np

from fastrwr.checks import Array
from fastrwr.failure.splines import DEGREE, MAX_SLOWDOWN, SplineSpace
from fastrwr.limits import Limits

# What a parameter of 1 does.
SPEED = 0.3  # to the logarithm of the speed
TIMING = np.array([0.06, 0.03, 0.015])  # shifts all joints in phase, by sin πs, sin 2πs and sin 3πs
REACH = 0.12  # to the logarithm of one joint's travel
LAG = 0.03  # shifts one joint in phase, by sin πs
BENDS = np.array([0.07, 0.04])  # adds one arch, or two of opposite sign, to one joint, in its travel
# The principal ways in which the demonstrations differ, in standard deviations, are parameters too.
MAX_DISAGREEMENTS = 3
# No parameter is larger in size.
BOUND = 4.0
_TABLE = np.linspace(0, 1, 513)


class Warps:
    """Parameters θ, shape (size,), to splines. θ = 0 is the mean demonstration, and θ[0] is the speed."""

    def __init__(self, space: SplineSpace) -> None:
        from scipy.interpolate import PchipInterpolator

        self._space = space
        self._duration = float(np.exp(np.log(space.durations).mean()))
        mean = space.controls.mean(axis=0)
        # The phase at which each control point acts (its Greville abscissa).
        knots = np.pad(np.linspace(0, 1, space.size), DEGREE - 1, mode="edge")
        sites = np.convolve(knots, np.ones(DEGREE) / DEGREE, "valid")
        self._table = PchipInterpolator(sites, np.pad(mean, ((0, 0), (2, 2)), "edge"), axis=1)(_TABLE)
        self._sites = np.concatenate([[0], sites[3:-3], [1]])
        self._waves = np.sin(np.pi * np.outer([1, 2, 3], self._sites))
        self._bends = BENDS[:, None] * self._waves[:2] * self._waves[0]

        # Every proposal has the same start, so a difference in starts fades in.
        differences = space.controls - mean
        differences -= differences[..., :1] * np.cos(np.pi / 2 * self._sites) ** 2
        rows = differences.reshape(len(differences), -1)
        _, sizes, axes = np.linalg.svd(rows / np.sqrt(len(rows)), full_matrices=False)
        axes = (sizes[:, None] * axes)[: min(MAX_DISAGREEMENTS, len(rows) - 1)]
        self._disagreements = axes * np.where(axes @ rows[0] < 0, -1, 1)[:, None]
        self._splits = np.cumsum([1, len(TIMING), len(mean), len(mean), len(mean) * len(BENDS)])
        self.size = int(self._splits[-1]) + len(axes)

    def apply(self, parameters: Array, limits: Limits) -> tuple[Array, Array]:
        """Control points, (N, M, C), and durations, (N,), for `parameters`, (N, size), within `limits`."""
        speed, timing, reach, lag, bends, disagreement = np.split(parameters, self._splits, axis=1)
        shared = self._sites + (timing * TIMING) @ self._waves
        sites = shared[:, None] + LAG * lag[..., None] * self._waves[0]
        # Time never runs backwards.
        place = np.maximum.accumulate(np.clip(sites, 0, 1 - 1e-12), axis=-1) * (len(_TABLE) - 1)
        left = place.astype(np.intp)
        place -= left
        left += len(_TABLE) * np.arange(len(self._table))[:, None]
        controls = self._table.take(left) * (1 - place) + self._table.take(left + 1) * place
        controls += (disagreement @ self._disagreements).reshape(controls.shape)
        controls += (bends.reshape(-1, len(BENDS)) @ self._bends).reshape(controls.shape)
        controls *= np.exp(REACH * reach)[..., None]
        slowdowns = np.minimum(np.exp(-SPEED * speed[:, 0]), MAX_SLOWDOWN)
        return self._space.within(controls, self._duration * slowdowns, limits)

    def speed(self, duration: float) -> float:
        """The speed parameter that gives this duration."""
        return float(np.log(self._duration / duration) / SPEED)
