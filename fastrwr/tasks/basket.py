"""Basket: throw a ball with one joint."""

from __future__ import annotations

import math

import numpy as np

from fastrwr.checks import Array
from fastrwr.tasks.motion import GRAVITY, MotionTask
from fastrwr.trajectory import Trajectory

# Metres: the arm, and the basket's distance and radius.
ARM, DISTANCE, RADIUS = 0.6, 1.0, 0.1


class Basket(MotionTask):
    """The arm swings up from hanging, and the ball leaves its open cup as it starts to slow down.

    The ball flies v² sin 2θ / g, so the basket's ±10% in distance is ±5% in speed.
    """

    names = ("shoulder",)
    travel = (math.pi / 2,)

    @property
    def duration(self) -> float:
        # A minimum-jerk stroke peaks halfway, at 1.875 times its mean speed.
        return 1.875 * self.travel[0] * ARM / math.sqrt(GRAVITY * DISTANCE)

    def miss(self, motion: Trajectory) -> Array:
        release = motion.velocities[:, 0].argmax()
        speed, angle = ARM * motion.velocities[release, 0], motion.positions[release, 0]
        return np.array([(speed**2 * math.sin(2 * angle) / GRAVITY - DISTANCE) / RADIUS])
