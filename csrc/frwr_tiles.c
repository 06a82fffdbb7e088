/* What the one-sample kernels share: normalising, the rank-one update and the random generator. */
#include "frwr_tiles.h"

/* Forgetting leaves each component this share of the memory, so that it can still come back. */
#define LEAST_SHARE REAL(1e-6)
/* float32 halves the counts past this total. Near 2^24, N/(N + 1) rounds to 1 and variances only grow. */
#define MOST_COUNT 0x1p18f

enum { UNROLLED = FRWR_MAX_FEATURES < 8 ? FRWR_MAX_FEATURES : 8 };

/* `score`, with no loop counters over the first features and their z in registers. */
INLINE lanes score_unrolled(const frwr_real *tile, const frwr_real *x, int inputs, lanes *z) {
    lanes known[UNROLLED], distance = splat(0);
    UNROLL for (int i = 0; i < UNROLLED; i++) {
        const frwr_real *row = tile + tile_size(i);
        lanes residual = x[i] - load(row);
        UNROLL for (int j = 0; j < i; j++) residual -= load(row + LANES * (j + 1)) * known[j];
        z[i] = known[i] = residual;
        distance += residual * load(row + LANES * (i + 2)) * residual;
        if (i + 1 == inputs) break;
    }
    return score_from(UNROLLED, distance, tile, x, inputs, z);
}

#if WIDTH == 1
frwr_real frwr_score(const frwr_real *tile, const frwr_real *x, int inputs, frwr_real *z) {
    return score_unrolled(tile, x, inputs, z);
}
#else
#undef score
#define score score_unrolled
#endif

KERNEL int frwr_normaliser(const frwr_real *model, const frwr_real *x, frwr_real *peak, frwr_real *mass) {
    int components = (int)model[COMPONENTS], features = (int)model[FEATURES], inputs = (int)model[INPUTS];
    lanes z[FRWR_MAX_FEATURES], peaks = splat(NO_SCORE), masses = splat(1);
    if (!is_sample(x, inputs)) return FRWR_BAD_VALUE;
    for (int k = 0; k < components; k += WIDTH) {
        lanes scores = score(model + component_at(features, k), x, inputs, z);
        if (k > 0) {
            lanes ratio = lanes_exp(minimum(scores, peaks) - maximum(scores, peaks));
            masses = if_greater(scores, peaks, masses * ratio + REAL(1), masses + ratio);
        }
        peaks = maximum(scores, peaks);
    }
    *peak = largest(peaks);
    *mass = total(WIDTH > 1 ? masses * lanes_exp(peaks - *peak) : masses);
    return *peak > LOWEST_SCORE ? FRWR_OK : FRWR_TOO_FAR;
}

KERNEL void frwr_refresh(frwr_real *model) {
    int components = (int)model[COMPONENTS], features = (int)model[FEATURES], inputs = (int)model[INPUTS];
    lanes counts = splat(0);
    for (int k = 0; k < components; k += WIDTH) {
        frwr_real *tile = model + component_at(features, k);
        lanes log_volume = splat((frwr_real)inputs * REAL(1.8378770664093453)), count = load(tile + COUNT);
        for (int i = 0; i < features; i++) {
            frwr_real *pivot = tile + tile_size(i + 1) - 2 * LANES;
            store(pivot + LANES, REAL(1) / load(pivot));
            if (i < inputs) log_volume += lanes_log(load(pivot));
        }
        store(tile + CONSTANT, if_greater(count, splat(BY_PRECISION(1e-37f, 1e-300)),
                                          lanes_log(count) - REAL(0.5) * log_volume, splat(NO_SCORE)));
        counts += count;
    }
    model[LOG_TOTAL] = real_log(total(counts));
}

/*
 * value + change. Late in learning a change can be below float32's last place, where rounding to nearest
 * would drop it every time. So float32 first adds `dither`, which is uniform in (-1/2, 1/2), of that place.
 */
INLINE lanes nudge(lanes value, lanes change, lanes dither) {
#ifdef FRWR_FLOAT32
    change += from_bits(to_bits(value) & 0x7F800000u) * 0x1p-23f * dither;
#endif
    (void)dither;
    return value + change;
}

/* A dither for `nudge`, from the low bits of two numbers that differ between updates. Zero where `weight` is. */
INLINE lanes dither_from(lanes count, lanes sample, lanes weight) {
#ifdef FRWR_FLOAT32
    lane_bits hash = (to_bits(count) * 0x9E3779B1u ^ to_bits(sample)) * 0x85EBCA6Bu;
    hash = (hash ^ hash >> 15) * 0xC2B2AE35u;
    return if_greater(weight, splat(0), from_bits(hash >> 9 | 0x3F800000u) - 1.5f, splat(0));
#else
    (void)count, (void)sample, (void)weight;
    return splat(0);
#endif
}

