"""A rig is a controller in a process of its own, on loopback, into which a test injects faults.

Its clock moves in fixed steps, so a stall of the rig passes no robot time.
"""

import json
import os
import select
import signal
import sys

import numpy as np

SIGNALS = {"client killed": signal.SIGKILL, "client frozen": signal.SIGSTOP}


def private_host():
    """A loopback address of this process's own, since the vendors' ports are fixed."""
    pid = os.getpid()
    return f"127.{64 + (pid >> 16)}.{pid >> 8 & 255}.{pid & 255}"


def hand(recording, seconds):
    """Turns the joints in one second, by 0.1 rad and by 0.2 rad in alternate recordings."""
    phase = min(seconds, 1.0)
    return (0.1, 0.2)[recording % 2] * 30 * phase**2 * (1 - phase) ** 2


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
        while True:
            if select.select([sys.stdin], [], [], 0)[0]:
                if not (line := sys.stdin.readline()):
                    return
                method, arguments = json.loads(line)
                print(json.dumps(getattr(self, method)(**arguments)), flush=True)
            self.step()
            self.watch()
