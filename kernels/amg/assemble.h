/* The finest matrix of algebraic multigrid, a node's row at a time. */
#ifndef GPUOPT_KERNELS_AMG_ASSEMBLE_H
#define GPUOPT_KERNELS_AMG_ASSEMBLE_H

#include "amg/blocks.h"
#include "common/lattice.h"

typedef struct assembly_args {
  gpuopt_amg_data level;
  gpuopt_body body;
  gpuopt_dtype moduli;
  const double *film;
} assembly_args;

/* products[c][d][b] is the integral of the own shape function's derivative along c times corner b's along d.
 */
GPUOPT_INLINE void integrate(int dimension, int corners, const gpuopt_cells *cells, int slot,
                             double products[3][3][8]) {
  const int points = gpuopt_cell_points(dimension, corners);
  double x[8][3], gradients[3][8];
  gpuopt_cell_corners(corners, cells, slot / corners, x);
  GPUOPT_KEEP_LOOP
  for (int point = 0; point < points; point++) {
    const double volume = gpuopt_cell_gradients(dimension, corners, x, point, gradients);
    GPUOPT_UNROLL
    for (int n = 0; n < dimension * dimension; n++) {
      double own = 0; /* chosen without an index, which would take a GPU's arrays out of its registers */
      GPUOPT_UNROLL
      for (int b = 0; b < corners; b++)
        own = b == slot % corners ? volume * gradients[n / dimension][b] : own;
      GPUOPT_UNROLL
      for (int b = 0; b < corners; b++)
        products[n / dimension][n % dimension][b] += own * gradients[n % dimension][b];
    }
  }
}

GPUOPT_INLINE void assemble_row(int dimension, int corners, const assembly_args *args, int row) {
  const gpuopt_amg_data *level = &args->level;
  const gpuopt_body *body = &args->body;
  const gpuopt_cells *cells = &body->cells;
  const int64_t n = level->size;
  for (int64_t i = level->a.starts[row] * n * n; i < level->a.starts[row + 1] * n * n; i++)
    level->values[i] = 0;
  for (int k = cells->starts[row]; k < cells->starts[row + 1]; k++) {
    const int64_t cell = cells->slots[k] / corners;
    const double modulus = !body->modulus               ? 1
                           : args->moduli == GPUOPT_F32 ? ((const float *)body->modulus)[cell]
                                                        : ((const double *)body->modulus)[cell];
    double products[3][3][8] = {{{0}}};
    integrate(dimension, corners, cells, cells->slots[k], products);
    GPUOPT_UNROLL
    for (int b = 0; b < corners; b++) {
      const int column = cells->nodes[cell * corners + b], own_fixed = level->fixed[row],
                other_fixed = level->fixed[column];
      const double trace = products[0][0][b] + products[1][1][b] + products[2][2][b];
      double *block = level->values + seek(&level->a, row, column) * n * n;
      GPUOPT_UNROLL
      for (int i = 0; i < dimension * dimension; i++) {
        const int c = i / dimension, d = i % dimension;
        if (c >= n || d >= n || (own_fixed >> c | other_fixed >> d) & 1) continue;
        block[c * n + d] += modulus * (body->lambda * products[c][d][b] +
                                       body->mu * (products[d][c][b] + (c == d ? trace : 0)));
      }
    }
  }
  if (args->film && args->film[row] != 0 && !level->fixed[row])
    level->values[seek(&level->a, row, row)] += args->film[row];
}

#define DEFINE_ASSEMBLY(dimension, corners)                                                                  \
  GPUOPT_INLINE void assemble_at_##dimension##_##corners(const assembly_args *args, int64_t row) {           \
    assemble_row(dimension, corners, args, (int)row);                                                        \
  }                                                                                                          \
  GPUOPT_DEFINE_ROWS(assemble_##dimension##_##corners, assembly_args, assemble_at_##dimension##_##corners)
DEFINE_ASSEMBLY(2, 3)
DEFINE_ASSEMBLY(2, 4)
DEFINE_ASSEMBLY(3, 4)
DEFINE_ASSEMBLY(3, 8)

static void assemble(gpuopt_queue *queue, const gpuopt_amg_data *level, const gpuopt_body *body,
                     gpuopt_dtype moduli, const double *film) {
  const assembly_args args = {*level, *body, moduli, film};
  GPUOPT_BY_SHAPE(&body->cells, GPUOPT_OF_LAYOUT, assemble)(queue, level->a.rows, args);
}

#endif
