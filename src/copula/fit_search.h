/* The search for the parameters of one family, at one rotation, on one edge. */
#ifndef GPUOPT_COPULA_FIT_SEARCH_H
#define GPUOPT_COPULA_FIT_SEARCH_H

#include "copula/optimize.h"
#include "copula/score.h"

typedef struct gpuopt_search {
  gpuopt_pair pair; /* the best so far */
  int fixed;        /* the parameters before this one are not searched */
  gpuopt_climb climb;
  double least_loglik; /* below this, its result does not count */
  int seed_count;      /* unless 0, the first round picks the best of these as the start */
  gpuopt_climb_point seeds[GPUOPT_CLIMB_POINTS];
  double values[GPUOPT_CLIMB_POINTS];
} gpuopt_search;

/* For Student and the families of one parameter: starts from the pair that has this tau, or comes nearest.
 * Under itau it keeps the first parameter. */
void gpuopt_search_from_tau(gpuopt_search *search, gpuopt_family family, int rotation, double tau,
                            gpuopt_fit_method method);

/* The other families start from the fits of those that they contain, which are their parents. */
uint32_t gpuopt_search_parents(gpuopt_family family);
/* A likelihood with several peaks has several searches, each on its own slope. */
int gpuopt_search_slopes(gpuopt_family family);

/* What the parents came to at one rotation. */
typedef struct gpuopt_parents {
  double thetas[GPUOPT_FAMILY_TAWN + 1]; /* by family */
  double loglik;                         /* the best of those that rotate */
} gpuopt_parents;

/* False if these data have no such slope. */
bool gpuopt_search_from_parents(gpuopt_search *search, gpuopt_family family, int rotation, int slope,
                                const gpuopt_parents *parents);

/* A round: the scorer is flushed between the two. */
void gpuopt_search_ask(gpuopt_search *search, gpuopt_scorer *scorer, const int columns[2]);
void gpuopt_search_tell(gpuopt_search *search);

/* Whether a search that is not done is about to reach where another of its family and rotation has been. */
bool gpuopt_search_follows(const gpuopt_search *search, const gpuopt_search *leader);

/* The name of a parameter that stands at the strong end of its search, or NULL. `tau` is the data's. */
const char *gpuopt_search_limit_reached(const gpuopt_pair *pair, double tau);

#endif
