"""The highest peak of a Gaussian mixture."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fastrwr.checks import Array
from fastrwr.kernels.layout import Factors
from fastrwr.mixture import factors as algebra

_STARTS = 8
_MAX_STEPS = 300
# A step shorter than this many standard deviations ends the climb.
_TOLERANCE = 1e-7


def highest_modes(shapes: Factors) -> Callable[[Array, Array], Array]:
    """For components with the covariances of `shapes`: a function from weights (n, K) and means (n, K, o)
    to each mixture's highest peak (n, o).

    It climbs from the mean and from the most likely component centres, by the fixed point
    y ← (Σ r_k Σ_k⁻¹)⁻¹ Σ r_k Σ_k⁻¹ μ_k, which never goes downhill.
    """
    components, size = shapes.pivots.shape
    whiten = np.linalg.inv(algebra.roots(shapes)).swapaxes(1, 2)
    precisions = (whiten @ whiten.swapaxes(1, 2)).reshape(components, -1)
    log_heights = -0.5 * np.log(shapes.pivots).sum(axis=1)

    def measure(points: Array, means: Array, heights: Array) -> tuple[Array, Array, Array]:
        """Log-densities (m,), responsibilities (m, K) and whitened offsets (K, m, o) of m points."""
        offsets = (means - points[:, None, :]).swapaxes(0, 1) @ whiten
        scores = heights - 0.5 * np.einsum("kmo,kmo->mk", offsets, offsets)
        peaks = scores.max(axis=1)
        shares = np.exp(scores - peaks[:, None])
        masses = shares.sum(axis=1)
        return peaks + np.log(masses), shares / masses[:, None], offsets

    def find(weights: Array, means: Array) -> Array:
        rows = np.arange(len(weights))
        with np.errstate(divide="ignore"):
            heights = np.log(weights) + log_heights
        centres = np.stack([measure(means[:, k], means, heights)[0] for k in range(components)], axis=1)
        best = np.argsort(-centres, axis=1, kind="stable")[:, :_STARTS]
        starts = np.concatenate([means[rows[:, None], best], weights[:, None, :] @ means], axis=1)
        points, owners = starts.reshape(-1, size), rows.repeat(starts.shape[1])
        climbing, reached = np.arange(len(points)), np.empty(len(points))
        for _ in range(_MAX_STEPS):
            mine = owners[climbing]
            reached[climbing], shares, offsets = measure(points[climbing], means[mine], heights[mine])
            slopes = ((offsets * shares.T[:, :, None]) @ whiten.swapaxes(1, 2)).sum(axis=0)
            steps = np.linalg.solve((shares @ precisions).reshape(-1, size, size), slopes[:, :, None])[
                :, :, 0
            ]
            points[climbing] += steps
            climbing = climbing[(steps * slopes).sum(axis=1) > _TOLERANCE**2]
            if not len(climbing):
                break
        return np.asarray(points.reshape(starts.shape)[rows, reached.reshape(len(rows), -1).argmax(axis=1)])

    return find
