#include "copula/fit_options.h"

#include "copula/batch.h"
#include "copula/family.h"
#include "copula/fit_margins.h"

#include <inttypes.h>
#include <math.h>

enum { LEAST_ROWS = 3 };

gpuopt_fit_options gpuopt_fit_defaults(void) {
  return (gpuopt_fit_options){.batch = gpuopt_batch_defaults(),
                              .method = GPUOPT_FIT_MLE,
                              .criterion = GPUOPT_CRITERION_AIC,
                              .psi0 = 0.9,
                              .structure = GPUOPT_VINE_R,
                              .truncation = GPUOPT_TRUNCATE_NEVER};
}

static gpuopt_status check_options(gpuopt_context *ctx, const char *what, const gpuopt_fit_options *options) {
  if (options->families >> GPUOPT_FAMILY_COUNT)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: families is 0x%" PRIx32 "; only bits 0 to %d name a family",
                       what, options->families, GPUOPT_FAMILY_COUNT - 1);
  if ((unsigned)options->method > GPUOPT_FIT_ITAU)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: method is %d; use mle or itau", what, (int)options->method);
  if ((unsigned)options->criterion > GPUOPT_CRITERION_LOGLIK)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: criterion is %d; use aic, bic, mbicv or loglik", what,
                       (int)options->criterion);
  if (!(options->psi0 > 0 && options->psi0 < 1))
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: psi0 is %g; it must lie strictly between 0 and 1", what,
                       options->psi0);
  if ((unsigned)options->structure > GPUOPT_VINE_D)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: structure is %d; use r, c or d", what,
                       (int)options->structure);
  if (options->truncation < GPUOPT_TRUNCATE_BY_CRITERION)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: truncation is %d; give a number of trees, 0 or more", what,
                       options->truncation);
  if (!(options->threshold >= 0 && options->threshold <= 1))
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: threshold is %g; it must be from 0 to 1", what,
                       options->threshold);
  return GPUOPT_OK;
}

/* Reads only as far as the first value that, once clipped, differs from those before it. */
static gpuopt_status check_varies(const char *what, const gpuopt_array *points, int64_t column, double eps) {
  enum { PIECE = 512 };
  const int64_t rows = points->shape[0];
  double values[PIECE], first = 0;
  for (int64_t start = 0; start < rows; start += PIECE) {
    const int64_t count = rows - start < PIECE ? rows - start : PIECE;
    const gpuopt_status status = gpuopt_array_read(points, column * rows + start, count, values);
    if (status != GPUOPT_OK) return status;
    for (int64_t i = 0; i < count; i++) {
      const double value = fmin(fmax(values[i], eps), 1 - eps);
      if (start + i == 0) first = value;
      if (value != first) return GPUOPT_OK;
    }
  }
  const char *const *names = gpuopt_array_labels(points, 1);
  return gpuopt_fail(points->object.ctx, GPUOPT_INVALID,
                     "%s: column %" PRId64 "%s%.64s%s is constant at %g and says nothing of dependence; "
                     "leave it out",
                     what, column + 1, names ? " (" : "", names ? names[column] : "", names ? ")" : "",
                     first);
}

gpuopt_status gpuopt_fit_check(const char *what, const gpuopt_array *points, int dimension,
                               const gpuopt_fit_options *given, gpuopt_fit_options *options,
                               gpuopt_array **checked) {
  gpuopt_context *ctx = points->object.ctx;
  *checked = NULL;
  *options = given ? *given : gpuopt_fit_defaults();
  const double eps = options->batch.clip_eps;
  gpuopt_status status = check_options(ctx, what, options);
  if (status == GPUOPT_OK) status = gpuopt_points_check(what, points, dimension, eps, checked);
  if (status == GPUOPT_OK && points->shape[0] < LEAST_ROWS)
    status =
        gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the number of rows is %" PRId64 "; a fit needs at least %d",
                    what, points->shape[0], LEAST_ROWS);
  for (int64_t column = 0; status == GPUOPT_OK && column < points->shape[1]; column++)
    status = check_varies(what, points, column, eps);
  if (status == GPUOPT_OK) status = gpuopt_fit_warn_of_margins(what, points);
  if (status != GPUOPT_OK) {
    gpuopt_array_release(*checked);
    *checked = NULL;
  }
  return status;
}

double gpuopt_criterion_value(gpuopt_criterion criterion, double loglik, int parameter_count, int64_t rows) {
  if (criterion == GPUOPT_CRITERION_LOGLIK) return -2 * loglik;
  return -2 * loglik + parameter_count * (criterion == GPUOPT_CRITERION_AIC ? 2 : log((double)rows));
}
