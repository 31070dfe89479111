/* The multigrid cycle.
 *
 * The finest level takes one Jacobi step before and after its correction, the others three Chebyshev steps of
 * the fourth kind (Lottes 2023, "Optimal polynomial smoothers for multigrid V-cycles"). Averaged moduli make
 * a V-cycle depend on the mesh, so the first coarse levels are visited twice.
 */
#include "solver/multigrid.h"

enum { COARSE_STEPS = 3, LAST_LEVEL_VISITED_TWICE = 4 };

/* In elasticity only a lone cell in void reaches a level's bound on the eigenvalues, and solid material about
 * 0.55 of it. So the steps are as long as they can be while their polynomials stay within (-1, 1) up to the
 * bound. A solid conductor reaches its bound, and takes a shorter Jacobi step. */
static const double chebyshev_share = 0.89;

static double jacobi_step(const gpuopt_level *level) {
  return level->voxels->geometry.components == 1 ? 1.35 : 1.9;
}

/* x_next = keep x + past x_last + gain M^-1 (b - A x), for step number `step` from 0. */
static gpuopt_sweep smoothing_step(const gpuopt_level *level, bool finest, int step) {
  const double momentum = step == 0 ? 0 : (2.0 * step - 1) / (2 * step + 3);
  const double gain = finest ? jacobi_step(level) : (8.0 * step + 4) / (2 * step + 3) / chebyshev_share;
  return (gpuopt_sweep){
      GPUOPT_SWEEP_SMOOTH, .x = level->x,        .b = level->b,     .inverse = level->inverse,
      .y = level->y,       .keep = 1 + momentum, .past = -momentum, .gain = gain / level->bound};
}

/* Returns the sweep's dot product, if it asks for one. That leaves out the springs. */
static double perform(gpuopt_multigrid *multigrid, gpuopt_level *level, gpuopt_cycle_action action,
                      gpuopt_sweep sweep) {
  const gpuopt_space *space = &level->voxels->unknowns;
  const gpuopt_lattice *lattice = &level->voxels->stiffness.lattice;
  gpuopt_queue *queue = space->device->queue;
  gpuopt_tail *tail = &multigrid->tail;
  double dot = 0;
  if (tail->noting) {
    if (tail->notes)
      tail->notes[tail->noted] = (gpuopt_cycle_step){action, (int)(level - multigrid->levels), sweep};
    tail->noted++;
    return dot;
  }
  switch (action) {
  case GPUOPT_CYCLE_SWEEP:
    dot = gpuopt_voxels_sweep(level->voxels, &sweep);
    if (level->springs.owned.count > 0)
      space->kernels->smoother->springs(queue, lattice, &level->springs.owned, &sweep);
    break;
  case GPUOPT_CYCLE_RELAX: space->kernels->smoother->relax(queue, lattice, level->thin, &sweep); break;
  case GPUOPT_CYCLE_COLLECT:
    gpuopt_local_runs_fill(&level->local_leaks, 0, (void *)sweep.x);
    gpuopt_vector_exchange(space, sweep.x);
    space->kernels->transfer->collect(queue, &level->transfer, sweep.x, sweep.y);
    break;
  case GPUOPT_CYCLE_INTERPOLATE:
    space->kernels->transfer->interpolate(queue, &level->transfer, sweep.gain, sweep.x, sweep.y);
    gpuopt_local_runs_fill(&level->local_leaks, 0, sweep.y);
    break;
  case GPUOPT_CYCLE_SCALE:
    space->kernels->vector->combine(queue, space->count, 0, NULL, sweep.gain, sweep.y);
    break;
  case GPUOPT_CYCLE_DIRECT: gpuopt_direct_solve(&multigrid->direct, space, sweep.b, sweep.y); break;
  }
  return dot;
}

static void find_residual(gpuopt_multigrid *multigrid, gpuopt_level *level, void *residual) {
  perform(multigrid, level, GPUOPT_CYCLE_SWEEP,
          (gpuopt_sweep){GPUOPT_SWEEP_RESIDUAL, .x = level->x, .b = level->b, .y = residual, .gain = 1});
}

/* Makes y from x, and returns b.y if the sweep asks for it. */
static double take_step(gpuopt_multigrid *multigrid, gpuopt_level *level, gpuopt_sweep sweep) {
  const gpuopt_space *space = &level->voxels->unknowns;
  const bool dot = sweep.dot;
  if (!level->thin && level->springs.count == 0) return perform(multigrid, level, GPUOPT_CYCLE_SWEEP, sweep);
  sweep.dot = false;
  if (level->thin) {
    find_residual(multigrid, level, level->residual);
    sweep.b = level->residual;
  }
  perform(multigrid, level, level->thin ? GPUOPT_CYCLE_RELAX : GPUOPT_CYCLE_SWEEP, sweep);
  return dot ? space->kernels->vector->dot(space->device->queue, space->count, level->b, level->y) : 0;
}

static void swap_iterates(gpuopt_level *level) {
  void *x = level->x;
  level->x = level->y;
  level->y = x;
}

/* Smooths x, or with `from_zero` makes a first one. Returns b.x after the finest level's last step. */
static double smooth(gpuopt_multigrid *multigrid, gpuopt_level *level, bool from_zero) {
  const bool finest = level == multigrid->levels;
  double dot = 0;
  for (int step = 0; step < (finest ? 1 : COARSE_STEPS); step++) {
    gpuopt_sweep sweep = smoothing_step(level, finest, step);
    sweep.dot = finest && !from_zero;
    if (from_zero && step <= 1) sweep.past = 0;
    if (from_zero && step == 0) {
      sweep.keep = 0;
      perform(multigrid, level, GPUOPT_CYCLE_RELAX, sweep);
    } else {
      dot = take_step(multigrid, level, sweep);
    }
    swap_iterates(level);
  }
  return dot;
}

