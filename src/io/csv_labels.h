/* What the label of a CSV row says about it. */
#ifndef GPUOPT_IO_CSV_LABELS_H
#define GPUOPT_IO_CSV_LABELS_H

#include "io/csv_cells.h"

/* A date or a time in digits, such as 31.01.2024, 2024-01, 2024Q1 or 9:30, or with a month's name. */
bool gpuopt_csv_is_date(gpuopt_csv_cell cell);
/* A column's name such as "Date". */
bool gpuopt_csv_heads_dates(gpuopt_csv_cell name);
/* A date, or digits alone: a label of a series, in which a word is out of place. */
bool gpuopt_csv_is_serial(gpuopt_csv_cell cell);
bool gpuopt_csv_has_digit(gpuopt_csv_cell cell);
/* "Total", "Grand total", "Mean 2024" and the like. */
bool gpuopt_csv_is_summary(gpuopt_csv_cell cell);
/* Those, and words such as "Max" that are also ordinary names. */
bool gpuopt_csv_may_be_summary(gpuopt_csv_cell cell);

#endif
