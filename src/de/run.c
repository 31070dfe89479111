/* Making generations: with an objective, or with the caller's scores. */
#include "core/array.h"
#include "core/memory.h"
#include "de/checkpoint.h"
#include "de/polish.h"
#include "de/scoring.h"
#include "de/witnesses.h"

#include <stdio.h>
#include <string.h>

static gpuopt_status migrate(gpuopt_de *de) {
  gpuopt_islands *islands = &de->islands;
  const double began = gpuopt_wall_seconds();
  const void *inbox = NULL;
  de->migration_owed = false;
  de->saved.generation = 0;
  islands->job.packets = gpuopt_migration_outbox(de->migration);
  gpuopt_status status = gpuopt_comm_agree(de->comm, gpuopt_islands_run(islands, DE_EMIGRATE));
  if (!status)
    status = gpuopt_migration_exchange(de->migration, de->report.generations / de->options.migration.every,
                                       &inbox);
  islands->job.packets = (double *)inbox;
  if (!status && inbox) status = gpuopt_islands_run(islands, DE_IMMIGRATE);
  de->report.communication_seconds += gpuopt_wall_seconds() - began;
  return gpuopt_comm_agree(de->comm, status);
}

static gpuopt_status end_call(gpuopt_de *de, gpuopt_status status) {
  if (de->migration) gpuopt_migration_settle(de->migration);
  gpuopt_islands_unload(&de->islands);
  de->busy = false;
  return status;
}

static gpuopt_status refuse_if_busy(const gpuopt_de *de, const char *name) {
  if (!de->busy) return GPUOPT_OK;
  return gpuopt_fail(de->object.ctx, GPUOPT_INVALID, "%s: called from the optimizer's own objective", name);
}

static gpuopt_status begin_call(gpuopt_de *de, const char *name, const gpuopt_program *program) {
  gpuopt_status status = refuse_if_busy(de, name);
  if (status) return status;
  if (de->started == 0) de->started = gpuopt_wall_seconds();
  status = gpuopt_comm_agree(de->comm, gpuopt_islands_load(&de->islands, program, de->cost));
  if (!status && de->migration_owed && !de->report.reason) status = migrate(de);
  de->busy = true;
  return status ? end_call(de, status) : GPUOPT_OK;
}

static gpuopt_status end_stretch(gpuopt_de *de, gpuopt_status status, double began) {
  status = gpuopt_de_take_stock(de, status, began);
  if (status) return status;
  if (de->witnesses && de->report.generations == 1) gpuopt_de_choose_witnesses(de);
  de->migration_owed = de->migration && de->report.generations % de->options.migration.every == 0;
  return de->migration_owed && !de->report.reason ? migrate(de) : GPUOPT_OK;
}

/* The generation at which all running islands of all ranks are, or -1 if a failure has left them apart. */
static int64_t common_generation(gpuopt_de *de) {
  struct {
    int64_t earliest, latest;
  } all = {INT64_MAX, de->report.generations};
  for (int local = 0; local < de->islands.job.island_count; local++) {
    const de_island *island = &de->islands.states[local];
    if (island->status == DE_RUNNING && island->generation < all.earliest) all.earliest = island->generation;
    if (island->generation > all.latest) all.latest = island->generation;
  }
  const int64_t *pairs = gpuopt_comm_records(de->comm, &all, sizeof all);
  for (int rank = 0; rank < de->comm->ranks; rank++, pairs += 2) {
    if (pairs[0] < all.earliest) all.earliest = pairs[0];
    if (pairs[1] > all.latest) all.latest = pairs[1];
  }
  return all.earliest < all.latest ? -1 : all.latest;
}

/* Keeps the generations that were whole when the objective failed. Its failure is the one to report. */
static void save_before_failure(gpuopt_de *de, double began) {
  const int64_t whole = common_generation(de);
  if (whole < 1) return;
  char message[1024];
  (void)snprintf(message, sizeof message, "%s", gpuopt_context_message(de->object.ctx));
  de->islands.job.goal = whole;
  gpuopt_status status = whole > de->report.generations ? end_stretch(de, GPUOPT_OK, began) : GPUOPT_OK;
  if (!status) status = gpuopt_de_write_checkpoint(de);
  if (!status) return;
  gpuopt_warn(de->object.ctx, "%s", gpuopt_context_message(de->object.ctx));
  gpuopt_set_message(de->object.ctx, "%s", message);
}

