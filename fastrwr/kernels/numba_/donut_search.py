"""The search for a donut mixture's peak, one start a lane. `csrc/frwr_donut_search.c` is its twin.

`donut` points at a policy's fields, as `donut_layout` describes them. Up to a constant, the density is

    f(v) = Σ_k exp(height_k − a q_k / 2) · (1 − hole · exp(−(b − a) q_k / 2))

where q_k is the squared Mahalanobis distance from component k's mean, a = r_α² and b = r_β².
"""

from __future__ import annotations

from typing import Any, NamedTuple

from numba import types

from fastrwr.kernels import donut_layout as at
from fastrwr.kernels.layout import LANES
from fastrwr.kernels.numba_ import device
from fastrwr.kernels.numba_.simd import (
    _define,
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
    sqrt,
    store,
)
from fastrwr.kernels.numba_.tiles import LOWEST_SCORE, Lanes, Pointer

# A term below e⁻⁴⁰ of the largest counts as zero, which keeps its products clear of slow denormal numbers.
FADED = -40.0
# Log-densities closer than this are equal: rounding, and so the backend, must not decide between them.
MARGIN = 1e-10
# A step may lose this much log-density: one leaves a curved ridge, and the next returns to the crest.
SLACK = 3e-3
# A lane has converged once a step promises less than this.
CONVERGED = 1e-14
FIRST_DAMPING, LEAST_DAMPING = 0.2, 1e-6
TINY = 1e-30


class Problem(NamedTuple):
    """One call's search."""

    joints: int
    active: int  # The components that matter: this many of ORDER.
    seeds: int  # The first of those, which could hold the peak.
    a: float
    b: float
    hole: float
    width: float  # λ


@_define
def plain_loops(_: Any) -> Any:
    """Keep LLVM from unrolling the caller's loops, which are short: that doubles the time to compile."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.function.attributes.add("optsize")
        return context.get_dummy_value()

    return types.none(), generate


@device
def part(donut: Pointer, which: int) -> Pointer:
    return pointer(donut, int(donut[which]))


@device
def triangle(donut: Pointer, joints: int, k: int, which: int) -> Pointer:
    return pointer(
        donut, int(donut[at.TRIANGLES]) + (at.TRIANGLE_COUNT * k + which) * (joints * (joints + 1) >> 1)
    )


@device
def decay(x: Lanes) -> Lanes:
    """eˣ for FADED ≤ x ≤ 0, as a series to the 32nd power: smooth, within 1e-8, half the work of `exp`."""
    x *= 1 / 32
    y = fma(fma(fma(fma(fma(x, 1 / 120, 1 / 24), x, 1 / 6), x, 0.5), x, 1.0), x, 1.0)
    y *= y
    y *= y
    y *= y
    y *= y
    return y * y


@device
def _evaluate(donut: Pointer, problem: Problem) -> tuple[Lanes, Lanes]:
    """(log f, the sum of the terms) at POINT. Leaves each component's TERMS and WHITENED offset."""
    plain_loops()
    joints = problem.joints
    order, heights, means = part(donut, at.ORDER), part(donut, at.HEIGHTS), part(donut, at.MEANS)
    point, offset = part(donut, at.POINT), part(donut, at.SPARE)
    terms, z = part(donut, at.TERMS), part(donut, at.WHITENED)
    peak = narrow(LOWEST_SCORE)
    for n in range(problem.active):
        k = int(order[n])
        row, q = triangle(donut, joints, k, at.WHITENING), narrow(0.0)
        for i in range(joints):
            delta = load(point, LANES * i) - means[k * joints + i]
            store(offset, LANES * i, delta)
            value = delta * row[i]
            for j in range(i):
                value = fma(row[j], load(offset, LANES * j), value)
            store(z, LANES * i, value)
            q = fma(value, value, q)
            row = pointer(row, i + 1)
        exponent = fms(q, 0.5 * problem.a, heights[k])
        store(terms, 2 * LANES * n, exponent)
        store(terms, 2 * LANES * n + LANES, q)
        peak = maximum(exponent, peak)
        z = pointer(z, LANES * joints)
    mass = narrow(0.0)
    for n in range(problem.active):
        exponent, q = load(terms, 2 * LANES * n) - peak, load(terms, 2 * LANES * n + LANES)
        outer = if_greater(exponent, FADED, decay(maximum(exponent, FADED)), 0.0)
        inner = outer * problem.hole * decay(maximum(q * (0.5 * (problem.a - problem.b)), FADED))
        store(terms, 2 * LANES * n, outer)
        store(terms, 2 * LANES * n + LANES, inner)
        mass += outer - inner
    mass = maximum(mass, MARGIN)
    return peak + log(mass), mass


