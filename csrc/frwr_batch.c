/* Samples are transposed into blocks, so that PARTS vectors hold one feature of BLOCK samples. */
#include "frwr_batch.h"

#include "frwr_tiles.h"

enum { BLOCK = WIDTH > 1 ? 32 : 1, PARTS = BLOCK / WIDTH };
#define EACH_PART(part) for (int part = 0; part < BLOCK; part += WIDTH)

/* A component with a smaller share of the total weight has emptied. */
#define EMPTY_SHARE REAL(1e-14)
/* The least pivot, relative to the second moment from whose rounding errors it comes. */
#define LEAST_PIVOT BY_PRECISION(1e-5f, 1e-12)

INLINE int moment_count(int features) { return 1 + features * (features + 3) / 2; }

INLINE int enough_work(size_t work_size, int components, int features, size_t moments) {
    return work_size >= (size_t)(8 + 32 * (2 * features + components + 1)) + 8 * moments;
}

/* The first address from `work` on at which no vector straddles two cache lines. */
INLINE frwr_real *aligned(frwr_real *work) { return work + (-((uintptr_t)work / sizeof *work) & 7); }

INLINE void score_component(const frwr_real *component, int inputs, frwr_real *restrict work,
                            frwr_real *restrict out) {
    const frwr_real *row = component + ROWS;
    frwr_real *z = work + BLOCK * inputs;
    EACH_PART(p) store(out + p, splat(component[CONSTANT]));
    for (int i = 0; i < inputs; i++) {
        lanes residual[PARTS], mean = splat(row[0]), gain = splat(REAL(-0.5) * row[LANES * (i + 2)]);
        EACH_PART(p) residual[p / WIDTH] = load(work + BLOCK * i + p) - mean;
        for (const frwr_real *known = z; known != z + BLOCK * i; known += BLOCK) {
            row += LANES;
            lanes lower = splat(*row);
            EACH_PART(p) residual[p / WIDTH] -= lower * load(known + p);
        }
        EACH_PART(p) {
            store(z + BLOCK * i + p, residual[p / WIDTH]);
            store(out + p, load(out + p) + residual[p / WIDTH] * residual[p / WIDTH] * gain);
        }
        row += 3 * LANES;
    }
}

/*
 * The log-densities of up to BLOCK samples; spare lanes repeat the last one. Leaves in `work`: the
 * transposed samples, scratch, exp(score - peak) for each component, and their sum.
 */
KERNEL static int score_block(const frwr_real *model, const frwr_real *samples, int count, frwr_real *work,
                              frwr_real *densities) {
    int components = (int)model[COMPONENTS], features = (int)model[FEATURES], inputs = (int)model[INPUTS];
    frwr_real *shares = work + 2 * BLOCK * inputs;
    lanes faults = splat(0), peaks[PARTS], masses[PARTS];
    for (int i = 0; i < inputs; i++)
        for (int lane = 0; lane < BLOCK; lane++)
            work[BLOCK * i + lane] = samples[(lane < count ? lane : count - 1) * inputs + i];
    for (int i = 0; i < BLOCK * inputs; i += WIDTH) {
        lanes value = load(work + i);
        faults += if_greater(value * value, splat(FRWR_MAX_VALUE * FRWR_MAX_VALUE), splat(1), value * REAL(0));
    }
    if (total(faults) != 0) return FRWR_BAD_VALUE;
    for (int k = 0; k < components; k++)
        score_component(model + component_at(features, k), inputs, work, shares + BLOCK * k);
    EACH_PART(p) peaks[p / WIDTH] = splat(LOWEST_SCORE), masses[p / WIDTH] = splat(0);
    for (int k = 0; k < components; k++)
        EACH_PART(p) peaks[p / WIDTH] = maximum(load(shares + BLOCK * k + p), peaks[p / WIDTH]);
    for (int k = 0; k < components; k++) {
        EACH_PART(p) {
            lanes share = lanes_exp(load(shares + BLOCK * k + p) - peaks[p / WIDTH]);
            store(shares + BLOCK * k + p, share);
            masses[p / WIDTH] += share;
        }
    }
    EACH_PART(p) {
        store(shares + BLOCK * components + p, masses[p / WIDTH]);
        store(densities + p, peaks[p / WIDTH] + lanes_log(masses[p / WIDTH]) - model[LOG_TOTAL]);
        faults += if_greater(peaks[p / WIDTH], splat(LOWEST_SCORE), splat(0), splat(1));
    }
    return total(faults) != 0 ? FRWR_TOO_FAR : FRWR_OK;
}

