/* Sorted columns, for the operations that are built on them. */
#ifndef GPUOPT_CORE_ARRAY_ORDER_H
#define GPUOPT_CORE_ARRAY_ORDER_H

#include "common/order_kernels.h"
#include "core/array_internal.h"

static inline const gpuopt_order_kernels *gpuopt_order_kernels_of(const gpuopt_array *array) {
  return array->device->kernels[array->dtype]->order;
}

/* In both, `whole` is a vector or matrix that gpuopt_array_whole gave. Neither communicates. */
static inline gpuopt_columns gpuopt_columns_of(const gpuopt_array *whole) {
  return (gpuopt_columns){whole->data, whole->shape[0], gpuopt_array_extent(whole, 1)};
}

/* A plain array without labels, on the same device. `what` starts the message. */
gpuopt_status gpuopt_array_sort_whole(const gpuopt_array *whole, const char *what, gpuopt_array **result);

#endif
