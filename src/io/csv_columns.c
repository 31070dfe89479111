/* Decides which columns hold the values, and which the row labels. */
#include "core/memory.h"
#include "io/csv_labels.h"
#include "io/csv_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What a column's first cells hold. */
typedef struct profile {
  bool filled;     /* any is not empty */
  bool labels;     /* any is a date or a word */
  bool words;      /* any is a label that does not start with a digit */
  bool quantities; /* any is a number, or looks meant to be one */
  bool fractions;  /* any of those is more than digits */
} profile;

/* Or the first of two bytes of one, in UTF-8. */
static bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         ((unsigned char)c >= 0xC3 && (unsigned char)c <= 0xDF);
}

/* Text such as "12 kg", "<0.5" or "EUR 1.50", which must not vanish among the labels; but not "row 12" or
 * "#12". */
static bool is_quantity(gpuopt_csv_cell cell) {
  gpuopt_csv_cell core = cell;
  while (core.start < core.end && !gpuopt_csv_is_digit(*core.start)) core.start++;
  while (core.start < core.end && !gpuopt_csv_is_digit(core.end[-1])) core.end--;
  if (gpuopt_csv_kind_of(core, NULL) != GPUOPT_CSV_NUMBER) return false;
  const size_t length = (size_t)(core.end - core.start);
  return !(is_letter(*cell.start) || *cell.start == '#') || memchr(core.start, '.', length) ||
         memchr(core.start, ',', length);
}

static int64_t sample_rows(const gpuopt_csv_table *table) {
  return table->options.rows < GPUOPT_CSV_SAMPLE ? table->options.rows : GPUOPT_CSV_SAMPLE;
}

static void take_profiles(const gpuopt_csv_table *table, profile *profiles) {
  gpuopt_csv_cursor cursor = table->body;
  for (int row = 0; row < sample_rows(table) && gpuopt_csv_next_row(&cursor); row++) {
    for (int64_t column = 0; !cursor.row_ended; column++) {
      const gpuopt_csv_cell cell = gpuopt_csv_next_cell(&cursor);
      if (column == 0 && row > 0 && table->options.rows == INT64_MAX && !cell.quoted &&
          gpuopt_csv_is_summary(cell) && profiles[0].labels)
        return;
      if (column >= table->width || cursor.unclosed || profiles[column].fractions) continue;
      profile *seen = &profiles[column];
      const gpuopt_csv_kind kind = gpuopt_csv_kind_of(cell, table->options.na);
      seen->filled = seen->filled || kind != GPUOPT_CSV_EMPTY;
      if (kind == GPUOPT_CSV_NUMBER || (kind == GPUOPT_CSV_TEXT && is_quantity(cell))) {
        seen->quantities = true;
        seen->fractions = !gpuopt_csv_is_whole(cell);
      } else if (kind == GPUOPT_CSV_TEXT) {
        seen->labels = true;
        seen->words = seen->words || !gpuopt_csv_is_digit(*cell.start);
      }
    }
  }
}

static gpuopt_status read_names(gpuopt_csv_table *table) {
  if (!table->header.next) return GPUOPT_OK;
  const size_t width = (size_t)table->width, length = (size_t)(table->body.next - table->header.next);
  table->names = gpuopt_host_allocate(table->ctx, width * sizeof *table->names + length + width, 1);
  if (!table->names) return GPUOPT_MEMORY;
  char *text = (char *)(table->names + width);
  gpuopt_csv_cursor cursor = table->header;
  for (size_t column = 0; column < width; column++) {
    const gpuopt_csv_cell cell =
        column == 0 && table->short_header ? gpuopt_csv_cell_of("") : gpuopt_csv_next_cell(&cursor);
    table->names[column] = text;
    table->roles[column] = cell.start == cell.end ? GPUOPT_CSV_SPACER : GPUOPT_CSV_IGNORED;
    text = gpuopt_csv_decode(cell, true, text);
  }
  return GPUOPT_OK;
}

static gpuopt_status refuse_name(const gpuopt_csv_table *table, const char *name) {
  if (!table->names)
    return gpuopt_csv_fail(table, table->body.line,
                           "there is no header to find '%s' in; give the column's number, or header = true",
                           name);
  char list[400] = "";
  size_t length = 0;
  for (int64_t column = 0; column < table->width && length < sizeof list - 64; column++) {
    const char *known = table->names[column];
    const gpuopt_csv_excerpt shown = gpuopt_csv_excerpt_of(gpuopt_csv_cell_of(known));
    length += (size_t)snprintf(list + length, sizeof list - length, "%s'%s'", column ? ", " : "", shown.text);
  }
  return gpuopt_csv_fail(table, table->header.line, "no column is named '%s'; choose from %s%s", name, list,
                         length < sizeof list - 64 ? "" : " ...");
}

