/* Sorts a mesh's cells into bins. Only bins with cells are kept, so no radius or grading makes them many. */
#include "solver/mesh_filter.h"

#include "core/memory.h"
#include "grid/mesh.h"

#include <math.h>

/* Along an axis, so that a bin's key fits in 63 bits. */
#define MAX_BINS 1048576.0
/* The cells that a cell looks at on average, and that all do. A radius must pass both limits. */
#define COSTLY_LOOKS 1e4
#define COSTLY_TOTAL 1e9
#define MAX_LOOKS 1e5
#define MAX_TOTAL 2e10

typedef struct entry {
  int64_t key;
  int cell;
} entry;

typedef struct sorter {
  const gpuopt_grid *grid;
  gpuopt_space space;
  double radius, width;
  int64_t
      strides[4]; /* of keys, which leave an empty bin at both ends of each axis; the last is their number */
  entry *entries;
  void *scratch; /* as large as `entries` */
} sorter;

/* In bins, from the mesh's lowest corner. */
static void find_centre(const sorter *self, int cell, double centre[3]) {
  gpuopt_mesh_point(self->grid->mesh, GPUOPT_CELLS, cell, centre);
  for (int axis = 0; axis < 3; axis++)
    centre[axis] =
        fmin(fmax(centre[axis] - self->grid->options.origin[axis], 0), self->grid->options.size[axis]) /
        self->width;
}

static void choose_bins(sorter *self) {
  const gpuopt_grid_options *box = &self->grid->options;
  self->width = self->radius;
  for (int axis = 0; axis < box->dimension; axis++)
    self->width = fmax(self->width, box->size[axis] / MAX_BINS);
  self->strides[0] = 1;
  for (int axis = 0; axis < 3; axis++)
    self->strides[axis + 1] =
        self->strides[axis] * (axis < box->dimension ? (int64_t)(box->size[axis] / self->width) + 3 : 1);
}

/* By radix, which keeps the mesh's order within a bin. */
static void sort_cells(sorter *self) {
  enum { BITS = 11, DIGITS = 1 << BITS };
  const int count = (int)self->space.count;
  for (int cell = 0; cell < count; cell++) {
    double centre[3];
    find_centre(self, cell, centre);
    self->entries[cell] = (entry){0, cell};
    for (int axis = 0; axis < self->grid->options.dimension; axis++)
      self->entries[cell].key += ((int64_t)centre[axis] + 1) * self->strides[axis];
  }
  for (int shift = 0; shift < 63 && self->strides[3] >> shift; shift += BITS) {
    entry *from = self->entries, *to = self->scratch;
    int starts[DIGITS + 1] = {0};
    for (int i = 0; i < count; i++) starts[(from[i].key >> shift) % DIGITS + 1]++;
    for (int digit = 0; digit < DIGITS; digit++) starts[digit + 1] += starts[digit];
    for (int i = 0; i < count; i++) to[starts[(from[i].key >> shift) % DIGITS]++] = from[i];
    self->entries = to, self->scratch = from;
  }
}

static gpuopt_status judge_work(const sorter *self, double total) {
  gpuopt_context *ctx = self->grid->object.ctx;
  const double looks = total / (double)self->space.count;
  if (looks > MAX_LOOKS && total > MAX_TOTAL)
    return gpuopt_fail(
        ctx, GPUOPT_INVALID,
        "filter: radius %g has each cell search %.0f others, and the limit is %.0f; the radius is in "
        "the mesh's units, in which a cell is about %g wide",
        self->radius, looks, MAX_LOOKS, self->grid->spacing[0]);
  if (looks > COSTLY_LOOKS && total > COSTLY_TOTAL)
    gpuopt_warn(ctx,
                "filter: radius %g has each cell search %.0f others, and is slow; a cell is about %g wide",
                self->radius, looks, self->grid->spacing[0]);
  return GPUOPT_OK;
}

static bool starts_bin(const entry *entries, int i) { return i == 0 || entries[i].key != entries[i - 1].key; }

/* Each end of each row only moves forward from bin to bin. Returns the cells in all cells' runs. */
static double list_runs(const sorter *self, int rows, int *runs) {
  const entry *entries = self->entries;
  int ends[18] = {0};
  int64_t total = 0, looks = 0;
  for (int i = 0; i < self->space.count; i++, total += looks) {
    if (!starts_bin(entries, i)) continue;
    looks = 0;
    for (int end = 0; end < 2 * rows; end++) {
      const int row = end / 2;
      const int64_t key = entries[i].key + (end % 2 ? 2 : -1) + (row % 3 - 1) * self->strides[1] +
                          (rows > 3 ? row / 3 - 1 : 0) * self->strides[2];
      while (ends[end] < self->space.count && entries[ends[end]].key < key) ends[end]++;
      *runs++ = ends[end];
      looks += end % 2 ? ends[end] : -ends[end];
    }
  }
  return (double)total;
}

static gpuopt_status place_bins(const sorter *self, gpuopt_bins *bins) {
  gpuopt_device *device = self->space.device;
  int *cells = self->scratch, *numbers = cells + bins->count, occupied = 0;
  for (int i = 0; i < bins->count; i++) {
    occupied += starts_bin(self->entries, i);
    cells[i] = self->entries[i].cell, numbers[i] = occupied - 1;
  }
  const size_t ends = (size_t)occupied * 2 * bins->rows;
  int *runs = gpuopt_host_allocate(device->ctx, ends, sizeof *runs);
  gpuopt_status status = runs ? judge_work(self, list_runs(self, bins->rows, runs)) : GPUOPT_MEMORY;
  if (!status) {
    bins->runs = gpuopt_block_place(device, runs, ends * sizeof *runs);
    if (bins->runs) bins->cells = gpuopt_block_place(device, cells, bins->count * sizeof *cells);
    if (bins->cells) bins->bins = gpuopt_block_place(device, numbers, bins->count * sizeof *numbers);
    if (!bins->bins) status = GPUOPT_MEMORY;
  }
  gpuopt_host_free(device->ctx, runs);
  return status;
}

