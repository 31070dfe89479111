/* Fitting pairs: against the models that made the data, and against plain scans. */
#include "support/fits.h"

#include <math.h>

/* Each with a box for a scan. */
static const struct {
  gpuopt_pair pair;
  double least[3], most[3];
} truths[] = {{PAIR(GAUSSIAN, 0, -0.6), {-0.99}, {0.99}},
              {PAIR(STUDENT, 0, 0.5, 3.5), {-0.9, 2.1}, {0.9, 20}},
              {PAIR(CLAYTON, 90, 2.5), {0.01}, {10}},
              {PAIR(GUMBEL, 180, 2), {1}, {10}},
              {PAIR(FRANK, 0, -7), {-20}, {20}},
              {PAIR(JOE, 270, 3), {1}, {10}},
              {PAIR(BB1, 0, 1.2, 1.6), {0.01, 1}, {4, 4}},
              {PAIR(BB6, 90, 2.2, 1.8), {1, 1}, {5, 5}},
              {PAIR(BB7, 180, 2.5, 2), {1, 0.02}, {5, 5}},
              {PAIR(BB8, 270, 4, 0.85), {1, 0.05}, {8, 1}},
              {PAIR(TAWN, 90, 0.4, 0.9, 4), {0.1, 0.1, 1}, {1, 1, 7}}};

START_TEST(a_sample_gives_back_its_pair) {
  const gpuopt_pair truth = truths[_i].pair;
  gpuopt_array *points = pair_sample(truth, 3000);
  const gpuopt_pair pair = pair_of(points, options_for(0, GPUOPT_CRITERION_BIC));
  ck_assert_int_eq(pair.family, truth.family);
  ck_assert_int_eq(pair.rotation, truth.rotation);
  /* The gain is half a chi-squared with at most 3 degrees of freedom, which passes 9 once in 2000 samples. */
  const double gain = loglik_of(pair, points) - loglik_of(truth, points);
  ck_assert_msg(gain > 0 && gain < 9, "gain %g", gain);
  /* The loosest of the estimates have standard errors near 10%. */
  for (int i = 0; i < gpuopt_family_parameter_count(truth.family); i++)
    ck_assert_double_eq_tol(pair.parameters[i], truth.parameters[i], 0.2 * fabs(truth.parameters[i]));
  ck_assert_int_eq(fixture.warnings, 0);
  gpuopt_array_release(points);
}
END_TEST

/* Scans a grid, and then ever finer ones around its best point. */
static double best_of_scan(int family, const gpuopt_array *points) {
  gpuopt_pair best = truths[family].pair;
  const double *least = truths[family].least, *most = truths[family].most;
  const int size = gpuopt_family_parameter_count(best.family);
  double top = -INFINITY;
  for (int i = 0; i < size; i++) best.parameters[i] = (least[i] + most[i]) / 2;
  for (int level = 0; level < 10; level++) {
    const gpuopt_pair centre = best;
    const int side = level == 0 ? 7 : 3;
    for (int node = 0; node < (int)pow(side, size); node++) {
      gpuopt_pair pair = centre;
      for (int i = 0, rest = node; i < size; i++, rest /= side) {
        const int place = rest % side - side / 2;
        const double step = (most[i] - least[i]) / 6 * pow(0.6, level);
        pair.parameters[i] = fmin(fmax(centre.parameters[i] + place * step, least[i]), most[i]);
      }
      const double loglik = loglik_of(pair, points);
      if (loglik > top) best = pair;
      top = fmax(top, loglik);
    }
  }
  return top;
}

/* Each family is fitted to its own data and, with the same sign of tau, to another's. */
START_TEST(no_scan_beats_the_fit) {
  const int family = _i / 2;
  gpuopt_pair source = truths[family].pair;
  if (_i % 2) source = (gpuopt_pair)PAIR(STUDENT, 0, copysign(0.3, tau_of(source)), 6);
  gpuopt_array *points = pair_sample(source, 203);
  const gpuopt_fit_options options = options_for(1U << truths[family].pair.family, GPUOPT_CRITERION_AIC);
  ck_assert_double_gt(figures_of(points, options).loglik, best_of_scan(family, points) - 1e-4);
  gpuopt_array_release(points);
}
END_TEST

/* Releases the points. */
static void expect_best_of_single_families(gpuopt_array *points) {
  double least = INFINITY;
  for (int family = 0; gpuopt_family_name(family); family++)
    least = fmin(least, figures_of(points, options_for(1U << family, GPUOPT_CRITERION_AIC)).aic);
  ck_assert_double_eq_tol(figures_of(points, gpuopt_fit_defaults()).aic, least, 1e-6);
  gpuopt_array_release(points);
}

START_TEST(selection_finds_the_best_of_the_single_families) {
  const gpuopt_pair weak[] = {PAIR(FRANK, 0, 0.7), PAIR(TAWN, 180, 1, 0.15, 1.8), PAIR(STUDENT, 0, 0, 5)};
  expect_best_of_single_families(pair_sample(_i < 3 ? weak[_i] : truths[_i - 3].pair, 150));
}
END_TEST

START_TEST(selection_finds_a_family_whose_search_starts_far_behind) {
  const gpuopt_vine_edge edges[] = {{0, 0, 1, PAIR(BB7, 0, 1.27, 1.82)},
                                    {0, 0, 1, PAIR(TAWN, 0, 0.25, 0.88, 7)}};
  expect_best_of_single_families(seeded_sample(2, 1, &edges[_i], 5000, _i == 0 ? 17 : 9));
}
END_TEST

