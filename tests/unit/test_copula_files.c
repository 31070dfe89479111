/* Saving and loading copulas. tests/copula/ checks the files against pyvinecopulib itself. */
#include "copula/vine.h"
#include "support/vines.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ROWS = 5 };

typedef struct path {
  char text[1024];
} path;

static path new_file(const char *text, size_t nbytes) {
  path name = {"copula-XXXXXX"};
  const int descriptor = mkstemp(name.text);
  ck_assert(descriptor >= 0 && write(descriptor, text, nbytes) == (ssize_t)nbytes && close(descriptor) == 0);
  return name;
}

static path kept_file(const char *name) {
  path whole;
  snprintf(whole.text, sizeof whole.text, "%s/%s", GPUOPT_COPULA_FILES, name);
  return whole;
}

static gpuopt_copula *load_kept(const char *name) {
  gpuopt_copula *model;
  EXPECT_OK(gpuopt_copula_load(fixture.ctx, kept_file(name).text, NULL, &model));
  return model;
}

static gpuopt_copula *reload(const gpuopt_copula *model) {
  const path file = new_file("", 0);
  gpuopt_copula *copy;
  EXPECT_OK(gpuopt_copula_save(model, file.text));
  EXPECT_OK(gpuopt_copula_load(fixture.ctx, file.text, NULL, &copy));
  ck_assert_int_eq(remove(file.text), 0);
  return copy;
}

static bool same(double a, double b) { return a == b || (isnan(a) && isnan(b)); }

/* Releases the model. Equal samples show that the structure, the order and every parameter have survived. */
static void expect_round_trip(gpuopt_copula *model) {
  gpuopt_copula *copy = reload(model);
  const int dimension = gpuopt_copula_dimension(model);
  ck_assert(gpuopt_copula_kind_of(copy) == model->kind && gpuopt_copula_dimension(copy) == dimension);
  double *before = sample_copula(model, ROWS, 1), *after = sample_copula(copy, ROWS, 1);
  expect_all_near(ROWS * dimension, after, before, 0);
  const gpuopt_fit_figures old = gpuopt_copula_figures(model), read = gpuopt_copula_figures(copy);
  ck_assert(old.observations == read.observations && same(old.loglik, read.loglik) &&
            same(old.aic, read.aic) && same(old.bic, read.bic) && same(old.mbicv, read.mbicv));
  const char *const *names = gpuopt_copula_names(model);
  ck_assert(!names == !gpuopt_copula_names(copy));
  for (int i = 0; names && i < dimension; i++) ck_assert_str_eq(gpuopt_copula_names(copy)[i], names[i]);
  free(before);
  free(after);
  gpuopt_copula_release(model);
  gpuopt_copula_release(copy);
}

START_TEST(models_survive_exactly) {
  for (int seed = 0; seed < 12; seed++) {
    const vine_sketch sketch = random_vine((uint64_t)seed, 1 + seed, seed % 2 ? seed : seed / 4);
    expect_round_trip(make_vine(&sketch));
  }
  gpuopt_copula *model;
  const gpuopt_pair tawn = {GPUOPT_FAMILY_TAWN, 270, {0.1 + 0.2, 1.0 / 3, M_PI}};
  EXPECT_OK(gpuopt_copula_new_pair(fixture.ctx, &tawn, NULL, &model));
  EXPECT_OK(gpuopt_copula_set_names(model, (const char *[]){"\"a\"\\\n%s", "€ 🙂"}));
  gpuopt_model_set_fit(model, (int64_t)1 << 40, 1.0 / 7, -2);
  expect_round_trip(model);
  const double correlation[] = {1, 1.0 / 3, -0.1, 1.0 / 3, 1, 1e-200, -0.1, 1e-200, 1};
  for (gpuopt_family family = GPUOPT_FAMILY_GAUSSIAN; family <= GPUOPT_FAMILY_FRANK; family++) {
    const gpuopt_multivariate given = {family, 3, correlation, M_E, M_SQRT2};
    EXPECT_OK(gpuopt_copula_new_multivariate(fixture.ctx, &given, NULL, &model));
    gpuopt_model_set_fit(model, 30, -0.1, 0);
    expect_round_trip(model);
  }
  expect_round_trip(load_kept("vine_v1.json"));
  ck_assert_int_eq(fixture.warnings, 0);
}
END_TEST

