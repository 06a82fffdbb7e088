"""The donut distribution: a Gaussian with its middle taken out."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fastrwr import checks
from fastrwr.checks import ArrayLike
from fastrwr.errors import InvalidValueError
from fastrwr.mixture import Mixture


def checked_shape(gamma: float, max_width: float) -> tuple[float, float]:
    """γ and λ*, within the range where the two Gaussians can be told apart in float32."""
    return checks.number(gamma, "gamma", 1.01, 100), checks.number(max_width, "max_width", 0.1, 100)


def donut_ratios(
    dimensions: int, exploration: float, gamma: float = 2, max_width: float = 6
) -> tuple[float, float]:
    """(r_α, r_β) of Eq. 6, each linear in ε = `exploration`.

    With D dimensions and c = γ / (γ − 1), the donut's height at the mean, relative to the Gaussian's, is
    η = γ r_α^D − (γ − 1) r_β^D, and it peaks λ standard deviations out, where
    λ² = 2 ln(c (r_α / r_β)^(D+2)) / (r_α² − r_β²).
    ε = 0 has η = 1 and λ = 0; ε = 1 has η = 0 and λ = `max_width`.
    """
    dimensions = checks.integer(dimensions, "dimensions", 1)
    exploration = checks.number(exploration, "exploration", 0, 1)
    gamma, max_width = checked_shape(gamma, max_width)
    log_c = math.log(gamma / (gamma - 1))
    # The logs of r_β / r_α.
    closed, opened = log_c / (dimensions + 2), log_c / dimensions
    alpha_closed = (gamma - (gamma - 1) * math.exp(closed * dimensions)) ** (-1 / dimensions)
    alpha_opened = math.sqrt(4 * opened / math.expm1(2 * opened)) / max_width
    ends = (1 - exploration) * alpha_closed, exploration * alpha_opened
    return sum(ends), ends[0] * math.exp(closed) + ends[1] * math.exp(opened)


def mixture_density(
    mixture: Mixture, x: ArrayLike, exploration: float, gamma: float, max_width: float
) -> Any:
    """The density at `x` once each of the mixture's Gaussians is made a donut (the sum in Eq. 7)."""
    factors = mixture._factors()
    outer, inner = (
        Mixture._from_factors(
            factors._replace(pivots=factors.pivots / ratio**2), mixture.names, mixture.backend
        )
        for ratio in donut_ratios(mixture.n_features, exploration, gamma, max_width)
    )
    log_outer = outer.log_density(x)
    # Rounding alone can take the bottom of a hole below zero.
    kept = np.maximum(gamma - (gamma - 1) * np.exp(inner.log_density(x) - log_outer), 0.0)
    return kept * np.exp(log_outer)


def donut_density(
    x: ArrayLike,
    mean: ArrayLike,
    covariance: ArrayLike,
    exploration: float,
    gamma: float = 2,
    max_width: float = 6,
    *,
    backend: str | None = None,
) -> Any:
    """γ N(x; μ, Σ / r_α²) − (γ − 1) N(x; μ, Σ / r_β²), Eq. 6: a float, or shape (n,).

    `mean` has shape (D,), `covariance` (D, D), and `x` (D,) or (n, D). In one dimension each may be a
    number, and `x` a list of points.
    """
    mean = np.atleast_1d(checks.floats(mean, "mean"))
    covariance = np.atleast_2d(checks.floats(covariance, "covariance"))
    if mean.ndim != 1 or covariance.shape != mean.shape * 2:
        raise InvalidValueError(
            f"mean has shape {mean.shape} and covariance {covariance.shape}, but (D,) and (D, D) are needed"
        )
    gaussian = Mixture([1.0], [mean], [covariance], backend=backend)
    return mixture_density(gaussian, points(x, len(mean)), exploration, *checked_shape(gamma, max_width))


def points(x: ArrayLike, dimensions: int) -> ArrayLike:
    """In one dimension, several numbers can only be several points."""
    array = checks.floats(x, "velocities")
    return array[:, None] if dimensions == 1 and array.ndim == 1 and len(array) != 1 else x
