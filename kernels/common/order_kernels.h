/* Kernels on the order of the numbers in each column of a matrix. All pointers are to device memory, and what
 * is `void` has the table's precision, apart from scratch. */
#ifndef GPUOPT_KERNELS_ORDER_KERNELS_H
#define GPUOPT_KERNELS_ORDER_KERNELS_H

#include "common/backend.h"

/* Selection counts in 32 bits, for which a GPU has fast atomic operations. */
#define GPUOPT_MAX_SELECTED_ROWS ((int64_t)UINT32_MAX)

typedef struct gpuopt_columns {
  const void *values;
  int64_t rows, count;
} gpuopt_columns;

typedef enum gpuopt_summary { GPUOPT_QUANTILE, GPUOPT_TAIL_MEAN } gpuopt_summary;

/* Where the levels of an interpolation lie, and the level of row i (from 0) of n sorted ones. */
typedef enum gpuopt_levels {
  GPUOPT_SHARED_LEVELS, /* one list for all columns; i / (n - 1) */
  GPUOPT_RANK_LEVELS    /* a list for each column; (i + 1) / (n + 1) */
} gpuopt_levels;

typedef struct gpuopt_order_kernels {
  /* Ascending, with NaN last. `scratch` is as large as `sorted`. */
  void (*sort)(gpuopt_queue *queue, gpuopt_columns columns, void *scratch, void *sorted);

  size_t (*select_scratch)(gpuopt_columns columns);
  /* Puts the summary of column j, at a level in [0, 1], in results[j * stride]. NaN spreads. Needs a row. */
  void (*select)(gpuopt_queue *queue, gpuopt_columns columns, gpuopt_summary summary, double level,
                 void *scratch, double *results, int64_t stride);

  /* Gives `count` quantiles of each column. NaN in a column spreads. Needs a row. */
  void (*interpolate)(gpuopt_queue *queue, gpuopt_columns sorted, gpuopt_levels kind, int64_t count,
                      const double *levels, double *results);
  /* Each value's rank in its column, from 1 and averaged over ties, divided by rows + 1. There is no NaN. */
  void (*rank)(gpuopt_queue *queue, gpuopt_columns sorted, const void *values, double *results);
  /* The position of the first value that is NaN or not in [low, high], or -1. Waits. */
  int64_t (*find_outside)(gpuopt_queue *queue, int64_t count, const void *values, double low, double high);
} gpuopt_order_kernels;

#endif