@device
def _differentiate(donut: Pointer, problem: Problem, mass: Lanes) -> None:
    """After `_evaluate`: GRADIENT = ∇f / f, CURVATURE = −∇²f / f, and METRIC, the terms' mean of a Σ⁻¹."""
    plain_loops()
    joints, a, b = problem.joints, problem.a, problem.b
    order, terms, y = part(donut, at.ORDER), part(donut, at.TERMS), part(donut, at.SPARE)
    gradient, curvature, metric = part(donut, at.GRADIENT), part(donut, at.CURVATURE), part(donut, at.METRIC)
    size, scale, zero = joints * (joints + 1) >> 1, 1.0 / mass, narrow(0.0)
    for i in range(size):
        store(gradient, LANES * min(i, joints - 1), zero)
        store(curvature, LANES * i, zero)
        store(metric, LANES * i, zero)
    for n in range(problem.active):
        outer, inner = load(terms, 2 * LANES * n) * scale, load(terms, 2 * LANES * n + LANES) * scale
        if largest(outer) < MARGIN:
            continue
        slope, bend, share = outer * a - inner * b, outer * (a * a) - inner * (b * b), (outer - inner) * a
        k, z = int(order[n]), pointer(part(donut, at.WHITENED), LANES * joints * n)
        whitening, precision = (
            triangle(donut, joints, k, at.WHITENING),
            triangle(donut, joints, k, at.PRECISION),
        )
        start = 0
        for i in range(joints):
            # y = Σ⁻¹ (v − μ), down a column of the whitening.
            value, entry = zero, start + i
            for j in range(i, joints):
                value = fma(whitening[entry], load(z, LANES * j), value)
                entry += j + 1
            store(y, LANES * i, value)
            store(gradient, LANES * i, fms(slope, value, load(gradient, LANES * i)))
            value *= bend
            for j in range(i + 1):
                slot, weight = LANES * (start + j), precision[start + j]
                store(metric, slot, fma(share, weight, load(metric, slot)))
                store(
                    curvature, slot, fms(value, load(y, LANES * j), fma(slope, weight, load(curvature, slot)))
                )
            start += i + 1


@device
def _solve(donut: Pointer, joints: int, damping: Lanes) -> Lanes:
    """TRIAL = the damped Newton step on log f, by L D Lᵀ. Gives 1 where a pivot was negative and was flipped.

    A joint that is not LOOSE gets an inverse pivot of zero, and so keeps the move that TRIAL holds for it.
    """
    plain_loops()
    gradient, curvature, metric = part(donut, at.GRADIENT), part(donut, at.CURVATURE), part(donut, at.METRIC)
    factor, scaled, trial = part(donut, at.FACTOR), part(donut, at.SPARE), part(donut, at.TRIAL)
    indefinite, row = narrow(0.0), 0
    for i in range(joints):
        slope, loose = load(gradient, LANES * i), load(part(donut, at.LOOSE), LANES * i)
        least = damping * load(metric, row + LANES * i)
        pivot, residual = fma(slope, slope, load(curvature, row + LANES * i) + least), slope
        above = 0
        for j in range(i):
            entry = fma(damping, load(metric, row + LANES * j), load(curvature, row + LANES * j))
            entry = fma(slope, load(gradient, LANES * j), entry)
            for m in range(j):
                entry = fms(load(scaled, LANES * m), load(factor, above + LANES * m), entry)
            lower = entry * load(factor, above + LANES * j)
            store(scaled, LANES * j, entry)
            store(factor, row + LANES * j, lower)
            pivot, residual = fms(entry, lower, pivot), fms(entry, load(trial, LANES * j), residual)
            above += LANES * (j + 1)
        indefinite = if_greater(0.0, pivot * loose, 1.0, indefinite)
        inverse = loose / maximum(maximum(pivot, 0.0 - pivot), fma(least, 0.1, TINY))
        store(factor, row + LANES * i, inverse)
        store(trial, LANES * i, if_greater(loose, 0.0, residual * inverse, load(trial, LANES * i)))
        row += LANES * (i + 1)
    for i in range(joints - 1, -1, -1):
        row -= LANES * (i + 1)
        value, entry = load(trial, LANES * i), row + LANES * i
        for j in range(i + 1, joints):
            entry += LANES * j
            value = fms(load(factor, entry), load(trial, LANES * j), value)
        store(trial, LANES * i, value)
    return indefinite


