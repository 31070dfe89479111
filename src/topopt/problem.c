#include "topopt/problem.h"

#include "core/memory.h"
#include "io/checkpoint.h"
#include "solver/strategy.h"
#include "topopt/forces.h"
#include "topopt/load_cases.h"

#include <math.h>
#include <stdio.h>

/* Filters round, and finite differences step, a little past 1. */
static const double largest_density = 1.01;

gpuopt_problem_options gpuopt_problem_defaults(void) {
  return (gpuopt_problem_options){
      .youngs_modulus = 1, .poisson_ratio = 0.3, .xmin = 1e-3, .penalty = 3, .conductivity = 1};
}

static gpuopt_status check_options(gpuopt_context *ctx, const gpuopt_problem_options *options) {
  const double modulus = options->youngs_modulus, ratio = options->poisson_ratio,
               conductivity = options->conductivity;
  const bool heat = options->physics == GPUOPT_HEAT;
  const struct {
    bool holds;
    const char *name, *rule;
    double value;
  } checks[] = {
      {heat || options->physics == GPUOPT_ELASTICITY, "physics", "elasticity or heat", options->physics},
      {!heat || (conductivity > 0 && isfinite(conductivity)), "material.conductivity", "positive and finite",
       conductivity},
      {heat ? isfinite(options->source) : options->source == 0, "source",
       heat ? "finite" : "0 unless physics is heat", options->source},
      {heat || (modulus > 0 && isfinite(modulus)), "material.E", "positive and finite", modulus},
      {heat || (ratio > -1 && ratio < 0.5), "material.nu",
       "above -1 and below 0.5, where a material is incompressible", ratio},
      {options->xmin >= 1e-20 && options->xmin < 1, "xmin",
       "at least 1e-20, so that void has a stiffness, and below 1", options->xmin},
      {options->penalty >= 1 && isfinite(options->penalty), "penalty", "1 or more", options->penalty},
  };
  for (size_t i = 0; i < sizeof checks / sizeof checks[0]; i++)
    if (!checks[i].holds)
      return gpuopt_fail(ctx, GPUOPT_INVALID, "topopt.problem: %s is %g; it must be %s", checks[i].name,
                         checks[i].value, checks[i].rule);
  if (!heat && options->convection_count > 0)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "topopt.problem: convection needs physics = \"heat\"");
  if (heat && (options->gravity[0] != 0 || options->gravity[1] != 0 || options->gravity[2] != 0))
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "topopt.problem: gravity has no meaning for heat; did you mean source?");
  return GPUOPT_OK;
}

/* A state holds u and perhaps an adjoint for each load case, the density and the moduli, beside its
 * multigrid. Under gravity a solve also has a field of forces. */
gpuopt_status gpuopt_problem_check_memory(const gpuopt_problem *problem, const char *operation) {
  const int64_t *cells = problem->grid->options.cells;
  int64_t vectors = 1 + gpuopt_problem_needs_adjoint(problem) + (problem->heavy || problem->film_energy > 0) +
                    (problem->base != 0);
  for (int i = 1; i < problem->case_count; i++)
    vectors += 1 + (problem->cases[i].problem && gpuopt_problem_needs_adjoint(problem->cases[i].problem));
  const double nbytes =
      (double)gpuopt_space_nbytes(&problem->cells,
                                  vectors * problem->unknowns.count + 2 * problem->cells.count) +
      gpuopt_strategy_nbytes(problem->grid, problem->components, problem->supports.film.count > 0);
  char what[64];
  (void)snprintf(what, sizeof what, "%s: a solve on %lld cells", operation,
                 (long long)cells[0] * cells[1] * cells[2]);
  return gpuopt_memory_require(problem->grid->device, nbytes, what);
}

