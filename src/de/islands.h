/* This rank's islands, on their device. Nothing here communicates. */
#ifndef GPUOPT_DE_ISLANDS_H
#define GPUOPT_DE_ISLANDS_H

#include "de/settings.h"
#include "expr/kernel.h"

typedef struct gpuopt_islands {
  gpuopt_device *device;
  de_job job;
  char *block;       /* holds all that `job` keeps */
  de_island *states; /* on the host, as of the last task */
  double *limits;    /* on the host */

  gpuopt_kernel *general; /* a GPU's for the other tasks, once one is needed */

  /* Between gpuopt_islands_load and gpuopt_islands_unload: */
  de_evaluator evaluator;
  gpuopt_kernel *fused; /* a GPU's, for DE_RUN */
  gpuopt_launch launch;
  void *scratch;
} gpuopt_islands;

/* What `count` islands need on their device. */
double gpuopt_islands_nbytes(const de_settings *settings, int count);

gpuopt_status gpuopt_islands_init(gpuopt_islands *islands, gpuopt_device *device,
                                  const gpuopt_de_options *options, const de_settings *settings, int first,
                                  int count);
/* Accepts one that is all zeros or half made. */
void gpuopt_islands_free(gpuopt_islands *islands);

/* These two bracket the tasks of one engine call. Without a program there is no DE_RUN. `cost` is as in
 * de_evaluator. */
gpuopt_status gpuopt_islands_load(gpuopt_islands *islands, const gpuopt_program *program, int64_t cost);
void gpuopt_islands_unload(gpuopt_islands *islands);

/* Runs a task on what the caller has set in `job`, and waits for the states. */
gpuopt_status gpuopt_islands_run(gpuopt_islands *islands, de_task task);

/* One generation's trials, on the host, for the islands that are before the job's goal. */
typedef struct gpuopt_trials {
  int64_t count;
  long long *offsets; /* by island */
  double *points;
  gpuopt_de_score *scores; /* for the caller to fill */
} gpuopt_trials;

/* With `breed`, makes the trials too; without, only counts them. The caller frees them after a failure too.
 */
gpuopt_status gpuopt_islands_ask(gpuopt_islands *islands, bool breed, gpuopt_trials *trials);
gpuopt_status gpuopt_islands_tell(gpuopt_islands *islands, const gpuopt_trials *trials,
                                  const gpuopt_de_score *scores);
void gpuopt_trials_free(gpuopt_context *ctx, gpuopt_trials *trials);

/* Every member's variables and then its value, side by side, to be freed with gpuopt_host_free. */
gpuopt_status gpuopt_islands_members(gpuopt_islands *islands, double **members, int64_t *count);

#endif
