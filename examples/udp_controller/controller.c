#include "controller.h"

#include <math.h>
#include <string.h>

enum { DESCRIBE = 1, CLAIM, POLL, DRIVE, GUIDE, HALT, RECOVER, RELEASE, DESCRIPTION = 128, STATE };
enum { VERSION = 1, HEADER = 32, CHECKSUM = 4 };
enum { AT_VERSION = 4, AT_KIND, AT_JOINTS, AT_STATUS, AT_SESSION, AT_SEQUENCE = 16, AT_TIME = 24 };

#define MAX_LIFETIME 100000u /* microseconds */
#define LEASE 1000000u

/* Some small compilers have a 32-bit double, which the frames' numbers do not fit. */
typedef char double_has_64_bits[sizeof(double) == 8 ? 1 : -1];

static uint64_t get(const uint8_t *at, int size) {
    uint64_t value = 0;
    while (size--) value = value << 8 | at[size];
    return value;
}

static void put(uint8_t *at, uint64_t value, int size) {
    for (int i = 0; i < size; i++) at[i] = (uint8_t)(value >> 8 * i);
}

static uint8_t *put_numbers(uint8_t *at, const double *values, int count) {
    for (int i = 0; i < count; i++, at += 8) {
        uint64_t bits;
        memcpy(&bits, &values[i], 8);
        put(at, bits, 8);
    }
    return at;
}

static uint32_t crc32(const uint8_t *data, size_t size) {
    uint32_t crc = 0xFFFFFFFFu;
    while (size--) {
        crc ^= *data++;
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320u : 0);
    }
    return ~crc;
}

static void brake(frwr_controller *c, frwr_status fault) {
    c->mode = FRWR_BRAKE;
    memset(c->target, 0, sizeof c->target);
    if (c->fault == FRWR_OK || fault == FRWR_STOPPED) c->fault = fault;
}

void frwr_tick(frwr_controller *c) {
    if (c->tripped) brake(c, FRWR_STOPPED);
    if (c->mode != FRWR_BRAKE && c->time >= c->deadline) brake(c, c->standing ? FRWR_OK : FRWR_EXPIRED);
}

static void move(frwr_controller *c, const frwr_arm *arm, const uint8_t *data, size_t size) {
    const uint64_t deadline = get(data + AT_TIME, 8);
    if (c->fault != FRWR_OK || deadline <= c->time) return;

    const bool driving = data[AT_KIND] == DRIVE;
    const size_t count = driving ? arm->joints : 0;
    double target[FRWR_MAX_JOINTS] = {0};
    bool valid = data[AT_JOINTS] == arm->joints && size == HEADER + 8 * count + CHECKSUM &&
                 deadline - c->time <= MAX_LIFETIME;
    bool standing = driving;
    for (size_t i = 0; valid && i < count; i++) {
        const uint64_t bits = get(data + HEADER + 8 * i, 8);
        memcpy(&target[i], &bits, 8);
        /* The exponent's bits show NaN and infinity even under -ffast-math. */
        valid = (bits >> 52 & 0x7FF) != 0x7FF && fabs(target[i]) <= arm->velocity[i];
        standing = standing && fabs(target[i]) < 1e-9;
    }
    if (!valid) {
        brake(c, FRWR_REFUSED);
        return;
    }
    c->mode = driving ? FRWR_DRIVE : FRWR_GUIDE;
    c->deadline = deadline;
    c->standing = standing;
    memcpy(c->target, target, sizeof target);
}

static void obey(frwr_controller *c, const frwr_arm *arm, const uint8_t *data, size_t size) {
    const uint8_t kind = data[AT_KIND];
    if (kind == DRIVE || kind == GUIDE) move(c, arm, data, size);
    if (kind == HALT || kind == RECOVER || kind == RELEASE) brake(c, FRWR_OK);
    if (kind == RECOVER && !c->tripped) c->fault = FRWR_OK;
    if (kind == RELEASE) c->owned = false;
}

/* Completes a reply whose payload ends at `end`. It keeps the request's session and sequence number. */
static size_t seal(uint8_t *reply, uint8_t *end, const uint8_t *request, uint8_t kind, uint8_t joints,
                   uint8_t status, uint64_t time) {
    memcpy(reply, request, AT_TIME);
    reply[AT_KIND] = kind;
    reply[AT_JOINTS] = joints;
    reply[AT_STATUS] = status;
    put(reply + AT_TIME, time, 8);
    const size_t size = (size_t)(end - reply);
    put(end, crc32(reply, size), CHECKSUM);
    return size + CHECKSUM;
}

size_t frwr_handle(frwr_controller *c, const frwr_arm *arm, uint64_t sender, const uint8_t *data,
                   size_t size, uint8_t reply[FRWR_MAX_FRAME]) {
    if (size < HEADER + CHECKSUM || memcmp(data, "FRWR", 4) != 0 || data[AT_VERSION] != VERSION ||
        data[AT_KIND] < DESCRIBE || data[AT_KIND] > RELEASE || data[AT_JOINTS] > FRWR_MAX_JOINTS ||
        get(data + size - CHECKSUM, CHECKSUM) != crc32(data, size - CHECKSUM))
        return 0;

    uint8_t *end = reply + HEADER;
    if (data[AT_KIND] == DESCRIBE) {
        const double *limits[] = {arm->lower, arm->upper, arm->velocity, arm->acceleration, arm->jerk};
        for (int i = 0; i < 5; i++) end = put_numbers(end, limits[i], arm->joints);
        const size_t length = strlen(arm->labels);
        if (length > 2000) return 0;
        memcpy(end, arm->labels, length);
        return seal(reply, end + length, data, DESCRIPTION, arm->joints, arm->simulated, c->time);
    }

    frwr_tick(c);
    const uint64_t session = get(data + AT_SESSION, 8), sequence = get(data + AT_SEQUENCE, 8);
    bool owner = c->owned && sender == c->sender && session == c->session;
    if (data[AT_KIND] == CLAIM && !owner && (!c->owned || c->time - c->heard > LEASE)) {
        owner = c->owned = true;
        c->sender = sender;
        c->session = session;
        c->sequence = 0;
        /* The other faults belong to the client before. A protective stop belongs to the arm. */
        if (c->fault != FRWR_STOPPED) c->fault = FRWR_OK;
    }
    if (owner) {
        if (sequence <= c->sequence) return 0;
        c->sequence = sequence;
        c->heard = c->time;
        obey(c, arm, data, size);
    }
    end = put_numbers(put_numbers(end, c->position, arm->joints), c->velocity, arm->joints);
    return seal(reply, end, data, STATE, arm->joints, (uint8_t)(owner ? c->fault : FRWR_NOT_OWNER), c->time);
}
