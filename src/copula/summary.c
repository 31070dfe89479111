/* Models as tables for people to read. */
#include "copula/family.h"
#include "copula/model.h"
#include "core/numerals.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

enum {
  NAME_WIDTH = 24,
  VARIABLES_WIDTH = 64, /* a list of conditioning variables is cut once the cell is this wide */
  MOST_ROWS = 2000,
  MOST_MATRIX_ROWS = 20,
  LEAST_RUN = 4, /* of independence edges that share a row */
  CELL_SIZE = 4 * (VARIABLES_WIDTH + 2 * NAME_WIDTH)
};

/* Counts what does not fit. */
typedef struct page {
  char *text;
  size_t size, length;
} page;

GPUOPT_PRINTF(2) static void put(page *out, const char *format, ...) {
  const size_t room = out->length < out->size ? out->size - out->length : 0;
  va_list arguments;
  va_start(arguments, format);
  out->length += (size_t)vsnprintf(room > 0 ? out->text + out->length : NULL, room, format, arguments);
  va_end(arguments);
}

static void put_count(page *out, const char *before, int count, const char *noun) {
  put(out, "%s%d %s%s", before, count, noun, count == 1 ? "" : "s");
}

static bool starts_character(char byte) { return ((unsigned char)byte & 0xC0) != 0x80; }

static int width_of(const char *text) {
  int width = 0;
  for (; *text; text++) width += starts_character(*text);
  return width;
}

/* On one line, and cut to NAME_WIDTH. */
static void put_name(page *out, const gpuopt_copula *model, int variable) {
  const char *const *names = gpuopt_copula_names(model);
  if (!names || !names[variable][0]) {
    put(out, "%d", variable + 1);
    return;
  }
  const bool cut = width_of(names[variable]) > NAME_WIDTH;
  int width = 0;
  for (const char *at = names[variable]; *at; at++) {
    width += starts_character(*at);
    if (cut && width > NAME_WIDTH - 3) break;
    put(out, "%c", (unsigned char)*at < ' ' || *at == '\x7F' ? ' ' : *at);
  }
  if (cut) put(out, "...");
}

static void put_heading(page *out, const char *title, const gpuopt_copula *model) {
  put(out, "%s", title);
  put_count(out, " of ", model->dimension, "variable");
  put_count(out, ", with ", model->parameter_count, "parameter");
  const gpuopt_fit_figures fit = model->figures;
  if (fit.observations > 0)
    put(out, "\nFitted to %" PRId64 " observations: log-likelihood %.2f, AIC %.2f, BIC %.2f",
        fit.observations, fit.loglik, fit.aic, fit.bic);
  if (fit.observations > 0 && model->kind == GPUOPT_COPULA_VINE) put(out, ", mBICV %.2f", fit.mbicv);
}

/* Four digits, or more where those would round to 1, which means something else for most parameters. */
static void put_parameter(page *out, const char *before, const char *name, double value) {
  put(out, "%s%s %.*g", before, name, fabs(fabs(value) - 1) < 1e-3 ? 8 : 4, value);
}

/* Pairs and vines */

typedef struct row {
  char variables[CELL_SIZE], parameters[CELL_SIZE];
} row;

typedef struct table {
  const gpuopt_copula *model;
  const gpuopt_vine_edge *edges;
  int count;
  int variables_width, parameters_width;
} table;

static void fill_row(const table *all, int index, row *cells) {
  const gpuopt_vine_edge *edge = &all->edges[index];
  page cell = {cells->variables, CELL_SIZE, 0};
  put_name(&cell, all->model, edge->first);
  put(&cell, ", ");
  put_name(&cell, all->model, edge->second);
  int given[GPUOPT_COPULA_MAX_DIMENSION], shown = 0;
  gpuopt_vine_edge_given(all->model, index, given);
  for (; shown < edge->tree && (shown == edge->tree - 1 || width_of(cell.text) < VARIABLES_WIDTH - 16);
       shown++) {
    put(&cell, shown == 0 ? " | " : ", ");
    put_name(&cell, all->model, given[shown]);
  }
  if (shown < edge->tree) put(&cell, shown > 0 ? " and %d more" : " | %d others", edge->tree - shown);

  const gpuopt_family_facts *facts = gpuopt_family_facts_of(edge->pair.family);
  cell = (page){cells->parameters, CELL_SIZE, 0};
  cells->parameters[0] = '\0';
  for (int i = 0; i < facts->parameter_count; i++)
    put_parameter(&cell, i > 0 ? ", " : "", facts->parameters[i].name, edge->pair.parameters[i]);
}

/* The number of edges from `index` on that share a row: more than one for a run of independence. A run ends
 * with its tree, unless it fills that and later ones. */
static int row_span(const table *all, int index) {
  const gpuopt_vine_edge *edges = all->edges;
  const bool starts_tree = index == 0 || edges[index - 1].tree < edges[index].tree;
  int end = index, end_of_tree = 0;
  while (end < all->count && edges[end].pair.family == GPUOPT_FAMILY_INDEPENDENCE &&
         (starts_tree || !end_of_tree)) {
    end++;
    if (end == all->count || edges[end].tree > edges[end - 1].tree) end_of_tree = end;
  }
  const int span = (end_of_tree ? end_of_tree : end) - index;
  return span >= LEAST_RUN ? span : 1;
}

