#include "check.h"

#include "common/backend.h"

#include <math.h>

#define TOLERANCE 1e-6
#define NUDGES 8
#define NUDGE 1e-13

typedef struct checker {
  script_call *call;
  int function;
  const compile_request *request;
  double *expected, *nudged, *spread; /* of each output */
} checker;

static bool read_result(lua_State *L, int index, const compile_request *request, double *result) {
  int type = lua_type(L, index);
  *result = type == LUA_TNUMBER ? lua_tonumber(L, index) : lua_toboolean(L, index);
  if (request->predicate) return type == LUA_TBOOLEAN || type == LUA_TNIL;
  return type == LUA_TNUMBER || (type == LUA_TBOOLEAN && request->booleans);
}

/* A nudge other than 0 moves the inputs by a little more than rounding does. */
static bool evaluate(const checker *k, const double *point, int nudge, double *results) {
  lua_State *L = k->call->L;
  const compile_request *request = k->request;
  int top = lua_gettop(L), arguments = request->tables ? request->tables : request->inputs;
  luaL_checkstack(L, arguments + request->outputs + 2, NULL);
  lua_pushvalue(L, k->function);
  for (int table = 0; table < larger(request->tables, 1); table++) {
    if (request->tables) lua_createtable(L, request->inputs, 0);
    for (int i = 0; i < request->inputs; i++) {
      lua_pushnumber(L, nudge ? point[i] * (1 + NUDGE * sin(nudge * (i + 1.0))) : point[i]);
      if (request->tables) lua_rawseti(L, -2, i + 1);
    }
  }
  const int outcome = lua_pcall(L, arguments, request->outputs, 0);
  if (outcome == LUA_ERRMEM) call_fail(k->call, GPUOPT_MEMORY, "Lua ran out of memory");
  bool valid = outcome == LUA_OK;
  for (int i = 0; valid && i < request->outputs; i++)
    valid = read_result(L, top + 1 + i, request, &results[i]);
  lua_settop(L, top);
  return valid;
}

static bool close_to(double got, double expected, double spread) {
  return got == expected || (isnan(got) && isnan(expected)) || isinf(spread) ||
         fabs(got - expected) <= TOLERANCE * (fmin(fabs(got), fabs(expected)) + TOLERANCE) + 10 * spread;
}

/* Mathematical functions differ in their last bits, which cancellation, chaos or a branch may amplify without
 * bound. A difference is real only if Lua's own result is steadier than that when the point is nudged. */
static bool agrees(const checker *k, const double *point, const double *got) {
  int outputs = k->request->outputs;
  if (!evaluate(k, point, 0, k->expected)) return false;
  for (int i = 0; i < outputs; i++) k->spread[i] = 0;
  for (int nudge = 1;; nudge++) {
    bool close = true;
    for (int64_t i = 0; i < outputs; i++)
      close &= close_to(got[i * GPUOPT_BATCH], k->expected[i], k->spread[i]);
    if (close || nudge > NUDGES) return close;
    if (!evaluate(k, point, nudge, k->nudged)) continue;
    for (int i = 0; i < outputs; i++) {
      double moved =
          isnan(k->nudged[i]) != isnan(k->expected[i]) ? INFINITY : fabs(k->nudged[i] - k->expected[i]);
      k->spread[i] = fmax(k->spread[i], moved);
    }
  }
}

static void *aligned_scratch(script_call *call, size_t nbytes) {
  char *block = call_scratch(call, nbytes + GPUOPT_BLOCK_SLACK, 1);
  return block + (-(uintptr_t)block & (GPUOPT_BLOCK_SLACK - 1));
}

check_verdict check_program(script_call *call, int function, const compile_request *request,
                            const gpuopt_program *program, bool doubted) {
  if (request->sample_count == 0) return CHECK_AGREES;
  size_t row = GPUOPT_BATCH * sizeof(double), width = request->outputs;
  double *inputs = aligned_scratch(call, request->inputs * row),
         *outputs = aligned_scratch(call, width * row);
  double *results = call_scratch(call, 3 * width, sizeof *results);
  void *workspace = aligned_scratch(call, gpuopt_program_workspace(program));
  const checker k = {call, function, request, results, results + width, results + 2 * width};
  bool all_gave_up = true;
  for (int64_t first = 0; first < request->sample_count; first += GPUOPT_BATCH) {
    int count = (int)smaller(GPUOPT_BATCH, request->sample_count - first);
    const double *points = request->samples + first * request->inputs;
    for (int64_t p = 0; p < count; p++)
      for (int64_t i = 0; i < request->inputs; i++)
        inputs[i * GPUOPT_BATCH + p] = points[p * request->inputs + i];
    uint8_t outcomes[GPUOPT_BATCH];
    gpuopt_program_run(program, workspace, count, inputs, outputs, outcomes);
    for (int64_t p = 0; p < count; p++) {
      all_gave_up &= outcomes[p] == GPUOPT_GAVE_UP;
      if (outcomes[p] == GPUOPT_RETURNED && !agrees(&k, points + p * request->inputs, outputs + p))
        return CHECK_DIFFERS;
    }
  }
  return doubted && all_gave_up && evaluate(&k, request->samples, 0, results) ? CHECK_USELESS : CHECK_AGREES;
}
