"""FlipUp: strike a lying block from below so that it stands on end."""

from __future__ import annotations

import math

import numpy as np

from fastrwr.checks import Array
from fastrwr.tasks.motion import GRAVITY, MotionTask, speed_at, stroke
from fastrwr.trajectory import Trajectory

# Metres: the block, and the finger from the wrist to its tip.
LENGTH, THICKNESS, FINGER = 0.1, 0.05, 0.4
# The wrist's angle and the block's tilt, in radians, as the finger slips off the block.
RELEASE, TILT = 0.4, 0.067


def _speed_window() -> tuple[float, float]:
    """The wrist speeds between which the block gets past its balance point and does not topple after."""
    radius = math.hypot(LENGTH, THICKNESS) / 2
    lean = math.atan2(THICKNESS, LENGTH)
    rise = radius * (1 - math.sin(lean + TILT))
    # A rocking block keeps this share of its angular velocity as it lands on its other edge.
    kept = 1 - 1.5 * math.sin(lean) ** 2
    spare = (radius - LENGTH / 2) * (1 / kept**2 - 1)
    # About an edge, its moment of inertia is 4/3 m radius².
    slowest, fastest = (
        math.sqrt(1.5 * GRAVITY * height) / radius * LENGTH / FINGER for height in (rise, rise + spare)
    )
    return slowest, fastest


SLOWEST, FASTEST = _speed_window()


class FlipUp(MotionTask):
    """One joint. The block pivots on an edge: too slow and it falls back, too fast and it topples.

    The window follows from the block's energy, and is ±5% of the wrist's speed at release.
    """

    names = ("wrist",)
    travel = (0.9,)

    @property
    def duration(self) -> float:
        return speed_at(stroke(1, self.travel), RELEASE) / ((SLOWEST + FASTEST) / 2)

    def miss(self, motion: Trajectory) -> Array:
        return np.array([(2 * speed_at(motion, RELEASE) - SLOWEST - FASTEST) / (FASTEST - SLOWEST)])
