"""FlipUp with contact physics, in MuJoCo: a check that owes nothing to the energy model."""

from __future__ import annotations

import numpy as np

from fastrwr import checks
from fastrwr.checks import Array
from fastrwr.limits import Limits
from fastrwr.tasks.motion import MotionTask
from fastrwr.trajectory import Trajectory

# At 1 ms the contacts scatter the outcomes.
STEP = 0.0005
# Seconds that the block gets to come to rest.
SETTLING = 1.5
# The wrist's peak speed, in rad/s, in the middle of the interval of strokes that stand the block up.
PEAK_SPEED = 3.43

# The block, 100 × 50 mm, lies with 30 mm past the table's edge. The finger swings up under that end.
SCENE = f"""
<mujoco>
  <option timestep="{STEP}" cone="elliptic" integrator="implicitfast"/>
  <default><geom friction="1.5" solref="0.004 1"/></default>
  <worldbody>
    <geom type="box" pos="0.3 0 -0.05" size="0.3 0.2 0.05" contype="1" conaffinity="0"/>
    <body pos="-0.393 0 -0.17">
      <joint axis="0 -1 0" armature="100"/>
      <geom type="sphere" pos="0.4 0 0" size="0.005" friction="0.01" priority="1"
            contype="1" conaffinity="0"/>
    </body>
    <body pos="0.02 0 0.025">
      <joint type="slide" axis="1 0 0"/>
      <joint type="slide" axis="0 0 1"/>
      <joint axis="0 1 0"/>
      <geom type="box" size="0.05 0.05 0.025" density="60" contype="0" conaffinity="1"/>
    </body>
  </worldbody>
</mujoco>
"""


class MujocoFlipUp(MotionTask):
    """One joint swings a finger up under the block's overhanging end. It needs the `simulation` extra.

    Its miss is only a side: -2 if the block falls back, 0 if it stands, and +2 if it topples.
    """

    names = ("wrist",)
    travel = (0.9,)

    def __init__(self, seed: int = 0, noise: float = 0.01) -> None:
        super().__init__(seed, noise)
        self._mujoco = checks.extra("mujoco", "simulation")
        self._model = self._mujoco.MjModel.from_xml_string(SCENE)

    @property
    def duration(self) -> float:
        return 1.875 * self.travel[0] / PEAK_SPEED

    def tilt(self, motion: Trajectory) -> float:
        """The block's final tilt in radians: 0 lying, π/2 standing."""
        # Far beyond these the simulation turns unstable, and MuJoCo then writes a log file.
        Limits(-np.pi, np.pi, 50).check(motion)
        state = self._mujoco.MjData(self._model)
        angles, speeds = motion.at(np.arange(motion.times[0], motion.times[-1], STEP))
        # The wrist is stiff: it follows the motion whatever it touches.
        for state.qpos[0], state.qvel[0] in zip(angles[:, 0], speeds[:, 0], strict=True):
            self._mujoco.mj_step(self._model, state)
        state.qvel[0] = 0
        self._mujoco.mj_step(self._model, state, round(SETTLING / STEP))
        return float(state.qpos[3])

    def miss(self, motion: Trajectory) -> Array:
        return np.array([2.0 * np.clip(round(self.tilt(motion) / (np.pi / 2)) - 1, -1, 1)])
