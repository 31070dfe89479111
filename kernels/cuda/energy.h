/* The cells' strain energies. */
#ifndef GPUOPT_KERNELS_CUDA_ENERGY_H
#define GPUOPT_KERNELS_CUDA_ENERGY_H

#include "common/element.h"
#include "loops.h"

struct energy_args {
  gpuopt_lattice lattice;
  const real *u, *v, *modulus;
  real *cells;
  const element *shapes;
  element regular;
  int narrow;
};

constexpr int energy_planes = 16;

/* For any cell, and any two fields. */
template <int dimension, int components>
static __device__ __forceinline__ double energy_at(const energy_args *args, int i, int j, int k) {
  const gpuopt_lattice *lattice = &args->lattice;
  const element *shape = args->shapes + gpuopt_cell_shape(lattice, args->narrow, i, j, k);
  const real energy = element_energy(dimension, components, shape, lattice, args->u, args->v,
                                     gpuopt_node_at(lattice, i, j, k));
  const int64_t cell = gpuopt_cell_at(lattice, i, j, k);
  if (args->cells) args->cells[cell] = energy;
  return (double)args->modulus[cell] * energy;
}
GPUOPT_FOR_LAYOUTS(DEFINE_FOR_LAYOUT, GPUOPT_DEFINE_BOX_SUM, energy, energy_args)

template <int components>
static __device__ __forceinline__ void face_modes(const gpuopt_lattice *lattice, const real *corner,
                                                  real face[3][4]) {
  GPUOPT_UNROLL
  for (int c = 0; c < components; c++) {
    GPUOPT_UNROLL
    for (int m = 0; m < 4; m++)
      face[c][m] = __ldg(corner + c * lattice->component_stride + m / 2 * lattice->node_stride[1] + m % 2);
    element_split(face[c], 4, 0);
    element_split(face[c], 4, 1);
  }
}

/* For regular cells in 3D and one field: a thread marches through some planes, and so reads half as much. */
template <int components>
static __device__ __forceinline__ double energy_column_at(const energy_args *args, int i, int j, int group) {
  const gpuopt_lattice *lattice = &args->lattice;
  const int first = lattice->begin[2] + group * energy_planes,
            count = min(energy_planes, lattice->cell_end[2] - first);
  const real *corner = args->u + gpuopt_node_at(lattice, i, j, first);
  int64_t cell = gpuopt_cell_at(lattice, i, j, first);
  real modes[3][8], below[3][4];
  double sum = 0;
  face_modes<components>(lattice, corner, below);
#pragma unroll 2
  for (int n = 0; n < count; n++, cell += lattice->cell_stride[2]) {
    real above[3][4], forces[3][8], energy = 0;
    face_modes<components>(lattice, corner += lattice->node_stride[2], above);
    const real modulus = __ldg(args->modulus + cell);
    GPUOPT_UNROLL
    for (int c = 0; c < components; c++) {
      GPUOPT_UNROLL
      for (int m = 0; m < 4; m++) {
        modes[c][m] = above[c][m] + below[c][m], modes[c][m + 4] = above[c][m] - below[c][m];
        below[c][m] = above[c][m];
      }
    }
    element_forces(3, components, &args->regular, modes, forces);
    GPUOPT_UNROLL
    for (int m = 0; m < 7 * components; m++) energy += modes[m / 7][m % 7 + 1] * forces[m / 7][m % 7 + 1];
    if (args->cells) args->cells[cell] = energy;
    sum += (double)modulus * energy;
  }
  return sum;
}
GPUOPT_DEFINE_BOX_SUM(vector_columns, energy_args, energy_column_at<3>)
GPUOPT_DEFINE_BOX_SUM(scalar_columns, energy_args, energy_column_at<1>)

static double energy(gpuopt_queue *queue, const gpuopt_stiffness *stiffness, const void *u, const void *v,
                     void *cells) {
  const gpuopt_lattice &lattice = stiffness->lattice;
  const energy_args args = {lattice,
                            (const real *)u,
                            (const real *)v,
                            (const real *)stiffness->modulus,
                            (real *)cells,
                            (const element *)stiffness->shapes,
                            element_rounded(&stiffness->regular),
                            stiffness->narrow};
  if (lattice.dimension == 2 || stiffness->narrow || u != v)
    return GPUOPT_BY_LAYOUT(&lattice, GPUOPT_OF_LAYOUT, energy)(queue, lattice.begin, lattice.cell_end, args);
  const int begin[3] = {0, 0, 0},
            end[3] = {lattice.cells[0], lattice.cells[1],
                      (int)divide_up(lattice.cell_end[2] - lattice.begin[2], energy_planes)};
  return (lattice.components == 3 ? vector_columns : scalar_columns)(queue, begin, end, args);
}

#endif
