/* A cell's matrix, on the host. common/element.h explains its basis. */
#ifndef GPUOPT_SOLVER_ELEMENT_H
#define GPUOPT_SOLVER_ELEMENT_H

#include "common/solver_kernels.h"

/* Lame's constants; in 2D, those of plane stress. With lambda = -mu, each component alone conducts as heat
 * does. */
typedef struct gpuopt_material {
  double lambda, mu;
} gpuopt_material;

gpuopt_material gpuopt_material_of(int dimension, double youngs_modulus, double poisson_ratio);

static inline gpuopt_material gpuopt_conductor_of(double conductivity) {
  return (gpuopt_material){-conductivity, conductivity};
}

/* A bilinear or trilinear box, integrated exactly. */
gpuopt_element gpuopt_element_of(int dimension, const double widths[3], gpuopt_material material);

/* The entry between component c of corner a and component d of corner b. Bit n of a corner is its side along
 * axis n. */
double gpuopt_element_entry(int dimension, const gpuopt_element *element, int a, int c, int b, int d);

/* A tight upper bound on the eigenvalues of M^-1 K, with M the block Jacobi part of K for the `thin` axes. It
 * also holds for any assembly of such cells, whatever their moduli and supports. */
double gpuopt_element_bound(int dimension, int components, const gpuopt_element *element, int thin);

#endif
