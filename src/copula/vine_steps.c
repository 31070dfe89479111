/* A vine's functions as steps: the recursions of Dissmann, Brechmann, Czado and Kurowicka (2013). */
#include "copula/steps_draft.h"
#include "copula/vine_structure.h"
#include "core/memory.h"

typedef struct vine_draft {
  const gpuopt_vine *vine;
  gpuopt_step_draft *steps;
  int count;
  /* For each of the vine's values, the one that a step has set to it, or GPUOPT_NOWHERE. An independence edge
   * takes no step: its values are its arguments. */
  int *equals;
} vine_draft;

static void add(vine_draft *draft, gpuopt_step_draft step) {
  draft->steps[draft->count++] = step;
  for (int side = 0; side < 2; side++)
    if (step.step.out[side] != GPUOPT_NOWHERE) draft->equals[step.step.out[side]] = step.step.out[side];
}

/* A variable is read when it is first needed, so that it takes a place no longer than it must. */
static int obtain(vine_draft *draft, int value) {
  if (draft->equals[value] == GPUOPT_NOWHERE) add(draft, gpuopt_step_read(value, value));
  return draft->equals[value];
}

static void add_evaluation(vine_draft *draft, int edge, gpuopt_step_kind kind) {
  const gpuopt_vine *vine = draft->vine;
  gpuopt_step_draft step = {.step.kind = kind, .pair = &vine->edges[edge].pair};
  for (int side = 0; side < 2; side++) {
    step.step.in[side] = obtain(draft, vine->arguments[edge][side]);
    step.step.out[side] = gpuopt_vine_value(vine, edge, side);
    draft->equals[step.step.out[side]] = step.step.in[side];
  }
  if (step.pair->family != GPUOPT_FAMILY_INDEPENDENCE) add(draft, step);
}

/* From the edge's value on `side` and its argument on the other, finds the other two. */
static void add_inversion(vine_draft *draft, int edge, int side) {
  const gpuopt_vine *vine = draft->vine;
  const gpuopt_step step = {.kind = GPUOPT_STEP_INVERT,
                            .in = {draft->equals[vine->arguments[edge][1 - side]],
                                   draft->equals[gpuopt_vine_value(vine, edge, side)]},
                            .out = {gpuopt_vine_value(vine, edge, 1 - side), vine->arguments[edge][side]}};
  for (int i = 0; i < 2; i++) draft->equals[step.out[i]] = step.in[i];
  if (vine->edges[edge].pair.family != GPUOPT_FAMILY_INDEPENDENCE)
    add(draft, (gpuopt_step_draft){step, &vine->edges[edge].pair, .swapped = side == 0});
}

static int side_of_column(const gpuopt_vine *vine, int edge, int column) {
  return vine->edges[edge].second == vine->order[column];
}

/* The cdf of the column's variable given all after it. */
static int top_of_column(const gpuopt_vine *vine, int column) {
  const int height = gpuopt_vine_column_height(vine, column);
  if (height == 0) return vine->order[column];
  const int edge = gpuopt_vine_edge_at(vine, height - 1, column);
  return gpuopt_vine_value(vine, edge, side_of_column(vine, edge, column));
}

/* Tree by tree, which keeps at most two values for each variable at a time. */
static void draft_density(vine_draft *draft, gpuopt_copula_function function) {
  for (int edge = 0; edge < draft->vine->edge_count; edge++) add_evaluation(draft, edge, GPUOPT_STEP_DENSITY);
  add(draft, gpuopt_step_end(function));
}

static void draft_rosenblatt(vine_draft *draft) {
  const gpuopt_vine *vine = draft->vine;
  for (int edge = 0; edge < vine->edge_count; edge++) add_evaluation(draft, edge, GPUOPT_STEP_CONDITION);
  for (int column = 0; column < vine->model.dimension; column++)
    add(draft, gpuopt_step_write(vine->order[column], obtain(draft, top_of_column(vine, column))));
}

static void draft_inverse_rosenblatt(vine_draft *draft) {
  const gpuopt_vine *vine = draft->vine;
  for (int column = vine->model.dimension - 1; column >= 0; column--) {
    const int variable = vine->order[column];
    add(draft, gpuopt_step_read(variable, top_of_column(vine, column)));
    for (int tree = gpuopt_vine_column_height(vine, column) - 1; tree >= 0; tree--) {
      const int edge = gpuopt_vine_edge_at(vine, tree, column);
      add_inversion(draft, edge, side_of_column(vine, edge, column));
    }
    add(draft, gpuopt_step_write(variable, draft->equals[variable]));
  }
}

gpuopt_status gpuopt_vine_plan(const gpuopt_copula *model, gpuopt_copula_function function, const char *what,
                               gpuopt_plan *plan) {
  gpuopt_context *ctx = model->object.ctx;
  if (function == GPUOPT_COPULA_CDF)
    return gpuopt_fail(
        ctx, GPUOPT_UNSUPPORTED,
        "%s: a vine's cdf has no closed form; estimate it as the share of a sample below the point", what);
  if (function >= GPUOPT_COPULA_HFUNC1 && function <= GPUOPT_COPULA_HINV2)
    return gpuopt_fail(ctx, GPUOPT_UNSUPPORTED,
                       "%s: only pairs have this; a vine has the Rosenblatt transform", what);

  const gpuopt_vine *vine = (const gpuopt_vine *)model;
  const int value_count = gpuopt_vine_value(vine, vine->edge_count, 0);
  vine_draft draft = {.vine = vine};
  draft.steps = gpuopt_host_allocate(ctx, vine->edge_count + 2 * model->dimension, sizeof *draft.steps);
  if (draft.steps) draft.equals = gpuopt_host_allocate(ctx, value_count, sizeof *draft.equals);
  gpuopt_status status = GPUOPT_MEMORY;
  if (draft.equals) {
    for (int value = 0; value < value_count; value++) draft.equals[value] = GPUOPT_NOWHERE;
    if (function == GPUOPT_COPULA_LOG_PDF || function == GPUOPT_COPULA_PDF)
      draft_density(&draft, function);
    else if (function == GPUOPT_COPULA_ROSENBLATT)
      draft_rosenblatt(&draft);
    else
      draft_inverse_rosenblatt(&draft);
    status = gpuopt_steps_plan(ctx, draft.steps, draft.count, value_count, plan);
  }
  gpuopt_host_free(ctx, draft.equals);
  gpuopt_host_free(ctx, draft.steps);
  return status;
}
