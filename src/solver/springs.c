#include "solver/springs.h"

#include "core/memory.h"
#include "grid/lattice.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The coarse unknowns that a fine one is interpolated from. */
typedef struct family {
  int count;
  gpuopt_unknown parents[8];
  int64_t indices[8];
  double weights[8];
} family;

static void find_parents(const gpuopt_transfer *transfer, gpuopt_unknown child, family *found) {
  gpuopt_span spans[3];
  for (int axis = 0; axis < 3; axis++)
    spans[axis] = gpuopt_node_parents(&transfer->axes[axis], child.node[axis]);
  found->count = 0;
  for (int k = 0; spans[2].weights[k] != 0; k++)
    for (int j = 0; spans[1].weights[j] != 0; j++)
      for (int i = 0; spans[0].weights[i] != 0; i++) {
        const gpuopt_unknown parent = {{spans[0].first + i, spans[1].first + j, spans[2].first + k},
                                       child.component};
        found->parents[found->count] = parent;
        found->indices[found->count] = gpuopt_unknown_index(&transfer->coarse, parent);
        found->weights[found->count++] = spans[0].weights[i] * spans[1].weights[j] * spans[2].weights[k];
      }
}

static void parents_of(const gpuopt_transfer *transfer, int64_t index, family *found) {
  find_parents(transfer, gpuopt_unknown_at(&transfer->fine, index), found);
}

#define FOR_EACH_INDEX(index, runs)                                                                          \
  for (int64_t run = 0; run < (runs)->count; run++)                                                          \
    for (int64_t index = (runs)->items[run].start, end = (index) + (runs)->items[run].count; (index) < end;  \
         (index)++)

gpuopt_status gpuopt_supports_coarsen(gpuopt_context *ctx, const gpuopt_transfer *transfer,
                                      const gpuopt_runs *fixed, gpuopt_runs *coarse_fixed,
                                      gpuopt_runs *leaks) {
  family found;
  int64_t hints[8] = {0};
  FOR_EACH_INDEX(index, fixed) {
    parents_of(transfer, index, &found);
    if (found.count == 1 && gpuopt_runs_append(ctx, coarse_fixed, (gpuopt_run){found.indices[0], 1, 0}))
      return GPUOPT_MEMORY;
  }
  FOR_EACH_INDEX(index, fixed) {
    parents_of(transfer, index, &found);
    int held = 0;
    while (held < found.count && gpuopt_runs_contain(coarse_fixed, found.indices[held], &hints[held])) held++;
    if (held < found.count && gpuopt_runs_append(ctx, leaks, (gpuopt_run){index, 1, 0})) return GPUOPT_MEMORY;
  }
  return GPUOPT_OK;
}

static int compare_indices(const void *first, const void *second) {
  const int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
  return (a > b) - (a < b);
}

static void list_parents(gpuopt_springs *springs, const gpuopt_transfer *transfer, int64_t index) {
  family found;
  parents_of(transfer, index, &found);
  for (int p = 0; p < found.count; p++) springs->unknowns[springs->count++] = found.indices[p];
}

/* The rows are the free parents of the leaks and of the rows above. */
static gpuopt_status find_rows(gpuopt_context *ctx, gpuopt_springs *springs, const gpuopt_runs *fixed,
                               const gpuopt_spring_sources *sources) {
  springs->unknowns = gpuopt_host_allocate(ctx, gpuopt_runs_size(sources->leaks) + sources->springs->count,
                                           8 * sizeof(int64_t));
  if (!springs->unknowns) return GPUOPT_MEMORY;
  FOR_EACH_INDEX(index, sources->leaks) { list_parents(springs, sources->transfer, index); }
  for (int64_t row = 0; row < sources->springs->count; row++)
    list_parents(springs, sources->transfer, sources->springs->unknowns[row]);
  qsort(springs->unknowns, springs->count, sizeof(int64_t), compare_indices);
  int64_t kept = 0, hint = 0;
  for (int64_t row = 0; row < springs->count; row++) {
    const int64_t index = springs->unknowns[row];
    if ((kept == 0 || springs->unknowns[kept - 1] != index) && !gpuopt_runs_contain(fixed, index, &hint))
      springs->unknowns[kept++] = index;
  }
  springs->count = kept;
  int64_t *shrunk = gpuopt_host_resize(ctx, springs->unknowns, kept, sizeof(int64_t));
  if (shrunk) springs->unknowns = shrunk;
  return shrunk ? GPUOPT_OK : GPUOPT_MEMORY;
}

