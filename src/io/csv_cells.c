#include "io/csv_cells.h"

#include "io/number.h"

#include <string.h>
#include <strings.h>

static bool is_line_end(char c) { return c == '\n' || c == '\r' || c == '\0'; }

/* Takes the line end, if the text has one, at `end`. */
static void pass_line_end(gpuopt_csv_cursor *cursor, const char *end) {
  cursor->next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
  cursor->line++;
}

void gpuopt_csv_skip_line(gpuopt_csv_cursor *cursor) {
  pass_line_end(cursor, cursor->next + strcspn(cursor->next, "\r\n"));
}

/* Whether a line that starts with ## goes on as a row does. Where blanks separate, any word makes it prose.
 */
static bool has_values_after_hashes(gpuopt_csv_cursor cursor) {
  const char *after = cursor.next + strspn(cursor.next, "#");
  cursor.row_ended = false;
  const gpuopt_csv_cell first = gpuopt_csv_next_cell(&cursor);
  if (*after == ' ' && first.end > after) return false;
  bool values =
      gpuopt_csv_is_hashes(first) && (cursor.row_ended ? cursor.one_column : cursor.separator != ' ');
  while (!cursor.row_ended) {
    const gpuopt_csv_cell cell = gpuopt_csv_next_cell(&cursor);
    const gpuopt_csv_kind kind =
        gpuopt_csv_is_hashes(cell) ? GPUOPT_CSV_ABSENT : gpuopt_csv_kind_of(cell, NULL);
    if (kind == GPUOPT_CSV_TEXT && cursor.separator == ' ') return false;
    values = values || kind == GPUOPT_CSV_NUMBER || kind == GPUOPT_CSV_ABSENT;
  }
  return values;
}

static bool is_comment(const gpuopt_csv_cursor *cursor) {
  const char *line = cursor->next;
  if (line[0] == '`') return strncmp(line, "```", 3) == 0; /* round a table pasted from Markdown */
  if (line[0] != '#') return false;
  return line[1] == '#' ? !has_values_after_hashes(*cursor) : line[1] == ' ' || is_line_end(line[1]);
}

static bool is_blank_row(const char *line, char separator) {
  if (line[0] == '"' && line[1] == '"' && is_line_end(line[2])) return false;
  for (;; line++) {
    if (line[0] == '"' && line[1] == '"' && line[2] != '"')
      line++;
    else if (*line != separator && *line != ' ' && *line != '\t' && *line != '\x1A') /* ends DOS files */
      return is_line_end(*line);
  }
}

bool gpuopt_csv_next_row(gpuopt_csv_cursor *cursor) {
  while (*cursor->next && (is_comment(cursor) || is_blank_row(cursor->next, cursor->separator)))
    gpuopt_csv_skip_line(cursor);
  cursor->row_ended = !*cursor->next;
  return !cursor->row_ended;
}

static bool is_padding(char c, char separator) { return c == ' ' || (c == '\t' && separator != '\t'); }

static const char *skip_padding(const char *next, char separator) {
  while (is_padding(*next, separator)) next++;
  return next;
}

static const char *find_cell_end(const char *next, char separator) {
  const char stops[] = {separator, '\n', '\r', separator == ' ' ? '\t' : '\0', '\0'};
  return next + strcspn(next, stops);
}

/* Gives the end of the cell that opens with a quote. `"Big" report` is plain text. */
static const char *take_quoted(gpuopt_csv_cursor *cursor, gpuopt_csv_cell *cell) {
  const int64_t first_line = cursor->line;
  const char *close = cell->start + 1;
  for (; *close && (close[0] != '"' || close[1] == '"'); close += 1 + (*close == '"'))
    cursor->line += *close == '\n' || (*close == '\r' && close[1] != '\n');
  const char *after = close + (*close != '\0'), *end = find_cell_end(after, cursor->separator);
  if (*close && skip_padding(after, cursor->separator) >= end)
    *cell = (gpuopt_csv_cell){cell->start + 1, close, true};
  else if (!*close || cursor->line > first_line)
    cursor->unclosed = true;
  return end;
}

gpuopt_csv_cell gpuopt_csv_next_cell(gpuopt_csv_cursor *cursor) {
  if (cursor->row_ended) return (gpuopt_csv_cell){cursor->next, cursor->next, false};
  const char separator = cursor->separator;
  gpuopt_csv_cell cell = {.start = skip_padding(cursor->next, separator)};
  const char *end = *cell.start == '"' ? take_quoted(cursor, &cell) : find_cell_end(cell.start, separator);
  if (!cell.quoted)
    for (cell.end = end; cell.end > cell.start && is_padding(cell.end[-1], separator);) cell.end--;
  if (separator == ' ') end = skip_padding(end, separator);
  cursor->row_ended = is_line_end(*end);
  if (cursor->row_ended)
    pass_line_end(cursor, end);
  else
    cursor->next = end + (separator != ' ');
  return cell;
}

/* What cells hold */

static gpuopt_csv_cell trimmed(gpuopt_csv_cell cell) {
  for (;;) {
    const bool has_two = cell.end - cell.start >= 2;
    if (cell.start < cell.end && is_padding(*cell.start, ' '))
      cell.start++;
    else if (cell.start < cell.end && is_padding(cell.end[-1], ' '))
      cell.end--;
    else if (has_two && memcmp(cell.start, "\u00A0", 2) == 0)
      cell.start += 2;
    else if (has_two && memcmp(cell.end - 2, "\u00A0", 2) == 0)
      cell.end -= 2;
    else
      return cell;
  }
}

