"""The mixture and the regressor, one sample at a time."""

from __future__ import annotations

import copy
import itertools
import tempfile
from pathlib import Path

import numpy as np

import fastrwr
from bench import peers
from bench.harness import Row, Work, sizes
from bench.models import random_mixture, recorded

SWEEP = {f"K={k} d={d}": 1.0 for k, d in [(1, 1), (1, 32), (3, 7), (37, 13), (256, 1), (256, 32)]}
RECORDED = {"real K=16 d=14": 1.0}


def model_and_sample(case: str, backend: str | None = None) -> tuple[fastrwr.Mixture, np.ndarray]:
    components, features = sizes(case)
    if case in RECORDED:
        mixture, X = recorded(components, backend)
        return mixture, X[500]
    mixture = random_mixture(components, features, backend)
    return mixture, mixture.sample(1)[0]


class Responsibilities(Row):
    title = "`responsibilities`, one sample"
    cases = {"K=5 d=2": 4, "K=16 d=8": 4, **SWEEP, **RECORDED}
    peers = ("opencv", "numpy", "sklearn")

    def ours(self, case: str, backend: str) -> Work:
        mixture, x = model_and_sample(case, backend)
        return lambda: mixture.responsibilities(x)

    def opencv(self, case: str) -> Work:
        mixture, x = model_and_sample(case)
        theirs, row = peers.opencv(mixture), x[None].copy()
        return lambda: theirs.predict2(row)

    def numpy(self, case: str) -> Work:
        mixture, x = model_and_sample(case)
        theirs = peers.ByHand(mixture)
        return lambda: theirs.responsibilities(x)

    def sklearn(self, case: str) -> Work:
        mixture, x = model_and_sample(case)
        theirs, row = peers.scikit_learn(mixture), x[None]
        return lambda: theirs.predict_proba(row)


class LogDensity(Row):
    title = "`log_density`, one sample"
    cases = {"K=16 d=8": 1}
    peers = ("opencv",)
    opencv = Responsibilities.opencv

    def ours(self, case: str, backend: str) -> Work:
        mixture, x = model_and_sample(case, backend)
        return lambda: mixture.log_density(x)


class Update(Row):
    title = "`Mixture.update`"
    cases = {"K=16 d=8": 15, **SWEEP, **RECORDED}
    peers = ("numpy",)

    def ours(self, case: str, backend: str) -> Work:
        mixture = model_and_sample(case, backend)[0]
        stream = itertools.cycle(list(mixture.sample(5000)))
        return lambda: mixture.update(next(stream))

    def numpy(self, case: str) -> Work:
        mixture = model_and_sample(case)[0]
        theirs, stream = peers.ByHand(mixture), itertools.cycle(list(mixture.sample(5000)))
        return lambda: theirs.update(next(stream))


class RegressorMean(Row):
    title = "`Regressor.mean`, half the features in"
    cases = {"K=8 d=14": 10, "K=1 d=2": 1, "K=37 d=13": 1, "K=256 d=32": 1, **RECORDED}
    peers = ("numpy", "gmr")

    def ours(self, case: str, backend: str) -> Work:
        mixture, x = model_and_sample(case, backend)
        regressor, given = mixture.regressor(range(len(x) // 2)), x[: len(x) // 2]
        return lambda: regressor.mean(given)

    def numpy(self, case: str) -> Work:
        mixture, x = model_and_sample(case)
        theirs, given = peers.ByHand(mixture, len(x) // 2), x[: len(x) // 2]
        return lambda: theirs.regress(given)

    def gmr(self, case: str) -> Work:
        mixture, x = model_and_sample(case)
        theirs, inputs = peers.gmr(mixture), np.arange(len(x) // 2)
        return lambda: theirs.predict(inputs, x[None, inputs])


class OtherCalls(Row):
    title = "K=8 d=14"
    cases = dict.fromkeys(["condition", "covariance", "mode", "marginal", "sample", "copy", "save and load"])
    peers = ("gmr",)

    def ours(self, case: str, backend: str) -> Work:
        mixture, x = model_and_sample(self.title, backend)
        regressor, self.folder = mixture.regressor(range(7)), tempfile.TemporaryDirectory()
        path = Path(self.folder.name) / f"{backend}.json"
        return {
            "condition": lambda: mixture.condition(range(7), x[:7]),
            "covariance": lambda: regressor.covariance(x[:7]),
            "mode": lambda: regressor.mode(x[:7]),
            "marginal": lambda: mixture.marginal([9, 3]),
            "sample": lambda: mixture.sample(10_000),
            "copy": lambda: copy.copy(mixture),
            "save and load": lambda folder=self.folder: (
                mixture.save(path),
                fastrwr.load(path, backend=backend),
            ),
        }[case]

    def gmr(self, case: str) -> Work:
        mixture, x = model_and_sample(self.title)
        theirs, inputs = peers.gmr(mixture), np.arange(7)
        works = {
            "condition": lambda: theirs.condition(inputs, x[:7]),
            "covariance": lambda: theirs.condition(inputs, x[:7]).to_mvn().covariance,
            "sample": lambda: theirs.sample(10_000),
        }
        if case not in works:
            raise NotImplementedError
        return works[case]
