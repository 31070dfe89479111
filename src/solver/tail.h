/* The coarse levels on a GPU, where launches would cost more than their work.
 *
 * The smallest levels are the tail: their steps are noted once, and one kernel takes them all, down to the
 * coarsest solve. With the host out of the way, the levels that are whole on this rank make one recording.
 */
#ifndef GPUOPT_SOLVER_TAIL_H
#define GPUOPT_SOLVER_TAIL_H

#include "common/recorder.h"
#include "common/tail_kernels.h"
#include "solver/direct.h"

/* The W-cycle can turn indefinite around thin bars in very soft void. Each of these is safer than the one
 * before. */
typedef enum gpuopt_cycle_kind {
  GPUOPT_CYCLE_W,
  GPUOPT_CYCLE_DAMPED_W,
  GPUOPT_CYCLE_V,
  GPUOPT_CYCLE_KINDS
} gpuopt_cycle_kind;

/* All zeros is no tail. */
typedef struct gpuopt_tail {
  const gpuopt_space *space;
  int depth, recorded_depth; /* of its first level, and of the recordings' */
  gpuopt_tail_data data;
  int starts[GPUOPT_CYCLE_KINDS + 1]; /* each kind's first step */
  double factors[GPUOPT_CYCLE_KINDS];
  gpuopt_recording *recordings[GPUOPT_CYCLE_KINDS];
  double recorded_factors[GPUOPT_CYCLE_KINDS];
  bool unrecordable; /* a recording has failed, so no other is tried */
  /* While `noting`, the cycle takes no step but counts it, and writes it to `notes` if there are any. */
  bool noting;
  int noted;
  gpuopt_cycle_step *notes;
} gpuopt_tail;

struct gpuopt_multigrid;

/* Makes the tail of a multigrid that has its levels, unless it is on the CPU. Nothing here communicates. */
gpuopt_status gpuopt_tail_init(struct gpuopt_multigrid *multigrid);
void gpuopt_tail_free(gpuopt_tail *tail);
/* Follows each factorisation. */
void gpuopt_tail_update(const gpuopt_tail *tail, const gpuopt_direct *direct);
/* gpuopt_cycle_solve, by the kernel or a recording if one begins at this depth. */
double gpuopt_tail_solve(struct gpuopt_multigrid *multigrid, int depth);

#endif