static void destroy(void *object) {
  gpuopt_problem *problem = object;
  gpuopt_runs_free(problem->object.ctx, &problem->supports.all);
  gpuopt_local_runs_free(&problem->supports.local);
  gpuopt_runs_free(problem->object.ctx, &problem->supports.film);
  gpuopt_local_runs_free(&problem->supports.local_film);
  gpuopt_local_runs_free(&problem->inflow);
  gpuopt_local_runs_free(&problem->loads);
  gpuopt_local_runs_free(&problem->passive);
  gpuopt_load_cases_free(problem);
  gpuopt_grid_release(problem->grid);
}

static gpuopt_status describe(gpuopt_problem *problem, gpuopt_grid *grid,
                              const gpuopt_problem_options *options) {
  const int dimension = grid->options.dimension;
  const bool heat = options->physics == GPUOPT_HEAT;
  problem->grid = gpuopt_grid_retain(grid);
  problem->physics = options->physics;
  problem->components = heat ? 1 : dimension;
  problem->cells = gpuopt_grid_space(grid, GPUOPT_CELLS, 1);
  problem->unknowns = gpuopt_grid_space(grid, GPUOPT_NODES, problem->components);
  problem->material = heat ? gpuopt_conductor_of(options->conductivity)
                           : gpuopt_material_of(dimension, options->youngs_modulus, options->poisson_ratio);
  problem->youngs_modulus = options->youngs_modulus;
  problem->poisson_ratio = options->poisson_ratio;
  problem->xmin = options->xmin;
  problem->penalty = options->penalty;
  problem->supports.owner = &problem->object;
  gpuopt_status status = check_options(grid->object.ctx, options);
  if (!status) status = gpuopt_problem_set_gravity(problem, options->gravity);
  return status ? status : gpuopt_problem_check_memory(problem, "topopt.problem");
}

gpuopt_status gpuopt_problem_new(gpuopt_grid *grid, const gpuopt_problem_options *options,
                                 gpuopt_problem **problem) {
  return gpuopt_problem_new_case(grid, options, options->load_case_count > 0 ? 1 : 0, problem);
}

gpuopt_status gpuopt_problem_new_case(gpuopt_grid *grid, const gpuopt_problem_options *options,
                                      int case_number, gpuopt_problem **problem) {
  gpuopt_problem *made = gpuopt_object_new(grid->object.ctx, sizeof *made, destroy);
  if (made) made->case_number = case_number;
  gpuopt_status status = gpuopt_comm_agree(grid->comm, made ? describe(made, grid, options) : GPUOPT_MEMORY);
  if (!status)
    status = options->load_case_count > 0 ? gpuopt_load_cases_resolve(made, options)
                                          : gpuopt_problem_resolve(made, options);
  if (status) gpuopt_object_release(made);
  *problem = status ? NULL : made;
  return status;
}

void gpuopt_problem_release(gpuopt_problem *problem) { gpuopt_object_release(problem); }

gpuopt_grid *gpuopt_problem_grid(const gpuopt_problem *problem) { return problem->grid; }

