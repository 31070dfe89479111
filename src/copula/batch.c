/* Checks points, and finds a device and workers for them. */
#include "copula/batch.h"

#include "core/memory.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* One core's work from which a GPU is worth starting, and from which one more thread is worth waking. */
#define GPU_PAYS_SECONDS 0.25
#define THREAD_PAYS_SECONDS 2e-5
/* Enough workers to fill the largest GPUs twice, in at most this much scratch. */
#define GPU_WORKERS 131072.0
#define GPU_SCRATCH_NBYTES 0x1p31

gpuopt_batch_options gpuopt_batch_defaults(void) { return (gpuopt_batch_options){.clip_eps = 1e-12}; }

static gpuopt_status check_shape(const char *what, const gpuopt_array *points, int dimension) {
  gpuopt_context *ctx = points->object.ctx;
  if (points->layout.owner)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the points are a field; gather it into a plain array", what);
  if (points->ndim != 2)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "%s: the points are an array of %d dimension%s; it needs 2, with a row for each point",
                       what, points->ndim, points->ndim == 1 ? "" : "s");
  const int64_t columns = points->shape[1];
  if (dimension > 0 && columns != dimension)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the points have %" PRId64 " column%s; they need %d", what,
                       columns, columns == 1 ? "" : "s", dimension);
  if (columns < 1 || columns > GPUOPT_COPULA_MAX_DIMENSION)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "%s: the points have %" PRId64 " columns; the limit is from 1 to %d", what, columns,
                       GPUOPT_COPULA_MAX_DIMENSION);
  return GPUOPT_OK;
}

static gpuopt_status refuse_value(const char *what, const gpuopt_array *points, int64_t at, double value) {
  gpuopt_context *ctx = points->object.ctx;
  const int64_t row = at % points->shape[0] + 1, column = at / points->shape[0] + 1;
  if (isnan(value))
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "%s: row %" PRId64 ", column %" PRId64 " is NaN; drop or fill in missing values", what,
                       row, column);
  return gpuopt_fail(ctx, GPUOPT_INVALID,
                     "%s: row %" PRId64 ", column %" PRId64
                     " is %.*g, outside [0, 1]; turn raw data into ranks with pseudo_obs",
                     what, row, column, fabs(value - 1) < 1e-4 ? 17 : 6, value);
}

static gpuopt_status check_values(const char *what, const gpuopt_array *points) {
  if (points->n_global == 0) return GPUOPT_OK;
  double least, most = NAN;
  gpuopt_status status = gpuopt_array_reduce(points, GPUOPT_STATISTIC_MIN, &least);
  if (status == GPUOPT_OK) status = gpuopt_array_reduce(points, GPUOPT_STATISTIC_MAX, &most);
  if (least >= 0 && most <= 1) return status;

  enum { PIECE = 2048 };
  double values[PIECE];
  for (int64_t first = 0; first < points->n_global && status == GPUOPT_OK; first += PIECE) {
    const int64_t count = points->n_global - first < PIECE ? points->n_global - first : PIECE;
    status = gpuopt_array_read(points, first, count, values);
    for (int64_t i = 0; i < count && status == GPUOPT_OK; i++)
      if (!(values[i] >= 0 && values[i] <= 1)) status = refuse_value(what, points, first + i, values[i]);
  }
  return status;
}

gpuopt_status gpuopt_points_check(const char *what, const gpuopt_array *points, int dimension,
                                  double clip_eps, gpuopt_array **checked) {
  *checked = NULL;
  if (!(clip_eps >= 1e-300 && clip_eps < 0.5))
    return gpuopt_fail(points->object.ctx, GPUOPT_INVALID,
                       "%s: clip_eps is %g; it must be at least 1e-300 and below 0.5", what, clip_eps);
  gpuopt_status status = check_shape(what, points, dimension);
  if (status == GPUOPT_OK) status = check_values(what, points);
  if (status != GPUOPT_OK) return status;
  if (points->dtype != GPUOPT_F64) return gpuopt_array_astype(points, GPUOPT_F64, checked);
  *checked = gpuopt_object_retain(points);
  return GPUOPT_OK;
}

