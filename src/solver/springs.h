/* Supports on coarse levels.
 *
 * A coarse unknown is fixed only where the fine one at the same place is. A fixed fine unknown that is
 * interpolated from a free coarse one is a leak: the coarse level would move it unhindered. Leaks go down as
 * springs,
 *
 *   S_coarse = P^T (S_fine + D) P,   with D the diagonal of K at the leaks,
 *
 * so a support holds on every level, wherever it lies. Every rank holds and computes all of these short
 * lists. The finest level's springs are the problem's film, if it has one.
 */
#ifndef GPUOPT_SOLVER_SPRINGS_H
#define GPUOPT_SOLVER_SPRINGS_H

#include "grid/runs.h"

/* All zeros is a level without springs. */
typedef struct gpuopt_springs {
  int64_t count;
  int64_t *unknowns; /* global, sorted, none of them fixed */
  double (*values)[GPUOPT_NEIGHBOURS];
  gpuopt_space space;
  int64_t first_owned;
  gpuopt_spring_rows owned; /* on the device */
  bool constant, computed;  /* springs that stem from no leak need computing only once */
} gpuopt_springs;

/* Fills the empty lists `coarse_fixed` and `leaks`. */
gpuopt_status gpuopt_supports_coarsen(gpuopt_context *ctx, const gpuopt_transfer *transfer,
                                      const gpuopt_runs *fixed, gpuopt_runs *coarse_fixed,
                                      gpuopt_runs *leaks);

/* The finest level's: a diagonal matrix. */
gpuopt_status gpuopt_springs_of_diagonal(gpuopt_springs *springs, const gpuopt_space *space,
                                         const gpuopt_runs *fixed, const gpuopt_runs *diagonal);

/* What the level above passes down. */
typedef struct gpuopt_spring_sources {
  const gpuopt_transfer *transfer;
  const gpuopt_springs *springs;
  const gpuopt_runs *leaks;
} gpuopt_spring_sources;

/* Finds the rows. `space` and `fixed` are the coarse level's. */
gpuopt_status gpuopt_springs_init(gpuopt_springs *springs, const gpuopt_space *space,
                                  const gpuopt_runs *fixed, const gpuopt_spring_sources *sources);
void gpuopt_springs_free(gpuopt_springs *springs);
/* Computes the values from `diagonal`, one for each leak. The smoother's diagonal gets enough of each row to
 * keep the eigenvalues of M^-1 S within `bound`. */
gpuopt_status gpuopt_springs_update(gpuopt_springs *springs, const gpuopt_spring_sources *sources,
                                    const double *diagonal, double bound);

#endif
