/* A grid's stiffness with its supports. */
#ifndef GPUOPT_SOLVER_STENCIL_H
#define GPUOPT_SOLVER_STENCIL_H

#include "solver/cg.h"
#include "solver/voxels.h"

/* The fixed unknowns, with their prescribed values. */
typedef struct gpuopt_supports {
  gpuopt_object *owner;
  gpuopt_runs all;
  gpuopt_local_runs local;
} gpuopt_supports;

struct gpuopt_stencil {
  gpuopt_object object;
  gpuopt_grid *grid;
  const gpuopt_supports *supports;
  gpuopt_voxels voxels;
  gpuopt_operator matrix;
};

/* Collective. Holds a share of the grid and of the supports' owner. The caller fills voxels.modulus. */
gpuopt_status gpuopt_stencil_new(gpuopt_grid *grid, gpuopt_material material, const gpuopt_supports *supports,
                                 gpuopt_stencil **stencil);
/* Collective. Follows every change of the owned moduli. */
gpuopt_status gpuopt_stencil_moduli_changed(gpuopt_stencil *stencil);

#endif
