/* A box-shaped cell in the sum/difference basis.
 *
 * Sums and differences of a component's corner values along each axis (a Walsh-Hadamard transform) give its
 * modes: bit a of a mode's number says that it is a difference along axis a. In that basis an isotropic
 * cell's 24 x 24 matrix has 45 non-zeros, and a rigid translation gives exactly zero, which is what makes f32
 * usable. A scalar field's matrix is diagonal in it.
 *
 * Values are gpuopt_lanes: one cell in a CUDA thread, a SIMD vector of cells on a CPU. `dimension` and
 * `components` must be constants, so that every loop unrolls.
 */
#ifndef GPUOPT_KERNELS_ELEMENT_H
#define GPUOPT_KERNELS_ELEMENT_H

#include "common/real.h"
#include "common/solver_kernels.h"
#include "lanes.h"

typedef struct __attribute__((aligned(16))) element {
  GPUOPT_ELEMENT_MEMBERS(real)
} element;

static inline element element_rounded(const gpuopt_element *exact) {
  element rounded;
  for (int n = 0; n < 3 * 8 * 3; n++)
    rounded.coupling[n / 24][n / 3 % 8][n % 3] = (real)exact->coupling[n / 24][n / 3 % 8][n % 3];
  for (int n = 0; n < 4; n++) rounded.aspect[n] = (real)exact->aspect[n];
  return rounded;
}

/* Component c's entry between two corners that the axes `subset` part. */
GPUOPT_INLINE real element_corner_entry(const element *cell, int c, int subset) {
  double entry = 0;
  for (int m = 1; m < 8; m++) entry += (0x96 >> (m & subset) & 1 ? -1.0 : 1.0) * cell->coupling[c][m][c];
  return (real)entry;
}

/* Values to modes along one axis, in place, for the `count` values of one component. */
GPUOPT_INLINE void element_split(gpuopt_lanes *values, int count, int axis) {
  GPUOPT_UNROLL
  for (int m = 0; m < count; m++) {
    if (m >> axis & 1) continue;
    const gpuopt_lanes low = values[m], high = values[m | 1 << axis];
    values[m] = high + low;
    values[m | 1 << axis] = high - low;
  }
}

/* The transpose: forces on modes to forces on values. */
GPUOPT_INLINE void element_join(gpuopt_lanes *forces, int count, int axis) {
  GPUOPT_UNROLL
  for (int m = 0; m < count; m++) {
    if (m >> axis & 1) continue;
    const gpuopt_lanes sum = forces[m], difference = forces[m | 1 << axis];
    forces[m] = sum - difference;
    forces[m | 1 << axis] = sum + difference;
  }
}

/* The modes of the cell whose first corner is at `corner`. */
GPUOPT_INLINE void element_modes(int dimension, int components, const gpuopt_lattice *lattice,
                                 const real *corner, gpuopt_lanes modes[3][8]) {
  GPUOPT_UNROLL
  for (int c = 0; c < components; c++) {
    GPUOPT_UNROLL
    for (int m = 0; m < 1 << dimension; m++)
      modes[c][m] =
          gpuopt_lanes_load(corner + c * lattice->component_stride + (m & 1) +
                            (m >> 1 & 1) * lattice->node_stride[1] + (m >> 2) * lattice->node_stride[2]);
    GPUOPT_UNROLL
    for (int axis = 0; axis < dimension; axis++) element_split(modes[c], 1 << dimension, axis);
  }
}

/* The force on mode m > 0 of component c. */
GPUOPT_INLINE gpuopt_lanes element_force(int components, const element *cell, gpuopt_lanes modes[3][8], int c,
                                         int m) {
  const int other = m >> 1; /* the axis of a mode with one bit */
  if (components > 1 && (m & (m - 1)) == 0 && other != c) {
    /* The mean shear strain is formed before it is scaled: rounded coefficients would give a rigid rotation a
     * stiffness of the order of the rounding, which ruins slender parts in f32. */
    const int low = c < other ? c : other, high = c + other - low;
    const gpuopt_lanes shear = modes[low][1 << high] + cell->aspect[low + high - 1] * modes[high][1 << low];
    return cell->coupling[low][1 << high][c] * shear;
  }
  gpuopt_lanes force = cell->coupling[c][m][c] * modes[c][m];
  GPUOPT_UNROLL
  for (int d = 0; d < components; d++)
    if ((m >> c & 1) != (m >> d & 1)) force += cell->coupling[c][m][d] * modes[d][m ^ 1 << c ^ 1 << d];
  return force;
}

GPUOPT_INLINE void element_forces(int dimension, int components, const element *cell,
                                  gpuopt_lanes modes[3][8], gpuopt_lanes forces[3][8]) {
  GPUOPT_UNROLL
  for (int c = 0; c < components; c++) {
    forces[c][0] = gpuopt_lanes_zero();
    GPUOPT_UNROLL
    for (int m = 1; m < 1 << dimension; m++) forces[c][m] = element_force(components, cell, modes, c, m);
  }
}

/* K u of the cell whose first corner is at `corner`, for a modulus of 1, by component and corner. */
GPUOPT_INLINE void element_corner_forces(int dimension, int components, const element *cell,
                                         const gpuopt_lattice *lattice, const real *corner,
                                         gpuopt_lanes forces[3][8]) {
  gpuopt_lanes modes[3][8];
  element_modes(dimension, components, lattice, corner, modes);
  element_forces(dimension, components, cell, modes, forces);
  GPUOPT_UNROLL
  for (int n = 0; n < components * dimension; n++)
    element_join(forces[n / dimension], 1 << dimension, n % dimension);
}

/* v.K.u of the cell at `offset`, for a modulus of 1. */
GPUOPT_INLINE gpuopt_lanes element_energy(int dimension, int components, const element *cell,
                                          const gpuopt_lattice *lattice, const real *u, const real *v,
                                          int64_t offset) {
  gpuopt_lanes modes[3][8], forces[3][8], energy = gpuopt_lanes_zero();
  element_modes(dimension, components, lattice, u + offset, modes);
  element_forces(dimension, components, cell, modes, forces);
  if (v != u) element_modes(dimension, components, lattice, v + offset, modes);
  GPUOPT_UNROLL
  for (int c = 0; c < components; c++) {
    GPUOPT_UNROLL
    for (int m = 1; m < 1 << dimension; m++) energy += modes[c][m] * forces[c][m];
  }
  return energy;
}

#endif
