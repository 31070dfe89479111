#include "solver/cholesky.h"

#include "core/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LEAF_NODES = 16, MOST_DEPTH = 60, GROUP = 4, OUTSIDE = -1 };

/* Fronts are listed children first. One eliminates its `own` nodes, which touch its other nodes. */
typedef struct gpuopt_front {
  int children[2]; /* or -1s */
  int begin, own, count;
  int *nodes;
  double *panel;  /* the factor's rows, over the own unknowns, with the diagonal as its reciprocal, or 0 if
                     left out */
  double *update; /* to the other unknowns' matrix, until the parent takes it */
} front;

typedef struct planner {
  gpuopt_context *ctx;
  const gpuopt_block_matrix *matrix;
  gpuopt_cholesky *factor;
  int *order, *marks, *list; /* a node each */
  int stamp;
} planner;

/* Moves the nodes that have the mark to the end, and returns where they start. */
static int move_back(planner *self, int begin, int end, int mark) {
  int kept = begin, moved = 0;
  for (int i = begin; i < end; i++)
    *(self->marks[self->order[i]] == mark ? &self->list[moved++] : &self->order[kept++]) = self->order[i];
  memcpy(self->order + kept, self->list, moved * sizeof(int));
  return kept;
}

/* Marks the nodes beyond the mean along the axis where they spread most. */
static int mark_half(planner *self, int begin, int end) {
  const double *points = self->matrix->points;
  double mean[3] = {0}, spread[3] = {0};
  for (int64_t n = 3 * (int64_t)begin; n < 3 * (int64_t)end; n++)
    mean[n % 3] += points[3 * (int64_t)self->order[n / 3] + n % 3] / (end - begin);
  for (int64_t n = 3 * (int64_t)begin; n < 3 * (int64_t)end; n++)
    spread[n % 3] += fabs(points[3 * (int64_t)self->order[n / 3] + n % 3] - mean[n % 3]);
  const int axis = spread[0] >= fmax(spread[1], spread[2]) ? 0
                   : spread[1] >= spread[2]                ? 1
                                                           : 2,
            mark = ++self->stamp;
  for (int i = begin; i < end; i++)
    if (points[3 * (int64_t)self->order[i] + axis] > mean[axis]) self->marks[self->order[i]] = mark;
  return mark;
}

/* Orders the nodes as one half, the other, and those between. Returns the front of the last, or -1. */
static int dissect(planner *self, int begin, int end, int depth) {
  const gpuopt_pattern *a = &self->matrix->pattern;
  front made = {{-1, -1}, .begin = begin};
  if (self->matrix->points && end - begin > LEAF_NODES && depth < MOST_DEPTH) {
    const int beyond = mark_half(self, begin, end), between = ++self->stamp;
    for (int i = begin; i < end; i++)
      for (int node = self->order[i], k = a->starts[node];
           self->marks[node] < beyond && k < a->starts[node + 1]; k++)
        if (self->marks[a->columns[k]] == beyond) self->marks[node] = between;
    made.begin = move_back(self, begin, end, between);
    const int middle = move_back(self, begin, made.begin, beyond);
    if ((made.children[0] = dissect(self, begin, middle, depth + 1)) < 0 ||
        (made.children[1] = dissect(self, middle, made.begin, depth + 1)) < 0)
      return -1;
  }
  made.own = end - made.begin;
  gpuopt_cholesky *factor = self->factor;
  if ((factor->front_count & (factor->front_count - 1)) == 0) {
    front *fronts =
        gpuopt_host_resize(self->ctx, factor->fronts, 2 * (size_t)factor->front_count + 1, sizeof made);
    if (!fronts) return -1;
    factor->fronts = fronts;
  }
  factor->fronts[factor->front_count] = made;
  return factor->front_count++;
}

static int compare(const void *first, const void *second) {
  return *(const int *)first - *(const int *)second;
}

/* Lists a front's nodes in the order of elimination. `places` tells each node's in that order. */
static gpuopt_status list_nodes(planner *self, front *own, const int *places) {
  const gpuopt_pattern *a = &self->matrix->pattern;
  const int end = own->begin + own->own, mark = ++self->stamp;
  for (int i = 0; i < own->own + 2; i++) {
    const front *child = i < 2 && own->children[i] >= 0 ? &self->factor->fronts[own->children[i]] : NULL;
    const int node = i < 2 ? 0 : self->order[own->begin + i - 2],
              *others = child ? child->nodes : a->columns + a->starts[node];
    const int count = child ? child->count : i < 2 ? 0 : a->starts[node + 1] - a->starts[node];
    if (i >= 2) self->list[own->count++] = places[node];
    for (int k = 0; k < count; k++)
      if (places[others[k]] >= end && self->marks[others[k]] != mark)
        self->marks[others[k]] = mark, self->list[own->count++] = places[others[k]];
  }
  qsort(self->list, own->count, sizeof(int), compare);
  if (!(own->nodes = gpuopt_host_allocate(self->ctx, own->count, sizeof(int)))) return GPUOPT_MEMORY;
  for (int i = 0; i < own->count; i++) own->nodes[i] = self->order[self->list[i]];
  return GPUOPT_OK;
}

