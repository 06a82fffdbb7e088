"""The client's side of the UDP protocol, over any way of passing datagrams."""

from __future__ import annotations

import contextlib
import os
import select
import socket
from abc import abstractmethod
from collections.abc import Sequence
from time import monotonic, sleep

from fastrwr.hw import protocol
from fastrwr.hw.driver import FRESH, Description, Driver, Reading
from fastrwr.hw.faults import (
    ArmBusyError,
    ArmError,
    CommandExpiredError,
    ConnectionLostError,
    ProtectiveStopError,
    UnsafeCommandError,
)
from fastrwr.hw.protocol import Frame, Kind, Status

# Seconds after which an unanswered request is sent again.
RETRY = 0.005
# Plain integers for the code of every cycle, where looking up an enum member shows.
DESCRIBE, POLL, DRIVE, STATE = map(int, (Kind.DESCRIBE, Kind.POLL, Kind.DRIVE, Kind.STATE))


class Client(Driver):
    """Every request has one reply, so a state is never older than the request that it answers."""

    faults: dict[int, tuple[type[ArmError], str]] = {  # noqa: RUF012
        Status.EXPIRED: (CommandExpiredError, "a command expired before the next one came"),
        Status.STOPPED: (ProtectiveStopError, "the controller made a protective stop"),
        Status.REFUSED: (UnsafeCommandError, "the controller refused a command"),
        Status.NOT_OWNER: (ArmBusyError, "another client has the arm, or the controller has restarted"),
    }

    def __init__(self, label: str, timeout: float) -> None:
        self._label, self._timeout = label, timeout
        self._session = int.from_bytes(os.urandom(8), "little")
        self._joints = self._sequence = self._acknowledged = 0
        self._sent_at = 0.0
        self._clock = -1

    @abstractmethod
    def _transmit(self, data: bytes) -> None: ...

    @abstractmethod
    def _receive(self, patience: float) -> bytes | None:
        """The next datagram, if one comes within `patience` seconds."""

    def read(self) -> Reading:
        # In a fast loop the reply to the last command is the state, and costs no round trip.
        pending = self._sequence > self._acknowledged and monotonic() - self._sent_at < FRESH
        frame, values = self._request(POLL, pending)
        if frame.time <= self._clock:
            give_up = monotonic() + self._timeout
            # A controller that has restarted has an earlier clock, and no longer knows us.
            while frame.time <= self._clock and frame.status != Status.NOT_OWNER:
                if monotonic() > give_up:
                    raise ConnectionLostError(f"the clock of {self._label} has stopped")
                sleep(FRESH / 10)
                frame, values = self._request(POLL)
        self._clock = frame.time
        fault = None
        if frame.status:
            kind, message = self.faults.get(frame.status, self.faults[Status.STOPPED])
            fault = kind(message)
        return Reading(frame.time / 1e6, values[: self._joints], values[self._joints :], fault)

    def drive(self, velocity: Sequence[float], deadline: float) -> None:
        self._send(DRIVE, deadline, protocol.pack_numbers(velocity))

    def guide(self, deadline: float) -> None:
        self._send(Kind.GUIDE, deadline)

    def halt(self) -> None:
        self._request(Kind.HALT)

    def recover(self) -> None:
        if self._claim() != self.description:
            raise ConnectionLostError(f"{self._label} is now a different arm: connect again")
        self._request(Kind.RECOVER)

    def close(self) -> None:
        # No reply is awaited: a lost release only makes the next client wait for the lease.
        with contextlib.suppress(ArmError):
            self._send(Kind.RELEASE)

    def _claim(self) -> Description:
        try:
            description = protocol.unpack_description(self._request(Kind.DESCRIBE)[0])
        except ValueError as error:
            raise ConnectionLostError(f"{self._label} sent an unusable description: {error}") from None
        self._joints, self._clock = len(description.names), -1
        if self._request(Kind.CLAIM)[0].status == Status.NOT_OWNER:
            raise ArmBusyError(f"another client has commanded {self._label} within the last second")
        return description

    def _send(self, kind: int, deadline: float = 0.0, payload: bytes = b"") -> None:
        self._sequence += 1
        self._sent_at = monotonic()
        expiry = min(int(deadline * 1e6), 2**64 - 1)
        self._transmit(protocol.encode(kind, self._joints, 0, self._session, self._sequence, expiry, payload))

    def _request(self, kind: int, pending: bool = False) -> tuple[Frame, tuple[float, ...]]:
        """Ask until a valid reply comes. With `pending`, the reply to the last request will do."""
        if not pending:
            self._send(kind)
        first, give_up = self._sequence, self._sent_at + self._timeout
        expected, count = (Kind.DESCRIPTION, 0) if kind == DESCRIBE else (STATE, 2 * self._joints)
        while True:
            frame = protocol.decode(self._receive(RETRY) or b"")
            if (
                frame is not None
                and frame.kind == expected
                and frame.session == self._session
                and first <= frame.sequence <= self._sequence
                and (values := protocol.unpack_numbers(frame.payload, count) if count else ()) is not None
            ):
                self._acknowledged = self._sequence
                return frame, values
            # The last request has had its full time, even if this process was stalled meanwhile.
            if monotonic() - self._sent_at >= RETRY:
                if self._sent_at > give_up:
                    raise ConnectionLostError(
                        f"no valid reply from {self._label} for {self._timeout:g} s "
                        f"(protocol version {protocol.VERSION})"
                    )
                self._send(kind)


class SocketClient(Client):
    """A client on a connected, non-blocking datagram socket, which hears its peer alone."""

    _socket: socket.socket

    def close(self) -> None:
        super().close()
        self._socket.close()

    def _lost(self, error: OSError) -> ArmError:
        return ConnectionLostError(f"cannot reach {self._label}: {error.strerror or error}")

    def _transmit(self, data: bytes) -> None:
        try:
            self._socket.send(data)
        except BlockingIOError:
            pass  # A full buffer is one more lost datagram.
        except OSError as error:
            raise self._lost(error) from error

    def _receive(self, patience: float) -> bytes | None:
        try:
            return self._socket.recv(protocol.MAX_FRAME)
        except BlockingIOError:
            ready = patience > 0 and select.select([self._socket], [], [], patience)[0]
        except OSError as error:
            raise self._lost(error) from error
        return self._receive(0) if ready else None
