/* What all ranks know of a run: its counts, its best point, its history, and whether it is done. */
#include "core/memory.h"
#include "de/optimizer.h"

#include <string.h>

/* A rank's news. Its trace of the stretch follows, and then its best point. */
typedef struct news {
  int64_t generation, evaluations, host_evaluations, non_finite, restarts, migrants, bytes_sent;
  int64_t statuses[DE_STATUS_COUNT]; /* islands with each */
  de_score best;
  int64_t best_island;
  double stretch_seconds, seconds;
  int64_t interrupted;
  de_trace trace[];
} news;

/* Of equal scores the first island's leads, and not the earliest, which would depend on the stretches. */
static bool leads(const news *heard, de_score score, int64_t island) {
  return de_better(heard->best, score, DE_TOLERANCE) ||
         (heard->best_island < island && !de_better(score, heard->best, DE_TOLERANCE));
}

static bool improves(const gpuopt_de *de, const news *heard) {
  return de->points_kept == 0 || leads(heard, de->best, de->best_island);
}

static void join_trace(de_trace *total, de_trace more) {
  if (de_better(more.record, total->record, DE_TOLERANCE)) total->record = more.record;
  total->evaluations += more.evaluations;
  total->size += more.size;
}

/* An island that has finished stays as it was. */
static gpuopt_status read_traces(gpuopt_de *de, int64_t span, de_trace *totals) {
  const gpuopt_islands *islands = &de->islands;
  gpuopt_device *device = islands->device;
  const size_t count = islands->job.island_count;
  de_trace *traces = gpuopt_host_allocate(device->ctx, span * count, sizeof *traces);
  if (!traces) return GPUOPT_MEMORY;
  for (int64_t done = 0, rows = 0; count > 0 && done < span; done += rows) {
    const int64_t slot = (de->report.generations + 1 + done) % DE_TRACE_LENGTH;
    rows = span - done < DE_TRACE_LENGTH - slot ? span - done : DE_TRACE_LENGTH - slot;
    device->backend->download(device->queue, traces + done * count, islands->job.trace + slot * count,
                              rows * count * sizeof *traces);
  }
  for (int64_t n = 0; n < span; n++) {
    totals[n] = (de_trace){de_worst_score(), 0, 0};
    for (size_t local = 0; local < count; local++) {
      const de_island *island = &islands->states[local];
      const bool ran = island->generation > de->report.generations + n;
      join_trace(&totals[n], ran ? traces[n * count + local]
                                 : (de_trace){island->record, island->evaluations, island->size});
    }
  }
  gpuopt_host_free(device->ctx, traces);
  return GPUOPT_OK;
}

static gpuopt_status write_news(gpuopt_de *de, int64_t span, double began, news *mine) {
  const gpuopt_islands *islands = &de->islands;
  const de_job *job = &islands->job;
  int best = 0;
  for (int local = 0; local < job->island_count; local++) {
    const de_island *island = &islands->states[local];
    if (island->generation > mine->generation) mine->generation = island->generation;
    mine->evaluations += island->evaluations;
    mine->non_finite += island->non_finite;
    mine->restarts += island->restarts;
    mine->migrants += island->migrants;
    mine->statuses[island->status]++;
    if (de_better(island->record, islands->states[best].record, DE_TOLERANCE)) best = local;
  }
  mine->best = job->island_count > 0 ? islands->states[best].record : de_worst_score();
  mine->best_island = job->island_count > 0 ? job->first_island + best : INT64_MAX;
  if (job->island_count > 0 && improves(de, mine))
    islands->device->backend->download(islands->device->queue, mine->trace + span,
                                       job->records + (size_t)best * job->settings.method.stride,
                                       de->options.dimension * sizeof(double));
  mine->host_evaluations = de->host_evaluations;
  mine->bytes_sent = de->migration ? gpuopt_migration_bytes_sent(de->migration) : 0;
  mine->stretch_seconds = gpuopt_wall_seconds() - began;
  mine->seconds = gpuopt_wall_seconds() - de->started;
  mine->interrupted = gpuopt_de_is_interrupted(de);
  const gpuopt_status status = read_traces(de, span, mine->trace);
  return status ? status : gpuopt_device_status(islands->device);
}

/* Ranks that hold the same islands add only their times and signals. */
static void join_news(const gpuopt_de *de, int64_t span, news *total, const news *more) {
  total->stretch_seconds = fmax(total->stretch_seconds, more->stretch_seconds);
  total->seconds = fmax(total->seconds, more->seconds);
  total->interrupted |= more->interrupted;
  if (de->owners != de->comm) return;
  if (more->generation > total->generation) total->generation = more->generation;
  total->evaluations += more->evaluations;
  total->host_evaluations += more->host_evaluations;
  total->non_finite += more->non_finite;
  total->restarts += more->restarts;
  total->migrants += more->migrants;
  total->bytes_sent += more->bytes_sent;
  for (int status = 0; status < DE_STATUS_COUNT; status++) total->statuses[status] += more->statuses[status];
  for (int64_t n = 0; n < span; n++) join_trace(&total->trace[n], more->trace[n]);
  if (!leads(more, total->best, total->best_island)) return;
  total->best_island = more->best_island;
  total->best = more->best;
  memcpy(total->trace + span, more->trace + span, de->options.dimension * sizeof(double));
}

void gpuopt_de_report_score(gpuopt_de_report *report, de_score score) {
  report->value = de_is_nan(score) ? NAN : score.value;
  report->violation = de_violation(score, DE_TOLERANCE);
  report->feasible = report->violation == 0;
}

