/* Arithmetic, reductions and gpuopt.map. */
#include "array.h"
#include "callback.h"

gpuopt_operand array_operand(script_call *call, int index, const char *what) {
  if (lua_type(call->L, index) == LUA_TNUMBER)
    return (gpuopt_operand){.number = lua_tonumber(call->L, index)};
  if (!lua_istable(call->L, index) && !handle_is(call->L, index, &array_type))
    value_refuse(call, index, what, "a number, an array or a table of numbers");
  return (gpuopt_operand){.array = array_input(call, index, what)};
}

static int push_combined(script_call *call, gpuopt_arithmetic operation, gpuopt_operand left,
                         gpuopt_operand right) {
  gpuopt_array **result = array_push(call);
  CALL_ENGINE(call, gpuopt_array_combine(operation, left, right, result));
  return 1;
}

int array_combine(script_call *call) {
  gpuopt_operand left = array_operand(call, 1, "the left operand");
  return push_combined(call, call->variant, left, array_operand(call, 2, "the right operand"));
}

int array_negate(script_call *call) {
  return push_combined(call, GPUOPT_MULTIPLY, array_operand(call, 1, "the operand"),
                       (gpuopt_operand){.number = -1});
}

typedef struct reduce_options {
  int axis;
} reduce_options;

int array_reduce(script_call *call) {
  static const option spec[] = {{OPTION(reduce_options, axis, option_int)}, {0}};
  const gpuopt_array *array = array_check(call, 1, NULL);
  reduce_options options = {0};
  options_read(call, 2, NULL, spec, &options);
  int ndim = gpuopt_array_ndim(array);
  if (options.axis > ndim) call_invalid(call, "axis is %d; it must be from 1 to %d", options.axis, ndim);

  if (options.axis > 0 && ndim > 1) {
    gpuopt_array **result = array_push(call);
    CALL_ENGINE(call, gpuopt_array_reduce_axis(array, call->variant, options.axis - 1, result));
  } else {
    double result;
    CALL_ENGINE(call, gpuopt_array_reduce(array, call->variant, &result));
    lua_pushnumber(call->L, result);
  }
  return 1;
}

int array_dot(script_call *call) {
  const gpuopt_array *left = array_check(call, 1, NULL), *right = array_input(call, 2, "the other array");
  double result;
  CALL_ENGINE(call, gpuopt_array_dot(left, right, &result));
  lua_pushnumber(call->L, result);
  return 1;
}

typedef struct map_options {
  int out;
  const char *exec;
  compile_mode compile;
} map_options;

/* The last argument holds the options if it follows an array and is a table without a first entry. */
static map_options pop_map_options(script_call *call) {
  static const option spec[] = {{OPTION(map_options, out, option_value)},
                                {OPTION(map_options, exec, option_string)},
                                {OPTION(map_options, compile, option_compile_mode)},
                                {0}};
  map_options options = {0};
  if (lua_gettop(call->L) < 3 || !lua_istable(call->L, -1) || luaL_len(call->L, -1) > 0) return options;
  options_read(call, -1, NULL, spec, &options);
  lua_pop(call->L, 1);
  return options;
}

/* Elements from the middle of each array, or NULL if one is empty. */
static const double *sample_inputs(script_call *call, int count, const gpuopt_array *const *inputs) {
  double *samples = call_scratch(call, (size_t)count * CALLBACK_SAMPLES, sizeof *samples);
  bool whole = true;
  for (int i = 0; i < count; i++) {
    const int64_t size = gpuopt_array_size(inputs[i]),
                  taken = size < CALLBACK_SAMPLES ? size : CALLBACK_SAMPLES;
    double values[CALLBACK_SAMPLES];
    whole &= size > 0;
    if (size == 0) continue;
    CALL_ENGINE(call, gpuopt_array_read(inputs[i], (size - taken) / 2, taken, values));
    for (int point = 0; point < CALLBACK_SAMPLES; point++) samples[point * count + i] = values[point % taken];
  }
  return whole ? samples : NULL;
}

int array_map(script_call *call) {
  map_options options = pop_map_options(call);
  int count = lua_gettop(call->L) - 1;
  if (count < 1) call_invalid(call, "give a function and at least one array, as in map(math.exp, a)");
  const gpuopt_array **inputs = call_scratch(call, count, sizeof(const gpuopt_array *));
  for (int i = 0; i < count; i++)
    inputs[i] = array_input(call, i + 2, call_format(call, "argument %d", i + 2));

  gpuopt_array *out;
  if (options.out) {
    call_push_kept(call, options.out);
    out = array_check(call, -1, "out");
  } else {
    gpuopt_array **result = array_push(call);
    CALL_ENGINE(call, gpuopt_array_new_result(count, inputs, result));
    out = *result;
  }
  bool split = call_is_split(call, gpuopt_field_grid(out));
  for (int i = 0; i < count; i++) split |= call_is_split(call, gpuopt_field_grid(inputs[i]));
  const gpuopt_function function =
      callback_function(call, 1, (callback_options){"the function", .inputs = count, .split = split},
                        options.compile, sample_inputs(call, count, inputs));
  callback_check(call, CALL_RETRYING(call, gpuopt_array_map(function, count, inputs, options.exec, out)));
  return 1;
}
