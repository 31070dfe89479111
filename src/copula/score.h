/* The data of one tree of a vine, on a device, and the log-likelihoods of pairs on its columns. */
#ifndef GPUOPT_COPULA_SCORE_H
#define GPUOPT_COPULA_SCORE_H

#include "copula/fit.h"
#include "core/array.h"

typedef struct gpuopt_scorer {
  gpuopt_device *device;
  const char *what; /* starts a message */
  gpuopt_fit_batch batch;
  int columns;

  /* The requests that wait for a launch. */
  gpuopt_fit_sums sums;
  int64_t capacity;
  gpuopt_fit_task *tasks, *device_tasks;
  double **answers;
  double *totals;

  double *column; /* room for one, on the host */
} gpuopt_scorer;

/* The most device memory that a scorer takes. */
size_t gpuopt_scorer_nbytes(int64_t rows, int dimension);
/* Starts with the clipped points as its data. The caller closes it, also after a failure. */
gpuopt_status gpuopt_scorer_open(gpuopt_device *device, const char *what, const gpuopt_array *points,
                                 double clip_eps, gpuopt_scorer *scorer);
void gpuopt_scorer_close(gpuopt_scorer *scorer);

/* Asks for a log-likelihood, which is in *answer after the next flush. Requests in a row that differ only in
 * rho share their quantiles. */
void gpuopt_scorer_ask(gpuopt_scorer *scorer, const gpuopt_pair *pair, const int columns[2], double *answer);
gpuopt_status gpuopt_scorer_flush(gpuopt_scorer *scorer);

/* Fills rows x columns numbers on the host with the data's logits, which keep the order in both tails. */
gpuopt_status gpuopt_scorer_read_logits(gpuopt_scorer *scorer, double *logits);

/* An edge of the tree. */
typedef struct gpuopt_fitted_edge {
  int columns[2];
  double tau;
  uint32_t families; /* the candidates */
  gpuopt_pair pair;
  double loglik;
  int next_columns[2]; /* of either argument given the other, or -1 if the next tree has no use for it */
} gpuopt_fitted_edge;

/* Replaces the data by the `columns` of the next tree. */
gpuopt_status gpuopt_scorer_advance(gpuopt_scorer *scorer, int count, const gpuopt_fitted_edge *edges,
                                    int columns);

#endif
