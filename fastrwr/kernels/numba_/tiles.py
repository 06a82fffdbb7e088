"""A packed mixture, one tile of components at a time: what the one-sample kernels are made of.

`model` is a pointer to a mixture laid out as `layout` describes, which may lie inside a larger model.
"""

from __future__ import annotations

import math
from typing import Any, TypeAlias

from fastrwr.kernels import layout
from fastrwr.kernels.layout import (
    BAD_VALUE,
    COMPONENTS,
    CONSTANT,
    COUNT,
    FEATURES,
    FLOORS,
    INPUTS,
    LANES,
    LOG_TOTAL,
    MAX_FEATURES,
    MAX_VALUE,
    MIN_WEIGHT,
    OK,
    ROWS,
    TOO_FAR,
)
from fastrwr.kernels.numba_ import device
from fastrwr.kernels.numba_.simd import (
    exp,
    fma,
    fms,
    if_greater,
    largest,
    load,
    log,
    maximum,
    minimum,
    narrow,
    pointer,
    stack,
    store,
    total,
)

Pointer: TypeAlias = Any
Lanes: TypeAlias = Any

SCRATCH = LANES * MAX_FEATURES  # One vector a feature.
LOG_TWO_PI = math.log(2 * math.pi)
# A sample whose best score is lower than this is too far away to be told apart from overflow.
LOWEST_SCORE = -1e200
# Forgetting leaves each component this share of the memory, so that it can still come back.
LEAST_SHARE = 1e-6

first_tile = device(layout.first_tile)
tile_size = device(layout.tile_size)


