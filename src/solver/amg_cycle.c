/* The algebraic cycle: Chebyshev steps of the fourth kind on blocks of a node, two visits to the first coarse
 * levels, and an exact solve on the host for the last. */
#include "common/array_kernels.h"
#include "solver/amg.h"

#include <math.h>

enum { POWER_STEPS = 10, SMOOTHING_STEPS = 2, LEVELS_VISITED_TWICE = 2 };

/* A few steps of the power method fall short of the largest eigenvalue by up to this factor. */
static const double margin = 1.15;

static int64_t unknowns_of(const gpuopt_amg_level *level) {
  return (int64_t)level->data.a.rows * level->data.size;
}

static gpuopt_outer_vector outer(const gpuopt_amg *amg, const void *values) {
  const gpuopt_space *space = &amg->stencil->unknowns;
  return (gpuopt_outer_vector){(void *)values, space->dtype,
                               (int)(space->plane_size / amg->stencil->components)};
}

double gpuopt_amg_estimate(gpuopt_amg *amg, gpuopt_amg_level *level) {
  gpuopt_queue *queue = amg->device->queue;
  const gpuopt_kernels *kernels = amg->device->kernels[GPUOPT_F64];
  const int64_t count = unknowns_of(level);
  double length = 1, growth = 0;
  kernels->array->random(queue, count, level->x, 1, 0);
  for (int step = 0; step < POWER_STEPS && length > 0; step++) {
    amg->kernels->residual(queue, &level->data, NULL, level->x, level->r);
    amg->kernels->relax(queue, &level->data, 0, 1, level->r, level->step, false, level->x);
    const double next = sqrt(kernels->vector->dot(queue, count, level->x, level->x));
    growth = next / length, length = next;
  }
  return fmax(growth, 1);
}

/* The finest level passes x to the operator in z. */
static void find_residual(const gpuopt_amg *amg, const gpuopt_amg_level *level, void *z) {
  gpuopt_queue *queue = amg->device->queue;
  if (level > amg->levels) {
    amg->kernels->residual(queue, &level->data, level->b, level->x, level->r);
    return;
  }
  amg->kernels->store(queue, &level->data, level->x, outer(amg, z));
  gpuopt_stencil_product(amg->stencil, z, amg->product, false);
  amg->kernels->load(queue, &level->data, level->b, -1, outer(amg, amg->product), level->r);
}

static void smooth(const gpuopt_amg *amg, const gpuopt_amg_level *level, bool from_zero, void *z) {
  for (int step = 0; step < SMOOTHING_STEPS; step++, from_zero = false) {
    const double momentum = step == 0 ? 0 : (2.0 * step - 1) / (2 * step + 3);
    const double gain = (8.0 * step + 4) / (2 * step + 3) / (margin * amg->caution * level->bound);
    if (!from_zero) find_residual(amg, level, z);
    amg->kernels->relax(amg->device->queue, &level->data, momentum, gain, from_zero ? level->b : level->r,
                        level->step, !from_zero, level->x);
  }
}

static void relieve_stiff(const gpuopt_amg *amg, const gpuopt_amg_level *level, void *z) {
  if (level > amg->levels || !amg->stiff.work) return;
  find_residual(amg, level, z);
  gpuopt_amg_solve_exactly(amg, &amg->stiff, level->r, level->step);
  amg->device->kernels[GPUOPT_F64]->vector->combine(amg->device->queue, unknowns_of(level), 1, level->step, 1,
                                                    level->x);
}

static void visit(const gpuopt_amg *amg, const gpuopt_amg_level *level, bool from_zero, void *z) {
  const gpuopt_amg_level *last = &amg->levels[amg->level_count - 1];
  if (level == last && amg->last.work) {
    if (from_zero) gpuopt_amg_solve_exactly(amg, &amg->last, level->b, level->x);
    return;
  }
  smooth(amg, level, from_zero, z);
  relieve_stiff(amg, level, z);
  if (level < last) {
    find_residual(amg, level, z);
    amg->kernels->collect(amg->device->queue, &level->data, level->r, level[1].b);
    visit(amg, level + 1, true, z);
    if (level - amg->levels < LEVELS_VISITED_TWICE) visit(amg, level + 1, false, z);
    amg->kernels->interpolate(amg->device->queue, &level->data, level[1].x, level->x);
    relieve_stiff(amg, level, z);
  }
  smooth(amg, level, false, z);
}

static double apply(gpuopt_preconditioner *self, const void *r, void *z) {
  const gpuopt_amg *amg = (gpuopt_amg *)self;
  const gpuopt_amg_level *finest = amg->levels;
  gpuopt_queue *queue = amg->device->queue;
  amg->kernels->load(queue, &finest->data, NULL, 1, outer(amg, r), finest->b);
  visit(amg, finest, true, z);
  amg->kernels->store(queue, &finest->data, finest->x, outer(amg, z));
  return self->matrix->space.kernels->vector->dot(queue, self->matrix->space.count, r, z);
}

static gpuopt_status begin(gpuopt_preconditioner *self) {
  gpuopt_amg *amg = (gpuopt_amg *)self;
  amg->product = gpuopt_vector_borrow(&self->matrix->space);
  return amg->product ? GPUOPT_OK : GPUOPT_MEMORY;
}

static void end(gpuopt_preconditioner *self) {
  gpuopt_amg *amg = (gpuopt_amg *)self;
  gpuopt_vector_free(&self->matrix->space, amg->product);
  amg->product = NULL;
}

/* Only a bound that is too low makes the cycle indefinite. */
static bool weaken(gpuopt_preconditioner *self) {
  gpuopt_amg *amg = (gpuopt_amg *)self;
  amg->caution *= 1.4;
  return amg->caution < 3;
}

static bool strengthen(gpuopt_preconditioner *self) {
  gpuopt_amg *amg = (gpuopt_amg *)self;
  return !amg->stiff.work && gpuopt_amg_factor_stiff(amg);
}

const gpuopt_preconditioner_table gpuopt_amg_table = {begin, end, apply, weaken, strengthen};
