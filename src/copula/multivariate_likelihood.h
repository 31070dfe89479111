/* The passes that a multivariate fit makes over its points, on one device. Only sums come back. */
#ifndef GPUOPT_COPULA_MULTIVARIATE_LIKELIHOOD_H
#define GPUOPT_COPULA_MULTIVARIATE_LIKELIHOOD_H

#include "copula/correlation_fit.h"
#include "copula/multivariate.h"

typedef struct gpuopt_likelihood {
  gpuopt_device *device;
  const char *what;
  gpuopt_array *points;     /* on the device */
  const char *const *names; /* of the columns, or NULL */
  double clip_eps;
  int dimension;
  int64_t rows, stride; /* the columns below are filled up with zeros to the stride */
  double *weighed;      /* the start of one block of the device's, which also has the rest */
  double *scores, *parts, *sums;
} gpuopt_likelihood;

/* The device memory beyond the points'. Only elliptical families need scores. */
size_t gpuopt_likelihood_nbytes(const gpuopt_array *points, bool scores);
/* `points` are checked ones. To be closed after a failure too. */
gpuopt_status gpuopt_likelihood_open(gpuopt_device *device, const char *what, const gpuopt_array *points,
                                     double clip_eps, bool scores, gpuopt_likelihood *likelihood);
void gpuopt_likelihood_close(gpuopt_likelihood *likelihood);

/* The log-likelihood. `factor` is as for gpuopt_multivariate_prepare. An elliptical model must have been
 * scored last, with any correlation. */
gpuopt_status gpuopt_likelihood_of(const gpuopt_likelihood *likelihood, const gpuopt_multivariate *model,
                                   const double *factor, double *loglik);
gpuopt_status gpuopt_likelihood_score(const gpuopt_likelihood *likelihood, const gpuopt_multivariate *model,
                                      const double *factor);
/* The two gpuopt_moments of the elliptical model whose log-likelihood was taken last. */
gpuopt_status gpuopt_likelihood_scatter(const gpuopt_likelihood *likelihood, double *scatter);
double gpuopt_likelihood_distance(const gpuopt_likelihood *likelihood);

#endif
