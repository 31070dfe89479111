/* The exact solves of algebraic multigrid: on its last level, and on the stiff part of its first.
 *
 * Cells that meet at a corner or an edge are hinges, and a thin web has as many soft motions as it has
 * hinges. No aggregates follow them all. But such a web also has narrow cuts, so it is cheap to factorise.
 */
#include "core/memory.h"
#include "solver/amg.h"

#include <math.h>

/* Operations: a few seconds for the whole matrix, and for the stiff part as long as some hundred cycles more.
 */
static const double for_whole = 2e10, for_part = 1e11, for_part_by_node = 1e6;

static void free_matrix(gpuopt_context *ctx, gpuopt_block_matrix *matrix) {
  gpuopt_pattern_free(ctx, &matrix->pattern);
  gpuopt_host_free(ctx, matrix->values);
  gpuopt_host_free(ctx, matrix->live);
}

static void *fetch(gpuopt_device *device, const void *block, size_t count, size_t size) {
  void *copy = gpuopt_host_allocate(device->ctx, count, size);
  if (copy) device->backend->download(device->queue, copy, block, count * size);
  return copy;
}

/* An unknown is live if the smoother's inverse has it. */
static gpuopt_status fetch_matrix(gpuopt_device *device, const gpuopt_amg_data *data,
                                  gpuopt_block_matrix *matrix) {
  const size_t n = data->size, rows = data->a.rows, count = data->a.count;
  *matrix = (gpuopt_block_matrix){{data->a.rows, data->a.count,
                                   fetch(device, data->a.starts, rows + 1, sizeof(int)),
                                   fetch(device, data->a.columns, count, sizeof(int))},
                                  data->size,
                                  fetch(device, data->values, count * n * n, sizeof(double)),
                                  gpuopt_host_allocate(device->ctx, rows * n, sizeof(bool)),
                                  NULL};
  double *inverse = fetch(device, data->inverse, rows * n * n, sizeof(double));
  const bool whole =
      inverse && matrix->pattern.starts && matrix->pattern.columns && matrix->values && matrix->live;
  for (size_t i = 0; whole && i < rows * n; i++) matrix->live[i] = inverse[i * n + i % n] != 0;
  gpuopt_host_free(device->ctx, inverse);
  return whole ? gpuopt_device_status(device) : GPUOPT_MEMORY;
}

gpuopt_status gpuopt_amg_factor_last(gpuopt_amg *amg) {
  gpuopt_context *ctx = amg->device->ctx;
  gpuopt_block_matrix matrix;
  gpuopt_cholesky_free(ctx, &amg->last);
  gpuopt_status status = fetch_matrix(amg->device, &amg->levels[amg->level_count - 1].data, &matrix);
  if (!status) status = gpuopt_cholesky_init(ctx, &matrix, INFINITY, &amg->last);
  free_matrix(ctx, &matrix);
  return status;
}

/* Leaves out the nodes whose cells are all nearer to the softest than to solid, by ratio. */
static gpuopt_status keep_stiff(const gpuopt_amg *amg, gpuopt_block_matrix *matrix) {
  const gpuopt_space *space = &amg->stencil->cells;
  const gpuopt_cells *host = &amg->mesh->host;
  const double threshold = sqrt(amg->stencil->matrix.contrast);
  double *moduli = gpuopt_host_allocate(amg->device->ctx, space->count, sizeof *moduli);
  if (!moduli) return GPUOPT_MEMORY;
  gpuopt_space_download(space, moduli, amg->stencil->modulus, space->count);
  for (int64_t node = 0; node < host->node_count; node++) {
    bool stiff = false;
    for (int k = host->starts[node]; k < host->starts[node + 1]; k++)
      stiff |= moduli[host->slots[k] / host->corners] >= threshold;
    for (int c = 0; c < matrix->size; c++) matrix->live[node * matrix->size + c] &= stiff;
  }
  gpuopt_host_free(amg->device->ctx, moduli);
  return GPUOPT_OK;
}

bool gpuopt_amg_factor_stiff(gpuopt_amg *amg) {
  gpuopt_context *ctx = amg->device->ctx;
  gpuopt_amg_data *finest = &amg->levels->data;
  gpuopt_block_matrix matrix = {0};
  gpuopt_status status = gpuopt_amg_assemble(amg, false);
  if (!status) status = fetch_matrix(amg->device, finest, &matrix);
  gpuopt_block_free(amg->device, finest->values);
  finest->values = NULL;
  matrix.points = amg->mesh->host.points;
  /* The stiff part may fit in memory where the whole does not. */
  if (!status) (void)gpuopt_cholesky_init(ctx, &matrix, for_whole, &amg->stiff);
  if (!status && !amg->stiff.work && !(status = keep_stiff(amg, &matrix)))
    status = gpuopt_cholesky_init(ctx, &matrix, for_part + for_part_by_node * finest->a.rows, &amg->stiff);
  if (status == GPUOPT_MEMORY)
    gpuopt_warn(ctx,
                "multigrid: the solve is slow, but there is too little memory to factorise the stiff part");
  free_matrix(ctx, &matrix);
  return amg->stiff.work;
}

void gpuopt_amg_solve_exactly(const gpuopt_amg *amg, const gpuopt_cholesky *factor, const double *b,
                              double *x) {
  const gpuopt_device *device = amg->device;
  const size_t nbytes = sizeof(double) * factor->rows * factor->size;
  device->backend->download(device->queue, factor->work, b, nbytes);
  device->backend->upload(device->queue, x, gpuopt_cholesky_solve(factor), nbytes);
}
