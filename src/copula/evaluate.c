/* Runs a model's plan over a batch, in chunks where the points or the results lie on another device. */
#include "copula/batch.h"
#include "core/array_internal.h"
#include "core/memory.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define CHUNK_NBYTES 0x1p28

typedef struct job {
  const gpuopt_copula *model;
  gpuopt_copula_function function;
  const char *what, *exec;
  const gpuopt_array *points; /* NULL for a sample */
  gpuopt_chunk rows;          /* their count, and how they are clipped or drawn */
  gpuopt_plan plan;
  gpuopt_array **result;
} job;

/* By gpuopt_copula_function. */
static const char *const function_names[] = {
    "copula:log_pdf", "copula:pdf",        "copula:cdf",
    "copula:hfunc1",  "copula:hfunc2",     "copula:hinv1",
    "copula:hinv2",   "copula:rosenblatt", "copula:inverse_rosenblatt"};

static bool gives_points(const job *work) { return work->function >= GPUOPT_COPULA_ROSENBLATT; }
static int result_columns(const job *work) { return gives_points(work) ? work->model->dimension : 1; }
static double seconds_of(const job *work) { return 1e-9 * work->plan.nanoseconds * (double)work->rows.count; }

static gpuopt_device *home_of_result(const job *work, gpuopt_device *device) {
  if (work->points) return work->points->device;
  const bool forced = strcmp(work->exec ? work->exec : gpuopt_context_exec(device->ctx), "auto") != 0;
  const double nbytes = (double)work->rows.count * result_columns(work) * sizeof(double);
  return forced && nbytes < 0.9 * (double)gpuopt_memory_available(device) ? device
                                                                          : gpuopt_device_host(device->ctx);
}

static gpuopt_status allocate_result(const job *work, gpuopt_device *home) {
  const int64_t shape[2] = {work->rows.count, result_columns(work)};
  gpuopt_array model;
  gpuopt_status status =
      gpuopt_array_plain_model(home, gives_points(work) ? 2 : 1, shape, GPUOPT_F64, work->what, &model);
  if (status == GPUOPT_OK) status = gpuopt_array_allocate(&model, work->what, work->result);
  if (status != GPUOPT_OK) return status;
  if (work->points) gpuopt_array_share_labels(*work->result, 0, work->points, 0, 0);
  const gpuopt_array *named = gpuopt_copula_names(work->model) ? work->model->names : work->points;
  if (named && gives_points(work)) gpuopt_array_share_labels(*work->result, 1, named, 1, 0);
  return GPUOPT_OK;
}

/* Where a column of a chunk lies in the staging block, which has `stride` rows. */
static gpuopt_place staged(gpuopt_device *device, double *block, int64_t stride, int column) {
  return (gpuopt_place){device, GPUOPT_F64, block + column * stride};
}

/* The staging block has the results' columns, then the points'. */
static void run_in_chunks(const job *work, gpuopt_device *device, gpuopt_chunk chunk, double *block,
                          int64_t stride) {
  const int64_t total = work->rows.count;
  const int outputs = result_columns(work), inputs = work->points ? work->model->dimension : 0;
  chunk.results = block;
  chunk.points = work->points ? block + outputs * stride : NULL;
  chunk.points_stride = chunk.results_stride = stride;
  for (int64_t row = 0; row < total && !device->backend->failure(device->queue); row += stride) {
    chunk.count = total - row < stride ? total - row : stride;
    chunk.first = work->rows.first + row;
    for (int j = 0; j < inputs; j++)
      gpuopt_copy_values(staged(device, block, stride, outputs + j),
                         gpuopt_array_place(work->points, j * total + row), chunk.count);
    work->plan.kernel(device->kernels[GPUOPT_F64])(device->queue, &chunk);
    for (int j = 0; j < outputs; j++)
      gpuopt_copy_values(gpuopt_array_place(*work->result, j * total + row), staged(device, block, stride, j),
                         chunk.count);
  }
}

static gpuopt_status run_rows(const job *work, gpuopt_device *device, gpuopt_chunk chunk) {
  if ((*work->result)->device == device) {
    chunk.points = work->points ? work->points->data : NULL;
    chunk.results = (*work->result)->data;
    chunk.points_stride = chunk.results_stride = chunk.count;
    work->plan.kernel(device->kernels[GPUOPT_F64])(device->queue, &chunk);
    return GPUOPT_OK;
  }
  const size_t row_nbytes =
      (size_t)(result_columns(work) + (work->points ? work->model->dimension : 0)) * sizeof(double);
  const double room = fmin(CHUNK_NBYTES, (double)gpuopt_memory_available(device) / 2);
  const int64_t stride = (int64_t)fmin((double)chunk.count, fmax(1, room / (double)row_nbytes));
  double *block = gpuopt_block_borrow(device, (size_t)stride * row_nbytes);
  if (!block) return GPUOPT_MEMORY;
  run_in_chunks(work, device, chunk, block, stride);
  gpuopt_block_free(device, block);
  return GPUOPT_OK;
}

