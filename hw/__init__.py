"""Driving arms: one interface and one safety guard over several controllers.

None of this is a certified safety function. Keep the emergency stop within reach.
"""

from fastrwr.hw.arm import Arm, ArmState
from fastrwr.hw.connection import connect
from fastrwr.hw.faults import (
    ArmBusyError,
    ArmError,
    CommandExpiredError,
    ConnectionLostError,
    ProtectiveStopError,
    StoppedError,
    TrackingError,
    UnsafeCommandError,
)
from fastrwr.hw.learning import choose, teach
from fastrwr.hw.loop import LoopReport, run_policy
from fastrwr.hw.prompts import Outcome
from fastrwr.hw.simulator import serve

__all__ = [
    "Arm",
    "ArmBusyError",
    "ArmError",
    "ArmState",
    "CommandExpiredError",
    "ConnectionLostError",
    "LoopReport",
    "Outcome",
    "ProtectiveStopError",
    "StoppedError",
    "TrackingError",
    "UnsafeCommandError",
    "choose",
    "connect",
    "run_policy",
    "serve",
    "teach",
]
