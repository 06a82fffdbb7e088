"""The child process behind ur://: a controller of the UDP protocol whose plant is ur-rtde.

Three things brake the arm. This process does when a command expires or its parent goes. The
robot's watchdog does when this process dies, freezes or hears nothing. The robot's safety system does.
"""

from __future__ import annotations

import contextlib
import json
import math
import os
import resource
import select
import signal
import socket
import sys
import time
from collections.abc import Sequence
from typing import NoReturn

from fastrwr import checks
from fastrwr.hw import protocol
from fastrwr.hw.controller import Controller
from fastrwr.hw.driver import LIFETIME, Description
from fastrwr.hw.faults import ArmBusyError, ConnectionLostError, ProtectiveStopError
from fastrwr.hw.protocol import Status
from fastrwr.hw.ur import PERIOD, REFUSALS, SHUTDOWN_TIME, STARTUP_TIME
from fastrwr.limits import Limits

NAMES = tuple(
    f"{name}_joint" for name in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
)
# The elbow hits the arm beyond half a turn, and the large models' base turns at 120°/s.
TRAVEL = [math.tau, math.tau, math.pi, math.tau, math.tau, math.tau]
SPEED, ACCELERATION, JERK = math.radians(120), 5.0, 500.0
OUTPUTS = ["timestamp", "actual_q", "actual_qd", "target_qd", "runtime_state", "safety_mode", "robot_mode"]
STOPPED, PLAYING = 1, 2  # of runtime_state
RUNNING = 7  # of robot_mode
SAFE_MODES = (1, 2)  # normal and reduced, of safety_mode
STANDSTILL = [0.0] * len(NAMES)


class UrPlant:
    """Writes to the robot once for each new state, so that silence starves the watchdog."""

    def __init__(self, host: str, payload: tuple[float, list[float]] | None) -> None:
        limits = Limits([-end for end in TRAVEL], TRAVEL, SPEED, ACCELERATION, JERK).for_joints(len(NAMES))
        self.description = Description(NAMES, "rad", limits, False)
        self.time = -1.0
        self.status = Status.OK
        self._target: Sequence[float] | None = None
        self._speeding = self._guided = self._teaching = False
        self._receiver = checks.extra("rtde_receive", "ur").RTDEReceiveInterface(host, variables=OUTPUTS)
        if not self._safe():
            raise ProtectiveStopError("the arm is in a safety stop or not powered: see the teach pendant")
        # ur-rtde would kill that program without asking.
        if self._receiver.getRuntimeState() != STOPPED:
            raise ArmBusyError("a program is running on the controller: stop it first")
        self._control = checks.extra("rtde_control", "ur").RTDEControlInterface(host)
        self._dashboard = checks.extra("dashboard_client", "ur").DashboardClient(host)
        self._dashboard.connect()
        # After a drop, ur-rtde reconnects, uploads a script with no watchdog and repeats its last
        # command. It has no switch for that, but it cannot do it without a new socket.
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
        if payload is not None and not self._control.setPayload(*payload):
            raise ConnectionLostError("the controller did not accept the payload")
        # The receiver has a connection of its own, and may see the program start a moment later.
        while self._receiver.getRuntimeState() != PLAYING and self._control.isProgramRunning():
            time.sleep(PERIOD)
        if not self._control.setWatchdog(1 / LIFETIME):
            raise ConnectionLostError("the controller did not accept the watchdog")

    @property
    def active(self) -> bool:
        return not self.status and (self._speeding or self._teaching)

    def measure(self) -> list[float]:
        return [*self._receiver.getActualQ(), *self._receiver.getActualQd()]

    def drive(self, velocity: Sequence[float]) -> None:
        self._target, self._guided = velocity, False

    def guide(self) -> None:
        self._target, self._guided = None, True

    def brake(self) -> None:
        self._target, self._guided = None, False

    def recover(self) -> None:
        """Only a new process starts the program again."""

    def sense(self) -> bool:
        """Whether the robot has sent a new state."""
        if not (self._receiver.isConnected() and self._control.isConnected()):
            raise ConnectionLostError("the controller dropped the connection")
        before, self.time = self.time, self._receiver.getTimestamp()
        healthy, program = not self.status, self._receiver.getRuntimeState()
        if not self._safe():
            self.status = Status.STOPPED
        elif program != PLAYING:
            self.status = self.status or Status.EXPIRED
        if healthy and self.status and program != STOPPED:
            # A paused program still holds its last speed, and a safeguard's reset can resume it.
            with contextlib.suppress(RuntimeError):
                self._dashboard.stop()
        return bool(self.time != before)

    def act(self) -> None:
        """One write, which also feeds the watchdog. A write that fails shows in the next states."""
        control = self._control
        if self.status:
            return
        if self._teaching and not self._guided:
            self._teaching = not control.endTeachMode()
        elif self._target is not None:
            pairs = zip(self._target, self._receiver.getTargetQd(), strict=True)
            # Spread the step over a period, as the guard assumes.
            acceleration = max(abs(wanted - now) for wanted, now in pairs) / PERIOD
            self._speeding = True
            control.speedJ(list(self._target), min(max(acceleration, 0.1), ACCELERATION), PERIOD)
        elif self._speeding and max(map(abs, self._receiver.getTargetQd())) > 1e-3:
            # speedStop blocks while it brakes, and the watchdog would starve meanwhile.
            control.speedJ(STANDSTILL, ACCELERATION, PERIOD)
        elif self._speeding:
            self._speeding = not control.speedStop(ACCELERATION)
        elif self._guided and not self._teaching:
            self._teaching = control.teachMode()
        else:
            control.kickWatchdog()

    def finish(self) -> None:
        """End the program, so that the watchdog does not stop the robot for our absence."""
        if not self.status:
            self._control.stopScript()

    def _safe(self) -> bool:
        return self._receiver.getSafetyMode() in SAFE_MODES and self._receiver.getRobotMode() == RUNNING


def run(link: socket.socket, plant: UrPlant) -> None:
    """Serve the parent until its end of our input closes, and then until the arm is at rest."""
    controller, orphaned, heard = Controller(plant), False, time.monotonic()
    link.setblocking(False)
    while not orphaned or plant.active:
        if not plant.sense():
            if time.monotonic() - heard > SHUTDOWN_TIME and _input_closed():
                return
            time.sleep(2e-4)
            continue
        orphaned, heard = _input_closed(), time.monotonic()
        with contextlib.suppress(OSError):
            while not orphaned:
                if reply := controller.handle(link.recv(protocol.MAX_FRAME), None):
                    link.send(reply)
        controller.tick()
        if orphaned:
            plant.brake()
        plant.act()
    plant.finish()


def _input_closed() -> bool:
    return bool(select.select([sys.stdin], [], [], 0)[0])


def main() -> NoReturn:
    code = 0
    link = socket.socket(fileno=int(sys.argv[1]))
    try:
        # ur-rtde waits for ever on a controller that accepts a connection and then says nothing.
        signal.alarm(round(STARTUP_TIME + SHUTDOWN_TIME))
        plant = UrPlant(sys.argv[2], json.loads(sys.argv[3]))
        signal.alarm(0)
        run(link, plant)
    except Exception as error:
        print(f"\n{' '.join(str(error).split())}", file=sys.stderr, flush=True)
        code = next((code for code, kind in REFUSALS.items() if isinstance(error, kind)), 1)
    # ur-rtde's destructors wait on a controller that may be gone.
    os._exit(code)


if __name__ == "__main__":
    main()
