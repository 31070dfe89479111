/* Works out what the multivariate kernels need of a model: see copula/multivariate_kernels.h. */
#include "copula/multivariate.h"
#include "copula/multivariate_kernels.h"
#include "copula/student.h"
#include "core/memory.h"

#include <math.h>
#include <string.h>

/* Closer to its limit than this, an Archimedean copula differs from independence by less than rounding. */
#define NEGLIGIBLE_THETA 1e-30
#define LOG_TWO_PI 1.83787706640934548356

#define DEFINE_GETTER(name, member)                                                                          \
  static gpuopt_chunk_kernel *name(const gpuopt_kernels *kernels) { return kernels->multivariate->member; }

DEFINE_GETTER(elliptical_density, elliptical.density)
DEFINE_GETTER(elliptical_rosenblatt, elliptical.rosenblatt)
DEFINE_GETTER(elliptical_inverse, elliptical.inverse_rosenblatt)
DEFINE_GETTER(elliptical_sample, elliptical.sample)
DEFINE_GETTER(archimedean_density, archimedean.density)
DEFINE_GETTER(archimedean_rosenblatt, archimedean.rosenblatt)
DEFINE_GETTER(archimedean_inverse, archimedean.inverse_rosenblatt)
DEFINE_GETTER(archimedean_sample, archimedean.sample)
DEFINE_GETTER(archimedean_cdf, archimedean_cdf)

/* By function, for the Archimedean and the elliptical families. */
static gpuopt_chunk_kernel *(*const getters[GPUOPT_COPULA_SAMPLE + 1][2])(const gpuopt_kernels *) = {
    [GPUOPT_COPULA_LOG_PDF] = {archimedean_density, elliptical_density},
    [GPUOPT_COPULA_PDF] = {archimedean_density, elliptical_density},
    [GPUOPT_COPULA_CDF] = {archimedean_cdf, NULL},
    [GPUOPT_COPULA_ROSENBLATT] = {archimedean_rosenblatt, elliptical_rosenblatt},
    [GPUOPT_COPULA_INVERSE_ROSENBLATT] = {archimedean_inverse, elliptical_inverse},
    [GPUOPT_COPULA_SAMPLE] = {archimedean_sample, elliptical_sample}};

static bool is_transform(gpuopt_copula_function function) {
  return function == GPUOPT_COPULA_ROSENBLATT || function == GPUOPT_COPULA_INVERSE_ROSENBLATT;
}

/* Starts the plan with `head`, and gives its table of `count` zeros, or NULL. */
static double *allocate_plan(gpuopt_context *ctx, const gpuopt_multivariate_plan *head, int64_t count,
                             gpuopt_plan *plan) {
  const size_t before = sizeof *head + (size_t)head->student_count * sizeof(gpuopt_student);
  plan->nbytes = before + (size_t)count * sizeof(double);
  plan->data = gpuopt_host_allocate(ctx, 1, plan->nbytes);
  if (!plan->data) return NULL;
  memcpy(plan->data, head, sizeof *head);
  return (double *)((char *)plan->data + before);
}

/* The joint density's peak is the product of those with df, df + 1 and so on, of which two neighbours make
 * df / (2 pi). Unlike a difference of lgammas, this keeps its digits at any df. */
static double student_log_constant(double df, int dimension) {
  const double log_peak = gpuopt_student_of(df).log_peak;
  double sum = 0;
  for (int k = dimension % 2; k < dimension; k += 2) sum += log(df + k) - LOG_TWO_PI - 2 * log_peak;
  return sum;
}

static gpuopt_status plan_elliptical(gpuopt_context *ctx, gpuopt_multivariate_plan head, double df,
                                     const double *factor, gpuopt_copula_function function,
                                     gpuopt_plan *plan) {
  const int d = head.dimension;
  if (head.family == GPUOPT_FAMILY_STUDENT) {
    head.student_count = is_transform(function) ? d : 1;
    head.log_constant = student_log_constant(df, d);
  }
  for (int j = 0; j < d; j++) head.log_constant -= log(factor[GPUOPT_TRIANGLE(j) + j]);
  double *table = allocate_plan(ctx, &head, GPUOPT_TRIANGLE(d), plan);
  if (!table) return GPUOPT_MEMORY;
  memcpy(table, factor, (size_t)GPUOPT_TRIANGLE(d) * sizeof *table);
  gpuopt_student *students = (gpuopt_student *)table - head.student_count;
  for (int j = 0; j < head.student_count; j++) students[j] = gpuopt_student_of(df + j);
  plan->slots = d;
  plan->nanoseconds = d * ((head.student_count ? 80 : 20) + 0.1 * d);
  return GPUOPT_OK;
}

