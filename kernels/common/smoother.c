/* The block Jacobi smoother's matrix, and the springs that stand for supports on coarse levels. */
#include "common/element.h"
#include "common/sweep.h"
#include "loops.h"

#include <float.h>

/* The members of a block, by the subset of thin axes that parts each from the first. */
typedef struct block_shape {
  int size, subsets[4];
} block_shape;

static block_shape block_shape_of(int thin) {
  block_shape shape = {0, {0}};
  for (int subset = 0; subset < 8; subset++)
    if ((subset & ~thin) == 0) shape.subsets[shape.size++] = subset;
  return shape;
}

GPUOPT_INLINE int64_t node_across(const gpuopt_lattice *lattice, int subset, int i, int j, int k) {
  return gpuopt_node_at(lattice, i ^ (subset & 1), j ^ (subset >> 1 & 1), k ^ (subset >> 2));
}

typedef struct entry_args {
  gpuopt_lattice lattice;
  const real *modulus;
  const element *shapes;
  real regular[3]; /* the entry of a regular cell, by component */
  int narrow, subset;
  real *entries;
} entry_args;

/* A cell's entry between two corners that the axes `subset` part. */
#define DEFINE_CORNER_ENTRY(name, element_type)                                                              \
  GPUOPT_INLINE real name(const element_type *cell, int c, int subset) {                                     \
    double entry = 0;                                                                                        \
    for (int m = 1; m < 8; m++) entry += (0x96 >> (m & subset) & 1 ? -1.0 : 1.0) * cell->coupling[c][m][c];  \
    return (real)entry;                                                                                      \
  }
DEFINE_CORNER_ENTRY(corner_entry, element)
DEFINE_CORNER_ENTRY(host_corner_entry, gpuopt_element)

GPUOPT_INLINE void entry_at(const entry_args *args, int i, int j, int k) {
  const gpuopt_lattice *lattice = &args->lattice;
  real regular = 0, others[3] = {0, 0, 0};
  GPUOPT_UNROLL
  for (int corner = 0; corner < 8; corner++) {
    const int ci = i - (corner & 1), cj = j - (corner >> 1 & 1), ck = k - (corner >> 2);
    if (ci < 0 || cj < 0 || ck < 0 || ci >= lattice->cells[0] || cj >= lattice->cells[1] ||
        ck >= lattice->cells[2])
      continue;
    const real modulus = args->modulus[gpuopt_cell_at(lattice, ci, cj, ck)];
    const int shape = gpuopt_cell_shape(lattice, args->narrow, ci, cj, ck);
    if (shape == 0)
      regular += modulus;
    else
      for (int c = 0; c < 3; c++) others[c] += modulus * corner_entry(&args->shapes[shape], c, args->subset);
  }
  real *entries = args->entries + gpuopt_node_at(lattice, i, j, k);
  GPUOPT_UNROLL
  for (int c = 0; c < 3; c++)
    if (c < lattice->dimension)
      entries[c * lattice->component_stride] = regular * args->regular[c] + others[c];
}
GPUOPT_DEFINE_BOX(entry_loop, entry_args, entry_at)

static void blocks(gpuopt_queue *queue, const gpuopt_stiffness *stiffness, int thin, void *entries) {
  const gpuopt_lattice *lattice = &stiffness->lattice;
  const block_shape shape = block_shape_of(thin);
  for (int s = 0; s < shape.size; s++) {
    entry_args args = {*lattice,
                       (const real *)stiffness->modulus,
                       (const element *)stiffness->shapes,
                       {0},
                       stiffness->narrow,
                       shape.subsets[s],
                       (real *)entries + s * lattice->unknown_count};
    for (int c = 0; c < 3; c++) args.regular[c] = host_corner_entry(&stiffness->regular, c, args.subset);
    entry_loop(queue, lattice->begin, lattice->node_end, args);
  }
}

typedef struct block_args {
  gpuopt_lattice lattice;
  block_shape shape;
  sweep_vectors vectors;
} block_args;

GPUOPT_INLINE void reciprocal_at(const sweep_vectors *args, int64_t i) {
  args->y[i] = args->y[i] > 0 ? 1 / args->y[i] : 0;
}
GPUOPT_DEFINE_LOOP(reciprocal_loop, sweep_vectors, reciprocal_at)

/* Gauss-Jordan in place. A row whose diagonal is 0 must be all zeros, and stays so. */
GPUOPT_INLINE void invert_small(int size, double matrix[4][4]) {
  for (int p = 0; p < size; p++) {
    const double pivot = matrix[p][p] > 0 ? 1 / matrix[p][p] : 0;
    matrix[p][p] = 1;
    for (int b = 0; b < size; b++) matrix[p][b] *= pivot;
    for (int a = 0; a < size; a++) {
      if (a == p) continue;
      const double factor = matrix[a][p];
      matrix[a][p] = 0;
      for (int b = 0; b < size; b++) matrix[a][b] -= factor * matrix[p][b];
    }
  }
}

