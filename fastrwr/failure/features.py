"""What an outcome might depend on: speeds, reaches and shapes, measured on any spline without a unit."""

from __future__ import annotations

import numpy as np

from fastrwr.checks import Array
from fastrwr.failure.splines import SplineSpace

# Shares of the path's length at which speed and position are read.
MARKS = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
# For each kind of feature: the prior weight of them all, how far from the demonstrations success
# may lie, and the chance that "too much" means too much of it and not too little.
KINDS = {
    "peak speed": (0.50, 0.35, 0.98),
    "pace": (0.06, 0.35, 0.8),
    "speed at a mark": (0.14, 0.35, 0.95),
    "change of speed between marks": (0.04, 0.3, 0.5),
    "joint's peak speed": (0.08, 0.35, 0.85),
    "joint's extreme": (0.12, 0.2, 0.7),
    "joint's position at a mark": (0.05, 0.12, 0.6),
    "joint's position at a phase": (0.05, 0.15, 0.6),
}


class Features:
    """H numbers a motion. Speeds are logarithms and positions are in travel, so 0.05 is always about 5%.

    Attributes, each of shape (H,): `weights`, `spreads` and `rising` are the three priors of `KINDS`;
    `tempered` is `weights` made more even. `demonstrated`, shape (demonstrations, H), has mean zero.
    """

    def __init__(self, space: SplineSpace) -> None:
        self._space = space
        groups = self._groups(space.controls, space.durations)

        # A joint counts by how far it moves. Its way back and its lowest point count if it has them.
        joint = np.minimum(3 * space.relative_travel, 1)
        returns = groups["joint's peak speed"].mean(axis=0)[len(joint) :] > np.log(0.3)
        dips = groups["joint's extreme"].mean(axis=0)[2 * len(joint) :] > 0.05
        uneven = {
            "speed at a mark": np.array([0.5, 1, 2, 1, 0.5]),
            "joint's peak speed": np.concatenate([joint * (len(joint) > 1 or returns), joint * returns]),
            "joint's extreme": np.concatenate([joint, joint * returns, joint * dips]),
            "joint's position at a mark": np.repeat(joint * (len(joint) > 1), 3),
            "joint's position at a phase": np.repeat(joint, 3),
        }
        shares = [uneven.get(kind, np.ones(1)) for kind in KINDS]
        self._kept = np.concatenate(shares) > 0
        priors = np.repeat(list(KINDS.values()), [len(share) for share in shares], axis=0)[self._kept]
        within = np.concatenate([share / (share.sum() or 1) for share in shares])[self._kept]
        raw = self._joined(groups)
        self._centre = raw.mean(axis=0)
        self.demonstrated = raw - self._centre
        # The paper's premise: what the demonstrations disagree on is what is wrong.
        weights = priors[:, 0] * within * (0.04 + self.demonstrated.std(axis=0))
        self.weights: Array = weights / weights.sum()
        self.tempered: Array = np.sqrt(weights) / np.sqrt(weights).sum()
        self.spreads: Array = np.maximum(priors[:, 1], 1.5 * self.demonstrated.std(axis=0))
        self.rising: Array = priors[:, 2]

    def measure(self, controls: Array, durations: Array) -> Array:
        """Features, (N, H), of control points, (N, M, C), and durations, (N,)."""
        return np.asarray(self._joined(self._groups(controls, durations)) - self._centre)

    def squared_distances(self, first: Array, second: Array) -> Array:
        """Weighted mean squared differences, (N, n), between features (N, H) and (n, H)."""
        weighted = first * self.tempered
        return np.asarray(
            (weighted * first).sum(axis=1)[:, None] + second**2 @ self.tempered - 2 * weighted @ second.T
        )

    def _joined(self, groups: dict[str, Array]) -> Array:
        return np.hstack([groups[kind] for kind in KINDS])[:, self._kept]

    def _groups(self, controls: Array, durations: Array) -> dict[str, Array]:
        """The features of each of `KINDS`."""
        count = len(controls)
        pace = (self._space.durations.mean() / durations)[:, None]
        path, slope = self._space.sample(controls), self._space.sample(controls, 1)
        speed = np.sqrt((slope**2).transpose(2, 0, 1) @ self._space.relative_travel**2).T + 1e-6
        progress = np.cumsum(speed, axis=1) - speed / 2
        progress /= progress[:, -1:]

        # Each mark lies between the samples `after - 1` and `after`.
        rows = np.arange(count)[:, None]
        after = (progress[:, None] < MARKS[:, None]).sum(axis=2).clip(1)
        share = (MARKS - progress[rows, after - 1]) / (progress[rows, after] - progress[rows, after - 1])
        marked_speed = speed[rows, after - 1] * (1 - share) + speed[rows, after] * share
        marked_speed = np.log(np.maximum(marked_speed, 0.05))
        after, share = after[:, 1:-1], share[:, 1:-1, None]
        marked_path = path[rows, :, after - 1] * (1 - share) + path[rows, :, after] * share

        peaks = np.hstack([slope.max(axis=2), -slope.min(axis=2)])
        phases = (np.array([0.3, 0.5, 0.7]) * path.shape[2]).astype(int)
        return {
            "peak speed": np.log(speed.max(axis=1, keepdims=True) * pace),
            "pace": np.log(pace),
            "speed at a mark": marked_speed + np.log(pace),
            "change of speed between marks": marked_speed[:, 1:2] - marked_speed[:, -2:-1],
            "joint's peak speed": np.log(np.maximum(peaks, 0.05) * pace),
            "joint's extreme": np.hstack([path.max(axis=2), path[..., -1], -path.min(axis=2)]),
            "joint's position at a mark": marked_path.swapaxes(1, 2).reshape(count, -1),
            "joint's position at a phase": path[..., phases].reshape(count, -1),
        }
