/* The pair families with a closed form, against values that mpmath finds from their textbook cdfs. */
#include "copula/family.h"
#include "support/harness.h"

#include <float.h>
#include <math.h>

typedef struct point_case {
  gpuopt_pair pair;
  double u1, u2, log_pdf, logit_h1, logit_h2, log_cdf;
} point_case;

typedef struct dependence_case {
  gpuopt_pair pair;
  gpuopt_dependence dependence;
} dependence_case;

#include "../copula/pair_cases.inc"

static double evaluate_model(gpuopt_copula *model, gpuopt_copula_function function, const double *point) {
  const int64_t shape[] = {1, gpuopt_copula_dimension(model)};
  const gpuopt_batch_options options = {NULL, 1e-300};
  gpuopt_array *points, *results;
  double result;
  EXPECT_OK(gpuopt_array_new(fixture.ctx, 2, shape, GPUOPT_F64, NULL, &points));
  EXPECT_OK(gpuopt_array_write(points, 0, shape[1], point));
  EXPECT_OK(gpuopt_copula_evaluate(model, function, points, &options, &results));
  EXPECT_OK(gpuopt_array_read(results, 0, 1, &result));
  gpuopt_array_release(results);
  gpuopt_array_release(points);
  gpuopt_copula_release(model);
  return result;
}

static double evaluate(const gpuopt_pair *pair, gpuopt_copula_function function, double u1, double u2) {
  gpuopt_copula *model;
  EXPECT_OK(gpuopt_copula_new_pair(fixture.ctx, pair, NULL, &model));
  return evaluate_model(model, function, (double[]){u1, u2});
}

static double log_of_logit(double logit) { return fmin(logit, 0) - log1p(exp(-fabs(logit))); }

/* For a logarithm of this size: 20 roundings of it and of the point's logarithms, whose own the parameters
 * multiply. */
static double tolerance_of(const point_case *c, double size) {
  const double *parameters = c->pair.parameters;
  const double strength = fmax(1, fabs(parameters[0])) * fmax(1, parameters[1]) * fmax(1, parameters[2]);
  const double depth = -log(c->u1 * (1 - c->u1)) - log(c->u2 * (1 - c->u2));
  return 20 * DBL_EPSILON * (fabs(size) + strength * depth);
}

static void expect_chance(const char *what, int index, gpuopt_copula_function function, double logarithm) {
  const point_case *c = &point_cases[index];
  expect_near(what, index, evaluate(&c->pair, function, c->u1, c->u2), exp(logarithm),
              exp(logarithm) * tolerance_of(c, logarithm) + DBL_MIN);
}

START_TEST(values_hold_in_the_tails_and_at_strong_dependence) {
  for (int k = 0; k < COUNT(point_cases); k++) {
    const point_case *c = &point_cases[k];
    expect_near("log_pdf", k, evaluate(&c->pair, GPUOPT_COPULA_LOG_PDF, c->u1, c->u2), c->log_pdf,
                tolerance_of(c, c->log_pdf));
    expect_chance("h1", k, GPUOPT_COPULA_HFUNC1, log_of_logit(c->logit_h1));
    expect_chance("h2", k, GPUOPT_COPULA_HFUNC2, log_of_logit(c->logit_h2));
    if (c->pair.rotation == 0) expect_chance("cdf", k, GPUOPT_COPULA_CDF, c->log_cdf);
    /* A rotated cdf is a difference, or an integral, and promises fewer digits. */
    expect_near("cdf", k, evaluate(&c->pair, GPUOPT_COPULA_CDF, c->u1, c->u2), exp(c->log_cdf),
                exp(c->log_cdf) * (1e-9 + tolerance_of(c, c->log_cdf)) + DBL_MIN);
  }
}
END_TEST

/* A vine hands the h-function on to Clayton's copula with theta 1, whose density beside 1/2 is
 * 8 h / (1 + h)^3. Turned by 180 degrees, that shows 1 - h. */
