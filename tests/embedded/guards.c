/* The library's promises, on five exported models in one program. Each test is named for the fault it provokes. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "donut.h"
#include "mixture.h"
#include "published.h"
#include "regressor.h"
#include "selector.h"

#define CHECK(condition)                                       \
    do {                                                       \
        if (!(condition)) {                                    \
            printf("line %d: %s\n", __LINE__, #condition);     \
            exit(1);                                           \
        }                                                      \
    } while (0)

/* The call gives this status, and leaves the model and `out` as they were. */
#define REFUSED(status, call)                                                                        \
    do {                                                                                             \
        memcpy(before, model, size * sizeof *model);                                                 \
        memset(out, 0, sizeof out);                                                                  \
        CHECK((call) == (status));                                                                   \
        CHECK(!memcmp(before, model, size * sizeof *model) && !memcmp(out, untouched, sizeof out)); \
    } while (0)

enum { D = MIXTURE_FEATURES, K = MIXTURE_COMPONENTS, I = REGRESSOR_INPUTS, O = REGRESSOR_OUTPUTS };
enum { C = SELECTOR_FEATURES, A = SELECTOR_ACTIONS, P = DONUT_INPUTS, J = DONUT_OUTPUTS, ROOM = 16 };

static const frwr_real bad_values[] = {NAN, INFINITY, -INFINITY, 10 * FRWR_MAX_VALUE}, untouched[ROOM];
static frwr_real *model, *before, out[ROOM], x[ROOM], rewards[ROOM];
static size_t size;

static uint32_t draw(uint32_t below) {
    static uint32_t state = 1;
    state = state * 1664525u + 1013904223u;
    return (state >> 8) % below;
}

static void fill(void) {
    for (int i = 0; i < ROOM; i++) x[i] = (frwr_real)draw(2000) / 1000 - 1, rewards[i] = (frwr_real)draw(2);
}

/* Exactly as large as the model, so that AddressSanitizer sees a step past its end. */
static void use(const frwr_origin *origin) {
    free(model), free(before);
    size = origin->size;
    model = malloc(size * sizeof *model), before = malloc(size * sizeof *model);
    CHECK(model && before && frwr_start(model, size, origin) == FRWR_OK);
    fill();
}

/* One round of each call that may change the model. Zero unless one fails. */
static int step(const frwr_origin *origin) {
    if (origin == &mixture_origin) return frwr_update(model, x, D, rewards, K);
    if (origin == &regressor_origin) return frwr_regress(model, x, I, out, O);
    if (origin == &donut_origin) return frwr_donut_velocity(model, x, P, FRWR_OWN_EXPLORATION, out, J);
    int action = frwr_selector_choose(model, x, C, NULL, 0, 0, 1);
    CHECK(action <= A);
    return action < 0 || frwr_selector_update(model, x, C, action, rewards[0]) ||
           frwr_selector_update_all(model, x, C, rewards, A);
}

static void mixture_gets_bad_input(void) {
    use(&mixture_origin);
    for (size_t wrong = 0; wrong < ROOM; wrong++) {
        if (wrong == D || wrong == K) continue;
        REFUSED(FRWR_BAD_SIZE, frwr_log_density(model, x, wrong, out));
        REFUSED(FRWR_BAD_SIZE, frwr_responsibilities(model, x, wrong, out, K));
        REFUSED(FRWR_BAD_SIZE, frwr_responsibilities(model, x, D, out, wrong));
        REFUSED(FRWR_BAD_SIZE, frwr_update(model, x, wrong, NULL, 0));
        if (wrong) REFUSED(FRWR_BAD_SIZE, frwr_update(model, x, D, rewards, wrong));
    }
    for (int bad = 0; bad < 4; bad++) {
        for (int i = 0; i < D; i++, fill()) {
            x[i] = bad_values[bad];
            REFUSED(FRWR_BAD_VALUE, frwr_log_density(model, x, D, out));
            REFUSED(FRWR_BAD_VALUE, frwr_responsibilities(model, x, D, out, K));
            REFUSED(FRWR_BAD_VALUE, frwr_update(model, x, D, NULL, 0));
        }
        for (int k = 0; k < K; k++, fill()) {
            rewards[k] = bad_values[bad];
            REFUSED(FRWR_BAD_VALUE, frwr_update(model, x, D, rewards, K));
        }
    }
    x[0] = 1e8f;
    CHECK(frwr_log_density(model, x, D, out) == FRWR_OK && isfinite(out[0]));
}

