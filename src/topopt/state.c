/* Solving a problem, and the responses of its solution. */
#include "solver/multigrid.h"
#include "topopt/problem.h"

#include <math.h>

struct gpuopt_state {
  gpuopt_object object;
  gpuopt_problem *problem;
  gpuopt_stencil *stencil;
  gpuopt_multigrid *multigrid;
  gpuopt_array *density; /* with the passive cells laid over it */
  gpuopt_array *u;
  gpuopt_array *adjoint; /* of the compliance, where it is not u */
  gpuopt_solve_options options;
  gpuopt_solve_info info;
};

static const gpuopt_solve_info unsolved = {.residual = INFINITY, .reason = "it has not been solved"};

static void destroy(void *object) {
  gpuopt_state *state = object;
  gpuopt_array_release(state->density);
  gpuopt_array_release(state->adjoint);
  gpuopt_array_release(state->u);
  gpuopt_object_release(state->multigrid);
  gpuopt_stencil_release(state->stencil);
  gpuopt_problem_release(state->problem);
}

gpuopt_status gpuopt_state_new(gpuopt_problem *problem, gpuopt_state **state) {
  gpuopt_state *made = gpuopt_object_new(problem->object.ctx, sizeof *made, destroy);
  if (made) {
    made->problem = gpuopt_object_retain(problem);
    made->info = unsolved;
  }
  gpuopt_status status = gpuopt_comm_agree(
      problem->grid->comm, made ? gpuopt_problem_check_memory(problem, "problem:solve") : GPUOPT_MEMORY);
  if (!status)
    status = gpuopt_stencil_new(problem->grid, problem->material, &problem->supports, &made->stencil);
  if (!status) status = gpuopt_stencil_new_field(made->stencil, &made->u);
  if (!status && gpuopt_problem_needs_adjoint(problem))
    status = gpuopt_stencil_new_field(made->stencil, &made->adjoint);
  if (!status) status = gpuopt_field_new(problem->grid, GPUOPT_CELLS, 1, &made->density);
  if (!status) status = gpuopt_multigrid_build(made->stencil, -1, &made->multigrid);
  if (status) gpuopt_object_release(made);
  *state = status ? NULL : made;
  return status;
}

void gpuopt_state_release(gpuopt_state *state) { gpuopt_object_release(state); }

/* Solves for the loads, from the guess in `u`, with the supports at their values or else at 0. A solve that
 * left the range of the numbers leaves zeros, so that the next can start from them. */
static gpuopt_status solve(gpuopt_state *state, const char *name, bool prescribed, void *u,
                           gpuopt_solve_info *info) {
  const gpuopt_problem *problem = state->problem;
  const gpuopt_system system = {name, &state->stencil->matrix, &state->multigrid->base,
                                NULL, &problem->loads,         prescribed};
  if (prescribed)
    gpuopt_local_runs_assign(&problem->supports.local, u);
  else
    gpuopt_local_runs_fill(&problem->supports.local, 0, u);
  const gpuopt_status status = gpuopt_system_solve(&system, &state->options, u, info);
  if (!status && isnan(info->residual)) gpuopt_vector_zero(&problem->unknowns, u);
  return status;
}

gpuopt_status gpuopt_problem_solve(gpuopt_problem *problem, const gpuopt_array *density,
                                   const gpuopt_solve_options *options, gpuopt_state *state) {
  if (state->problem != problem)
    return gpuopt_fail(problem->object.ctx, GPUOPT_INVALID,
                       "problem:solve: the state belongs to another problem");
  const gpuopt_space *space = &problem->unknowns;
  gpuopt_solve_options chosen;
  gpuopt_status status = gpuopt_solve_options_complete(space, "problem:solve", true, options, &chosen);
  if (!status)
    status = gpuopt_problem_take_density(problem, density, "problem:solve: the density", state->density->data,
                                         state->stencil);
  if (status) return status;
  state->info = unsolved;
  state->options = chosen;
  status = gpuopt_multigrid_update(state->multigrid);
  return status ? status : solve(state, "problem:solve", problem->prescribed, state->u->data, &state->info);
}

gpuopt_solve_info gpuopt_state_info(const gpuopt_state *state) { return state->info; }

gpuopt_array *gpuopt_state_u(const gpuopt_state *state) { return state->u; }

gpuopt_array *gpuopt_state_density(const gpuopt_state *state) { return state->density; }

gpuopt_checkpoint_part gpuopt_state_part(const gpuopt_state *state, int index) {
  const gpuopt_checkpoint_part parts[] = {
      {"density", state->density}, {"u", state->u}, {"adjoint", state->adjoint}};
  return index >= 0 && index < (state->adjoint ? 3 : 2) ? parts[index] : (gpuopt_checkpoint_part){0};
}

static gpuopt_status require_converged(const gpuopt_state *state, const char *name, gpuopt_solve_info info) {
  if (info.converged) return GPUOPT_OK;
  return gpuopt_fail(state->object.ctx, GPUOPT_NUMERICAL, "%s: the solve did not converge: %s", name,
                     info.reason);
}

/* With the adjoint a (K a = f, and 0 at the supports), the compliance is f.u + a.(f - K u). The second term
 * is 0 at the exact u, and makes the error of an inexact one second order. The derivative by a cell's modulus
 * is its -a.K.u. */
static gpuopt_status compliance(gpuopt_state *state, const void *adjoint, double *value, void *gradient) {
  const gpuopt_problem *problem = state->problem;
  const gpuopt_space *cells = &problem->cells;
  *value = gpuopt_local_runs_dot(&problem->loads, state->u->data);
  if (adjoint) {
    *value += gpuopt_local_runs_dot(&problem->loads, adjoint) -
              gpuopt_voxels_energy(&state->stencil->voxels, state->u->data, adjoint, gradient);
    if (gradient) {
      cells->kernels->design->chain(cells->device->queue, cells->count, problem->xmin, problem->penalty,
                                    state->density->data, gradient);
      gpuopt_local_runs_fill(&problem->passive, 0, gradient);
    }
  } else if (gradient) {
    gpuopt_vector_zero(cells, gradient);
  }
  return gpuopt_comm_combine(cells->comm, cells->device, value, 1, 0);
}

gpuopt_status gpuopt_state_compliance(gpuopt_state *state, double *value, gpuopt_array *gradient) {
  const gpuopt_problem *problem = state->problem;
  const gpuopt_array model = gpuopt_field_model(problem->grid, GPUOPT_CELLS, 1);
  gpuopt_solve_info info = state->info;
  gpuopt_status status =
      gradient ? gpuopt_array_check_like(gradient, &model, "state:compliance: out") : GPUOPT_OK;
  if (!status && info.converged && state->adjoint)
    status = solve(state, "state:compliance", false, state->adjoint->data, &info);
  if (!status) status = require_converged(state, "state:compliance", info);
  if (status) return status;
  const void *adjoint = state->adjoint ? state->adjoint->data : NULL;
  return compliance(state, problem->prescribed ? adjoint : state->u->data, value,
                    gradient ? gradient->data : NULL);
}

gpuopt_status gpuopt_state_energy(gpuopt_state *state, double *value) {
  const gpuopt_grid *grid = state->problem->grid;
  const gpuopt_status status = require_converged(state, "state:energy", state->info);
  if (status) return status;
  *value = gpuopt_voxels_energy(&state->stencil->voxels, state->u->data, state->u->data, NULL);
  return gpuopt_comm_combine(grid->comm, grid->device, value, 1, 0);
}
