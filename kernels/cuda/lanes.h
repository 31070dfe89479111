/* A CUDA thread works on one cell at a time. */
#ifndef GPUOPT_KERNELS_CUDA_LANES_H
#define GPUOPT_KERNELS_CUDA_LANES_H

#include "common/real.h"

typedef real gpuopt_lanes;

enum { GPUOPT_LANES = 1 };

#define GPUOPT_LANE(value, lane) (value)

GPUOPT_INLINE gpuopt_lanes gpuopt_lanes_zero(void) { return 0; }
GPUOPT_INLINE real gpuopt_lanes_first(gpuopt_lanes value) { return value; }
GPUOPT_INLINE gpuopt_lanes gpuopt_lanes_load(const real *at) { return *at; }

#endif
