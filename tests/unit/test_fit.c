/* Fitting pairs and selecting vines: against the models that made the data, and against plain scans. */
#include "support/arrays.h"
#include "support/mock_gpu.h"

#include <gpuopt/copula.h>

#include <math.h>
#include <string.h>

#define BIT(name) (1U << GPUOPT_FAMILY_##name)
#define PAIR(name, rotation, ...)                                                                            \
  {                                                                                                          \
    GPUOPT_FAMILY_##name, rotation, { __VA_ARGS__ }                                                          \
  }

static gpuopt_array *seeded_sample(int dimension, int count, const gpuopt_vine_edge *edges, int64_t rows,
                                   uint64_t seed) {
  gpuopt_copula *model;
  gpuopt_array *points;
  EXPECT_OK(gpuopt_copula_new_vine(fixture.ctx, dimension, count, edges, NULL, &model));
  EXPECT_OK(gpuopt_copula_sample(model, rows, seed, 0, NULL, &points));
  gpuopt_copula_release(model);
  return points;
}

static gpuopt_array *sample_of(int dimension, int count, const gpuopt_vine_edge *edges, int64_t rows) {
  return seeded_sample(dimension, count, edges, rows, 11);
}

static gpuopt_array *pair_sample(gpuopt_pair pair, int64_t rows) {
  return sample_of(2, 1, &(gpuopt_vine_edge){0, 0, 1, pair}, rows);
}

/* Without values, of random ones. */
static gpuopt_array *matrix_of(int64_t rows, int64_t columns, const double *values) {
  gpuopt_array *points = make_array(GPUOPT_F64, rows, columns, values);
  if (!values) EXPECT_OK(gpuopt_array_fill_random(points, 3));
  return points;
}

static gpuopt_fit_options options_for(uint32_t families, gpuopt_criterion criterion) {
  gpuopt_fit_options options = gpuopt_fit_defaults();
  options.families = families;
  options.criterion = criterion;
  return options;
}

/* Every fit's figures must be those of its model on its data. Only the order of the sums differs. */
static gpuopt_copula *fitted(const gpuopt_array *points, gpuopt_fit_options options) {
  gpuopt_copula *model;
  const int64_t *shape = gpuopt_array_shape(points);
  EXPECT_OK((shape[1] == 2 ? gpuopt_copula_fit_pair : gpuopt_copula_fit_vine)(points, &options, &model));
  const gpuopt_fit_figures figures = gpuopt_copula_figures(model);
  double loglik;
  EXPECT_OK(gpuopt_copula_log_likelihood(model, points, &options.batch, &loglik));
  const double count = gpuopt_copula_parameter_count(model), tolerance = 1e-9 * (1 + fabs(loglik));
  ck_assert_int_eq(figures.observations, shape[0]);
  ck_assert_double_eq_tol(figures.loglik, loglik, tolerance);
  ck_assert_double_eq_tol(figures.aic, 2 * count - 2 * loglik, 2 * tolerance);
  ck_assert_double_eq_tol(figures.bic, log((double)shape[0]) * count - 2 * loglik, 2 * tolerance);
  return model;
}

static gpuopt_fit_figures figures_of(const gpuopt_array *points, gpuopt_fit_options options) {
  gpuopt_copula *model = fitted(points, options);
  const gpuopt_fit_figures figures = gpuopt_copula_figures(model);
  gpuopt_copula_release(model);
  return figures;
}

static gpuopt_pair pair_of(const gpuopt_array *points, gpuopt_fit_options options) {
  gpuopt_copula *model = fitted(points, options);
  const gpuopt_pair pair = *gpuopt_copula_pair(model);
  gpuopt_copula_release(model);
  return pair;
}

static double loglik_of(gpuopt_pair pair, const gpuopt_array *points) {
  gpuopt_copula *model;
  double loglik;
  EXPECT_OK(gpuopt_copula_new_pair(fixture.ctx, &pair, NULL, &model));
  EXPECT_OK(gpuopt_copula_log_likelihood(model, points, NULL, &loglik));
  gpuopt_copula_release(model);
  return loglik;
}

