/* The search for a donut mixture's peak, one start a lane. `numba_/donut_search.py` is this file's twin. */
#include "frwr_donut_search.h"

/* A step may lose this much log-density: one leaves a curved ridge, and the next returns to the crest. */
#define SLACK REAL(3e-3)
#define FIRST_DAMPING REAL(0.2)
#define LEAST_DAMPING BY_PRECISION(1e-4f, 1e-6)
#define CLAMP(x, i) minimum(maximum(x, splat(low[i])), splat(high[i]))

/* log f at POINT, and the sum of the terms. Leaves each component's TERMS and WHITENED offset. */
INLINE lanes evaluate(const donut_problem *problem, int at, lanes *sum) {
    const int joints = problem->joints;
    const frwr_real *order = SHARED(ORDER), *heights = SHARED(HEIGHTS), *means = SHARED(MEANS);
    const frwr_real *point = SCRATCH(POINT), *first = triangle(problem->donut, joints, 0, WHITENING);
    frwr_real *offset = SCRATCH(SPARE), *terms = SCRATCH(TERMS), *z = SCRATCH(WHITENED);
    lanes peak = splat(LOWEST_SCORE), mass = ZERO;
    for (int n = 0; n < problem->active; n++) {
        int k = (int)order[n];
        const frwr_real *row = first + k * TRIANGLE_COUNT * triangle_size(joints), *mean = means + k * joints;
        lanes q = ZERO;
        for (int i = 0; i < joints; row += ++i, z += LANES) {
            lanes delta = load(point + LANES * i) - mean[i], value = delta * row[i];
            store(offset + LANES * i, delta);
            for (int j = 0; j < i; j++) value += row[j] * load(offset + LANES * j);
            store(z, value);
            q += value * value;
        }
        lanes exponent = heights[k] - q * (REAL(0.5) * problem->a);
        store(terms + 2 * LANES * n, exponent);
        store(terms + 2 * LANES * n + LANES, q);
        peak = maximum(exponent, peak);
    }
    for (int n = 0; n < problem->active; n++, terms += 2 * LANES) {
        lanes exponent = load(terms) - peak, faded = splat(FADED);
        lanes fall = load(terms + LANES) * (REAL(0.5) * (problem->a - problem->b));
        lanes outer = if_greater(exponent, faded, decay(maximum(exponent, faded)), ZERO);
        lanes inner = outer * problem->hole * decay(maximum(fall, faded));
        store(terms, outer);
        store(terms + LANES, inner);
        mass += outer - inner;
    }
    *sum = maximum(mass, splat(MARGIN));
    return peak + lanes_log(*sum);
}

/* After `evaluate`: GRADIENT = f' / f, CURVATURE = -f'' / f, and METRIC, the terms' mean of a * precision. */
INLINE void differentiate(const donut_problem *problem, int at, lanes mass) {
    const int joints = problem->joints;
    const frwr_real a = problem->a, b = problem->b, *order = SHARED(ORDER);
    const frwr_real *terms = SCRATCH(TERMS), *z = SCRATCH(WHITENED);
    frwr_real *y = SCRATCH(SPARE), *gradient = SCRATCH(GRADIENT);
    frwr_real *curvature = SCRATCH(CURVATURE), *metric = SCRATCH(METRIC);
    lanes scale = REAL(1) / mass;
    for (int i = 0; i < triangle_size(joints); i++) {
        if (i < joints) store(gradient + LANES * i, ZERO);
        store(curvature + LANES * i, ZERO);
        store(metric + LANES * i, ZERO);
    }
    for (int n = 0; n < problem->active; n++, terms += 2 * LANES, z += LANES * joints) {
        lanes outer = load(terms) * scale, inner = load(terms + LANES) * scale;
        if (largest(outer) < MARGIN) continue;
        lanes slope = outer * a - inner * b, bend = outer * (a * a) - inner * (b * b);
        lanes share = (outer - inner) * a;
        const frwr_real *whitening = triangle(problem->donut, joints, (int)order[n], WHITENING);
        const frwr_real *precision = whitening + (PRECISION - WHITENING) * triangle_size(joints);
        for (int i = 0, start = 0; i < joints; start += ++i) {
            /* y = precision (v - mean), down a column of the whitening. */
            lanes value = ZERO;
            for (int j = i, entry = start + i; j < joints; entry += ++j)
                value += whitening[entry] * load(z + LANES * j);
            store(y + LANES * i, value);
            store(gradient + LANES * i, load(gradient + LANES * i) - slope * value);
            value *= bend;
            for (int j = 0; j <= i; j++) {
                int slot = LANES * (start + j);
                frwr_real weight = precision[start + j];
                store(metric + slot, load(metric + slot) + share * weight);
                store(curvature + slot, load(curvature + slot) + slope * weight - value * load(y + LANES * j));
            }
        }
    }
}