static void measure(table *all) {
  all->variables_width = width_of("variables | given");
  all->parameters_width = width_of("parameters");
  for (int index = 0, rows = 0, span; index < all->count && rows < MOST_ROWS; index += span, rows++) {
    span = row_span(all, index);
    if (span > 1) continue;
    row cells;
    fill_row(all, index, &cells);
    if (width_of(cells.variables) > all->variables_width) all->variables_width = width_of(cells.variables);
    if (width_of(cells.parameters) > all->parameters_width)
      all->parameters_width = width_of(cells.parameters);
  }
}

static void put_row(page *out, const table *all, int index, int span) {
  const gpuopt_vine_edge *edge = &all->edges[index];
  const int last_tree = edge[span - 1].tree;
  if (all->model->kind == GPUOPT_COPULA_VINE) put(out, "%4d  ", edge->tree + 1);
  if (span > 1) {
    put(out, "(%d edges are independence", span);
    if (last_tree > edge->tree) put(out, ", to the end of tree %d", last_tree + 1);
    put(out, ")");
    return;
  }
  row cells;
  fill_row(all, index, &cells);
  char rotation[8] = "";
  if (gpuopt_family_facts_of(edge->pair.family)->rotates)
    snprintf(rotation, sizeof rotation, "%d", edge->pair.rotation);
  put(out, "%s%*s  %-8s  %8s  %-*s  %6.3f", cells.variables, all->variables_width - width_of(cells.variables),
      "", gpuopt_family_name(edge->pair.family), rotation, all->parameters_width, cells.parameters,
      gpuopt_pair_tau(&edge->pair));
}

static void put_table(page *out, table *all) {
  const bool is_vine = all->model->kind == GPUOPT_COPULA_VINE;
  measure(all);
  put(out, "\n%s%-*s  family    rotation  %-*s     tau", is_vine ? "tree  " : "", all->variables_width,
      is_vine ? "variables | given" : "variables", all->parameters_width, "parameters");
  int index = 0;
  for (int rows = 0, span; index < all->count && rows < MOST_ROWS; index += span, rows++) {
    span = row_span(all, index);
    put(out, "\n");
    put_row(out, all, index, span);
  }
  if (index < all->count) put_count(out, "\nNot shown: ", all->count - index, "more edge");
}

static void put_pair(page *out, const gpuopt_copula *model) {
  const gpuopt_vine_edge edge = {.first = 0, .second = 1, .pair = *gpuopt_copula_pair(model)};
  put_heading(out, "Pair copula", model);
  put_table(out, &(table){.model = model, .edges = &edge, .count = 1});
}

static void put_vine(page *out, const gpuopt_copula *model) {
  table all = {.model = model};
  all.edges = gpuopt_vine_edges(model, &all.count);
  put_heading(out, "Vine copula", model);
  if (all.count > 0) put_table(out, &all);
  const int next = all.count > 0 ? all.edges[all.count - 1].tree + 2 : 1, last = model->dimension - 1;
  if (next < last) put(out, "\nTrees %d to %d are independence.", next, last);
  if (next == last) put(out, "\nTree %d is independence.", last);
}

/* Multivariate models */

static void put_correlation(page *out, const gpuopt_copula *model, const double *correlation) {
  const int dimension = model->dimension;
  char names[MOST_MATRIX_ROWS][CELL_SIZE];
  int widest = 0;
  for (int i = 0; i < dimension; i++) {
    put_name(&(page){names[i], CELL_SIZE, 0}, model, i);
    if (width_of(names[i]) > widest) widest = width_of(names[i]);
  }
  put(out, "\nCorrelation:");
  for (int i = 0; i < dimension; i++) {
    put(out, "\n  %s%*s", names[i], widest - width_of(names[i]), "");
    for (int j = 0; j <= i; j++) put(out, " %6.3f", correlation[i * dimension + j]);
  }
}

static void put_correlation_range(page *out, int dimension, const double *correlation) {
  double least = 1, most = -1, sum = 0;
  for (int i = 0; i < dimension; i++)
    for (int j = 0; j < i; j++) {
      least = fmin(least, correlation[i * dimension + j]);
      most = fmax(most, correlation[i * dimension + j]);
      sum += correlation[i * dimension + j];
    }
  put(out, "\nCorrelations from %.3f to %.3f, with a mean of %.3f", least, most,
      2 * sum / (dimension * (dimension - 1)));
}

static void put_multivariate(page *out, const gpuopt_copula *model) {
  const gpuopt_multivariate *given = gpuopt_copula_multivariate(model);
  put(out, "%s ", gpuopt_family_facts_of(given->family)->title);
  put_heading(out, "copula", model);
  if (given->family == GPUOPT_FAMILY_STUDENT) put_parameter(out, "\n", "df", given->df);
  if (given->family != GPUOPT_FAMILY_GAUSSIAN && given->family != GPUOPT_FAMILY_STUDENT) {
    put_parameter(out, "\n", "theta", given->theta);
    put(out, ", tau %.3f", gpuopt_pair_tau(&(gpuopt_pair){given->family, 0, {given->theta}}));
  } else if (model->dimension <= MOST_MATRIX_ROWS) {
    put_correlation(out, model, given->correlation);
  } else {
    put_correlation_range(out, model->dimension, given->correlation);
  }
}

size_t gpuopt_copula_summary(const gpuopt_copula *model, char *text, size_t size) {
  page out = {text, size, 0};
  locale_t hosts = gpuopt_numerals_begin();
  if (model->kind == GPUOPT_COPULA_PAIR) put_pair(&out, model);
  if (model->kind == GPUOPT_COPULA_VINE) put_vine(&out, model);
  if (model->kind == GPUOPT_COPULA_MULTIVARIATE) put_multivariate(&out, model);
  gpuopt_numerals_end(hosts);
  return out.length;
}
