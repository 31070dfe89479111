#include "table.h"

#include "captured.h"
#include "column.h"
#include "library.h"
#include "list.h"
#include "number.h"

#define MAX_CHOICES 32

integer table_within(compiler *c, const site *to, integer key, integer first, integer last) {
  flow_deliver_nil(c, to, flow_compare(c, LUA_OPLE, integer_value(first), integer_value(key)));
  key = state_narrow(c->state, key, first.low, INT64_MAX);
  flow_deliver_nil(c, to, flow_compare(c, LUA_OPLE, integer_value(key), integer_value(last)));
  return state_narrow(c->state, key, INT64_MIN, last.high);
}

/* Lua takes a float key for the integer that it equals. No table that is compiled has other float keys,
 * except a captured one that is indexed by a constant. */
static value normal_key(compiler *c, const site *to, value table, value key) {
  if (key.kind == VALUE_TEXT) compiler_obstruct(c, "it indexes a table by a string that it has built");
  if (key.kind != VALUE_FLOAT && key.kind != VALUE_NUMBER) return key;
  truth exact;
  integer i = number_integer(c, key, &exact);
  if (exact == NEVER && table.kind != VALUE_ROW) return key;
  if (table.kind != VALUE_TABLE && exact != ALWAYS) column_require_integer_keys(c, table);
  if (exact != ALWAYS) flow_deliver_nil(c, to, state_split(c, exact));
  return integer_value(i);
}

/* A computed key into entries that are not a list takes a path for each of them. Gives how many there are. */
static int64_t count_choices(compiler *c, const object *o, integer key, int64_t *first) {
  *first = object_seek(o, false, key.low);
  int64_t count = (key.high == INT64_MAX ? o->entries.count : object_seek(o, false, key.high + 1)) - *first;
  if (o->listed || c->around.unrollable || count > MAX_CHOICES)
    compiler_obstruct(
        c, "it uses a computed index on a local table that is not a list of numbers filled in order");
  return count;
}

static value get_by_choice(compiler *c, const site *to, value table, integer key) {
  int64_t first, count = count_choices(c, object_of(c, table), key, &first);
  for (int64_t k = first; k < first + count; k++) {
    entry e = object_of(c, table)->entries.items[k];
    state *other = flow_compare(c, LUA_OPEQ, integer_value(key), whole_value(e.key));
    if (!other) return e.value;
    if (to) flow_deliver_one(c, to, e.value);
    c->state = other;
  }
  return nil_value();
}

static value get_local(compiler *c, const site *to, value table, value key) {
  object *o = object_of(c, table);
  if (key.kind == VALUE_STRING) return object_get(o, true, key.id);
  if (key.kind != VALUE_INTEGER) return nil_value();
  if (!o->listed && integer_is_known(key.i)) return object_get(o, false, key.i.offset);
  if (!o->listed && object_names(o) == o->entries.count) return nil_value();
  if (!list_gather(c, o, 1)) return get_by_choice(c, to, table, key.i);
  list l = o->list;
  return list_get(c, &l, table_within(c, to, key.i, integer_constant(l.first), l.last));
}

value table_get(compiler *c, const site *to, value table, value key) {
  if (is_string(table)) return library_string_method(c, key);
  if (table.kind == VALUE_ARRAY) return captured_array_member(c, table, key);
  if (!is_table(table)) return captured_reject(c, table, "indexes");
  key = normal_key(c, to, table, key);
  if (table.kind == VALUE_TABLE) return get_local(c, to, table, key);
  if (key.kind == VALUE_INTEGER && !integer_is_known(key.i)) return column_index(c, to, table, key.i);
  return table.kind == VALUE_ROW ? column_field(c, to, table, key) : captured_field(c, table, key);
}

static void assign(compiler *c, object *o, bool named, int64_t key, value v) {
  if (v.kind == VALUE_NIL)
    object_remove(o, named, key);
  else
    object_put(c, o, named, key, v);
}

/* A key that is none of the entries' gives up. */
static void set_by_choice(compiler *c, const site *to, value table, integer key, value v) {
  int64_t first, count = count_choices(c, object_of(c, table), key, &first);
  if (count == 0 || c->cautious)
    compiler_obstruct(c, "it adds to a local table at a computed index, and not a number in order");
  c->assumed = true;
  for (int64_t k = first; k < first + count; k++) {
    int64_t choice = object_of(c, table)->entries.items[k].key;
    state *other = flow_compare(c, LUA_OPEQ, integer_value(key), whole_value(choice));
    assign(c, object_of(c, table), false, choice, v);
    if (!other) return;
    if (to) flow_queue(c, to->paths, to->next, c->state);
    c->state = other;
  }
  state_give_up(c);
}

static bool remove_last(compiler *c, object *o, integer key, value v) {
  if (v.kind != VALUE_NIL) return false;
  truth last = integer_compare(c, GPUOPT_OP_IEQ, key, o->list.last);
  if (last != ALWAYS && (last == NEVER || c->cautious)) return false;
  c->assumed |= last != ALWAYS;
  state_require(c, last);
  o->list.last = integer_plus(c, integer_require(c, key, integer_constant(o->list.first), key), -1);
  return true;
}