/* S <- N/(N + w) (S + alpha d d') on the factors (Gill, Golub, Murray and Saunders, method C1). */
INLINE void rank_one(frwr_real *tile, const frwr_real *x, lanes weight, int published,
                     const frwr_real *model, lanes *z) {
    lanes gains[FRWR_MAX_FEATURES], zero = splat(0), count = load(tile + COUNT);
    lanes dither = dither_from(count, splat(x[0]), weight);
    store(tile + COUNT, nudge(count, weight, dither));
    count = if_greater(weight, zero, maximum(count, weight * MIN_WEIGHT), splat(1));
    lanes step = weight / (count + weight), keep = count / (count + weight);
    /* Colome et al., Eq. 17, has alpha = w/N; the batch estimate has w/(N + w). */
    lanes alpha = published ? weight / count : step;
    frwr_real *row = tile + ROWS;
    for (int i = 0, features = (int)model[FEATURES]; i < features; i++) {
        lanes residual = if_greater(weight, zero, x[i] - load(row), zero);
        store(row, nudge(load(row), step * residual, dither));
        for (int j = 0; j < i; j++) {
            lanes lower = load(row + LANES * (j + 1));
            residual -= lower * z[j];
            store(row + LANES * (j + 1), lower + gains[j] * residual);
        }
        lanes before = load(row + LANES * (i + 1)), after = before + alpha * residual * residual;
        lanes pivot = keep * after;
#ifdef FRWR_FLOAT32
        /* The same, as a change: `keep` alone loses the digits of a small step. */
        lanes change = keep * alpha * residual * residual - step * before;
        pivot = if_greater(keep, splat(0.5), nudge(before, change, dither), pivot);
#endif
        alpha /= after;
        z[i] = residual;
        gains[i] = alpha * residual;
        alpha *= before;
        store(row + LANES * (i + 1), maximum(pivot, splat(larger(model[FLOORS + i], MIN_VARIANCE))));
        row += LANES * (i + 3);
    }
}

KERNEL int frwr_learn(frwr_real *model, const frwr_real *x, const frwr_real *rewards, int published,
                      frwr_real memory) {
    int components = (int)model[COMPONENTS], features = (int)model[FEATURES];
    lanes z[FRWR_MAX_FEATURES], counts = splat(0);
    frwr_real peak, mass;
    /* Responsibilities come from the model before any component moves (Colome et al., Eq. 16). */
    int status = frwr_normaliser(model, x, &peak, &mass);
    if (status != FRWR_OK) return status;
    if (rewards && !all_within(rewards, components, 0, 1)) return FRWR_BAD_VALUE;
    for (int k = 0; k < components; k += WIDTH) {
        frwr_real *tile = model + component_at(features, k), factors[WIDTH];
        for (int lane = 0; lane < WIDTH; lane++)
            factors[lane] = rewards && k + lane < components ? rewards[k + lane] : 1;
        lanes gap = minimum(score(tile, x, (int)model[INPUTS], z) - peak, splat(0));
        lanes weight = lanes_exp(gap) / mass * load(factors);
        if (largest(weight) > MIN_WEIGHT)
            rank_one(tile, x, if_greater(weight, splat(MIN_WEIGHT), weight, splat(0)), published, model, z);
        counts += load(tile + COUNT);
    }
    if (memory > 0 && memory < total(counts)) {
        for (int k = 0; k < components; k++) {
            frwr_real *count = model + component_at(features, k) + COUNT;
            *count = larger(*count * (memory / total(counts)), memory * LEAST_SHARE / (frwr_real)components);
        }
    }
#ifdef FRWR_FLOAT32
    if (total(counts) > MOST_COUNT) {
        for (int k = 0; k < components; k++) {
            frwr_real *count = model + component_at(features, k) + COUNT;
            if (*count > MOST_COUNT * LEAST_SHARE) *count *= 0.5f;
        }
    }
#endif
    frwr_refresh(model);
    return FRWR_OK;
}

frwr_real frwr_uniform(frwr_real *words) {
    uint64_t state = 0;
    for (int word = RANDOM_SIZE; word-- > 0;) state = state << 16 | (uint32_t)words[word];
    uint64_t following = state * 6364136223846793005u + 1442695040888963407u;
    for (int word = 0; word < RANDOM_SIZE; word++, following >>= 16)
        words[word] = (frwr_real)(uint16_t)following;
    uint32_t mixed = (uint32_t)((state >> 18 ^ state) >> 27), turn = (uint32_t)(state >> 59);
    uint32_t bits = mixed >> turn | mixed << (-turn & 31);
    return ((frwr_real)(bits >> 9) + REAL(0.5)) * REAL(0x1p-23);
}
