/* Kernels on contiguous numbers in device memory, which have the table's precision unless stated. */
#ifndef GPUOPT_KERNELS_ARRAY_KERNELS_H
#define GPUOPT_KERNELS_ARRAY_KERNELS_H

#include "common/backend.h"

#include <gpuopt/array.h>

/* `values`, or where that is NULL, `number` at every position. */
typedef struct gpuopt_values {
  const void *values;
  double number;
} gpuopt_values;

/* An array seen as inner x length x outer, with the axis to be reduced in the middle. */
typedef struct gpuopt_axis_view {
  int64_t inner, length, outer;
} gpuopt_axis_view;

typedef struct gpuopt_array_kernels {
  void (*fill)(gpuopt_queue *queue, int64_t count, void *target, double value);
  /* The uniform numbers at positions first, first + 1, ... of the seed's stream. */
  void (*random)(gpuopt_queue *queue, int64_t count, void *target, uint64_t seed, int64_t first);
  /* `source` has the other precision. */
  void (*convert)(gpuopt_queue *queue, int64_t count, void *target, const void *source);
  /* Computes in f64 and rounds once. `target` may be an operand. */
  void (*arithmetic)(gpuopt_queue *queue, int64_t count, void *target, gpuopt_arithmetic operation,
                     gpuopt_values left, gpuopt_values right);

  /* Reductions, in f64, to which NaN spreads. */
  double (*sum)(gpuopt_queue *queue, int64_t count, const void *values);
  double (*dot)(gpuopt_queue *queue, int64_t count, const void *left, const void *right);
  /* The largest of sign * value; -infinity if there are none. */
  double (*largest)(gpuopt_queue *queue, int64_t count, const void *values, double sign);
  /* The sum of (scale * value)^2. */
  double (*squares)(gpuopt_queue *queue, int64_t count, const void *values, double scale);
  /* Gives inner x outer results in device memory, each computed by one thread. */
  void (*reduce_axis)(gpuopt_queue *queue, gpuopt_axis_view view, gpuopt_statistic statistic,
                      const void *values, double *results);
} gpuopt_array_kernels;

/* The scale, a power of two, at which to take a sum of squares again because it came to `squares` and so has
 * overflowed or lost digits to underflow; 1 if it is good. A macro, since kernels and the host both use it.
 */
#define GPUOPT_NORM_RESCALE(squares) ((squares) > 0x1p1000 ? 0x1p-600 : (squares) < 0x1p-900 ? 0x1p600 : 1.0)

#endif
