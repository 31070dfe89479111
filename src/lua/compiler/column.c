#include "column.h"

#include "captured.h"
#include "list.h"
#include "number.h"
#include "table.h"

#define MAX_CLASSES 24
#define MAX_CELLS ((int64_t)1 << 26)
#define MAX_KEY ((int64_t)1 << 40)

/* The values fall into classes: all numbers, all tables, and each other value by itself. */
typedef struct column {
  int32_t list; /* anchored, from 1 */
  int64_t count;
  int64_t first_key, stride; /* of a column of items: the keys that it has from each table */
  bool metatables;
  int class_count;
  value classes[MAX_CLASSES];
  int64_t class_lane, lanes[LIST_LANES]; /* where they start in the data, or -1 */
} column;

static int classify(compiler *c, column *col, int64_t id) {
  lua_State *L = c->L;
  int type = lua_type(L, -1);
  value v = reference_value(VALUE_ROW, (int32_t)id);
  if (type != LUA_TTABLE) {
    v = captured_pop(c, 0);
  } else {
    bool has_metatable = lua_getmetatable(L, -1);
    col->metatables |= has_metatable;
    lua_pop(L, 1 + has_metatable);
  }
  for (int k = 0; k < col->class_count; k++) {
    value *known = &col->classes[k];
    if (is_number(v) ? is_number(*known) && list_admit(known, v)
                     : v.kind == known->kind && v.id == known->id && v.b == known->b)
      return k;
  }
  if (col->class_count == MAX_CLASSES)
    compiler_obstruct(c, "it picks among too many captured strings or functions by a computed index");
  col->classes[col->class_count] = v;
  return col->class_count++;
}

static void write_numbers(compiler *c, column *col, value_kind kind) {
  lua_State *L = c->L;
  int64_t *lanes = col->lanes;
  if (kind != VALUE_INTEGER) lanes[GPUOPT_TYPE_FLOAT] = emit_data(c, col->count);
  if (kind != VALUE_FLOAT) lanes[GPUOPT_TYPE_INTEGER] = emit_data(c, col->count);
  if (kind == VALUE_NUMBER) lanes[GPUOPT_TYPE_BOOLEAN] = emit_data(c, col->count);
  for (int64_t k = 0; k < col->count; k++, lua_pop(L, 1)) {
    if (lua_rawgeti(L, -1, k + 1) != LUA_TNUMBER) continue;
    gpuopt_word *words = c->data.items + k;
    if (kind != VALUE_INTEGER) words[lanes[GPUOPT_TYPE_FLOAT]].real = lua_tonumber(L, -1);
    if (!lua_isinteger(L, -1)) continue;
    words[lanes[GPUOPT_TYPE_INTEGER]].integer = lua_tointeger(L, -1);
    if (kind == VALUE_NUMBER) words[lanes[GPUOPT_TYPE_BOOLEAN]].integer = true;
  }
}

/* Pops the list of a new column's values. */
static int64_t add_column(compiler *c, int64_t count, int64_t first_key, int64_t stride) {
  column col = {.count = count, .first_key = first_key, .stride = stride};
  int64_t id = c->columns.count;
  for (int64_t k = 0; k < count; k++) {
    lua_rawgeti(c->L, -1, k + 1);
    int class = classify(c, &col, id);
    if (class == 0) continue;
    if (!col.class_lane) col.class_lane = emit_data(c, count) + 1;
    c->data.items[col.class_lane - 1 + k].integer = class;
  }
  col.class_lane--;
  for (int k = 0; k < col.class_count; k++)
    if (is_number(col.classes[k])) write_numbers(c, &col, col.classes[k].kind);
  col.list = captured_pop(c, 0).id;
  return VECTOR_PUSH(c, c->columns, col);
}

/* Pushes the parent's list, and a new one. */
static int64_t begin_column(compiler *c, int64_t parent, int64_t stride) {
  int64_t count = c->columns.items[parent].count;
  captured_push(c, c->columns.items[parent].list);
  lua_createtable(c->L, (int)(count * stride), 0);
  return count;
}

