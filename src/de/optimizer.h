/* An optimizer: islands dealt out to ranks, and what all ranks know of the run.
 *
 * The islands run on their own for a stretch of generations. Then the ranks pool their news (ledger.c),
 * migrants travel if they are due, and the run may end. No result depends on where the stretches end.
 */
#ifndef GPUOPT_DE_OPTIMIZER_H
#define GPUOPT_DE_OPTIMIZER_H

#include "de/islands.h"
#include "de/migration.h"

enum { GPUOPT_DE_KEPT_POINTS = 16, GPUOPT_DE_MAX_HISTORY = 16384 };

struct gpuopt_de {
  gpuopt_object object;
  gpuopt_de_options options; /* settled; `variables` is a copy, and the other pointers are NULL */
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
  double started; /* the clock at the first generation */

  gpuopt_de_report report;
  de_score best;
  int64_t host_evaluations; /* by this rank, outside the kernels */
  /* The last few best points, in a ring, and after them the one that a result has confirmed. */
  double *points;
  int64_t points_kept;
  gpuopt_de_entry *history;
  int64_t history_capacity, history_step;
};

static inline double *gpuopt_de_kept_point(const gpuopt_de *de, int64_t age) {
  return de->points + (de->points_kept - 1 - age) % GPUOPT_DE_KEPT_POINTS * de->options.dimension;
}

/* Makes a point the best so far. */
void gpuopt_de_keep_point(gpuopt_de *de, const double *x, de_score score);
void gpuopt_de_report_score(gpuopt_de_report *report, de_score score);
/* Collective. Pools what the islands have done since the report's generation, in a stretch that began at the
 * clock `began`, and decides whether the run is done. It also agrees on `status`. */
gpuopt_status gpuopt_de_take_stock(gpuopt_de *de, gpuopt_status status, double began);

#endif