@device
def _pin(donut: Pointer, joints: int, chosen: Lanes) -> Lanes:
    """In the `chosen` lanes, hold the joint that TRIAL first carries out of bounds at that bound.

    Gives 1 where there is one. Clipping the step instead would leave a narrow ridge, and stall at the bound.
    """
    plain_loops()
    point, low, high = part(donut, at.POINT), part(donut, at.LOW), part(donut, at.HIGH)
    trial, loose, shares = part(donut, at.TRIAL), part(donut, at.LOOSE), part(donut, at.SPARE)
    first = narrow(1.0)
    for i in range(joints):
        here, move = load(point, LANES * i), load(trial, LANES * i)
        room, size = if_greater(move, 0.0, high[i] - here, here - low[i]), maximum(move, 0.0 - move)
        share = if_greater(size * chosen * load(loose, LANES * i), room, room / size, 2.0)
        store(shares, LANES * i, share)
        first = minimum(share, first)
    for i in range(joints):
        share, move = load(shares, LANES * i), load(trial, LANES * i)
        store(loose, LANES * i, if_greater(share, first, load(loose, LANES * i), 0.0))
        store(trial, LANES * i, if_greater(share, first, move, move * share))
    return if_greater(1.0, first, 1.0, 0.0)


@device
def _step(donut: Pointer, joints: int, damping: Lanes, accepted: Lanes, solves: float) -> tuple[Lanes, float]:
    """Move POINT on where its last move was `accepted`, else part of the way back.

    Gives the next damping, and the most that any lane still hopes to gain.
    """
    plain_loops()
    gradient, metric, trial = part(donut, at.GRADIENT), part(donut, at.METRIC), part(donut, at.TRIAL)
    point, low, high = part(donut, at.POINT), part(donut, at.LOW), part(donut, at.HIGH)
    # A joint that the gradient presses against its bound stays there.
    for i in range(joints):
        here = load(point, LANES * i)
        room = if_greater(load(gradient, LANES * i), 0.0, high[i] - here, here - low[i])
        store(part(donut, at.LOOSE), LANES * i, if_greater(room, 0.0, 1.0, 0.0))
        store(trial, LANES * i, narrow(0.0))
    used = damping
    while True:
        indefinite = _solve(donut, joints, used) * accepted
        used = if_greater(indefinite, 0.0, fma(used, 3.0, 0.02), used)
        solves -= 1
        if solves <= 0 or largest(indefinite + _pin(donut, joints, accepted - indefinite)) == 0.0:
            break
    gain, length = narrow(0.0), narrow(TINY)
    for i in range(joints):
        value = load(trial, LANES * i)
        product = load(metric, LANES * i) * value * 0.5
        for j in range(i):
            product = fma(load(metric, LANES * j), load(trial, LANES * j), product)
        gain, length = fma(value, load(gradient, LANES * i), gain), fma(value + value, product, length)
        metric = pointer(metric, LANES * (i + 1))
    gain = maximum(gain, 0.0 - gain)
    # A step stays within about one standard deviation, unless it is far down a tail.
    share = sqrt(minimum((gain + 0.7) / length, 1.0))
    origin, step = part(donut, at.ORIGIN), part(donut, at.STEP)
    for i in range(joints):
        slot = LANES * i
        start = if_greater(accepted, 0.0, load(point, slot), load(origin, slot))
        move = if_greater(accepted, 0.0, load(trial, slot) * share, load(step, slot) * 0.35)
        store(origin, slot, start)
        store(step, slot, move)
        store(point, slot, minimum(maximum(start + move, low[i]), high[i]))
    eased = if_greater(1.0, share, used, maximum(used * 0.25, LEAST_DAMPING))
    damping = minimum(if_greater(accepted, 0.0, eased, fma(damping, 3.0, 0.02)), 10.0)
    return damping, largest(if_greater(accepted, indefinite, gain, 1.0))


