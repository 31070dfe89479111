/* Pair and vine models: their structure, and the steps that their functions become. */
#include "copula/family.h"
#include "copula/steps.h"
#include "copula/vine.h"
#include "core/memory.h"
#include "support/vines.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 11 }; /* no multiple of the lanes */

static gpuopt_pair gaussian(double rho) { return (gpuopt_pair){GPUOPT_FAMILY_GAUSSIAN, 0, {rho}}; }
static double normal_cdf(long double z) { return (double)(erfcl(-z / sqrtl(2)) / 2); }

/* Gaussian vines are multivariate normal. */

typedef struct normal {
  int dimension;
  long double covariance[VINE_MOST][VINE_MOST], residuals[VINE_MOST];
} normal;

static void condition_on(normal *law, int variable) {
  const normal old = *law;
  for (int i = 0; i < law->dimension; i++) {
    const long double slope = old.covariance[i][variable] / old.covariance[variable][variable];
    law->residuals[i] -= slope * old.residuals[variable];
    for (int j = 0; j < law->dimension; j++) law->covariance[i][j] -= slope * old.covariance[variable][j];
  }
}

/* An edge's parameter is a partial correlation. */
static normal normal_of(const vine_sketch *sketch) {
  normal law = {.dimension = sketch->dimension};
  for (int i = 0; i < law.dimension; i++) law.covariance[i][i] = 1;
  for (int e = 0; e < sketch->count; e++) {
    const int a = sketch->edges[e].first, b = sketch->edges[e].second;
    normal given = law;
    for (int i = 0; i < law.dimension; i++)
      if (sketch->given[e] >> i & 1) condition_on(&given, i);
    law.covariance[a][b] = law.covariance[b][a] =
        sketch->edges[e].pair.parameters[0] * sqrtl(given.covariance[a][a] * given.covariance[b][b]) -
        given.covariance[a][b];
  }
  return law;
}

/* The sketch is complete, and independence from tree `trees` on. */
static void expect_normal(vine_sketch sketch, int trees, double tolerance) {
  const int dimension = sketch.dimension;
  const normal whole = normal_of(&sketch);
  while (sketch.count > 0 && sketch.edges[sketch.count - 1].tree >= trees) sketch.count--;
  gpuopt_copula *model = make_vine(&sketch);
  double points[ROWS * VINE_MOST], transformed[ROWS * VINE_MOST], log_pdfs[ROWS] = {0};
  uint64_t state = 0;
  for (int row = 0; row < ROWS; row++) {
    normal law = whole;
    for (int i = 0; i < dimension; i++) {
      law.residuals[i] = draw_below(&state, 5000) / 1000.0 - 2.5;
      points[row + ROWS * i] = normal_cdf(law.residuals[i]);
      log_pdfs[row] += (double)(law.residuals[i] * law.residuals[i] / 2);
    }
    for (int column = dimension - 1; column >= 0; column--) {
      const int i = gpuopt_vine_order(model)[column];
      const long double z = law.residuals[i] / sqrtl(law.covariance[i][i]);
      transformed[row + ROWS * i] = normal_cdf(z);
      log_pdfs[row] -= (double)((z * z + logl(law.covariance[i][i])) / 2);
      condition_on(&law, i);
    }
  }
  double *values = evaluate_copula(model, GPUOPT_COPULA_LOG_PDF, ROWS, points);
  expect_all_near(ROWS, values, log_pdfs, tolerance);
  free(values);
  values = evaluate_copula(model, GPUOPT_COPULA_ROSENBLATT, ROWS, points);
  expect_all_near(ROWS * dimension, values, transformed, tolerance);
  free(values);
  gpuopt_copula_release(model);
}

