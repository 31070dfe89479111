/* Writes the files of json.h as it goes, with a line for each pair and each row. */
#include "copula/family.h"
#include "copula/json.h"
#include "copula/vine_structure.h"
#include "core/numerals.h"
#include "io/file.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_PIECE = 256 };

typedef struct writer {
  gpuopt_file file;
  size_t used;
  char text[16 * MAX_PIECE];
} writer;

/* What vinecopulib accepts, ends included. */
static const double foreign_ranges[GPUOPT_FAMILY_COUNT][GPUOPT_MAX_PAIR_PARAMETERS][2] = {
    [GPUOPT_FAMILY_GAUSSIAN] = {{-1, 1}},
    [GPUOPT_FAMILY_STUDENT] = {{-1, 1}, {2, 50}},
    [GPUOPT_FAMILY_CLAYTON] = {{1e-10, 28}},
    [GPUOPT_FAMILY_GUMBEL] = {{1, 50}},
    [GPUOPT_FAMILY_FRANK] = {{-35, 35}},
    [GPUOPT_FAMILY_JOE] = {{1, 30}},
    [GPUOPT_FAMILY_BB1] = {{0, 7}, {1, 7}},
    [GPUOPT_FAMILY_BB6] = {{1, 6}, {1, 8}},
    [GPUOPT_FAMILY_BB7] = {{1, 6}, {0.01, 25}},
    [GPUOPT_FAMILY_BB8] = {{1, 8}, {1e-4, 1}},
    [GPUOPT_FAMILY_TAWN] = {{0, 1}, {0, 1}, {1, 60}}};

/* The first parameter that vinecopulib refuses, or -1. */
static int refused_parameter(const gpuopt_pair *pair) {
  for (int i = 0; i < gpuopt_family_parameter_count(pair->family); i++) {
    const double *range = foreign_ranges[pair->family][i];
    if (pair->parameters[i] < range[0] || pair->parameters[i] > range[1]) return i;
  }
  return -1;
}

/* Near these limits vinecopulib's formulas cancel or underflow, and give wrong values or NaN. */
static bool is_misread(const gpuopt_pair *pair) {
  const double *values = pair->parameters;
  if (pair->family == GPUOPT_FAMILY_TAWN) return pow(fmax(values[0], values[1]) / 2, values[2]) < 1e-150;
  return (pair->family == GPUOPT_FAMILY_FRANK || pair->family == GPUOPT_FAMILY_BB1) &&
         fabs(values[0]) < 1e-10;
}

/* The same copula, in a simpler family where vinecopulib needs that. */
static gpuopt_pair portable(const gpuopt_pair *pair) {
  return refused_parameter(pair) >= 0 || is_misread(pair) ? gpuopt_pair_simplest(pair) : *pair;
}

static void flush(writer *out) {
  gpuopt_file_append(&out->file, out->text, out->used);
  out->used = 0;
}

/* Less than MAX_PIECE characters. */
GPUOPT_PRINTF(2) static void put(writer *out, const char *format, ...) {
  if (out->used + MAX_PIECE > sizeof out->text) flush(out);
  va_list arguments;
  va_start(arguments, format);
  out->used += (size_t)vsnprintf(out->text + out->used, MAX_PIECE, format, arguments);
  va_end(arguments);
}

/* With no more digits than give the same number back. */
static void put_number(writer *out, const char *before, double number) {
  char text[32] = "null";
  for (int digits = 15; digits <= 17 && isfinite(number); digits++) {
    snprintf(text, sizeof text, "%.*g", digits, number);
    if (strtod(text, NULL) == number) break;
  }
  put(out, "%s%s", before, text);
}

static const char *comma_unless_first(int index) { return index > 0 ? ", " : ""; }
static const char *line_of_item(int index) { return index > 0 ? ",\n" : "\n"; }

