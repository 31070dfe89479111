/* Whether supports hold each piece of a mesh. */
#ifndef GPUOPT_TOPOPT_MESH_PIECES_H
#define GPUOPT_TOPOPT_MESH_PIECES_H

#include "topopt/pieces.h"

/* Refuses a mesh with a piece, joined through nodes, that `held` leaves free to move. Then does what
 * gpuopt_check_pieces does for voxels. */
gpuopt_status gpuopt_check_mesh_pieces(const gpuopt_problem *problem, const gpuopt_problem_options *options,
                                       const gpuopt_domain *domain, const gpuopt_runs *passive,
                                       const gpuopt_runs *held, const gpuopt_runs *loads);

#endif
