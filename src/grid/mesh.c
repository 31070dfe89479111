/* Making and describing meshes. */
#include "grid/mesh.h"

#include "core/array_internal.h"
#include "core/memory.h"
#include "expr/digest.h"

#include <math.h>
#include <string.h>

/* Between a box's corners by bits and in turn around its faces, either way. */
static const int turned[8] = {0, 1, 3, 2, 4, 5, 7, 6};
/* The corner of a simplex that each corner of a box takes. */
static const int collapsed[8] = {0, 1, 2, 2, 3, 3, 3, 3};

static gpuopt_status check_options(gpuopt_context *ctx, const gpuopt_mesh_options *options) {
  const int dimension = options->dimension, corners = options->corners;
  if (gpuopt_comm_ranks(ctx) > 1 && !options->placement.self)
    return gpuopt_fail(
        ctx, GPUOPT_UNSUPPORTED,
        "mesh: a mesh cannot be split over %d ranks; run on one, or give each its own with comm = \"self\"",
        gpuopt_comm_ranks(ctx));
  if ((dimension != 2 && dimension != 3) || (corners != dimension + 1 && corners != 1 << dimension))
    return gpuopt_fail(
        ctx, GPUOPT_INVALID,
        "mesh: nodes have %d coordinates and cells %d nodes; use 3 or 4 nodes in 2D, and 4 or 8 in 3D",
        dimension, corners);
  if (options->node_count < 1 || options->node_count > GPUOPT_MESH_MAX_NODES || options->cell_count < 1 ||
      options->cell_count > GPUOPT_MESH_MAX_CELLS)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "mesh: there are %lld nodes and %lld cells; use 1 to %d nodes and 1 to %d cells",
                       (long long)options->node_count, (long long)options->cell_count, GPUOPT_MESH_MAX_NODES,
                       GPUOPT_MESH_MAX_CELLS);
  for (int64_t i = 0; i < options->node_count * dimension; i++)
    if (!(fabs(options->coordinates[i]) <= 1e30))
      return gpuopt_fail(ctx, GPUOPT_INVALID,
                         "mesh: node %lld has the coordinate %g; it must be finite, and at most 1e30",
                         (long long)(i / dimension) + 1, options->coordinates[i]);
  return gpuopt_dtype_check(ctx, options->placement.dtype, "mesh");
}

static long long number_of(const gpuopt_mesh_options *options, int64_t cell) {
  return options->cell_numbers ? options->cell_numbers[cell] : cell + 1;
}

static gpuopt_status take_cells(gpuopt_context *ctx, const gpuopt_mesh_options *options, int *nodes) {
  const int corners = options->corners, least = options->dimension + 1;
  for (int64_t cell = 0; cell < options->cell_count; cell++) {
    const int64_t *given = options->cells + cell * corners;
    bool simplex = true;
    for (int corner = least; corner < corners; corner++) simplex &= given[corner] == -1;
    for (int corner = 0; corner < corners; corner++) {
      const int64_t node = given[corners == least ? corner : (simplex ? collapsed : turned)[corner]];
      if (node < 0 || node >= options->node_count)
        return gpuopt_fail(ctx, GPUOPT_INVALID,
                           "mesh: element %lld has node %.0f, but the nodes are 1 to %lld",
                           number_of(options, cell), (double)node + 1, (long long)options->node_count);
      nodes[cell * corners + corner] = (int)node;
    }
  }
  return GPUOPT_OK;
}

/* Mirrors every cell of a 2D mesh, if all are clockwise. */
static void orient(const gpuopt_cells *host, int *nodes) {
  double x[8][3], gradients[3][8];
  for (int cell = 0; cell < host->count; cell++) {
    gpuopt_cell_corners(host->corners, host, cell, x);
    if (!(gpuopt_cell_gradients(2, host->corners, x, GPUOPT_CELL_CENTRE, gradients) < 0)) return;
  }
  for (int cell = 0; cell < host->count; cell++, nodes += host->corners) {
    const int first = nodes[0];
    nodes[0] = nodes[1], nodes[1] = first;
    if (host->corners == 3) continue;
    const int third = nodes[2];
    nodes[2] = nodes[3], nodes[3] = third;
  }
}

