/* Selects the pairs of one tree. */
#ifndef GPUOPT_COPULA_SELECT_H
#define GPUOPT_COPULA_SELECT_H

#include "copula/score.h"

/* The criterion's term for a pair of the tree `tree`, from 0. Less is better. */
double gpuopt_pair_criterion(const gpuopt_fit_options *options, int64_t rows, int tree, gpuopt_family family,
                             double loglik);

/* From the edges' columns, taus and families, fills in their pairs and log-likelihoods. Each edge names at
 * least one family, and only such as the method can fit. */
gpuopt_status gpuopt_select_pairs(gpuopt_scorer *scorer, const gpuopt_fit_options *options, int tree,
                                  int count, gpuopt_fitted_edge *edges);

#endif
