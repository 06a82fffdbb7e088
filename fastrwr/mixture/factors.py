"""A mixture's parameters as square-root-free Cholesky factors: checking, reordering and storing them."""

from __future__ import annotations

import numbers
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np

from fastrwr import checks
from fastrwr.checks import Array, ArrayLike, Names
from fastrwr.errors import InvalidValueError
from fastrwr.kernels.layout import MAX_COMPONENTS, MAX_FEATURES, MAX_VALUE, MIN_VARIANCE, MIN_WEIGHT, Factors
from fastrwr.storage import Document

Features: TypeAlias = int | str | Iterable[int | str]

# Loose enough for parameters that have been through float32.
_TOLERANCE = 1e-5
_MAX_VARIANCE = 1e250


def check_size(components: int, features: int) -> None:
    checks.within_limit(components, MAX_COMPONENTS, "components")
    checks.within_limit(features, MAX_FEATURES, "features")


def _checked_means(means: ArrayLike) -> Array:
    shape = checks.shape(means, "means")
    if len(shape) != 2 or 0 in shape:
        raise InvalidValueError(f"means must have shape (components, features), but has {shape}")
    check_size(*shape)
    return checks.bounded(means, "means", -MAX_VALUE, MAX_VALUE)


def _shaped(value: ArrayLike, what: str, shape: tuple[int, ...], low: float, high: float) -> Array:
    array = checks.floats(value, what)
    if array.shape != shape:
        raise InvalidValueError(f"{what} has shape {array.shape}, but these means need {shape}")
    return checks.bounded(array, what, low, high)


def from_moments(
    weights: ArrayLike, means: ArrayLike, covariances: ArrayLike, sample_count: float
) -> Factors:
    """Check weights (K,), means (K, d) and covariances (K, d, d), and factorise."""
    means = _checked_means(means)
    components, features = means.shape
    weights = _shaped(weights, "weights", (components,), 0.0, np.inf)
    if abs(weights.sum() - 1) > _TOLERANCE:
        raise InvalidValueError(f"weights must sum to 1, but sum to {weights.sum():g}")
    sample_count = checks.number(sample_count, "sample_count", MIN_WEIGHT, MAX_VALUE)
    shape = (components, features, features)
    covariances = _shaped(covariances, "covariances", shape, -_MAX_VARIANCE, _MAX_VARIANCE)
    roots = np.array([_cholesky(covariance, k) for k, covariance in enumerate(covariances)])
    return _from_roots(weights / weights.sum() * sample_count, means, roots)


def _cholesky(covariance: Array, component: int) -> Array:
    subject = f"the covariance of component {component}"
    variances = covariance.diagonal()
    if variances.min() < MIN_VARIANCE:
        raise InvalidValueError(
            f"{subject} is not positive definite: "
            f"feature {variances.argmin()} has the variance {variances.min():g}"
        )
    spreads = np.sqrt(variances)
    lopsided = abs(covariance - covariance.T) > _TOLERANCE * spreads * spreads[:, None]
    if lopsided.any():
        i, j = np.argwhere(lopsided)[0]
        raise InvalidValueError(
            f"{subject} is not symmetric: "
            f"[{i}, {j}] is {covariance[i, j]:g} and [{j}, {i}] is {covariance[j, i]:g}"
        )
    try:
        return np.asarray(np.linalg.cholesky((covariance + covariance.T) / 2), float)
    except np.linalg.LinAlgError:
        raise InvalidValueError(
            f"{subject} is not positive definite: a direction has no variance, or less"
        ) from None


def _from_roots(counts: Array, means: Array, roots: Array) -> Factors:
    diagonal = roots.diagonal(axis1=1, axis2=2)
    return Factors(counts, means, roots / diagonal[:, None, :], np.maximum(diagonal**2, MIN_VARIANCE))


def roots(factors: Factors) -> Array:
    """The Cholesky factors R, with Σ = R Rᵀ, shape (K, d, d)."""
    return np.asarray(factors.lower * np.sqrt(factors.pivots)[:, None, :])


def covariances(factors: Factors) -> Array:
    """Shape (K, d, d), exactly symmetric."""
    product = (factors.lower * factors.pivots[:, None, :]) @ factors.lower.swapaxes(1, 2)
    return np.asarray((product + product.swapaxes(1, 2)) / 2)


def reorder(factors: Factors, order: list[int]) -> Factors:
    """The marginal over the features in `order`. QR on the factors keeps digits that Σ would lose."""
    if order == list(range(len(order))):
        size = len(order)
        return Factors(
            factors.counts, factors.means[:, :size], factors.lower[:, :size, :size], factors.pivots[:, :size]
        )
    rows = roots(factors)[:, order]
    upper = np.asarray(np.linalg.qr(rows.swapaxes(1, 2), mode="r"))
    # A pivot lost to rounding altogether is put back at the size of that rounding.
    index = np.arange(len(order))
    least = np.finfo(float).eps * abs(rows).max(axis=2)
    upper[:, index, index] = np.where(abs(upper[:, index, index]) < least, least, upper[:, index, index])
    return _from_roots(factors.counts, factors.means[:, order], upper.swapaxes(1, 2))


def conditionals(factors: Factors, inputs: int) -> Factors:
    """The factors of the trailing features given the first `inputs`, with the means at the inputs' own."""
    rest = slice(inputs, None)
    return Factors(
        factors.counts, factors.means[:, rest], factors.lower[:, rest, rest], factors.pivots[:, rest]
    )


def indices(chosen: Features, size: int, names: Names, what: str) -> list[int]:
    """Distinct features, given by position or by name, in the order given."""
    items = np.atleast_1d(chosen).tolist() if isinstance(chosen, np.ndarray) else chosen
    result = []
    for item in items if isinstance(items, Iterable) and not isinstance(items, str) else [items]:
        if isinstance(item, str) and item in (names or ()):
            result.append((names or ()).index(item))
        elif isinstance(item, numbers.Integral) and not isinstance(item, bool) and -size <= int(item) < size:
            result.append(int(item) % size)
        else:
            named = f" ({', '.join(names)})" if names else ""
            raise InvalidValueError(f"{what} has {item!r}, but the features are 0 to {size - 1}{named}")
    if not result or len(set(result)) != len(result):
        raise InvalidValueError(f"{what} must name at least one feature, and each once, but is {chosen!r}")
    return result


def to_document(factors: Factors) -> Document:
    """JSON data that holds the factors exactly. `lower` is each triangle below its diagonal, row by row."""
    below = np.tri(factors.means.shape[1], k=-1, dtype=bool)
    return {
        name: array.tolist()
        for name, array in factors._replace(lower=factors.lower[:, below])._asdict().items()
    }


def from_document(document: Document) -> Factors:
    """The checked inverse of `to_document`."""
    means = _checked_means(document["means"])
    components, features = means.shape
    counts = _shaped(document["counts"], "counts", (components,), 0.0, _MAX_VARIANCE)
    checks.number(counts.sum(), "the total count", above=MIN_WEIGHT / 2)
    below = np.tri(features, k=-1, dtype=bool)
    lower = np.tile(np.eye(features), (components, 1, 1))
    lower[:, below] = _shaped(document["lower"], "lower", (components, int(below.sum())), -np.inf, np.inf)
    pivots = _shaped(document["pivots"], "pivots", means.shape, MIN_VARIANCE, np.inf)
    return Factors(counts, means, lower, pivots)
