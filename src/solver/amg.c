#include "solver/amg.h"

#include "core/memory.h"

enum { MOST_DENSE_UNKNOWNS = 360 };

static void destroy(void *object) {
  gpuopt_amg *amg = object;
  for (gpuopt_amg_level *level = amg->levels; level < amg->levels + amg->level_count; level++) {
    const gpuopt_amg_data *data = &level->data;
    void *const blocks[] = {data->a.starts,   data->a.columns, data->p.starts,  data->p.columns,
                            data->r.starts,   data->r.columns, data->ap.starts, data->ap.columns,
                            data->values,     data->inverse,   data->weights,   data->places,
                            data->aggregates, data->arms,      data->fixed,     level->b,
                            level->x,         level->r,        level->step};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) gpuopt_block_free(amg->device, blocks[i]);
  }
  gpuopt_block_free(amg->device, amg->film);
  gpuopt_cholesky_free(amg->base.object.ctx, &amg->last);
  gpuopt_cholesky_free(amg->base.object.ctx, &amg->stiff);
  gpuopt_mesh_free(&amg->own_mesh);
  gpuopt_stencil_release(amg->stencil);
}

static size_t values_nbytes(const gpuopt_amg_data *data) {
  return sizeof(double) * data->a.count * data->size * data->size;
}

static gpuopt_status add_level(gpuopt_amg *amg, const gpuopt_amg_graph *graph) {
  const int components = amg->stencil->components, motions = components * (components + 1) / 2;
  const bool finest = amg->level_count == 0;
  gpuopt_amg_level *level = &amg->levels[amg->level_count++];
  gpuopt_amg_data *data = &level->data;
  data->size = finest ? components : motions;
  data->coarse_size = motions;
  const size_t nbytes = sizeof(double) * graph->a.rows * data->size;
  double **vectors[] = {&level->b, &level->x, &level->r, &level->step, &data->inverse};
  for (int i = 0; i < 5; i++)
    if (!(*vectors[i] = gpuopt_block_allocate(amg->device, i < 4 ? nbytes : nbytes * data->size)))
      return GPUOPT_MEMORY;
  if (gpuopt_amg_place_pattern(amg->device, &graph->a, &data->a)) return GPUOPT_MEMORY;
  return finest || (data->values = gpuopt_block_allocate(amg->device, values_nbytes(data))) ? GPUOPT_OK
                                                                                            : GPUOPT_MEMORY;
}

static gpuopt_status place_supports(gpuopt_amg *amg) {
  gpuopt_context *ctx = amg->device->ctx;
  const gpuopt_supports *supports = amg->stencil->supports;
  const int64_t nodes = amg->mesh->host.node_count, width = amg->stencil->unknowns.plane_size,
                plane = width / amg->stencil->components;
  uint8_t *fixed = gpuopt_host_allocate(ctx, nodes, 1);
  for (const gpuopt_run *run = supports->all.items; fixed && run < supports->all.items + supports->all.count;
       run++)
    for (int64_t index = run->start; index < run->start + run->count; index++)
      fixed[index % plane + index / width * plane] |= 1 << index % width / plane;
  amg->levels->data.fixed = fixed ? gpuopt_block_place(amg->device, fixed, nodes) : NULL;
  gpuopt_host_free(ctx, fixed);
  if (!amg->levels->data.fixed) return GPUOPT_MEMORY;
  if (supports->film.count == 0) return GPUOPT_OK;
  if (!(amg->film = gpuopt_block_allocate(amg->device, nodes * sizeof(double)))) return GPUOPT_MEMORY;
  amg->device->backend->zero(amg->device->queue, amg->film, nodes * sizeof(double));
  amg->device->kernels[GPUOPT_F64]->runs->add(amg->device->queue, supports->local_film.items,
                                              supports->local_film.count, amg->film);
  return GPUOPT_OK;
}

static gpuopt_status add_finest(gpuopt_amg *amg, gpuopt_amg_graph *graph) {
  gpuopt_context *ctx = amg->device->ctx;
  const gpuopt_cells *host = &amg->mesh->host;
  if (!(graph->places = gpuopt_host_allocate(ctx, host->node_count, 4 * sizeof(double))))
    return GPUOPT_MEMORY;
  for (int64_t i = 0; i < 3 * (int64_t)host->node_count; i++) graph->places[i + i / 3] = host->points[i];
  gpuopt_status status = gpuopt_pattern_product(
      ctx, (gpuopt_relation){host->node_count, host->starts, host->slots, host->corners},
      (gpuopt_relation){host->count, NULL, host->nodes, host->corners}, host->node_count, &graph->a);
  if (!status) status = add_level(amg, graph);
  return status ? status : place_supports(amg);
}

/* Adds a level after the last, if it can, and turns `graph` into that one's. The last's norms are in its r.
 */
static gpuopt_status coarsen(gpuopt_amg *amg, gpuopt_amg_graph *graph) {
  gpuopt_device *device = amg->device;
  gpuopt_amg_level *level = &amg->levels[amg->level_count - 1];
  const size_t nbytes = sizeof(float) * graph->a.count;
  float *placed = gpuopt_block_borrow(device, nbytes),
        *strengths = gpuopt_host_allocate(device->ctx, nbytes, 1);
  gpuopt_amg_graph coarse = {0};
  gpuopt_status status = GPUOPT_MEMORY;
  if (placed && strengths) {
    amg->kernels->strengths(device->queue, &level->data, level->r, placed);
    device->backend->download(device->queue, strengths, placed, nbytes);
    status = gpuopt_device_status(device);
  }
  gpuopt_block_free(device, placed);
  if (!status) status = gpuopt_amg_aggregate(device, level, graph, strengths, &coarse);
  gpuopt_host_free(device->ctx, strengths);
  gpuopt_amg_graph_free(device->ctx, graph);
  *graph = coarse;
  return status || coarse.a.rows == 0 ? status : add_level(amg, graph);
}

