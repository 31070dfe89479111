/* Devices, memory, time and requests to stop. */
#include "core/deferral.h"
#include "subjects.h"
#include "value.h"

static int devices(script_call *call) {
  lua_State *L = call->L;
  int count = gpuopt_device_count(call->ctx);
  lua_createtable(L, count, 0);
  for (int i = 0; i < count; i++) {
    gpuopt_device_info info;
    call_check(call, gpuopt_device_describe(call->ctx, i, &info));
    lua_createtable(L, 0, 4);
    value_set_string(L, "name", info.name);
    value_set_string(L, "description", info.description);
    value_set_integer(L, "memory_total", (int64_t)info.memory_total);
    value_set_integer(L, "memory_available", (int64_t)info.memory_available);
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

static int set_exec(script_call *call) {
  const char *exec = value_string(call, 1, "the policy");
  call_require_all_ranks(call);
  call_check(call, gpuopt_context_set_exec(call->ctx, exec));
  return 0;
}

static int memory(script_call *call) {
  gpuopt_memory_use use = gpuopt_context_memory(call->ctx);
  lua_createtable(call->L, 0, 2);
  value_set_integer(call->L, "used", (int64_t)use.used);
  value_set_integer(call->L, "peak", (int64_t)use.peak);
  return 1;
}

static int read_clock(script_call *call) {
  double seconds;
  call_check(call, gpuopt_context_clock(call->ctx, &seconds));
  lua_pushnumber(call->L, seconds);
  return 1;
}

static int stop_requested(script_call *call) {
  call_require_all_ranks(call);
  lua_pushboolean(call->L, gpuopt_context_stop_requested(call->ctx));
  return 1;
}

static int defer_cancelling(script_call *call) {
  call_defer_cancelling(call, lua_toboolean(call->L, 1));
  return 0;
}

static int is_deferring(script_call *call) {
  lua_pushboolean(call->L, gpuopt_is_deferring(call->ctx));
  return 1;
}

static int stop_pending(script_call *call) {
  lua_pushboolean(call->L, gpuopt_context_stop_pending(call->ctx));
  return 1;
}

static int write_log(script_call *call) {
  gpuopt_context_log(call->ctx, call->variant, value_string(call, 1, "the message"));
  return 0;
}

static const binding functions[] = {{"devices", devices, 0, 0},
                                    {"set_exec", set_exec, 1, 0},
                                    {"memory", memory, 0, 0},
                                    {"clock", read_clock, 0, 0},
                                    {"stop_requested", stop_requested, 0, 0},
                                    {0}};
static const binding internals[] = {{"stop_pending", stop_pending, 0, 0},
                                    {"defer_cancelling", defer_cancelling, 1, 0},
                                    {"is_deferring", is_deferring, 0, 0},
                                    {"log_progress", write_log, 1, GPUOPT_LOG_PROGRESS},
                                    {"log_warning", write_log, 1, GPUOPT_LOG_WARNING},
                                    {0}};

const subject context_subject = {.functions = functions, .internals = internals};
