#include "de/checkpoint.h"

#include "core/memory.h"
#include "de/audit.h"
#include "de/budget.h"
#include "de/witnesses.h"

#include <stdio.h>

enum { VERSION = 1 };

/* Unless `every` is given, a checkpoint follows the last after so many seconds, and so many times its cost.
 */
#define LEAST_INTERVAL 10.0
#define INTERVALS_PER_COST 50.0

static gpuopt_checkpoint file_of(const gpuopt_de *de, const gpuopt_de_options *options) {
  return (gpuopt_checkpoint){
      "de", options->checkpoint.path, "de", VERSION, GPUOPT_DE_SETTINGS, de->problem, options->self};
}

/* The problem */

static gpuopt_setting setting_of_flags(const char *name, const gpuopt_de_options *options, bool logarithmic,
                                       double *room) {
  int count = 0;
  for (int j = 0; j < options->dimension; j++)
    if (logarithmic ? options->variables[j].logarithmic : options->variables[j].integer)
      room[count++] = j + 1;
  return gpuopt_setting_of_numbers(name, count, room);
}

static gpuopt_status describe_problem(gpuopt_de *de, const gpuopt_de_options *options) {
  const gpuopt_de_migration *migration = &options->migration;
  const int64_t dimension = options->dimension;
  double *room = gpuopt_host_allocate(de->object.ctx, dimension, 2 * sizeof *room);
  if (!room) return GPUOPT_MEMORY;
  for (int64_t j = 0; j < dimension; j++) {
    room[2 * j] = options->variables[j].lower;
    room[2 * j + 1] = options->variables[j].upper;
  }
  char seed[24];
  (void)snprintf(seed, sizeof seed, "%lld", (long long)options->seed);
  gpuopt_setting *next = de->problem;
  *next++ = gpuopt_setting_of_numbers("the number of variables", 1, &(double){options->dimension});
  *next++ = gpuopt_setting_of_numbers("bounds", 2 * dimension, room);
  *next++ = setting_of_flags("integer", options, false, room);
  *next++ = setting_of_flags("the list of variables on a log scale", options, true, room);
  *next++ = gpuopt_setting_of_numbers("x0", options->x0 ? dimension : 0, options->x0);
  *next++ = gpuopt_setting_of_text("algorithm", options->algorithm);
  *next++ = gpuopt_setting_of_numbers("mutation", 2, options->mutation);
  *next++ = gpuopt_setting_of_numbers("crossover", 1, &options->crossover);
  *next++ = gpuopt_setting_of_text("seed", seed);
  *next++ = gpuopt_setting_of_text("dtype", gpuopt_dtype_name(options->dtype));
  *next++ = gpuopt_setting_of_numbers("migration.every", 1, &(double){migration->every});
  *next++ = gpuopt_setting_of_numbers("migration.size", 1, &(double){migration->size});
  *next =
      gpuopt_setting_of_text("migration.topology", migration->topology == GPUOPT_DE_RING ? "ring" : "random");
  gpuopt_host_free(de->object.ctx, room);
  return GPUOPT_OK;
}

/* The parts */

/* One walk through the parts serves writing and reading, so the two cannot differ. */
typedef struct transfer {
  gpuopt_de *de;
  gpuopt_checkpoint_writer *writer; /* or: */
  gpuopt_checkpoint_reader *reader;
  gpuopt_status status;
} transfer;

/* Of what several ranks have alike, the first writes its copy. */
static gpuopt_de_part shared_part(const transfer *self, gpuopt_de_part part) {
  if (self->writer && self->de->comm->rank > 0) part.count = 0;
  return part;
}

static gpuopt_de_part host_part(const transfer *self, void *data, int64_t count) {
  return shared_part(self, (gpuopt_de_part){gpuopt_device_host(self->de->object.ctx), data, 0, count, count});
}

static gpuopt_de_part island_part(const transfer *self, void *data, int64_t each) {
  const gpuopt_de *de = self->de;
  const de_job *job = &de->islands.job;
  const gpuopt_de_part part = {de->islands.device, data, job->first_island * each, job->island_count * each,
                               job->settings.islands * each};
  return de->options.spread_members ? shared_part(self, part) : part;
}

static void move_table(transfer *self, gpuopt_de_table table, gpuopt_de_part part) {
  if (self->status) return;
  self->status = self->writer ? gpuopt_de_write_table(self->writer, table, part)
                              : gpuopt_de_read_table(self->reader, table, part);
}

static void move_doubles(transfer *self, const char *name, gpuopt_de_part part) {
  const gpuopt_place place = {part.device, GPUOPT_F64, part.structs};
  if (self->status) return;
  if (self->writer)
    gpuopt_checkpoint_add_values(self->writer, name, place, part.count);
  else
    self->status = gpuopt_checkpoint_read_values(self->reader, name, part.first, part.count, place);
}