START_TEST(itau_matches_the_samples_tau) {
  gpuopt_array *points = pair_sample(truths[_i].pair, 5000), *taus;
  gpuopt_fit_options options = options_for(0, GPUOPT_CRITERION_BIC);
  options.method = GPUOPT_FIT_ITAU;
  const gpuopt_pair pair = pair_of(points, options);
  double tau;
  EXPECT_OK(gpuopt_copula_kendall_tau(points, &taus));
  EXPECT_OK(gpuopt_array_read(taus, 1, 1, &tau));
  ck_assert_int_eq(pair.family, truths[_i].pair.family);
  ck_assert_double_eq_tol(tau_of(pair), tau, 1e-9);
  for (int side = -1; side <= 1 && pair.family == GPUOPT_FAMILY_STUDENT; side += 2) {
    gpuopt_pair other = pair;
    other.parameters[1] += 0.02 * side;
    ck_assert_double_gt(loglik_of(pair, points), loglik_of(other, points));
  }
  gpuopt_array_release(taus);
  gpuopt_array_release(points);
}
END_TEST

START_TEST(the_criterion_weighs_the_likelihood) {
  gpuopt_array *points = pair_sample((gpuopt_pair)PAIR(GAUSSIAN, 0, 0.02), 1000);
  const double loglik = figures_of(points, options_for(BIT(GAUSSIAN), GPUOPT_CRITERION_AIC)).loglik;
  ck_assert_msg(loglik > 1 && loglik < log(1000) / 2, "%g does not tell AIC from BIC", loglik);
  gpuopt_fit_options options = options_for(BIT(GAUSSIAN) | BIT(INDEPENDENCE), GPUOPT_CRITERION_AIC);
  ck_assert_int_eq(pair_of(points, options).family, GPUOPT_FAMILY_GAUSSIAN);
  options.criterion = GPUOPT_CRITERION_BIC;
  ck_assert_int_eq(pair_of(points, options).family, GPUOPT_FAMILY_INDEPENDENCE);
  options.criterion = GPUOPT_CRITERION_MBICV;
  const double balance = 1 / (1 + exp(loglik - log(1000) / 2));
  options.psi0 = balance + 1e-4;
  ck_assert_int_eq(pair_of(points, options).family, GPUOPT_FAMILY_GAUSSIAN);
  options.psi0 = balance - 1e-4;
  ck_assert_int_eq(pair_of(points, options).family, GPUOPT_FAMILY_INDEPENDENCE);
  gpuopt_array_release(points);
}
END_TEST

START_TEST(a_thin_ridge_is_fitted_only_where_there_is_one) {
  gpuopt_array *points = pair_sample((gpuopt_pair)PAIR(TAWN, 0, 0.08, 0.15, 12), 1000);
  const gpuopt_pair pair = pair_of(points, gpuopt_fit_defaults());
  ck_assert_int_eq(pair.family, GPUOPT_FAMILY_TAWN);
  ck_assert_double_eq_tol(pair.parameters[0] / pair.parameters[1], 0.08 / 0.15, 0.05);
  gpuopt_array_release(points);

  points = matrix_of(200, 6, NULL);
  gpuopt_copula *model = fitted(points, options_for(BIT(TAWN), GPUOPT_CRITERION_AIC));
  int count;
  const gpuopt_vine_edge *edges = gpuopt_vine_edges(model, &count);
  for (int i = 0; i < count; i++)
    ck_assert_double_gt(fmin(edges[i].pair.parameters[0], edges[i].pair.parameters[1]), 0.299);
  gpuopt_copula_release(model);
  gpuopt_array_release(points);
}
END_TEST

/* With a great delta, BB7's likelihood may have a lower peak at a theta of 1. */
START_TEST(bb7_passes_the_peak_of_claytons_family) {
  const gpuopt_pair truth = PAIR(BB7, 0, 2.1, 5 + _i);
  gpuopt_array *points = pair_sample(truth, 600);
  ck_assert_double_gt(figures_of(points, options_for(BIT(BB7), GPUOPT_CRITERION_AIC)).loglik,
                      loglik_of(truth, points));
  gpuopt_array_release(points);
}
END_TEST

/* More rows than blocks of the usual length can hold. */
START_TEST(long_data_are_summed_whole) {
  gpuopt_array *points = pair_sample((gpuopt_pair)PAIR(CLAYTON, 0, 2), 140001);
  ck_assert_double_eq_tol(pair_of(points, options_for(BIT(CLAYTON), GPUOPT_CRITERION_AIC)).parameters[0], 2,
                          0.03);
  gpuopt_array_release(points);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, a_sample_gives_back_its_pair, 0, COUNT(truths));
  tcase_add_loop_test(tests, no_scan_beats_the_fit, 0, 2 * COUNT(truths));
  tcase_add_loop_test(tests, selection_finds_the_best_of_the_single_families, 0, 3 + COUNT(truths));
  tcase_add_loop_test(tests, selection_finds_a_family_whose_search_starts_far_behind, 0, 2);
  tcase_add_loop_test(tests, itau_matches_the_samples_tau, 0, GPUOPT_FAMILY_JOE);
  tcase_add_test(tests, the_criterion_weighs_the_likelihood);
  tcase_add_test(tests, a_thin_ridge_is_fitted_only_where_there_is_one);
  tcase_add_loop_test(tests, bb7_passes_the_peak_of_claytons_family, 0, 4);
  tcase_add_test(tests, long_data_are_summed_whole);
}
