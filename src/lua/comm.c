/* The exchanges of bytes and numbers on which lua/gpuopt/comm.lua builds gpuopt.comm. */
#include "array.h"
#include "subjects.h"

#include "core/rejoin.h"

#include <stdlib.h>
#include <string.h>

#define REDUCED_AT_ONCE 4096

static const char *const reduction_names[] = {
    [GPUOPT_SUM] = "sum", [GPUOPT_MIN] = "min", [GPUOPT_MAX] = "max", NULL};

/* Most messages fit here, and so take a single exchange. */
typedef struct envelope {
  size_t nbytes;
  char short_text[120];
} envelope;

static bool is_long(const envelope *message) { return message->nbytes > sizeof message->short_text; }

/* Room for all the long messages, on every rank or on none. */
static char *reserve_together(script_call *call, size_t nbytes) {
  char **room = call_own(call, free);
  *room = malloc(nbytes);
  double failures = !*room;
  call_check(call, gpuopt_comm_allreduce(call->ctx, &failures, 1, GPUOPT_SUM));
  if (!*room || failures > 0)
    call_fail(call, GPUOPT_MEMORY, "a rank has no room for the %zu bytes sent", nbytes);
  return *room;
}

/* The long messages, joined in rank order. */
static const char *exchange_long_messages(script_call *call, const envelope *all, const char *mine) {
  int ranks = gpuopt_comm_ranks(call->ctx);
  size_t total = 0;
  for (int rank = 0; rank < ranks; rank++) total += is_long(&all[rank]) ? all[rank].nbytes : 0;
  if (total == 0) return NULL;

  char *joined = reserve_together(call, total), *next = joined;
  for (int rank = 0; rank < ranks; rank++) {
    if (!is_long(&all[rank])) continue;
    if (rank == gpuopt_comm_rank(call->ctx)) memcpy(next, mine, all[rank].nbytes);
    call_check(call, gpuopt_comm_broadcast(call->ctx, next, all[rank].nbytes, rank));
    next += all[rank].nbytes;
  }
  return joined;
}

/* (operation, text): every rank's text, in rank order. */
static int allgather_strings(script_call *call) {
  call->name = value_string(call, 1, "the operation");
  call_require_all_ranks(call);
  envelope own = {0};
  const char *text = luaL_checklstring(call->L, 2, &own.nbytes);
  if (!is_long(&own)) memcpy(own.short_text, text, own.nbytes);

  int ranks = gpuopt_comm_ranks(call->ctx);
  envelope *all = call_scratch(call, ranks, sizeof *all);
  call_check(call, gpuopt_comm_allgather(call->ctx, &own, sizeof own, all));
  const char *long_text = exchange_long_messages(call, all, text);

  lua_createtable(call->L, ranks, 0);
  for (int rank = 0; rank < ranks; rank++) {
    lua_pushlstring(call->L, is_long(&all[rank]) ? long_text : all[rank].short_text, all[rank].nbytes);
    lua_rawseti(call->L, -2, rank + 1);
    if (is_long(&all[rank])) long_text += all[rank].nbytes;
  }
  return 1;
}

/* (array, reduction): in place, on a plain array of one size everywhere. A rank whose device fails goes on
 * exchanging to the end, so that the others do not wait for it. */
static int allreduce_array(script_call *call) {
  gpuopt_array *array = array_check(call, 1, "the array");
  gpuopt_reduction reduction = value_choice(call, 2, "the reduction", reduction_names);
  gpuopt_status status = GPUOPT_OK;
  double values[REDUCED_AT_ONCE] = {0};
  for (int64_t start = 0, size = gpuopt_array_size(array); start < size; start += REDUCED_AT_ONCE) {
    int64_t count = size - start < REDUCED_AT_ONCE ? size - start : REDUCED_AT_ONCE;
    if (status == GPUOPT_OK) status = gpuopt_array_read(array, start, count, values);
    call_check(call, gpuopt_comm_allreduce(call->ctx, values, count, reduction));
    if (status == GPUOPT_OK) status = gpuopt_array_write(array, start, count, values);
  }
  call_check(call, status);
  return 0;
}

/* (operation, failed): whether the ranks have met. */
static int rejoin(script_call *call) {
  call->name = value_string(call, 1, "the operation");
  call_require_all_ranks(call);
  const bool failed = lua_toboolean(call->L, 2), met = gpuopt_rejoin(call->ctx, failed);
  if (!met && !failed)
    call_invalid(call, "another rank still waits in a collective call that this one left out when a function "
                       "failed; do not catch that error");
  lua_pushboolean(call->L, met);
  return 1;
}

/* (array): its values as f64. */
static int read_bytes(script_call *call) {
  const gpuopt_array *array = array_check(call, 1, "the array");
  int64_t size = gpuopt_array_size(array);
  double *values = call_scratch(call, size, sizeof *values);
  CALL_ENGINE(call, gpuopt_array_read(array, 0, size, values));
  lua_pushlstring(call->L, (const char *)values, size * sizeof *values);
  return 1;
}

/* (array, bytes): the reverse. */
static int write_bytes(script_call *call) {
  gpuopt_array *array = array_check(call, 1, "the array");
  size_t nbytes;
  const char *bytes = luaL_checklstring(call->L, 2, &nbytes);
  double *values = memcpy(call_scratch(call, nbytes, 1), bytes, nbytes);
  CALL_ENGINE(call, gpuopt_array_write(array, 0, nbytes / sizeof *values, values));
  return 0;
}

static const binding internals[] = {{"allgather_strings", allgather_strings, 2, 0},
                                    {"allreduce_array", allreduce_array, 2, 0},
                                    {"rejoin", rejoin, 2, 0},
                                    {"read_bytes", read_bytes, 1, 0},
                                    {"write_bytes", write_bytes, 2, 0},
                                    {0}};

const subject comm_subject = {.internals = internals};
