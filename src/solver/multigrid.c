#include "solver/multigrid.h"

#include "core/memory.h"
#include "solver/coarsening.h"

#include <math.h>

static int block_size(int thin) { return 1 << __builtin_popcount(thin); }

static void free_level(gpuopt_context *ctx, gpuopt_level *level) {
  if (!level->voxels) return;
  void *vectors[] = {level->b, level->x, level->y, level->residual};
  for (int i = 0; i < 4; i++) gpuopt_vector_free(&level->voxels->unknowns, vectors[i]);
  gpuopt_block_free(level->voxels->cells.device, level->inverse);
  gpuopt_local_runs_free(&level->local_fixed);
  gpuopt_local_runs_free(&level->local_leaks);
  gpuopt_runs_free(ctx, &level->leaks);
  gpuopt_runs_free(ctx, &level->own_fixed);
  gpuopt_host_free(ctx, level->coarse_starts[0]);
  gpuopt_springs_free(&level->springs);
  gpuopt_voxels_free(&level->own_voxels);
}

static void destroy(void *object) {
  gpuopt_multigrid *multigrid = object;
  gpuopt_context *ctx = multigrid->base.object.ctx;
  gpuopt_tail_free(&multigrid->tail);
  gpuopt_slabs_free(&multigrid->slabs);
  for (int l = 0; multigrid->levels && l < multigrid->level_count; l++)
    free_level(ctx, &multigrid->levels[l]);
  gpuopt_host_free(ctx, multigrid->levels);
  gpuopt_direct_free(ctx, &multigrid->direct);
  gpuopt_stencil_release(multigrid->stencil);
}

static gpuopt_spring_sources sources_of(const gpuopt_level *level) {
  return (gpuopt_spring_sources){&level->transfer, &level->springs, &level->leaks};
}

static gpuopt_status add_smoother(gpuopt_level *level, bool stored) {
  const gpuopt_voxels *voxels = level->voxels;
  const gpuopt_space *space = &voxels->unknowns;
  level->thin = gpuopt_geometry_thin_axes(&voxels->geometry);
  for (int shape = 0; shape < 8; shape++)
    if ((shape & ~voxels->stiffness.narrow) == 0)
      level->bound =
          fmax(level->bound, gpuopt_element_bound(voxels->geometry.dimension, voxels->geometry.components,
                                                  &voxels->shapes[shape], level->thin));
  if (!stored) return GPUOPT_OK;
  level->inverse = gpuopt_block_allocate(space->device,
                                         gpuopt_space_nbytes(space, block_size(level->thin) * space->count));
  if (!level->inverse || (level->thin && !(level->residual = gpuopt_vector_allocate(space))))
    return GPUOPT_MEMORY;
  return gpuopt_local_runs_init(&level->local_fixed, space, level->fixed);
}

/* A coarse node belongs to the rank that has the fine node at the same place. Returns whether the coarse
 * level is worth splitting like that: every rank must get cells, and enough work to pay for the halo
 * exchanges. */
static bool split_coarse(gpuopt_level *level, const gpuopt_lattice *coarse) {
  const gpuopt_space *space = &level->voxels->unknowns;
  const int last = coarse->dimension - 1, ranks = space->comm->ranks;
  int64_t *cells = level->coarse_starts[GPUOPT_CELLS],
          *nodes = level->coarse_starts[GPUOPT_NODES] = cells + ranks + 1;
  bool worthwhile = coarse->cell_count > (space->device->backend->host_memory ? 2048 : 131072);
  cells[ranks] = coarse->cells[last];
  nodes[ranks] = coarse->nodes[last];
  for (int rank = ranks - 1; rank >= 0; rank--) {
    cells[rank] = nodes[rank] =
        level->transfer.axes[last].halved ? (space->starts[rank] + 1) / 2 : space->starts[rank];
    worthwhile = worthwhile && cells[rank] < cells[rank + 1];
  }
  return worthwhile;
}