static gpuopt_status place_centres(const sorter *self, gpuopt_bins *bins) {
  gpuopt_device *device = self->space.device;
  const size_t nbytes = gpuopt_space_nbytes(&self->space, bins->count);
  char *columns = gpuopt_host_allocate(device->ctx, 3, nbytes);
  if (!columns) return GPUOPT_MEMORY;
  for (int i = 0; i < bins->count; i++) {
    double centre[3];
    find_centre(self, self->entries[i].cell, centre);
    for (int axis = 0; axis < 3; axis++) {
      void *column = columns + axis * nbytes;
      if (self->space.dtype == GPUOPT_F32)
        ((uint32_t *)column)[i] = (uint32_t)(uint64_t)(centre[axis] * GPUOPT_BIN_STEPS);
      else
        ((double *)column)[i] = centre[axis] * GPUOPT_BIN_STEPS;
    }
  }
  for (int axis = 0; axis < 3; axis++)
    if (!(bins->centres[axis] = gpuopt_block_place(device, columns + axis * nbytes, nbytes))) break;
  gpuopt_host_free(device->ctx, columns);
  return bins->centres[2] ? GPUOPT_OK : GPUOPT_MEMORY;
}

/* Over the mean, so that the mesh's units cannot take it out of f32's range. */
static double volume_at(const sorter *self, int i) {
  const gpuopt_mesh *mesh = self->grid->mesh;
  return fmax(mesh->volumes[self->entries[i].cell] / mesh->volume * mesh->host.count, 1e-30);
}

static gpuopt_status place_weights(const sorter *self, gpuopt_bins *bins) {
  const gpuopt_space *space = &self->space;
  const size_t nbytes = gpuopt_space_nbytes(space, bins->count);
  double *values = self->scratch;
  bins->volumes = gpuopt_block_allocate(space->device, nbytes);
  if (!bins->volumes || !(bins->sums = gpuopt_block_allocate(space->device, nbytes))) return GPUOPT_MEMORY;
  for (int i = 0; i < bins->count; i++) values[i] = volume_at(self, i);
  gpuopt_space_upload(space, (void *)bins->volumes, values, bins->count);
  space->kernels->bins->add_weights(space->device->queue, bins);
  gpuopt_space_download(space, values, bins->sums, bins->count);
  const gpuopt_status status = gpuopt_device_status(space->device);
  int alone = 0;
  for (int i = 0; i < bins->count; i++) alone += values[i] < volume_at(self, i) * (1 + 1e-5);
  if (!status && alone > bins->count / 2)
    gpuopt_warn(space->device->ctx,
                "filter: radius %g reaches no neighbour from %d of %d cells, so designs will show "
                "checkerboards; use 1.5 cells or more, where a cell is about %g wide",
                self->radius, alone, bins->count, self->grid->spacing[0]);
  return status;
}

gpuopt_status gpuopt_mesh_filter_build(const gpuopt_grid *grid, gpuopt_filter_kind kind, double radius,
                                       gpuopt_bins *bins) {
  gpuopt_context *ctx = grid->object.ctx;
  const bool flat = grid->options.dimension == 2;
  sorter self = {.grid = grid, .space = gpuopt_grid_space(grid, GPUOPT_CELLS, 1), .radius = radius};
  choose_bins(&self);
  bins->count = (int)self.space.count;
  bins->rows = flat ? 3 : 9;
  bins->step = fmin(self.width / radius / GPUOPT_BIN_STEPS, 1e9); /* which keeps squares finite in f32 */
  /* Lowered to end at 0 on the radius, the round Gaussian then has the cone's variance. */
  bins->steepness = kind == GPUOPT_FILTER_CONE ? 0 : flat ? 1.126 : 0.978;
  self.entries = gpuopt_host_allocate(ctx, bins->count, sizeof(entry));
  self.scratch = self.entries ? gpuopt_host_allocate(ctx, bins->count, sizeof(entry)) : NULL;
  if (self.scratch) sort_cells(&self);
  gpuopt_status status = self.scratch ? place_bins(&self, bins) : GPUOPT_MEMORY;
  if (!status) status = place_centres(&self, bins);
  if (!status) status = place_weights(&self, bins);
  gpuopt_host_free(ctx, self.scratch);
  gpuopt_host_free(ctx, self.entries);
  return status;
}

void gpuopt_mesh_filter_free(gpuopt_device *device, const gpuopt_bins *bins) {
  const void *const blocks[] = {bins->cells,      bins->bins,       bins->runs,    bins->centres[0],
                                bins->centres[1], bins->centres[2], bins->volumes, bins->sums};
  for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) gpuopt_block_free(device, (void *)blocks[i]);
}

gpuopt_status gpuopt_mesh_filter_run(const gpuopt_space *cells, const gpuopt_bins *bins, bool transpose,
                                     const void *x, void *y) {
  gpuopt_device *device = cells->device;
  const size_t nbytes = gpuopt_space_nbytes(cells, cells->count);
  void *work[2] = {gpuopt_block_borrow(device, nbytes), NULL};
  if (work[0]) work[1] = gpuopt_block_borrow(device, nbytes);
  if (work[1]) cells->kernels->bins->filter(device->queue, bins, transpose, x, work, y);
  const gpuopt_status status = work[1] ? gpuopt_device_status(device) : GPUOPT_MEMORY;
  gpuopt_block_free(device, work[1]);
  gpuopt_block_free(device, work[0]);
  return status;
}
