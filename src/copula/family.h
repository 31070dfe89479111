/* What the host knows of each family of pairs. */
#ifndef GPUOPT_COPULA_FAMILY_H
#define GPUOPT_COPULA_FAMILY_H

#include "copula/form.h"
#include "core/context.h"

enum { GPUOPT_FAMILY_COUNT = GPUOPT_FAMILY_TAWN + 1 };

typedef struct gpuopt_parameter_facts {
  const char *name;
  double least, most;         /* what a model may have, ends included; the kernels hold over all of it */
  double fit_least, fit_most; /* where a fit searches: within what vinecopulib accepts */
} gpuopt_parameter_facts;

typedef struct gpuopt_family_facts {
  const char *name, *title; /* "bb1", and as in vinecopulib's files "BB1" */
  bool rotates;
  int parameter_count;
  gpuopt_parameter_facts parameters[GPUOPT_MAX_PAIR_PARAMETERS];
} gpuopt_family_facts;

/* NULL for a value that is no family. */
const gpuopt_family_facts *gpuopt_family_facts_of(gpuopt_family family);

/* Refuses a bad family, rotation or parameter. `what` starts the message. The functions below take only pairs
 * that pass. */
gpuopt_status gpuopt_pair_check(gpuopt_context *ctx, const char *what, const gpuopt_pair *pair);
/* The copula of (U2, U1). */
gpuopt_pair gpuopt_pair_swapped(const gpuopt_pair *pair);
/* The same copula in the simplest family that has it: BB1 with delta 1 is Clayton's, and Gumbel's with theta
 * 1 independence. */
gpuopt_pair gpuopt_pair_simplest(const gpuopt_pair *pair);
/* Holds the simplest pair, so no kernel meets a limit of its formulas. */
gpuopt_pair_form gpuopt_pair_form_of(const gpuopt_pair *pair);
double gpuopt_pair_tau(const gpuopt_pair *pair);
/* As gpuopt_pair_set_tau, but within the bounds of a fit, and at the nearer of them if tau is out of reach.
 */
void gpuopt_pair_fit_tau(gpuopt_pair *pair, double tau);

#endif
