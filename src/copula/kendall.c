/* As in Knight (1966), a pair is walked in the order of one column while the inversions of the other are
 * counted. Each column is sorted once, and the count uses Fenwick's (1994) tree over a set of ranks. */
#include "copula/kendall.h"

#include "core/array.h"
#include "core/memory.h"

#include <gpuopt/copula.h>

#include <inttypes.h>
#include <math.h>
#include <omp.h>
#include <string.h>

enum { MOST_COLUMNS = 10000, ROWS_A_THREAD = 20000 };

typedef struct ranking {
  int64_t rows;
  uint32_t *order; /* for each column, the rows by rising value */
  uint32_t *rank;  /* for each column and row, how many values are less */
  int64_t *untied; /* for each column, the pairs of rows with different values */
} ranking;

typedef struct keyed_row {
  uint64_t key;
  uint32_t row;
} keyed_row;

/* 64 ranks of a set, and a node of Fenwick's tree over such words. */
typedef struct rank_word {
  uint64_t bits;
  int64_t count;
} rank_word;

/* Integers in the order of the numbers, with one zero. */
static uint64_t key_of(double value) {
  uint64_t bits = 0;
  if (value != 0) memcpy(&bits, &value, sizeof bits);
  return bits >> 63 ? ~bits : bits | (uint64_t)1 << 63;
}

/* A radix sort whose even number of passes ends in `items`. */
static void sort_rows(keyed_row *items, keyed_row *spare, int64_t rows) {
  uint32_t starts[8][256] = {{0}};
  for (int64_t i = 0; i < rows; i++)
    for (int pass = 0; pass < 8; pass++) starts[pass][items[i].key >> 8 * pass & 255]++;
  for (int pass = 0; pass < 8; pass++) {
    const keyed_row *from = pass % 2 ? spare : items;
    keyed_row *to = pass % 2 ? items : spare;
    uint32_t *start = starts[pass], total = 0;
    for (int digit = 0; digit < 256; digit++) {
      total += start[digit];
      start[digit] = total - start[digit];
    }
    for (int64_t i = 0; i < rows; i++) to[start[from[i].key >> 8 * pass & 255]++] = from[i];
  }
}

static void rank_column(const ranking *ranks, int column, const double *values, keyed_row *items) {
  const int64_t rows = ranks->rows, first = column * rows;
  for (int64_t i = 0; i < rows; i++) items[i] = (keyed_row){key_of(values[first + i]), (uint32_t)i};
  sort_rows(items, items + rows, rows);
  int64_t less = 0, untied = 0;
  for (int64_t i = 0; i < rows; i++) {
    if (items[i].key != items[less].key) less = i;
    ranks->order[first + i] = items[i].row;
    ranks->rank[first + items[i].row] = (uint32_t)less;
    untied += less;
  }
  ranks->untied[column] = untied;
}

/* The compiler's own is a library call on the baseline processor. */
static int64_t count_bits(uint64_t bits) {
  bits -= bits >> 1 & 0x5555555555555555;
  bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
  return (int64_t)(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}

static int64_t count_below(const rank_word *set, int64_t rank) {
  int64_t count = count_bits(set[rank >> 6].bits & (((uint64_t)1 << (rank & 63)) - 1));
  for (int64_t node = rank >> 6; node > 0; node &= node - 1) count += set[node - 1].count;
  return count;
}

static void insert(rank_word *set, int64_t words, int64_t rank) {
  set[rank >> 6].bits |= (uint64_t)1 << (rank & 63);
  for (int64_t node = rank >> 6; node < words; node |= node + 1) set[node].count++;
}

static double tau_of(const ranking *ranks, const int columns[2], void *scratch) {
  const int64_t rows = ranks->rows, words = rows / 64 + 1;
  const int64_t untied[2] = {ranks->untied[columns[0]], ranks->untied[columns[1]]};
  if (untied[0] == 0 || untied[1] == 0) return 0;
  const uint32_t *order = ranks->order + columns[0] * rows;
  const uint32_t *x = ranks->rank + columns[0] * rows, *y = ranks->rank + columns[1] * rows;
  rank_word *set = scratch;
  uint32_t *equal = (uint32_t *)(set + words); /* tied values take the ranks after their common one */
  memset(scratch, 0, (size_t)words * sizeof *set + (size_t)rows * sizeof *equal);
  int64_t balance = 0, inserted = 0;
  for (int64_t i = 0; i < rows; i++) {
    for (; inserted < x[order[i]]; inserted++) {
      const uint32_t rank = y[order[inserted]];
      insert(set, words, rank + equal[rank]++);
    }
    const uint32_t rank = y[order[i]];
    balance += 2 * count_below(set, rank) + equal[rank] - inserted;
  }
  return (double)balance / sqrt((double)untied[0] * (double)untied[1]);
}

static int threads_for(gpuopt_context *ctx, int64_t jobs, int64_t rows) {
  const double useful = fmin((double)jobs, (double)jobs * (double)rows / ROWS_A_THREAD);
  return (int)fmax(1, fmin(useful, gpuopt_context_threads(ctx)));
}

static gpuopt_status rank_columns(gpuopt_context *ctx, const ranking *ranks, const double *values,
                                  int columns) {
  const int threads = threads_for(ctx, columns, ranks->rows);
  keyed_row *items = gpuopt_host_allocate(ctx, (size_t)threads * 2 * (size_t)ranks->rows, sizeof *items);
  if (!items) return GPUOPT_MEMORY;
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (int column = 0; column < columns; column++)
    rank_column(ranks, column, values, items + 2 * ranks->rows * omp_get_thread_num());
  gpuopt_host_free(ctx, items);
  return GPUOPT_OK;
}

static gpuopt_status count_pairs(gpuopt_context *ctx, const char *what, const ranking *ranks, int64_t count,
                                 gpuopt_column_pair *pairs) {
  const int threads = threads_for(ctx, count, ranks->rows);
  const int64_t words = ranks->rows / 64 + ranks->rows / 4 + 16; /* with a gap between the threads' parts */
  rank_word *scratch = gpuopt_host_allocate(ctx, (size_t)threads * (size_t)words, sizeof *scratch);
  if (!scratch) return GPUOPT_MEMORY;
  bool cancelled = false;
#pragma omp parallel for schedule(guided) num_threads(threads) reduction(|| : cancelled)
  for (int64_t i = 0; i < count; i++) {
    cancelled = cancelled || gpuopt_is_cancelled(ctx);
    if (!cancelled) pairs[i].tau = tau_of(ranks, pairs[i].columns, scratch + words * omp_get_thread_num());
  }
  gpuopt_host_free(ctx, scratch);
  return cancelled ? gpuopt_fail_cancelled(ctx, what) : GPUOPT_OK;
}

gpuopt_status gpuopt_kendall_taus(gpuopt_context *ctx, const char *what, const double *values, int64_t rows,
                                  int columns, int64_t pair_count, gpuopt_column_pair *pairs) {
  if (rows > INT32_MAX)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the data have %" PRId64 " rows; the limit is %d", what, rows,
                       INT32_MAX);
  const size_t size = (size_t)rows * (size_t)columns;
  ranking ranks = {.rows = rows, .order = gpuopt_host_allocate(ctx, size, 2 * sizeof(uint32_t))};
  if (!ranks.order) return GPUOPT_MEMORY;
  ranks.rank = ranks.order + size;
  ranks.untied = gpuopt_host_allocate(ctx, (size_t)columns, sizeof(int64_t));
  gpuopt_status status = ranks.untied ? rank_columns(ctx, &ranks, values, columns) : GPUOPT_MEMORY;
  if (status == GPUOPT_OK) status = count_pairs(ctx, what, &ranks, pair_count, pairs);
  gpuopt_host_free(ctx, ranks.untied);
  gpuopt_host_free(ctx, ranks.order);
  return status;
}

