/* The kernels of stress, self-weight and adjoint gradients. Pointers and sums are as in solver_kernels.h.
 * They compute in f64 whatever the table's precision, since squares of stresses outgrow f32. */
#ifndef GPUOPT_KERNELS_STRESS_KERNELS_H
#define GPUOPT_KERNELS_STRESS_KERNELS_H

#include "common/cell.h"
#include "common/lattice.h"

/* A displaced grid. Both ghost planes of u are read. */
typedef struct gpuopt_deformation {
  gpuopt_lattice lattice;
  double inverse_width[3]; /* 0 for an axis that the grid lacks */
  double thinning;         /* in plane stress, the strain along z over the sum of the other two; else 0 */
  double modulus;          /* twice the shear modulus */
  const void *u, *density;
  gpuopt_cells cells; /* of a mesh, in place of the lattice and widths */
} gpuopt_deformation;

/* A stress s has the term (s / peak)^sharpness, or if `exponential`, exp(sharpness (s - peak)). */
typedef struct gpuopt_aggregation {
  bool exponential;
  double sharpness, peak;
  double slope; /* of the aggregate by a stress at the peak */
} gpuopt_aggregation;

/* `share` is the force that a solid cell lays on each of its corners, or in a mesh on a unit of volume. */
typedef struct gpuopt_weight {
  gpuopt_lattice lattice;
  double share[3];
  const void *density;
  gpuopt_cells cells;
} gpuopt_weight;

/* One table serves voxels, and one meshes. */
typedef struct gpuopt_strain_kernels {
  /* At cell centres; if `relaxed`, times the root of the density. With `raise`, a larger value stays. */
  void (*von_mises)(gpuopt_queue *queue, const gpuopt_deformation *body, bool relaxed, bool raise,
                    void *stress);
  /* Turns each relaxed stress into the aggregate's slope by the cell's von Mises stress, and adds its
   * slope by the density, at a fixed u, to `gradient`. */
  void (*slopes)(gpuopt_queue *queue, const gpuopt_deformation *body, const gpuopt_aggregation *how,
                 void *stress, void *gradient);
  /* The aggregate's derivative by u, over `modulus`. Reads the ghost plane below `slopes`. */
  void (*gather)(gpuopt_queue *queue, const gpuopt_deformation *body, const void *slopes, void *force);
  /* Writes the self-weight of every node. Reads the ghost plane below the density. */
  void (*weigh)(gpuopt_queue *queue, const gpuopt_weight *weight, void *force);
  /* Returns the self-weight's work on v, and adds its derivative by the density to `gradient`, unless that is
   * NULL. Reads the ghost plane above v. */
  double (*work)(gpuopt_queue *queue, const gpuopt_weight *weight, const void *v, void *gradient);
} gpuopt_strain_kernels;

typedef struct gpuopt_stress_kernels {
  /* The largest magnitude, which is infinite if there is a NaN. */
  double (*peak)(gpuopt_queue *queue, int64_t count, const void *values);
  double (*sum_terms)(gpuopt_queue *queue, int64_t count, const gpuopt_aggregation *how, const void *stress);
  /* y = a x, plus y if `add`, for an `a` that may be beyond the table's precision. */
  void (*scale)(gpuopt_queue *queue, int64_t count, double a, const void *x, bool add, void *y);
} gpuopt_stress_kernels;

#endif
