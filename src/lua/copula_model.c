/* The methods and fields of a copula. */
#include "copula.h"

#include <math.h>

static void release_copula(void *model) { gpuopt_copula_release(model); }

static const gpuopt_copula *receiver(script_call *call) { return handle_check(call, 1, &copula_type, NULL); }

static gpuopt_batch_options read_batch_options(script_call *call) {
  static const option spec[] = {{OPTION(gpuopt_batch_options, exec, option_string)},
                                {OPTION(gpuopt_batch_options, clip_eps, option_number)},
                                {0}};
  gpuopt_batch_options options = gpuopt_batch_defaults();
  options_read(call, 3, NULL, spec, &options);
  return options;
}

/* The variant is a gpuopt_copula_function. */
static int evaluate(script_call *call) {
  const gpuopt_copula *model = receiver(call);
  const gpuopt_array *points = array_input(call, 2, "the points");
  const gpuopt_batch_options options = read_batch_options(call);
  gpuopt_array **result = array_push(call);
  CALL_ENGINE(call, gpuopt_copula_evaluate(model, call->variant, points, &options, result));
  return 1;
}

static int log_likelihood(script_call *call) {
  const gpuopt_copula *model = receiver(call);
  const gpuopt_array *points = array_input(call, 2, "the points");
  const gpuopt_batch_options options = read_batch_options(call);
  double total;
  CALL_ENGINE(call, gpuopt_copula_log_likelihood(model, points, &options, &total));
  lua_pushnumber(call->L, total);
  return 1;
}

static int sample(script_call *call) {
  typedef struct sample_options {
    int64_t seed, offset;
    const char *exec;
  } sample_options;
  static const option spec[] = {{OPTION(sample_options, seed, option_int64), .allowed = &range_integer},
                                {OPTION(sample_options, offset, option_int64), .allowed = &range_extent},
                                {OPTION(sample_options, exec, option_string)},
                                {0}};
  const gpuopt_copula *model = receiver(call);
  const int64_t count = value_integer(call, 2, "the count", &range_extent);
  sample_options options = {.seed = 1};
  options_read(call, 3, NULL, spec, &options);
  gpuopt_array **result = array_push(call);
  CALL_ENGINE(
      call, gpuopt_copula_sample(model, count, (uint64_t)options.seed, options.offset, options.exec, result));
  return 1;
}

static int save(script_call *call) {
  const gpuopt_copula *model = receiver(call);
  const char *path = value_string(call, 2, "the path");
  call_require_all_ranks(call);
  CALL_ENGINE(call, gpuopt_copula_save(model, path));
  return 0;
}

static int summary(script_call *call) {
  if (handle_is(call->L, 1, &copula_type) && !handle_test(call->L, 1, &copula_type)) {
    lua_pushliteral(call->L, "gpuopt.copula (freed)");
    return 1;
  }
  const gpuopt_copula *model = receiver(call);
  const size_t length = gpuopt_copula_summary(model, NULL, 0);
  char *text = call_scratch(call, length + 1, 1);
  gpuopt_copula_summary(model, text, length + 1);
  lua_pushlstring(call->L, text, length - (length > 0 && text[length - 1] == '\n'));
  return 1;
}

static gpuopt_dependence dependence_of(script_call *call, const gpuopt_pair *pair) {
  gpuopt_dependence dependence;
  call_check(call, gpuopt_pair_dependence(call->ctx, pair, &dependence));
  return dependence;
}

enum { TAU, TAILS };

static int dependence(script_call *call) {
  const gpuopt_pair *pair = gpuopt_copula_pair(receiver(call));
  if (!pair)
    call_fail(call, GPUOPT_UNSUPPORTED,
              "only a pair has this; see vine:edges(), or take copula.kendall_tau of a sample");
  const gpuopt_dependence found = dependence_of(call, pair);
  if (call->variant == TAU) {
    lua_pushnumber(call->L, found.tau);
    return 1;
  }
  lua_createtable(call->L, 0, 4);
  value_set_number(call->L, "lower", found.lower);
  value_set_number(call->L, "upper", found.upper);
  value_set_number(call->L, "lower_upper", found.lower_upper);
  value_set_number(call->L, "upper_lower", found.upper_lower);
  return 1;
}

