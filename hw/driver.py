"""What `Arm` needs from a controller. A driver only translates: the checks are in the guard."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fastrwr import checks
from fastrwr.checks import ArrayLike
from fastrwr.errors import InvalidValueError
from fastrwr.hw.faults import ArmError
from fastrwr.limits import Limits

# Seconds of robot time for which a command holds, counted from the state that it answers.
LIFETIME = 0.08
# A state that is younger than this, in seconds, is as good as a new one.
FRESH = 0.002
# The length that counts as one radian in default limits and tolerances, for each unit an arm may have.
SCALES = {"rad": 1.0, "m": 0.25}


class Description(NamedTuple):
    """An arm's joints, and all that its hardware allows, with one value a joint."""

    names: tuple[str, ...]
    unit: str
    limits: Limits
    simulated: bool


@dataclass(slots=True)
class Reading:
    """One state. Plain floats, since for a few joints they are faster than arrays."""

    time: float
    position: Sequence[float]
    velocity: Sequence[float]
    fault: ArmError | None


class Driver(ABC):
    """A connection to one controller. Every method reports trouble as an `ArmError`."""

    description: Description
    # Seconds between commands while a trajectory runs.
    period = 0.004
    # True while one of our loops is running the arm.
    in_loop = False

    @abstractmethod
    def read(self) -> Reading:
        """The present state, later in robot time than the last one. Waits for it, up to the timeout."""

    @abstractmethod
    def drive(self, velocity: Sequence[float], deadline: float) -> None:
        """Hold joint velocities until the robot time `deadline`. The arm then brakes without our help."""

    @abstractmethod
    def guide(self, deadline: float) -> None:
        """Let a hand move the arm until the robot time `deadline`."""

    @abstractmethod
    def halt(self) -> None:
        """Brake at the controller's own rate, and end hand-guiding."""

    @abstractmethod
    def recover(self) -> None:
        """Reconnect if need be, and clear the controller's fault. Nothing moves."""

    @abstractmethod
    def close(self) -> None:
        """Let go of the controller. Never raises."""

    def wait(self) -> None:
        """Let one period pass."""
        time.sleep(self.period)


def checked_payload(mass: float | None, center: ArrayLike | None) -> tuple[float, list[float]] | None:
    """The kilograms of tool and load, and their centre in metres from the flange; or None for no change."""
    if mass is None and center is None:
        return None
    if mass is None or center is None:
        raise InvalidValueError("payload (kg) and payload_center (x, y, z in m) must be given together")
    place = checks.finite(center, "payload_center")
    if place.shape != (3,) or abs(place).max() > 1:
        raise InvalidValueError(f"payload_center must be (x, y, z) within 1 m of the flange, but is {center}")
    return checks.number(mass, "payload (kg)", 0, 40), place.tolist()