typedef struct dense {
  double *panel, *update;
  int64_t own, rest; /* unknowns */
} dense;

static double *entry(const dense *self, int64_t row, int64_t column) {
  return column < self->own ? self->panel + row * self->own + column
                            : self->update + (row - self->own) * self->rest + column - self->own;
}

/* Finishes the columns [from, to) of up to GROUP rows below `end`. */
static void finish_rows(const dense *self, int64_t first, int64_t end, int64_t from, int64_t to) {
  const double *rows[GROUP];
  for (int r = 0; r < GROUP; r++) rows[r] = self->panel + (first + r < end ? first + r : first) * self->own;
  for (int64_t j = from; j < to && j < first + GROUP; j++) {
    const double *other = self->panel + j * self->own;
    const int64_t length = j < self->own ? j : self->own;
    double a = 0, b = 0, c = 0, d = 0;
#pragma omp simd reduction(+ : a, b, c, d)
    for (int64_t k = 0; k < length; k++)
      a += rows[0][k] * other[k], b += rows[1][k] * other[k], c += rows[2][k] * other[k],
          d += rows[3][k] * other[k];
    const double sums[GROUP] = {a, b, c, d};
    for (int64_t i = j > first ? j : first; i < first + GROUP && i < end; i++) {
      double *value = entry(self, i, j);
      const double rest = *value - sums[i - first];
      /* Where rounding has eaten a pivot, a preconditioner does better with a stiff one than with none. */
      *value = j >= self->own ? rest
               : i > j        ? rest * other[j]
               : *value > 0   ? 1 / sqrt(fmax(rest, 1e-14 * *value))
                              : 0;
    }
  }
}

static void eliminate(const dense *self, int threads) {
  const int64_t own = self->own, all = own + self->rest;
  for (int64_t first = 0; first < own; first += GROUP) finish_rows(self, first, own, 0, own);
  for (int phase = 0; phase < 2; phase++) {
#pragma omp parallel for schedule(dynamic) num_threads(own > 64 ? threads : 1)
    for (int64_t first = own; first < all; first += GROUP)
      finish_rows(self, first, all, phase ? own : 0, phase ? all : own);
  }
}

/* Adds the own nodes' blocks. `marks` holds the nodes' places in the front. */
static void add_blocks(const planner *self, const front *own, const int *places, const dense *into) {
  const gpuopt_block_matrix *matrix = self->matrix;
  const int64_t n = matrix->size;
  for (int64_t i = 0; i < own->own; i++)
    for (int64_t node = own->nodes[i], k = matrix->pattern.starts[node]; k < matrix->pattern.starts[node + 1];
         k++) {
      const int64_t other = matrix->pattern.columns[k];
      for (int64_t e = 0; places[other] >= places[node] && e < n * n; e++) {
        const int64_t row = self->marks[other] * n + e % n, column = i * n + e / n;
        if (row >= column && matrix->live[node * n + e / n] && matrix->live[other * n + e % n])
          *entry(into, row, column) += matrix->values[k * n * n + e];
      }
    }
}

static gpuopt_status factorise(planner *self, front *own, const int *places) {
  const int64_t n = self->matrix->size;
  dense part = {.own = n * own->own, .rest = n * (own->count - own->own)};
  part.panel = own->panel =
      gpuopt_host_allocate(self->ctx, (part.own + part.rest) * part.own, sizeof(double));
  part.update = own->update = gpuopt_host_allocate(self->ctx, part.rest * part.rest, sizeof(double));
  if (!part.panel || !part.update) return GPUOPT_MEMORY;
  for (int i = 0; i < own->count; i++) self->marks[own->nodes[i]] = i;
  add_blocks(self, own, places, &part);
  for (int c = 0; c < 2 && own->children[c] >= 0; c++) {
    front *child = &self->factor->fronts[own->children[c]];
    const int64_t rest = n * (child->count - child->own);
    for (int64_t i = 0; i < rest; i++)
      self->list[i] = (int)(n * self->marks[child->nodes[child->own + i / n]] + i % n);
    for (int64_t i = 0; i < rest; i++)
      for (int64_t j = 0; j <= i; j++)
        *entry(&part, self->list[i], self->list[j]) += child->update[i * rest + j];
    gpuopt_host_free(self->ctx, child->update);
    child->update = NULL;
  }
  eliminate(&part, gpuopt_context_threads(self->ctx));
  return GPUOPT_OK;
}

