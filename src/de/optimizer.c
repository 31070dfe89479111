/* Making an optimizer, and reading it. */
#include "de/optimizer.h"

#include "core/memory.h"
#include "de/checkpoint.h"
#include "de/scoring.h"
#include "expr/digest.h"

#include <string.h>

static void destroy(void *object) {
  gpuopt_de *de = object;
  gpuopt_migration_release(de->migration);
  gpuopt_islands_free(&de->islands);
  void *blocks[] = {(void *)de->options.variables,      de->starts, de->points, de->history, de->witnesses,
                    (void *)de->options.checkpoint.path};
  for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) gpuopt_host_free(de->object.ctx, blocks[i]);
}

static gpuopt_status describe(gpuopt_de *de, gpuopt_comm *comm, const gpuopt_de_options *options,
                              const gpuopt_program *program) {
  gpuopt_context *ctx = comm->ctx;
  const size_t dimension = options->dimension;
  de->comm = comm;
  de->owners = options->spread_members ? gpuopt_comm_self(ctx) : comm;
  de->stretch = de->history_step = 1;
  de->options = *options;
  de->options.x0 = NULL;
  de->options.algorithm = de->options.exec = de->options.checkpoint.path = NULL;
  gpuopt_de_variable *variables = gpuopt_host_allocate(ctx, dimension, sizeof *variables);
  de->options.variables = variables;
  if (!variables ||
      !(de->starts = gpuopt_host_allocate(ctx, (size_t)de->owners->ranks + 1, sizeof *de->starts)) ||
      !(de->points = gpuopt_host_allocate(ctx, GPUOPT_DE_KEPT_POINTS + 1, dimension * sizeof *de->points)))
    return GPUOPT_MEMORY;
  memcpy(variables, options->variables, dimension * sizeof *variables);
  if (options->checkpoint.path) {
    const size_t nbytes = strlen(options->checkpoint.path) + 1;
    char *path = gpuopt_host_allocate(ctx, nbytes, 1);
    if (!path) return GPUOPT_MEMORY;
    de->options.checkpoint.path = memcpy(path, options->checkpoint.path, nbytes);
    de->witnesses =
        gpuopt_host_allocate(ctx, GPUOPT_DE_WITNESSES, (DE_SCORE_WORDS + dimension) * sizeof(double));
    if (!de->witnesses) return GPUOPT_MEMORY;
  }
  for (int64_t rank = 0, ranks = de->owners->ranks; rank <= ranks; rank++)
    de->starts[rank] = (options->islands * rank + ranks - 1) / ranks;
  de->report = (gpuopt_de_report){
      .value = NAN, .violation = INFINITY, .islands = options->islands, .strategy = "none"};
  for (size_t j = 0; j < dimension; j++) {
    const double middle = variables[j].lower + 0.618 * (variables[j].upper - variables[j].lower);
    de->points[j] = variables[j].integer ? fmax(floor(middle), ceil(variables[j].lower)) : middle;
  }
  return program && program->code.inputs == options->dimension
             ? gpuopt_de_measure_cost(program, de->points, &de->cost)
             : GPUOPT_OK;
}

/* A GPU pays if there are members to fill it, and work enough to make up for compiling its kernel: some
 * seconds of one core's. */
static bool gpu_pays(const gpuopt_de *de, int64_t members) {
  const gpuopt_de_options *options = &de->options;
  double evaluations = options->max_evaluations > 0 ? (double)options->max_evaluations : INFINITY;
  if (options->max_generations > 0)
    evaluations = fmin(evaluations, (double)options->max_generations * (double)members);
  double seconds = 1e-9 * evaluations * (double)(de->cost + 4 * (int64_t)options->dimension + 50);
  if (options->max_seconds > 0) seconds = fmin(seconds, options->max_seconds);
  return de->cost > 0 && !options->spread_members && members >= 1024 && seconds > 3;
}

