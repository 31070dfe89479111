/* What fitting needs of pair and vine models beyond their public functions. */
#ifndef GPUOPT_COPULA_VINE_H
#define GPUOPT_COPULA_VINE_H

#include "copula/model.h"

/* With zeros for the parameters that the family lacks. */
gpuopt_pair gpuopt_pair_trimmed(const gpuopt_pair *pair);

/* gpuopt_copula_new_vine. `logliks`, unless NULL, has each edge's log-likelihood. `what` starts a message. */
gpuopt_status gpuopt_vine_new(gpuopt_context *ctx, const char *what, int dimension, int edge_count,
                              const gpuopt_vine_edge *edges, const double *logliks, const char *exec,
                              gpuopt_copula **model);
/* mBICV's term (Nagler, Bumann and Czado 2019), for gpuopt_model_set_fit. */
double gpuopt_vine_log_prior(const gpuopt_copula *model, double psi0);

#endif
