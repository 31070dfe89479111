/* Reads the rows of a CSV table. Every rank parses the same text, so all come to the same end. */
#include "core/array_internal.h"
#include "core/memory.h"
#include "io/csv_labels.h"
#include "io/csv_strays.h"
#include "io/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define MAX_NBYTES ((size_t)4 << 30)
enum { BLOCK_ROWS = 256, MAX_NOTES = 20 };

/* Memory that grows at its end. */
typedef struct buffer {
  char *bytes;
  size_t nbytes, capacity;
} buffer;

typedef struct reader {
  gpuopt_csv_table table;
  char decimal;
  int64_t decimal_line; /* where the file showed its mark, or 0 */
  int64_t rows;
  gpuopt_csv_trend trend;
  double *row;           /* one value for each column of the file */
  buffer values, labels; /* row by row */
} reader;

/* Gives room for `nbytes` more, or NULL. */
static void *reserve(gpuopt_context *ctx, buffer *self, size_t nbytes) {
  if (self->nbytes + nbytes >= self->capacity) {
    const size_t capacity = self->capacity + self->capacity / 2 + nbytes + 4096;
    char *bytes = gpuopt_host_resize(ctx, self->bytes, capacity, 1);
    if (!bytes) return NULL;
    self->bytes = bytes, self->capacity = capacity;
  }
  return self->bytes + self->nbytes;
}

/* The decimal mark */

/* Takes it from the first value that only one mark can read. 1.234 alone is a fraction only in files that
 * commas or spaces separate, which spreadsheets with a decimal comma do not write. */
static gpuopt_status find_decimal(reader *self) {
  const gpuopt_csv_table *table = &self->table;
  const bool point_is_usual = table->body.separator == ',' || table->body.separator == ' ';
  gpuopt_csv_cursor cursor = table->body;
  gpuopt_csv_cell doubtful = {0};
  int64_t doubtful_line = 0;
  for (int64_t row = 0; row < table->options.rows && gpuopt_csv_next_row(&cursor); row++) {
    const int64_t line = cursor.line;
    for (int64_t column = 0; !cursor.row_ended; column++) {
      const gpuopt_csv_cell cell = gpuopt_csv_next_cell(&cursor);
      if (column >= table->width || table->roles[column] != GPUOPT_CSV_VALUES) continue;
      const size_t length = (size_t)(cell.end - cell.start);
      const bool has_comma = memchr(cell.start, ',', length);
      if ((!has_comma && !memchr(cell.start, '.', length)) || gpuopt_csv_is_among(cell, table->options.na))
        continue;
      double value;
      const bool point = gpuopt_csv_number(cell, '.', &value), comma = gpuopt_csv_number(cell, ',', &value);
      if (point != comma) {
        self->decimal = point ? '.' : ',', self->decimal_line = line;
        return GPUOPT_OK;
      }
      if (point && !doubtful.start && (has_comma || !point_is_usual)) doubtful = cell, doubtful_line = line;
    }
  }
  self->decimal = '.';
  if (!doubtful.start) return GPUOPT_OK;
  return gpuopt_csv_fail(table, doubtful_line,
                         "'%s' may be a fraction or thousands; give decimal = \".\" or decimal = \",\"",
                         gpuopt_csv_excerpt_of(doubtful).text);
}

/* Rows */

typedef struct column_text {
  char text[96];
} column_text;

static column_text describe_column(const gpuopt_csv_table *table, int64_t column) {
  column_text result;
  const char *name = table->names ? table->names[column] : "";
  snprintf(result.text, sizeof result.text, "column %" PRId64 "%s%s%s", column + 1, *name ? " ('" : "",
           gpuopt_csv_excerpt_of(gpuopt_csv_cell_of(name)).text, *name ? "')" : "");
  return result;
}

static gpuopt_status refuse_value(const reader *self, int64_t line, int64_t column, gpuopt_csv_cell cell,
                                  gpuopt_csv_kind kind) {
  const gpuopt_csv_table *table = &self->table;
  const column_text where = describe_column(table, column);
  const gpuopt_csv_excerpt shown = gpuopt_csv_excerpt_of(cell);
  if (kind == GPUOPT_CSV_EMPTY || kind == GPUOPT_CSV_ABSENT)
    return gpuopt_csv_fail(
        table, line, "the value in %s is missing ('%s'); give missing = \"nan\" or missing = \"drop\"%s",
        where.text, shown.text,
        self->rows > 0 ? "" : ", or leave out an empty column with `columns`, or units with `subheaders`");
  if (gpuopt_csv_is_hashes(cell)) return gpuopt_csv_fail_on_hashes(table, line, where.text);
  if (self->rows > 0 && gpuopt_csv_may_be_summary(cell))
    return gpuopt_csv_fail(table, line,
                           "the row '%s' looks like a summary; stop above it with rows = %" PRId64,
                           shown.text, self->rows);
  if (kind == GPUOPT_CSV_NUMBER && self->decimal_line)
    return gpuopt_csv_fail(table, line,
                           "'%s' in %s does not have the decimal mark '%c' of line %" PRId64
                           "; use one mark throughout",
                           shown.text, where.text, self->decimal, self->decimal_line);
  if (kind == GPUOPT_CSV_NUMBER)
    return gpuopt_csv_fail(table, line,
                           "'%s' in %s does not have the decimal mark '%c'; correct it or `decimal`",
                           shown.text, where.text, self->decimal);
  return gpuopt_csv_fail(
      table, line, "'%s' in %s is not a number; correct it, list it in `na`, or %s", shown.text, where.text,
      self->rows > 0
          ? "choose other `columns` or fewer `rows`"
          : "leave the column out with `columns` or `index`, or the row with `skip` or `subheaders`");
}

