/* Selects a vine tree by tree (Dissmann, Brechmann, Czado and Kurowicka 2013). */
#ifndef GPUOPT_COPULA_SELECT_VINE_H
#define GPUOPT_COPULA_SELECT_VINE_H

#include "copula/model.h"

typedef struct gpuopt_selection {
  const char *what;
  const gpuopt_array *points; /* checked, with two columns or more */
  gpuopt_fit_options options; /* checked, and with at least one family */
  int most_trees;

  /* The results, for which the caller gives room. */
  int edge_count;
  gpuopt_vine_edge *edges;
  double *logliks, *taus;
} gpuopt_selection;

/* A gpuopt_attempt on a gpuopt_selection. */
gpuopt_status gpuopt_select_vine(void *user, gpuopt_device *device);

#endif
