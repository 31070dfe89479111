#include "copula/steps_draft.h"

#include "copula/family.h"
#include "core/memory.h"

/* Places are dealt out from the last step to the first: a value takes one at its last use, and gives it back
 * at the step that sets it. */
typedef struct places {
  int *of_value;
  int *idle;
  int idle_count, count;
} places;

static int take_place(places *all, int value) {
  if (value == GPUOPT_NOWHERE) return GPUOPT_NOWHERE;
  if (all->of_value[value] == GPUOPT_NOWHERE)
    all->of_value[value] = all->idle_count > 0 ? all->idle[--all->idle_count] : all->count++;
  return all->of_value[value];
}

/* GPUOPT_NOWHERE if no later step uses the value. */
static int return_place(places *all, int value) {
  const int place = value == GPUOPT_NOWHERE ? GPUOPT_NOWHERE : all->of_value[value];
  if (place != GPUOPT_NOWHERE) all->idle[all->idle_count++] = place;
  return place;
}

static bool is_needed(const gpuopt_step *step) {
  const bool only_sets_values = step->kind == GPUOPT_STEP_READ || step->kind == GPUOPT_STEP_CONDITION ||
                                step->kind == GPUOPT_STEP_INVERT;
  return !only_sets_values || step->out[0] != GPUOPT_NOWHERE || step->out[1] != GPUOPT_NOWHERE;
}

/* Moves the steps that are needed to the end of the draft, and gives the first of them. */
static int assign_places(gpuopt_step_draft *draft, int count, places *all) {
  int first = count;
  for (int i = count - 1; i >= 0; i--) {
    gpuopt_step *step = &draft[i].step;
    for (int side = 0; side < 2; side++) step->out[side] = return_place(all, step->out[side]);
    if (!is_needed(step)) continue;
    for (int side = 0; side < 2; side++) step->in[side] = take_place(all, step->in[side]);
    draft[--first] = draft[i];
  }
  return first;
}

/* As measured with AVX2. */
static double step_nanoseconds(const gpuopt_step_draft *draft) {
  if (!draft->pair) return 15;
  const gpuopt_family family = draft->pair->family;
  const double evaluation = family == GPUOPT_FAMILY_STUDENT ? 90 : family >= GPUOPT_FAMILY_BB1 ? 75 : 50;
  if (draft->step.kind == GPUOPT_STEP_CDF && family <= GPUOPT_FAMILY_STUDENT) return 25 * evaluation;
  if (draft->step.kind == GPUOPT_STEP_INVERT) return (family >= GPUOPT_FAMILY_JOE ? 2.5 : 1.5) * evaluation;
  return evaluation;
}

static gpuopt_chunk_kernel *steps_kernel(const gpuopt_kernels *kernels) { return kernels->vine->run_steps; }

static gpuopt_status pack(gpuopt_context *ctx, const gpuopt_step_draft *draft, int count, gpuopt_plan *plan) {
  _Static_assert(sizeof(gpuopt_step) % _Alignof(gpuopt_pair_form) == 0, "forms follow steps");
  size_t pair_count = 0;
  for (int i = 0; i < count; i++) pair_count += draft[i].pair != NULL;
  plan->nbytes = sizeof(gpuopt_steps) + count * sizeof(gpuopt_step) + pair_count * sizeof(gpuopt_pair_form);
  gpuopt_steps *head = plan->data = gpuopt_host_allocate(ctx, plan->nbytes, 1);
  if (!head) return GPUOPT_MEMORY;

  head->count = count;
  gpuopt_step *steps = (gpuopt_step *)(head + 1);
  gpuopt_pair_form *forms = (void *)(steps + count);
  plan->kernel = steps_kernel;
  plan->nanoseconds = 0;
  for (int i = 0, form = 0; i < count; i++) {
    steps[i] = draft[i].step;
    plan->nanoseconds += step_nanoseconds(&draft[i]);
    if (!draft[i].pair) continue;
    const gpuopt_pair pair = draft[i].swapped ? gpuopt_pair_swapped(draft[i].pair) : *draft[i].pair;
    steps[i].index = form;
    forms[form++] = gpuopt_pair_form_of(&pair);
  }
  return GPUOPT_OK;
}

gpuopt_status gpuopt_steps_plan(gpuopt_context *ctx, gpuopt_step_draft *draft, int count, int value_count,
                                gpuopt_plan *plan) {
  int *lists = gpuopt_host_allocate(ctx, value_count, 2 * sizeof *lists);
  if (!lists) return GPUOPT_MEMORY;
  places all = {.of_value = lists, .idle = lists + value_count};
  for (int value = 0; value < value_count; value++) all.of_value[value] = GPUOPT_NOWHERE;
  const int first = assign_places(draft, count, &all);
  gpuopt_host_free(ctx, lists);
  plan->slots = 2 * (int64_t)all.count;
  return pack(ctx, draft + first, count - first, plan);
}
