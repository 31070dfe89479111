/* The nodes of a coarse level, and the patterns that lead there. */
#include "core/memory.h"
#include "solver/amg.h"

#include <math.h>

enum { NONE = -1, PARTS = 8, LEAST_PART_BLOCKS = 1 << 20 };

/* Neighbours in one material have strengths from 0.02 up, and across the edge of void about the root of the
 * contrast. */
static const float threshold = 0.015F;

static bool is_strong(const gpuopt_pattern *a, const float *strengths, int row, int k) {
  return strengths[k] >= threshold && a->columns[k] != row;
}

/* A node whose strong neighbours are all free makes an aggregate with them. The rest join their strongest
 * neighbour's, and a node without any is left to the smoother. Returns the number of aggregates. */
static int group(const gpuopt_pattern *a, const float *strengths, int *aggregates) {
  int count = 0;
  for (int row = 0; row < a->rows; row++) aggregates[row] = NONE;
  for (int row = 0; row < a->rows; row++) {
    int strong = 0, k = a->starts[row];
    for (; aggregates[row] == NONE && k < a->starts[row + 1]; k++) {
      if (!is_strong(a, strengths, row, k)) continue;
      if (aggregates[a->columns[k]] != NONE) break;
      strong++;
    }
    if (k < a->starts[row + 1] || strong == 0) continue;
    for (k = a->starts[row]; k < a->starts[row + 1]; k++)
      if (is_strong(a, strengths, row, k)) aggregates[a->columns[k]] = count;
    aggregates[row] = count++;
  }
  /* Those that join are marked by a sign until all have, so that none joins another. */
  for (int row = 0; row < a->rows; row++) {
    float best = threshold;
    for (int k = a->starts[row]; aggregates[row] < 0 && k < a->starts[row + 1]; k++)
      if (aggregates[a->columns[k]] >= 0 && strengths[k] >= best) {
        best = strengths[k] * 1.001F; /* rounding decides no tie */
        aggregates[row] = -2 - aggregates[a->columns[k]];
      }
  }
  for (int row = 0; row < a->rows; row++)
    if (aggregates[row] < NONE) aggregates[row] = -2 - aggregates[row];
  return count;
}

static void find_arms(const gpuopt_amg_graph *graph, const int *aggregates, int count, double (*centres)[4],
                      double (*arms)[4]) {
  const double(*places)[4] = (const double(*)[4])graph->places;
  for (int row = 0; row < graph->a.rows; row++)
    for (int c = 0; c < 4 && aggregates[row] != NONE; c++)
      centres[aggregates[row]][c] += c < 3 ? places[row][c] : 1;
  for (int n = 0; n < count; n++)
    for (int c = 0; c < 4; c++) centres[n][c] = c < 3 ? centres[n][c] / centres[n][3] : 0;
  for (int row = 0; row < graph->a.rows; row++) {
    if (aggregates[row] == NONE) continue;
    double *centre = centres[aggregates[row]];
    for (int c = 0; c < 4; c++) {
      arms[row][c] = places[row][c] - (c < 3 ? centre[c] : 0);
      if (fabs(arms[row][c]) > centre[3]) centre[3] = fabs(arms[row][c]);
    }
  }
  for (int row = 0; row < graph->a.rows; row++)
    for (int c = 0; c < 4 && aggregates[row] != NONE; c++)
      if (arms[row][c] != 0) arms[row][c] /= centres[aggregates[row]][3];
}

gpuopt_status gpuopt_amg_place_pattern(gpuopt_device *device, const gpuopt_pattern *host,
                                       gpuopt_pattern *placed) {
  *placed = (gpuopt_pattern){host->rows, host->count,
                             gpuopt_block_place(device, host->starts, ((size_t)host->rows + 1) * sizeof(int)),
                             gpuopt_block_place(device, host->columns, (size_t)host->count * sizeof(int))};
  return placed->starts && placed->columns ? GPUOPT_OK : GPUOPT_MEMORY;
}

