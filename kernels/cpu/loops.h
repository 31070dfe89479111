/* The loops of common/real.h, on OpenMP threads and SIMD lanes.
 *
 * Work is cut into pieces by its size alone and partial results are joined in order, so the thread count
 * changes no bit of a result.
 */
#ifndef GPUOPT_KERNELS_CPU_LOOPS_H
#define GPUOPT_KERNELS_CPU_LOOPS_H

#include "common/real.h"
#include "cpu/queue.h"

#define GPUOPT_PRAGMA(text) _Pragma(#text)
#define GPUOPT_SIMD GPUOPT_PRAGMA(omp simd)
#define GPUOPT_PARALLEL_FOR(threads) GPUOPT_PRAGMA(omp parallel for schedule(static) num_threads(threads))

enum { GPUOPT_MAX_PIECES = 512, GPUOPT_PIECE_GRAIN = 4096 };

/* Below a few grains of simple work, waking threads costs more than it saves. */
static inline int gpuopt_threads_for(const gpuopt_queue *queue, int64_t work) {
  const int64_t useful = work / ((int64_t)2 * GPUOPT_PIECE_GRAIN);
  return useful < 2 ? 1 : useful < queue->threads / 4 ? (int)useful : queue->threads;
}

static inline int64_t gpuopt_piece_size(int64_t count) {
  return (count / ((int64_t)GPUOPT_MAX_PIECES * GPUOPT_PIECE_GRAIN) + 1) * GPUOPT_PIECE_GRAIN;
}

#define GPUOPT_DEFINE_LOOP(name, args_type, at)                                                              \
  static void name##_piece(int64_t begin, int64_t end, const args_type args) {                               \
    GPUOPT_SIMD                                                                                              \
    for (int64_t i = begin; i < end; i++) at(&args, i);                                                      \
  }                                                                                                          \
  static void name(gpuopt_queue *queue, int64_t count, const args_type args) {                               \
    const int64_t size = gpuopt_piece_size(count);                                                           \
    GPUOPT_PARALLEL_FOR(gpuopt_threads_for(queue, count))                                                    \
    for (int64_t begin = 0; begin < count; begin += size)                                                    \
      name##_piece(begin, begin + size < count ? begin + size : count, args);                                \
  }

#define GPUOPT_DEFINE_ROWS(name, args_type, at)                                                              \
  static void name(gpuopt_queue *queue, int64_t count, const args_type args) {                               \
    const int threads = gpuopt_threads_for(queue, 64 * count);                                               \
    const int64_t size = count / threads / 8 + 1;                                                            \
    GPUOPT_PRAGMA(omp parallel for schedule(dynamic) num_threads(threads))                                   \
    for (int64_t begin = 0; begin < count; begin += size)                                                    \
      for (int64_t i = begin, end = begin + size < count ? begin + size : count; i < end; i++) at(&args, i); \
  }

#define GPUOPT_DEFINE_BOX(name, args_type, at)                                                               \
  static void name##_row(int begin, int end, int j, int k, const args_type *shared) {                        \
    const args_type args = *shared;                                                                          \
    GPUOPT_SIMD                                                                                              \
    for (int i = begin; i < end; i++) at(&args, i, j, k);                                                    \
  }                                                                                                          \
  static void name(gpuopt_queue *queue, const int begin[3], const int end[3], const args_type args) {        \
    const int64_t height = end[1] - begin[1], rows = height * (end[2] - begin[2]);                           \
    GPUOPT_PARALLEL_FOR(gpuopt_threads_for(queue, 4 * rows * (end[0] - begin[0])))                           \
    for (int64_t row = 0; row < rows; row++)                                                                 \
      name##_row(begin[0], end[0], begin[1] + (int)(row % height), begin[2] + (int)(row / height), &args);   \
  }

