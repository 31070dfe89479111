#include "options.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#define MAX_COMPARED 64

const char *const option_dtype_names[] = {[GPUOPT_F32] = "f32", [GPUOPT_F64] = "f64", NULL};

void option_number(script_call *call, int index, const char *what, const option *self, void *target) {
  *(double *)target = value_number(call, index, what, self->allowed ? self->allowed : &range_finite);
}

void option_int(script_call *call, int index, const char *what, const option *self, void *target) {
  *(int *)target = (int)value_integer(call, index, what, self->allowed ? self->allowed : &range_count);
}

void option_int64(script_call *call, int index, const char *what, const option *self, void *target) {
  *(int64_t *)target = value_integer(call, index, what, self->allowed ? self->allowed : &range_count);
}

void option_boolean(script_call *call, int index, const char *what, const option *self, void *target) {
  (void)self;
  if (!lua_isboolean(call->L, index)) value_refuse(call, index, what, "true or false");
  *(bool *)target = lua_toboolean(call->L, index);
}

void option_string(script_call *call, int index, const char *what, const option *self, void *target) {
  (void)self;
  *(const char **)target = value_string(call, index, what);
}

void option_choice(script_call *call, int index, const char *what, const option *self, void *target) {
  *(int *)target = value_choice(call, index, what, self->choices);
}

void option_dtype(script_call *call, int index, const char *what, const option *self, void *target) {
  (void)self;
  *(gpuopt_dtype *)target = value_choice(call, index, what, option_dtype_names);
}

void option_vector(script_call *call, int index, const char *what, const option *self, void *target) {
  vector *result = target;
  int64_t count = value_list(call, index, what, "a list with one number for each axis");
  if (count < 1 || count > 3)
    call_invalid(call, "%s has %lld entries; give one for each axis", what, (long long)count);
  result->count = (int)count;
  for (int axis = 0; axis < count; axis++) {
    option_number(call, -1, value_push_entry(call, index, what, axis), self, &result->values[axis]);
    lua_pop(call->L, 1);
  }
}

void option_check_axes(script_call *call, const vector *given, const char *what, int dimension) {
  if (given->count > 0 && given->count != dimension)
    call_invalid(call, "%s has %d entries; a %dD grid needs %d", what, given->count, dimension, dimension);
}

void option_handle(script_call *call, int index, const char *what, const option *self, void *target) {
  *(void **)target = handle_check(call, index, self->type, what);
}

void option_table(script_call *call, int index, const char *what, const option *self, void *target) {
  options_read(call, index, what, self->members, target);
}

void option_value(script_call *call, int index, const char *what, const option *self, void *target) {
  (void)what, (void)self;
  *(int *)target = call_keep(call, index, NULL, NULL);
}

void option_function(script_call *call, int index, const char *what, const option *self, void *target) {
  if (!lua_isfunction(call->L, index)) value_refuse(call, index, what, "a function");
  option_value(call, index, what, self, target);
}

static int smaller(int a, int b) { return a < b ? a : b; }

/* Levenshtein's distance, ignoring case. */
static int edit_distance(const char *a, const char *b) {
  int length = (int)strnlen(b, MAX_COMPARED), row[MAX_COMPARED + 1];
  for (int j = 0; j <= length; j++) row[j] = j;
  for (int i = 0; a[i] && i < MAX_COMPARED; i++) {
    int diagonal = row[0]++;
    for (int j = 1; j <= length; j++) {
      int substitution = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j - 1]));
      diagonal = row[j];
      row[j] = smaller(substitution, smaller(row[j], row[j - 1]) + 1);
    }
  }
  return row[length];
}

/* Whether the letters of `part` all occur in `whole`, in order, as those of "volfrac" in "volume_fraction".
 */
static bool abbreviates(const char *part, const char *whole) {
  if (strlen(part) < 3) return false;
  for (; *part && *whole; whole++) part += *part == *whole;
  return !*part;
}

/* Suggests the nearest key, and lists all if even that is no slip of the fingers. */
static const char *advice_on(script_call *call, const char *key, const option *options) {
  const char *nearest = options->key, *all = NULL;
  int least = INT_MAX;
  for (; options->key; options++) {
    all = all ? call_format(call, "%s, %s", all, options->key) : options->key;
    int distance = edit_distance(key, options->key);
    if (distance > 2 && !abbreviates(key, options->key)) distance += MAX_COMPARED;
    if (distance >= least) continue;
    least = distance;
    nearest = options->key;
  }
  if (least < MAX_COMPARED) return call_format(call, "did you mean '%s'?", nearest);
  return call_format(call, "did you mean '%s'? The options are %s", nearest, all);
}

static bool is_known(const char *key, size_t length, const option *options) {
  while (options->key && strcmp(key, options->key) != 0) options++;
  return options->key && strlen(key) == length;
}

/* Reports the first unknown key in alphabetical order, since a table's own order differs between ranks. */
static void refuse_unknown_keys(script_call *call, int index, const char *what, const option *options) {
  lua_State *L = call->L;
  const char *unknown = NULL;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    if (lua_type(L, -2) != LUA_TSTRING)
      call_invalid(call, "%s has an entry without a name; write each as in {%s = ...}",
                   what ? what : "the table of options", options->key);
    size_t length;
    const char *key = lua_tolstring(L, -2, &length);
    if (!is_known(key, length, options) && (!unknown || strcmp(key, unknown) < 0)) unknown = key;
  }
  if (unknown)
    call_invalid(call, "unknown option '%.*s'%s%s; %s", MAX_COMPARED, unknown, what ? " in " : "",
                 what ? what : "", advice_on(call, unknown, options));
}

void options_read(script_call *call, int index, const char *what, const option *options, void *target) {
  lua_State *L = call->L;
  index = lua_absindex(L, index);
  bool given = lua_istable(L, index);
  if (!given && (what || !lua_isnoneornil(L, index)))
    value_refuse(call, index, what ? what : "the table of options",
                 call_format(call, "a table such as {%s = ...}", options->key));
  if (given) refuse_unknown_keys(call, index, what, options);

  int top = lua_gettop(L);
  for (const option *entry = options; entry->key; entry++) {
    bool present = given && lua_getfield(L, index, entry->key) != LUA_TNIL;
    if (present || entry->required) {
      const char *name = what ? call_format(call, "%s.%s", what, entry->key) : entry->key;
      if (!present) call_invalid(call, "%s is missing; it is required", name);
      entry->read(call, top + 1, name, entry, (char *)target + entry->offset);
    }
    lua_settop(L, top);
  }
}