/* Called for the first node of each block. Members a and b are parted by subset number a ^ b. */
GPUOPT_INLINE void invert_at(const block_args *args, int i, int j, int k) {
  const gpuopt_lattice *lattice = &args->lattice;
  const int size = args->shape.size;
  /* A very thin cell's block is singular to rounding; a slightly larger diagonal keeps it definite. */
  const double safety = 1 + 16 * (sizeof(real) == 4 ? FLT_EPSILON : DBL_EPSILON);
  for (int c = 0; c < lattice->dimension; c++) {
    real *rows[4];
    double matrix[4][4];
    for (int a = 0; a < size; a++)
      rows[a] = args->vectors.y + node_across(lattice, args->shape.subsets[a], i, j, k) +
                c * lattice->component_stride;
    for (int a = 0; a < size; a++)
      for (int b = 0; b < size; b++)
        matrix[a][b] = *rows[a] > 0 && *rows[b] > 0
                           ? rows[a][(a ^ b) * lattice->unknown_count] * (a == b ? safety : 1)
                           : 0;
    invert_small(size, matrix);
    for (int a = 0; a < size; a++)
      for (int b = 0; b < size; b++) rows[a][(a ^ b) * lattice->unknown_count] = (real)matrix[a][b];
  }
}
GPUOPT_DEFINE_BOX(invert_loop, block_args, invert_at)

static void invert(gpuopt_queue *queue, const gpuopt_lattice *lattice, int thin, void *entries) {
  const block_args args = {*lattice, block_shape_of(thin), {NULL, NULL, NULL, (real *)entries, 0, 0, 0}};
  int end[3];
  for (int axis = 0; axis < 3; axis++) end[axis] = thin >> axis & 1 ? 1 : lattice->node_end[axis];
  if (thin)
    invert_loop(queue, lattice->begin, end, args);
  else
    reciprocal_loop(queue, lattice->unknown_count, args.vectors);
}

GPUOPT_INLINE void scale_at(const sweep_vectors *args, int64_t i) {
  args->y[i] = args->gain * args->inverse[i] * args->b[i];
}
GPUOPT_DEFINE_LOOP(scale_loop, sweep_vectors, scale_at)

GPUOPT_INLINE void relax_at(const block_args *args, int i, int j, int k) {
  const gpuopt_lattice *lattice = &args->lattice;
  const sweep_vectors *vectors = &args->vectors;
  for (int c = 0; c < lattice->dimension; c++) {
    const int64_t component = c * lattice->component_stride,
                  at = gpuopt_node_at(lattice, i, j, k) + component;
    double step = 0;
    for (int s = 0; s < args->shape.size; s++)
      step += (double)vectors->inverse[at + s * lattice->unknown_count] *
              vectors->b[node_across(lattice, args->shape.subsets[s], i, j, k) + component];
    vectors->y[at] = (vectors->keep != 0 ? vectors->keep * vectors->x[at] : 0) +
                     (vectors->past != 0 ? vectors->past * vectors->y[at] : 0) + vectors->gain * (real)step;
  }
}
GPUOPT_DEFINE_BOX(relax_loop, block_args, relax_at)

static void relax(gpuopt_queue *queue, const gpuopt_lattice *lattice, int thin, const gpuopt_sweep *sweep) {
  const block_args args = {*lattice, block_shape_of(thin), sweep_vectors_of(sweep)};
  if (thin || sweep->keep != 0 || sweep->past != 0)
    relax_loop(queue, lattice->begin, lattice->node_end, args);
  else
    scale_loop(queue, lattice->unknown_count, args.vectors);
}

typedef struct spring_args {
  gpuopt_spring_rows rows;
  int64_t stride[3];
  sweep_vectors vectors;
} spring_args;

GPUOPT_INLINE void spring_at(const spring_args *args, int64_t row) {
  const real *values = (const real *)args->rows.values + row * GPUOPT_SPRING_ROW;
  const int64_t at = args->rows.unknowns[row];
  double force = 0;
  GPUOPT_UNROLL
  for (int n = 0; n < GPUOPT_NEIGHBOURS; n++) /* a neighbour outside the grid has the value 0 */
    if (values[n] != 0)
      force += (double)values[n] * args->vectors.x[at + gpuopt_neighbour_offset(args->stride, n)];
  args->vectors.y[at] -=
      args->vectors.gain * (args->vectors.inverse ? args->vectors.inverse[at] : 1) * (real)force;
}
GPUOPT_DEFINE_LOOP(spring_loop, spring_args, spring_at)

