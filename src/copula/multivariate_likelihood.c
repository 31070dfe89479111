#include "copula/multivariate_likelihood.h"

#include "copula/batch.h"
#include "core/array_internal.h"
#include "core/memory.h"

#include <math.h>

static int64_t stride_of(int64_t rows) {
  return (rows + GPUOPT_MAX_LANES - 1) / GPUOPT_MAX_LANES * GPUOPT_MAX_LANES;
}

/* Pieces of rows that fit a cache, unless their parts would take more than 32 MB. The shape alone decides, so
 * every device and thread count adds in the same order. */
static int64_t pieces_of(int64_t rows, int64_t dimension) {
  const int64_t pairs = GPUOPT_TRIANGLE(dimension);
  return (int64_t)fmax(1, fmin((double)rows / 512, 0x1p19 / (double)pairs));
}

static int64_t parts_of(int64_t rows, int64_t dimension) {
  return GPUOPT_TRIANGLE(dimension) * pieces_of(rows, dimension) * GPUOPT_MAX_LANES;
}

size_t gpuopt_likelihood_nbytes(const gpuopt_array *points, bool scores) {
  const int64_t rows = points->shape[0], d = points->shape[1];
  if (!scores) return (size_t)rows * sizeof(double);
  const int64_t columns = GPUOPT_WEIGHED_COLUMNS + d + GPUOPT_SCORE_EXTRAS;
  return (size_t)(stride_of(rows) * columns + parts_of(rows, d) + GPUOPT_TRIANGLE(d)) * sizeof(double);
}

gpuopt_status gpuopt_likelihood_open(gpuopt_device *device, const char *what, const gpuopt_array *points,
                                     double clip_eps, bool scores, gpuopt_likelihood *likelihood) {
  const int64_t rows = points->shape[0], d = points->shape[1], stride = stride_of(rows);
  *likelihood = (gpuopt_likelihood){.device = device,
                                    .what = what,
                                    .names = gpuopt_array_labels(points, 1),
                                    .clip_eps = clip_eps,
                                    .dimension = (int)d,
                                    .rows = rows,
                                    .stride = stride};
  gpuopt_array placed;
  gpuopt_status status = gpuopt_array_plain_model(device, 2, points->shape, GPUOPT_F64, what, &placed);
  if (status == GPUOPT_OK) status = gpuopt_array_conform(points, &placed, what, &likelihood->points);
  if (status != GPUOPT_OK) return status;
  const size_t nbytes = gpuopt_likelihood_nbytes(points, scores);
  likelihood->weighed = gpuopt_block_borrow(device, nbytes);
  if (!likelihood->weighed) return GPUOPT_MEMORY;
  if (!scores) return GPUOPT_OK;
  device->backend->zero(device->queue, likelihood->weighed, nbytes);
  likelihood->scores = likelihood->weighed + stride * GPUOPT_WEIGHED_COLUMNS;
  likelihood->parts = likelihood->scores + stride * (d + GPUOPT_SCORE_EXTRAS);
  likelihood->sums = likelihood->parts + parts_of(rows, d);
  return GPUOPT_OK;
}

void gpuopt_likelihood_close(gpuopt_likelihood *likelihood) {
  gpuopt_block_free(likelihood->device, likelihood->weighed);
  gpuopt_array_release(likelihood->points);
}

static const gpuopt_kernels *kernels_of(const gpuopt_likelihood *self) {
  return self->device->kernels[GPUOPT_F64];
}

/* Runs a kernel with the density's plan, from the points or the scores to `results`. */
static gpuopt_status run_pass(const gpuopt_likelihood *self, const gpuopt_multivariate *model,
                              const double *factor, gpuopt_chunk_kernel *kernel, bool from_scores,
                              double *results) {
  gpuopt_device *device = self->device;
  if (gpuopt_is_cancelled(device->ctx)) return gpuopt_fail_cancelled(device->ctx, self->what);
  gpuopt_chunk chunk = {.count = self->rows,
                        .points = from_scores ? self->scores : self->points->data,
                        .points_stride = from_scores ? self->stride : self->rows,
                        .clip_eps = self->clip_eps,
                        .results = results,
                        .results_stride = self->stride};
  gpuopt_plan plan;
  gpuopt_status status =
      gpuopt_multivariate_prepare(device->ctx, model, factor, GPUOPT_COPULA_LOG_PDF, self->what, &plan);
  if (status == GPUOPT_OK) status = gpuopt_chunk_begin(device, &plan, &chunk);
  if (status == GPUOPT_OK) kernel(device->queue, &chunk);
  gpuopt_chunk_end(device, &chunk);
  gpuopt_host_free(device->ctx, plan.data);
  return status;
}

static double sum_column(const gpuopt_likelihood *self, int column) {
  return kernels_of(self)->array->sum(self->device->queue, self->rows, self->weighed + column * self->stride);
}

gpuopt_status gpuopt_likelihood_of(const gpuopt_likelihood *likelihood, const gpuopt_multivariate *model,
                                   const double *factor, double *loglik) {
  const gpuopt_multivariate_kernels *kernels = kernels_of(likelihood)->multivariate;
  const bool elliptical = gpuopt_family_is_elliptical(model->family);
  const gpuopt_status status =
      run_pass(likelihood, model, factor, elliptical ? kernels->weigh : kernels->archimedean.density,
               elliptical, likelihood->weighed);
  *loglik = status == GPUOPT_OK ? sum_column(likelihood, GPUOPT_WEIGHED_LOG_PDF) : NAN;
  return status == GPUOPT_OK ? gpuopt_device_status(likelihood->device) : status;
}

gpuopt_status gpuopt_likelihood_score(const gpuopt_likelihood *likelihood, const gpuopt_multivariate *model,
                                      const double *factor) {
  return run_pass(likelihood, model, factor, kernels_of(likelihood)->multivariate->score, false,
                  likelihood->scores);
}

gpuopt_status gpuopt_likelihood_scatter(const gpuopt_likelihood *likelihood, double *scatter) {
  gpuopt_device *device = likelihood->device;
  const int64_t rows = likelihood->rows, pairs = GPUOPT_TRIANGLE(likelihood->dimension);
  const int64_t parts = parts_of(rows, likelihood->dimension);
  gpuopt_crew crew;
  const gpuopt_status status = gpuopt_crew_hire(device, parts, 3e-10 * (double)(rows * pairs), 0, &crew);
  if (status != GPUOPT_OK) return status;
  const gpuopt_scatter sums = {likelihood->scores,
                               likelihood->weighed + GPUOPT_WEIGHED_WEIGHT * likelihood->stride,
                               likelihood->stride,
                               pairs,
                               pieces_of(rows, likelihood->dimension),
                               likelihood->parts};
  kernels_of(likelihood)->multivariate->scatter(device->queue, crew, sums);
  kernels_of(likelihood)
      ->array->reduce_axis(device->queue, (gpuopt_axis_view){1, parts / pairs, pairs}, GPUOPT_STATISTIC_SUM,
                           likelihood->parts, likelihood->sums);
  device->backend->download(device->queue, scatter, likelihood->sums, (size_t)pairs * sizeof *scatter);
  gpuopt_block_free(device, crew.scratch);
  for (int64_t k = 0; k < pairs; k++) scatter[k] /= (double)rows;
  return gpuopt_device_status(device);
}

double gpuopt_likelihood_distance(const gpuopt_likelihood *likelihood) {
  return sum_column(likelihood, GPUOPT_WEIGHED_DISTANCE) / (double)likelihood->rows;
}