static void push_variables(lua_State *L, int count, const int *variables) {
  lua_createtable(L, count, 0);
  for (int i = 0; i < count; i++) {
    lua_pushinteger(L, variables[i] + 1);
    lua_seti(L, -2, i + 1);
  }
}

static void push_parameters(lua_State *L, const gpuopt_pair *pair) {
  value_push_numbers(L, gpuopt_family_parameter_count(pair->family), pair->parameters);
}

static void push_edge(script_call *call, const gpuopt_copula *model, const gpuopt_vine_edge *edge,
                      int number) {
  lua_State *L = call->L;
  lua_createtable(L, 0, 9);
  value_set_integer(L, "tree", edge->tree + 1);
  value_set_integer(L, "var1", edge->first + 1);
  value_set_integer(L, "var2", edge->second + 1);
  int given[GPUOPT_COPULA_MAX_DIMENSION];
  gpuopt_vine_edge_given(model, number, given);
  push_variables(L, edge->tree, given);
  lua_setfield(L, -2, "given");
  value_set_string(L, "family", gpuopt_family_name(edge->pair.family));
  value_set_integer(L, "rotation", edge->pair.rotation);
  push_parameters(L, &edge->pair);
  lua_setfield(L, -2, "parameters");
  value_set_number(L, "tau", dependence_of(call, &edge->pair).tau);
  const double loglik = gpuopt_vine_edge_loglik(model, number);
  if (!isnan(loglik)) value_set_number(L, "loglik", loglik);
}

static int edges(script_call *call) {
  const gpuopt_copula *model = receiver(call);
  if (gpuopt_copula_kind_of(model) != GPUOPT_COPULA_VINE)
    call_fail(call, GPUOPT_UNSUPPORTED, "only a vine has edges");
  int count;
  const gpuopt_vine_edge *list = gpuopt_vine_edges(model, &count);
  lua_createtable(call->L, count, 0);
  for (int e = 0; e < count; e++) {
    push_edge(call, model, &list[e], e);
    lua_seti(call->L, -2, e + 1);
  }
  return 1;
}

/* Fields. One that a model lacks is nil. */

enum { KIND, DIMENSION, NPARS, NAMES, ORDER };

static int common_field(script_call *call) {
  static const char *const kinds[] = {"pair", "multivariate", "vine"};
  lua_State *L = call->L;
  const gpuopt_copula *model = receiver(call);
  const int dimension = gpuopt_copula_dimension(model);
  const char *const *names = gpuopt_copula_names(model);
  lua_pushnil(L);
  if (call->variant == KIND) lua_pushstring(L, kinds[gpuopt_copula_kind_of(model)]);
  if (call->variant == DIMENSION) lua_pushinteger(L, dimension);
  if (call->variant == NPARS) lua_pushinteger(L, gpuopt_copula_parameter_count(model));
  if (call->variant == ORDER && gpuopt_vine_order(model))
    push_variables(L, dimension, gpuopt_vine_order(model));
  if (call->variant != NAMES || !names) return 1;
  lua_createtable(L, dimension, 0);
  for (int j = 0; j < dimension; j++) {
    lua_pushstring(L, names[j]);
    lua_seti(L, -2, j + 1);
  }
  return 1;
}

static void push_correlation(script_call *call, const gpuopt_copula *model,
                             const gpuopt_multivariate *joint) {
  const int64_t shape[2] = {joint->dimension, joint->dimension};
  gpuopt_array **matrix = array_push(call);
  CALL_ENGINE(call, gpuopt_array_new(call->ctx, 2, shape, GPUOPT_F64, "cpu", matrix));
  CALL_ENGINE(call, gpuopt_array_write(*matrix, 0, shape[0] * shape[1], joint->correlation));
  for (int axis = 0; axis < 2; axis++)
    CALL_ENGINE(call, gpuopt_array_set_labels(*matrix, axis, gpuopt_copula_names(model)));
}

