"""A model of rewards, for tasks in which no single feature explains their order."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fastrwr.checks import Array
from fastrwr.failure.features import Features

# Only the highest rewards are used, which bounds the work.
REMEMBERED = 40
# Length scales in features, and noise in standard deviations of the rewards.
_LENGTHS, _NOISES = (0.08, 0.13, 0.2, 0.3), (0.05, 0.3)
# The improvement sought, in standard deviations of the rewards.
_GAIN = 0.15


def log_chance(prior: Features, seen: Array, rewards: Array) -> Callable[[Array], Array]:
    """A function from features, (N, H), to the log-chance of beating the best reward, (N,).

    The model is a Gaussian process whose prior mean is the worst reward, since most motions are bad.
    `rewards`, (n,), which are not all equal, were earned at `seen`, (n, H).
    """
    from scipy.special import log_ndtr

    kept = np.argsort(-rewards, kind="stable")[:REMEMBERED]
    seen, values = seen[kept], rewards[kept] / np.abs(rewards).max()
    values = (values - values.min()) / (values.std() or 1)

    def covariance(features: Array, length: float) -> Array:
        return np.asarray(4 * np.exp(-0.5 * prior.squared_distances(features, seen) / length**2))

    def evidence(matrix: Array) -> float:
        return float(-values @ np.linalg.solve(matrix, values) - np.linalg.slogdet(matrix)[1])

    choices = [
        (length, covariance(seen, length) + noise**2 * np.eye(len(seen)))
        for length in _LENGTHS
        for noise in _NOISES
    ]
    length, matrix = max(choices, key=lambda choice: evidence(choice[1]))
    inverse = np.linalg.inv(matrix)
    wanted = (covariance(seen, length) @ inverse @ values).max() + _GAIN

    def evaluate(features: Array) -> Array:
        cross = covariance(features, length)
        solved = cross @ inverse
        deviation = np.sqrt(np.maximum(4 - (solved * cross).sum(axis=1), 1e-6))
        return np.asarray(log_ndtr((solved @ values - wanted) / deviation))

    return evaluate
