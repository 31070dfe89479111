/* The cells of CSV text: where they lie, what they hold, and how text in them is kept from being a formula.
 */
#ifndef GPUOPT_IO_CSV_CELLS_H
#define GPUOPT_IO_CSV_CELLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* A place in text that ends with a zero. Lines end in LF, CR LF or CR. */
typedef struct gpuopt_csv_cursor {
  const char *next;
  int64_t line;    /* from 1 */
  char separator;  /* ' ' stands for any run of spaces and tabs */
  bool one_column; /* so a line of hashes is a cell, not a rule */
  bool row_ended;  /* the last cell taken was its row's last */
  bool unclosed;   /* a quote was left open, so nothing after it can be trusted */
} gpuopt_csv_cursor;

/* Without its quotes or the blanks around it. Quotes inside a quoted cell are still doubled. */
typedef struct gpuopt_csv_cell {
  const char *start, *end;
  bool quoted;
} gpuopt_csv_cell;

static inline gpuopt_csv_cell gpuopt_csv_cell_of(const char *text) {
  return (gpuopt_csv_cell){text, text + strlen(text), false};
}

static inline bool gpuopt_csv_is_digit(char c) { return c >= '0' && c <= '9'; }

void gpuopt_csv_skip_line(gpuopt_csv_cursor *cursor);
/* Moves past comments ("# ...") and rows of empty cells to the start of a row. False at the end of the text.
 * A row of just "" counts, since that is how one column says that a value is missing. */
bool gpuopt_csv_next_row(gpuopt_csv_cursor *cursor);
/* An empty cell once the row has ended. */
gpuopt_csv_cell gpuopt_csv_next_cell(gpuopt_csv_cursor *cursor);

typedef enum gpuopt_csv_kind {
  GPUOPT_CSV_EMPTY,
  GPUOPT_CSV_ABSENT, /* a word for a missing value */
  GPUOPT_CSV_NUMBER, /* with either decimal mark */
  GPUOPT_CSV_TEXT
} gpuopt_csv_kind;

/* `absent` lists more words for a missing value, ends with NULL, and may be NULL. */
gpuopt_csv_kind gpuopt_csv_kind_of(gpuopt_csv_cell cell, const char *const *absent);
/* Whether the cell, blanks aside, is one of the words, in any case. */
bool gpuopt_csv_is_among(gpuopt_csv_cell cell, const char *const *words);
/* Digits and nothing else. */
bool gpuopt_csv_is_whole(gpuopt_csv_cell cell);
/* The #### that a spreadsheet shows in a column too narrow for the value. */
bool gpuopt_csv_is_hashes(gpuopt_csv_cell cell);
/* Reads a number that may have blanks around it. */
bool gpuopt_csv_number(gpuopt_csv_cell cell, char decimal, double *value);

/* The start of a cell, on one line, for a message. */
typedef struct gpuopt_csv_excerpt {
  char text[48];
} gpuopt_csv_excerpt;

gpuopt_csv_excerpt gpuopt_csv_excerpt_of(gpuopt_csv_cell cell);
gpuopt_csv_excerpt gpuopt_csv_excerpt_of_line(const char *line);

/* Whether the text has a character that could be taken for part of the file's layout. */
bool gpuopt_csv_needs_quotes(gpuopt_csv_cell cell);
/* Writes a column's name or a row's label as a cell, in at most 3 x its length + 3 bytes, and gives the end.
 * An apostrophe goes before whatever a spreadsheet could run, and before text that would pass for a value or
 * a gap. It is quoted if it needs to be, or if `quoted`. */
char *gpuopt_csv_encode(const char *text, bool is_name, bool quoted, char *cell);
/* The reverse, in at most the cell's length + 1 bytes. Gives the address after the terminator. */
char *gpuopt_csv_decode(gpuopt_csv_cell cell, bool is_name, char *text);

#endif
