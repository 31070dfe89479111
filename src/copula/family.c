#include "copula/family.h"

#include "copula/constants.h"
#include "copula/student.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST 1e4
#define MOST_RHO (1 - DBL_EPSILON / 2)
/* A parameter this small has its limit's copula, to the last digit of any chance. */
#define NEGLIGIBLE 1e-120

static const gpuopt_family_facts families[GPUOPT_FAMILY_COUNT] = {
    {"indep", "Independence", false, 0, {{NULL, 0, 0, 0, 0}}},
    {"gaussian", "Gaussian", false, 1, {{"rho", -MOST_RHO, MOST_RHO, -0.9999, 0.9999}}},
    {"student",
     "Student",
     false,
     2,
     {{"rho", -MOST_RHO, MOST_RHO, -0.9999, 0.9999}, {"df", 0.1, 1e6, 2, 50}}},
    {"clayton", "Clayton", true, 1, {{"theta", 0, MOST, 1e-10, 28}}},
    {"gumbel", "Gumbel", true, 1, {{"theta", 1, MOST, 1, 50}}},
    {"frank", "Frank", false, 1, {{"theta", -MOST, MOST, -35, 35}}},
    {"joe", "Joe", true, 1, {{"theta", 1, MOST, 1, 30}}},
    /* vinecopulib accepts BB1 with theta 0, but cannot evaluate it. */
    {"bb1", "BB1", true, 2, {{"theta", 0, MOST, 1e-4, 7}, {"delta", 1, MOST, 1, 7}}},
    {"bb6", "BB6", true, 2, {{"theta", 1, MOST, 1, 6}, {"delta", 1, MOST, 1, 8}}},
    {"bb7", "BB7", true, 2, {{"theta", 1, MOST, 1, 6}, {"delta", 0, MOST, 0.01, 25}}},
    {"bb8", "BB8", true, 2, {{"theta", 1, MOST, 1, 8}, {"delta", 0, 1, 1e-4, 1}}},
    {"tawn", "Tawn", true, 3, {{"psi1", 0, 1, 0, 1}, {"psi2", 0, 1, 0, 1}, {"theta", 1, MOST, 1, 60}}}};

const gpuopt_family_facts *gpuopt_family_facts_of(gpuopt_family family) {
  return (unsigned)family < GPUOPT_FAMILY_COUNT ? &families[family] : NULL;
}

const char *gpuopt_family_name(gpuopt_family family) {
  const gpuopt_family_facts *facts = gpuopt_family_facts_of(family);
  return facts ? facts->name : NULL;
}

int gpuopt_family_parameter_count(gpuopt_family family) {
  const gpuopt_family_facts *facts = gpuopt_family_facts_of(family);
  return facts ? facts->parameter_count : 0;
}

static gpuopt_status check_parameter(gpuopt_context *ctx, const char *what, const char *family,
                                     const gpuopt_parameter_facts *facts, double value) {
  if (value >= facts->least && value <= facts->most) return GPUOPT_OK;
  /* A value just out of range must not be shown as the bound. */
  char shown[32];
  snprintf(shown, sizeof shown, "%.15g", value);
  if (strtod(shown, NULL) != value) snprintf(shown, sizeof shown, "%.17g", value);
  return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: %s is %s; %s needs it %sbetween %g and %g", what, facts->name,
                     shown, family, facts->most == MOST_RHO ? "strictly " : "", facts->least, facts->most);
}

gpuopt_status gpuopt_pair_check(gpuopt_context *ctx, const char *what, const gpuopt_pair *pair) {
  const gpuopt_family_facts *facts = gpuopt_family_facts_of(pair->family);
  if (!facts)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: family is %d; use a gpuopt_family", what, (int)pair->family);
  const int rotation = pair->rotation;
  if (rotation < 0 || rotation > 270 || rotation % 90 != 0)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: rotation is %d; use 0, 90, 180 or 270", what, rotation);
  if (rotation != 0 && !facts->rotates)
    return gpuopt_fail(
        ctx, GPUOPT_INVALID, "%s: rotation is %d; %s is never rotated%s", what, rotation, facts->name,
        facts->parameter_count ? ", and has negative dependence with a negative parameter" : "");
  gpuopt_status status = GPUOPT_OK;
  for (int k = 0; k < facts->parameter_count && status == GPUOPT_OK; k++)
    status = check_parameter(ctx, what, facts->name, &facts->parameters[k], pair->parameters[k]);
  return status;
}