static double tau_of(gpuopt_pair pair) {
  gpuopt_dependence dependence;
  EXPECT_OK(gpuopt_pair_dependence(fixture.ctx, &pair, &dependence));
  return dependence.tau;
}

/* Pairs */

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

/* Vines */

/* Neither a star nor a path, and weaker from tree to tree. */
static const gpuopt_vine_edge five[] = {
    {0, 0, 2, PAIR(CLAYTON, 90, 4)},  {0, 2, 1, PAIR(TAWN, 0, 0.75, 1, 5)},
    {0, 3, 2, PAIR(FRANK, 0, 10)},    {0, 3, 4, PAIR(GUMBEL, 180, 3)},
    {1, 1, 0, PAIR(FRANK, 0, 2)},     {1, 1, 3, PAIR(CLAYTON, 270, 0.5)},
    {1, 4, 2, PAIR(CLAYTON, 90, 0.6)}};

static const gpuopt_vine_edge *find_edge(const gpuopt_copula *model, int tree, int first, int second) {
  int count;
  const gpuopt_vine_edge *edges = gpuopt_vine_edges(model, &count);
  for (const gpuopt_vine_edge *edge = edges; edge < edges + count; edge++)
    if (edge->tree == tree && ((edge->first == first && edge->second == second) ||
                               (edge->first == second && edge->second == first)))
      return edge;
  return NULL;
}

static int edge_count(const gpuopt_copula *model) {
  int count;
  gpuopt_vine_edges(model, &count);
  return count;
}

START_TEST(a_sample_gives_back_its_vine) {
  gpuopt_array *points = sample_of(5, COUNT(five), five, 2000);
  EXPECT_OK(gpuopt_array_set_labels(points, 1, (const char *[]){"a", "b", "c", "d", "e"}));
  gpuopt_fit_options options = options_for(0, GPUOPT_CRITERION_MBICV);
  options.truncation = GPUOPT_TRUNCATE_BY_CRITERION;
  options.psi0 = 0.5;
  gpuopt_copula *model = fitted(points, options);
  ck_assert_int_eq(edge_count(model), COUNT(five));
  double sum = 0;
  for (int i = 0; i < COUNT(five); i++) {
    const gpuopt_vine_edge *edge = find_edge(model, five[i].tree, five[i].first, five[i].second);
    ck_assert_ptr_nonnull(edge);
    ck_assert_int_eq(edge->pair.family, five[i].pair.family);
    ck_assert_double_eq_tol(tau_of(edge->pair), tau_of(five[i].pair), 0.04); /* 3 standard errors */
    sum += gpuopt_vine_edge_loglik(model, i);
  }
  const gpuopt_fit_figures figures = gpuopt_copula_figures(model);
  const double log_prior = 4 * log(0.5) + 3 * log(0.25) + 2 * log(1 - 0.125) + log(1 - 0.0625);
  ck_assert_double_eq_tol(sum, figures.loglik, 1e-8);
  ck_assert_double_eq_tol(figures.mbicv, figures.bic - 2 * log_prior, 1e-8);
  ck_assert_str_eq(gpuopt_copula_names(model)[3], "d");
  gpuopt_copula_release(model);
  gpuopt_array_release(points);
}
END_TEST

START_TEST(truncation_and_threshold_leave_independence) {
  gpuopt_array *points = sample_of(5, COUNT(five), five, 500);
  gpuopt_fit_options options = options_for(BIT(FRANK), GPUOPT_CRITERION_LOGLIK);
  const int counts[] = {0, 4, 7, 9, 10, 10};
  for (options.truncation = 0; options.truncation < COUNT(counts); options.truncation++) {
    gpuopt_copula *model = fitted(points, options);
    ck_assert_int_eq(gpuopt_copula_parameter_count(model), counts[options.truncation]);
    gpuopt_copula_release(model);
  }
  options.threshold = 0.45;
  gpuopt_copula *model = fitted(points, options);
  ck_assert_int_eq(edge_count(model), 10);
  ck_assert_int_eq(gpuopt_copula_parameter_count(model), 4);
  gpuopt_copula_release(model);
  gpuopt_array_release(points);
}
END_TEST

