/* Finds the separator, and the header among the titles. What could be read two ways is refused. */
#include "io/csv_table.h"

#include "io/csv_labels.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { MIN_SAMPLE = 8, SAMPLE_NBYTES = 1 << 20, MAX_WIDTH = 1 << 24, FIRST_YEAR = 1800, LAST_YEAR = 2200 };

typedef struct row {
  gpuopt_csv_cursor start;
  int64_t cells, filled; /* in all, and up to the last that is not empty */
  int64_t kinds[GPUOPT_CSV_TEXT + 1], quoted;
} row;

typedef struct sample {
  int count;
  row rows[GPUOPT_CSV_SAMPLE];
} sample;

static int64_t count_values(const row *self) {
  return self->kinds[GPUOPT_CSV_NUMBER] + self->kinds[GPUOPT_CSV_ABSENT];
}

/* Stops within the row, once more than `most` cells are filled. */
static row take_cells(const gpuopt_csv_table *table, gpuopt_csv_cursor *cursor, int64_t most) {
  row result = {.start = *cursor};
  while (!cursor->row_ended && result.filled <= most) {
    const gpuopt_csv_cell cell = gpuopt_csv_next_cell(cursor);
    const gpuopt_csv_kind kind = gpuopt_csv_kind_of(cell, table->options.na);
    result.kinds[kind]++, result.cells++, result.quoted += cell.quoted;
    if (kind != GPUOPT_CSV_EMPTY) result.filled = result.cells;
  }
  return result;
}

static row take_row(const gpuopt_csv_table *table, gpuopt_csv_cursor *cursor) {
  return take_cells(table, cursor, INT64_MAX);
}

static bool ends_too_wide(const sample *first) {
  return first->count > 0 && first->rows[first->count - 1].filled > MAX_WIDTH;
}

static void take_sample(const gpuopt_csv_table *table, gpuopt_csv_cursor cursor, sample *first) {
  const char *start = cursor.next;
  first->count = 0;
  while (first->count < GPUOPT_CSV_SAMPLE && !ends_too_wide(first) &&
         (first->count < MIN_SAMPLE || cursor.next - start < SAMPLE_NBYTES) && gpuopt_csv_next_row(&cursor))
    first->rows[first->count++] = take_cells(table, &cursor, MAX_WIDTH);
}

/* The separator */

/* How well a separator does: the rows with values that it splits or leaves whole, the values in those that it
 * splits (in the lower half, away from titles), and the rows of any kind that it splits. */
typedef struct score {
  int64_t split, whole, values, any;
} score;

static score try_separator(const gpuopt_csv_table *table, gpuopt_csv_cursor cursor, char separator,
                           sample *first) {
  score result = {0};
  cursor.separator = separator;
  take_sample(table, cursor, first);
  for (const row *next = first->rows; next < first->rows + first->count; next++) {
    const int64_t values = count_values(next);
    result.whole += next->cells == 1 && values > 0;
    if (next->cells > 1) result.split += values > 0, result.any++;
    if (next->cells > 1 && next - first->rows >= first->count / 2) result.values += values;
  }
  return result;
}

/* A comma loses ties, as in 1,5;2,5. Spaces come last, since dates and titles have them. */
static char find_separator(const gpuopt_csv_table *table, gpuopt_csv_cursor cursor, sample *first) {
  const char usual = table->options.decimal == ',' ? ';' : ',';
  char separator = usual;
  score best = {0};
  for (const char *candidate = "\t;|,"; *candidate && *candidate != table->options.decimal; candidate++) {
    const score tried = try_separator(table, cursor, *candidate, first);
    if (tried.values > best.values || (best.values == 0 && tried.any > best.any))
      best = tried, separator = *candidate;
  }
  const score spaces = try_separator(table, cursor, ' ', first);
  if ((spaces.split == 0 || 2 * best.split > spaces.split) && 2 * best.split >= spaces.whole)
    return separator;
  return (char)(spaces.split > spaces.whole ? ' ' : usual);
}

/* Excel's line "sep=;". */
static char take_declared_separator(gpuopt_csv_cursor *cursor) {
  const char *line = cursor->next + (*cursor->next == '"');
  if (strncasecmp(line, "sep=", 4) != 0 || !line[4] || !strchr(",;\t| ", line[4])) return '\0';
  if (!strchr("\r\n", line[4 + strspn(line + 4, ",;\t| \"")])) return '\0';
  gpuopt_csv_skip_line(cursor);
  return line[4];
}

/* The header */