static void expect_handed_on(int index, int given, double logit) {
  const point_case *c = &point_cases[index];
  const gpuopt_vine_edge edges[] = {{0, 0, 1, c->pair},
                                    {0, given, 2, {GPUOPT_FAMILY_INDEPENDENCE, 0, {0}}},
                                    {1, 1 - given, 2, {GPUOPT_FAMILY_CLAYTON, logit > 0 ? 180 : 0, {1}}}};
  gpuopt_copula *model;
  EXPECT_OK(gpuopt_copula_new_vine(fixture.ctx, 3, 3, edges, NULL, &model));
  const double tail = log_of_logit(-fabs(logit));
  expect_near("the vine's log_pdf", index,
              evaluate_model(model, GPUOPT_COPULA_LOG_PDF, (double[]){c->u1, c->u2, 0.5}),
              c->log_pdf + log(8) + tail - 3 * log1p(exp(tail)),
              tolerance_of(c, c->log_pdf) + tolerance_of(c, tail));
}

START_TEST(h_functions_keep_both_tails_beyond_the_range_of_doubles) {
  int beyond = 0;
  for (int k = 0; k < COUNT(point_cases); k++) {
    expect_handed_on(k, 0, point_cases[k].logit_h1);
    expect_handed_on(k, 1, point_cases[k].logit_h2);
    beyond += (fabs(point_cases[k].logit_h1) > 750) + (fabs(point_cases[k].logit_h2) > 750);
  }
  ck_assert_int_gt(beyond, 20);
}
END_TEST

/* Gives false if h, as a double, does not settle its argument. */
static bool expect_inverse(int index, bool first) {
  const point_case *c = &point_cases[index];
  const double log_h = log_of_logit(first ? c->logit_h1 : c->logit_h2), u = first ? c->u2 : c->u1;
  const double tolerance = tolerance_of(c, log_h) * (u + exp(log_h - c->log_pdf));
  if (log_h < -690 || log_h > -1e-6 || tolerance > 1e-6 * u) return false;
  const double found = first ? evaluate(&c->pair, GPUOPT_COPULA_HINV1, c->u1, exp(log_h))
                             : evaluate(&c->pair, GPUOPT_COPULA_HINV2, exp(log_h), c->u2);
  expect_near(first ? "hinv1" : "hinv2", index, found, u, tolerance);
  return true;
}

START_TEST(inverses_give_the_points_back) {
  int checked = 0;
  for (int k = 0; k < COUNT(point_cases); k++) checked += expect_inverse(k, true) + expect_inverse(k, false);
  ck_assert_int_gt(checked, COUNT(point_cases));
}
END_TEST

/* A family at a limit, and what it is there. */
static const gpuopt_pair limits[][2] = {
    {{GPUOPT_FAMILY_CLAYTON, 90, {0}}, {GPUOPT_FAMILY_INDEPENDENCE, 0, {0}}},
    {{GPUOPT_FAMILY_GUMBEL, 0, {1}}, {GPUOPT_FAMILY_INDEPENDENCE, 0, {0}}},
    {{GPUOPT_FAMILY_FRANK, 0, {0}}, {GPUOPT_FAMILY_INDEPENDENCE, 0, {0}}},
    {{GPUOPT_FAMILY_JOE, 180, {1}}, {GPUOPT_FAMILY_INDEPENDENCE, 0, {0}}},
    {{GPUOPT_FAMILY_BB1, 90, {0, 3}}, {GPUOPT_FAMILY_GUMBEL, 90, {3}}},
    {{GPUOPT_FAMILY_BB1, 0, {2, 1}}, {GPUOPT_FAMILY_CLAYTON, 0, {2}}},
    {{GPUOPT_FAMILY_BB6, 270, {1, 3}}, {GPUOPT_FAMILY_GUMBEL, 270, {3}}},
    {{GPUOPT_FAMILY_BB6, 0, {2, 1}}, {GPUOPT_FAMILY_JOE, 0, {2}}},
    {{GPUOPT_FAMILY_BB7, 180, {1, 3}}, {GPUOPT_FAMILY_CLAYTON, 180, {3}}},
    {{GPUOPT_FAMILY_BB7, 0, {2, 0}}, {GPUOPT_FAMILY_JOE, 0, {2}}},
    {{GPUOPT_FAMILY_BB8, 0, {1, 0.5}}, {GPUOPT_FAMILY_INDEPENDENCE, 0, {0}}},
    {{GPUOPT_FAMILY_BB8, 0, {3, 0}}, {GPUOPT_FAMILY_INDEPENDENCE, 0, {0}}},
    {{GPUOPT_FAMILY_BB8, 90, {3, 1}}, {GPUOPT_FAMILY_JOE, 90, {3}}},
    {{GPUOPT_FAMILY_TAWN, 0, {0, 0.5, 3}}, {GPUOPT_FAMILY_INDEPENDENCE, 0, {0}}},
    {{GPUOPT_FAMILY_TAWN, 0, {0.5, 0, 3}}, {GPUOPT_FAMILY_INDEPENDENCE, 0, {0}}},
    {{GPUOPT_FAMILY_TAWN, 0, {0.5, 0.7, 1}}, {GPUOPT_FAMILY_INDEPENDENCE, 0, {0}}},
    {{GPUOPT_FAMILY_TAWN, 270, {1, 1, 3}}, {GPUOPT_FAMILY_GUMBEL, 270, {3}}}};

