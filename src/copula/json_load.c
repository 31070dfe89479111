/* Makes models from the files of json.h. */
#include "copula/family.h"
#include "copula/json.h"
#include "copula/vine_structure.h"
#include "core/memory.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MOST = GPUOPT_COPULA_MAX_DIMENSION };

/* Pairs */

static gpuopt_status check_continuous(gpuopt_json types, int count) {
  if (gpuopt_json_is_absent(types)) return GPUOPT_OK;
  gpuopt_status status = gpuopt_json_list(types, count);
  for (int i = 0; i < count && status == GPUOPT_OK; i++) {
    const gpuopt_json type = gpuopt_json_element(&types, i);
    const char *text = json_is_string(type.json) ? json_string_value(type.json) : "";
    if (strcmp(text, "d") == 0)
      return gpuopt_json_fail(type, GPUOPT_INVALID,
                              " is \"d\", a discrete variable; only continuous ones (\"c\") are supported");
    if (strcmp(text, "c") == 0) continue;
    gpuopt_json_expect(type, "\"c\"");
    status = GPUOPT_INVALID;
  }
  return status;
}

static gpuopt_status read_family(gpuopt_json value, gpuopt_family least, gpuopt_family most,
                                 gpuopt_family *family) {
  const char *text = json_is_string(value.json) ? json_string_value(value.json) : "";
  for (*family = least; *family <= most; ++*family)
    if (strcasecmp(text, gpuopt_family_facts_of(*family)->title) == 0) return GPUOPT_OK;
  if (strcasecmp(text, "TLL") == 0)
    return gpuopt_json_fail(
        value, GPUOPT_INVALID,
        " is \"TLL\", the nonparametric family; fit the model with parametric families only");
  char choices[256] = "";
  for (gpuopt_family choice = least; choice <= most; choice++)
    snprintf(choices + strlen(choices), sizeof choices - strlen(choices), "%s%s",
             choice == least  ? ""
             : choice == most ? " or "
                              : ", ",
             gpuopt_family_facts_of(choice)->title);
  gpuopt_json_expect(value, choices);
  return GPUOPT_INVALID;
}

static gpuopt_status read_pair(gpuopt_json object, gpuopt_pair *pair) {
  const gpuopt_json parameters = gpuopt_json_member(&object, "par");
  gpuopt_status status = gpuopt_json_object(object);
  if (status == GPUOPT_OK)
    status = read_family(gpuopt_json_member(&object, "fam"), GPUOPT_FAMILY_INDEPENDENCE, GPUOPT_FAMILY_TAWN,
                         &pair->family);
  if (status == GPUOPT_OK) status = check_continuous(gpuopt_json_member(&object, "vt"), 2);
  if (status == GPUOPT_OK)
    status = gpuopt_json_whole(gpuopt_json_member(&object, "rot"), 0, 270, &pair->rotation);
  if (status == GPUOPT_OK) status = gpuopt_json_object(parameters);
  if (status == GPUOPT_OK)
    status = gpuopt_json_numbers(gpuopt_json_member(&parameters, "data"),
                                 gpuopt_family_parameter_count(pair->family), pair->parameters);
  if (status != GPUOPT_OK) return status;
  status = gpuopt_pair_check(object.ctx, "", pair);
  if (status == GPUOPT_OK) return status;
  const char *reason = gpuopt_context_message(object.ctx);
  return gpuopt_json_fail(object, status, "%s%s", object.parent ? "" : "the pair", reason);
}

/* What a file says of the fit, and the model's share of mBICV's prior. */
typedef struct fit_record {
  int64_t observations; /* 0 if there was none */
  double loglik, log_prior;
} fit_record;

static gpuopt_status read_fit(gpuopt_json file, const char *count_key, const char *loglik_key,
                              fit_record *fit) {
  const gpuopt_json count = gpuopt_json_member(&file, count_key);
  double observations;
  gpuopt_status status = gpuopt_json_optional(count, &observations);
  if (status == GPUOPT_OK) status = gpuopt_json_optional(gpuopt_json_member(&file, loglik_key), &fit->loglik);
  if (status != GPUOPT_OK || isnan(observations)) return status;
  if (observations < 0 || observations > 0x1p53 || observations != floor(observations)) {
    gpuopt_json_expect(count, "a number of observations");
    return GPUOPT_INVALID;
  }
  fit->observations = isnan(fit->loglik) ? 0 : (int64_t)observations;
  return GPUOPT_OK;
}