/* One generation of the islands that are behind, scored on the host. Sets *made unless there were none. */
static gpuopt_status score_on_host(gpuopt_de *de, const gpuopt_de_objective *objective, bool *made) {
  gpuopt_comm *scorers = de->options.spread_members ? de->comm : gpuopt_comm_self(de->object.ctx);
  gpuopt_trials trials;
  gpuopt_status status = gpuopt_comm_agree(scorers, gpuopt_islands_ask(&de->islands, true, &trials));
  if (!status)
    status = gpuopt_de_score_shared(scorers, objective, de->options.dimension, trials.count, trials.points,
                                    trials.scores);
  if (!status) status = gpuopt_comm_agree(scorers, gpuopt_islands_tell(&de->islands, &trials, trials.scores));
  if (!status) de->host_evaluations += trials.count;
  *made = trials.count > 0;
  gpuopt_trials_free(de->object.ctx, &trials);
  return status;
}

/* The kernels stop an island at a generation in which the program gives up on a point, and the host makes
 * that one. */
static gpuopt_status reach_goal(gpuopt_de *de, const gpuopt_de_objective *objective) {
  gpuopt_islands *islands = &de->islands;
  gpuopt_status status = GPUOPT_OK;
  for (bool behind = true; behind && !status;) {
    if (islands->evaluator.program) {
      status = gpuopt_islands_run(islands, DE_RUN);
      int trouble = 0;
      for (int local = 0; !status && local < islands->job.island_count; local++)
        if (islands->states[local].trouble > trouble) trouble = islands->states[local].trouble;
      if (trouble == GPUOPT_ENDLESS) return gpuopt_program_fail_endless(objective->program, "de");
      if (trouble == 0) return status;
    }
    status = score_on_host(de, objective, &behind);
  }
  return status;
}

/* A stretch ends where something may happen to all islands. One that a failure cut short is finished first.
 */
static int64_t next_goal(const gpuopt_de *de, int64_t generations) {
  const gpuopt_de_options *options = &de->options;
  const int64_t now = de->report.generations, every = options->migration.every;
  if (de->islands.job.goal > now) return de->islands.job.goal;
  int64_t span = options->islands > 1 && options->target > -INFINITY ? 1
                 : generations < de->stretch                         ? generations
                                                                     : de->stretch;
  if (de->migration && every - now % every < span) span = every - now % every;
  const int64_t interval = options->checkpoint.every;
  if (interval > 0 && interval - now % interval < span) span = interval - now % interval;
  if (options->max_generations > 0 && options->max_generations - now < span)
    span = options->max_generations - now;
  return now + span;
}

typedef struct polisher {
  gpuopt_de *de;
  const gpuopt_de_objective *objective;
  enum { WHOLE, OUT_OF_TIME, INTERRUPTED } cut;
} polisher;

static gpuopt_status score_for_polish(void *user, int64_t count, const double *points,
                                      gpuopt_de_score *scores) {
  const polisher *self = user;
  return gpuopt_de_score_points(self->de->object.ctx, self->objective, self->de->options.dimension, count,
                                points, scores);
}

static bool polish_should_stop(void *user) {
  polisher *self = user;
  const double limit = self->de->options.max_seconds;
  if (gpuopt_de_is_interrupted(self->de)) self->cut = INTERRUPTED;
  if (limit > 0 && gpuopt_wall_seconds() - self->de->started >= limit) self->cut = OUT_OF_TIME;
  return self->cut != WHOLE;
}

/* The search is sequential, so the first rank makes it. One that is cut short stays out of the checkpoint, so
 * that a resumed run makes it whole. */
