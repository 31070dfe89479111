/* A solution's compliance, energy and reactions. */
#include "core/memory.h"
#include "topopt/forces.h"
#include "topopt/state.h"

/* With the adjoint a (K a = f, and 0 at the supports), the compliance is f.u + a.(f - K u). The second term
 * is 0 at the exact u, and makes the error of an inexact one second order. */
static gpuopt_status compliance(gpuopt_state *state, const void *adjoint, double *value, void *gradient) {
  const gpuopt_problem *problem = state->problem;
  const gpuopt_space *cells = &problem->cells;
  *value = adjoint ? gpuopt_state_imbalance(state, adjoint, gradient) : 0;
  if (gradient && !adjoint) gpuopt_vector_zero(cells, gradient);
  *value += gpuopt_problem_work(problem, state->density->data, state->u->data, gradient);
  if (gradient) gpuopt_local_runs_fill(&problem->passive, 0, gradient);
  return gpuopt_comm_combine(cells->comm, cells->device, value, 1, 0);
}

gpuopt_status gpuopt_state_compliance(gpuopt_state *state, double *value, gpuopt_array *gradient) {
  void *adjoint = state->adjoint ? state->adjoint->data : NULL;
  gpuopt_status status = gpuopt_state_check(state, "state:compliance", gradient);
  if (!status && adjoint) status = gpuopt_state_solve_adjoint(state, "state:compliance", NULL, adjoint);
  if (status) return status;
  return compliance(state, state->problem->prescribed ? adjoint : state->u->data, value,
                    gradient ? gradient->data : NULL);
}

gpuopt_status gpuopt_state_energy(gpuopt_state *state, double *value) {
  const gpuopt_grid *grid = state->problem->grid;
  const gpuopt_status status = gpuopt_state_check(state, "state:energy", NULL);
  if (status) return status;
  *value = gpuopt_voxels_energy(&state->stencil->voxels, state->u->data, state->u->data, NULL);
  return gpuopt_comm_combine(grid->comm, grid->device, value, 1, 0);
}

/* K u - f at the supports. `held` has room for those values. */
static void reactions_of(const gpuopt_state *state, void *force, void *held, void *reactions) {
  const gpuopt_problem *problem = state->problem;
  const gpuopt_space *space = &problem->unknowns;
  gpuopt_problem_forces(problem, state->density->data, force);
  gpuopt_voxels_sweep(&state->stencil->voxels,
                      &(gpuopt_sweep){GPUOPT_SWEEP_APPLY, .x = state->u->data, .y = reactions});
  space->kernels->vector->combine(space->device->queue, space->count, -1, force, 1, reactions);
  gpuopt_local_runs_pack(&problem->supports.local, reactions, held);
  gpuopt_vector_zero(space, reactions);
  gpuopt_local_runs_unpack(&problem->supports.local, held, reactions, NULL);
}

gpuopt_status gpuopt_state_reactions(gpuopt_state *state, gpuopt_array **reactions) {
  const gpuopt_space *space = &state->problem->unknowns;
  gpuopt_array *made = NULL;
  *reactions = NULL;
  gpuopt_status status = gpuopt_state_check(state, "state:reactions", NULL);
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