static gpuopt_status place_owned_rows(gpuopt_springs *springs) {
  const gpuopt_space *space = &springs->space;
  gpuopt_device *device = space->device;
  const int64_t first = space->starts[space->comm->rank] * space->plane_size;
  gpuopt_spring_rows *owned = &springs->owned;
  for (int64_t row = 0; row < springs->count; row++) {
    springs->first_owned += springs->unknowns[row] < first;
    owned->count += springs->unknowns[row] >= first && springs->unknowns[row] < first + space->count;
  }
  if (owned->count == 0) return GPUOPT_OK;
  int64_t *offsets = gpuopt_host_allocate(device->ctx, owned->count, sizeof *offsets);
  owned->unknowns = gpuopt_block_allocate(device, owned->count * sizeof *offsets);
  owned->values = gpuopt_block_allocate(device, gpuopt_space_nbytes(space, owned->count * GPUOPT_SPRING_ROW));
  const bool allocated = offsets && owned->unknowns && owned->values;
  for (int64_t row = 0; allocated && row < owned->count; row++)
    offsets[row] = springs->unknowns[springs->first_owned + row] - first;
  if (allocated)
    device->backend->upload(device->queue, (void *)owned->unknowns, offsets, owned->count * sizeof *offsets);
  gpuopt_host_free(device->ctx, offsets);
  return allocated ? GPUOPT_OK : GPUOPT_MEMORY;
}

gpuopt_status gpuopt_springs_init(gpuopt_springs *springs, const gpuopt_space *space,
                                  const gpuopt_runs *fixed, const gpuopt_spring_sources *sources) {
  gpuopt_context *ctx = space->device->ctx;
  *springs = (gpuopt_springs){.space = *space};
  const gpuopt_status status = find_rows(ctx, springs, fixed, sources);
  if (status) return status;
  springs->values = gpuopt_host_allocate(ctx, springs->count, sizeof *springs->values);
  return springs->values ? place_owned_rows(springs) : GPUOPT_MEMORY;
}

void gpuopt_springs_free(gpuopt_springs *springs) {
  gpuopt_device *device = springs->space.device;
  if (!device) return;
  gpuopt_host_free(device->ctx, springs->unknowns);
  gpuopt_host_free(device->ctx, springs->values);
  gpuopt_block_free(device, (void *)springs->owned.unknowns);
  gpuopt_block_free(device, (void *)springs->owned.values);
}

/* Adds P^T (one fine row) P. The row's entries are `values`, by neighbour. */
static void add_fine_row(gpuopt_springs *springs, const gpuopt_transfer *transfer, int64_t index,
                         const double values[GPUOPT_NEIGHBOURS]) {
  const gpuopt_unknown unknown = gpuopt_unknown_at(&transfer->fine, index);
  family rows, columns;
  double *targets[8];
  find_parents(transfer, unknown, &rows);
  for (int r = 0; r < rows.count; r++) {
    const int64_t *row =
        bsearch(&rows.indices[r], springs->unknowns, springs->count, sizeof *row, compare_indices);
    targets[r] = row ? springs->values[row - springs->unknowns] : NULL;
  }
  for (int n = 0; n < GPUOPT_NEIGHBOURS; n++) {
    if (values[n] == 0) continue;
    gpuopt_unknown neighbour = unknown;
    for (int axis = 0, rest = n; axis < 3; axis++, rest /= 3) neighbour.node[axis] += rest % 3 - 1;
    find_parents(transfer, neighbour, &columns);
    for (int r = 0; r < rows.count; r++)
      for (int c = 0; targets[r] && c < columns.count; c++) {
        const int *from = rows.parents[r].node, *to = columns.parents[c].node;
        targets[r][GPUOPT_NEIGHBOURS / 2 + (to[0] - from[0]) + 3 * (to[1] - from[1]) +
                   9 * (to[2] - from[2])] += rows.weights[r] * values[n] * columns.weights[c];
      }
  }
}

