/*
 * Choosing among K taught actions from a context x of d features, and learning from each outcome.
 *
 * The same calls serve the default selector and the published one. Actions count from 0. Each array is
 * followed by its length, in values. `allowed` has K values, non-zero for an action that may be chosen,
 * or is NULL with a size of 0 to allow all. Only actions whose chance of success is at least
 * `min_success` take part; the published selector knows no chances, and takes only 0.
 */
#ifndef FRWR_SELECTOR_H
#define FRWR_SELECTOR_H

#include "frwr_base.h"

/* The most actions of any selector. Each costs one value of stack, so firmware may define it lower. */
#ifndef FRWR_MAX_ACTIONS
#define FRWR_MAX_ACTIONS 256
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* What frwr_selector_assess reports, one value an action. */
enum frwr_assessment {
    FRWR_RESPONSIBILITY, /* They sum to 1, even where nothing works. */
    FRWR_CHOICE,         /* The chance that an exploring frwr_selector_choose gives the action. */
    FRWR_CHANCE          /* The chance of success. */
};

/* Derive the model's factors from what it has learned. An exported model is prepared already. */
int frwr_selector_prepare(frwr_real *model);

/*
 * The action to try, or K where none is likely to work, or a negative status.
 * With `explore` it is drawn at random, which advances the model's generator; without, nothing changes.
 */
int frwr_selector_choose(frwr_real *model, const frwr_real *x, size_t x_size, const frwr_real *allowed,
                         size_t allowed_size, frwr_real min_success, int explore);

/* out[k] = the `what` of action k, an frwr_assessment; 0 for an action that takes no part. */
int frwr_selector_assess(const frwr_real *model, const frwr_real *x, size_t x_size, const frwr_real *allowed,
                         size_t allowed_size, frwr_real min_success, int what, frwr_real *out,
                         size_t out_size);

/*
 * Learn that `action` earned `reward`, in [0, 1], at x. Most updates refit one action. One that finds
 * the features' scales changed, or a memory due to fade, refits all K.
 */
int frwr_selector_update(frwr_real *model, const frwr_real *x, size_t x_size, int action, frwr_real reward);

/* Learn from trying all K actions at x. */
int frwr_selector_update_all(frwr_real *model, const frwr_real *x, size_t x_size, const frwr_real *rewards,
                             size_t rewards_size);

#ifdef __cplusplus
}
#endif
#endif