/* The greatest weight of a first tree of the shape, over every set of four of the ten links. */
static double heaviest_tree(gpuopt_vine_shape shape, const double *taus) {
  double most = 0;
  for (int set = 0; set < 1 << 10; set++) {
    int degrees[5] = {0}, reached = 1, links = 0, degree = 0;
    double weight = 0;
    for (int pass = 0; pass < 4; pass++)
      for (int j = 1, link = 0; j < 5; j++)
        for (int i = 0; i < j; i++) {
          if (!(set >> link++ & 1)) continue;
          if (reached & (1 << i | 1 << j)) reached |= 1 << i | 1 << j;
          if (pass > 0) continue;
          links++, degrees[i]++, degrees[j]++;
          weight += fabs(taus[5 * i + j]);
        }
    for (int i = 0; i < 5; i++) degree = degrees[i] > degree ? degrees[i] : degree;
    if (links == 4 && reached == 31 && (shape == GPUOPT_VINE_R || degree == (shape == GPUOPT_VINE_C ? 4 : 2)))
      most = fmax(most, weight);
  }
  return most;
}

START_TEST(the_first_tree_is_the_heaviest_of_its_shape) {
  gpuopt_array *points = sample_of(5, COUNT(five), five, 200), *matrix;
  gpuopt_fit_options options = gpuopt_fit_defaults();
  options.structure = _i;
  gpuopt_copula *model = fitted(points, options);
  double taus[25], weight = 0;
  EXPECT_OK(gpuopt_copula_kendall_tau(points, &matrix));
  EXPECT_OK(gpuopt_array_read(matrix, 0, 25, taus));
  int count;
  const gpuopt_vine_edge *edges = gpuopt_vine_edges(model, &count);
  ck_assert_int_eq(count, 10);
  for (int i = 0; i < 4; i++) weight += fabs(taus[5 * edges[i].first + edges[i].second]);
  ck_assert_double_eq_tol(weight, heaviest_tree(_i, taus), 1e-12);
  gpuopt_array_release(matrix);
  gpuopt_copula_release(model);
  gpuopt_array_release(points);
}
END_TEST

/* More edges than are searched at once, along a path that is not the order of the columns. */
START_TEST(a_long_path_is_found) {
  enum { LENGTH = 300 };
  gpuopt_vine_edge path[LENGTH - 1];
  for (int i = 0; i < LENGTH - 1; i++)
    path[i] = (gpuopt_vine_edge){0, 7 * i % LENGTH, 7 * (i + 1) % LENGTH, PAIR(GAUSSIAN, 0, 0.8)};
  gpuopt_array *points = sample_of(LENGTH, LENGTH - 1, path, 250);
  gpuopt_fit_options options = options_for(BIT(GAUSSIAN), GPUOPT_CRITERION_AIC);
  options.structure = GPUOPT_VINE_D;
  options.truncation = 1;
  gpuopt_copula *model = fitted(points, options);
  for (int i = 0; i < LENGTH - 1; i++) {
    const gpuopt_vine_edge *edge = find_edge(model, 0, path[i].first, path[i].second);
    ck_assert_ptr_nonnull(edge);
    ck_assert_double_eq_tol(edge->pair.parameters[0], 0.8, 0.1); /* 5 standard errors */
  }
  gpuopt_copula_release(model);
  gpuopt_array_release(points);
}
END_TEST