/* The commonest width of the rows that hold values, or without any, the greatest. */
static int64_t usual_width(const sample *first) {
  int64_t width = 0, most = 0;
  for (int i = 0; i < first->count; i++) {
    int64_t alike = 0;
    for (int j = 0; j < first->count; j++)
      alike += first->rows[j].filled == first->rows[i].filled && count_values(&first->rows[j]) > 0;
    if (alike > most || (alike == most && first->rows[i].filled > width))
      most = alike, width = first->rows[i].filled;
  }
  return width;
}

static bool has_gap_after(const sample *first, int position) {
  return position + 1 < first->count &&
         first->rows[position + 1].start.line > first->rows[position].start.line + 1;
}

/* The first row that is as wide as the table, unless a blank line and another such row of text follow it. */
static int skip_titles(const sample *first) {
  const int64_t width = usual_width(first);
  int position = 0;
  for (; position + 1 < first->count; position++) {
    const row *here = &first->rows[position], *next = here + 1;
    const bool set_apart = has_gap_after(first, position) && !has_gap_after(first, position + 1) &&
                           next->filled >= width && count_values(next) == 0 &&
                           next->kinds[GPUOPT_CSV_TEXT] > 0;
    const bool is_data =
        here->kinds[GPUOPT_CSV_NUMBER] > 1 || (count_values(here) > 0 && !here->kinds[GPUOPT_CSV_TEXT]);
    if (is_data || (here->filled >= width && !set_apart)) break;
  }
  return position;
}

/* A row beside the fullest of those below it. */
typedef struct contrast {
  int64_t headings;   /* texts above numbers */
  bool label_differs; /* the first cell has no digit, and is above text that starts with one */
  bool corner;        /* the first cell is empty, and above one that is not */
  bool counts;        /* the numbers are whole, written so, and go up by one from `first_number` */
  bool fractions_below;
  double first_number;
} contrast;

static contrast compare_rows(const gpuopt_csv_table *table, const row *top, const row *below) {
  contrast result = {.counts = true, .first_number = NAN};
  gpuopt_csv_cursor upper = top->start, lower = below->start;
  for (int64_t column = 0, numbers = 0; !upper.row_ended; column++) {
    const gpuopt_csv_cell cell = gpuopt_csv_next_cell(&upper), under = gpuopt_csv_next_cell(&lower);
    const gpuopt_csv_kind kind = gpuopt_csv_kind_of(cell, table->options.na);
    const gpuopt_csv_kind kind_under = gpuopt_csv_kind_of(under, table->options.na);
    result.headings += kind == GPUOPT_CSV_TEXT && kind_under == GPUOPT_CSV_NUMBER;
    if (column == 0) {
      result.corner = kind == GPUOPT_CSV_EMPTY && kind_under != GPUOPT_CSV_EMPTY;
      result.label_differs = kind != GPUOPT_CSV_NUMBER && kind_under == GPUOPT_CSV_TEXT &&
                             strspn(under.start, "0123456789") > 0 &&
                             cell.start + strcspn(cell.start, "0123456789") >= cell.end;
    }
    if (kind != GPUOPT_CSV_NUMBER) continue;
    double value = NAN;
    result.counts = result.counts && gpuopt_csv_is_whole(cell) && gpuopt_csv_number(cell, '.', &value);
    if (numbers == 0) result.first_number = value;
    result.counts = result.counts && value == result.first_number + (double)numbers;
    result.fractions_below =
        result.fractions_below || (kind_under == GPUOPT_CSV_NUMBER && !gpuopt_csv_is_whole(under));
    numbers++;
  }
  return result;
}

/* GPUOPT_CSV_HEADER_AUTO if the row has numbers that may well be names: pandas' 0, 1, 2, or years. */
static gpuopt_csv_header judge_row(const gpuopt_csv_table *table, const sample *first, int position) {
  const row *top = &first->rows[position], *below = top;
  for (const row *next = top + 1; next < first->rows + first->count; next++)
    if (below == top || next->kinds[GPUOPT_CSV_NUMBER] > below->kinds[GPUOPT_CSV_NUMBER]) below = next;
  const contrast seen = compare_rows(table, top, below);
  const int64_t numbers = top->kinds[GPUOPT_CSV_NUMBER];
  if (numbers == 0) {
    const bool all_text = top->kinds[GPUOPT_CSV_TEXT] > 0 && top->kinds[GPUOPT_CSV_ABSENT] == 0;
    return seen.headings > 0 || seen.label_differs || all_text ? GPUOPT_CSV_HEADER_YES : GPUOPT_CSV_HEADER_NO;
  }
  const bool positions = seen.counts && seen.first_number == 0;
  if (positions && seen.corner && seen.headings == 0 && numbers > 1) return GPUOPT_CSV_HEADER_YES;
  const bool years =
      seen.counts && numbers > 1 && seen.first_number >= FIRST_YEAR && seen.first_number <= LAST_YEAR;
  const bool quotes_differ = top->quoted == top->cells && below->quoted == 0;
  const bool doubtful = seen.headings > 0 || seen.label_differs || years || quotes_differ ||
                        (positions && (seen.fractions_below || seen.corner));
  return doubtful ? GPUOPT_CSV_HEADER_AUTO : GPUOPT_CSV_HEADER_NO;
}

