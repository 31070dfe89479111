/* The patterns of sparse matrices, on the host. */
#ifndef GPUOPT_SOLVER_PATTERN_H
#define GPUOPT_SOLVER_PATTERN_H

#include "common/amg_kernels.h"
#include "core/device.h"

/* A list of indices for each row, in any order. Negative ones do not count. */
typedef struct gpuopt_relation {
  int rows;
  const int *starts; /* or NULL for `width` entries a row */
  const int *entries;
  int width; /* with `starts`: the entries are divided by it */
} gpuopt_relation;

static inline gpuopt_relation gpuopt_pattern_relation(const gpuopt_pattern *pattern) {
  return (gpuopt_relation){pattern->rows, pattern->starts, pattern->columns, 1};
}

/* Each fills a pattern of zeros, which the caller frees after a failure too. */

/* What `first` and then `second` lead to, which is below `columns`. */
gpuopt_status gpuopt_pattern_product(gpuopt_context *ctx, gpuopt_relation first, gpuopt_relation second,
                                     int columns, gpuopt_pattern *product);
/* `places`, with room for each block, receives where the transpose's blocks are in `pattern`. */
gpuopt_status gpuopt_pattern_transpose(gpuopt_context *ctx, const gpuopt_pattern *pattern, int columns,
                                       gpuopt_pattern *transpose, int *places);
void gpuopt_pattern_free(gpuopt_context *ctx, gpuopt_pattern *pattern);

#endif
