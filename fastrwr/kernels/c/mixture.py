"""The one-sample kernels of a mixture and a regressor (`csrc/frwr_mixture.h`)."""

from typing import Any

from fastrwr.checks import Array
from fastrwr.kernels.c import buffer, lib

prepare = lib.frwr_prepare
_log_density, _responsibilities = lib.log_density, lib.frwr_responsibilities
_update, _regress = lib.frwr_update, lib.frwr_regress


def log_density(model: Any, x: Array) -> Any:
    return _log_density(model, buffer(x), len(x))


def responsibilities(model: Any, x: Array, out: Array) -> Any:
    return _responsibilities(model, buffer(x), len(x), buffer(out), len(out))


def update(model: Any, x: Array, rewards: Array) -> Any:
    return _update(model, buffer(x), len(x), buffer(rewards), len(rewards))


def regress(model: Any, x: Array, out: Array) -> Any:
    return _regress(model, buffer(x), len(x), buffer(out), len(out))