/* NumPy writes its header as a comment, in the line above the values. */
static void find_commented_header(gpuopt_csv_table *table, gpuopt_csv_cursor cursor) {
  while (cursor.line + 1 < table->body.line) gpuopt_csv_skip_line(&cursor);
  if (cursor.line + 1 != table->body.line || strncmp(cursor.next, "# ", 2) != 0) return;
  cursor.next += 2;
  const row comment = take_row(table, &cursor);
  const bool one_line = cursor.line == table->body.line && !cursor.unclosed;
  if (one_line && comment.filled == table->width && comment.kinds[GPUOPT_CSV_TEXT] == table->width)
    table->header = comment.start;
}

/* A header without a cell for the row labels, as R's write.table leaves it */

typedef enum likelihood { UNLIKELY, LIKELY, CERTAIN } likelihood;

/* R quotes names and labels but not values. Without quotes, the header may as well have lost another name. */
static likelihood judge_short_header(const gpuopt_csv_table *table, const sample *first, int position) {
  if (position < 0 || position + 1 >= first->count) return UNLIKELY;
  const row *top = &first->rows[position], *below = top + 1;
  if (top->filled != top->cells || below->cells != top->cells + 1 || usual_width(first) != below->cells ||
      count_values(below) == 0 || has_gap_after(first, position))
    return UNLIKELY;
  gpuopt_csv_cursor names = top->start;
  bool quoted = top->quoted == top->cells && below->quoted < below->cells, words = true, counts = true;
  for (const row *next = below; next < first->rows + first->count; next++) {
    gpuopt_csv_cursor cursor = next->start;
    const gpuopt_csv_cell label = gpuopt_csv_next_cell(&cursor);
    double value;
    quoted = quoted && label.quoted && label.start < label.end;
    words = words && gpuopt_csv_kind_of(label, table->options.na) == GPUOPT_CSV_TEXT;
    counts = counts && gpuopt_csv_is_whole(label) && gpuopt_csv_number(label, '.', &value) &&
             value == (double)(next - top);
  }
  if (quoted) return CERTAIN;
  if (top->kinds[GPUOPT_CSV_TEXT] < top->cells || gpuopt_csv_heads_dates(gpuopt_csv_next_cell(&names)) ||
      judge_row(table, first, position + 1) != GPUOPT_CSV_HEADER_NO)
    return UNLIKELY;
  const gpuopt_csv_column *index = table->options.index;
  const bool asked = index && !index->name && index->position == 0;
  if (asked && table->options.header == GPUOPT_CSV_HEADER_YES) return CERTAIN;
  /* One word is more often a title, and a comma after a count may be a decimal mark. */
  return top->cells > 1 && (words || (counts && top->start.separator != ',')) ? LIKELY : UNLIKELY;
}

static bool find_short_header(gpuopt_csv_table *table, const sample *first, int position) {
  const likelihood seen = judge_short_header(table, first, position);
  if (seen == LIKELY)
    gpuopt_csv_warn(
        table, first->rows[position].start.line,
        "'%s' is one cell short, so it is read as naming all but a first column of row labels; give "
        "header = true and index = 1 if that is so, or else complete the header or `skip` it",
        gpuopt_csv_excerpt_of_line(first->rows[position].start.next).text);
  table->short_header = seen != UNLIKELY;
  return table->short_header;
}

/* The rows */

/* Lines above a header are titles. Above a row of numbers they may as well be a header that does not fit. */
static gpuopt_status refuse_lines_above(const gpuopt_csv_table *table, const row *top) {
  const row *above = top - 1;
  return gpuopt_csv_fail(table, above->start.line,
                         "'%s' fills %" PRId64 " cell%s, but line %" PRId64 " fills %" PRId64
                         "; if it is a title, give skip = %" PRId64 "%s%s",
                         gpuopt_csv_excerpt_of_line(above->start.next).text, above->filled,
                         above->filled == 1 ? "" : "s", top->start.line, top->filled, top->start.line - 1,
                         above->filled > 1 && above->filled + 1 == top->filled
                             ? "; if it names all but the row labels, header = true and index = 1"
                             : "",
                         top->start.separator == ',' ? "; if the commas are decimal marks, decimal = \",\""
                                                     : "");
}

