/* Errors and the option reader, for the embedded Lua modules. lua/types/internal.lua documents them. */
#include "error.h"
#include "options.h"
#include "subjects.h"

#include <string.h>

static int fail(script_call *call) {
  gpuopt_status status = error_status_named(value_string(call, 1, "the kind"));
  error_raise(call->L, status, luaL_checkstring(call->L, 2));
}

static int describe(script_call *call) {
  value_describe(call, 1);
  return 1;
}

static int place_of(script_call *call) {
  lua_Debug function;
  luaL_checktype(call->L, 1, LUA_TFUNCTION);
  lua_getinfo(call->L, ">S", &function);
  lua_pushfstring(call->L, function.linedefined < 0 ? "%s" : "%s:%d", function.short_src,
                  function.linedefined);
  return 1;
}

/* The kinds of option that a Lua module can declare. */
static const option kinds[] = {{"positive", option_number, .allowed = &range_positive},
                               {"non_negative", option_number, .allowed = &range_non_negative},
                               {"share", option_number, .allowed = &range_share},
                               {"count", option_int, .allowed = &range_count},
                               {.key = "choice", .read = option_choice},
                               {.key = "function", .read = option_function},
                               {.key = "any", .read = option_value},
                               {0}};

/* Checks a value as its kind does, and keeps the Lua value itself. */
static void read_declared(script_call *call, int index, const char *what, const option *self, void *target) {
  union {
    double number;
    int integer;
  } unused;
  self->members->read(call, index, what, self, &unused);
  option_value(call, index, what, self, target);
}

/* The strings in a field of the declaration on top of the stack, ending with NULL. */
static const char *const *read_words(script_call *call, const char *field) {
  lua_State *L = call->L;
  int64_t count = lua_getfield(L, -1, field) == LUA_TNIL ? 0 : value_list(call, -1, field, "a list");
  const char **words = call_scratch(call, count + 1, sizeof *words);
  for (int64_t i = 0; i < count; i++, lua_pop(L, 1))
    words[i] = value_string(call, -1, value_push_entry(call, -1, field, i));
  lua_pop(L, 1);
  return words;
}

/* Reads the declaration on top of the stack: {key, kind, required = ..., choices = ...}. */
static option read_declaration(script_call *call) {
  lua_State *L = call->L;
  option declared = {.read = read_declared, .members = kinds};
  declared.choices = read_words(call, "choices");
  lua_geti(L, -1, 1);
  lua_geti(L, -2, 2);
  lua_getfield(L, -3, "required");
  declared.key = value_string(call, -3, "the key");
  const char *kind = value_string(call, -2, "the kind");
  declared.required = lua_toboolean(L, -1);
  lua_pop(L, 3);

  while (declared.members->key && strcmp(declared.members->key, kind) != 0) declared.members++;
  if (!declared.members->key)
    call_invalid(call, "%s is declared with the unknown kind %s", declared.key, kind);
  declared.allowed = declared.members->allowed;
  return declared;
}

/* (operation, given, declarations): a new table of the checked options, with defaults filled in. */
static int read_options(script_call *call) {
  lua_State *L = call->L;
  call->name = value_string(call, 1, "the operation");
  int64_t count = value_list(call, 3, "the declarations", "a list");
  option *spec = call_scratch(call, count + 1, sizeof *spec);
  int *references = call_scratch(call, count, sizeof *references);
  for (int64_t i = 0; i < count; i++, lua_pop(L, 1)) {
    lua_geti(L, 3, i + 1);
    spec[i] = read_declaration(call);
    spec[i].offset = i * sizeof *references;
  }
  options_read(call, 2, NULL, spec, references);

  lua_newtable(L);
  for (int64_t i = 0; i < count; i++, lua_pop(L, 1)) {
    lua_geti(L, 3, i + 1);
    if (references[i])
      call_push_kept(call, references[i]);
    else
      lua_getfield(L, -1, "default");
    lua_setfield(L, -3, spec[i].key);
  }
  return 1;
}

/* (operation, ...) */
static int refuse_arguments(script_call *call) {
  call->name = value_string(call, 1, "the operation");
  call_take_arguments(call, 1);
  return 0;
}

static const binding internals[] = {{"fail", fail, 2, 0},
                                    {"describe", describe, 1, 0},
                                    {"place_of", place_of, 1, 0},
                                    {"read_options", read_options, 3, 0},
                                    {"refuse_arguments", refuse_arguments, CALL_VARIADIC, 0},
                                    {0}};

const subject internal_subject = {.internals = internals};