static gpuopt_status load_pair(gpuopt_json file, const char *exec, fit_record *fit, gpuopt_copula **model) {
  gpuopt_pair pair = {0};
  gpuopt_status status = read_pair(file, &pair);
  if (status == GPUOPT_OK) status = read_fit(file, "nobs", "ll", fit);
  return status == GPUOPT_OK ? gpuopt_copula_new_pair(file.ctx, &pair, exec, model) : status;
}

/* Vines */

typedef struct vine_record {
  int dimension, tree_count;
  int order[MOST];
  gpuopt_vine_edge *edges;
  double *logliks;
} vine_record;

static gpuopt_status read_order(gpuopt_json list, vine_record *vine) {
  bool seen[MOST] = {false};
  gpuopt_status status = gpuopt_json_list(list, vine->dimension);
  for (int column = 0; column < vine->dimension && status == GPUOPT_OK; column++) {
    int number;
    status = gpuopt_json_whole(gpuopt_json_element(&list, column), 1, vine->dimension, &number);
    if (status == GPUOPT_OK && seen[number - 1])
      return gpuopt_json_fail(list, GPUOPT_INVALID, " has the variable %d twice", number);
    vine->order[column] = number - 1;
    seen[number - 1] = true;
  }
  return status;
}

/* A row gives each column's partner, as a later column. */
static gpuopt_status read_partners(gpuopt_json rows, vine_record *vine) {
  gpuopt_vine_edge *edge = vine->edges;
  gpuopt_status status = gpuopt_json_list(rows, vine->tree_count);
  for (int tree = 0; tree < vine->tree_count && status == GPUOPT_OK; tree++) {
    const gpuopt_json row = gpuopt_json_element(&rows, tree);
    status = gpuopt_json_list(row, vine->dimension - 1 - tree);
    for (int column = 0; column < vine->dimension - 1 - tree && status == GPUOPT_OK; column++) {
      int partner;
      status = gpuopt_json_whole(gpuopt_json_element(&row, column), column + 2, vine->dimension, &partner);
      *edge++ =
          (gpuopt_vine_edge){.tree = tree, .first = vine->order[column], .second = vine->order[partner - 1]};
    }
  }
  return status;
}

static gpuopt_status read_structure(gpuopt_json structure, vine_record *vine) {
  const gpuopt_json array = gpuopt_json_member(&structure, "array");
  gpuopt_status status = gpuopt_json_object(structure);
  if (status == GPUOPT_OK) status = gpuopt_json_object(array);
  if (status == GPUOPT_OK)
    status = gpuopt_json_whole(gpuopt_json_member(&array, "d"), 1, MOST, &vine->dimension);
  if (status == GPUOPT_OK)
    status = gpuopt_json_whole(gpuopt_json_member(&array, "t"), 0, vine->dimension - 1, &vine->tree_count);
  if (status == GPUOPT_OK) status = read_order(gpuopt_json_member(&structure, "order"), vine);
  if (status != GPUOPT_OK) return status;
  const int edge_count = gpuopt_vine_tree_start(vine->dimension, vine->tree_count);
  vine->edges = gpuopt_host_allocate(structure.ctx, edge_count, sizeof *vine->edges);
  if (vine->edges) vine->logliks = gpuopt_host_allocate(structure.ctx, edge_count, sizeof *vine->logliks);
  return vine->logliks ? read_partners(gpuopt_json_member(&array, "data"), vine) : GPUOPT_MEMORY;
}

static gpuopt_status check_members(gpuopt_json object, int count, const char *members) {
  const gpuopt_status status = gpuopt_json_object(object);
  if (status != GPUOPT_OK || json_object_size(object.json) == (size_t)count) return status;
  return gpuopt_json_fail(object, GPUOPT_INVALID, ": the number of %s is %zu, but the structure has %d",
                          members, json_object_size(object.json), count);
}

