"""The one-sample kernels of a mixture and a regressor. `csrc/frwr_mixture.h` documents each."""

from __future__ import annotations

import math

from fastrwr.checks import Array
from fastrwr.kernels.layout import (
    BAD_SIZE,
    BAD_VALUE,
    COMPONENTS,
    FEATURES,
    INPUTS,
    LANES,
    LOG_TOTAL,
    MAX_COMPONENTS,
    MAX_VALUE,
    OK,
    TOO_FAR,
)
from fastrwr.kernels.numba_ import ARRAY, kernel
from fastrwr.kernels.numba_.simd import (
    exp,
    fma,
    if_greater,
    largest,
    load,
    maximum,
    narrow,
    pointer,
    stack,
    store,
    total,
)
from fastrwr.kernels.numba_.tiles import (
    LOWEST_SCORE,
    SCRATCH,
    all_within,
    component_at,
    conditional_mean,
    learn,
    normaliser,
    refresh,
    score,
)


@kernel()
def prepare(model: Array) -> int:
    refresh(pointer(model, 0))
    return OK


@kernel(ARRAY)
def log_density(model: Array, x: Array) -> float:
    """NaN stands for every error status."""
    if len(x) != model[INPUTS]:
        return math.nan
    status, peak, mass = normaliser(pointer(model, 0), pointer(x, 0), stack(SCRATCH))
    return float(peak + math.log(mass) - model[LOG_TOTAL]) if status == OK else math.nan


@kernel(ARRAY, ARRAY)
def responsibilities(model: Array, x: Array, out: Array) -> int:
    components, inputs = int(model[COMPONENTS]), int(model[INPUTS])
    if len(x) != inputs or len(out) != components:
        return BAD_SIZE
    if not all_within(pointer(x, 0), inputs, -MAX_VALUE, MAX_VALUE):
        return BAD_VALUE
    z, shares = stack(SCRATCH), stack(MAX_COMPONENTS)
    peaks, masses = narrow(-math.inf), narrow(0.0)
    for k in range(0, components, LANES):
        scores = score(component_at(pointer(model, 0), k), pointer(x, 0), inputs, z)
        store(shares, k, scores)
        peaks = maximum(scores, peaks)
    peak = largest(peaks)
    if peak <= LOWEST_SCORE:
        return TOO_FAR
    for k in range(0, components, LANES):
        store(shares, k, exp(load(shares, k) - peak))
        masses += load(shares, k)
    scale = 1.0 / total(masses)
    for k in range(components):
        out[k] = shares[k] * scale
    return OK


@kernel(ARRAY, ARRAY)
def update(model: Array, x: Array, rewards: Array) -> int:
    if len(x) != model[FEATURES] or (len(rewards) != 0 and len(rewards) != model[COMPONENTS]):
        return BAD_SIZE
    return int(learn(pointer(model, 0), pointer(x, 0), pointer(rewards, 0), len(rewards) != 0, False, 0.0))


@kernel(ARRAY, ARRAY)
def regress(model: Array, x: Array, out: Array) -> int:
    inputs = int(model[INPUTS])
    outputs = int(model[FEATURES]) - inputs
    count = len(x) // inputs
    if len(x) != count * inputs or len(out) != count * outputs:
        return BAD_SIZE
    z, sums = stack(SCRATCH), stack(SCRATCH)
    for sample in range(count):
        given = pointer(x, sample * inputs)
        if not all_within(given, inputs, -MAX_VALUE, MAX_VALUE):
            return BAD_VALUE
        peak, masses = LOWEST_SCORE, narrow(0.0)
        for i in range(outputs):
            store(sums, LANES * i, masses)
        for k in range(0, int(model[COMPONENTS]), LANES):
            tile = component_at(pointer(model, 0), k)
            scores = score(tile, given, inputs, z)
            # The sums so far are relative to the best score so far.
            previous, peak = peak, max(peak, largest(scores))
            keep, weights = exp(previous - peak), exp(scores - peak)
            masses = fma(masses, keep, weights)
            for i in range(outputs):
                term = if_greater(weights, 0.0, weights * conditional_mean(tile, inputs + i, inputs, z), 0.0)
                store(sums, LANES * i, fma(load(sums, LANES * i), keep, term))
        if peak <= LOWEST_SCORE:
            return TOO_FAR
        scale = 1.0 / total(masses)
        for i in range(outputs):
            out[sample * outputs + i] = total(load(sums, LANES * i)) * scale
    return OK
