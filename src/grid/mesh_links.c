/* A mesh's lists, on the host and on its device. */
#include "core/memory.h"
#include "grid/mesh.h"

static gpuopt_status list_slots(gpuopt_context *ctx, gpuopt_cells *host) {
  const int total = host->count * host->corners;
  int *starts = gpuopt_host_allocate(ctx, (size_t)host->node_count + 2, sizeof *starts);
  int *slots = gpuopt_host_allocate(ctx, total, sizeof *slots);
  host->starts = starts, host->slots = slots;
  if (!starts || !slots) return GPUOPT_MEMORY;
  for (int slot = 0; slot < total; slot++) starts[host->nodes[slot] + 2]++;
  for (int node = 0; node < host->node_count; node++) starts[node + 2] += starts[node + 1];
  for (int slot = 0; slot < total; slot++) slots[starts[host->nodes[slot] + 1]++] = slot;
  return GPUOPT_OK;
}

gpuopt_status gpuopt_mesh_link(gpuopt_mesh *mesh, gpuopt_device *device, gpuopt_cells host) {
  mesh->device = device;
  mesh->host = host;
  if (!host.points || !host.nodes || list_slots(device->ctx, &mesh->host)) return GPUOPT_MEMORY;
  gpuopt_cells *cells = &mesh->cells;
  *cells = host = mesh->host;
  if (device == gpuopt_device_host(device->ctx)) return GPUOPT_OK;
  const size_t nodes = host.node_count, slots_nbytes = sizeof(int) * host.count * host.corners;
  cells->points = gpuopt_block_place(device, host.points, 3 * sizeof(double) * nodes);
  cells->nodes = gpuopt_block_place(device, host.nodes, slots_nbytes);
  cells->starts = gpuopt_block_place(device, host.starts, sizeof(int) * (nodes + 1));
  cells->slots = gpuopt_block_place(device, host.slots, slots_nbytes);
  return cells->points && cells->nodes && cells->starts && cells->slots ? gpuopt_device_status(device)
                                                                        : GPUOPT_MEMORY;
}

gpuopt_status gpuopt_mesh_of_voxels(gpuopt_mesh *mesh, const gpuopt_grid *grid) {
  gpuopt_context *ctx = grid->object.ctx;
  const int dimension = grid->options.dimension, corners = 1 << dimension;
  const int64_t *counts = grid->options.cells, plane = gpuopt_grid_plane_nodes(grid);
  const int64_t node_count = plane * (counts[dimension - 1] + 1), count = counts[0] * counts[1] * counts[2];
  if (node_count > GPUOPT_MESH_MAX_NODES)
    return gpuopt_fail(ctx, GPUOPT_UNSUPPORTED, "multigrid: the algebraic kind takes at most %d nodes",
                       GPUOPT_MESH_MAX_NODES);
  double *points = gpuopt_host_allocate(ctx, node_count, 3 * sizeof *points);
  int *nodes = gpuopt_host_allocate(ctx, count, corners * sizeof *nodes);
  for (int64_t node = 0; points && node < node_count; node++)
    gpuopt_grid_node_position(grid, node, points + 3 * node);
  for (int64_t cell = 0; nodes && cell < count; cell++) {
    const int64_t row = cell / counts[0], first = cell + row + row / counts[1] * (counts[0] + 1);
    for (int corner = 0; corner < corners; corner++)
      nodes[cell * corners + corner] =
          (int)(first + (corner & 1) + (corner >> 1 & 1) * (counts[0] + 1) + (corner >> 2) * plane);
  }
  return gpuopt_mesh_link(
      mesh, grid->device,
      (gpuopt_cells){dimension, corners, (int)count, (int)node_count, points, .nodes = nodes});
}

void gpuopt_mesh_free(gpuopt_mesh *mesh) {
  if (!mesh->device) return;
  gpuopt_context *ctx = mesh->device->ctx;
  const void *lists[][2] = {{mesh->host.points, mesh->cells.points},
                            {mesh->host.nodes, mesh->cells.nodes},
                            {mesh->host.starts, mesh->cells.starts},
                            {mesh->host.slots, mesh->cells.slots},
                            {mesh->volumes, mesh->shares}};
  for (int i = 0; i < 5; i++) {
    if (lists[i][1] != lists[i][0]) gpuopt_block_free(mesh->device, (void *)lists[i][1]);
    gpuopt_host_free(ctx, (void *)lists[i][0]);
  }
  for (gpuopt_named_set *set = mesh->sets; set && set < mesh->sets + mesh->set_count; set++) {
    gpuopt_host_free(ctx, set->name);
    gpuopt_host_free(ctx, set->faces);
    gpuopt_runs_free(ctx, &set->nodes);
    gpuopt_runs_free(ctx, &set->cells);
  }
  gpuopt_host_free(ctx, mesh->sets);
  gpuopt_host_free(ctx, mesh->by_name);
  *mesh = (gpuopt_mesh){0};
}
