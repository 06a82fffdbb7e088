"""The donut policy's kernel. `csrc/frwr_donut.h` documents it."""

from __future__ import annotations

import math

from fastrwr.checks import Array
from fastrwr.kernels import donut_layout as at
from fastrwr.kernels.layout import (
    BAD_SIZE,
    BAD_VALUE,
    COMPONENTS,
    FEATURES,
    INPUTS,
    LANES,
    MAX_VALUE,
    OK,
    RANDOM_SIZE,
    TOO_FAR,
)
from fastrwr.kernels.numba_ import ARRAY, REAL, device, kernel
from fastrwr.kernels.numba_.donut_line import climb_line, tabulate
from fastrwr.kernels.numba_.donut_search import FADED, MARGIN, Problem, climb, part, plain_loops, triangle
from fastrwr.kernels.numba_.random import uniform
from fastrwr.kernels.numba_.simd import (
    exp,
    fma,
    if_greater,
    largest,
    load,
    maximum,
    minimum,
    narrow,
    pointer,
    sqrt,
    stack,
    store,
    total,
)
from fastrwr.kernels.numba_.tiles import (
    LOWEST_SCORE,
    Pointer,
    all_within,
    component_at,
    conditional_mean,
    score,
    tile_size,
)

# A component this far below the strongest, in log-density, is left out; the second gets no lanes of its own.
NEGLIGIBLE, OUTCLASSED = -18.0, -5.0
LANE_LIMIT = 256
# Peaks within this log-density of each other tie.
TIE = 1e-7
# A joint has taken a side once it is this share of its scale from the conditional mean.
DECIDED = 1e-3


@device
def _covers(model: Pointer, donut: Pointer, x: Pointer) -> bool:
    plain_loops()
    inputs, reach = int(model[INPUTS]), part(donut, at.REACH)
    for k in range(int(model[COMPONENTS])):
        component, covered = component_at(model, k), True
        for i in range(inputs):
            covered &= abs(x[i] - component[tile_size(i)]) <= reach[k * inputs + i]
        if covered:
            return True
    return False


@device
def _condition(model: Pointer, donut: Pointer, x: Pointer, joints: int) -> float:
    """Fill WEIGHTS, HEIGHTS, MEANS and MEAN (Eqs. 1, 3 and 5). Gives the best score."""
    plain_loops()
    components, inputs = int(model[COMPONENTS]), int(model[INPUTS])
    weights, heights, means = part(donut, at.WEIGHTS), part(donut, at.HEIGHTS), part(donut, at.MEANS)
    z, spare, scale = part(donut, at.WHITENED), part(donut, at.SPARE), part(donut, at.SCALE)
    peak = LOWEST_SCORE
    for k in range(0, components, LANES):
        tile = component_at(model, k)
        scores = score(tile, x, inputs, z)
        store(heights, k, scores)
        peak = maximum(largest(scores), peak)
        for i in range(joints):
            means_here = conditional_mean(tile, inputs + i, inputs, z) / scale[i]
            store(spare, 0, if_greater(scores, LOWEST_SCORE, means_here, 0.0))
            for lane in range(min(LANES, components - k)):
                means[(k + lane) * joints + i] = spare[lane]
    masses = narrow(0.0)
    for k in range(0, components, LANES):
        exponent = load(heights, k) - peak
        weight = if_greater(exponent, FADED, exp(exponent), 0.0)
        store(weights, k, weight)
        store(heights, k, exponent + load(part(donut, at.LOG_HEIGHTS), k))
        masses += weight
    for k in range(0, components, LANES):
        store(weights, k, load(weights, k) / total(masses))
    for i in range(joints):
        mean = 0.0
        for k in range(components):
            mean += weights[k] * means[k * joints + i]
        part(donut, at.MEAN)[i] = mean
    return peak


@device
def _exploration(donut: Pointer, components: int, joints: int) -> float:
    """ε from the Frobenius norm of the conditional variance (Eqs. 8 and 9)."""
    plain_loops()
    weights, means = part(donut, at.WEIGHTS), part(donut, at.MEANS)
    mean, unit = part(donut, at.MEAN), part(donut, at.UNIT)
    squares, entry = 0.0, 0
    for i in range(joints):
        for j in range(i + 1):
            variance = 0.0
            for k in range(components):
                spread = weights[k] * (means[k * joints + i] - mean[i]) * (means[k * joints + j] - mean[j])
                variance += weights[k] * triangle(donut, joints, k, at.COVARIANCE)[entry] + spread
            variance *= unit[i] * unit[j]
            squares += variance * variance * (1 if i == j else 2)
            entry += 1
    return float(1.0 - 1.0 / (1.0 + sqrt(squares)))


