"""The controller's side of the UDP protocol: ownership, ordering, expiry and latched faults."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from fastrwr.hw import protocol
from fastrwr.hw.driver import Description
from fastrwr.hw.protocol import Frame, Kind, Status

# Seconds of silence after which another client may claim the arm.
LEASE = 1.0


class Plant(Protocol):
    """The arm that a `Controller` runs."""

    description: Description
    time: float
    status: Status

    def measure(self) -> list[float]:
        """The positions, then the velocities."""

    def drive(self, velocity: Sequence[float]) -> None: ...

    def guide(self) -> None: ...

    def brake(self) -> None: ...

    def recover(self) -> None: ...


class Controller:
    """Answers datagrams for one plant. Call `tick` whenever the plant's clock has advanced."""

    def __init__(self, plant: Plant) -> None:
        self.plant = plant
        # When the command in force runs out, in seconds on the plant's clock.
        self.deadline: float | None = None
        self._standing = False
        self._fault = Status.OK
        self._owner: tuple[object, int] | None = None
        self._sequence = 0
        self._heard = 0.0
        self._fastest: list[float] = plant.description.limits.velocity.tolist()

    @property
    def status(self) -> Status:
        return self.plant.status or self._fault

    def tick(self) -> None:
        """Brake if the command has expired, which is a fault unless it was to stand still."""
        if self.deadline is not None and self.plant.time >= self.deadline:
            self._brake(Status.OK if self._standing else Status.EXPIRED)

    def handle(self, data: bytes, sender: object) -> bytes | None:
        """Act on one datagram, and return the reply if it deserves one."""
        frame = protocol.decode(data)
        if frame is None or not Kind.DESCRIBE <= frame.kind <= Kind.RELEASE:
            return None
        if frame.kind == Kind.DESCRIBE:
            description = self.plant.description
            payload = protocol.pack_description(description)
            return self._reply(frame, Kind.DESCRIPTION, description.simulated, payload)
        self.tick()
        client = sender, frame.session
        vacant = self._owner is None or self.plant.time - self._heard > LEASE
        if frame.kind == Kind.CLAIM and client != self._owner and vacant:
            self._owner, self._sequence = client, 0
            # These two faults belong to the client before. A protective stop belongs to the arm.
            self._fault = Status.OK
        status = Status.NOT_OWNER
        if client == self._owner:
            if frame.sequence <= self._sequence:
                return None
            self._sequence, self._heard = frame.sequence, self.plant.time
            self._obey(frame)
            status = self.status
        return self._reply(frame, Kind.STATE, status, protocol.pack_numbers(self.plant.measure()))

    def _obey(self, frame: Frame) -> None:
        if frame.kind in (Kind.DRIVE, Kind.GUIDE):
            self._move(frame)
        elif frame.kind in (Kind.HALT, Kind.RECOVER, Kind.RELEASE):
            self._brake(Status.OK)
        if frame.kind == Kind.RECOVER:
            self._fault = Status.OK
            self.plant.recover()
        elif frame.kind == Kind.RELEASE:
            self._owner = None

    def _move(self, frame: Frame) -> None:
        remaining = frame.time - self.plant.time * 1e6
        if self.status or remaining <= 0:
            return
        count = len(self._fastest) if frame.kind == Kind.DRIVE else 0
        velocity = protocol.unpack_numbers(frame.payload, count)
        if (
            velocity is None
            or frame.joints != len(self._fastest)
            or remaining > protocol.MAX_LIFETIME
            or any(abs(value) > most for value, most in zip(velocity, self._fastest, strict=False))
        ):
            self._brake(Status.REFUSED)
            return
        self.deadline = frame.time / 1e6
        self._standing = frame.kind == Kind.DRIVE and all(abs(value) < 1e-9 for value in velocity)
        if frame.kind == Kind.DRIVE:
            self.plant.drive(velocity)
        else:
            self.plant.guide()

    def _brake(self, fault: Status) -> None:
        self.deadline = None
        self._fault = self._fault or fault
        self.plant.brake()

    def _reply(self, request: Frame, kind: Kind, status: int, payload: bytes) -> bytes:
        now = round(self.plant.time * 1e6)
        return protocol.encode(
            kind, len(self._fastest), status, request.session, request.sequence, now, payload
        )
