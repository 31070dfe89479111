#include "solver/pattern.h"

#include "core/memory.h"

#include <limits.h>
#include <omp.h>
#include <string.h>

/* Most of a row's columns come many times. A small table of the last ones seen spares looking them up. */
enum { RECENT = 2048, ROWS_A_THREAD = 2048 };

typedef struct sighting {
  int row, column;
} sighting;

static int64_t first_of(const gpuopt_relation *relation, int64_t row) {
  return relation->starts ? relation->starts[row] : row * relation->width;
}

/* Writes the row's columns in rising order, and returns their number. */
static int gather_row(const gpuopt_relation *first, const gpuopt_relation *second, int row, sighting *recent,
                      int *columns) {
  int count = 0;
  for (int64_t k = first->starts[row]; k < first->starts[row + 1]; k++) {
    const int middle = first->width == 1 ? first->entries[k] : first->entries[k] / first->width;
    for (int64_t n = first_of(second, middle), end = first_of(second, middle + 1); n < end; n++) {
      const int column = second->entries[n];
      sighting *last = &recent[(unsigned)column * 2654435761U >> 21];
      if (column < 0 || (last->row == row + 1 && last->column == column)) continue;
      *last = (sighting){row + 1, column};
      int place = count;
      while (place > 0 && columns[place - 1] > column) place--;
      if (place > 0 && columns[place - 1] == column) continue;
      for (int moved = count++; moved > place; moved--) columns[moved] = columns[moved - 1];
      columns[place] = column;
    }
  }
  return count;
}

static int64_t longest_row(const gpuopt_relation *first, const gpuopt_relation *second, int columns) {
  int64_t outer = 0, inner = second->starts ? 0 : second->width;
  for (int row = 0; row < first->rows; row++)
    if (first->starts[row + 1] - first->starts[row] > outer)
      outer = first->starts[row + 1] - first->starts[row];
  for (int row = 0; second->starts && row < second->rows; row++)
    if (second->starts[row + 1] - second->starts[row] > inner)
      inner = second->starts[row + 1] - second->starts[row];
  return outer * inner < columns ? outer * inner : columns;
}

/* Without the product's columns, only counts each row's. */
static void gather_rows(const gpuopt_relation *first, const gpuopt_relation *second, int threads, int *room,
                        int64_t longest, gpuopt_pattern *product) {
#pragma omp parallel num_threads(threads)
  {
    sighting recent[RECENT] = {{0}};
#pragma omp for schedule(dynamic, 256)
    for (int row = 0; row < first->rows; row++)
      if (product->columns)
        gather_row(first, second, row, recent, product->columns + product->starts[row]);
      else
        product->starts[row + 1] =
            gather_row(first, second, row, recent, room + omp_get_thread_num() * longest);
  }
}

gpuopt_status gpuopt_pattern_product(gpuopt_context *ctx, gpuopt_relation first, gpuopt_relation second,
                                     int columns, gpuopt_pattern *product) {
  const int threads = first.starts[first.rows] < 16 * ROWS_A_THREAD ? 1 : gpuopt_context_threads(ctx);
  const int64_t longest = longest_row(&first, &second, columns) + 16; /* threads share no line of cache */
  int *room = gpuopt_host_allocate(ctx, threads, longest * sizeof *room);
  product->rows = first.rows;
  product->starts = room ? gpuopt_host_allocate(ctx, (size_t)first.rows + 1, sizeof(int)) : NULL;
  if (product->starts) gather_rows(&first, &second, threads, room, longest, product);
  gpuopt_host_free(ctx, room);
  if (!product->starts) return GPUOPT_MEMORY;
  for (int row = 0; row < first.rows; row++)
    if (__builtin_add_overflow(product->starts[row], product->starts[row + 1], &product->starts[row + 1]))
      return gpuopt_fail(ctx, GPUOPT_MEMORY, "multigrid: a matrix has more than %d blocks; use fewer cells",
                         INT_MAX);
  product->count = product->starts[first.rows];
  product->columns = gpuopt_host_allocate(ctx, product->count, sizeof(int));
  if (product->columns) gather_rows(&first, &second, threads, NULL, 0, product);
  return product->columns ? GPUOPT_OK : GPUOPT_MEMORY;
}

gpuopt_status gpuopt_pattern_transpose(gpuopt_context *ctx, const gpuopt_pattern *pattern, int columns,
                                       gpuopt_pattern *transpose, int *places) {
  *transpose =
      (gpuopt_pattern){columns, pattern->count, gpuopt_host_allocate(ctx, (size_t)columns + 2, sizeof(int)),
                       gpuopt_host_allocate(ctx, pattern->count, sizeof(int))};
  int *starts = transpose->starts;
  if (!starts || !transpose->columns) return GPUOPT_MEMORY;
  for (int k = 0; k < pattern->count; k++) starts[pattern->columns[k] + 2]++;
  for (int column = 0; column < columns; column++) starts[column + 2] += starts[column + 1];
  for (int row = 0; row < pattern->rows; row++)
    for (int k = pattern->starts[row]; k < pattern->starts[row + 1]; k++) {
      const int place = starts[pattern->columns[k] + 1]++;
      transpose->columns[place] = row;
      places[place] = k;
    }
  return GPUOPT_OK;
}

void gpuopt_pattern_free(gpuopt_context *ctx, gpuopt_pattern *pattern) {
  gpuopt_host_free(ctx, pattern->starts);
  gpuopt_host_free(ctx, pattern->columns);
  *pattern = (gpuopt_pattern){0};
}