START_TEST(files_of_version_1_open) {
  gpuopt_copula *model = load_kept("vine_v1.json");
  int count, given;
  const gpuopt_vine_edge *edges = gpuopt_vine_edges(model, &count);
  ck_assert(count == 5 && edges[1].first == 0 && edges[1].second == 3 && edges[1].pair.rotation == 90);
  ck_assert(edges[1].pair.family == GPUOPT_FAMILY_TAWN && edges[1].pair.parameters[1] == 0.9);
  gpuopt_vine_edge_given(model, 3, &given);
  ck_assert(edges[3].tree == 1 && edges[3].first == 1 && edges[3].second == 2 && given == 3);
  ck_assert(memcmp(gpuopt_vine_order(model), (int[]){1, 0, 3, 2}, 4 * sizeof(int)) == 0);
  ck_assert_str_eq(gpuopt_copula_names(model)[3], "Öl");
  const gpuopt_fit_figures figures = gpuopt_copula_figures(model);
  ck_assert(figures.observations == 200 && figures.aic == 16 - 2 * 150.5 && figures.mbicv == -250.25);
  gpuopt_copula *copy = reload(model);
  ck_assert(gpuopt_vine_edge_loglik(copy, 1) == 40.5);
  gpuopt_copula_release(copy);
  gpuopt_copula_release(model);

  model = load_kept("pair_v1.json");
  const gpuopt_pair *pair = gpuopt_copula_pair(model);
  ck_assert(pair->family == GPUOPT_FAMILY_BB1 && pair->rotation == 180 && pair->parameters[1] == 1.5);
  ck_assert(gpuopt_copula_figures(model).loglik == 61.25);
  gpuopt_copula_release(model);

  model = load_kept("multivariate_v1.json");
  const gpuopt_multivariate *student = gpuopt_copula_multivariate(model);
  ck_assert(student->family == GPUOPT_FAMILY_STUDENT && student->df == 4.5 && student->correlation[5] == 0.1);
  gpuopt_copula_release(model);
}
END_TEST

/* A kept file with the first `old` replaced. */
static path edited_file(const char *name, const char *old, const char *replacement) {
  char text[4096] = "", edited[4200];
  FILE *file = fopen(kept_file(name).text, "r");
  ck_assert(file && fread(text, 1, sizeof text - 1, file) > 0 && fclose(file) == 0);
  const char *at = strstr(text, old);
  ck_assert_msg(at, "%s lacks %s", name, old);
  const int length =
      snprintf(edited, sizeof edited, "%.*s%s%s", (int)(at - text), text, replacement, at + strlen(old));
  return new_file(edited, (size_t)length);
}

static void expect_refusal(path file, gpuopt_status status, const char *message) {
  gpuopt_copula *model;
  const gpuopt_status actual = gpuopt_copula_load(fixture.ctx, file.text, NULL, &model);
  ck_assert_int_eq(remove(file.text), 0);
  EXPECT_FAILURE(actual, status, message);
  EXPECT_FAILURE(actual, status, file.text);
  ck_assert_ptr_null(model);
}