/* Makes the level after `fine`. */
static gpuopt_status add_level(gpuopt_context *ctx, gpuopt_level *fine, bool coarsest) {
  gpuopt_level *coarse = fine + 1;
  const gpuopt_space *space = &fine->voxels->unknowns;
  const gpuopt_geometry geometry = gpuopt_geometry_coarsen(&fine->voxels->geometry, fine->transfer.axes);
  const gpuopt_lattice whole = gpuopt_geometry_lattice(&geometry);
  fine->coarse_starts[0] = gpuopt_host_allocate(ctx, (size_t)space->comm->ranks + 1, 2 * sizeof(int64_t));
  if (!fine->coarse_starts[0]) return GPUOPT_MEMORY;
  gpuopt_comm *comm = split_coarse(fine, &whole) && !coarsest ? space->comm : gpuopt_comm_self(ctx);
  const int64_t *starts = fine->coarse_starts[GPUOPT_NODES];
  fine->transfer.fine = fine->voxels->stiffness.lattice;
  fine->transfer.coarse =
      gpuopt_lattice_slab(&whole, starts[space->comm->rank], starts[space->comm->rank + 1]);

  const gpuopt_spring_sources sources = sources_of(fine);
  const gpuopt_space *unknowns = &coarse->own_voxels.unknowns;
  coarse->voxels = &coarse->own_voxels;
  coarse->fixed = &coarse->own_fixed;
  gpuopt_status status = gpuopt_voxels_init(&coarse->own_voxels, &geometry, fine->voxels->material,
                                            space->device, space->dtype, comm, starts);
  if (!status)
    status = gpuopt_supports_coarsen(ctx, &fine->transfer, fine->fixed, &coarse->own_fixed, &fine->leaks);
  if (!status) status = gpuopt_local_runs_init(&fine->local_leaks, space, &fine->leaks);
  if (!status) status = gpuopt_springs_init(&coarse->springs, unknowns, coarse->fixed, &sources);
  void **vectors[] = {&coarse->b, &coarse->x, &coarse->y};
  for (int i = 0; i < 3 && !status; i++)
    if (!(*vectors[i] = gpuopt_vector_allocate(unknowns))) status = GPUOPT_MEMORY;
  return status;
}

static gpuopt_status add_levels(gpuopt_multigrid *multigrid, gpuopt_stencil *stencil, int slab_planes) {
  gpuopt_context *ctx = stencil->object.ctx;
  multigrid->base.table = &gpuopt_multigrid_table;
  multigrid->base.matrix = &stencil->matrix;
  multigrid->stencil = gpuopt_object_retain(stencil);
  const int count = multigrid->level_count = gpuopt_geometry_levels(&stencil->voxels.geometry);
  gpuopt_level *levels = multigrid->levels = gpuopt_host_allocate(ctx, count, sizeof *levels);
  if (!levels) return GPUOPT_MEMORY;
  levels[0].voxels = &stencil->voxels;
  levels[0].fixed = &stencil->supports->all;
  if (gpuopt_springs_of_diagonal(&levels[0].springs, &stencil->voxels.unknowns, levels[0].fixed,
                                 &stencil->supports->film))
    return GPUOPT_MEMORY;
  for (int l = 0; l + 1 < count; l++) {
    gpuopt_status status = add_smoother(&levels[l], l > 0 || slab_planes == 0);
    if (!status) status = add_level(ctx, &levels[l], l + 2 == count);
    if (!status && !levels[l].inverse)
      status = gpuopt_slabs_init(&multigrid->slabs, levels[l].voxels, &levels[l].leaks, slab_planes);
    if (status) return status;
  }
  if (multigrid->slabs.count > 0) multigrid->base.spare = gpuopt_slabs_spare(&multigrid->slabs);
  const gpuopt_status status =
      gpuopt_direct_init(&multigrid->direct, levels[count - 1].voxels, levels[count - 1].fixed);
  return status ? status : gpuopt_tail_init(multigrid);
}