static double visit(gpuopt_multigrid *multigrid, int depth, bool from_zero);

double gpuopt_cycle_solve(gpuopt_multigrid *multigrid, int depth) {
  gpuopt_level *level = &multigrid->levels[depth];
  if (depth == multigrid->level_count - 1) {
    perform(multigrid, level, GPUOPT_CYCLE_DIRECT, (gpuopt_sweep){.b = level->b, .y = level->x});
    return 1;
  }
  visit(multigrid, depth, true);
  if (depth > LAST_LEVEL_VISITED_TWICE || multigrid->kind == GPUOPT_CYCLE_V) return 1;
  /* Two visits B, each damped by d, make 2 d B - d^2 B A B. So do undamped ones between these two scalings.
   */
  const double damping = multigrid->kind == GPUOPT_CYCLE_DAMPED_W ? 0.7 : 1;
  if (damping < 1)
    perform(multigrid, level, GPUOPT_CYCLE_SCALE,
            (gpuopt_sweep){.y = level->x, .gain = damping / (2 - damping)});
  visit(multigrid, depth, false);
  return damping * (2 - damping);
}

static void *coarse_b(const gpuopt_level *level) {
  return gpuopt_level_coarse_part(level, GPUOPT_NODES, level[1].b);
}

/* Adds the next level's correction to x, once this rank has its part of that level's b. A fixed unknown that
 * is no leak touches only fixed coarse ones, where b is ignored and x is 0. */
static void correct(gpuopt_multigrid *multigrid, int depth, void *x) {
  gpuopt_level *level = &multigrid->levels[depth], *coarse = level + 1;
  gpuopt_level_gather(level, GPUOPT_NODES, coarse->b);
  const double factor = gpuopt_tail_solve(multigrid, depth + 1);
  gpuopt_vector_exchange(&coarse->voxels->unknowns, coarse->x);
  perform(
      multigrid, level, GPUOPT_CYCLE_INTERPOLATE,
      (gpuopt_sweep){.x = gpuopt_level_coarse_part(level, GPUOPT_NODES, coarse->x), .y = x, .gain = factor});
}

static double visit(gpuopt_multigrid *multigrid, int depth, bool from_zero) {
  gpuopt_level *level = &multigrid->levels[depth];
  smooth(multigrid, level, from_zero);
  find_residual(multigrid, level, level->y);
  perform(multigrid, level, GPUOPT_CYCLE_COLLECT, (gpuopt_sweep){.x = level->y, .y = coarse_b(level)});
  correct(multigrid, depth, level->x);
  return smooth(multigrid, level, false);
}

/* r is 0 at the fixed unknowns, so what the last step leaves there is no part of r.z. */
static double visit_in_slabs(gpuopt_multigrid *multigrid, const void *r, void *z) {
  const gpuopt_level *finest = multigrid->levels;
  const double gain = jacobi_step(finest) / finest->bound;
  gpuopt_slabs_descend(&multigrid->slabs, &finest->transfer, gain, r, z, coarse_b(finest));
  correct(multigrid, 0, gpuopt_slabs_iterate(&multigrid->slabs, z));
  const double dot = gpuopt_slabs_ascend(&multigrid->slabs, gain, r, z);
  gpuopt_local_runs_fill(multigrid->base.matrix->fixed, 0, z);
  return dot;
}

/* The finest level swaps its iterates twice, so the result ends in z. */
static double apply(gpuopt_preconditioner *self, const void *r, void *z) {
  gpuopt_multigrid *multigrid = (gpuopt_multigrid *)self;
  gpuopt_level *finest = multigrid->levels;
  if (multigrid->slabs.count > 0) return visit_in_slabs(multigrid, r, z);
  finest->b = (void *)r;
  finest->x = z;
  finest->y = multigrid->scratch;
  const double dot = visit(multigrid, 0, true);
  finest->b = finest->x = finest->y = NULL;
  return dot;
}

static gpuopt_status begin(gpuopt_preconditioner *self) {
  gpuopt_multigrid *multigrid = (gpuopt_multigrid *)self;
  if (multigrid->slabs.count > 0) return GPUOPT_OK;
  multigrid->scratch = gpuopt_vector_borrow(&self->matrix->space);
  return multigrid->scratch ? GPUOPT_OK : GPUOPT_MEMORY;
}

static void end(gpuopt_preconditioner *self) {
  gpuopt_multigrid *multigrid = (gpuopt_multigrid *)self;
  gpuopt_vector_free(&self->matrix->space, multigrid->scratch);
  multigrid->scratch = NULL;
}

static bool weaken(gpuopt_preconditioner *self) {
  gpuopt_multigrid *multigrid = (gpuopt_multigrid *)self;
  if (multigrid->kind == GPUOPT_CYCLE_V) return false;
  multigrid->kind = multigrid->kind == GPUOPT_CYCLE_W ? GPUOPT_CYCLE_DAMPED_W : GPUOPT_CYCLE_V;
  return true;
}

const gpuopt_preconditioner_table gpuopt_multigrid_table = {begin, end, apply, weaken, NULL};
