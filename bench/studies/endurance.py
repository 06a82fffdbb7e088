"""Do the models stay sound over very many updates? `python -m bench.studies.endurance [UPDATES]`."""

from __future__ import annotations

import resource
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastrwr import ActionSelector, Mixture

CHUNK = 10_000
# Each turns standard normal rows into a stream of contexts, and gives the features' units.
STREAMS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], list[float]]] = {
    "ordinary": (lambda rows: rows, [1, 1, 1]),
    "constant": (lambda rows: np.full_like(rows, 0.3), [1, 1, 1]),
    "collinear": (lambda rows: rows[:, :1] * [1, -2, 0.5], [1, 1, 1]),
    "wildly scaled": (lambda rows: rows + np.array([0, 1e6, 0]), [1e-12, 1, 1e12]),
}


class Outcome(NamedTuple):
    least_eigenvalue: float  # Of any component's correlation matrix, over all the models.
    drift: float  # Between a lone component's factor and the batch covariance, in its standard deviations.
    slowdown: float  # The fastest chunk of the last tenth over that of the first.
    growth: int  # Of the peak memory after the first tenth, in KiB.
    learns: bool  # Whether the default selector can still change its mind.


def correlations(covariances: np.ndarray) -> np.ndarray:
    spreads = np.sqrt(covariances.diagonal(axis1=-2, axis2=-1))
    return covariances / spreads[..., None, :] / spreads[..., None]


def endure(stream: str, backend: str, updates: int) -> Outcome:
    """Feed `updates` contexts to two mixtures and to three selectors."""
    shape, units = STREAMS[stream]
    generator = np.random.default_rng(0)
    origin = shape(np.zeros((1, 3)))[0] * units
    centres, start = origin + generator.normal(size=(5, 3)) * units, np.diag(np.square(units))
    lone = Mixture([1], [origin], [start], 20, backend=backend)
    mixture = Mixture(np.full(5, 0.2), centres, [start] * 5, backend=backend)
    selectors = [
        ActionSelector.from_examples(centres, range(5), backend=backend, **options)
        for options in ({}, {"memory": 200}, {"memory": 200, "as_published": True, "scale": units})
    ]
    count, first, second = 20, np.zeros(3, np.longdouble), 20 * start.astype(np.longdouble)
    seconds, peaks = np.zeros(updates // CHUNK), np.zeros(updates // CHUNK, int)
    for chunk in range(len(seconds)):
        rows = generator.normal(size=(CHUNK, 3))
        X, winners = shape(rows) * units, (rows[:, 0] > 0).astype(int).tolist()
        began = time.process_time()
        for x, winner in zip(X, winners, strict=True):
            lone.update(x)
            mixture.update(x)
            for selector in selectors:
                action = selector.select(x)
                selector.update(x, action, float(action == winner))
        seconds[chunk], peaks[chunk] = (
            time.process_time() - began,
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
        )
        deltas = (X - origin).astype(np.longdouble)
        count, first, second = count + CHUNK, first + deltas.sum(axis=0), second + deltas.T @ deltas
    batch = np.asarray(second / count - np.outer(first, first) / count**2, float)
    spreads = np.sqrt(batch.diagonal())
    # Rebuilt from the covariances alone, which the constructor checks and factorises afresh.
    models = [
        Mixture(m.weights, m.means, m.covariances) for m in (lone, mixture, *(s.mixture for s in selectors))
    ]
    for _ in range(300):
        selectors[1].update_all(X[0], [0, 0, 0, 0, 1])
    tenth = max(1, len(seconds) // 10)
    return Outcome(
        min(np.linalg.eigvalsh(correlations(model.covariances)).min() for model in models),
        (abs(lone.covariances[0] - batch) / spreads / spreads[:, None]).max(),
        seconds[-tenth:].min() / seconds[:tenth].min(),
        peaks[-1] - peaks[tenth - 1],
        selectors[1].best(X[0]) == 4,
    )


def main() -> None:
    updates = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000
    print("| Contexts | Backend | Least eigenvalue | Drift | Late / early time | Memory growth | Learns |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for stream in STREAMS:
        for backend in "numba", "c":
            least, drift, slowdown, growth, learns = endure(stream, backend, updates)
            cells = stream, backend, f"{least:.1g}", f"{drift:.0e}", f"{slowdown:.2f}", f"{growth} KiB"
            print(f"| {' | '.join(cells)} | {'yes' if learns else 'no'} |", flush=True)


if __name__ == "__main__":
    main()
