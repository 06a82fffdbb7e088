/*
 * Each action's chance of success, as a Bayesian probit model, WIDTH actions at a time.
 * `numba_/chance.py` is this file's twin, and says what each constant is for.
 */
#include "frwr_chance.h"

enum { TRIALS = 8, CONTEXTS, SUCCESSES, FADE, PEAK, CURVATURE, CENTRING, TEMPER, PATIENCE, CLIP };
enum { PERIOD, CENTRE, SPREAD, FLOOR, REACH, WITHIN, UNIT, ORIGIN, RECORD };

#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
/* Room for the terms of any selector that this build takes, and for b. Fewer features can have more. */
enum {
    MOST_CROSSED = TERM_COUNT(LESSER(FRWR_MAX_FEATURES, MAX_CROSSED)),
    ROW = 1 + GREATER(MOST_CROSSED, TERM_COUNT(FRWR_MAX_FEATURES))
};

#define WINDOW REAL(512)
#define LEAST_REACH REAL(8)
#define FLOOR_SHARE REAL(0.3)
#define LEAST_WITHIN REAL(0.03)
#define YOUTH REAL(4)
#define EDGE REAL(0.2)
#define JITTER REAL(1e-4)
#define MAX_TRIALS REAL(1e7)
#define SHARPNESS REAL(50)
#define MOST_DOUBT REAL(8)
#define STRANGE REAL(64)
#define OPTIMISM_DELAY REAL(30)
#define HORIZON REAL(4096)
#define FLUKE REAL(0.01)
#define FIRST_SPREAD REAL(0.2)
#define DRIFT REAL(0.1)
#define MAX_EVIDENCE REAL(1e7)
#define DUST REAL(1e-15)
#define FAR REAL(1e6)

#define real_abs BY_PRECISION(fabsf, fabs)
#define real_sqrt BY_PRECISION(sqrtf, sqrt)
#define real_floor BY_PRECISION(floorf, floor)

INLINE frwr_real smaller(frwr_real a, frwr_real b) { return a < b ? a : b; }
INLINE int triangle(int rows) { return rows * (rows + 1) / 2; }
INLINE int record_at(int i) { return HEADER + RECORD * i; }

/* Where action k's first field is, and from there its two triangles. */
INLINE int action_at(const frwr_real *model, int k) {
    int features = (int)model[FEATURES], terms = (int)model[TERMS];
    int size = LANES * (1 + 2 * features + (terms + 1) * (terms + 2));
    return record_at(features) + ((terms + LANES - 1) & -LANES) + k / LANES * size + k % LANES;
}
INLINE int evidence_at(const frwr_real *model) { return LANES * (1 + 2 * (int)model[FEATURES]); }
INLINE int factor_at(const frwr_real *model) {
    return evidence_at(model) + LANES * triangle((int)model[TERMS] + 1);
}

INLINE lanes lanes_sqrt(lanes value) {
    frwr_real roots[WIDTH];
    for (int lane = 0; lane < WIDTH; lane++) roots[lane] = real_sqrt(LANE(value, lane));
    return load(roots);
}

INLINE lanes clip(lanes value, frwr_real limit) {
    return minimum(maximum(value, splat(-limit)), splat(limit));
}

/* Into half a period either side of 0, from up to one period further. */
INLINE lanes wrap(lanes angle, const frwr_real *record) {
    frwr_real period = record[PERIOD], half = REAL(0.5) * period;
    if (period == 0) return angle;
    lanes raised = if_greater(splat(-half), angle, angle + period, angle);
    return if_greater(angle, splat(half), angle - period, raised);
}

INLINE frwr_real real_wrap(frwr_real angle, const frwr_real *record) {
    return LANE(wrap(splat(angle), record), 0);
}

/* A difference in one feature, in units of its spread. */
INLINE lanes spreads(lanes difference, const frwr_real *record, frwr_real limit) {
    return clip(wrap(difference, record) * record[UNIT], limit);
}

static void reduce_angles(const frwr_real *model, const frwr_real *x, frwr_real *reduced) {
    for (int i = 0; i < (int)model[FEATURES]; i++) {
        frwr_real period = model[record_at(i) + PERIOD], half = REAL(0.5) * period, value = x[i];
        if (period != 0)
            value = smaller(larger(value - period * real_floor(value / period + REAL(0.5)), -half), half);
        reduced[i] = value;
    }
}

/* Fill in the other terms around z, which stands in places 1 to d. */
INLINE void expand(const frwr_real *model, lanes *terms) {
    int features = (int)model[FEATURES], count = (int)model[TERMS], place = 2 * features + 2;
    lanes squares = splat(0);
    terms[0] = splat(1);
    for (int i = 1; i <= features; i++) {
        lanes z = terms[i];
        squares += z * z;
        if (count > features + 2) terms[features + 1 + i] = z * z;
        for (int j = 1; j < i && place < count; j++) terms[place++] = z * terms[j];
    }
    terms[features + 1] = squares * (1 / (frwr_real)features);
}

