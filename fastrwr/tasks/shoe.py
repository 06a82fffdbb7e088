"""Shoe dressing, simulated in the set-up of Colomé, Foix, Alenyà and Torras.

Their 605 trials are not public. The five taught poses and the grid are theirs. The regions in which the
insertions work are made up to fit their account: 46 workable poses, overlap along pitch and none along yaw.
"""

from __future__ import annotations

import numpy as np

from fastrwr import checks
from fastrwr.checks import Array
from fastrwr.tasks.regions import Region, RegionTask

# Where each insertion was taught (Eq. 19), then its ellipse: shift, half-axes and turn. All in radians.
_INSERTIONS = {
    "straight": ((0.0, -1.5), (0.03, 0.01), (0.36, 0.15), 0.10),
    "toes down": ((-0.5, -1.5), (0.02, -0.02), (0.31, 0.14), -0.15),
    "toes up": ((0.5, -1.5), (-0.01, 0.03), (0.29, 0.13), 0.10),
    "toes in": ((0.0, -2.0), (-0.04, 0.0), (0.25, 0.13), -0.10),
    "toes out": ((0.0, -1.0), (0.05, 0.01), (0.26, 0.13), 0.15),
}


class ShoeTask(RegionTask):
    """Five insertions, `actions`, each taught at one foot pose of `examples`. A pose is (pitch, yaw) in rad.

    `shift` moves every region by that much, as another foot would; the examples stay.
    """

    names = ("pitch", "yaw")
    actions = tuple(_INSERTIONS)

    def __init__(self, shift: tuple[float, float] = (0.0, 0.0)) -> None:
        regions = []
        for action, (taught, offset, half_axes, turn) in enumerate(_INSERTIONS.values()):
            rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
            regions.append(Region(action, np.add(taught, offset) + shift, rotation / np.c_[list(half_axes)]))
        examples = checks.frozen([taught for taught, *_ in _INSERTIONS.values()])
        super().__init__(examples, tuple(regions), checks.frozen([-0.5, -2.0]), checks.frozen([0.5, -1.0]))

    @property
    def poses(self) -> Array:
        """The paper's 11 × 11 grid, shape (121, 2)."""
        pitches, yaws = np.linspace(self.lower, self.upper, 11).T
        return np.array([(pitch, yaw) for pitch in pitches for yaw in yaws])