bool gpuopt_csv_is_among(gpuopt_csv_cell cell, const char *const *words) {
  cell = trimmed(cell);
  const size_t length = (size_t)(cell.end - cell.start);
  for (; words && *words; words++)
    if (strlen(*words) == length && strncasecmp(*words, cell.start, length) == 0) return true;
  return false;
}

bool gpuopt_csv_is_whole(gpuopt_csv_cell cell) {
  return cell.start < cell.end && cell.start + strspn(cell.start, "0123456789") == cell.end;
}

bool gpuopt_csv_is_hashes(gpuopt_csv_cell cell) {
  return cell.end - cell.start > 1 && cell.start + strspn(cell.start, "#") == cell.end;
}

bool gpuopt_csv_number(gpuopt_csv_cell cell, char decimal, double *value) {
  cell = trimmed(cell);
  return gpuopt_number_parse(cell.start, cell.end, decimal, value);
}

gpuopt_csv_kind gpuopt_csv_kind_of(gpuopt_csv_cell cell, const char *const *absent) {
  static const char *const usual[] = {
      "NA", "NaN",    "-NaN",   "N/A", "n.a.", "<NA>", "null",    "None",    "missing", ".",     "-",
      "--", "\u2013", "\u2014", "?",   "#N/A", "#NV",  "#DIV/0!", "#VALUE!", "#NUM!",   "#REF!", NULL};
  cell = trimmed(cell);
  double value;
  if (cell.start == cell.end) return GPUOPT_CSV_EMPTY;
  if (gpuopt_csv_is_among(cell, absent)) return GPUOPT_CSV_ABSENT;
  if (gpuopt_csv_number(cell, '.', &value) || gpuopt_csv_number(cell, ',', &value)) return GPUOPT_CSV_NUMBER;
  return gpuopt_csv_is_among(cell, usual) ? GPUOPT_CSV_ABSENT : GPUOPT_CSV_TEXT;
}

gpuopt_csv_excerpt gpuopt_csv_excerpt_of(gpuopt_csv_cell cell) {
  gpuopt_csv_excerpt excerpt = {{0}};
  const ptrdiff_t room = sizeof excerpt.text - sizeof "...", whole = cell.end - cell.start;
  ptrdiff_t length = whole < room ? whole : room;
  while (length > 0 && length < whole && (cell.start[length] & 0xC0) == 0x80) length--;
  for (ptrdiff_t i = 0; i < length; i++)
    excerpt.text[i] = (char)((unsigned char)cell.start[i] < ' ' ? ' ' : cell.start[i]);
  if (length < whole) memcpy(excerpt.text + length, "...", sizeof "...");
  return excerpt;
}

gpuopt_csv_excerpt gpuopt_csv_excerpt_of_line(const char *line) {
  return gpuopt_csv_excerpt_of((gpuopt_csv_cell){line, line + strcspn(line, "\r\n"), false});
}

/* Names and labels */

/* A spreadsheet that expects another separator starts a cell after each of these, quoted or not. */
static bool may_end_cell(char c) { return c == ';' || c == '\t' || c == '\n' || c == '\r'; }

/* Apostrophes are looked through, so that a text which has one gets another and reads back as it was. */
static bool needs_apostrophe(const char *text, bool is_start, bool is_name) {
  static const char *const full_width[] = {"\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"};
  const char *bare = text + strspn(text, "'"), *first = text + strspn(text, "'\" ");
  if (*first && strchr(is_start ? "=+-@\t\r\n" : "=+-@", *first)) return true;
  for (int i = 0; i < 4; i++)
    if (strncmp(first, full_width[i], 3) == 0) return true;
  if (!is_start) return false;
  const gpuopt_csv_kind kind = gpuopt_csv_kind_of(gpuopt_csv_cell_of(bare), NULL);
  return kind == GPUOPT_CSV_EMPTY ||
         (is_name && (kind != GPUOPT_CSV_TEXT || strncasecmp(bare, "sep=", 4) == 0));
}

bool gpuopt_csv_needs_quotes(gpuopt_csv_cell cell) {
  for (const char *next = cell.start; next < cell.end; next++)
    if (strchr(",;|\"#`= \t\r\n\x1A", *next) || strncmp(next, "\u00A0", 2) == 0) return true;
  return strncmp(cell.start, "\uFEFF", 3) == 0;
}

char *gpuopt_csv_encode(const char *text, bool is_name, bool quoted, char *cell) {
  quoted = quoted || gpuopt_csv_needs_quotes(gpuopt_csv_cell_of(text));
  if (quoted) *cell++ = '"';
  if (needs_apostrophe(text, true, is_name)) *cell++ = '\'';
  for (; *text; text++) {
    if (*text == '"') *cell++ = '"';
    *cell++ = *text;
    if (may_end_cell(*text) && needs_apostrophe(text + 1, false, is_name)) *cell++ = '\'';
  }
  if (quoted) *cell++ = '"';
  return cell;
}

char *gpuopt_csv_decode(gpuopt_csv_cell cell, bool is_name, char *text) {
  if (!cell.quoted) cell = trimmed(cell);
  char *end = text;
  for (const char *next = cell.start; next < cell.end; next += 1 + (cell.quoted && *next == '"'))
    *end++ = *next;
  *end = '\0';
  end = text;
  for (const char *next = text; *next; next++)
    if (!(*next == '\'' && end > text && may_end_cell(next[-1]) &&
          needs_apostrophe(next + 1, false, is_name)))
      *end++ = *next;
  *end = '\0';
  if (*text != '\'' || !needs_apostrophe(text + 1, true, is_name)) return end + 1;
  memmove(text, text + 1, (size_t)(end - text));
  return end;
}