@device
def _frame(donut: Pointer, joints: int) -> None:
    """Fill LOW, HIGH, NEAR and PHASES from the bounds and the state."""
    plain_loops()
    for i in range(joints):
        scale, side, mean = part(donut, at.SCALE)[i], part(donut, at.SIDES)[i], part(donut, at.MEAN)[i]
        low, high = part(donut, at.LOWER)[i] / scale, part(donut, at.UPPER)[i] / scale
        middle = minimum(maximum(mean, low), high)
        low, high = if_greater(side, 0.0, middle, low), if_greater(0.0, side, middle, high)
        part(donut, at.LOW)[i], part(donut, at.HIGH)[i] = low, high
        phase = uniform(part(donut, at.RANDOM)) - 0.5
        near = middle + phase
        if part(donut, at.STARTED)[0]:
            near = part(donut, at.PREVIOUS)[i] + (0.0 if donut[at.PUBLISHED] else middle)
            near = minimum(maximum(near, low), high)
        part(donut, at.NEAR)[i] = near
        for lane in range(LANES):
            part(donut, at.PHASES)[LANES * i + lane] = phase
            phase += part(donut, at.LANE_STRIDES)[i]
            phase = if_greater(phase, 0.5, phase - 1.0, phase)


@device
def _centre(donut: Pointer, joints: int, k: int) -> float:
    """Put CENTRES[k] near the likeliest point within the bounds, by coordinate descent. Gives its q."""
    plain_loops()
    mean, centre = pointer(part(donut, at.MEANS), k * joints), pointer(part(donut, at.CENTRES), k * joints)
    low, high, precision = part(donut, at.LOW), part(donut, at.HIGH), triangle(donut, joints, k, at.PRECISION)
    outside = False
    for i in range(joints):
        centre[i] = minimum(maximum(mean[i], low[i]), high[i])
        outside |= centre[i] != mean[i]
    if not outside:
        return 0.0
    for _ in range(3):
        for i in range(joints):
            pull = 0.0
            for j in range(joints):
                row = max(i, j)
                pull += precision[(row * (row + 1) >> 1) + i + j - row] * (centre[j] - mean[j])
            centre[i] = minimum(maximum(centre[i] - pull / precision[i * (i + 3) >> 1], low[i]), high[i])
    whitening, q = triangle(donut, joints, k, at.WHITENING), 0.0
    for i in range(joints):
        value = 0.0
        for j in range(i + 1):
            value += whitening[(i * (i + 1) >> 1) + j] * (centre[j] - mean[j])
        q += value * value
    return q


@device
def _pose(donut: Pointer, components: int, joints: int, exploration: float) -> Problem:
    """Shape the donuts, and ORDER the components that matter. Heights become relative to the strongest."""
    plain_loops()
    alpha = donut[at.ALPHA_AT_0] + exploration * (donut[at.ALPHA_AT_1] - donut[at.ALPHA_AT_0])
    beta = donut[at.BETA_AT_0] + exploration * (donut[at.BETA_AT_1] - donut[at.BETA_AT_0])
    a, b, hole = alpha * alpha, beta * beta, 1.0 - 1.0 / donut[at.GAMMA]
    for _ in range(joints):
        hole *= beta / alpha
    rise = math.log(hole * b / a)
    width = sqrt(2.0 * rise / (b - a)) if rise > MARGIN else 0.0
    heights, strengths, order = part(donut, at.HEIGHTS), part(donut, at.STRENGTHS), part(donut, at.ORDER)
    strongest = LOWEST_SCORE
    for k in range(components):
        if heights[k] - strongest > NEGLIGIBLE:
            strengths[k] = heights[k] - 0.5 * a * _centre(donut, joints, k)
            strongest = maximum(strengths[k], strongest)
    active = seeds = 0
    for k in range(components):
        heights[k] -= strongest
        if heights[k] > NEGLIGIBLE:
            rank = active
            while rank and strengths[k] > strengths[int(order[rank - 1])] + MARGIN:
                order[rank] = order[rank - 1]
                rank -= 1
            order[rank] = k
            active += 1
    for rank in range(active):
        if heights[int(order[rank])] > OUTCLASSED and strongest > LOWEST_SCORE:
            seeds = rank + 1
    return Problem(joints, active, seeds, a, b, minimum(hole, 1.0), width)


