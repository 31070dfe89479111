/* What the two halves of algebraic multigrid's kernels share. Block sizes must be constants, so that loops
 * unroll. */
#ifndef GPUOPT_KERNELS_AMG_BLOCKS_H
#define GPUOPT_KERNELS_AMG_BLOCKS_H

#include "common/amg_kernels.h"
#include "loops.h"

/* A GPU spreads a row's work over several threads; a CPU thread does best with all of it. */
#ifdef __CUDACC__
#define SHARERS(most) (most)
#else
#define SHARERS(most) 1
#endif

/* Defines name(queue, rows, args), which calls name_at(size, coarse_size, &args, row, sharer) for
 * sharers(size, coarse_size) threads a row. */
#define DEFINE_FOR_SIZE(n, m, name, args_type, sharers)                                                      \
  GPUOPT_INLINE void name##_at_##n##_##m(const args_type *args, int64_t i) {                                 \
    name##_at(n, m, args, (int)(i / sharers(n, m)), (int)(i % sharers(n, m)));                               \
  }                                                                                                          \
  GPUOPT_DEFINE_ROWS(name##_##n##_##m, args_type, name##_at_##n##_##m)
#define DEFINE_FOR_SIZES(name, args_type, sharers)                                                           \
  DEFINE_FOR_SIZE(1, 1, name, args_type, sharers)                                                            \
  DEFINE_FOR_SIZE(2, 3, name, args_type, sharers)                                                            \
  DEFINE_FOR_SIZE(3, 3, name, args_type, sharers)                                                            \
  DEFINE_FOR_SIZE(3, 6, name, args_type, sharers)                                                            \
  DEFINE_FOR_SIZE(6, 6, name, args_type, sharers)                                                            \
  static void name(gpuopt_queue *queue, int64_t rows, const args_type args) {                                \
    const int n = args.level.size, m = args.level.coarse_size;                                               \
    (n == 1   ? name##_1_1                                                                                   \
     : n == 2 ? name##_2_3                                                                                   \
     : m == 3 ? name##_3_3                                                                                   \
     : n == 3 ? name##_3_6                                                                                   \
              : name##_6_6)(queue, rows * sharers(n, m), args);                                              \
  }

#define ALONE(n, m) 1

/* The first of a row's blocks whose column is at least `column`. */
GPUOPT_INLINE int64_t seek(const gpuopt_pattern *pattern, int row, int column) {
  int first = pattern->starts[row], count = pattern->starts[row + 1] - first;
  while (count > 0) {
    const int half = count / 2;
    first += pattern->columns[first + half] < column ? count - half : 0;
    count = half;
  }
  return first;
}

/* The block at a row and column, or -1. */
GPUOPT_INLINE int64_t find(const gpuopt_pattern *pattern, int row, int column) {
  const int64_t place = seek(pattern, row, column);
  return place < pattern->starts[row + 1] && pattern->columns[place] == column ? place : -1;
}

#endif
