/* Prints the cost of one log-density, then the mean density. The cost is instructions on Arm, else picoseconds. */
#include <stdint.h>
#include <stdio.h>

#include "model.h"
#include "samples.h"

enum { D = MODEL_FEATURES, N = sizeof samples / sizeof *samples / D };
static float densities[N];

#ifdef EMLEARN
int peer_score(const float *values, int32_t length, float *probabilities, float *score);
static float scratch[MODEL_COMPONENTS];
#define DENSITY(x, out) peer_score(x, D, scratch, out)
#else
#define DENSITY(x, out) frwr_log_density(model_model, x, D, out)
#endif

#ifdef __arm__
#include "board.h"
enum { REPEATS = 1 };
static int64_t now(void) { return (int64_t)board_ticks() * BOARD_INSTRUCTIONS_A_TICK; }
#else
#include <time.h>
enum { REPEATS = 300 };
#define board_start_timer()
static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return ((int64_t)time.tv_sec % 1000000 * 1000000000 + time.tv_nsec) * 1000;
}
#endif

int main(void) {
    int64_t least = INT64_MAX;
    float sum = 0;
    board_start_timer();
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        int64_t start = now();
        for (int n = 0; n < N; n++)
            if (DENSITY(samples + D * n, densities + n)) return 1;
        int64_t cost = now() - start;
        if (cost > 0 && cost < least) least = cost;
    }
    for (int n = 0; n < N; n++) sum += densities[n];
    printf("%ld %ld\n", (long)(least / N), (long)(1e4f * sum / N));
    return 0;
}
