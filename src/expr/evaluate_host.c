/* A function on the CPU, a chunk of points at a time: its program on all threads, then the batch function for
 * the points that are left. */
#include "core/memory.h"
#include "expr/evaluate.h"
#include "expr/program.h"

#include <omp.h>
#include <stdatomic.h>
#include <string.h>

#define MAX_CHUNK 65536
#define BATCHES_PER_THREAD 2

typedef struct chunk {
  const gpuopt_evaluation *evaluation;
  gpuopt_device *host;
  int64_t capacity, count;
  gpuopt_input inputs[GPUOPT_MAX_INPUTS]; /* on the host, and counted from the chunk's start */
  double *columns;                        /* one for each input */
  double *results, *late_results;
  uint8_t *outcomes;
  int threads;
  char *workspaces; /* each is followed by a batch's inputs */
  size_t thread_nbytes;
} chunk;

static double *column(const chunk *points, int input) { return points->columns + input * points->capacity; }

static void begin_chunk(chunk *points, int64_t first, int64_t count) {
  points->count = count;
  for (int k = 0; k < points->evaluation->input_count; k++) {
    gpuopt_input *input = &points->inputs[k];
    *input = points->evaluation->inputs[k];
    input->first += first;
    if (input->period) continue;
    input->values.data = (char *)input->values.data + (size_t)first * gpuopt_dtype_size(input->values.dtype);
    if (input->values.device == points->host) continue;
    const gpuopt_place staged = gpuopt_host_place(points->host->ctx, column(points, k));
    gpuopt_copy_values(staged, input->values, count);
    input->values = staged;
  }
}

static void read_input(const gpuopt_input *input, int64_t start, int64_t count, double *target) {
  const double *values = input->values.data;
  if (input->period) {
    int64_t repeats = (input->first + start) % input->stride;
    int64_t at = (input->first + start) / input->stride % input->period;
    for (int64_t i = 0; i < count; i++) {
      target[i] = values[at];
      if (++repeats < input->stride) continue;
      repeats = 0;
      if (++at == input->period) at = 0;
    }
  } else if (input->values.dtype == GPUOPT_F32) {
    for (int64_t i = 0; i < count; i++) target[i] = ((const float *)input->values.data)[start + i];
  } else {
    memmove(target, values + start, (size_t)count * sizeof *target);
  }
}

/* Gives whether a point was endless. */
static bool run_batch(const chunk *points, int64_t start) {
  const gpuopt_program *program = points->evaluation->function.program;
  const int count = points->count - start < GPUOPT_BATCH ? (int)(points->count - start) : GPUOPT_BATCH;
  char *workspace = points->workspaces + (size_t)omp_get_thread_num() * points->thread_nbytes;
  double(*inputs)[GPUOPT_BATCH] = (void *)(workspace + gpuopt_program_workspace(program));
  for (int k = 0; k < points->evaluation->input_count; k++)
    read_input(&points->inputs[k], start, count, inputs[k]);
  gpuopt_program_run(program, workspace, count, inputs[0], points->results + start, points->outcomes + start);
  return memchr(points->outcomes + start, GPUOPT_ENDLESS, (size_t)count);
}

static gpuopt_status run_program(const chunk *points) {
  atomic_bool endless = false;
#pragma omp parallel for schedule(guided) num_threads(points->threads)
  for (int64_t start = 0; start < points->count; start += GPUOPT_BATCH)
    if (!endless && run_batch(points, start)) endless = true;
  if (!endless) return GPUOPT_OK;
  return gpuopt_program_fail_endless(points->evaluation->function.program, points->evaluation->what);
}

static gpuopt_status finish_given_up(const chunk *points) {
  const gpuopt_evaluation *evaluation = points->evaluation;
  if (!memchr(points->outcomes, GPUOPT_GAVE_UP, (size_t)points->count)) return GPUOPT_OK;
  const double *inputs[GPUOPT_MAX_INPUTS] = {0};
  int64_t count = 0;
  for (int k = 0; k < evaluation->input_count; k++) {
    double *values = column(points, k);
    read_input(&points->inputs[k], 0, points->count, values);
    count = 0;
    for (int64_t i = 0; i < points->count; i++)
      if (points->outcomes[i] == GPUOPT_GAVE_UP) values[count++] = values[i];
    inputs[k] = values;
  }
  /* This stands unless the function leaves a better message. */
  gpuopt_set_message(points->host->ctx, "%s: the function failed", evaluation->what);
  const gpuopt_status status =
      evaluation->function.batch(evaluation->function.user, count, inputs, points->late_results);
  for (int64_t i = 0, next = 0; i < points->count && !status; i++)
    if (points->outcomes[i] == GPUOPT_GAVE_UP) points->results[i] = points->late_results[next++];
  return status;
}

static gpuopt_status compute_chunk(const chunk *points) {
  const gpuopt_evaluation *evaluation = points->evaluation;
  gpuopt_status status = GPUOPT_OK;
  for (int k = 0; k < evaluation->input_count && !status; k++)
    status = gpuopt_device_status(evaluation->inputs[k].values.device);
  memset(points->outcomes, GPUOPT_GAVE_UP, (size_t)points->count);
  if (!status && evaluation->function.program) status = run_program(points);
  return status ? status : finish_given_up(points);
}

/* Gives the one block that holds the chunk's buffers. */
static void *open_chunk(chunk *points, int64_t count) {
  const gpuopt_program *program = points->evaluation->function.program;
  const size_t inputs = (size_t)points->evaluation->input_count;
  const int64_t batches = ((count < MAX_CHUNK ? count : MAX_CHUNK) + GPUOPT_BATCH - 1) / GPUOPT_BATCH;
  points->capacity = batches * GPUOPT_BATCH;
  points->threads = gpuopt_context_threads(points->host->ctx);
  if (batches < (int64_t)BATCHES_PER_THREAD * points->threads)
    points->threads = (int)((batches + BATCHES_PER_THREAD - 1) / BATCHES_PER_THREAD);
  if (program)
    points->thread_nbytes = gpuopt_program_workspace(program) + inputs * GPUOPT_BATCH * sizeof(double);

  const size_t workspaces = (size_t)points->threads * points->thread_nbytes;
  points->workspaces = gpuopt_block_borrow(
      points->host, workspaces + (size_t)points->capacity * ((inputs + 2) * sizeof(double) + 1));
  if (!points->workspaces) return NULL;
  points->results = (double *)(points->workspaces + workspaces);
  points->late_results = points->results + points->capacity;
  points->columns = points->late_results + points->capacity;
  points->outcomes = (uint8_t *)column(points, (int)inputs);
  return points->workspaces;
}

gpuopt_status gpuopt_evaluate_on_host(const gpuopt_evaluation *evaluation, int64_t first, int64_t count,
                                      gpuopt_place results) {
  if (count == 0) return GPUOPT_OK;
  gpuopt_context *ctx = results.device->ctx;
  chunk points = {.evaluation = evaluation, .host = gpuopt_device_host(ctx)};
  void *block = open_chunk(&points, count);
  gpuopt_status status = block ? GPUOPT_OK : GPUOPT_MEMORY;
  for (int64_t done = 0; done < count && !status; done += points.count) {
    begin_chunk(&points, first + done, count - done < points.capacity ? count - done : points.capacity);
    status = compute_chunk(&points);
    if (!status) gpuopt_copy_values(results, gpuopt_host_place(ctx, points.results), points.count);
    results.data = (char *)results.data + (size_t)points.count * gpuopt_dtype_size(results.dtype);
  }
  gpuopt_block_free(points.host, block);
  return status;
}