/* Equal names keep the order of their columns, in which their text lies. */
static int compare_names(const void *left, const void *right) {
  const char *a = ((const gpuopt_csv_column *)left)->name, *b = ((const gpuopt_csv_column *)right)->name;
  const int order = strcmp(a, b);
  return order ? order : (a > b) - (a < b);
}

/* `sorted` has `count` of the table's columns, in the order of their names. */
static gpuopt_status find_column(const gpuopt_csv_table *table, const gpuopt_csv_column *sorted,
                                 int64_t count, gpuopt_csv_column wanted, int64_t *column) {
  *column = wanted.position;
  if (!wanted.name && (wanted.position < 0 || wanted.position >= table->width))
    return gpuopt_fail(table->ctx, GPUOPT_INVALID,
                       "read_csv: '%s' has no column %.0f; its last is column %" PRId64, table->path,
                       (double)wanted.position + 1, table->width);
  if (!wanted.name) return GPUOPT_OK;
  int64_t low = 0;
  for (int64_t high = count; low < high;) {
    const int64_t middle = low + (high - low) / 2;
    if (strcmp(sorted[middle].name, wanted.name) < 0)
      low = middle + 1;
    else
      high = middle;
  }
  if (low == count || strcmp(sorted[low].name, wanted.name) != 0) return refuse_name(table, wanted.name);
  *column = sorted[low].position;
  if (low + 1 == count || strcmp(sorted[low + 1].name, wanted.name) != 0) return GPUOPT_OK;
  return gpuopt_csv_fail(table, table->header.line,
                         "columns %" PRId64 " and %" PRId64 " are both named '%s'; give the column's number",
                         *column + 1, sorted[low + 1].position + 1, wanted.name);
}

static gpuopt_status find_asked_columns(gpuopt_csv_table *table) {
  const gpuopt_csv_options *options = &table->options;
  if (options->column_count == 0 && !options->index) return GPUOPT_OK;
  const int64_t count = table->names ? table->width : 0;
  gpuopt_csv_column *sorted = gpuopt_host_allocate(table->ctx, (size_t)count, sizeof *sorted);
  if (!sorted) return GPUOPT_MEMORY;
  for (int64_t i = 0; i < count; i++) sorted[i] = (gpuopt_csv_column){.name = table->names[i], .position = i};
  qsort(sorted, (size_t)count, sizeof *sorted, compare_names);
  gpuopt_status status = GPUOPT_OK;
  for (; table->count < options->column_count && status == GPUOPT_OK; table->count++) {
    status = find_column(table, sorted, count, options->columns[table->count], &table->chosen[table->count]);
    if (status == GPUOPT_OK) table->roles[table->chosen[table->count]] = GPUOPT_CSV_VALUES;
  }
  if (status == GPUOPT_OK && options->index)
    status = find_column(table, sorted, count, *options->index, &table->index);
  gpuopt_host_free(table->ctx, sorted);
  return status;
}

/* Whether the header says that the first column labels the rows: pandas and R leave it unnamed, and dates may
 * be written as 20240131. */
static bool is_headed_as_index(const gpuopt_csv_table *table, int64_t column, const profile *seen) {
  if (!table->names) return false;
  const char *name = table->names[column];
  return table->roles[column] == GPUOPT_CSV_SPACER ||
         (!seen->fractions && seen->quantities && gpuopt_csv_heads_dates(gpuopt_csv_cell_of(name)));
}

/* 202401 or 20240131. */
static bool is_packed_date(gpuopt_csv_cell cell) {
  const ptrdiff_t digits = cell.end - cell.start;
  if (!gpuopt_csv_is_whole(cell) || (digits != 6 && digits != 8)) return false;
  const char *text = cell.start;
  return strncmp(text, "18", 2) >= 0 && strncmp(text, "21", 2) <= 0 && strncmp(text + 4, "01", 2) >= 0 &&
         strncmp(text + 4, "12", 2) <= 0 && (digits == 6 || strncmp(text + 6, "31", 2) <= 0);
}

