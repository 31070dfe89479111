/* Vines built by hand. */
#include "copula.h"

typedef struct vine_options {
  int structure, dimension, order, pairs, edges, names;
  const char *exec;
} vine_options;

typedef struct vine_draft {
  int dimension, count;
  gpuopt_vine_edge *edges;
  int **given; /* for each edge, the variables that the script names, or NULL */
} vine_draft;

enum { MAX_EDGES = GPUOPT_COPULA_MAX_DIMENSION * (GPUOPT_COPULA_MAX_DIMENSION - 1) / 2 };

/* A list of different variables, which count from 0 in the result. */
static int *read_variables(script_call *call, int reference, const char *what, int *count) {
  call_push_kept(call, reference);
  const int64_t length = value_list(call, -1, what, "a list of variables' numbers");
  value_check_length(call, what, length, GPUOPT_COPULA_MAX_DIMENSION);
  int *variables = call_scratch(call, length, sizeof *variables);
  bool seen[GPUOPT_COPULA_MAX_DIMENSION] = {0};
  for (int i = 0; i < length; i++, lua_pop(call->L, 1)) {
    /* A large vine has some 1e8 of these, so only one that may be refused is given a name. */
    lua_Integer variable = lua_geti(call->L, -1, i + 1) == LUA_TNUMBER ? lua_tointeger(call->L, -1) : 0;
    if (variable < 1 || variable > GPUOPT_COPULA_MAX_DIMENSION)
      variable = value_integer(call, -1, call_format(call, "%s[%d]", what, i + 1), &range_variable);
    variables[i] = (int)variable - 1;
    if (seen[variables[i]]) call_invalid(call, "%s has the variable %d twice", what, variables[i] + 1);
    seen[variables[i]] = true;
  }
  lua_pop(call->L, 1);
  *count = (int)length;
  return variables;
}

static gpuopt_pair pair_of_model(script_call *call, const gpuopt_copula *model, const char *what) {
  if (!gpuopt_copula_pair(model)) call_invalid(call, "%s is no pair copula; make it with copula.pair", what);
  return *gpuopt_copula_pair(model);
}

/* The edge on top of the stack. What vine:edges() reports beside the parameters is passed over. */
static gpuopt_vine_edge read_edge(script_call *call, const char *what, int **given) {
  static const option spec[] = {
      PAIR_OPTIONS,
      {OPTION(pair_options, pair, option_handle), .type = &copula_type},
      {OPTION(pair_options, var1, option_int), .allowed = &range_variable, .required = true},
      {OPTION(pair_options, var2, option_int), .allowed = &range_variable, .required = true},
      {OPTION(pair_options, tree, option_int), .allowed = &range_variable},
      {OPTION(pair_options, given, option_value)},
      {OPTION(pair_options, loglik, option_value)},
      {0}};
  pair_options options = {.family = NO_FAMILY};
  options_read(call, lua_gettop(call->L), what, spec, &options);
  gpuopt_vine_edge edge = {options.tree ? options.tree - 1 : 0, options.var1 - 1, options.var2 - 1, {0}};
  if (options.given)
    *given = read_variables(call, options.given, call_format(call, "%s.given", what), &edge.tree);
  if (options.tree && options.tree != edge.tree + 1)
    call_invalid(call, "%s is in tree %d, but is given %d variables; it needs %d", what, options.tree,
                 edge.tree, options.tree - 1);
  if (options.pair && (options.family != NO_FAMILY || options.rotation || options.parameters || options.tau))
    call_invalid(call, "%s has a pair and also a family's keys; give one or the other", what);
  if (options.parameters) options.tau = 0;
  edge.pair = options.pair ? pair_of_model(call, options.pair, call_format(call, "%s.pair", what))
                           : copula_pair_of_options(call, &options, what);
  return edge;
}

static vine_draft draft_from_edges(script_call *call, const vine_options *options) {
  lua_State *L = call->L;
  call_push_kept(call, options->edges);
  const int list = lua_gettop(L);
  const int64_t count = value_list(call, list, "edges", "a list of edges");
  value_check_length(call, "edges", count, MAX_EDGES);
  vine_draft draft = {1, (int)count, call_scratch(call, count, sizeof *draft.edges),
                      call_scratch(call, count, sizeof *draft.given)};
  for (int e = 0; e < count; e++, lua_settop(L, list)) {
    draft.edges[e] = read_edge(call, value_push_entry(call, list, "edges", e), &draft.given[e]);
    draft.dimension += draft.edges[e].tree == 0;
  }
  if (options->dimension) draft.dimension = options->dimension;
  return draft;
}

/* The pair on top of the stack: a model, or the table that would make one. */
static gpuopt_pair read_pair(script_call *call, const char *what) {
  static const option spec[] = {PAIR_OPTIONS, {0}};
  const int index = lua_gettop(call->L);
  if (handle_is(call->L, index, &copula_type))
    return pair_of_model(call, handle_check(call, index, &copula_type, what), what);
  pair_options options = {.family = NO_FAMILY};
  options_read(call, index, what, spec, &options);
  return copula_pair_of_options(call, &options, what);
}

