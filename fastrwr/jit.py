"""The one-sample calls, for your own `@numba.njit` code, with no Python in between.

`state(model)` shares the model's memory: what the loop learns, the model has learned. Arrays are
one-dimensional and float64, and anything else does not compile. A gap between elements, a bad length or a
bad value raises `InvalidValueError` and changes nothing. Actions are positions in `selector.actions`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
from numba.core.errors import TypingError
from numba.extending import intrinsic

from fastrwr.checks import Array
from fastrwr.errors import InvalidValueError
from fastrwr.kernels.donut_layout import OWN_EXPLORATION
from fastrwr.kernels.layout import BAD_SIZE, TOO_FAR
from fastrwr.kernels.numba_ import donut as donut_kernels
from fastrwr.kernels.numba_ import mixture as mixture_kernels
from fastrwr.kernels.numba_ import selector as selector_kernels
from fastrwr.kernels.numba_.simd import pointer
from fastrwr.kernels.numba_.tiles import all_within
from fastrwr.kernels.selector_layout import ACTIONS, CHANCE
from fastrwr.storage import Model

NO_ACTION = -1
"""What `select` and `best` give where nothing is likely to work."""


# Each kind has a field of its own name, so that handing a kernel the wrong kind does not compile.
class MixtureState(NamedTuple):
    mixture: Array


class RegressorState(NamedTuple):
    regressor: Array


class SelectorState(NamedTuple):
    selector: Array


class PolicyState(NamedTuple):
    policy: Array
    trial: Array


def state(model: Model) -> Any:
    """What the functions here take in the model's place. Take it again after adding or removing an action."""
    kinds = {"Mixture": MixtureState, "Regressor": RegressorState, "ActionSelector": SelectorState}
    kind, fields = getattr(model, "kind", None), getattr(model, "__dict__", {})
    if kind == "DonutPolicy":
        return PolicyState(fields["_packed"], fields["_trial"])
    if kind not in kinds:
        raise InvalidValueError(f"a {type(model).__name__} has no one-sample calls")
    return kinds[kind](fields["_packed"])


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    # With no reference counts to keep, a call costs a loop nothing beyond the kernel.
    compiled: Callable[..., Any] = numba.njit(_nrt=False)(function)
    return compiled


def _requirement(writable: bool) -> Any:
    def require(_: Any, array: Any) -> Any:
        plain = isinstance(array, numba.types.Array) and (array.dtype, array.ndim) == (numba.float64, 1)
        if not (plain and (array.mutable or not writable)):
            wanted = "a writable," if writable else "a"
            raise TypingError(f"fastrwr.jit takes {wanted} one-dimensional float64 array, not {array}")
        return array(array), lambda context, builder, signature, values: values[0]

    typed = intrinsic(require)

    @_compiled
    def contiguous(array: Array) -> Array:
        # A row that comes from iterating over a matrix is contiguous, though its type does not say so.
        if len(typed(array)) > 1 and array.strides[0] != 8:
            raise InvalidValueError("an array is not contiguous")
        return array

    return contiguous


_input, _output = _requirement(writable=False), _requirement(writable=True)
_log_density, _responsibilities = (
    mixture_kernels.log_density.inlined,
    mixture_kernels.responsibilities.inlined,
)
_update, _regress = mixture_kernels.update.inlined, mixture_kernels.regress.inlined
_choose, _assess = selector_kernels.choose.inlined, selector_kernels.assess.inlined
_learn, _velocity = selector_kernels.update.inlined, donut_kernels.velocity.inlined


@_compiled
def _check(status: int) -> int:
    if status == BAD_SIZE:
        raise InvalidValueError("an array's length, or the action, does not fit the model")
    if status == TOO_FAR:
        raise InvalidValueError("the sample is over 1e100 standard deviations from every component")
    if status < 0:
        raise InvalidValueError("a value is NaN, infinite or out of its range")
    return status


@_compiled
def log_density(state: MixtureState, x: Array) -> float:
    """`Mixture.log_density`."""
    density: float = _log_density(state.mixture, _input(x))
    if density != density:
        raise InvalidValueError("the sample has the wrong length, or a value that is NaN or too large")
    return density


@_compiled
def responsibilities(state: MixtureState, x: Array, out: Array) -> None:
    """`Mixture.responsibilities`."""
    _check(_responsibilities(state.mixture, _input(x), _output(out)))


@_compiled
def update(state: MixtureState, x: Array, rewards: Array | None = None) -> None:
    """`Mixture.update`."""
    if rewards is None:
        _check(_update(state.mixture, _input(x), state.mixture[:0]))
    else:
        _check(_update(state.mixture, _input(x), _input(rewards)) if len(rewards) else BAD_SIZE)


@_compiled
def mean(state: RegressorState, x: Array, out: Array) -> None:
    """`Regressor.mean`."""
    _check(_regress(state.regressor, _input(x), _output(out)))


@_compiled
def _decide(model: Array, x: Array, allowed: Array | None, min_success: float, explore: int) -> int:
    if allowed is None:
        action: int = _check(_choose(model, _input(x), model[:0], float(min_success), explore))
    else:
        if all_within(pointer(_input(allowed), 0), len(allowed), 0.0, 0.0):
            raise InvalidValueError("allowed is empty: mark at least one action, or pass None for all")
        action = _check(_choose(model, _input(x), _input(allowed), float(min_success), explore))
    return action if action < model[ACTIONS] else NO_ACTION


@_compiled
def select(state: SelectorState, x: Array, allowed: Array | None = None, min_success: float = 0.0) -> Any:
    """`ActionSelector.select`. `allowed` has a 1 or a 0 for each action."""
    return _decide(state.selector, x, allowed, min_success, 1)


@_compiled
def best(state: SelectorState, x: Array, allowed: Array | None = None, min_success: float = 0.0) -> Any:
    """`ActionSelector.best`."""
    return _decide(state.selector, x, allowed, min_success, 0)


@_compiled
def success_probability(state: SelectorState, x: Array, out: Array) -> None:
    """`ActionSelector.success_probability`."""
    _check(_assess(state.selector, _input(x), state.selector[:0], 0.0, CHANCE, _output(out)))


@_compiled
def learn(state: SelectorState, x: Array, action: int, reward: float) -> None:
    """`ActionSelector.update`."""
    # A reward may be a bool, which Numba's `float` does not take.
    _check(_learn(state.selector, _input(x), action, 1.0 * reward, state.selector[:0]))


@_compiled
def learn_all(state: SelectorState, x: Array, rewards: Array) -> None:
    """`ActionSelector.update_all`."""
    _check(_learn(state.selector, _input(x), -1, 0.0, _input(rewards)))


@_compiled
def velocity(state: PolicyState, position: Array, out: Array, exploration: float | None = None) -> None:
    """`DonutPolicy.velocity`."""
    if exploration is None:
        _check(_velocity(state.policy, _input(position), OWN_EXPLORATION, _output(out)))
    elif 0 <= exploration <= 1:
        _check(_velocity(state.policy, _input(position), float(exploration), _output(out)))
    else:
        raise InvalidValueError("exploration must be in [0, 1]")


@_compiled
def reset(state: PolicyState) -> None:
    """`DonutPolicy.reset`."""
    state.trial.fill(0.0)