/*
 * TRIAL = the damped Newton step on log f, by L D L'. Gives 1 where a pivot was negative and was flipped.
 * A joint that is not LOOSE gets an inverse pivot of zero, and so keeps the move that TRIAL holds for it.
 */
INLINE lanes solve(const donut_problem *problem, int at, lanes damping) {
    const int joints = problem->joints;
    const frwr_real *gradient = SCRATCH(GRADIENT), *curvature = SCRATCH(CURVATURE), *metric = SCRATCH(METRIC);
    frwr_real *factor = SCRATCH(FACTOR), *scaled = SCRATCH(SPARE), *trial = SCRATCH(TRIAL);
    lanes indefinite = ZERO;
    int row = 0;
    for (int i = 0; i < joints; row += LANES * ++i) {
        lanes slope = load(gradient + LANES * i), loose = load(SCRATCH(LOOSE) + LANES * i), residual = slope;
        lanes least = damping * load(metric + row + LANES * i);
        lanes pivot = load(curvature + row + LANES * i) + least + slope * slope;
        for (int j = 0, above = 0; j < i; above += LANES * ++j) {
            lanes entry = load(curvature + row + LANES * j) + damping * load(metric + row + LANES * j);
            entry += slope * load(gradient + LANES * j);
            for (int m = 0; m < j; m++) entry -= load(scaled + LANES * m) * load(factor + above + LANES * m);
            lanes lower = entry * load(factor + above + LANES * j);
            store(scaled + LANES * j, entry);
            store(factor + row + LANES * j, lower);
            pivot -= entry * lower;
            residual -= entry * load(trial + LANES * j);
        }
        indefinite = if_greater(ZERO, pivot * loose, ONE, indefinite);
        lanes inverse = loose / maximum(maximum(pivot, -pivot), least * REAL(0.1) + TINY);
        store(factor + row + LANES * i, inverse);
        store(trial + LANES * i, if_greater(loose, ZERO, residual * inverse, load(trial + LANES * i)));
    }
    for (int i = joints - 1; i >= 0; i--) {
        row -= LANES * (i + 1);
        int entry = row + LANES * i;
        lanes value = load(trial + LANES * i);
        for (int j = i + 1; j < joints; j++) {
            entry += LANES * j;
            value -= load(factor + entry) * load(trial + LANES * j);
        }
        store(trial + LANES * i, value);
    }
    return indefinite;
}

/*
 * In the `chosen` lanes, hold the joint that TRIAL first carries out of bounds at that bound. Gives 1 where
 * there is one. Clipping the step instead would leave a narrow ridge, and stall against the bound.
 */
INLINE lanes pin(const donut_problem *problem, int at, lanes chosen) {
    const frwr_real *point = SCRATCH(POINT), *low = SHARED(LOW), *high = SHARED(HIGH);
    frwr_real *trial = SCRATCH(TRIAL), *loose = SCRATCH(LOOSE), *shares = SCRATCH(SPARE);
    lanes first = ONE;
    for (int i = 0; i < problem->joints; i++) {
        lanes here = load(point + LANES * i), move = load(trial + LANES * i);
        lanes room = if_greater(move, ZERO, high[i] - here, here - low[i]), size = maximum(move, -move);
        lanes share = if_greater(size * chosen * load(loose + LANES * i), room, room / size, splat(2));
        store(shares + LANES * i, share);
        first = minimum(share, first);
    }
    for (int i = 0; i < problem->joints; i++) {
        lanes share = load(shares + LANES * i), move = load(trial + LANES * i);
        store(loose + LANES * i, if_greater(share, first, load(loose + LANES * i), ZERO));
        store(trial + LANES * i, if_greater(share, first, move, move * share));
    }
    return if_greater(ONE, first, ONE, ZERO);
}

/*
 * Move POINT on where its last move was `accepted`, else part of the way back, and adapt the damping.
 * Gives the most that any lane still hopes to gain.
 */
