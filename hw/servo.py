"""The cycle that every motion shares: sense, check, command; and how it ends, at rest or in a fault."""

from __future__ import annotations

import contextlib
import gc
import math
import threading
import time
from collections.abc import Iterator, Sequence

import numpy as np

from fastrwr.checks import ArrayLike
from fastrwr.errors import StateError
from fastrwr.hw.driver import FRESH, LIFETIME, Driver, Reading
from fastrwr.hw.faults import ArmError, CommandExpiredError, StoppedError, TrackingError
from fastrwr.hw.guard import Guard

BRAKING_TIME = 2.0  # seconds in which a halted arm must come to rest
STILL_TIME = 0.04  # seconds over which positions show that the arm is at rest
TRAIL_STEP = 0.01  # seconds between the points of the trail


class Servo:
    """Runs a driver through a guard, and keeps a fault until `recover`.

    `rest`, `begin`, `sense` and `drive` belong inside `with motion()`.
    """

    def __init__(self, driver: Driver, guard: Guard) -> None:
        self.driver, self.guard = driver, guard
        self.fault: ArmError | None = None
        # Where the arm has been since `begin`.
        self.trail: list[Sequence[float]] = []
        self._trail_due = math.inf
        self._closed = self._stop_asked = False
        self._busy = threading.Lock()
        self._mover = threading.get_ident()
        # The reading that the command in force answers, or None while there is no such command.
        self._answered: Reading | None = None
        # A reading that `observe` took and no command has answered, with the time of its arrival.
        self._spare: tuple[Reading, float] | None = None

    @property
    def commanded(self) -> bool:
        """Whether a velocity command is in force."""
        return self._answered is not None

    def observe(self) -> Reading:
        """A new reading, fault or no fault."""
        self._check_free()
        with self._busy:
            try:
                reading = self._read()
            except BaseException as error:
                self.abort(error)
                raise
            if reading.fault and not self.fault:
                self.abort(reading.fault)
            self._spare = reading, time.monotonic()
        return reading

    def step(self, velocity: ArrayLike) -> None:
        """One cycle of the caller's own loop."""
        self._check_ready()
        if not self.commanded:
            # At rest a bad value is only refused; in motion it is a fault.
            self.guard.checked_velocity(velocity)
        with self._busy:
            spare, self._spare, self.trail = self._spare, None, []
            try:
                target = self.guard.checked_velocity(velocity)
                if not self.commanded:
                    reading = self._await_rest()
                else:
                    reading = spare[0] if spare and time.monotonic() - spare[1] < FRESH else self.sense()
                self.drive(reading, target)
            except BaseException as error:
                self.abort(error)
                raise

    def stop(self) -> None:
        """Come to rest; or, from outside the moving code, leave a request that no motion gets past."""
        if self._busy.locked() or threading.get_ident() != self._mover:
            self._stop_asked = True
        elif self.commanded:
            with self.motion():
                pass

    def recover(self) -> None:
        self._check_free()
        self._stop_asked = False
        self.abort(None)
        self.driver.recover()
        if fault := self.driver.read().fault:
            raise fault
        self.fault = None

    def close(self) -> None:
        if self._closed:
            return
        try:
            with contextlib.suppress(ArmError):
                self.stop()
        finally:
            self._closed = True
            self.driver.close()

    def abort(self, cause: BaseException | None) -> None:
        """Brake at once, and keep `cause` if it is a fault."""
        if isinstance(cause, ArmError) and not self.fault:
            self.fault = cause
        self._answered = self._spare = None
        self.guard.reset()
        # Where the controller is out of reach, the command's expiry does the braking.
        with contextlib.suppress(ArmError):
            self.driver.halt()

    @contextlib.contextmanager
    def motion(self) -> Iterator[None]:
        """Around a whole call that moves the arm, planning included. However it ends, the arm stops."""
        self._check_ready()
        collecting = gc.isenabled()
        self._spare = None
        with self._busy:
            try:
                # One collection can take longer than a command lasts.
                gc.disable()
                self.driver.in_loop = True
                yield
                self._slow_down()
            except BaseException as error:
                self.abort(error)
                raise
            finally:
                self.driver.in_loop, self._trail_due = False, math.inf
                if collecting:
                    gc.enable()

    def rest(self) -> Reading:
        """End any command within the limits, and return a reading at rest."""
        return self._slow_down() if self.commanded else self._await_rest()

    def begin(self) -> Reading:
        """The first reading of a motion, at rest, where a new trail starts."""
        reading = self.rest()
        self.trail, self._trail_due = [reading.position], reading.time
        return reading

    def sense(self) -> Reading:
        """The next reading of a healthy arm."""
        reading = self._read()
        if reading.time >= self._trail_due:
            self.trail.append(reading.position)
            self._trail_due = reading.time + TRAIL_STEP
        if reading.fault:
            raise reading.fault
        if self._stop_asked:
            raise StoppedError("stop() was called during the motion")
        return reading

    def drive(self, reading: Reading, target: Sequence[float], slope: Sequence[float] | None = None) -> None:
        """Answer `reading` with a command. A target with a `slope` is on a path that was checked."""
        answered, guard = self._answered, self.guard
        if answered is not None:
            guard.watch(answered, reading)
        step = self.driver.period if answered is None else reading.time - answered.time
        self._answered = reading
        command = guard.shape(target, step, reading.position if slope is None else None, slope)
        self.driver.drive(command, reading.time + LIFETIME)

    def _check_free(self) -> None:
        if self._closed:
            raise StateError("the arm is closed")
        if self._busy.locked():
            raise StateError("the arm is in the middle of a motion")

    def _check_ready(self) -> None:
        self._check_free()
        self._mover = threading.get_ident()
        if self._stop_asked and not self.fault:
            self.abort(StoppedError("stop() was called from another thread or a signal handler"))
        if self.fault:
            raise type(self.fault)(f"the arm is held by a fault until recover() is called: {self.fault}")

    def _read(self) -> Reading:
        reading, answered = self.driver.read(), self._answered
        if answered is None or reading.fault or reading.time - answered.time <= LIFETIME:
            return reading
        if not self.driver.in_loop and max(map(abs, self.guard.command)) < 1e-9:
            # A command to stand still may run out.
            self.abort(None)
            return reading
        reading.fault = CommandExpiredError(
            f"no command for {reading.time - answered.time:.3f} s, and one lasts {LIFETIME} s"
        )
        return reading

    def _slow_down(self) -> Reading:
        while max(map(abs, self.guard.command)) > 1e-4 * self.guard.scale:
            self.drive(self.sense(), self.guard.zeros)
            self.driver.wait()
        self.driver.halt()
        self._answered = None
        self.guard.reset()
        return self._await_rest()

    def _await_rest(self) -> Reading:
        """The first reading at rest, by its velocities or, where those are noisy, by its positions."""
        first = before = reading = self.sense()
        while not self.guard.at_rest(reading.velocity):
            if (span := reading.time - before.time) >= STILL_TIME:
                if self.guard.at_rest((np.subtract(reading.position, before.position) / span).tolist()):
                    break
                before = reading
            if reading.time - first.time > BRAKING_TIME:
                raise TrackingError("the arm keeps moving, though it has no command")
            self.driver.wait()
            reading = self.sense()
        return reading
