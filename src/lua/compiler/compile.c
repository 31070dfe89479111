#include "captured.h"
#include "check.h"
#include "flow.h"
#include "library.h"
#include "list.h"
#include "number.h"

#include <stdio.h>

#define STACK_ROOM 40

typedef struct job {
  int function;
  const compile_request *request;
  char where[LUA_IDSIZE + 24];
  gpuopt_code code;
} job;

static void emit_outputs(compiler *c, const compile_request *request) {
  for (int k = 0; k < request->outputs; k++) {
    value v = c->state->stack.items[k];
    bool logical = v.kind == VALUE_BOOLEAN || (v.kind == VALUE_NIL && request->predicate);
    if (logical ? !request->booleans && !request->predicate : !is_number(v) || request->predicate) return;
    real f = logical ? real_select(c, truth_of(v), real_constant(1), real_constant(0)) : number_real(c, v);
    int32_t place = emit_integer(c, integer_constant(k));
    emit_assignment(c, GPUOPT_OP_OUTPUT, NO_REGISTER, place, emit_real(c, f));
  }
  emit_return(c);
}

static value input(compiler *c, int k) {
  int32_t place = emit_integer(c, integer_constant(k));
  return float_value(real_in(emit_operation(c, GPUOPT_OP_INPUT, GPUOPT_TYPE_FLOAT, place, NO_REGISTER)));
}

static void translate(compiler *c, void *argument) {
  job *j = argument;
  const compile_request *request = j->request;
  int count = request->tables ? request->tables : request->inputs;
  emit_begin(c);
  state_resize(c, c->state, 1 + count);
  lua_pushvalue(c->L, j->function);
  c->state->stack.items[0] = captured_pop(c, 0);
  for (int k = 0; k < count; k++)
    c->state->stack.items[1 + k] = request->tables ? list_of_inputs(c, request->inputs) : input(c, k);

  path_list returns = {0};
  flow_call(c, &(site){.wanted = request->outputs, .frame_end = request->outputs, .paths = &returns}, count);
  for (int64_t k = 0; k < returns.count; k++) {
    c->state = returns.items[k].state;
    emit_outputs(c, request);
  }
  j->code = emit_finish(c);
  j->code.inputs = request->inputs;
  j->code.outputs = request->outputs;
  j->code.max_steps = request->max_steps ? request->max_steps : GPUOPT_DEFAULT_MAX_STEPS;
}

static void release_program(void *program) { gpuopt_program_release(program); }

/* NULL if it is refused. Code that never returns is kept: it may be endless, which only the engine reports.
 */
static gpuopt_program *attempt(compiler *c, job *j) {
  script_call *call = c->call;
  int top = lua_gettop(c->L);
  lua_newtable(c->L);
  c->anchors = lua_gettop(c->L);
  library_push(call);
  c->library = lua_gettop(c->L);
  c->where = j->where;
  bool translated = compiler_try(c, translate, j);
  lua_settop(c->L, top);

  gpuopt_program **program = call_own(call, release_program);
  if (translated)
    CALL_ENGINE(call,
                gpuopt_program_new(call->ctx, &j->code, c->data.items, c->data.count, j->where, program));
  compiler_release(c);
  return *program;
}

static compiler *new_compiler(script_call *call, bool cautious) {
  compiler *c = call_scratch(call, 1, sizeof *c);
  *c = (compiler){.call = call, .L = call->L, .cautious = cautious, .around.turns = 1};
  *(compiler **)call_own(call, compiler_release) = c;
  return c;
}

static void locate(lua_State *L, job *j) {
  lua_Debug info = {.short_src = "?"};
  if (lua_isfunction(L, j->function)) {
    lua_pushvalue(L, j->function);
    lua_getinfo(L, ">S", &info);
  }
  if (j->request->where)
    snprintf(j->where, sizeof j->where, "%s", j->request->where);
  else
    snprintf(j->where, sizeof j->where, "%s:%d", info.short_src, info.linedefined);
}

static gpuopt_program *decline(script_call *call, const job *j, const char *text) {
  if (j->request->mode == COMPILE_REQUIRE)
    call_fail(call, GPUOPT_UNSUPPORTED,
              "%s cannot be compiled: %s; rewrite that, or leave out compile = \"require\"", j->request->what,
              text);
  gpuopt_warn(call->ctx, "%s: %s runs in plain Lua, which is slower: %s", call->name, j->request->what, text);
  return NULL;
}

gpuopt_program *compile_function(script_call *call, int index, const compile_request *request) {
  if (request->mode == COMPILE_NEVER) return NULL;
  luaL_checkstack(call->L, STACK_ROOM, NULL);
  job j = {.function = lua_absindex(call->L, index), .request = request};
  locate(call->L, &j);
  for (int cautious = 0; cautious < 2; cautious++) {
    compiler *c = new_compiler(call, cautious);
    gpuopt_program *program = attempt(c, &j);
    if (!program) return decline(call, &j, c->message);
    check_verdict verdict = check_program(call, j.function, request, program, c->assumed);
    if (verdict == CHECK_AGREES) return program;
    if (verdict == CHECK_DIFFERS)
      return decline(call, &j,
                     call_format(call, "%s: its compiled form disagrees with Lua at a test point", j.where));
  }
  return decline(call, &j, call_format(call, "%s: a list that it fills is too long, or has holes", j.where));
}
