#include "io/csv_labels.h"

#include <strings.h>

static bool is_month(const char *next, const char *end) {
  static const char months[] = "janfebmaraprmayjunjulaugsepoctnovdecmrzmaioktdez";
  for (const char *month = months; *month && end - next >= 3; month += 3)
    if (strncasecmp(next, month, 3) == 0) return true;
  return false;
}

bool gpuopt_csv_is_date(gpuopt_csv_cell cell) {
  int groups = 0;
  bool year = false;
  for (const char *next = cell.start; next < cell.end;) {
    const char *group = next;
    while (next < cell.end && gpuopt_csv_is_digit(*next)) next++;
    const ptrdiff_t digits = next - group;
    if (digits == 0) {
      if (*next >= 'A' && is_month(next, cell.end)) return gpuopt_csv_has_digit(cell);
      if (!strchr("-/.: QMWT", *next) || (groups == 0 && *next != 'Q')) return false;
      next++;
      continue;
    }
    if (digits == 3 || digits > 4) return digits == 8 && groups == 0 && next < cell.end && *next != '.';
    if (digits == 4 && strncmp(next, "\u5E74", 3) == 0) return true; /* "year" in Chinese and Japanese */
    year = year || (digits == 4 && (*group == '1' || *group == '2'));
    groups++;
    if (groups == 3) return year || (digits == 2 && !memchr(cell.start, ' ', (size_t)(next - cell.start)));
    if (groups == 2 && digits == 2 && group[-1] == ':') return true;
  }
  return groups == 2 && year && gpuopt_csv_kind_of(cell, NULL) == GPUOPT_CSV_TEXT;
}

bool gpuopt_csv_heads_dates(gpuopt_csv_cell name) {
  static const char *const words[] = {"date", "datum", NULL};
  return gpuopt_csv_is_among(name, words);
}

bool gpuopt_csv_is_serial(gpuopt_csv_cell cell) {
  return gpuopt_csv_is_whole(cell) || gpuopt_csv_is_date(cell);
}

bool gpuopt_csv_has_digit(gpuopt_csv_cell cell) {
  while (cell.start < cell.end && !gpuopt_csv_is_digit(*cell.start)) cell.start++;
  return cell.start < cell.end;
}

/* "Std. dev.:" becomes "Std. dev". */
static gpuopt_csv_cell without_stop(gpuopt_csv_cell cell) {
  while (cell.end > cell.start && strchr(":.= ", cell.end[-1])) cell.end--;
  return cell;
}

static bool starts_or_ends_with(gpuopt_csv_cell cell, const char *const *words) {
  gpuopt_csv_cell first = without_stop(cell), last = first;
  for (first.end = first.start; first.end < last.end && *first.end != ' ';) first.end++;
  for (last.start = last.end; last.start > first.start && last.start[-1] != ' ';) last.start--;
  return gpuopt_csv_is_among(without_stop(first), words) ||
         (last.start > first.start && gpuopt_csv_is_among(last, words));
}

bool gpuopt_csv_is_summary(gpuopt_csv_cell cell) {
  static const char *const words[] = {
      "total",    "totals",  "subtotal", "sum",      "summe",    "gesamt",     "zwischensumme", "mean",
      "average",  "avg",     "median",   "std",      "stdev",    "stddev",     "st.dev",        "deviation",
      "variance", "minimum", "maximum",  "skewness", "kurtosis", "mittelwert", "durchschnitt",  NULL};
  return starts_or_ends_with(cell, words);
}

bool gpuopt_csv_may_be_summary(gpuopt_csv_cell cell) {
  static const char *const words[] = {"min", "max",   "sd",  "s.d",     "st. dev",
                                      "var", "count", "all", "overall", NULL};
  return gpuopt_csv_is_summary(cell) || gpuopt_csv_is_among(without_stop(cell), words);
}