static void move_state(transfer *self, void *in_flight) {
  gpuopt_de *de = self->de;
  const de_job *job = &de->islands.job;
  const de_settings *settings = &job->settings;
  const int64_t dimension = de->options.dimension, stride = settings->method.stride,
                members = 2 * (int64_t)settings->population;
  move_table(self, GPUOPT_DE_HISTORY, host_part(self, de->history, de->report.history_count));
  move_doubles(self, "points", host_part(self, de->points, GPUOPT_DE_KEPT_POINTS * dimension));
  move_doubles(self, "witnesses",
               host_part(self, de->witnesses, GPUOPT_DE_WITNESSES * (DE_SCORE_WORDS + dimension)));
  move_table(self, GPUOPT_DE_ISLANDS, island_part(self, job->islands, 1));
  move_table(self, GPUOPT_DE_MEMBERS, island_part(self, job->members, members));
  move_table(self, GPUOPT_DE_ARCHIVE, island_part(self, job->archive, settings->archive));
  move_doubles(self, "genes", island_part(self, job->rows, (members + settings->archive) * stride));
  move_doubles(self, "records", island_part(self, job->records, stride));
  if (in_flight)
    move_doubles(self, "migrants",
                 island_part(self, in_flight, settings->migrants * (DE_SCORE_WORDS + dimension)));
}

/* Writing */

/* Collective. The report has yet to hear of a migration after its generation. */
static int64_t count_bytes_sent(const gpuopt_de *de) {
  const int64_t own = de->migration ? gpuopt_migration_bytes_sent(de->migration) : 0;
  const int64_t *counts = gpuopt_comm_records(de->owners, &own, sizeof own);
  int64_t total = de->past.bytes_sent;
  for (int rank = 0; rank < de->owners->ranks; rank++) total += counts[rank];
  return total;
}

static gpuopt_de_header header_of(const gpuopt_de *de, bool in_flight) {
  const de_settings *settings = &de->islands.job.settings;
  const gpuopt_de_checkpoint *checkpoint = &de->options.checkpoint;
  return (gpuopt_de_header){.islands = settings->islands,
                            .population = settings->population,
                            .generations = de->report.generations,
                            .max_evaluations = settings->max_evaluations,
                            .max_generations = settings->max_generations,
                            .target = settings->target,
                            .constraints = checkpoint->constraints < 0 ? -1 : checkpoint->constraints,
                            .equalities = checkpoint->equalities < 0 ? -1 : checkpoint->equalities,
                            .polish_evaluations = de->polish_evaluations,
                            .gpu_evaluations = de->report.gpu_evaluations,
                            .bytes_sent = count_bytes_sent(de),
                            .seconds = de->past.seconds + de->seconds,
                            .points_kept = de->points_kept,
                            .history_count = de->report.history_count,
                            .history_step = de->history_step,
                            .polished = de->polished,
                            .migration_owed = de->migration_owed,
                            .in_flight = in_flight};
}

gpuopt_status gpuopt_de_write_checkpoint(gpuopt_de *de) {
  if (de->begun_stopped || de->saved.generation == de->report.generations) return GPUOPT_OK;
  const double began = gpuopt_wall_seconds();
  const gpuopt_checkpoint file = file_of(de, &de->options);
  void *in_flight = de->migration ? gpuopt_migration_in_flight(de->migration) : NULL;
  gpuopt_de_header header = header_of(de, in_flight != NULL);
  gpuopt_de_update_witnesses(de);
  gpuopt_checkpoint_writer writer;
  transfer out = {de, &writer, NULL, gpuopt_checkpoint_begin(de->object.ctx, &file, &writer)};
  if (out.status) return out.status;
  move_table(&out, GPUOPT_DE_HEADER, host_part(&out, &header, 1));
  move_state(&out, in_flight);
  const gpuopt_status status =
      gpuopt_checkpoint_finish(&writer, out.status ? out.status : gpuopt_device_status(de->islands.device));
  if (status) return status;
  de->saved = (gpuopt_de_saved){de->report.generations, de->seconds, gpuopt_wall_seconds() - began};
  gpuopt_comm_spread(de->comm, &de->saved.cost, sizeof de->saved.cost, 0);
  return GPUOPT_OK;
}

gpuopt_status gpuopt_de_checkpoint_if_due(gpuopt_de *de) {
  const int64_t every = de->options.checkpoint.every, now = de->report.generations;
  const bool due = every > 0 ? now % every == 0
                             : de->seconds - de->saved.seconds >=
                                   fmax(LEAST_INTERVAL, INTERVALS_PER_COST * de->saved.cost);
  return de->options.checkpoint.path && (due || now == 1 || de->report.reason)
             ? gpuopt_de_write_checkpoint(de)
             : GPUOPT_OK;
}

/* Resuming */

/* Numbers below `least` are left open. */
static gpuopt_status adopt(gpuopt_context *ctx, const char *path, const char *name, int64_t least,
                           int64_t old, int64_t *now) {
  if (*now < least) *now = old;
  if (old < least || old == *now) return GPUOPT_OK;
  return gpuopt_fail(ctx, GPUOPT_INVALID,
                     "de: the checkpoint '%s' is of another problem: %s was %lld and is now %lld; undo the "
                     "change, or start afresh under another path",
                     path, name, (long long)old, (long long)*now);
}