/* Each row comes with its three turns, so the four pairs of neighbouring columns have one tau. */
START_TEST(tied_taus_give_one_vine_on_any_threads) {
  enum { BASE = 150, ROWS = 4 * BASE };
  double base[5 * BASE], values[4 * ROWS];
  gpuopt_array *points = sample_of(5, COUNT(five), five, BASE);
  EXPECT_OK(gpuopt_array_read(points, 0, COUNT(base), base));
  gpuopt_array_release(points);
  for (int i = 0; i < 4 * ROWS; i++)
    values[i] = base[(1 + (i / ROWS + i % ROWS / BASE) % 4) * BASE + i % BASE];
  gpuopt_vine_edge edges[2][6];
  for (int run = 0; run < 2; run++) {
    fixture_restart(&(gpuopt_context_options){.threads = 1 + 2 * run}, NULL);
    points = matrix_of(ROWS, 4, values);
    gpuopt_fit_options options = options_for(BIT(STUDENT) | BIT(BB1), GPUOPT_CRITERION_AIC);
    options.structure = _i;
    gpuopt_copula *model = fitted(points, options);
    int count;
    memcpy(edges[run], gpuopt_vine_edges(model, &count), sizeof edges[run]);
    ck_assert_ptr_nonnull(find_edge(model, 0, 0, 1));
    gpuopt_copula_release(model);
    gpuopt_array_release(points);
  }
  for (int i = 0; i < 6; i++) {
    const gpuopt_vine_edge *a = &edges[0][i], *b = &edges[1][i];
    ck_assert(a->first == b->first && a->second == b->second && a->pair.family == b->pair.family);
    for (int k = 0; k < 2; k++) ck_assert_double_eq(a->pair.parameters[k], b->pair.parameters[k]);
  }
}
END_TEST

/* Awkward data and failures */

START_TEST(copied_columns_give_a_finite_fit_and_one_warning) {
  enum { ROWS = 40 };
  double values[4][ROWS];
  for (int i = 0; i < ROWS; i++) {
    values[0][i] = values[1][i] = i / (ROWS - 1.0); /* with exact 0 and 1 */
    values[2][i] = 1 - values[0][i];
    values[3][i] = (7 * i % ROWS + 0.5) / ROWS;
  }
  gpuopt_array *points = matrix_of(ROWS, 4, values[0]);
  gpuopt_fit_options options = gpuopt_fit_defaults();
  options.method = _i;
  options.batch.clip_eps = _i == GPUOPT_FIT_MLE ? 1e-300 : 1e-3;
  ck_assert_double_gt(figures_of(points, options).loglik, 100);
  ck_assert_int_eq(fixture.warnings, 1);
  ck_assert_ptr_nonnull(strstr(fixture.last_warning, "bound"));
  for (int family = 1; family <= (_i == GPUOPT_FIT_MLE ? GPUOPT_FAMILY_TAWN : GPUOPT_FAMILY_JOE); family++) {
    options.families = 1U << family;
    ck_assert_double_finite(figures_of(points, options).loglik);
  }
  gpuopt_array_release(points);
}
END_TEST

START_TEST(every_strong_bound_brings_a_warning) {
  const gpuopt_pair beyond[] = {
      PAIR(GAUSSIAN, 0, -0.999999), PAIR(STUDENT, 0, 0.1, 0.8),  PAIR(CLAYTON, 90, 60),
      PAIR(GUMBEL, 0, 90),          PAIR(FRANK, 0, -60),         PAIR(JOE, 180, 60),
      PAIR(BB1, 0, 1, 14),          PAIR(BB6, 0, 12, 16),        PAIR(BB7, 0, 12, 60),
      PAIR(BB8, 0, 20, 0.9),        PAIR(TAWN, 0, 0.5, 0.6, 300)};
  gpuopt_array *points = pair_sample(beyond[_i], 300);
  figures_of(points, options_for(1U << beyond[_i].family, GPUOPT_CRITERION_AIC));
  ck_assert_int_eq(fixture.warnings, 1);
  ck_assert_ptr_nonnull(strstr(fixture.last_warning, "to the bound"));
  gpuopt_array_release(points);
}
END_TEST