static gpuopt_status measure(gpuopt_mesh *mesh, const gpuopt_mesh_options *options) {
  const gpuopt_cells *host = &mesh->host;
  mesh->volumes = gpuopt_host_allocate(mesh->device->ctx, host->count, sizeof *mesh->volumes);
  if (!mesh->volumes) return GPUOPT_MEMORY;
  for (int cell = 0; cell < host->count; cell++) {
    double shares[8], x[8][3], reach = 0;
    const double least = GPUOPT_BY_SHAPE(host, gpuopt_cell_shares, host, cell, shares);
    gpuopt_cell_corners(host->corners, host, cell, x);
    for (int corner = 0; corner < host->corners; corner++) {
      mesh->volumes[cell] += shares[corner];
      for (int c = 0; c < 3; c++) reach = fabs(x[corner][c]) > reach ? fabs(x[corner][c]) : reach;
    }
    const double negligible = 1e-13 * reach * reach * (host->dimension == 3 ? reach : 1);
    if (!(least > negligible && reach > 1e-30))
      return gpuopt_fail(mesh->device->ctx, GPUOPT_INVALID, "mesh: element %lld is %s",
                         number_of(options, cell),
                         least < -negligible ? "inverted or twisted; check the order of its nodes"
                                             : "flat; check the places of its nodes");
    mesh->volume += mesh->volumes[cell];
  }
  return GPUOPT_OK;
}

static gpuopt_status place_shares(gpuopt_grid *grid) {
  gpuopt_mesh *mesh = grid->mesh;
  const gpuopt_space cells = gpuopt_grid_space(grid, GPUOPT_CELLS, 1);
  double *shares = gpuopt_host_allocate(grid->object.ctx, cells.count, sizeof *shares);
  mesh->shares = shares ? gpuopt_vector_allocate(&cells) : NULL;
  for (int64_t cell = 0; mesh->shares && cell < cells.count; cell++)
    shares[cell] = mesh->volumes[cell] / mesh->volume;
  if (mesh->shares) gpuopt_space_upload(&cells, mesh->shares, shares, cells.count);
  gpuopt_host_free(grid->object.ctx, shares);
  return mesh->shares ? gpuopt_device_status(grid->device) : GPUOPT_MEMORY;
}

static void find_extent(gpuopt_grid *grid) {
  const gpuopt_cells *host = &grid->mesh->host;
  const int parts = host->corners > host->dimension + 1 ? 1 : host->dimension == 3 ? 6 : 2;
  for (int axis = 0; axis < 3; axis++) {
    double low = INFINITY, high = -INFINITY;
    for (int64_t node = 0; node < host->node_count; node++)
      if (gpuopt_mesh_uses_node(grid->mesh, node))
        low = fmin(low, host->points[3 * node + axis]), high = fmax(high, host->points[3 * node + axis]);
    grid->options.origin[axis] = low;
    grid->options.size[axis] = axis < host->dimension ? high - low : 1;
    grid->spacing[axis] = pow(grid->mesh->volume / host->count * parts, 1.0 / host->dimension);
  }
}

static gpuopt_digest digest_of(const gpuopt_cells *host) {
  gpuopt_hasher hasher = gpuopt_hasher_start();
  gpuopt_hasher_add(&hasher, host->points, 3 * sizeof(double) * host->node_count);
  gpuopt_hasher_add(&hasher, host->nodes, sizeof(int) * host->count * host->corners);
  return gpuopt_hasher_finish(&hasher);
}

