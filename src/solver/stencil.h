/* A grid's stiffness with its supports. */
#ifndef GPUOPT_SOLVER_STENCIL_H
#define GPUOPT_SOLVER_STENCIL_H

#include "common/mesh_kernels.h"
#include "grid/mesh.h"
#include "solver/cg.h"
#include "solver/voxels.h"

/* What holds a body: the fixed unknowns, with their prescribed values, and a film of springs to the ground,
 * which is a diagonal part of the matrix. */
typedef struct gpuopt_supports {
  gpuopt_object *owner;
  gpuopt_runs all, film;
  gpuopt_local_runs local, local_film;
} gpuopt_supports;

struct gpuopt_stencil {
  gpuopt_object object;
  gpuopt_grid *grid;
  int components;
  const gpuopt_supports *supports;
  gpuopt_material material;
  gpuopt_space cells, unknowns;
  void *modulus;
  gpuopt_voxels voxels; /* unless the grid is a mesh, which has: */
  void *forces;
  gpuopt_operator matrix;
};

/* Collective. Holds a share of the grid and of the supports' owner. The caller fills `modulus`. */
gpuopt_status gpuopt_stencil_new(gpuopt_grid *grid, int components, gpuopt_material material,
                                 const gpuopt_supports *supports, gpuopt_stencil **stencil);
/* Collective. Follows every change of the owned moduli. */
gpuopt_status gpuopt_stencil_moduli_changed(gpuopt_stencil *stencil);

/* Its cells as those of a mesh. */
gpuopt_body gpuopt_stencil_body(const gpuopt_stencil *stencil, const gpuopt_mesh *mesh);

/* Both are collective, count the film, leave the fixed unknowns in, and return this rank's share. */

/* y = K x. Returns x.y if `dot`. */
double gpuopt_stencil_product(const gpuopt_stencil *stencil, const void *x, void *y, bool dot);
/* Returns v.K.u and, unless `cells` is NULL, leaves each cell's share for a modulus of 1 there. */
double gpuopt_stencil_energy(const gpuopt_stencil *stencil, const void *u, const void *v, void *cells);

#endif
