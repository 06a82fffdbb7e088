/*
 * Internal: `lanes`, a vector of WIDTH numbers, with exp and log.
 *
 * WIDTH is 4 where the compiler and the CPU have vectors, and 1 elsewhere, so one source serves a host
 * and a microcontroller. `+ - * /` work on lanes, and either operand may be a frwr_real.
 */
#ifndef FRWR_LANES_H
#define FRWR_LANES_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "frwr_base.h"

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "fastrwr's checks rely on NaN and infinity: build it without -ffast-math"
#endif

/* A literal of the library's precision: one stray double costs a float32 build its speed. */
#define REAL(value) ((frwr_real)(value))

#ifdef FRWR_FLOAT32
typedef uint32_t real_bits;
#define BY_PRECISION(single, dual) single
#else
typedef uint64_t real_bits;
#define BY_PRECISION(single, dual) dual
#endif
#define MANTISSA BY_PRECISION(23, 52)
#define NO_SCORE (-BY_PRECISION(HUGE_VALF, HUGE_VAL))

#ifdef __GNUC__
#define INLINE static inline __attribute__((always_inline))
#else
#define INLINE static inline
#endif

#if defined(__GNUC__) && __GNUC__ >= 8
#define UNROLL _Pragma("GCC unroll 8")
#else
#define UNROLL
#endif

#if defined(__GNUC__) && (defined(__SSE2__) || defined(__aarch64__)) && !defined(FRWR_SCALAR)
#pragma GCC diagnostic ignored "-Wpsabi" /* No vector crosses a call: every helper is inlined. */
#ifndef WIDTH /* The batch kernels, which put samples in the lanes, can also take 8. */
#define WIDTH 4
#endif
typedef frwr_real lanes __attribute__((vector_size(WIDTH * sizeof(frwr_real))));
typedef real_bits lane_bits __attribute__((vector_size(WIDTH * sizeof(frwr_real))));
#define LANE(vector, index) ((vector)[index])
#else
#define WIDTH 1
typedef frwr_real lanes;
typedef real_bits lane_bits;
#define LANE(vector, index) ((void)(index), (vector))
#endif

/* On x86-64 Linux, a function marked KERNEL is built for old and new CPUs, and chosen at load time. */
#if WIDTH > 1 && defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && !defined(__AVX2__) && \
    !defined(__SANITIZE_ADDRESS__)
#if __GNUC__ >= 12
#define KERNEL __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define KERNEL __attribute__((target_clones("fma", "default")))
#endif
#else
#define KERNEL
#endif

#if WIDTH > 1
typedef lanes loose_lanes __attribute__((aligned(sizeof(frwr_real)), may_alias));

INLINE lanes load(const frwr_real *from) { return *(const loose_lanes *)from; }
INLINE void store(frwr_real *to, lanes value) { *(loose_lanes *)to = value; }
INLINE lane_bits to_bits(lanes value) { return (lane_bits)value; }
INLINE lanes from_bits(lane_bits bits) { return (lanes)bits; }
INLINE frwr_real total(lanes value) {
    frwr_real sum = (value[0] + value[2]) + (value[1] + value[3]);
#if WIDTH == 8
    sum += (value[4] + value[6]) + (value[5] + value[7]);
#endif
    return sum;
}

/* A macro, because GCC splits a vector that a helper builds before it knows the caller's CPU. */
#define splat(value) ((frwr_real)(value) - (lanes){0})

/* `then` where a > b; `otherwise` elsewhere, NaN included. */
INLINE lanes if_greater(lanes a, lanes b, lanes then, lanes otherwise) {
    lane_bits mask = (lane_bits)(a > b);
    return from_bits((to_bits(then) & mask) | (to_bits(otherwise) & ~mask));
}
#else
typedef union {
    lanes value;
    lane_bits bits;
} lane_views;

