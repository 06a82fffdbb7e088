"""An arm's own work, with no socket. `bench.studies.control_loop` runs the whole loop over one."""

from __future__ import annotations

import numpy as np

from bench.harness import Row, Work, sizes
from fastrwr.hw import connect


class GuardStep(Row):
    title = "The arm's guard: check and shape one velocity"
    cases = {"joints=7": None}
    # The guard runs no kernel.
    backends = ("numba",)

    def ours(self, case: str, backend: str) -> Work:
        (joints,) = sizes(case)
        with connect("sim://", joints=joints) as arm:
            guard = arm._guard
        velocity, position = np.full(joints, 0.1), [0.0] * joints
        return lambda: guard.shape(guard.checked_velocity(velocity), 0.001, position)


class SimulatedTrial(Row):
    title = "`record` 2.5 s on `sim://`, then `go_back`"
    cases = {"joints=7": None}
    backends = ("numba",)

    def ours(self, case: str, backend: str) -> Work:
        arm = connect("sim://", joints=sizes(case)[0])
        return lambda: (arm.record(2.5), arm.go_back())