START_TEST(limits_are_exact_and_continuous) {
  for (int k = 0; k < COUNT(limits); k++) {
    const gpuopt_pair *limit = &limits[k][0], *same = &limits[k][1];
    const gpuopt_family_facts *facts = gpuopt_family_facts_of(limit->family);
    gpuopt_pair near = *limit;
    for (int p = 0; p < facts->parameter_count; p++)
      near.parameters[p] += near.parameters[p] == facts->parameters[p].most ? -1e-13 : 1e-13;
    for (gpuopt_copula_function function = 0; function <= GPUOPT_COPULA_HINV2; function++) {
      const double expected = evaluate(same, function, 0.3, 0.6);
      expect_near("the limit", k, evaluate(limit, function, 0.3, 0.6), expected, 0);
      expect_near("the approach", k, evaluate(&near, function, 0.3, 0.6), expected, 1e-11);
    }
    expect_near("the limit's tau", k, gpuopt_pair_tau(limit), gpuopt_pair_tau(same), 0);
    expect_near("the approach's tau", k, gpuopt_pair_tau(&near), gpuopt_pair_tau(same), 1e-11);
  }
  ck_assert(evaluate(&limits[0][1], GPUOPT_COPULA_PDF, 0.3, 0.6) == 1);
}
END_TEST

START_TEST(dependence_is_that_of_the_definitions) {
  for (int k = 0; k < COUNT(dependence_cases); k++) {
    const gpuopt_dependence *expected = &dependence_cases[k].dependence;
    gpuopt_dependence found;
    EXPECT_OK(gpuopt_pair_dependence(fixture.ctx, &dependence_cases[k].pair, &found));
    expect_near("tau", k, found.tau, expected->tau, 1e-13);
    expect_near("lower", k, found.lower, expected->lower, 1e-13);
    expect_near("upper", k, found.upper, expected->upper, 1e-13);
    expect_near("lower_upper", k, found.lower_upper, expected->lower_upper, 1e-13);
    expect_near("upper_lower", k, found.upper_lower, expected->upper_lower, 1e-13);
  }
}
END_TEST

START_TEST(tau_gives_the_parameter_back) {
  static const int solved[GPUOPT_FAMILY_COUNT] = {
      [GPUOPT_FAMILY_BB1] = 1, [GPUOPT_FAMILY_BB6] = 1, [GPUOPT_FAMILY_TAWN] = 2};
  for (int k = 0; k < COUNT(dependence_cases); k++) {
    const dependence_case *c = &dependence_cases[k];
    gpuopt_pair pair = c->pair;
    pair.parameters[solved[pair.family]] = NAN;
    EXPECT_OK(gpuopt_pair_set_tau(fixture.ctx, &pair, c->dependence.tau));
    for (int p = 0; p < GPUOPT_MAX_PAIR_PARAMETERS; p++)
      expect_near("a parameter", k, pair.parameters[p], c->pair.parameters[p],
                  1e-9 * fabs(c->pair.parameters[p]));
  }
}
END_TEST

