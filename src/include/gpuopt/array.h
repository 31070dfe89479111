/* Arrays of f32 or f64 numbers on a device. The first index runs fastest.
 *
 * An array is plain (every rank has its own whole copy) or a field (see grid.h). A field's shape and indices
 * are global, and every call on it that returns a status is collective.
 */
#ifndef GPUOPT_ARRAY_H
#define GPUOPT_ARRAY_H

#include <gpuopt/core.h>

#define GPUOPT_MAX_NDIM 8

typedef struct gpuopt_array gpuopt_array;

/* A plain array of zeros. Extents may be 0. Under "auto" it lives on the host. */
GPUOPT_API gpuopt_status gpuopt_array_new(gpuopt_context *ctx, int ndim, const int64_t *shape,
                                          gpuopt_dtype dtype, const char *exec, gpuopt_array **array);
/* Zeros with the shape, type, device and grid of `model`. */
GPUOPT_API gpuopt_status gpuopt_array_new_like(const gpuopt_array *model, gpuopt_array **array);
/* Takes one more share of the same array, to be released in its turn. Returns `array`. */
GPUOPT_API gpuopt_array *gpuopt_array_retain(gpuopt_array *array);
GPUOPT_API void gpuopt_array_release(gpuopt_array *array);

GPUOPT_API int gpuopt_array_ndim(const gpuopt_array *array);
GPUOPT_API const int64_t *gpuopt_array_shape(const gpuopt_array *array);
GPUOPT_API int64_t gpuopt_array_size(const gpuopt_array *array);
GPUOPT_API gpuopt_dtype gpuopt_array_dtype(const gpuopt_array *array);
/* "cpu" or "cuda:N". */
GPUOPT_API const char *gpuopt_array_device(const gpuopt_array *array);

/* Labels the rows (axis 0) or columns (axis 1) of a matrix, or of a vector, which has one column. Copies one
 * UTF-8 text for each position; NULL clears them. A failure leaves the old ones. Never communicates. Labels
 * follow through copies, slices, arithmetic and gpuopt_array_new_result: the first operand's that has any. */
GPUOPT_API gpuopt_status gpuopt_array_set_labels(gpuopt_array *array, int axis, const char *const *labels);
/* NULL if there are none. They last until they are set again or the array is released. */
GPUOPT_API const char *const *gpuopt_array_labels(const gpuopt_array *array, int axis);

/* Copy the elements [start, start + count), in logical order, from and to the host. They wait. */
GPUOPT_API gpuopt_status gpuopt_array_read(const gpuopt_array *array, int64_t start, int64_t count,
                                           double *values);
GPUOPT_API gpuopt_status gpuopt_array_write(gpuopt_array *array, int64_t start, int64_t count,
                                            const double *values);
GPUOPT_API gpuopt_status gpuopt_array_fill(gpuopt_array *array, double value);
/* Uniform on [0, 1). A value depends on the seed and its logical position, never on device or rank. */
GPUOPT_API gpuopt_status gpuopt_array_fill_random(gpuopt_array *array, uint64_t seed);
/* Copies `source` over `target`, across types and devices, and between a field and a plain array of its size.
 */
GPUOPT_API gpuopt_status gpuopt_array_assign(gpuopt_array *target, const gpuopt_array *source);

/* New arrays with the same values. A field stays a field, except through gather and reshape. */
GPUOPT_API gpuopt_status gpuopt_array_copy(const gpuopt_array *array, gpuopt_array **result);
GPUOPT_API gpuopt_status gpuopt_array_to(const gpuopt_array *array, const char *exec, gpuopt_array **result);
GPUOPT_API gpuopt_status gpuopt_array_astype(const gpuopt_array *array, gpuopt_dtype dtype,
                                             gpuopt_array **result);
GPUOPT_API gpuopt_status gpuopt_array_gather(const gpuopt_array *array, gpuopt_array **result);
GPUOPT_API gpuopt_status gpuopt_array_reshape(const gpuopt_array *array, int ndim, const int64_t *shape,
                                              gpuopt_array **result);
/* One column of a two-dimensional array. That of a node field is a node field. */
GPUOPT_API gpuopt_status gpuopt_array_column(const gpuopt_array *array, int64_t column,
                                             gpuopt_array **result);
/* A plain copy of the block that has counts[axis] positions from starts[axis] on, along every axis. */
GPUOPT_API gpuopt_status gpuopt_array_slice(const gpuopt_array *array, const int64_t *starts,
                                            const int64_t *counts, gpuopt_array **result);

