/* Pairs and multivariate families built by hand. */
#include "copula.h"

#include <math.h>
#include <string.h>

const range range_variable = {1, GPUOPT_COPULA_MAX_DIMENSION, "an integer from 1 to 1000"};
const range range_rotation = {0, 270, "0, 90, 180 or 270"};

void option_family(script_call *call, int index, const char *what, const option *self, void *target) {
  (void)self;
  const char *names[32] = {0};
  for (gpuopt_family family = 0; gpuopt_family_name(family); family++)
    names[family] = gpuopt_family_name(family);
  const bool in_full =
      lua_type(call->L, index) == LUA_TSTRING && strcmp(lua_tostring(call->L, index), "independence") == 0;
  *(gpuopt_family *)target = in_full ? GPUOPT_FAMILY_INDEPENDENCE : value_choice(call, index, what, names);
}

/* "edges[2]." before the keys of a nested table. */
static const char *prefix_of(script_call *call, const char *what) {
  return what ? call_format(call, "%s.", what) : "";
}

static void read_parameters(script_call *call, const pair_options *options, const char *prefix,
                            gpuopt_pair *pair) {
  lua_State *L = call->L;
  const int wanted = gpuopt_family_parameter_count(pair->family);
  const char *what = call_format(call, "%sparameters", prefix);
  int64_t count = 0;
  if (options->parameters) {
    call_push_kept(call, options->parameters);
    count = value_list(call, -1, what, "a list of numbers");
    for (int i = 0; i < count && i < wanted; i++, lua_pop(L, 1))
      pair->parameters[i] = value_number(call, -1, value_push_entry(call, -1, what, i), &range_finite);
    lua_pop(L, 1);
  } else if (options->tau && wanted == 1) {
    return;
  }
  if (count != wanted)
    call_invalid(call, "%s has %lld number%s; the family %s takes %d", what, (long long)count,
                 count == 1 ? "" : "s", gpuopt_family_name(pair->family), wanted);
}

gpuopt_pair copula_pair_of_options(script_call *call, const pair_options *options, const char *what) {
  const char *prefix = prefix_of(call, what);
  if (options->family == NO_FAMILY) call_invalid(call, "%sfamily is missing; it is required", prefix);
  gpuopt_pair pair = {options->family, options->rotation, {0}};
  read_parameters(call, options, prefix, &pair);
  if (!options->tau) return pair;
  call_push_kept(call, options->tau);
  const double tau = value_number(call, -1, call_format(call, "%stau", prefix), &range_finite);
  lua_pop(call->L, 1);
  const gpuopt_status status = gpuopt_pair_set_tau(call->ctx, &pair, tau);
  if (status != GPUOPT_OK && what) call_fail(call, status, "%s: %s", what, gpuopt_context_message(call->ctx));
  call_check(call, status);
  return pair;
}

void copula_name_variables(script_call *call, gpuopt_copula *model, int names) {
  if (!names) return;
  const int dimension = gpuopt_copula_dimension(model);
  call_push_kept(call, names);
  const int64_t count = value_list(call, -1, "names", "a list of strings");
  if (count != dimension)
    call_invalid(call, "names has %lld entries; the model has %d variables", (long long)count, dimension);
  const char **texts = call_scratch(call, dimension, sizeof *texts);
  for (int j = 0; j < dimension; j++, lua_pop(call->L, 1))
    texts[j] = value_string(call, -1, value_push_entry(call, -1, "names", j));
  lua_pop(call->L, 1);
  CALL_ENGINE(call, gpuopt_copula_set_names(model, texts));
}

int copula_new_pair(script_call *call) {
  static const option spec[] = {PAIR_OPTIONS,
                                {OPTION(pair_options, exec, option_string)},
                                {OPTION(pair_options, names, option_value)},
                                {0}};
  pair_options options = {.family = NO_FAMILY};
  options_read(call, 1, NULL, spec, &options);
  const gpuopt_pair pair = copula_pair_of_options(call, &options, NULL);
  gpuopt_copula **model = copula_push(call);
  CALL_ENGINE(call, gpuopt_copula_new_pair(call->ctx, &pair, options.exec, model));
  copula_name_variables(call, *model, options.names);
  return 1;
}

typedef struct multivariate_options {
  gpuopt_family family;
  int dimension, correlation, names;
  double df, theta;
  const char *exec;
} multivariate_options;

static void require_key(script_call *call, gpuopt_family family, const char *key, bool needed, bool given) {
  if (needed != given)
    call_invalid(call,
                 needed ? "%s is missing; the family %s needs it" : "%s is given, but the family %s has none",
                 key, gpuopt_family_name(family));
}

static void read_correlation(script_call *call, int reference, gpuopt_multivariate *description) {
  call_push_kept(call, reference);
  const gpuopt_array *matrix = array_input(call, lua_gettop(call->L), "correlation");
  const int ndim = gpuopt_array_ndim(matrix);
  const int64_t *shape = gpuopt_array_shape(matrix);
  if (ndim != 2 || shape[0] != shape[1] || shape[0] > GPUOPT_COPULA_MAX_DIMENSION)
    call_invalid(call, "correlation has shape %s; it must be a square matrix of up to %d rows",
                 array_shape_text(call, ndim, shape), GPUOPT_COPULA_MAX_DIMENSION);
  if (description->dimension && description->dimension != shape[0])
    call_invalid(call, "dimension is %d, but correlation has %lld rows", description->dimension,
                 (long long)shape[0]);
  double *values = call_scratch(call, gpuopt_array_size(matrix), sizeof *values);
  CALL_ENGINE(call, gpuopt_array_read(matrix, 0, gpuopt_array_size(matrix), values));
  description->dimension = (int)shape[0];
  description->correlation = values;
}

int copula_new_multivariate(script_call *call) {
  static const option spec[] = {
      {OPTION(multivariate_options, family, option_family), .required = true},
      {OPTION(multivariate_options, dimension, option_int), .allowed = &range_variable},
      {OPTION(multivariate_options, correlation, option_value)},
      {OPTION(multivariate_options, df, option_number)},
      {OPTION(multivariate_options, theta, option_number)},
      {OPTION(multivariate_options, names, option_value)},
      {OPTION(multivariate_options, exec, option_string)},
      {0}};
  multivariate_options options = {.df = NAN, .theta = NAN};
  options_read(call, 1, NULL, spec, &options);
  const gpuopt_family family = options.family;
  const bool elliptical = family == GPUOPT_FAMILY_GAUSSIAN || family == GPUOPT_FAMILY_STUDENT;
  if (family < GPUOPT_FAMILY_GAUSSIAN || family > GPUOPT_FAMILY_FRANK)
    call_invalid(
        call, "family is \"%s\"; it must be \"gaussian\", \"student\", \"clayton\", \"gumbel\" or \"frank\"",
        gpuopt_family_name(family));
  require_key(call, family, "correlation", elliptical, options.correlation);
  require_key(call, family, "df", family == GPUOPT_FAMILY_STUDENT, !isnan(options.df));
  require_key(call, family, "theta", !elliptical, !isnan(options.theta));
  if (!elliptical) require_key(call, family, "dimension", true, options.dimension);

  gpuopt_multivariate description = {family, options.dimension, NULL, options.df, options.theta};
  if (elliptical) read_correlation(call, options.correlation, &description);
  gpuopt_copula **model = copula_push(call);
  CALL_ENGINE(call, gpuopt_copula_new_multivariate(call->ctx, &description, options.exec, model));
  copula_name_variables(call, *model, options.names);
  return 1;
}
