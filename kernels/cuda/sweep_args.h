/* What the kernels of a stencil sweep are given. */
#ifndef GPUOPT_KERNELS_CUDA_SWEEP_ARGS_H
#define GPUOPT_KERNELS_CUDA_SWEEP_ARGS_H

#include "common/element.h"
#include "common/sweep.h"

struct sweep_args {
  gpuopt_lattice lattice;
  sweep_vectors vectors;
  const real *modulus;
  const element *shapes;
  element regular;
  real gains[3]; /* of a Jacobi sweep, over a cell's diagonal entry */
  int narrow;
  int across, down, length; /* tiles or bricks along x and y, and planes in a tile */
  int tiles;
};

#endif
