#include "grid/mask.h"

#include "core/memory.h"
#include "grid/mesh_region.h"

#include <math.h>

static gpuopt_status scan(const gpuopt_space *space, const void *mask, const char *what, gpuopt_runs *cells) {
  enum { BATCH = 1 << 20 };
  gpuopt_context *ctx = space->device->ctx;
  const int64_t base = space->starts[space->comm->rank] * space->plane_size;
  double *values = gpuopt_host_allocate(ctx, space->count < BATCH ? space->count : BATCH, sizeof *values);
  gpuopt_status status = values ? GPUOPT_OK : GPUOPT_MEMORY;
  for (int64_t first = 0; first < space->count && !status; first += BATCH) {
    const int64_t count = space->count - first < BATCH ? space->count - first : BATCH;
    gpuopt_space_download(space, values, gpuopt_space_offset(space, mask, first), count);
    status = gpuopt_device_status(space->device);
    for (int64_t n = 0; n < count && !status;) {
      while (n < count && values[n] < 0.5) n++;
      const int64_t start = n;
      while (n < count && values[n] >= 0.5) n++;
      status = n < count && isnan(values[n])
                   ? gpuopt_fail(ctx, GPUOPT_INVALID, "%s is a mask that holds NaN", what)
                   : gpuopt_runs_append(ctx, cells, (gpuopt_run){base + first + start, n - start, 1});
    }
  }
  gpuopt_host_free(ctx, values);
  return status;
}

gpuopt_status gpuopt_mask_scan(gpuopt_grid *grid, const gpuopt_array *mask, const char *what,
                               gpuopt_runs *cells) {
  const gpuopt_array model = gpuopt_field_model(grid, GPUOPT_CELLS, 1);
  const gpuopt_space space = gpuopt_grid_space(grid, GPUOPT_CELLS, 1);
  gpuopt_array *field = NULL;
  gpuopt_status status = gpuopt_array_conform(mask, &model, what, &field);
  if (!status) status = gpuopt_comm_agree(grid->comm, scan(&space, field->data, what, cells));
  gpuopt_array_release(field);
  return status;
}

/* The nodes of each run's edge along x, `shift` nodes after the one at its first corner. */
static gpuopt_status edges(const gpuopt_grid *grid, const gpuopt_runs *cells, int64_t shift,
                           gpuopt_runs *nodes) {
  const int64_t width = grid->options.cells[0], rows = grid->options.cells[1];
  for (int64_t r = 0; r < cells->count; r++)
    for (int64_t start = cells->items[r].start, end = start + cells->items[r].count, count; start < end;
         start += count) {
      const int64_t i = start % width, row = start / width;
      count = width - i < end - start ? width - i : end - start;
      /* Runs meet only between ranks, so never inside a row, where their nodes would overlap. */
      const gpuopt_run edge = {shift + i + (width + 1) * (row + row / rows), count + 1, 1};
      if (gpuopt_runs_append(grid->object.ctx, nodes, edge)) return GPUOPT_MEMORY;
    }
  return GPUOPT_OK;
}

gpuopt_status gpuopt_mask_corners(const gpuopt_grid *grid, const gpuopt_runs *cells, gpuopt_runs *nodes) {
  if (grid->mesh) {
    const gpuopt_status status = gpuopt_mesh_lump(grid->mesh, cells, NULL, NULL, GPUOPT_CARRIER_CELLS, nodes);
    for (int64_t r = 0; r < nodes->count; r++) nodes->items[r].value = 1;
    return status;
  }
  const int64_t row = grid->options.cells[0] + 1, plane = row * (grid->options.cells[1] + 1);
  gpuopt_status status = GPUOPT_OK;
  for (int side = 0; side < 1 << (grid->options.dimension - 1) && !status; side++) {
    gpuopt_runs more = {0};
    status = edges(grid, cells, side % 2 * row + side / 2 * plane, &more);
    if (!status) status = gpuopt_runs_merge(grid->object.ctx, nodes, &more, false);
    gpuopt_runs_free(grid->object.ctx, &more);
  }
  return status;
}