static gpuopt_status place(gpuopt_de *de, const gpuopt_de_options *options, const de_settings *settings) {
  gpuopt_context *ctx = de->object.ctx;
  const int64_t *starts = de->starts + de->owners->rank;
  const int count = (int)(starts[1] - starts[0]);
  const bool pays = gpuopt_comm_all(de->comm, gpu_pays(de, de->starts[1] * options->population));
  const char *exec = options->exec ? options->exec : gpuopt_context_exec(ctx);
  gpuopt_device *device = NULL;
  gpuopt_status status = gpuopt_device_choose(
      de->comm, exec, (gpuopt_demand){"de", pays, (size_t)gpuopt_islands_nbytes(settings, count)}, &device);
  if (status) return status;
  status = gpuopt_comm_agree(
      de->comm, device->kernels[GPUOPT_F64]->evolution ? GPUOPT_OK : gpuopt_kernel_support(device));
  if (status && strcmp(exec, "auto") != 0) return status;
  if (status) {
    gpuopt_warn(ctx, "de: running on the CPU: %s", gpuopt_context_message(ctx));
    device = gpuopt_device_host(ctx);
  }
  de->report.device = device->name;
  status = gpuopt_comm_agree(
      de->comm, gpuopt_islands_init(&de->islands, device, options, settings, (int)starts[0], count));
  if (status || settings->migrants == 0) return status;
  const gpuopt_migration_plan plan = {de->owners,
                                      device,
                                      de->starts,
                                      sizeof(double) * settings->migrants *
                                          (DE_SCORE_WORDS + (size_t)options->dimension),
                                      options->migration.topology,
                                      options->migration.strategy,
                                      options->seed};
  status = gpuopt_comm_agree(de->comm, gpuopt_migration_new(&plan, &de->migration));
  if (!status) de->report.strategy = gpuopt_migration_strategy(de->migration);
  return status;
}

static gpuopt_status check_same(gpuopt_comm *comm, const gpuopt_de_options *options,
                                const de_method *method) {
  const gpuopt_de_migration *migration = &options->migration;
  const double numbers[] = {options->dimension,
                            (double)options->population,
                            options->islands,
                            (double)options->max_evaluations,
                            (double)options->max_generations,
                            options->max_seconds,
                            options->target,
                            options->spread_members,
                            options->polish,
                            options->dtype,
                            options->mutation[0],
                            options->mutation[1],
                            options->crossover,
                            migration->every,
                            migration->size,
                            migration->strategy,
                            migration->topology,
                            method->algorithm,
                            method->base,
                            method->two_differences,
                            method->exponential,
                            options->checkpoint.path != NULL,
                            (double)options->checkpoint.every,
                            options->checkpoint.resume,
                            options->checkpoint.verify};
  gpuopt_hasher hasher = gpuopt_hasher_start();
  gpuopt_hasher_add(&hasher, &options->seed, sizeof options->seed);
  gpuopt_hasher_add(&hasher, numbers, sizeof numbers);
  for (int j = 0; j < options->dimension; j++) {
    const gpuopt_de_variable *variable = &options->variables[j];
    const double entries[] = {variable->lower, variable->upper, variable->integer, variable->logarithmic,
                              options->x0 ? options->x0[j] : 0};
    gpuopt_hasher_add(&hasher, entries, sizeof entries);
  }
  const gpuopt_digest digest = gpuopt_hasher_finish(&hasher);
  if (gpuopt_comm_same(comm, &digest, sizeof digest)) return GPUOPT_OK;
  return gpuopt_fail(comm->ctx, GPUOPT_INVALID,
                     "de: the ranks differ in their bounds, seeds or other options; give all the same, or "
                     "each its own run with comm = \"self\"");
}

static gpuopt_status build(gpuopt_de *de, gpuopt_comm *comm, gpuopt_de_options *options,
                           de_settings *settings, const gpuopt_de_objective *objective) {
  gpuopt_status status = gpuopt_de_settle_sizes(comm->ctx, options, settings);
  if (!status) status = describe(de, comm, options, objective ? objective->program : NULL);
  status = gpuopt_comm_agree(comm, status);
  return status ? status : place(de, options, settings);
}

static gpuopt_status build_or_resume(gpuopt_de *de, gpuopt_comm *comm, gpuopt_de_options *options,
                                     de_settings *settings, const gpuopt_de_objective *objective) {
  gpuopt_de_source source;
  gpuopt_status status = gpuopt_de_open_checkpoint(de, comm, options, &source);
  if (!status) status = build(de, comm, options, settings, objective);
  if (!status && source.found) status = gpuopt_de_read_checkpoint(de, &source);
  gpuopt_de_close_checkpoint(&source);
  return !status && source.found ? gpuopt_de_resume(de, &source, objective) : status;
}