/* A number, or text such as "1.5D+03", "3/4" or "USD 12" that is no date and may be meant as one. */
static bool may_be_value(gpuopt_csv_cell cell) {
  if (strncmp(cell.start, "\uFF10", 3) >= 0 && strncmp(cell.start, "\uFF19", 3) <= 0)
    return true; /* full width */
  if (!gpuopt_csv_has_digit(cell) || gpuopt_csv_is_date(cell) || is_packed_date(cell)) return false;
  const bool currency = strspn(cell.start, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == 3 && cell.start[3] == ' ';
  const bool word = is_letter(*cell.start) || *cell.start == '#' || *cell.start == '\'';
  return currency || !word;
}

/* An index that was not asked for must not take values away unnoticed. Numbers are labels beyond doubt when
 * they count the rows, as pandas' do, or have quotes that the values lack, as R's do. */
static void announce_index(const gpuopt_csv_table *table) {
  gpuopt_csv_cursor cursor = table->body;
  double first = 0;
  for (int row = 0; row < sample_rows(table) && gpuopt_csv_next_row(&cursor); row++) {
    const int64_t line = cursor.line;
    gpuopt_csv_cell label = gpuopt_csv_cell_of("");
    bool bare_values = false;
    for (int64_t column = 0; !cursor.row_ended; column++) {
      const gpuopt_csv_cell cell = gpuopt_csv_next_cell(&cursor);
      if (column == table->index) label = cell;
      bare_values = bare_values || !cell.quoted;
    }
    if (cursor.unclosed || (row > 0 && table->options.rows == INT64_MAX && gpuopt_csv_is_summary(label)))
      return;
    double value = -1;
    const bool whole = gpuopt_csv_is_whole(label) && gpuopt_csv_number(label, '.', &value);
    if (row == 0 && value == 1) first = 1;
    if ((whole && value == first + row) || (label.quoted && bare_values) || !may_be_value(label)) continue;
    gpuopt_csv_warn(table, line,
                    "column %" PRId64
                    " is read as row labels, though '%s' may be a value; give index = %" PRId64
                    " if that is right, or else index = false",
                    table->index + 1, gpuopt_csv_excerpt_of(label).text, table->index + 1);
    return;
  }
}

/* The first column if it holds labels, or else the first one of dates. */
static void guess_index(gpuopt_csv_table *table, const profile *profiles) {
  bool is_first = true;
  for (int64_t column = 0; column < table->width && table->index < 0; column++) {
    const profile *seen = &profiles[column];
    if (table->roles[column] == GPUOPT_CSV_SPACER && !seen->filled) continue;
    if (table->roles[column] != GPUOPT_CSV_VALUES && table->width > 1) {
      const bool headed = is_first && is_headed_as_index(table, column, seen);
      if (headed || (seen->labels && !seen->quantities && (is_first || !seen->words))) {
        table->index = column;
        table->index_guessed = !headed && table->options.column_count == 0;
      }
    }
    is_first = false;
  }
  if (table->index >= 0 && table->options.column_count == 0) announce_index(table);
}

static void choose_the_rest(gpuopt_csv_table *table, const profile *profiles) {
  bool started = false;
  for (int64_t column = 0; column < table->width; column++) {
    started = started || profiles[column].filled;
    const bool unnamed = table->names ? table->roles[column] == GPUOPT_CSV_SPACER : !started;
    if (column == table->index)
      table->roles[column] = GPUOPT_CSV_IGNORED;
    else
      table->roles[column] = unnamed && !profiles[column].filled ? GPUOPT_CSV_SPACER : GPUOPT_CSV_VALUES;
    if (table->roles[column] == GPUOPT_CSV_VALUES) table->chosen[table->count++] = column;
  }
  if (table->index > 0 && table->names && !*table->names[0] && table->roles[0] == GPUOPT_CSV_VALUES)
    gpuopt_csv_warn(
        table, table->header.line, "%s",
        "column 1 has no name and is read as values; if it numbers the rows, leave it out with `columns`");
}

static gpuopt_status assign_roles(gpuopt_csv_table *table, profile *profiles) {
  const gpuopt_csv_options *options = &table->options;
  for (int64_t column = 0; column < table->width; column++)
    table->roles[column] = table->header.next ? GPUOPT_CSV_IGNORED : GPUOPT_CSV_SPACER;
  gpuopt_status status = read_names(table);
  if (status == GPUOPT_OK) status = find_asked_columns(table);
  if (status != GPUOPT_OK) return status;
  take_profiles(table, profiles);
  if (!options->index && !options->no_index) guess_index(table, profiles);
  if (options->column_count == 0) choose_the_rest(table, profiles);
  for (int64_t column = 0; column < table->width && options->column_count > 0; column++)
    if (table->roles[column] == GPUOPT_CSV_SPACER) table->roles[column] = GPUOPT_CSV_IGNORED;
  return GPUOPT_OK;
}

gpuopt_status gpuopt_csv_choose_columns(gpuopt_csv_table *table) {
  gpuopt_context *ctx = table->ctx;
  const size_t width = (size_t)table->width, asked = (size_t)table->options.column_count;
  table->index = -1;
  table->roles = gpuopt_host_allocate(ctx, width, sizeof *table->roles);
  table->chosen =
      table->roles ? gpuopt_host_allocate(ctx, asked ? asked : width, sizeof *table->chosen) : NULL;
  profile *profiles = table->chosen ? gpuopt_host_allocate(ctx, width, sizeof *profiles) : NULL;
  const gpuopt_status status = profiles ? assign_roles(table, profiles) : GPUOPT_MEMORY;
  gpuopt_host_free(ctx, profiles);
  return status;
}