static void put_pair_members(writer *out, const gpuopt_pair *given, int64_t observations, double loglik) {
  const gpuopt_pair written = portable(given), *pair = &written;
  const gpuopt_family_facts *facts = gpuopt_family_facts_of(pair->family);
  const int count = facts->parameter_count;
  put(out, "\"fam\": \"%s\", \"rot\": %d, \"par\": {\"data\": [", facts->title, pair->rotation);
  for (int i = 0; i < count; i++) put_number(out, comma_unless_first(i), pair->parameters[i]);
  put(out, "], \"shape\": [%d, %d]}, \"npars\": %d, \"vt\": [\"c\", \"c\"], \"nobs\": %" PRId64, count,
      count > 0, count, observations);
  put_number(out, ", \"ll\": ", loglik);
}

static void put_structure(writer *out, const gpuopt_vine *vine) {
  const int dimension = vine->model.dimension;
  int columns[GPUOPT_COPULA_MAX_DIMENSION] = {0};
  put(out, "\"structure\": {\n    \"order\": [");
  for (int column = 0; column < dimension; column++) {
    put(out, "%s%d", comma_unless_first(column), vine->order[column] + 1);
    columns[vine->order[column]] = column;
  }
  put(out, "],\n    \"array\": {\"d\": %d, \"t\": %d, \"data\": [", dimension, vine->tree_count);
  for (int tree = 0; tree < vine->tree_count; tree++) {
    put(out, "%s      [", line_of_item(tree));
    for (int column = 0; column < dimension - 1 - tree; column++) {
      const gpuopt_vine_edge *edge = &vine->edges[gpuopt_vine_edge_at(vine, tree, column)];
      const int partner = edge->first + edge->second - vine->order[column];
      put(out, "%s%d", comma_unless_first(column), columns[partner] + 1);
    }
    put(out, "]");
  }
  put(out, "\n    ]}\n  }");
}

/* In a file, a pair's first argument is the variable of its column. */
static void put_tree(writer *out, const gpuopt_vine *vine, int tree) {
  put(out, "%s    \"tree%d\": {", line_of_item(tree), tree);
  for (int column = 0; column < vine->model.dimension - 1 - tree; column++) {
    const int index = gpuopt_vine_edge_at(vine, tree, column);
    const gpuopt_vine_edge *edge = &vine->edges[index];
    const gpuopt_pair pair =
        edge->first == vine->order[column] ? edge->pair : gpuopt_pair_swapped(&edge->pair);
    put(out, "%s      \"pc%d\": {", line_of_item(column), column);
    put_pair_members(out, &pair, vine->model.figures.observations, vine->logliks[index]);
    put(out, "}");
  }
  put(out, "\n    }");
}

static void put_vine_members(writer *out, const gpuopt_vine *vine) {
  put_structure(out, vine);
  put(out, ",\n  \"pair copulas\": {");
  for (int tree = 0; tree < vine->tree_count; tree++) put_tree(out, vine, tree);
  put(out, "\n  },\n  \"var_types\": [");
  for (int i = 0; i < vine->model.dimension; i++) put(out, "%s\"c\"", comma_unless_first(i));
  put(out, "],\n  \"threshold\": 0, \"nobs_\": %" PRId64, vine->model.figures.observations);
  put_number(out, ", \"loglik\": ", vine->model.figures.loglik);
}

static void put_multivariate_members(writer *out, const gpuopt_copula *model) {
  const gpuopt_multivariate *given = gpuopt_copula_multivariate(model);
  const int dimension = given->dimension;
  put(out, "\"multivariate\": \"%s\", \"dimension\": %d", gpuopt_family_name(given->family), dimension);
  if (given->family == GPUOPT_FAMILY_STUDENT) put_number(out, ", \"df\": ", given->df);
  if (given->family == GPUOPT_FAMILY_GAUSSIAN || given->family == GPUOPT_FAMILY_STUDENT) {
    put(out, ",\n  \"correlation\": [");
    for (int row = 0; row < dimension; row++) {
      put(out, "%s    [", line_of_item(row));
      for (int column = 0; column < dimension; column++)
        put_number(out, comma_unless_first(column), given->correlation[row * dimension + column]);
      put(out, "]");
    }
    put(out, "\n  ]");
  } else {
    put_number(out, ", \"theta\": ", given->theta);
  }
  put(out, ",\n  \"nobs\": %" PRId64, model->figures.observations);
  put_number(out, ", \"loglik\": ", model->figures.loglik);
}

