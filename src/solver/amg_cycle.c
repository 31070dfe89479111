/* The algebraic cycle: Chebyshev steps of the fourth kind on blocks of a node, two visits to each coarse
 * level, and a dense solve on the host for the last. */
#include "common/array_kernels.h"
#include "core/memory.h"
#include "solver/amg.h"

#include <math.h>
#include <stdlib.h>

enum { POWER_STEPS = 12 };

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

/* Rows of the factor, whose diagonal is kept as its reciprocal, or as 0 for an unknown that is left out. */
static void cholesky(int64_t size, double *matrix) {
  for (int64_t i = 0; i < size; i++) {
    double *row = matrix + i * size;
    for (int64_t j = 0; j <= i; j++) {
      double sum = 0;
#pragma omp simd reduction(+ : sum)
      for (int64_t k = 0; k < j; k++) sum += row[k] * matrix[j * size + k];
      if (j < i)
        row[j] = (row[j] - sum) * matrix[j * size + j];
      else
        row[i] = row[i] > 0 ? 1 / sqrt(fmax(row[i] - sum, 1e-14 * row[i])) : 0;
    }
  }
}

gpuopt_status gpuopt_amg_factor(gpuopt_amg *amg) {
  gpuopt_device *device = amg->device;
  const gpuopt_amg_data *data = &amg->levels[amg->level_count - 1].data;
  const int64_t n = data->size, rows = data->a.rows, size = n * rows, count = data->a.count;
  gpuopt_host_free(device->ctx, amg->factor);
  double *matrix = amg->factor = gpuopt_host_allocate(device->ctx, size * (size + 1), sizeof(double));
  double *values = gpuopt_host_allocate(device->ctx, (count + rows) * n * n, sizeof *values);
  int *starts = gpuopt_host_allocate(device->ctx, rows + 1 + count, sizeof *starts);
  gpuopt_status status = matrix && values && starts ? GPUOPT_OK : GPUOPT_MEMORY;
  if (!status) {
    double *inverse = values + count * n * n;
    int *columns = starts + rows + 1;
    device->backend->download(device->queue, values, data->values, count * n * n * sizeof *values);
    device->backend->download(device->queue, inverse, data->inverse, rows * n * n * sizeof *values);
    device->backend->download(device->queue, starts, data->a.starts, (rows + 1) * sizeof *starts);
    device->backend->download(device->queue, columns, data->a.columns, count * sizeof *starts);
    status = gpuopt_device_status(device);
    for (int64_t i = 0; i < size && !status; i++)
      for (int64_t k = starts[i / n] * n; inverse[i * n + i % n] != 0 && k < starts[i / n + 1] * n; k++)
        matrix[i * size + columns[k / n] * n + k % n] = values[(k / n * n + i % n) * n + k % n];
    if (!status) cholesky(size, matrix);
  }
  gpuopt_host_free(device->ctx, values);
  gpuopt_host_free(device->ctx, starts);
  return status;
}

static void solve_directly(const gpuopt_amg *amg, const gpuopt_amg_level *level) {
  const int64_t size = unknowns_of(level);
  double *x = amg->factor + size * size;
  amg->device->backend->download(amg->device->queue, x, level->b, size * sizeof *x);
  for (int64_t i = 0; i < size; i++) {
    const double *row = amg->factor + i * size;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t k = 0; k < i; k++) sum += row[k] * x[k];
    x[i] = (x[i] - sum) * row[i];
  }
  for (int64_t i = size - 1; i >= 0; i--) {
    const double *row = amg->factor + i * size, value = x[i] *= row[i];
#pragma omp simd
    for (int64_t k = 0; k < i; k++) x[k] -= value * row[k];
  }
  amg->device->backend->upload(amg->device->queue, level->x, x, size * sizeof *x);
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
  for (int step = 0; step < atoi(getenv(level == amg->levels ? "S0" : "S1")); step++, from_zero = false) {
    const double momentum = step == 0 ? 0 : (2.0 * step - 1) / (2 * step + 3);
    const double gain = (8.0 * step + 4) / (2 * step + 3) / (margin * amg->caution * level->bound);
    if (!from_zero) find_residual(amg, level, z);
    amg->kernels->relax(amg->device->queue, &level->data, momentum, gain, from_zero ? level->b : level->r,
                        level->step, !from_zero, level->x);
  }
}

static void visit(const gpuopt_amg *amg, const gpuopt_amg_level *level, bool from_zero, void *z) {
  const gpuopt_amg_level *last = &amg->levels[amg->level_count - 1];
  if (level == last && amg->factor) {
    if (from_zero) solve_directly(amg, level);
    return;
  }
  smooth(amg, level, from_zero, z);
  if (level < last) {
    find_residual(amg, level, z);
    amg->kernels->collect(amg->device->queue, &level->data, level->r, level[1].b);
    visit(amg, level + 1, true, z);
    if (level - amg->levels < atoi(getenv("W"))) visit(amg, level + 1, false, z);
    amg->kernels->interpolate(amg->device->queue, &level->data, level[1].x, level->x);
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

const gpuopt_preconditioner_table gpuopt_amg_table = {begin, end, apply, weaken};
