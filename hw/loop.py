"""A fixed-rate loop that turns positions into velocities with a policy."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import perf_counter, sleep
from typing import Any

import numpy as np

from fastrwr import checks
from fastrwr.checks import Array
from fastrwr.errors import InvalidValueError
from fastrwr.hw.arm import MAX_SECONDS, Arm

MIN_RATE, MAX_RATE = 25.0, 2000.0
# A sleep ends this many seconds early and the rest is spun, because the kernel wakes a sleeper late.
SPIN = 2e-4


@dataclass(frozen=True)
class LoopReport:
    """How well a loop kept time. The arrays hold seconds, one value for each cycle that ran."""

    rate: float
    missed: int
    """Deadlines that were skipped, because the next one had already come."""
    jitter: Array
    """How long after its deadline a cycle began."""
    work: Array
    """How long it took to get the state, run the policy and the guard, and send the command."""

    @property
    def cycles(self) -> int:
        return len(self.work)

    def __str__(self) -> str:
        parts = [f"{self.cycles:,} cycles at {self.rate:g} Hz, {self.missed:,} missed"]
        for name, values in (("jitter", self.jitter), ("work", self.work)) if self.cycles else ():
            median, p99, most = np.percentile(values, [50, 99, 100]) * 1e6
            parts.append(f"{name} median {median:.0f} µs, p99 {p99:.0f} µs, max {most:.0f} µs")
        return "; ".join(parts)


class Metronome:
    """Yields at start + k / rate. A late cycle shifts no later one, and no burst makes up for it."""

    def __init__(self, seconds: float, rate: float, busy_wait: bool = False) -> None:
        self._spin = math.inf if busy_wait else SPIN
        self._rate = checks.number(rate, "rate (Hz)", MIN_RATE, MAX_RATE)
        self._count = math.ceil(checks.number(seconds, "seconds", 0, MAX_SECONDS, above=0) * self._rate)
        self._jitter, self._work = np.zeros((2, self._count))
        self._cycles = self._missed = 0

    def __iter__(self) -> Iterator[None]:
        start, beat, rate = perf_counter(), 0, self._rate
        while beat < self._count:
            deadline = start + beat / rate
            if (spare := deadline - self._spin - perf_counter()) > 0:
                sleep(spare)
            while (began := perf_counter()) < deadline:
                pass
            skipped = min(int((began - deadline) * rate), self._count - beat)
            self._missed += skipped
            beat += skipped + 1
            if beat <= self._count:
                yield
                self._work[self._cycles] = perf_counter() - began
                self._jitter[self._cycles] = began - deadline - skipped / rate
                self._cycles += 1

    def report(self) -> LoopReport:
        return LoopReport(self._rate, self._missed, self._jitter[: self._cycles], self._work[: self._cycles])


def run_policy(
    arm: Arm,
    policy: Any,
    seconds: float,
    rate: float = 500.0,
    until: Callable[[Array], bool] | None = None,
    *,
    busy_wait: bool = False,
) -> LoopReport:
    """Command the policy's velocity `rate` times a second, then stop.

    Args:
        policy: A `DonutPolicy`, a `Regressor`, or a function from positions to velocities, each (J,).
            A velocity above the arm's limit is a fault.
        seconds: The longest that the loop runs.
        until: Ends the loop early by returning True for a position.
        busy_wait: Spin between cycles, which keeps the caches warm. It takes a whole core, so give
            the process one, apart from franky's thread.
    """
    decide = getattr(policy, "velocity", None) or getattr(policy, "mean", policy)
    if not callable(decide) or isinstance(policy, np.ndarray):
        raise InvalidValueError(f"policy must be a DonutPolicy, a Regressor or a function, but is {policy!r}")
    for place, name in enumerate(getattr(policy, "input_names", None) or ()):
        if name in arm.names and arm.names.index(name) != place:
            raise InvalidValueError(
                f"the policy takes {policy.input_names}, but the arm's order is {arm.names}"
            )
    servo = arm._servo
    with servo.motion():
        metronome = Metronome(seconds, rate, busy_wait)
        servo.begin()
        for _ in metronome:
            reading = servo.sense()
            position = np.array(reading.position)
            if until is not None and until(position):
                break
            servo.drive(reading, servo.guard.checked_velocity(decide(position)))
    return metronome.report()
