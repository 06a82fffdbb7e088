/*
 * Part of the Python extension, not of the library: the batch kernels once more, on vectors of 8.
 * `extension.py` calls them on a CPU with AVX-512.
 */
#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 12
#pragma GCC target("arch=x86-64-v4")
#define WIDTH 8
#define frwr_evaluate frwr_evaluate_avx512
#define frwr_accumulate frwr_accumulate_avx512
#define frwr_maximise frwr_maximise_avx512
#include "frwr_batch.c"
#endif
