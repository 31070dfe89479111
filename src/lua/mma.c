/* The method of moving asymptotes. */
#include "array.h"
#include "subjects.h"

static const handle_type mma_type;

static void release_mma(void *mma) { gpuopt_mma_release(mma); }

static void read_bound(script_call *call, int index, const char *what, const option *self, void *target) {
  (void)self;
  if (lua_type(call->L, index) == LUA_TNUMBER) value_number(call, index, what, &range_finite);
  *(gpuopt_operand *)target = array_operand(call, index, what);
}

typedef struct mma_options {
  gpuopt_array *x;
  gpuopt_operand lower, upper;
  double move;
  int constraints, asymptotes;
} mma_options;

static int new_mma(script_call *call) {
  static const option spec[] = {
      {OPTION(mma_options, x, option_handle), .type = &array_type, .required = true},
      {OPTION(mma_options, lower, read_bound)},
      {OPTION(mma_options, upper, read_bound)},
      {OPTION(mma_options, move, option_number)},
      {OPTION(mma_options, constraints, option_int), .allowed = &range_extent},
      {OPTION(mma_options, asymptotes, option_value)},
      {0}};
  const gpuopt_mma_options defaults = gpuopt_mma_defaults();
  mma_options given = {NULL, defaults.lower, defaults.upper, defaults.move, defaults.constraints, 0};
  options_read(call, 1, NULL, spec, &given);
  const gpuopt_mma_options options = {given.lower, given.upper, given.move, given.constraints};
  gpuopt_grid *grid = gpuopt_field_grid(given.x);
  call_require_ranks_of(call, grid);
  gpuopt_mma **mma = handle_push(call, &mma_type, grid);
  CALL_ENGINE(call, gpuopt_mma_new(given.x, &options, mma));
  if (given.asymptotes) {
    const int top = lua_gettop(call->L);
    call_push_kept(call, given.asymptotes);
    array_assign_input(call, gpuopt_mma_asymptotes(*mma), top + 1, "asymptotes");
    lua_settop(call->L, top);
  }
  return 1;
}

/* The objective's value is taken but not used, so that every optimizer's step has the same arguments. */
static int step(script_call *call) {
  lua_State *L = call->L;
  gpuopt_mma *mma = handle_check(call, 1, &mma_type, NULL);
  gpuopt_array *x = array_check(call, 2, "x");
  value_number(call, 3, "f", &range_finite);
  const gpuopt_array *df = array_input(call, 4, "df");
  const int64_t count = value_list(call, 5, "g", "a list with a number for each constraint, as in {g}");
  const int64_t gradients = value_list(call, 6, "dg", "a list with an array for each constraint, as in {dg}");
  if (count != gradients || count > GPUOPT_MMA_MAX_CONSTRAINTS)
    call_invalid(call, "g has %lld entries and dg has %lld; both need one for each constraint",
                 (long long)count, (long long)gradients);
  double g[GPUOPT_MMA_MAX_CONSTRAINTS], change;
  const gpuopt_array *dg[GPUOPT_MMA_MAX_CONSTRAINTS];
  for (int i = 0; i < count; i++, lua_settop(L, 6)) {
    g[i] = value_number(call, -1, value_push_entry(call, 5, "g", i), NULL);
    dg[i] = array_input(call, -1, value_push_entry(call, 6, "dg", i));
  }
  CALL_ENGINE(call, gpuopt_mma_step(mma, x, df, (int)count, g, dg, &change));
  lua_pushnumber(L, change);
  return 1;
}

static int get_asymptotes(script_call *call) {
  const gpuopt_mma *mma = handle_inspect(call, &mma_type);
  gpuopt_array **asymptotes = array_push(call);
  *asymptotes = gpuopt_array_retain(gpuopt_mma_asymptotes(mma));
  return 1;
}

static const binding methods[] = {{"step", step, 6, 0}, {0}};
static const binding properties[] = {{"asymptotes", get_asymptotes, 1, 0}, {0}};
static const handle_type mma_type = {"mma", release_mma, .methods = methods, .properties = properties};

static const binding functions[] = {{"mma", new_mma, 1, 0}, {0}};
static const handle_type *const types[] = {&mma_type, NULL};

const subject mma_subject = {.functions = functions, .types = types};
