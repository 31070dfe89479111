/* Sums, extremes, norms and dot products. */
#include "core/array_internal.h"

#include <math.h>

/* A contiguous line of this length is reduced by all threads together; shorter ones get a thread each. */
enum { LONG_LINE = 16384 };

static const char *const statistic_names[] = {"sum", "mean", "min", "max", "norm"};

static gpuopt_status check_statistic(gpuopt_context *ctx, gpuopt_statistic statistic, int64_t count) {
  if ((unsigned)statistic > GPUOPT_STATISTIC_NORM)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "array reduction: statistic is %d; use a gpuopt_statistic",
                       (int)statistic);
  if (count == 0 && statistic != GPUOPT_STATISTIC_SUM && statistic != GPUOPT_STATISTIC_NORM)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "array:%s: there are no elements; it needs at least one",
                       statistic_names[statistic]);
  return GPUOPT_OK;
}

static gpuopt_status sum_squares(const gpuopt_array *array, double scale, double *total) {
  *total = gpuopt_array_kernels_of(array)->squares(array->device->queue, array->n_local, array->data, scale);
  return gpuopt_comm_combine(array->layout.comm, array->device, total, 1, 0);
}

static gpuopt_status norm(const gpuopt_array *array, double *result) {
  double total;
  gpuopt_status status = sum_squares(array, 1, &total);
  const double scale = GPUOPT_NORM_RESCALE(total);
  if (status == GPUOPT_OK && scale != 1) status = sum_squares(array, scale, &total);
  *result = sqrt(total) / scale;
  return status;
}

/* The shares are rounded, so they are added up too. */
static gpuopt_status weighted_mean(const gpuopt_array *array, double *result) {
  gpuopt_array shares = *array, *values = NULL;
  shares.device = array->layout.home;
  shares.dtype = array->layout.shares_dtype;
  const gpuopt_array_kernels *kernels = gpuopt_array_kernels_of(&shares);
  gpuopt_queue *queue = shares.device->queue;
  const gpuopt_status status = gpuopt_array_conform(array, &shares, "array:mean", &values);
  if (status) return status;
  *result = kernels->dot(queue, array->n_local, values->data, array->layout.shares) /
            kernels->sum(queue, array->n_local, array->layout.shares);
  gpuopt_array_release(values);
  return gpuopt_device_status(shares.device);
}

static gpuopt_status reduce_all(const gpuopt_array *array, gpuopt_statistic statistic, double *result) {
  if (statistic == GPUOPT_STATISTIC_NORM) return norm(array, result);
  if (statistic == GPUOPT_STATISTIC_MEAN && array->layout.shares) return weighted_mean(array, result);
  const gpuopt_array_kernels *kernels = gpuopt_array_kernels_of(array);
  gpuopt_device *device = array->device;
  const bool extreme = statistic == GPUOPT_STATISTIC_MIN || statistic == GPUOPT_STATISTIC_MAX;
  const double sign = statistic == GPUOPT_STATISTIC_MIN ? -1 : 1;
  double value = extreme ? kernels->largest(device->queue, array->n_local, array->data, sign)
                         : kernels->sum(device->queue, array->n_local, array->data);
  const gpuopt_status status = gpuopt_comm_combine(array->layout.comm, device, &value, !extreme, extreme);
  *result = statistic == GPUOPT_STATISTIC_MEAN ? value / (double)array->n_global : sign * value;
  return status;
}

gpuopt_status gpuopt_array_reduce(const gpuopt_array *array, gpuopt_statistic statistic, double *result) {
  *result = NAN;
  const gpuopt_status status = check_statistic(array->object.ctx, statistic, array->n_global);
  return status == GPUOPT_OK ? reduce_all(array, statistic, result) : status;
}

