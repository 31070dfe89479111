#include "solver/strategy.h"

#include "core/memory.h"

/* The iterations after which a solve has stalled. */
enum { GEOMETRIC_PATIENCE = 200, ALGEBRAIC_PATIENCE = 120 };

static void destroy(void *object) {
  gpuopt_strategy *strategy = object;
  gpuopt_object_release(strategy->geometric);
  gpuopt_object_release(strategy->algebraic);
  gpuopt_object_release(strategy->rescue);
  gpuopt_stencil_release(strategy->stencil);
}

gpuopt_status gpuopt_strategy_new(gpuopt_stencil *stencil, gpuopt_strategy **strategy) {
  gpuopt_strategy *made = gpuopt_object_new(stencil->object.ctx, sizeof *made, destroy);
  gpuopt_status status = gpuopt_comm_agree(stencil->grid->comm, made ? GPUOPT_OK : GPUOPT_MEMORY);
  if (!status && made) {
    made->stencil = gpuopt_object_retain(stencil);
    status = stencil->grid->mesh ? gpuopt_amg_build(stencil, true, &made->algebraic)
                                 : gpuopt_multigrid_build(stencil, -1, &made->geometric);
  }
  if (status) gpuopt_object_release(made);
  *strategy = status ? NULL : made;
  return status;
}

gpuopt_status gpuopt_strategy_update(gpuopt_strategy *strategy) {
  gpuopt_object_release(strategy->rescue);
  strategy->rescue = NULL;
  return strategy->geometric ? gpuopt_multigrid_update(strategy->geometric)
                             : gpuopt_amg_update(strategy->algebraic);
}

static gpuopt_preconditioner *change_over(void *user) {
  gpuopt_strategy *strategy = user;
  gpuopt_context *ctx = strategy->object.ctx;
  const char *usual = strategy->geometric ? "geometric multigrid" : "multigrid";
  if (gpuopt_amg_build(strategy->stencil, false, &strategy->rescue) != GPUOPT_OK) {
    if (strategy->stencil->grid->comm->rank == 0)
      gpuopt_warn(
          ctx, "problem:solve: %s stalls on this design, but there is %s for algebraic multigrid; raise xmin",
          usual,
          strategy->stencil->grid->comm->ranks > 1 ? "more than one rank, which is too many"
                                                   : "too little memory");
    return NULL;
  }
  gpuopt_warn(ctx,
              "problem:solve: %s stalls on this design; changing over to algebraic multigrid that follows it",
              usual);
  return &strategy->rescue->base;
}

gpuopt_status gpuopt_strategy_solve(gpuopt_strategy *strategy, gpuopt_system system,
                                    const gpuopt_solve_options *options, void *u, gpuopt_solve_info *info) {
  system.preconditioner = strategy->rescue      ? &strategy->rescue->base
                          : strategy->geometric ? &strategy->geometric->base
                                                : &strategy->algebraic->base;
  if (!strategy->rescue)
    system.relief =
        (gpuopt_relief){strategy->geometric ? GEOMETRIC_PATIENCE : ALGEBRAIC_PATIENCE, change_over, strategy};
  return gpuopt_system_solve(&system, options, u, info);
}

double gpuopt_strategy_nbytes(const gpuopt_grid *grid, int components, bool film) {
  const double size = (double)gpuopt_dtype_size(grid->options.dtype),
               unknowns = (double)gpuopt_grid_space(grid, GPUOPT_NODES, components).count;
  if (grid->mesh)
    return gpuopt_amg_nbytes(grid, components) +
           size * (double)grid->mesh->host.count * grid->mesh->host.corners * components;
  const gpuopt_geometry geometry = gpuopt_geometry_of_grid(grid, components);
  const double share = unknowns / (double)gpuopt_geometry_lattice(&geometry).unknown_count;
  return size * gpuopt_multigrid_values(&geometry, grid->device, grid->comm->ranks, share, film);
}