static void cut_into_parts(gpuopt_amg_level *level, const gpuopt_pattern *ap) {
  const int parts = ap->count < PARTS * LEAST_PART_BLOCKS ? ap->count / LEAST_PART_BLOCKS + 1 : PARTS;
  level->part_rows = (ap->rows + parts - 1) / parts;
  for (int begin = 0; begin < ap->rows; begin += level->part_rows) {
    const int blocks = ap->starts[begin + level->part_rows < ap->rows ? begin + level->part_rows : ap->rows] -
                       ap->starts[begin];
    if (blocks > level->part_blocks) level->part_blocks = blocks;
  }
}

static gpuopt_status find_patterns(gpuopt_device *device, gpuopt_amg_level *level, const gpuopt_pattern *a,
                                   const int *aggregates, int count, gpuopt_pattern *coarse) {
  gpuopt_context *ctx = device->ctx;
  gpuopt_amg_data *data = &level->data;
  const gpuopt_relation rows = gpuopt_pattern_relation(a);
  gpuopt_pattern p = {0}, r = {0}, ap = {0};
  int *places = NULL;
  gpuopt_status status =
      gpuopt_pattern_product(ctx, rows, (gpuopt_relation){a->rows, NULL, aggregates, 1}, count, &p);
  if (!status) status = gpuopt_pattern_product(ctx, rows, gpuopt_pattern_relation(&p), count, &ap);
  if (!status && !(places = gpuopt_host_allocate(ctx, p.count, sizeof *places))) status = GPUOPT_MEMORY;
  if (!status) status = gpuopt_pattern_transpose(ctx, &p, count, &r, places);
  if (!status)
    status =
        gpuopt_pattern_product(ctx, gpuopt_pattern_relation(&r), gpuopt_pattern_relation(&ap), count, coarse);
  if (!status) status = gpuopt_amg_place_pattern(device, &p, &data->p);
  if (!status) status = gpuopt_amg_place_pattern(device, &r, &data->r);
  if (!status) status = gpuopt_amg_place_pattern(device, &ap, &data->ap);
  if (!status) {
    cut_into_parts(level, &ap);
    data->places = gpuopt_block_place(device, places, p.count * sizeof *places);
    data->weights = gpuopt_block_allocate(device, sizeof(float) * p.count * data->size * data->coarse_size);
    if (!data->places || !data->weights) status = GPUOPT_MEMORY;
  }
  gpuopt_host_free(ctx, places);
  gpuopt_pattern_free(ctx, &p);
  gpuopt_pattern_free(ctx, &r);
  gpuopt_pattern_free(ctx, &ap);
  return status;
}

gpuopt_status gpuopt_amg_aggregate(gpuopt_device *device, gpuopt_amg_level *level,
                                   const gpuopt_amg_graph *graph, const float *strengths,
                                   gpuopt_amg_graph *coarse) {
  gpuopt_context *ctx = device->ctx;
  const size_t rows = graph->a.rows;
  int *aggregates = gpuopt_host_allocate(ctx, rows, sizeof *aggregates);
  double(*arms)[4] = gpuopt_host_allocate(ctx, rows, sizeof *arms);
  const int count = aggregates ? group(&graph->a, strengths, aggregates) : 0;
  coarse->places = gpuopt_host_allocate(ctx, count, sizeof *arms);
  gpuopt_status status = aggregates && arms && coarse->places ? GPUOPT_OK : GPUOPT_MEMORY;
  if (!status && count > 0) {
    find_arms(graph, aggregates, count, (double(*)[4])coarse->places, arms);
    level->data.aggregates = gpuopt_block_place(device, aggregates, rows * sizeof *aggregates);
    level->data.arms = gpuopt_block_place(device, arms, rows * sizeof *arms);
    status = level->data.aggregates && level->data.arms
                 ? find_patterns(device, level, &graph->a, aggregates, count, &coarse->a)
                 : GPUOPT_MEMORY;
  }
  gpuopt_host_free(ctx, aggregates);
  gpuopt_host_free(ctx, arms);
  return status;
}

void gpuopt_amg_graph_free(gpuopt_context *ctx, gpuopt_amg_graph *graph) {
  gpuopt_pattern_free(ctx, &graph->a);
  gpuopt_host_free(ctx, graph->places);
  graph->places = NULL;
}
