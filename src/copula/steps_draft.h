/* Turns steps on numbered values into the plan of a pair or a vine. */
#ifndef GPUOPT_COPULA_STEPS_DRAFT_H
#define GPUOPT_COPULA_STEPS_DRAFT_H

#include "copula/model.h"
#include "copula/steps.h"

/* A step whose inputs and outputs are values, each set by one step, instead of places. */
typedef struct gpuopt_step_draft {
  gpuopt_step step;
  const gpuopt_pair *pair; /* NULL for a step that has none */
  bool swapped;            /* in[0] is the pair's second argument */
} gpuopt_step_draft;

static inline gpuopt_step_draft gpuopt_step_read(int column, int value) {
  return (gpuopt_step_draft){
      .step = {GPUOPT_STEP_READ, column, {GPUOPT_NOWHERE, GPUOPT_NOWHERE}, {value, GPUOPT_NOWHERE}}};
}

static inline gpuopt_step_draft gpuopt_step_write(int column, int value) {
  return (gpuopt_step_draft){
      .step = {GPUOPT_STEP_WRITE, column, {value, GPUOPT_NOWHERE}, {GPUOPT_NOWHERE, GPUOPT_NOWHERE}}};
}

/* The last step of GPUOPT_COPULA_LOG_PDF or GPUOPT_COPULA_PDF. */
static inline gpuopt_step_draft gpuopt_step_end(gpuopt_copula_function function) {
  const gpuopt_step_kind kind = function == GPUOPT_COPULA_PDF ? GPUOPT_STEP_END_PDF : GPUOPT_STEP_END_LOG_PDF;
  return (gpuopt_step_draft){
      .step = {kind, 0, {GPUOPT_NOWHERE, GPUOPT_NOWHERE}, {GPUOPT_NOWHERE, GPUOPT_NOWHERE}}};
}

/* Drops what no result depends on, and lets values share places. They are numbered below `value_count`. The
 * draft is used up. */
gpuopt_status gpuopt_steps_plan(gpuopt_context *ctx, gpuopt_step_draft *draft, int count, int value_count,
                                gpuopt_plan *plan);

#endif
