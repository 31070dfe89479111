/* Solving a problem. */
#include "topopt/state.h"

#include "topopt/forces.h"

#include <math.h>
#include <stdio.h>

static const gpuopt_solve_info unsolved = {.residual = INFINITY, .reason = "it has not been solved"};

static void destroy(void *object) {
  gpuopt_state *state = object;
  gpuopt_array_release(state->density);
  gpuopt_array_release(state->adjoint);
  for (int kind = 0; kind < GPUOPT_ADJOINT_KINDS; kind++) gpuopt_array_release(state->other_adjoints[kind]);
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

/* Solves for `force`, or else the problem's sparse loads, from the guess in `u`, with the supports at their
 * values or else at 0. A solve that left the range of the numbers leaves zeros, for the next to start from.
 */
static gpuopt_status solve(gpuopt_state *state, const char *name, const void *force, bool prescribed, void *u,
                           gpuopt_solve_info *info) {
  const gpuopt_problem *problem = state->problem;
  const gpuopt_system system = {name,  &state->stencil->matrix,        &state->multigrid->base,
                                force, force ? NULL : &problem->loads, prescribed};
  if (prescribed)
    gpuopt_local_runs_assign(&problem->supports.local, u);
  else
    gpuopt_local_runs_fill(&problem->supports.local, 0, u);
  const gpuopt_status status = gpuopt_system_solve(&system, &state->options, u, info);
  if (!status && isnan(info->residual)) gpuopt_vector_zero(&problem->unknowns, u);
  return status;
}

static gpuopt_status solve_loads(gpuopt_state *state, const char *name, bool prescribed, void *u,
                                 gpuopt_solve_info *info) {
  const gpuopt_problem *problem = state->problem;
  if (!problem->heavy) return solve(state, name, NULL, prescribed, u, info);
  void *force = gpuopt_vector_borrow(&problem->unknowns);
  gpuopt_status status = gpuopt_comm_agree(problem->grid->comm, force ? GPUOPT_OK : GPUOPT_MEMORY);
  if (!status) {
    gpuopt_problem_forces(problem, state->density->data, force);
    status = solve(state, name, force, prescribed, u, info);
  }
  gpuopt_vector_free(&problem->unknowns, force);
  return status;
}

gpuopt_status gpuopt_state_solve_adjoint(gpuopt_state *state, const char *name, const void *force,
                                         void *adjoint) {
  gpuopt_solve_info info = unsolved;
  const gpuopt_status status = force ? solve(state, name, force, false, adjoint, &info)
                                     : solve_loads(state, name, false, adjoint, &info);
  if (status || info.converged) return status;
  return gpuopt_fail(state->object.ctx, GPUOPT_NUMERICAL, "%s: the adjoint solve did not converge: %s", name,
                     info.reason);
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
  return status ? status
                : solve_loads(state, "problem:solve", problem->prescribed, state->u->data, &state->info);
}

gpuopt_solve_info gpuopt_state_info(const gpuopt_state *state) { return state->info; }

gpuopt_array *gpuopt_state_u(const gpuopt_state *state) { return state->u; }

gpuopt_array *gpuopt_state_density(const gpuopt_state *state) { return state->density; }

gpuopt_checkpoint_part gpuopt_state_part(const gpuopt_state *state, int index) {
  const gpuopt_checkpoint_part parts[] = {
      {"density", state->density},
      {"u", state->u},
      {"adjoint", state->adjoint},
      {"stress_adjoint", state->other_adjoints[GPUOPT_ADJOINT_STRESS]},
      {"gradient_adjoint", state->other_adjoints[GPUOPT_ADJOINT_GRADIENT]}};
  int present = 0;
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
    if (parts[i].array && present++ == index) return parts[i];
  return (gpuopt_checkpoint_part){0};
}

gpuopt_status gpuopt_state_check(const gpuopt_state *state, const char *name, const gpuopt_array *out) {
  gpuopt_context *ctx = state->object.ctx;
  char what[48];
  (void)snprintf(what, sizeof what, "%s: out", name);
  if (out == state->density)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s is the state's own density; give another field", what);
  const gpuopt_status status = out ? gpuopt_array_check_like(out, state->density, what) : GPUOPT_OK;
  if (status || state->info.converged) return status;
  return gpuopt_fail(ctx, GPUOPT_NUMERICAL, "%s: the solve did not converge: %s", name, state->info.reason);
}
