/* The stencil on SIMD vectors of cells along x.
 *
 * A thread takes a tile of nodes and visits the cells around them row by row. A cell's forces go back from
 * modes to nodes one axis at a time, and what belongs to the next row or plane waits in a carry, so no node
 * is written twice. A node's sum has the same order in every tiling.
 */
#include "common/jacobi.h"
#include "common/sweep.h"
#include "loops.h"

#include <omp.h>
#include <string.h>

/* Neighbouring tiles share a cell, so these widths fit grids of 2^n cells best. */
enum {
  TILE_CELLS = 528,
  ROW_SIZE = TILE_CELLS + 2 * GPUOPT_LANES,
  TILE_VECTORS = TILE_CELLS / GPUOPT_LANES + 1
};
enum { PLANE_CARRY_VECTORS = 17 * TILE_VECTORS };

typedef struct workspace {
  gpuopt_lanes row_carry[TILE_VECTORS][3][4];          /* by component, and mode along x and z */
  gpuopt_lanes plane_carry[PLANE_CARRY_VECTORS][3][2]; /* by component, and mode along x */
  real low[3][ROW_SIZE], high[3][ROW_SIZE]; /* on each node of the row, from the cells after and before it */
} workspace;

_Static_assert(sizeof(workspace) <= GPUOPT_CPU_WORKSPACE, "the stencil's workspace is too large");

typedef struct tile {
  int begin[3], end[3];  /* nodes */
  int first_cell, cells; /* along x */
} tile;

typedef struct tiling {
  int counts[3];
} tiling;

static int smaller(int a, int b) { return a < b ? a : b; }
static int divide_up(int count, int size) { return (count + size - 1) / size; }

/* As few tiles as keep the carries in the workspace and `threads` busy. Each cut repeats a layer of cells. */
static tiling tiling_for(const gpuopt_lattice *lattice, int threads, int shortest) {
  const int last = lattice->dimension - 1, planes = lattice->node_end[last] - lattice->begin[last];
  const int vectors = divide_up(smaller(lattice->cells[0], TILE_CELLS), GPUOPT_LANES) + 1;
  tiling cuts = {
      {lattice->cells[0] <= TILE_CELLS ? 1 : divide_up(lattice->cells[0] - 1, TILE_CELLS - 1), 1, 1}};
  if (lattice->dimension == 3)
    cuts.counts[1] = divide_up(lattice->nodes[1], PLANE_CARRY_VECTORS / vectors - 1);
  cuts.counts[last] = smaller(threads, divide_up(planes, shortest));
  if (lattice->dimension == 3)
    while (cuts.counts[0] * cuts.counts[1] * cuts.counts[2] < threads &&
           lattice->nodes[1] / cuts.counts[1] > shortest)
      cuts.counts[1]++;
  return cuts;
}

static tile tile_at(const gpuopt_lattice *lattice, const tiling *cuts, int64_t index) {
  tile box;
  const int column = (int)(index % cuts->counts[0]);
  box.first_cell = column * (TILE_CELLS - 1);
  box.cells = smaller(TILE_CELLS, lattice->cells[0] - box.first_cell);
  box.begin[0] = box.first_cell + (column > 0);
  box.end[0] = box.first_cell + box.cells + (column == cuts->counts[0] - 1);
  index /= cuts->counts[0];
  for (int axis = 1; axis < 3; index /= cuts->counts[axis++]) {
    const int64_t part = index % cuts->counts[axis], extent = lattice->node_end[axis] - lattice->begin[axis];
    box.begin[axis] = lattice->begin[axis] + (int)(extent * part / cuts->counts[axis]);
    box.end[axis] = lattice->begin[axis] + (int)(extent * (part + 1) / cuts->counts[axis]);
  }
  return box;
}

/* One axis of the way back from modes to nodes: gives the low side's total, and carries the high side's
 * share. */
GPUOPT_INLINE gpuopt_lanes pass_on(gpuopt_lanes sum, gpuopt_lanes difference, gpuopt_lanes *carry) {
  const gpuopt_lanes total = *carry + (sum - difference);
  *carry = sum + difference;
  return total;
}