static gpuopt_status project(gpuopt_amg *amg, const gpuopt_amg_level *level) {
  gpuopt_device *device = amg->device;
  const gpuopt_amg_data *data = &level->data, *coarse = &level[1].data;
  double *scratch =
      gpuopt_block_borrow(device, sizeof(double) * level->part_blocks * data->size * data->coarse_size);
  if (!scratch) return GPUOPT_MEMORY;
  amg->kernels->smooth(device->queue, data, 4 / (3 * level->bound));
  device->backend->zero(device->queue, coarse->values, values_nbytes(coarse));
  for (int begin = 0; begin < data->a.rows; begin += level->part_rows)
    amg->kernels->project(device->queue, data, begin,
                          begin + level->part_rows < data->a.rows ? begin + level->part_rows : data->a.rows,
                          scratch, coarse);
  gpuopt_block_free(device, scratch);
  return GPUOPT_OK;
}

gpuopt_status gpuopt_amg_assemble(gpuopt_amg *amg, bool solid) {
  gpuopt_amg_data *finest = &amg->levels->data;
  gpuopt_body body = gpuopt_stencil_body(amg->stencil, amg->mesh);
  if (solid) body.modulus = NULL;
  if (!(finest->values = gpuopt_block_borrow(amg->device, values_nbytes(finest)))) return GPUOPT_MEMORY;
  amg->kernels->assemble(amg->device->queue, finest, &body, amg->stencil->cells.dtype, amg->film);
  return GPUOPT_OK;
}

/* Computes every level's values. With a graph, the levels after the first are made on the way. */
static gpuopt_status compute(gpuopt_amg *amg, bool solid, gpuopt_amg_graph *graph) {
  gpuopt_device *device = amg->device;
  gpuopt_amg_data *finest = &amg->levels->data;
  gpuopt_cholesky_free(device->ctx, &amg->stiff);
  amg->caution = 1;
  gpuopt_status status = gpuopt_amg_assemble(amg, solid);
  for (int depth = 0; depth < amg->level_count && !status; depth++) {
    gpuopt_amg_level *level = &amg->levels[depth];
    const bool small = (int64_t)level->data.a.rows * level->data.size <= MOST_DENSE_UNKNOWNS;
    amg->kernels->invert(device->queue, &level->data, level->r);
    if (graph && !small) status = coarsen(amg, graph);
    if (!status && small) status = gpuopt_amg_factor_last(amg);
    if (!status && !small) level->bound = gpuopt_amg_estimate(amg, level);
    if (!status && depth + 1 < amg->level_count) status = project(amg, level);
    gpuopt_block_free(device, finest->values);
    finest->values = NULL;
  }
  return status ? status : gpuopt_device_status(device);
}

gpuopt_status gpuopt_amg_update(gpuopt_amg *amg) { return compute(amg, false, NULL); }

static gpuopt_status build(gpuopt_amg *amg, gpuopt_stencil *stencil, bool for_solid) {
  const gpuopt_grid *grid = stencil->grid;
  amg->base.table = &gpuopt_amg_table;
  amg->base.matrix = &stencil->matrix;
  amg->stencil = gpuopt_object_retain(stencil);
  amg->device = grid->device;
  amg->kernels = grid->device->kernels[GPUOPT_F64]->amg;
  amg->mesh = grid->mesh ? grid->mesh : &amg->own_mesh;
  gpuopt_amg_graph graph = {0};
  gpuopt_status status = gpuopt_memory_require(grid->device, gpuopt_amg_nbytes(grid, stencil->components),
                                               "multigrid: the algebraic kind");
  if (!status && !grid->mesh) status = gpuopt_mesh_of_voxels(&amg->own_mesh, grid);
  if (!status) status = add_finest(amg, &graph);
  if (!status) status = compute(amg, for_solid, &graph);
  gpuopt_amg_graph_free(grid->object.ctx, &graph);
  return status;
}

gpuopt_status gpuopt_amg_build(gpuopt_stencil *stencil, bool for_solid, gpuopt_amg **amg) {
  gpuopt_context *ctx = stencil->object.ctx;
  *amg = NULL;
  if (stencil->grid->comm->ranks > 1)
    return gpuopt_fail(ctx, GPUOPT_UNSUPPORTED,
                       "multigrid: the algebraic kind cannot be split over %d ranks; run on one, or give the "
                       "grid comm = \"self\"",
                       stencil->grid->comm->ranks);
  gpuopt_amg *made = gpuopt_object_new(ctx, sizeof *made, destroy);
  const gpuopt_status status = made ? build(made, stencil, for_solid) : GPUOPT_MEMORY;
  if (status) gpuopt_object_release(made);
  *amg = status ? NULL : made;
  return status;
}

/* The finest matrix, and as much as 22 more blocks a node for the rest. */
double gpuopt_amg_nbytes(const gpuopt_grid *grid, int components) {
  const int dimension = grid->options.dimension;
  const bool simplices = grid->mesh && grid->mesh->host.corners == dimension + 1;
  const double neighbours = dimension == 3 ? (simplices ? 14 : 26) : simplices ? 7 : 9;
  return (double)gpuopt_grid_space(grid, GPUOPT_NODES, 1).count * (neighbours + 22) *
         (8 * components * components + 4);
}

gpuopt_status gpuopt_multigrid_new_algebraic(gpuopt_stencil *stencil,
                                             gpuopt_preconditioner **preconditioner) {
  gpuopt_amg *amg;
  const gpuopt_status status = gpuopt_amg_build(stencil, false, &amg);
  *preconditioner = status ? NULL : &amg->base;
  return status;
}
