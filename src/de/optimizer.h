/* An optimizer: islands dealt out to ranks, and what all ranks know of the run.
 *
 * The islands run on their own for a stretch of generations. Then the ranks pool their news (ledger.c),
 * migrants travel if they are due, and the run may end. No result depends on where the stretches end.
 */
#ifndef GPUOPT_DE_OPTIMIZER_H
#define GPUOPT_DE_OPTIMIZER_H

#include "core/deferral.h"
#include "de/islands.h"
#include "de/migration.h"

#include <gpuopt/checkpoint.h>

#include <string.h>

enum {
  GPUOPT_DE_KEPT_POINTS = 16,
  GPUOPT_DE_MAX_HISTORY = 16384,
  GPUOPT_DE_WITNESSES = 3,
  GPUOPT_DE_SETTINGS = 13
};

/* Of the run before it was resumed. */
typedef struct gpuopt_de_past {
  int64_t island_evaluations, gpu_evaluations, bytes_sent;
  double seconds;
} gpuopt_de_past;

/* The last checkpoint that was written or read. */
typedef struct gpuopt_de_saved {
  int64_t generation; /* 0 if the run has changed within the generation */
  double seconds;     /* when, by the optimizer's `seconds` */
  double cost;        /* seconds that the writing took; the same on every rank */
} gpuopt_de_saved;

struct gpuopt_de {
  gpuopt_object object;
  gpuopt_de_options
      options; /* settled; owns `variables` and the checkpoint's path; other pointers are NULL */
  gpuopt_comm *comm;
  gpuopt_comm
      *owners; /* among whom the islands are dealt out: `comm`, or this rank alone if members are spread */
  int64_t *starts;
  gpuopt_islands islands;
  gpuopt_migration *migration;
  int64_t cost;    /* of the program, once it has been measured */
  int64_t stretch; /* generations that take a short time */
  int64_t asked;   /* the generation whose trials the caller was given last */
  bool busy;       /* in a call, whose objective must not call back */
  bool polished;
  bool migration_owed; /* it was due when the run ended */
  const char *ending;  /* the reason of a resumed run that lacks only its polish */
  double started;      /* the clock at this optimizer's first generation, or 0 */
  double seconds;      /* from then to the last stretch's end; the same on every rank */
  gpuopt_de_past past;
  gpuopt_setting problem[GPUOPT_DE_SETTINGS]; /* with a checkpoint */
  gpuopt_de_saved saved;
  bool begun_stopped; /* it may start from another run's unfinished result, and so writes no checkpoint */
  double *witnesses;  /* with a checkpoint: points, each after its score. See witnesses.h */

  gpuopt_de_report report;
  de_score best;
  int64_t best_island;      /* that found it, or INT64_MAX if that is not known */
  int64_t host_evaluations; /* by this rank, outside the kernels */
  int64_t polish_evaluations;
  /* The last few best points, in a ring, and after them the one that a result has confirmed. */
  double *points;
  int64_t points_kept;
  gpuopt_de_entry *history;
  int64_t history_capacity, history_step;
};

static inline double *gpuopt_de_kept_point(const gpuopt_de *de, int64_t age) {
  return de->points + (de->points_kept - 1 - age) % GPUOPT_DE_KEPT_POINTS * de->options.dimension;
}

/* An objective's score, as the islands rank it. */
static inline de_score gpuopt_de_score_of(gpuopt_de_score given) {
  return de_checked((de_score){given.value, given.excess, given.imbalance});
}

static inline bool gpuopt_de_wants_polish(const gpuopt_de *de) {
  const char *reason = de->report.reason;
  return de->options.polish && !de->polished && reason && strcmp(reason, "target") != 0 &&
         !de_is_nan(de->best);
}

/* Whether the run has ended for a reason that does not hold once it is resumed. */
static inline bool gpuopt_de_is_paused(const gpuopt_de *de) {
  const char *reason = de->report.reason;
  return reason && (strcmp(reason, "interrupted") == 0 || strcmp(reason, "max_seconds") == 0);
}

static inline bool gpuopt_de_is_interrupted(const gpuopt_de *de) {
  return gpuopt_context_stop_pending(de->object.ctx) && !gpuopt_is_deferring(de->object.ctx);
}

/* Makes a point the best so far. */
void gpuopt_de_keep_point(gpuopt_de *de, const double *x, de_score score);
void gpuopt_de_report_score(gpuopt_de_report *report, de_score score);
/* Collective. Pools what the islands have done since the report's generation, in a stretch that began at the
 * clock `began`, and decides whether the run is done. It also agrees on `status`. */
gpuopt_status gpuopt_de_take_stock(gpuopt_de *de, gpuopt_status status, double began);

#endif
