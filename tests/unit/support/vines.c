#include "support/vines.h"

#include "common/philox.h"
#include "copula/family.h"

#include <math.h>

int draw_below(uint64_t *state, int count) {
  return (int)(gpuopt_philox(1, (*state)++, 0).low % (uint64_t)count);
}

static gpuopt_pair random_pair(uint64_t *state) {
  static const double parameters[GPUOPT_FAMILY_COUNT][GPUOPT_MAX_PAIR_PARAMETERS] = {
      {0},   {-0.4},     {0.1 + 0.2, 4.5}, {0.7},      {1.3},      {-2.5},
      {1.4}, {0.3, 1.2}, {1.2, 1.1},       {1.2, 0.4}, {2.5, 0.6}, {0.3, 0.9, 5.0 / 3}};
  const gpuopt_family family = (gpuopt_family)draw_below(state, GPUOPT_FAMILY_COUNT);
  return (gpuopt_pair){family,
                       gpuopt_family_facts_of(family)->rotates ? 90 * draw_below(state, 4) : 0,
                       {parameters[family][0], parameters[family][1], parameters[family][2]}};
}

/* Its variables, and the two nodes of the tree below that it joins. */
typedef struct node {
  unsigned variables, ends;
} node;

/* Grows a spanning tree by random edges that the proximity condition allows. They replace the nodes. */
static void add_tree(vine_sketch *sketch, int tree, node *nodes, uint64_t *state) {
  const int count = sketch->dimension - tree;
  node joined[VINE_MOST];
  unsigned reached = 1U << draw_below(state, count);
  for (int made = 0; made < count - 1;) {
    const int a = draw_below(state, count), b = draw_below(state, count);
    if ((reached >> a & 1) == (reached >> b & 1) || (tree > 0 && !(nodes[a].ends & nodes[b].ends))) continue;
    const unsigned given = nodes[a].variables & nodes[b].variables;
    sketch->given[sketch->count] = given;
    sketch->edges[sketch->count++] =
        (gpuopt_vine_edge){tree, __builtin_ctz(nodes[a].variables ^ given),
                           __builtin_ctz(nodes[b].variables ^ given), random_pair(state)};
    joined[made] = (node){nodes[a].variables | nodes[b].variables, 1U << a | 1U << b};
    reached |= joined[made++].ends;
  }
  for (int i = 0; i < count - 1; i++) nodes[i] = joined[i];
}

vine_sketch random_vine(uint64_t seed, int dimension, int trees) {
  vine_sketch sketch = {.dimension = dimension};
  uint64_t state = seed << 32;
  node nodes[VINE_MOST];
  for (int i = 0; i < VINE_MOST; i++) nodes[i] = (node){1U << i, 0};
  for (int tree = 0; tree < trees && tree < dimension - 1; tree++) add_tree(&sketch, tree, nodes, &state);
  return sketch;
}

gpuopt_copula *make_vine(const vine_sketch *sketch) {
  gpuopt_vine_edge edges[VINE_MOST_EDGES] = {{0}};
  uint64_t state = 0;
  for (int i = 0; i < sketch->count; i++) {
    const int other = draw_below(&state, i + 1);
    edges[i] = edges[other];
    edges[other] = sketch->edges[i];
  }
  gpuopt_copula *model;
  EXPECT_OK(gpuopt_copula_new_vine(fixture.ctx, sketch->dimension, sketch->count, edges, NULL, &model));
  return model;
}

static double *take_values(gpuopt_array *array) {
  double *values = read_values(array);
  gpuopt_array_release(array);
  return values;
}

double *evaluate_copula(const gpuopt_copula *model, gpuopt_copula_function function, int rows,
                        const double *points) {
  gpuopt_array *array = make_array(GPUOPT_F64, rows, gpuopt_copula_dimension(model), points), *result;
  EXPECT_OK(
      gpuopt_copula_evaluate(model, function, array, &(gpuopt_batch_options){.clip_eps = 1e-300}, &result));
  gpuopt_array_release(array);
  return take_values(result);
}

double *sample_copula(const gpuopt_copula *model, int rows, uint64_t seed) {
  gpuopt_array *result;
  EXPECT_OK(gpuopt_copula_sample(model, rows, seed, 0, NULL, &result));
  return take_values(result);
}

void expect_all_near(int count, const double *values, const double *expected, double tolerance) {
  for (int i = 0; i < count; i++)
    if (!(fabs(values[i] - expected[i]) <= tolerance * (1 + fabs(expected[i]))))
      ck_abort_msg("value %d is %.17g, not %.17g", i, values[i], expected[i]);
}
