#include "solver/direct.h"

#include "core/memory.h"

#include <math.h>
#include <string.h>

/* Numbers the nodes with the shortest axis fastest, for the narrowest band. Returns its width. */
static int64_t number_nodes(const gpuopt_lattice *lattice, int64_t strides[3]) {
  int64_t reach = 0;
  for (int axis = 0; axis < 3; axis++) {
    strides[axis] = lattice->components;
    for (int other = 0; other < 3; other++)
      if (lattice->nodes[other] < lattice->nodes[axis] ||
          (lattice->nodes[other] == lattice->nodes[axis] && other < axis))
        strides[axis] *= lattice->nodes[other];
    if (axis < lattice->dimension) reach += strides[axis];
  }
  return reach + lattice->components - 1;
}

double gpuopt_direct_cost(const gpuopt_geometry *geometry) {
  const gpuopt_lattice lattice = gpuopt_geometry_lattice(geometry);
  int64_t strides[3];
  const double width = (double)number_nodes(&lattice, strides);
  return (double)lattice.unknown_count * width * width;
}

gpuopt_status gpuopt_direct_init(gpuopt_direct *direct, const gpuopt_voxels *voxels,
                                 const gpuopt_runs *fixed) {
  gpuopt_context *ctx = voxels->cells.device->ctx;
  const gpuopt_lattice *lattice = &voxels->stiffness.lattice;
  int64_t strides[3], hint = 0;
  direct->size = (int)lattice->unknown_count;
  direct->width = (int)number_nodes(lattice, strides);
  direct->row_of = gpuopt_host_allocate(ctx, direct->size, sizeof(int));
  direct->band = gpuopt_host_allocate(ctx, direct->size, (direct->width + 3) * sizeof(double));
  if (!direct->row_of || !direct->band) return GPUOPT_MEMORY;
  direct->solution = direct->band + (size_t)direct->size * (direct->width + 1);
  direct->staging = direct->solution + direct->size;
  for (int index = 0; index < direct->size; index++) {
    const gpuopt_unknown unknown = gpuopt_unknown_at(lattice, index);
    int64_t row = unknown.component;
    for (int axis = 0; axis < 3; axis++) row += unknown.node[axis] * strides[axis];
    direct->row_of[index] = gpuopt_runs_contain(fixed, index, &hint) ? -1 : (int)row;
  }
  return GPUOPT_OK;
}

void gpuopt_direct_free(gpuopt_context *ctx, gpuopt_direct *direct) {
  gpuopt_host_free(ctx, direct->row_of);
  gpuopt_host_free(ctx, direct->band);
}

/* A row, indexed by column. */
static double *band_row(const gpuopt_direct *direct, int row) {
  return direct->band + (size_t)(row + 1) * direct->width;
}

static int first_column(const gpuopt_direct *direct, int row) {
  return row > direct->width ? row - direct->width : 0;
}

static void add_entry(gpuopt_direct *direct, int64_t first, int64_t second, double value) {
  const int row = direct->row_of[first], column = direct->row_of[second];
  if (column >= 0 && column <= row) band_row(direct, row)[column] += value;
}

/* Adds the cells of one shape. Their moduli are in `staging`. */
static void add_cells(gpuopt_direct *direct, const gpuopt_voxels *voxels, int shape) {
  const gpuopt_lattice *lattice = &voxels->stiffness.lattice;
  const int dimension = lattice->dimension, components = lattice->components, size = components << dimension;
  double matrix[24][24];
  int64_t offsets[24];
  for (int a = 0; a < size; a++) {
    const int corner = a / components;
    offsets[a] = gpuopt_unknown_index(
        lattice, (gpuopt_unknown){{corner & 1, corner >> 1 & 1, corner >> 2}, a % components});
    for (int b = 0; b < size; b++)
      matrix[a][b] = gpuopt_element_entry(dimension, &voxels->shapes[shape], corner, a % components,
                                          b / components, b % components);
  }
  for (int cell = 0; cell < lattice->cell_count; cell++) {
    const int i = cell % lattice->cells[0], row = cell / lattice->cells[0];
    const int j = row % lattice->cells[1], k = row / lattice->cells[1];
    if (gpuopt_cell_shape(lattice, voxels->stiffness.narrow, i, j, k) != shape) continue;
    const int64_t first = gpuopt_node_at(lattice, i, j, k);
    for (int a = 0; a < size; a++)
      for (int b = 0; b < size; b++)
        add_entry(direct, first + offsets[a], first + offsets[b], direct->staging[cell] * matrix[a][b]);
  }
}

static double dot(const double *x, const double *y, int begin, int end) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int i = begin; i < end; i++) sum += x[i] * y[i];
  return sum;
}

/* The diagonal of the factor is kept as its reciprocal, and as 0 for an empty row. */
static void cholesky(gpuopt_direct *direct) {
  for (int row = 0; row < direct->size; row++) {
    double *entries = band_row(direct, row);
    const int first = first_column(direct, row);
    for (int column = first; column < row; column++) {
      const double *above = band_row(direct, column);
      entries[column] = (entries[column] - dot(entries, above, first, column)) * above[column];
    }
    /* Where rounding has eaten a pivot, a preconditioner does better with a stiff one than with none. */
    const double pivot = fmax(entries[row] - dot(entries, entries, first, row), 1e-15 * entries[row]);
    entries[row] = pivot > 0 ? 1 / sqrt(pivot) : 0;
  }
}

void gpuopt_direct_factor(gpuopt_direct *direct, const gpuopt_voxels *voxels, const gpuopt_springs *springs) {
  memset(direct->band, 0, sizeof(double) * direct->size * (direct->width + 1));
  gpuopt_space_download(&voxels->cells, direct->staging, voxels->modulus, voxels->cells.count);
  for (int shape = 0; shape < 8; shape++)
    if ((shape & ~voxels->stiffness.narrow) == 0) add_cells(direct, voxels, shape);
  for (int64_t row = 0; row < springs->count; row++)
    for (int n = 0; n < GPUOPT_NEIGHBOURS; n++)
      if (springs->values[row][n] != 0)
        add_entry(direct, springs->unknowns[row],
                  springs->unknowns[row] + gpuopt_neighbour_offset(voxels->stiffness.lattice.node_stride, n),
                  springs->values[row][n]);
  cholesky(direct);
}

void gpuopt_direct_solve(gpuopt_direct *direct, const gpuopt_space *space, const void *b, void *x) {
  double *solution = direct->solution;
  gpuopt_space_download(space, direct->staging, b, direct->size);
  memset(solution, 0, sizeof(double) * direct->size);
  for (int index = 0; index < direct->size; index++)
    if (direct->row_of[index] >= 0) solution[direct->row_of[index]] = direct->staging[index];
  for (int row = 0; row < direct->size; row++) {
    const double *entries = band_row(direct, row);
    solution[row] = (solution[row] - dot(entries, solution, first_column(direct, row), row)) * entries[row];
  }
  for (int row = direct->size - 1; row >= 0; row--) {
    const double *entries = band_row(direct, row), value = solution[row] *= entries[row];
    for (int column = first_column(direct, row); column < row; column++)
      solution[column] -= value * entries[column];
  }
  for (int index = 0; index < direct->size; index++)
    direct->staging[index] = direct->row_of[index] >= 0 ? solution[direct->row_of[index]] : 0;
  gpuopt_space_upload(space, x, direct->staging, direct->size);
}