/* Five levels, a third of the rows at one value, and squares. */
START_TEST(tied_and_uneven_margins_bring_one_warning) {
  enum { ROWS = 3000 };
  static double values[3][ROWS];
  gpuopt_array *points = matrix_of(ROWS, 3, NULL);
  EXPECT_OK(gpuopt_array_read(points, 0, 3 * (int64_t)ROWS, values[0]));
  gpuopt_array_release(points);
  for (int j = 1; j < 3; j++)
    for (double *u = values[j]; u < values[j] + ROWS; u++)
      *u = _i == 0 ? (floor(5 * *u) + 0.5) / 5 : _i == 2 ? *u * *u : *u < 1.0 / 3 ? 1.0 / 6 : *u;
  points = matrix_of(ROWS, 3, values[0]);
  EXPECT_OK(gpuopt_array_set_labels(points, 1, (const char *[]){"a", "b", "c"}));
  figures_of(points, options_for(BIT(FRANK), GPUOPT_CRITERION_AIC));
  ck_assert_int_eq(fixture.warnings, 1);
  ck_assert_ptr_nonnull(
      strstr(fixture.last_warning, _i < 2 ? "2 (b) is heavily tied" : "2 (b) is far from uniform"));
  gpuopt_array_release(points);
}
END_TEST

START_TEST(uniform_margins_and_ranks_bring_no_warning) {
  for (int64_t rows = 3; rows < 5000; rows += 1 + rows / 2) {
    gpuopt_array *points = matrix_of(rows, 20, NULL), *ranks;
    gpuopt_fit_options options = gpuopt_fit_defaults();
    options.truncation = 0;
    EXPECT_OK(gpuopt_copula_pseudo_obs(points, NULL, &ranks));
    figures_of(points, options);
    figures_of(ranks, options);
    gpuopt_array_release(ranks);
    gpuopt_array_release(points);
  }
  ck_assert_int_eq(fixture.warnings, 0);
}
END_TEST

START_TEST(fewer_rows_than_parameters_give_a_finite_fit) {
  gpuopt_array *points = matrix_of(3 + _i, 6, NULL);
  ck_assert_double_finite(figures_of(points, options_for(0, GPUOPT_CRITERION_LOGLIK)).loglik);
  gpuopt_array_release(points);
}
END_TEST

static void expect_refusal(int rows, int columns, const double *values, gpuopt_fit_options options,
                           const char *text) {
  gpuopt_array *points = matrix_of(rows, columns, values);
  gpuopt_copula *model;
  EXPECT_FAILURE(gpuopt_copula_fit_vine(points, &options, &model), GPUOPT_INVALID, text);
  ck_assert_ptr_null(model);
  gpuopt_array_release(points);
}

#define EXPECT_BAD_OPTION(setting, text)                                                                     \
  do {                                                                                                       \
    gpuopt_fit_options options = gpuopt_fit_defaults();                                                      \
    options.setting;                                                                                         \
    expect_refusal(9, 3, NULL, options, text);                                                               \
  } while (0)

START_TEST(bad_input_is_refused) {
  gpuopt_fit_options usual = gpuopt_fit_defaults();
  for (int rows = 0; rows < 3; rows++) expect_refusal(rows, 2, NULL, usual, "at least 3");
  expect_refusal(5, 1, NULL, usual, "at least 2");
  expect_refusal(3, 2, (double[]){0.1, 0.2, 0.3, 0.5, 0.5, 0.5}, usual, "column 2 is constant");
  expect_refusal(3, 2, (double[]){0, 1e-20, 1e-30, 0.1, 0.2, 0.3}, usual, "column 1 is constant");
  expect_refusal(3, 2, (double[]){0.1, 0.2, 0.3, 0.5, NAN, 0.6}, usual, "NaN");
  expect_refusal(3, 2, (double[]){0.1, 0.2, 0.3, 0.5, 17, 0.6}, usual, "pseudo_obs");
  EXPECT_BAD_OPTION(families = 1U << 12, "families");
  EXPECT_BAD_OPTION(method = 2, "method");
  EXPECT_BAD_OPTION(criterion = 4, "criterion");
  EXPECT_BAD_OPTION(structure = 3, "structure");
  EXPECT_BAD_OPTION(psi0 = 1, "psi0");
  EXPECT_BAD_OPTION(truncation = -3, "truncation");
  EXPECT_BAD_OPTION(threshold = NAN, "threshold");
  EXPECT_BAD_OPTION(batch.clip_eps = 0.5, "clip_eps");
  EXPECT_BAD_OPTION(batch.exec = "abacus", "abacus");
  usual.method = GPUOPT_FIT_ITAU;
  usual.families = BIT(GUMBEL) | BIT(BB7);
  expect_refusal(9, 3, NULL, usual, "itau cannot fit bb7");
}
END_TEST

