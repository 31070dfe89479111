/* Products and blocks of arrays in device memory, which have the table's precision. */
#ifndef GPUOPT_KERNELS_MATRIX_KERNELS_H
#define GPUOPT_KERNELS_MATRIX_KERNELS_H

#include "common/backend.h"

#include <gpuopt/array.h>

/* rows x depth times depth x columns. */
typedef struct gpuopt_product {
  int64_t rows, depth, columns;
} gpuopt_product;

/* The extents of a block of an array, and the array's strides. */
typedef struct gpuopt_window {
  int ndim;
  int64_t counts[GPUOPT_MAX_NDIM], strides[GPUOPT_MAX_NDIM];
} gpuopt_window;

typedef struct gpuopt_matrix_kernels {
  size_t (*multiply_scratch)(gpuopt_product product);
  /* Sums in f64, in an order that the shape alone fixes, and rounds once. The result is not empty. */
  void (*multiply)(gpuopt_queue *queue, gpuopt_product product, const void *left, const void *right,
                   void *scratch, void *result);
  /* `corner` is the block's first element. The block is not empty, and its first stride is 1. */
  void (*extract)(gpuopt_queue *queue, const gpuopt_window *window, const void *corner, void *result);
} gpuopt_matrix_kernels;

#endif
