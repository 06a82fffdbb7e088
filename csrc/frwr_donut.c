/* A donut policy's step: condition, pose the search, and keep the side. `numba_/donut.py` is its twin. */
#include "frwr_donut.h"

#include "frwr_donut_search.h"

/* A component this far below the strongest, in log-density, is left out; the second gets no lanes of its own. */
#define NEGLIGIBLE REAL(-18)
#define OUTCLASSED REAL(-5)
#define LANE_LIMIT REAL(256)
/* Peaks within this log-density of each other tie. */
#define TIE BY_PRECISION(1e-4f, 1e-7)
/* A joint has taken a side once it is this share of its scale from the conditional mean. */
#define DECIDED REAL(1e-3)

/* The fields, which follow the last tile; NULL if the model is no donut policy. */
static frwr_real *fields(frwr_real *model) {
    if (!is_mixture(model) || model[INPUTS] == model[FEATURES]) return NULL;
    frwr_real *donut = model + mixture_size((int)model[COMPONENTS], (int)model[FEATURES]);
    /* With these in order, each part lies between the header and the last one. */
    if (donut[SCALE] != (frwr_real)((HEADER_SIZE + LANES - 1) & -LANES)) return NULL;
    for (int which = SCALE + 1; which < HEADER_SIZE; which++)
        if (!(donut[which] > donut[which - 1])) return NULL;
    return all_within(donut + MOST_LANES, SCALE - MOST_LANES, 0, 4096) ? donut : NULL;
}

static int covers(const frwr_real *model, frwr_real *donut, const frwr_real *x) {
    int inputs = (int)model[INPUTS];
    const frwr_real *reach = part(donut, REACH);
    for (int k = 0; k < (int)model[COMPONENTS]; k++, reach += inputs) {
        const frwr_real *component = model + component_at((int)model[FEATURES], k);
        int i = 0;
        while (i < inputs && magnitude(x[i] - component[tile_size(i)]) <= reach[i]) i++;
        if (i == inputs) return 1;
    }
    return 0;
}

/* Fill WEIGHTS, HEIGHTS, MEANS and MEAN (Eqs. 1, 3 and 5). Gives the best score. */
KERNEL static frwr_real condition(const frwr_real *model, frwr_real *donut, const frwr_real *x, int joints) {
    int components = (int)model[COMPONENTS], inputs = (int)model[INPUTS];
    frwr_real *weights = part(donut, WEIGHTS), *heights = part(donut, HEIGHTS), *means = part(donut, MEANS);
    frwr_real peak = LOWEST_SCORE;
    lanes z[FRWR_MAX_FEATURES], masses = ZERO;
    for (int k = 0; k < components; k += WIDTH) {
        const frwr_real *tile = model + component_at(inputs + joints, k);
        lanes scores = score(tile, x, inputs, z);
        store(heights + k, scores);
        peak = larger(largest(scores), peak);
        for (int i = 0; i < joints; i++) {
            lanes mean = conditional_mean(tile, inputs + i, inputs, z) / part(donut, SCALE)[i];
            mean = if_greater(scores, splat(LOWEST_SCORE), mean, splat(0));
            for (int lane = 0; lane < WIDTH && k + lane < components; lane++)
                means[(k + lane) * joints + i] = LANE(mean, lane);
        }
    }
    for (int k = 0; k < components; k += WIDTH) {
        lanes exponent = load(heights + k) - peak;
        lanes weight = if_greater(exponent, splat(FADED), lanes_exp(exponent), ZERO);
        store(weights + k, weight);
        store(heights + k, exponent + load(part(donut, LOG_HEIGHTS) + k));
        masses += weight;
    }
    for (int k = 0; k < components; k += WIDTH) store(weights + k, load(weights + k) / total(masses));
    for (int i = 0; i < joints; i++) {
        frwr_real mean = 0;
        for (int k = 0; k < components; k++) mean += weights[k] * means[k * joints + i];
        part(donut, MEAN)[i] = mean;
    }
    return peak;
}

/* The exploration, from the Frobenius norm of the conditional variance (Eqs. 8 and 9). */
static frwr_real own_exploration(frwr_real *donut, int components, int joints) {
    const frwr_real *weights = part(donut, WEIGHTS), *mean = part(donut, MEAN), *unit = part(donut, UNIT);
    const frwr_real *entry = triangle(donut, joints, 0, COVARIANCE);
    frwr_real squares = 0;
    for (int i = 0; i < joints; i++)
        for (int j = 0; j <= i; j++, entry++) {
            const frwr_real *means = part(donut, MEANS);
            frwr_real variance = 0;
            for (int k = 0; k < components; k++, means += joints)
                variance += weights[k] * entry[k * TRIANGLE_COUNT * triangle_size(joints)] +
                            weights[k] * (means[i] - mean[i]) * (means[j] - mean[j]);
            variance *= unit[i] * unit[j];
            squares += variance * variance * (i == j ? REAL(1) : REAL(2));
        }
    return 1 - 1 / (1 + real_sqrt(squares));
}

