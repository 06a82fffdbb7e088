"""One interface to every arm."""

from __future__ import annotations

from typing import NamedTuple, Self

import numpy as np

from fastrwr import checks
from fastrwr.checks import Array, ArrayLike
from fastrwr.errors import InvalidValueError
from fastrwr.hw import paths
from fastrwr.hw.driver import LIFETIME, Driver, Reading
from fastrwr.hw.faults import ArmError
from fastrwr.hw.guard import Guard
from fastrwr.hw.servo import Servo
from fastrwr.limits import Limits
from fastrwr.trajectory import Trajectory

MAX_SECONDS = 3600.0
GAIN = 4.0  # position feedback, in 1/s
SETTLED, SETTLING_TIME = 0.001, 0.5  # rad, and the seconds allowed to get there


class ArmState(NamedTuple):
    """Seconds on the controller's clock, joint values of shape (J,), and the fault that holds the arm."""

    time: float
    position: Array
    velocity: Array
    fault: ArmError | None


class Arm:
    """An arm behind the safety guard. Get one from `connect`, and use it in a `with` block.

    A fault brakes the arm and raises an `ArmError`, as does every motion after it until `recover`.
    Use an arm from one thread; only `stop` may come from another.
    """

    def __init__(self, driver: Driver, limits: Limits | None = None, tolerance: float | None = None) -> None:
        self._driver = driver
        self._guard = Guard(driver.description, limits, tolerance)
        self._servo = Servo(driver, self._guard)

    @property
    def names(self) -> tuple[str, ...]:
        """The joints' names, in the order of every array."""
        return self._guard.names

    @property
    def unit(self) -> str:
        """The unit of the positions: "rad" or "m"."""
        return self._guard.unit

    @property
    def limits(self) -> Limits:
        """The limits in force, with one value a joint. Hand them to a `FailureLearner`."""
        return self._guard.limits

    @property
    def simulated(self) -> bool:
        """Whether the controller says that it moves no real arm."""
        return self._driver.description.simulated

    @property
    def can_go_back(self) -> bool:
        """Whether there is a motion for `go_back` to retrace."""
        return bool(self._servo.trail)

    def state(self) -> ArmState:
        """The present state, never a stale one. It can be read during a fault, if the controller answers."""
        reading, fault = self._servo.observe(), self._servo.fault
        return ArmState(reading.time, np.array(reading.position), np.array(reading.velocity), fault)

    def command_velocity(self, velocity: ArrayLike) -> None:
        """Take one step toward joint velocities, shape (J,), in units a second. Call it in a loop.

        Acceleration and jerk are limited, and a joint slows down before its position limit.
        Unless the next call or `stop` comes within 80 ms, the arm brakes with a fault.
        """
        self._servo.step(velocity)

    def stop(self) -> None:
        """Slow down within the limits, and return at rest. During a fault there is nothing left to do.

        From another thread, or a signal handler that interrupts a call on the arm, it returns at once and
        is a fault: the running motion, or else the next, brakes with `StoppedError`.
        """
        self._servo.stop()

    def execute(self, trajectory: Trajectory) -> Trajectory:
        """Follow `trajectory` with position feedback, and return what was measured, from time zero.

        Before anything moves, it refuses a trajectory that breaks the limits, does not start and
        end at rest, has other or no joint names or unit, or starts away from where the arm is.
        """
        readings: list[Reading] = []
        with self._servo.motion():
            self._servo.rest()
            self.check(trajectory)
            if gap := self._guard.gap(self._servo.rest().position, trajectory.positions[0]):
                raise InvalidValueError(
                    f"the arm is not at the trajectory's start ({gap}): use go_back or move_to first"
                )
            self._follow(trajectory, readings)
        return self._measured(readings)

    def check(self, trajectory: Trajectory) -> None:
        """Raise `InvalidValueError` if `execute` would refuse `trajectory` even from its start."""
        self._guard.check_trajectory(trajectory)
        checks.number(trajectory.duration, "the trajectory's duration in seconds", 0, MAX_SECONDS)

    def is_at(self, position: ArrayLike) -> bool:
        """Whether the arm is near enough to `position`, shape (J,), to start a trajectory there."""
        return (
            self._guard.gap(self.state().position, self._guard.joint_values(position, "the position")) is None
        )

    def move_to(self, position: ArrayLike) -> None:
        """Move slowly to `position`, shape (J,), straight in joint space, whatever is in the way."""
        guard = self._guard
        with self._servo.motion():
            here, goal = self._servo.rest().position, guard.joint_values(position, "the position")
            self.limits.check(Trajectory([0, 1], [goal, goal], [guard.zeros] * 2, self.names, self.unit))
            self._follow(paths.slow_move(np.array([here, goal]), guard), [])

    def go_back(self) -> None:
        """Retrace the last motion or recording slowly to its start, even one that a fault cut short."""
        servo = self._servo
        readings: list[Reading] = []
        try:
            with servo.motion():
                way = paths.way_back(np.array(servo.rest().position), servo.trail, self._guard)
                self._follow(way, readings)
        finally:
            if readings:
                # What is left to retrace, should a fault have cut this short.
                servo.trail = way.positions[way.times > readings[-1].time - readings[0].time][::-1].tolist()

    def record(self, seconds: float) -> Trajectory:
        """Let a person move the arm by hand for `seconds`, and return the motion."""
        with self._servo.motion():
            seconds = checks.number(seconds, "seconds", 0, MAX_SECONDS, above=0)
            readings = [self._servo.begin()]
            while readings[-1].time - readings[0].time < seconds:
                self._driver.guide(readings[-1].time + LIFETIME)
                self._driver.wait()
                readings.append(self._servo.sense())
        return self._measured(readings)

    def playable(self, recording: Trajectory) -> Trajectory:
        """A recording made fit for `execute`: trimmed, smoothed, and slowed as far as the limits need."""
        self._guard.check_joints(recording)
        motion = paths.playable(recording, self._guard)
        self.check(motion)
        return motion

    def recover(self) -> None:
        """Clear a fault, reconnecting if need be. Nothing moves. Raises if the cause is still there."""
        self._servo.recover()

    def close(self) -> None:
        """Stop the arm and let go of it."""
        self._servo.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            if error is not None and self._servo.commanded:
                self._servo.abort(error)
        finally:
            self.close()

    def _follow(self, trajectory: Trajectory, readings: list[Reading]) -> None:
        """Command v = v_ref + GAIN · (q_ref − q), on robot time, and collect the `readings`."""
        servo, guard, period, end = self._servo, self._guard, self._driver.period, trajectory.times[-1]
        readings.append(reading := servo.begin())
        while True:
            now = trajectory.times[0] + (reading.time - readings[0].time)
            (place, _), (velocity, ahead) = trajectory.at([now, now + period])
            error = place - reading.position
            guard.watch_path(error, velocity)
            if now >= end and (abs(error).max() < SETTLED * guard.scale or now > end + SETTLING_TIME):
                return
            servo.drive(reading, (ahead + GAIN * error).tolist(), ((ahead - velocity) / period).tolist())
            self._driver.wait()
            readings.append(reading := servo.sense())

    def _measured(self, readings: list[Reading]) -> Trajectory:
        times = [reading.time - readings[0].time for reading in readings]
        return Trajectory(times, [reading.position for reading in readings], None, self.names, self.unit)
