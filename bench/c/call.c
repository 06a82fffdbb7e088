/* Prints the mean and the most instructions of CALL on a Cortex-M4F, and its deepest stack in bytes. */
#include <stdio.h>

#include "board.h"
#include "model.h"
#include "samples.h"

#include "call.h" /* Defines CALL, and WIDTH: the values in a row of `samples`. */

enum { N = sizeof samples / sizeof *samples / WIDTH, PAINTED_WORDS = 4096 };
#define PAINT 0xA5C3F00Du

frwr_real model[MODEL_SIZE], out[64];
unsigned char dump[MODEL_DUMP_BYTES];
#ifdef MODEL_COMPONENTS
enum { MOMENTS = 1 + MODEL_COMPONENTS * (1 + WIDTH * (WIDTH + 3) / 2) };
enum { WORK = 8 + 32 * (2 * WIDTH + MODEL_COMPONENTS + 1) + 8 * MOMENTS };
frwr_real moments[MOMENTS], work[WORK];
#endif

int main(void) {
    uint32_t total = 0, most = 0;
    volatile uint32_t *top;
    int deepest = PAINTED_WORDS;
    if (frwr_start(model, MODEL_SIZE, &model_origin) || frwr_dump(model, MODEL_SIZE, &model_origin, dump, sizeof dump))
        return 1;
#ifdef MODEL_COMPONENTS
    if (frwr_accumulate(model, samples, N * WIDTH, NULL, 0, NULL, 0, moments, MOMENTS, work, WORK)) return 1;
#endif
    __asm__ volatile("mov %0, sp" : "=r"(top));
    for (int i = 1; i <= PAINTED_WORDS; i++) top[-i] = PAINT;
    board_start_timer();
    for (const frwr_real *x = samples; x != samples + N * WIDTH; x += WIDTH) {
        uint32_t start = board_ticks();
        if ((CALL) < 0) return 2;
        uint32_t ticks = (board_ticks() - start) & 0xFFFFFF;
        total += ticks;
        if (ticks > most) most = ticks;
    }
    while (deepest > 0 && top[-deepest] == PAINT) deepest--;
    if (deepest == PAINTED_WORDS) return 3;
    printf("%lu %lu %d\n", total * BOARD_INSTRUCTIONS_A_TICK / N, most * BOARD_INSTRUCTIONS_A_TICK, 4 * deepest);
    return 0;
}
