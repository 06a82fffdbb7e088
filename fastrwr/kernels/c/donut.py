"""The donut policy's kernel (`csrc/frwr_donut.h`)."""

from typing import Any

from fastrwr.checks import Array
from fastrwr.kernels.c import lib

_velocity = lib.donut_velocity


def velocity(model: Array, position: Array, exploration: float, out: Array) -> Any:
    return _velocity(id(model), id(position), exploration, id(out))