/* Takes the forces of the vector of cells at `place` in the row back to its nodes. */
GPUOPT_INLINE void scatter(int dimension, int components, gpuopt_lanes forces[3][8],
                           gpuopt_lanes row_carry[3][4], gpuopt_lanes plane_carry[3][2], workspace *work,
                           int place) {
  GPUOPT_UNROLL
  for (int c = 0; c < components; c++) {
    gpuopt_lanes edge[2];
    GPUOPT_UNROLL
    for (int x = 0; x < 2; x++) {
      edge[x] = pass_on(forces[c][x], forces[c][x | 2], &row_carry[c][x]);
      if (dimension == 3)
        edge[x] = pass_on(edge[x], pass_on(forces[c][x | 4], forces[c][x | 6], &row_carry[c][x | 2]),
                          &plane_carry[c][x]);
    }
    gpuopt_lanes_store(&work->low[c][place], edge[0] - edge[1]);
    gpuopt_lanes_store(&work->high[c][place + 1], edge[0] + edge[1]);
  }
}

/* Leaves in the workspace what the cells up to row (j, k) put on node row (j, k). A row outside the grid only
 * passes the carries on. A narrow last cell is the first lane of a vector of its own. */
GPUOPT_INLINE void cell_row(int dimension, int components, const gpuopt_stiffness *stiffness, const real *x,
                            const tile *box, int j, int k, workspace *work) {
  const gpuopt_lattice lattice = stiffness->lattice;
  const int narrow = (stiffness->narrow & 1) && box->first_cell + box->cells == lattice.cells[0];
  const int regular = divide_up(box->cells - narrow, GPUOPT_LANES), vectors = regular + narrow;
  const bool inside = j >= 0 && k >= 0 && j < lattice.cells[1] && k < lattice.cells[2];
  const int64_t nodes = gpuopt_node_at(&lattice, box->first_cell, j, k);
  const int64_t cells = gpuopt_cell_at(&lattice, box->first_cell, j, k);
  const element *shapes =
      (const element *)stiffness->shapes + (gpuopt_cell_shape(&lattice, stiffness->narrow, -1, j, k));
  const int plane_row = dimension == 3 ? (j - box->begin[1] + 1) * vectors : 0;
  for (int v = 0; v < vectors; v++) {
    const int place = v < regular ? v * GPUOPT_LANES : box->cells - 1;
    if (inside) {
      gpuopt_lanes modes[3][8], forces[3][8];
      const gpuopt_lanes modulus = gpuopt_lanes_load((const real *)stiffness->modulus + cells + place);
      element_modes(dimension, components, &lattice, x + nodes + place, modes);
      element_forces(dimension, components, shapes + (v >= regular), modes, forces);
      GPUOPT_UNROLL
      for (int n = 0; n < components << dimension; n++)
        if (n % (1 << dimension) > 0) forces[n >> dimension][n % (1 << dimension)] *= modulus;
      scatter(dimension, components, forces, work->row_carry[v], work->plane_carry[plane_row + v], work,
              place);
    } else {
      gpuopt_lanes none[3][8] = {{{0}}};
      scatter(dimension, components, none, work->row_carry[v], work->plane_carry[plane_row + v], work, place);
    }
  }
  for (int c = 0; c < components; c++) work->high[c][0] = work->low[c][box->cells] = 0;
}

#define DEFINE_CELL_ROW(dimension, components, name)                                                         \
  static void name##_##dimension##_##components(const gpuopt_stiffness *stiffness, const real *x,            \
                                                const tile *box, int j, int k, workspace *work) {            \
    name(dimension, components, stiffness, x, box, j, (dimension) == 3 ? k : 0, work);                       \
  }
GPUOPT_FOR_LAYOUTS(DEFINE_CELL_ROW, cell_row)

