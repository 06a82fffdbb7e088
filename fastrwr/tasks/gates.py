"""Gates: a task that no uniform change of speed can solve."""

from __future__ import annotations

import numpy as np

from fastrwr.checks import Array
from fastrwr.tasks.motion import MotionTask, speed_at, stroke
from fastrwr.trajectory import Trajectory

# Radians.
GATES = (0.3, 0.9)
# One gate wants a speed this many times the other's, beyond what a demonstration gives.
IMBALANCE = (1.25, 1.5)


class Gates(MotionTask):
    """One joint must pass two gates, each within ±5% of its own speed.

    The demonstrations pass both at about one speed. The seed decides which must be faster, and by how much.
    """

    names = ("elbow",)
    travel = (1.2,)

    def __init__(self, seed: int = 0, noise: float = 0.01) -> None:
        super().__init__(seed, noise)
        imbalance = self._random.uniform(*IMBALANCE) ** self._random.choice([-0.5, 0.5])
        self._wanted = self._speeds(stroke(self.duration, self.travel)) * [imbalance, 1 / imbalance]

    @property
    def duration(self) -> float:
        return 1.2

    def _speeds(self, motion: Trajectory) -> Array:
        return np.array([speed_at(motion, gate) for gate in GATES])

    def miss(self, motion: Trajectory) -> Array:
        return np.asarray((self._speeds(motion) / self._wanted - 1) / 0.05)