@device
def _search(donut: Pointer, problem: Problem) -> int:
    """Climb from every lane's grid, then further from the best. Gives the winning lane of BEST, or −1.

    After the first call, the first finalist is the previous answer.
    """
    plain_loops()
    joints, started = problem.joints, int(part(donut, at.STARTED)[0])
    best, finalists = part(donut, at.BEST), part(donut, at.FINALISTS)
    scores, near = part(donut, at.SCORES), part(donut, at.NEAR)
    lanes = maximum(donut[at.BUDGET] / (problem.active + 3), donut[at.LEAST_LANES] * problem.seeds)
    lanes = minimum(minimum(lanes, donut[at.MOST_LANES] * problem.seeds), LANE_LIMIT)
    groups = (int(lanes) + LANES - 1) // LANES
    if joints == 1:
        tabulate(donut, problem)
    store(scores, 0, narrow(LOWEST_SCORE))
    for i in range(joints):
        store(finalists, LANES * i, narrow(near[i]))
    for group in range(groups + 1):
        points, steps = int(donut[at.GRID_POINTS]), int(donut[at.ROUGH_STEPS])
        if group == groups:
            points, steps = 0, int(donut[at.FINE_STEPS])
            for i in range(joints):
                store(best, LANES * i, load(finalists, LANES * i))
        if joints == 1:
            heights = climb_line(donut, problem, group, points, steps)
        else:
            heights = climb(donut, problem, group, points, steps)
        distance = narrow(0.0)
        for i in range(joints):
            offset = load(best, LANES * i) - near[i]
            distance = fma(offset, offset, distance)
        store(scores, LANES, heights - TIE + TIE / (sqrt(distance) + 1.0))
        for lane in range(LANES if points else 0):
            worst = started
            for rival in range(started + 1, LANES):
                if scores[rival] < scores[worst] - MARGIN:
                    worst = rival
            if scores[LANES + lane] > scores[worst] + MARGIN:
                scores[worst] = scores[LANES + lane]
                for i in range(joints):
                    finalists[LANES * i + worst] = best[LANES * i + lane]
    scores, winner = pointer(scores, LANES), 0
    scores[0] += started * donut[at.LOYALTY]
    for lane in range(1, LANES):
        if scores[lane] > scores[winner] + MARGIN:
            winner = lane
    return winner if scores[winner] > LOWEST_SCORE else -1


@device
def _answer(donut: Pointer, joints: int, winner: int, out: Pointer) -> None:
    """Remember the winner, and write it in the user's units."""
    plain_loops()
    part(donut, at.STARTED)[0] = 1.0
    for i in range(joints):
        value, sides = part(donut, at.BEST)[LANES * i + winner], part(donut, at.SIDES)
        out[i] = minimum(
            maximum(value * part(donut, at.SCALE)[i], part(donut, at.LOWER)[i]), part(donut, at.UPPER)[i]
        )
        if not donut[at.PUBLISHED]:
            value -= minimum(
                maximum(part(donut, at.MEAN)[i], part(donut, at.LOW)[i]), part(donut, at.HIGH)[i]
            )
            if abs(value) > DECIDED:
                sides[i] = if_greater(value, 0.0, 1.0, -1.0)
        part(donut, at.PREVIOUS)[i] = value


@kernel(ARRAY, REAL, ARRAY)
def velocity(model: Array, position: Array, exploration: float, out: Array) -> int:
    plain_loops()
    mixture, x = pointer(model, 0), pointer(position, 0)
    components, inputs = int(mixture[COMPONENTS]), int(mixture[INPUTS])
    joints = int(mixture[FEATURES]) - inputs
    if len(position) != inputs or len(out) != joints:
        return BAD_SIZE
    if not (all_within(x, inputs, -MAX_VALUE, MAX_VALUE) and exploration <= 1.0):
        return BAD_VALUE
    # The fields follow the last tile.
    donut = component_at(mixture, (components + LANES - 1) // LANES * LANES)
    if not (donut[at.PUBLISHED] or _covers(mixture, donut, x)):
        for i in range(joints):
            pointer(out, 0)[i] = 0.0
        return OK
    if _condition(mixture, donut, x, joints) <= LOWEST_SCORE:
        return TOO_FAR
    if exploration < 0.0:
        exploration = _exploration(donut, components, joints)
    random, kept = part(donut, at.RANDOM), stack(RANDOM_SIZE)
    for word in range(RANDOM_SIZE):
        kept[word] = random[word]
    _frame(donut, joints)
    problem = _pose(donut, components, joints, exploration)
    winner = _search(donut, problem) if problem.seeds else -1
    if winner < 0:
        for word in range(RANDOM_SIZE):
            random[word] = kept[word]
        return TOO_FAR
    _answer(donut, joints, winner, pointer(out, 0))
    return OK