int frwr_evaluate(const frwr_real *model, const frwr_real *x, size_t x_size, frwr_real *log_densities,
                  size_t log_densities_size, frwr_real *shares, size_t shares_size, frwr_real *work,
                  size_t work_size) {
    if (!is_mixture(model)) return FRWR_BAD_SIZE;
    size_t components = size_of(model[COMPONENTS]), inputs = size_of(model[INPUTS]), count = x_size / inputs;
    if (x_size != count * inputs || (log_densities_size != 0 && log_densities_size != count) ||
        (shares_size != 0 && shares_size != count * components) ||
        !enough_work(work_size, (int)components, (int)inputs, 0))
        return FRWR_BAD_SIZE;
    frwr_real *block = aligned(work), *found = block + 2 * BLOCK * inputs, densities[BLOCK];
    for (size_t start = 0; start < count; start += BLOCK) {
        size_t size = count - start < BLOCK ? count - start : BLOCK;
        int status = score_block(model, x + start * inputs, (int)size, block, densities);
        if (status != FRWR_OK) return status;
        if (log_densities_size) memcpy(log_densities + start, densities, size * sizeof *densities);
        for (size_t lane = 0; shares_size && lane < size; lane++) {
            frwr_real scale = 1 / found[BLOCK * components + lane];
            for (size_t k = 0; k < components; k++) *shares++ = found[BLOCK * k + lane] * scale;
        }
    }
    return FRWR_OK;
}

/* Add the products of `a` and a block, or just `a` where `b` is NULL, to a vector of sums. */
INLINE void add_dot(const lanes *a, const frwr_real *b, frwr_real *sums) {
    /* Two chains, so that neither waits long for its last result. */
    lanes chains[2] = {load(sums), splat(0)};
    EACH_PART(p) chains[p / WIDTH % 2] += b ? a[p / WIDTH] * load(b + p) : a[p / WIDTH];
    store(sums, chains[0] + chains[1]);
}

/* Add a block's weighted moments about the component's mean to `sums`, a vector each. */
INLINE void add_moments(const frwr_real *component, int features, const lanes *weights, frwr_real *block,
                        frwr_real *sums) {
    frwr_real *deltas = block + BLOCK * features;
    add_dot(weights, NULL, sums);
    for (int i = 0; i < features; i++) {
        lanes weighted[PARTS], mean = splat(component[tile_size(i)]);
        EACH_PART(p) {
            lanes delta = load(block + BLOCK * i + p) - mean;
            store(deltas + BLOCK * i + p, delta);
            weighted[p / WIDTH] = weights[p / WIDTH] * delta;
        }
        add_dot(weighted, NULL, sums += WIDTH);
        for (int j = 0; j <= i; j++) add_dot(weighted, deltas + BLOCK * j, sums += WIDTH);
    }
}

