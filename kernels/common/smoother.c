/* The block Jacobi smoother's matrix, and the springs that stand for supports on coarse levels. */
#include "common/smoother.h"
#include "common/jacobi.h"

#include <float.h>

typedef struct entry_args {
  gpuopt_lattice lattice;
  const real *modulus;
  const element *shapes;
  real regular[3]; /* the entry of a regular cell, by component */
  int narrow, subset;
  real *entries;
} entry_args;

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
      for (int c = 0; c < 3; c++)
        others[c] += modulus * element_corner_entry(&args->shapes[shape], c, args->subset);
  }
  real *entries = args->entries + gpuopt_node_at(lattice, i, j, k);
  GPUOPT_UNROLL
  for (int c = 0; c < 3; c++)
    if (c < lattice->components)
      entries[c * lattice->component_stride] = regular * args->regular[c] + others[c];
}
GPUOPT_DEFINE_BOX(entry_loop, entry_args, entry_at)

static void blocks(gpuopt_queue *queue, const gpuopt_stiffness *stiffness, int thin, void *entries) {
  const gpuopt_lattice *lattice = &stiffness->lattice;
  const block_shape shape = block_shape_of(thin);
  const element regular = element_rounded(&stiffness->regular);
  for (int s = 0; s < shape.size; s++) {
    entry_args args = {*lattice,
                       (const real *)stiffness->modulus,
                       (const element *)stiffness->shapes,
                       {0},
                       stiffness->narrow,
                       shape.subsets[s],
                       (real *)entries + s * lattice->unknown_count};
    for (int c = 0; c < 3; c++) args.regular[c] = element_corner_entry(&regular, c, args.subset);
    entry_loop(queue, lattice->begin, lattice->node_end, args);
  }
}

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
  for (int c = 0; c < lattice->components; c++) {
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

GPUOPT_DEFINE_LOOP(scale_loop, sweep_vectors, scale_at)

GPUOPT_DEFINE_BOX(relax_loop, block_args, relax_at)

static void relax(gpuopt_queue *queue, const gpuopt_lattice *lattice, int thin, const gpuopt_sweep *sweep) {
  const block_args args = {*lattice, block_shape_of(thin), sweep_vectors_of(sweep)};
  if (only_scales(thin, sweep))
    scale_loop(queue, lattice->unknown_count, args.vectors);
  else
    relax_loop(queue, lattice->begin, lattice->node_end, args);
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

DEFINE_JACOBI(GPUOPT_DEFINE_BOX, start, false)

static void jacobi(gpuopt_queue *queue, const gpuopt_stiffness *stiffness, double gain, const void *b,
                   void *y) {
  const jacobi_args args = jacobi_args_of(stiffness, gain, NULL, b, y);
  GPUOPT_BY_LAYOUT(&args.lattice, GPUOPT_OF_LAYOUT, start)(queue, args.inner_begin, args.inner_end, args);
  start_ends(queue, args.lattice.begin, args.ends_end, args);
}

GPUOPT_TABLE gpuopt_smoother_kernels GPUOPT_VARIANT(gpuopt_smoother_table) = {
    blocks, invert, relax, springs, spring_diagonal, jacobi};
