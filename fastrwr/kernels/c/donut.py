"""The donut policy's kernel (`csrc/frwr_donut.h`)."""

from typing import Any

from fastrwr.checks import Array
from fastrwr.kernels.c import buffer, lib

_velocity = lib.frwr_donut_velocity


def velocity(model: Any, position: Array, exploration: float, out: Array) -> Any:
    return _velocity(model, buffer(position), len(position), exploration, buffer(out), len(out))
