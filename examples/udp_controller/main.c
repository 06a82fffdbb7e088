/* A two-joint arm on loopback, with a line of arithmetic where the motors would be.
 *
 *   cc -std=c99 -O2 controller.c main.c -lm -o controller && ./controller 7400
 *
 * Then: fastrwr.hw.connect("udp://127.0.0.1:7400"). Port 0 picks a free one.
 */
#define _POSIX_C_SOURCE 200809L

#include <arpa/inet.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>

#include "controller.h"

#define CYCLE 1000 /* microseconds */

static const frwr_arm arm = {
    .joints = 2,
    .simulated = false,
    .labels = "rad,shoulder,elbow",
    .lower = (const double[]){-2.0, -1.5},
    .upper = (const double[]){2.0, 1.5},
    .velocity = (const double[]){2.0, 2.0},
    .acceleration = (const double[]){10.0, 10.0},
    .jerk = (const double[]){1000.0, 1000.0},
};

/* Firmware sends `target` to its motors here, reads its encoders, and yields in FRWR_GUIDE. */
static void servo(frwr_controller *c) {
    const double step = CYCLE * 1e-6;
    for (int i = 0; i < arm.joints; i++) {
        const double most = arm.acceleration[i] * step;
        c->velocity[i] += fmax(-most, fmin(c->target[i] - c->velocity[i], most));
        c->position[i] += c->velocity[i] * step;
    }
    c->time += CYCLE;
}

int main(int argc, char **argv) {
    char *end = NULL;
    const long port = argc == 2 ? strtol(argv[1], &end, 10) : -1;
    if (port < 0 || port > 65535 || *end || end == argv[1]) {
        fprintf(stderr, "usage: %s PORT\n", argv[0]);
        return 2;
    }
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t length = sizeof address;
    const int link = socket(AF_INET, SOCK_DGRAM, 0);
    if (link < 0 || bind(link, (struct sockaddr *)&address, length) ||
        getsockname(link, (struct sockaddr *)&address, &length)) {
        perror("cannot listen");
        return 1;
    }
    printf("udp://127.0.0.1:%d\n", ntohs(address.sin_port));
    fflush(stdout);

    static frwr_controller controller;
    static uint8_t request[FRWR_MAX_FRAME], reply[FRWR_MAX_FRAME];
    for (;;) {
        nanosleep(&(struct timespec){.tv_nsec = CYCLE * 1000}, NULL);
        servo(&controller);
        frwr_tick(&controller);
        /* A few datagrams a cycle, so that a flood cannot hold up the servo. */
        for (int i = 0; i < 8; i++) {
            struct sockaddr *from = (struct sockaddr *)&address;
            const ssize_t size = recvfrom(link, request, sizeof request, MSG_DONTWAIT, from, &length);
            if (size < 0) break;
            const uint64_t sender = (uint64_t)address.sin_addr.s_addr << 16 | address.sin_port;
            const size_t answer = frwr_handle(&controller, &arm, sender, request, (size_t)size, reply);
            if (answer) sendto(link, reply, answer, MSG_DONTWAIT, from, length);
        }
    }
}
