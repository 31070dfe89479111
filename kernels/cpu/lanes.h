/* The widest SIMD vector of the variant's instruction set, through the vector extension of GCC and Clang. */
#ifndef GPUOPT_KERNELS_CPU_LANES_H
#define GPUOPT_KERNELS_CPU_LANES_H

#include "common/real.h"

#if defined(__AVX512F__)
#define GPUOPT_LANES_BYTES 64
#elif defined(__AVX2__)
#define GPUOPT_LANES_BYTES 32
#else
#define GPUOPT_LANES_BYTES 16
#endif

typedef real gpuopt_lanes __attribute__((vector_size(GPUOPT_LANES_BYTES)));
typedef real gpuopt_unaligned_lanes __attribute__((vector_size(GPUOPT_LANES_BYTES), aligned(sizeof(real))));

enum { GPUOPT_LANES = GPUOPT_LANES_BYTES / sizeof(real) };

#define GPUOPT_LANE(value, lane) (value)[lane]

GPUOPT_INLINE gpuopt_lanes gpuopt_lanes_zero(void) { return (gpuopt_lanes){0}; }
GPUOPT_INLINE real gpuopt_lanes_first(gpuopt_lanes value) { return value[0]; }
/* May run past the end of a row, or into a block's slack. The caller ignores those lanes. */
GPUOPT_INLINE gpuopt_lanes gpuopt_lanes_load(const real *at) { return *(const gpuopt_unaligned_lanes *)at; }
GPUOPT_INLINE void gpuopt_lanes_store(real *at, gpuopt_lanes value) { *(gpuopt_unaligned_lanes *)at = value; }

#endif
