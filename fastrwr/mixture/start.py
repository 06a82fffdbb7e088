"""Where EM starts: greedy k-means++ and a few Lloyd steps, on standardised features."""

from __future__ import annotations

import math

import numpy as np

from fastrwr.checks import Array
from fastrwr.kernels.layout import Factors
from fastrwr.mixture import em

_SUBSAMPLE = 4096
_LLOYD_STEPS = 10


def clustered(table: em.Table, components: int, generator: np.random.Generator) -> Factors:
    """Components on the centres of k-means clusters, with those clusters' own shapes."""
    scales = np.sqrt(table.variances)
    rows, weights = _subsample(table, max(_SUBSAMPLE, 8 * components), generator)
    # Rounding makes the same points of the same data in any unit, so that even ties fall the same way.
    points = np.round((table.samples[rows] - table.mean) / scales * 2**20) / 2**20
    centres = points[_spread_out(points, weights, components, generator)]
    labels = np.full(len(points), -1)
    # With a column of ones, one product finds the nearest centres, and the same sums give the masses.
    extended = np.column_stack([np.ones(len(points)), points])
    columns = np.ascontiguousarray(extended.T * weights)
    for _ in range(_LLOYD_STEPS):
        planes = np.vstack([-0.5 * (centres**2).sum(axis=1), centres.T])
        previous, labels = labels, (extended @ planes).argmax(axis=1)
        if np.array_equal(previous, labels):
            break
        sums = np.array([np.bincount(labels, column, components) for column in columns]).T
        np.divide(sums[:, 1:], sums[:, :1], out=centres, where=sums[:, :1] > 0)
    # One EM step from narrow spheres is a nearly hard assignment of every row.
    spread = np.average(((points - centres[labels]) ** 2).mean(axis=1), weights=weights)
    spheres = em.spherical(
        table.mean + centres * scales, np.maximum(0.25 * spread * table.variances, table.floors)
    )
    return em.iterate(table, spheres, None, 1, 0.0)[0]


def rewarded(table: em.Table, rewards: Array) -> Factors:
    """Each component on the reward-weighted moments of its own column of `rewards`."""
    alike = em.spherical(np.tile(table.mean, (rewards.shape[1], 1)), table.variances)
    return em.iterate(table, alike, rewards, 1, 0.0)[0]


def _subsample(table: em.Table, size: int, generator: np.random.Generator) -> tuple[np.ndarray, Array]:
    """Some rows that count, and their weights."""
    if table.rows <= size:
        rows = np.arange(table.rows) if table.weights is None else np.flatnonzero(table.weights)
        return rows, np.ones(len(rows)) if table.weights is None else table.weights[rows]
    if table.weights is None:
        return generator.choice(table.rows, size, replace=False), np.ones(size)
    return _draw(table.weights, size, generator), np.ones(size)


def _draw(weights: Array, size: int, generator: np.random.Generator) -> np.ndarray:
    edges = weights.cumsum()
    return np.asarray(np.searchsorted(edges[:-1], generator.random(size) * edges[-1], side="right"))


def _spread_out(points: Array, weights: Array, count: int, generator: np.random.Generator) -> list[int]:
    """Each next centre is the best of a few points, drawn by their squared distance from those so far."""
    lengths = (points**2).sum(axis=1)
    chosen: list[int] = []
    nearest = np.full(len(points), np.inf)
    for _ in range(count):
        odds = weights * nearest if chosen and nearest.any() else weights
        candidates = _draw(odds, 2 + int(2 * math.log(count)) if chosen else 1, generator)
        distances = lengths[candidates, None] + lengths - 2 * points[candidates] @ points.T
        options = np.clip(distances, 0.0, nearest)
        best = (options @ weights).argmin()
        chosen.append(int(candidates[best]))
        nearest = options[best]
    return chosen
