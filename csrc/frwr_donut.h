/*
 * A donut policy (Grollman and Billard, "Learning from Failure"): the most likely velocity at a position,
 * once each conditional Gaussian of a mixture has had its middle taken out.
 *
 * The model is one array, as `fastrwr.export_c` writes it: constants, state and scratch. Both calls
 * change it, so it must be in RAM, and one caller at a time may use it. Stack use does not depend on
 * the model's size, and the work of a call is bounded by that size.
 */
#ifndef FRWR_DONUT_H
#define FRWR_DONUT_H

#include "frwr_base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* As `exploration`: let the policy set it from the conditional variance (Eq. 8). */
#define FRWR_OWN_EXPLORATION (-1)

/*
 * out = the velocity at `position`. Each array is followed by its length, in values; `out` may be
 * `position`. `exploration` runs from 0, which repeats the demonstrations, to 1, which avoids them most.
 *
 * Unless it was made as published, the policy stays within its bounds, keeps to one side of the
 * demonstrated velocity until `frwr_donut_reset`, and gives zero far from the demonstrated positions.
 */
int frwr_donut_velocity(frwr_real *model, const frwr_real *position, size_t position_size,
                        frwr_real exploration, frwr_real *out, size_t out_size);

/* Start a new trial: forget the previous answer and the side. */
int frwr_donut_reset(frwr_real *model);

#ifdef __cplusplus
}
#endif
#endif