START_TEST(gaussian_vines_match_the_closed_form) {
  uint64_t state = 0;
  for (int dimension = 1; dimension <= 9; dimension++)
    for (int trees = 0; trees < dimension; trees++) {
      vine_sketch sketch = random_vine(state, dimension, dimension);
      for (int e = 0; e < sketch.count; e++) {
        const bool independent = sketch.edges[e].tree >= trees || draw_below(&state, 4) == 0;
        sketch.edges[e].pair =
            independent ? (gpuopt_pair){0} : gaussian(draw_below(&state, 120) / 100.0 - 0.6);
      }
      expect_normal(sketch, trees, 1e-11);
    }
}
END_TEST

/* Log-densities reach -1e9, and conditional probabilities exp(-1e9). The closed form loses 9 of its 19
 * digits. */
START_TEST(strong_dependence_in_every_tree_matches_it_too) {
  for (uint64_t seed = 0; seed < 5; seed++) {
    vine_sketch sketch = random_vine(seed, 6, 5);
    for (int e = 0; e < sketch.count; e++) sketch.edges[e].pair = gaussian(0.99);
    expect_normal(sketch, 5, 1e-8);
  }
}
END_TEST

START_TEST(an_unlikely_point_has_a_finite_log_density) {
  vine_sketch sketch = {.dimension = 10, .count = 9};
  double point[10];
  for (int i = 0; i < 9; i++) sketch.edges[i] = (gpuopt_vine_edge){0, i, i + 1, gaussian(0.99)};
  for (int i = 0; i < 10; i++) point[i] = i % 2 ? 0.9 : 0.1;
  gpuopt_copula *model = make_vine(&sketch);
  double *log_pdf = evaluate_copula(model, GPUOPT_COPULA_LOG_PDF, 1, point);
  ck_assert_double_eq_tol(*log_pdf, -1445.72894, 5e-6);
  free(log_pdf);
  gpuopt_copula_release(model);
}
END_TEST

/* Mixed families */

/* The definition of a vine's density, from pair models: each variable's cdf is kept by its set of variables.
 */
static double log_pdf_by_definition(const vine_sketch *sketch, const double *point, size_t stride) {
  double(*cdfs)[VINE_MOST] = calloc((size_t)1 << sketch->dimension, sizeof *cdfs), sum = 0;
  ck_assert_ptr_nonnull(cdfs);
  for (int i = 0; i < sketch->dimension; i++) cdfs[0][i] = point[i * stride];
  for (int e = 0; e < sketch->count; e++) {
    const int a = sketch->edges[e].first, b = sketch->edges[e].second;
    const unsigned given = sketch->given[e];
    gpuopt_copula *pair;
    EXPECT_OK(gpuopt_copula_new_pair(fixture.ctx, &sketch->edges[e].pair, NULL, &pair));
    const double u[2] = {cdfs[given][a], cdfs[given][b]};
    double *values[3] = {evaluate_copula(pair, GPUOPT_COPULA_LOG_PDF, 1, u),
                         evaluate_copula(pair, GPUOPT_COPULA_HFUNC1, 1, u),
                         evaluate_copula(pair, GPUOPT_COPULA_HFUNC2, 1, u)};
    sum += *values[0];
    cdfs[given | 1U << a][b] = *values[1];
    cdfs[given | 1U << b][a] = *values[2];
    for (int i = 0; i < 3; i++) free(values[i]);
    gpuopt_copula_release(pair);
  }
  free(cdfs);
  return sum;
}

static void expect_given(const gpuopt_copula *model, const vine_sketch *sketch) {
  int count;
  const gpuopt_vine_edge *edges = gpuopt_vine_edges(model, &count);
  ck_assert_int_eq(count, sketch->count);
  for (int e = 0; e < count; e++) {
    int given[VINE_MOST], match = 0;
    unsigned set = 0;
    gpuopt_vine_edge_given(model, e, given);
    for (int i = 0; i < edges[e].tree; i++) set |= 1U << given[i];
    while (sketch->edges[match].first != edges[e].first || sketch->edges[match].second != edges[e].second)
      match++;
    ck_assert(edges[e].tree == sketch->edges[e].tree && set == sketch->given[match]);
  }
}