static gpuopt_status run_plan(const job *work, gpuopt_device *device) {
  gpuopt_chunk chunk = work->rows;
  gpuopt_status status = gpuopt_chunk_begin(device, &work->plan, &chunk);
  if (status == GPUOPT_OK) status = run_rows(work, device, chunk);
  gpuopt_chunk_end(device, &chunk);
  return status;
}

static gpuopt_status attempt_job(void *user, gpuopt_device *device) {
  const job *work = user;
  gpuopt_status status = allocate_result(work, home_of_result(work, device));
  if (status == GPUOPT_OK && work->rows.count > 0) status = run_plan(work, device);
  if (status == GPUOPT_OK) status = gpuopt_device_status(device);
  if (status == GPUOPT_OK) status = gpuopt_array_settle(*work->result);
  return gpuopt_array_deliver(status, work->result);
}

static gpuopt_status run_job(job *work) {
  gpuopt_context *ctx = work->model->object.ctx;
  if (!work->exec && work->model->exec[0]) work->exec = work->model->exec;
  gpuopt_status status = work->model->plan(work->model, work->function, work->what, &work->plan);
  if (status == GPUOPT_OK)
    status = gpuopt_batch_place(ctx, work->what, work->exec, work->points, seconds_of(work),
                                work->plan.nbytes, attempt_job, work);
  gpuopt_host_free(ctx, work->plan.data);
  return status;
}

static gpuopt_status evaluate(const char *what, const gpuopt_copula *model, gpuopt_copula_function function,
                              const gpuopt_array *points, const gpuopt_batch_options *given,
                              gpuopt_array **result) {
  const gpuopt_batch_options options = given ? *given : gpuopt_batch_defaults();
  if (points->object.ctx != model->object.ctx)
    return gpuopt_fail(model->object.ctx, GPUOPT_INVALID, "%s: the points belong to another context", what);
  gpuopt_array *checked;
  gpuopt_status status = gpuopt_points_check(what, points, model->dimension, options.clip_eps, &checked);
  if (status == GPUOPT_OK) status = gpuopt_points_check_names(what, model, checked);
  if (status == GPUOPT_OK)
    status =
        run_job(&(job){model, function, what, options.exec, checked,
                       .rows = {.count = checked->shape[0], .clip_eps = options.clip_eps}, .result = result});
  gpuopt_array_release(checked);
  return status;
}

gpuopt_status gpuopt_copula_evaluate(const gpuopt_copula *model, gpuopt_copula_function function,
                                     const gpuopt_array *points, const gpuopt_batch_options *options,
                                     gpuopt_array **result) {
  *result = NULL;
  if ((unsigned)function >= GPUOPT_COPULA_SAMPLE)
    return gpuopt_fail(model->object.ctx, GPUOPT_INVALID,
                       "copula: function is %d; use a gpuopt_copula_function", (int)function);
  return evaluate(function_names[function], model, function, points, options, result);
}

gpuopt_status gpuopt_copula_log_likelihood(const gpuopt_copula *model, const gpuopt_array *points,
                                           const gpuopt_batch_options *options, double *result) {
  *result = NAN;
  gpuopt_array *terms = NULL;
  gpuopt_status status =
      evaluate("copula:log_likelihood", model, GPUOPT_COPULA_LOG_PDF, points, options, &terms);
  if (status == GPUOPT_OK) status = gpuopt_array_reduce(terms, GPUOPT_STATISTIC_SUM, result);
  gpuopt_array_release(terms);
  return status;
}

gpuopt_status gpuopt_copula_sample(const gpuopt_copula *model, int64_t count, uint64_t seed, int64_t offset,
                                   const char *exec, gpuopt_array **result) {
  static const char what[] = "copula:sample";
  *result = NULL;
  if (count < 0 || offset < 0 || offset > INT64_MAX - count)
    return gpuopt_fail(model->object.ctx, GPUOPT_INVALID,
                       "%s: the count is %" PRId64 " and the offset %" PRId64
                       "; both must be 0 or more, with a sum below 2^63",
                       what, count, offset);
  return run_job(&(job){model, GPUOPT_COPULA_SAMPLE, what, exec,
                        .rows = {.count = count, .seed = seed, .first = offset}, .result = result});
}