static void regressor_gets_bad_input(void) {
    use(&regressor_origin);
    REFUSED(FRWR_BAD_SIZE, frwr_regress(model, x, I + 1, out, O));
    REFUSED(FRWR_BAD_SIZE, frwr_regress(model, x, I, out, O + 1));
    REFUSED(FRWR_BAD_SIZE, frwr_update(model, x, I + O, NULL, 0));
    for (int i = 0; i < 4 * I; i++, fill()) {
        x[i % I] = bad_values[i / I];
        REFUSED(FRWR_BAD_VALUE, frwr_regress(model, x, I, out, O));
    }
}

static void selector_gets_bad_input(const frwr_origin *origin) {
    use(origin);
    REFUSED(FRWR_BAD_SIZE, frwr_selector_choose(model, x, C + 1, NULL, 0, 0, 1));
    REFUSED(FRWR_BAD_SIZE, frwr_selector_choose(model, x, C, rewards, A - 1, 0, 1));
    REFUSED(FRWR_BAD_SIZE, frwr_selector_assess(model, x, C, NULL, 0, 0, FRWR_CHOICE, out, A + 1));
    REFUSED(FRWR_BAD_SIZE, frwr_selector_update(model, x, C - 1, 0, 1));
    REFUSED(FRWR_BAD_SIZE, frwr_selector_update(model, x, C, A, 1));
    REFUSED(FRWR_BAD_SIZE, frwr_selector_update(model, x, C, -1, 1));
    REFUSED(FRWR_BAD_SIZE, frwr_selector_update_all(model, x, C, rewards, A - 1));
    for (int i = 0; i < 4 * C; i++, fill()) {
        frwr_real bad = bad_values[i / C];
        REFUSED(FRWR_BAD_VALUE, frwr_selector_choose(model, x, C, NULL, 0, bad, 1));
        REFUSED(FRWR_BAD_VALUE, frwr_selector_update(model, x, C, 0, bad));
        rewards[A - 1] = bad;
        REFUSED(FRWR_BAD_VALUE, frwr_selector_update_all(model, x, C, rewards, A));
        rewards[A - 1] = 0, x[i % C] = bad;
        REFUSED(FRWR_BAD_VALUE, frwr_selector_choose(model, x, C, NULL, 0, 0, 1));
        REFUSED(FRWR_BAD_VALUE, frwr_selector_assess(model, x, C, NULL, 0, 0, FRWR_CHOICE, out, A));
        REFUSED(FRWR_BAD_VALUE, frwr_selector_update(model, x, C, 0, 1));
        REFUSED(FRWR_BAD_VALUE, frwr_selector_update_all(model, x, C, rewards, A));
    }
}

static void donut_gets_bad_input(void) {
    use(&donut_origin);
    REFUSED(FRWR_BAD_SIZE, frwr_donut_velocity(model, x, P + 1, 0, out, J));
    REFUSED(FRWR_BAD_SIZE, frwr_donut_velocity(model, x, P, 0, out, J - 1));
    REFUSED(FRWR_BAD_VALUE, frwr_donut_velocity(model, x, P, NAN, out, J));
    REFUSED(FRWR_BAD_VALUE, frwr_donut_velocity(model, x, P, 2, out, J));
    for (int i = 0; i < 4 * P; i++, fill()) {
        x[i % P] = bad_values[i / P];
        REFUSED(FRWR_BAD_VALUE, frwr_donut_velocity(model, x, P, 0, out, J));
    }
}

static void model_is_of_another_kind_or_was_never_started(void) {
    use(&mixture_origin);
    REFUSED(FRWR_BAD_SIZE, frwr_selector_choose(model, x, D, NULL, 0, 0, 1));
    use(&selector_origin);
    REFUSED(FRWR_BAD_SIZE, frwr_update(model, x, C, NULL, 0));
    REFUSED(FRWR_BAD_SIZE, frwr_donut_reset(model));
    REFUSED(FRWR_BAD_SIZE, frwr_start(model, size - 1, &selector_origin));
    memset(model, 0, size * sizeof *model);
    REFUSED(FRWR_BAD_SIZE, frwr_log_density(model, x, 0, out));
    REFUSED(FRWR_BAD_SIZE, frwr_selector_choose(model, x, C, NULL, 0, 0, 1));
    REFUSED(FRWR_BAD_SIZE, frwr_donut_velocity(model, x, P, 0, out, J));
    static unsigned char dump[SELECTOR_DUMP_BYTES];
    REFUSED(FRWR_MISMATCH, frwr_dump(model, size, &selector_origin, dump, sizeof dump));
}

