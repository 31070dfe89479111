#include "io/bricks.h"

#include "core/memory.h"
#include "io/vec3.h"

#include <float.h>
#include <string.h>

enum {
  CODES = GPUOPT_BRICK_PLANE * GPUOPT_BRICK_ROW,
  WINDOW = GPUOPT_BRICK + 3, /* a brick's points along an axis, and one on either side */
  LARGEST_CODE = 127,
  LEAST_SOLID_CODE = 8, /* gives a wall at the very level a thickness that rays can hit */
  MAX_CLEARANCE = 100
};

/* The cell that a point of the lattice takes its value from. */
static inline int cell_at(const gpuopt_bricks *bricks, int axis, int point) {
  return point < 1 ? 0 : point > bricks->cells[axis] ? bricks->cells[axis] - 1 : point - 1;
}

static int64_t plane_size(const gpuopt_bricks *bricks) {
  return (int64_t)bricks->cells[0] * bricks->cells[1];
}

static float *window_plane(const gpuopt_bricks *bricks, int cell) {
  return bricks->window + cell % WINDOW * plane_size(bricks);
}

static const float *row_at(const gpuopt_bricks *bricks, int y, int z) {
  return window_plane(bricks, cell_at(bricks, 2, z)) + (int64_t)cell_at(bricks, 1, y) * bricks->cells[0];
}

/* Sorts one row of bricks. Those that need codes point to the window for now. Gives the largest excess. */
static float survey_row(const gpuopt_bricks *bricks, int j, int k) {
  float lows[GPUOPT_BRICKS_MAX_CELLS], highs[GPUOPT_BRICKS_MAX_CELLS], highest = -INFINITY;
  const int length = bricks->cells[0];
  for (int x = 0; x < length; x++) lows[x] = INFINITY, highs[x] = -INFINITY;
  for (int n = 0; n < WINDOW * WINDOW; n++) {
    const float *row = row_at(bricks, GPUOPT_BRICK * j - 1 + n % WINDOW, GPUOPT_BRICK * k - 1 + n / WINDOW);
#pragma omp simd
    for (int x = 0; x < length; x++) lows[x] = lesser(lows[x], row[x]), highs[x] = greater(highs[x], row[x]);
  }
  gpuopt_brick *brick = bricks->items + j * bricks->strides[1] + k * bricks->strides[2];
  for (int i = 0; i < bricks->counts[0]; i++, brick++) {
    float low = INFINITY, high = -INFINITY;
    for (int n = 0; n < WINDOW; n++) {
      const int x = cell_at(bricks, 0, GPUOPT_BRICK * i - 1 + n);
      low = lesser(low, lows[x]), high = greater(high, highs[x]);
    }
    highest = greater(highest, high);
    if (high < 0)
      *brick = (gpuopt_brick){NULL, high, MAX_CLEARANCE};
    else if (low >= 0)
      *brick = (gpuopt_brick){NULL, low, 0};
    else
      *brick = (gpuopt_brick){(const int8_t *)bricks->window, greater(high, -low), 0};
  }
  return highest;
}

/* Until then, the brick's `scale` is its largest excess of either sign. */
static void encode(const gpuopt_bricks *bricks, int i, int j, int k, gpuopt_brick *brick) {
  int8_t *code = (int8_t *)brick->codes;
  for (int n = 0; n < GPUOPT_BRICK_PLANE; n++) {
    const float *row =
        row_at(bricks, GPUOPT_BRICK * j + n % GPUOPT_BRICK_ROW, GPUOPT_BRICK * k + n / GPUOPT_BRICK_ROW);
    for (int x = 0; x < GPUOPT_BRICK_ROW; x++) {
      const float excess = row[cell_at(bricks, 0, GPUOPT_BRICK * i + x)];
      const float size = LARGEST_CODE * sqrtf(fabsf(excess) / brick->scale) + 0.5F;
      *code++ = (int8_t)(excess < 0 ? -greater(size, 1) : greater(size, LEAST_SOLID_CODE));
    }
  }
  brick->scale = greater(brick->scale / (LARGEST_CODE * LARGEST_CODE), FLT_MIN);
}

static gpuopt_status add_layer(gpuopt_bricks *bricks, int k) {
  float highest = -INFINITY;
#pragma omp parallel for reduction(max : highest) num_threads(gpuopt_context_threads(bricks->ctx))
  for (int j = 0; j < bricks->counts[1]; j++) highest = greater(highest, survey_row(bricks, j, k));
  bricks->occupied |= highest >= 0;

  gpuopt_brick *layer = bricks->items + k * bricks->strides[2];
  const int count = (int)bricks->strides[2];
  size_t needed = 0;
  for (int n = 0; n < count; n++) needed += layer[n].codes != NULL;
  if (needed == 0) return GPUOPT_OK;
  int8_t *next = bricks->layers[k] = gpuopt_host_allocate(bricks->ctx, needed, CODES);
  if (!next) return GPUOPT_MEMORY;
  for (int n = 0; n < count; n++)
    if (layer[n].codes) layer[n].codes = next, next += CODES;
#pragma omp parallel for schedule(dynamic, 64) num_threads(gpuopt_context_threads(bricks->ctx))
  for (int n = 0; n < count; n++)
    if (layer[n].codes) encode(bricks, n % bricks->counts[0], n / bricks->counts[0], k, &layer[n]);
  return GPUOPT_OK;
}

