"""The tail of each real-time call, and the calls from a compiled loop.

`python -m bench.real_time` prints the tails as a table.
"""

from __future__ import annotations

import gc
import itertools
import time
from collections.abc import Callable

import numpy as np

import fastrwr
from bench.harness import BACKENDS, Row, Work
from bench.models import random_mixture

CALLS = 1_000_000
NAMES = [
    "an empty call",
    "log_density",
    "responsibilities",
    "Mixture.update",
    "Regressor.mean",
    "select",
    "best",
    "success_probability",
    "ActionSelector.update",
    "update_all",
    "velocity",
]


def calls(backend: str) -> dict[str, Callable[[np.ndarray], object]]:
    """Each real-time call on 16 components, with 8 features or 7 joints, as a function of an 8-vector."""
    mixture, joints = random_mixture(16, 8, backend), random_mixture(16, 14, backend)
    regressor, policy = joints.regressor(range(7)), fastrwr.DonutPolicy(joints, range(7))
    selector = fastrwr.ActionSelector.from_examples(mixture.means, range(16), backend=backend)
    out, velocity, rewards = np.empty(16), np.empty(7), np.arange(16) % 2.0
    return {
        "an empty call": lambda x: None,
        "log_density": mixture.log_density,
        "responsibilities": lambda x: mixture.responsibilities(x, out),
        "Mixture.update": mixture.update,
        "Regressor.mean": lambda x: regressor.mean(x[:7], velocity),
        "select": selector.select,
        "best": selector.best,
        "success_probability": lambda x: selector.success_probability(x, out),
        "ActionSelector.update": lambda x: selector.update(x, int(x[0] * 100) % 16, float(x[1] > 0)),
        "update_all": lambda x: selector.update_all(x, rewards),
        "velocity": lambda x: policy.velocity(x[:7], out=velocity),
    }


def latencies(call: Callable[[np.ndarray], object]) -> np.ndarray:
    """The median, the 99.9th percentile and the maximum, in microseconds."""
    times, clock = np.ones(CALLS), time.perf_counter_ns
    samples = itertools.cycle(list(random_mixture(16, 8).sample(1000)))
    gc.disable()
    for i in range(CALLS):
        x, began = next(samples), clock()
        call(x)
        times[i] = clock() - began
    gc.enable()
    return np.percentile(times, [50, 99.9, 100]) / 1000


class Tail:
    params = (NAMES, BACKENDS)
    param_names = ("call", "backend")
    unit = "microseconds"
    timeout = 600

    def track_p999(self, call: str, backend: str) -> float:
        return float(latencies(calls(backend)[call])[1])


class CompiledLoop(Row):
    title = "From a compiled loop"
    cases = dict.fromkeys(["responsibilities K=5 d=2", "select and update K=5 d=2"])
    backends = ("numba",)
    peers = ("from_python",)
    units = 1000

    def _loop(self, case: str, compiled: bool) -> Work:
        import numba

        from fastrwr import jit

        mixture = random_mixture(5, 2, "numba")
        X, out = mixture.sample(self.units), np.empty(5)
        if case.startswith("responsibilities"):
            model, first = mixture, jit.responsibilities if compiled else fastrwr.Mixture.responsibilities

            def loop(model, X, out):
                for x in X:
                    first(model, x, out)
        else:
            model = fastrwr.ActionSelector.from_examples(mixture.means, range(5), backend="numba")
            first, second = (jit.select, jit.learn) if compiled else (type(model).select, type(model).update)

            def loop(model, X, out):
                for x in X:
                    second(model, x, first(model, x), 1.0 if x[0] > 0 else 0.0)

        run, subject = (numba.njit(loop), jit.state(model)) if compiled else (loop, model)
        return lambda: run(subject, X, out)

    def ours(self, case: str, backend: str) -> Work:
        return self._loop(case, compiled=True)

    def from_python(self, case: str) -> Work:
        return self._loop(case, compiled=False)


def main() -> None:
    print("| Call | Numba: median, p99.9, maximum (µs) | C: the same |\n| --- | --- | --- |")
    each = [calls(backend) for backend in BACKENDS]
    for name in NAMES:
        cells = (", ".join(f"{time:.1f}" for time in latencies(table[name])) for table in each)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
