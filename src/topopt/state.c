/* Solving a problem. */
#include "topopt/state.h"

#include "core/memory.h"
#include "topopt/forces.h"
#include "topopt/load_cases.h"

#include <math.h>
#include <stdio.h>

static const gpuopt_solve_info unsolved = {.residual = INFINITY, .reason = "it has not been solved"};

static void destroy(void *object) {
  gpuopt_state *state = object;
  for (int i = 0; i < state->case_count; i++) gpuopt_state_release(state->cases[i]);
  gpuopt_host_free(state->object.ctx, (void *)state->cases);
  gpuopt_array_release(state->density);
  gpuopt_array_release(state->adjoint);
  for (int kind = 0; kind < GPUOPT_ADJOINT_KINDS; kind++) gpuopt_array_release(state->other_adjoints[kind]);
  gpuopt_array_release(state->u);
  gpuopt_array_release(state->temperature);
  gpuopt_object_release(state->strategy);
  gpuopt_stencil_release(state->stencil);
  gpuopt_problem_release(state->problem);
}

static gpuopt_state *new_unsolved(gpuopt_problem *problem) {
  gpuopt_state *made = gpuopt_object_new(problem->object.ctx, sizeof *made, destroy);
  if (made) {
    made->problem = gpuopt_object_retain(problem);
    made->info = unsolved;
  }
  return made;
}

static gpuopt_status add_solution(gpuopt_state *state, const char *prefix) {
  static const char *const names[GPUOPT_STATE_FIELDS] = {"u", "adjoint", "stress_adjoint",
                                                         "gradient_adjoint"};
  for (int i = 0; i < GPUOPT_STATE_FIELDS; i++)
    (void)snprintf(state->part_names[i], sizeof state->part_names[i], "%s%s", prefix, names[i]);
  gpuopt_status status = gpuopt_stencil_new_field(state->stencil, &state->u);
  if (!status && state->problem->base != 0)
    status = gpuopt_stencil_new_field(state->stencil, &state->temperature);
  if (status || !gpuopt_problem_needs_adjoint(state->problem)) return status;
  return gpuopt_stencil_new_field(state->stencil, &state->adjoint);
}

static gpuopt_status add_cases(gpuopt_state *state) {
  const gpuopt_problem *problem = state->problem;
  state->cases = (gpuopt_state **)gpuopt_host_allocate(state->object.ctx, (size_t)problem->case_count,
                                                       sizeof(gpuopt_state *));
  gpuopt_status status = gpuopt_comm_agree(problem->grid->comm, state->cases ? GPUOPT_OK : GPUOPT_MEMORY);
  for (int i = 0; i < problem->case_count && !status && state->cases; i++) {
    gpuopt_state *one = state->cases[state->case_count++] = new_unsolved(problem->cases[i].problem);
    status = gpuopt_comm_agree(problem->grid->comm, one ? GPUOPT_OK : GPUOPT_MEMORY);
    if (status || !one) break;
    one->is_case = true;
    one->stencil = gpuopt_object_retain(state->stencil);
    one->strategy = gpuopt_object_retain(state->strategy);
    one->density = gpuopt_array_retain(state->density);
    char prefix[20];
    (void)snprintf(prefix, sizeof prefix, "case_%d/", i + 1);
    status = add_solution(one, prefix);
  }
  return status;
}

gpuopt_status gpuopt_state_new(gpuopt_problem *problem, gpuopt_state **state) {
  gpuopt_state *made = new_unsolved(problem);
  gpuopt_status status = gpuopt_comm_agree(
      problem->grid->comm, made ? gpuopt_problem_check_memory(problem, "problem:solve") : GPUOPT_MEMORY);
  if (!status)
    status = gpuopt_stencil_new(problem->grid, problem->components, problem->material, &problem->supports,
                                &made->stencil);
  if (!status) status = gpuopt_field_new(problem->grid, GPUOPT_CELLS, 1, &made->density);
  if (!status) status = gpuopt_strategy_new(made->stencil, &made->strategy);
  if (!status) status = problem->case_count > 0 ? add_cases(made) : add_solution(made, "");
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
  const gpuopt_system system = {name,
                                &state->stencil->matrix,
                                NULL,
                                force,
                                force ? NULL : &problem->loads,
                                prescribed,
                                prescribed && problem->film_energy > 0 ? &problem->inflow : NULL,
                                .idle_energy = problem->film_energy};
  if (prescribed)
    gpuopt_local_runs_assign(&problem->supports.local, u);
  else
    gpuopt_local_runs_fill(&problem->supports.local, 0, u);
  const gpuopt_status status = gpuopt_strategy_solve(state->strategy, system, &state->options, u, info);
  if (!status && isnan(info->residual)) gpuopt_vector_zero(&problem->unknowns, u);
  return status;
}