gpuopt_pair gpuopt_pair_swapped(const gpuopt_pair *pair) {
  gpuopt_pair swapped = *pair;
  if (pair->rotation % 180 != 0) swapped.rotation = 360 - pair->rotation;
  if (pair->family == GPUOPT_FAMILY_TAWN) {
    swapped.parameters[0] = pair->parameters[1];
    swapped.parameters[1] = pair->parameters[0];
  }
  return swapped;
}

static gpuopt_pair reduced_to(const gpuopt_pair *pair, gpuopt_family family, double theta) {
  const bool independent =
      family == GPUOPT_FAMILY_GUMBEL || family == GPUOPT_FAMILY_JOE ? theta == 1 : fabs(theta) < NEGLIGIBLE;
  if (independent) return (gpuopt_pair){GPUOPT_FAMILY_INDEPENDENCE, 0, {0}};
  return (gpuopt_pair){family, pair->rotation, {theta}};
}

gpuopt_pair gpuopt_pair_simplest(const gpuopt_pair *pair) {
  const double first = pair->parameters[0], second = pair->parameters[1];
  const gpuopt_pair independence = {GPUOPT_FAMILY_INDEPENDENCE, 0, {0}};
  switch (pair->family) {
  case GPUOPT_FAMILY_CLAYTON:
  case GPUOPT_FAMILY_GUMBEL:
  case GPUOPT_FAMILY_FRANK:
  case GPUOPT_FAMILY_JOE: return reduced_to(pair, pair->family, first);
  case GPUOPT_FAMILY_BB1:
    if (first < NEGLIGIBLE) return reduced_to(pair, GPUOPT_FAMILY_GUMBEL, second);
    return second == 1 ? reduced_to(pair, GPUOPT_FAMILY_CLAYTON, first) : *pair;
  case GPUOPT_FAMILY_BB6:
    if (first == 1) return reduced_to(pair, GPUOPT_FAMILY_GUMBEL, second);
    return second == 1 ? reduced_to(pair, GPUOPT_FAMILY_JOE, first) : *pair;
  case GPUOPT_FAMILY_BB7:
    if (first == 1) return reduced_to(pair, GPUOPT_FAMILY_CLAYTON, second);
    return second < NEGLIGIBLE ? reduced_to(pair, GPUOPT_FAMILY_JOE, first) : *pair;
  case GPUOPT_FAMILY_BB8:
    if (first == 1 || second < NEGLIGIBLE) return independence;
    return second == 1 ? reduced_to(pair, GPUOPT_FAMILY_JOE, first) : *pair;
  case GPUOPT_FAMILY_TAWN:
    if (first == 0 || second == 0 || pair->parameters[2] == 1) return independence;
    return first == 1 && second == 1 ? reduced_to(pair, GPUOPT_FAMILY_GUMBEL, pair->parameters[2]) : *pair;
  default: return *pair;
  }
}

/* The density's constant factor is scale / (1 - exp(-length)). */
static void set_length(double *constants, double length, double scale) {
  constants[GPUOPT_CONSTANT_LENGTH] = length;
  constants[GPUOPT_CONSTANT_REST] = exp(-length);
  constants[GPUOPT_CONSTANT_FALL] = -expm1(-length);
  constants[GPUOPT_CONSTANT_LOG_DENSITY] = log(scale / constants[GPUOPT_CONSTANT_FALL]);
}

gpuopt_pair_form gpuopt_pair_form_of(const gpuopt_pair *pair) {
  gpuopt_pair_form form = {.pair = gpuopt_pair_simplest(pair)};
  const double first = form.pair.parameters[0], second = form.pair.parameters[1];
  switch (form.pair.family) {
  case GPUOPT_FAMILY_STUDENT:
    form.with.student.margin = gpuopt_student_of(second);
    form.with.student.conditional = gpuopt_student_of(second + 1);
    break;
  case GPUOPT_FAMILY_CLAYTON: form.with.constants[GPUOPT_CONSTANT_LOG_DENSITY] = log1p(first); break;
  case GPUOPT_FAMILY_FRANK: set_length(form.with.constants, fabs(first), fabs(first)); break;
  case GPUOPT_FAMILY_BB8:
    set_length(form.with.constants, -first * log1p(-second), second / (1 - second));
    break;
  default: break;
  }
  return form;
}