static gpuopt_status build(gpuopt_grid *grid, const gpuopt_mesh_options *options) {
  enum { GPU_MIN_CELLS = 10000, BYTES_PER_NODE = 4000 };
  gpuopt_context *ctx = grid->object.ctx;
  const int dimension = options->dimension;
  const gpuopt_demand demand = {"mesh", options->cell_count >= GPU_MIN_CELLS,
                                (size_t)options->node_count * BYTES_PER_NODE};
  gpuopt_status status = gpuopt_device_choose(grid->comm, options->placement.exec, demand, &grid->device);
  if (status) return status;
  grid->options = (gpuopt_grid_options){dimension,
                                        {options->cell_count, 1, 1},
                                        .dtype = options->placement.dtype,
                                        .exec = grid->device->name,
                                        .self = options->placement.self};
  int64_t *starts = grid->starts[GPUOPT_CELLS] = gpuopt_host_allocate(ctx, 4, sizeof *starts);
  if (!starts || !(grid->mesh = gpuopt_host_allocate(ctx, 1, sizeof *grid->mesh))) return GPUOPT_MEMORY;
  grid->starts[GPUOPT_NODES] = starts + 2;
  starts[1] = starts[3] = 1; /* each kind of field is one plane */

  double *points = gpuopt_host_allocate(ctx, options->node_count, 3 * sizeof *points);
  int *nodes = gpuopt_host_allocate(ctx, options->cell_count, options->corners * sizeof *nodes);
  const gpuopt_cells host = {dimension, options->corners, (int)options->cell_count, (int)options->node_count,
                             points,    .nodes = nodes};
  *grid->mesh = (gpuopt_mesh){grid->device, .host = host};
  if (!points || !nodes) return GPUOPT_MEMORY;
  for (int64_t node = 0; node < options->node_count; node++)
    memcpy(points + 3 * node, options->coordinates + dimension * node, dimension * sizeof *points);
  if ((status = take_cells(ctx, options, nodes))) return status;
  if (dimension == 2) orient(&host, nodes);
  status = measure(grid->mesh, options);
  if (!status) status = gpuopt_mesh_link(grid->mesh, grid->device, host);
  if (!status) status = gpuopt_mesh_add_sets(grid->mesh, options);
  if (status) return status;
  find_extent(grid);
  grid->mesh->digest = digest_of(&host);
  return place_shares(grid);
}

gpuopt_status gpuopt_mesh_new(gpuopt_context *ctx, const gpuopt_mesh_options *options, gpuopt_grid **mesh) {
  gpuopt_status status = check_options(ctx, options);
  gpuopt_grid *grid = status ? NULL : gpuopt_grid_begin(gpuopt_comm_self(ctx));
  if (!status) status = grid ? build(grid, options) : GPUOPT_MEMORY;
  if (status) gpuopt_grid_release(grid);
  *mesh = status ? NULL : grid;
  return status;
}

gpuopt_mesh_info gpuopt_mesh_describe(const gpuopt_grid *grid) {
  const gpuopt_mesh *mesh = grid->mesh;
  if (!mesh) return (gpuopt_mesh_info){0};
  return (gpuopt_mesh_info){mesh->host.node_count, mesh->host.count, mesh->host.corners,
                            mesh->set_count,       mesh->volume,     grid->spacing[0]};
}

const char *gpuopt_mesh_set_name(const gpuopt_grid *grid, int index) {
  return grid->mesh && index >= 0 && index < grid->mesh->set_count ? grid->mesh->sets[index].name : NULL;
}

void gpuopt_mesh_coordinates(const gpuopt_grid *grid, double *coordinates) {
  const int dimension = grid->options.dimension;
  for (int64_t node = 0; grid->mesh && node < grid->mesh->host.node_count; node++)
    memcpy(coordinates + dimension * node, grid->mesh->host.points + 3 * node,
           dimension * sizeof *coordinates);
}

int gpuopt_mesh_cell(const gpuopt_mesh *mesh, int64_t cell, int64_t nodes[8]) {
  const int corners = mesh->host.corners, least = mesh->host.dimension + 1,
            *own = mesh->host.nodes + cell * corners;
  bool simplex = true;
  for (int corner = 3; corners > least && corner < corners; corner++)
    simplex &= own[corner] == own[corner & 4 ? 4 : 2];
  const int count = simplex ? least : corners;
  for (int n = 0; n < count; n++) nodes[n] = own[corners == least ? n : simplex ? n + n / 3 : turned[n]];
  return count;
}

void gpuopt_mesh_cells(const gpuopt_grid *grid, int64_t *cells) {
  for (int64_t cell = 0; grid->mesh && cell < grid->mesh->host.count; cell++) {
    const int corners = grid->mesh->host.corners;
    int64_t nodes[8] = {-1, -1, -1, -1, -1, -1, -1, -1};
    gpuopt_mesh_cell(grid->mesh, cell, nodes);
    memcpy(cells + cell * corners, nodes, corners * sizeof *nodes);
  }
}

void gpuopt_mesh_point(const gpuopt_mesh *mesh, gpuopt_location location, int64_t index, double point[3]) {
  int64_t nodes[8] = {index};
  const int count = location == GPUOPT_NODES ? 1 : gpuopt_mesh_cell(mesh, index, nodes);
  for (int c = 0; c < 3; c++) {
    point[c] = 0;
    for (int n = 0; n < count; n++) point[c] += mesh->host.points[3 * nodes[n] + c];
    point[c] /= count;
  }
}