static gpuopt_status read_value(reader *self, int64_t line, int64_t column, gpuopt_csv_cell cell,
                                bool *complete) {
  const gpuopt_csv_options *options = &self->table.options;
  if (!(options->na && gpuopt_csv_is_among(cell, options->na)) &&
      gpuopt_csv_number(cell, self->decimal, &self->row[column]))
    return GPUOPT_OK;
  const gpuopt_csv_kind kind = gpuopt_csv_kind_of(cell, options->na);
  if (kind == GPUOPT_CSV_NUMBER || kind == GPUOPT_CSV_TEXT || options->missing == GPUOPT_CSV_MISSING_ERROR)
    return refuse_value(self, line, column, cell, kind);
  self->row[column] = NAN;
  *complete = false;
  return GPUOPT_OK;
}

/* A label must not hide a value, nor have been lost. */
static gpuopt_status check_label(const reader *self, int64_t line, gpuopt_csv_cell label) {
  const gpuopt_csv_table *table = &self->table;
  if (table->index_guessed && gpuopt_csv_kind_of(label, table->options.na) == GPUOPT_CSV_NUMBER)
    return gpuopt_csv_fail(table, line,
                           "%s has the number '%s' below text; name it as `index`, or list the text in `na`",
                           describe_column(table, table->index).text, gpuopt_csv_excerpt_of(label).text);
  if (!label.quoted && gpuopt_csv_is_hashes(label) && !gpuopt_csv_is_among(label, table->options.na))
    return gpuopt_csv_fail_on_hashes(table, line, describe_column(table, table->index).text);
  return GPUOPT_OK;
}

static gpuopt_status keep_row(reader *self, gpuopt_csv_cell label) {
  const gpuopt_csv_table *table = &self->table;
  double *values = reserve(table->ctx, &self->values, (size_t)table->count * sizeof *values);
  if (!values) return GPUOPT_MEMORY;
  for (int64_t i = 0; i < table->count; i++) values[i] = self->row[table->chosen[i]];
  self->values.nbytes += (size_t)table->count * sizeof *values;
  if (table->index < 0) return GPUOPT_OK;
  char *text = reserve(table->ctx, &self->labels, (size_t)(label.end - label.start) + 1);
  if (!text) return GPUOPT_MEMORY;
  self->labels.nbytes += (size_t)(gpuopt_csv_decode(label, false, text) - text);
  return GPUOPT_OK;
}

/* A row of the wrong length explains its bad values, so it is reported before them. */
static gpuopt_status check_length(const reader *self, gpuopt_csv_cursor cursor) {
  const gpuopt_csv_table *table = &self->table;
  const int64_t line = cursor.line;
  int64_t cells = 0, filled = 0;
  while (!cursor.row_ended) {
    const bool empty = gpuopt_csv_kind_of(gpuopt_csv_next_cell(&cursor), NULL) == GPUOPT_CSV_EMPTY;
    cells++;
    if (!empty) filled = cells;
  }
  if (cursor.unclosed) return gpuopt_csv_fail_on_quote(table, line);
  if (cells < table->width && self->rows == 0)
    return gpuopt_csv_fail(
        table, line, "the row has %" PRId64 " of the table's %" PRId64 " cells; complete it, or %s", cells,
        table->width, table->header.next ? "if it belongs to the header, give `subheaders`" : "give `skip`");
  if (cells < table->width)
    return gpuopt_csv_fail(table, line,
                           "the row has %" PRId64 " of the table's %" PRId64
                           " cells; complete it, or stop above it with rows = %" PRId64,
                           cells, table->width, self->rows);
  if (filled > table->width)
    return gpuopt_csv_fail(table, line,
                           "the row has %" PRId64 " cells, but the table has %" PRId64
                           "; put quotes round cells that contain the separator",
                           filled, table->width);
  return GPUOPT_OK;
}