static int append_dumped(const char *text, size_t nbytes, void *file) {
  gpuopt_file_append(file, text, nbytes);
  return 0;
}

static bool put_names(writer *out, const char *const *names, int count) {
  json_t *list = json_array();
  bool whole = list != NULL;
  for (int i = 0; i < count && whole; i++) whole = json_array_append_new(list, json_string(names[i])) == 0;
  put(out, ", \"names\": ");
  flush(out);
  whole = whole && json_dump_callback(list, append_dumped, &out->file, 0) == 0;
  json_decref(list);
  return whole;
}

/* False if memory ran out. */
static bool put_model(writer *out, const gpuopt_copula *model) {
  const char *const *names = gpuopt_copula_names(model);
  put(out, "{\n  \"gpuopt\": {\"version\": %d", GPUOPT_COPULA_FILE_VERSION);
  if (model->figures.observations > 0) put_number(out, ", \"mbicv\": ", model->figures.mbicv);
  if (names && !put_names(out, names, model->dimension)) return false;
  put(out, "},\n  ");
  if (model->kind == GPUOPT_COPULA_PAIR)
    put_pair_members(out, gpuopt_copula_pair(model), model->figures.observations, model->figures.loglik);
  else if (model->kind == GPUOPT_COPULA_VINE)
    put_vine_members(out, (const gpuopt_vine *)model);
  else
    put_multivariate_members(out, model);
  put(out, "\n}\n");
  flush(out);
  return true;
}

static bool warn_of_pair(gpuopt_context *ctx, const char *path, const gpuopt_pair *given) {
  const gpuopt_pair pair = portable(given);
  const gpuopt_family_facts *facts = gpuopt_family_facts_of(pair.family);
  const int i = refused_parameter(&pair);
  if (i >= 0)
    gpuopt_warn(ctx,
                "copula:save: gpuopt can load '%s' but vinecopulib cannot: a %s pair's %s is %.15g, and it "
                "accepts %g to %g",
                path, facts->name, facts->parameters[i].name, pair.parameters[i],
                foreign_ranges[pair.family][i][0], foreign_ranges[pair.family][i][1]);
  else if (is_misread(&pair))
    gpuopt_warn(
        ctx,
        "copula:save: gpuopt can load '%s' but vinecopulib gives wrong values or NaN for it: a %s pair's "
        "%s is %.15g, too near 0",
        path, facts->name, facts->parameters[0].name, pair.parameters[0]);
  return i >= 0 || is_misread(&pair);
}

static void warn_of_foreign_ranges(const gpuopt_copula *model, const char *path) {
  if (model->kind == GPUOPT_COPULA_PAIR) warn_of_pair(model->object.ctx, path, gpuopt_copula_pair(model));
  int count;
  const gpuopt_vine_edge *edges = gpuopt_vine_edges(model, &count);
  for (int i = 0; i < count; i++)
    if (warn_of_pair(model->object.ctx, path, &edges[i].pair)) return;
}

gpuopt_status gpuopt_copula_save(const gpuopt_copula *model, const char *path) {
  gpuopt_context *ctx = model->object.ctx;
  writer out = {.used = 0};
  gpuopt_status status = gpuopt_file_create(gpuopt_comm_world(ctx), "copula:save", path, &out.file);
  if (status != GPUOPT_OK) return status;
  const bool writes = gpuopt_file_is_writer(&out.file);
  if (writes) {
    locale_t hosts = gpuopt_numerals_begin();
    if (!hosts || !put_model(&out, model))
      status = gpuopt_fail(ctx, GPUOPT_MEMORY, "copula:save: there is not enough memory to write '%s'", path);
    gpuopt_numerals_end(hosts);
  }
  status = gpuopt_file_finish(&out.file, status);
  if (status == GPUOPT_OK && writes) warn_of_foreign_ranges(model, path);
  return status;
}
