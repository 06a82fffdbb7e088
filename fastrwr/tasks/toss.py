"""Toss: seven joints and two goals."""

from __future__ import annotations

import numpy as np

from fastrwr.checks import Array
from fastrwr.tasks.motion import GRAVITY, MotionTask, stroke
from fastrwr.trajectory import Trajectory

# The arm's joints turn about z and y by turns. Each is followed by a link along z, in metres.
LINKS = (0.35, 0.2, 0.2, 0.2, 0.2, 0.1, 0.1)
# Radians: the pose at which all joints read zero.
HOME = (-0.2, -0.9, 0.0, -0.7, 0.0, -0.3, 0.0)
# The basket is off the demonstrated line of flight by an angle in this range, in radians.
BEARINGS = (0.1, 0.2)


def _hand(joints: Array) -> Array:
    rotation, place = np.eye(3), np.zeros(3)
    for index, (angle, link) in enumerate(zip(joints + HOME, LINKS, strict=True)):
        c, s = np.cos(angle), np.sin(angle)
        rotation = rotation @ (
            [[c, 0, s], [0, 1, 0], [-s, 0, c]] if index % 2 else [[c, -s, 0], [s, c, 0], [0, 0, 1]]
        )
        place += rotation[:, 2] * link
    return place


class Toss(MotionTask):
    """An overarm throw that lets go as the shoulder starts to slow down.

    The ball must land within ±5% of the basket's distance, both along the line of flight and across it.
    The demonstrations are wrong in speed, and all aim to one side.
    """

    names = ("base", "shoulder", "upper arm", "elbow", "forearm", "wrist", "hand")
    travel = (0.5, 1.0, 0.3, 0.8, -0.3, 0.5, 0.2)

    def __init__(self, seed: int = 0, noise: float = 0.01) -> None:
        super().__init__(seed, noise)
        bearing = self._random.uniform(*BEARINGS) * self._random.choice([-1, 1])
        self._basket = self._landing(stroke(self.duration, self.travel)) * np.exp(1j * bearing)

    @property
    def duration(self) -> float:
        return 0.7

    def _landing(self, motion: Trajectory) -> complex:
        """Where the ball meets the floor, as x + iy."""
        release = motion.velocities[:, 1].argmax()
        joints, rates = motion.positions[release], motion.velocities[release]
        place = _hand(joints)
        velocity = (_hand(joints + 1e-6 * rates) - place) / 1e-6
        flight = (velocity[2] + np.sqrt(velocity[2] ** 2 + 2 * GRAVITY * max(place[2], 0))) / GRAVITY
        return complex(*(place + flight * velocity)[:2])

    def miss(self, motion: Trajectory) -> Array:
        error = self._landing(motion) / self._basket - 1
        return np.array([error.real / 0.05, error.imag / 0.05])