static gpuopt_status plan_and_factorise(planner *self, int *places, double most_operations) {
  const gpuopt_block_matrix *matrix = self->matrix;
  gpuopt_cholesky *factor = self->factor;
  int count = 0;
  for (int64_t node = 0; node < factor->rows; node++) {
    places[node] = OUTSIDE;
    if (memchr(matrix->live + node * matrix->size, true, matrix->size)) self->order[count++] = (int)node;
  }
  if (dissect(self, 0, count, 0) < 0) return GPUOPT_MEMORY;
  for (int i = 0; i < count; i++) places[self->order[i]] = i;
  double operations = 0;
  for (front *own = factor->fronts; own < factor->fronts + factor->front_count; own++) {
    if (list_nodes(self, own, places)) return GPUOPT_MEMORY;
    operations += (pow(own->count, 3) - pow(own->count - own->own, 3)) * pow(matrix->size, 3) / 3;
    if (operations > most_operations) return GPUOPT_OK;
  }
  for (front *own = factor->fronts; own < factor->fronts + factor->front_count; own++)
    if (factorise(self, own, places)) return GPUOPT_MEMORY;
  factor->work = gpuopt_host_allocate(self->ctx, (size_t)factor->rows * factor->size, 3 * sizeof(double));
  return factor->work ? GPUOPT_OK : GPUOPT_MEMORY;
}

gpuopt_status gpuopt_cholesky_init(gpuopt_context *ctx, const gpuopt_block_matrix *matrix,
                                   double most_operations, gpuopt_cholesky *factor) {
  const size_t rows = matrix->pattern.rows;
  *factor = (gpuopt_cholesky){matrix->size, .rows = (int)rows};
  int *places = gpuopt_host_allocate(ctx, rows, (3 + matrix->size) * sizeof *places);
  if (!places) return GPUOPT_MEMORY;
  planner self = {ctx, matrix, factor, places + rows, places + 2 * rows, places + 3 * rows, 0};
  const gpuopt_status status = plan_and_factorise(&self, places, most_operations);
  gpuopt_host_free(ctx, places);
  if (!factor->work) gpuopt_cholesky_free(ctx, factor);
  return status;
}

void gpuopt_cholesky_free(gpuopt_context *ctx, gpuopt_cholesky *factor) {
  for (int i = 0; i < factor->front_count; i++) {
    gpuopt_host_free(ctx, factor->fronts[i].nodes);
    gpuopt_host_free(ctx, factor->fronts[i].panel);
    gpuopt_host_free(ctx, factor->fronts[i].update);
  }
  gpuopt_host_free(ctx, factor->fronts);
  gpuopt_host_free(ctx, factor->work);
  *factor = (gpuopt_cholesky){0};
}

static void copy_front(const front *own, int n, int first, int end, double *whole, double *part, bool back) {
  for (int64_t i = first; i < end; i++)
    for (int64_t c = 0; c < n; c++) {
      double *a = whole + (int64_t)own->nodes[i] * n + c, *b = part + i * n + c;
      *(back ? a : b) = *(back ? b : a);
    }
}

const double *gpuopt_cholesky_solve(const gpuopt_cholesky *factor) {
  const int n = factor->size;
  double *b = factor->work, *x = b + (int64_t)factor->rows * n, *part = x + (int64_t)factor->rows * n;
  for (const front *own = factor->fronts; own < factor->fronts + factor->front_count; own++) {
    const int64_t width = (int64_t)own->own * n;
    copy_front(own, n, 0, own->count, b, part, false);
    for (int64_t i = 0; i < (int64_t)own->count * n; i++) {
      const double *row = own->panel + i * width;
      const int64_t length = i < width ? i : width;
      double sum = 0;
#pragma omp simd reduction(+ : sum)
      for (int64_t k = 0; k < length; k++) sum += row[k] * part[k];
      part[i] = (part[i] - sum) * (i < width ? row[i] : 1);
    }
    copy_front(own, n, 0, own->count, b, part, true);
  }
  for (int f = factor->front_count - 1; f >= 0; f--) {
    const front *own = &factor->fronts[f];
    const int64_t width = (int64_t)own->own * n;
    copy_front(own, n, 0, own->own, b, part, false);
    copy_front(own, n, own->own, own->count, x, part, false);
    for (int64_t i = (int64_t)own->count * n - 1; i >= 0; i--) {
      const double *row = own->panel + i * width, value = part[i] *= i < width ? row[i] : 1;
      const int64_t length = i < width ? i : width;
#pragma omp simd
      for (int64_t k = 0; k < length; k++) part[k] -= value * row[k];
    }
    copy_front(own, n, 0, own->own, x, part, true);
  }
  return x;
}
