#include "copula/score.h"

#include "copula/batch.h"
#include "copula/family.h"
#include "core/memory.h"

/* Strands of up to 16 rows give a GPU work enough, even for one pair; past MOST_BLOCKS they grow longer. */
enum { BLOCK_ROWS = 16 * GPUOPT_FIT_STRANDS, MOST_BLOCKS = 256 };
/* The limits of a launch. The least of them is still more than the edges of a tree. */
enum { SUMS_AN_EDGE = 384, MOST_SUMS = 16384, MOST_STRANDS = 1024 * MOST_BLOCKS * GPUOPT_FIT_STRANDS };
_Static_assert(MOST_STRANDS / (MOST_BLOCKS * GPUOPT_FIT_STRANDS) >= GPUOPT_COPULA_MAX_DIMENSION,
               "a tree's edges fit in one launch");
/* On one core, for each row and edge of a usual round. */
#define ROUND_SECONDS 5e-7

static int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t divide_up(int64_t count, int64_t size) { return (count + size - 1) / size; }

static int64_t strands_for(int64_t rows) {
  return lesser(divide_up(rows, BLOCK_ROWS), MOST_BLOCKS) * GPUOPT_FIT_STRANDS;
}

static int64_t capacity_for(int64_t rows, int64_t dimension) {
  return lesser(lesser((dimension - 1) * SUMS_AN_EDGE, MOST_SUMS), MOST_STRANDS / strands_for(rows));
}

static size_t data_nbytes(int64_t rows, int columns) {
  return 2 * (size_t)rows * (size_t)columns * sizeof(double);
}

/* Two trees are alive at once, each with up to two columns for a variable. */
size_t gpuopt_scorer_nbytes(int64_t rows, int dimension) {
  const size_t sum_nbytes = sizeof(gpuopt_fit_task) + (size_t)(strands_for(rows) + 1) * sizeof(double);
  return data_nbytes(rows, dimension > 2 ? 4 * dimension : dimension) +
         (size_t)capacity_for(rows, dimension) * sum_nbytes;
}

static const struct gpuopt_fit_kernels *kernels_of(const gpuopt_scorer *scorer) {
  return scorer->device->kernels[GPUOPT_F64]->fit;
}

static bool allocate_requests(gpuopt_scorer *scorer) {
  gpuopt_device *device = scorer->device;
  const size_t count = (size_t)scorer->capacity, strands = (size_t)scorer->sums.blocks * GPUOPT_FIT_STRANDS;
  scorer->tasks = gpuopt_host_allocate(device->ctx, count, sizeof *scorer->tasks);
  if (!scorer->tasks) return false;
  scorer->answers = (double **)gpuopt_host_allocate(device->ctx, count, sizeof(double *));
  if (!scorer->answers) return false;
  scorer->totals = gpuopt_host_allocate(device->ctx, count, sizeof(double));
  if (!scorer->totals) return false;
  scorer->batch.tasks = scorer->device_tasks = gpuopt_block_borrow(device, count * sizeof *scorer->tasks);
  if (!scorer->device_tasks) return false;
  scorer->sums.strands = gpuopt_block_borrow(device, count * (strands + 1) * sizeof(double));
  if (!scorer->sums.strands) return false;
  scorer->sums.totals = scorer->sums.strands + count * strands;
  return true;
}

static gpuopt_status load_points(gpuopt_scorer *scorer, const gpuopt_array *points, double clip_eps) {
  gpuopt_device *device = scorer->device;
  const int64_t rows = points->shape[0];
  scorer->column = gpuopt_host_allocate(device->ctx, data_nbytes(rows, 1), 1);
  if (!scorer->column) return GPUOPT_MEMORY;
  scorer->batch.data.values = gpuopt_block_borrow(device, data_nbytes(rows, scorer->columns));
  if (!scorer->batch.data.values) return GPUOPT_MEMORY;
  for (int column = 0; column < scorer->columns; column++) {
    const gpuopt_status status = gpuopt_array_read(points, column * rows, rows, scorer->column);
    if (status != GPUOPT_OK) return status;
    device->backend->upload(device->queue, scorer->batch.data.values + 2 * rows * column, scorer->column,
                            (size_t)rows * sizeof(double));
  }
  kernels_of(scorer)->clip(device->queue, scorer->batch.crew, scorer->batch.data, scorer->columns, clip_eps);
  return GPUOPT_OK;
}

gpuopt_status gpuopt_scorer_open(gpuopt_device *device, const char *what, const gpuopt_array *points,
                                 double clip_eps, gpuopt_scorer *scorer) {
  const int64_t rows = points->shape[0], dimension = points->shape[1], strands = strands_for(rows);
  *scorer = (gpuopt_scorer){.device = device,
                            .what = what,
                            .batch.data.rows = rows,
                            .columns = (int)dimension,
                            .sums = {.blocks = strands / GPUOPT_FIT_STRANDS,
                                     .block_rows = divide_up(rows, strands) * GPUOPT_FIT_STRANDS},
                            .capacity = capacity_for(rows, dimension)};
  if (!allocate_requests(scorer)) return GPUOPT_MEMORY;
  const gpuopt_status status =
      gpuopt_crew_hire(device, scorer->capacity * strands, ROUND_SECONDS * (double)(rows * (dimension - 1)),
                       0, &scorer->batch.crew);
  return status == GPUOPT_OK ? load_points(scorer, points, clip_eps) : status;
}