static gpuopt_status take_header(gpuopt_csv_table *table, const row *top) {
  table->header = table->body = top->start;
  table->width = take_row(table, &table->body).filled + table->short_header;
  for (int64_t i = 0; i < table->options.subheaders && gpuopt_csv_next_row(&table->body); i++)
    take_row(table, &table->body);
  for (gpuopt_csv_cursor names = top->start; !names.row_ended;) {
    const gpuopt_csv_cell name = gpuopt_csv_next_cell(&names);
    if (!name.quoted && gpuopt_csv_is_hashes(name) && name.end - name.start > 2) /* ## may head a count */
      return gpuopt_csv_fail_on_hashes(table, top->start.line, "a cell");
  }
  return GPUOPT_OK;
}

static gpuopt_status find_rows(gpuopt_csv_table *table, const sample *first) {
  gpuopt_csv_header header = table->options.subheaders > 0 ? GPUOPT_CSV_HEADER_YES : table->options.header;
  const int position = table->options.skip > 0 || header == GPUOPT_CSV_HEADER_NO ? 0 : skip_titles(first);
  const row *top = &first->rows[position];
  const int above = position > 0 ? position - 1 : 0;
  if (header != GPUOPT_CSV_HEADER_NO && find_short_header(table, first, above))
    return take_header(table, &first->rows[above]);
  if (header == GPUOPT_CSV_HEADER_AUTO) header = judge_row(table, first, position);
  if (header == GPUOPT_CSV_HEADER_AUTO)
    return gpuopt_csv_fail(table, top->start.line,
                           "'%s' may be names or values; give header = true or header = false",
                           gpuopt_csv_excerpt_of_line(top->start.next).text);
  const bool forced_on_numbers =
      table->options.header == GPUOPT_CSV_HEADER_YES && top->kinds[GPUOPT_CSV_NUMBER] > 0;
  if (position > 0 && (header == GPUOPT_CSV_HEADER_NO || forced_on_numbers))
    return refuse_lines_above(table, top);
  if (header == GPUOPT_CSV_HEADER_YES) return take_header(table, top);
  table->body = top->start;
  for (int i = 0; i < first->count; i++)
    if (first->rows[i].filled > table->width) table->width = first->rows[i].filled;
  if (table->width > top->cells) table->width = top->cells;
  if (table->options.header == GPUOPT_CSV_HEADER_AUTO) find_commented_header(table, table->top);
  return GPUOPT_OK;
}

static gpuopt_status refuse_width(const gpuopt_csv_table *table, int64_t line) {
  return gpuopt_csv_fail(table, line,
                         "there are over %d columns, which is the limit; check the line ends and "
                         "`separator`, or split the table",
                         MAX_WIDTH);
}

gpuopt_status gpuopt_csv_find_table(gpuopt_csv_table *table, const char *text) {
  gpuopt_csv_cursor cursor = {.next = text, .line = 1};
  const char declared = take_declared_separator(&cursor);
  while (cursor.line <= table->options.skip && *cursor.next) gpuopt_csv_skip_line(&cursor);
  sample first;
  cursor.separator = (char)(table->options.separator ? table->options.separator : declared);
  if (!cursor.separator) cursor.separator = find_separator(table, cursor, &first);
  take_sample(table, cursor, &first);
  if (ends_too_wide(&first)) return refuse_width(table, first.rows[first.count - 1].start.line);
  table->top = cursor;
  const gpuopt_status status = first.count > 0 ? find_rows(table, &first) : GPUOPT_OK;
  if (status != GPUOPT_OK) return status;
  if (table->width == 0)
    return gpuopt_fail(table->ctx, GPUOPT_INVALID, "read_csv: '%s' is empty%s; check the path", table->path,
                       table->options.skip > 0 ? " below the lines that `skip` leaves out" : "");
  table->body.one_column = table->width == 1;
  int64_t last_sound_line = 0;
  for (int i = 0; i < first.count && !first.rows[i].start.unclosed; i++)
    last_sound_line = first.rows[i].start.line;
  if (table->body.unclosed) return gpuopt_csv_fail_on_quote(table, last_sound_line);
  return table->width > MAX_WIDTH ? refuse_width(table, table->body.line) : GPUOPT_OK;
}
