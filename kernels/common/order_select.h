/* Quantiles and tail means in two passes over each column, after Floyd and Rivest, "Expected time bounds for
 * selection", 1975. A sample gives two bounds that almost surely enclose the wanted row. The first pass sets
 * aside the few values between them, among which histograms find it. The second sums what lies above it.
 * Bounds that miss, or enclose too much, cost more passes and change no result. */
#ifndef GPUOPT_KERNELS_ORDER_SELECT_H
#define GPUOPT_KERNELS_ORDER_SELECT_H

#include "common/order_keys.h"

#include "teams.h"

enum { SELECT_BINS = 256, LEAST_SAMPLED_ROWS = 2048, LEAST_PIECE = 8192, MOST_PIECES = 512 };

/* A lone thread tests this many values at once, in its SIMD lanes. */
enum { SIFTED_TOGETHER = GPUOPT_TEAM_SIZE > 1 ? 1 : 64 };

typedef struct column_search {
  real low, high;
  uint32_t below, within; /* the counts of values under `low`, and from `low` to `high` */
  double found;
} column_search;

typedef struct select_args {
  gpuopt_columns columns;
  int64_t samples, capacity, piece, pieces; /* of each column */
  gpuopt_terms *partials;
  column_search *searches;
  real *candidates;

  gpuopt_summary summary;
  int64_t rank;  /* of the wanted row, from 0 */
  double weight; /* of a quantile's next row, or of the whole tail in rows */
  double *results;
  int64_t stride;
} select_args;

typedef struct select_shared {
  uint32_t bins[SELECT_BINS];
} select_shared;

typedef struct key_range {
  order_key low, high;
} key_range;

/* Equal numbers get equal keys. NaN passes for infinity, since it spoils the column's result anyway. */
GPUOPT_INLINE order_key select_key(real value) { return key_of(value == value ? value + 0 : (real)INFINITY); }

GPUOPT_INLINE key_range keys_between(real low, real high) {
  const key_range range = {select_key(low), select_key(high)};
  return range;
}

/* Narrows the range until it holds only the key that has `rank` among those that were in it. */
GPUOPT_TEAM_INLINE key_range isolate(select_shared *shared, const real *values, int64_t count, int64_t rank,
                                     key_range range) {
  for (uint32_t held = 2; held > 1 && range.low < range.high;) {
    const order_key span = range.high - range.low;
    int shift = 0, bin = 0;
    while (span >> shift >= SELECT_BINS) shift++;
    GPUOPT_TEAM_FOR(i, 0, SELECT_BINS) shared->bins[i] = 0;
    gpuopt_team_sync();
    GPUOPT_TEAM_FOR(i, 0, count) {
      const order_key offset = select_key(values[i]) - range.low;
      if (offset <= span) gpuopt_team_add(&shared->bins[offset >> shift], 1);
    }
    gpuopt_team_sync();
    for (; bin < SELECT_BINS - 1 && rank >= shared->bins[bin]; bin++) rank -= shared->bins[bin];
    held = shared->bins[bin];
    gpuopt_team_sync();
    const order_key bin_span = ((order_key)1 << shift) - 1;
    range.low += (order_key)bin << shift;
    if (range.high - range.low > bin_span) range.high = range.low + bin_span;
  }
  return range;
}

/* The sample has one value from each stretch of the column, at a scrambled place, so that neither a trend nor
 * a period misleads it. The bounds lie four standard deviations from the wanted row's expected rank in it. */
GPUOPT_TEAM_INLINE void bound_at(const select_args *args, int64_t column, select_shared *shared) {
  const int64_t rows = args->columns.rows, samples = args->samples;
  const real *values = column_of(&args->columns, column);
  real *sample = args->candidates + column * args->capacity;
  const uint64_t stretch = (uint64_t)(rows / samples);
  const double step = (double)rows / (double)samples;
  GPUOPT_TEAM_FOR(i, 0, samples) {
    const uint64_t scrambled = (uint64_t)(i * i) * 0x9E3779B97F4A7C15U >> 32;
    sample[i] = values[(int64_t)((double)i * step) + (int64_t)(scrambled * stretch >> 32)];
  }
  gpuopt_team_sync();
  const double share = (double)args->rank / (double)rows, expected = share * (double)samples;
  const double margin = 4 * sqrt(expected * (1 - share)) + 4;
  const int64_t first = (int64_t)(expected - margin), last = (int64_t)(expected + margin);
  const key_range all = keys_between(-INFINITY, INFINITY);
  const order_key low = first > 0 ? isolate(shared, sample, samples, first, all).low : all.low;
  const order_key high = last < samples ? isolate(shared, sample, samples, last, all).high : all.high;
  const column_search search = {value_of_key(low), value_of_key(high), 0, 0, 0};
  if (gpuopt_team_member() == 0) args->searches[column] = search;
}
GPUOPT_DEFINE_TEAMS(bound_teams, select_args, select_shared, bound_at)

