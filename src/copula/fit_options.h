/* What all fits share: the checks of their options and data, and the criteria. */
#ifndef GPUOPT_COPULA_FIT_OPTIONS_H
#define GPUOPT_COPULA_FIT_OPTIONS_H

#include "copula/model.h"

#define GPUOPT_FAMILY_BIT(family) ((uint32_t)1 << (family))

/* Copies `given` (NULL: the defaults) to `options`, and refuses values out of range. `families` stays as it
 * is: which of them it can fit is the caller's to check. Then checks the points as gpuopt_points_check does,
 * refuses fewer than 3 rows and constant columns, warns of margins that are tied or not uniform, and gives a
 * share of them in f64, or NULL on failure. */
gpuopt_status gpuopt_fit_check(const char *what, const gpuopt_array *points, int dimension,
                               const gpuopt_fit_options *given, gpuopt_fit_options *options,
                               gpuopt_array **checked);

/* Less is better. For mBICV this is BIC, to which the caller adds -2 times the log prior. */
double gpuopt_criterion_value(gpuopt_criterion criterion, double loglik, int parameter_count, int64_t rows);

#endif
