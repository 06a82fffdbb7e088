"""A rig is a controller in a process of its own, on loopback, into which a test injects faults.

Its clock moves in fixed steps, so a stall of the rig passes no robot time. It also stands still while a
client is waiting for a processor, so a busy machine slows a test down and provokes no fault.
"""

import contextlib
import json
import os
import select
import signal
import sys
import time
from pathlib import Path

import numpy as np

SIGNALS = {"client killed": signal.SIGKILL, "client frozen": signal.SIGSTOP}
# Seconds of robot time between looks at the clients.
LOOK = 0.008


def private_host():
    """A loopback address of this process's own, since the vendors' ports are fixed."""
    pid = os.getpid()
    return f"127.{64 + (pid >> 16)}.{pid >> 8 & 255}.{pid & 255}"


def hand(recording, seconds):
    """Turns the joints in one second, by 0.1 rad and by 0.2 rad in alternate recordings."""
    phase = min(seconds, 1.0)
    return (0.1, 0.2)[recording % 2] * 30 * phase**2 * (1 - phase) ** 2


def threads_of(pid):
    """The /proc folders of a process's threads, and of those of its descendants but for rigs."""
    # A process may end at any moment.
    with contextlib.suppress(OSError):
        if b"tests.hw.rigs" not in Path(f"/proc/{pid}/cmdline").read_bytes():
            for thread in list(Path(f"/proc/{pid}/task").iterdir()):
                yield thread
                for child in (thread / "children").read_text().split():
                    yield from threads_of(child)


class Clients:
    """The test's process and all that it has started."""

    def __init__(self):
        self._progress = {}

    def await_turn(self):
        """Return once every thread that wants to run has run since the last call."""
        for thread in threads_of(os.getppid()):
            with contextlib.suppress(OSError):
                while (progress := (thread / "schedstat").read_bytes()) == self._progress.get(thread):
                    if (thread / "stat").read_bytes().rpartition(b")")[2].split()[0] not in b"RD":
                        break
                    time.sleep(0.0005)
                self._progress[thread] = progress


class Rig:
    """Subclasses give url, time, position, velocity, commanded, settings, step, inject and restart."""

    def reset(self, **options):
        self.fault = self.injected_at = self.braking_delay = None
        self.resumed = False
        self.restart(**options)

    def provoke(self, fault, pids=()):
        self._cruise = self._slowest = abs(self.commanded)
        self.fault, self.injected_at = fault, self.time
        for pid in pids:
            os.kill(pid, SIGNALS[fault])
        self.inject(fault)

    def mend(self):
        self.fault = None
        self.inject(None)

    def report(self):
        return {
            "time": self.time,
            "position": np.asarray(self.position).tolist(),
            "speed": float(np.abs(self.velocity).max()),
            "braking_delay": self.braking_delay,
            "resumed": self.resumed,
            "settings": self.settings,
        }

    def watch(self):
        """Braking has begun once the first joint's velocity set point has fallen by a twentieth."""
        if self.injected_at is None:
            return
        speed = abs(self.commanded)
        if self.braking_delay is None and speed < 0.95 * self._cruise:
            self.braking_delay = self.time - self.injected_at
        self._slowest = min(self._slowest, speed)
        self.resumed |= bool(speed > self._slowest + 0.03)

    def run(self):
        self.reset()
        print(json.dumps(self.url), flush=True)
        clients, looked = Clients(), self.time
        while True:
            if abs(self.time - looked) >= LOOK:
                clients.await_turn()
                looked = self.time
            if select.select([sys.stdin], [], [], 0)[0]:
                if not (line := sys.stdin.readline()):
                    return
                method, arguments = json.loads(line)
                print(json.dumps(getattr(self, method)(**arguments)), flush=True)
            self.step()
            self.watch()