static int64_t derive_field(compiler *c, int64_t parent, value key) {
  lua_State *L = c->L;
  int64_t count = begin_column(c, parent, 1);
  for (int64_t k = 1; k <= count; k++, lua_pop(L, 1)) {
    if (lua_rawgeti(L, -2, k) != LUA_TTABLE) continue;
    captured_push_value(c, key);
    captured_look_up(c);
    lua_rawseti(L, -3, k);
  }
  lua_remove(L, -2);
  return add_column(c, count, 0, 0);
}

static int64_t derive_lengths(compiler *c, int64_t parent) {
  lua_State *L = c->L;
  int64_t count = begin_column(c, parent, 1);
  for (int64_t k = 1; k <= count; k++) {
    int64_t length = lua_rawgeti(L, -2, k) == LUA_TTABLE ? (int64_t)lua_rawlen(L, -1) : 0;
    lua_pop(L, 1);
    lua_pushinteger(L, length);
    lua_rawseti(L, -2, k);
  }
  lua_remove(L, -2);
  return add_column(c, count, 0, 0);
}

/* The range of the integer keys of all the parent's tables. */
static integer key_range(compiler *c, int64_t parent) {
  lua_State *L = c->L;
  const column *col = &c->columns.items[parent];
  int64_t low = INT64_MAX, high = INT64_MIN, keys = 0;
  captured_push(c, col->list);
  for (int64_t k = 1; k <= col->count; k++, lua_pop(L, 1)) {
    if (lua_rawgeti(L, -1, k) != LUA_TTABLE) continue;
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
      if (lua_type(L, -2) != LUA_TNUMBER) continue;
      if (!lua_isinteger(L, -2))
        compiler_obstruct(c, "it uses a computed index on a table with fractional keys");
      low = smaller(low, lua_tointeger(L, -2));
      high = larger(high, lua_tointeger(L, -2));
      keys++;
    }
  }
  lua_pop(L, 1);
  if (keys == 0) return integer_in(NO_REGISTER, 1, 0);
  if (low < -MAX_KEY || high > MAX_KEY || high - low >= smaller(16 * keys + 65536, MAX_CELLS) / col->count)
    compiler_obstruct(c, "it uses a computed index on a captured table that is too sparse or too large");
  return integer_in(NO_REGISTER, low, high);
}

static int64_t derive_items(compiler *c, int64_t parent) {
  lua_State *L = c->L;
  integer keys = key_range(c, parent);
  int64_t stride = keys.high - keys.low + 1, count = begin_column(c, parent, stride);
  for (int64_t k = 0; k < count; k++, lua_pop(L, 1)) {
    if (lua_rawgeti(L, -2, k + 1) != LUA_TTABLE) continue;
    for (int64_t j = 0; j < stride; j++) {
      lua_rawgeti(L, -1, keys.low + j);
      lua_rawseti(L, -3, k * stride + j + 1);
    }
  }
  lua_remove(L, -2);
  return add_column(c, count * stride, keys.low, stride);
}

static int64_t derive_singleton(compiler *c, int64_t table) {
  lua_createtable(c->L, 1, 0);
  captured_push(c, (int32_t)table);
  lua_rawseti(c->L, -2, 1);
  return add_column(c, 1, 0, 0);
}

static column derived(compiler *c, int topic, int64_t parent, int64_t (*derive)(compiler *, int64_t)) {
  int64_t id = *compiler_memo(c, topic, parent, 0);
  if (id < 0) id = derive(c, parent);
  *compiler_memo(c, topic, parent, 0) = id;
  return c->columns.items[id];
}

static value as_row(compiler *c, value table) {
  if (table.kind == VALUE_ROW) return table;
  value row = derived(c, MEMO_SINGLETON, table.id, derive_singleton).classes[0];
  row.i = integer_constant(0);
  return row;
}