START_TEST(bad_files_are_refused_with_the_place) {
  static const char *const cases[][3] = {
      {"\"Tawn\"", "\"TLL\"", "\"pair copulas\".tree0.pc1.fam is \"TLL\", the nonparametric"},
      {"\"Tawn\"", "7", "tree0.pc1.fam is 7; it must be Independence, Gaussian"},
      {"\"rot\": 90", "\"rot\": 45", "tree0.pc1: rotation is 45"},
      {"\"rot\": 90, ", "", "tree0.pc1.rot is missing"},
      {"[0.7, 4.5]", "[1.7, 4.5]", "tree0.pc0: rho is 1.7"},
      {"[0.7, 4.5]", "[0.7]", "tree0.pc0.par.data is a list of 1; it must be a list of 2"},
      {"[0.7, 4.5]", "[0.7, \"4,5\"]", "par.data[1] is \"4,5\"; it must be a number"},
      {"[0.7, 4.5]", "[0.7, 1e999]", "line 12, column"},
      {"\"vt\": [\"c\"", "\"vt\": [\"d\"", "tree0.pc0.vt[0] is \"d\", a discrete variable"},
      {"\"c\", \"c\", \"c\"]", "\"c\", \"c\", \"d\"]", "var_types[3] is \"d\", a discrete variable"},
      {"\"pc2\"", "\"pc1\"", "duplicate object key"},
      {"\"pc2\"", "\"pc7\"", "tree0.pc2 is missing"},
      {"\"tree1\": {", "\"tree2\": {}, \"tree1\": {", "the number of trees is 3, but the structure has 2"},
      {"\"pair copulas\"", "\"pairs\"", "\"pair copulas\" is missing"},
      {"\"d\": 4", "\"d\": 4e9", "structure.array.d is 4000000000; it must be a whole number from 1 to 1000"},
      {"\"t\": 2", "\"t\": 3", "structure.array.data is a list of 2; it must be a list of 3"},
      {"[2, 1, 4, 3]", "[2, 1, 4, 2]", "structure.order has the variable 2 twice"},
      {"[3, 3, 4]", "[3, 2, 4]", "structure.array.data[0][1] is 2; it must be a whole number from 3 to 4"},
      {"[3, 3, 4]", "[2, 3, 4]", "edge (2, 3) of tree 2 breaks the proximity condition"},
      {"\"nobs_\": 200", "\"nobs_\": -1", "nobs_ is -1"},
      {"\"gold\", ", "", "gpuopt.names is a list of 3; it must be a list of 4"},
      {"150.5\n}", "150.5", "the file is incomplete"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    expect_refusal(edited_file("vine_v1.json", cases[i][0], cases[i][1]), GPUOPT_INVALID, cases[i][2]);
  expect_refusal(edited_file("pair_v1.json", "\"version\": 1", "\"version\": 2"), GPUOPT_UNSUPPORTED,
                 "its format is version 2");
  expect_refusal(edited_file("pair_v1.json", "1.5]", "0.5]"), GPUOPT_INVALID, "the pair: delta is 0.5");
  expect_refusal(edited_file("multivariate_v1.json", "[1, 0.5, -0.25]", "[1, 0.5]"), GPUOPT_INVALID,
                 "correlation[0] is a list of 2");
  expect_refusal(edited_file("multivariate_v1.json", "4.5", "-1"), GPUOPT_INVALID, "df is -1");
  expect_refusal(edited_file("multivariate_v1.json", "student", "joe"), GPUOPT_INVALID,
                 "multivariate is \"joe\"; it must be Gaussian, Student, Clayton, Gumbel or Frank");
  expect_refusal(new_file("[1]", 3), GPUOPT_INVALID, "it is no copula");
  char deep[5000];
  expect_refusal(new_file(memset(deep, '[', sizeof deep), sizeof deep), GPUOPT_INVALID, "depth");
  const path huge = new_file("", 0);
  ck_assert_int_eq(truncate(huge.text, (off_t)300 << 20), 0);
  expect_refusal(huge, GPUOPT_IO, "longer than the limit");
}
END_TEST

/* vinecopulib leaves the total of a fit in a model whose last trees it then drops. */
START_TEST(the_edges_correct_a_stale_log_likelihood) {
  const path file = edited_file("vine_v1.json", "\"loglik\": 150.5", "\"loglik\": 170");
  gpuopt_copula *model;
  EXPECT_OK(gpuopt_copula_load(fixture.ctx, file.text, NULL, &model));
  ck_assert(remove(file.text) == 0 && gpuopt_copula_figures(model).loglik == 150.5);
  gpuopt_copula_release(model);
}
END_TEST

START_TEST(a_structure_without_pairs_is_independence) {
  const char *text = "{\"pair copulas\": null, \"structure\": "
                     "{\"array\": {\"d\": 3, \"data\": [[2, 3], [3]], \"t\": 2}, \"order\": [2, 1, 3]}}";
  const path file = new_file(text, strlen(text));
  gpuopt_copula *model;
  EXPECT_OK(gpuopt_copula_load(fixture.ctx, file.text, NULL, &model));
  int count;
  const gpuopt_vine_edge *edges = gpuopt_vine_edges(model, &count);
  ck_assert(remove(file.text) == 0 && count == 3 && edges[2].first == 1 && edges[2].second == 2);
  ck_assert_int_eq(gpuopt_copula_parameter_count(model), 0);
  gpuopt_copula_release(model);
}
END_TEST

START_TEST(saving_warns_of_what_vinecopulib_refuses) {
  gpuopt_copula *model;
  EXPECT_OK(gpuopt_copula_new_pair(fixture.ctx, &(gpuopt_pair){GPUOPT_FAMILY_STUDENT, 0, {0.5, 1.5}}, NULL,
                                   &model));
  expect_round_trip(model);
  ck_assert_int_eq(fixture.warnings, 1);
  ck_assert_ptr_nonnull(strstr(fixture.last_warning, "is 1.5, and it accepts 2 to 50"));
}
END_TEST

/* The first six have an equivalent that vinecopulib evaluates. */
START_TEST(a_limit_is_saved_in_a_simpler_family_or_with_a_warning) {
  static const struct {
    gpuopt_pair pair;
    gpuopt_family saved;
  } cases[] = {{{GPUOPT_FAMILY_FRANK, 0, {0}}, GPUOPT_FAMILY_INDEPENDENCE},
               {{GPUOPT_FAMILY_CLAYTON, 90, {0}}, GPUOPT_FAMILY_INDEPENDENCE},
               {{GPUOPT_FAMILY_BB1, 270, {0, 2}}, GPUOPT_FAMILY_GUMBEL},
               {{GPUOPT_FAMILY_BB7, 180, {2, 0}}, GPUOPT_FAMILY_JOE},
               {{GPUOPT_FAMILY_BB8, 0, {2, 0}}, GPUOPT_FAMILY_INDEPENDENCE},
               {{GPUOPT_FAMILY_TAWN, 0, {0, 0, 2}}, GPUOPT_FAMILY_INDEPENDENCE},
               {{GPUOPT_FAMILY_FRANK, 0, {-1e-17}}, GPUOPT_FAMILY_FRANK},
               {{GPUOPT_FAMILY_BB1, 0, {1e-14, 2}}, GPUOPT_FAMILY_BB1},
               {{GPUOPT_FAMILY_TAWN, 0, {1e-6, 1e-6, 60}}, GPUOPT_FAMILY_TAWN}};
  gpuopt_copula *model;
  EXPECT_OK(gpuopt_copula_new_pair(fixture.ctx, &cases[_i].pair, NULL, &model));
  gpuopt_copula *copy = reload(model);
  ck_assert_int_eq(gpuopt_copula_pair(copy)->family, cases[_i].saved);
  ck_assert_int_eq(fixture.warnings, _i >= 6);
  gpuopt_copula_release(copy);
  expect_round_trip(model);
}
END_TEST

static gpuopt_status load_and_release(void *name) {
  gpuopt_copula *model;
  const gpuopt_status status = gpuopt_copula_load(fixture.ctx, kept_file(name).text, NULL, &model);
  gpuopt_copula_release(model);
  return status;
}

START_TEST(every_allocation_may_fail) {
  ck_assert_int_gt(fail_each_allocation(load_and_release, "vine_v1.json"), 8);
  ck_assert_int_gt(fail_each_allocation(load_and_release, "multivariate_v1.json"), 3);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, models_survive_exactly);
  tcase_add_test(tests, files_of_version_1_open);
  tcase_add_test(tests, bad_files_are_refused_with_the_place);
  tcase_add_test(tests, the_edges_correct_a_stale_log_likelihood);
  tcase_add_test(tests, a_structure_without_pairs_is_independence);
  tcase_add_test(tests, saving_warns_of_what_vinecopulib_refuses);
  tcase_add_loop_test(tests, a_limit_is_saved_in_a_simpler_family_or_with_a_warning, 0, 9);
  tcase_add_test(tests, every_allocation_may_fail);
}