/* Arithmetic, element by element, with the meaning of Lua's float operators. */
typedef enum gpuopt_arithmetic {
  GPUOPT_ADD,
  GPUOPT_SUBTRACT,
  GPUOPT_MULTIPLY,
  GPUOPT_DIVIDE,
  GPUOPT_POWER,
  GPUOPT_MODULO,
  GPUOPT_FLOOR_DIVIDE
} gpuopt_arithmetic;

/* `array`, or where that is NULL, `number`. */
typedef struct gpuopt_operand {
  const gpuopt_array *array;
  double number;
} gpuopt_operand;

/* At least one operand is an array; two must have one shape, and two fields one grid. The result is a field
 * if either is, and then has the field's type and device (f64 if two fields differ). Otherwise it is f64 if
 * either is, and on the GPU if either is. */
GPUOPT_API gpuopt_status gpuopt_array_combine(gpuopt_arithmetic operation, gpuopt_operand left,
                                              gpuopt_operand right, gpuopt_array **result);

/* Reductions, in f64 and in a fixed order. NaN spreads to the result. They wait. */
typedef enum gpuopt_statistic {
  GPUOPT_STATISTIC_SUM,
  GPUOPT_STATISTIC_MEAN,
  GPUOPT_STATISTIC_MIN,
  GPUOPT_STATISTIC_MAX,
  GPUOPT_STATISTIC_NORM
} gpuopt_statistic;

GPUOPT_API gpuopt_status gpuopt_array_reduce(const gpuopt_array *array, gpuopt_statistic statistic,
                                             double *result);
/* Along one axis, which the result (plain, f64) lacks. */
GPUOPT_API gpuopt_status gpuopt_array_reduce_axis(const gpuopt_array *array, gpuopt_statistic statistic,
                                                  int axis, gpuopt_array **result);
GPUOPT_API gpuopt_status gpuopt_array_dot(const gpuopt_array *left, const gpuopt_array *right,
                                          double *result);

/* The product of two matrices, or of a matrix and a vector in either order, which is a vector. It is summed
 * in f64 and in a fixed order. The result is plain, f64 if either factor is, and on the GPU if either is. */
GPUOPT_API gpuopt_status gpuopt_array_matmul(const gpuopt_array *left, const gpuopt_array *right,
                                             gpuopt_array **result);

/* A plain copy of a vector, or of each column of a matrix, in ascending order with NaN last. */
GPUOPT_API gpuopt_status gpuopt_array_sort(const gpuopt_array *array, gpuopt_array **result);
/* Summaries of a vector, or of each column of a matrix, of 1 to 2^32 - 1 rows. `level` is a number in [0, 1]
 * or a plain vector of them. The result (plain, f64, on the array's device) has a row for each level, and
 * lacks that axis for a number. NaN spreads within its column.
 *
 * The quantile interpolates linearly at offset level * (rows - 1) of the sorted column. The tail mean is the
 * mean of the largest (1 - level) * rows values, of which the least may count in part: the conditional value
 * at risk of losses. */
GPUOPT_API gpuopt_status gpuopt_array_quantile(const gpuopt_array *array, gpuopt_operand level,
                                               gpuopt_array **result);
GPUOPT_API gpuopt_status gpuopt_array_tail_mean(const gpuopt_array *array, gpuopt_operand level,
                                                gpuopt_array **result);

/* A Lua function in compiled form, which the engine can run on any device. Only the Lua binding makes them.
 */
typedef struct gpuopt_program gpuopt_program;

/* Computes `count` results on the host: inputs[a][i] is argument a of result i. A callback that returns
 * anything but GPUOPT_OK ends the call with that status. */
typedef gpuopt_status gpuopt_batch_function(void *user, int64_t count, const double *const *inputs,
                                            double *results);

/* A function of numbers. The program, unless NULL, computes the same and takes the place of `batch`, except
 * at points where it gives up. */
typedef struct gpuopt_function {
  gpuopt_batch_function *batch;
  void *user;
  const gpuopt_program *program;
} gpuopt_function;

/* out[i] = function(arrays[0][i], ...), computed in f64. The arrays go together as in gpuopt_array_combine,
 * and `out` may be one of them. A failure leaves `out` as it was. Each rank computes its own part of a field.
 * With an `exec` of NULL or "auto", a program runs on a GPU if `out` is large and lies there. */
GPUOPT_API gpuopt_status gpuopt_array_map(gpuopt_function function, int count,
                                          const gpuopt_array *const *arrays, const char *exec,
                                          gpuopt_array *out);
/* Zeros in the shape, type and place that combining `arrays` gives: a fit `out` for gpuopt_array_map. */
GPUOPT_API gpuopt_status gpuopt_array_new_result(int count, const gpuopt_array *const *arrays,
                                                 gpuopt_array **result);

#endif