GPUOPT_INLINE double finish_nodes(gpuopt_sweep_kind kind, bool dot, bool past, const sweep_vectors vectors,
                                  int64_t at, const real *low, const real *high, int count) {
  double sum = 0;
  if (dot) {
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < count; i++)
      sum += sweep_store(kind, &vectors, at + i, sweep_load(kind, dot, past, &vectors, at + i),
                         low[i] + high[i]);
  } else {
    GPUOPT_SIMD
    for (int i = 0; i < count; i++)
      sweep_store(kind, &vectors, at + i, sweep_load(kind, dot, past, &vectors, at + i), low[i] + high[i]);
  }
  return sum;
}

/* One component of a finished row. Each case is a loop of its own. */
static double finish_row(const gpuopt_sweep *sweep, int64_t at, const real *low, const real *high,
                         int count) {
#define FINISH(kind, dot, past) finish_nodes(kind, dot, past, sweep_vectors_of(sweep), at, low, high, count)
  if (sweep->kind == GPUOPT_SWEEP_RESIDUAL) return FINISH(GPUOPT_SWEEP_RESIDUAL, false, false);
  if (sweep->kind == GPUOPT_SWEEP_APPLY)
    return sweep->dot ? FINISH(GPUOPT_SWEEP_APPLY, true, false) : FINISH(GPUOPT_SWEEP_APPLY, false, false);
  if (sweep->past != 0)
    return sweep->dot ? FINISH(GPUOPT_SWEEP_SMOOTH, true, true) : FINISH(GPUOPT_SWEEP_SMOOTH, false, true);
  return sweep->dot ? FINISH(GPUOPT_SWEEP_SMOOTH, true, false) : FINISH(GPUOPT_SWEEP_SMOOTH, false, false);
#undef FINISH
}

/* The first row and plane of cells lie before the tile's nodes and only fill the carries, so stale carries
 * reach no node. */
static double sweep_tile(const gpuopt_stiffness *stiffness, const gpuopt_sweep *sweep, const tile *box,
                         workspace *work) {
  const gpuopt_lattice *lattice = &stiffness->lattice;
  const int skip = box->begin[0] - box->first_cell, count = box->end[0] - box->begin[0];
  double sum = 0;
  for (int k = box->begin[2] - (lattice->dimension == 3); k < box->end[2]; k++)
    for (int j = box->begin[1] - 1; j < box->end[1]; j++) {
      GPUOPT_BY_LAYOUT(lattice, GPUOPT_OF_LAYOUT, cell_row)(stiffness, sweep->x, box, j, k, work);
      if (j < box->begin[1] || k < box->begin[2]) continue;
      const int64_t at = gpuopt_node_at(lattice, box->begin[0], j, k);
      for (int c = 0; c < lattice->components; c++)
        sum += finish_row(sweep, at + c * lattice->component_stride, &work->low[c][skip],
                          &work->high[c][skip], count);
    }
  return sum;
}

static double sweep_tiles(gpuopt_queue *queue, const gpuopt_stiffness *stiffness, const gpuopt_sweep *sweep) {
  const int threads = gpuopt_threads_for(queue, 16 * stiffness->lattice.cell_count);
  /* The order of a dot product's sum follows the tiling, which must then not depend on the thread count. */
  const tiling cuts =
      sweep->dot ? tiling_for(&stiffness->lattice, 64, 17) : tiling_for(&stiffness->lattice, threads, 4);
  const int64_t tiles = (int64_t)cuts.counts[0] * cuts.counts[1] * cuts.counts[2];
  const int pieces = tiles < GPUOPT_MAX_PIECES ? (int)tiles : GPUOPT_MAX_PIECES;
  double partial[GPUOPT_MAX_PIECES], total = 0;
  GPUOPT_PARALLEL_FOR(threads)
  for (int piece = 0; piece < pieces; piece++) {
    workspace *work = (workspace *)(queue->workspace + omp_get_thread_num() * GPUOPT_CPU_WORKSPACE);
    partial[piece] = 0;
    for (int64_t index = tiles * piece / pieces; index < tiles * (piece + 1) / pieces; index++) {
      const tile box = tile_at(&stiffness->lattice, &cuts, index);
      partial[piece] += sweep_tile(stiffness, sweep, &box, work);
    }
  }
  for (int piece = 0; piece < pieces; piece++) total += partial[piece];
  return total;
}

