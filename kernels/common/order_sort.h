/* Sorting: short runs one by one, and then passes that merge pairs of runs. A merge is cut into independent
 * chunks of its output (Green, McColl and Bader, "GPU merge path", 2012), so one long column and many short
 * ones both keep all threads busy. */
#ifndef GPUOPT_KERNELS_ORDER_SORT_H
#define GPUOPT_KERNELS_ORDER_SORT_H

#include "common/order_keys.h"

#include "teams.h"

GPUOPT_INLINE void insertion_sort(order_key *keys, int64_t count) {
  for (int64_t i = 1; i < count; i++) {
    const order_key key = keys[i];
    int64_t place = i;
    for (; place > 0 && keys[place - 1] > key; place--) keys[place] = keys[place - 1];
    keys[place] = key;
  }
}

/* Both lengths are powers of two, and a chunk is no longer than a run. */
#ifdef __CUDACC__
enum { SORT_RUN = 8, MERGE_CHUNK = 8 };
GPUOPT_INLINE void sort_run(order_key *keys, order_key *, int64_t count) { insertion_sort(keys, count); }
#else
#include "common/order_radix.h"
enum { SORT_RUN = 1 << 16, MERGE_CHUNK = 1 << 12 };

static void sort_word(order_key *keys, order_key *spare, int64_t count, int shift) {
  if (count < RADIX_LEAST_COUNT)
    insertion_sort(keys, count);
  else
    radix_sort(keys, spare, count, shift);
}

/* The upper 32 bits settle the order of nearly all keys. Only those that share them need the rest. */
static void sort_run(order_key *keys, order_key *spare, int64_t count) {
  const int shift = GPUOPT_BITS - 32;
  sort_word(keys, spare, count, shift);
  for (int64_t begin = 0, end = 1; shift > 0 && begin < count; begin = end++) {
    while (end < count && keys[end] >> shift == keys[begin] >> shift) end++;
    if (end - begin > 1) sort_word(keys + begin, spare, end - begin, 0);
  }
}
#endif

typedef struct sort_args {
  gpuopt_columns columns;
  order_key *keys, *spare;
  int64_t tasks; /* in each column */
  int64_t width; /* of the sorted runs */
} sort_args;

GPUOPT_INLINE void start_run_at(const sort_args *args, int64_t task) {
  const int64_t rows = args->columns.rows, begin = task % args->tasks * SORT_RUN;
  const int64_t offset = task / args->tasks * rows + begin, count = gpuopt_lesser(SORT_RUN, rows - begin);
  const real *values = (const real *)args->columns.values + offset;
  order_key *keys = args->keys + offset;
  for (int64_t i = 0; i < count; i++) keys[i] = key_of(values[i]);
  sort_run(keys, args->spare + offset, count);
}
GPUOPT_DEFINE_TASKS(start_runs, sort_args, start_run_at)

/* How many of the first `merged` keys of the merge come from `a`. */
GPUOPT_INLINE int64_t taken_from_first(const order_key *a, int64_t a_count, const order_key *b,
                                       int64_t b_count, int64_t merged) {
  int64_t low = merged > b_count ? merged - b_count : 0, high = gpuopt_lesser(merged, a_count);
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    if (a[middle] <= b[merged - 1 - middle])
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

GPUOPT_INLINE void merge_at(const sort_args *args, int64_t task) {
  const int64_t rows = args->columns.rows, column = task / args->tasks * rows;
  const int64_t begin = task % args->tasks * MERGE_CHUNK, count = gpuopt_lesser(MERGE_CHUNK, rows - begin);
  const int64_t pair = begin & ~(2 * args->width - 1);
  const int64_t a_count = gpuopt_lesser(args->width, rows - pair);
  const int64_t b_count = gpuopt_lesser(args->width, rows - pair - a_count);
  const order_key *a = args->keys + column + pair, *b = a + a_count;
  order_key *merged = args->spare + column + begin;
  int64_t i = taken_from_first(a, a_count, b, b_count, begin - pair), j = begin - pair - i, done = 0;
  for (; done < count && i < a_count && j < b_count; done++) {
    const int64_t from_a = a[i] <= b[j];
    merged[done] = a[i] < b[j] ? a[i] : b[j];
    i += from_a;
    j += 1 - from_a;
  }
  for (const order_key *rest = i < a_count ? a + i : b + j; done < count; done++) merged[done] = *rest++;
}
GPUOPT_DEFINE_TASKS(merge_runs, sort_args, merge_at)

GPUOPT_INLINE void decode_at(const sort_args *args, int64_t i) {
  args->spare[i] = bits_of_key(args->keys[i]);
}
GPUOPT_DEFINE_LOOP(decode_loop, sort_args, decode_at)

static void sort_columns(gpuopt_queue *queue, gpuopt_columns columns, void *scratch, void *sorted) {
  const int64_t size = columns.rows * columns.count;
  sort_args args = {columns, (order_key *)sorted, (order_key *)scratch, gpuopt_pieces(columns.rows, SORT_RUN),
                    SORT_RUN};
  start_runs(queue, args.tasks * columns.count, 8 * size, args);
  args.tasks = gpuopt_pieces(columns.rows, MERGE_CHUNK);
  for (; size > 0 && args.width < columns.rows; args.width *= 2) {
    merge_runs(queue, args.tasks * columns.count, size, args);
    order_key *merged = args.spare;
    args.spare = args.keys;
    args.keys = merged;
  }
  args.spare = (order_key *)sorted;
  decode_loop(queue, size, args);
}

#endif