static gpuopt_status fit_small(void *points) {
  gpuopt_copula *model;
  const gpuopt_fit_options options = options_for(BIT(GAUSSIAN) | BIT(BB1), GPUOPT_CRITERION_AIC);
  const bool pair = gpuopt_array_shape(points)[1] == 2;
  const gpuopt_status status =
      (pair ? gpuopt_copula_fit_pair : gpuopt_copula_fit_vine)(points, &options, &model);
  gpuopt_copula_release(model);
  return status;
}

START_TEST(any_allocation_may_fail) {
  gpuopt_array *points = matrix_of(12, _i, NULL);
  EXPECT_OK(gpuopt_array_set_labels(points, 1, (const char *[]){"a", "b", "c"}));
  ck_assert_int_gt(fail_each_allocation(fit_small, points), 15);
  gpuopt_array_release(points);
}
END_TEST

START_TEST(a_forced_gpu_may_fail_at_any_time) {
  gpuopt_status status = GPUOPT_DEVICE;
  for (int64_t operations = 0; status != GPUOPT_OK; operations++) {
    fixture_restart(NULL, &mock_gpu);
    gpuopt_array *points = matrix_of(12, 3, NULL);
    EXPECT_OK(gpuopt_context_set_exec(fixture.ctx, "cuda"));
    mock_gpu_fail_after(mock_gpu_open(fixture.ctx), operations);
    status = fit_small(points);
    ck_assert(status == GPUOPT_DEVICE || (status == GPUOPT_OK && operations > 20));
    gpuopt_array_release(points);
  }
}
END_TEST

START_TEST(the_cpu_takes_over_from_a_failing_gpu) {
  fixture_restart(NULL, &mock_gpu);
  gpuopt_array *points = matrix_of(400, 20, NULL);
  gpuopt_fit_options options = options_for(0, GPUOPT_CRITERION_AIC);
  options.threshold = 0.075; /* the job is large enough for a GPU, yet few of its edges are fitted */
  options.batch.exec = "cpu";
  const double loglik = figures_of(points, options).loglik;
  ck_assert_double_gt(loglik, 0);
  options.batch.exec = "auto";
  gpuopt_device *gpu = mock_gpu_open(fixture.ctx);
  mock_gpu_fail_after(gpu, 100);
  ck_assert_double_eq(figures_of(points, options).loglik, loglik);
  ck_assert(mock_gpu_has_failed(gpu));
  ck_assert_int_eq(fixture.warnings, 1);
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
  tcase_add_test(tests, a_sample_gives_back_its_vine);
  tcase_add_test(tests, truncation_and_threshold_leave_independence);
  tcase_add_loop_test(tests, the_first_tree_is_the_heaviest_of_its_shape, GPUOPT_VINE_R, GPUOPT_VINE_D + 1);
  tcase_add_test(tests, a_long_path_is_found);
  tcase_add_loop_test(tests, tied_taus_give_one_vine_on_any_threads, GPUOPT_VINE_R, GPUOPT_VINE_D + 1);
  tcase_add_loop_test(tests, copied_columns_give_a_finite_fit_and_one_warning, GPUOPT_FIT_MLE,
                      GPUOPT_FIT_ITAU + 1);
  tcase_add_loop_test(tests, every_strong_bound_brings_a_warning, 0, GPUOPT_FAMILY_TAWN);
  tcase_add_loop_test(tests, tied_and_uneven_margins_bring_one_warning, 0, 3);
  tcase_add_test(tests, uniform_margins_and_ranks_bring_no_warning);
  tcase_add_loop_test(tests, fewer_rows_than_parameters_give_a_finite_fit, 0, 3);
  tcase_add_test(tests, bad_input_is_refused);
  tcase_add_loop_test(tests, any_allocation_may_fail, 2, 4);
  tcase_add_test(tests, a_forced_gpu_may_fail_at_any_time);
  tcase_add_test(tests, the_cpu_takes_over_from_a_failing_gpu);
}
