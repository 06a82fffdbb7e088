"""Other libraries, each loaded with one of our mixtures and set up at its fastest."""

from __future__ import annotations

import functools
import subprocess
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from bench.harness import SelfTimed
from fastrwr import Mixture


def opencv(mixture: Mixture) -> Any:
    """OpenCV cannot be given covariances from Python, so it trains one step from our means."""
    import cv2

    cv2.setNumThreads(1)
    em = cv2.ml.EM_create()
    em.setClustersNumber(mixture.n_components)
    em.setCovarianceMatrixType(cv2.ml.EM_COV_MAT_GENERIC)
    em.setTermCriteria((cv2.TERM_CRITERIA_COUNT, 1, 0))
    samples = mixture.sample(20 * mixture.n_components + 100)
    em.trainE(samples, mixture.means.copy())
    return em


def scikit_learn(mixture: Mixture, steps: int = 1) -> Any:
    """Fitted already, and with `warm_start` so that a further `fit` spends nothing on initialising."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    warnings.simplefilter("ignore", ConvergenceWarning)
    theirs = GaussianMixture(mixture.n_components, max_iter=steps, tol=0, warm_start=True)
    theirs.weights_, theirs.means_ = mixture.weights.copy(), mixture.means.copy()
    theirs.covariances_ = mixture.covariances.copy()
    theirs.precisions_cholesky_ = np.linalg.inv(np.linalg.cholesky(mixture.covariances)).swapaxes(1, 2).copy()
    theirs.converged_, theirs.lower_bound_ = False, -np.inf
    return theirs


def gmr(mixture: Mixture) -> Any:
    from gmr import GMM

    return GMM(mixture.n_components, mixture.weights, mixture.means, mixture.covariances)


class ByHand:
    """What a careful NumPy user writes: factorised once, and all components in each call."""

    def __init__(self, mixture: Mixture, inputs: int | None = None) -> None:
        given, covariances = slice(inputs), mixture.covariances
        self.counts, self.means = mixture.counts.copy(), mixture.means[:, given].copy()
        self.whiten = np.linalg.inv(np.linalg.cholesky(covariances[:, given, given]))
        self.precisions = np.linalg.inv(covariances[:, given, given])
        self.log_roots = np.log(self.whiten.diagonal(axis1=1, axis2=2)).sum(axis=1)
        self.constants = np.log(mixture.weights) + self.log_roots
        if inputs:
            self.gains = covariances[:, inputs:, given] @ self.precisions
            self.offsets = mixture.means[:, inputs:, None].copy()

    def shares(self, deltas: np.ndarray) -> np.ndarray:
        whitened = (self.whiten @ deltas)[:, :, 0]
        scores = self.constants - 0.5 * np.vecdot(whitened, whitened)
        shares = np.exp(scores - scores.max())
        return shares / shares.sum()

    def responsibilities(self, x: np.ndarray) -> np.ndarray:
        return self.shares((x - self.means)[:, :, None])

    def regress(self, x: np.ndarray) -> np.ndarray:
        deltas = (x - self.means)[:, :, None]
        return self.shares(deltas) @ (self.offsets + self.gains @ deltas)[:, :, 0]

    def update(self, x: np.ndarray) -> None:
        """The same exact step, by Sherman and Morrison's formula, which spares it a factorisation."""
        deltas = x - self.means
        pulled = (self.precisions @ deltas[:, :, None])[:, :, 0]
        distances = np.vecdot(deltas, pulled)
        scores = np.log(self.counts) + self.log_roots - 0.5 * distances
        weights = np.exp(scores - scores.max())
        weights /= weights.sum()
        self.counts += weights
        steps = weights / self.counts
        self.means += steps[:, None] * deltas
        growth, keep = 1 + steps * distances, 1 - steps
        self.precisions -= (pulled * (steps / growth)[:, None])[:, :, None] * pulled[:, None, :]
        self.precisions /= keep[:, None, None]
        self.log_roots -= 0.5 * np.log(growth * keep ** len(x))


@functools.cache
def _armadillo_program() -> tuple[tempfile.TemporaryDirectory[str], Path]:
    folder = tempfile.TemporaryDirectory()
    program = Path(folder.name) / "armadillo"
    source = Path(__file__).with_name("armadillo.cpp")
    try:
        flags = ["-O3", "-march=native", "-DARMA_NO_DEBUG", "-DARMA_DONT_USE_OPENMP"]
        subprocess.run(["c++", *flags, source, "-o", program, "-larmadillo"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise NotImplementedError("Armadillo needs a C++ compiler and libarmadillo-dev") from error
    return folder, program


def armadillo(mixture: Mixture, X: np.ndarray, steps: int) -> SelfTimed:
    """Armadillo's `gmm_full`: `log_p` for 0 steps, otherwise that many steps of EM."""
    command = [_armadillo_program()[1], *map(str, (len(X), mixture.n_components, mixture.n_features, steps))]
    data = b"".join(array.tobytes() for array in (X, mixture.weights, mixture.means, mixture.covariances))
    options: dict[str, Any] = {
        "input": data,
        "check": True,
        "capture_output": True,
        "env": {"OMP_NUM_THREADS": "1"},
    }
    return SelfTimed(lambda: float(subprocess.run(command, **options).stdout))
