/* Whether supports hold each piece of a mesh. */
#ifndef GPUOPT_TOPOPT_MESH_PIECES_H
#define GPUOPT_TOPOPT_MESH_PIECES_H

#include "topopt/problem.h"

/* Refuses a mesh with a piece that `held` leaves free to move, since nothing joins it to the rest. Warns of a
 * load that only the cells passive at 0 carry. `held` and `loads` are runs of the problem's unknowns. */
gpuopt_status gpuopt_check_mesh_pieces(const gpuopt_problem *problem, const gpuopt_runs *passive,
                                       const gpuopt_runs *held, const gpuopt_runs *loads);

#endif
