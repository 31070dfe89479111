#include "grid/mask.h"

#include "core/memory.h"
#include "grid/lumping.h"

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

gpuopt_status gpuopt_mask_corners(const gpuopt_grid *grid, const gpuopt_runs *cells, gpuopt_runs *nodes) {
  gpuopt_runs volumes = {0};
  gpuopt_status status = gpuopt_lump_volume(grid, cells, &volumes);
  for (const gpuopt_run *run = volumes.items; !status && run < volumes.items + volumes.count; run++)
    status = gpuopt_runs_append(grid->object.ctx, nodes, (gpuopt_run){run->start, run->count, 1});
  gpuopt_runs_free(grid->object.ctx, &volumes);
  return status;
}