enum { FAMILY, ROTATION, PARAMETERS, CORRELATION, DF, THETA };

static int family_field(script_call *call) {
  lua_State *L = call->L;
  const gpuopt_copula *model = receiver(call);
  const gpuopt_pair *pair = gpuopt_copula_pair(model);
  const gpuopt_multivariate *joint = gpuopt_copula_multivariate(model);
  lua_pushnil(L);
  if (call->variant == FAMILY && (pair || joint))
    lua_pushstring(L, gpuopt_family_name(pair ? pair->family : joint->family));
  if (call->variant == ROTATION && pair) lua_pushinteger(L, pair->rotation);
  if (call->variant == PARAMETERS && pair) push_parameters(L, pair);
  if (!joint) return 1;
  const bool student = joint->family == GPUOPT_FAMILY_STUDENT,
             elliptical = student || joint->family == GPUOPT_FAMILY_GAUSSIAN;
  if (call->variant == CORRELATION && elliptical) push_correlation(call, model, joint);
  if (call->variant == DF && student) lua_pushnumber(L, joint->df);
  if (call->variant == THETA && !elliptical) lua_pushnumber(L, joint->theta);
  return 1;
}

enum { LOGLIK, AIC, BIC, MBICV, NOBS };

static int fit_field(script_call *call) {
  const gpuopt_fit_figures fit = gpuopt_copula_figures(receiver(call));
  const double figures[] = {fit.loglik, fit.aic, fit.bic, fit.mbicv};
  if (fit.observations == 0)
    lua_pushnil(call->L);
  else if (call->variant == NOBS)
    lua_pushinteger(call->L, fit.observations);
  else
    lua_pushnumber(call->L, figures[call->variant]);
  return 1;
}

static const binding methods[] = {{"log_pdf", evaluate, 3, GPUOPT_COPULA_LOG_PDF},
                                  {"pdf", evaluate, 3, GPUOPT_COPULA_PDF},
                                  {"cdf", evaluate, 3, GPUOPT_COPULA_CDF},
                                  {"hfunc1", evaluate, 3, GPUOPT_COPULA_HFUNC1},
                                  {"hfunc2", evaluate, 3, GPUOPT_COPULA_HFUNC2},
                                  {"hinv1", evaluate, 3, GPUOPT_COPULA_HINV1},
                                  {"hinv2", evaluate, 3, GPUOPT_COPULA_HINV2},
                                  {"rosenblatt", evaluate, 3, GPUOPT_COPULA_ROSENBLATT},
                                  {"inverse_rosenblatt", evaluate, 3, GPUOPT_COPULA_INVERSE_ROSENBLATT},
                                  {"log_likelihood", log_likelihood, 3, 0},
                                  {"sample", sample, 3, 0},
                                  {"tau", dependence, 1, TAU},
                                  {"tail_dependence", dependence, 1, TAILS},
                                  {"edges", edges, 1, 0},
                                  {"summary", summary, 1, 0},
                                  {"save", save, 2, 0},
                                  {0}};

static const binding properties[] = {{"kind", common_field, 1, KIND},
                                     {"dimension", common_field, 1, DIMENSION},
                                     {"npars", common_field, 1, NPARS},
                                     {"names", common_field, 1, NAMES},
                                     {"order", common_field, 1, ORDER},
                                     {"family", family_field, 1, FAMILY},
                                     {"rotation", family_field, 1, ROTATION},
                                     {"parameters", family_field, 1, PARAMETERS},
                                     {"correlation", family_field, 1, CORRELATION},
                                     {"df", family_field, 1, DF},
                                     {"theta", family_field, 1, THETA},
                                     {"loglik", fit_field, 1, LOGLIK},
                                     {"aic", fit_field, 1, AIC},
                                     {"bic", fit_field, 1, BIC},
                                     {"mbicv", fit_field, 1, MBICV},
                                     {"nobs", fit_field, 1, NOBS},
                                     {0}};

static const binding metamethods[] = {{"__tostring", summary, 1, 0}, {0}};

const handle_type copula_type = {"copula", release_copula, methods, properties, metamethods};
