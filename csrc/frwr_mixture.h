/*
 * A Gaussian mixture of K components over d features, one sample at a time.
 *
 * A regressor is a mixture whose first features are its inputs; its densities and responsibilities
 * are over those alone. Each array is followed by its length, in values.
 */
#ifndef FRWR_MIXTURE_H
#define FRWR_MIXTURE_H

#include "frwr_base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Derive the model's constants from its counts and factors. An exported model is prepared already. */
int frwr_prepare(frwr_real *model);

/* *out = log p(x). */
int frwr_log_density(const frwr_real *model, const frwr_real *x, size_t x_size, frwr_real *out);

/* out[k] = p(k | x), for the K components. */
int frwr_responsibilities(const frwr_real *model, const frwr_real *x, size_t x_size, frwr_real *out,
                          size_t out_size);

/*
 * Learn from x: the exact rank-one step, weighted by each component's responsibility and reward.
 * `rewards` has K values in [0, 1], or is NULL with a size of 0. A regressor does not learn.
 * In float32 the counts are halved whenever their total passes 2^18, so that learning never stalls.
 */
int frwr_update(frwr_real *model, const frwr_real *x, size_t x_size, const frwr_real *rewards,
                size_t rewards_size);

/*
 * out = E[outputs | inputs = x], for a regressor. `x` may hold several samples, row after row;
 * the rows before a bad one are then written.
 */
int frwr_regress(const frwr_real *model, const frwr_real *x, size_t x_size, frwr_real *out,
                 size_t out_size);

#ifdef __cplusplus
}
#endif
#endif
