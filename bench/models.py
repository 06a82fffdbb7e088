"""The models and data that the benchmarks run on."""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np

from fastrwr import Mixture, fit_mixture


def random_mixture(components: int, features: int, backend: str | None = None) -> Mixture:
    """Components that overlap, so that none can be skipped as too far from a sample."""
    generator = np.random.default_rng([components, features])
    roots = generator.normal(size=(components, features, features))
    covariances = roots @ roots.swapaxes(1, 2) / features + 0.5 * np.eye(features)
    means = generator.normal(size=(components, features))
    return Mixture(generator.dirichlet(np.full(components, 20)), means, covariances, 1000, backend=backend)


def recorded(components: int, backend: str | None = None) -> tuple[Mixture, np.ndarray]:
    """A mixture fitted to real pouring demonstrations, with 14 columns, and the rows it was fitted to."""
    if "FASTRWR_DATA" not in os.environ:
        raise NotImplementedError("FASTRWR_DATA does not name the folder of recordings")
    poses = np.load(Path(os.environ["FASTRWR_DATA"]) / "franka" / "pouring.npy")
    X = np.concatenate([poses, np.gradient(poses, axis=1)], axis=2).reshape(-1, 14)
    return fit_mixture(X, components, max_iter=20, backend=backend), X
