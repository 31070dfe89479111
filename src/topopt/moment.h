/* A moment as forces on nodes. */
#ifndef GPUOPT_TOPOPT_MOMENT_H
#define GPUOPT_TOPOPT_MOMENT_H

#include "grid/region.h"

/* Fills the empty list `forces` with one component, over the same nodes, of the forces that have this moment
 * and no resultant. They grow linearly from the centre of the weighted `nodes`, as those of a rigid turn
 * would. Refuses nodes that give the moment no lever; `what` starts the message. Does not communicate. */
gpuopt_status gpuopt_moment_forces(const gpuopt_grid *grid, const gpuopt_runs *nodes, const double moment[3],
                                   int component, const char *what, gpuopt_runs *forces);

#endif