static gpuopt_status read_row(reader *self, gpuopt_csv_cursor *cursor, bool *kept) {
  const gpuopt_csv_table *table = &self->table;
  const gpuopt_csv_cursor start = *cursor;
  gpuopt_csv_cell label = {start.next, start.next, false};
  gpuopt_status status = GPUOPT_OK;
  bool complete = true;
  int64_t column = 0;
  for (; !cursor->row_ended && status == GPUOPT_OK; column++) {
    const gpuopt_csv_cell cell = gpuopt_csv_next_cell(cursor);
    const gpuopt_csv_role role = column < table->width ? table->roles[column] : GPUOPT_CSV_SPACER;
    if (column == table->index) label = cell;
    if (role == GPUOPT_CSV_VALUES)
      status = read_value(self, start.line, column, cell, &complete);
    else if (role == GPUOPT_CSV_SPACER && gpuopt_csv_kind_of(cell, NULL) != GPUOPT_CSV_EMPTY)
      status = gpuopt_csv_fail(table, start.line,
                               "column %" PRId64
                               " has no name and is empty above '%s'; name it, or choose `columns`",
                               column + 1, gpuopt_csv_excerpt_of(cell).text);
  }
  if (status != GPUOPT_OK || column < table->width || cursor->unclosed) {
    const gpuopt_status length = check_length(self, start);
    return length == GPUOPT_OK ? status : length;
  }
  if (table->index >= 0) status = check_label(self, start.line, label);
  *kept = complete || table->options.missing == GPUOPT_CSV_MISSING_NAN;
  return status == GPUOPT_OK && *kept ? keep_row(self, label) : status;
}

/* Whether all that is left are notes, such as "Source: ECB": lines of one cell of words, after a blank one.
 */
static bool only_notes_follow(const gpuopt_csv_table *table, gpuopt_csv_cursor cursor) {
  for (int notes = 0; gpuopt_csv_next_row(&cursor); notes++) {
    const gpuopt_csv_cell note = gpuopt_csv_next_cell(&cursor);
    if (notes == MAX_NOTES || gpuopt_csv_kind_of(note, table->options.na) != GPUOPT_CSV_TEXT ||
        gpuopt_csv_is_digit(*note.start) || !memchr(note.start, ' ', (size_t)(note.end - note.start)))
      return false;
    while (!cursor.row_ended)
      if (gpuopt_csv_kind_of(gpuopt_csv_next_cell(&cursor), NULL) != GPUOPT_CSV_EMPTY) return false;
  }
  return !cursor.unclosed;
}

static gpuopt_status read_rows(reader *self, int64_t *kept_rows) {
  const gpuopt_csv_table *table = &self->table;
  gpuopt_csv_cursor cursor = table->body;
  bool announced = !table->header.next && gpuopt_csv_announce_comment(table, table->top, cursor.line);
  while (self->rows < table->options.rows) {
    const gpuopt_csv_cursor above = cursor;
    const bool found = gpuopt_csv_next_row(&cursor), set_apart = cursor.line > above.line;
    if (set_apart && !announced) announced = gpuopt_csv_announce_comment(table, above, cursor.line);
    if (!found || (set_apart && self->rows > 0 && only_notes_follow(table, cursor))) break;
    bool kept = false;
    gpuopt_status status = gpuopt_csv_check_row(table, &self->trend, cursor);
    if (status == GPUOPT_OK) status = read_row(self, &cursor, &kept);
    if (status != GPUOPT_OK) return status;
    self->rows++, *kept_rows += kept;
  }
  if (self->rows > 0 && *kept_rows == 0)
    return gpuopt_csv_fail(table, table->body.line, "%s",
                           "every row from here on has a missing value, so none is left; leave out empty "
                           "columns with `columns`");
  return GPUOPT_OK;
}

/* The result */

static gpuopt_status attach_labels(const reader *self, gpuopt_array *array) {
  const gpuopt_csv_table *table = &self->table;
  const int64_t rows = table->index >= 0 ? array->shape[0] : 0;
  const char **texts =
      gpuopt_host_allocate(table->ctx, (size_t)(rows > table->count ? rows : table->count), sizeof *texts);
  if (!texts) return GPUOPT_MEMORY;
  for (int64_t i = 0; i < table->count && table->names; i++) texts[i] = table->names[table->chosen[i]];
  gpuopt_status status = table->names ? gpuopt_array_set_labels(array, 1, texts) : GPUOPT_OK;
  for (int64_t i = 0; i < rows; i++)
    texts[i] = i ? texts[i - 1] + strlen(texts[i - 1]) + 1 : self->labels.bytes;
  if (status == GPUOPT_OK && table->index >= 0) status = gpuopt_array_set_labels(array, 0, texts);
  gpuopt_host_free(table->ctx, texts);
  return status;
}

