/* Gradients through the displacement. If K a = dJ/du, with a = 0 at the supports, J changes with the density
 * as a.(f - K u) does at a fixed a and u. */
#include "common/stress_kernels.h"
#include "topopt/forces.h"
#include "topopt/state.h"

#include <math.h>

gpuopt_status gpuopt_finite_peak(const gpuopt_space *space, const void *vector, const char *name,
                                 const char *what, double *peak) {
  *peak = space->kernels->stress->peak(space->device->queue, space->count, vector);
  const gpuopt_status status = gpuopt_comm_combine(space->comm, space->device, peak, 0, 1);
  if (status || isfinite(*peak)) return status;
  return gpuopt_fail(space->device->ctx, GPUOPT_NUMERICAL, "%s: %s is NaN or beyond the range of %s", name,
                     what, gpuopt_dtype_name(space->dtype));
}

double gpuopt_state_imbalance(const gpuopt_state *state, const void *adjoint, void *gradient) {
  const gpuopt_problem *problem = state->problem;
  const gpuopt_space *cells = &problem->cells;
  const double energy = gpuopt_stencil_energy(state->stencil, state->u->data, adjoint, gradient);
  if (gradient)
    cells->kernels->design->chain(cells->device->queue, cells->count, problem->xmin, problem->penalty,
                                  state->density->data, gradient);
  return gpuopt_problem_work(problem, state->density->data, adjoint, gradient) +
         gpuopt_local_runs_dot(&problem->inflow, adjoint) - energy;
}

gpuopt_status gpuopt_state_reserve(gpuopt_state *state, gpuopt_adjoint kind) {
  if ((unsigned)kind >= GPUOPT_ADJOINT_KINDS)
    return gpuopt_fail(state->object.ctx, GPUOPT_INVALID, "state: %d is no kind of adjoint", (int)kind);
  gpuopt_status status = GPUOPT_OK;
  for (int i = 0; i < gpuopt_state_solutions(state) && !status; i++) {
    gpuopt_array **adjoint = &gpuopt_state_solution(state, i)->other_adjoints[kind];
    if (!*adjoint) status = gpuopt_stencil_new_field(state->stencil, adjoint);
  }
  return status;
}

static gpuopt_status add_imbalance(const gpuopt_state *state, double factor, const void *adjoint,
                                   void *gradient) {
  const gpuopt_space *cells = &state->problem->cells;
  void *change = gpuopt_vector_borrow(cells);
  const gpuopt_status status = gpuopt_comm_agree(cells->comm, change ? GPUOPT_OK : GPUOPT_MEMORY);
  if (!status) {
    gpuopt_state_imbalance(state, adjoint, change);
    cells->kernels->stress->scale(cells->device->queue, cells->count, factor, change, true, gradient);
  }
  gpuopt_vector_free(cells, change);
  return status;
}

gpuopt_status gpuopt_state_add_through_u(gpuopt_state *state, const char *name, gpuopt_adjoint kind,
                                         double factor, void *force, void *gradient) {
  const gpuopt_problem *problem = state->problem;
  const gpuopt_space *space = &problem->unknowns;
  double peak;
  gpuopt_local_runs_fill(&problem->supports.local, 0, force);
  gpuopt_status status = gpuopt_finite_peak(space, force, name, "the derivative by u", &peak);
  if (!status) status = gpuopt_state_reserve(state, kind);
  if (!status && peak > 0) {
    /* Forces near the root of the stiffness have energies near 1, in any units. */
    const double scale = sqrt(state->stencil->matrix.largest_diagonal) / peak;
    void *adjoint = state->other_adjoints[kind]->data;
    space->kernels->stress->scale(space->device->queue, space->count, scale, force, false, force);
    status = gpuopt_state_solve_adjoint(state, name, force, adjoint);
    if (!status) status = add_imbalance(state, factor / scale, adjoint, gradient);
  }
  if (status) return status;
  gpuopt_local_runs_fill(&problem->passive, 0, gradient);
  return gpuopt_finite_peak(&problem->cells, gradient, name, "the gradient", &peak);
}

gpuopt_status gpuopt_state_gradient(gpuopt_state *state, const gpuopt_array *by_u, gpuopt_array *gradient) {
  const char *name = "state:gradient";
  const gpuopt_problem *problem = state->problem;
  const gpuopt_space *space = &problem->unknowns;
  gpuopt_array *input = NULL;
  gpuopt_status status = gpuopt_state_check_single(state, name);
  state = gpuopt_state_solution(state, 0);
  if (!status) status = gpuopt_state_check(state, name, gradient);
  if (!status) status = gpuopt_array_conform(by_u, state->u, "state:gradient: dJdu", &input);
  if (status) return status;
  void *force = gpuopt_vector_borrow(space);
  if (force) gpuopt_vector_copy(space, force, input->data);
  gpuopt_array_release(input);
  status = gpuopt_comm_agree(space->comm, force ? GPUOPT_OK : GPUOPT_MEMORY);
  if (!status) {
    gpuopt_vector_zero(&problem->cells, gradient->data);
    status = gpuopt_state_add_through_u(state, name, GPUOPT_ADJOINT_GRADIENT, 1, force, gradient->data);
  }
  gpuopt_vector_free(space, force);
  return status;
}
