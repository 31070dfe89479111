/* The finest level of a cycle in no memory beyond r and z.
 *
 * z is a slab longer than other vectors. The iterate lies at its far end, which leaves a window at its start
 * for the residuals to pass through, and lets the last step write z slab by slab behind what it reads. The
 * smoother takes the diagonal from the moduli. That spares two of the six vectors of a solve.
 */
#ifndef GPUOPT_SOLVER_SLABS_H
#define GPUOPT_SOLVER_SLABS_H

#include "grid/runs.h"
#include "solver/voxels.h"

typedef struct gpuopt_slabs {
  const gpuopt_voxels *voxels;
  int planes, count;        /* in a slab, and of this rank's slabs; 0 where the level stores its vectors */
  gpuopt_local_runs *leaks; /* of each slab, then of this rank's first plane and of its last */
  /* With several ranks: the residual's first and last plane, between those of the neighbours. */
  gpuopt_space rim_space;
  int64_t *rim_starts;
  void *rims;
} gpuopt_slabs;

/* The planes of a slab that suit this grid and device, or 0 if its level is better off storing vectors. */
int gpuopt_slabs_planes(const gpuopt_geometry *geometry, const gpuopt_device *device);
/* The planes of memory that slabs of that many take on each rank. */
int gpuopt_slabs_footprint(int planes, int ranks);

/* `planes` is 2 or more, and the voxels have no thin axis and no narrow cell. Does not communicate. */
gpuopt_status gpuopt_slabs_init(gpuopt_slabs *slabs, const gpuopt_voxels *voxels, const gpuopt_runs *leaks,
                                int planes);
void gpuopt_slabs_free(gpuopt_slabs *slabs);

/* The values by which z is longer, and the iterate x within it. */
int64_t gpuopt_slabs_spare(const gpuopt_slabs *slabs);
void *gpuopt_slabs_iterate(const gpuopt_slabs *slabs, void *z);

/* The two legs of a cycle, with D the diagonal of K. Both are collective. */

/* x = gain r / D, then coarse = P^T (r - K x), without the leaks. */
void gpuopt_slabs_descend(const gpuopt_slabs *slabs, const gpuopt_transfer *transfer, double gain,
                          const void *r, void *z, void *coarse);
/* z = x + gain (r - K x) / D, also where unknowns are fixed. Returns this rank's share of r.z. */
double gpuopt_slabs_ascend(const gpuopt_slabs *slabs, double gain, const void *r, void *z);

#endif
