"""The Gaussian mixture."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np
from numpy import empty  # Looking it up in `np` costs a one-sample call a tenth of its time.

from fastrwr import checks, kernels
from fastrwr.checks import NOTHING, Array, ArrayLike, Names, is_vector
from fastrwr.errors import InvalidValueError
from fastrwr.kernels import layout
from fastrwr.kernels.layout import Factors
from fastrwr.mixture import factors as algebra
from fastrwr.mixture import packed
from fastrwr.mixture.factors import Features
from fastrwr.mixture.regression import Regressor
from fastrwr.storage import Document, Model

MAX_SAMPLES = 100_000_000


class FitSummary(NamedTuple):
    """How EM ended. `log_likelihood` is the weighted mean a sample, before the last step."""

    iterations: int
    converged: bool
    log_likelihood: float


def parameter_count(components: int, features: int) -> int:
    """The free parameters of a mixture with full covariances."""
    return components * layout.moment_count(features) - 1


class Mixture(Model):
    """p(x) = Σ_k π_k N(x; μ_k, Σ_k), with K components over d features.

    Args:
        weights: π, shape (K,), summing to 1.
        means: μ, shape (K, d).
        covariances: Σ, shape (K, d, d), symmetric and positive definite.
        sample_count: How many samples these parameters stand for, when `update` weighs a new one.
        names: The features' names. A data frame's columns are matched to them.
        backend: "numba" or "c".

    Wherever `x` appears it is one sample, shape (d,), or a batch, shape (n, d), and the result follows.
    """

    kind = "Mixture"
    fit_summary: FitSummary | None = None
    """Set by `fit_mixture`. It is not saved."""

    def __init__(
        self,
        weights: ArrayLike,
        means: ArrayLike,
        covariances: ArrayLike,
        sample_count: float = 20,
        *,
        names: Iterable[str] | None = None,
        backend: str | None = None,
    ) -> None:
        factors = algebra.from_moments(weights, means, covariances, sample_count)
        self._adopt(factors, checks.column_names(means) if names is None else names, backend)

    def _adopt(self, factors: Factors, names: Iterable[str] | None, backend: str | None) -> None:
        self._components: int = factors.means.shape[0]
        self._features: int = factors.means.shape[1]
        self._names = checks.names(names, self._features)
        self._backend = kernels.choose(backend)
        self._packed = packed.pack(factors, self._backend)
        self._log_density = kernels.load(self._backend, "mixture", "log_density")
        self._responsibilities = kernels.load(self._backend, "mixture", "responsibilities")
        self._update = kernels.load(self._backend, "mixture", "update")
        kernels.load(self._backend, "batch", "evaluate")

    @classmethod
    def _from_factors(cls, factors: Factors, names: Iterable[str] | None, backend: str | None) -> Self:
        mixture = cls.__new__(cls)
        mixture._adopt(factors, names, backend)
        return mixture

    def _factors(self) -> Factors:
        return layout.unpack_mixture(self._packed)

    @property
    def backend(self) -> str:
        return self._backend

    @property
    def names(self) -> Names:
        """The features' names, if it has any."""
        return self._names

    @property
    def n_components(self) -> int:
        return self._components

    @property
    def n_features(self) -> int:
        return self._features

    @property
    def counts(self) -> Array:
        """N_k, the weight of the samples behind each component, shape (K,)."""
        return checks.frozen(self._factors().counts)

    @property
    def weights(self) -> Array:
        """π_k = N_k / N, shape (K,)."""
        counts = self.counts
        return checks.frozen(counts / counts.sum())

    @property
    def means(self) -> Array:
        """Shape (K, d)."""
        return checks.frozen(self._factors().means)

    @property
    def covariances(self) -> Array:
        """Shape (K, d, d)."""
        return checks.frozen(algebra.covariances(self._factors()))

    def _samples(self, x: ArrayLike) -> Array:
        return checks.samples(x, self._features, self._names, "x", "mixture")

    def _refuse(self, x: Array) -> NoReturn:
        packed.refuse(self._samples(x))

    def log_density(self, x: ArrayLike) -> Any:
        """log p(x): a float, or shape (n,)."""
        if not is_vector(x):
            x = self._samples(x)
            if x.ndim == 2:
                densities = empty(len(x))
                packed.evaluate(self._packed, self._backend, x, densities, NOTHING)
                return densities
        density = self._log_density(self._packed, x)
        if density != density:
            self._refuse(x)
        return density

    def responsibilities(self, x: ArrayLike, out: Array | None = None) -> Array:
        """p(k | x), shape (K,) or (n, K)."""
        if not is_vector(x):
            x = self._samples(x)
            if x.ndim == 2:
                out = checks.output(out, (len(x), self._components))
                packed.evaluate(self._packed, self._backend, checks.apart(x, out), NOTHING, out)
                return out
        out = empty(self._components) if out is None else checks.output(out, (self._components,))
        if self._responsibilities(self._packed, x, out):
            self._refuse(x)
        return out

    def update(self, x: ArrayLike, rewards: ArrayLike | None = None) -> None:
        """Learn from `x` in place, with weight w = responsibility × reward for each component.

        With δ = x − μ: μ ← μ + w δ / (N + w) and Σ ← (N Σ + w N/(N + w) δδᵀ) / (N + w), which is the
        batch estimate. `rewards` lie in [0, 1], shape (K,) or (n, K). A batch goes in order, all or nothing.
        """
        if not is_vector(x):
            x = self._samples(x)
        if rewards is None:
            rewards = NOTHING
        elif not (is_vector(rewards) and x.ndim == 1 and len(rewards) == self._components):
            rewards = self._rewards(rewards, x)
        if x.ndim == 2:
            self._update_batch(x, rewards)
        elif self._update(self._packed, x, rewards):
            checks.bounded(rewards, "rewards", 0, 1)
            self._refuse(x)

    def _rewards(self, rewards: ArrayLike, x: Array) -> Array:
        array, shape = np.atleast_1d(checks.floats(rewards, "rewards")), (*x.shape[:-1], self._components)
        if array.shape != shape:
            raise InvalidValueError(f"rewards has shape {array.shape}, but one a component makes {shape}")
        return array

    def _update_batch(self, x: Array, rewards: Array) -> None:
        checks.bounded(rewards, "rewards", 0, 1)
        draft = layout.draft(self._packed)
        for row, sample in enumerate(x):
            if self._update(draft, sample, rewards[row] if rewards.size else NOTHING):
                self._refuse(x)
        layout.commit(self._packed, draft)

    def sample(self, n: int, seed: int | None = 0) -> Array:
        """`n` independent draws, shape (n, d)."""
        checks.within_limit(checks.integer(n, "n"), MAX_SAMPLES, "samples")
        generator = np.random.default_rng(None if seed is None else checks.integer(seed, "seed"))
        factors = self._factors()
        roots, draws = algebra.roots(factors), empty((n, self._features))
        for part in packed.slices(slice(0, n), self._features):
            block = draws[part]
            places = generator.permutation(len(block))
            ends = generator.multinomial(len(block), factors.counts / factors.counts.sum()).cumsum()
            for mean, root, rows in zip(factors.means, roots, np.split(places, ends[:-1]), strict=True):
                block[rows] = generator.standard_normal((len(rows), self._features)) @ root.T + mean
        return draws

    def bic(self, X: ArrayLike) -> float:
        """The Bayesian information criterion on `X`, shape (n, d). Lower is better."""
        densities = np.atleast_1d(self.log_density(X))
        if not len(densities):
            raise InvalidValueError("X has no rows")
        penalty = parameter_count(self._components, self._features) * math.log(len(densities))
        return float(penalty - 2 * densities.sum())

    def marginal(self, indices: Features) -> Mixture:
        """The mixture over these features, in this order. Each is a position or a name."""
        order = algebra.indices(indices, self._features, self._names, "indices")
        names = self._names and [self._names[i] for i in order]
        return Mixture._from_factors(algebra.reorder(self._factors(), order), names, self._backend)

    def condition(self, indices: Features, x: ArrayLike) -> Mixture:
        """The mixture over the other features, given that the features `indices` have the values `x`."""
        regressor = self.regressor(indices)
        return Mixture._from_factors(regressor._conditional(x), regressor.output_names, self._backend)

    def regressor(self, inputs: Features) -> Regressor:
        """A snapshot that predicts the other features from `inputs`."""
        return Regressor(self, inputs, backend=self._backend)

    def _to_document(self) -> Document:
        return {"names": self._names, **algebra.to_document(self._factors())}

    @classmethod
    def _from_document(cls, document: Document, backend: str | None) -> Self:
        return cls._from_factors(algebra.from_document(document), document["names"], backend)

    def __repr__(self) -> str:
        return (
            f"<Mixture of {self._components} components over {self._features} features, on {self._backend}>"
        )