/* A sample is the inverse transform of the seed's uniform numbers, which a vine without trees gives. */
START_TEST(random_vines_follow_their_definition) {
  for (int seed = 0; seed < 24; seed++) {
    const int dimension = 2 + seed % (VINE_MOST - 1);
    const vine_sketch sketch = random_vine((uint64_t)seed, dimension, seed % 3 ? dimension : 1 + seed / 6);
    gpuopt_copula *model = make_vine(&sketch), *bare = make_vine(&(vine_sketch){.dimension = dimension});
    expect_given(model, &sketch);
    double *points = sample_copula(model, ROWS, 7), *uniform = sample_copula(bare, ROWS, 7);
    double *values[4] = {evaluate_copula(model, GPUOPT_COPULA_ROSENBLATT, ROWS, points),
                         evaluate_copula(model, GPUOPT_COPULA_INVERSE_ROSENBLATT, ROWS, uniform),
                         evaluate_copula(model, GPUOPT_COPULA_LOG_PDF, ROWS, points),
                         evaluate_copula(model, GPUOPT_COPULA_PDF, ROWS, points)};
    expect_all_near(ROWS * dimension, values[0], uniform, 1e-10);
    expect_all_near(ROWS * dimension, values[1], points, 1e-14);
    const double log_pdf = log_pdf_by_definition(&sketch, points + ROWS - 1, ROWS);
    expect_all_near(1, values[2] + ROWS - 1, &log_pdf, 1e-10);
    expect_all_near(1, values[3] + ROWS - 1, &(double){exp(log_pdf)}, 1e-9);
    for (int i = 0; i < 4; i++) free(values[i]);
    free(points);
    free(uniform);
    gpuopt_copula_release(model);
    gpuopt_copula_release(bare);
  }
}
END_TEST

static void expect_function(const gpuopt_copula *model, gpuopt_copula_function function, double u1, double u2,
                            int count, const double *expected) {
  double *values = evaluate_copula(model, function, 1, (double[]){u1, u2});
  expect_all_near(count, values, expected, 1e-13);
  free(values);
}

/* Turned by 90 degrees, Clayton's cdf at theta 1 is v - C(1 - u, v), with C(x, y) = x y / (x + y - x y). */
START_TEST(a_pair_has_every_function) {
  gpuopt_copula *model;
  EXPECT_OK(
      gpuopt_copula_new_pair(fixture.ctx, &(gpuopt_pair){GPUOPT_FAMILY_CLAYTON, 90, {1, NAN}}, NULL, &model));
  const double u = 0.3, v = 0.2, x = 1 - u, s = x + v - x * v;
  const double pdf = 2 * x * v / (s * s * s), h1 = v * v / (s * s), h2 = 1 - x * x / (s * s);
  expect_function(model, GPUOPT_COPULA_LOG_PDF, u, v, 1, &(double){log(pdf)});
  expect_function(model, GPUOPT_COPULA_PDF, u, v, 1, &pdf);
  expect_function(model, GPUOPT_COPULA_CDF, u, v, 1, &(double){v - x * v / s});
  expect_function(model, GPUOPT_COPULA_HFUNC1, u, v, 1, &h1);
  expect_function(model, GPUOPT_COPULA_HFUNC2, u, v, 1, &h2);
  expect_function(model, GPUOPT_COPULA_HINV1, u, h1, 1, &v);
  expect_function(model, GPUOPT_COPULA_HINV2, h2, v, 1, &u);
  expect_function(model, GPUOPT_COPULA_ROSENBLATT, u, v, 2, (double[]){u, h1});
  expect_function(model, GPUOPT_COPULA_INVERSE_ROSENBLATT, u, h1, 2, (double[]){u, v});
  ck_assert(gpuopt_copula_pair(model)->parameters[1] == 0 && !gpuopt_vine_order(model));
  gpuopt_copula_release(model);
}
END_TEST

/* Structure */