static double log_sum(double a, double b) { return fmax(a, b) + log1p(exp(-fabs(a - b))); }

/* From the coefficients of one order to those of the next, which may take their place. Differentiating gives
 *
 *   Gumbel   next[k] = c[k - 1] + (order theta - k) c[k]      Frank   next[k] = (k - 1) c[k - 1] + k c[k]
 *
 * for the power k, from 1. No term is negative, so nothing cancels. */
static void raise_order(const gpuopt_multivariate_plan *head, int order, const double *log_c, double *next) {
  const bool gumbel = head->family == GPUOPT_FAMILY_GUMBEL;
  for (int k = order + 1; k >= 1; k--) {
    const double own_factor = gumbel ? (order - k) + order * (head->theta - 1) : k;
    const double own = k > order ? -INFINITY : log_c[k - 1] + log(own_factor);
    const double lower = k == 1 ? -INFINITY : log_c[k - 2] + (gumbel ? 0 : log(k - 1));
    next[k - 1] = log_sum(own, lower);
  }
}

static void describe_generator(double theta, gpuopt_multivariate_plan *head) {
  head->theta = fabs(theta);
  if (fabs(theta - gpuopt_independent_theta(head->family)) < NEGLIGIBLE_THETA) {
    head->family = GPUOPT_FAMILY_INDEPENDENCE;
  } else if (head->family == GPUOPT_FAMILY_CLAYTON) {
    for (int k = 1; k < head->dimension; k++) head->log_constant += log1p(k * theta);
  } else if (head->family == GPUOPT_FAMILY_FRANK) {
    const double size = head->theta, log_mass = size < 1 ? log(-expm1(-size)) : log1p(-exp(-size));
    head->reflected = theta < 0;
    head->log_constant = -log(size);
    head->log_log_mass = size > 40 ? -size : log(-log_mass);
  }
}

static gpuopt_status plan_archimedean(gpuopt_context *ctx, gpuopt_multivariate_plan head, double theta,
                                      gpuopt_copula_function function, gpuopt_plan *plan) {
  describe_generator(theta, &head);
  const int d = head.dimension;
  const bool polynomial = head.family == GPUOPT_FAMILY_GUMBEL || head.family == GPUOPT_FAMILY_FRANK;
  const bool last_order = polynomial && function <= GPUOPT_COPULA_PDF;
  const bool all_orders =
      polynomial && (is_transform(function) || (function == GPUOPT_COPULA_SAMPLE && head.reflected));
  double *table = allocate_plan(ctx, &head, last_order ? d : all_orders ? GPUOPT_TRIANGLE(d - 1) : 0, plan);
  if (!table) return GPUOPT_MEMORY;
  for (int order = 1; last_order && order < d; order++) raise_order(&head, order, table, table);
  for (int order = 1; all_orders && order < d - 1; order++)
    raise_order(&head, order, table + GPUOPT_TRIANGLE(order - 1), table + GPUOPT_TRIANGLE(order));
  plan->slots = all_orders ? d - 1 : 1;
  plan->nanoseconds = d * (all_orders ? 100 + 3.0 * d : 25);
  return GPUOPT_OK;
}

gpuopt_status gpuopt_multivariate_prepare(gpuopt_context *ctx, const gpuopt_multivariate *description,
                                          const double *factor, gpuopt_copula_function function,
                                          const char *what, gpuopt_plan *plan) {
  const bool elliptical = gpuopt_family_is_elliptical(description->family);
  *plan = (gpuopt_plan){.kernel = getters[function][elliptical]};
  if (!plan->kernel && function == GPUOPT_COPULA_CDF)
    return gpuopt_fail(
        ctx, GPUOPT_UNSUPPORTED,
        "%s: the multivariate %s copula has none in closed form; use a pair, or count the points "
        "of a sample",
        what, gpuopt_family_name(description->family));
  if (!plan->kernel)
    return gpuopt_fail(ctx, GPUOPT_UNSUPPORTED,
                       "%s: the model is multivariate; use a pair, or rosenblatt and inverse_rosenblatt",
                       what);
  const gpuopt_multivariate_plan head = {.family = description->family,
                                         .dimension = description->dimension,
                                         .exponentiate = function == GPUOPT_COPULA_PDF};
  return elliptical ? plan_elliptical(ctx, head, description->df, factor, function, plan)
                    : plan_archimedean(ctx, head, description->theta, function, plan);
}
