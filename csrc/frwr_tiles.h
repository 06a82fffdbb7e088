/*
 * Internal: a packed mixture, WIDTH components at a time. `fastrwr/kernels/layout.py` describes the
 * layout, which is the same on every target; `numba_/tiles.py` is this file's twin.
 */
#ifndef FRWR_TILES_H
#define FRWR_TILES_H

#include "frwr_lanes.h"

enum { LANES = 4, RANDOM_SIZE = 4 };
enum { COMPONENTS, FEATURES, INPUTS, LOG_TOTAL, FLOORS };
enum { COUNT = 0, CONSTANT = LANES, ROWS = 2 * LANES };

#define MIN_WEIGHT BY_PRECISION(1e-15f, 1e-100)
#define MIN_VARIANCE BY_PRECISION(1e-30f, 1e-200)
#define LOWEST_SCORE BY_PRECISION(-1e30f, -1e200)

INLINE int first_tile(int features) { return FLOORS + ((features + LANES - 1) & -LANES); }

/* The size of a tile, and so also where the row of feature number `features` starts. */
INLINE int tile_size(int features) { return ROWS + LANES / 2 * features * (features + 5); }

INLINE int mixture_size(int components, int features) {
    return first_tile(features) + (components + LANES - 1) / LANES * tile_size(features);
}

/* Where component k's first field is; the next is LANES further. */
INLINE int component_at(int features, int k) {
    return first_tile(features) + (int)((unsigned)k / LANES) * tile_size(features) + (k & (LANES - 1));
}

/* Whether the header describes a mixture that fits this build's limits, and so its stack. */
INLINE int is_mixture(const frwr_real *model) {
    return model && model[COMPONENTS] >= 1 && model[COMPONENTS] <= FRWR_MAX_COMPONENTS &&
           model[INPUTS] >= 1 && model[INPUTS] <= model[FEATURES] && model[FEATURES] <= FRWR_MAX_FEATURES;
}

/* A header field as a length. */
INLINE size_t size_of(frwr_real field) { return (size_t)(int)field; }

/* False if any value is outside [low, high] or NaN. */
INLINE int all_within(const frwr_real *values, int size, frwr_real low, frwr_real high) {
    for (int i = 0; i < size; i++)
        if (!(values[i] >= low && values[i] <= high)) return 0;
    return 1;
}

INLINE int is_sample(const frwr_real *x, int size) {
    for (int i = 0; i < size; i++)
        if (!(BY_PRECISION(fabsf, fabs)(x[i]) <= FRWR_MAX_VALUE)) return 0;
    return 1;
}

/* log(count N(x)) for each lane. Leaves L^-1 (x - mean) in z. */
#if WIDTH > 1
#define score(tile, x, inputs, z) score_from(0, splat(0), tile, x, inputs, z)
#else
/* A small CPU spends half of these loops on their counters, so all callers share one unrolled copy. */
frwr_real frwr_score(const frwr_real *tile, const frwr_real *x, int inputs, frwr_real *z);
#define score frwr_score
#endif

/* The rest of `score`, given the squared distance over the features before `first`. */
INLINE lanes score_from(int first, lanes distance, const frwr_real *tile, const frwr_real *x, int inputs,
                        lanes *z) {
    const frwr_real *field = tile + tile_size(first);
    x += first;
    for (lanes *next = z + first; next < z + inputs; field += 3 * LANES) {
        lanes residual = *x++ - load(field);
        for (const lanes *known = z; known != next; field += LANES) residual -= load(field + LANES) * *known++;
        *next++ = residual;
        distance += residual * load(field + 2 * LANES) * residual;
    }
    /* A distance that overflowed into NaN is as far as can be. */
    return maximum(load(tile + CONSTANT) - REAL(0.5) * distance, splat(NO_SCORE));
}

/* Each lane's mean of an output `feature`, given the sample that `score` left in z. */
INLINE lanes conditional_mean(const frwr_real *tile, int feature, int inputs, const lanes *z) {
    const frwr_real *row = tile + tile_size(feature);
    lanes mean = load(row);
    for (int j = 0; j < inputs; j++) mean += load(row + LANES * (j + 1)) * z[j];
    return mean;
}

/* A component's responsibility is exp(score - *peak) / *mass. Returns a status. */
int frwr_normaliser(const frwr_real *model, const frwr_real *x, frwr_real *peak, frwr_real *mass);

/* Recompute what derives from the counts and pivots. */
void frwr_refresh(frwr_real *model);

/*
 * Add one sample to each component, weighted by its responsibility and, unless NULL, its reward.
 * A positive `memory` then scales the counts down to that total. Returns a status.
 */
int frwr_learn(frwr_real *model, const frwr_real *x, const frwr_real *rewards, int published,
               frwr_real memory);

/* PCG32 on four 16-bit words: a number in (0, 1) with 23 random bits. */
frwr_real frwr_uniform(frwr_real *words);

#endif