static gpuopt_status add_plane(void *user, const gpuopt_plane *plane) {
  gpuopt_bricks *bricks = user;
  bricks->highest = plane->highest;
  memcpy(window_plane(bricks, plane->index), plane->values, (size_t)plane_size(bricks) * sizeof(float));
  gpuopt_status status = GPUOPT_OK;
  while (status == GPUOPT_OK && bricks->finished < bricks->counts[2] &&
         cell_at(bricks, 2, GPUOPT_BRICK * (bricks->finished + 1) + 1) == plane->index)
    status = add_layer(bricks, bricks->finished++);
  return status;
}

static inline int least_of_three(const gpuopt_brick *middle, int least) {
  for (int i = -1; i <= 1; i++) least = middle[i].clearance < least ? middle[i].clearance : least;
  return least;
}

/* One of the two passes, forwards (1) and backwards (-1), that give distances in the maximum norm (Rosenfeld
 * and Pfaltz 1966). Neighbours wrap around the ends of rows, which can only make a clearance too small. */
static void spread_clearance(gpuopt_bricks *bricks, int64_t sense) {
  const int64_t row = sense * bricks->strides[1], plane = sense * bricks->strides[2];
  const int64_t reach = sense * (plane + row + sense);
  const int last_row = bricks->counts[1] > 1 ? 1 : 0; /* or the row after the one below is the brick's own */
  for (int64_t done = 0; done < bricks->count; done++) {
    gpuopt_brick *brick = bricks->items + (sense > 0 ? done : bricks->count - 1 - done);
    int least = 0; /* where neighbours are missing, no more than one step is safe */
    if (done >= reach) {
      least = least_of_three(brick - row, brick[-sense].clearance);
      for (int j = -1; j <= last_row; j++) least = least_of_three(brick - plane + j * row, least);
    }
    if (least + 1 < brick->clearance) brick->clearance = least + 1;
  }
}

static gpuopt_status allocate(gpuopt_bricks *bricks) {
  const int planes = bricks->cells[2] < WINDOW ? bricks->cells[2] : WINDOW;
  bricks->items = gpuopt_host_allocate(bricks->ctx, (size_t)bricks->count, sizeof *bricks->items);
  if (bricks->items)
    bricks->layers =
        (int8_t **)gpuopt_host_allocate(bricks->ctx, (size_t)bricks->counts[2], sizeof(int8_t *));
  if (bricks->layers)
    bricks->window = gpuopt_host_allocate(bricks->ctx, (size_t)(planes * plane_size(bricks)), sizeof(float));
  return bricks->window ? GPUOPT_OK : GPUOPT_MEMORY;
}

gpuopt_status gpuopt_bricks_read(const gpuopt_stream *stream, const char *operation, const int cells[3],
                                 double level, gpuopt_bricks *bricks) {
  gpuopt_comm *comm = stream->comm;
  *bricks = (gpuopt_bricks){.ctx = comm->ctx, .count = 1};
  for (int axis = 0; axis < 3; axis++) {
    bricks->cells[axis] = cells[axis];
    bricks->counts[axis] = cells[axis] / GPUOPT_BRICK + 1;
    bricks->strides[axis] = bricks->count;
    bricks->count *= bricks->counts[axis];
  }
  gpuopt_status status = gpuopt_comm_agree(comm, comm->rank == 0 ? allocate(bricks) : GPUOPT_OK);
  if (status == GPUOPT_OK) status = gpuopt_volume_read(stream, operation, cells, level, add_plane, bricks);
  gpuopt_host_free(bricks->ctx, bricks->window);
  bricks->window = NULL;
  if (status != GPUOPT_OK || !bricks->items) return status;
  spread_clearance(bricks, 1);
  spread_clearance(bricks, -1);
  return GPUOPT_OK;
}

void gpuopt_bricks_free(gpuopt_bricks *bricks) {
  for (int k = 0; bricks->layers && k < bricks->counts[2]; k++)
    gpuopt_host_free(bricks->ctx, bricks->layers[k]);
  gpuopt_host_free(bricks->ctx, (void *)bricks->layers);
  gpuopt_host_free(bricks->ctx, bricks->items);
}