/* solved = L^-1 values, over the first `size` rows. Returns solved' D^-1 solved. */
INLINE lanes substitute(const frwr_real *factor, int size, const lanes *values, lanes *solved) {
    lanes product = splat(0);
    for (int i = 0; i < size; i++, factor += LANES) {
        lanes value = values[i];
        for (int j = 0; j < i; j++, factor += LANES) value -= load(factor) * solved[j];
        solved[i] = value;
        product += value * (value * load(factor));
    }
    return product;
}

typedef struct {
    lanes mean, variance, shrink;
    lanes terms[ROW];
} prediction;

/* The terms of x about each action's anchor, and the mean and the variance of its probit. */
INLINE void predict(const frwr_real *model, const frwr_real *tile, const frwr_real *x, prediction *out) {
    int count = (int)model[TERMS];
    const frwr_real *factor = tile + factor_at(model), *last = factor + LANES * triangle(count);
    lanes solved[ROW], mean = splat(0);
    for (int i = 0; i < (int)model[FEATURES]; i++)
        out->terms[1 + i] = spreads(x[i] - load(tile + LANES * (1 + i)), model + record_at(i), model[CLIP]);
    expand(model, out->terms);
    out->variance = substitute(factor, count, out->terms, solved);
    for (int i = 0; i < count; i++) mean += load(last + LANES * i) * solved[i];
    out->mean = mean;
    out->shrink = REAL(1) / lanes_sqrt(REAL(1) + out->variance);
}

/* The normal distribution function, to within 0.001, as the logistic function of a cubic. */
INLINE lanes probit_link(lanes z) {
    z = clip(z, 9);
    return REAL(1) / (REAL(1) + lanes_exp(z * (z * z * REAL(-0.07) - REAL(1.6))));
}

/* The log of each action's responsibility for x, up to a constant, and the largest z^2 behind it. */
INLINE lanes closeness(const frwr_real *model, const frwr_real *tile, const frwr_real *x, lanes *furthest) {
    int features = (int)model[FEATURES];
    lanes distance = splat(0), remoteness = splat(0), count = load(tile);
    for (int i = 0; i < features; i++) {
        const frwr_real *record = model + record_at(i);
        lanes mean = load(tile + LANES * (1 + features + i));
        lanes z = spreads(x[i] - mean, record, FAR), place = spreads(record[ORIGIN] - mean, record, FAR);
        remoteness += place * place;
        *furthest = maximum(z * z, *furthest);
        distance += z * z * (1 / (record[WITHIN] + LEAST_WITHIN));
    }
    lanes width = remoteness * (EDGE / (frwr_real)features) + (1 - EDGE);
    return distance * (REAL(-0.5) * count / ((count + YOUTH) * width));
}

KERNEL void frwr_chance_score(const frwr_real *model, const frwr_real *x, frwr_real min_success, int what,
                              frwr_real *scores) {
    frwr_real reduced[FRWR_MAX_FEATURES], experience = model[TRIALS] / (model[ACTIONS] * model[TERMS]);
    frwr_real temper = model[TEMPER] * model[PATIENCE] / (model[PATIENCE] + experience);
    frwr_real optimism = what == FRWR_CHOICE ? experience / (experience + OPTIMISM_DELAY) : 0;
    prediction p;
    reduce_angles(model, x, reduced);
    for (int k = 0; k < (int)model[ACTIONS]; k += WIDTH) {
        const frwr_real *tile = model + action_at(model, k);
        lanes furthest = splat(0), result = closeness(model, tile, reduced, &furthest);
        if (what != FRWR_RESPONSIBILITY) {
            predict(model, tile, reduced, &p);
            lanes hope = probit_link((lanes_sqrt(p.variance) * optimism + p.mean) * p.shrink);
            lanes trust = minimum(maximum(REAL(2) - furthest * (1 / STRANGE), splat(0)), splat(1));
            lanes doubt = result / (REAL(1) - result * (1 / (MOST_DOUBT * model[FEATURES])));
            result = what == FRWR_CHANCE ? hope * trust : (doubt * temper + lanes_log(hope)) * SHARPNESS;
            if (min_success > 0) {
                lanes chance = probit_link(p.mean * p.shrink) * trust;
                result = if_greater(splat(min_success), chance, splat(NO_SCORE), result);
            }
        }
        store(scores + k, result);
    }
}

