/* Finds the rows of a CSV table that may not be data, and the comments that may be. */
#ifndef GPUOPT_IO_CSV_STRAYS_H
#define GPUOPT_IO_CSV_STRAYS_H

#include "io/csv_table.h"

/* What the rows so far were like. All zeros before the first. */
typedef struct gpuopt_csv_trend {
  int64_t rows;
  int64_t summary_line;  /* of the first row, if that is a summary */
  int64_t column;        /* of the labels, which need not be the index; or -1 */
  bool serial, filled;   /* every label was a date or a count; was not empty */
  bool statistics;       /* every label was a summary, so that is what the table holds */
  bool quotes_are_habit; /* otherwise they say that a label is meant as it stands */
} gpuopt_csv_trend;

/* Refuses the row at the cursor if it looks like a summary or a commented-out row. Takes each row in turn. */
gpuopt_status gpuopt_csv_check_row(const gpuopt_csv_table *table, gpuopt_csv_trend *trend,
                                   gpuopt_csv_cursor row);
/* Warns of the first comment between the cursor and the line `end` that would do as a row, if there is one.
 */
bool gpuopt_csv_announce_comment(const gpuopt_csv_table *table, gpuopt_csv_cursor cursor, int64_t end);

#endif
