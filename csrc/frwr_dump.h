/*
 * Starting an exported model, and keeping what it has learned: in flash across a power cut, or for
 * `fastrwr.load_dump` on a host.
 *
 * A dump is the same on every CPU. All its numbers are little-endian:
 *
 *     "FRWR"   uint16 FRWR_LAYOUT   uint16 bytes a value   uint32 values   uint64 id
 *     the values that calls can change, in IEEE 754
 *     uint32 CRC-32, as zlib computes it, of all that comes before
 *
 * A dump needs no alignment, and must not overlap the model.
 */
#ifndef FRWR_DUMP_H
#define FRWR_DUMP_H

#include <stdint.h>

#include "frwr_base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A model as it was exported. `fastrwr.export_c` defines one, called NAME_origin, in read-only memory. */
typedef struct frwr_origin {
    const frwr_real *values;
    size_t size;
    size_t state_start, state_size; /* The values that calls can change, scratch aside. */
    size_t random_size;             /* How many of them, from the first, are a generator's 16-bit words. */
    uint64_t id;                    /* Ties a dump to this export. */
} frwr_origin;

/* The length of a dump in bytes. An exported header has it as NAME_DUMP_BYTES. */
#define FRWR_DUMP_BYTES(state_size) (24 + sizeof(frwr_real) * (size_t)(state_size))

/* Fill `model` with the exported model, forgetting all that it has learned since. */
enum frwr_status frwr_start(frwr_real *model, size_t model_size, const frwr_origin *origin);

/* Write the model's state, its random generator included, to `out`. A broken model leaves `out` as it was. */
enum frwr_status frwr_dump(const frwr_real *model, size_t model_size, const frwr_origin *origin, void *out,
                           size_t out_bytes);

/*
 * Fill `model` with the model that was dumped; it need not have been started. After FRWR_DAMAGED, which
 * erased flash also gives, or FRWR_MISMATCH, it is as it was. The checksum finds accidents: it is no
 * defence against someone who can write the dump.
 */
enum frwr_status frwr_restore(frwr_real *model, size_t model_size, const frwr_origin *origin, const void *dump,
                              size_t dump_bytes);

#ifdef __cplusplus
}
#endif
#endif
