"""The scikit-learn estimators, input checks included, beside scikit-learn's own and gmr's."""

from __future__ import annotations

import functools
import warnings
from typing import Any, ClassVar

import numpy as np

from bench.harness import Row, Work, sizes


def table(case: str) -> tuple[Any, int]:
    """Clustered samples, and the number of clusters."""
    rows, components, features = sizes(case)
    random = np.random.default_rng(0)
    centres = 3 * random.normal(size=(components, features))
    return centres[random.integers(components, size=rows)] + random.normal(size=(rows, features)), components


class EstimatorFit(Row):
    title = "`fastrwr.sklearn.GaussianMixture.fit`, 10 steps with the start"
    cases: ClassVar = {"n=100,000 K=8 d=4": None}
    peers = ("sklearn",)

    def fit(self, kind: Any, case: str, **options: Any) -> Work:
        X, components = table(case)
        warnings.filterwarnings("ignore", ".*did not converge")
        return functools.partial(kind(components, tol=0, max_iter=10, random_state=0, **options).fit, X)

    def ours(self, case: str, backend: str) -> Work:
        from fastrwr.sklearn import GaussianMixture

        return self.fit(GaussianMixture, case, backend=backend)

    def sklearn(self, case: str) -> Work:
        from sklearn.mixture import GaussianMixture

        return self.fit(GaussianMixture, case)


class EstimatorPredict(Row):
    title = "`fastrwr.sklearn.GaussianMixtureRegressor.predict`"
    cases: ClassVar = {"n=100,000 K=8 d=4": None}
    peers = ("gmr",)

    def fitted(self, case: str, backend: str | None) -> tuple[Any, Any]:
        from fastrwr.sklearn import GaussianMixtureRegressor

        X, components = table(case)
        model = GaussianMixtureRegressor(components, random_state=0, backend=backend)
        return model.fit(X[:, :-1], X[:, -1]), X[:, :-1].copy()

    def ours(self, case: str, backend: str) -> Work:
        model, inputs = self.fitted(case, backend)
        return functools.partial(model.predict, inputs)

    def gmr(self, case: str) -> Work:
        from fastrwr.sklearn import to_gmr

        model, inputs = self.fitted(case, None)
        return functools.partial(to_gmr(model.mixture_).predict, np.arange(inputs.shape[1]), inputs)
