/* What the host hands to a model's kernel. All pointers are to device memory. */
#ifndef GPUOPT_KERNELS_COPULA_CHUNK_H
#define GPUOPT_KERNELS_COPULA_CHUNK_H

#include "common/backend.h"

#include <gpuopt/copula.h>

/* The most lanes that a wide has. */
#define GPUOPT_MAX_LANES 8

/* Who works on a chunk. A worker has one double in each slot of scratch. It is a thread on a GPU, and a CPU
 * thread stands for GPUOPT_MAX_LANES of them. */
typedef struct gpuopt_crew {
  int64_t workers;
  int64_t slots;
  double *scratch;
} gpuopt_crew;

/* Some rows of a batch. A stride is the distance from one column to the next. */
typedef struct gpuopt_chunk {
  const void *plan; /* the model, as its kernel wants it */
  int64_t count;
  const double *points; /* NULL: they are drawn, as the rows from `first` on of the seed's stream */
  int64_t points_stride;
  double clip_eps;
  uint64_t seed;
  int64_t first;
  double *results;
  int64_t results_stride;
  gpuopt_crew crew;
} gpuopt_chunk;

typedef void gpuopt_chunk_kernel(gpuopt_queue *queue, const gpuopt_chunk *chunk);

#endif
