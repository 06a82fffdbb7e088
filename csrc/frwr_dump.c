#include "frwr_dump.h"

#include "frwr_tiles.h"

enum { MAGIC = 0x52575246, VALUE_BYTES = sizeof(frwr_real), CHECKSUM_BYTES = 4 };
enum { AT_MAGIC = 0, AT_FORMAT = 4, AT_SIZE = 8, AT_ID = 12, AT_VALUES = 20 };
#define FORMAT (FRWR_LAYOUT | (uint32_t)VALUE_BYTES << 16)

typedef union {
    frwr_real value;
    real_bits bits;
} views;

static void put(unsigned char *to, uint64_t number, int bytes) {
    for (; bytes > 0; bytes--, number >>= 8) *to++ = (unsigned char)number;
}

static uint64_t get(const unsigned char *from, int bytes) {
    uint64_t number = 0;
    while (bytes > 0) number = number << 8 | from[--bytes];
    return number;
}

static frwr_real value_at(const unsigned char *dump, size_t index) {
    return ((views){.bits = (real_bits)get(dump + AT_VALUES + VALUE_BYTES * index, VALUE_BYTES)}).value;
}

static uint32_t checksum(const unsigned char *bytes, size_t size) {
    /* What four steps of the reflected polynomial 0xEDB88320 make of each four bits. */
    static const uint32_t steps[16] = {
        0x00000000, 0x1DB71064, 0x3B6E20C8, 0x26D930AC, 0x76DC4190, 0x6B6B51F4, 0x4DB26158, 0x5005713C,
        0xEDB88320, 0xF00F9344, 0xD6D6A3E8, 0xCB61B38C, 0x9B64C2B0, 0x86D3D2D4, 0xA00AE278, 0xBDBDF21C};
    uint32_t crc = 0xFFFFFFFFu;
    while (size-- > 0) {
        crc ^= *bytes++;
        crc = crc >> 4 ^ steps[crc & 15];
        crc = crc >> 4 ^ steps[crc & 15];
    }
    return ~crc;
}

static int fits(const frwr_real *model, size_t model_size, const frwr_origin *origin) {
    return model && origin && model_size == origin->size && model_size > INPUTS &&
           origin->state_start <= model_size && origin->state_size <= model_size - origin->state_start;
}

static int is_sound(frwr_real value, size_t index, const frwr_origin *origin) {
    return index < origin->random_size ? value >= 0 && value <= UINT16_MAX : !isnan(value);
}

enum frwr_status frwr_start(frwr_real *model, size_t model_size, const frwr_origin *origin) {
    if (!fits(model, model_size, origin)) return FRWR_BAD_SIZE;
    memcpy(model, origin->values, model_size * sizeof *model);
    return FRWR_OK;
}

enum frwr_status frwr_dump(const frwr_real *model, size_t model_size, const frwr_origin *origin, void *out,
                           size_t out_bytes) {
    unsigned char *bytes = out;
    if (!fits(model, model_size, origin) || !out || out_bytes != FRWR_DUMP_BYTES(origin->state_size))
        return FRWR_BAD_SIZE;
    /* A model that was never started, or is broken, must not replace a good dump. */
    for (int i = 0; i <= INPUTS; i++)
        if (model[i] != origin->values[i]) return FRWR_MISMATCH;
    const frwr_real *state = model + origin->state_start;
    for (size_t i = 0; i < origin->state_size; i++)
        if (!is_sound(state[i], i, origin)) return FRWR_BAD_VALUE;
    put(bytes + AT_MAGIC, MAGIC, 4);
    put(bytes + AT_FORMAT, FORMAT, 4);
    put(bytes + AT_SIZE, origin->state_size, 4);
    put(bytes + AT_ID, origin->id, 8);
    for (size_t i = 0; i < origin->state_size; i++)
        put(bytes + AT_VALUES + VALUE_BYTES * i, ((views){.value = state[i]}).bits, VALUE_BYTES);
    out_bytes -= CHECKSUM_BYTES;
    put(bytes + out_bytes, checksum(bytes, out_bytes), CHECKSUM_BYTES);
    return FRWR_OK;
}

enum frwr_status frwr_restore(frwr_real *model, size_t model_size, const frwr_origin *origin, const void *dump,
                              size_t dump_bytes) {
    const unsigned char *bytes = dump;
    if (!fits(model, model_size, origin) || !dump) return FRWR_BAD_SIZE;
    if (dump_bytes < FRWR_DUMP_BYTES(0) || get(bytes + AT_MAGIC, 4) != MAGIC) return FRWR_DAMAGED;
    size_t covered = dump_bytes - CHECKSUM_BYTES, size = origin->state_size;
    if (get(bytes + covered, CHECKSUM_BYTES) != checksum(bytes, covered)) return FRWR_DAMAGED;
    if (get(bytes + AT_FORMAT, 4) != FORMAT || get(bytes + AT_SIZE, 4) != size ||
        get(bytes + AT_ID, 8) != origin->id || dump_bytes != FRWR_DUMP_BYTES(size))
        return FRWR_MISMATCH;
    for (size_t i = 0; i < size; i++)
        if (!is_sound(value_at(bytes, i), i, origin)) return FRWR_DAMAGED;
    frwr_start(model, model_size, origin);
    for (size_t i = 0; i < size; i++) model[origin->state_start + i] = value_at(bytes, i);
    return FRWR_OK;
}
