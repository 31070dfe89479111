/* What the files that bind copulas share. */
#ifndef GPUOPT_LUA_COPULA_H
#define GPUOPT_LUA_COPULA_H

#include "array.h"

extern const handle_type copula_type;

/* Pushes an empty handle for a constructor to fill. */
static inline gpuopt_copula **copula_push(script_call *call) { return handle_push(call, &copula_type, NULL); }

/* Reads a family's name into a gpuopt_family. */
option_reader option_family;

extern const range range_variable, range_rotation;

/* Everything that the table of a pair may hold, alone or as an edge of a vine. */
typedef struct pair_options {
  gpuopt_family family;
  int rotation, parameters, tau;
  const char *exec;
  int names;
  int var1, var2, tree, given, loglik;
  const gpuopt_copula *pair;
} pair_options;

#define NO_FAMILY ((gpuopt_family)-1)
#define PAIR_OPTIONS                                                                                         \
  {OPTION(pair_options, family, option_family)},                                                             \
      {OPTION(pair_options, rotation, option_int), .allowed = &range_rotation},                              \
      {OPTION(pair_options, parameters, option_value)}, {                                                    \
    OPTION(pair_options, tau, option_value)                                                                  \
  }

/* `what` names a nested table, and is NULL for a function's own options. */
gpuopt_pair copula_pair_of_options(script_call *call, const pair_options *options, const char *what);
/* `names` is a reference to a list, or 0. */
void copula_name_variables(script_call *call, gpuopt_copula *model, int names);

/* The constructors that take a model's description. */
int copula_new_pair(script_call *call);
int copula_new_multivariate(script_call *call);
int copula_new_vine(script_call *call);

#endif
