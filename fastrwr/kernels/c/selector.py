"""The selector's kernels (`csrc/frwr_selector.h`)."""

from typing import Any

from fastrwr.checks import NOTHING, Array
from fastrwr.kernels.c import buffer, lib

prepare = lib.frwr_selector_prepare
_choose, _assess = lib.frwr_selector_choose, lib.frwr_selector_assess
_update, _update_all = lib.frwr_selector_update, lib.frwr_selector_update_all
_NOTHING = buffer(NOTHING)


def choose(model: Any, x: Array, allowed: Array, min_success: float, explore: int) -> Any:
    mask = _NOTHING if allowed is NOTHING else buffer(allowed)
    return _choose(model, buffer(x), len(x), mask, len(allowed), min_success, explore)


def assess(model: Any, x: Array, allowed: Array, min_success: float, what: int, out: Array) -> Any:
    mask = _NOTHING if allowed is NOTHING else buffer(allowed)
    return _assess(model, buffer(x), len(x), mask, len(allowed), min_success, what, buffer(out), len(out))


def update(model: Any, x: Array, action: int, reward: float, rewards: Array) -> Any:
    if action < 0:
        return _update_all(model, buffer(x), len(x), buffer(rewards), len(rewards))
    return _update(model, buffer(x), len(x), action, reward)
