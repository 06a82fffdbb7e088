"""The batch kernels: densities and both steps of EM. `csrc/frwr_batch.h` documents each.

Samples are transposed into blocks, so that a vector holds one feature of `BLOCK` samples.
"""

from __future__ import annotations

import math

from fastrwr.checks import Array
from fastrwr.kernels import layout
from fastrwr.kernels.layout import (
    BAD_SIZE,
    BAD_VALUE,
    BLOCK,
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
from fastrwr.kernels.numba_ import ARRAY, device, kernel, mixture
from fastrwr.kernels.numba_.simd import (
    aligned,
    dot,
    exp,
    fma,
    fms,
    gather,
    half,
    if_greater,
    load,
    load_half,
    load_wide,
    log,
    maximum,
    narrow,
    pointer,
    stack,
    store,
    total,
    wide,
)
from fastrwr.kernels.numba_.tiles import LOWEST_SCORE, Lanes, Pointer, component_at, refresh, tile_size

# A component with a smaller share of the total weight has emptied.
EMPTY_SHARE = 1e-14
# The least pivot, relative to the second moment that it is taken from: below it, rounding takes over.
LEAST_PIVOT = 1e-12

_PAST_MAX_SQUARE = math.nextafter(MAX_VALUE * MAX_VALUE, math.inf)

moment_count = device(layout.moment_count)
work_size = device(layout.work_size)
_regress = mixture.regress.inlined


@device
def _score_half(component: Pointer, inputs: int, columns: Pointer, z: Pointer) -> Lanes:
    """log(count · N(x)) for half a block.

    Two rows of L go at a time, so that each loaded vector is used twice and all stay in 16 registers.
    """
    distance = half(0.0)
    row = pointer(component, ROWS)
    for i in range(0, inputs - 1, 2):
        below = pointer(row, LANES * (i + 3))
        first = load_half(columns, BLOCK * i) - row[0]
        second = load_half(columns, BLOCK * (i + 1)) - below[0]
        for j in range(i):
            known = load_half(z, BLOCK * j)
            first = fms(row[LANES * (j + 1)], known, first)
            second = fms(below[LANES * (j + 1)], known, second)
        second = fms(below[LANES * (i + 1)], first, second)
        store(z, BLOCK * i, first)
        store(z, BLOCK * (i + 1), second)
        distance = fma(first * first, row[LANES * (i + 2)], distance)
        distance = fma(second * second, below[LANES * (i + 3)], distance)
        row = pointer(below, LANES * (i + 4))
    if inputs % 2:
        last = load_half(columns, BLOCK * (inputs - 1)) - row[0]
        for j in range(inputs - 1):
            last = fms(row[LANES * (j + 1)], load_half(z, BLOCK * j), last)
        distance = fma(last * last, row[LANES * (inputs + 1)], distance)
    return fms(distance, 0.5, component[CONSTANT])


@device
def _score_block(model: Pointer, samples: Pointer, count: int, work: Pointer) -> tuple[int, Lanes]:
    """(status, log-densities) of up to `BLOCK` samples. Spare lanes repeat the last sample.

    Leaves in `work`: the transposed samples, scratch, exp(score − peak) for each component, and their sum.
    """
    components, inputs = int(model[COMPONENTS]), int(model[INPUTS])
    z, shares = pointer(work, BLOCK * inputs), pointer(work, 2 * BLOCK * inputs)
    faults = narrow(0.0)
    for lane in range(0, BLOCK, LANES):
        a, b = min(lane, count - 1) * inputs, min(lane + 1, count - 1) * inputs
        c, d = min(lane + 2, count - 1) * inputs, min(lane + 3, count - 1) * inputs
        for i in range(inputs):
            column = gather(samples[a + i], samples[b + i], samples[c + i], samples[d + i])
            store(work, BLOCK * i + lane, column)
            faults = if_greater(_PAST_MAX_SQUARE, column * column, faults, 1.0)
    if total(faults) != 0.0:
        return BAD_VALUE, wide(0.0)
    for k in range(components):
        for lane in range(0, BLOCK, BLOCK // 2):
            scores = _score_half(component_at(model, k), inputs, pointer(work, lane), pointer(z, lane))
            store(shares, BLOCK * k + lane, scores)
    peaks = wide(LOWEST_SCORE)
    for k in range(components):
        peaks = maximum(load_wide(shares, BLOCK * k), peaks)
    store(z, 0, peaks)
    for lane in range(0, BLOCK, BLOCK // 2):
        sums = half(0.0)
        for k in range(components):
            share = exp(load_half(shares, BLOCK * k + lane) - load_half(z, lane))
            store(shares, BLOCK * k + lane, share)
            sums += share
        store(shares, BLOCK * components + lane, sums)
    masses = load_wide(shares, BLOCK * components)
    status = TOO_FAR if total(if_greater(peaks, LOWEST_SCORE, 0.0, 1.0)) else OK
    return status, peaks + log(masses) - model[LOG_TOTAL]


@kernel(ARRAY, ARRAY, ARRAY, ARRAY, nogil=True)
def evaluate(model: Array, x: Array, log_densities: Array, shares: Array, work: Array) -> int:
    components, inputs = int(model[COMPONENTS]), int(model[INPUTS])
    count = len(x) // inputs
    if (
        len(x) != count * inputs
        or (len(log_densities) != 0 and len(log_densities) != count)
        or (len(shares) != 0 and len(shares) != count * components)
        or len(work) < work_size(components, inputs, 0)
    ):
        return BAD_SIZE
    block, spill = aligned(work, 0), stack(BLOCK)
    found = pointer(block, 2 * BLOCK * inputs)
    for start in range(0, count, BLOCK):
        size = min(BLOCK, count - start)
        status, densities = _score_block(pointer(model, 0), pointer(x, start * inputs), size, block)
        if status != OK:
            return int(status)
        if len(log_densities):
            store(spill, 0, densities)
            target = pointer(log_densities, start)
            for lane in range(size):
                target[lane] = spill[lane]
        if len(shares):
            store(spill, 0, 1.0 / load_wide(found, BLOCK * components))
            for lane in range(size):
                target, scale = pointer(shares, (start + lane) * components), spill[lane]
                for k in range(components):
                    target[k] = found[BLOCK * k + lane] * scale
    return OK


@kernel(ARRAY, ARRAY, nogil=True)
def regress(model: Array, x: Array, out: Array) -> int:
    return int(_regress(model, x, out))


@device
def _add_moments(component: Pointer, features: int, weights: Lanes, block: Pointer, sums: Pointer) -> None:
    """Add a block's weighted moments about the component's mean to `sums`, a narrow vector each."""
    deltas = pointer(block, BLOCK * features)
    for i in range(features):
        store(deltas, BLOCK * i, load_wide(block, BLOCK * i) - component[tile_size(i)])
    store(sums, 0, dot(weights, wide(1.0), load(sums, 0)))
    for i in range(features):
        row = pointer(sums, LANES * moment_count(i))
        weighted = weights * load_wide(deltas, BLOCK * i)
        store(row, 0, dot(weighted, wide(1.0), load(row, 0)))
        for j in range(i + 1):
            slot = LANES * (j + 1)
            store(row, slot, dot(weighted, load_wide(deltas, BLOCK * j), load(row, slot)))


@kernel(ARRAY, ARRAY, ARRAY, ARRAY, ARRAY, nogil=True)
def accumulate(model: Array, x: Array, weights: Array, rewards: Array, moments: Array, work: Array) -> int:
    components, features = int(model[COMPONENTS]), int(model[FEATURES])
    count, each = len(x) // features, moment_count(features)
    if (
        len(x) != count * features
        or model[INPUTS] != features
        or (len(weights) != 0 and len(weights) != count)
        or (len(rewards) != 0 and len(rewards) != count * components)
        or len(moments) != 1 + components * each
        or len(work) < work_size(components, features, len(moments))
    ):
        return BAD_SIZE
    block, scales, factors = aligned(work, 0), stack(BLOCK), stack(BLOCK)
    shares = pointer(block, 2 * BLOCK * features)
    sums = pointer(shares, BLOCK * (components + 1))
    for i in range(LANES * components * each):
        sums[i] = 0.0
    likelihood = 0.0
    for start in range(0, count, BLOCK):
        size = min(BLOCK, count - start)
        status, densities = _score_block(pointer(model, 0), pointer(x, start * features), size, block)
        if status != OK:
            return int(status)
        store(scales, 0, wide(0.0))
        for lane in range(size):
            scales[lane] = weights[start + lane] if len(weights) else 1.0
        likelihood += total(densities * load_wide(scales, 0))
        store(scales, 0, load_wide(scales, 0) / load_wide(shares, BLOCK * components))
        for k in range(components):
            share = load_wide(shares, BLOCK * k)
            if len(rewards):
                for lane in range(BLOCK):
                    factors[lane] = rewards[(start + min(lane, size - 1)) * components + k]
                share *= load_wide(factors, 0)
            share = if_greater(share, MIN_WEIGHT, share, 0.0) * load_wide(scales, 0)
            if total(share) > 0.0:
                target = pointer(sums, LANES * k * each)
                _add_moments(component_at(pointer(model, 0), k), features, share, block, target)
    moments[0] += likelihood
    for i in range(components * each):
        moments[i + 1] += total(load(sums, LANES * i))
    return OK


@kernel(ARRAY)
def maximise(model: Array, moments: Array) -> int:
    components, features = int(model[COMPONENTS]), int(model[FEATURES])
    each = moment_count(features)
    if len(moments) != 1 + components * each:
        return BAD_SIZE
    weight = 0.0
    for k in range(components):
        weight += moments[1 + k * each]
    if not 0.0 < weight < math.inf:
        return BAD_VALUE
    shifts, scaled = stack(MAX_FEATURES), stack(MAX_FEATURES)
    emptied = 0
    for k in range(components):
        component, sums = component_at(pointer(model, 0), k), pointer(moments, 1 + k * each)
        if sums[0] < EMPTY_SHARE * weight:
            component[COUNT] = 0.0
            emptied += 1
            continue
        component[COUNT], scale = sums[0], 1.0 / sums[0]
        for i in range(features):
            row, second = pointer(component, tile_size(i)), pointer(sums, moment_count(i) + 1)
            shifts[i] = sums[moment_count(i)] * scale
            row[0] += shifts[i]
            pivot = second[i] * scale - shifts[i] * shifts[i]
            for j in range(i):
                above = pointer(component, tile_size(j))
                entry = second[j] * scale - shifts[i] * shifts[j]
                for m in range(j):
                    entry -= scaled[m] * above[LANES * (m + 1)]
                scaled[j], row[LANES * (j + 1)] = entry, entry / above[LANES * (j + 1)]
                pivot -= entry * row[LANES * (j + 1)]
            row[LANES * (i + 1)] = max(pivot, LEAST_PIVOT * second[i] * scale, model[FLOORS + i])
    refresh(pointer(model, 0))
    return emptied