/* Fill LOW, HIGH, NEAR and PHASES from the bounds and the state. */
static void frame(frwr_real *donut, int joints) {
    for (int i = 0; i < joints; i++) {
        frwr_real scale = part(donut, SCALE)[i], side = part(donut, SIDES)[i];
        frwr_real low = part(donut, LOWER)[i] / scale, high = part(donut, UPPER)[i] / scale;
        frwr_real middle = clamp(part(donut, MEAN)[i], low, high);
        frwr_real phase = frwr_uniform(part(donut, RANDOM)) - REAL(0.5), tied = middle + phase;
        part(donut, LOW)[i] = low = side > 0 ? middle : low;
        part(donut, HIGH)[i] = high = side < 0 ? middle : high;
        if (*part(donut, STARTED) != 0)
            tied = clamp(part(donut, PREVIOUS)[i] + (donut[PUBLISHED] != 0 ? 0 : middle), low, high);
        part(donut, NEAR)[i] = tied;
        for (int lane = 0; lane < LANES; lane++) {
            part(donut, PHASES)[LANES * i + lane] = phase;
            phase += part(donut, LANE_STRIDES)[i];
            if (phase > REAL(0.5)) phase -= 1;
        }
    }
}

/* Put CENTRES[k] near the likeliest point within the bounds, by coordinate descent. Gives its q. */
static frwr_real find_centre(frwr_real *donut, int joints, int k) {
    const frwr_real *mean = part(donut, MEANS) + k * joints, *low = part(donut, LOW), *high = part(donut, HIGH);
    const frwr_real *precision = triangle(donut, joints, k, PRECISION);
    const frwr_real *whitening = triangle(donut, joints, k, WHITENING);
    frwr_real *centre = part(donut, CENTRES) + k * joints, q = 0;
    int outside = 0;
    for (int i = 0; i < joints; i++) {
        centre[i] = clamp(mean[i], low[i], high[i]);
        outside |= centre[i] != mean[i];
    }
    if (!outside) return 0;
    for (int sweep = 0; sweep < 3; sweep++)
        for (int i = 0; i < joints; i++) {
            frwr_real pull = 0;
            for (int j = 0; j < joints; j++)
                pull += precision[j > i ? triangle_size(j) + i : triangle_size(i) + j] * (centre[j] - mean[j]);
            centre[i] = clamp(centre[i] - pull / precision[triangle_size(i) + i], low[i], high[i]);
        }
    for (int i = 0; i < joints; i++) {
        frwr_real value = 0;
        for (int j = 0; j <= i; j++) value += *whitening++ * (centre[j] - mean[j]);
        q += value * value;
    }
    return q;
}

/* Shape the donuts, and ORDER the components that matter. Heights become relative to the strongest. */
static donut_problem pose(frwr_real *donut, int components, int joints, frwr_real exploration) {
    frwr_real alpha = donut[ALPHA_AT_0] + exploration * (donut[ALPHA_AT_1] - donut[ALPHA_AT_0]);
    frwr_real beta = donut[BETA_AT_0] + exploration * (donut[BETA_AT_1] - donut[BETA_AT_0]);
    frwr_real a = alpha * alpha, b = beta * beta, hole = 1 - 1 / donut[GAMMA], strongest = LOWEST_SCORE;
    frwr_real *heights = part(donut, HEIGHTS), *strengths = part(donut, STRENGTHS), *order = part(donut, ORDER);
    for (int i = 0; i < joints; i++) hole *= beta / alpha;
    frwr_real rise = real_log(hole * b / a), width = rise > MARGIN ? real_sqrt(2 * rise / (b - a)) : 0;
    donut_problem problem = {donut, joints, 0, 0, a, b, smaller(hole, 1), width};
    for (int k = 0; k < components; k++)
        if (heights[k] - strongest > NEGLIGIBLE) {
            strengths[k] = heights[k] - REAL(0.5) * a * find_centre(donut, joints, k);
            strongest = larger(strengths[k], strongest);
        }
    for (int k = 0; k < components; k++) {
        heights[k] -= strongest;
        if (!(heights[k] > NEGLIGIBLE)) continue;
        int rank = problem.active++;
        for (; rank > 0 && strengths[k] > strengths[(int)order[rank - 1]] + MARGIN; rank--)
            order[rank] = order[rank - 1];
        order[rank] = (frwr_real)k;
    }
    for (int rank = 0; rank < problem.active; rank++)
        if (heights[(int)order[rank]] > OUTCLASSED && strongest > LOWEST_SCORE) problem.seeds = rank + 1;
    return problem;
}

/*
 * Climb from every lane's grid, then further from the best. Gives the winning lane of BEST, or -1.
 * After the first call, the first finalist is the previous answer.
 */