static gpuopt_status make_array(const reader *self, int64_t rows, gpuopt_array **data) {
  gpuopt_context *ctx = self->table.ctx;
  const int64_t columns = self->table.count;
  gpuopt_array *host;
  gpuopt_status status = gpuopt_array_new(ctx, 2, (const int64_t[]){rows, columns}, GPUOPT_F64, "cpu", &host);
  if (status != GPUOPT_OK) return status;
  const double *from = (const double *)self->values.bytes;
  double *to = host->data;
  for (int64_t first = 0; first < rows; first += BLOCK_ROWS)
    for (int64_t j = 0; j < columns; j++)
      for (int64_t i = first; i < first + BLOCK_ROWS && i < rows; i++)
        to[i + rows * j] = from[i * columns + j];
  gpuopt_device *device;
  status = gpuopt_device_choose(gpuopt_comm_self(ctx), self->table.options.exec,
                                (gpuopt_demand){.operation = "read_csv"}, &device);
  if (status == GPUOPT_OK && device == host->device)
    *data = gpuopt_array_retain(host);
  else if (status == GPUOPT_OK)
    status = gpuopt_array_to(host, device->name, data);
  gpuopt_array_release(host);
  return status == GPUOPT_OK ? attach_labels(self, *data) : status;
}

static gpuopt_status parse(reader *self, const char *text, int64_t *rows) {
  gpuopt_csv_table *table = &self->table;
  gpuopt_status status = gpuopt_csv_find_table(table, text);
  if (status == GPUOPT_OK) status = gpuopt_csv_choose_columns(table);
  if (status == GPUOPT_OK && table->count == 0)
    return gpuopt_csv_fail(table, table->body.line, "%s",
                           "there is no column of numbers; check `separator` and `index`");
  if (status == GPUOPT_OK && !self->decimal) status = find_decimal(self);
  if (status != GPUOPT_OK) return status;
  self->row = gpuopt_host_allocate(table->ctx, (size_t)table->width, sizeof *self->row);
  return self->row ? read_rows(self, rows) : GPUOPT_MEMORY;
}

static gpuopt_status check_options(gpuopt_context *ctx, const gpuopt_csv_options *options) {
  const char *fault = NULL;
  if (options->separator && !strchr(",;\t| :", options->separator))
    fault = "separator is not one that is known; use a comma, semicolon, tab, bar, colon or space";
  else if (options->decimal && options->decimal != '.' && options->decimal != ',')
    fault = "decimal is not a decimal mark; use \".\" or \",\"";
  else if (options->skip < 0 || options->subheaders < 0 || options->rows < 0 || options->column_count < 0)
    fault = "skip, subheaders, rows or the number of columns is negative; give 0 or more";
  else if (options->subheaders > 0 && options->header == GPUOPT_CSV_HEADER_NO)
    fault = "there are subheaders, but no header; use skip";
  else if (options->column_count > 0 && !options->columns)
    fault = "columns is NULL; give the list, or a count of 0";
  else if ((unsigned)options->missing > GPUOPT_CSV_MISSING_DROP ||
           (unsigned)options->header > GPUOPT_CSV_HEADER_NO)
    fault = "missing or header is not one of its constants; see gpuopt/io.h";
  return fault ? gpuopt_fail(ctx, GPUOPT_INVALID, "read_csv: %s", fault) : GPUOPT_OK;
}

gpuopt_status gpuopt_io_read_csv(gpuopt_context *ctx, const char *path, const gpuopt_csv_options *options,
                                 gpuopt_array **data) {
  *data = NULL;
  reader self = {
      .table = {.ctx = ctx, .path = path, .options = options ? *options : (gpuopt_csv_options){0}}};
  gpuopt_status status = check_options(ctx, &self.table.options);
  if (status != GPUOPT_OK) return status;
  if (self.table.options.rows == 0) self.table.options.rows = INT64_MAX;
  self.decimal = self.table.options.decimal;
  gpuopt_comm *comm = gpuopt_comm_world(ctx);
  char *text;
  size_t nbytes;
  int64_t rows = 0;
  status = gpuopt_text_read(comm, "read_csv", path, MAX_NBYTES, &text, &nbytes);
  if (status == GPUOPT_OK) status = parse(&self, text, &rows);
  gpuopt_host_free(ctx, text);
  if (status == GPUOPT_OK) status = make_array(&self, rows, data);
  void *const blocks[] = {self.row,         self.values.bytes, self.labels.bytes,
                          self.table.names, self.table.roles,  self.table.chosen};
  for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) gpuopt_host_free(ctx, blocks[i]);
  return gpuopt_array_deliver(gpuopt_comm_agree(comm, status), data);
}
