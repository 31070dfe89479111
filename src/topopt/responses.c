/* A solution's compliance, energy and reactions. */
#include "common/stress_kernels.h"
#include "core/memory.h"
#include "topopt/forces.h"
#include "topopt/load_cases.h"
#include "topopt/state.h"

#include <math.h>

static double weight_of(const gpuopt_state *state, int index) {
  return state->case_count > 0 ? state->problem->cases[index].weight : 1;
}

/* With the adjoint a (K a = f, and 0 at the supports), the compliance is f.u + a.(f - K u). The second term
 * is 0 at the exact u, and makes the error of an inexact one second order. */
static gpuopt_status compliance(gpuopt_state *state, double *value, void *gradient) {
  const gpuopt_problem *problem = state->problem;
  const gpuopt_space *cells = &problem->cells;
  void *adjoint = state->adjoint ? state->adjoint->data : NULL;
  const gpuopt_status status =
      adjoint ? gpuopt_state_solve_adjoint(state, "state:compliance", NULL, adjoint) : GPUOPT_OK;
  if (status) return status;
  if (!problem->prescribed) adjoint = state->u->data;
  *value = adjoint ? gpuopt_state_imbalance(state, adjoint, gradient) : 0;
  if (gradient && !adjoint) gpuopt_vector_zero(cells, gradient);
  *value += gpuopt_problem_work(problem, state->density->data, state->u->data, gradient);
  if (gradient) gpuopt_local_runs_fill(&problem->passive, 0, gradient);
  if (cells->comm->rank == 0) *value += problem->base * problem->total_heat;
  return gpuopt_comm_combine(cells->comm, cells->device, value, 1, 0);
}

static gpuopt_status weighted_compliance(gpuopt_state *state, double *value, void *gradient) {
  const gpuopt_space *cells = &state->problem->cells;
  void *part = gradient ? gpuopt_vector_borrow(cells) : NULL;
  gpuopt_status status = gpuopt_comm_agree(cells->comm, part || !gradient ? GPUOPT_OK : GPUOPT_MEMORY);
  *value = 0;
  for (int i = 0; i < state->case_count && !status; i++) {
    double own = 0;
    status = compliance(state->cases[i], &own, part);
    *value += weight_of(state, i) * own;
    if (!status && gradient)
      cells->kernels->stress->scale(cells->device->queue, cells->count, weight_of(state, i), part, i > 0,
                                    gradient);
  }
  gpuopt_vector_free(cells, part);
  double peak;
  return status || !gradient ? status
                             : gpuopt_finite_peak(cells, gradient, "state:compliance", "the gradient", &peak);
}

gpuopt_status gpuopt_state_compliance(gpuopt_state *state, double *value, gpuopt_array *gradient) {
  const gpuopt_status status = gpuopt_state_check(state, "state:compliance", gradient);
  if (status) return status;
  return (state->case_count > 0 ? weighted_compliance : compliance)(state, value,
                                                                    gradient ? gradient->data : NULL);
}

static gpuopt_status check_mutual(const gpuopt_state *state, const gpuopt_state *other, const char *name,
                                  const gpuopt_array *gradient) {
  gpuopt_context *ctx = state->object.ctx;
  if (other->density != state->density)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the other case belongs to another state; take both from one",
                       name);
  const gpuopt_state *const both[] = {state, other};
  for (int i = 0; i < 2; i++) {
    const gpuopt_state *one = gpuopt_state_solution(both[i], 0);
    gpuopt_status status = gpuopt_state_check_single(both[i], name);
    if (!status) status = gpuopt_state_check(one, name, gradient);
    if (status) return status;
    if (one->problem->prescribed || one->problem->base != 0)
      return gpuopt_fail(
          ctx, GPUOPT_INVALID,
          "%s: a support's value or an ambient temperature is not 0, so load cases do not add up", name);
  }
  return GPUOPT_OK;
}

/* For the solutions of K u = f and K v = g, it is g.u + v.(f - K u), with an error of second order. */
gpuopt_status gpuopt_state_mutual_compliance(gpuopt_state *state, gpuopt_state *other, double *value,
                                             gpuopt_array *gradient) {
  const gpuopt_status status = check_mutual(state, other, "state:mutual_compliance", gradient);
  if (status) return status;
  state = gpuopt_state_solution(state, 0);
  other = gpuopt_state_solution(other, 0);
  const gpuopt_space *cells = &state->problem->cells;
  void *slopes = gradient ? gradient->data : NULL;
  *value = gpuopt_state_imbalance(state, other->u->data, slopes);
  *value += gpuopt_problem_work(other->problem, state->density->data, state->u->data, slopes);
  if (slopes) gpuopt_local_runs_fill(&state->problem->passive, 0, slopes);
  return gpuopt_comm_combine(cells->comm, cells->device, value, 1, 0);
}