/* Counts the values under `low`, and gives a bit for each from `low` to `high`. */
GPUOPT_INLINE uint64_t mark_within(const real *values, int64_t count, real low, real high, uint64_t *below) {
  uint64_t marks = 0, under = 0;
  for (int64_t i = 0; i < count; i++) {
    under += values[i] < low;
    marks |= (uint64_t)((values[i] >= low) & (values[i] <= high)) << i;
  }
  *below += under;
  return marks;
}

/* The candidates arrive in any order, which does not matter to histograms. */
GPUOPT_TEAM_INLINE void sift_at(const select_args *args, int64_t team, uint32_t *team_below) {
  const int64_t column = team / args->pieces, begin = team % args->pieces * args->piece;
  const int64_t end = gpuopt_lesser(begin + args->piece, args->columns.rows);
  const real *values = column_of(&args->columns, column);
  real *candidates = args->candidates + column * args->capacity;
  column_search *search = &args->searches[column];
  const real low = search->low, high = search->high;
  if (gpuopt_team_member() == 0) *team_below = 0;
  gpuopt_team_sync();
  uint64_t below = 0;
  uint32_t place = 0, surplus = 0;
  GPUOPT_TEAM_FOR(group, begin / SIFTED_TOGETHER, gpuopt_pieces(end, SIFTED_TOGETHER)) {
    const int64_t first = group * SIFTED_TOGETHER;
    uint64_t marks = end - first >= SIFTED_TOGETHER
                         ? mark_within(values + first, SIFTED_TOGETHER, low, high, &below)
                         : mark_within(values + first, end - first, low, high, &below);
    if (!marks) continue;
    if (place >= args->capacity)
      surplus += gpuopt_bit_count(marks);
    else
      place = gpuopt_teams_add(&search->within, gpuopt_bit_count(marks));
    for (; marks && place < args->capacity; marks &= marks - 1)
      candidates[place++] = values[first + gpuopt_lowest_bit(marks)];
  }
  if (surplus > 0) gpuopt_teams_add(&search->within, surplus);
  gpuopt_team_add(team_below, (uint32_t)below);
  gpuopt_team_sync();
  if (gpuopt_team_member() == 0) gpuopt_teams_add(&search->below, *team_below);
}
GPUOPT_DEFINE_TEAMS(sift_teams, select_args, uint32_t, sift_at)

GPUOPT_TEAM_INLINE void find_at(const select_args *args, int64_t column, select_shared *shared) {
  column_search *search = &args->searches[column];
  const real *values = column_of(&args->columns, column);
  int64_t count = args->columns.rows, rank = args->rank;
  key_range range = keys_between(-INFINITY, INFINITY);
  if (args->samples > 0 && rank >= search->below && rank - search->below < search->within) {
    rank -= search->below;
    range = keys_between(search->low, search->high);
    if (search->within <= args->capacity) {
      values = args->candidates + column * args->capacity;
      count = search->within;
    }
  }
  range = isolate(shared, values, count, rank, range);
  if (range.low == range.high) {
    if (gpuopt_team_member() == 0) search->found = value_of_key(range.low);
    return;
  }
  GPUOPT_TEAM_FOR(i, 0, count) {
    const order_key key = select_key(values[i]);
    if (key - range.low <= range.high - range.low) search->found = value_of_key(key);
  }
}
GPUOPT_DEFINE_TEAMS(find_teams, select_args, select_shared, find_at)

typedef struct tail_args {
  const real *values;
  double threshold;
} tail_args;

