#include "topopt/heat.h"

#include "grid/lumping.h"

#include <math.h>
#include <stdio.h>

/* The first of the supports' temperatures that later ones have left some node, or else the first ambient. */
static double first_temperature(const gpuopt_problem_options *options, const gpuopt_runs *held) {
  for (int i = 0; i < options->support_count; i++)
    for (int64_t r = 0; r < held->count; r++)
      if (held->items[r].value == options->supports[i].value) return held->items[r].value;
  return options->convection_count > 0 ? options->convection[0].ambient : 0;
}

/* Scales `shares` in place, and adds them to `sum`. */
static gpuopt_status add_scaled(gpuopt_context *ctx, gpuopt_runs *shares, double factor, gpuopt_runs *sum) {
  for (int64_t r = 0; r < shares->count; r++) shares->items[r].value *= factor;
  return factor == 0 ? GPUOPT_OK : gpuopt_runs_merge(ctx, sum, shares, true);
}

static gpuopt_status add_source(const gpuopt_grid *grid, const gpuopt_runs *cells, double source,
                                gpuopt_runs *loads) {
  gpuopt_runs volumes = {0};
  gpuopt_status status = gpuopt_lump_volume(grid, cells, &volumes);
  if (!status) status = add_scaled(grid->object.ctx, &volumes, source, loads);
  gpuopt_runs_free(grid->object.ctx, &volumes);
  return gpuopt_comm_agree(grid->comm, status);
}

static gpuopt_status add_convection(gpuopt_problem *problem, const gpuopt_runs *cells,
                                    const gpuopt_convection *entry, int index, gpuopt_runs *inflow) {
  gpuopt_context *ctx = problem->object.ctx;
  if (!(entry->coefficient > 0 && isfinite(entry->coefficient) && isfinite(entry->ambient)))
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "topopt.problem: convection[%d] has the coefficient %g and the ambient %g; both must "
                       "be finite, and the coefficient positive",
                       index + 1, entry->coefficient, entry->ambient);
  char what[64];
  (void)snprintf(what, sizeof what, "topopt.problem: convection[%d].where", index + 1);
  gpuopt_runs selected = {0}, areas = {0};
  gpuopt_status status =
      gpuopt_region_select(problem->grid, &entry->where, GPUOPT_NODES, false, what, &selected);
  if (!status) status = gpuopt_lump_surface(problem->grid, cells, &entry->where, &selected, &areas);
  if (!status && areas.count == 0)
    status = gpuopt_fail(ctx, GPUOPT_INVALID, "%s holds no whole face of the part's surface", what);
  const double rise = entry->ambient - problem->base;
  if (!status) status = add_scaled(ctx, &areas, entry->coefficient, &problem->supports.film);
  problem->film_energy += rise * rise * gpuopt_runs_total(&areas);
  if (!status) status = add_scaled(ctx, &areas, rise, inflow);
  gpuopt_runs_free(ctx, &selected);
  gpuopt_runs_free(ctx, &areas);
  return gpuopt_comm_agree(problem->grid->comm, status);
}

gpuopt_status gpuopt_heat_resolve(gpuopt_problem *problem, const gpuopt_problem_options *options,
                                  const gpuopt_domain *domain, gpuopt_runs *loads, gpuopt_runs *inflow) {
  const gpuopt_runs *held = &problem->supports.all;
  problem->base = first_temperature(options, held) + 0.0; /* -0 is no other setting than 0 */
  for (int64_t r = 0; r < held->count; r++) held->items[r].value -= problem->base;
  const gpuopt_runs whole = {&(gpuopt_run){0, problem->domain_cells, 1}, 1, 1};
  const gpuopt_runs *cells = options->domain ? &domain->cells : &whole;
  gpuopt_status status =
      options->source != 0 ? add_source(problem->grid, cells, options->source, loads) : GPUOPT_OK;
  for (int i = 0; i < options->convection_count && !status; i++)
    status = add_convection(problem, cells, &options->convection[i], i, inflow);
  problem->total_heat = gpuopt_runs_total(loads);
  return status;
}
