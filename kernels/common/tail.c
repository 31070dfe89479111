/* The smallest levels of a multigrid cycle, in one team. A barrier takes the place of each launch. */
#include "common/element.h"
#include "common/smoother.h"
#include "common/tail_kernels.h"
#include "common/transfer.h"
#include "teams.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `n` is a name that is declared */
#define EACH(n, count) for (int n = gpuopt_team_member(); (n) < (int)(count); (n) += GPUOPT_TEAM_SIZE)

enum { STAGED_ENTRIES = 3840 };

typedef struct tail_args {
  gpuopt_tail_data data;
  int first, end;
} tail_args;

typedef struct tail_shared {
  double solution[GPUOPT_TAIL_MOST_ROWS], entries[STAGED_ENTRIES];
} tail_shared;

typedef struct point {
  int i, j, k;
} point;

GPUOPT_INLINE point point_at(const int extents[3], unsigned n) {
  const unsigned row = n / extents[0], plane = row / extents[1];
  const point found = {(int)(n - row * extents[0]), (int)(row - plane * extents[1]), (int)plane};
  return found;
}

GPUOPT_INLINE int node_count(const gpuopt_lattice *lattice) {
  return lattice->nodes[0] * lattice->nodes[1] * lattice->nodes[2];
}

/* Leaves the cell's force on each corner in forces[component][corner][cell]. */
GPUOPT_INLINE void find_forces(int dimension, int components, const gpuopt_tail_level *level, const real *x,
                               int cell, real *forces) {
  const gpuopt_lattice *lattice = &level->lattice;
  const point at = point_at(lattice->cells, cell);
  const element *shape =
      (const element *)level->shapes + gpuopt_cell_shape(lattice, level->narrow, at.i, at.j, at.k);
  const real modulus = ((const real *)level->modulus)[cell];
  const int cells = (int)lattice->cell_count;
  gpuopt_lanes corners[3][8];
  element_corner_forces(dimension, components, shape, lattice, x + gpuopt_node_at(lattice, at.i, at.j, at.k),
                        corners);
  GPUOPT_UNROLL
  for (int c = 0; c < components; c++) {
    GPUOPT_UNROLL
    for (int m = 0; m < 1 << dimension; m++)
      forces[(8 * c + m) * cells + cell] = modulus * gpuopt_lanes_first(corners[c][m]);
  }
}

GPUOPT_INLINE void finish_node(int dimension, int components, const gpuopt_lattice *lattice,
                               gpuopt_sweep_kind kind, const sweep_vectors *vectors, const real *forces,
                               point at) {
  const int64_t node = gpuopt_node_at(lattice, at.i, at.j, at.k), stride = lattice->component_stride;
  const int *cells = lattice->cells, count = (int)lattice->cell_count;
  real results[3];
  GPUOPT_UNROLL
  for (int c = 0; c < components; c++) {
    real product = 0;
    GPUOPT_UNROLL
    for (int m = 0; m < 1 << dimension; m++) {
      const int i = at.i - (m & 1), j = at.j - (m >> 1 & 1), k = at.k - (m >> 2);
      const bool inside = (i >= 0) & (j >= 0) & (k >= 0) & (i < cells[0]) & (j < cells[1]) & (k < cells[2]);
      const real force = forces[(8 * c + m) * count + (inside ? i + cells[0] * (j + cells[1] * k) : 0)];
      product += inside ? force : 0;
    }
    results[c] = sweep_result(
        kind, vectors, sweep_load(kind, false, vectors->past != 0, vectors, node + c * stride), product);
  }
  GPUOPT_UNROLL
  for (int c = 0; c < components; c++) vectors->y[node + c * stride] = results[c];
}

GPUOPT_TEAM_INLINE void sweep_level(int dimension, int components, const gpuopt_tail_level *level,
                                    const gpuopt_sweep *sweep, real *forces) {
  const gpuopt_lattice *lattice = &level->lattice;
  const spring_args springs = {
      level->springs, {1, lattice->node_stride[1], lattice->node_stride[2]}, sweep_vectors_of(sweep)};
  EACH(cell, lattice->cell_count) find_forces(dimension, components, level, springs.vectors.x, cell, forces);
  gpuopt_team_sync();
  EACH(n, node_count(lattice))
  finish_node(dimension, components, lattice, sweep->kind, &springs.vectors, forces,
              point_at(lattice->nodes, n));
  if (springs.rows.count == 0) return;
  gpuopt_team_sync();
  EACH(row, springs.rows.count) spring_at(&springs, row);
}

GPUOPT_TEAM_INLINE void relax_level(const gpuopt_tail_level *level, const gpuopt_sweep *sweep) {
  const sweep_vectors vectors = sweep_vectors_of(sweep);
  if (only_scales(level->thin, sweep)) {
    GPUOPT_TEAM_FOR(i, 0, level->lattice.unknown_count) scale_at(&vectors, i);
    return;
  }
  const block_args args = {level->lattice, block_shape_of(level->thin), vectors};
  EACH(n, node_count(&args.lattice)) {
    const point at = point_at(args.lattice.nodes, n);
    relax_at(&args, at.i, at.j, at.k);
  }
}