KERNEL void frwr_chance_refit(frwr_real *model, int k) {
    int features = (int)model[FEATURES], count = (int)model[TERMS];
    frwr_real *tile = model + action_at(model, k), *factor = tile + factor_at(model), *next = factor;
    const frwr_real *precisions = model + record_at(features), *evidence = tile + evidence_at(model);
    /*
     * The prior peaks at the anchor; with a memory, which forgets the example too, at the successes' mean.
     * The constant's precision applies to level . weights, which is the linear part's value at one place.
     */
    frwr_real slope = model[CURVATURE] / (frwr_real)features;
    lanes means[FRWR_MAX_FEATURES + 2], level[FRWR_MAX_FEATURES + 1], row[ROW], height = splat(model[PEAK]);
    for (int i = 1; i <= features; i++) {
        const frwr_real *record = model + record_at(i - 1);
        lanes anchor = load(tile + LANES * i);
        lanes home = model[MEMORY] > 0 ? load(tile + LANES * (features + i)) : anchor;
        lanes shift = spreads(home - anchor, record, model[CLIP]);
        level[i] = spreads(record[ORIGIN] - anchor, record, model[CLIP]) * model[CENTRING];
        means[i] = shift * (2 * slope);
        height += shift * slope * (level[i] + level[i] - shift);
    }
    level[0] = splat(1);
    means[features + 1] = splat(-model[CURVATURE]);
    for (int i = 0; i <= count; i++, next += LANES) {
        for (int j = 0; j <= i; j++, evidence += LANES) row[j] = load(evidence);
        if (i <= features || i == count) {
            lanes weight = (i == count ? height : level[i]) * precisions[0];
            for (int j = 0; j <= LESSER(i, features); j++) row[j] += weight * level[j];
        }
        for (int j = 1; i == count && j <= features + 1; j++) row[j] += means[j] * precisions[j];
        lanes pivot = maximum(row[i] * (1 + JITTER) - substitute(factor, i, row, row), splat(0));
        for (int j = 0; j < i; j++, next += LANES)
            store(next, row[j] * load(factor + LANES * (triangle(j) + j)));
        if (i < count) store(next, REAL(1) / (pivot + (i > 0 ? precisions[i] : 0)));
    }
}

/* The slope of a success's log-likelihood, and its curvature. Even the least expected one counts. */
INLINE lanes site(lanes z, lanes *bend) {
    z = minimum(maximum(z, splat(-2.5)), splat(6));
    lanes chance = probit_link(z);
    lanes slope = chance * (REAL(1) - chance) * (z * z * REAL(0.21) + REAL(1.6)) / (chance + FLUKE);
    *bend = slope * maximum(slope + z, splat(0.4));
    return slope;
}

/* One step of assumed-density filtering, in the lanes where `tried` is 1 and not 0. */
INLINE void add_outcomes(const frwr_real *model, frwr_real *tile, const frwr_real *x, lanes tried, lanes wins) {
    int count = (int)model[TERMS];
    frwr_real *evidence = tile + evidence_at(model);
    prediction p;
    predict(model, tile, x, &p);
    lanes up_bend, up = site(p.mean * p.shrink, &up_bend);
    lanes down_bend, down = site(-p.mean * p.shrink, &down_bend);
    lanes losses = tried - wins, bend = wins * up_bend + losses * down_bend;
    lanes precision = bend / ((REAL(1) - bend) * p.variance + REAL(1));
    lanes pull = precision * p.mean + (wins * up - losses * down) * p.shrink * (precision * p.variance + REAL(1));
    lanes keep = REAL(1) - tried * (1 / HORIZON), dust = tried * DUST;
    for (int i = 0; i <= count; i++) {
        lanes weight = i < count ? precision * p.terms[i] : pull;
        for (int j = 0; j < LESSER(i + 1, count); j++, evidence += LANES)
            store(evidence, weight * p.terms[j] + (keep * load(evidence) + dust));
    }
}

/* Move each component toward x by its share `wins` (Eq. 16), adding to `scatter`, one value a feature. */
INLINE void add_successes(const frwr_real *model, frwr_real *tile, const frwr_real *x, lanes wins,
                          frwr_real *scatter) {
    int features = (int)model[FEATURES];
    lanes count = load(tile), step = wins / (count + wins);
    store(tile, minimum(count + wins, splat(WINDOW)));
    for (int i = 0; i < features; i++) {
        const frwr_real *record = model + record_at(i);
        frwr_real *slot = tile + LANES * (1 + features + i);
        lanes residual = clip(wrap(x[i] - load(slot), record), LEAST_REACH * record[SPREAD]);
        lanes z = clip(residual * record[UNIT], model[CLIP]);
        store(slot, wrap(step * residual + load(slot), record));
        scatter[i] += total(z * z * (wins * (REAL(1) - step)));
    }
}