gpuopt_setting gpuopt_problem_setting(const gpuopt_problem *problem, int index) {
  const gpuopt_grid_options *grid = &problem->grid->options;
  const double cells[3] = {(double)grid->cells[0], (double)grid->cells[1], (double)grid->cells[2]};
  const bool heat = problem->physics == GPUOPT_HEAT;
  const gpuopt_setting settings[] = {
      problem->grid->mesh ? gpuopt_setting_of_digest("mesh", problem->grid->mesh->digest)
                          : gpuopt_setting_of_numbers("grid.cells", grid->dimension, cells),
      gpuopt_setting_of_numbers("grid.size", grid->dimension, grid->size),
      gpuopt_setting_of_numbers("grid.origin", grid->dimension, grid->origin),
      gpuopt_setting_of_text("grid.dtype", grid->dtype == GPUOPT_F32 ? "f32" : "f64"),
      gpuopt_setting_of_text("physics", heat ? "heat" : "elasticity"),
      heat ? gpuopt_setting_of_numbers("material.conductivity", 1, &problem->material.mu)
           : gpuopt_setting_of_numbers("material.E", 1, &problem->youngs_modulus),
      heat ? gpuopt_setting_of_digest("convection", problem->film_digest)
           : gpuopt_setting_of_numbers("material.nu", 1, &problem->poisson_ratio),
      gpuopt_setting_of_numbers("xmin", 1, &problem->xmin),
      gpuopt_setting_of_numbers("penalty", 1, &problem->penalty),
      gpuopt_setting_of_digest("supports", problem->supports_digest),
      gpuopt_setting_of_digest("loads", problem->loads_digest),
      gpuopt_setting_of_digest("passive", problem->passive_digest),
  };
  const size_t count = sizeof settings / sizeof *settings;
  if ((size_t)index < count) return settings[index];
  /* These are listed only where they are used, so that checkpoints without them resume. */
  gpuopt_setting extras[5] = {0}, *next = extras;
  const double domain_cells = (double)problem->domain_cells;
  if (problem->heavy) *next++ = gpuopt_setting_of_numbers("gravity", grid->dimension, problem->gravity);
  if (heat) *next++ = gpuopt_setting_of_numbers("the first temperature", 1, &problem->base);
  if (heat) *next++ = gpuopt_setting_of_digest("ambient", problem->inflow_digest);
  if (heat) *next++ = gpuopt_setting_of_text("temperatures", problem->prescribed ? "several" : "one");
  if (problem->case_count > 0)
    *next++ = gpuopt_setting_of_digest("load_cases", gpuopt_load_cases_digest(problem));
  if (domain_cells < cells[0] * cells[1] * cells[2])
    *next = gpuopt_setting_of_numbers("domain", 1, &domain_cells);
  return (size_t)index - count < sizeof extras / sizeof *extras ? extras[index - count] : (gpuopt_setting){0};
}

double gpuopt_problem_domain_share(const gpuopt_problem *problem) { return problem->domain_share; }

int64_t gpuopt_problem_domain_cells(const gpuopt_problem *problem) { return problem->domain_cells; }

gpuopt_status gpuopt_problem_set_passive(gpuopt_problem *problem, gpuopt_array *field, const double *value) {
  const gpuopt_array model = gpuopt_field_model(problem->grid, GPUOPT_CELLS, 1);
  const gpuopt_status status = gpuopt_array_check_like(field, &model, "problem:set_passive: field");
  if (status) return status;
  if (value)
    gpuopt_local_runs_fill(&problem->passive, *value, field->data);
  else
    gpuopt_local_runs_assign(&problem->passive, field->data);
  return gpuopt_comm_agree(problem->grid->comm, gpuopt_device_status(problem->grid->device));
}

static gpuopt_status check_density(const gpuopt_space *cells, const gpuopt_array *density, const char *what) {
  double invalid = cells->kernels->design->count_invalid(cells->device->queue, cells->count, density->data,
                                                         largest_density);
  double least = 0, most = 0;
  gpuopt_status status = gpuopt_comm_combine(cells->comm, cells->device, &invalid, 1, 0);
  if (status || invalid == 0) return status;
  status = gpuopt_array_reduce(density, GPUOPT_STATISTIC_MIN, &least);
  if (!status) status = gpuopt_array_reduce(density, GPUOPT_STATISTIC_MAX, &most);
  if (status) return status;
  const char *fault = isnan(least) ? "NaN" : least < 0 ? "negative" : "above 1";
  char extreme[48] = "";
  if (!isnan(least)) (void)snprintf(extreme, sizeof extreme, " (%g)", least < 0 ? least : most);
  return gpuopt_fail(density->object.ctx, GPUOPT_INVALID,
                     "%s is %s%s; it must be between 0 and 1, and is not in %.0f of %lld cells", what, fault,
                     extreme, invalid, (long long)density->n_global);
}

