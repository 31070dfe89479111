#include "topopt/domain.h"

#include "grid/mask.h"

gpuopt_status gpuopt_domain_init(gpuopt_domain *self, gpuopt_grid *grid, const gpuopt_region *region) {
  *self = (gpuopt_domain){.grid = grid};
  const gpuopt_status status =
      gpuopt_region_select(grid, region, GPUOPT_CELLS, false, "topopt.problem: domain", &self->cells);
  return status ? status
                : gpuopt_comm_agree(grid->comm, gpuopt_mask_corners(grid, &self->cells, &self->nodes));
}

void gpuopt_domain_free(gpuopt_domain *self) {
  if (!self->grid) return;
  gpuopt_runs_free(self->grid->object.ctx, &self->cells);
  gpuopt_runs_free(self->grid->object.ctx, &self->nodes);
}

static gpuopt_status refuse_if_empty(const gpuopt_domain *self, gpuopt_status status, const char *what,
                                     const gpuopt_runs *nodes) {
  if (status || nodes->count > 0) return status;
  return gpuopt_fail(self->grid->object.ctx, GPUOPT_INVALID, "%s selects nothing on the domain", what);
}

gpuopt_status gpuopt_domain_check_touched(const gpuopt_domain *self, const char *what,
                                          const gpuopt_runs *nodes) {
  gpuopt_context *ctx = self->grid->object.ctx;
  gpuopt_runs copy = {0};
  gpuopt_status status = gpuopt_runs_merge(ctx, &copy, nodes, false);
  if (!status) status = gpuopt_domain_confine(self, false, what, &copy);
  gpuopt_runs_free(ctx, &copy);
  return status;
}

/* The edges, faces or cells of the box from `low` to `high` that meet at a node and lie on the domain. Along
 * an axis where the box is flat, the cells on its two sides share one. */
static int parts_around(const gpuopt_domain *self, const int64_t low[3], const int64_t high[3], int64_t node,
                        int64_t hints[8]) {
  const gpuopt_grid_options *grid = &self->grid->options;
  int64_t at[3];
  unsigned parts = 0;
  gpuopt_grid_node_indices(self->grid, 1, node, at);
  for (int corner = 0; corner < 1 << grid->dimension; corner++) {
    int64_t cell = 0;
    int part = 0;
    bool exists = true;
    for (int axis = grid->dimension - 1; axis >= 0; axis--) {
      const int64_t i = at[axis] - (corner >> axis & 1);
      const bool flat = low[axis] == high[axis];
      exists = exists && (flat ? i >= 0 && i < grid->cells[axis] : i >= low[axis] && i < high[axis]);
      if (!flat) part |= corner & 1 << axis;
      cell = cell * grid->cells[axis] + i;
    }
    if (exists && gpuopt_runs_contain(&self->cells, cell, &hints[corner])) parts |= 1U << part;
  }
  return __builtin_popcount(parts);
}

gpuopt_status gpuopt_domain_confine(const gpuopt_domain *self, bool box, const char *what,
                                    gpuopt_runs *nodes) {
  gpuopt_context *ctx = self->grid->object.ctx;
  const gpuopt_run last = nodes->items[nodes->count - 1];
  int64_t low[3], high[3], hints[8] = {0};
  gpuopt_grid_node_indices(self->grid, 1, nodes->items->start, low);
  gpuopt_grid_node_indices(self->grid, 1, last.start + last.count - 1, high);
  gpuopt_status status = gpuopt_runs_keep(ctx, nodes, &self->nodes);
  if (status || !box) return refuse_if_empty(self, status, what, nodes);
  gpuopt_runs weighted = {0};
  for (int64_t r = 0; r < nodes->count; r++)
    for (int64_t node = nodes->items[r].start, end = node + nodes->items[r].count; node < end && !status;
         node++) {
      const int parts = parts_around(self, low, high, node, hints);
      if (parts > 0) status = gpuopt_runs_append(ctx, &weighted, (gpuopt_run){node, 1, parts});
    }
  gpuopt_runs_free(ctx, nodes);
  *nodes = weighted;
  return refuse_if_empty(self, status, what, nodes);
}

gpuopt_status gpuopt_domain_void_outside(const gpuopt_domain *self, gpuopt_runs *passive) {
  gpuopt_context *ctx = self->grid->object.ctx;
  const gpuopt_runs *inside = &self->cells;
  const int64_t *counts = self->grid->options.cells, cells = counts[0] * counts[1] * counts[2];
  gpuopt_runs outside = {0};
  gpuopt_status status = GPUOPT_OK;
  for (int64_t r = 0; r <= inside->count && !status; r++) {
    const int64_t start = r > 0 ? inside->items[r - 1].start + inside->items[r - 1].count : 0;
    const int64_t end = r < inside->count ? inside->items[r].start : cells;
    status = gpuopt_runs_append(ctx, &outside, (gpuopt_run){start, end - start, 0});
  }
  if (!status) status = gpuopt_runs_merge(ctx, passive, &outside, false);
  gpuopt_runs_free(ctx, &outside);
  return status;
}
