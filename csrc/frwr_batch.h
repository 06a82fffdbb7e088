/*
 * A mixture of K components over d features, on n samples at a time: densities and both steps of EM.
 *
 * `x` holds the samples row after row. An optional array is NULL with a size of 0. `work` is scratch
 * of at least 8 + 32 (2d + K + 1) + 8 moments_size values.
 */
#ifndef FRWR_BATCH_H
#define FRWR_BATCH_H

#include "frwr_base.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Each sample's log-density (n values, optional) and responsibilities (n K values, optional).
 * Rows before a bad one may be written.
 */
int frwr_evaluate(const frwr_real *model, const frwr_real *x, size_t x_size, frwr_real *log_densities,
                  size_t log_densities_size, frwr_real *shares, size_t shares_size, frwr_real *work,
                  size_t work_size);

/*
 * The E step. Adds to `moments`, which has 1 + K (1 + d (d + 3) / 2) values and starts as zeros: the
 * weighted log-likelihood, then each component's sums about its present mean. `weights` (n values, none
 * negative) and `rewards` (n K values in [0, 1]) are optional.
 */
int frwr_accumulate(const frwr_real *model, const frwr_real *x, size_t x_size, const frwr_real *weights,
                    size_t weights_size, const frwr_real *rewards, size_t rewards_size,
                    frwr_real *moments, size_t moments_size, frwr_real *work, size_t work_size);

/*
 * The M step, in place. Returns how many components emptied; those keep their shape with a count of 0.
 */
int frwr_maximise(frwr_real *model, const frwr_real *moments, size_t moments_size);

#ifdef __cplusplus
}
#endif
#endif