static gpuopt_status check_shape(const char *what, const gpuopt_array *data) {
  gpuopt_context *ctx = data->object.ctx;
  if (data->layout.owner)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the data are a field; gather them first", what);
  if (data->ndim != 2)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the data have %d axes; give an n x d array", what,
                       data->ndim);
  if (data->shape[0] < 2)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the number of rows is %" PRId64 "; at least 2 are needed",
                       what, data->shape[0]);
  if (data->shape[1] > MOST_COLUMNS)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the data have %" PRId64 " columns; the limit is %d", what,
                       data->shape[1], MOST_COLUMNS);
  return GPUOPT_OK;
}

static gpuopt_status read_numbers(const char *what, const gpuopt_array *data, double *values) {
  const gpuopt_status status = gpuopt_array_read(data, 0, data->n_global, values);
  for (int64_t i = 0; status == GPUOPT_OK && i < data->n_global; i++)
    if (isnan(values[i]))
      return gpuopt_fail(data->object.ctx, GPUOPT_INVALID,
                         "%s: row %" PRId64 ", column %" PRId64 " is NaN; drop or fill in missing values",
                         what, i % data->shape[0] + 1, i / data->shape[0] + 1);
  return status;
}

static gpuopt_status fill_matrix(gpuopt_context *ctx, const char *what, const double *values, int64_t rows,
                                 int64_t columns, double *matrix) {
  gpuopt_column_pair *pairs = gpuopt_host_allocate(ctx, (size_t)(columns * (columns - 1) / 2), sizeof *pairs);
  if (!pairs) return GPUOPT_MEMORY;
  int64_t count = 0;
  for (int i = 0; i < columns; i++) {
    matrix[i * columns + i] = 1;
    for (int j = 0; j < i; j++) pairs[count++] = (gpuopt_column_pair){.columns = {i, j}};
  }
  const gpuopt_status status = gpuopt_kendall_taus(ctx, what, values, rows, (int)columns, count, pairs);
  for (int64_t k = 0; k < count; k++) {
    const int i = pairs[k].columns[0], j = pairs[k].columns[1];
    matrix[i * columns + j] = matrix[j * columns + i] = pairs[k].tau;
  }
  gpuopt_host_free(ctx, pairs);
  return status;
}

gpuopt_status gpuopt_copula_kendall_tau(const gpuopt_array *data, gpuopt_array **result) {
  const char *what = "copula.kendall_tau";
  gpuopt_context *ctx = data->object.ctx;
  *result = NULL;
  gpuopt_status status = check_shape(what, data);
  if (status != GPUOPT_OK) return status;
  double *values = gpuopt_host_allocate(ctx, (size_t)data->n_global, sizeof *values);
  if (!values) return GPUOPT_MEMORY;
  const int64_t shape[2] = {data->shape[1], data->shape[1]};
  status = read_numbers(what, data, values);
  if (status == GPUOPT_OK) status = gpuopt_array_new(ctx, 2, shape, GPUOPT_F64, "cpu", result);
  if (status == GPUOPT_OK) status = fill_matrix(ctx, what, values, data->shape[0], shape[0], (*result)->data);
  gpuopt_host_free(ctx, values);
  if (status != GPUOPT_OK) {
    gpuopt_array_release(*result);
    *result = NULL;
    return status;
  }
  for (int axis = 0; axis < 2; axis++) gpuopt_array_share_labels(*result, axis, data, 1, 0);
  return GPUOPT_OK;
}