/* With the trees on top of the stack. The dimension comes from the first option that shows it. */
static int *read_order(script_call *call, const vine_options *options, int trees, int *dimension) {
  *dimension = options->dimension;
  if (options->order) {
    int *order = read_variables(call, options->order, "order", dimension);
    if (options->dimension && options->dimension != *dimension)
      call_invalid(call, "dimension is %d, but order has %d entries", options->dimension, *dimension);
    for (int j = 0; j < *dimension; j++)
      if (order[j] >= *dimension)
        call_invalid(call, "order has the variable %d; it must hold 1 to %d", order[j] + 1, *dimension);
    return order;
  }
  if (!*dimension) {
    if (trees == 0) call_invalid(call, "pairs has no tree; give a dimension");
    const int64_t edges = value_list(call, -1, value_push_entry(call, -1, "pairs", 0), "a list of pairs");
    if (edges >= GPUOPT_COPULA_MAX_DIMENSION)
      call_invalid(call, "pairs[1] has %lld pairs; the limit is %d variables", (long long)edges,
                   GPUOPT_COPULA_MAX_DIMENSION);
    *dimension = (int)edges + 1;
    lua_pop(call->L, 1);
  }
  int *order = call_scratch(call, *dimension, sizeof *order);
  for (int j = 0; j < *dimension; j++) order[j] = j;
  return order;
}

static vine_draft draft_from_trees(script_call *call, const vine_options *options, bool stars) {
  lua_State *L = call->L;
  call_push_kept(call, options->pairs);
  const int list = lua_gettop(L);
  const int64_t trees = value_list(call, list, "pairs", "a list of trees, each a list of pairs");
  vine_draft draft = {0};
  const int *order = read_order(call, options, trees > 0, &draft.dimension);
  if (trees > 0 && trees >= draft.dimension)
    call_invalid(call, "pairs has %lld trees; a vine of %d variables has at most %d", (long long)trees,
                 draft.dimension, draft.dimension - 1);
  draft.edges = call_scratch(call, trees * draft.dimension, sizeof *draft.edges);
  for (int tree = 0; tree < trees; tree++, lua_settop(L, list)) {
    const char *what = value_push_entry(call, list, "pairs", tree);
    const int64_t count = value_list(call, list + 1, what, "a list of pairs");
    if (count != draft.dimension - 1 - tree)
      call_invalid(call, "%s has length %lld; that tree of a vine of %d variables needs %d", what,
                   (long long)count, draft.dimension, draft.dimension - 1 - tree);
    for (int j = 0; j < count; j++, lua_settop(L, list + 1))
      draft.edges[draft.count++] =
          (gpuopt_vine_edge){tree, order[stars ? tree : j], order[tree + j + 1],
                             read_pair(call, value_push_entry(call, list + 1, what, j))};
  }
  return draft;
}

/* The engine derives what each edge is given. A script that says otherwise means another vine. */
static void check_given(script_call *call, const gpuopt_copula *model, const vine_draft *draft) {
  const int64_t dimension = draft->dimension;
  int count, derived[GPUOPT_COPULA_MAX_DIMENSION];
  const gpuopt_vine_edge *edges = gpuopt_vine_edges(model, &count);
  int *place = call_scratch(call, dimension * dimension, sizeof *place);
  for (int e = 0; e < count; e++)
    place[edges[e].first * dimension + edges[e].second] =
        place[edges[e].second * dimension + edges[e].first] = e;
  for (int e = 0; e < draft->count; e++) {
    if (!draft->given[e]) continue;
    const gpuopt_vine_edge *edge = &draft->edges[e];
    bool named[GPUOPT_COPULA_MAX_DIMENSION] = {0};
    for (int i = 0; i < edge->tree; i++) named[draft->given[e][i]] = true;
    gpuopt_vine_edge_given(model, place[edge->first * dimension + edge->second], derived);
    for (int i = 0; i < edge->tree; i++)
      if (!named[derived[i]])
        call_invalid(call,
                     "edges[%d].given lacks the variable %d, through which the lower trees join %d and %d",
                     e + 1, derived[i] + 1, edge->first + 1, edge->second + 1);
  }
}

int copula_new_vine(script_call *call) {
  static const char *const structures[] = {"r", "c", "d", NULL};
  static const option spec[] = {{OPTION(vine_options, structure, option_choice), .choices = structures},
                                {OPTION(vine_options, dimension, option_int), .allowed = &range_variable},
                                {OPTION(vine_options, order, option_value)},
                                {OPTION(vine_options, pairs, option_value)},
                                {OPTION(vine_options, edges, option_value)},
                                {OPTION(vine_options, names, option_value)},
                                {OPTION(vine_options, exec, option_string)},
                                {0}};
  vine_options options = {.structure = GPUOPT_VINE_R};
  options_read(call, 1, NULL, spec, &options);
  const bool regular = options.structure == GPUOPT_VINE_R;
  if (regular ? !options.edges || options.pairs || options.order : !options.pairs || options.edges)
    call_invalid(call, "give either edges, or structure = \"c\" or \"d\" with pairs and perhaps an order");
  const vine_draft draft = regular ? draft_from_edges(call, &options)
                                   : draft_from_trees(call, &options, options.structure == GPUOPT_VINE_C);
  gpuopt_copula **model = copula_push(call);
  CALL_ENGINE(call, gpuopt_copula_new_vine(call->ctx, draft.dimension, draft.count, draft.edges, options.exec,
                                           model));
  if (regular) check_given(call, *model, &draft);
  copula_name_variables(call, *model, options.names);
  return 1;
}
