"""The selector's kernels, as published and by default. `csrc/frwr_selector.h` documents each."""

from __future__ import annotations

import math

from fastrwr.checks import Array
from fastrwr.kernels.layout import BAD_SIZE, BAD_VALUE, LANES, MAX_VALUE, OK, TOO_FAR
from fastrwr.kernels.numba_ import ARRAY, INTEGER, REAL, chance, device, kernel, tiles
from fastrwr.kernels.numba_.random import uniform
from fastrwr.kernels.numba_.simd import exp, load, pointer, stack, store
from fastrwr.kernels.numba_.tiles import LOWEST_SCORE, SCRATCH, Pointer, all_within
from fastrwr.kernels.selector_layout import (
    ACTIONS,
    BEST,
    CHANCE,
    CHOICE,
    FEATURES,
    HEADER,
    MAX_ACTIONS,
    MEMORY,
    RANDOM,
    TERMS,
)


@device
def _weigh(
    model: Pointer, x: Array, allowed: Array, min_success: float, what: int, weights: Pointer
) -> tuple[int, float]:
    """(the heaviest action, the total weight). The action is K if none is left, and negative on an error."""
    actions, features, published = int(model[ACTIONS]), int(model[FEATURES]), model[TERMS] == 0.0
    if len(x) != features or (len(allowed) != 0 and len(allowed) != actions):
        return BAD_SIZE, 0.0
    if not (all_within(pointer(x, 0), features, -MAX_VALUE, MAX_VALUE) and 0.0 <= min_success <= 1.0):
        return BAD_VALUE, 0.0
    if not published:
        chance.score(model, pointer(x, 0), min_success, what, weights)
    elif min_success or what == CHANCE:
        return BAD_VALUE, 0.0
    else:
        for k in range(0, actions, LANES):
            tile = tiles.component_at(pointer(model, HEADER), k)
            store(weights, k, tiles.score(tile, pointer(x, 0), features, stack(SCRATCH)))
    heaviest, peak = actions, LOWEST_SCORE
    for k in range(actions):
        if len(allowed) and not allowed[k]:
            weights[k] = -math.inf
        if weights[k] > peak:
            heaviest, peak = k, weights[k]
    if published and heaviest == actions:
        return TOO_FAR, 0.0
    if what >= CHANCE:
        return heaviest, 1.0
    for k in range(0, actions, LANES):
        store(weights, k, exp(load(weights, k) - peak))
    mass = 0.0
    for k in range(actions):
        mass += weights[k]
    return heaviest, mass


@kernel()
def prepare(model: Array) -> int:
    if model[TERMS]:
        for k in range(0, int(model[ACTIONS]), LANES):
            chance.refit(pointer(model, 0), chance.tile_at(pointer(model, 0), k))
    else:
        tiles.refresh(pointer(model, HEADER))
    return OK


@kernel(ARRAY, ARRAY, REAL, INTEGER)
def choose(model: Array, x: Array, allowed: Array, min_success: float, explore: int) -> int:
    weights = stack(MAX_ACTIONS)
    heaviest, mass = _weigh(pointer(model, 0), x, allowed, min_success, CHOICE if explore else BEST, weights)
    if explore and 0 <= heaviest < model[ACTIONS]:
        rest = uniform(pointer(model, RANDOM)) * mass
        for k in range(int(model[ACTIONS])):
            rest -= weights[k]
            if rest < 0.0:
                return k
    return int(heaviest)


@kernel(ARRAY, ARRAY, REAL, INTEGER, ARRAY)
def assess(model: Array, x: Array, allowed: Array, min_success: float, what: int, out: Array) -> int:
    if len(out) != model[ACTIONS]:
        return BAD_SIZE
    weights = stack(MAX_ACTIONS)
    heaviest, mass = _weigh(pointer(model, 0), x, allowed, min_success, what, weights)
    if heaviest < 0:
        return int(heaviest)
    for k in range(len(out)):
        out[k] = weights[k] / mass if weights[k] > 0.0 else 0.0
    return OK


@kernel(ARRAY, INTEGER, REAL, ARRAY)
def update(model: Array, x: Array, action: int, reward: float, rewards: Array) -> int:
    actions, shares = int(model[ACTIONS]), stack(MAX_ACTIONS)
    if len(x) != model[FEATURES] or action >= actions or len(rewards) != (actions if action < 0 else 0):
        return BAD_SIZE
    for k in range(actions):
        # Algorithm 2 gives every other action 1 − r. The default reads only what was tried.
        shares[k] = rewards[k] if action < 0 else reward if k == action else 1.0 - reward
    if not (
        all_within(pointer(x, 0), len(x), -MAX_VALUE, MAX_VALUE) and all_within(shares, actions, 0.0, 1.0)
    ):
        return BAD_VALUE
    if not model[TERMS]:
        return int(tiles.learn(pointer(model, HEADER), pointer(x, 0), shares, True, True, model[MEMORY]))
    chance.learn(pointer(model, 0), pointer(x, 0), action, shares)
    return OK
