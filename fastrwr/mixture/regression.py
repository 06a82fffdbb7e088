"""Gaussian mixture regression."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn, Self

import numpy as np
from numpy import empty  # Looking it up in `np` costs a one-sample call a tenth of its time.

from fastrwr import checks, kernels, threads
from fastrwr.checks import NOTHING, Array, ArrayLike, Names, is_vector
from fastrwr.errors import InvalidValueError
from fastrwr.kernels.layout import Factors
from fastrwr.mixture import factors as algebra
from fastrwr.mixture import packed
from fastrwr.mixture.factors import Features
from fastrwr.mixture.modes import highest_modes
from fastrwr.storage import Document, Model

if TYPE_CHECKING:
    from fastrwr.mixture.model import Mixture


class Regressor(Model):
    """p(y | x) = Σ_k ρ_k(x) N(y; μ_y + Σ_yx Σ_xx⁻¹ (x − μ_x), Σ_yy − Σ_yx Σ_xx⁻¹ Σ_xy), from a mixture.

    It is a snapshot: updating the mixture later does not change it. `x` holds the features `inputs` in
    the order given, shape (i,) or (n, i). The o outputs are the other features, in the mixture's order.
    """

    kind = "Regressor"

    def __init__(self, mixture: Mixture, inputs: Features, *, backend: str | None = None) -> None:
        if getattr(mixture, "kind", None) != "Mixture":
            raise InvalidValueError(f"mixture must be a Mixture, but is a {type(mixture).__name__}")
        self._arrange(inputs, mixture.n_features, mixture.names)
        ordered = algebra.reorder(mixture._factors(), [*self._inputs, *self._outputs])
        self._adopt(ordered, mixture.backend if backend is None else backend)

    def _arrange(self, inputs: Features, features: int, names: Names) -> None:
        self._inputs = tuple(algebra.indices(inputs, features, names, "inputs"))
        self._outputs = tuple(i for i in range(features) if i not in self._inputs)
        if not self._outputs:
            raise InvalidValueError(f"the inputs are all {features} features, which leaves none to predict")
        self._names = names
        self._input_names = names and tuple(names[i] for i in self._inputs)
        self._input_count, self._output_count = len(self._inputs), len(self._outputs)

    def _adopt(self, ordered: Factors, backend: str | None) -> None:
        self._ordered = ordered
        self._backend = kernels.choose(backend)
        self._packed = packed.pack(ordered, self._backend, self._input_count)
        self._regress = kernels.load(self._backend, "mixture", "regress")
        self._responsibilities = kernels.load(self._backend, "mixture", "responsibilities")
        kernels.load(self._backend, "batch", "evaluate")

    @property
    def backend(self) -> str:
        return self._backend

    @property
    def inputs(self) -> tuple[int, ...]:
        """Where the inputs stand among the mixture's features."""
        return self._inputs

    @property
    def outputs(self) -> tuple[int, ...]:
        """Where the outputs stand among the mixture's features."""
        return self._outputs

    @property
    def mixture(self) -> Mixture:
        """A copy of the mixture that this is a snapshot of."""
        return self._in_given_order(self._ordered)

    def _in_given_order(self, ordered: Factors) -> Mixture:
        """The mixture of factors that have the inputs first, with its features back where they were."""
        from fastrwr.mixture.model import Mixture

        order = np.argsort([*self._inputs, *self._outputs]).tolist()
        return Mixture._from_factors(algebra.reorder(ordered, order), self._names, self._backend)

    @property
    def input_names(self) -> Names:
        return self._input_names

    @property
    def output_names(self) -> Names:
        return self._names and tuple(self._names[i] for i in self._outputs)

    def _samples(self, x: ArrayLike) -> Array:
        return checks.samples(x, self._input_count, self._input_names, "x", "regressor")

    def _refuse(self, x: Array) -> NoReturn:
        packed.refuse(self._samples(x))

    def mean(self, x: ArrayLike, out: Array | None = None) -> Array:
        """E[y | x], shape (o,) or (n, o)."""
        if not is_vector(x):
            x = self._samples(x)
            if x.ndim == 2:
                return self._means(x, checks.output(out, (len(x), self._output_count)))
        out = empty(self._output_count) if out is None else checks.output(out, (self._output_count,))
        if self._regress(self._packed, x, out):
            self._refuse(x)
        return out

    def _means(self, x: Array, out: Array) -> Array:
        x = checks.apart(x, out)
        parts = threads.split(len(x), packed.row_cost(*self._ordered.means.shape))
        kernel = self._regress if len(parts) == 1 else kernels.load(self._backend, "batch", "regress")
        if any(threads.run(lambda rows: kernel(self._packed, x[rows].ravel(), out[rows].ravel()), parts)):
            self._refuse(x)
        return out

    @functools.cached_property
    def _gains(self) -> Array:
        """(Σ_yx Σ_xx⁻¹)ᵀ = L_xx⁻ᵀ L_yxᵀ, shape (K, i, o)."""
        upper, given = self._ordered.lower.swapaxes(1, 2), self._input_count
        return np.asarray(np.linalg.solve(upper[:, :given, :given], upper[:, :given, given:]), float)

    @functools.cached_property
    def _residuals(self) -> Factors:
        return algebra.conditionals(self._ordered, self._input_count)

    @functools.cached_property
    def _covariances(self) -> Array:
        return algebra.covariances(self._residuals)

    def _components(self, x: Array) -> tuple[Array, Array]:
        """The conditional weights, shape (n, K), and means, shape (n, K, o), of a batch."""
        weights = empty((len(x), len(self._ordered.counts)))
        if len(x) > 1:
            packed.evaluate(self._packed, self._backend, x, NOTHING, weights)
        elif self._responsibilities(self._packed, x[0], weights[0]):
            self._refuse(x[0])
        offsets = x - self._ordered.means[:, None, : self._input_count]
        return weights, (offsets @ self._gains).swapaxes(0, 1) + self._residuals.means

    def _conditional(self, x: ArrayLike) -> Factors:
        sample = self._samples(x).reshape(-1, self._input_count)
        if len(sample) != 1:
            raise InvalidValueError(f"x has {len(sample)} rows, but a conditional takes one")
        weights, means = self._components(sample)
        return self._residuals._replace(counts=weights[0] * self._ordered.counts.sum(), means=means[0])

    def _summarise(
        self, x: ArrayLike, summary: Callable[[Array, Array], Array], shape: tuple[int, ...], width: int
    ) -> Array:
        """`summary(weights, means)` of each sample, in pieces, at `width` values of scratch a component."""
        given = self._samples(x)
        batch = given.reshape(-1, self._input_count)
        checks.finite(given, "x")
        result = empty((len(batch), *shape))
        for rows in packed.slices(slice(0, len(batch)), len(self._ordered.counts) * width + math.prod(shape)):
            result[rows] = summary(*self._components(batch[rows]))
        return result if given.ndim == 2 else np.asarray(result[0])

    def covariance(self, x: ArrayLike) -> Array:
        """Cov[y | x], within and between the components, shape (o, o) or (n, o, o)."""
        size = self._output_count

        def spread(weights: Array, means: Array) -> Array:
            offsets = (means - weights[:, None, :] @ means) * np.sqrt(weights)[:, :, None]
            within = weights @ self._covariances.reshape(-1, size * size)
            return np.asarray(within.reshape(-1, size, size) + offsets.swapaxes(1, 2) @ offsets)

        return self._summarise(x, spread, (size, size), self._input_count + size)

    def mode(self, x: ArrayLike) -> Array:
        """The most likely y, shape (o,) or (n, o). With several peaks, the mean may be on none."""
        size = self._output_count
        return self._summarise(x, highest_modes(self._residuals), (size,), self._input_count + 8 * size)

    def _to_document(self) -> Document:
        # The factors have the inputs first.
        return {"names": self._names, "inputs": self._inputs, **algebra.to_document(self._ordered)}

    @classmethod
    def _from_document(cls, document: Document, backend: str | None) -> Self:
        regressor, ordered = cls.__new__(cls), algebra.from_document(document)
        features = ordered.means.shape[1]
        regressor._arrange(document["inputs"], features, checks.names(document["names"], features))
        regressor._adopt(ordered, backend)
        return regressor

    def __repr__(self) -> str:
        return f"<Regressor from features {self._inputs} to {self._outputs}, on {self._backend}>"
