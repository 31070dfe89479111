/* Selecting vines: against the models that made the data, and against plain searches. */
#include "support/fits.h"

#include <math.h>
#include <string.h>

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

void add_tests(TCase *tests) {
  tcase_add_test(tests, a_sample_gives_back_its_vine);
  tcase_add_test(tests, truncation_and_threshold_leave_independence);
  tcase_add_loop_test(tests, the_first_tree_is_the_heaviest_of_its_shape, GPUOPT_VINE_R, GPUOPT_VINE_D + 1);
  tcase_add_test(tests, a_long_path_is_found);
  tcase_add_loop_test(tests, tied_taus_give_one_vine_on_any_threads, GPUOPT_VINE_R, GPUOPT_VINE_D + 1);
}
