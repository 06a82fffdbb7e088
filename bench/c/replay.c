/*
 * Runs each row of the file `given` through the model, writes a row of results to `answers`, and ends with
 * a dump. The exported header's macros tell which kind of model it is.
 */
#include <stdio.h>

#include "model.h"

static frwr_real model[MODEL_SIZE];
static unsigned char dump[MODEL_DUMP_BYTES];

#if defined(MODEL_ACTIONS)
/* A row is a context, the action that the host tried and its reward. Gives a choice and each action's odds. */
enum { D = MODEL_FEATURES, GIVEN = D + 2, ANSWERS = 1 + MODEL_ACTIONS };
static int step(const frwr_real *x, frwr_real *out) {
    out[0] = (frwr_real)frwr_selector_choose(model, x, D, NULL, 0, 0, 1);
    return frwr_selector_assess(model, x, D, NULL, 0, 0, FRWR_CHOICE, out + 1, MODEL_ACTIONS) ||
           frwr_selector_update(model, x, D, (int)x[D], x[D + 1]);
}
#elif defined(MODEL_OUTPUTS)
/* A row is a position, and whether a new trial starts. */
enum { D = MODEL_INPUTS, GIVEN = D + 1, ANSWERS = MODEL_OUTPUTS };
static int step(const frwr_real *x, frwr_real *out) {
    return (x[D] > 0 && frwr_donut_reset(model)) || frwr_donut_velocity(model, x, D, FRWR_OWN_EXPLORATION, out, ANSWERS);
}
#else
enum { GIVEN = MODEL_FEATURES, ANSWERS = 1 };
static int step(const frwr_real *x, frwr_real *out) {
    return frwr_log_density(model, x, GIVEN, out) || frwr_update(model, x, GIVEN, NULL, 0);
}
#endif

int main(void) {
    frwr_real x[GIVEN], out[ANSWERS];
    FILE *given = fopen("given", "rb"), *answers = fopen("answers", "wb"), *saved = fopen("dump", "wb");
    if (!given || !answers || !saved || frwr_start(model, MODEL_SIZE, &model_origin)) return 1;
    while (fread(x, sizeof x, 1, given) == 1)
        if (step(x, out) || fwrite(out, sizeof out, 1, answers) != 1) return 2;
    if (frwr_dump(model, MODEL_SIZE, &model_origin, dump, sizeof dump) || fwrite(dump, sizeof dump, 1, saved) != 1)
        return 3;
    return fclose(answers) || fclose(saved);
}