/* A C-vine with these roots, or a D-vine along this path. */
static gpuopt_copula *make_classic(bool c_vine, int dimension, int trees, const int *sequence,
                                   gpuopt_pair pair) {
  gpuopt_vine_edge *edges = calloc((size_t)dimension * trees, sizeof *edges);
  ck_assert_ptr_nonnull(edges);
  int count = 0;
  for (int tree = 0; tree < trees; tree++)
    for (int i = tree + 1; i < dimension; i++)
      edges[count++] = (gpuopt_vine_edge){tree, sequence[c_vine ? tree : i - tree - 1], sequence[i], pair};
  gpuopt_copula *model;
  EXPECT_OK(gpuopt_copula_new_vine(fixture.ctx, dimension, count, edges, NULL, &model));
  free(edges);
  return model;
}

static void expect_natural_order(bool c_vine, int dimension, int trees, const int *sequence) {
  gpuopt_copula *model = make_classic(c_vine, dimension, trees, sequence, gaussian(0.1));
  int wrong = 0;
  for (int i = 0; i < dimension; i++) wrong += gpuopt_vine_order(model)[dimension - 1 - i] != sequence[i];
  ck_assert_int_eq(wrong, 0);
  gpuopt_copula_release(model);
}

START_TEST(classic_vines_have_their_natural_order) {
  int numbers[GPUOPT_COPULA_MAX_DIMENSION];
  for (int i = 0; i < GPUOPT_COPULA_MAX_DIMENSION; i++) numbers[i] = i;
  for (int c_vine = 0; c_vine < 2; c_vine++) {
    for (int dimension = 2; dimension < 6; dimension++)
      expect_natural_order(c_vine, dimension, dimension - 1, numbers);
    expect_natural_order(c_vine, 6, 5, (int[]){2, 5, 0, 4, 1, 3});
    expect_natural_order(c_vine, 6, 2, (int[]){2, 5, 0, 1, 3, 4});
    expect_natural_order(c_vine, GPUOPT_COPULA_MAX_DIMENSION, 20, numbers);
  }
}
END_TEST

static void expect_plan(const gpuopt_copula *model, gpuopt_copula_function function, int pair_steps,
                        int outputs, int most_places) {
  gpuopt_plan plan = {0};
  EXPECT_OK(model->plan(model, function, "test", &plan));
  const gpuopt_steps *head = plan.data;
  const gpuopt_step *steps = (const gpuopt_step *)(head + 1);
  for (int64_t i = 0; i < head->count; i++) {
    if (steps[i].in[1] == GPUOPT_NOWHERE) continue;
    pair_steps--;
    outputs -= (steps[i].out[0] != GPUOPT_NOWHERE) + (steps[i].out[1] != GPUOPT_NOWHERE);
  }
  ck_assert_int_eq(pair_steps, 0);
  ck_assert_int_eq(outputs, 0);
  ck_assert_int_le(plan.slots / 2, most_places);
  gpuopt_host_free(fixture.ctx, plan.data);
}

START_TEST(plans_compute_only_what_is_used) {
  const int numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
  gpuopt_copula *model = make_classic(true, 8, 7, numbers, gaussian(0.5));
  expect_plan(model, GPUOPT_COPULA_LOG_PDF, 28, 27, 8);
  expect_plan(model, GPUOPT_COPULA_SAMPLE, 28, 28, 8);
  gpuopt_copula_release(model);
  model = make_classic(false, 8, 1, numbers, gaussian(0.5));
  expect_plan(model, GPUOPT_COPULA_LOG_PDF, 7, 0, 2);
  expect_plan(model, GPUOPT_COPULA_SAMPLE, 7, 7, 2);
  gpuopt_copula_release(model);
  model = make_classic(false, 8, 7, numbers, (gpuopt_pair){0});
  expect_plan(model, GPUOPT_COPULA_LOG_PDF, 0, 0, 0);
  expect_plan(model, GPUOPT_COPULA_SAMPLE, 0, 0, 1);
  gpuopt_copula_release(model);
}
END_TEST

START_TEST(the_prior_counts_every_tree) {
  gpuopt_copula *model = make_classic(false, 4, 2, (int[]){0, 1, 2, 3}, gaussian(0.5));
  ck_assert_double_eq_tol(gpuopt_vine_log_prior(model, 0.9), 3 * log(0.9) + 2 * log(0.81) + log(1 - 0.729),
                          1e-14);
  gpuopt_copula_release(model);
}
END_TEST

