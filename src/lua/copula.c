/* gpuopt.copula: fitting, loading and data. */
#include "copula.h"

#include "subjects.h"

#include <limits.h>
#include <string.h>

static void option_families(script_call *call, int index, const char *what, const option *self,
                            void *target) {
  const int64_t count = value_list(call, index, what, "a list of families' names");
  if (count == 0) call_invalid(call, "%s is empty; name at least one", what);
  for (int64_t i = 0; i < count; i++, lua_pop(call->L, 1)) {
    gpuopt_family family;
    const char *entry = value_push_entry(call, index, what, i);
    option_family(call, lua_gettop(call->L), entry, self, &family);
    *(uint32_t *)target |= 1U << family;
  }
}

static void option_truncation(script_call *call, int index, const char *what, const option *self,
                              void *target) {
  static const range levels = {0, INT_MAX, "a number of trees, or \"auto\""};
  (void)self;
  const bool automatic =
      lua_type(call->L, index) == LUA_TSTRING && strcmp(lua_tostring(call->L, index), "auto") == 0;
  *(int *)target = automatic ? GPUOPT_TRUNCATE_BY_CRITERION : (int)value_integer(call, index, what, &levels);
}

/* The target is the whole gpuopt_fit_options. */
static void option_structure(script_call *call, int index, const char *what, const option *self,
                             void *target) {
  gpuopt_fit_options *options = target;
  if (lua_type(call->L, index) == LUA_TSTRING)
    option_choice(call, index, what, self, &options->structure);
  else if (handle_is(call->L, index, &copula_type))
    options->vine = handle_check(call, index, &copula_type, what);
  else
    value_refuse(call, index, what, "\"r\", \"c\", \"d\" or a vine");
}

typedef struct fit_request {
  gpuopt_fit_options options;
  gpuopt_family family;
} fit_request;

#define FIT_OPTION(name, member, reader)                                                                     \
  .key = (name), .read = (reader), .offset = offsetof(fit_request, member)

/* The variant is a gpuopt_copula_kind. */
static int fit(script_call *call) {
  static const char *const structures[] = {"r", "c", "d", NULL}, *const methods[] = {"mle", "itau", NULL};
  static const char *const criteria[] = {"aic", "bic", "mbicv", "loglik", NULL};
  enum { FOR_VINES_ONLY = 4 };
  static const option spec[] = {
      {FIT_OPTION("structure", options, option_structure), .choices = structures},
      {FIT_OPTION("keep_families", options.keep_families, option_boolean)},
      {FIT_OPTION("truncation", options.truncation, option_truncation)},
      {FIT_OPTION("threshold", options.threshold, option_number)},
      {FIT_OPTION("family", family, option_family)},
      {FIT_OPTION("families", options.families, option_families)},
      {FIT_OPTION("method", options.method, option_choice), .choices = methods},
      {FIT_OPTION("criterion", options.criterion, option_choice), .choices = criteria},
      {FIT_OPTION("psi0", options.psi0, option_number)},
      {FIT_OPTION("exec", options.batch.exec, option_string)},
      {FIT_OPTION("clip_eps", options.batch.clip_eps, option_number)},
      {0}};
  static gpuopt_status (*const fitters[])(const gpuopt_array *, const gpuopt_fit_options *,
                                          gpuopt_copula **) = {
      gpuopt_copula_fit_pair, gpuopt_copula_fit_multivariate, gpuopt_copula_fit_vine};
  const gpuopt_array *points = array_input(call, 1, "the points");
  fit_request request = {gpuopt_fit_defaults(), NO_FAMILY};
  options_read(call, 2, NULL, spec + (call->variant == GPUOPT_COPULA_VINE ? 0 : FOR_VINES_ONLY), &request);
  if (request.family != NO_FAMILY) {
    if (request.options.families) call_invalid(call, "both family and families are given; give one of them");
    request.options.families = 1U << request.family;
  }
  gpuopt_copula **model = copula_push(call);
  CALL_ENGINE(call, fitters[call->variant](points, &request.options, model));
  return 1;
}

static const char *read_exec(script_call *call, int index) {
  static const option spec[] = {{.key = "exec", .read = option_string}, {0}};
  const char *exec = NULL;
  options_read(call, index, NULL, spec, &exec);
  return exec;
}

static int load(script_call *call) {
  const char *path = value_string(call, 1, "the path"), *exec = read_exec(call, 2);
  call_require_all_ranks(call);
  gpuopt_copula **model = copula_push(call);
  CALL_ENGINE(call, gpuopt_copula_load(call->ctx, path, exec, model));
  return 1;
}

static int pseudo_obs(script_call *call) {
  const gpuopt_array *data = array_input(call, 1, "the data");
  const char *exec = read_exec(call, 2);
  gpuopt_array **result = array_push(call);
  CALL_ENGINE(call, gpuopt_copula_pseudo_obs(data, exec, result));
  return 1;
}

static int quantiles(script_call *call) {
  const gpuopt_array *points = array_input(call, 1, "the points"), *data = array_input(call, 2, "the data");
  const char *exec = read_exec(call, 3);
  gpuopt_array **result = array_push(call);
  CALL_ENGINE(call, gpuopt_copula_quantiles(points, data, exec, result));
  return 1;
}

static int kendall_tau(script_call *call) {
  const gpuopt_array *data = array_input(call, 1, "the data");
  gpuopt_array **result = array_push(call);
  CALL_ENGINE(call, gpuopt_copula_kendall_tau(data, result));
  return 1;
}

static const binding functions[] = {{"pair", copula_new_pair, 1, 0},
                                    {"multivariate", copula_new_multivariate, 1, 0},
                                    {"vine", copula_new_vine, 1, 0},
                                    {"load", load, 2, 0},
                                    {"fit_pair", fit, 2, GPUOPT_COPULA_PAIR},
                                    {"fit", fit, 2, GPUOPT_COPULA_MULTIVARIATE},
                                    {"fit_vine", fit, 2, GPUOPT_COPULA_VINE},
                                    {"pseudo_obs", pseudo_obs, 2, 0},
                                    {"quantiles", quantiles, 3, 0},
                                    {"kendall_tau", kendall_tau, 1, 0},
                                    {0}};

const subject copula_subject = {
    .table = "copula", .functions = functions, .types = (const handle_type *const[]){&copula_type, NULL}};
