/* The numbers in mesh files, and the messages about them. */
#include "io/mesh_draft.h"
#include "io/number.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { FAULT_SIZE = 640, MAX_EXCERPT = 32, MAX_INTEGER_DIGITS = 18, MAX_REAL_LENGTH = 80 };

void gpuopt_draft_refuse(gpuopt_draft *draft, gpuopt_status status, const char *format, ...) {
  if (draft->status) return;
  char fault[FAULT_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(fault, sizeof fault, format, arguments);
  va_end(arguments);
  draft->status = gpuopt_fail(draft->ctx, status, "mesh: '%s' %s", draft->path, fault);
}

void gpuopt_cursor_refuse(const gpuopt_cursor *at, gpuopt_status status, const char *format, ...) {
  if (at->draft->status) return;
  char fault[FAULT_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(fault, sizeof fault, format, arguments);
  va_end(arguments);
  long long place = 1;
  for (const char *c = at->start; c < at->next; c++)
    place += at->binary || *c == '\n' || (*c == '\r' && c[1] != '\n');
  at->draft->status = gpuopt_fail(at->draft->ctx, status, "mesh: %s %lld of '%s' %s",
                                  at->binary ? "byte" : "line", place, at->path, fault);
}

void gpuopt_cursor_expected(const gpuopt_cursor *at, const char *wanted) {
  const char *text = at->next + strspn(at->next, " \t");
  char excerpt[MAX_EXCERPT + 1] = "";
  for (int i = 0; i < MAX_EXCERPT && text[i] && text[i] != '\r' && text[i] != '\n'; i++)
    excerpt[i] = text[i] >= ' ' && text[i] < 0x7F ? text[i] : '?';
  if (*excerpt)
    gpuopt_cursor_refuse(at, GPUOPT_IO, "has '%s' in place of %s; correct it or export the file again",
                         excerpt, wanted);
  else
    gpuopt_cursor_refuse(at, GPUOPT_IO, "ends before %s; %s", wanted,
                         text[strspn(text, " \t\r\n")] ? "correct it or export the file again"
                                                       : "the file is truncated, so export or copy it again");
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool ends_number(char c) { return (unsigned char)c <= ' ' || c == ','; }

bool gpuopt_cursor_integer(gpuopt_cursor *at, int64_t *value) {
  const char *first = at->next + (*at->next == '-' || *at->next == '+'), *next = first;
  int64_t magnitude = 0;
  for (; is_digit(*next) && next - first < MAX_INTEGER_DIGITS; next++)
    magnitude = 10 * magnitude + (*next - '0');
  if (next == first || !ends_number(*next)) return false;
  *value = *at->next == '-' ? -magnitude : magnitude;
  at->next = next;
  return true;
}

/* Fortran writes 1.5D-3, and 1.5-100 once the exponent has three digits. */
bool gpuopt_cursor_real(gpuopt_cursor *at, double *value) {
  char text[MAX_REAL_LENGTH + 2];
  int length = 0;
  const char *next = at->next;
  for (; !ends_number(*next); next++) {
    const bool sign = *next == '-' || *next == '+', letter = (*next | 0x20) == 'e' || (*next | 0x20) == 'd';
    if (length >= MAX_REAL_LENGTH || !(is_digit(*next) || *next == '.' || sign || letter)) return false;
    if (sign && length > 0 && text[length - 1] != 'e') text[length++] = 'e';
    text[length++] = letter ? 'e' : *next;
  }
  if (!gpuopt_number_parse(text, text + length, '.', value)) return false;
  at->next = next;
  return true;
}
