/* Copula files. Pairs and vines are in the JSON of vinecopulib's Bicop and Vinecop. A multivariate model is
 *
 *   {"multivariate": family, "dimension": d, "correlation": rows, "df": x, "theta": x, "nobs": n, "loglik":
 * x}
 *
 * without the parameters that its family lacks. Each has one more key, which vinecopulib ignores:
 *
 *   "gpuopt": {"version": 1, "names": [...], "mbicv": x}
 */
#ifndef GPUOPT_COPULA_JSON_H
#define GPUOPT_COPULA_JSON_H

#include "copula/model.h"

#include <jansson.h>

enum { GPUOPT_COPULA_FILE_VERSION = 1 };

/* A value of a file that is being read, and the way to it. `json` is NULL if it is missing. */
typedef struct gpuopt_json {
  gpuopt_context *ctx;
  const json_t *json;
  const struct gpuopt_json *parent; /* NULL for the whole file */
  const char *key;                  /* NULL for an element of a list; for the file, the start of messages */
  int index;
} gpuopt_json;

/* Reads a file collectively, and then parses it, which may fail on one rank alone. `what` is the operation
 * with the path. The caller frees the document with json_decref. */
gpuopt_status gpuopt_json_read(gpuopt_context *ctx, const char *operation, const char *what, const char *path,
                               json_t **document);

/* Both borrow their arguments. */
gpuopt_json gpuopt_json_member(const gpuopt_json *object, const char *key);
gpuopt_json gpuopt_json_element(const gpuopt_json *list, int index);
static inline bool gpuopt_json_is_absent(gpuopt_json value) {
  return !value.json || json_is_null(value.json);
}

/* Leaves a message that starts with the value's place. The last message may be among the arguments. */
void gpuopt_json_complain(gpuopt_json value, const char *format, ...) GPUOPT_PRINTF(2);
#define gpuopt_json_fail(value, status, ...) (gpuopt_json_complain(value, __VA_ARGS__), (status))
/* Says what the value is, and that it should be `expected`. */
void gpuopt_json_expect(gpuopt_json value, const char *expected);

/* Each refuses a value of another kind. An empty list may be absent. */
gpuopt_status gpuopt_json_list(gpuopt_json value, int count);
gpuopt_status gpuopt_json_object(gpuopt_json value);
gpuopt_status gpuopt_json_text(gpuopt_json value, const char **text);
gpuopt_status gpuopt_json_number(gpuopt_json value, double *number);
gpuopt_status gpuopt_json_numbers(gpuopt_json value, int count, double *numbers);
gpuopt_status gpuopt_json_whole(gpuopt_json value, int least, int most, int *number);
/* NaN if it is absent. */
gpuopt_status gpuopt_json_optional(gpuopt_json value, double *number);

#endif
