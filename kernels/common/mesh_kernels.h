/* The operator of a general mesh. Pointers are as in solver_kernels.h. A node vector holds one component
 * after another. */
#ifndef GPUOPT_KERNELS_MESH_KERNELS_H
#define GPUOPT_KERNELS_MESH_KERNELS_H

#include "common/cell.h"

/* K without supports. With one component, `mu` is a conductivity. */
typedef struct gpuopt_body {
  gpuopt_cells cells;
  int components;
  double lambda, mu;
  const void *modulus;
} gpuopt_body;

typedef struct gpuopt_mesh_kernels {
  /* y = K x. `forces` has room for each component of each slot. */
  void (*product)(gpuopt_queue *queue, const gpuopt_body *body, const void *x, void *forces, void *y);
  /* Each cell's v.K.u, for a modulus of 1. */
  void (*energies)(gpuopt_queue *queue, const gpuopt_body *body, const void *u, const void *v,
                   void *energies);
} gpuopt_mesh_kernels;

#endif
