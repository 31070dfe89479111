/* The model of one pair. */
#include "copula/family.h"
#include "copula/steps_draft.h"
#include "copula/vine.h"

typedef struct pair_model {
  gpuopt_copula model;
  gpuopt_pair pair;
} pair_model;

/* The values of a draft: the points' columns, and the outputs of the pair's step. */
enum { COLUMN_1, COLUMN_2, OUT_1, OUT_2, VALUE_COUNT };

static gpuopt_status plan_pair(const gpuopt_copula *model, gpuopt_copula_function function, const char *what,
                               gpuopt_plan *plan) {
  (void)what;
  gpuopt_step_draft draft[5] = {
      gpuopt_step_read(0, COLUMN_1),
      gpuopt_step_read(1, COLUMN_2),
      {{GPUOPT_STEP_CONDITION, 0, {COLUMN_1, COLUMN_2}, {OUT_1, OUT_2}}, gpuopt_copula_pair(model), false}};
  gpuopt_step *step = &draft[2].step;
  int count = 3;
  switch (function) {
  case GPUOPT_COPULA_LOG_PDF:
  case GPUOPT_COPULA_PDF:
    step->kind = GPUOPT_STEP_DENSITY;
    draft[count++] = gpuopt_step_end(function);
    break;
  case GPUOPT_COPULA_CDF: step->kind = GPUOPT_STEP_CDF; break;
  case GPUOPT_COPULA_HFUNC1: draft[count++] = gpuopt_step_write(0, OUT_2); break;
  case GPUOPT_COPULA_HFUNC2: draft[count++] = gpuopt_step_write(0, OUT_1); break;
  case GPUOPT_COPULA_HINV1:
    step->kind = GPUOPT_STEP_INVERT;
    draft[count++] = gpuopt_step_write(0, OUT_2);
    break;
  case GPUOPT_COPULA_HINV2:
    *step = (gpuopt_step){GPUOPT_STEP_INVERT, 0, {COLUMN_2, COLUMN_1}, {OUT_2, OUT_1}};
    draft[2].swapped = true;
    draft[count++] = gpuopt_step_write(0, OUT_1);
    break;
  default: /* the Rosenblatt transform, its inverse and samples, with the second variable given the first */
    if (function != GPUOPT_COPULA_ROSENBLATT) step->kind = GPUOPT_STEP_INVERT;
    draft[count++] = gpuopt_step_write(0, COLUMN_1);
    draft[count++] = gpuopt_step_write(1, OUT_2);
  }
  return gpuopt_steps_plan(model->object.ctx, draft, count, VALUE_COUNT, plan);
}

gpuopt_pair gpuopt_pair_trimmed(const gpuopt_pair *pair) {
  gpuopt_pair trimmed = {.family = pair->family, .rotation = pair->rotation};
  for (int i = 0; i < gpuopt_family_parameter_count(pair->family); i++)
    trimmed.parameters[i] = pair->parameters[i];
  return trimmed;
}

gpuopt_status gpuopt_copula_new_pair(gpuopt_context *ctx, const gpuopt_pair *pair, const char *exec,
                                     gpuopt_copula **model) {
  const char *what = "copula.pair";
  *model = NULL;
  gpuopt_status status = gpuopt_pair_check(ctx, what, pair);
  if (status == GPUOPT_OK)
    status = gpuopt_model_new(ctx, what, GPUOPT_COPULA_PAIR, 2, exec, sizeof(pair_model), model);
  if (status != GPUOPT_OK) return status;
  ((pair_model *)*model)->pair = gpuopt_pair_trimmed(pair);
  (*model)->parameter_count = gpuopt_family_parameter_count(pair->family);
  (*model)->plan = plan_pair;
  return GPUOPT_OK;
}

const gpuopt_pair *gpuopt_copula_pair(const gpuopt_copula *model) {
  return model->kind == GPUOPT_COPULA_PAIR ? &((const pair_model *)model)->pair : NULL;
}
