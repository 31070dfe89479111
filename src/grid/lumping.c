/* A cell or face is known by the node at its first corner, so its other corners are shifts of a list. */
#include "grid/lumping.h"

#include "grid/mesh_region.h"

static int64_t corner_offset(const gpuopt_grid *grid, int corner) {
  const int64_t row = grid->options.cells[0] + 1, plane = row * (grid->options.cells[1] + 1);
  return (corner & 1) + (corner >> 1 & 1) * row + (corner >> 2) * plane;
}

static gpuopt_status first_corners(const gpuopt_grid *grid, const gpuopt_runs *cells, gpuopt_runs *nodes) {
  const int64_t width = grid->options.cells[0], rows = grid->options.cells[1];
  for (int64_t r = 0; r < cells->count; r++)
    for (int64_t start = cells->items[r].start, end = start + cells->items[r].count, count; start < end;
         start += count) {
      const int64_t i = start % width, row = start / width;
      count = width - i < end - start ? width - i : end - start;
      if (gpuopt_runs_append(grid->object.ctx, nodes,
                             (gpuopt_run){i + (width + 1) * (row + row / rows), count, 1}))
        return GPUOPT_MEMORY;
    }
  return GPUOPT_OK;
}

/* Adds `from`, moved by `shift` and times `factor`, to `sum`; or with a factor of 0 keeps only what it
 * covers. */
static gpuopt_status lay_shifted(gpuopt_context *ctx, const gpuopt_runs *from, int64_t shift, double factor,
                                 gpuopt_runs *sum) {
  gpuopt_runs moved = {0};
  gpuopt_status status = GPUOPT_OK;
  for (int64_t r = 0; r < from->count && !status; r++) {
    const gpuopt_run run = from->items[r];
    status = gpuopt_runs_append(ctx, &moved, (gpuopt_run){run.start + shift, run.count, factor * run.value});
  }
  if (!status)
    status = factor == 0 ? gpuopt_runs_keep(ctx, sum, &moved) : gpuopt_runs_merge(ctx, sum, &moved, true);
  gpuopt_runs_free(ctx, &moved);
  return status;
}

/* Shares out boxes that span the set `axes`, from their first corners to all of them. */
static gpuopt_status share_out(const gpuopt_grid *grid, int axes, gpuopt_runs *nodes) {
  gpuopt_status status = GPUOPT_OK;
  for (int axis = 0; axis < grid->options.dimension && !status; axis++) {
    if (!(axes >> axis & 1)) continue;
    for (int64_t r = 0; r < nodes->count; r++) nodes->items[r].value *= grid->spacing[axis] / 2;
    status = lay_shifted(grid->object.ctx, nodes, corner_offset(grid, 1 << axis), 1, nodes);
  }
  return status;
}

gpuopt_status gpuopt_lump_volume(const gpuopt_grid *grid, const gpuopt_runs *cells, gpuopt_runs *nodes) {
  if (grid->mesh) return gpuopt_mesh_lump(grid->mesh, cells, NULL, NULL, GPUOPT_CARRIER_CELLS, nodes);
  const gpuopt_status status = first_corners(grid, cells, nodes);
  return status ? status : share_out(grid, 7, nodes);
}

/* The faces across `axis` that have a cell on one side only. */
static gpuopt_status outer_faces(const gpuopt_grid *grid, const gpuopt_runs *cells, int axis,
                                 gpuopt_runs *faces) {
  gpuopt_status status = first_corners(grid, cells, faces);
  if (!status) status = lay_shifted(grid->object.ctx, faces, corner_offset(grid, 1 << axis), -1, faces);
  int64_t kept = 0;
  for (int64_t r = 0; r < faces->count; r++)
    if (faces->items[r].value != 0)
      faces->items[kept++] = (gpuopt_run){faces->items[r].start, faces->items[r].count, 1};
  faces->count = kept;
  return status;
}

gpuopt_status gpuopt_lump_surface(const gpuopt_grid *grid, const gpuopt_runs *cells,
                                  const gpuopt_region *where, const gpuopt_runs *selected,
                                  gpuopt_runs *nodes) {
  if (grid->mesh)
    return gpuopt_mesh_lump(grid->mesh, cells, selected, gpuopt_mesh_set_of(grid, where),
                            GPUOPT_CARRIER_SURFACE, nodes);
  gpuopt_context *ctx = grid->object.ctx;
  gpuopt_status status = GPUOPT_OK;
  for (int axis = 0; axis < grid->options.dimension && !status; axis++) {
    gpuopt_runs faces = {0};
    status = outer_faces(grid, cells, axis, &faces);
    for (int corner = 0; corner < 1 << grid->options.dimension && !status; corner++)
      if (!(corner >> axis & 1)) status = lay_shifted(ctx, selected, -corner_offset(grid, corner), 0, &faces);
    if (!status) status = share_out(grid, 7 ^ 1 << axis, &faces);
    if (!status) status = gpuopt_runs_merge(ctx, nodes, &faces, true);
    gpuopt_runs_free(ctx, &faces);
  }
  return status;
}
