"""Batches and fits."""

from __future__ import annotations

import numpy as np

import fastrwr
from bench import peers
from bench.harness import Row, Work, sizes
from bench.models import random_mixture, recorded

SWEEP = dict.fromkeys(
    [
        "n=10 K=1 d=1",
        "n=10 K=2 d=2",
        "n=333 K=3 d=7",
        "n=100,003 K=1 d=1",
        "n=20,000 K=1 d=32",
        "n=5,001 K=37 d=13",
        "n=20,000 K=256 d=1",
        "n=20,000 K=256 d=32",
        "real n=9,000 K=16 d=14",
    ],
    1.0,
)


def model_and_table(case: str, backend: str | None = None) -> tuple[fastrwr.Mixture, np.ndarray]:
    rows, components, features = sizes(case)[:3]
    if case.startswith("real"):
        return recorded(components, backend)
    mixture = random_mixture(components, features, backend)
    return mixture, mixture.sample(rows)


class LogDensity(Row):
    title = "`log_density`"
    cases = {"n=100,000 K=16 d=8": 15, **SWEEP}
    peers = ("armadillo", "sklearn")

    def ours(self, case: str, backend: str) -> Work:
        mixture, X = model_and_table(case, backend)
        return lambda: mixture.log_density(X)

    def armadillo(self, case: str) -> Work:
        return peers.armadillo(*model_and_table(case), 0)

    def sklearn(self, case: str) -> Work:
        mixture, X = model_and_table(case)
        theirs = peers.scikit_learn(mixture)
        return lambda: theirs.score_samples(X)


class Responsibilities(Row):
    title = "`responsibilities`"
    cases = {"n=100,000 K=16 d=8": 1}
    peers = ("sklearn",)

    def ours(self, case: str, backend: str) -> Work:
        mixture, X = model_and_table(case, backend)
        return lambda: mixture.responsibilities(X)

    def sklearn(self, case: str) -> Work:
        mixture, X = model_and_table(case)
        theirs = peers.scikit_learn(mixture)
        return lambda: theirs.predict_proba(X)


class RegressorMean(Row):
    title = "`Regressor.mean`, half the features in"
    cases = {"n=100,000 K=8 d=14": 1}
    peers = ("gmr",)

    def ours(self, case: str, backend: str) -> Work:
        mixture, X = model_and_table(case, backend)
        regressor, given = mixture.regressor(range(7)), X[:, :7].copy()
        return lambda: regressor.mean(given)

    def gmr(self, case: str) -> Work:
        mixture, X = model_and_table(case)
        theirs, given = peers.gmr(mixture), X[:, :7].copy()
        return lambda: theirs.predict(np.arange(7), given)


class EmIteration(Row):
    title = "One EM iteration of 10"
    cases = {"n=100,000 K=16 d=8": 10, "n=2,000 K=6 d=4": 6, **SWEEP}
    peers = ("armadillo", "mlpack", "sklearn")
    units = 10

    def ours(self, case: str, backend: str) -> Work:
        mixture, X = model_and_table(case, backend)
        return lambda: fastrwr.fit_mixture(X, init=mixture, max_iter=self.units, tol=0)

    def _for_peer(self, case: str) -> tuple[fastrwr.Mixture, np.ndarray]:
        if "K=1 " in case:
            # Armadillo and mlpack stop early at a fixed point, which one component reaches in one step.
            raise NotImplementedError
        return model_and_table(case)

    def armadillo(self, case: str) -> Work:
        return peers.armadillo(*self._for_peer(case), self.units)

    def mlpack(self, case: str) -> Work:
        import mlpack

        if self.cases[case] == 1:
            raise NotImplementedError
        mixture, X = self._for_peer(case)
        options = {"input_": X, "gaussians": mixture.n_components, "tolerance": 0.0, "seed": 1}
        model = mlpack.gmm_train(**options, max_iterations=2, kmeans_max_iterations=2)["output_model"]
        # It counts iterations from 1, and takes no step on the last.
        steps = self.units + 1
        return lambda: mlpack.gmm_train(
            **options, input_model=model, max_iterations=steps, kmeans_max_iterations=1
        )

    def sklearn(self, case: str) -> Work:
        mixture, X = model_and_table(case)
        return lambda: peers.scikit_learn(mixture, self.units).fit(X)


class WholeFit(Row):
    title = "`fit_mixture` from its own start"
    cases = {"n=100 K=2 d=2": 1, "n=20,000 K=8 d=6": 1}
    peers = ("sklearn",)

    def ours(self, case: str, backend: str) -> Work:
        mixture, X = model_and_table(case, backend)
        return lambda: fastrwr.fit_mixture(X, mixture.n_components, backend=backend)

    def sklearn(self, case: str) -> Work:
        from sklearn.mixture import GaussianMixture

        mixture, X = model_and_table(case)
        return lambda: GaussianMixture(mixture.n_components, tol=1e-4, random_state=0).fit(X)


def job(case: str, backend: str) -> Work:
    mixture, X = model_and_table(case, backend)
    return {
        "log_density": lambda: mixture.log_density(X),
        "EM": lambda: fastrwr.fit_mixture(X, init=mixture, max_iter=3, tol=0),
        "BIC": lambda: fastrwr.fit_mixture(X, range(1, 13), backend=backend),
    }[case.split()[0]]


class TwoThreads(Row):
    title = "Two threads"
    cases = {
        "log_density n=1,000,000 K=16 d=8": 1.7,
        "EM n=1,000,000 K=16 d=8": 1.7,
        "BIC n=10,000 K=8 d=6": 1.7,
    }
    backends = ("numba",)
    peers = ("one_thread",)

    def ours(self, case: str, backend: str, threads: int = 2) -> Work:
        work = job(case, backend)
        return lambda: (fastrwr.set_threads(threads), work(), fastrwr.set_threads(1))

    def one_thread(self, case: str) -> Work:
        return self.ours(case, self.backends[0], 1)


class TwoThreadsOnC(TwoThreads):
    backends = ("c",)


class Growth(Row):
    """Ten times the samples may take eleven times as long."""

    title = "Ten times the samples"
    cases = {
        f"{work} n={rows:,} K=16 d=8": 1 / 11 for work in ("log_density", "EM") for rows in (10**6, 10**7)
    }
    backends = ("numba",)
    peers = ("a_tenth",)
    memory = True

    def ours(self, case: str, backend: str) -> Work:
        return job(case, backend)

    def a_tenth(self, case: str) -> Work:
        return job(case.replace(f"n={sizes(case)[0]:,}", f"n={sizes(case)[0] // 10}"), self.backends[0])


class GrowthOnC(Growth):
    backends = ("c",)
