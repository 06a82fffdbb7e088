"""Learning from failure, and the trajectories that it works on."""

from __future__ import annotations

import numpy as np

from bench.harness import Row, SelfTimed, Work, sizes
from fastrwr import FailureLearner, Limits, Trajectory
from fastrwr.tasks.toss import Toss


class ProposeAndReport(Row):
    """The target is 50 ms. Acceleration and jerk are limited, and the executed motion is reported."""

    title = "`FailureLearner` `propose` + `report`, 7 joints, after 30 failures"
    cases = dict.fromkeys(("direction", "miss", "reward"))

    def ours(self, case: str, backend: str) -> Work:
        from copy import copy
        from time import perf_counter

        task = Toss()
        learner = FailureLearner(
            task.demonstrations(), limits=Limits(acceleration=40, jerk=800), backend=backend
        )

        def fail(learner: FailureLearner) -> float:
            start = perf_counter()
            trial = learner.propose()
            proposing = perf_counter() - start
            outcome = task.run(trial)
            start = perf_counter()
            learner.report(False, executed=outcome.executed, **{case: getattr(outcome, case)})
            return proposing + perf_counter() - start

        for _ in range(29):
            fail(learner)

        def measure() -> float:
            twin = copy(learner)
            fail(twin)
            return fail(twin)

        return SelfTimed(measure)


class LearnerCalls(Row):
    title = "`FailureLearner`, 7 joints, two demonstrations"
    cases = dict.fromkeys(("construction", "`advice` after 5 failures", "`propose` as published"))

    def ours(self, case: str, backend: str) -> Work:
        demonstrations = Toss().demonstrations()
        if case == "construction":
            return lambda: FailureLearner(demonstrations, backend=backend)
        learner = FailureLearner(demonstrations, as_published="published" in case, backend=backend)
        if learner.as_published:
            return lambda: (learner.propose(), learner.discard())
        for _ in range(5):
            learner.propose()
            learner.report(False)
        return lambda: learner.advice


def recording(case: str) -> tuple[np.ndarray, np.ndarray]:
    samples, joints = sizes(case)
    random = np.random.default_rng(0)
    times = np.cumsum(random.uniform(0.0005, 0.0015, samples))
    return times, np.sin(times[:, None] + np.arange(joints)) + random.normal(0, 0.001, (samples, joints))


class TrajectoryVelocities(Row):
    title = "`Trajectory` and its velocities, from noisy positions at uneven times"
    cases = dict.fromkeys(("T=100,000 J=7", "T=1,000,000 J=7"))
    # No kernel is involved.
    backends = ("numba",)
    memory = True

    def ours(self, case: str, backend: str) -> Work:
        times, positions = recording(case)
        return lambda: Trajectory(times, positions).velocities


class TrajectoryCalls(Row):
    title = "On a `Trajectory`"
    cases = dict.fromkeys(f"`{call}` T=100,000 J=7" for call in ("resampled", "trimmed", "Limits.check"))
    backends = ("numba",)

    def ours(self, case: str, backend: str) -> Work:
        motion, limits = Trajectory(*recording(case)).smoothed(), Limits(-2, 2, 100, 1e4, 1e8)
        return {
            "resampled": lambda: motion.resampled(len(motion)),
            "trimmed": motion.trimmed,
            "Limits.check": lambda: limits.check(motion),
        }[case.split("`")[1]]
