/* The search for a donut mixture's peak with one joint. `numba_/donut_line.py`, its twin, explains it. */
#include "frwr_donut_search.h"

/* At d from its CENTRE, a component's outer Gaussian is exp(LEVEL + SLOPE d + BEND d^2). Its mean has log TOP. */
enum { CENTRE, LEVEL, SLOPE, BEND, TOP, TERM_SIZE };

/* f and its two derivatives, and the terms' sum of BEND, which gives the width of the hills there. */
typedef struct {
    lanes value, first, second, bends;
} line_sums;

void frwr_donut_tabulate(const donut_problem *problem) {
    const frwr_real *order = SHARED(ORDER), *strengths = SHARED(STRENGTHS);
    frwr_real *term = SHARED(TERMS);
    for (int n = 0; n < problem->active; n++, term += TERM_SIZE) {
        int k = (int)order[n];
        term[CENTRE] = SHARED(CENTRES)[k];
        term[LEVEL] = strengths[k] - strengths[(int)order[0]];
        term[BEND] = REAL(-0.5) * problem->a * *triangle(problem->donut, 1, k, PRECISION);
        term[SLOPE] = 2 * term[BEND] * (term[CENTRE] - SHARED(MEANS)[k]);
        term[TOP] = SHARED(HEIGHTS)[k];
    }
}

/* exp(x) for x <= 0, to within 1e-3. */
INLINE lanes rough_decay(lanes x) {
    x = maximum(x, splat(-16));
    lanes y = (x * REAL(1.0 / 512) + REAL(1.0 / 16)) * x + REAL(1);
    y *= y;
    y *= y;
    y *= y;
    return y * y;
}

/* f at `point`, near enough to choose among a lane's grid points. */
INLINE lanes estimate(const donut_problem *problem, lanes point) {
    const frwr_real *term = SHARED(TERMS), excess = problem->b / problem->a - 1;
    lanes value = ZERO;
    for (int n = 0; n < problem->active; n++, term += TERM_SIZE) {
        lanes offset = point - term[CENTRE];
        lanes exponent = (offset * term[BEND] + term[SLOPE]) * offset + term[LEVEL];
        value += rough_decay(exponent) * (REAL(1) - rough_decay((exponent - term[TOP]) * excess) * problem->hole);
    }
    return value;
}

INLINE line_sums evaluate_line(const donut_problem *problem, lanes point) {
    const frwr_real *term = SHARED(TERMS), excess = problem->b / problem->a - 1;
    line_sums sums = {ZERO, ZERO, ZERO, ZERO};
    for (int n = 0; n < problem->active; n++, term += TERM_SIZE) {
        lanes offset = point - term[CENTRE], chord = offset * term[BEND] + term[SLOPE];
        lanes exponent = chord * offset + term[LEVEL], faded = splat(FADED);
        lanes outer = if_greater(exponent, faded, decay(maximum(exponent, faded)), ZERO);
        lanes inner = outer * problem->hole * decay(maximum((exponent - term[TOP]) * excess, faded));
        lanes slope = offset * term[BEND] + chord, kept = outer - inner, pull = kept - inner * excess;
        sums.value += kept;
        sums.first += pull * slope;
        sums.second += (pull - inner * (excess * (excess + 1))) * slope * slope + pull * (2 * term[BEND]);
        sums.bends += kept * term[BEND];
    }
    sums.value = maximum(sums.value, splat(TINY));
    return sums;
}

KERNEL void frwr_donut_climb_line(const donut_problem *problem, int group, int at, int points, int steps) {
    const lanes low = splat(*SHARED(LOW)), high = splat(*SHARED(HIGH));
    frwr_real *score_or_sign = SCRATCH(SCORES) + LANES;
    lanes best = load(SCRATCH(BEST)), highest = ZERO, move = ZERO, hope = ZERO;
    if (points) {
        const frwr_real *radii = SHARED(RADII), spread = 1 / real_sqrt(problem->a);
        lay_grid(problem, at, group, score_or_sign);
        lanes origin = load(SCRATCH(ORIGIN)), root = load(SCRATCH(FACTOR)) * load(score_or_sign);
        lanes likeliest = splat(-1);
        for (int index = 0; index < points; index++, radii += 2) {
            lanes point = origin + root * (radii[0] * problem->width + radii[1] * spread);
            point = minimum(maximum(point, low), high);
            lanes value = estimate(problem, point);
            best = if_greater(value, likeliest + MARGIN, point, best);
            likeliest = maximum(value, likeliest);
        }
    }
    for (int index = 0; index <= steps; index++) {
        lanes point = best + move;
        line_sums sums = evaluate_line(problem, point);
        lanes bar = highest * (1 - MARGIN), scale = REAL(1) / sums.value;
        /* A Newton step on log f, of at most about one standard deviation. */
        lanes gradient = sums.first * scale;
        lanes least = maximum(gradient, -gradient) * lanes_sqrt(maximum(sums.bends * scale * REAL(-3), ZERO));
        lanes step = gradient / maximum(gradient * gradient - sums.second * scale, least + TINY);
        step = minimum(maximum(step, low - point), high - point);
        best = if_greater(sums.value, bar, point, best);
        highest = maximum(sums.value, highest);
        move = if_greater(sums.value, bar, step, move * REAL(0.35));
        hope = if_greater(sums.value, bar, step * gradient, hope * REAL(0.35));
        if (largest(hope) < CONVERGED) break;
    }
    store(SCRATCH(BEST), best);
    store(score_or_sign, lanes_log(highest));
}