/* This rank's share. */
static double energy_of(const gpuopt_state *state, void *cells) {
  const gpuopt_problem *problem = state->problem;
  const void *u = state->u->data;
  return gpuopt_stencil_energy(state->stencil, u, u, cells) - 2 * gpuopt_local_runs_dot(&problem->inflow, u) +
         (problem->grid->comm->rank == 0 ? problem->film_energy : 0);
}

gpuopt_status gpuopt_state_energy(gpuopt_state *state, double *value) {
  const gpuopt_grid *grid = state->problem->grid;
  const gpuopt_status status = gpuopt_state_check(state, "state:energy", NULL);
  if (status) return status;
  *value = 0;
  for (int i = 0; i < gpuopt_state_solutions(state); i++)
    *value += weight_of(state, i) * energy_of(gpuopt_state_solution(state, i), NULL);
  return gpuopt_comm_combine(grid->comm, grid->device, value, 1, 0);
}

gpuopt_status gpuopt_state_void_share(gpuopt_state *state, double *share) {
  gpuopt_array *energies = NULL;
  gpuopt_status status = gpuopt_state_check(state, "state:void_share", NULL);
  if (!status) status = gpuopt_field_new(state->problem->grid, GPUOPT_CELLS, 1, &energies);
  *share = 0;
  for (int i = 0; i < gpuopt_state_solutions(state) && !status; i++) {
    double whole = energy_of(gpuopt_state_solution(state, i), energies->data), as_solid = 0;
    status = gpuopt_comm_combine(state->problem->grid->comm, state->problem->grid->device, &whole, 1, 0);
    if (!status) status = gpuopt_array_reduce(energies, GPUOPT_STATISTIC_SUM, &as_solid);
    if (!status && whole > 0) *share = fmax(*share, state->problem->xmin * as_solid / whole);
  }
  gpuopt_array_release(energies);
  return status;
}

/* K u - f at the supports. `held` has room for those values. */
static void reactions_of(const gpuopt_state *state, void *force, void *held, void *reactions) {
  const gpuopt_problem *problem = state->problem;
  const gpuopt_space *space = &problem->unknowns;
  gpuopt_problem_forces(problem, state->density->data, force);
  gpuopt_local_runs_add(&problem->inflow, force);
  gpuopt_stencil_product(state->stencil, state->u->data, reactions, false);
  space->kernels->vector->combine(space->device->queue, space->count, -1, force, 1, reactions);
  gpuopt_local_runs_pack(&problem->supports.local, reactions, held);
  gpuopt_vector_zero(space, reactions);
  gpuopt_local_runs_unpack(&problem->supports.local, held, reactions, NULL);
}

gpuopt_status gpuopt_state_reactions(gpuopt_state *state, gpuopt_array **reactions) {
  const gpuopt_space *space = &state->problem->unknowns;
  gpuopt_array *made = NULL;
  *reactions = NULL;
  gpuopt_status status = gpuopt_state_check_single(state, "state:reactions");
  state = gpuopt_state_solution(state, 0);
  if (!status) status = gpuopt_state_check(state, "state:reactions", NULL);
  if (!status) status = gpuopt_stencil_new_field(state->stencil, &made);
  if (status) return status;
  void *force = gpuopt_vector_borrow(space);
  void *held =
      gpuopt_block_borrow(space->device, gpuopt_space_nbytes(space, state->problem->supports.local.size));
  status = gpuopt_comm_agree(space->comm, force && held ? GPUOPT_OK : GPUOPT_MEMORY);
  if (!status) {
    double peak;
    reactions_of(state, force, held, made->data);
    status = gpuopt_finite_peak(space, made->data, "state:reactions", "a reaction", &peak);
  }
  gpuopt_block_free(space->device, held);
  gpuopt_vector_free(space, force);
  if (status) gpuopt_array_release(made);
  *reactions = status ? NULL : made;
  return status;
}
