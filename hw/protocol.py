"""The frames of the UDP protocol, as in docs/udp-protocol.md. Decoders give None for a bad frame."""

from __future__ import annotations

import math
import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from fastrwr import checks
from fastrwr.hw.driver import SCALES, Description
from fastrwr.limits import FIELDS, Limits

MAGIC = b"FRWR"
VERSION = 1
MAX_JOINTS = 32
MAX_FRAME = 4096
# A controller refuses a deadline that lies further ahead than this many microseconds.
MAX_LIFETIME = 100_000

_HEADER = struct.Struct("<4sBBBBQQQ")
_NUMBERS = [struct.Struct(f"<{count}d") for count in range(len(FIELDS) * MAX_JOINTS + 1)]
# The CRC-32 of any frame that ends in the CRC-32 of the rest.
_RESIDUE = 0x2144DF1C


class Kind(IntEnum):
    DESCRIBE = 1
    CLAIM = 2
    POLL = 3
    DRIVE = 4
    GUIDE = 5
    HALT = 6
    RECOVER = 7
    RELEASE = 8
    DESCRIPTION = 128
    STATE = 129


class Status(IntEnum):
    OK = 0
    EXPIRED = 1
    STOPPED = 2
    REFUSED = 3
    NOT_OWNER = 4


@dataclass(slots=True)
class Frame:
    """`status` is a `Status` in a state, and 1 in the description of a simulated arm. `time` is in µs."""

    kind: int
    joints: int
    status: int
    session: int
    sequence: int
    time: int
    payload: bytes


def encode(
    kind: int, joints: int, status: int, session: int, sequence: int, time: int, payload: bytes
) -> bytes:
    """The datagram for the fields of a `Frame`."""
    body = _HEADER.pack(MAGIC, VERSION, kind, joints, status, session, sequence, time) + payload
    return body + zlib.crc32(body).to_bytes(4, "little")


def decode(data: bytes) -> Frame | None:
    if len(data) < _HEADER.size + 4 or zlib.crc32(data) != _RESIDUE:
        return None
    magic, version, kind, joints, status, session, sequence, time = _HEADER.unpack_from(data)
    if magic != MAGIC or version != VERSION or joints > MAX_JOINTS:
        return None
    return Frame(kind, joints, status, session, sequence, time, data[_HEADER.size : -4])


def pack_numbers(values: Sequence[float]) -> bytes:
    return _NUMBERS[len(values)].pack(*values)


def unpack_numbers(payload: bytes, count: int) -> tuple[float, ...] | None:
    """Exactly `count` finite numbers."""
    if len(payload) != 8 * count:
        return None
    values = _NUMBERS[count].unpack(payload)
    return values if math.isfinite(sum(values)) else None


def pack_description(description: Description) -> bytes:
    limits = [value for field in FIELDS for value in getattr(description.limits, field)]
    return pack_numbers(limits) + ",".join([description.unit, *description.names]).encode()


def unpack_description(frame: Frame) -> Description:
    """Raises `ValueError`, with the cause, for a description that no arm can have."""
    count = len(FIELDS) * frame.joints
    numbers = unpack_numbers(frame.payload[: 8 * count], count)
    if not numbers:
        raise ValueError("it needs five finite limits for each of at least one joint")
    unit, *names = frame.payload[8 * count :].decode().split(",")
    if unit not in SCALES:
        raise ValueError(f"its unit is {unit!r}, and the units are {', '.join(SCALES)}")
    if not all(name and name.isprintable() for name in names):
        raise ValueError(f"its joint names must be printable, but are {names!r}")
    checks.names(names, frame.joints, "its joint names")
    return Description(tuple(names), unit, Limits(*np.reshape(numbers, (len(FIELDS), -1))), frame.status == 1)