static void springs(gpuopt_queue *queue, const gpuopt_lattice *lattice, const gpuopt_spring_rows *rows,
                    const gpuopt_sweep *sweep) {
  const spring_args args = {
      *rows, {1, lattice->node_stride[1], lattice->node_stride[2]}, sweep_vectors_of(sweep)};
  spring_loop(queue, rows->count, args);
}

GPUOPT_INLINE void spring_diagonal_at(const spring_args *args, int64_t row) {
  args->vectors.y[args->rows.unknowns[row]] +=
      ((const real *)args->rows.values)[row * GPUOPT_SPRING_ROW + GPUOPT_NEIGHBOURS];
}
GPUOPT_DEFINE_LOOP(spring_diagonal_loop, spring_args, spring_diagonal_at)

static void spring_diagonal(gpuopt_queue *queue, const gpuopt_spring_rows *rows, void *diagonal) {
  const spring_args args = {*rows, {0, 0, 0}, {NULL, NULL, NULL, (real *)diagonal, 0, 0, 0}};
  spring_diagonal_loop(queue, rows->count, args);
}

typedef struct jacobi_args {
  gpuopt_lattice lattice;
  const real *modulus, *b, *r;
  real *y;
  real gains[3]; /* over a cell's diagonal entry, by component */
} jacobi_args;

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

GPUOPT_INLINE double jacobi_node(int dimension, bool adds, const jacobi_args *args, real moduli, int i, int j,
                                 int k) {
  const real inverse = 1 / moduli;
  const int64_t node = gpuopt_node_at(&args->lattice, i, j, k);
  double dot = 0;
  GPUOPT_UNROLL
  for (int c = 0; c < 3; c++) {
    if (c >= dimension) break;
    const int64_t at = node + c * args->lattice.component_stride;
    const real y = (adds ? args->y[at] : 0) + args->gains[c] * inverse * args->b[at];
    if (adds) dot += (double)y * (double)args->r[at];
    args->y[at] = y;
  }
  return dot;
}

/* The nodes within a row, which vectorise. */
#define DEFINE_JACOBI(DEFINE_LOOP, name, dimension, adds)                                                    \
  GPUOPT_INLINE double name##_at(const jacobi_args *args, int i, int j, int k) {                             \
    const real moduli =                                                                                      \
        moduli_around(dimension, args, i - 1, j, k) + moduli_around(dimension, args, i, j, k);               \
    return jacobi_node(dimension, adds, args, moduli, i, j, k);                                              \
  }                                                                                                          \
  DEFINE_LOOP(name, jacobi_args, name##_at)
DEFINE_JACOBI(GPUOPT_DEFINE_BOX, start_2d, 2, false)
DEFINE_JACOBI(GPUOPT_DEFINE_BOX, start_3d, 3, false)
DEFINE_JACOBI(GPUOPT_DEFINE_BOX_SUM, step_2d, 2, true)
DEFINE_JACOBI(GPUOPT_DEFINE_BOX_SUM, step_3d, 3, true)

/* A row's first node for `end` 0, and its last for 1. */
GPUOPT_INLINE double row_end_at(const jacobi_args *args, int end, int j, int k) {
  const int dimension = args->lattice.dimension, i = end * args->lattice.cells[0];
  return jacobi_node(dimension, args->r != NULL, args, moduli_around(dimension, args, i - end, j, k), i, j,
                     k);
}
GPUOPT_DEFINE_BOX_SUM(row_ends, jacobi_args, row_end_at)

static double jacobi(gpuopt_queue *queue, const gpuopt_stiffness *stiffness, double gain, const void *b,
                     const void *r, void *y) {
  const gpuopt_lattice *lattice = &stiffness->lattice;
  jacobi_args args = {*lattice, (const real *)stiffness->modulus, (const real *)b, (const real *)r, (real *)y,
                      {0}};
  for (int c = 0; c < lattice->dimension; c++)
    args.gains[c] = (real)gain / host_corner_entry(&stiffness->regular, c, 0);
  int begin[3] = {1, lattice->begin[1], lattice->begin[2]};
  int end[3] = {lattice->cells[0], lattice->node_end[1], lattice->node_end[2]};
  double dot = 0;
  if (r)
    dot = (lattice->dimension == 3 ? step_3d : step_2d)(queue, begin, end, args);
  else
    (lattice->dimension == 3 ? start_3d : start_2d)(queue, begin, end, args);
  begin[0] = 0;
  end[0] = 2;
  return dot + row_ends(queue, begin, end, args);
}

GPUOPT_TABLE gpuopt_smoother_kernels GPUOPT_VARIANT(gpuopt_smoother_table) = {
    blocks, invert, relax, springs, spring_diagonal, jacobi};