void gpuopt_de_keep_point(gpuopt_de *de, const double *x, de_score score) {
  de->points_kept++;
  de->report.x = memmove(gpuopt_de_kept_point(de, 0), x, de->options.dimension * sizeof *x);
  de->best = score;
  gpuopt_de_report_score(&de->report, score);
}

static gpuopt_status reserve_history(gpuopt_de *de, int64_t span) {
  const int64_t needed = de->report.history_count + span;
  if (needed <= de->history_capacity || de->history_capacity == GPUOPT_DE_MAX_HISTORY) return GPUOPT_OK;
  const int64_t capacity = 2 * needed < GPUOPT_DE_MAX_HISTORY ? 2 * needed : GPUOPT_DE_MAX_HISTORY;
  gpuopt_de_entry *history = gpuopt_host_resize(de->object.ctx, de->history, capacity, sizeof *history);
  if (!history) return GPUOPT_MEMORY;
  de->report.history = de->history = history;
  de->history_capacity = capacity;
  return GPUOPT_OK;
}

/* The last entry is the latest generation, and gives way to the next unless it is one of those kept. */
static void add_entry(gpuopt_de *de, gpuopt_de_entry entry) {
  int64_t *count = &de->report.history_count;
  if (*count > 0 && (de->history[*count - 1].generation - 1) % de->history_step != 0) --*count;
  if (*count == GPUOPT_DE_MAX_HISTORY) {
    *count /= 2;
    for (int64_t n = 0; n < *count; n++) de->history[n] = de->history[2 * n];
    de->history_step *= 2;
  }
  de->history[(*count)++] = entry;
}

static const char *reason_to_end(const gpuopt_de *de, const news *total) {
  const gpuopt_de_options *options = &de->options;
  const int64_t *statuses = total->statuses;
  if (statuses[DE_ON_TARGET] > 0) return "target";
  const bool finished = statuses[DE_RUNNING] == 0;
  const bool last = options->max_generations > 0 && total->generation >= options->max_generations;
  if ((finished || last) && de_is_nan(de->best)) return "all_nan";
  if (finished) return statuses[DE_SPENT] > 0 ? "max_evaluations" : "converged";
  if (last) return "max_generations";
  if (options->max_seconds > 0 && total->seconds >= options->max_seconds) return "max_seconds";
  return total->interrupted ? "interrupted" : NULL;
}

static void enter(gpuopt_de *de, int64_t span, const news *total) {
  gpuopt_de_report *report = &de->report;
  if (improves(de, total)) {
    if (de->points_kept > 0 && !de_better(total->best, de->best, DE_TOLERANCE))
      de->points_kept--; /* its equal gives way */
    gpuopt_de_keep_point(de, (const double *)(total->trace + span), total->best);
    de->best_island = total->best_island;
  }
  const int64_t made = total->generation - report->generations;
  for (int64_t n = 0; n < made; n++) {
    gpuopt_de_report then;
    gpuopt_de_report_score(&then, total->trace[n].record);
    const double seconds =
        de->past.seconds + total->seconds - total->stretch_seconds * (double)(made - 1 - n) / (double)made;
    report->population = total->trace[n].size;
    add_entry(de, (gpuopt_de_entry){++report->generations, report->population,
                                    total->trace[n].evaluations + de->polish_evaluations, then.value,
                                    then.violation, seconds});
  }
  de->seconds = total->seconds;
  report->evaluations = total->evaluations + de->polish_evaluations;
  report->gpu_evaluations = de->past.gpu_evaluations;
  if (!de->islands.device->backend->host_memory)
    report->gpu_evaluations += total->evaluations - de->past.island_evaluations - total->host_evaluations;
  report->cpu_evaluations = report->evaluations - report->gpu_evaluations;
  report->non_finite = total->non_finite;
  report->restarts = total->restarts;
  report->migrants = total->migrants;
  report->bytes_sent = de->past.bytes_sent + total->bytes_sent;
  report->reason = reason_to_end(de, total);
  if (report->reason && de_is_nan(de->best))
    gpuopt_warn(de->object.ctx, "de: the objective or a constraint was NaN at all %lld points tried",
                (long long)report->evaluations);
  /* About a twentieth of a second: short for a signal or a time limit, long beside the ranks' exchange. */
  de->stretch = (int64_t)fmax(1, fmin(4.0 * (double)de->stretch,
                                      fmin(0.05 * (double)span / total->stretch_seconds, DE_TRACE_LENGTH)));
}

gpuopt_status gpuopt_de_take_stock(gpuopt_de *de, gpuopt_status status, double began) {
  gpuopt_context *ctx = de->object.ctx;
  const int64_t span = de->islands.job.goal - de->report.generations;
  const size_t nbytes = sizeof(news) + span * sizeof(de_trace) + de->options.dimension * sizeof(double);
  news *mine = NULL;
  void *all = NULL;
  size_t all_nbytes = 0;
  if (!status) status = reserve_history(de, span);
  if (!status)
    status =
        (mine = gpuopt_host_allocate(ctx, 1, nbytes)) ? write_news(de, span, began, mine) : GPUOPT_MEMORY;
  const double computed = gpuopt_wall_seconds();
  status = gpuopt_comm_agree(de->comm, status);
  if (!status) status = gpuopt_comm_concatenate(de->comm, mine, nbytes, &all, &all_nbytes);
  de->report.compute_seconds += computed - began;
  if (de->comm->ranks > 1) de->report.communication_seconds += gpuopt_wall_seconds() - computed;
  if (!status) {
    for (size_t offset = nbytes; offset < all_nbytes; offset += nbytes)
      join_news(de, span, all, (const news *)((char *)all + offset));
    enter(de, span, all);
  }
  gpuopt_host_free(ctx, mine);
  gpuopt_host_free(ctx, all);
  return status;
}
