#include "copula/fit_margins.h"

#include "core/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Of a longer column, this many evenly spaced rows are judged. */
enum { MOST_ROWS = 2048 };
/* The share of tied pairs of rows that 33 equal levels give. Beyond it a value may recur a few times, as it
 * does in a resample. */
#define HEAVY_TIES 0.03
#define FREE_REPEATS 3.0
/* A distance from the uniform cdf counts from this size on, if uniform data reach it with at most this chance
 * (Dvoretzky, Kiefer and Wolfowitz 1956; Massart 1990). */
#define CLEAR_DISTANCE 0.1
#define FALSE_ALARM 1e-6

typedef struct margin {
  double ties, distance;
} margin;

static int compare_values(const void *left, const void *right) {
  const double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

/* Overwrites the values. */
static margin measure(double *values, int64_t rows, int count) {
  for (int i = 0; i < count; i++) values[i] = values[i * rows / count];
  qsort(values, (size_t)count, sizeof *values, compare_values);
  margin found = {0, 0};
  for (int i = 0, equals = 0; i < count; i++) {
    equals = i > 0 && values[i] == values[i - 1] ? equals + 1 : 0;
    found.ties += 2.0 * equals / (count * (count - 1));
    found.distance = fmax(found.distance, fabs(values[i] - (i + 0.5) / count) + 0.5 / count);
  }
  return found;
}

static void warn(const char *what, const gpuopt_array *points, int column, bool tied, int others) {
  const char *const *names = gpuopt_array_labels(points, 1);
  char more[64] = "";
  if (others > 0) snprintf(more, sizeof more, " (other columns that are tied or not uniform: %d)", others);
  gpuopt_warn(
      points->object.ctx, "%s: column %d%s%.64s%s %s%s", what, column + 1, names ? " (" : "",
      names ? names[column] : "", names ? ")" : "",
      tied ? "is heavily tied, which biases a fit for continuous variables; leave it out, or break the ties "
             "with a little noise before pseudo_obs"
           : "is far from uniform, which biases the fit; turn the data into ranks with pseudo_obs",
      more);
}

gpuopt_status gpuopt_fit_warn_of_margins(const char *what, const gpuopt_array *points) {
  const int64_t rows = points->shape[0];
  const int columns = (int)points->shape[1], count = rows < MOST_ROWS ? (int)rows : MOST_ROWS;
  const double most_distance = fmax(CLEAR_DISTANCE, sqrt(log(2 * columns / FALSE_ALARM) / (2 * count)));
  double *values = gpuopt_host_allocate(points->object.ctx, (size_t)rows, sizeof *values);
  if (!values) return GPUOPT_MEMORY;
  gpuopt_status status = GPUOPT_OK;
  int faults = 0, first = 0;
  bool first_tied = false;
  for (int column = 0; column < columns; column++) {
    status = gpuopt_array_read(points, column * rows, rows, values);
    if (status != GPUOPT_OK) break;
    const margin found = measure(values, rows, count);
    const bool tied = found.ties > HEAVY_TIES + FREE_REPEATS / count;
    if ((tied || found.distance > most_distance) && faults++ == 0) {
      first = column;
      first_tied = tied;
    }
  }
  gpuopt_host_free(points->object.ctx, values);
  if (status == GPUOPT_OK && faults > 0) warn(what, points, first, first_tied, faults - 1);
  return status;
}