INLINE lanes load(const frwr_real *from) { return *from; }
INLINE void store(frwr_real *to, lanes value) { *to = value; }
INLINE lane_bits to_bits(lanes value) { return ((lane_views){.value = value}).bits; }
INLINE lanes from_bits(lane_bits bits) { return ((lane_views){.bits = bits}).value; }
INLINE frwr_real total(lanes value) { return value; }
#define splat(value) ((frwr_real)(value))
INLINE lanes if_greater(lanes a, lanes b, lanes then, lanes otherwise) { return a > b ? then : otherwise; }
#endif

/* Both give `b` where either is NaN. */
INLINE lanes maximum(lanes a, lanes b) { return if_greater(a, b, a, b); }
INLINE lanes minimum(lanes a, lanes b) { return if_greater(b, a, a, b); }
INLINE frwr_real larger(frwr_real a, frwr_real b) { return a > b ? a : b; }

INLINE frwr_real largest(lanes value) {
    frwr_real best = LANE(value, 0);
    for (int lane = 1; lane < WIDTH; lane++) best = larger(LANE(value, lane), best);
    return best;
}

/* Adding this to a small number leaves the nearest integer in the low bits of the sum. */
#define ROUNDER BY_PRECISION(0x1.8p23f, 0x1.8p52)
#define LN2 REAL(0.6931471805599453)

/* exp(x) = 2^n exp(r), for x that does not overflow. Zero for NaN, and below -700 (float32: -80). */
INLINE lanes lanes_exp(lanes x) {
    lanes shifted = x * REAL(1.4426950408889634) + ROUNDER, n = shifted - ROUNDER;
    lanes r = x - n * BY_PRECISION(0.693359375f, 0.6931471803691238), p;
    r -= n * BY_PRECISION(-2.12194440e-4f, 1.9082149292705877e-10);
    /* Chebyshev fits of (exp(r) - 1) / r on |r| <= ln(2) / 2. */
#ifdef FRWR_FLOAT32
    p = ((0.008363173f * r + 0.041875644f) * r + 0.16666577f) * r + 0.49999372f;
#else
    p = (2.510520637395701e-08 * r + 2.7626357241447223e-07) * r + 2.7557255425746435e-06;
    p = ((p * r + 2.4801504346997686e-05) * r + 0.00019841269874800493) * r + 0.0013888888932488599;
    p = ((p * r + 0.008333333333326141) * r + 0.04166666666657314) * r + 0.1666666666666667;
    p = p * r + 0.5000000000000006;
#endif
    p = (p * r + REAL(1)) * r + REAL(1);
    p = from_bits(to_bits(p) + (to_bits(shifted) << MANTISSA));
    return if_greater(x, splat(BY_PRECISION(-80, -700)), p, splat(0));
}

/* log(2^n m) = n ln 2 + 2 atanh((m - 1) / (m + 1)), for a positive, finite, normal x. */
INLINE lanes lanes_log(lanes x) {
    const real_bits bias = BY_PRECISION(127, 1023);
    const real_bits root_half = BY_PRECISION(0x3F3504F3u, 0x3FE6A09E667F3BCDu);
    lane_bits exponent = ((to_bits(x) + ((bias << MANTISSA) - root_half)) >> MANTISSA) - bias;
    lanes m = from_bits(to_bits(x) - (exponent << MANTISSA));
    lanes n = from_bits(exponent + to_bits(splat(ROUNDER))) - ROUNDER;
    lanes s = (m - REAL(1)) / (m + REAL(1)), t = s * s, p = splat(2.0 / 9);
#ifndef FRWR_FLOAT32
    p += ((((2.0 / 19 * t + 2.0 / 17) * t + 2.0 / 15) * t + 2.0 / 13) * t + 2.0 / 11) * t;
#endif
    p = (((p * t + REAL(2.0 / 7)) * t + REAL(2.0 / 5)) * t + REAL(2.0 / 3)) * t + REAL(2);
    return n * LN2 + s * p;
}

INLINE frwr_real real_exp(frwr_real x) { return LANE(lanes_exp(splat(x)), 0); }
INLINE frwr_real real_log(frwr_real x) { return LANE(lanes_log(splat(x)), 0); }

#endif