@device
def lay_grid(donut: Pointer, problem: Problem, group: int, signs: Pointer) -> None:
    """Give each lane a component, whose centre goes in ORIGIN and root in FACTOR, and one half of it."""
    plain_loops()
    joints, origin, factor = problem.joints, part(donut, at.ORIGIN), part(donut, at.FACTOR)
    for lane in range(LANES):
        turn, rank = divmod(group * LANES + lane, problem.seeds)
        k = int(part(donut, at.ORDER)[rank])
        signs[lane] = 1 - 2 * (turn & 1)
        root, centre = triangle(donut, joints, k, at.ROOT), pointer(part(donut, at.CENTRES), k * joints)
        for i in range(joints):
            origin[LANES * i + lane] = centre[i]
        for i in range(joints * (joints + 1) >> 1):
            factor[LANES * i + lane] = root[i]


@device
def _grid_point(donut: Pointer, problem: Problem, index: int, signs: Lanes) -> None:
    """POINT = centre + radius · R u, with u the next unit vector of each lane's sequence."""
    plain_loops()
    joints, phases, strides = problem.joints, part(donut, at.PHASES), part(donut, at.STRIDES)
    point, origin, row = part(donut, at.POINT), part(donut, at.ORIGIN), part(donut, at.FACTOR)
    direction, low, high = part(donut, at.SPARE), part(donut, at.LOW), part(donut, at.HIGH)
    length = narrow(TINY)
    for i in range(joints):
        phase = load(phases, LANES * i) + strides[i]
        phase = if_greater(phase, 0.5, phase - 1.0, phase)
        store(phases, LANES * i, phase)
        if i == 0:
            phase = fma(phase, 0.5, 0.25) * signs
        store(direction, LANES * i, phase)
        length = fma(phase, phase, length)
    radii = pointer(part(donut, at.RADII), 2 * index)
    radius = (radii[0] * problem.width + radii[1] / sqrt(problem.a)) / sqrt(length)
    for i in range(joints):
        value = narrow(0.0)
        for j in range(i + 1):
            value = fma(load(row, LANES * j), load(direction, LANES * j), value)
        store(
            point, LANES * i, minimum(maximum(fma(value, radius, load(origin, LANES * i)), low[i]), high[i])
        )
        row = pointer(row, LANES * (i + 1))


@device
def climb(donut: Pointer, problem: Problem, group: int, points: int, steps: int) -> Lanes:
    """From the best of `points` grid points, or with none from BEST, take Newton steps.

    Leaves the highest point in BEST, and gives its log f.
    """
    plain_loops()
    joints, point, best = problem.joints, part(donut, at.POINT), part(donut, at.BEST)
    signs = pointer(part(donut, at.SCORES), LANES)
    if points:
        lay_grid(donut, problem, group, signs)
    highest, damping = narrow(LOWEST_SCORE), narrow(FIRST_DAMPING)
    solves = donut[at.ROUGH_SOLVES] if points else donut[at.FINE_SOLVES]
    last = points + steps if steps else points - 1
    for index in range(last + 1):
        if index < points:
            _grid_point(donut, problem, index, load(signs, 0))
        elif index == points:
            for i in range(joints):
                store(point, LANES * i, load(best, LANES * i))
        value, mass = _evaluate(donut, problem)
        # Of equals, the grid keeps its first point and the climb its last.
        bar = highest + (MARGIN if index < points else -MARGIN)
        for i in range(joints):
            store(best, LANES * i, if_greater(value, bar, load(point, LANES * i), load(best, LANES * i)))
        highest = maximum(value, highest)
        if points <= index < last:
            _differentiate(donut, problem, mass)
            damping, hope = _step(
                donut, joints, damping, if_greater(highest - SLACK, value, 0.0, 1.0), solves
            )
            if hope < CONVERGED:
                break
    return highest
