"""A simulated arm, and a server that offers it over UDP."""

from __future__ import annotations

import contextlib
import math
import select
import socket
import time
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from fastrwr import checks
from fastrwr.checks import ArrayLike
from fastrwr.hw import protocol
from fastrwr.hw.controller import Controller
from fastrwr.hw.driver import Description
from fastrwr.hw.faults import ConnectionLostError
from fastrwr.hw.protocol import Status
from fastrwr.limits import Limits

TRAVEL, SPEED, ACCELERATION, JERK = 2.9, 3.0, 15.0, 5000.0
# The most that robot time advances at once, so that a stall of the simulator is not blamed on its client.
MAX_STEP = 0.01

# From the number of the recording (0, 1, ...) and seconds into it, to each joint's velocity.
Hand: TypeAlias = Callable[[int, float], ArrayLike]


def reaching_hand(recording: int, seconds: float) -> float:
    """Turns every joint in 2 s, by 0.2 rad and by 0.4 rad in alternate recordings."""
    phase = min(seconds / 2, 1.0)
    return (0.2, 0.4)[recording % 2] / 2 * 30 * phase**2 * (1 - phase) ** 2


class SimulatedArm:
    """Independent joints that reach a commanded velocity at a fixed acceleration. No mass, no contact.

    The end of a joint's travel causes a protective stop. While the arm is guided, `hand` moves it.
    """

    def __init__(self, joints: int = 7, hand: Hand = reaching_hand) -> None:
        checks.within_limit(checks.integer(joints, "joints", 1), protocol.MAX_JOINTS, "joints")
        limits = Limits(-TRAVEL, TRAVEL, SPEED, ACCELERATION, JERK).for_joints(joints)
        self.description = Description(tuple(f"joint{i + 1}" for i in range(joints)), "rad", limits, True)
        self.time = 0.0
        self.status = Status.OK
        self.position, self.velocity = [0.0] * joints, [0.0] * joints
        self.target: Sequence[float] = [0.0] * joints
        self._hand = hand
        self._recordings = 0
        self._guided_since: float | None = None

    def measure(self) -> list[float]:
        return self.position + self.velocity

    def drive(self, velocity: Sequence[float]) -> None:
        self.target, self._guided_since = velocity, None

    def guide(self) -> None:
        if self._guided_since is None:
            self.brake()
            self._guided_since = self.time
            self._recordings += 1

    def brake(self) -> None:
        self.drive([0.0] * len(self.position))

    def recover(self) -> None:
        self.status = Status.OK

    def protective_stop(self) -> None:
        self.status = Status.STOPPED
        self.brake()

    def advance(self, step: float) -> None:
        """Let `step` seconds pass. Exact for any step, since acceleration is piecewise constant."""
        self.time += step
        if self._guided_since is not None:
            pull = self._hand(self._recordings - 1, self.time - self._guided_since)
            self.target = np.broadcast_to(checks.finite(pull, "the hand"), len(self.position)).tolist()
        for i, target in enumerate(self.target):
            old = self.velocity[i]
            ramp = abs(target - old) / ACCELERATION
            new = target if ramp <= step else old + math.copysign(ACCELERATION * step, target - old)
            self.position[i] += new * step - (new - old) * min(ramp, step) / 2
            self.velocity[i] = new
            if abs(self.position[i]) > TRAVEL:
                self.position[i], self.velocity[i] = math.copysign(TRAVEL, self.position[i]), 0.0
                self.protective_stop()


def advance(controller: Controller, arm: SimulatedArm, seconds: float) -> None:
    """Let `seconds` pass, and let the command expire on time within them."""
    while controller.deadline is not None and seconds > 0:
        step = min(seconds, max(controller.deadline - arm.time, 1e-9), MAX_STEP)
        arm.advance(step)
        controller.tick()
        seconds -= step
    if seconds > 0:
        arm.advance(seconds)


def serve(
    port: int, host: str = "127.0.0.1", joints: int = 7, ready: Callable[[str], object] | None = None
) -> None:
    """Serve a simulated arm in real time until interrupted, to one commanding client at a time.

    Port 0 picks a free port. `ready` is called with the arm's URL once it listens.
    """
    checks.number(checks.integer(port, "port"), "port", 0, 65535)
    arm = SimulatedArm(joints)
    controller = Controller(arm)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as server:
        try:
            # An empty host would mean every interface.
            server.bind((host or "127.0.0.1", port))
        except (OSError, UnicodeError) as error:
            raise ConnectionLostError(f"cannot listen on {host}:{port}: {error}") from error
        server.setblocking(False)
        if ready is not None:
            ready("udp://{}:{}".format(*server.getsockname()))
        last = time.perf_counter()
        while True:
            select.select([server], [], [], MAX_STEP / 2)
            now = time.perf_counter()
            advance(controller, arm, min(now - last, MAX_STEP))
            last = now
            with contextlib.suppress(OSError):
                data, sender = server.recvfrom(protocol.MAX_FRAME)
                if reply := controller.handle(data, sender):
                    server.sendto(reply, sender)
