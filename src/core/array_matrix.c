/* Slices and matrix products. Each rank works alone, on its own whole copies. */
#include "common/matrix_kernels.h"
#include "core/array_internal.h"
#include "core/memory.h"

#include <inttypes.h>

static gpuopt_status slice_whole(const gpuopt_array *whole, const int64_t *starts, const int64_t *counts,
                                 gpuopt_array **result) {
  static const char what[] = "array:slice";
  gpuopt_device *device = whole->device;
  gpuopt_window window = {whole->ndim > 0 ? whole->ndim : 1, .counts = {1}};
  int64_t corner = 0, stride = 1;
  for (int axis = 0; axis < whole->ndim; stride *= whole->shape[axis++]) {
    if (starts[axis] < 0 || counts[axis] < 0 || counts[axis] > whole->shape[axis] - starts[axis])
      return gpuopt_fail(device->ctx, GPUOPT_INVALID,
                         "%s: %" PRId64 " positions from offset %" PRId64 " do not lie within the %" PRId64
                         " of the axis at offset %d",
                         what, counts[axis], starts[axis], whole->shape[axis], axis);
    window.counts[axis] = counts[axis];
    window.strides[axis] = stride;
    corner += starts[axis] * stride;
  }
  const gpuopt_status status =
      gpuopt_array_allocate_plain(device, whole->ndim, counts, whole->dtype, what, result);
  if (status != GPUOPT_OK) return status;
  for (int axis = 0; axis < 2; axis++)
    gpuopt_array_share_labels(*result, axis, whole, axis, axis < whole->ndim ? starts[axis] : 0);
  if ((*result)->n_global > 0)
    device->kernels[whole->dtype]->matrix->extract(device->queue, &window, gpuopt_array_at(whole, corner),
                                                   (*result)->data);
  return gpuopt_device_status(device);
}

gpuopt_status gpuopt_array_slice(const gpuopt_array *array, const int64_t *starts, const int64_t *counts,
                                 gpuopt_array **result) {
  *result = NULL;
  gpuopt_array *whole;
  gpuopt_status status = gpuopt_array_whole(array, &whole);
  if (status == GPUOPT_OK)
    status = gpuopt_comm_agree(array->layout.comm, slice_whole(whole, starts, counts, result));
  gpuopt_array_release(whole);
  return gpuopt_array_deliver(status, result);
}

static const char matmul[] = "array:matmul";

static gpuopt_status check_factors(const gpuopt_array *left, const gpuopt_array *right) {
  gpuopt_context *ctx = left->object.ctx;
  if (left->ndim == 1 && right->ndim == 1)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: both factors are vectors; use dot, or reshape them", matmul);
  if (left->shape[left->ndim - 1] != right->shape[0])
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "%s: the left factor has %" PRId64 " %s but the right one has %" PRId64
                       " %s; they must be as many",
                       matmul, left->shape[left->ndim - 1], left->ndim == 1 ? "elements" : "columns",
                       right->shape[0], right->ndim == 1 ? "elements" : "rows");
  return GPUOPT_OK;
}

static gpuopt_status fill_product(const gpuopt_array *left, const gpuopt_array *right, gpuopt_array *result) {
  gpuopt_device *device = result->device;
  const gpuopt_matrix_kernels *kernels = device->kernels[result->dtype]->matrix;
  const gpuopt_product product = {left->ndim == 2 ? left->shape[0] : 1, right->shape[0],
                                  gpuopt_array_extent(right, 1)};
  gpuopt_array *a = NULL, *b = NULL;
  void *scratch = NULL;
  gpuopt_status status = gpuopt_array_plain_on(left, device, result->dtype, matmul, &a);
  if (status == GPUOPT_OK) status = gpuopt_array_plain_on(right, device, result->dtype, matmul, &b);
  if (status == GPUOPT_OK)
    status = gpuopt_scratch_borrow(device, kernels->multiply_scratch(product), matmul, &scratch);
  if (status == GPUOPT_OK) {
    kernels->multiply(device->queue, product, a->data, b->data, scratch, result->data);
    status = gpuopt_device_status(device);
  }
  gpuopt_block_free(device, scratch);
  gpuopt_array_release(a);
  gpuopt_array_release(b);
  return status;
}

static gpuopt_status multiply_whole(const gpuopt_array *left, const gpuopt_array *right,
                                    gpuopt_array **result) {
  gpuopt_status status = check_factors(left, right);
  if (status != GPUOPT_OK) return status;
  int64_t shape[2];
  int ndim = 0;
  if (left->ndim == 2) shape[ndim++] = left->shape[0];
  if (right->ndim == 2) shape[ndim++] = right->shape[1];
  status = gpuopt_array_allocate_plain(left->device->backend->host_memory ? right->device : left->device,
                                       ndim, shape, left->dtype == right->dtype ? left->dtype : GPUOPT_F64,
                                       matmul, result);
  if (status != GPUOPT_OK) return status;
  if (left->ndim == 2) gpuopt_array_share_labels(*result, 0, left, 0, 0);
  if (right->ndim == 2) gpuopt_array_share_labels(*result, ndim - 1, right, 1, 0);
  return (*result)->n_global > 0 ? fill_product(left, right, *result) : GPUOPT_OK;
}

gpuopt_status gpuopt_array_matmul(const gpuopt_array *left, const gpuopt_array *right,
                                  gpuopt_array **result) {
  *result = NULL;
  gpuopt_array *wholes[2];
  gpuopt_status status =
      gpuopt_array_whole_pair(left, right, matmul, "the left factor", "the right factor", wholes);
  if (status != GPUOPT_OK) return status;
  status = multiply_whole(wholes[0], wholes[1], result);
  for (int i = 0; i < 2; i++) gpuopt_array_release(wholes[i]);
  return gpuopt_array_deliver(gpuopt_comm_agree(gpuopt_array_joint_comm(left, right), status), result);
}
