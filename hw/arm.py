"""One interface to every arm."""

from __future__ import annotations

import contextlib
import gc
import threading
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from fastrwr import checks
from fastrwr.checks import Array, ArrayLike
from fastrwr.errors import InvalidValueError, StateError
from fastrwr.hw import paths
from fastrwr.hw.driver import FRESH, LIFETIME, Driver, Reading
from fastrwr.hw.faults import ArmError, CommandExpiredError, StoppedError, TrackingError
from fastrwr.hw.guard import Guard
from fastrwr.limits import Limits
from fastrwr.trajectory import Trajectory

MAX_SECONDS = 3600.0
GAIN = 4.0  # position feedback, in 1/s
SETTLED, SETTLING_TIME = 0.001, 0.5  # rad, and the seconds allowed to get there
BRAKING_TIME = 2.0  # seconds in which a halted arm must come to rest
STILL_TIME = 0.04  # seconds over which positions show that the arm is at rest
TRAIL_STEP = 0.01  # seconds between the points that `go_back` retraces


class ArmState(NamedTuple):
    """Seconds on the controller's clock, joint values of shape (J,), and the fault that holds the arm."""

    time: float
    position: Array
    velocity: Array
    fault: ArmError | None


class Arm:
    """An arm behind the safety guard. Get one from `connect`, and use it in a `with` block.

    A fault brakes the arm and raises an `ArmError`, as does every motion after it until `recover`.
    Use an arm from one thread; only `stop` may come from another, during a call that moves the arm.
    """

    def __init__(self, driver: Driver, limits: Limits | None = None, tolerance: float | None = None) -> None:
        self._driver = driver
        self._guard = Guard(driver.description, limits, tolerance)
        self._fault: ArmError | None = None
        self._closed = self._stop_asked = False
        self._looping = threading.Lock()
        # The reading that the command in force answers, or None while there is no such command.
        self._answered: Reading | None = None
        # A reading that `state` took and no command has answered, with the time of its arrival.
        self._spare: tuple[Reading, float] | None = None
        self._trail: list[Sequence[float]] = []
        self._trail_time = 0.0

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
        return bool(self._trail)

    def state(self) -> ArmState:
        """The present state, never a stale one. It can be read during a fault, if the controller answers."""
        self._check_free()
        try:
            reading = self._read()
        except BaseException as error:
            self._abort(error)
            raise
        if reading.fault and not self._fault:
            self._abort(reading.fault)
        self._spare = reading, time.monotonic()
        return ArmState(reading.time, np.array(reading.position), np.array(reading.velocity), self._fault)

    def command_velocity(self, velocity: ArrayLike) -> None:
        """Take one step toward joint velocities, shape (J,), in units a second. Call it in a loop.

        Acceleration and jerk are limited, and a joint slows down before its position limit.
        Unless the next call or `stop` comes within 80 ms, the arm brakes with a fault.
        """
        self._check_ready()
        if self._answered is None:
            # At rest a bad value is only refused; in motion it is a fault.
            self._guard.checked_velocity(velocity)
        spare, self._spare, self._trail = self._spare, None, []
        try:
            target = self._guard.checked_velocity(velocity)
            if self._answered is None:
                reading = self._await_rest()
            else:
                reading = spare[0] if spare and time.monotonic() - spare[1] < FRESH else self._sense()
            self._drive(reading, target)
        except BaseException as error:
            self._abort(error)
            raise

    def stop(self) -> None:
        """Slow down within the limits, and return at rest. During a fault there is nothing left to do.

        From another thread or a signal handler, it makes the running motion brake with `StoppedError`.
        """
        if self._looping.locked():
            self._stop_asked = True
        elif self._answered is not None:
            with self._loop():
                pass

    def execute(self, trajectory: Trajectory) -> Trajectory:
        """Follow `trajectory` with position feedback, and return what was measured, from time zero.

        Before anything moves, it refuses a trajectory that breaks the limits, does not start and
        end at rest, has other or no joint names or unit, or starts away from where the arm is.
        """
        self.check(trajectory)
        if gap := self._guard.gap(self._resting_position(), trajectory.positions[0]):
            raise InvalidValueError(
                f"the arm is not at the trajectory's start ({gap}): use go_back or move_to first"
            )
        return self._follow(trajectory)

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
        goal = self._guard.joint_values(position, "the position")
        self.limits.check(Trajectory([0, 1], [goal, goal], [self._guard.zeros] * 2, self.names, self.unit))
        self._follow(paths.slow_move(np.array([self._resting_position(), goal]), self._guard))

    def go_back(self) -> None:
        """Retrace the last motion or recording slowly to its start, even one that a fault cut short."""
        here, guard = self._resting_position(), self._guard
        if not self._trail:
            raise StateError("there is no motion to retrace: use move_to")
        points = np.array(self._trail[::-1])
        # The arm brakes on past the last point that was measured before a fault.
        if gap := guard.gap(here, points[0], guard.tolerance + 2 * LIFETIME * self.limits.velocity.max()):
            raise StateError(f"the arm has left the end of its last motion ({gap}): use move_to")
        inside = np.clip(points, np.minimum(self.limits.lower, here), np.maximum(self.limits.upper, here))
        worst = abs(points - inside).max(axis=1).argmax()
        if gap := guard.gap(points[worst], inside[worst]):
            raise StateError(f"the last motion went outside the position limits ({gap}): use move_to")
        way = paths.slow_move(np.vstack([here, inside]), guard)
        readings: list[Reading] = []
        try:
            self._follow(way, readings)
        finally:
            done = readings[-1].time - readings[0].time if readings else 0.0
            self._trail = way.positions[way.times > done][::-1].tolist()

    def record(self, seconds: float) -> Trajectory:
        """Let a person move the arm by hand for `seconds`, and return the motion."""
        seconds = checks.number(seconds, "seconds", 0, MAX_SECONDS, above=0)
        self.stop()
        with self._loop():
            readings = [self._begin()]
            while readings[-1].time - readings[0].time < seconds:
                self._driver.guide(readings[-1].time + LIFETIME)
                self._driver.wait()
                readings.append(self._sense())
        return self._measured(readings)

    def playable(self, recording: Trajectory) -> Trajectory:
        """A recording made fit for `execute`: trimmed, smoothed, and slowed as far as the limits need."""
        self._guard.check_joints(recording)
        motion = paths.playable(recording, self._guard)
        self.check(motion)
        return motion

    def recover(self) -> None:
        """Clear a fault, reconnecting if need be. Nothing moves. Raises if the cause is still there."""
        self._check_free()
        self._abort(None)
        self._driver.recover()
        if fault := self._driver.read().fault:
            raise fault
        self._fault = None

    def close(self) -> None:
        """Stop the arm and let go of it."""
        if self._closed:
            return
        try:
            with contextlib.suppress(ArmError):
                self.stop()
        finally:
            self._closed = True
            self._driver.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            if error and self._answered is not None:
                self._abort(error)
        finally:
            self.close()

    def _check_free(self) -> None:
        if self._closed:
            raise StateError("the arm is closed")
        if self._looping.locked():
            raise StateError("the arm is in the middle of a motion")

    def _check_ready(self) -> None:
        self._check_free()
        if self._fault:
            raise type(self._fault)(f"the arm is held by a fault until recover() is called: {self._fault}")

    def _read(self) -> Reading:
        reading, answered = self._driver.read(), self._answered
        if answered is None or reading.fault or reading.time - answered.time <= LIFETIME:
            return reading
        if not self._driver.in_loop and max(map(abs, self._guard.command)) < 1e-9:
            # A command to stand still may run out.
            self._abort(None)
            return reading
        reading.fault = CommandExpiredError(
            f"no command for {reading.time - answered.time:.3f} s, and one lasts {LIFETIME} s"
        )
        return reading

    def _sense(self) -> Reading:
        """The next reading of a healthy arm."""
        reading = self._read()
        if self._driver.in_loop and self._trail and reading.time >= self._trail_time:
            self._trail.append(reading.position)
            self._trail_time = reading.time + TRAIL_STEP
        if reading.fault:
            raise reading.fault
        if self._stop_asked:
            raise StoppedError("stop() was called during the motion")
        return reading

    def _drive(self, reading: Reading, target: Sequence[float], slope: Sequence[float] | None = None) -> None:
        """Answer `reading` with a command. A target with a `slope` is on a path that was checked."""
        answered, guard = self._answered, self._guard
        if answered is not None:
            guard.watch(answered, reading)
        step = self._driver.period if answered is None else reading.time - answered.time
        self._answered = reading
        command = guard.shape(target, step, reading.position if slope is None else None, slope)
        self._driver.drive(command, reading.time + LIFETIME)

    def _abort(self, cause: BaseException | None) -> None:
        """Brake at once, and keep `cause` if it is a fault."""
        if isinstance(cause, ArmError) and not self._fault:
            self._fault = cause
        self._answered = self._spare = None
        self._guard.reset()
        # Where the controller is out of reach, the command's expiry does the braking.
        with contextlib.suppress(ArmError):
            self._driver.halt()

    @contextlib.contextmanager
    def _loop(self) -> Iterator[None]:
        """Around every loop that runs the arm: however the loop ends, the arm stops."""
        self._check_ready()
        collecting = gc.isenabled()
        self._spare = None
        with self._looping:
            try:
                # One collection can take longer than a command lasts.
                gc.disable()
                self._driver.in_loop = True
                yield
                self._slow_down()
            except BaseException as error:
                self._abort(error)
                raise
            finally:
                self._driver.in_loop = self._stop_asked = False
                if collecting:
                    gc.enable()

    def _slow_down(self) -> None:
        while max(map(abs, self._guard.command)) > 1e-4 * self._guard.scale:
            self._drive(self._sense(), self._guard.zeros)
            self._driver.wait()
        self._driver.halt()
        self._answered = None
        self._guard.reset()
        self._await_rest()

    def _await_rest(self) -> Reading:
        """The first reading at rest, by its velocities or, where those are noisy, by its positions."""
        first = before = reading = self._sense()
        while not self._guard.at_rest(reading.velocity):
            if (span := reading.time - before.time) >= STILL_TIME:
                if self._guard.at_rest((np.subtract(reading.position, before.position) / span).tolist()):
                    break
                before = reading
            if reading.time - first.time > BRAKING_TIME:
                raise TrackingError("the arm keeps moving, though it has no command")
            self._driver.wait()
            reading = self._sense()
        return reading

    def _resting_position(self) -> Array:
        self._check_ready()
        self.stop()
        try:
            return np.array(self._await_rest().position)
        except ArmError as error:
            self._abort(error)
            raise

    def _begin(self) -> Reading:
        """The first reading of a motion, where its trail starts."""
        reading = self._await_rest()
        self._trail, self._trail_time = [reading.position], reading.time
        return reading

    def _follow(self, trajectory: Trajectory, readings: list[Reading] | None = None) -> Trajectory:
        """Command v = v_ref + GAIN · (q_ref − q), on robot time, and collect the `readings`."""
        readings = [] if readings is None else readings
        guard, period, end = self._guard, self._driver.period, trajectory.times[-1]
        with self._loop():
            readings.append(reading := self._begin())
            while True:
                now = trajectory.times[0] + (reading.time - readings[0].time)
                (place, _), (velocity, ahead) = trajectory.at([now, now + period])
                error = place - reading.position
                guard.watch_path(error, velocity)
                if now >= end and (abs(error).max() < SETTLED * guard.scale or now > end + SETTLING_TIME):
                    break
                self._drive(reading, (ahead + GAIN * error).tolist(), ((ahead - velocity) / period).tolist())
                self._driver.wait()
                readings.append(reading := self._sense())
        return self._measured(readings)

    def _measured(self, readings: list[Reading]) -> Trajectory:
        times = [reading.time - readings[0].time for reading in readings]
        return Trajectory(times, [reading.position for reading in readings], None, self.names, self.unit)
