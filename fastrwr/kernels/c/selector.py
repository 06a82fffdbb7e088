"""The selector's kernels (`csrc/frwr_selector.h`)."""

from typing import Any

from fastrwr.checks import Array
from fastrwr.kernels.c import lib

_choose, _assess = lib.selector_choose, lib.selector_assess
_update, _update_all = lib.selector_update, lib.selector_update_all


def prepare(model: Array) -> Any:
    return lib.selector_prepare(id(model))


def choose(model: Array, x: Array, allowed: Array, min_success: float, explore: int) -> Any:
    return _choose(id(model), id(x), id(allowed), min_success, explore)


def assess(model: Array, x: Array, allowed: Array, min_success: float, what: int, out: Array) -> Any:
    return _assess(id(model), id(x), id(allowed), min_success, what, id(out))


def update(model: Array, x: Array, action: int, reward: float, rewards: Array) -> Any:
    if action < 0:
        return _update_all(id(model), id(x), id(rewards))
    return _update(id(model), id(x), action, reward)