void gpuopt_scorer_close(gpuopt_scorer *scorer) {
  gpuopt_device *device = scorer->device;
  gpuopt_block_free(device, scorer->batch.data.values);
  gpuopt_block_free(device, scorer->batch.crew.scratch);
  gpuopt_block_free(device, scorer->sums.strands);
  gpuopt_block_free(device, scorer->device_tasks);
  gpuopt_host_free(device->ctx, scorer->column);
  gpuopt_host_free(device->ctx, scorer->totals);
  gpuopt_host_free(device->ctx, (void *)scorer->answers);
  gpuopt_host_free(device->ctx, scorer->tasks);
}

static gpuopt_fit_task *add_task(gpuopt_scorer *scorer, const gpuopt_pair *pair, const int columns[2]) {
  gpuopt_fit_task *task = &scorer->tasks[scorer->batch.task_count++];
  *task = (gpuopt_fit_task){
      .form = gpuopt_pair_form_of(pair), .columns = {columns[0], columns[1]}, .outputs = {-1, -1, -1}};
  return task;
}

static void upload_tasks(const gpuopt_scorer *scorer) {
  scorer->device->backend->upload(scorer->device->queue, scorer->device_tasks, scorer->tasks,
                                  (size_t)scorer->batch.task_count * sizeof *scorer->tasks);
}

static void launch(gpuopt_scorer *scorer) {
  const gpuopt_device *device = scorer->device;
  upload_tasks(scorer);
  kernels_of(scorer)->score(device->queue, &scorer->batch, &scorer->sums);
  device->backend->download(device->queue, scorer->totals, scorer->sums.totals,
                            (size_t)scorer->sums.count * sizeof(double));
  for (int64_t i = 0; i < scorer->sums.count; i++) *scorer->answers[i] = scorer->totals[i];
  scorer->batch.task_count = scorer->sums.count = 0;
}

/* The last task, if it can score this elliptical pair too. */
static gpuopt_fit_task *task_to_share(gpuopt_scorer *scorer, const gpuopt_pair *pair, const int columns[2]) {
  if (scorer->batch.task_count == 0) return NULL;
  gpuopt_fit_task *last = &scorer->tasks[scorer->batch.task_count - 1];
  const gpuopt_pair *other = &last->form.pair;
  const bool same = last->columns[0] == columns[0] && last->columns[1] == columns[1] &&
                    other->family == pair->family &&
                    (pair->family == GPUOPT_FAMILY_GAUSSIAN || other->parameters[1] == pair->parameters[1]);
  return same && last->outputs[GPUOPT_FIT_OUTPUTS - 1] < 0 ? last : NULL;
}

void gpuopt_scorer_ask(gpuopt_scorer *scorer, const gpuopt_pair *pair, const int columns[2], double *answer) {
  if (scorer->sums.count == scorer->capacity) launch(scorer);
  const bool elliptical = pair->family == GPUOPT_FAMILY_GAUSSIAN || pair->family == GPUOPT_FAMILY_STUDENT;
  gpuopt_fit_task *task = elliptical ? task_to_share(scorer, pair, columns) : NULL;
  if (!task) task = add_task(scorer, pair, columns);
  int output = 0;
  while (task->outputs[output] >= 0) output++;
  if (elliptical) task->rhos[output] = gpuopt_correlation_of(pair->parameters[0]);
  task->outputs[output] = (int)scorer->sums.count;
  scorer->answers[scorer->sums.count++] = answer;
}

gpuopt_status gpuopt_scorer_flush(gpuopt_scorer *scorer) {
  if (scorer->sums.count > 0) launch(scorer);
  return gpuopt_device_status(scorer->device);
}

gpuopt_status gpuopt_scorer_read_logits(gpuopt_scorer *scorer, double *logits) {
  gpuopt_device *device = scorer->device;
  const int64_t rows = scorer->batch.data.rows;
  for (int column = 0; column < scorer->columns; column++) {
    device->backend->download(device->queue, scorer->column, scorer->batch.data.values + 2 * rows * column,
                              data_nbytes(rows, 1));
    for (int64_t i = 0; i < rows; i++)
      logits[column * rows + i] = scorer->column[i] - scorer->column[rows + i];
  }
  return gpuopt_device_status(device);
}

gpuopt_status gpuopt_scorer_advance(gpuopt_scorer *scorer, int count, const gpuopt_fitted_edge *edges,
                                    int columns) {
  gpuopt_device *device = scorer->device;
  const int64_t rows = scorer->batch.data.rows;
  const gpuopt_chances next = {gpuopt_block_borrow(device, data_nbytes(rows, columns)), rows};
  if (!next.values) return GPUOPT_MEMORY;
  for (int i = 0; i < count; i++) {
    gpuopt_fit_task *task = add_task(scorer, &edges[i].pair, edges[i].columns);
    for (int side = 0; side < 2; side++) task->outputs[side] = edges[i].next_columns[side];
  }
  upload_tasks(scorer);
  kernels_of(scorer)->condition(device->queue, &scorer->batch, next);
  device->backend->wait(device->queue);
  gpuopt_block_free(device, scorer->batch.data.values);
  scorer->batch.task_count = 0;
  scorer->batch.data = next;
  scorer->columns = columns;
  return gpuopt_device_status(device);
}