static gpuopt_status polish(gpuopt_de *de, const gpuopt_de_objective *objective) {
  const gpuopt_de_options *options = &de->options;
  gpuopt_de_report *report = &de->report;
  const int64_t enough = 2000 * (int64_t)options->dimension,
                left = options->max_evaluations - report->evaluations;
  polisher self = {de, objective, WHOLE};
  const gpuopt_polish search = {options->dimension,
                                options->variables,
                                options->dtype == GPUOPT_F32,
                                options->max_evaluations > 0 && left < enough ? left : enough,
                                score_for_polish,
                                &self,
                                polish_should_stop};
  double *x = gpuopt_host_allocate(de->object.ctx, options->dimension, sizeof *x);
  gpuopt_de_score score = {de->best.value, de->best.excess, de->best.imbalance};
  int64_t evaluations = 0;
  gpuopt_status status = x ? GPUOPT_OK : GPUOPT_MEMORY;
  de->polished = true;
  if (x && de->comm->rank == 0 && search.budget > 0)
    status = gpuopt_polish_point(de->object.ctx, &search,
                                 memcpy(x, report->x, options->dimension * sizeof *x), &score, &evaluations);
  status = gpuopt_comm_agree(de->comm, status);
  gpuopt_comm_spread(de->comm, &evaluations, sizeof evaluations, 0);
  gpuopt_comm_spread(de->comm, &self.cut, sizeof self.cut, 0);
  if (self.cut != WHOLE) report->reason = self.cut == INTERRUPTED ? "interrupted" : "max_seconds";
  if (!status && !gpuopt_de_is_paused(de)) de->saved.generation = 0;
  de->polish_evaluations += evaluations;
  report->evaluations += evaluations;
  report->cpu_evaluations += evaluations;
  if (!status && evaluations > 0) {
    gpuopt_comm_spread(de->comm, x, options->dimension * sizeof *x, 0);
    gpuopt_comm_spread(de->comm, &score, sizeof score, 0);
    const de_score found = gpuopt_de_score_of(score);
    if (de_better(found, de->best, DE_TOLERANCE)) gpuopt_de_keep_point(de, x, found);
  }
  gpuopt_host_free(de->object.ctx, x);
  return status;
}

static gpuopt_status run_stretch(gpuopt_de *de, const gpuopt_de_objective *objective, int64_t generations) {
  const double began = gpuopt_wall_seconds();
  de->islands.job.goal = next_goal(de, generations);
  gpuopt_status status = gpuopt_comm_agree(de->comm, reach_goal(de, objective));
  if (status && status != GPUOPT_DEVICE && de->options.checkpoint.path) save_before_failure(de, began);
  if (!status) status = end_stretch(de, GPUOPT_OK, began);
  return status ? status : gpuopt_de_checkpoint_if_due(de);
}

gpuopt_status gpuopt_de_step(gpuopt_de *de, const gpuopt_de_objective *objective, int64_t generations) {
  gpuopt_context *ctx = de->object.ctx;
  if (!objective || !objective->function)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "de:step: there is no objective; give one, or use ask and tell");
  if (generations < 1)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "de:step: generations is %lld; it must be at least 1",
                       (long long)generations);
  const gpuopt_program *program = objective->program;
  if (program && (program->code.inputs != de->options.dimension || program->code.outputs != DE_SCORE_WORDS))
    return gpuopt_fail(ctx, GPUOPT_INVALID, "de:step: the program was compiled for another problem");
  if (de->report.reason) return GPUOPT_OK;
  de->report.reason = de->ending;
  gpuopt_status status = begin_call(de, "de:step", de->options.spread_members ? NULL : program);
  if (status) return status;
  for (const int64_t first = de->report.generations;
       !status && !de->report.reason && de->report.generations - first < generations;)
    status = run_stretch(de, objective, generations - (de->report.generations - first));
  if (!status && gpuopt_de_wants_polish(de)) status = polish(de, objective);
  if (!status && de->report.reason) status = gpuopt_de_checkpoint_if_due(de);
  return end_call(de, status);
}

gpuopt_status gpuopt_de_save(gpuopt_de *de) {
  gpuopt_context *ctx = de->object.ctx;
  const gpuopt_status status = refuse_if_busy(de, "de:save");
  if (status) return status;
  if (!de->options.checkpoint.path)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "de:save: the optimizer has no checkpoint; give it checkpoint.path");
  if (common_generation(de) != de->report.generations)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "de:save: a step was cut short by an error; finish it with another step");
  return gpuopt_de_write_checkpoint(de);
}

static gpuopt_status begin_half(gpuopt_de *de, const char *name) {
  gpuopt_context *ctx = de->object.ctx;
  if (de->ending && !de->report.reason)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the run lacks only its polish; finish it with a step", name);
  if (de->report.reason)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the run is done (%s)", name, de->report.reason);
  if (de->islands.job.goal > de->report.generations + 1 && !de->busy)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "%s: a step was cut short by an error; finish it with another step", name);
  const gpuopt_status status = begin_call(de, name, NULL);
  if (!status) de->islands.job.goal = de->report.generations + 1;
  return status;
}

