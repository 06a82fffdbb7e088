/*
 * Firmware that chooses how to put on a shoe, learns from each try, and swings a joint by a donut policy.
 * The robot is simulated, and a file on the host stands in for a page of flash.
 */
#include <stdio.h>

#include "shoe.h"
#include "swing.h"

enum { ROUNDS = 4, TRIALS = 121, MOST_STEPS = 1000 };

static frwr_real shoe[SHOE_SIZE], swing[SWING_SIZE];
static unsigned char page[SHOE_DUMP_BYTES];

static int transfer_page(int writing) {
    FILE *file = fopen("shoe.dump", writing ? "wb" : "rb");
    if (!file) return 0;
    size_t done = writing ? fwrite(page, sizeof page, 1, file) : fread(page, sizeof page, 1, file);
    return fclose(file) == 0 && done == 1;
}

/* The poses of an 11 x 11 grid, in a scattered order. */
static void sense_foot(int trial, frwr_real *pose) {
    int cell = trial * 46 % 121;
    pose[0] = -0.5f + 0.1f * (frwr_real)(cell / 11);
    pose[1] = -2.0f + 0.1f * (frwr_real)(cell % 11);
}

/* This foot differs from the one that was taught: each insertion works in an ellipse beside its example. */
static int try_action(int action, const frwr_real *pose) {
    static const frwr_real centres[SHOE_ACTIONS][2] = {
        {0.15f, -1.4f}, {-0.35f, -1.4f}, {0.55f, -1.6f}, {0.15f, -1.85f}, {-0.15f, -1.05f}};
    frwr_real pitch = (pose[0] - centres[action][0]) / 0.33f, yaw = (pose[1] - centres[action][1]) / 0.18f;
    return pitch * pitch + yaw * yaw < 1;
}

/* The first round after a fresh start tries every pose. Later ones decline where nothing is likely to work. */
static int dress(frwr_real min_success) {
    int worked = 0, failed = 0, declined = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        frwr_real pose[SHOE_FEATURES];
        sense_foot(trial, pose);
        int action = frwr_selector_choose(shoe, pose, SHOE_FEATURES, NULL, 0, min_success, 1);
        if (action < 0) return action;
        if (action == SHOE_ACTIONS) {
            declined++;
            continue;
        }
        int success = try_action(action, pose);
        int status = frwr_selector_update(shoe, pose, SHOE_FEATURES, action, (frwr_real)success);
        if (status != FRWR_OK) return status;
        worked += success;
        failed += !success;
    }
    printf("shoe: %d worked, %d failed, %d declined\n", worked, failed, declined);
    return FRWR_OK;
}

/* One trial at 100 Hz. */
static int move(void) {
    frwr_real angle = 0, velocity;
    int steps = 0, status = frwr_donut_reset(swing);
    for (; status == FRWR_OK && angle < 1 && steps < MOST_STEPS; steps++) {
        status = frwr_donut_velocity(swing, &angle, SWING_INPUTS, FRWR_OWN_EXPLORATION, &velocity, SWING_OUTPUTS);
        if (status == FRWR_OK) angle += 0.01f * velocity;
    }
    printf("swing: %d mrad after %d steps\n", (int)(1000 * angle), steps);
    return status;
}

int main(void) {
    if (shoe_self_test(shoe) || swing_self_test(swing)) return 1;
    puts("self-tests passed");

    int restored = transfer_page(0) && frwr_restore(shoe, SHOE_SIZE, &shoe_origin, page, sizeof page) == FRWR_OK;
    if (!restored && frwr_start(shoe, SHOE_SIZE, &shoe_origin) != FRWR_OK) return 2;
    puts(restored ? "shoe: restored" : "shoe: started afresh");
    for (int round = 0; round < ROUNDS; round++)
        if (dress(round > 0 || restored ? 0.3f : 0) != FRWR_OK) return 3;
    if (frwr_dump(shoe, SHOE_SIZE, &shoe_origin, page, sizeof page) != FRWR_OK || !transfer_page(1)) return 4;

    if (frwr_start(swing, SWING_SIZE, &swing_origin) != FRWR_OK || move() != FRWR_OK) return 5;
    return 0;
}
