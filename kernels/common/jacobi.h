/* A Jacobi step whose diagonal comes from the moduli of regular cells. */
#ifndef GPUOPT_KERNELS_JACOBI_H
#define GPUOPT_KERNELS_JACOBI_H

#include "common/element.h"
#include "loops.h"

/* The gain over a cell's diagonal entry, by component. */
static inline void jacobi_gains(const gpuopt_stiffness *stiffness, double gain, real gains[3]) {
  const element regular = element_rounded(&stiffness->regular);
  for (int c = 0; c < stiffness->lattice.components; c++)
    gains[c] = (real)gain / element_corner_entry(&regular, c, 0);
}

typedef struct jacobi_args {
  gpuopt_lattice lattice;
  const real *modulus, *x, *b;
  real *y;
  real gains[3];
  /* Two boxes: the nodes within the rows, which vectorise, and from lattice.begin the rows' two ends. */
  int inner_begin[3], inner_end[3], ends_end[3];
} jacobi_args;

static inline jacobi_args jacobi_args_of(const gpuopt_stiffness *stiffness, double gain, const void *x,
                                         const void *b, void *y) {
  const int *begin = stiffness->lattice.begin, *end = stiffness->lattice.node_end;
  jacobi_args args = {stiffness->lattice,
                      (const real *)stiffness->modulus,
                      (const real *)x,
                      (const real *)b,
                      (real *)y,
                      {0},
                      {1, begin[1], begin[2]},
                      {end[0] - 1, end[1], end[2]},
                      {2, end[1], end[2]}};
  jacobi_gains(stiffness, gain, args.gains);
  return args;
}

/* The sum of the moduli of the cells at x index i that touch the row of nodes (j, k). A missing one is read
 * from its neighbour, with no weight. */
GPUOPT_INLINE real moduli_around(int dimension, const jacobi_args *args, int i, int j, int k) {
  const gpuopt_lattice *lattice = &args->lattice;
  real sum = 0;
  GPUOPT_UNROLL
  for (int row = 0; row < 4; row++) {
    if (row >= 1 << (dimension - 1)) break;
    const int cj = j - (row & 1), ck = k - (row >> 1);
    const int near_j = cj + (cj < 0) - (cj == lattice->cells[1]),
              near_k = ck + (ck < 0) - (ck == lattice->cells[2]);
    sum +=
        (real)((near_j == cj) & (near_k == ck)) * args->modulus[gpuopt_cell_at(lattice, i, near_j, near_k)];
  }
  return sum;
}

/* y = gain b / D. Or, for a step from x whose residual is in y: y = x + gain y / D, and it returns b.y. */
GPUOPT_INLINE double jacobi_node(int components, bool steps, const jacobi_args *args, real moduli, int i,
                                 int j, int k) {
  const int64_t node = gpuopt_node_at(&args->lattice, i, j, k), stride = args->lattice.component_stride;
  real y[3] = {0, 0, 0};
  double dot = 0;
  GPUOPT_UNROLL
  for (int c = 0; c < 3; c++) /* all loads come before the first store */
    if (c < components) y[c] = (steps ? args->y : args->b)[node + c * stride];
  const real inverse = 1 / moduli;
  GPUOPT_UNROLL
  for (int c = 0; c < 3; c++) {
    if (c >= components) break;
    y[c] = (steps ? args->x[node + c * stride] : 0) + args->gains[c] * inverse * y[c];
    if (steps) dot += (double)y[c] * (double)args->b[node + c * stride];
    args->y[node + c * stride] = y[c];
  }
  return dot;
}

#define DEFINE_INNER_JACOBI(dimension, components, DEFINE_LOOP, name, steps)                                 \
  GPUOPT_INLINE double name##_at_##dimension##_##components(const jacobi_args *args, int i, int j, int k) {  \
    const real moduli =                                                                                      \
        moduli_around(dimension, args, i - 1, j, k) + moduli_around(dimension, args, i, j, k);               \
    return jacobi_node(components, steps, args, moduli, i, j, k);                                            \
  }                                                                                                          \
  DEFINE_LOOP(name##_##dimension##_##components, jacobi_args, name##_at_##dimension##_##components)

/* Defines a loop over the inner nodes for each layout, and name_ends. */
#define DEFINE_JACOBI(DEFINE_LOOP, name, steps)                                                              \
  GPUOPT_FOR_LAYOUTS(DEFINE_INNER_JACOBI, DEFINE_LOOP, name, steps)                                          \
  GPUOPT_INLINE double name##_end_at(const jacobi_args *args, int end, int j, int k) {                       \
    const int i = end * args->lattice.cells[0];                                                              \
    const real moduli = moduli_around(args->lattice.dimension, args, i - end, j, k);                         \
    return jacobi_node(args->lattice.components, steps, args, moduli, i, j, k);                              \
  }                                                                                                          \
  DEFINE_LOOP(name##_ends, jacobi_args, name##_end_at)

#endif
