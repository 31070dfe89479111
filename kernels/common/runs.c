/* Sparse updates of a vector through a list of runs. */
#include "common/solver_kernels.h"
#include "loops.h"

typedef struct run_args {
  const gpuopt_short_run *runs;
  const real *source;
  real *target, *other;
  double scale, constant;
} run_args;

GPUOPT_INLINE void assign_at(const run_args *args, int64_t i) {
  const gpuopt_short_run run = args->runs[i];
  for (int n = 0; n < run.count; n++)
    args->target[run.start + n] = (real)(args->scale * run.value + args->constant);
}
GPUOPT_DEFINE_LOOP(assign_loop, run_args, assign_at)

GPUOPT_INLINE void add_at(const run_args *args, int64_t i) {
  const gpuopt_short_run run = args->runs[i];
  for (int n = 0; n < run.count; n++) args->target[run.start + n] += (real)run.value;
}
GPUOPT_DEFINE_LOOP(add_loop, run_args, add_at)

GPUOPT_INLINE gpuopt_terms dot_at(const run_args *args, int64_t i) {
  const gpuopt_short_run run = args->runs[i];
  double sum = 0;
  for (int n = 0; n < run.count; n++) sum += args->source[run.start + n];
  return gpuopt_terms_sum(sum * run.value);
}
GPUOPT_DEFINE_REDUCTION(dot_loop, run_args, dot_at, 1)

GPUOPT_INLINE void pack_at(const run_args *args, int64_t i) {
  const gpuopt_short_run run = args->runs[i];
  for (int n = 0; n < run.count; n++) {
    args->target[run.packed + n] = args->source[run.start + n];
    if (args->other) args->other[run.start + n] = 0;
  }
}
GPUOPT_DEFINE_LOOP(pack_loop, run_args, pack_at)

GPUOPT_INLINE void unpack_at(const run_args *args, int64_t i) {
  const gpuopt_short_run run = args->runs[i];
  for (int n = 0; n < run.count; n++) {
    const real value = args->target[run.start + n] = args->source[run.packed + n];
    if (args->other) args->other[run.start + n] = value;
  }
}
GPUOPT_DEFINE_LOOP(unpack_loop, run_args, unpack_at)

GPUOPT_INLINE gpuopt_terms diagonal_at(const run_args *args, int64_t i) {
  const gpuopt_short_run run = args->runs[i];
  double sum = 0;
  for (int n = 0; n < run.count; n++) {
    const double product = run.value * args->source[run.start + n];
    sum += product * args->other[run.start + n];
    if (args->target) args->target[run.start + n] += (real)product;
  }
  return gpuopt_terms_sum(sum);
}
GPUOPT_DEFINE_REDUCTION(diagonal_loop, run_args, diagonal_at, 1)

static run_args args_of(const gpuopt_short_run *runs, const void *source, void *target, void *other) {
  const run_args args = {runs, (const real *)source, (real *)target, (real *)other, 0, 0};
  return args;
}

static void assign(gpuopt_queue *queue, const gpuopt_short_run *runs, int64_t count, double scale,
                   double constant, void *x) {
  const run_args args = {runs, NULL, (real *)x, NULL, scale, constant};
  assign_loop(queue, count, args);
}

static void add(gpuopt_queue *queue, const gpuopt_short_run *runs, int64_t count, void *x) {
  add_loop(queue, count, args_of(runs, NULL, x, NULL));
}

static double dot(gpuopt_queue *queue, const gpuopt_short_run *runs, int64_t count, const void *x) {
  return dot_loop(queue, count, args_of(runs, x, NULL, NULL)).first;
}

static void pack(gpuopt_queue *queue, const gpuopt_short_run *runs, int64_t count, const void *x,
                 void *packed, void *cleared) {
  pack_loop(queue, count, args_of(runs, x, packed, cleared));
}

static void unpack(gpuopt_queue *queue, const gpuopt_short_run *runs, int64_t count, const void *packed,
                   void *x, void *also) {
  unpack_loop(queue, count, args_of(runs, packed, x, also));
}

static double diagonal(gpuopt_queue *queue, const gpuopt_short_run *runs, int64_t count, const void *x,
                       const void *v, void *y) {
  return diagonal_loop(queue, count, args_of(runs, x, y, (void *)v)).first;
}

GPUOPT_TABLE gpuopt_run_kernels GPUOPT_VARIANT(gpuopt_run_table) = {assign, add, dot, pack, unpack, diagonal};
