/* A solution, as the files that compute its responses see it. */
#ifndef GPUOPT_TOPOPT_STATE_H
#define GPUOPT_TOPOPT_STATE_H

#include "solver/strategy.h"
#include "topopt/problem.h"

enum { GPUOPT_ADJOINT_KINDS = GPUOPT_ADJOINT_GRADIENT + 1, GPUOPT_STATE_FIELDS = 2 + GPUOPT_ADJOINT_KINDS };

/* A state of load cases has no u or adjoints of its own. It shares its stencil, strategy and density with a
 * state for each case. */
struct gpuopt_state {
  gpuopt_object object;
  gpuopt_problem *problem;
  gpuopt_stencil *stencil;
  gpuopt_strategy *strategy;
  gpuopt_array *density; /* with the passive cells laid over it */
  gpuopt_array *u;
  gpuopt_array *temperature;                          /* u plus the problem's base, unless that is 0 */
  gpuopt_array *adjoint;                              /* of the compliance, where it is not u */
  gpuopt_array *other_adjoints[GPUOPT_ADJOINT_KINDS]; /* NULL until first needed */
  gpuopt_solve_options options;
  gpuopt_solve_info info;
  int case_count;
  gpuopt_state **cases;
  bool is_case;
  char part_names[GPUOPT_STATE_FIELDS][40]; /* of u and the adjoints */
};

/* The states that hold the solutions: those of the load cases, or else the state itself. */
static inline int gpuopt_state_solutions(const gpuopt_state *state) {
  return state->case_count > 0 ? state->case_count : 1;
}

static inline gpuopt_state *gpuopt_state_solution(const gpuopt_state *state, int index) {
  return state->case_count > 0 ? state->cases[index] : (gpuopt_state *)state;
}

/* Refuses a state of several load cases. Does not communicate. */
gpuopt_status gpuopt_state_check_single(const gpuopt_state *state, const char *name);

/* What a response starts with. Refuses a state that has not converged, and an `out` (which may be NULL) that
 * is no cell field to write to. Does not communicate. */
gpuopt_status gpuopt_state_check(const gpuopt_state *state, const char *name, const gpuopt_array *out);

/* Collective. Solves for `force`, or if that is NULL for the problem's loads, from the guess in `adjoint`
 * and with the supports at 0. GPUOPT_NUMERICAL if that does not converge. */
gpuopt_status gpuopt_state_solve_adjoint(gpuopt_state *state, const char *name, const void *force,
                                         void *adjoint);

/* Collective. Returns this rank's share of a.(f - K u) and, unless `gradient` is NULL, writes its derivative
 * by the density at a fixed a and u. */
double gpuopt_state_imbalance(const gpuopt_state *state, const void *adjoint, void *gradient);

/* Collective. Adds to `gradient` what a response gains through u, if its derivative by u is `factor` times
 * `force`, and clears the passive cells. Spoils `force`. */
gpuopt_status gpuopt_state_add_through_u(gpuopt_state *state, const char *name, gpuopt_adjoint kind,
                                         double factor, void *force, void *gradient);

/* Collective. The largest magnitude in a vector. GPUOPT_NUMERICAL, naming `what`, unless all are finite. */
gpuopt_status gpuopt_finite_peak(const gpuopt_space *space, const void *vector, const char *name,
                                 const char *what, double *peak);

#endif