gpuopt_status gpuopt_multigrid_build(gpuopt_stencil *stencil, int slab_planes, gpuopt_multigrid **multigrid) {
  if (stencil->supports->film.count > 0) slab_planes = 0;
  if (slab_planes < 0) slab_planes = gpuopt_slabs_planes(&stencil->voxels.geometry, stencil->grid->device);
  gpuopt_multigrid *made = gpuopt_object_new(stencil->object.ctx, sizeof *made, destroy);
  const gpuopt_status status =
      gpuopt_comm_agree(stencil->grid->comm, made ? add_levels(made, stencil, slab_planes) : GPUOPT_MEMORY);
  if (status) gpuopt_object_release(made);
  *multigrid = status ? NULL : made;
  return status;
}

double gpuopt_multigrid_values(const gpuopt_geometry *finest, const gpuopt_device *device, int ranks,
                               double share, bool film) {
  gpuopt_geometry geometry = *finest;
  gpuopt_axis_map axes[3];
  const int slab_planes = film ? 0 : gpuopt_slabs_planes(finest, device);
  double values = 0;
  for (int l = 0, count = gpuopt_geometry_levels(finest); l < count; l++) {
    const gpuopt_lattice lattice = gpuopt_geometry_lattice(&geometry);
    const double plane = (double)lattice.node_stride[geometry.dimension - 1];
    const int thin = gpuopt_geometry_thin_axes(&geometry);
    const bool in_slabs = l == 0 && slab_planes > 0;
    const int vectors = in_slabs ? 3 : (l == 0 ? 4 : 3) + block_size(thin) + (thin != 0);
    values += vectors * (share * (double)lattice.unknown_count + (ranks > 1 ? 2 * plane : 0));
    if (l > 0) values += share * (double)lattice.cell_count;
    if (in_slabs) values += plane * gpuopt_slabs_footprint(slab_planes, ranks);
    geometry = gpuopt_geometry_coarsen(&geometry, axes);
  }
  return values;
}

static const gpuopt_space *space_at(const gpuopt_level *level, gpuopt_location location) {
  return location == GPUOPT_CELLS ? &level->voxels->cells : &level->voxels->unknowns;
}

static bool next_is_gathered(const gpuopt_level *level) {
  return level[1].voxels->cells.comm->ranks < level->voxels->cells.comm->ranks;
}

void *gpuopt_level_coarse_part(const gpuopt_level *level, gpuopt_location location, void *vector) {
  const int64_t first = next_is_gathered(level) ? gpuopt_lattice_first(&level->transfer.coarse, location) : 0;
  return gpuopt_space_offset(space_at(level + 1, location), vector, first);
}

void gpuopt_level_gather(const gpuopt_level *level, gpuopt_location location, void *vector) {
  if (!next_is_gathered(level)) return;
  const gpuopt_space *coarse = space_at(level + 1, location);
  gpuopt_comm *comm = level->voxels->cells.comm;
  const int64_t *starts = level->coarse_starts[location];
  gpuopt_comm_fetch_planes(comm, coarse->device, starts, gpuopt_space_nbytes(coarse, coarse->plane_size),
                           starts[comm->ranks], gpuopt_level_coarse_part(level, location, vector));
}

/* Computes the next level's springs from the diagonal of K. */
static gpuopt_status pass_springs_down(gpuopt_level *level, const void *diagonal, gpuopt_comm *everyone) {
  const gpuopt_space *space = &level->voxels->unknowns;
  gpuopt_context *ctx = space->device->ctx;
  const gpuopt_spring_sources sources = sources_of(level);
  const int64_t count = level->local_leaks.size;
  level[1].springs.constant =
      level->leaks.count == 0 && (level->springs.count == 0 || level->springs.constant);
  if (level[1].springs.count == 0 || (level[1].springs.constant && level[1].springs.computed))
    return GPUOPT_OK;
  void *packed = gpuopt_block_borrow(space->device, gpuopt_space_nbytes(space, count)), *all = NULL;
  double *mine = gpuopt_host_allocate(ctx, count, sizeof *mine);
  size_t nbytes = 0;
  gpuopt_status status = gpuopt_comm_agree(everyone, packed && mine ? GPUOPT_OK : GPUOPT_MEMORY);
  if (!status) {
    gpuopt_local_runs_pack(&level->local_leaks, diagonal, packed);
    gpuopt_space_download(space, mine, packed, count);
    status = gpuopt_comm_concatenate(space->comm, mine, count * sizeof *mine, &all, &nbytes);
    if (!status) status = gpuopt_springs_update(&level[1].springs, &sources, all, fmax(level[1].bound, 1));
    status = gpuopt_comm_agree(everyone, status);
    level[1].springs.computed = !status;
  }
  gpuopt_block_free(space->device, packed);
  gpuopt_host_free(ctx, mine);
  gpuopt_host_free(ctx, all);
  return status;
}

