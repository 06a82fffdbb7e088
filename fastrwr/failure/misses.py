"""A model of signed misses, which says how far to go as well as which way."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fastrwr.checks import Array
from fastrwr.failure.features import Features

# Only the latest misses are used, which bounds the work.
REMEMBERED = 40
# What a typical miss may amount to in features, and the prior of each value.
_SIZES = np.geomspace(0.01, 2, 24)
_SIZE_LOG_PRIOR = -0.5 * (np.log(_SIZES / 0.2) / 1.0) ** 2
# The residual's slope over all features, the height and length of its curved part, and its noise.
_RESIDUALS = (
    (0.3, 0.02, 0.25, 0.012),
    (1.6, 0.03, 0.3, 0.012),
    (3.2, 0.05, 0.3, 0.015),
    (1.0, 0.08, 0.3, 0.06),
)
_TARGET_SPREAD = 0.3
_WINDOW = 0.02
# The posterior is summarised by this many evenly spaced draws.
_DRAWS = (np.arange(24) + 0.5) / 24


def log_chance(prior: Features, seen: Array, misses: Array) -> Callable[[Array], Array]:
    """A function from features, (N, H), to the log-density of missing every goal by nothing, (N,).

    For each goal, u · miss = z[h] - b + r(z): one feature h leads, u converts the user's unit and
    sense, and a Gaussian process r takes up the other features and any curvature. The target b and r
    are integrated out exactly, h and u on a grid. `misses`, (n, goals), were seen at `seen`, (n, H).
    """
    seen, misses = seen[-REMEMBERED:], misses[-REMEMBERED:]
    misses = misses / np.maximum(np.abs(misses).max(axis=0), 1e-300)
    misses /= np.maximum(np.sqrt(np.mean(misses**2, axis=0)), 1e-3)
    weights = prior.tempered
    slope, height, length, noise = np.array(_RESIDUALS).T[..., None, None] ** 2

    def covariance(features: Array) -> tuple[Array, Array]:
        """With the seen points, (residuals, N, n); and of each point with itself, (residuals, N)."""
        products = (features * weights) @ seen.T
        own = (features**2 @ weights)[:, None]
        distance = prior.squared_distances(features, seen)
        return (
            _TARGET_SPREAD**2 + slope * products + height * np.exp(-0.5 * distance / length),
            (_TARGET_SPREAD**2 + slope * own + height + noise)[..., 0],
        )

    matrix = covariance(seen)[0] + noise * np.eye(len(seen))
    inverse = np.linalg.inv(matrix)
    solved = inverse @ seen
    sizes = np.concatenate([_SIZES, -_SIZES])
    senses = np.repeat(np.stack([prior.rising, 1 - prior.rising], axis=1), len(_SIZES), axis=1)
    shared = (
        np.log(senses * (prior.weights if misses.shape[1] == 1 else weights)[:, None])
        + np.tile(_SIZE_LOG_PRIOR + len(seen) * np.log(_SIZES), 2)
        - 0.5 * (np.linalg.slogdet(matrix)[1][:, None] + (seen * solved).sum(axis=1))[..., None]
    )
    draws = []
    for miss in misses.T:
        weighted = inverse @ miss
        log_posterior = (
            shared + sizes * (miss @ solved)[..., None] - 0.5 * sizes**2 * (weighted @ miss)[:, None, None]
        )
        total = np.cumsum(np.exp(log_posterior - log_posterior.max()))
        residual, feature, size = np.unravel_index(np.searchsorted(total, _DRAWS * total[-1]), shared.shape)
        draws.append(
            (residual, feature, sizes[size, None] * weighted[residual] - solved[residual, :, feature])
        )

    def evaluate(features: Array) -> Array:
        cross, own = covariance(features)
        variances = own - (cross @ inverse * cross).sum(axis=2) + _WINDOW**2
        result = np.zeros(len(features))
        for residual, feature, coefficients in draws:
            mean = (
                features.T[feature] + (coefficients @ cross.swapaxes(1, 2))[residual, np.arange(len(_DRAWS))]
            )
            variance = variances[residual]
            # Heavy tails keep a far goal from hiding the others.
            result += np.log(np.mean((1 + mean**2 / (4 * variance)) ** -2.5 / np.sqrt(variance), axis=0))
        return result

    return evaluate