static gpuopt_status read_tree(gpuopt_json pairs, int tree, vine_record *vine) {
  const int count = vine->dimension - 1 - tree, start = gpuopt_vine_tree_start(vine->dimension, tree);
  gpuopt_status status = check_members(pairs, count, "pairs");
  for (int column = 0; column < count && status == GPUOPT_OK; column++) {
    char key[16];
    snprintf(key, sizeof key, "pc%d", column);
    const gpuopt_json pair = gpuopt_json_member(&pairs, key);
    status = read_pair(pair, &vine->edges[start + column].pair);
    if (status == GPUOPT_OK)
      status = gpuopt_json_optional(gpuopt_json_member(&pair, "ll"), &vine->logliks[start + column]);
  }
  return status;
}

/* Null is vinecopulib's way to say that all are independence. */
static gpuopt_status read_trees(gpuopt_json trees, vine_record *vine) {
  if (json_is_null(trees.json)) return GPUOPT_OK;
  gpuopt_status status = check_members(trees, vine->tree_count, "trees");
  for (int tree = 0; tree < vine->tree_count && status == GPUOPT_OK; tree++) {
    char key[16];
    snprintf(key, sizeof key, "tree%d", tree);
    status = read_tree(gpuopt_json_member(&trees, key), tree, vine);
  }
  return status;
}

/* vinecopulib keeps the whole model's log-likelihood when it drops trees after a fit. The edges' are right.
 */
static void correct_loglik(const gpuopt_vine *vine, fit_record *fit) {
  double sum = 0;
  for (int edge = 0; edge < vine->edge_count; edge++) sum += vine->logliks[edge];
  if (isfinite(sum) && fabs(sum - fit->loglik) > 1e-9 * (1 + fabs(sum))) fit->loglik = sum;
}

static gpuopt_status load_vine(gpuopt_json file, const char *exec, fit_record *fit, gpuopt_copula **model) {
  vine_record vine = {0};
  gpuopt_status status = read_structure(gpuopt_json_member(&file, "structure"), &vine);
  if (status == GPUOPT_OK) status = check_continuous(gpuopt_json_member(&file, "var_types"), vine.dimension);
  if (status == GPUOPT_OK) status = read_trees(gpuopt_json_member(&file, "pair copulas"), &vine);
  if (status == GPUOPT_OK) status = read_fit(file, "nobs_", "loglik", fit);
  if (status == GPUOPT_OK)
    status = gpuopt_vine_new(file.ctx, file.key, vine.dimension,
                             gpuopt_vine_tree_start(vine.dimension, vine.tree_count), vine.edges,
                             fit->observations > 0 ? vine.logliks : NULL, exec, model);
  if (status == GPUOPT_OK) {
    gpuopt_vine_set_order((gpuopt_vine *)*model, vine.order);
    correct_loglik((const gpuopt_vine *)*model, fit);
    fit->log_prior = gpuopt_vine_log_prior(*model, gpuopt_fit_defaults().psi0);
  }
  gpuopt_host_free(file.ctx, vine.edges);
  gpuopt_host_free(file.ctx, vine.logliks);
  return status;
}

/* Multivariate models */

static gpuopt_status read_correlation(gpuopt_json rows, int dimension, double **correlation) {
  gpuopt_status status = gpuopt_json_list(rows, dimension);
  if (status != GPUOPT_OK) return status;
  *correlation = gpuopt_host_allocate(rows.ctx, (size_t)dimension * dimension, sizeof **correlation);
  if (!*correlation) return GPUOPT_MEMORY;
  for (int row = 0; row < dimension && status == GPUOPT_OK; row++)
    status = gpuopt_json_numbers(gpuopt_json_element(&rows, row), dimension,
                                 *correlation + (size_t)row * dimension);
  return status;
}

static gpuopt_status load_multivariate(gpuopt_json file, const char *exec, fit_record *fit,
                                       gpuopt_copula **model) {
  gpuopt_multivariate given = {0};
  double *correlation = NULL;
  gpuopt_status status = read_family(gpuopt_json_member(&file, "multivariate"), GPUOPT_FAMILY_GAUSSIAN,
                                     GPUOPT_FAMILY_FRANK, &given.family);
  const bool elliptical = given.family == GPUOPT_FAMILY_GAUSSIAN || given.family == GPUOPT_FAMILY_STUDENT;
  if (status == GPUOPT_OK)
    status = gpuopt_json_whole(gpuopt_json_member(&file, "dimension"), 1, MOST, &given.dimension);
  if (status == GPUOPT_OK)
    status = elliptical
                 ? read_correlation(gpuopt_json_member(&file, "correlation"), given.dimension, &correlation)
                 : gpuopt_json_number(gpuopt_json_member(&file, "theta"), &given.theta);
  if (status == GPUOPT_OK && given.family == GPUOPT_FAMILY_STUDENT)
    status = gpuopt_json_number(gpuopt_json_member(&file, "df"), &given.df);
  if (status == GPUOPT_OK) status = read_fit(file, "nobs", "loglik", fit);
  if (status == GPUOPT_OK) {
    given.correlation = correlation;
    status = gpuopt_copula_new_multivariate(file.ctx, &given, exec, model);
    if (status != GPUOPT_OK) gpuopt_json_complain(file, "%s", gpuopt_context_message(file.ctx));
  }
  gpuopt_host_free(file.ctx, correlation);
  return status;
}

