/* Between data and the unit cube, by each column's empirical distribution. */
#include "copula/batch.h"
#include "core/array_order.h"

#include <gpuopt/copula.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* From this many values on, a GPU sorts faster than the CPU although they must travel both ways. */
enum { GPU_MIN_VALUES = 200000 };

/* Whole arrays. Without points, the data are ranked; with them, the points are looked up in the data. */
typedef struct margins_call {
  const char *what;
  const gpuopt_array *data, *points;
  gpuopt_array **result;
} margins_call;

/* The argument whose shape and device the result takes. */
static const gpuopt_array *subject_of(const margins_call *call) {
  return call->points ? call->points : call->data;
}

static gpuopt_status check_values(const gpuopt_array *array, double low, double high, const char *what,
                                  const char *name, const char *remedy) {
  gpuopt_device *device = array->device;
  const int64_t at =
      gpuopt_order_kernels_of(array)->find_outside(device->queue, array->n_global, array->data, low, high);
  if (at < 0) return gpuopt_device_status(device);
  double value;
  const gpuopt_status status = gpuopt_array_read(array, at, 1, &value);
  if (status != GPUOPT_OK) return status;
  char text[32] = "NaN";
  if (!isnan(value)) snprintf(text, sizeof text, "%.17g", value);
  return gpuopt_fail(device->ctx, GPUOPT_INVALID,
                     "%s: row %" PRId64 ", column %" PRId64 " of the %s is %s; %s", what,
                     at % array->shape[0] + 1, at / array->shape[0] + 1, name, text, remedy);
}

static gpuopt_status look_up(const margins_call *call, const gpuopt_array *sorted, gpuopt_array *result) {
  gpuopt_device *device = result->device;
  gpuopt_array *points;
  gpuopt_status status = gpuopt_array_plain_on(call->points, device, GPUOPT_F64, call->what, &points);
  if (status == GPUOPT_OK)
    status = check_values(points, 0, 1, call->what, "points",
                          "give values from 0 to 1, as sample and pseudo_obs do, and then the data");
  if (status == GPUOPT_OK)
    gpuopt_order_kernels_of(sorted)->interpolate(device->queue, gpuopt_columns_of(sorted), GPUOPT_RANK_LEVELS,
                                                 points->shape[0], points->data, result->data);
  gpuopt_array_release(points);
  return status;
}

static gpuopt_status compute_on(void *user, gpuopt_device *device) {
  const margins_call *call = user;
  const gpuopt_array *subject = subject_of(call);
  const char *what = call->what;
  gpuopt_array *data, *sorted = NULL, *computed = NULL;
  gpuopt_status status = gpuopt_array_plain_on(call->data, device, call->data->dtype, what, &data);
  if (status == GPUOPT_OK)
    status = check_values(data, -INFINITY, INFINITY, what, "data", "drop or fill the missing values first");
  if (status == GPUOPT_OK) status = gpuopt_array_sort_whole(data, what, &sorted);
  if (status == GPUOPT_OK)
    status = gpuopt_array_allocate_plain(device, subject->ndim, subject->shape, GPUOPT_F64, what, &computed);
  if (status == GPUOPT_OK && call->points) status = look_up(call, sorted, computed);
  if (status == GPUOPT_OK && !call->points)
    gpuopt_order_kernels_of(data)->rank(device->queue, gpuopt_columns_of(sorted), data->data, computed->data);
  gpuopt_array_release(sorted);
  gpuopt_array_release(data);
  if (status == GPUOPT_OK) status = gpuopt_device_status(device);
  if (status == GPUOPT_OK)
    status = gpuopt_array_plain_on(computed, subject->device, GPUOPT_F64, what, call->result);
  gpuopt_array_release(computed);
  return status;
}

static gpuopt_status compute(margins_call *call, const char *exec) {
  const gpuopt_array *subject = subject_of(call), *data = call->data;
  const int64_t values = 3 * data->n_global + (call->points ? 2 * subject->n_global : 0);
  const gpuopt_demand demand = {call->what, data->n_global >= GPU_MIN_VALUES,
                                (size_t)values * sizeof(double)};
  gpuopt_device *home = subject->device->backend->host_memory ? data->device : subject->device;
  return gpuopt_device_attempt(home, exec, demand, compute_on, call);
}

gpuopt_status gpuopt_copula_pseudo_obs(const gpuopt_array *data, const char *exec, gpuopt_array **result) {
  static const char what[] = "copula.pseudo_obs";
  *result = NULL;
  gpuopt_array *whole;
  gpuopt_status status = gpuopt_array_whole_matrix(data, what, "data", &whole);
  if (status != GPUOPT_OK) return status;
  status = gpuopt_comm_agree(data->layout.comm, compute(&(margins_call){what, whole, NULL, result}, exec));
  if (status == GPUOPT_OK) gpuopt_array_inherit_labels(*result, data);
  gpuopt_array_release(whole);
  return gpuopt_array_deliver(status, result);
}

/* Columns are paired by position, which is surely a mistake if the names say otherwise. */
static gpuopt_status check_names(const margins_call *call, int64_t columns) {
  const char *const *names = gpuopt_array_labels(call->points, 1);
  int64_t column, other;
  if (!gpuopt_find_misplaced_name(columns, names, gpuopt_array_labels(call->data, 1), &column, &other))
    return GPUOPT_OK;
  return gpuopt_fail(call->data->object.ctx, GPUOPT_INVALID,
                     "%s: \"%.80s\" is column %" PRId64 " of the points but column %" PRId64
                     " of the data; put both in one order",
                     call->what, names[column], column + 1, other + 1);
}

static gpuopt_status check_shapes(const margins_call *call) {
  gpuopt_context *ctx = call->data->object.ctx;
  const int64_t columns = gpuopt_array_extent(call->data, 1), given = gpuopt_array_extent(call->points, 1);
  if (given != columns)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "%s: the points have %" PRId64 " columns but the data have %" PRId64
                       "; give a column of each for every variable",
                       call->what, given, columns);
  if (call->data->shape[0] == 0)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the data have no rows; give at least one", call->what);
  return check_names(call, columns);
}

gpuopt_status gpuopt_copula_quantiles(const gpuopt_array *points, const gpuopt_array *data, const char *exec,
                                      gpuopt_array **result) {
  static const char what[] = "copula.quantiles";
  *result = NULL;
  gpuopt_array *wholes[2];
  gpuopt_status status = gpuopt_array_whole_pair(points, data, what, "points", "data", wholes);
  if (status != GPUOPT_OK) return status;
  margins_call call = {what, wholes[1], wholes[0], result};
  status = check_shapes(&call);
  if (status == GPUOPT_OK) status = compute(&call, exec);
  if (status == GPUOPT_OK) {
    gpuopt_array_share_labels(*result, 1, data, 1, 0);
    gpuopt_array_inherit_labels(*result, points);
  }
  for (int i = 0; i < 2; i++) gpuopt_array_release(wholes[i]);
  return gpuopt_array_deliver(gpuopt_comm_agree(gpuopt_array_joint_comm(points, data), status), result);
}
