/* Feeds recorded datagrams to the example controller, and prints what it does with each.
 * A record is the time, the sender, whether the arm has tripped, and the size, as uint64; then the bytes. */
#include <stdio.h>
#include <stdlib.h>

#include "controller.h"

#define BOTH(value) (const double[]){value, value}

int main(void) {
    const frwr_arm arm = {2, true, "rad,joint1,joint2", BOTH(-2.9), BOTH(2.9), BOTH(3), BOTH(15), BOTH(5000)};
    static frwr_controller controller;
    static uint8_t reply[FRWR_MAX_FRAME];
    uint64_t record[4];
    while (fread(record, sizeof record, 1, stdin)) {
        /* An exact allocation lets the sanitizer see a read past the datagram's end. */
        uint8_t *data = malloc(record[3]);
        if (fread(data, 1, record[3], stdin) != record[3]) return 1;
        controller.time = record[0];
        controller.tripped = record[2];
        frwr_tick(&controller);
        controller.tripped = false;
        const size_t size = frwr_handle(&controller, &arm, record[1], data, record[3], reply);
        printf("%a %a x", controller.target[0], controller.target[1]);
        for (size_t i = 0; i < size; i++) printf("%02x", reply[i]);
        printf("\n");
        free(data);
    }
    return 0;
}
