"""Start-up, each in a new process."""

from __future__ import annotations

import os
import tempfile

from bench.harness import Row, Work, python

FIRST_CALLS = {
    "selector": "fastrwr.ActionSelector.from_examples([[0, 0], [1, 1]], ['a', 'b']).select([0.2, 0.1])",
    "mixture": "fastrwr.Mixture([1], [[0, 0]], [[[1, 0], [0, 1]]]).responsibilities([0, 0])",
    "donut": "fastrwr.DonutPolicy(fastrwr.Mixture([1], [[0, 0]], [[[1, 0], [0, 1]]]), [0]).velocity([0])",
}


def first_call(case: str, backend: str, **variables: str) -> Work:
    return python(
        "-c",
        f"import fastrwr; {FIRST_CALLS[case]}",
        env={**os.environ, "FASTRWR_BACKEND": backend, **variables},
    )


class Import(Row):
    title = "Import"
    cases = {"fastrwr": 1 / 1.3, "fastrwr.selection": 1 / 1.3}
    backends = ("c",)
    peers = ("import_numpy",)

    def ours(self, case: str, backend: str) -> Work:
        return python("-c", f"import numpy, {case}")

    def import_numpy(self, case: str) -> Work:
        return python("-c", "import numpy")


class FirstDecisionOnC(Row):
    title = "New process to first decision"
    cases = dict.fromkeys(FIRST_CALLS, 1 / 2)
    backends = ("c",)
    peers = ("import_numpy",)
    import_numpy = Import.import_numpy

    def ours(self, case: str, backend: str) -> Work:
        return first_call(case, backend)


class FirstDecisionWarm(Row):
    title = "New process to first decision, cache warm"
    cases = dict.fromkeys(FIRST_CALLS, 1)
    backends = ("numba",)
    peers = ("import_sklearn",)
    ours = FirstDecisionOnC.ours

    def import_sklearn(self, case: str) -> Work:
        return python("-c", "import sklearn.mixture")


class FirstDecisionCold(FirstDecisionWarm):
    title = "New process to first decision, cache cold"
    cases = dict.fromkeys(FIRST_CALLS, 1 / 10)

    def ours(self, case: str, backend: str) -> Work:
        def run() -> None:
            with tempfile.TemporaryDirectory() as cache:
                first_call(case, backend, NUMBA_CACHE_DIR=cache)()

        return run
