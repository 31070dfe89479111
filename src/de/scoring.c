#include "de/scoring.h"

#include "core/deferral.h"
#include "core/memory.h"
#include "expr/program.h"

#include <string.h>

/* One batch's inputs and outputs, with the program's workspace after them. */
typedef struct batch {
  double *inputs, *outputs;
  uint8_t outcomes[GPUOPT_BATCH];
} batch;

static gpuopt_status batch_begin(batch *self, const gpuopt_program *program) {
  const size_t words = ((size_t)program->code.inputs + program->code.outputs) * GPUOPT_BATCH;
  self->inputs = gpuopt_block_borrow(gpuopt_device_host(program->object.ctx),
                                     words * sizeof(double) + gpuopt_program_workspace(program));
  if (!self->inputs) return GPUOPT_MEMORY;
  memset(self->inputs, 0, words * sizeof(double));
  self->outputs = self->inputs + (size_t)program->code.inputs * GPUOPT_BATCH;
  return GPUOPT_OK;
}

static int64_t batch_run(batch *self, const gpuopt_program *program, int count, const double *points) {
  for (int n = 0; n < count; n++)
    for (int64_t j = 0; j < program->code.inputs; j++) self->inputs[j * GPUOPT_BATCH + n] = *points++;
  return gpuopt_program_run(program, self->outputs + (size_t)program->code.outputs * GPUOPT_BATCH, count,
                            self->inputs, self->outputs, self->outcomes);
}

static void batch_end(batch *self, const gpuopt_program *program) {
  gpuopt_block_free(gpuopt_device_host(program->object.ctx), self->inputs);
}

static gpuopt_status call_function(gpuopt_context *ctx, const gpuopt_de_objective *objective, int64_t count,
                                   const double *points, gpuopt_de_score *scores) {
  gpuopt_set_message(ctx, "de: the objective failed"); /* unless it leaves a better message */
  if (count == 0) return GPUOPT_OK;
  gpuopt_defer_cancelling(ctx, true);
  const gpuopt_status status = objective->function(objective->user, count, points, scores);
  gpuopt_defer_cancelling(ctx, false);
  return status;
}

gpuopt_status gpuopt_de_score_points(gpuopt_context *ctx, const gpuopt_de_objective *objective, int dimension,
                                     int64_t count, const double *points, gpuopt_de_score *scores) {
  const gpuopt_program *program = objective->program;
  if (!program) return call_function(ctx, objective, count, points, scores);
  batch self;
  gpuopt_status status = batch_begin(&self, program);
  for (int64_t point = 0; !status && point < count; point++) {
    const int n = (int)(point % GPUOPT_BATCH);
    if (n == 0)
      batch_run(&self, program, count - point < GPUOPT_BATCH ? (int)(count - point) : GPUOPT_BATCH,
                points + point * dimension);
    scores[point] = (gpuopt_de_score){self.outputs[n], self.outputs[GPUOPT_BATCH + n],
                                      self.outputs[2 * GPUOPT_BATCH + n]};
    if (self.outcomes[n] == GPUOPT_ENDLESS) status = gpuopt_program_fail_endless(program, "de");
    if (self.outcomes[n] == GPUOPT_GAVE_UP)
      status = call_function(ctx, objective, 1, points + point * dimension, scores + point);
  }
  batch_end(&self, program);
  return status;
}

gpuopt_status gpuopt_de_score_shared(gpuopt_comm *comm, const gpuopt_de_objective *objective, int dimension,
                                     int64_t count, const double *points, gpuopt_de_score *scores) {
  const int64_t first = count * comm->rank / comm->ranks, end = count * (comm->rank + 1) / comm->ranks;
  void *all = NULL;
  size_t nbytes = 0;
  gpuopt_status status = gpuopt_de_score_points(comm->ctx, objective, dimension, end - first,
                                                points + first * dimension, scores + first);
  if (comm->ranks == 1) return status;
  status = gpuopt_comm_agree(comm, status);
  if (!status)
    status = gpuopt_comm_concatenate(comm, scores + first, (end - first) * sizeof *scores, &all, &nbytes);
  if (!status) memcpy(scores, all, nbytes);
  gpuopt_host_free(comm->ctx, all);
  return status;
}

gpuopt_status gpuopt_de_measure_cost(const gpuopt_program *program, const double *point, int64_t *cost) {
  batch self;
  const gpuopt_status status = batch_begin(&self, program);
  if (!status) *cost = batch_run(&self, program, 1, point);
  batch_end(&self, program);
  return status;
}