static int32_t read_lane(compiler *c, gpuopt_type type, int64_t start, integer place) {
  return emit_operation(c, GPUOPT_OP_DATA, type, emit_integer(c, integer_plus(c, place, start)), NO_REGISTER);
}

static value read_class(compiler *c, const column *col, int class, integer place) {
  value v = col->classes[class];
  if (v.kind == VALUE_ROW) v.i = place;
  if (!is_number(v)) return v;
  const int64_t *lanes = col->lanes;
  if (v.kind != VALUE_INTEGER)
    v.f = real_in(read_lane(c, GPUOPT_TYPE_FLOAT, lanes[GPUOPT_TYPE_FLOAT], place));
  if (v.kind == VALUE_FLOAT) return float_value(v.f);
  v.i = integer_in(read_lane(c, GPUOPT_TYPE_INTEGER, lanes[GPUOPT_TYPE_INTEGER], place), v.i.low, v.i.high);
  if (v.kind == VALUE_INTEGER) return integer_value(v.i);
  return number_from_parts(read_lane(c, GPUOPT_TYPE_BOOLEAN, lanes[GPUOPT_TYPE_BOOLEAN], place), v.i, v.f);
}

/* The first class is the one that goes on, since a caller without a site gets no other. */
static value read_column(compiler *c, const site *to, const column *col, integer place) {
  if (col->class_count == 0 || c->state->dead) return nil_value();
  if (col->class_count == 1) return read_class(c, col, 0, place);
  integer class = integer_in(read_lane(c, GPUOPT_TYPE_INTEGER, col->class_lane, place), 0, MAX_CLASSES);
  for (int k = 1; k < col->class_count; k++) {
    state *other = state_split(c, integer_compare(c, GPUOPT_OP_IEQ, class, integer_constant(k)));
    if (to) flow_deliver_one(c, to, read_class(c, col, k, place));
    c->state = other;
  }
  return read_class(c, col, 0, place);
}

static column items_of(compiler *c, value row) {
  captured_require_plain(c, row, "uses a computed index on");
  return derived(c, MEMO_COLUMN_ITEMS, row.id, derive_items);
}

value column_index(compiler *c, const site *to, value table, integer key) {
  value row = as_row(c, table);
  column items = items_of(c, row);
  key = table_within(c, to, key, integer_constant(items.first_key),
                     integer_constant(items.first_key + items.stride - 1));
  integer start = integer_binary(c, GPUOPT_OP_IMUL, row.i, integer_constant(items.stride));
  return read_column(c, to, &items,
                     integer_binary(c, GPUOPT_OP_IADD, start, integer_plus(c, key, -items.first_key)));
}

value column_field(compiler *c, const site *to, value row, value key) {
  if (key.kind != VALUE_STRING && key.kind != VALUE_INTEGER)
    compiler_obstruct(c, "it indexes a row by something other than an integer or a string");
  int topic = key.kind == VALUE_STRING ? MEMO_COLUMN_FIELD : MEMO_COLUMN_ITEM;
  int64_t name = key.kind == VALUE_STRING ? key.id : key.i.offset,
          id = *compiler_memo(c, topic, row.id, name);
  if (id < 0) id = derive_field(c, row.id, key);
  *compiler_memo(c, topic, row.id, name) = id;
  return read_column(c, to, &c->columns.items[id], row.i);
}

value column_length(compiler *c, value row) {
  captured_require_plain(c, row, "takes the length of");
  column lengths = derived(c, MEMO_COLUMN_LENGTHS, row.id, derive_lengths);
  integer range = lengths.classes[0].i;
  return range.low == range.high ? whole_value(range.low) : read_class(c, &lengths, 0, row.i);
}

bool column_has_metatables(compiler *c, value row) { return c->columns.items[row.id].metatables; }

void column_require_integer_keys(compiler *c, value table) { items_of(c, as_row(c, table)); }