static gpuopt_status update_smoother(gpuopt_level *level, gpuopt_comm *everyone) {
  const gpuopt_voxels *voxels = level->voxels;
  const gpuopt_smoother_kernels *kernels = voxels->cells.kernels->smoother;
  gpuopt_queue *queue = voxels->cells.device->queue;
  kernels->blocks(queue, &voxels->stiffness, level->thin, level->inverse);
  const gpuopt_status status = pass_springs_down(level, level->inverse, everyone);
  if (status) return status;
  kernels->spring_diagonal(queue, &level->springs.owned, level->inverse);
  gpuopt_local_runs_fill(&level->local_fixed, 0, level->inverse);
  kernels->invert(queue, &voxels->stiffness.lattice, level->thin, level->inverse);
  return GPUOPT_OK;
}

/* A level that runs in slabs needs its diagonal only for springs, and then borrows one of CG's vectors. */
static gpuopt_status update_springs(gpuopt_level *level, gpuopt_comm *everyone) {
  const gpuopt_space *space = &level->voxels->unknowns;
  if (level[1].springs.count == 0) return GPUOPT_OK;
  void *diagonal = gpuopt_vector_borrow(space);
  gpuopt_status status = gpuopt_comm_agree(everyone, diagonal ? GPUOPT_OK : GPUOPT_MEMORY);
  if (!status) {
    space->kernels->smoother->blocks(space->device->queue, &level->voxels->stiffness, 0, diagonal);
    status = pass_springs_down(level, diagonal, everyone);
  }
  gpuopt_vector_free(space, diagonal);
  return status;
}

static gpuopt_status update_level(gpuopt_level *level, gpuopt_comm *everyone) {
  const gpuopt_voxels *voxels = level->voxels, *coarse = level[1].voxels;
  const gpuopt_kernels *kernels = voxels->cells.kernels;
  gpuopt_queue *queue = voxels->cells.device->queue;
  const gpuopt_status status = (level->inverse ? update_smoother : update_springs)(level, everyone);
  if (status) return status;
  kernels->transfer->average(queue, &level->transfer, voxels->modulus,
                             gpuopt_level_coarse_part(level, GPUOPT_CELLS, coarse->modulus));
  gpuopt_level_gather(level, GPUOPT_CELLS, coarse->modulus);
  gpuopt_vector_exchange(&coarse->cells, coarse->modulus);
  return GPUOPT_OK;
}

gpuopt_status gpuopt_multigrid_update(gpuopt_multigrid *multigrid) {
  const gpuopt_grid *grid = multigrid->stencil->grid;
  gpuopt_level *level = multigrid->levels;
  for (; level < multigrid->levels + multigrid->level_count - 1; level++) {
    const gpuopt_status status = update_level(level, grid->comm);
    if (status) return status;
  }
  gpuopt_direct_factor(&multigrid->direct, level->voxels, &level->springs);
  gpuopt_tail_update(&multigrid->tail, &multigrid->direct);
  multigrid->kind = GPUOPT_CYCLE_W;
  return gpuopt_comm_agree(grid->comm, gpuopt_device_status(grid->device));
}

gpuopt_status gpuopt_multigrid_new(gpuopt_stencil *stencil, gpuopt_preconditioner **preconditioner) {
  if (stencil->grid->mesh) return gpuopt_multigrid_new_algebraic(stencil, preconditioner);
  gpuopt_multigrid *multigrid = NULL;
  gpuopt_status status = gpuopt_multigrid_build(stencil, -1, &multigrid);
  if (!status) status = gpuopt_multigrid_update(multigrid);
  if (status) gpuopt_object_release(multigrid);
  *preconditioner = status ? NULL : &multigrid->base;
  return status;
}