gpuopt_status gpuopt_problem_take_density(gpuopt_problem *problem, const gpuopt_array *density,
                                          const char *what, void *physical, gpuopt_stencil *stencil) {
  const gpuopt_array model = gpuopt_field_model(problem->grid, GPUOPT_CELLS, 1);
  const gpuopt_space *cells = &problem->cells;
  gpuopt_array *input = NULL;
  gpuopt_status status = gpuopt_array_conform(density, &model, what, &input);
  if (!status) status = check_density(cells, input, what);
  if (!status) {
    gpuopt_vector_copy(cells, physical, input->data);
    gpuopt_local_runs_assign(&problem->passive, physical);
    cells->kernels->design->modulus(cells->device->queue, cells->count, problem->xmin, problem->penalty,
                                    physical, stencil->modulus);
    status = gpuopt_stencil_moduli_changed(stencil);
  }
  gpuopt_array_release(input);
  return status;
}

/* Unless `physical` is NULL, leaves the density there with the passive cells laid over it. */
static gpuopt_status make_operator(gpuopt_problem *problem, const gpuopt_array *density, const char *what,
                                   void *physical, gpuopt_stencil **stencil) {
  gpuopt_stencil *made = NULL;
  gpuopt_status status =
      gpuopt_stencil_new(problem->grid, problem->components, problem->material, &problem->supports, &made);
  if (!status)
    status = gpuopt_problem_take_density(problem, density, what, physical ? physical : made->modulus, made);
  if (status) gpuopt_stencil_release(made);
  *stencil = status ? NULL : made;
  return status;
}

gpuopt_status gpuopt_problem_operator(gpuopt_problem *problem, const gpuopt_array *density,
                                      gpuopt_stencil **stencil) {
  return make_operator(problem, density, "problem:operator: the density", NULL, stencil);
}

/* rhs = f - K u0, with u0 the prescribed values and 0 elsewhere, all taken relative to the base. */
static gpuopt_status free_rhs(gpuopt_problem *problem, const gpuopt_stencil *stencil, const void *physical,
                              gpuopt_array *rhs) {
  const gpuopt_space *space = &problem->unknowns;
  if (!problem->prescribed && problem->base == 0) {
    gpuopt_problem_forces(problem, physical, rhs->data);
    return GPUOPT_OK;
  }
  void *product = gpuopt_vector_borrow(space);
  gpuopt_status status = gpuopt_comm_agree(space->comm, product ? GPUOPT_OK : GPUOPT_MEMORY);
  if (!status) status = gpuopt_array_fill(rhs, -problem->base);
  if (!status) {
    gpuopt_local_runs_assign(&problem->supports.local, rhs->data);
    gpuopt_stencil_product(stencil, rhs->data, product, false);
    gpuopt_problem_forces(problem, physical, rhs->data);
    gpuopt_local_runs_add(&problem->inflow, rhs->data);
    space->kernels->vector->combine(space->device->queue, space->count, -1, product, 1, rhs->data);
  }
  gpuopt_vector_free(space, product);
  return status;
}

gpuopt_status gpuopt_problem_rhs(gpuopt_problem *problem, const gpuopt_array *density, gpuopt_array **rhs) {
  gpuopt_stencil *stencil = NULL;
  gpuopt_array *made = NULL;
  *rhs = NULL;
  if (problem->case_count > 1)
    return gpuopt_fail(problem->object.ctx, GPUOPT_INVALID,
                       "problem:rhs: the problem has %d load cases; pose one with the loads of a single case",
                       problem->case_count);
  void *physical = problem->heavy ? gpuopt_vector_borrow(&problem->cells) : NULL;
  gpuopt_status status =
      gpuopt_comm_agree(problem->grid->comm, physical || !problem->heavy ? GPUOPT_OK : GPUOPT_MEMORY);
  if (!status) status = make_operator(problem, density, "problem:rhs: the density", physical, &stencil);
  if (!status) status = gpuopt_stencil_new_field(stencil, &made);
  if (!status) status = free_rhs(problem, stencil, physical, made);
  if (!status) {
    gpuopt_local_runs_assign_above(&problem->supports.local, problem->base, made->data);
    status = gpuopt_comm_agree(problem->grid->comm, gpuopt_device_status(problem->grid->device));
  }
  gpuopt_vector_free(&problem->cells, physical);
  gpuopt_stencil_release(stencil);
  if (status) gpuopt_array_release(made);
  *rhs = status ? NULL : made;
  return status;
}
