/* Von Mises stress and its aggregates at one cell, for voxels and meshes alike. */
#ifndef GPUOPT_KERNELS_DISTORTION_H
#define GPUOPT_KERNELS_DISTORTION_H

#include "common/real.h"
#include "common/stress_kernels.h"

/* The root of the density has no finite slope at 0, so a thinner cell takes the slope at this density. */
#define THINNEST 1e-12

/* The deviatoric strain at a cell's centre. `size` is the von Mises stress over the body's modulus. */
typedef struct distortion {
  double normal[3], shear[3]; /* shear[a] is that between the other two axes */
  double size;
} distortion;

/* From the derivatives of the three components. */
GPUOPT_INLINE distortion distortion_from(const gpuopt_deformation *body, const double x[3], const double y[3],
                                         const double z[3]) {
  const double thickness = z[2] + body->thinning * (x[0] + y[1]), mean = (x[0] + y[1] + thickness) / 3;
  distortion strain = {{x[0] - mean, y[1] - mean, thickness - mean},
                       {(y[2] + z[1]) / 2, (x[2] + z[0]) / 2, (x[1] + y[0]) / 2},
                       0};
  GPUOPT_UNROLL
  for (int a = 0; a < 3; a++)
    strain.size += 1.5 * strain.normal[a] * strain.normal[a] + 3 * strain.shear[a] * strain.shear[a];
  strain.size = sqrt(strain.size);
  return strain;
}

/* Adds `slope` times the derivative of a size other than 0 by a corner whose shape function has this
 * gradient. */
GPUOPT_INLINE void add_size_slope(const gpuopt_deformation *body, const distortion *strain, double slope,
                                  const double gradient[3], double force[3]) {
  const double factor = 1.5 * slope / strain->size, thinned = body->thinning * strain->normal[2];
  const double x = factor * gradient[0], y = factor * gradient[1], z = factor * gradient[2];
  force[0] += x * (strain->normal[0] + thinned) + y * strain->shear[2] + z * strain->shear[1];
  force[1] += x * strain->shear[2] + y * (strain->normal[1] + thinned) + z * strain->shear[0];
  force[2] += x * strain->shear[1] + y * strain->shear[0] + z * strain->normal[2];
}

typedef struct stress_args {
  gpuopt_deformation body;
  bool relaxed, raise;
  real *stress;
} stress_args;

GPUOPT_INLINE void store_stress(const stress_args *args, int64_t cell, double size) {
  const double factor = args->relaxed ? sqrt((double)((const real *)args->body.density)[cell]) : 1;
  const real stress = (real)(factor * args->body.modulus * size);
  args->stress[cell] = args->raise && args->stress[cell] > stress ? args->stress[cell] : stress;
}

/* A stress's term, or with `order` 1 its derivative, each over that of the peak. It never exceeds 1. */
GPUOPT_INLINE double term_of(const gpuopt_aggregation *how, double stress, int order) {
  if (stress >= how->peak) return 1;
  return how->exponential ? exp(how->sharpness * (stress - how->peak))
                          : pow(stress / how->peak, how->sharpness - order);
}

typedef struct slopes_args {
  gpuopt_deformation body;
  gpuopt_aggregation how;
  real *stress, *gradient;
} slopes_args;

GPUOPT_INLINE bool is_thin(const slopes_args *args, int64_t cell) {
  return ((const real *)args->body.density)[cell] < THINNEST;
}

/* Only a thin cell needs its `size`. */
GPUOPT_INLINE void store_slopes(const slopes_args *args, int64_t cell, double size) {
  double density = ((const real *)args->body.density)[cell], stress = args->stress[cell];
  double slope = args->how.slope * term_of(&args->how, stress, 1);
  args->stress[cell] = (real)(slope * sqrt(density));
  if (is_thin(args, cell)) {
    density = THINNEST;
    stress = sqrt(density) * args->body.modulus * size;
    slope = args->how.slope * term_of(&args->how, stress, 1);
  }
  args->gradient[cell] += (real)(slope * stress / (2 * density));
}

typedef struct gather_args {
  gpuopt_deformation body;
  const real *slopes;
  real *force;
} gather_args;

typedef struct weight_args {
  gpuopt_weight weight;
  const real *v;
  real *out;
} weight_args;

#endif
