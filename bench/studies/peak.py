"""How near do the batch kernels come to this CPU's peak arithmetic rate? `python -m bench.studies.peak`."""

from __future__ import annotations

import numba
import numpy as np

import fastrwr
from bench.harness import BACKENDS, fastest
from bench.models import random_mixture
from fastrwr.kernels.layout import BLOCK
from fastrwr.kernels.numba_.simd import fma, load_half, load_wide, total

ROWS, STEPS, ITERATIONS = 100_000, 1_000_000, 10


def peak_rate(load, width: int) -> float:
    """Operations a second, in three vectors of independent multiply-adds that never leave their registers."""

    @numba.njit
    def spin(values):
        a, b, c = load(values, 0), load(values, width), load(values, 2 * width)
        for _ in range(STEPS):
            a, b, c = fma(a, 0.5, 1.0), fma(b, 0.5, 1.0), fma(c, 0.5, 1.0)
        return total(a + b + c)

    values = np.arange(3.0 * width)
    return 2 * 3 * width * STEPS / fastest({"": lambda: spin(values)})[""]


def rates(components: int, features: int, backend: str) -> tuple[float, float]:
    """Operations a second in `log_density` and in EM. A multiply-add counts 2, and the exponential 30."""
    mixture = random_mixture(components, features, backend)
    X, density = mixture.sample(ROWS), features**2 + 3 * features + 34
    moments = features**2 + 4 * features + 2
    works = {
        "density": lambda: mixture.log_density(X),
        "EM": lambda: fastrwr.fit_mixture(X, init=mixture, max_iter=ITERATIONS, tol=0),
    }
    times, pairs = fastest(works), ROWS * components
    return pairs * density / times["density"], pairs * (density + moments) * ITERATIONS / times["EM"]


def main() -> None:
    fastrwr.set_threads(1)
    peak = max(peak_rate(load_half, BLOCK // 2), peak_rate(load_wide, BLOCK))
    print(f"Peak: {peak / 1e9:.0f} GFLOP/s\n")
    print("| Size | `log_density`: Numba, C | EM: Numba, C |\n| --- | --- | --- |")
    for components, features in (16, 2), (16, 8), (16, 16), (16, 32):
        works = zip(*(rates(components, features, backend) for backend in BACKENDS), strict=True)
        cells = (", ".join(f"{rate / peak:.0%}" for rate in work) for work in works)
        print(f"| K={components} d={features} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
