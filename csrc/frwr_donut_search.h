/* Internal: a donut policy's layout, which `fastrwr/kernels/donut_layout.py` describes, and its search. */
#ifndef FRWR_DONUT_SEARCH_H
#define FRWR_DONUT_SEARCH_H

#include "frwr_tiles.h"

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

/*
 * For the WIDTH lanes from `lane` on, of group number `group`: from the best of `points` grid points, or
 * with none from BEST, take Newton steps. Leaves the highest point in BEST and its log f in SCORES[1].
 */
void frwr_donut_climb(const donut_problem *problem, int group, int lane, int points, int steps);

#endif
