"""Models and processes that many tests need."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from fastrwr import Mixture

ROOT = Path(__file__).resolve().parent.parent


def random_mixture(components, features, seed=0, backend=None, spread=2.0, **options):
    generator = np.random.default_rng(seed)
    roots = generator.normal(size=(components, features, features))
    covariances = roots @ roots.swapaxes(1, 2) / features + 0.3 * np.eye(features)
    means = spread * generator.normal(size=(components, features))
    return Mixture(
        generator.dirichlet(np.full(components, 5)), means, covariances, backend=backend, **options
    )


def assert_same_mixture(first, second, tolerance=1e-9):
    for name in "weights", "means", "covariances":
        np.testing.assert_allclose(
            getattr(first, name), getattr(second, name), tolerance, tolerance, err_msg=name
        )


def run_python(code, cwd=ROOT, **environment):
    """What a new process prints. A variable given as None is removed."""
    variables = {**os.environ, "PYTHONPATH": str(ROOT), "FASTRWR_BACKEND": None, **environment}
    variables = {name: value for name, value in variables.items() if value is not None}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=cwd, env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
