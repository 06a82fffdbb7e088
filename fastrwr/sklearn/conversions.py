"""The same mixture, in another library's class."""

from __future__ import annotations

from typing import Any

import numpy as np
import sklearn.mixture
from scipy.linalg import solve_triangular

from fastrwr import checks
from fastrwr.checks import Array, ArrayLike, Names
from fastrwr.errors import InvalidValueError, MissingDependencyError
from fastrwr.mixture import Mixture


def from_sklearn(estimator: Any, sample_count: float = 20, *, backend: str | None = None) -> Mixture:
    """A fitted `sklearn.mixture.GaussianMixture`, of any covariance type, with the same densities.

    scikit-learn does not keep the number of samples: `sample_count` is what `update` weighs new ones against.
    """
    if isinstance(own := getattr(estimator, "mixture_", None), Mixture):
        return Mixture._from_factors(own._factors(), own.names, backend or own.backend)
    if not (isinstance(estimator, sklearn.mixture.GaussianMixture) and hasattr(estimator, "covariances_")):
        raise InvalidValueError(
            f"this {type(estimator).__name__} is not a fitted GaussianMixture: call the fit of one first"
        )
    count, size = np.shape(estimator.means_)
    covariances = checks.floats(estimator.covariances_, "covariances_")
    if estimator.covariance_type in ("diag", "spherical"):
        covariances = covariances.reshape(count, -1, 1) * np.eye(size)
    covariances = np.broadcast_to(covariances, (count, size, size))
    names = getattr(estimator, "feature_names_in_", None)
    return _tidied(estimator.weights_, estimator.means_, covariances, sample_count, names, backend)


def to_sklearn(mixture: Mixture) -> Any:
    """A fitted `sklearn.mixture.GaussianMixture` with the same densities and feature names."""
    estimator = sklearn.mixture.GaussianMixture(_checked(mixture).n_components)
    estimator.weights_, estimator.means_ = mixture.weights.copy(), mixture.means.copy()
    estimator.covariances_ = mixture.covariances.copy()
    estimator.precisions_cholesky_ = roots = precision_roots(mixture)
    estimator.precisions_ = roots @ roots.swapaxes(1, 2)
    estimator.converged_, estimator.n_iter_, estimator.lower_bound_ = True, 0, -np.inf
    estimator.n_features_in_ = mixture.n_features
    if mixture.names:
        estimator.feature_names_in_ = np.array(mixture.names, object)
    return estimator


def from_gmr(model: Any, sample_count: float = 20, *, backend: str | None = None) -> Mixture:
    """A `gmr.GMM` with the same densities."""
    parameters = [getattr(model, name, None) for name in ("priors", "means", "covariances")]
    if any(parameter is None for parameter in parameters):
        raise InvalidValueError(
            f"this {type(model).__name__} is not a gmr.GMM with priors, means and covariances"
        )
    weights, means, covariances = parameters
    return _tidied(weights, means, covariances, sample_count, None, backend)


def to_gmr(mixture: Mixture) -> Any:
    """A `gmr.GMM` with the same densities. gmr has no feature names."""
    try:
        from gmr import GMM
    except ImportError as error:
        raise MissingDependencyError(f"this needs gmr ({error}): pip install gmr") from error
    count = _checked(mixture).n_components
    return GMM(count, mixture.weights.copy(), mixture.means.copy(), mixture.covariances.copy())


def _checked(mixture: Mixture) -> Mixture:
    if not isinstance(mixture, Mixture):
        raise InvalidValueError(
            f"this needs a Mixture, such as an estimator's mixture_, and not a {type(mixture).__name__}"
        )
    return mixture


def precision_roots(mixture: Mixture) -> Array:
    """Upper triangles U with U Uᵀ = Σ⁻¹, shape (K, d, d), as scikit-learn keeps them."""
    identity = np.eye(mixture.n_features)
    return np.array(
        [solve_triangular(root, identity, lower=True).T for root in np.linalg.cholesky(mixture.covariances)]
    )


def _tidied(
    weights: ArrayLike,
    means: ArrayLike,
    covariances: ArrayLike,
    count: float,
    names: Names,
    backend: str | None,
) -> Mixture:
    """Parameters fitted in float32 sum to 1, and are symmetric, only to that precision."""
    weights, covariances = checks.finite(weights, "weights"), checks.finite(covariances, "covariances")
    if abs(weights.sum() - 1) < 1e-4:
        weights = weights / weights.sum()
    if covariances.ndim == 3 and covariances.shape[1] == covariances.shape[2]:
        mirrored = covariances.swapaxes(1, 2)
        variances = np.abs(np.einsum("kii->ki", covariances))
        if (
            np.abs(covariances - mirrored) <= 1e-5 * np.sqrt(variances[:, None] * variances[..., None])
        ).all():
            covariances = (covariances + mirrored) / 2
    return Mixture(weights, means, covariances, count, names=names, backend=backend)