/* Fixed unknowns have no rows, so they lose their columns too. */
static void drop_fixed_columns(gpuopt_springs *springs, const gpuopt_lattice *lattice) {
  for (int n = 0; n < GPUOPT_NEIGHBOURS; n++)
    for (int64_t row = 0, found = 0; row < springs->count; row++) {
      const int64_t column = springs->unknowns[row] + gpuopt_neighbour_offset(lattice->node_stride, n);
      while (found + 1 < springs->count && springs->unknowns[found] < column) found++;
      if (springs->unknowns[found] != column) springs->values[row][n] = 0;
    }
}

static gpuopt_status upload_owned_rows(gpuopt_springs *springs, double bound) {
  gpuopt_context *ctx = springs->space.device->ctx;
  double(*rows)[GPUOPT_SPRING_ROW] = gpuopt_host_allocate(ctx, springs->owned.count, sizeof *rows);
  if (!rows) return GPUOPT_MEMORY;
  for (int64_t row = 0; row < springs->owned.count; row++) {
    const double *values = springs->values[springs->first_owned + row];
    double sum = 0; /* no entry is negative, so S is at most the diagonal matrix of its row sums */
    for (int n = 0; n < GPUOPT_NEIGHBOURS; n++) sum += rows[row][n] = values[n];
    rows[row][GPUOPT_NEIGHBOURS] = fmax(values[GPUOPT_NEIGHBOURS / 2], sum / bound);
  }
  gpuopt_space_upload(&springs->space, (void *)springs->owned.values, (double *)rows,
                      springs->owned.count * GPUOPT_SPRING_ROW);
  gpuopt_host_free(ctx, rows);
  return GPUOPT_OK;
}

gpuopt_status gpuopt_springs_of_diagonal(gpuopt_springs *springs, const gpuopt_space *space,
                                         const gpuopt_runs *fixed, const gpuopt_runs *diagonal) {
  gpuopt_context *ctx = space->device->ctx;
  const int64_t most = gpuopt_runs_size(diagonal);
  int64_t hint = 0;
  if (most == 0) return GPUOPT_OK;
  *springs = (gpuopt_springs){.space = *space, .constant = true};
  springs->unknowns = gpuopt_host_allocate(ctx, most, sizeof *springs->unknowns);
  springs->values = gpuopt_host_allocate(ctx, most, sizeof *springs->values);
  if (!springs->unknowns || !springs->values) return GPUOPT_MEMORY;
  FOR_EACH_INDEX(index, diagonal) {
    if (gpuopt_runs_contain(fixed, index, &hint)) continue;
    springs->values[springs->count][GPUOPT_NEIGHBOURS / 2] = diagonal->items[run].value;
    springs->unknowns[springs->count++] = index;
  }
  const gpuopt_status status = place_owned_rows(springs);
  return status ? status : upload_owned_rows(springs, 1);
}

gpuopt_status gpuopt_springs_update(gpuopt_springs *springs, const gpuopt_spring_sources *sources,
                                    const double *diagonal, double bound) {
  double values[GPUOPT_NEIGHBOURS] = {0};
  if (springs->count == 0) return GPUOPT_OK;
  memset(springs->values, 0, springs->count * sizeof *springs->values);
  FOR_EACH_INDEX(index, sources->leaks) {
    values[GPUOPT_NEIGHBOURS / 2] = *diagonal++;
    add_fine_row(springs, sources->transfer, index, values);
  }
  for (int64_t row = 0; row < sources->springs->count; row++)
    add_fine_row(springs, sources->transfer, sources->springs->unknowns[row], sources->springs->values[row]);
  drop_fixed_columns(springs, &sources->transfer->coarse);
  return upload_owned_rows(springs, bound);
}
