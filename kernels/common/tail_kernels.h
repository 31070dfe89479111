/* The steps of a multigrid cycle, and the kernel that takes those of the smallest levels in one launch. */
#ifndef GPUOPT_KERNELS_TAIL_KERNELS_H
#define GPUOPT_KERNELS_TAIL_KERNELS_H

#include "common/solver_kernels.h"

/* What a step does, with the vectors and factors of its sweep. */
typedef enum gpuopt_cycle_action {
  GPUOPT_CYCLE_SWEEP,       /* the stencil's RESIDUAL or SMOOTH sweep, with the springs */
  GPUOPT_CYCLE_RELAX,       /* the smoother's `relax` */
  GPUOPT_CYCLE_COLLECT,     /* clears the leaks in x; then y, of the next level, = P^T x */
  GPUOPT_CYCLE_INTERPOLATE, /* y += gain P x, with x of the next level; then clears the leaks in y */
  GPUOPT_CYCLE_SCALE,       /* y *= gain */
  GPUOPT_CYCLE_DIRECT       /* y = (K + S)^-1 b, on the coarsest level */
} gpuopt_cycle_action;

typedef struct gpuopt_cycle_step {
  gpuopt_cycle_action action;
  int depth;
  gpuopt_sweep sweep;
} gpuopt_cycle_step;

/* A level that is whole on this rank. */
typedef struct gpuopt_tail_level {
  gpuopt_lattice lattice;
  const void *modulus, *shapes;
  int narrow, thin;
  gpuopt_spring_rows springs;
  const gpuopt_short_run *leaks;
  int64_t leak_count;
  gpuopt_transfer transfer;
} gpuopt_tail_level;

enum { GPUOPT_TAIL_MOST_ROWS = 2048 };

/* Every pointer is to device memory. */
typedef struct gpuopt_tail_data {
  const gpuopt_tail_level *levels; /* by depth */
  const gpuopt_cycle_step *steps;
  void *forces; /* room for 24 values a cell of the largest level */
  /* The coarsest level's factor, as in solver/direct.h. */
  int rows, width;
  const int *row_of;
  const double *band;
} gpuopt_tail_data;

typedef struct gpuopt_tail_kernels {
  /* Takes the steps [first, end). None of them returns a sum. */
  void (*run)(gpuopt_queue *queue, const gpuopt_tail_data *data, int first, int end);
} gpuopt_tail_kernels;

#endif
