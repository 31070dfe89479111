/* Supports, loads and passive cells: from regions to runs. */
#include "expr/digest.h"
#include "grid/mesh_region.h"
#include "grid/region.h"
#include "topopt/domain.h"
#include "topopt/forces.h"
#include "topopt/heat.h"
#include "topopt/mesh_pieces.h"
#include "topopt/moment.h"
#include "topopt/pieces.h"
#include "topopt/problem.h"
#include "topopt/rigid.h"

#include <math.h>
#include <stdio.h>

/* One entry of a list of supports, loads or passive cells. */
typedef struct entry {
  const char *list;
  int index;
  const gpuopt_region *where;
  gpuopt_location location;
  bool given[3]; /* by component */
  double values[3];
  bool total; /* the values are shared out among the points, and add to those of other entries */
  const double *moment;
} entry;

/* Lays one component's value, times each point's weight, at its place among the unknowns. */
static gpuopt_status spread(gpuopt_context *ctx, const gpuopt_runs *points, int64_t plane, int components,
                            int component, double value, gpuopt_runs *result) {
  for (int64_t r = 0; r < points->count; r++) {
    const gpuopt_run run = points->items[r];
    for (int64_t start = run.start, end = start + run.count, count; start < end; start += count) {
      count = plane - start % plane < end - start ? plane - start % plane : end - start;
      const int64_t index = start % plane + plane * (component + components * (start / plane));
      if (gpuopt_runs_append(ctx, result, (gpuopt_run){index, count, value * run.value}))
        return GPUOPT_MEMORY;
    }
  }
  return GPUOPT_OK;
}

static gpuopt_status lay(gpuopt_context *ctx, const gpuopt_runs *points, int64_t plane, int components,
                         int component, double value, bool add, gpuopt_runs *runs) {
  gpuopt_runs more = {0};
  gpuopt_status status = spread(ctx, points, plane, components, component, value, &more);
  if (!status) status = gpuopt_runs_merge(ctx, runs, &more, add);
  gpuopt_runs_free(ctx, &more);
  return status;
}

/* Gives a mesh's nodes their shares of a load. */
static gpuopt_status weigh_on_mesh(const gpuopt_problem *problem, const gpuopt_domain *space,
                                   const gpuopt_region *where, const char *what, gpuopt_runs *nodes) {
  const gpuopt_grid *grid = problem->grid;
  const gpuopt_runs whole = {&(gpuopt_run){0, problem->cells.count, 1}, 1, 1};
  gpuopt_runs weights = {0};
  gpuopt_status status = gpuopt_mesh_lump(grid->mesh, space->grid ? &space->cells : &whole, nodes,
                                          gpuopt_mesh_set_of(grid, where), GPUOPT_CARRIER_BEST, &weights);
  if (!status && weights.count > 0) status = gpuopt_mesh_warn_of_strays(grid->mesh, nodes, &weights, what);
  gpuopt_runs_free(grid->object.ctx, nodes);
  *nodes = weights;
  return status || nodes->count > 0
             ? status
             : gpuopt_fail(grid->object.ctx, GPUOPT_INVALID, "%s has no face on the domain", what);
}