/* All kinds */

static gpuopt_status check_version(gpuopt_json ours) {
  int version;
  gpuopt_status status = gpuopt_json_object(ours);
  if (status == GPUOPT_OK)
    status = gpuopt_json_whole(gpuopt_json_member(&ours, "version"), 1, INT_MAX, &version);
  if (status != GPUOPT_OK || version <= GPUOPT_COPULA_FILE_VERSION) return status;
  return gpuopt_json_fail(
      *ours.parent, GPUOPT_UNSUPPORTED,
      "its format is version %d, and gpuopt %s reads up to version %d; use a newer gpuopt", version,
      gpuopt_version(), GPUOPT_COPULA_FILE_VERSION);
}

static gpuopt_status read_names(gpuopt_json list, gpuopt_copula *model) {
  if (gpuopt_json_is_absent(list)) return GPUOPT_OK;
  const char *names[MOST];
  gpuopt_status status = gpuopt_json_list(list, model->dimension);
  for (int i = 0; i < model->dimension && status == GPUOPT_OK; i++)
    status = gpuopt_json_text(gpuopt_json_element(&list, i), &names[i]);
  return status == GPUOPT_OK ? gpuopt_copula_set_names(model, names) : status;
}

static gpuopt_status load_kind(gpuopt_json file, const char *exec, fit_record *fit, gpuopt_copula **model) {
  if (json_object_get(file.json, "structure") || json_object_get(file.json, "pair copulas"))
    return load_vine(file, exec, fit, model);
  if (json_object_get(file.json, "fam")) return load_pair(file, exec, fit, model);
  if (json_object_get(file.json, "multivariate")) return load_multivariate(file, exec, fit, model);
  return gpuopt_json_fail(file, GPUOPT_INVALID,
                          "it is no copula: it lacks the keys \"structure\" of a vine, \"fam\" of a pair and "
                          "\"multivariate\"");
}

static gpuopt_status load_model(gpuopt_json file, const char *exec, gpuopt_copula **model) {
  const gpuopt_json ours = gpuopt_json_member(&file, "gpuopt");
  fit_record fit = {0};
  double mbicv;
  gpuopt_status status = ours.json ? check_version(ours) : GPUOPT_OK;
  if (status == GPUOPT_OK) status = gpuopt_json_optional(gpuopt_json_member(&ours, "mbicv"), &mbicv);
  if (status == GPUOPT_OK) status = load_kind(file, exec, &fit, model);
  if (status != GPUOPT_OK) return status;
  if (fit.observations > 0) {
    gpuopt_model_set_fit(*model, fit.observations, fit.loglik, fit.log_prior);
    if (!isnan(mbicv)) (*model)->figures.mbicv = mbicv;
  }
  return read_names(gpuopt_json_member(&ours, "names"), *model);
}

gpuopt_status gpuopt_copula_load(gpuopt_context *ctx, const char *path, const char *exec,
                                 gpuopt_copula **model) {
  static const char operation[] = "copula.load";
  *model = NULL;
  char what[400];
  snprintf(what, sizeof what, "%s: '%.360s'", operation, path);
  json_t *document;
  gpuopt_status status = gpuopt_json_read(ctx, operation, what, path, &document);
  if (status == GPUOPT_OK)
    status = load_model((gpuopt_json){.ctx = ctx, .json = document, .key = what}, exec, model);
  json_decref(document);
  return gpuopt_model_deliver(gpuopt_comm_agree(gpuopt_comm_world(ctx), status), model);
}