static gpuopt_status reduce_lines(const gpuopt_array *whole, gpuopt_axis_view view,
                                  gpuopt_statistic statistic, gpuopt_array *result) {
  gpuopt_device *device = whole->device;
  if (view.inner != 1 || view.length < LONG_LINE) {
    gpuopt_array_kernels_of(whole)->reduce_axis(device->queue, view, statistic, whole->data, result->data);
    return gpuopt_device_status(device);
  }
  gpuopt_array line;
  gpuopt_status status = gpuopt_array_plain_model(device, 1, &view.length, whole->dtype, "array", &line);
  for (int64_t i = 0; i < view.outer && status == GPUOPT_OK; i++) {
    double value;
    line.data = gpuopt_array_at(whole, i * view.length);
    status = reduce_all(&line, statistic, &value);
    if (status == GPUOPT_OK) status = gpuopt_array_write(result, i, 1, &value);
  }
  return status;
}

/* Each rank does this alone, on its own whole copy. */
static gpuopt_status reduce_whole(const gpuopt_array *whole, gpuopt_statistic statistic, int axis,
                                  gpuopt_array **result) {
  static const char what[] = "array reduction";
  gpuopt_context *ctx = whole->object.ctx;
  if (axis < 0 || axis >= whole->ndim)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: there is no axis at offset %d; the array has %d", what, axis,
                       whole->ndim);
  gpuopt_axis_view view = {1, whole->shape[axis], 1};
  int64_t shape[GPUOPT_MAX_NDIM] = {0};
  for (int i = 0; i < axis; i++) view.inner *= shape[i] = whole->shape[i];
  for (int i = axis + 1; i < whole->ndim; i++) view.outer *= shape[i - 1] = whole->shape[i];

  gpuopt_array model;
  gpuopt_status status = check_statistic(ctx, statistic, view.length);
  if (status == GPUOPT_OK)
    status = gpuopt_array_plain_model(whole->device, whole->ndim - 1, shape, GPUOPT_F64, what, &model);
  if (status == GPUOPT_OK) status = gpuopt_array_allocate(&model, what, result);
  return status == GPUOPT_OK ? reduce_lines(whole, view, statistic, *result) : status;
}

gpuopt_status gpuopt_array_reduce_axis(const gpuopt_array *array, gpuopt_statistic statistic, int axis,
                                       gpuopt_array **result) {
  *result = NULL;
  if (statistic == GPUOPT_STATISTIC_MEAN && array->layout.shares)
    return gpuopt_fail(array->object.ctx, GPUOPT_INVALID,
                       "array:mean: a mesh's cells have no axes; leave out axis");
  gpuopt_array *whole;
  gpuopt_status status = gpuopt_array_whole(array, &whole);
  if (status == GPUOPT_OK)
    status = gpuopt_comm_agree(array->layout.comm, reduce_whole(whole, statistic, axis, result));
  gpuopt_array_release(whole);
  return gpuopt_array_deliver(status, result);
}

gpuopt_status gpuopt_array_dot(const gpuopt_array *left, const gpuopt_array *right, double *result) {
  static const char what[] = "array:dot: an operand";
  *result = NAN;
  gpuopt_array model, *a = NULL, *b = NULL;
  gpuopt_status status = gpuopt_array_joint_model(2, (const gpuopt_array *[]){left, right}, what, &model);
  /* Unlike arithmetic, this does not round a plain f64 array to a field's f32. */
  if (left->dtype != right->dtype) model.dtype = GPUOPT_F64;
  if (status == GPUOPT_OK) status = gpuopt_array_conform(left, &model, what, &a);
  if (status == GPUOPT_OK) status = gpuopt_array_conform(right, &model, what, &b);
  if (status == GPUOPT_OK) {
    *result = gpuopt_array_kernels_of(a)->dot(model.device->queue, model.n_local, a->data, b->data);
    status = gpuopt_comm_combine(model.layout.comm, model.device, result, 1, 0);
  }
  gpuopt_array_release(a);
  gpuopt_array_release(b);
  return status;
}
