"""What the arm tests share: handles on rigs, motions, and second chances after a scheduling stall."""

import contextlib
import functools
import json
import os
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np

from fastrwr import Trajectory
from fastrwr.hw import ArmError, connect

ROOT = Path(__file__).resolve().parents[2]
# Seconds of wall time after which a test is taken to hang. No test asserts on wall time.
FOREVER = 60


@contextlib.contextmanager
def process(*command):
    """A child with pipes for text, killed at the end."""
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=ROOT, env=environment) as child:
        try:
            yield child
        finally:
            child.kill()


def python(*arguments):
    return process(sys.executable, *arguments)


class RigHandle:
    def __init__(self, name, child):
        self.name, self._child = name, child
        self.url = json.loads(child.stdout.readline())
        self.options = {"timeout": 5.0} | ({"realtime": False} if name == "franka" else {})

    def __call__(self, method, **arguments):
        print(json.dumps([method, arguments]), file=self._child.stdin, flush=True)
        return json.loads(self._child.stdout.readline())

    def connect(self, **options):
        return connect(self.url, **self.options | options)

    def after(self, seconds):
        """The rig's report once `seconds` of robot time have passed."""
        end, give_up = self("report")["time"] + seconds, time.monotonic() + FOREVER
        while (report := self("report"))["time"] < end:
            assert time.monotonic() < give_up, "the rig's clock has stopped"
            time.sleep(0.01)
        return report


class Stalled(AssertionError):
    """A bound in robot time was missed, as it is when the system does not run the client."""


def despite_stalls(test):
    """Run a test again after an unprovoked fault. A real defect fails every attempt.

    Stopping is the right answer to a client that the system does not run for 80 ms. Rigs wait for such
    a client, but sim:// and the bundled servers do not, and no rig can see its virtual machine pause.
    """

    @functools.wraps(test)
    def attempts(**fixtures):
        for left in reversed(range(5)):
            try:
                return test(**fixtures)
            except (ArmError, Stalled) as error:
                if not left:
                    raise
                warnings.warn(f"trying again after {error!r}", stacklevel=1)
            time.sleep(1)
            for fixture in fixtures.values():
                if isinstance(fixture, RigHandle):
                    fixture("reset")
        return None

    return attempts


def healthy_state(arm):
    state = arm.state()
    if state.fault:
        raise state.fault
    return state


def reach(arm, travel, seconds=1.0, start=None, **labels):
    """A minimum-jerk motion of every joint by `travel`, from where the arm is."""
    start = arm.state().position if start is None else start
    phase = np.linspace(0, 1, 101)[:, None]
    travel = np.broadcast_to(travel, len(start))
    return Trajectory(
        seconds * phase[:, 0],
        start + travel * phase**3 * (10 - 15 * phase + 6 * phase**2),
        travel / seconds * 30 * phase**2 * (1 - phase) ** 2,
        **{"names": arm.names, "unit": arm.unit} | labels,
    )


def cruise(arm, seconds, speed=0.2):
    """Turn the first joint for `seconds` of robot time, and leave it turning. Returns the command."""
    velocity = speed * np.eye(len(arm.names))[0]
    end = arm.state().time + seconds
    while arm.state().time < end:
        arm.command_velocity(velocity)
        time.sleep(0.002)
    arm.command_velocity(velocity)
    return velocity


def at_robot_time(arm, seconds, event):
    """Call `event` once, in the middle of what a sim:// arm does, `seconds` into its loops."""
    plant = arm._driver.plant
    advance = plant.advance

    def advance_to_event(step):
        nonlocal seconds
        advance(step)
        seconds -= step * arm._driver.in_loop
        if seconds <= 0:
            plant.advance = advance
            event()

    plant.advance = advance_to_event
