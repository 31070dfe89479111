/* Scoring points that are on the host. */
#ifndef GPUOPT_DE_SCORING_H
#define GPUOPT_DE_SCORING_H

#include "core/comm.h"

#include <gpuopt/de.h>

/* With the objective's program if it has one, and with its function where that gives up. Does not
 * communicate. */
gpuopt_status gpuopt_de_score_points(gpuopt_context *ctx, const gpuopt_de_objective *objective, int dimension,
                                     int64_t count, const double *points, gpuopt_de_score *scores);
/* Collective. The same for points that every rank has, of which each scores its share. */
gpuopt_status gpuopt_de_score_shared(gpuopt_comm *comm, const gpuopt_de_objective *objective, int dimension,
                                     int64_t count, const double *points, gpuopt_de_score *scores);

/* About how many operations the program takes at a point. Does not communicate. */
gpuopt_status gpuopt_de_measure_cost(const gpuopt_program *program, const double *point, int64_t *cost);

#endif