static int search(const donut_problem *problem) {
    frwr_real *donut = problem->donut, *best = part(donut, BEST), *finalists = part(donut, FINALISTS);
    frwr_real *scores = part(donut, SCORES), *latest = scores + LANES, seeds = (frwr_real)problem->seeds;
    const frwr_real *tied = part(donut, NEAR);
    int values = LANES * problem->joints, started = *part(donut, STARTED) != 0, winner = 0;
    frwr_real count = larger(donut[BUDGET] / (frwr_real)(problem->active + 3), donut[LEAST_LANES] * seeds);
    int groups = ((int)smaller(smaller(count, donut[MOST_LANES] * seeds), LANE_LIMIT) + LANES - 1) / LANES;
    if (problem->joints == 1) frwr_donut_tabulate(problem);
    for (int lane = 0; lane < LANES; lane++) scores[lane] = LOWEST_SCORE;
    for (int i = 0; i < values; i++) finalists[i] = tied[i / LANES];
    for (int group = 0; group <= groups; group++) {
        int rough = group < groups, points = rough ? (int)donut[GRID_POINTS] : 0;
        int steps = (int)donut[rough ? ROUGH_STEPS : FINE_STEPS];
        for (int i = 0; !rough && i < values; i++) best[i] = finalists[i];
        for (int lane = 0; lane < LANES; lane += WIDTH) {
            if (problem->joints == 1)
                frwr_donut_climb_line(problem, group, lane, points, steps);
            else
                frwr_donut_climb(problem, group, lane, points, steps);
        }
        for (int lane = 0; lane < LANES; lane++) {
            frwr_real distance = 0;
            for (int i = 0; i < problem->joints; i++)
                distance += (best[LANES * i + lane] - tied[i]) * (best[LANES * i + lane] - tied[i]);
            latest[lane] = latest[lane] - TIE + TIE / (real_sqrt(distance) + 1);
            int worst = started;
            for (int rival = started + 1; rival < LANES; rival++)
                if (scores[rival] < scores[worst] - MARGIN) worst = rival;
            if (!rough || !(latest[lane] > scores[worst] + MARGIN)) continue;
            scores[worst] = latest[lane];
            for (int i = 0; i < values; i += LANES) finalists[i + worst] = best[i + lane];
        }
    }
    if (started) latest[0] += donut[LOYALTY];
    for (int lane = 1; lane < LANES; lane++)
        if (latest[lane] > latest[winner] + MARGIN) winner = lane;
    return latest[winner] > LOWEST_SCORE ? winner : -1;
}

/* Remember the winner, and write it in the user's units. */
static void answer(frwr_real *donut, int joints, int winner, frwr_real *out) {
    *part(donut, STARTED) = 1;
    for (int i = 0; i < joints; i++) {
        frwr_real value = part(donut, BEST)[LANES * i + winner];
        out[i] = clamp(value * part(donut, SCALE)[i], part(donut, LOWER)[i], part(donut, UPPER)[i]);
        if (donut[PUBLISHED] == 0) {
            value -= clamp(part(donut, MEAN)[i], part(donut, LOW)[i], part(donut, HIGH)[i]);
            if (magnitude(value) > DECIDED) part(donut, SIDES)[i] = value > 0 ? REAL(1) : REAL(-1);
        }
        part(donut, PREVIOUS)[i] = value;
    }
}

int frwr_donut_velocity(frwr_real *model, const frwr_real *position, size_t position_size,
                        frwr_real exploration, frwr_real *out, size_t out_size) {
    frwr_real *donut = fields(model), kept[RANDOM_SIZE];
    if (!donut || position_size != size_of(model[INPUTS]) || out_size != size_of(model[FEATURES] - model[INPUTS]))
        return FRWR_BAD_SIZE;
    int components = (int)model[COMPONENTS], joints = (int)out_size;
    if (!is_sample(position, (int)position_size)) return FRWR_BAD_VALUE;
    if (!(exploration >= 0 && exploration <= 1) && exploration != FRWR_OWN_EXPLORATION) return FRWR_BAD_VALUE;
    if (donut[PUBLISHED] == 0 && !covers(model, donut, position)) {
        for (int i = 0; i < joints; i++) out[i] = 0;
        return FRWR_OK;
    }
    if (condition(model, donut, position, joints) <= LOWEST_SCORE) return FRWR_TOO_FAR;
    if (exploration < 0) exploration = own_exploration(donut, components, joints);
    memcpy(kept, part(donut, RANDOM), sizeof kept);
    frame(donut, joints);
    donut_problem problem = pose(donut, components, joints, exploration);
    int winner = problem.seeds ? search(&problem) : -1;
    if (winner < 0) {
        memcpy(part(donut, RANDOM), kept, sizeof kept);
        return FRWR_TOO_FAR;
    }
    answer(donut, joints, winner, out);
    return FRWR_OK;
}

int frwr_donut_reset(frwr_real *model) {
    frwr_real *donut = fields(model);
    if (!donut) return FRWR_BAD_SIZE;
    for (frwr_real *value = part(donut, STARTED); value != part(donut, WEIGHTS); value++) *value = 0;
    return FRWR_OK;
}
