"""Reading what `frwr_dump` wrote. `csrc/frwr_dump.h` gives the format."""

from __future__ import annotations

import json
import os
import struct
import zlib
from typing import TypeVar

import numpy as np

from fastrwr import storage
from fastrwr.checks import Array
from fastrwr.errors import FileContentError
from fastrwr.export.ports import Port, port_of

LAYOUT = 1  # FRWR_LAYOUT of csrc/frwr_base.h
_HEADER = struct.Struct("<4sHHIQ")
_CHECKSUM_BYTES = 4
_MAX_PADDING = 2**22

AnyModel = TypeVar("AnyModel", bound=storage.Model)


def _family(port: Port) -> int:
    """The same for all that a model can become by learning."""
    texts = {what: rows and [str(row) for row in rows] for what, rows in port.texts.items()}
    return zlib.crc32(json.dumps([port.summary, port.sizes, texts, port.settings]).encode())


def export_id(port: Port, precision: str) -> int:
    """The device compares all 64 bits. `load_dump` compares the upper half, and so takes a later model."""
    document = storage.encode(port.model.kind, port.model._to_document())
    return _family(port) << 32 | zlib.crc32(f"{precision}{document}".encode())


def _parse(content: bytes, source: str) -> tuple[int, Array]:
    """The export's id, and the values in the device's precision."""
    if len(content) < _HEADER.size or not content.startswith(b"FRWR"):
        raise FileContentError(f"{source} is not a fastrwr dump, which is binary and starts with 'FRWR'")
    _, version, width, count, identity = _HEADER.unpack_from(content)
    end = _HEADER.size + width * count
    if len(content) < end + _CHECKSUM_BYTES:
        raise FileContentError(
            f"{source} is cut short or damaged: it should have {end + _CHECKSUM_BYTES} bytes"
        )
    if zlib.crc32(content[:end]) != int.from_bytes(content[end : end + _CHECKSUM_BYTES], "little"):
        raise FileContentError(f"{source} is damaged: its checksum does not match its values")
    # A page read out of flash ends in erased bytes.
    if content[end + _CHECKSUM_BYTES :].strip(b"\x00\xff"):
        raise FileContentError(f"{source} has other data after the dump's {end + _CHECKSUM_BYTES} bytes")
    if version != LAYOUT or width not in (4, 8):
        raise FileContentError(f"{source} has layout {version}, and this fastrwr reads layout {LAYOUT}")
    return identity, np.frombuffer(content, f"<f{width}", count, _HEADER.size)


def load_dump(dump: storage.PathLike | bytes | bytearray | memoryview, model: AnyModel) -> AnyModel:
    """A new model that has learned what a device has.

    Args:
        dump: The bytes that `frwr_dump` wrote, in float32 or float64, or the path of a file of them.
        model: The model that was exported, or a later state of it. It is not changed. It supplies the
            names, the labels, the settings and the backend, which a dump leaves out.
    """
    port = port_of(model)
    if isinstance(dump, (bytes, bytearray, memoryview)):
        source, content = "the dump", bytes(dump)
    else:
        source = os.fspath(dump)
        with storage.access_reported("read", dump), open(dump, "rb") as file:
            content = file.read(port.values.nbytes + _MAX_PADDING)
    identity, values = _parse(content, source)
    state = port.model._packed[port.state]
    if identity >> 32 != _family(port) or len(values) != len(state):
        raise FileContentError(f"{source} is of another model than this one: its kind, sizes or names differ")
    with np.errstate(all="ignore"), storage.damage_reported(source):
        if np.isnan(values).any():
            raise ValueError("it holds NaN")
        # A value that the device left alone keeps the digits that float32 dropped.
        np.copyto(state, values, where=state.astype(values.dtype) != values)
        return model._from_document(port.model._to_document(), model.backend)