static void batch_ends_inside_a_block(void) {
    enum { N = 37, MOMENTS = 1 + K * (1 + D * (D + 3) / 2), WORK = 8 + 32 * (2 * D + K + 1) + 8 * MOMENTS };
    static frwr_real rows[N * D], densities[N], moments[MOMENTS], work[WORK];
    frwr_real likelihood = -INFINITY;
    use(&mixture_origin);
    for (int n = 0; n < N; n++, fill()) memcpy(rows + n * D, x, D * sizeof *x);
    CHECK(frwr_evaluate(model, rows, N * D, densities, N, NULL, 0, work, WORK) == FRWR_OK);
    for (int n = 0; n < N; n++) {
        CHECK(frwr_log_density(model, rows + n * D, D, out) == FRWR_OK);
        CHECK(fabs((double)(out[0] - densities[n])) < 1e-4);
    }
    for (int iteration = 0; iteration < 2; iteration++, likelihood = moments[0]) {
        memset(moments, 0, sizeof moments);
        CHECK(frwr_accumulate(model, rows, N * D, NULL, 0, NULL, 0, moments, MOMENTS, work, WORK) == FRWR_OK);
        CHECK(moments[0] > likelihood && frwr_maximise(model, moments, MOMENTS) >= 0);
    }
    rows[N * D - 1] = moments[1] = NAN;
    REFUSED(FRWR_BAD_VALUE, frwr_evaluate(model, rows, N * D, densities, N, NULL, 0, work, WORK));
    REFUSED(FRWR_BAD_SIZE, frwr_evaluate(model, rows, N * D, densities, N, NULL, 0, work, 8));
    REFUSED(FRWR_BAD_VALUE, frwr_maximise(model, moments, MOMENTS));
}

/* Make the checksum fit again, so that the checks behind it are reached. */
static void seal(unsigned char *dump, size_t bytes) {
    uint32_t crc = 0xFFFFFFFFu;
    for (size_t bit = 0; bit < 8 * (bytes - 4); bit++)
        crc = crc >> 1 ^ ((crc ^ (uint32_t)(dump[bit / 8] >> bit % 8)) & 1 ? 0xEDB88320u : 0);
    for (size_t i = 0; i < 4; i++) dump[bytes - 4 + i] = (unsigned char)(~crc >> 8 * i);
}

static void dump_is_damaged(const frwr_origin *origin, const frwr_origin *other) {
    size_t bytes = FRWR_DUMP_BYTES(origin->state_size);
    unsigned char *good = malloc(bytes), *again = malloc(bytes);
    use(origin);
    for (int i = 0; i < 20; i++, fill()) CHECK(step(origin) == 0);
    CHECK(good && again && frwr_dump(model, size, origin, good, bytes) == FRWR_OK);
    REFUSED(FRWR_BAD_SIZE, frwr_dump(model, size, origin, again, bytes - 1));
    REFUSED(FRWR_BAD_SIZE, frwr_restore(model, size + 1, origin, good, bytes));

    /* A restored model goes on exactly as the dumped one does. */
    CHECK(step(origin) == 0 && frwr_dump(model, size, origin, again, bytes) == FRWR_OK);
    memset(model, 0xFF, size * sizeof *model);
    CHECK(frwr_restore(model, size, origin, good, bytes) == FRWR_OK && step(origin) == 0);
    CHECK(frwr_dump(model, size, origin, good, bytes) == FRWR_OK && !memcmp(good, again, bytes));

    memset(again, 0xFF, bytes);
    REFUSED(FRWR_DAMAGED, frwr_restore(model, size, origin, again, bytes));
    for (int round = 0; round < FUZZ_ROUNDS; round++) {
        size_t length = round % 4 == 0 ? 1 + draw((uint32_t)bytes + 8) : bytes;
        unsigned char *bad = calloc(length, 1);
        CHECK(bad);
        memcpy(bad, good, length < bytes ? length : bytes);
        size_t place = draw((uint32_t)(round % 3 || length < 24 ? length : 24));
        bad[place] = (unsigned char)(bad[place] ^ (1 + draw(255)));
        REFUSED(FRWR_DAMAGED, frwr_restore(model, size, origin, bad, length));
        if (length >= 4) seal(bad, length);
        int status = frwr_restore(model, size, origin, bad, length);
        if (status != FRWR_OK) {
            REFUSED(status, frwr_restore(model, size, origin, bad, length));
        } else {
            /* Other values under a right checksum are taken. They may give errors, but no stray access. */
            CHECK(length == bytes && place >= 20);
            step(origin);
        }
        free(bad);
    }
    use(other);
    REFUSED(FRWR_MISMATCH, frwr_restore(model, size, other, good, bytes));
    free(good), free(again);
}