GPUOPT_TEAM_INLINE void clear_leaks(const gpuopt_tail_level *level, real *vector) {
  EACH(run, level->leak_count) {
    const gpuopt_short_run leak = level->leaks[run];
    for (int n = 0; n < leak.count; n++) vector[leak.start + n] = 0;
  }
}

GPUOPT_TEAM_INLINE void collect_level(const gpuopt_tail_level *level, const gpuopt_sweep *sweep) {
  const gpuopt_lattice *coarse = &level->transfer.coarse;
  clear_leaks(level, (real *)sweep->x);
  gpuopt_team_sync();
  EACH(n, node_count(coarse)) {
    const point at = point_at(coarse->nodes, n);
    collect_node(&level->transfer, (const real *)sweep->x, (real *)sweep->y, at.i, at.j, at.k);
  }
}

GPUOPT_TEAM_INLINE void interpolate_level(const gpuopt_tail_level *level, const gpuopt_sweep *sweep) {
  const gpuopt_transfer *transfer = &level->transfer;
  EACH(n, node_count(&transfer->fine)) {
    const point at = point_at(transfer->fine.nodes, n);
    const gpuopt_span spans[3] = {gpuopt_node_parents(&transfer->axes[0], at.i),
                                  gpuopt_node_parents(&transfer->axes[1], at.j),
                                  gpuopt_node_parents(&transfer->axes[2], at.k)};
    transfer_node(2, spans, &transfer->coarse, (const real *)sweep->x, (real)sweep->gain, true,
                  (real *)sweep->y + gpuopt_node_at(&transfer->fine, at.i, at.j, at.k),
                  transfer->fine.component_stride);
  }
  gpuopt_team_sync();
  clear_leaks(level, (real *)sweep->y);
}

/* Solves with the factor (`sense` 1) or its transpose (-1), a column at a time. */
GPUOPT_TEAM_INLINE void substitute(const gpuopt_tail_data *data, int sense, tail_shared *shared) {
  const int rows = data->rows, width = data->width, batch = STAGED_ENTRIES / (width + 1),
            start = sense > 0 ? 0 : rows - 1;
  for (int done = 0; done < rows; done += batch) {
    const int columns = rows - done < batch ? rows - done : batch;
    GPUOPT_TEAM_FOR(index, 0, (int64_t)columns * (width + 1)) {
      const int n = (int)index, column = start + sense * (done + n / (width + 1)),
                row = column + sense * (n % (width + 1));
      const int lower = sense > 0 ? row : column;
      shared->entries[n] =
          row >= 0 && row < rows ? data->band[(lower + 1) * width + row + column - lower] : 0;
    }
    gpuopt_team_sync();
    for (int n = 0; n < columns; n++) {
      const double *entries = shared->entries + (ptrdiff_t)n * (width + 1);
      const int column = start + sense * (done + n), left = rows - 1 - done - n;
      EACH(below, left < width ? left : width)
      shared->solution[column + sense * (below + 1)] -=
          entries[below + 1] * (shared->solution[column] * entries[0]);
      gpuopt_team_sync();
    }
  }
  EACH(row, rows) shared->solution[row] *= data->band[(row + 1) * width + row];
  gpuopt_team_sync();
}

GPUOPT_TEAM_INLINE void solve_directly(const gpuopt_tail_data *data, const real *b, real *y,
                                       tail_shared *shared) {
  EACH(row, data->rows) shared->solution[row] = 0;
  gpuopt_team_sync();
  EACH(n, data->rows) {
    if (data->row_of[n] >= 0) shared->solution[data->row_of[n]] = b[n];
  }
  substitute(data, 1, shared);
  substitute(data, -1, shared);
  EACH(n, data->rows) y[n] = data->row_of[n] >= 0 ? (real)shared->solution[data->row_of[n]] : 0;
}

GPUOPT_TEAM_INLINE void take_steps(const tail_args *args, int64_t team, tail_shared *shared) {
  (void)team;
  for (int index = args->first; index < args->end; index++) {
    const gpuopt_cycle_step step = args->data.steps[index];
    const gpuopt_tail_level *level = &args->data.levels[step.depth];
    real *y = (real *)step.sweep.y;
    switch (step.action) {
    case GPUOPT_CYCLE_SWEEP:
      GPUOPT_BY_LAYOUT(&level->lattice, sweep_level, level, &step.sweep, (real *)args->data.forces);
      break;
    case GPUOPT_CYCLE_RELAX: relax_level(level, &step.sweep); break;
    case GPUOPT_CYCLE_COLLECT: collect_level(level, &step.sweep); break;
    case GPUOPT_CYCLE_INTERPOLATE: interpolate_level(level, &step.sweep); break;
    case GPUOPT_CYCLE_SCALE: EACH(n, level->lattice.unknown_count) y[n] *= (real)step.sweep.gain; break;
    case GPUOPT_CYCLE_DIRECT: solve_directly(&args->data, (const real *)step.sweep.b, y, shared); break;
    }
    gpuopt_team_sync();
  }
}
GPUOPT_DEFINE_TEAMS(tail, tail_args, tail_shared, take_steps)

static void run(gpuopt_queue *queue, const gpuopt_tail_data *data, int first, int end) {
  const tail_args args = {*data, first, end};
  tail(queue, 1, 0, args);
}

GPUOPT_TABLE gpuopt_tail_kernels GPUOPT_VARIANT(gpuopt_tail_table) = {run};
