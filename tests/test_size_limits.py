"""Input past each stated limit is refused before any memory is taken for it."""

import sys

import pytest

from tests.builders import run_python

SCRIPT = """
import resource
import numpy as np
from fastrwr import *

def huge(*shape):
    return np.broadcast_to(np.float32(0.5), shape)

def motion(joints, samples=5):
    return Trajectory(np.arange(samples), np.outer(np.arange(samples), np.ones(joints)))

wide = Mixture([1], np.zeros((1, 34)), [np.eye(34)])
short, many_joints, long = motion(1), motion(33), motion(10, 100_000)
learner = FailureLearner([short])
learner.propose()
calls = [
    lambda: Mixture(huge(10**9), huge(10**9, 2), huge(10**9, 2, 2)),
    lambda: Mixture([1], huge(1, 10**5), huge(1, 10**5, 10**5)),
    lambda: fit_mixture(huge(10**10, 2)),
    lambda: fit_mixture(huge(10**6, 10**4)),
    lambda: fit_mixture(huge(10, 2), range(1, 10**12)),
    lambda: fit_mixture(huge(10, 2), rewards=huge(10, 10**9)),
    lambda: wide.sample(10**10),
    lambda: DonutPolicy(wide, [0]),
    lambda: ActionSelector.from_examples(huge(2, 10**9), [0, 1]),
    lambda: ActionSelector.from_examples(huge(10**4, 64), range(10**4)),
    lambda: Trajectory(huge(10**10), huge(10**10, 7)),
    lambda: short.resampled(10**10),
    lambda: short.resampled(rate=1e12),
    lambda: FailureLearner([short] * 10**4),
    lambda: FailureLearner([many_joints]),
    lambda: FailureLearner([long] * 100),
    lambda: learner.report(False, miss=huge(10**10)),
]
with open("/proc/self/statm") as sizes:
    cap = int(sizes.read().split()[0]) * resource.getpagesize() + 64 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for number, call in enumerate(calls):
    try:
        print(number, call())
    except LimitError:
        pass
    except Exception as error:
        print(number, repr(error))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_each_limit_holds_under_a_memory_cap(backend):
    assert run_python(SCRIPT, FASTRWR_BACKEND=backend) == ""