START_TEST(what_is_no_vine_is_refused) {
  static const struct {
    int count, edges[5][3];
    const char *message;
  } cases[] = {
      {1, {{0, 0, 4}}, "edge (1, 5) of tree 1: the variables are 1 to 4"},
      {1, {{0, -1, 2}}, "edge (0, 3) of tree 1: the variables"},
      {1, {{0, 2, 2}}, "edge (3, 3) of tree 1: an edge joins two different"},
      {1, {{3, 0, 1}}, "edge (1, 2) of tree 4: the trees of 4 variables are 1 to 3"},
      {2, {{0, 0, 1}, {0, 1, 2}}, "tree 1 has 2 edges, but with 4 variables it needs 3"},
      {4, {{0, 0, 1}, {0, 1, 2}, {0, 2, 3}, {2, 0, 3}}, "tree 2 has 0 edges"},
      {3, {{0, 0, 1}, {0, 1, 2}, {0, 2, 0}}, "edge (3, 1) of tree 1 repeats another or closes a cycle"},
      {5, {{0, 0, 1}, {0, 1, 2}, {0, 2, 3}, {1, 0, 2}, {1, 2, 0}}, "edge (3, 1) of tree 2 repeats"},
      {5,
       {{0, 0, 1}, {0, 1, 2}, {0, 2, 3}, {1, 0, 2}, {1, 0, 3}},
       "edge (1, 4) of tree 2 breaks the proximity"},
      {5,
       {{0, 0, 1}, {0, 1, 2}, {0, 2, 3}, {1, 0, 2}, {1, 2, 3}},
       "edge (3, 4) of tree 2 breaks the proximity"},
      {-1, {{0}}, "there are -1 edges"}};
  gpuopt_copula *model;
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    gpuopt_vine_edge edges[5];
    for (int e = 0; e < 5; e++)
      edges[e] = (gpuopt_vine_edge){cases[i].edges[e][0], cases[i].edges[e][1], cases[i].edges[e][2], {0}};
    EXPECT_FAILURE(gpuopt_copula_new_vine(fixture.ctx, 4, cases[i].count, edges, NULL, &model),
                   GPUOPT_INVALID, cases[i].message);
    ck_assert_ptr_null(model);
  }
  EXPECT_FAILURE(
      gpuopt_copula_new_vine(fixture.ctx, 2, 1, &(gpuopt_vine_edge){0, 1, 0, gaussian(2)}, NULL, &model),
      GPUOPT_INVALID, "copula.vine: edge (2, 1) of tree 1: ");
}
END_TEST

static gpuopt_status build_and_sample(void *user) {
  const vine_sketch *sketch = user;
  gpuopt_copula *model;
  gpuopt_array *points = NULL;
  gpuopt_status status =
      gpuopt_copula_new_vine(fixture.ctx, sketch->dimension, sketch->count, sketch->edges, NULL, &model);
  if (status == GPUOPT_OK) status = gpuopt_copula_sample(model, 3, 1, 0, NULL, &points);
  gpuopt_array_release(points);
  gpuopt_copula_release(model);
  return status;
}

START_TEST(every_allocation_may_fail) {
  vine_sketch sketch = random_vine(1, 4, 3);
  ck_assert_int_gt(fail_each_allocation(build_and_sample, &sketch), 10);
}
END_TEST

/* Summaries */

static void expect_summary(gpuopt_copula *model, const char *expected) {
  char text[1024], start[8];
  ck_assert_uint_eq(gpuopt_copula_summary(model, NULL, 0), gpuopt_copula_summary(model, text, sizeof text));
  ck_assert_str_eq(text, expected);
  ck_assert_uint_eq(gpuopt_copula_summary(model, start, sizeof start), strlen(expected));
  ck_assert(strlen(start) == 7 && strncmp(start, expected, 7) == 0);
  gpuopt_copula_release(model);
}