KERNEL int frwr_accumulate(const frwr_real *model, const frwr_real *x, size_t x_size, const frwr_real *weights,
                           size_t weights_size, const frwr_real *rewards, size_t rewards_size,
                           frwr_real *moments, size_t moments_size, frwr_real *work, size_t work_size) {
    if (!is_mixture(model) || model[INPUTS] != model[FEATURES]) return FRWR_BAD_SIZE;
    int components = (int)model[COMPONENTS], features = (int)model[FEATURES], each = moment_count(features);
    size_t width = (size_t)features, count = x_size / width;
    if (x_size != count * width || (weights_size != 0 && weights_size != count) ||
        (rewards_size != 0 && rewards_size != count * (size_t)components) ||
        moments_size != (size_t)(1 + components * each) ||
        !enough_work(work_size, components, features, moments_size))
        return FRWR_BAD_SIZE;
    frwr_real *block = aligned(work), *shares = block + 2 * BLOCK * features;
    frwr_real *sums = shares + BLOCK * (components + 1), densities[BLOCK], scales[BLOCK];
    lanes likelihood = splat(0);
    for (int i = 0; i < WIDTH * components * each; i++) sums[i] = 0;
    for (size_t start = 0; start < count; start += BLOCK) {
        int size = count - start < BLOCK ? (int)(count - start) : BLOCK;
        int status = score_block(model, x + start * width, size, block, densities);
        if (status != FRWR_OK) return status;
        if (weights_size && !all_within(weights, size, 0, FRWR_MAX_VALUE)) return FRWR_BAD_VALUE;
        if (rewards_size && !all_within(rewards, size * components, 0, 1)) return FRWR_BAD_VALUE;
        for (int lane = 0; lane < BLOCK; lane++) scales[lane] = lane >= size ? 0 : weights_size ? *weights++ : 1;
        for (int lane = 0; rewards_size && lane < size; lane++)
            for (int k = 0; k < components; k++) shares[BLOCK * k + lane] *= *rewards++;
        EACH_PART(p) {
            likelihood += load(densities + p) * load(scales + p);
            store(scales + p, load(scales + p) / load(shares + BLOCK * components + p));
        }
        for (int k = 0; k < components; k++) {
            lanes weighted[PARTS], any = splat(0);
            EACH_PART(p) {
                lanes share = load(shares + BLOCK * k + p);
                weighted[p / WIDTH] = if_greater(share, splat(MIN_WEIGHT), share, splat(0)) * load(scales + p);
                any += weighted[p / WIDTH];
            }
            if (total(any) > 0)
                add_moments(model + component_at(features, k), features, weighted, block, sums + WIDTH * k * each);
        }
    }
    moments[0] += total(likelihood);
    for (int i = 0; i < components * each; i++) moments[i + 1] += total(load(sums + WIDTH * i));
    return FRWR_OK;
}

KERNEL int frwr_maximise(frwr_real *model, const frwr_real *moments, size_t moments_size) {
    if (!is_mixture(model)) return FRWR_BAD_SIZE;
    int components = (int)model[COMPONENTS], features = (int)model[FEATURES], each = moment_count(features);
    frwr_real weight = 0, shifts[FRWR_MAX_FEATURES], scaled[FRWR_MAX_FEATURES];
    int emptied = 0;
    if (moments_size != (size_t)(1 + components * each)) return FRWR_BAD_SIZE;
    for (int i = 1; i <= components * each; i++)
        if (!isfinite(moments[i])) return FRWR_BAD_VALUE;
    for (int k = 0; k < components; k++) weight += moments[1 + k * each];
    if (!(weight > 0)) return FRWR_BAD_VALUE;
    for (int k = 0; k < components; k++) {
        frwr_real *component = model + component_at(features, k);
        const frwr_real *sums = moments + 1 + k * each;
        if (sums[0] < EMPTY_SHARE * weight) {
            component[COUNT] = 0;
            emptied++;
            continue;
        }
        frwr_real scale = 1 / (component[COUNT] = sums[0]);
        for (int i = 0; i < features; i++) {
            frwr_real *row = component + tile_size(i);
            const frwr_real *second = sums + moment_count(i) + 1;
            row[0] += shifts[i] = sums[moment_count(i)] * scale;
            frwr_real pivot = second[i] * scale - shifts[i] * shifts[i];
            for (int j = 0; j < i; j++) {
                const frwr_real *above = component + tile_size(j);
                frwr_real entry = second[j] * scale - shifts[i] * shifts[j];
                for (int m = 0; m < j; m++) entry -= scaled[m] * above[LANES * (m + 1)];
                scaled[j] = entry;
                row[LANES * (j + 1)] = entry / above[LANES * (j + 1)];
                pivot -= entry * row[LANES * (j + 1)];
            }
            pivot = larger(pivot, LEAST_PIVOT * second[i] * scale);
            row[LANES * (i + 1)] = larger(pivot, larger(model[FLOORS + i], MIN_VARIANCE));
        }
    }
    frwr_refresh(model);
    return emptied;
}
