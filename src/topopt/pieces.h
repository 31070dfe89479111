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

/* A loaded node's score is 0 if it touches only void, and below GPUOPT_SCORE_HELD if only loose pieces. */
enum { GPUOPT_SCORE_LOOSE = 1, GPUOPT_SCORE_HELD = 5 };

/* Collective. The verdict on the loads from their nodes' scores, and on gravity and a source from whether
 * any piece is loose. */
gpuopt_status gpuopt_judge_loads(const gpuopt_problem *problem, const gpuopt_problem_options *options,
                                 const gpuopt_domain *domain, const gpuopt_runs *scores, bool any_loose);
/* Of a loaded piece, by one of its nodes. Only a warning, since other pieces may hold it by its edges or
 * corners. */
void gpuopt_warn_of_free_piece(const gpuopt_grid *grid, int64_t node);
bool gpuopt_has_void(const gpuopt_runs *passive);

#endif
