/* Von Mises stress, and its smooth maxima. Their terms are taken relative to the peak, so none overflows. */
#include "common/stress_kernels.h"
#include "topopt/state.h"

#include <math.h>

static const char stress_name[] = "state:stress";

static gpuopt_deformation deformation_of(const gpuopt_state *state) {
  const gpuopt_problem *problem = state->problem;
  gpuopt_deformation body = {
      .modulus = 2 * problem->material.mu, .u = state->u->data, .density = state->density->data};
  if (problem->grid->mesh)
    body.cells = problem->grid->mesh->cells;
  else
    body.lattice = gpuopt_lattice_of_grid(problem->grid);
  for (int axis = 0; axis < body.lattice.dimension; axis++)
    body.inverse_width[axis] = 1 / problem->grid->spacing[axis];
  if (problem->components == 2) body.thinning = -problem->poisson_ratio / (1 - problem->poisson_ratio);
  return body;
}

static gpuopt_status von_mises(const gpuopt_state *state, const char *name, bool relaxed, void *stress,
                               double *peak) {
  const gpuopt_space *cells = &state->problem->cells;
  if (state->problem->physics == GPUOPT_HEAT)
    return gpuopt_fail(state->object.ctx, GPUOPT_INVALID, "%s: a problem of heat has no stress", name);
  gpuopt_status status = GPUOPT_OK;
  for (int i = 0; i < gpuopt_state_solutions(state) && !status; i++) {
    const gpuopt_deformation body = deformation_of(gpuopt_state_solution(state, i));
    gpuopt_vector_exchange(&state->problem->unknowns, body.u);
    gpuopt_problem_strain(state->problem)->von_mises(cells->device->queue, &body, relaxed, i > 0, stress);
    status = gpuopt_finite_peak(cells, stress, name, "the stress", peak);
  }
  return status;
}

gpuopt_status gpuopt_state_von_mises(gpuopt_state *state, bool relaxed, gpuopt_array *stress) {
  double peak;
  const gpuopt_status status = gpuopt_state_check(state, "state:von_mises", stress);
  return status ? status : von_mises(state, "state:von_mises", relaxed, stress->data, &peak);
}

static gpuopt_status check_aggregate(gpuopt_context *ctx, gpuopt_aggregate aggregate, double sharpness) {
  if (aggregate != GPUOPT_AGGREGATE_PNORM && aggregate != GPUOPT_AGGREGATE_KS)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: %d is no aggregate", stress_name, (int)aggregate);
  const bool ks = aggregate == GPUOPT_AGGREGATE_KS;
  if (isfinite(sharpness) && (ks ? sharpness > 0 : sharpness >= 1)) return GPUOPT_OK;
  return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: %s is %g; it must be finite and %s", stress_name,
                     ks ? "k" : "p", sharpness, ks ? "positive" : "1 or more");
}

/* Sets the slope in `how`, and gives the aggregate, of all load cases. */
static gpuopt_status aggregate_stress(const gpuopt_state *state, gpuopt_aggregation *how, void *stress,
                                      double *value) {
  const gpuopt_space *cells = &state->problem->cells;
  const int count = gpuopt_state_solutions(state);
  double sum = 0, own_peak;
  gpuopt_status status = von_mises(state, stress_name, true, stress, &how->peak);
  for (int i = 0; i < count && !status; i++) {
    if (count > 1) status = von_mises(state->cases[i], stress_name, true, stress, &own_peak);
    sum += cells->kernels->stress->sum_terms(cells->device->queue, cells->count, how, stress);
  }
  if (!status) status = gpuopt_comm_combine(cells->comm, cells->device, &sum, 1, 0);
  if (status) return status;
  const double root = how->exponential ? 1 : pow(sum, 1 / how->sharpness);
  *value = how->exponential ? how->peak + log(sum) / how->sharpness : how->peak * root;
  how->slope = root / sum;
  if (isfinite(*value)) return GPUOPT_OK;
  return gpuopt_fail(state->object.ctx, GPUOPT_NUMERICAL, "%s: the aggregate overflows; raise %s",
                     stress_name, how->exponential ? "k" : "p");
}

/* Adds one solution's part of the aggregate's gradient. */
static gpuopt_status add_gradient(gpuopt_state *state, const gpuopt_aggregation *how, void *stress,
                                  void *gradient) {
  const gpuopt_space *cells = &state->problem->cells, *unknowns = &state->problem->unknowns;
  const gpuopt_deformation body = deformation_of(state);
  void *force = gpuopt_vector_borrow(unknowns);
  double peak;
  gpuopt_status status = gpuopt_comm_agree(cells->comm, force ? GPUOPT_OK : GPUOPT_MEMORY);
  if (!status) status = von_mises(state, stress_name, true, stress, &peak);
  if (!status) {
    gpuopt_problem_strain(state->problem)->slopes(cells->device->queue, &body, how, stress, gradient);
    gpuopt_vector_exchange(cells, stress);
    gpuopt_problem_strain(state->problem)->gather(cells->device->queue, &body, stress, force);
    status =
        gpuopt_state_add_through_u(state, stress_name, GPUOPT_ADJOINT_STRESS, body.modulus, force, gradient);
  }
  gpuopt_vector_free(unknowns, force);
  return status;
}

gpuopt_status gpuopt_state_stress(gpuopt_state *state, gpuopt_aggregate aggregate, double sharpness,
                                  double *value, gpuopt_array *gradient) {
  const gpuopt_space *cells = &state->problem->cells;
  gpuopt_status status = check_aggregate(state->object.ctx, aggregate, sharpness);
  if (!status) status = gpuopt_state_check(state, stress_name, gradient);
  if (status) return status;
  gpuopt_aggregation how = {.exponential = aggregate == GPUOPT_AGGREGATE_KS, .sharpness = sharpness};
  void *stress = gpuopt_vector_borrow(cells);
  status = gpuopt_comm_agree(cells->comm, stress ? GPUOPT_OK : GPUOPT_MEMORY);
  if (!status) status = aggregate_stress(state, &how, stress, value);
  if (!status && gradient) gpuopt_vector_zero(cells, gradient->data);
  for (int i = 0; gradient && i < gpuopt_state_solutions(state) && !status; i++)
    status = add_gradient(gpuopt_state_solution(state, i), &how, stress, gradient->data);
  gpuopt_vector_free(cells, stress);
  return status;
}