/* No byte flip makes these, and under a right checksum they reach the kernels. */
static void dump_holds_wild_values(const frwr_origin *origin) {
    const frwr_real wild[] = {INFINITY, -INFINITY, 0, -1, 0.5f, 70000, 3e38f, -3e38f, 1e-44f, 1e10f};
    size_t bytes = FRWR_DUMP_BYTES(origin->state_size);
    unsigned char *dump = malloc(bytes);
    CHECK(dump);
    for (int round = 0; round < FUZZ_ROUNDS && origin->state_size > 0; round++) {
        use(origin);
        CHECK(frwr_dump(model, size, origin, dump, bytes) == FRWR_OK);
        /* Counters and the generator come first. */
        uint32_t reach = (uint32_t)(round % 2 || origin->state_size < 24 ? origin->state_size : 24);
        for (int i = 0; i <= round % 3; i++) model[origin->state_start + draw(reach)] = wild[draw(10)];
        memcpy(dump + 20, model + origin->state_start, bytes - 24); /* Every CPU here is little-endian. */
        seal(dump, bytes);
        if (frwr_restore(model, size, origin, dump, bytes) != FRWR_OK) continue;
        for (int i = 0; i < 3; i++, fill())
            if (step(origin) == 0 && origin == &donut_origin) CHECK(isfinite(out[0]) && isfinite(out[J - 1]));
    }
    free(dump);
}

/* A sensor's glitch may be refused or learned, but the model must go on working. */
static void sample_is_huge(const frwr_origin *origin) {
    static unsigned char dump[MIXTURE_DUMP_BYTES + SELECTOR_DUMP_BYTES];
    const frwr_real huge[] = {1e5f, -1e8f, 1e11f, -FRWR_MAX_VALUE};
    for (int i = 0; i < 8; i++) {
        use(origin);
        for (int n = 0; n < 10; n++, fill()) {
            int glitch = n >= 4 && n <= 4 + 2 * (i / 4);
            if (glitch) x[n % 2] = huge[i % 4];
            CHECK(step(origin) == 0 || glitch);
        }
        CHECK(frwr_dump(model, size, origin, dump, FRWR_DUMP_BYTES(origin->state_size)) == FRWR_OK);
    }
}

int main(void) {
    const frwr_origin *origins[] = {&mixture_origin, &regressor_origin, &selector_origin, &published_origin,
                                    &donut_origin};
    int (*self_tests[])(frwr_real *) = {mixture_self_test, regressor_self_test, selector_self_test,
                                        published_self_test, donut_self_test};
    for (int i = 0; i < 5; i++) {
        use(origins[i]);
        int failed = self_tests[i](model);
        if (failed) printf("model %d fails case %d\n", i, failed);
        CHECK(!failed);
        dump_is_damaged(origins[i], origins[(i + 1) % 5]);
        dump_holds_wild_values(origins[i]);
        sample_is_huge(origins[i]);
    }
    mixture_gets_bad_input();
    regressor_gets_bad_input();
    selector_gets_bad_input(&selector_origin);
    selector_gets_bad_input(&published_origin);
    donut_gets_bad_input();
    model_is_of_another_kind_or_was_never_started();
    batch_ends_inside_a_block();
    puts("passed");
    return 0;
}