static gpuopt_status add_entry(gpuopt_problem *problem, const gpuopt_domain *space, const entry *item,
                               gpuopt_runs *runs) {
  gpuopt_context *ctx = problem->object.ctx;
  const int dimension = problem->grid->options.dimension,
            components = item->location == GPUOPT_NODES ? problem->components : 1;
  const int64_t plane =
      (item->location == GPUOPT_NODES ? problem->unknowns : problem->cells).plane_size / components;
  char what[64];
  (void)snprintf(what, sizeof what, "topopt.problem: %s[%d]", item->list, item->index + 1);
  if (dimension == 2 && item->given[2])
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s has a z direction, but the grid is 2D", what);
  for (int c = 0; c < components; c++)
    if (!isfinite(item->values[c]))
      return gpuopt_fail(ctx, GPUOPT_INVALID, "%s has the value %g; it must be finite", what,
                         item->values[c]);

  gpuopt_runs points = {0};
  (void)snprintf(what, sizeof what, "topopt.problem: %s[%d].where", item->list, item->index + 1);
  gpuopt_status status =
      gpuopt_region_select(problem->grid, item->where, item->location, item->total, what, &points);
  if (!status && item->location == GPUOPT_NODES && space->nodes.count > 0)
    status = item->total
                 ? gpuopt_domain_confine(
                       space, item->where->kind == GPUOPT_REGION_BOX && !problem->grid->mesh, what, &points)
                 : gpuopt_domain_check_touched(space, what, &points);
  if (!status && item->total && problem->grid->mesh && gpuopt_runs_size(&points) != 1)
    status = weigh_on_mesh(problem, space, item->where, what, &points);
  const double weight = gpuopt_runs_total(&points);
  for (int c = 0; c < components && !status; c++) {
    if (item->given[c])
      status = lay(ctx, &points, plane, components, c, item->values[c] / (item->total ? weight : 1),
                   item->total, runs);
    if (status || !item->moment) continue;
    gpuopt_runs forces = {0};
    status = gpuopt_moment_forces(problem->grid, &points, item->moment, c, what, &forces);
    if (!status) status = lay(ctx, &forces, plane, components, c, 1, true, runs);
    gpuopt_runs_free(ctx, &forces);
  }
  gpuopt_runs_free(ctx, &points);
  return gpuopt_comm_agree(problem->grid->comm, status);
}

static gpuopt_status add_support(gpuopt_problem *problem, const gpuopt_domain *space,
                                 const gpuopt_support *support, int index) {
  const bool *fixed = problem->physics == GPUOPT_HEAT ? (const bool[3]){true} : support->fixed;
  const double value = support->value;
  if (!fixed[0] && !fixed[1] && !fixed[2])
    return gpuopt_fail(problem->object.ctx, GPUOPT_INVALID, "topopt.problem: supports[%d] holds no direction",
                       index + 1);
  const entry item = {
      "supports", index, &support->where, GPUOPT_NODES, {fixed[0], fixed[1], fixed[2]}, {value, value, value},
      false,      NULL};
  return add_entry(problem, space, &item, &problem->supports.all);
}

static gpuopt_status add_load(gpuopt_problem *problem, const gpuopt_domain *space, const gpuopt_load *load,
                              int index, gpuopt_runs *loads) {
  const bool heat = problem->physics == GPUOPT_HEAT;
  const double *force = heat ? (const double[3]){load->heat} : load->force, *moment = load->moment;
  const double size = fabs(moment[0]) + fabs(moment[1]) + fabs(moment[2]);
  if (heat ? size + fabs(load->force[0]) + fabs(load->force[1]) + fabs(load->force[2]) != 0 : load->heat != 0)
    return gpuopt_fail(problem->object.ctx, GPUOPT_INVALID,
                       "topopt.problem: loads[%d] has %s, but the physics is %s", index + 1,
                       heat ? "a force or a moment" : "heat", heat ? "heat" : "elasticity");
  if (!isfinite(size) || (problem->grid->options.dimension == 2 && (moment[0] != 0 || moment[1] != 0)))
    return gpuopt_fail(problem->object.ctx, GPUOPT_INVALID,
                       "topopt.problem: loads[%d].moment must be finite, and in 2D about z", index + 1);
  const entry item = {"loads",
                      index,
                      &load->where,
                      GPUOPT_NODES,
                      {force[0] != 0, force[1] != 0, force[2] != 0},
                      {force[0], force[1], force[2]},
                      true,
                      size > 0 ? moment : NULL};
  return add_entry(problem, space, &item, loads);
}