/* Add a context to the centres and spreads, and forget. Returns whether the evidence is out of date. */
INLINE int observe(frwr_real *model, const frwr_real *x) {
    model[CONTEXTS] = smaller(model[CONTEXTS] + 1, WINDOW);
    if (model[MEMORY] > 0) model[FADE] *= model[MEMORY] / (model[MEMORY] + 1);
    frwr_real step = 1 / model[CONTEXTS];
    int stale = model[FADE] < 1 - DRIFT;
    for (int i = 0; i < (int)model[FEATURES]; i++) {
        frwr_real *record = model + record_at(i), spread = record[SPREAD], reach = record[REACH];
        frwr_real residual = real_wrap(x[i] - record[CENTRE], record);
        if (spread > 0) {
            /* A glitch counts for little, but each far context in a row counts for more than the last. */
            frwr_real z = smaller(larger(residual / spread, -reach), reach);
            record[REACH] = real_abs(z) == reach ? smaller(4 * reach, FAR) : LEAST_REACH;
            residual = z * spread;
            spread *= real_sqrt((1 - step) * (1 + step * z * z));
            spread = smaller(larger(spread, record[FLOOR]), FRWR_MAX_VALUE);
        } else if (real_abs(residual) > 1 / FRWR_MAX_VALUE) {
            spread = FIRST_SPREAD * real_abs(residual);
            record[FLOOR] = FLOOR_SHARE * spread;
        } else {
            continue;
        }
        record[SPREAD] = spread;
        record[CENTRE] = real_wrap(record[CENTRE] + step * residual, record);
        frwr_real moved = real_abs(real_wrap(record[CENTRE] - record[ORIGIN], record));
        stale |= real_abs(spread * record[UNIT] - 1) > DRIFT || moved > 2 * DRIFT * spread;
    }
    return stale;
}

/* Express every action's evidence in the current spreads, and fade it. Each then needs a refit. */
KERNEL static void rescale(frwr_real *model) {
    int count = (int)model[TERMS];
    lanes ratios[ROW], limited[ROW];
    for (int i = 0; i < (int)model[FEATURES]; i++) {
        frwr_real *record = model + record_at(i), unit = record[SPREAD] > 0 ? 1 / record[SPREAD] : 0;
        ratios[1 + i] = splat(record[UNIT] > 0 ? smaller(unit / record[UNIT], 2) : 1);
        record[UNIT] = unit;
        record[ORIGIN] = record[CENTRE];
    }
    expand(model, ratios);
    ratios[count] = splat(1);
    for (int k = 0; k < (int)model[ACTIONS]; k += WIDTH) {
        frwr_real *tile = model + action_at(model, k), *evidence = tile + evidence_at(model);
        store(tile, (load(tile) - REAL(1)) * model[FADE] + REAL(1));
        for (int i = 0; i <= count; i++) {
            lanes held = minimum(ratios[i], splat(1));
            limited[i] = if_greater(load(evidence + LANES * i), splat(MAX_EVIDENCE), held, ratios[i]);
            for (int j = 0; j <= i; j++, evidence += LANES)
                store(evidence, limited[i] * model[FADE] * limited[j] * load(evidence) + DUST);
        }
    }
    model[FADE] = 1;
}

KERNEL void frwr_chance_learn(frwr_real *model, const frwr_real *x, int action, const frwr_real *rewards) {
    int actions = (int)model[ACTIONS], features = (int)model[FEATURES];
    frwr_real reduced[FRWR_MAX_FEATURES], scatter[FRWR_MAX_FEATURES], tried[WIDTH], earned[WIDTH], wins = 0;
    reduce_angles(model, x, reduced);
    int stale = observe(model, reduced);
    if (stale) rescale(model);
    for (int i = 0; i < features; i++) scatter[i] = 0;
    for (int k = 0; k < actions; k += WIDTH) {
        if (stale) frwr_chance_refit(model, k);
        if (action >= 0 && (action < k || action >= k + WIDTH)) continue;
        for (int lane = 0; lane < WIDTH; lane++) {
            int chosen = k + lane == action || (action < 0 && k + lane < actions);
            tried[lane] = (frwr_real)chosen;
            earned[lane] = chosen ? rewards[k + lane] : 0;
        }
        frwr_real *tile = model + action_at(model, k);
        add_outcomes(model, tile, reduced, load(tried), load(earned));
        add_successes(model, tile, reduced, load(earned), scatter);
        wins += total(load(earned));
        frwr_chance_refit(model, k);
    }
    for (int i = 0; i < features && wins > 0; i++) {
        frwr_real *within = model + record_at(i) + WITHIN;
        *within += (scatter[i] - wins * *within) / (model[SUCCESSES] + wins);
    }
    model[SUCCESSES] = smaller(model[SUCCESSES] + wins, WINDOW);
    model[TRIALS] = smaller(model[TRIALS] + (frwr_real)(action < 0 ? actions : 1), MAX_TRIALS);
}
