"""ur://HOST: a Universal Robots arm, through ur-rtde in a child process that runs `ur_bridge`."""

from __future__ import annotations

import json
import os
import socket
import subprocess
import sys
import tempfile

from fastrwr import checks
from fastrwr.checks import ArrayLike
from fastrwr.hw.client import SocketClient
from fastrwr.hw.driver import Description, checked_payload
from fastrwr.hw.faults import (
    ArmBusyError,
    ArmError,
    CommandExpiredError,
    ConnectionLostError,
    ProtectiveStopError,
)
from fastrwr.hw.protocol import Status

# The control period of a CB3, and four of an e-Series, in seconds.
PERIOD = 0.008
STARTUP_TIME, SHUTDOWN_TIME = 30.0, 2.0
# The bridge's exit codes for an arm that it will not take over.
REFUSALS: dict[int, type[ArmError]] = {10: ProtectiveStopError, 11: ArmBusyError}


class UrDriver(SocketClient):
    """ur-rtde can crash or block when its connection drops, so it gets a process of its own."""

    # A request waits for the controller's next state, which takes up the rest of the period.
    period = PERIOD / 2
    faults = SocketClient.faults | {
        Status.EXPIRED: (CommandExpiredError, "a command came too late, or the program was stopped"),
        Status.STOPPED: (ProtectiveStopError, "the UR made a safety stop: clear it on the teach pendant"),
    }

    def __init__(
        self,
        host: str,
        timeout: float,
        *,
        payload: float | None = None,
        payload_center: ArrayLike | None = None,
    ) -> None:
        super().__init__(f"ur://{host}", timeout)
        self._arguments = [host, json.dumps(checked_payload(payload, payload_center))]
        checks.extra("rtde_control", "ur")
        self.description = self._start()

    def recover(self) -> None:
        self.close()
        self._start()

    def close(self) -> None:
        # At the end of its input the bridge brakes, ends the program on the controller, and exits.
        try:
            if self._bridge.returncode is None:
                self._bridge.communicate(timeout=SHUTDOWN_TIME + self._timeout)
        except subprocess.TimeoutExpired:
            self._bridge.kill()
            self._bridge.wait()
        self._socket.close()
        self._log.close()

    def _start(self) -> Description:
        self._socket, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        with theirs:
            self._bridge = subprocess.Popen(
                [sys.executable, "-P", "-m", "fastrwr.hw.ur_bridge", str(theirs.fileno()), *self._arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
                # Ctrl-C must not reach the process that does the braking.
                start_new_session=True,
            )
        timeout, self._timeout = self._timeout, STARTUP_TIME
        try:
            return self._claim()
        except BaseException:
            self._timeout = timeout
            self.close()
            raise
        finally:
            self._timeout = timeout

    def _lost(self, error: OSError) -> ArmError:
        if self._log.closed:
            return super()._lost(error)
        code = self._bridge.wait()
        self._log.seek(0)
        cause = self._log.read().strip().rpartition("\n")[2] or f"ur-rtde ended with code {code}"
        return REFUSALS.get(code, ConnectionLostError)(f"{self._label}: {cause}")
