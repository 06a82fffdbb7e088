/* The number type, the limits and the error codes that every part of the library shares. */
#ifndef FRWR_BASE_H
#define FRWR_BASE_H

#include <stddef.h>

/* Define FRWR_FLOAT32 for the library and for all code that includes it, to work in single precision. */
#ifdef FRWR_FLOAT32
typedef float frwr_real;
#define FRWR_MAX_VALUE 1e15f
#else
typedef double frwr_real;
#define FRWR_MAX_VALUE 1e100
#endif

/* The most features of any model. Stack use is proportional to it, so firmware may define it lower. */
#ifndef FRWR_MAX_FEATURES
#define FRWR_MAX_FEATURES 64
#endif
#define FRWR_MAX_COMPONENTS 1024

/* Every call returns one of these negative codes, with the model unchanged, or else zero or its result. */
enum frwr_status {
    FRWR_OK = 0,
    FRWR_BAD_SIZE = -1,  /* A length does not fit the model, or the model is past a limit. */
    FRWR_BAD_VALUE = -2, /* NaN, a magnitude above FRWR_MAX_VALUE, or a reward outside [0, 1]. */
    FRWR_TOO_FAR = -3    /* The sample is so far from every component that its distance overflows. */
};

#endif