DEFINE_JACOBI(GPUOPT_DEFINE_BOX_SUM, step, true)

/* Jacobi sweeps come a slab at a time, so their second pass finds the residual in the cache. */
static double sweep_all(gpuopt_queue *queue, const gpuopt_stiffness *stiffness, const gpuopt_sweep *sweep) {
  if (sweep->kind != GPUOPT_SWEEP_JACOBI) return sweep_tiles(queue, stiffness, sweep);
  sweep_tiles(queue, stiffness,
              &(gpuopt_sweep){GPUOPT_SWEEP_RESIDUAL, .x = sweep->x, .b = sweep->b, .y = sweep->y});
  const jacobi_args args = jacobi_args_of(stiffness, sweep->gain, sweep->x, sweep->b, sweep->y);
  const double inner =
      GPUOPT_BY_LAYOUT(&args.lattice, GPUOPT_OF_LAYOUT, step)(queue, args.inner_begin, args.inner_end, args);
  return inner + step_ends(queue, args.lattice.begin, args.ends_end, args);
}

GPUOPT_INLINE double energy_row(int dimension, int components, const gpuopt_stiffness *stiffness,
                                const real *u, const real *v, int j, int k, real *cells) {
  const gpuopt_lattice lattice = stiffness->lattice;
  const int64_t first_node = gpuopt_node_at(&lattice, 0, j, k),
                first_cell = gpuopt_cell_at(&lattice, 0, j, k);
  const real *modulus = (const real *)stiffness->modulus + first_cell;
  const int regular = lattice.cells[0] - (stiffness->narrow & 1);
  double sums[GPUOPT_LANES] = {0}, total = 0;
  for (int i = 0, count = 0; i < lattice.cells[0]; i += count) {
    const element *shape =
        (const element *)stiffness->shapes + gpuopt_cell_shape(&lattice, stiffness->narrow, i, j, k);
    real energies[GPUOPT_LANES];
    gpuopt_lanes_store(energies,
                       element_energy(dimension, components, shape, &lattice, u, v, first_node + i));
    count = i < regular ? smaller(GPUOPT_LANES, regular - i) : 1;
    for (int n = 0; n < count; n++) sums[n] += (double)modulus[i + n] * energies[n];
    if (cells) memcpy(cells + first_cell + i, energies, count * sizeof(real));
  }
  for (int n = 0; n < GPUOPT_LANES; n++) total += sums[n];
  return total;
}

static double energy(gpuopt_queue *queue, const gpuopt_stiffness *stiffness, const void *u, const void *v,
                     void *cells) {
  const gpuopt_lattice *lattice = &stiffness->lattice;
  const int64_t height = lattice->cell_end[1] - lattice->begin[1],
                rows = lattice->cell_count / lattice->cells[0];
  const int pieces = rows < GPUOPT_MAX_PIECES ? (int)rows : GPUOPT_MAX_PIECES;
  double partial[GPUOPT_MAX_PIECES], total = 0;
  GPUOPT_PARALLEL_FOR(gpuopt_threads_for(queue, 16 * lattice->cell_count))
  for (int piece = 0; piece < pieces; piece++) {
    partial[piece] = 0;
    for (int64_t row = rows * piece / pieces; row < rows * (piece + 1) / pieces; row++) {
      const int j = lattice->begin[1] + (int)(row % height), k = lattice->begin[2] + (int)(row / height);
      partial[piece] += GPUOPT_BY_LAYOUT(lattice, energy_row, stiffness, u, v, j, k, cells);
    }
  }
  for (int piece = 0; piece < pieces; piece++) total += partial[piece];
  return total;
}

GPUOPT_TABLE gpuopt_stencil_kernels GPUOPT_VARIANT(gpuopt_stencil_table) = {sweep_all, energy};