INLINE frwr_real take_step(const donut_problem *problem, int at, lanes *damping, lanes accepted, int solves) {
    const frwr_real *gradient = SCRATCH(GRADIENT), *metric = SCRATCH(METRIC);
    const frwr_real *low = SHARED(LOW), *high = SHARED(HIGH);
    frwr_real *point = SCRATCH(POINT), *origin = SCRATCH(ORIGIN), *step = SCRATCH(STEP), *trial = SCRATCH(TRIAL);
    lanes used = *damping, indefinite = ZERO, gain = ZERO, length = splat(TINY);
    /* A joint that the gradient presses against its bound stays there. */
    for (int i = 0; i < problem->joints; i++) {
        lanes here = load(point + LANES * i);
        lanes room = if_greater(load(gradient + LANES * i), ZERO, high[i] - here, here - low[i]);
        store(SCRATCH(LOOSE) + LANES * i, if_greater(room, ZERO, ONE, ZERO));
        store(trial + LANES * i, ZERO);
    }
    for (int attempt = 1;; attempt++) {
        indefinite = solve(problem, at, used) * accepted;
        used = if_greater(indefinite, ZERO, used * REAL(3) + REAL(0.02), used);
        if (attempt >= solves || largest(indefinite + pin(problem, at, accepted - indefinite)) == 0) break;
    }
    for (int i = 0; i < problem->joints; metric += LANES * ++i) {
        lanes value = load(trial + LANES * i), product = load(metric + LANES * i) * value * REAL(0.5);
        for (int j = 0; j < i; j++) product += load(metric + LANES * j) * load(trial + LANES * j);
        gain += value * load(gradient + LANES * i);
        length += (value + value) * product;
    }
    gain = maximum(gain, -gain);
    /* A step stays within about one standard deviation, unless it is far down a tail. */
    lanes share = lanes_sqrt(minimum((gain + REAL(0.7)) / length, ONE));
    for (int i = 0; i < problem->joints; i++) {
        int slot = LANES * i;
        lanes start = if_greater(accepted, ZERO, load(point + slot), load(origin + slot));
        lanes move = if_greater(accepted, ZERO, load(trial + slot) * share, load(step + slot) * REAL(0.35));
        store(origin + slot, start);
        store(step + slot, move);
        store(point + slot, CLAMP(start + move, i));
    }
    lanes eased = if_greater(ONE, share, used, maximum(used * REAL(0.25), splat(LEAST_DAMPING)));
    *damping = minimum(if_greater(accepted, ZERO, eased, *damping * REAL(3) + REAL(0.02)), splat(10));
    return largest(if_greater(accepted, indefinite, gain, ONE));
}

/* POINT = centre + radius R u, with u the next unit vector of each lane's sequence. */
INLINE void grid_point(const donut_problem *problem, int at, int index, lanes signs) {
    const frwr_real *strides = SHARED(STRIDES), *radii = SHARED(RADII) + 2 * index;
    const frwr_real *origin = SCRATCH(ORIGIN), *row = SCRATCH(FACTOR), *low = SHARED(LOW), *high = SHARED(HIGH);
    frwr_real *phases = SCRATCH(PHASES), *point = SCRATCH(POINT), *direction = SCRATCH(SPARE);
    lanes length = splat(TINY);
    for (int i = 0; i < problem->joints; i++) {
        lanes phase = load(phases + LANES * i) + strides[i];
        phase = if_greater(phase, splat(0.5), phase - REAL(1), phase);
        store(phases + LANES * i, phase);
        if (i == 0) phase = (phase * REAL(0.5) + REAL(0.25)) * signs;
        store(direction + LANES * i, phase);
        length += phase * phase;
    }
    lanes radius = (radii[0] * problem->width + radii[1] / real_sqrt(problem->a)) / lanes_sqrt(length);
    for (int i = 0; i < problem->joints; row += LANES * ++i) {
        lanes value = ZERO;
        for (int j = 0; j <= i; j++) value += load(row + LANES * j) * load(direction + LANES * j);
        store(point + LANES * i, CLAMP(load(origin + LANES * i) + value * radius, i));
    }
}

KERNEL void frwr_donut_climb(const donut_problem *given, int group, int at, int points, int steps) {
    /* A copy, which no store to the scratch can be taken to change. */
    const donut_problem copy = *given, *problem = &copy;
    frwr_real *point = SCRATCH(POINT), *best = SCRATCH(BEST), *score_or_sign = SCRATCH(SCORES) + LANES;
    lanes highest = splat(LOWEST_SCORE), damping = splat(FIRST_DAMPING), mass;
    int last = steps ? points + steps : points - 1;
    if (points) lay_grid(problem, at, group, score_or_sign);
    for (int index = 0; index <= last; index++) {
        if (index < points)
            grid_point(problem, at, index, load(score_or_sign));
        else if (index == points)
            for (int i = 0; i < problem->joints; i++) store(point + LANES * i, load(best + LANES * i));
        lanes value = evaluate(problem, at, &mass);
        /* Of equals, the grid keeps its first point and the climb its last. */
        lanes bar = highest + (index < points ? MARGIN : -MARGIN);
        for (int i = 0; i < problem->joints; i++)
            store(best + LANES * i, if_greater(value, bar, load(point + LANES * i), load(best + LANES * i)));
        highest = maximum(value, highest);
        if (index < points || index == last) continue;
        differentiate(problem, at, mass);
        lanes accepted = if_greater(highest - SLACK, value, ZERO, ONE);
        int solves = (int)problem->donut[points ? ROUGH_SOLVES : FINE_SOLVES];
        if (take_step(problem, at, &damping, accepted, solves) < CONVERGED) break;
    }
    store(score_or_sign, highest);
}
