/* Linear algebra on whole vectors. */
#include "common/solver_kernels.h"
#include "loops.h"

typedef struct pair_args {
  real a, b;
  const real *x;
  real *y;
} pair_args;

GPUOPT_INLINE void scale_at(const pair_args *args, int64_t i) { args->y[i] = args->a * args->x[i]; }
GPUOPT_DEFINE_LOOP(scale_loop, pair_args, scale_at)

GPUOPT_INLINE void combine_at(const pair_args *args, int64_t i) {
  args->y[i] = args->a * args->x[i] + args->b * args->y[i];
}
GPUOPT_DEFINE_LOOP(combine_loop, pair_args, combine_at)

static void combine(gpuopt_queue *queue, int64_t count, double a, const void *x, double b, void *y) {
  const pair_args args = {(real)(a != 0 ? a : b), (real)b, (const real *)(a != 0 ? x : y), (real *)y};
  if (a != 0 && b != 0)
    combine_loop(queue, count, args);
  else
    scale_loop(queue, count, args);
}

typedef struct advance_args {
  real alpha, beta;
  const real *z;
  real *p, *u;
} advance_args;

GPUOPT_INLINE void advance_at(const advance_args *args, int64_t i) {
  const real p = args->p[i], z = args->z[i];
  args->u[i] += args->alpha * p;
  args->p[i] = z + args->beta * p;
}
GPUOPT_DEFINE_LOOP(advance_loop, advance_args, advance_at)

static void advance(gpuopt_queue *queue, int64_t count, double alpha, double beta, const void *z, void *p,
                    void *u) {
  const advance_args args = {(real)alpha, (real)beta, (const real *)z, (real *)p, (real *)u};
  advance_loop(queue, count, args);
}

typedef struct dot_args {
  const real *x, *y;
} dot_args;

GPUOPT_INLINE gpuopt_terms dot_at(const dot_args *args, int64_t i) {
  return gpuopt_terms_sum((double)args->x[i] * (double)args->y[i]);
}
GPUOPT_DEFINE_REDUCTION(dot_loop, dot_args, dot_at, 1)

static double dot(gpuopt_queue *queue, int64_t count, const void *x, const void *y) {
  const dot_args args = {(const real *)x, (const real *)y};
  return dot_loop(queue, count, args).first;
}

GPUOPT_TABLE gpuopt_vector_kernels GPUOPT_VARIANT(gpuopt_vector_table) = {combine, advance, dot};
