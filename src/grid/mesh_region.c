#include "grid/mesh_region.h"

#include <math.h>
#include <stdio.h>

const gpuopt_named_set *gpuopt_mesh_set_of(const gpuopt_grid *grid, const gpuopt_region *region) {
  if (!grid->mesh || region->kind != GPUOPT_REGION_SET || !region->set) return NULL;
  return gpuopt_mesh_find_set(grid->mesh, region->set);
}

static gpuopt_status select_set(const gpuopt_grid *grid, const gpuopt_region *region,
                                gpuopt_location location, const char *what, gpuopt_runs *points) {
  gpuopt_context *ctx = grid->object.ctx;
  const gpuopt_named_set *set = gpuopt_mesh_set_of(grid, region);
  if (!set) {
    char names[400] = "none";
    for (int i = 0, length = 0; i < grid->mesh->set_count && length < 300; i++)
      length += snprintf(names + length, sizeof names - length, "%s\"%.80s\"", i > 0 ? ", " : "",
                         grid->mesh->sets[i].name);
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s is \"%.80s\", but the mesh has no such set; it has %s", what,
                       region->set ? region->set : "", names);
  }
  const gpuopt_runs *own = location == GPUOPT_NODES ? &set->nodes : &set->cells;
  if (own->count > 0) return gpuopt_runs_merge(ctx, points, own, false);
  return gpuopt_fail(ctx, GPUOPT_INVALID, "%s is the set \"%.80s\", which has no %s", what, set->name,
                     location == GPUOPT_NODES ? "node of a cell" : "cells");
}

double gpuopt_mesh_slack(const gpuopt_grid *grid) {
  double furthest = 0;
  for (int axis = 0; axis < grid->options.dimension; axis++)
    furthest = fmax(furthest, fabs(grid->options.origin[axis]) + grid->options.size[axis]);
  return fmin(fmax(1e-6 * grid->spacing[0], 2e-7 * furthest), 1e-3 * grid->spacing[0]);
}

gpuopt_status gpuopt_mesh_points_where(const gpuopt_mesh *mesh, gpuopt_location location,
                                       gpuopt_point_test *holds, void *user, gpuopt_runs *points) {
  const bool nodes = location == GPUOPT_NODES;
  for (int64_t i = 0; i < (nodes ? mesh->host.node_count : mesh->host.count); i++) {
    double point[3];
    gpuopt_mesh_point(mesh, location, i, point);
    if ((!nodes || gpuopt_mesh_uses_node(mesh, i)) && holds(user, i, point) &&
        gpuopt_runs_append(mesh->device->ctx, points, (gpuopt_run){i, 1, 1}))
      return GPUOPT_MEMORY;
  }
  return GPUOPT_OK;
}

static bool anywhere(void *user, int64_t index, const double point[3]) {
  (void)user, (void)index, (void)point;
  return true;
}

gpuopt_status gpuopt_mesh_drop_unused(const gpuopt_mesh *mesh, gpuopt_runs *nodes) {
  gpuopt_runs used = {0};
  gpuopt_status status = gpuopt_mesh_points_where(mesh, GPUOPT_NODES, anywhere, NULL, &used);
  if (!status) status = gpuopt_runs_keep(mesh->device->ctx, nodes, &used);
  gpuopt_runs_free(mesh->device->ctx, &used);
  return status;
}

static bool in_box(void *user, int64_t index, const double point[3]) {
  (void)index;
  const gpuopt_region *box = user;
  for (int axis = 0; axis < 3; axis++)
    if (box->bounded[axis] && !(point[axis] >= box->lower[axis] && point[axis] <= box->upper[axis]))
      return false;
  return true;
}

gpuopt_status gpuopt_mesh_select(const gpuopt_grid *grid, const gpuopt_region *region,
                                 gpuopt_location location, const char *what, gpuopt_runs *points) {
  if (region->kind == GPUOPT_REGION_SET) return select_set(grid, region, location, what, points);
  gpuopt_region box = *region;
  for (int axis = 0; axis < 3; axis++)
    box.lower[axis] -= gpuopt_mesh_slack(grid), box.upper[axis] += gpuopt_mesh_slack(grid);
  const gpuopt_status status = gpuopt_mesh_points_where(grid->mesh, location, in_box, &box, points);
  if (status || points->count > 0) return status;
  const double *origin = grid->options.origin, *size = grid->options.size;
  return gpuopt_fail(
      grid->object.ctx, GPUOPT_INVALID,
      "%s is empty: the box holds no %s; the mesh runs from (%.9g, %.9g, %.9g) to (%.9g, %.9g, %.9g)", what,
      location == GPUOPT_NODES ? "node" : "cell centre", origin[0], origin[1], origin[2], origin[0] + size[0],
      origin[1] + size[1], grid->options.dimension == 3 ? origin[2] + size[2] : 0);
}
