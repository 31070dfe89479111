/* The baseline for the CPU's stencil: gather a cell's 24 values, multiply by a dense matrix, scatter. */
#ifndef GPUOPT_BENCHMARKS_DENSE_LOOP_H
#define GPUOPT_BENCHMARKS_DENSE_LOOP_H

#include <stdint.h>

/* y = K u on unit cubes, in f32 on one thread. A node's three components lie side by side. */
void dense_apply(const int64_t cells[3], double nu, const float *modulus, const float *u, float *y);

#endif