START_TEST(summaries_are_tables) {
  const vine_sketch sketch = {4, 5,
                              .edges = {{0, 0, 1, {GPUOPT_FAMILY_STUDENT, 0, {0.5, 4.5}}},
                                        {0, 1, 2, {GPUOPT_FAMILY_CLAYTON, 90, {2}}},
                                        {0, 3, 2, {0}},
                                        {1, 0, 2, gaussian(0.99999)},
                                        {1, 1, 3, {GPUOPT_FAMILY_GUMBEL, 0, {1.25}}}}};
  gpuopt_copula *model;
  EXPECT_OK(gpuopt_copula_new_vine(fixture.ctx, 4, 5, sketch.edges, NULL, &model));
  EXPECT_OK(gpuopt_copula_set_names(model, (const char *[]){"Öl", "two\nlines", "", "gold"}));
  gpuopt_model_set_fit(model, 100, 50, -1);
  expect_summary(model,
                 "Vine copula of 4 variables, with 5 parameters\n"
                 "Fitted to 100 observations: log-likelihood 50.00, AIC -90.00, BIC -76.97, mBICV -74.97\n"
                 "tree  variables | given    family    rotation  parameters          tau\n"
                 "   1  Öl, two lines        student             rho 0.5, df 4.5   0.333\n"
                 "   1  two lines, 3         clayton         90  theta 2          -0.500\n"
                 "   1  gold, 3              indep                                 0.000\n"
                 "   2  Öl, 3 | two lines    gaussian            rho 0.99999       0.997\n"
                 "   2  two lines, gold | 3  gumbel           0  theta 1.25        0.200\n"
                 "Tree 3 is independence.");
  expect_summary(make_classic(true, 6, 3, (int[]){0, 1, 2, 3, 4, 5}, (gpuopt_pair){0}),
                 "Vine copula of 6 variables, with 0 parameters\n"
                 "tree  variables | given  family    rotation  parameters     tau\n"
                 "   1  (12 edges are independence, to the end of tree 3)\n"
                 "Trees 4 to 5 are independence.");
  EXPECT_OK(gpuopt_copula_new_pair(fixture.ctx, &sketch.edges[1].pair, NULL, &model));
  expect_summary(model, "Pair copula of 2 variables, with 1 parameter\n"
                        "variables          family    rotation  parameters     tau\n"
                        "1, 2               clayton         90  theta 2     -0.500");
  const gpuopt_multivariate student = {GPUOPT_FAMILY_STUDENT, 2, (double[]){1, -0.25, -0.25, 1}, .df = 4};
  EXPECT_OK(gpuopt_copula_new_multivariate(fixture.ctx, &student, NULL, &model));
  expect_summary(model, "Student copula of 2 variables, with 2 parameters\ndf 4\nCorrelation:\n"
                        "  1  1.000\n"
                        "  2 -0.250  1.000");
  const gpuopt_multivariate gumbel = {GPUOPT_FAMILY_GUMBEL, 5, .theta = 2};
  EXPECT_OK(gpuopt_copula_new_multivariate(fixture.ctx, &gumbel, NULL, &model));
  expect_summary(model, "Gumbel copula of 5 variables, with 1 parameter\ntheta 2, tau 0.500");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, gaussian_vines_match_the_closed_form);
  tcase_add_test(tests, strong_dependence_in_every_tree_matches_it_too);
  tcase_add_test(tests, an_unlikely_point_has_a_finite_log_density);
  tcase_add_test(tests, random_vines_follow_their_definition);
  tcase_add_test(tests, a_pair_has_every_function);
  tcase_add_test(tests, classic_vines_have_their_natural_order);
  tcase_add_test(tests, plans_compute_only_what_is_used);
  tcase_add_test(tests, the_prior_counts_every_tree);
  tcase_add_test(tests, what_is_no_vine_is_refused);
  tcase_add_test(tests, every_allocation_may_fail);
  tcase_add_test(tests, summaries_are_tables);
}
