/* The stiffness of a box of voxels, without supports: the problem's own, or a coarsening of it. */
#ifndef GPUOPT_SOLVER_VOXELS_H
#define GPUOPT_SOLVER_VOXELS_H

#include "grid/lattice.h"
#include "grid/space.h"
#include "solver/element.h"

typedef struct gpuopt_geometry {
  int dimension, components, cells[3];
  double spacing[3], last_width[3]; /* an axis' last cell may be narrower than its spacing */
} gpuopt_geometry;

gpuopt_geometry gpuopt_geometry_of_grid(const gpuopt_grid *grid, int components);

static inline gpuopt_lattice gpuopt_geometry_lattice(const gpuopt_geometry *geometry) {
  return gpuopt_lattice_whole(geometry->dimension, geometry->components, geometry->cells);
}

typedef struct gpuopt_voxels {
  gpuopt_geometry geometry;
  gpuopt_material material;
  gpuopt_space cells, unknowns;
  gpuopt_element shapes[8];
  gpuopt_stiffness stiffness;
  void *modulus; /* the owner fills it, ghosts included */
  void *device_shapes;
  int64_t *starts;
} gpuopt_voxels;

/* `starts` holds each rank's first node plane, and is not read for a group of one. Does not communicate. */
gpuopt_status gpuopt_voxels_init(gpuopt_voxels *voxels, const gpuopt_geometry *geometry,
                                 gpuopt_material material, gpuopt_device *device, gpuopt_dtype dtype,
                                 gpuopt_comm *comm, const int64_t *starts);
/* Accepts one that is all zeros or half made. */
void gpuopt_voxels_free(gpuopt_voxels *voxels);

/* Collective. The kernels of gpuopt_stencil_kernels, with the ghost planes they need. */
double gpuopt_voxels_sweep(const gpuopt_voxels *voxels, const gpuopt_sweep *sweep);
double gpuopt_voxels_energy(const gpuopt_voxels *voxels, const void *u, const void *v, void *cells);

#endif
