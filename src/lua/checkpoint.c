/* Checkpoints, for the embedded Lua modules. lua/types/internal.lua documents them. */
#include "array.h"
#include "subjects.h"

#include <math.h>

/* Pushes the value of pair `position` in a list of {name, value}, and gives its name. */
static const char *push_pair(script_call *call, int list, int64_t position) {
  lua_State *L = call->L;
  lua_geti(L, list, position + 1);
  lua_geti(L, -1, 1);
  const char *name = value_string(call, -1, "a name");
  lua_geti(L, -2, 2);
  lua_replace(L, -3);
  lua_pop(L, 1);
  return name;
}

static void read_settings(script_call *call, int index, const char *what, const option *self, void *target) {
  (void)self;
  gpuopt_checkpoint *checkpoint = target;
  checkpoint->setting_count = (int)value_list(call, index, what, "a list");
  gpuopt_setting *settings = call_scratch(call, checkpoint->setting_count, sizeof *settings);
  for (int i = 0; i < checkpoint->setting_count; i++, lua_pop(call->L, 1)) {
    const char *name = push_pair(call, index, i);
    settings[i] = lua_type(call->L, -1) == LUA_TNUMBER
                      ? gpuopt_setting_of_numbers(name, 1, &(double){lua_tonumber(call->L, -1)})
                      : gpuopt_setting_of_text(name, value_string(call, -1, name));
  }
  checkpoint->settings = settings;
}

/* The first two arguments: the operation, and the description. */
static gpuopt_checkpoint read_checkpoint(script_call *call) {
  static const option spec[] = {
      {OPTION(gpuopt_checkpoint, path, option_string)}, {OPTION(gpuopt_checkpoint, kind, option_string)},
      {OPTION(gpuopt_checkpoint, version, option_int)}, {OPTION(gpuopt_checkpoint, alone, option_boolean)},
      {.key = "settings", .read = read_settings},       {0}};
  call->name = value_string(call, 1, "the operation");
  gpuopt_checkpoint checkpoint = {.operation = call->name};
  options_read(call, 2, "checkpoint", spec, &checkpoint);
  if (!checkpoint.alone) call_require_all_ranks(call);
  return checkpoint;
}

/* The third argument. */
static gpuopt_checkpoint_part *read_parts(script_call *call, int *count) {
  *count = (int)value_list(call, 3, "the parts", "a list");
  gpuopt_checkpoint_part *parts = call_scratch(call, *count, sizeof *parts);
  for (int i = 0; i < *count; i++, lua_pop(call->L, 1)) {
    parts[i].name = push_pair(call, 3, i);
    if (!lua_isnil(call->L, -1)) parts[i].array = array_check(call, lua_gettop(call->L), parts[i].name);
  }
  return parts;
}

static int prepare(script_call *call) {
  const gpuopt_checkpoint checkpoint = read_checkpoint(call);
  bool exists;
  CALL_ENGINE(call, gpuopt_checkpoint_prepare(call->ctx, &checkpoint, lua_toboolean(call->L, 3), &exists));
  lua_pushboolean(call->L, exists);
  return 1;
}

static int save(script_call *call) {
  const gpuopt_checkpoint checkpoint = read_checkpoint(call);
  int count;
  const gpuopt_checkpoint_part *parts = read_parts(call, &count);
  CALL_ENGINE(call, gpuopt_checkpoint_save(call->ctx, &checkpoint, count, parts));
  return 0;
}

static int load(script_call *call) {
  const gpuopt_checkpoint checkpoint = read_checkpoint(call);
  int count;
  gpuopt_checkpoint_part *parts = read_parts(call, &count);
  gpuopt_array ***made = call_scratch(call, count, sizeof *made);
  for (int i = 0; i < count; i++)
    if (!parts[i].array) made[i] = array_temporary(call);
  CALL_ENGINE(call, gpuopt_checkpoint_load(call->ctx, &checkpoint, count, parts));
  for (int i = 0; i < count; i++)
    if (made[i]) *made[i] = parts[i].array;
  lua_newtable(call->L);
  for (int i = 0; i < count; i++) {
    if (!made[i]) continue;
    array_push_table(call, parts[i].array);
    lua_setfield(call->L, -2, parts[i].name);
  }
  return 1;
}

/* Products with random vectors of mean 0 and variance 1 / size. The difference of two arrays' products is
 * about the root mean square of the arrays' difference (Achlioptas 2003, Database-friendly random
 * projections). */
static int sketch(script_call *call) {
  enum { PRODUCTS = 4 };
  const gpuopt_array *array = array_check(call, 1, "the array");
  gpuopt_array **random = array_temporary(call);
  double sum, products[PRODUCTS];
  CALL_ENGINE(call, gpuopt_array_new_like(array, random));
  CALL_ENGINE(call, gpuopt_array_reduce(array, GPUOPT_STATISTIC_SUM, &sum));
  for (int i = 0; i < PRODUCTS; i++) {
    CALL_ENGINE(call, gpuopt_array_fill_random(*random, (uint64_t)i));
    CALL_ENGINE(call, gpuopt_array_dot(array, *random, &products[i]));
    products[i] = (products[i] - sum / 2) * sqrt(12 / (double)gpuopt_array_size(array));
  }
  value_push_numbers(call->L, PRODUCTS, products);
  return 1;
}

static const binding internals[] = {{"checkpoint_prepare", prepare, 3, 0},
                                    {"checkpoint_save", save, 3, 0},
                                    {"checkpoint_load", load, 3, 0},
                                    {"sketch", sketch, 1, 0},
                                    {0}};

const subject checkpoint_subject = {.internals = internals};