bool gpuopt_find_misplaced_name(int64_t count, const char *const *given, const char *const *wanted,
                                int64_t *column, int64_t *other) {
  int tries = GPUOPT_COPULA_MAX_DIMENSION;
  for (*column = 0; given && wanted && *column < count && tries > 0; ++*column) {
    if (strcmp(given[*column], wanted[*column]) == 0) continue;
    for (*other = 0, tries--; *other < count; ++*other)
      if (strcmp(given[*column], wanted[*other]) == 0) return true;
  }
  return false;
}

gpuopt_status gpuopt_points_check_names(const char *what, const gpuopt_copula *model,
                                        const gpuopt_array *points) {
  const char *const *given = gpuopt_array_labels(points, 1);
  int64_t column, other;
  if (!gpuopt_find_misplaced_name(model->dimension, given, gpuopt_copula_names(model), &column, &other))
    return GPUOPT_OK;
  return gpuopt_fail(model->object.ctx, GPUOPT_INVALID,
                     "%s: column %d is \"%.80s\", which is the model's variable %d; put the columns in the "
                     "model's order, or clear their names",
                     what, (int)column + 1, given[column], (int)other + 1);
}

gpuopt_status gpuopt_batch_place(gpuopt_context *ctx, const char *what, const char *exec,
                                 const gpuopt_array *points, double seconds, size_t nbytes,
                                 gpuopt_attempt *attempt, void *user) {
  const gpuopt_demand demand = {.operation = what, .gpu_pays = seconds > GPU_PAYS_SECONDS, .nbytes = nbytes};
  return gpuopt_device_attempt(points ? points->device : gpuopt_device_host(ctx), exec, demand, attempt,
                               user);
}

gpuopt_status gpuopt_crew_hire(gpuopt_device *device, int64_t count, double seconds, int64_t slots,
                               gpuopt_crew *crew) {
  const double worker_nbytes = (double)slots * sizeof(double);
  double workers = (double)count + GPUOPT_MAX_LANES - 1;
  if (device->backend->host_memory) {
    const double threads = fmin(gpuopt_context_threads(device->ctx), seconds / THREAD_PAYS_SECONDS);
    workers = fmin(workers, threads * GPUOPT_MAX_LANES);
  } else {
    workers = fmin(workers, GPU_WORKERS);
    if (slots > 0)
      workers = fmin(workers,
                     fmin(GPU_SCRATCH_NBYTES, (double)gpuopt_memory_available(device) / 2) / worker_nbytes);
  }
  *crew = (gpuopt_crew){.workers = (int64_t)fmax(1, workers / GPUOPT_MAX_LANES) * GPUOPT_MAX_LANES,
                        .slots = slots};
  crew->scratch = gpuopt_block_borrow(device, (size_t)(crew->workers * slots) * sizeof(double));
  return crew->scratch ? GPUOPT_OK : GPUOPT_MEMORY;
}

gpuopt_status gpuopt_chunk_begin(gpuopt_device *device, const gpuopt_plan *plan, gpuopt_chunk *chunk) {
  chunk->plan = plan->data;
  chunk->crew.scratch = NULL;
  if (!device->backend->host_memory) {
    chunk->plan = gpuopt_block_borrow(device, plan->nbytes);
    if (!chunk->plan) return GPUOPT_MEMORY;
    device->backend->upload(device->queue, (void *)chunk->plan, plan->data, plan->nbytes);
  }
  return gpuopt_crew_hire(device, chunk->count, 1e-9 * plan->nanoseconds * (double)chunk->count, plan->slots,
                          &chunk->crew);
}

void gpuopt_chunk_end(gpuopt_device *device, const gpuopt_chunk *chunk) {
  gpuopt_block_free(device, chunk->crew.scratch);
  if (!device->backend->host_memory) gpuopt_block_free(device, (void *)chunk->plan);
}