gpuopt_status gpuopt_de_new(gpuopt_context *ctx, const gpuopt_de_options *options,
                            const gpuopt_de_objective *objective, gpuopt_de **de) {
  gpuopt_comm *comm = options->self ? gpuopt_comm_self(ctx) : gpuopt_comm_world(ctx);
  gpuopt_de_options settled = *options;
  de_settings settings;
  gpuopt_de *made = NULL;
  gpuopt_status status = gpuopt_de_settle_problem(ctx, &settled, &settings);
  if (!status && !(made = gpuopt_object_new(ctx, sizeof *made, destroy))) status = GPUOPT_MEMORY;
  status = gpuopt_comm_agree(comm, status);
  if (!status) status = check_same(comm, &settled, &settings.method);
  if (!status)
    status = (settled.checkpoint.path ? build_or_resume : build)(made, comm, &settled, &settings, objective);
  if (!status && settled.islands < made->owners->ranks)
    gpuopt_warn(
        ctx,
        "de: %d of the %d ranks have no island; set islands, or for a slow objective parallel = \"members\"",
        comm->ranks - settled.islands, comm->ranks);
  if (status) gpuopt_object_release(made);
  *de = status ? NULL : made;
  return status;
}

void gpuopt_de_release(gpuopt_de *de) { gpuopt_object_release(de); }

gpuopt_de_report gpuopt_de_describe(const gpuopt_de *de) { return de->report; }

static gpuopt_status score_by_function(gpuopt_de *de, const gpuopt_de_objective *objective, const double *x,
                                       de_score *score) {
  const gpuopt_de_objective plain = {objective->function, objective->user, NULL};
  gpuopt_de_score given = {0, 0, 0};
  const gpuopt_status status =
      gpuopt_de_score_points(de->object.ctx, &plain, de->options.dimension, 1, x, &given);
  *score = gpuopt_de_score_of(given);
  return status;
}

/* An optimum lies on its active constraints, where the last bits decide. So if the function finds the best
 * point infeasible, this tries ever longer steps from it towards each earlier best, and takes the first point
 * that holds. */
static gpuopt_status find_feasible(gpuopt_de *de, const gpuopt_de_objective *objective, double *x,
                                   de_score *score) {
  const double *best = gpuopt_de_kept_point(de, 0);
  for (int age = 1; age < GPUOPT_DE_KEPT_POINTS && age < de->points_kept; age++)
    for (int halvings = 48; halvings >= 0; halvings -= 3) {
      const double *earlier = gpuopt_de_kept_point(de, age);
      for (int j = 0; j < de->options.dimension; j++)
        x[j] = halvings == 0                      ? earlier[j]
               : de->options.variables[j].integer ? best[j]
                                                  : best[j] + ldexp(earlier[j] - best[j], -halvings);
      de_score tried;
      const gpuopt_status status = score_by_function(de, objective, x, &tried);
      if (status) return status;
      if (de_violation(tried, DE_TOLERANCE) > 0) continue;
      *score = tried;
      return GPUOPT_OK;
    }
  memcpy(x, best, de->options.dimension * sizeof *x);
  return GPUOPT_OK;
}

gpuopt_status gpuopt_de_result(gpuopt_de *de, const gpuopt_de_objective *objective,
                               gpuopt_de_report *report) {
  *report = de->report;
  if (!objective || !objective->program || !report->x) return GPUOPT_OK;
  double *x = de->points + (size_t)GPUOPT_DE_KEPT_POINTS * de->options.dimension;
  de_score score;
  report->x = memcpy(x, report->x, de->options.dimension * sizeof *x);
  gpuopt_status status = score_by_function(de, objective, x, &score);
  if (!status && report->feasible && de_violation(score, DE_TOLERANCE) > 0)
    status = find_feasible(de, objective, x, &score);
  gpuopt_de_report_score(report, score);
  return gpuopt_comm_agree(de->comm, status);
}
