"""The search for a donut mixture's peak with one joint. `csrc/frwr_donut_line.c` is its twin.

On a line the likeliest point of each component within the bounds is known exactly, so no term exceeds 1 and
the sum needs no rescaling. There are no matrices either, and a lane's whole state fits in registers.
"""

from __future__ import annotations

from fastrwr.kernels import donut_layout as at
from fastrwr.kernels.layout import LANES
from fastrwr.kernels.numba_ import device
from fastrwr.kernels.numba_.donut_search import (
    CONVERGED,
    FADED,
    MARGIN,
    TINY,
    Problem,
    decay,
    lay_grid,
    part,
    plain_loops,
    triangle,
)
from fastrwr.kernels.numba_.simd import (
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
from fastrwr.kernels.numba_.tiles import Lanes, Pointer

# At d from its CENTRE, a component's outer Gaussian is exp(LEVEL + SLOPE d + BEND d²). Its mean has log TOP.
CENTRE, LEVEL, SLOPE, BEND, TOP, TERM_SIZE = range(6)


@device
def tabulate(donut: Pointer, problem: Problem) -> None:
    """Fill TERMS with the constants of each component that matters."""
    plain_loops()
    order, strengths = part(donut, at.ORDER), part(donut, at.STRENGTHS)
    for n in range(problem.active):
        k, term = int(order[n]), pointer(part(donut, at.TERMS), TERM_SIZE * n)
        centre, bend = part(donut, at.CENTRES)[k], -0.5 * problem.a * triangle(donut, 1, k, at.PRECISION)[0]
        term[CENTRE], term[LEVEL] = centre, strengths[k] - strengths[int(order[0])]
        term[SLOPE], term[BEND] = 2.0 * bend * (centre - part(donut, at.MEANS)[k]), bend
        term[TOP] = part(donut, at.HEIGHTS)[k]


@device
def _rough_decay(x: Lanes) -> Lanes:
    """eˣ for x ≤ 0, to within 1e-3."""
    x = maximum(x, -16.0)
    y = fma(fma(x, 1 / 512, 1 / 16), x, 1.0)
    y *= y
    y *= y
    y *= y
    return y * y


@device
def _estimate(term: Pointer, problem: Problem, point: Lanes) -> Lanes:
    """f at `point`, near enough to choose among a lane's grid points."""
    plain_loops()
    excess, value = problem.b / problem.a - 1.0, narrow(0.0)
    for _ in range(problem.active):
        offset = point - term[CENTRE]
        exponent = fma(fma(offset, term[BEND], term[SLOPE]), offset, term[LEVEL])
        kept = fms(_rough_decay((exponent - term[TOP]) * excess), problem.hole, 1.0)
        value, term = fma(_rough_decay(exponent), kept, value), pointer(term, TERM_SIZE)
    return value


@device
def _evaluate(term: Pointer, problem: Problem, point: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """f, f′ and f″ at `point`, and the terms' sum of BEND, which gives the width of the hills there."""
    plain_loops()
    excess = problem.b / problem.a - 1.0
    value = first = second = bends = narrow(0.0)
    for _ in range(problem.active):
        offset = point - term[CENTRE]
        chord = fma(offset, term[BEND], term[SLOPE])
        exponent = fma(chord, offset, term[LEVEL])
        outer = if_greater(exponent, FADED, decay(maximum(exponent, FADED)), 0.0)
        inner = outer * problem.hole * decay(maximum((exponent - term[TOP]) * excess, FADED))
        slope, kept = fma(offset, term[BEND], chord), outer - inner
        pull = fms(inner, excess, kept)
        value, first, bends = value + kept, fma(pull, slope, first), fma(kept, term[BEND], bends)
        second += fma(fms(inner, excess * (excess + 1.0), pull) * slope, slope, pull * (2.0 * term[BEND]))
        term = pointer(term, TERM_SIZE)
    return maximum(value, TINY), first, second, bends


@device
def climb_line(donut: Pointer, problem: Problem, group: int, points: int, steps: int) -> Lanes:
    """`climb`, for one joint, after `tabulate`."""
    plain_loops()
    terms, low, high = part(donut, at.TERMS), part(donut, at.LOW)[0], part(donut, at.HIGH)[0]
    best, highest = load(part(donut, at.BEST), 0), narrow(-1.0)
    if points:
        signs, radii = pointer(part(donut, at.SCORES), LANES), part(donut, at.RADII)
        lay_grid(donut, problem, group, signs)
        origin, root = load(part(donut, at.ORIGIN), 0), load(part(donut, at.FACTOR), 0) * load(signs, 0)
        for index in range(points):
            radius = radii[2 * index] * problem.width + radii[2 * index + 1] / sqrt(problem.a)
            point = minimum(maximum(fma(root, radius, origin), low), high)
            value = _estimate(terms, problem, point)
            best, highest = if_greater(value, highest + MARGIN, point, best), maximum(value, highest)
    highest = move = hope = narrow(0.0)
    for _ in range(steps + 1):
        point = best + move
        value, first, second, bends = _evaluate(terms, problem, point)
        bar, scale = highest * (1.0 - MARGIN), 1.0 / value
        # A Newton step on log f, of at most about one standard deviation.
        gradient = first * scale
        least = fma(maximum(gradient, 0.0 - gradient), sqrt(maximum(bends * scale * -3.0, 0.0)), TINY)
        step = gradient / maximum(fms(second, scale, gradient * gradient), least)
        step = minimum(maximum(step, low - point), high - point)
        best, highest = if_greater(value, bar, point, best), maximum(value, highest)
        move = if_greater(value, bar, step, move * 0.35)
        hope = if_greater(value, bar, step * gradient, hope * 0.35)
        if largest(hope) < CONVERGED:
            break
    store(part(donut, at.BEST), 0, best)
    return log(highest)
