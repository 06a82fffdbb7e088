"""Mixtures and mixture regression under scikit-learn's names and conventions."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin, MultiOutputMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, check_random_state, validate_data

from fastrwr import checks
from fastrwr.checks import Array, ArrayLike
from fastrwr.errors import InvalidValueError
from fastrwr.mixture import Mixture, fit_mixture
from fastrwr.mixture.model import parameter_count
from fastrwr.sklearn.conversions import precision_roots

# Each option that exists only so that it can be refused by name: what it may be, and why.
_FIXED = {
    "covariance_type": (("full",), "only full covariances are fitted; from_sklearn imports the other types"),
    "reg_covar": ((None,), "the variance floor follows each feature's own scale, so units do not matter"),
    "init_params": (
        ("kmeans",),
        "EM starts from k-means, or from weights_init, means_init and precisions_init",
    ),
    "verbose": ((0,), "nothing is printed; see n_iter_, converged_ and lower_bound_"),
    "verbose_interval": ((10,), "nothing is printed"),
}

# Added to each input's variance, as a share of it: collinear inputs would leave the slopes to rounding error.
_RIDGE = 1e-6


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """What both estimators do with their samples, once those are one array."""

    n_components: int | Iterable[int] | None
    random_state: Any
    mixture_: Mixture

    def _fit(self, samples: Array, sample_weight: ArrayLike | None, init: Mixture | None, names: Any) -> None:
        for option, (allowed, reason) in _FIXED.items():
            if (value := getattr(self, option, allowed[0])) not in allowed:
                raise InvalidValueError(f"{option}={value!r} is not supported: {reason}")
        self.mixture_ = fit_mixture(
            samples,
            self.n_components,
            None if sample_weight is None else _weights(sample_weight, samples),
            init=init,
            max_iter=self.max_iter,
            tol=self.tol,
            seed=int(check_random_state(self.random_state).randint(2**31 - 1)),
            n_init=self.n_init,
            names=names,
            backend=self.backend,
        )
        assert self.mixture_.fit_summary is not None
        self.n_iter_, self.converged_, self.lower_bound_ = self.mixture_.fit_summary
        if not self.converged_:
            message = f"EM did not converge in {self.max_iter} steps: raise max_iter or tol"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _absorb(self, samples: Array, sample_weight: ArrayLike | None) -> None:
        """One step of incremental EM: pool each component's moments with those of its share of the batch."""
        old = self.mixture_
        shares = old.responsibilities(samples) * _weights(sample_weight, samples)[:, None]
        counts = old.counts + shares.sum(axis=0)
        means, covariances = old.means.copy(), old.covariances.copy()
        for k in np.flatnonzero(shares.any(axis=0)):
            shift = shares[:, k] @ (samples - means[k]) / counts[k]
            means[k] += shift
            offsets = (samples - means[k]) * np.sqrt(shares[:, k, None])
            kept = old.counts[k] * (covariances[k] + np.outer(shift, shift))
            covariances[k] = (kept + offsets.T @ offsets) / counts[k]
        total = counts.sum()
        self.mixture_ = Mixture(
            counts / total, means, covariances, total, names=old.names, backend=old.backend
        )

    @contextlib.contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """`validate_data` records the new features before a fit can fail, which would spoil the old fit."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _checked(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        samples: Array = validate_data(self, X, dtype=np.float64, reset=False)
        return samples


def _weights(sample_weight: ArrayLike | None, samples: Array) -> Array:
    return checks.bounded(
        _check_sample_weight(sample_weight, samples, dtype=np.float64), "sample_weight", 0, np.inf
    )


class GaussianMixture(DensityMixin, _Estimator):  # type: ignore[misc]
    """`sklearn.mixture.GaussianMixture`, with `sample_weight` and `partial_fit`.

    `n_components` may also be None or a range, to choose by BIC. `covariance_type`, `reg_covar`,
    `init_params` and `verbose*` take only their defaults. The three `*_init` arguments go together.
    After a fit, `mixture_` is the `Mixture`, whose one-sample calls are the ones for a control loop.
    """

    def __init__(
        self,
        n_components: int | Iterable[int] | None = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: None = None,
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
        backend: str | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval
        self.backend = backend

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to `X`, shape (n, d). A weight of 3 counts as three copies of the row."""
        resumed = self.warm_start and hasattr(self, "mixture_")
        with self._all_or_nothing():
            samples = validate_data(
                self, X, dtype=[np.float64, np.float32], ensure_min_samples=2, reset=not resumed
            )
            start = self.mixture_ if resumed else self._given_start()
            self._fit(samples, sample_weight, start, getattr(self, "feature_names_in_", None))
        return self

    def partial_fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from one more batch. The first is fitted in full, so it should show every cluster."""
        if not hasattr(self, "mixture_"):
            return self.fit(X, y, sample_weight)
        self._absorb(self._checked(X), sample_weight)
        return self

    def _given_start(self) -> Mixture | None:
        parts = {name: getattr(self, name) for name in ("weights_init", "means_init", "precisions_init")}
        missing = [name for name, value in parts.items() if value is None]
        if len(missing) == len(parts):
            return None
        if missing:
            given = next(name for name in parts if name not in missing)
            raise InvalidValueError(f"{given} is not supported without {' and '.join(missing)}")
        try:
            covariances = np.linalg.inv(checks.finite(self.precisions_init, "precisions_init"))
        except np.linalg.LinAlgError as error:
            raise InvalidValueError(
                f"precisions_init must be invertible, of shape (K, d, d): {error}"
            ) from None
        return Mixture(self.weights_init, self.means_init, covariances, backend=self.backend)

    def fit_predict(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Any:
        return self.fit(X, y, sample_weight).predict(X)

    def predict(self, X: ArrayLike) -> Any:
        """The most responsible component, shape (n,)."""
        return self.predict_proba(X).argmax(axis=1)

    def predict_proba(self, X: ArrayLike) -> Array:
        """The responsibilities, shape (n, K)."""
        samples = self._checked(X)
        return self.mixture_.responsibilities(samples)

    def score_samples(self, X: ArrayLike) -> Array:
        """The log-density, shape (n,)."""
        samples = self._checked(X)
        return np.asarray(self.mixture_.log_density(samples))

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """The mean log-density."""
        densities = self.score_samples(X)
        return float(np.average(densities, weights=_weights(sample_weight, densities)))

    def bic(self, X: ArrayLike) -> float:
        samples = self._checked(X)
        return self.mixture_.bic(samples)

    def aic(self, X: ArrayLike) -> float:
        return float(-2 * self.score_samples(X).sum() + 2 * parameter_count(*self.means_.shape))

    def sample(self, n_samples: int = 1) -> tuple[Array, Any]:
        """Draws, shape (n, d), and their components, shape (n,), grouped by component."""
        check_is_fitted(self)
        random = check_random_state(self.random_state)
        counts = random.multinomial(checks.integer(n_samples, "n_samples", 1), self.weights_)
        parts = zip(self.means_, np.linalg.cholesky(self.covariances_), counts, strict=True)
        draws = [mean + random.standard_normal((count, len(mean))) @ root.T for mean, root, count in parts]
        return np.vstack(draws), np.repeat(np.arange(len(counts)), counts)

    @property
    def weights_(self) -> Array:
        return self.mixture_.weights

    @property
    def means_(self) -> Array:
        return self.mixture_.means

    @property
    def covariances_(self) -> Array:
        return self.mixture_.covariances

    @property
    def precisions_cholesky_(self) -> Array:
        return precision_roots(self.mixture_)

    @property
    def precisions_(self) -> Array:
        roots = self.precisions_cholesky_
        return roots @ roots.swapaxes(1, 2)


class GaussianMixtureRegressor(MultiOutputMixin, RegressorMixin, _Estimator):  # type: ignore[misc]
    """E[y | x] under a mixture fitted to (x, y). By default the number of components is chosen by BIC.

    After a fit, `mixture_` is the joint `Mixture` and `regressor_` the `Regressor`.
    """

    def __init__(
        self,
        n_components: int | Iterable[int] | None = None,
        *,
        tol: float = 1e-3,
        max_iter: int = 100,
        n_init: int = 1,
        random_state: Any = None,
        backend: str | None = None,
    ) -> None:
        self.n_components = n_components
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.random_state = random_state
        self.backend = backend

    def _joined(self, X: ArrayLike, y: ArrayLike, *, first: bool) -> Array:
        X, y = validate_data(
            self,
            X,
            y,
            dtype=np.float64,
            multi_output=True,
            y_numeric=True,
            reset=first,
            ensure_min_samples=1 + first,
        )
        if first:
            self._target_shape = y.shape[1:]
        elif y[0].size != len(self.regressor_.outputs):
            raise InvalidValueError(
                f"y has {y[0].size} targets, but the fit had {len(self.regressor_.outputs)}"
            )
        return np.column_stack([X, checks.floats(y, "y")])

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to inputs `X`, shape (n, i), and targets `y`, shape (n,) or (n, o)."""
        with self._all_or_nothing():
            samples = self._joined(X, y, first=True)
            self._fit(samples, sample_weight, None, self._joint_names(y, samples.shape[1]))
            self._condition()
        return self

    def _condition(self) -> None:
        joint, inputs = self.mixture_, range(self.n_features_in_)
        covariances = joint.covariances.copy()
        covariances[:, inputs, inputs] *= 1 + _RIDGE
        ridged = Mixture(joint.weights, joint.means, covariances, names=joint.names, backend=joint.backend)
        self.regressor_ = ridged.regressor(inputs)

    def _joint_names(self, y: ArrayLike, size: int) -> list[str] | None:
        inputs = list(getattr(self, "feature_names_in_", []))
        names = inputs + list(checks.column_names(y) or [f"target{i}" for i in range(size - len(inputs))])
        return names if inputs and len(set(names)) == len(names) == size else None

    def partial_fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from one more batch. The first is fitted in full, so it should span the inputs."""
        if not hasattr(self, "mixture_"):
            return self.fit(X, y, sample_weight)
        self._absorb(self._joined(X, y, first=False), sample_weight)
        self._condition()
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The conditional mean, shaped as `y` was; with `return_std`, also the standard deviation."""
        samples = self._checked(X)
        mean = self.regressor_.mean(samples).reshape(-1, *self._target_shape)
        if not return_std:
            return mean
        return mean, np.sqrt(np.einsum("nii->ni", self.regressor_.covariance(samples))).reshape(mean.shape)
