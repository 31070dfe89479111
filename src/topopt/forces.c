#include "topopt/forces.h"

#include <float.h>
#include <math.h>

static double corner_volume(const gpuopt_grid *grid) {
  double volume = 1;
  for (int axis = 0; axis < grid->options.dimension; axis++) volume *= grid->spacing[axis] / 2;
  return volume;
}

static gpuopt_weight weight_of(const gpuopt_problem *problem, const void *density) {
  const gpuopt_grid *grid = problem->grid;
  gpuopt_weight weight = {.density = density};
  if (grid->mesh)
    weight.cells = grid->mesh->cells;
  else
    weight.lattice = gpuopt_lattice_of_grid(grid);
  for (int axis = 0; axis < 3; axis++)
    weight.share[axis] = (grid->mesh ? 1 : corner_volume(grid)) * problem->gravity[axis];
  return weight;
}

gpuopt_status gpuopt_problem_set_gravity(gpuopt_problem *problem, const double gravity[3]) {
  gpuopt_context *ctx = problem->object.ctx;
  for (int axis = 0; axis < 3; axis++) {
    if (!isfinite(gravity[axis]))
      return gpuopt_fail(ctx, GPUOPT_INVALID, "topopt.problem: gravity has the value %g; it must be finite",
                         gravity[axis]);
    problem->gravity[axis] = gravity[axis] + 0.0; /* -0 is no other setting than 0 */
    problem->heavy |= gravity[axis] != 0;
  }
  if (problem->grid->options.dimension == 2 && gravity[2] != 0)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "topopt.problem: gravity has a z direction, but the grid is 2D");
  const double share = corner_volume(problem->grid) * hypot(hypot(gravity[0], gravity[1]), gravity[2]);
  const bool single = problem->cells.dtype == GPUOPT_F32;
  /* The solver squares forces in f64, and would take those that vanish there for none. */
  const double least = single ? FLT_MIN / FLT_EPSILON : 1e-140, most = single ? FLT_MAX / 16 : 1e140;
  if (!problem->heavy || (share >= least && share <= most)) return GPUOPT_OK;
  return gpuopt_fail(ctx, GPUOPT_INVALID,
                     "topopt.problem: gravity lays %g on a cell's corner, which is beyond the range of %s; "
                     "use other units",
                     share, gpuopt_dtype_name(problem->cells.dtype));
}

bool gpuopt_problem_can_sag(const gpuopt_problem *problem) {
  const gpuopt_runs *fixed = &problem->supports.all;
  const gpuopt_space *space = &problem->unknowns;
  const int dimension = problem->grid->options.dimension;
  const int64_t stride = space->plane_size / dimension,
                total = space->plane_size * space->starts[space->comm->ranks];
  for (int64_t r = 0; problem->heavy && r <= fixed->count; r++) {
    const int64_t begin = r > 0 ? fixed->items[r - 1].start + fixed->items[r - 1].count : 0;
    const int64_t end = r < fixed->count ? fixed->items[r].start : total;
    for (int64_t index = begin; index < end; index += stride - index % stride)
      if (problem->gravity[index / stride % dimension] != 0) return true;
  }
  return false;
}

void gpuopt_problem_forces(const gpuopt_problem *problem, const void *density, void *force) {
  const gpuopt_space *cells = &problem->cells;
  if (problem->heavy) {
    const gpuopt_weight weight = weight_of(problem, density);
    gpuopt_vector_exchange(cells, density);
    gpuopt_problem_strain(problem)->weigh(cells->device->queue, &weight, force);
  } else {
    gpuopt_vector_zero(&problem->unknowns, force);
  }
  gpuopt_local_runs_add(&problem->loads, force);
}

double gpuopt_problem_work(const gpuopt_problem *problem, const void *density, const void *v,
                           void *gradient) {
  const gpuopt_space *space = &problem->unknowns;
  const double work = gpuopt_local_runs_dot(&problem->loads, v);
  if (!problem->heavy) return work;
  const gpuopt_weight weight = weight_of(problem, density);
  gpuopt_vector_exchange(space, v);
  return work + gpuopt_problem_strain(problem)->work(space->device->queue, &weight, v, gradient);
}
