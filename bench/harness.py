"""A row of the speed table: one piece of work, done by fastrwr and by its peers.

A row is an asv benchmark, and `python -m bench.table` times the same rows side by side:

    class Responsibilities(Row):
        title = "`responsibilities`, one sample"
        cases = {"K=5 d=2": 4, "K=16 d=8": 4}  # each with its target ratio to the fastest peer, or None
        peers = ("opencv",)

        def ours(self, case, backend): ...  # returns a function of no arguments that does the work
        def opencv(self, case): ...  # the same, one method a peer; imports go inside

`sizes("K=5 d=2")` reads a case. Everything runs on one thread unless the row says otherwise.
"""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable
from typing import Any, ClassVar

import fastrwr

Work = Callable[[], object]
BACKENDS = ("numba", "c")


class SelfTimed:
    """Work that measures its own seconds, as a peer in another language does."""

    def __init__(self, measure: Callable[[], float]) -> None:
        self.measure = measure

    def __call__(self) -> float:
        return self.measure()


class Row:
    title: ClassVar[str]
    cases: ClassVar[dict[str, float | None]]
    peers: ClassVar[tuple[str, ...]] = ()
    backends: ClassVar[tuple[str, ...]] = BACKENDS
    # How many of the units that the title names one call does, such as EM iterations.
    units: ClassVar[int] = 1
    # Whether asv also records the peak memory.
    memory: ClassVar[bool] = False
    threads: ClassVar[int] = 1

    param_names = ("case", "library")
    timeout = 600

    def __init_subclass__(cls) -> None:
        if not hasattr(cls, "cases"):
            return
        # asv finds benchmarks by these names, which only a complete row may have.
        cls.params = (list(cls.cases), [*cls.backends, *cls.peers])  # type: ignore[attr-defined]
        cls.track_seconds = _track_seconds  # type: ignore[attr-defined]
        if cls.memory:
            cls.peakmem_work = _run_once  # type: ignore[attr-defined]

    def ours(self, case: str, backend: str) -> Work:
        raise NotImplementedError

    def prepare(self, case: str, library: str) -> Work:
        """The work, ready to time. NotImplementedError means that this library sits the case out."""
        fastrwr.set_threads(self.threads)
        work: Work = self.ours(case, library) if library in self.backends else getattr(self, library)(case)
        return work

    def setup(self, case: str, library: str) -> None:
        self.work = self.prepare(case, library)


def fastest(works: dict[str, Work], seconds: float = 1.0, rounds: int = 3) -> dict[str, float]:
    """The least time a call of each work. The works take turns, so that all meet the same machine."""
    import timeit

    from threadpoolctl import threadpool_limits

    def timer(work: Work) -> Callable[[], float]:
        if isinstance(work, SelfTimed):
            return work.measure
        work()
        calls = 1
        while timeit.timeit(work, number=calls) < 0.002:
            calls *= 4
        return lambda: timeit.timeit(work, number=calls) / calls

    with threadpool_limits(1):
        timers = {name: timer(work) for name, work in works.items()}
        best = dict.fromkeys(works, float("inf"))
        for _ in range(rounds):
            for name, measure in timers.items():
                end = timeit.default_timer() + seconds / rounds
                while True:
                    best[name] = min(best[name], measure())
                    if timeit.default_timer() > end:
                        break
    return best


def _track_seconds(self: Any, case: str, library: str) -> float:
    return float(fastest({library: self.work}, 0.3)[library] / self.units)


_track_seconds.unit = "seconds"  # type: ignore[attr-defined]


def _run_once(self: Any, case: str, library: str) -> None:
    self.work()


def sizes(case: str) -> list[int]:
    """The numbers in a case such as "n=100,000 K=16 d=8"."""
    return [int(word.split("=")[1].replace(",", "")) for word in case.split() if "=" in word]


def python(*arguments: str, **options: Any) -> Work:
    """Work that runs a new Python process to its end."""
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True, **options)
