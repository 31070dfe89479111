/* Whether material can join each load to a support. */
#ifndef GPUOPT_TOPOPT_PIECES_H
#define GPUOPT_TOPOPT_PIECES_H

#include "topopt/domain.h"
#include "topopt/problem.h"

/* Collective. The cells that `passive` does not set to 0 fall into pieces, joined through faces. Finds the
 * options' loads that act only on void, or in part on a piece that touches nothing `held`. With a domain the
 * first is GPUOPT_INVALID; without one each is a warning, as gravity or a source on such a piece always is.
 * So is a loaded piece that its own supports leave free to move.
 * `held` and `loads`, the sum of the options' loads, are runs of a node field with `components` components.
 */
gpuopt_status gpuopt_check_pieces(const gpuopt_problem *problem, const gpuopt_problem_options *options,
                                  const gpuopt_domain *domain, const gpuopt_runs *passive, int components,
                                  const gpuopt_runs *held, const gpuopt_runs *loads);

#endif
