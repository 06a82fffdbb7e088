#include "frwr_mixture.h"

#include "frwr_tiles.h"

int frwr_prepare(frwr_real *model) {
    if (!is_mixture(model)) return FRWR_BAD_SIZE;
    frwr_refresh(model);
    return FRWR_OK;
}

KERNEL int frwr_log_density(const frwr_real *model, const frwr_real *x, size_t x_size, frwr_real *out) {
    frwr_real peak, mass;
    if (!is_mixture(model) || x_size != size_of(model[INPUTS])) return FRWR_BAD_SIZE;
    int status = frwr_normaliser(model, x, &peak, &mass);
    if (status == FRWR_OK) *out = peak + real_log(mass) - model[LOG_TOTAL];
    return status;
}

KERNEL int frwr_responsibilities(const frwr_real *model, const frwr_real *x, size_t x_size, frwr_real *out,
                                 size_t out_size) {
    if (!is_mixture(model) || x_size != size_of(model[INPUTS]) || out_size != size_of(model[COMPONENTS]))
        return FRWR_BAD_SIZE;
    int components = (int)out_size, features = (int)model[FEATURES], inputs = (int)x_size;
    lanes z[FRWR_MAX_FEATURES];
#if WIDTH > 1
    /* A host has the stack to keep the scores, where a microcontroller works them out twice. */
    frwr_real shares[FRWR_MAX_COMPONENTS];
    lanes peaks = splat(NO_SCORE), masses = splat(0);
    if (!is_sample(x, inputs)) return FRWR_BAD_VALUE;
    for (int k = 0; k < components; k += WIDTH) {
        store(shares + k, score(model + component_at(features, k), x, inputs, z));
        peaks = maximum(load(shares + k), peaks);
    }
    frwr_real peak = largest(peaks);
    if (peak <= LOWEST_SCORE) return FRWR_TOO_FAR;
    for (int k = 0; k < components; k += WIDTH) {
        store(shares + k, lanes_exp(load(shares + k) - peak));
        masses += load(shares + k);
    }
    frwr_real scale = 1 / total(masses);
    for (int k = 0; k < components; k++) out[k] = shares[k] * scale;
#else
    frwr_real given[FRWR_MAX_FEATURES], peak, mass;
    /* Normalising first leaves `out` untouched by an error, and the copy lets `out` be `x`. */
    int status = frwr_normaliser(model, x, &peak, &mass);
    if (status != FRWR_OK) return status;
    for (int i = 0; i < inputs; i++) given[i] = x[i];
    for (int k = 0; k < components; k++)
        out[k] = lanes_exp(minimum(score(model + component_at(features, k), given, inputs, z) - peak, 0)) / mass;
#endif
    return FRWR_OK;
}

int frwr_update(frwr_real *model, const frwr_real *x, size_t x_size, const frwr_real *rewards,
                size_t rewards_size) {
    if (!is_mixture(model) || model[INPUTS] != model[FEATURES] || x_size != size_of(model[FEATURES]) ||
        (rewards_size != 0 && rewards_size != size_of(model[COMPONENTS])))
        return FRWR_BAD_SIZE;
    return frwr_learn(model, x, rewards_size ? rewards : NULL, 0, 0);
}

KERNEL int frwr_regress(const frwr_real *model, const frwr_real *x, size_t x_size, frwr_real *out,
                        size_t out_size) {
    if (!is_mixture(model)) return FRWR_BAD_SIZE;
    int components = (int)model[COMPONENTS], features = (int)model[FEATURES], inputs = (int)model[INPUTS];
    int outputs = features - inputs;
    size_t count = x_size / (size_t)inputs;
    if (x_size != count * (size_t)inputs || out_size != count * (size_t)outputs) return FRWR_BAD_SIZE;
    lanes z[FRWR_MAX_FEATURES], *sums = z + inputs;
    for (; count > 0; count--, x += inputs, out += outputs) {
        frwr_real peak = LOWEST_SCORE;
        lanes masses = splat(0);
        if (!is_sample(x, inputs)) return FRWR_BAD_VALUE;
        for (int k = 0; k < components; k += WIDTH) {
            const frwr_real *tile = model + component_at(features, k);
            lanes scores = score(tile, x, inputs, z);
            /* The sums so far are relative to the best score so far. */
            frwr_real previous = peak;
            peak = larger(peak, largest(scores));
            lanes keep = lanes_exp(splat(previous - peak)), weights = lanes_exp(scores - peak);
            masses = masses * keep + weights;
            for (int i = 0; i < outputs; i++) {
                lanes term = weights * conditional_mean(tile, inputs + i, inputs, z);
                term = if_greater(weights, splat(0), term, splat(0));
                sums[i] = k > 0 ? sums[i] * keep + term : term;
            }
        }
        if (peak <= LOWEST_SCORE) return FRWR_TOO_FAR;
        frwr_real scale = 1 / total(masses);
        for (int i = 0; i < outputs; i++) out[i] = total(sums[i]) * scale;
    }
    return FRWR_OK;
}