@device
def component_at(model: Pointer, k: int) -> Pointer:
    """Component k's first field; the next is `LANES` further. For k a multiple of `LANES`, its tile."""
    features = int(model[FEATURES])
    return pointer(model, first_tile(features) + k // LANES * tile_size(features) + k % LANES)


@device
def all_within(values: Pointer, size: int, low: float, high: float) -> bool:
    """False if any value is outside [low, high] or NaN."""
    for i in range(size):  # noqa: SIM110 (Numba compiles no generators)
        if not low <= values[i] <= high:
            return False
    return True


@device
def score(tile: Pointer, x: Pointer, inputs: int, z: Pointer) -> Lanes:
    """log(count · N(x)) for each lane. Leaves L⁻¹(x − μ) in `z`, one vector a feature."""
    distance = narrow(0.0)
    row = pointer(tile, ROWS)
    for i in range(inputs):
        residual = x[i] - load(row, 0)
        for j in range(i):
            residual = fms(load(row, LANES * (j + 1)), load(z, LANES * j), residual)
        store(z, LANES * i, residual)
        distance = fma(residual * load(row, LANES * (i + 2)), residual, distance)
        row = pointer(row, LANES * (i + 3))
    # A distance that overflowed into NaN is as far as can be.
    return maximum(fms(distance, 0.5, load(tile, CONSTANT)), -math.inf)


@device
def conditional_mean(tile: Pointer, feature: int, inputs: int, z: Pointer) -> Lanes:
    """Each lane's mean of an output `feature`, given the sample that `score` left in `z`."""
    row = pointer(tile, tile_size(feature))
    mean = load(row, 0)
    for j in range(inputs):
        mean = fma(load(row, LANES * (j + 1)), load(z, LANES * j), mean)
    return mean


@device
def normaliser(model: Pointer, x: Pointer, z: Pointer) -> tuple[int, float, float]:
    """(status, peak, mass): a component's responsibility is exp(score − peak) / mass."""
    inputs = int(model[INPUTS])
    if not all_within(x, inputs, -MAX_VALUE, MAX_VALUE):
        return BAD_VALUE, 0.0, 0.0
    peaks, masses = score(component_at(model, 0), x, inputs, z), narrow(1.0)
    for k in range(LANES, int(model[COMPONENTS]), LANES):
        scores = score(component_at(model, k), x, inputs, z)
        ratio = exp(minimum(scores, peaks) - maximum(scores, peaks))
        masses = if_greater(scores, peaks, fma(masses, ratio, 1.0), masses + ratio)
        peaks = maximum(scores, peaks)
    peak = largest(peaks)
    return OK if peak > LOWEST_SCORE else TOO_FAR, peak, total(masses * exp(peaks - peak))


@device
def refresh(model: Pointer) -> None:
    """Recompute what derives from the counts and pivots."""
    inputs = int(model[INPUTS])
    counts = narrow(0.0)
    for k in range(0, int(model[COMPONENTS]), LANES):
        tile = component_at(model, k)
        log_volume = narrow(inputs * LOG_TWO_PI)
        for i in range(int(model[FEATURES])):
            slot = pointer(tile, tile_size(i + 1) - 2 * LANES)
            store(slot, LANES, 1.0 / load(slot, 0))
            if i < inputs:
                log_volume += log(load(slot, 0))
        count = load(tile, COUNT)
        store(tile, CONSTANT, if_greater(count, 1e-300, fms(log_volume, 0.5, log(count)), -math.inf))
        counts += count
    model[LOG_TOTAL] = log(total(counts))


@device
def _rank_one(tile: Pointer, x: Pointer, weight: Lanes, published: bool, model: Pointer, z: Pointer) -> None:
    """Σ ← N/(N + w) · (Σ + α δδᵀ) on the factors (Gill, Golub, Murray and Saunders, method C1)."""
    gains = stack(SCRATCH)
    count = load(tile, COUNT)
    store(tile, COUNT, count + weight)
    count = if_greater(weight, 0.0, maximum(count, weight * MIN_WEIGHT), 1.0)
    step, keep = weight / (count + weight), count / (count + weight)
    # Colomé et al., Eq. 17, has α = w/N; the batch estimate has w/(N + w).
    alpha = weight / count if published else step
    row = pointer(tile, ROWS)
    for i in range(int(model[FEATURES])):
        residual = if_greater(weight, 0.0, x[i] - load(row, 0), 0.0)
        store(row, 0, fma(step, residual, load(row, 0)))
        for j in range(i):
            lower = load(row, LANES * (j + 1))
            residual = fms(lower, load(z, LANES * j), residual)
            store(row, LANES * (j + 1), fma(load(gains, LANES * j), residual, lower))
        before = load(row, LANES * (i + 1))
        after = fma(alpha * residual, residual, before)
        alpha /= after
        store(z, LANES * i, residual)
        store(gains, LANES * i, alpha * residual)
        alpha *= before
        store(row, LANES * (i + 1), maximum(keep * after, model[FLOORS + i]))
        row = pointer(row, LANES * (i + 3))


@device
def learn(
    model: Pointer, x: Pointer, rewards: Pointer, rewarded: bool, published: bool, memory: float
) -> int:
    """Add one sample to each component, weighted by its responsibility and, if `rewarded`, its reward.

    A positive `memory` then scales the counts down to that total.
    """
    components = int(model[COMPONENTS])
    z, factors = stack(SCRATCH), stack(LANES)
    # Responsibilities come from the model before any component moves (Colomé et al., Eq. 16).
    status, peak, mass = normaliser(model, x, z)
    if status != OK or (rewarded and not all_within(rewards, components, 0.0, 1.0)):
        return int(status or BAD_VALUE)
    counts = narrow(0.0)
    for k in range(0, components, LANES):
        tile = component_at(model, k)
        weight = exp(score(tile, x, int(model[INPUTS]), z) - peak) / mass
        if rewarded:
            for lane in range(LANES):
                factors[lane] = rewards[min(k + lane, components - 1)]
            weight *= load(factors, 0)
        if largest(weight) > MIN_WEIGHT:
            _rank_one(tile, x, if_greater(weight, MIN_WEIGHT, weight, 0.0), published, model, z)
        counts += load(tile, COUNT)
    if 0.0 < memory < total(counts):
        for k in range(components):
            slot = component_at(model, k)
            slot[COUNT] = max(slot[COUNT] * (memory / total(counts)), memory * LEAST_SHARE / components)
    refresh(model)
    return OK
