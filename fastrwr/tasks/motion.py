"""What the simulated motion tasks share: a noisy robot and a human-like demonstrator."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar, NamedTuple

import numpy as np

from fastrwr import checks
from fastrwr.checks import Array
from fastrwr.errors import InvalidValueError
from fastrwr.trajectory import Trajectory

# A demonstration is too slow or too fast by a factor in this range.
SPEED_ERRORS = (1.12, 1.55)
# Standard deviations: of a demonstration's reach and timing, and of the position sensor in radians.
REACH_VARIATION, TIMING_VARIATION, SENSOR_NOISE = 0.02, 0.012, 0.0005
# Samples a second in a demonstration.
RATE = 200
GRAVITY = 9.81


class Outcome(NamedTuple):
    """What happened in a trial, in each form that `FailureLearner.report` takes.

    `miss` has one value a goal, in half-widths of the success window; `direction` is its sign, or 0
    for a goal that was met; `reward` is minus its length.
    """

    success: bool
    direction: Array
    miss: Array
    reward: float
    executed: Trajectory


class MotionTask(ABC):
    """A simulated task in radians. The robot runs each trial at a speed that is off by `noise`, 1%."""

    names: ClassVar[tuple[str, ...]]
    # Each joint's travel in a demonstration, from zero.
    travel: ClassVar[tuple[float, ...]]

    def __init__(self, seed: int = 0, noise: float = 0.01) -> None:
        self._random = np.random.default_rng([checks.integer(seed, "seed"), 0x7A5C])
        self._noise = checks.number(noise, "noise", 0, 1)

    @abstractmethod
    def miss(self, motion: Trajectory) -> Array:
        """The signed miss of exactly this motion, one a goal. It succeeds if all are within ±1."""

    @property
    @abstractmethod
    def duration(self) -> float:
        """The seconds that a stroke of the right speed takes."""

    def run(self, trial: Trajectory) -> Outcome:
        """Run a trial on the simulated robot."""
        if trial.n_joints != len(self.names) or trial.unit not in (None, "rad"):
            raise InvalidValueError(f"this task takes the joints {self.names} in 'rad', but got {trial!r}")
        executed = trial.slowed(np.exp(self._random.normal(0, self._noise)))
        miss = self.miss(executed)
        direction = np.sign(miss) * (np.abs(miss) > 1)
        return Outcome(not direction.any(), direction, miss, -float(np.linalg.norm(miss)), executed)

    def demonstrations(self, sides: Iterable[int] = (-1, 1)) -> list[Trajectory]:
        """One failed attempt a side: -1 is too slow and +1 too fast. Their average fails too."""
        signs = np.array(list(sides))
        if signs.size == 0 or not np.isin(signs, (-1, 1)).all():
            raise InvalidValueError(f"sides must each be -1 or +1, but are {signs.tolist()}")
        low, high = np.log(SPEED_ERRORS)
        while True:
            durations = self.duration * np.exp(-signs * self._random.uniform(low, high, len(signs)))
            travels = self.travel * self._random.normal(1, REACH_VARIATION, (len(signs), len(self.travel)))
            skews = self._random.normal(0, TIMING_VARIATION, (len(signs), 2))
            strokes = [stroke(*each) for each in zip(durations, travels, skews, strict=True)]
            averages = [
                stroke(duration, travels.mean(axis=0), skews.mean(axis=0))
                for duration in (durations.mean(), 1 / np.mean(1 / durations))
            ]
            if all(np.abs(self.miss(motion)).max() > 1 for motion in (*averages, *strokes)):
                return [self._recorded(motion) for motion in strokes]

    def _recorded(self, motion: Trajectory) -> Trajectory:
        """With idle time at both ends, uneven timestamps and sensor noise, and without velocities."""
        before, after = self._random.uniform(0.1, 0.5, 2)
        times = np.arange(0, before + motion.duration + after, 1 / RATE)
        times += self._random.uniform(0, 0.4 / RATE, len(times))
        positions = motion.at(times - before)[0]
        positions += self._random.normal(0, SENSOR_NOISE, positions.shape)
        return Trajectory(times, positions, names=self.names, unit="rad")


def stroke(duration: float, travel: Iterable[float], skew: Iterable[float] = (0, 0)) -> Trajectory:
    """A minimum-jerk reach from zero, its phase s shifted by skew[0] sin πs + skew[1] sin 2πs."""
    even = np.linspace(0, 1, 201)
    waves, sizes = np.pi * np.array([[1], [2]]), np.array(list(skew))
    phase = even + sizes @ np.sin(waves * even)
    rate = (1 + sizes @ (waves * np.cos(waves * even))) / duration
    reach = np.array(list(travel))
    return Trajectory(
        even * duration,
        np.outer(phase**3 * (10 - 15 * phase + 6 * phase**2), reach),
        np.outer(30 * (phase * (1 - phase)) ** 2 * rate, reach),
    )


def speed_at(motion: Trajectory, angle: float) -> float:
    """The first joint's velocity as it first passes `angle`; zero if it never does."""
    path = motion.positions[:, 0]
    after = int(np.argmax(path >= angle))
    if after == 0:
        return 0.0
    return float(np.interp(angle, path[after - 1 : after + 1], motion.velocities[after - 1 : after + 1, 0]))
