/* Sorting, quantiles and tail means. Each rank works alone, on its own whole copy. */
#include "core/array_order.h"

#include "core/memory.h"

#include <inttypes.h>

/* One sort costs about as much as this many selections. */
enum { MOST_SELECTIONS = 16 };

gpuopt_status gpuopt_array_sort_whole(const gpuopt_array *whole, const char *what, gpuopt_array **result) {
  gpuopt_device *device = whole->device;
  void *scratch = NULL;
  gpuopt_status status =
      gpuopt_array_allocate_plain(device, whole->ndim, whole->shape, whole->dtype, what, result);
  if (status == GPUOPT_OK)
    status = gpuopt_scratch_borrow(device, (size_t)whole->n_global * gpuopt_dtype_size(whole->dtype), what,
                                   &scratch);
  if (status == GPUOPT_OK) {
    gpuopt_order_kernels_of(whole)->sort(device->queue, gpuopt_columns_of(whole), scratch, (*result)->data);
    status = gpuopt_device_status(device);
  }
  gpuopt_block_free(device, scratch);
  return gpuopt_array_deliver(status, result);
}

gpuopt_status gpuopt_array_sort(const gpuopt_array *array, gpuopt_array **result) {
  static const char what[] = "array:sort";
  *result = NULL;
  gpuopt_array *whole;
  gpuopt_status status = gpuopt_array_whole_matrix(array, what, "the array", &whole);
  if (status == GPUOPT_OK)
    status = gpuopt_comm_agree(array->layout.comm, gpuopt_array_sort_whole(whole, what, result));
  if (status == GPUOPT_OK) gpuopt_array_share_labels(*result, 1, array, 1, 0);
  gpuopt_array_release(whole);
  return gpuopt_array_deliver(status, result);
}

typedef struct summary_request {
  const char *what;
  gpuopt_summary summary;
  const gpuopt_array *whole;
  bool listed; /* the result has an axis for the levels */
  int64_t count;
  const double *levels;
} summary_request;

static gpuopt_status check_request(const summary_request *request) {
  gpuopt_context *ctx = request->whole->object.ctx;
  const int64_t rows = request->whole->shape[0];
  if (rows < 1 || rows > GPUOPT_MAX_SELECTED_ROWS)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the array has %" PRId64 " rows; it needs 1 to %" PRId64,
                       request->what, rows, GPUOPT_MAX_SELECTED_ROWS);
  for (int64_t i = 0; i < request->count; i++)
    if (!(request->levels[i] >= 0 && request->levels[i] <= 1))
      return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: a level is %.15g; use one from 0 to 1, such as 0.95",
                         request->what, request->levels[i]);
  return GPUOPT_OK;
}

static gpuopt_status select_each(const summary_request *request, gpuopt_array *result) {
  gpuopt_device *device = result->device;
  const gpuopt_order_kernels *kernels = gpuopt_order_kernels_of(request->whole);
  const gpuopt_columns columns = gpuopt_columns_of(request->whole);
  void *scratch;
  const gpuopt_status status =
      gpuopt_scratch_borrow(device, kernels->select_scratch(columns), request->what, &scratch);
  for (int64_t i = 0; i < request->count && status == GPUOPT_OK; i++)
    kernels->select(device->queue, columns, request->summary, request->levels[i], scratch,
                    gpuopt_array_at(result, i), request->count);
  gpuopt_block_free(device, scratch);
  return status;
}

static gpuopt_status look_up_each(const summary_request *request, gpuopt_array *result) {
  gpuopt_device *device = result->device;
  const size_t nbytes = (size_t)request->count * sizeof *request->levels;
  gpuopt_array *sorted = NULL;
  void *levels = NULL;
  gpuopt_status status = gpuopt_array_sort_whole(request->whole, request->what, &sorted);
  if (status == GPUOPT_OK) status = gpuopt_scratch_borrow(device, nbytes, request->what, &levels);
  if (status == GPUOPT_OK) {
    device->backend->upload(device->queue, levels, request->levels, nbytes);
    gpuopt_order_kernels_of(sorted)->interpolate(device->queue, gpuopt_columns_of(sorted),
                                                 GPUOPT_SHARED_LEVELS, request->count, levels, result->data);
  }
  gpuopt_block_free(device, levels);
  gpuopt_array_release(sorted);
  return status;
}

static gpuopt_status answer(const summary_request *request, gpuopt_array **result) {
  const gpuopt_array *whole = request->whole;
  const int64_t shape[2] = {request->count, gpuopt_array_extent(whole, 1)};
  gpuopt_status status = check_request(request);
  if (status == GPUOPT_OK)
    status = gpuopt_array_allocate_plain(whole->device, whole->ndim - !request->listed,
                                         shape + !request->listed, GPUOPT_F64, request->what, result);
  if (status != GPUOPT_OK) return status;
  if ((*result)->ndim > 0) gpuopt_array_share_labels(*result, request->listed, whole, 1, 0);
  if ((*result)->n_global == 0) return GPUOPT_OK;
  status = request->summary == GPUOPT_QUANTILE && request->count > MOST_SELECTIONS
               ? look_up_each(request, *result)
               : select_each(request, *result);
  return status == GPUOPT_OK ? gpuopt_device_status(whole->device) : status;
}

/* The caller frees *values. */
static gpuopt_status read_levels(gpuopt_context *ctx, const gpuopt_array *levels, const char *what,
                                 double **values) {
  if (levels->ndim != 1 || levels->layout.owner || levels->object.ctx != ctx)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the levels are not a plain vector; give a number or a list",
                       what);
  *values = gpuopt_host_allocate(ctx, (size_t)levels->n_global, sizeof **values);
  if (!*values) return gpuopt_fail(ctx, GPUOPT_MEMORY, "%s: %s", what, gpuopt_context_message(ctx));
  return gpuopt_array_read(levels, 0, levels->n_global, *values);
}

static gpuopt_status summarize(const gpuopt_array *array, gpuopt_summary summary, gpuopt_operand level,
                               const char *what, gpuopt_array **result) {
  *result = NULL;
  gpuopt_array *whole;
  gpuopt_status status = gpuopt_array_whole_matrix(array, what, "the array", &whole);
  if (status != GPUOPT_OK) return status;
  summary_request request = {what, summary, whole, .count = 1, .levels = &level.number};
  double *list = NULL;
  if (level.array) {
    status = read_levels(array->object.ctx, level.array, what, &list);
    request = (summary_request){what, summary, whole, true, level.array->n_global, list};
  }
  if (status == GPUOPT_OK) status = answer(&request, result);
  gpuopt_host_free(array->object.ctx, list);
  gpuopt_array_release(whole);
  return gpuopt_array_deliver(gpuopt_comm_agree(array->layout.comm, status), result);
}

gpuopt_status gpuopt_array_quantile(const gpuopt_array *array, gpuopt_operand level, gpuopt_array **result) {
  return summarize(array, GPUOPT_QUANTILE, level, "array:quantile", result);
}

gpuopt_status gpuopt_array_tail_mean(const gpuopt_array *array, gpuopt_operand level, gpuopt_array **result) {
  return summarize(array, GPUOPT_TAIL_MEAN, level, "array:tail_mean", result);
}
