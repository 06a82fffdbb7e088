"""The selector as Colomé et al. give it: one Gaussian an action, started from few examples (Section 3.1)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastrwr import checks
from fastrwr.checks import Array
from fastrwr.kernels import layout, selector_layout
from fastrwr.kernels.layout import MAX_VALUE, MIN_VARIANCE, Factors
from fastrwr.kernels.selector_layout import HEADER
from fastrwr.mixture import Mixture, fit_mixture
from fastrwr.mixture import factors as algebra
from fastrwr.selection import tables
from fastrwr.storage import Document

_STANDARD_DEVIATIONS = 1.5  # Eq. 10
_EXAMPLES_A_FEATURE = 4
# No variance falls below this share of the first, however often one context repeats.
_LEAST_VARIANCE = 1e-10


def _covariance(examples: Array, others: Array, scale: Array) -> Array:
    """The examples' own if they are many, and otherwise Eq. 10, in units of `scale`.

    The paper has no rule for a mean with no neighbour. The nearest other point counts, or else one unit.
    """
    count, features = examples.shape
    distances = np.linalg.norm((others - examples.mean(axis=0)) / scale, axis=1)
    sphere = (min(distances[distances > 0], default=1.0) / _STANDARD_DEVIATIONS * scale) ** 2
    sphere = np.maximum(sphere, 2 * MIN_VARIANCE)
    if count < _EXAMPLES_A_FEATURE * features:
        return np.diag(sphere)
    covariance = np.atleast_2d(np.cov(examples.T, bias=True))
    # Examples with no spread in some direction must still give a density.
    extra = np.where(np.ptp(examples, axis=0) > 0, _LEAST_VARIANCE * covariance.diagonal(), sphere)
    return np.asarray(covariance + np.diag(extra))


class Published(NamedTuple):
    """The state of a selector with `as_published=True`."""

    mixture: Factors
    floors: Array
    scale: Array

    @classmethod
    def taught(
        cls, groups: list[Array], prior_samples: float, scale: Array | None, backend: str
    ) -> Published:
        """From each action's examples: Eqs. 9 and 10, then EM where every action has many."""
        means = np.array([group.mean(axis=0) for group in groups])
        actions, features = means.shape
        scale = np.ones(features) if scale is None else scale
        covariances = np.array([_covariance(group, means, scale) for group in groups])
        factors = algebra.from_moments(np.full(actions, 1 / actions), means, covariances, prior_samples)
        if min(map(len, groups)) >= _EXAMPLES_A_FEATURE * features:
            start = Mixture._from_factors(factors, None, backend)
            fitted = fit_mixture(np.vstack(groups), init=start, backend=backend)
            factors = fitted._factors()._replace(counts=fitted.weights * prior_samples)
        floors = np.maximum(_LEAST_VARIANCE * factors.pivots.min(axis=0), MIN_VARIANCE)
        return cls(factors, floors, scale)

    def added(self, examples: Array, _backend: str) -> Published:
        """With one more action, whose count is the others' mean."""
        covariance = _covariance(examples, self.mixture.means, self.scale)
        new = algebra.from_moments([1.0], [examples.mean(axis=0)], [covariance], self.mixture.counts.mean())
        return self._replace(mixture=Factors(*map(np.concatenate, zip(self.mixture, new, strict=True))))

    def removed(self, k: int) -> Published:
        return self._replace(mixture=Factors(*(np.delete(field, k, axis=0) for field in self.mixture)))

    def factors(self) -> Factors:
        return self.mixture

    def pack(self) -> Array:
        return selector_layout.pack_published(self.mixture, self.floors, self.scale)

    @classmethod
    def unpack(cls, model: Array) -> Published:
        features = int(model[selector_layout.FEATURES])
        floors = model[HEADER + layout.FLOORS :][:features]
        return cls(layout.unpack_mixture(model[HEADER:]), floors.copy(), model[-features:].copy())

    def to_document(self) -> Document:
        return {
            **algebra.to_document(self.mixture),
            "floors": self.floors.tolist(),
            "scale": self.scale.tolist(),
        }

    @classmethod
    def from_document(cls, document: Document) -> Published:
        factors = algebra.from_document(document)
        actions, features = factors.means.shape
        checks.within_limit(actions, selector_layout.MAX_ACTIONS, "actions")
        floors = checks.bounded(document["floors"], "floors", MIN_VARIANCE, np.inf).reshape(features)
        return cls(factors, floors, tables.per_feature(document["scale"], "scale", features, 1 / MAX_VALUE))