static gpuopt_status add_passive(gpuopt_problem *problem, const gpuopt_domain *space,
                                 const gpuopt_passive *cells, int index, gpuopt_runs *passive) {
  if (!(cells->value >= 0 && cells->value <= 1))
    return gpuopt_fail(problem->object.ctx, GPUOPT_INVALID,
                       "topopt.problem: passive[%d].value is %g; a density is between 0 and 1", index + 1,
                       cells->value);
  const entry item = {"passive", index, &cells->where, GPUOPT_CELLS, {true}, {cells->value}, false, NULL};
  return add_entry(problem, space, &item, passive);
}

static bool has_value(const gpuopt_runs *runs) {
  for (int64_t r = 0; r < runs->count; r++)
    if (runs->items[r].value != 0) return true;
  return false;
}

static bool loads_free_unknown(const gpuopt_runs *loads, const gpuopt_runs *fixed) {
  int64_t hint = 0;
  for (int64_t r = 0; r < loads->count; r++)
    for (int64_t n = 0; loads->items[r].value != 0 && n < loads->items[r].count; n++)
      if (!gpuopt_runs_contain(fixed, loads->items[r].start + n, &hint)) return true;
  return false;
}

/* Supports outside the domain hold only void. */
static gpuopt_status check_held(const gpuopt_problem *problem, const gpuopt_domain *space) {
  if (problem->physics == GPUOPT_HEAT)
    return problem->supports.all.count + problem->supports.film.count > 0
               ? GPUOPT_OK
               : gpuopt_fail(
                     problem->object.ctx, GPUOPT_INVALID,
                     "topopt.problem: heat has no way out; give supports at a temperature, or convection");
  if (problem->grid->mesh) return GPUOPT_OK; /* each piece is checked */
  if (space->nodes.count == 0) return gpuopt_check_rigid_motions(problem->grid, &problem->supports.all);
  gpuopt_context *ctx = problem->object.ctx;
  const int dimension = problem->grid->options.dimension;
  gpuopt_runs holding = {0};
  gpuopt_status status = GPUOPT_OK;
  for (int c = 0; c < dimension && !status; c++)
    status =
        lay(ctx, &space->nodes, problem->unknowns.plane_size / dimension, dimension, c, 0, false, &holding);
  if (!status) status = gpuopt_runs_keep(ctx, &holding, &problem->supports.all);
  if (!status) status = gpuopt_check_rigid_motions(problem->grid, &holding);
  gpuopt_runs_free(ctx, &holding);
  return status;
}

static gpuopt_status check_posed(gpuopt_problem *problem, const gpuopt_domain *space,
                                 const gpuopt_runs *loads) {
  const gpuopt_status status = check_held(problem, space);
  problem->prescribed = has_value(&problem->supports.all) || problem->film_energy > 0;
  problem->loaded = loads_free_unknown(loads, &problem->supports.all) || gpuopt_problem_can_sag(problem);
  if (status || problem->prescribed || problem->loaded) return status;
  if (problem->physics == GPUOPT_HEAT)
    return gpuopt_fail(problem->object.ctx, GPUOPT_INVALID,
                       "topopt.problem: no heat flows; give a source, a load of heat off the supports, or "
                       "two different temperatures");
  return gpuopt_fail(
      problem->object.ctx, GPUOPT_INVALID, "topopt.problem: %s",
      has_value(loads) || problem->heavy
          ? "every load acts only on fixed nodes, so nothing moves; move a load off the supports"
          : "there is no load; give a force other than zero, gravity, or a support with a value");
}

/* Neighbours of one value always share a run, so equal selections have equal lists. Checkpoints keep these
 * digests. */
static gpuopt_digest digest_of(const gpuopt_runs *runs) {
  gpuopt_hasher hasher = gpuopt_hasher_start();
  for (int64_t r = 0; r < runs->count; r++) {
    const gpuopt_run run = runs->items[r];
    const double numbers[3] = {(double)run.start, (double)run.count, run.value + 0.0};
    gpuopt_hasher_add(&hasher, numbers, sizeof numbers);
  }
  return gpuopt_hasher_finish(&hasher);
}

