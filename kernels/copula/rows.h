/* How a kernel reads and writes the WIDE_LANES rows of a chunk that start at `row`. */
#ifndef GPUOPT_KERNELS_COPULA_ROWS_H
#define GPUOPT_KERNELS_COPULA_ROWS_H

#include "common/philox.h"
#include "copula/chance.h"
#include "crew.h"

/* Keeps the copulas' streams apart from those of other users of a seed. */
#define ROWS_STREAM ((uint64_t)0xC0 << 56)

/* The row's uniform number `draw` (below 2^56), strictly between 0 and 1. */
WIDE_CALLED wide rows_uniform(const gpuopt_chunk *chunk, int64_t row, int64_t draw) {
  double values[WIDE_LANES];
  for (int lane = 0; lane < WIDE_LANES; lane++) {
    const uint64_t position = (uint64_t)chunk->first + (uint64_t)(row + lane);
    const uint64_t bits = gpuopt_philox(chunk->seed, position, ROWS_STREAM | (uint64_t)draw).low;
    values[lane] = ((double)(int64_t)(bits >> 12) + 0.5) * 0x1p-52;
  }
  return wide_load(values);
}

/* The points' column, clipped; or where there are none, the uniform draw of that number. */
WIDE_CALLED chance rows_read(const gpuopt_chunk *chunk, int64_t row, int column) {
  if (!chunk->points) return chance_of(rows_uniform(chunk, row, column), 0);
  return chance_of(wide_load_some(chunk->points + column * chunk->points_stride + row, chunk->count - row),
                   chunk->clip_eps);
}

WIDE_INLINE void rows_write(const gpuopt_chunk *chunk, int64_t row, int column, wide value) {
  wide_store_some(chunk->results + column * chunk->results_stride + row, chunk->count - row, value);
}

/* A sample never rounds to 0 or 1. */
WIDE_CALLED void rows_write_chance(const gpuopt_chunk *chunk, int64_t row, int column, chance u) {
  const wide value = chance_value(u);
  rows_write(chunk, row, column, chunk->points ? value : wide_clamp(value, DBL_MIN, 1 - DBL_EPSILON / 2));
}

#endif