static gpuopt_status adopt_sizes(gpuopt_context *ctx, const gpuopt_de_header *header,
                                 gpuopt_de_options *options) {
  gpuopt_de_checkpoint *checkpoint = &options->checkpoint;
  const char *path = checkpoint->path;
  int64_t islands = options->islands;
  if (header->population < DE_LEAST_SIZE || header->islands * header->population > GPUOPT_DE_MAX_MEMBERS)
    return gpuopt_de_refuse_part(ctx, path, "run");
  gpuopt_status status = adopt(ctx, path, "islands", 1, header->islands, &islands);
  options->islands = (int)islands;
  if (!status && options->population >= 0)
    status = adopt(ctx, path, "population", 1, header->population, &options->population);
  if (!status)
    status = adopt(ctx, path, "the number of constraints", 0, header->constraints, &checkpoint->constraints);
  return status
             ? status
             : adopt(ctx, path, "the number of equalities", 0, header->equalities, &checkpoint->equalities);
}

gpuopt_status gpuopt_de_open_checkpoint(gpuopt_de *de, gpuopt_comm *comm, gpuopt_de_options *options,
                                        gpuopt_de_source *source) {
  gpuopt_context *ctx = comm->ctx;
  const gpuopt_checkpoint file = file_of(de, options);
  bool exists = false;
  *source = (gpuopt_de_source){0};
  /* Asking also tells the host to wait for a checkpoint, however slow the objective. */
  const bool stopped = !gpuopt_comm_all(comm, !gpuopt_context_stop_pending(ctx));
  gpuopt_status status = gpuopt_comm_agree(comm, describe_problem(de, options));
  if (!status) status = gpuopt_checkpoint_prepare(ctx, &file, !options->checkpoint.resume, &exists);
  source->found = !status && exists && options->checkpoint.resume;
  de->begun_stopped = stopped && !source->found;
  if (!source->found) return status;
  status = gpuopt_checkpoint_open(ctx, &file, &source->reader);
  if (!status)
    status = gpuopt_de_read_table(&source->reader, GPUOPT_DE_HEADER,
                                  (gpuopt_de_part){gpuopt_device_host(ctx), &source->header, 0, 1, 1});
  return status ? status : gpuopt_comm_agree(comm, adopt_sizes(ctx, &source->header, options));
}

void gpuopt_de_close_checkpoint(gpuopt_de_source *source) {
  if (source->found) gpuopt_checkpoint_close(&source->reader);
}

gpuopt_status gpuopt_de_read_checkpoint(gpuopt_de *de, gpuopt_de_source *source) {
  const gpuopt_de_header *header = &source->header;
  gpuopt_islands *islands = &de->islands;
  de->report.history = de->history =
      gpuopt_host_allocate(de->object.ctx, header->history_count, sizeof *de->history);
  de->report.history_count = de->history_capacity = header->history_count;
  transfer in = {de, NULL, &source->reader,
                 gpuopt_comm_agree(de->comm, de->history ? GPUOPT_OK : GPUOPT_MEMORY)};
  move_state(&in, header->in_flight && de->migration ? gpuopt_migration_expect(de->migration) : NULL);
  if (in.status) return in.status;
  if (islands->job.island_count > 0)
    islands->device->backend->download(islands->device->queue, islands->states, islands->job.islands,
                                       islands->job.island_count * sizeof *islands->states);
  islands->job.goal = de->saved.generation = de->report.generations = header->generations;
  de->report.population = de->history[header->history_count - 1].population;
  de->past = (gpuopt_de_past){0, header->gpu_evaluations, header->bytes_sent, header->seconds};
  de->polish_evaluations = header->polish_evaluations;
  de->history_step = header->history_step;
  de->polished = header->polished;
  de->migration_owed = header->migration_owed && de->migration;
  de->points_kept = header->points_kept;
  de->best_island = INT64_MAX;
  de->report.x = gpuopt_de_kept_point(de, 0);
  memcpy(&de->best, de->witnesses, sizeof de->best);
  gpuopt_de_report_score(&de->report, de->best);
  return gpuopt_de_audit(de, header);
}

gpuopt_status gpuopt_de_resume(gpuopt_de *de, const gpuopt_de_source *source,
                               const gpuopt_de_objective *objective) {
  const gpuopt_de_header *header = &source->header;
  const bool can_score = objective && objective->function;
  gpuopt_status status = GPUOPT_OK;
  if (can_score && de->options.checkpoint.verify) status = gpuopt_de_verify_witnesses(de, objective);
  if (!status)
    status = gpuopt_de_apply_limits(
        de, (gpuopt_de_limits){header->max_evaluations, header->max_generations, header->target});
  if (status) return status;
  de->started = gpuopt_wall_seconds();
  status = gpuopt_de_take_stock(de, GPUOPT_OK, de->started);
  de->started = de->seconds = 0;
  if (gpuopt_de_is_paused(de)) de->report.reason = NULL; /* every resumption makes some headway */
  if (!de->report.reason) de->polished = false;
  if (can_score && gpuopt_de_wants_polish(de)) {
    de->ending = de->report.reason;
    de->report.reason = NULL;
  }
  return status;
}
