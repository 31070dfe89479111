/* Parses JSON, and takes values from it with messages that name their places. */
#include "copula/json.h"
#include "core/memory.h"
#include "core/numerals.h"
#include "io/text.h"

#include <langinfo.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Twice what the largest vine takes. */
#define MAX_FILE_NBYTES ((size_t)256 << 20)
/* A vine has 15 for each edge. */
#define MAX_VALUES (10 * GPUOPT_COPULA_MAX_DIMENSION * GPUOPT_COPULA_MAX_DIMENSION)

/* Jansson takes its memory from the C library, so the need is estimated first, from the punctuation. */
static gpuopt_status check_room(gpuopt_context *ctx, const char *what, const char *text, size_t nbytes) {
  size_t counts[UCHAR_MAX + 1] = {0};
  for (size_t i = 0; i < nbytes; i++) counts[(unsigned char)text[i]]++;
  const size_t containers = counts['{'] + counts['['], values = counts[','] + containers;
  if (values > (size_t)MAX_VALUES)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: it has more than %d values, which no model does", what,
                       MAX_VALUES);
  const size_t needed = nbytes + 48 * values + 80 * counts[':'] + 200 * containers;
  return gpuopt_memory_require(gpuopt_device_host(ctx), (double)needed, what);
}

static gpuopt_status parse(gpuopt_context *ctx, const char *what, const char *text, size_t nbytes,
                           json_t **document) {
  json_error_t error = {0};
  /* Jansson copes with a decimal mark of one byte. It asks localeconv, whose answer all threads share, so
   * this thread's locale is changed only where it must be. */
  const bool copes = strlen(nl_langinfo(RADIXCHAR)) == 1;
  locale_t hosts = copes ? (locale_t)0 : gpuopt_numerals_begin();
  if (copes || hosts)
    *document = json_loadb(text, nbytes, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &error);
  gpuopt_numerals_end(hosts);
  if (*document) return GPUOPT_OK;
  if (!error.text[0] || json_error_code(&error) == json_error_out_of_memory)
    return gpuopt_fail(ctx, GPUOPT_MEMORY, "%s: there is not enough memory to parse it", what);
  const bool cut = json_error_code(&error) == json_error_premature_end_of_input;
  return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: line %d, column %d: %s; the file is %s", what, error.line,
                     error.column, error.text, cut ? "incomplete" : "not valid JSON");
}

gpuopt_status gpuopt_json_read(gpuopt_context *ctx, const char *operation, const char *what, const char *path,
                               json_t **document) {
  *document = NULL;
  char *text;
  size_t nbytes;
  gpuopt_status status =
      gpuopt_text_read(gpuopt_comm_world(ctx), operation, path, MAX_FILE_NBYTES, &text, &nbytes);
  if (status == GPUOPT_OK) status = check_room(ctx, what, text, nbytes);
  if (status == GPUOPT_OK) status = parse(ctx, what, text, nbytes, document);
  gpuopt_host_free(ctx, text);
  return status;
}

gpuopt_json gpuopt_json_member(const gpuopt_json *object, const char *key) {
  return (gpuopt_json){object->ctx, json_object_get(object->json, key), object, key, 0};
}

gpuopt_json gpuopt_json_element(const gpuopt_json *list, int index) {
  return (gpuopt_json){list->ctx, json_array_get(list->json, (size_t)index), list, NULL, index};
}

/* The place is written as in JavaScript and jq, so lists count from 0. */
void gpuopt_json_complain(gpuopt_json value, const char *format, ...) {
  char complaint[768];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(complaint, sizeof complaint, format, arguments);
  va_end(arguments);
  gpuopt_context *ctx = value.ctx;
  gpuopt_set_message(ctx, "%s", complaint);
  for (; value.parent; value = *value.parent) {
    const char *rest = gpuopt_context_message(ctx), *dot = value.parent->parent ? "." : "";
    const char *quote = value.key && strchr(value.key, ' ') ? "\"" : "";
    if (value.key)
      gpuopt_set_message(ctx, "%s%s%s%s%s", dot, quote, value.key, quote, rest);
    else
      gpuopt_set_message(ctx, "[%d]%s", value.index, rest);
  }
  gpuopt_set_message(ctx, "%s: %s", value.key, gpuopt_context_message(ctx));
}

void gpuopt_json_expect(gpuopt_json value, const char *expected) {
  const json_t *json = value.json;
  if (json_is_number(json))
    gpuopt_json_complain(value, " is %.15g; it must be %s", json_number_value(json), expected);
  else if (json_is_string(json))
    gpuopt_json_complain(value, " is \"%.40s\"; it must be %s", json_string_value(json), expected);
  else if (json_is_array(json))
    gpuopt_json_complain(value, " is a list of %zu; it must be %s", json_array_size(json), expected);
  else
    gpuopt_json_complain(value, " is %s; it must be %s",
                         !json                  ? "missing"
                         : json_is_object(json) ? "an object"
                         : json_is_null(json)   ? "null"
                         : json_is_true(json)   ? "true"
                                                : "false",
                         expected);
}

static gpuopt_status refuse(gpuopt_json value, const char *expected) {
  gpuopt_json_expect(value, expected);
  return GPUOPT_INVALID;
}

gpuopt_status gpuopt_json_list(gpuopt_json value, int count) {
  if (json_is_array(value.json) ? json_array_size(value.json) == (size_t)count
                                : count == 0 && gpuopt_json_is_absent(value))
    return GPUOPT_OK;
  char expected[32];
  snprintf(expected, sizeof expected, "a list of %d", count);
  return refuse(value, expected);
}

gpuopt_status gpuopt_json_object(gpuopt_json value) {
  return json_is_object(value.json) ? GPUOPT_OK : refuse(value, "an object");
}

gpuopt_status gpuopt_json_text(gpuopt_json value, const char **text) {
  *text = json_string_value(value.json);
  return *text ? GPUOPT_OK : refuse(value, "a string");
}

gpuopt_status gpuopt_json_number(gpuopt_json value, double *number) {
  *number = json_number_value(value.json);
  return json_is_number(value.json) ? GPUOPT_OK : refuse(value, "a number");
}

gpuopt_status gpuopt_json_numbers(gpuopt_json value, int count, double *numbers) {
  gpuopt_status status = gpuopt_json_list(value, count);
  for (int i = 0; i < count && status == GPUOPT_OK; i++)
    status = gpuopt_json_number(gpuopt_json_element(&value, i), &numbers[i]);
  return status;
}

gpuopt_status gpuopt_json_whole(gpuopt_json value, int least, int most, int *number) {
  const double given = json_number_value(value.json);
  const bool fits = json_is_number(value.json) && given >= least && given <= most && given == floor(given);
  *number = fits ? (int)given : least;
  if (fits) return GPUOPT_OK;
  char expected[64];
  snprintf(expected, sizeof expected, "a whole number from %d to %d", least, most);
  return refuse(value, expected);
}

gpuopt_status gpuopt_json_optional(gpuopt_json value, double *number) {
  *number = NAN;
  return gpuopt_json_is_absent(value) ? GPUOPT_OK : gpuopt_json_number(value, number);
}
