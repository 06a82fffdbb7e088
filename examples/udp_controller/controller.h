/* The controller's side of fastrwr's UDP protocol, version 1 (docs/udp-protocol.md).
 *
 * C99, with no allocation and no operating system. Copy this file and controller.c into your
 * firmware, then:
 *
 *   1. Fill in a frwr_arm, and zero a frwr_controller.
 *   2. Each servo cycle, update `time`, `position` and `velocity`, and call frwr_tick.
 *   3. Pass each datagram to frwr_handle, and send any reply to where the datagram came from.
 *   4. Do what `mode` says.
 *
 * Make both calls from one task: they must not interrupt one another.
 */
#ifndef FRWR_CONTROLLER_H
#define FRWR_CONTROLLER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FRWR_MAX_JOINTS 32
#define FRWR_MAX_FRAME 4096

typedef enum {
    FRWR_BRAKE, /* Come to rest, and hold the position. */
    FRWR_DRIVE, /* Reach and hold `target`, within the arm's acceleration. */
    FRWR_GUIDE  /* Yield to a hand. */
} frwr_mode;

typedef enum { FRWR_OK, FRWR_EXPIRED, FRWR_STOPPED, FRWR_REFUSED, FRWR_NOT_OWNER } frwr_status;

/* All that the hardware allows. The client chooses cautious limits inside these. */
typedef struct {
    uint8_t joints;
    bool simulated;     /* true turns off the client's question before each motion. */
    const char *labels; /* The unit, then the joints' names: "rad,shoulder,elbow". At most 2,000 bytes. */
    const double *lower, *upper, *velocity, *acceleration, *jerk;
} frwr_arm;

typedef struct {
    /* You write these. */
    uint64_t time; /* Microseconds. It never runs backwards. */
    double position[FRWR_MAX_JOINTS], velocity[FRWR_MAX_JOINTS];
    bool tripped; /* true while the cause of a protective stop is there. */

    /* You read these. */
    frwr_mode mode;
    double target[FRWR_MAX_JOINTS]; /* Zero unless the mode is FRWR_DRIVE. */
    frwr_status fault;

    /* Private. */
    bool owned, standing;
    uint64_t sender, session, sequence, heard, deadline;
} frwr_controller;

/* Brakes if the command has expired or the arm has tripped. */
void frwr_tick(frwr_controller *controller);

/* Acts on one datagram. `sender` is any number that tells senders apart, such as address and port.
 * Returns the size of the reply, or 0 for none. */
size_t frwr_handle(frwr_controller *controller, const frwr_arm *arm, uint64_t sender, const uint8_t *data,
                   size_t size, uint8_t reply[FRWR_MAX_FRAME]);

#endif