#define GPUOPT_DEFINE_BOX_SUM(name, args_type, at)                                                           \
  static double name##_row(int begin, int end, int j, int k, const args_type *shared) {                      \
    const args_type args = *shared;                                                                          \
    double sum = 0;                                                                                          \
    GPUOPT_PRAGMA(omp simd reduction(+ : sum))                                                               \
    for (int i = begin; i < end; i++) sum += at(&args, i, j, k);                                             \
    return sum;                                                                                              \
  }                                                                                                          \
  static double name(gpuopt_queue *queue, const int begin[3], const int end[3], const args_type args) {      \
    const int64_t height = end[1] - begin[1], rows = height * (end[2] - begin[2]);                           \
    const int pieces = rows < GPUOPT_MAX_PIECES ? (int)rows : GPUOPT_MAX_PIECES;                             \
    double partial[GPUOPT_MAX_PIECES], total = 0;                                                            \
    GPUOPT_PARALLEL_FOR(gpuopt_threads_for(queue, 4 * rows * (end[0] - begin[0])))                           \
    for (int piece = 0; piece < pieces; piece++) {                                                           \
      partial[piece] = 0;                                                                                    \
      for (int64_t row = rows * piece / pieces; row < rows * (piece + 1) / pieces; row++)                    \
        partial[piece] += name##_row(begin[0], end[0], begin[1] + (int)(row % height),                       \
                                     begin[2] + (int)(row / height), &args);                                 \
    }                                                                                                        \
    for (int piece = 0; piece < pieces; piece++) total += partial[piece];                                    \
    return total;                                                                                            \
  }

#define GPUOPT_DEFINE_REDUCTION(name, args_type, at, sums)                                                   \
  GPUOPT_INLINE void name##_add(const args_type *args, int64_t i, int lane, double(*lanes)[16]) {            \
    const gpuopt_terms terms = at(args, i);                                                                  \
    if ((sums) > 0) lanes[0][lane] += terms.first;                                                           \
    if ((sums) > 1) lanes[1][lane] += terms.second;                                                          \
    if ((sums) > 2) lanes[2][lane] += terms.third;                                                           \
    lanes[3][lane] = terms.largest > lanes[3][lane] ? terms.largest : lanes[3][lane];                        \
  }                                                                                                          \
  static gpuopt_terms name##_piece(int64_t begin, int64_t end, const args_type args) {                       \
    double lanes[4][16] = {{0}};                                                                             \
    for (int lane = 0; lane < 16; lane++) lanes[3][lane] = -INFINITY;                                        \
    for (; begin + 16 <= end; begin += 16) {                                                                 \
      GPUOPT_SIMD                                                                                            \
      for (int lane = 0; lane < 16; lane++) name##_add(&args, begin + lane, lane, lanes);                    \
    }                                                                                                        \
    for (int lane = 0; begin + lane < end; lane++) name##_add(&args, begin + lane, lane, lanes);             \
    gpuopt_terms total = gpuopt_terms_sum(0);                                                                \
    for (int lane = 0; lane < 16; lane++)                                                                    \
      total = gpuopt_terms_join(                                                                             \
          total, gpuopt_terms_of(lanes[0][lane], lanes[1][lane], lanes[2][lane], lanes[3][lane]));           \
    return total;                                                                                            \
  }                                                                                                          \
  static gpuopt_terms name(gpuopt_queue *queue, int64_t count, const args_type args) {                       \
    const int64_t size = gpuopt_piece_size(count), pieces = (count + size - 1) / size;                       \
    gpuopt_terms partial[GPUOPT_MAX_PIECES], total = gpuopt_terms_sum(0);                                    \
    GPUOPT_PARALLEL_FOR(gpuopt_threads_for(queue, count))                                                    \
    for (int64_t piece = 0; piece < pieces; piece++)                                                         \
      partial[piece] = name##_piece(piece * size, piece + 1 < pieces ? (piece + 1) * size : count, args);    \
    for (int64_t piece = 0; piece < pieces; piece++) total = gpuopt_terms_join(total, partial[piece]);       \
    return total;                                                                                            \
  }

#endif
