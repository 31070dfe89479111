/* The block Jacobi smoother and the springs, at one point. */
#ifndef GPUOPT_KERNELS_SMOOTHER_H
#define GPUOPT_KERNELS_SMOOTHER_H

#include "common/sweep.h"

/* The members of a block, by the subset of thin axes that parts each from the first. */
typedef struct block_shape {
  int size, subsets[4];
} block_shape;

GPUOPT_INLINE block_shape block_shape_of(int thin) {
  block_shape shape = {0, {0}};
  for (int subset = 0; subset < 8; subset++)
    if ((subset & ~thin) == 0) shape.subsets[shape.size++] = subset;
  return shape;
}

GPUOPT_INLINE int64_t node_across(const gpuopt_lattice *lattice, int subset, int i, int j, int k) {
  return gpuopt_node_at(lattice, i ^ (subset & 1), j ^ (subset >> 1 & 1), k ^ (subset >> 2));
}

typedef struct block_args {
  gpuopt_lattice lattice;
  block_shape shape;
  sweep_vectors vectors;
} block_args;

/* Whether scale_at can stand in for relax_at. */
GPUOPT_INLINE bool only_scales(int thin, const gpuopt_sweep *sweep) {
  return !thin && sweep->keep == 0 && sweep->past == 0;
}

GPUOPT_INLINE void scale_at(const sweep_vectors *args, int64_t i) {
  args->y[i] = args->gain * args->inverse[i] * args->b[i];
}

GPUOPT_INLINE void relax_at(const block_args *args, int i, int j, int k) {
  const gpuopt_lattice *lattice = &args->lattice;
  const sweep_vectors *vectors = &args->vectors;
  for (int c = 0; c < lattice->components; c++) {
    const int64_t component = c * lattice->component_stride,
                  at = gpuopt_node_at(lattice, i, j, k) + component;
    double step = 0;
    for (int s = 0; s < args->shape.size; s++)
      step += (double)vectors->inverse[at + s * lattice->unknown_count] *
              vectors->b[node_across(lattice, args->shape.subsets[s], i, j, k) + component];
    vectors->y[at] = (vectors->keep != 0 ? vectors->keep * vectors->x[at] : 0) +
                     (vectors->past != 0 ? vectors->past * vectors->y[at] : 0) + vectors->gain * (real)step;
  }
}

typedef struct spring_args {
  gpuopt_spring_rows rows;
  int64_t stride[3];
  sweep_vectors vectors;
} spring_args;

GPUOPT_INLINE void spring_at(const spring_args *args, int64_t row) {
  const real *values = (const real *)args->rows.values + row * GPUOPT_SPRING_ROW;
  const int64_t at = args->rows.unknowns[row];
  double force = 0;
  GPUOPT_UNROLL
  for (int n = 0; n < GPUOPT_NEIGHBOURS; n++) /* a neighbour outside the grid has the value 0 */
    if (values[n] != 0)
      force += (double)values[n] * args->vectors.x[at + gpuopt_neighbour_offset(args->stride, n)];
  args->vectors.y[at] -=
      args->vectors.gain * (args->vectors.inverse ? args->vectors.inverse[at] : 1) * (real)force;
}

#endif
