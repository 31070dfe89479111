/* Finds the table in CSV text: its separator, header and rows, and what each column is for. */
#ifndef GPUOPT_IO_CSV_TABLE_H
#define GPUOPT_IO_CSV_TABLE_H

#include "core/context.h"
#include "io/csv_cells.h"

#include <gpuopt/io.h>
#include <inttypes.h>

typedef enum gpuopt_csv_role {
  GPUOPT_CSV_IGNORED,
  GPUOPT_CSV_VALUES,
  GPUOPT_CSV_SPACER /* has no name and starts empty, so it must stay empty */
} gpuopt_csv_role;

typedef struct gpuopt_csv_table {
  gpuopt_context *ctx;
  const char *path;
  gpuopt_csv_options options;

  /* Set by gpuopt_csv_find_table. */
  gpuopt_csv_cursor top;    /* below the lines that `skip` leaves out */
  gpuopt_csv_cursor header; /* `next` is NULL if there is none */
  gpuopt_csv_cursor body;
  int64_t width;
  bool short_header; /* it has no cell for the first column, which holds row labels */

  /* Set by gpuopt_csv_choose_columns, and freed by the caller with gpuopt_host_free. */
  const char **names;     /* one for each column, followed by their text; NULL without a header */
  gpuopt_csv_role *roles; /* one for each column */
  int64_t *chosen;        /* the `count` columns of the result */
  int64_t count;
  int64_t index;      /* the column of row labels, or -1 */
  bool index_guessed; /* from its first cells being text */
} gpuopt_csv_table;

/* How many rows decide what the table looks like. */
enum { GPUOPT_CSV_SAMPLE = 200 };

/* Neither communicates. */
gpuopt_status gpuopt_csv_find_table(gpuopt_csv_table *table, const char *text);
gpuopt_status gpuopt_csv_choose_columns(gpuopt_csv_table *table);

/* Fails with a message about a line of the file. */
#define gpuopt_csv_fail(table, line, format, ...)                                                            \
  gpuopt_fail((table)->ctx, GPUOPT_INVALID, "read_csv: '%s', line %" PRId64 ": " format, (table)->path,      \
              line, __VA_ARGS__)
/* The same as a warning, from the first rank alone. */
#define gpuopt_csv_warn(table, line, format, ...)                                                            \
  (gpuopt_comm_rank((table)->ctx) == 0                                                                       \
       ? gpuopt_warn((table)->ctx, "read_csv: '%s', line %" PRId64 ": " format, (table)->path, line,         \
                     __VA_ARGS__)                                                                            \
       : (void)0)
#define gpuopt_csv_fail_on_hashes(table, line, column)                                                       \
  gpuopt_csv_fail(table, line,                                                                               \
                  "%s shows #### in place of its value; widen the column in the spreadsheet and save again", \
                  column)
#define gpuopt_csv_fail_on_quote(table, line)                                                                \
  gpuopt_csv_fail(table, line, "%s", "a quote is opened and not closed; close or remove it")

#endif
