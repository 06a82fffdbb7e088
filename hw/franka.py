"""franka://HOST: a Franka arm, through franky, whose native thread keeps the 1 kHz exchange going."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree import ElementTree

import numpy as np

from fastrwr import checks
from fastrwr.checks import ArrayLike
from fastrwr.errors import InvalidValueError
from fastrwr.hw.driver import LIFETIME, Description, Driver, Reading, checked_payload
from fastrwr.hw.faults import ArmError, CommandExpiredError, ConnectionLostError, ProtectiveStopError
from fastrwr.limits import Limits

JOINTS = 7
# The shares of franky's acceleration and jerk limits with which it follows a command, and brakes.
ACCELERATION_SHARE, JERK_SHARE = 0.7, 0.2
# libfranka wants an inertia with the payload: that of a ball of this radius, in metres.
PAYLOAD_RADIUS = 0.05
GRAM = 0.001
# Hand-guiding ends with damping alone, which holds nothing up: with franky's 0.2 s and 2 s, an arm with a
# wrong payload would go on sinking.
DAMPING_RAMP, DAMPING_TIME = 0.02, 0.2


class FrankaDriver(Driver):
    """Each command is a velocity motion whose duration ends at the deadline, and which then brakes.

    `collision_torque` (Nm, one or 7 values) and `collision_force` (N and Nm, one or 6) default to franky's.
    """

    def __init__(
        self,
        host: str,
        timeout: float,
        *,
        payload: float | None = None,
        payload_center: ArrayLike | None = None,
        collision_torque: ArrayLike = 20.0,
        collision_force: ArrayLike = 30.0,
        realtime: bool = True,
    ) -> None:
        self._host, self._timeout, self._realtime = host, timeout, realtime
        self._payload = checked_payload(payload, payload_center)
        self._thresholds = (
            _thresholds(collision_torque, JOINTS, "collision_torque"),
            _thresholds(collision_force, 6, "collision_force"),
        )
        self._franky = checks.extra("franky", "franka")
        self._scheduling = os.sched_getscheduler(0), os.sched_getparam(0)
        self._robot: Any = None
        self._guiding: Any = None
        self._clock, self._lost = -1.0, True
        try:
            self._connect()
            self.description = self._describe()
        except BaseException:
            self.close()
            raise

    def read(self) -> Reading:
        fault, started = None, time.monotonic()
        try:
            with self._translated():
                self._robot.poll_motion()
        except (ProtectiveStopError, CommandExpiredError) as error:
            fault = error
        with self._translated():
            # During a motion franky returns its last state for ever, whether or not another has come.
            while (state := self._robot.state).time.to_sec() == self._clock:
                if time.monotonic() - started > self._timeout:
                    self._lost = True
                    raise ConnectionLostError(f"no state from {self._host} for {self._timeout:g} s")
                time.sleep(1e-4)
        self._clock = state.time.to_sec()
        if fault is None and state.robot_mode.name not in ("Idle", "Move", "Guiding"):
            fault = ProtectiveStopError(f"the Franka is in the mode {state.robot_mode.name}")
        return Reading(self._clock, state.q.tolist(), state.dq.tolist(), fault)

    def drive(self, velocity: Sequence[float], deadline: float) -> None:
        franky = self._franky
        with self._translated():
            # franky counts a duration from a motion's arrival, and would start again after an expiry.
            remaining = int(1000 * (deadline - self._robot.state.time.to_sec()))
            if remaining > 0:
                motion = franky.JointVelocityMotion(np.array(velocity), franky.Duration(remaining))
                self._robot.move(motion, asynchronous=True)

    def guide(self, deadline: float) -> None:
        with self._translated():
            if self._guiding is None:
                # The controller adds gravity compensation, so zero torque leaves the arm afloat.
                self._guiding = self._franky.SimpleTorqueMotion(
                    signal_timeout=LIFETIME,
                    lower_joint_limits=self.description.limits.lower,
                    upper_joint_limits=self.description.limits.upper,
                )
                self._robot.move(self._guiding, asynchronous=True)
            self._guiding.set_torque(np.zeros(JOINTS))

    def halt(self) -> None:
        franky, guiding, self._guiding = self._franky, self._guiding, None
        with self._translated():
            if self._robot.is_in_control:
                stop = (
                    franky.TorqueStopMotion(ramp_duration=DAMPING_RAMP, max_duration=DAMPING_TIME)
                    if guiding
                    else franky.JointVelocityStopMotion()
                )
                self._robot.move(stop, asynchronous=True)
            # The next motion may be of another type, so this one must end.
            if not self._robot.join_motion(self._timeout + 0.5):
                self._lost = True
                raise ConnectionLostError(f"{self._host} did not confirm the end of the motion")

    def recover(self) -> None:
        if self._lost:
            self._connect()
        with self._translated():
            if not self._robot.recover_from_errors():
                raise ProtectiveStopError("the Franka still has an error: clear it in Desk")

    def close(self) -> None:
        # Destroying the robot stops it and closes the connection.
        self._robot = self._guiding = None
        # libfranka gives real-time priority to the thread that connects, and never takes it back.
        with contextlib.suppress(OSError):
            os.sched_setscheduler(0, *self._scheduling)

    def _connect(self) -> None:
        franky = self._franky
        # The controller takes one client, so the old connection goes first.
        self._robot = self._guiding = None
        self._clock, self._lost = -1.0, True
        with self._translated(connecting=True):
            self._robot = franky.Robot(
                self._host,
                relative_dynamics_factor=franky.RelativeDynamicsFactor(1.0, ACCELERATION_SHARE, JERK_SHARE),
                realtime_config=franky.RealtimeConfig.Enforce
                if self._realtime
                else franky.RealtimeConfig.Ignore,
            )
            self._robot.set_collision_behavior(*self._thresholds)
        if self._payload is not None:
            self._set_payload(*self._payload)
        self._lost = False

    def _set_payload(self, total: float, center: list[float]) -> None:
        """A Franka adds its load to the end effector that Desk knows, and `total` includes both."""
        with self._translated():
            state = self._robot.state
        if (mass := total - state.m_ee) < -GRAM:
            raise InvalidValueError(
                f"payload is all that the flange carries, but {total:g} kg is less than "
                f"the {state.m_ee:.3g} kg of the end effector that is set in Desk"
            )
        place = np.zeros(3)
        if mass > GRAM:
            place = (total * np.array(center) - state.m_ee * state.F_x_Cee) / mass
        else:
            mass = 0.0
        inertia = 0.4 * mass * PAYLOAD_RADIUS**2 * np.eye(3)
        with self._translated():
            self._robot.set_load(mass, place.tolist(), inertia.ravel().tolist())

    def _describe(self) -> Description:
        robot = self._robot
        if not hasattr(robot, "model_urdf"):
            raise ArmError(
                "this build of franky cannot read the arm's limits: it needs libfranka 0.15 or later"
            )
        joints = ElementTree.fromstring(robot.model_urdf).findall("joint[@type='revolute']")[:JOINTS]
        lower, upper, speed = (
            [float(joint.findall("limit")[0].attrib[field]) for joint in joints]
            for field in ("lower", "upper", "velocity")
        )
        limits = Limits(
            lower,
            upper,
            np.minimum(speed, robot.joint_velocity_limit.max),
            ACCELERATION_SHARE * robot.joint_acceleration_limit.max,
            JERK_SHARE * robot.joint_jerk_limit.max,
        )
        return Description(tuple(joint.attrib["name"] for joint in joints), "rad", limits, False)

    @contextlib.contextmanager
    def _translated(self, connecting: bool = False) -> Iterator[None]:
        """Report franky's exceptions, which share no base class, as faults."""
        franky = self._franky
        if self._robot is None and not connecting:
            raise ConnectionLostError(f"there is no connection to {self._host}")
        try:
            yield
        except ArmError:
            raise
        except franky.RealtimeException as error:
            raise ArmError(f"{error} A simulator can do without: pass realtime=False") from None
        except franky.TorqueSignalTimeoutException as error:
            raise CommandExpiredError(str(error)) from None
        except (franky.ControlException, franky.CommandException, franky.InvalidOperationException) as error:
            raise ProtectiveStopError(f"the Franka stopped or refused: {error}") from None
        except Exception as error:
            # A dropped socket can come as a bare RuntimeError as well as a NetworkException.
            self._lost = True
            raise ConnectionLostError(f"the link to {self._host} failed: {error}") from None


def _thresholds(value: ArrayLike, count: int, what: str) -> list[float]:
    array = checks.finite(value, what)
    if array.shape not in ((), (count,)) or array.min() <= 0:
        raise InvalidValueError(f"{what} must be one or {count} numbers greater than 0, but is {value!r}")
    return [float(threshold) for threshold in np.broadcast_to(array, count)]