START_TEST(tau_out_of_reach_is_refused_or_fitted_at_the_bound) {
  gpuopt_pair clayton = {GPUOPT_FAMILY_CLAYTON, 90, {2}}, frank = {GPUOPT_FAMILY_FRANK, 0, {0}};
  gpuopt_pair bb7 = {GPUOPT_FAMILY_BB7, 0, {1, 25}}, gaussian = {GPUOPT_FAMILY_GAUSSIAN, 0, {0}};
  EXPECT_FAILURE(gpuopt_pair_set_tau(fixture.ctx, &clayton, 0.5), GPUOPT_INVALID,
                 "from -0.99980004 to 0, and positive values at rotation 0");
  EXPECT_FAILURE(gpuopt_pair_set_tau(fixture.ctx, &clayton, NAN), GPUOPT_INVALID, "tau is");
  EXPECT_FAILURE(gpuopt_pair_set_tau(fixture.ctx, &gaussian, 1), GPUOPT_INVALID, "tau is 1;");
  EXPECT_FAILURE(gpuopt_pair_set_tau(fixture.ctx, &bb7, 0.5), GPUOPT_INVALID, "reaches from 0.857");
  ck_assert(clayton.parameters[0] == 2);
  gpuopt_pair_fit_tau(&clayton, -1);
  ck_assert(clayton.parameters[0] == 28);
  gpuopt_pair_fit_tau(&clayton, 0.5);
  ck_assert(clayton.parameters[0] == 1e-10);
  gpuopt_pair_fit_tau(&clayton, -0.6);
  ck_assert_double_eq_tol(clayton.parameters[0], 3, 1e-14);
  gpuopt_pair_fit_tau(&frank, -0.966);
  ck_assert(frank.parameters[0] == -35);
  gpuopt_pair_fit_tau(&gaussian, 1);
  ck_assert(gaussian.parameters[0] == 0.9999);
}
END_TEST

START_TEST(bad_pairs_are_refused) {
  static const struct {
    gpuopt_pair pair;
    const char *message;
  } cases[] = {{{(gpuopt_family)GPUOPT_FAMILY_COUNT, 0, {0}}, "family is 12"},
               {{GPUOPT_FAMILY_JOE, 45, {2}}, "rotation is 45"},
               {{GPUOPT_FAMILY_JOE, -90, {2}}, "rotation is -90"},
               {{GPUOPT_FAMILY_FRANK, 90, {2}}, "frank is never rotated"},
               {{GPUOPT_FAMILY_GUMBEL, 0, {1 - DBL_EPSILON / 2}}, "theta is 0.99999999999999989"},
               {{GPUOPT_FAMILY_GAUSSIAN, 0, {1}}, "strictly between -1 and 1"},
               {{GPUOPT_FAMILY_BB8, 0, {2, 1.5}}, "delta is 1.5; bb8 needs it between 0 and 1"},
               {{GPUOPT_FAMILY_TAWN, 0, {1, 1, INFINITY}}, "theta is inf"},
               {{GPUOPT_FAMILY_STUDENT, 0, {0, NAN}}, "df is nan"}};
  gpuopt_dependence dependence;
  for (int k = 0; k < COUNT(cases); k++)
    EXPECT_FAILURE(gpuopt_pair_dependence(fixture.ctx, &cases[k].pair, &dependence), GPUOPT_INVALID,
                   cases[k].message);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, values_hold_in_the_tails_and_at_strong_dependence);
  tcase_add_test(tests, h_functions_keep_both_tails_beyond_the_range_of_doubles);
  tcase_add_test(tests, inverses_give_the_points_back);
  tcase_add_test(tests, limits_are_exact_and_continuous);
  tcase_add_test(tests, dependence_is_that_of_the_definitions);
  tcase_add_test(tests, tau_gives_the_parameter_back);
  tcase_add_test(tests, tau_out_of_reach_is_refused_or_fitted_at_the_bound);
  tcase_add_test(tests, bad_pairs_are_refused);
}