/* Of the grid's volume. NULL is all the cells. */
static double share_of(const gpuopt_problem *problem, const gpuopt_runs *cells) {
  const gpuopt_mesh *mesh = problem->grid->mesh;
  const int64_t *counts = problem->grid->options.cells;
  if (!cells || !mesh) return (double)problem->domain_cells / (double)(counts[0] * counts[1] * counts[2]);
  double volume = 0;
  for (int64_t r = 0; r < cells->count; r++)
    for (int64_t n = 0; n < cells->items[r].count; n++) volume += mesh->volumes[cells->items[r].start + n];
  return volume / mesh->volume;
}

gpuopt_status gpuopt_problem_resolve(gpuopt_problem *problem, const gpuopt_problem_options *options) {
  gpuopt_runs loads = {0}, passive = {0}, inflow = {0};
  const int64_t *counts = problem->grid->options.cells, cells = counts[0] * counts[1] * counts[2];
  gpuopt_domain space = {0};
  gpuopt_status status =
      options->domain ? gpuopt_domain_init(&space, problem->grid, options->domain) : GPUOPT_OK;
  problem->domain_cells = options->domain ? gpuopt_runs_size(&space.cells) : cells;
  problem->domain_share = share_of(problem, options->domain ? &space.cells : NULL);
  for (int i = 0; i < options->support_count && !status; i++)
    status = add_support(problem, &space, &options->supports[i], i);
  for (int i = 0; i < options->load_count && !status; i++)
    status = add_load(problem, &space, &options->loads[i], i, &loads);
  if (!status && problem->physics == GPUOPT_HEAT)
    status = gpuopt_heat_resolve(problem, options, &space, &loads, &inflow);
  for (int i = 0; i < options->passive_count && !status; i++)
    status = add_passive(problem, &space, &options->passive[i], i, &passive);
  if (!status && options->domain) status = gpuopt_domain_void_outside(&space, &passive);
  if (!status) status = check_posed(problem, &space, &loads);
  if (!status) status = gpuopt_runs_trim(problem->object.ctx, &problem->supports.all);
  gpuopt_runs held = {0};
  if (!status) status = gpuopt_runs_merge(problem->object.ctx, &held, &problem->supports.all, false);
  if (!status) status = gpuopt_runs_merge(problem->object.ctx, &held, &problem->supports.film, false);
  status = gpuopt_comm_agree(problem->grid->comm, status);
  if (!status)
    status = problem->grid->mesh ? gpuopt_check_mesh_pieces(problem, options, &space, &passive, &held, &loads)
                                 : gpuopt_check_pieces(problem, options, &space, &passive,
                                                       problem->components, &held, &loads);
  gpuopt_runs_free(problem->object.ctx, &held);
  if (!status)
    status = gpuopt_local_runs_init(&problem->supports.local, &problem->unknowns, &problem->supports.all);
  if (!status) status = gpuopt_local_runs_init(&problem->loads, &problem->unknowns, &loads);
  if (!status) status = gpuopt_local_runs_init(&problem->passive, &problem->cells, &passive);
  if (!status)
    status =
        gpuopt_local_runs_init(&problem->supports.local_film, &problem->unknowns, &problem->supports.film);
  if (!status) status = gpuopt_local_runs_init(&problem->inflow, &problem->unknowns, &inflow);
  problem->film_digest = digest_of(&problem->supports.film);
  problem->inflow_digest = digest_of(&inflow);
  problem->supports_digest = digest_of(&problem->supports.all);
  problem->loads_digest = digest_of(&loads);
  problem->passive_digest = digest_of(&passive);
  gpuopt_domain_free(&space);
  gpuopt_runs_free(problem->object.ctx, &loads);
  gpuopt_runs_free(problem->object.ctx, &inflow);
  gpuopt_runs_free(problem->object.ctx, &passive);
  return gpuopt_comm_agree(problem->grid->comm, status);
}
