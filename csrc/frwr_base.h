/* The number type, the limits and the error codes that every part of the library shares. */
#ifndef FRWR_BASE_H
#define FRWR_BASE_H

#include <stddef.h>

#include "frwr_config.h"

/* Changes whenever a model's array is laid out differently. Exported models check it. */
#define FRWR_LAYOUT 1

#ifdef FRWR_FLOAT32
typedef float frwr_real;
#define FRWR_MAX_VALUE 1e15f
#else
typedef double frwr_real;
#define FRWR_MAX_VALUE 1e100
#endif

/* Single precision has symbols of its own, so that code built for the other precision fails to link. */
#ifdef FRWR_FLOAT32
#define frwr_accumulate frwr_accumulate_f32
#define frwr_chance_learn frwr_chance_learn_f32
#define frwr_chance_refit frwr_chance_refit_f32
#define frwr_chance_score frwr_chance_score_f32
#define frwr_donut_climb frwr_donut_climb_f32
#define frwr_donut_reset frwr_donut_reset_f32
#define frwr_donut_velocity frwr_donut_velocity_f32
#define frwr_dump frwr_dump_f32
#define frwr_evaluate frwr_evaluate_f32
#define frwr_learn frwr_learn_f32
#define frwr_log_density frwr_log_density_f32
#define frwr_maximise frwr_maximise_f32
#define frwr_normaliser frwr_normaliser_f32
#define frwr_prepare frwr_prepare_f32
#define frwr_refresh frwr_refresh_f32
#define frwr_regress frwr_regress_f32
#define frwr_responsibilities frwr_responsibilities_f32
#define frwr_restore frwr_restore_f32
#define frwr_score frwr_score_f32
#define frwr_selector_assess frwr_selector_assess_f32
#define frwr_selector_choose frwr_selector_choose_f32
#define frwr_selector_prepare frwr_selector_prepare_f32
#define frwr_selector_update frwr_selector_update_f32
#define frwr_selector_update_all frwr_selector_update_all_f32
#define frwr_start frwr_start_f32
#define frwr_uniform frwr_uniform_f32
#define frwr_update frwr_update_f32
#endif

/* The most features of any model. Stack use is proportional to it, so firmware may define it lower. */
#ifndef FRWR_MAX_FEATURES
#define FRWR_MAX_FEATURES 64
#endif
#define FRWR_MAX_COMPONENTS 1024

/* Every call returns one of these negative codes, with the model unchanged, or else zero or its result. */
enum frwr_status {
    FRWR_OK = 0,
    FRWR_BAD_SIZE = -1,  /* A length does not fit the model, or the model is past a limit. */
    FRWR_BAD_VALUE = -2, /* NaN, a magnitude above FRWR_MAX_VALUE, or a reward outside [0, 1]. */
    FRWR_TOO_FAR = -3,   /* The sample is so far from every component that its distance overflows. */
    FRWR_DAMAGED = -16,  /* A dump is cut short, or its checksum or its values are wrong. */
    FRWR_MISMATCH = -17  /* A dump is sound, but of another model or precision. */
};

#endif