/* An array of the columns [first, first + count) of rows that are `width` long. */
static gpuopt_status make_columns(gpuopt_context *ctx, const double *rows, int64_t height, int width,
                                  int first, int count, int ndim, gpuopt_array **array) {
  const gpuopt_status status =
      gpuopt_array_new(ctx, ndim, (int64_t[]){height, count}, GPUOPT_F64, "cpu", array);
  if (status) return status;
  double *columns = (*array)->data;
  for (int64_t row = 0; row < height; row++)
    for (int j = 0; j < count; j++) columns[row + j * height] = rows[row * width + first + j];
  return GPUOPT_OK;
}

/* Joins the ranks' rows, and gives their variables, and the values after those if `values` is not NULL. */
static gpuopt_status gather_points(gpuopt_de *de, gpuopt_status status, const double *rows, int64_t count,
                                   gpuopt_array **points, gpuopt_array **values) {
  gpuopt_context *ctx = de->object.ctx;
  const int dimension = de->options.dimension, width = dimension + (values != NULL);
  void *all = NULL;
  size_t nbytes = 0;
  status = gpuopt_comm_agree(de->comm, status);
  if (!status)
    status = gpuopt_comm_concatenate(de->owners, rows, count * width * sizeof *rows, &all, &nbytes);
  const int64_t height = (int64_t)(nbytes / sizeof *rows) / width;
  if (!status) status = make_columns(ctx, all, height, width, 0, dimension, 2, points);
  if (!status && values) status = make_columns(ctx, all, height, width, dimension, 1, 1, values);
  gpuopt_host_free(ctx, all);
  status = gpuopt_comm_agree(de->comm, status);
  gpuopt_array **results[] = {points, values};
  for (int i = 0; status && i < 2 && results[i]; i++) {
    gpuopt_array_release(*results[i]);
    *results[i] = NULL;
  }
  return status;
}

gpuopt_status gpuopt_de_ask(gpuopt_de *de, gpuopt_array **trials) {
  gpuopt_trials own;
  *trials = NULL;
  gpuopt_status status = begin_half(de, "de:ask");
  if (status) return status;
  status = gpuopt_islands_ask(&de->islands, true, &own);
  status = gather_points(de, status, own.points, own.count, trials, NULL);
  gpuopt_trials_free(de->object.ctx, &own);
  de->asked = status ? 0 : de->islands.job.goal;
  return end_call(de, status);
}

/* Where this rank's trials start among all `count`. */
static gpuopt_status find_share(gpuopt_de *de, int64_t own, int64_t count, int64_t *first) {
  const int64_t *counts = gpuopt_comm_records(de->owners, &own, sizeof own);
  int64_t total = 0;
  for (int rank = 0; rank < de->owners->ranks; total += counts[rank++])
    if (rank == de->owners->rank) *first = total;
  if (total == count) return GPUOPT_OK;
  return gpuopt_fail(de->object.ctx, GPUOPT_INVALID, "de:tell: there are %lld values for %lld trials",
                     (long long)count, (long long)total);
}

gpuopt_status gpuopt_de_tell(gpuopt_de *de, int64_t count, const gpuopt_de_score *scores) {
  const double began = gpuopt_wall_seconds();
  if (de->asked != de->report.generations + 1 && !de->report.reason)
    return gpuopt_fail(de->object.ctx, GPUOPT_INVALID, "de:tell: no trials are waiting; call ask first");
  gpuopt_status status = begin_half(de, "de:tell");
  if (status) return status;
  gpuopt_trials own;
  int64_t first = 0;
  status = gpuopt_comm_agree(de->comm, gpuopt_islands_ask(&de->islands, false, &own));
  if (!status) status = find_share(de, own.count, count, &first);
  if (!status) status = gpuopt_islands_tell(&de->islands, &own, scores + first);
  if (!status) de->host_evaluations += own.count;
  gpuopt_trials_free(de->object.ctx, &own);
  status = end_stretch(de, status, began);
  if (de->report.reason) de->polished = !gpuopt_de_is_paused(de); /* a resumed run is not to make up for it */
  return end_call(de, status ? status : gpuopt_de_checkpoint_if_due(de));
}

gpuopt_status gpuopt_de_population(gpuopt_de *de, gpuopt_array **members, gpuopt_array **values) {
  double *rows = NULL;
  int64_t count = 0;
  *members = *values = NULL;
  gpuopt_status status = gpuopt_islands_members(&de->islands, &rows, &count);
  status = gather_points(de, status, rows, count, members, values);
  gpuopt_host_free(de->object.ctx, rows);
  return status;
}