static gpuopt_status solve_loads(gpuopt_state *state, const char *name, bool prescribed, void *u,
                                 gpuopt_solve_info *info) {
  const gpuopt_problem *problem = state->problem;
  const bool inflow = prescribed && problem->film_energy > 0;
  if (!problem->heavy && !inflow) return solve(state, name, NULL, prescribed, u, info);
  void *force = gpuopt_vector_borrow(&problem->unknowns);
  gpuopt_status status = gpuopt_comm_agree(problem->grid->comm, force ? GPUOPT_OK : GPUOPT_MEMORY);
  if (!status) {
    gpuopt_problem_forces(problem, state->density->data, force);
    if (inflow) gpuopt_local_runs_add(&problem->inflow, force);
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

static gpuopt_status add_base(gpuopt_state *state) {
  const gpuopt_space *space = &state->problem->unknowns;
  const gpuopt_status status = gpuopt_array_fill(state->temperature, state->problem->base);
  space->kernels->vector->combine(space->device->queue, space->count, 1, state->u->data, 1,
                                  state->temperature->data);
  return status;
}

/* The iterations of load cases add up, and the worst of them tells how the solve ended. */
static gpuopt_status solve_all(gpuopt_state *state) {
  gpuopt_solve_info all = {.converged = true};
  for (int i = 0; i < gpuopt_state_solutions(state); i++) {
    gpuopt_state *one = gpuopt_state_solution(state, i);
    one->options = state->options;
    gpuopt_status status =
        solve_loads(one, "problem:solve", one->problem->prescribed, one->u->data, &one->info);
    if (!status && one->temperature) status = add_base(one);
    if (status) return status;
    all.iterations += one->info.iterations;
    if (!isnan(all.residual) && !(one->info.residual <= all.residual)) all.residual = one->info.residual;
    if (all.converged) all.reason = one->info.reason;
    all.converged &= one->info.converged;
  }
  state->info = all;
  return GPUOPT_OK;
}

gpuopt_status gpuopt_problem_solve(gpuopt_problem *problem, const gpuopt_array *density,
                                   const gpuopt_solve_options *options, gpuopt_state *state) {
  if (state->is_case)
    return gpuopt_fail(problem->object.ctx, GPUOPT_INVALID,
                       "problem:solve: the state is that of one load case; give the state of them all");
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
  for (int i = 0; i < state->case_count; i++) state->cases[i]->info = unsolved;
  state->options = chosen;
  status = gpuopt_strategy_update(state->strategy);
  return status ? status : solve_all(state);
}

gpuopt_solve_info gpuopt_state_info(const gpuopt_state *state) { return state->info; }

gpuopt_state *gpuopt_state_case(const gpuopt_state *state, int index) {
  return index >= 0 && index < state->case_count ? gpuopt_object_retain(state->cases[index]) : NULL;
}

gpuopt_array *gpuopt_state_u(const gpuopt_state *state) {
  const gpuopt_state *one = gpuopt_state_solution(state, 0);
  return state->case_count > 1 ? NULL : one->temperature ? one->temperature : one->u;
}

gpuopt_array *gpuopt_state_density(const gpuopt_state *state) { return state->density; }

gpuopt_checkpoint_part gpuopt_state_part(const gpuopt_state *state, int index) {
  if (index == 0) return (gpuopt_checkpoint_part){"density", state->density};
  for (int i = 0, present = 1; i < gpuopt_state_solutions(state); i++) {
    const gpuopt_state *one = gpuopt_state_solution(state, i);
    gpuopt_array *const fields[GPUOPT_STATE_FIELDS] = {one->u, one->adjoint,
                                                       one->other_adjoints[GPUOPT_ADJOINT_STRESS],
                                                       one->other_adjoints[GPUOPT_ADJOINT_GRADIENT]};
    for (int f = 0; f < GPUOPT_STATE_FIELDS; f++)
      if (fields[f] && present++ == index) return (gpuopt_checkpoint_part){one->part_names[f], fields[f]};
  }
  return (gpuopt_checkpoint_part){0};
}

gpuopt_status gpuopt_state_check_single(const gpuopt_state *state, const char *name) {
  if (state->case_count <= 1) return GPUOPT_OK;
  return gpuopt_fail(state->object.ctx, GPUOPT_INVALID,
                     "%s: the state has %d load cases; ask one of state.cases", name, state->case_count);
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
