#include "io/csv_strays.h"

#include "io/csv_labels.h"

enum { MAX_SUMMARIES = 32 };

static gpuopt_csv_cell take_label(const gpuopt_csv_trend *trend, gpuopt_csv_cursor *row) {
  for (int64_t column = 0; column < trend->column; column++) gpuopt_csv_next_cell(row);
  return gpuopt_csv_next_cell(row);
}

static bool is_blank(gpuopt_csv_cell cell) { return cell.start + strspn(cell.start, " ") >= cell.end; }

static bool is_quoted_needlessly(gpuopt_csv_cell cell) {
  return cell.quoted && !gpuopt_csv_needs_quotes(cell);
}

/* Without an index, a first column that is left out still tells the rows apart. */
static void start_trend(const gpuopt_csv_table *table, gpuopt_csv_trend *trend, gpuopt_csv_cursor row) {
  trend->column = table->index >= 0 ? table->index : table->roles[0] == GPUOPT_CSV_IGNORED ? 0 : -1;
  const int64_t line = row.line;
  const gpuopt_csv_cell label = take_label(trend, &row);
  trend->serial = trend->filled = trend->statistics = true;
  trend->quotes_are_habit = !table->header.next && is_quoted_needlessly(label);
  for (gpuopt_csv_cursor names = table->header; names.next && !names.row_ended;)
    trend->quotes_are_habit |= is_quoted_needlessly(gpuopt_csv_next_cell(&names));
  if (gpuopt_csv_is_summary(label) && (!label.quoted || trend->quotes_are_habit)) trend->summary_line = line;
}

static bool stands_out(const gpuopt_csv_trend *trend, gpuopt_csv_cell label) {
  if (is_blank(label)) return trend->filled;
  if (label.quoted && !trend->quotes_are_habit) return false;
  return gpuopt_csv_may_be_summary(label) ||
         (trend->serial && !gpuopt_csv_is_digit(*label.start) && !gpuopt_csv_is_date(label));
}

/* Whether only such rows, and notes of one cell, are left. */
static bool ends_table(const gpuopt_csv_trend *trend, gpuopt_csv_cursor cursor) {
  for (int rows = 0; rows <= MAX_SUMMARIES; rows++) {
    if (!gpuopt_csv_next_row(&cursor)) return true;
    gpuopt_csv_cursor row = cursor;
    int64_t filled = 0;
    while (!cursor.row_ended)
      filled += gpuopt_csv_kind_of(gpuopt_csv_next_cell(&cursor), NULL) != GPUOPT_CSV_EMPTY;
    if (filled > 1 && !stands_out(trend, take_label(trend, &row))) return false;
  }
  return false;
}

static gpuopt_status check_summary(const gpuopt_csv_table *table, const gpuopt_csv_trend *trend,
                                   gpuopt_csv_cursor row, gpuopt_csv_cell label) {
  if (!stands_out(trend, label)) return GPUOPT_OK;
  const bool anywhere = gpuopt_csv_is_summary(label) || (trend->serial && gpuopt_csv_may_be_summary(label));
  if (!anywhere && !ends_table(trend, row)) return GPUOPT_OK;
  const bool named = !is_blank(label);
  return gpuopt_csv_fail(table, row.line,
                         "the row %s%s%s looks like a summary; delete it, stop above it with rows = %" PRId64
                         ", or keep it with a larger `rows`",
                         named ? "'" : "", named ? gpuopt_csv_excerpt_of(label).text : "without a label",
                         named ? "'" : "", trend->rows);
}

gpuopt_status gpuopt_csv_check_row(const gpuopt_csv_table *table, gpuopt_csv_trend *trend,
                                   gpuopt_csv_cursor row) {
  if (trend->rows == 0) start_trend(table, trend, row);
  gpuopt_status status = GPUOPT_OK;
  if (trend->column >= 0) {
    gpuopt_csv_cursor rest = row;
    const gpuopt_csv_cell label = take_label(trend, &rest);
    if (*row.next == '#' && label.start == row.next &&
        gpuopt_csv_is_date((gpuopt_csv_cell){label.start + strspn(label.start, "#"), label.end, false}))
      return gpuopt_csv_fail(table, row.line,
                             "'%s' may start a row or a comment; remove the '#', or put a space after it",
                             gpuopt_csv_excerpt_of(label).text);
    if (trend->summary_line && trend->statistics && table->options.rows == INT64_MAX &&
        gpuopt_csv_is_serial(label))
      return gpuopt_csv_fail(
          table, trend->summary_line, "%s",
          "the row looks like a summary above the data; delete it, or keep it by giving `rows`");
    const bool serial = trend->serial && gpuopt_csv_is_serial(label);
    if (!serial && trend->rows > 0 && !trend->statistics && table->options.rows == INT64_MAX)
      status = check_summary(table, trend, row, label);
    /* A date that is missing does not end the series. */
    trend->serial = serial || (trend->serial && trend->rows > 0 && !gpuopt_csv_has_digit(label));
    trend->statistics = trend->statistics && gpuopt_csv_may_be_summary(label);
    trend->filled = trend->filled && !is_blank(label);
  }
  trend->rows++;
  return status;
}

static bool would_be_row(const gpuopt_csv_table *table, gpuopt_csv_cursor cursor) {
  const size_t hashes = strspn(cursor.next, "#");
  if (hashes == 0) return false;
  if (hashes > 1 && strchr("\r\n", cursor.next[hashes])) return table->width == 1;
  cursor.next += hashes, cursor.row_ended = false;
  int64_t column = 0, numbers = 0;
  for (; !cursor.row_ended; column++) {
    const gpuopt_csv_kind kind = gpuopt_csv_kind_of(gpuopt_csv_next_cell(&cursor), table->options.na);
    if (column >= table->width || table->roles[column] != GPUOPT_CSV_VALUES) continue;
    if (kind == GPUOPT_CSV_TEXT) return false;
    numbers += kind == GPUOPT_CSV_NUMBER;
  }
  return column >= table->width && numbers > 0;
}

bool gpuopt_csv_announce_comment(const gpuopt_csv_table *table, gpuopt_csv_cursor cursor, int64_t end) {
  for (; cursor.line < end && *cursor.next; gpuopt_csv_skip_line(&cursor)) {
    if (!would_be_row(table, cursor)) continue;
    gpuopt_csv_warn(
        table, cursor.line,
        "'%s' and any like it are left out as comments; to read such a row, remove the '#' or put "
        "quotes round its label",
        gpuopt_csv_excerpt_of_line(cursor.next).text);
    return true;
  }
  return false;
}
