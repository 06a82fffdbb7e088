/* Internal: a donut policy's layout, which `fastrwr/kernels/donut_layout.py` describes, and its search. */
#ifndef FRWR_DONUT_SEARCH_H
#define FRWR_DONUT_SEARCH_H

#include "frwr_tiles.h"

#ifdef FRWR_FLOAT32
#define frwr_donut_climb_line frwr_donut_climb_line_f32
#define frwr_donut_tabulate frwr_donut_tabulate_f32
#endif

enum {
    /* Fields */
    PUBLISHED, GAMMA, MAX_WIDTH, ALPHA_AT_0, BETA_AT_0, ALPHA_AT_1, BETA_AT_1, LOYALTY,
    MOST_LANES, LEAST_LANES, BUDGET, GRID_POINTS, ROUGH_STEPS, FINE_STEPS, ROUGH_SOLVES, FINE_SOLVES,
    /* Constant parts */
    SCALE, UNIT, LOWER, UPPER, REACH, LANE_STRIDES, STRIDES, RADII, LOG_HEIGHTS, TRIANGLES,
    /* State */
    RANDOM, STARTED, PREVIOUS, SIDES,
    /* Scratch */
    WEIGHTS, HEIGHTS, STRENGTHS, ORDER, MEANS, CENTRES, MEAN, LOW, HIGH, NEAR,
    /* Scratch with one value a lane */
    SCORES, TERMS, WHITENED, PHASES, POINT, ORIGIN, STEP, BEST, FINALISTS, GRADIENT, SPARE, TRIAL, LOOSE,
    CURVATURE, METRIC, FACTOR,
    HEADER_SIZE
};
enum { COVARIANCE, ROOT, WHITENING, PRECISION, TRIANGLE_COUNT };

/* A term below this log of the largest counts as zero, which keeps its products clear of denormal numbers. */
#define FADED BY_PRECISION(-25.0f, -40.0)
/* Log-densities closer than this are equal: rounding, and so the backend, must not decide between them. */
#define MARGIN BY_PRECISION(4e-6f, 1e-10)
/* A lane has converged once a step promises less than this. */
#define CONVERGED BY_PRECISION(1e-7f, 1e-14)
#define TINY BY_PRECISION(1e-15f, 1e-30)

/* One call's search. Up to a constant the density is, with q the squared Mahalanobis distance,
 *     f(v) = sum over k of exp(height_k - a q_k / 2) (1 - hole exp(-(b - a) q_k / 2)). */
typedef struct {
    frwr_real *donut; /* The policy's fields. */
    int joints;
    int active; /* The components that matter: this many of ORDER. */
    int seeds;  /* The first of those, which could hold the peak. */
    frwr_real a, b, hole, width;
} donut_problem;

INLINE frwr_real *part(frwr_real *donut, int which) { return donut + (int)donut[which]; }
INLINE int triangle_size(int joints) { return joints * (joints + 1) >> 1; }

INLINE const frwr_real *triangle(frwr_real *donut, int joints, int k, int which) {
    return part(donut, TRIANGLES) + (TRIANGLE_COUNT * k + which) * triangle_size(joints);
}

INLINE frwr_real smaller(frwr_real a, frwr_real b) { return a < b ? a : b; }
INLINE frwr_real clamp(frwr_real x, frwr_real low, frwr_real high) { return smaller(larger(x, low), high); }
INLINE frwr_real magnitude(frwr_real x) { return BY_PRECISION(fabsf, fabs)(x); }
INLINE frwr_real real_sqrt(frwr_real x) { return BY_PRECISION(sqrtf, sqrt)(x); }

/* Macros, for the reason that `splat` is one. */
#define ZERO splat(0)
#define ONE splat(1)
/* Scratch holds LANES values of everything; `at` is the first of the WIDTH lanes being worked on. */
#define SCRATCH(which) (part(problem->donut, which) + at)
#define SHARED(which) part(problem->donut, which)

INLINE lanes lanes_sqrt(lanes x) {
#if WIDTH > 1
    for (int lane = 0; lane < WIDTH; lane++) x[lane] = real_sqrt(x[lane]);
    return x;
#else
    return real_sqrt(x);
#endif
}

/* exp(x) for FADED <= x <= 0, as a series to the 32nd power: smooth, within 1e-8, and half the work. */
INLINE lanes decay(lanes x) {
    x *= REAL(1.0 / 32);
    lanes y = (x * REAL(1.0 / 120) + REAL(1.0 / 24)) * x + REAL(1.0 / 6);
    y = ((y * x + REAL(0.5)) * x + REAL(1)) * x + REAL(1);
    y *= y;
    y *= y;
    y *= y;
    y *= y;
    return y * y;
}

/* Give each lane a component, whose centre goes in ORIGIN and root in FACTOR, and one half of it. */
INLINE void lay_grid(const donut_problem *problem, int at, int group, frwr_real *signs) {
    const int joints = problem->joints;
    frwr_real *origin = SCRATCH(ORIGIN), *factor = SCRATCH(FACTOR);
    for (int lane = 0; lane < WIDTH; lane++) {
        int number = group * LANES + at + lane, k = (int)SHARED(ORDER)[number % problem->seeds];
        const frwr_real *root = triangle(problem->donut, joints, k, ROOT), *centre = SHARED(CENTRES) + k * joints;
        signs[lane] = number / problem->seeds & 1 ? REAL(-1) : REAL(1);
        for (int i = 0; i < joints; i++) origin[LANES * i + lane] = centre[i];
        for (int i = 0; i < triangle_size(joints); i++) factor[LANES * i + lane] = root[i];
    }
}

/*
 * For the WIDTH lanes from `lane` on, of group number `group`: from the best of `points` grid points, or
 * with none from BEST, take Newton steps. Leaves the highest point in BEST and its log f in SCORES[1].
 */
void frwr_donut_climb(const donut_problem *problem, int group, int lane, int points, int steps);
/* The same for one joint, after one call of `frwr_donut_tabulate`, which fills TERMS. */
void frwr_donut_climb_line(const donut_problem *problem, int group, int lane, int points, int steps);
void frwr_donut_tabulate(const donut_problem *problem);

#endif
