"""The one-sample kernels of a mixture and a regressor (`csrc/frwr_mixture.h`)."""

from typing import Any

from fastrwr.checks import Array
from fastrwr.kernels.c import lib

_density, _responsibilities, _update, _regress = lib.density, lib.responsibilities, lib.update, lib.regress


def prepare(model: Array) -> Any:
    return lib.prepare(id(model))


def log_density(model: Array, x: Array) -> Any:
    return _density(id(model), id(x))


def responsibilities(model: Array, x: Array, out: Array) -> Any:
    return _responsibilities(id(model), id(x), id(out))


def update(model: Array, x: Array, rewards: Array) -> Any:
    return _update(id(model), id(x), id(rewards))


def regress(model: Array, x: Array, out: Array) -> Any:
    return _regress(id(model), id(x), id(out))