/* The sum and count of the values above the threshold, the count of NaN, and minus the least above it. */
GPUOPT_INLINE gpuopt_terms tail_terms(const tail_args *args, int64_t i) {
  const double value = args->values[i];
  const bool above = value > args->threshold;
  return gpuopt_terms_of(above ? value : 0.0, above ? 1.0 : 0.0, value == value ? 0.0 : 1.0,
                         above ? -value : -(double)INFINITY);
}
GPUOPT_DEFINE_TEAM_SUM(sum_tail, tail_args, tail_terms)

GPUOPT_TEAM_INLINE void tail_at(const select_args *args, int64_t team, const char *unused) {
  (void)unused;
  const int64_t column = team / args->pieces, begin = team % args->pieces * args->piece;
  const tail_args tail = {column_of(&args->columns, column), args->searches[column].found};
  sum_tail(&tail, begin, gpuopt_lesser(begin + args->piece, args->columns.rows), args->partials, team);
}
GPUOPT_DEFINE_TEAMS(tail_teams, select_args, char, tail_at)

/* The tail mean is that of Rockafellar and Uryasev, "Conditional value-at-risk for general loss
 * distributions", 2002, proposition 8: the found row makes up the weight that those above it lack. */
GPUOPT_INLINE void summarize_at(const select_args *args, int64_t column) {
  gpuopt_terms tail = gpuopt_terms_sum(0);
  for (int64_t piece = 0; piece < args->pieces; piece++)
    tail = gpuopt_terms_join(tail, args->partials[column * args->pieces + piece]);
  const double found = args->searches[column].found, weight = args->weight;
  const bool next_is_tied = tail.second < (double)(args->columns.rows - 1 - args->rank);
  double result = found;
  if (tail.third > 0)
    result = NAN;
  else if (args->summary == GPUOPT_TAIL_MEAN && tail.second > 0)
    result = (tail.first + (weight - tail.second) * found) / weight;
  else if (args->summary == GPUOPT_QUANTILE && !next_is_tied)
    result = between(found, -tail.largest, weight);
  args->results[column * args->stride] = result;
}
GPUOPT_DEFINE_TASKS(summarize, select_args, summarize_at)

/* There is room for one and a half times the most candidates that are expected, and so for the sample. */
static select_args plan_selection(gpuopt_columns columns) {
  select_args args;
  memset(&args, 0, sizeof args);
  args.columns = columns;
  args.piece = gpuopt_pieces(columns.rows, (int64_t)LEAST_PIECE * MOST_PIECES) * LEAST_PIECE;
  args.pieces = gpuopt_pieces(columns.rows, args.piece);
  if (columns.rows < LEAST_SAMPLED_ROWS) return args;
  const int64_t root = (int64_t)cbrt((double)columns.rows);
  args.samples = root * root;
  args.capacity = columns.rows / args.samples * (6 * root + 24);
  return args;
}

static size_t select_scratch(gpuopt_columns columns) {
  const select_args args = plan_selection(columns);
  return (size_t)columns.count * ((size_t)args.pieces * sizeof *args.partials + sizeof *args.searches +
                                  (size_t)args.capacity * sizeof *args.candidates);
}

static void select_columns(gpuopt_queue *queue, gpuopt_columns columns, gpuopt_summary summary, double level,
                           void *scratch, double *results, int64_t stride) {
  const int64_t rows = columns.rows, count = columns.count, size = rows * count;
  select_args args = plan_selection(columns);
  args.partials = (gpuopt_terms *)scratch;
  args.searches = (column_search *)(args.partials + count * args.pieces);
  args.candidates = (real *)(args.searches + count);
  args.summary = summary;
  args.results = results;
  args.stride = stride;
  if (summary == GPUOPT_QUANTILE) {
    const double position = rounded_product(level, (double)(rows - 1));
    args.rank = (int64_t)position;
    args.weight = position - (double)args.rank;
  } else {
    const double skipped = rounded_product(level, (double)rows);
    args.rank = gpuopt_lesser((int64_t)skipped, rows - 1);
    args.weight = (double)rows - skipped;
  }
  if (args.samples > 0) {
    bound_teams(queue, count, size, args);
    sift_teams(queue, count * args.pieces, size, args);
  }
  find_teams(queue, count, size, args);
  tail_teams(queue, count * args.pieces, size, args);
  summarize(queue, count, count * args.pieces, args);
}

#endif
