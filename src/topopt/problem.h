/* A problem, with its regions resolved into runs. */
#ifndef GPUOPT_TOPOPT_PROBLEM_H
#define GPUOPT_TOPOPT_PROBLEM_H

#include "common/jit.h"
#include "common/stress_kernels.h"
#include "solver/stencil.h"

#include <gpuopt/topopt.h>

struct gpuopt_problem {
  gpuopt_object object;
  gpuopt_grid *grid;
  gpuopt_space cells, unknowns;
  gpuopt_physics physics;
  int components;
  gpuopt_material material;
  double youngs_modulus, poisson_ratio, xmin, penalty, gravity[3];
  int case_count; /* 0 unless the options list load cases */
  struct gpuopt_posed_case *cases;
  int case_number; /* which load case this is, from 1, or 0 */
  int64_t domain_cells;
  double domain_share;
  gpuopt_supports supports;
  gpuopt_local_runs loads, passive;
  gpuopt_digest supports_digest, loads_digest, passive_digest; /* of all ranks' runs */
  /* Heat is solved for as the rise over `base`, a temperature of the problem's, which keeps the digits of
   * small differences. The supports' values are relative to it. */
  double base;
  double total_heat;
  gpuopt_local_runs inflow; /* what the film feeds in where there is no rise */
  double film_energy;       /* its energy then */
  gpuopt_digest film_digest, inflow_digest;
  bool prescribed; /* some support has a value other than 0, or there is inflow */
  bool heavy;      /* gravity is not 0 */
  bool loaded;     /* some free unknown has a load or weight */
};

static inline const gpuopt_strain_kernels *gpuopt_problem_strain(const gpuopt_problem *problem) {
  return problem->grid->mesh ? problem->cells.kernels->mesh_strain : problem->cells.kernels->voxel_strain;
}

/* Whether the compliance's adjoint is a field of its own: otherwise it is u, or 0. */
static inline bool gpuopt_problem_needs_adjoint(const gpuopt_problem *problem) {
  return problem->prescribed && problem->loaded;
}

/* gpuopt_problem_new, with the number that warnings give as its load case. */
gpuopt_status gpuopt_problem_new_case(gpuopt_grid *grid, const gpuopt_problem_options *options,
                                      int case_number, gpuopt_problem **problem);

/* Collective. Fills the supports, loads and passive cells, and refuses those that pose no problem. */
gpuopt_status gpuopt_problem_resolve(gpuopt_problem *problem, const gpuopt_problem_options *options);

/* GPUOPT_MEMORY, with the figures, unless this rank has room for one more state and its solve. */
gpuopt_status gpuopt_problem_check_memory(const gpuopt_problem *problem, const char *operation);

/* Collective. Refuses a density that is NaN or out of range, before it writes anything. Then copies it to
 * `physical` with the passive cells laid over it, and makes the stencil's moduli of that. `physical` may be
 * the moduli themselves. */
gpuopt_status gpuopt_problem_take_density(gpuopt_problem *problem, const gpuopt_array *density,
                                          const char *what, void *physical, gpuopt_stencil *stencil);

#endif