static void set_item(compiler *c, const site *to, value table, integer key, value v) {
  object *o = object_of(c, table);
  bool known = integer_is_known(key);
  if (o->listed || (!known && list_gather(c, o, key.low == 0 ? 0 : 1))) {
    if (remove_last(c, o, key, v) || list_set(c, o, key, v)) return;
    if (!list_scatter(c, o))
      compiler_obstruct(c, "it makes a long list into something other than numbers in order");
  }
  if (known)
    assign(c, o, false, key.offset, v);
  else
    set_by_choice(c, to, table, key, v);
}

void table_set(compiler *c, const site *to, value table, value key, value v) {
  if (table.kind != VALUE_TABLE) {
    if (is_table(table)) compiler_refuse(c, "it assigns to a global variable or to a captured table");
    captured_reject(c, table, "assigns to");
    return;
  }
  key = normal_key(c, NULL, table, key);
  if (key.kind == VALUE_NIL)
    state_give_up(c);
  else if (key.kind == VALUE_STRING)
    assign(c, object_of(c, table), true, key.id, v);
  else if (key.kind == VALUE_INTEGER)
    set_item(c, to, table, key.i, v);
  else
    compiler_refuse(c, "it gives a table a key that is neither an integer nor a string");
}

/* With a hole there are several borders, and which one Lua finds depends on the table's history. */
static value local_length(compiler *c, const object *o) {
  if (o->listed && o->list.first <= 1) {
    value last = integer_value(o->list.last);
    return o->list.first == 1 ? last : number_extreme(c, GPUOPT_OP_MAX, last, whole_value(0));
  }
  int64_t count = o->entries.count - object_seek(o, false, 1);
  if (o->listed || (count > 0 && o->entries.items[o->entries.count - 1].key != count))
    compiler_refuse(c, "it takes the length of a table that has holes");
  return whole_value(count);
}

value table_length(compiler *c, value table) {
  switch (table.kind) {
  case VALUE_TABLE: return local_length(c, object_of(c, table));
  case VALUE_ROW: return column_length(c, table);
  case VALUE_CAPTURED:
  case VALUE_STRING:
  case VALUE_ARRAY: return captured_length(c, table);
  case VALUE_TEXT: compiler_obstruct(c, "it takes the length of a string that it has built");
  default: return captured_reject(c, table, "takes the length of");
  }
}

integer table_size(compiler *c, value table) {
  if (table.kind == VALUE_CAPTURED) return integer_constant(captured_raw_length(c, table));
  if (table.kind == VALUE_ROW) return column_length(c, table).i;
  if (table.kind != VALUE_TABLE) return integer_constant(-1);
  const object *o = object_of(c, table);
  return o->listed ? o->list.last : integer_constant(o->entries.count - object_names(o));
}

/* As in Lua, the items of a list come before its names. */
static void next_entry(compiler *c, const site *to, const object *o, value key) {
  bool named = key.kind == VALUE_STRING;
  int64_t names = object_names(o);
  int64_t place = key.kind == VALUE_NIL ? names : object_seek(o, named, (named ? key.id : key.i.offset) + 1);
  if (!named && place == o->entries.count) named = true, place = 0;
  if (named && place == names) {
    flow_deliver_one(c, to, nil_value());
    return;
  }
  entry e = o->entries.items[place];
  value found = e.named ? reference_value(VALUE_STRING, (int32_t)e.key) : whole_value(e.key);
  flow_deliver(c, to, (value[]){found, e.value}, 2);
}

void table_next(compiler *c, const site *to, value table, value key) {
  if (table.kind == VALUE_CAPTURED) {
    value results[2];
    flow_deliver(c, to, results, captured_next(c, table, key, results));
    return;
  }
  if (table.kind == VALUE_ROW)
    compiler_obstruct(c, "it calls pairs on a table that it looked up; use ipairs");
  bool counted = key.kind == VALUE_INTEGER && key.i.high < INT64_MAX;
  if (table.kind != VALUE_TABLE || (!counted && key.kind != VALUE_NIL && key.kind != VALUE_STRING)) {
    if (key.kind == VALUE_INTEGER) compiler_obstruct(c, "it calls next with a computed key");
    state_give_up(c);
    return;
  }
  object *o = object_of(c, table);
  if (!o->listed && (!counted || integer_is_known(key.i))) {
    next_entry(c, to, o, key);
    return;
  }
  if (object_names(o) > 0 || !list_gather(c, o, 1))
    compiler_obstruct(c, "it calls pairs on a table that is not a list of numbers");
  value first = whole_value(o->list.first);
  value following =
      counted ? number_extreme(c, GPUOPT_OP_MAX, integer_value(integer_plus(c, key.i, 1)), first) : first;
  site keyed = flow_keyed(c, to, following);
  flow_deliver_one(c, &keyed, table_get(c, &keyed, table, following));
}
