#include "list.h"

#include "number.h"

#define MAX_UNROLLED_COPY 8
#define MAX_SCATTERED 1024
#define MAX_DOUBTFUL_GROWTH 256

int32_t list_new_storage(compiler *c) { return (int32_t)VECTOR_PUSH(c, c->storages, 0); }

static void reserve(compiler *c, int32_t storage, int64_t capacity) {
  if (capacity != LIST_GROWING) c->longest = larger(c->longest, capacity);
  c->storages.items[storage] = larger(c->storages.items[storage], capacity);
}

value list_of_inputs(compiler *c, int count) {
  value table = object_new(c, VALUE_TABLE);
  object *o = object_of(c, table);
  o->listed = true;
  o->list = (list){INPUT_STORAGE, 1, integer_constant(count), {.kind = VALUE_FLOAT}};
  reserve(c, INPUT_STORAGE, count);
  return table;
}

/* The key at the start of the storage. */
static int64_t origin(const list *l) { return smaller(l->first, 1); }

bool list_admit(value *element, value v) {
  if (v.kind != VALUE_BOOLEAN && !is_number(v)) return false;
  if (element->kind == VALUE_NIL) *element = (value){.kind = v.kind, .i = v.i};
  if (element->kind == VALUE_BOOLEAN || v.kind == VALUE_BOOLEAN) return element->kind == v.kind;
  if (v.kind != VALUE_FLOAT) {
    integer old = element->kind == VALUE_FLOAT ? v.i : element->i;
    element->i = integer_in(NO_REGISTER, smaller(old.low, v.i.low), larger(old.high, v.i.high));
  }
  if (element->kind != v.kind) element->kind = VALUE_NUMBER;
  return true;
}

bool list_describe(const object *o, list *l) {
  if (o->listed) {
    *l = o->list;
    return true;
  }
  int64_t names = object_names(o), count = o->entries.count - names;
  int64_t first = count > 0 ? o->entries.items[names].key : 1;
  if (first < -LIST_MAX_KEY || first > LIST_MAX_KEY - count) return false;
  *l = (list){NO_STORAGE, first, integer_constant(first + count - 1), nil_value()};
  for (int64_t k = 0; k < count; k++) {
    const entry *e = &o->entries.items[names + k];
    if (e->key != first + k || !list_admit(&l->element, e->value)) return false;
  }
  return true;
}

void list_start_at(list *l, int64_t first) {
  if (l->storage != NO_STORAGE || l->element.kind != VALUE_NIL) return;
  l->first = first;
  l->last = integer_constant(first - 1);
}

static gpuopt_word lane(int32_t storage, gpuopt_type type) {
  return (gpuopt_word){.integer = (int64_t)LIST_LANES * storage + type};
}

static int32_t load_lane(compiler *c, int32_t storage, gpuopt_type type, int32_t place) {
  if (storage == INPUT_STORAGE) return emit_operation(c, GPUOPT_OP_INPUT, type, place, NO_REGISTER);
  int32_t result = emit_register(c, type);
  emit_instruction(
      c, (gpuopt_instruction){GPUOPT_OP_LOAD, result, place, NO_REGISTER, NO_REGISTER, lane(storage, type)});
  return result;
}

static void store_lane(compiler *c, int32_t storage, int32_t place, int32_t reg) {
  emit_instruction(c, (gpuopt_instruction){GPUOPT_OP_STORE, NO_REGISTER, place, reg, NO_REGISTER,
                                           lane(storage, c->registers.items[reg])});
}

static value load(compiler *c, const list *l, int32_t place) {
  value v = l->element;
  if (v.kind == VALUE_NIL) return v;
  if (v.kind == VALUE_BOOLEAN) return boolean_value(load_lane(c, l->storage, GPUOPT_TYPE_BOOLEAN, place));
  if (v.kind != VALUE_INTEGER) v.f = real_in(load_lane(c, l->storage, GPUOPT_TYPE_FLOAT, place));
  if (v.kind == VALUE_FLOAT) return float_value(v.f);
  v.i = integer_in(load_lane(c, l->storage, GPUOPT_TYPE_INTEGER, place), v.i.low, v.i.high);
  if (v.kind == VALUE_INTEGER) return integer_value(v.i);
  return number_from_parts(load_lane(c, l->storage, GPUOPT_TYPE_BOOLEAN, place), v.i, v.f);
}

/* Fills every lane, so that the list's kind can widen later. Lanes that are never read are dropped. */
static void store(compiler *c, int32_t storage, int32_t place, value v) {
  if (v.kind == VALUE_NIL) return;
  store_lane(c, storage, place, emit_truth(c, v.b));
  if (v.kind == VALUE_BOOLEAN) return;
  store_lane(c, storage, place, emit_real(c, number_real(c, v)));
  if (v.kind != VALUE_FLOAT) store_lane(c, storage, place, emit_integer(c, v.i));
}

static int32_t place_of(compiler *c, const list *l, integer key) {
  return emit_integer(c, integer_plus(c, key, -origin(l)));
}

value list_get(compiler *c, const list *l, integer key) { return load(c, l, place_of(c, l, key)); }

static void copy_in_loop(compiler *c, const list *from, int32_t storage) {
  int32_t last = place_of(c, from, from->last), place = emit_register(c, GPUOPT_TYPE_INTEGER);
  int32_t top = emit_block(c), after = emit_block(c);
  emit_assignment(c, GPUOPT_OP_MOVE, place, place_of(c, from, integer_constant(from->first)), NO_REGISTER);
  emit_jump(c, top);
  c->state->block = top;
  emit_branch(c, emit_operation(c, GPUOPT_OP_ILE, GPUOPT_TYPE_BOOLEAN, place, last), after);
  store(c, storage, place, load(c, from, place));
  emit_assignment(c, GPUOPT_OP_IADD, place, place, emit_integer(c, integer_constant(1)));
  emit_jump(c, top);
  c->state->block = after;
}

void list_write(compiler *c, const object *o, int32_t storage) {
  list l;
  if (!list_describe(o, &l) || l.element.kind == VALUE_NIL) return;
  if (o->listed) VECTOR_PUSH(c, c->copies, (storage_copy){storage, l.storage});
  if (o->listed && (!integer_is_known(l.last) || l.last.offset - l.first >= MAX_UNROLLED_COPY)) {
    copy_in_loop(c, &l, storage);
    return;
  }
  reserve(c, storage, l.last.offset - origin(&l) + 1);
  for (int64_t key = l.first; key <= l.last.offset; key++) {
    int32_t place = place_of(c, &l, integer_constant(key));
    store(c, storage, place, o->listed ? load(c, &l, place) : object_get(o, false, key));
  }
}

static void move_to_new_storage(compiler *c, object *o, list l) {
  l.storage = list_new_storage(c);
  list_write(c, o, l.storage);
  o->entries.count = object_names(o);
  o->listed = true;
  o->list = l;
}

bool list_gather(compiler *c, object *o, int64_t first_if_empty) {
  list l;
  if (o->listed) return true;
  if (!list_describe(o, &l)) return false;
  list_start_at(&l, first_if_empty);
  move_to_new_storage(c, o, l);
  return true;
}

bool list_scatter(compiler *c, object *o) {
  if (!o->listed) return true;
  const list *l = &o->list;
  if (!integer_is_known(l->last) || l->last.offset - l->first >= MAX_SCATTERED) return false;
  for (int64_t key = l->first; key <= l->last.offset; key++)
    object_put(c, o, false, key, list_get(c, l, integer_constant(key)));
  o->listed = false;
  return true;
}

/* Where the key's range does not say how much room it needs, the loops around it suggest how much. */
static void make_room(compiler *c, const list *l, integer key, bool proven) {
  if (key.high < LIST_MAX_KEY) {
    reserve(c, l->storage, key.high - origin(l) + 1);
    return;
  }
  reserve(c, l->storage, LIST_GROWING);
  c->growth += proven ? c->around.turns : smaller(c->around.turns, MAX_DOUBTFUL_GROWTH);
  c->assumed = true;
  int32_t place = place_of(c, l, key);
  state_require(c, emit_operation(c, GPUOPT_OP_ILT, GPUOPT_TYPE_BOOLEAN, place, GROWING_CAPACITY_REGISTER));
}

bool list_set(compiler *c, object *o, integer key, value v) {
  list *l = &o->list;
  value element = l->element;
  if (!list_admit(&element, v)) return false;
  if (integer_is_known(key) && key.offset == l->first - 1 && key.offset >= 1 && l->last.low >= key.offset)
    l->first--;
  integer first = integer_constant(l->first), next = integer_plus(c, l->last, 1);
  truth from_first = integer_compare(c, GPUOPT_OP_ILE, first, key);
  truth to_next = integer_compare(c, GPUOPT_OP_ILE, key, next);
  if (from_first == NEVER || to_next == NEVER || (from_first != ALWAYS && l->first > 1)) return false;
  bool proven = from_first == ALWAYS && to_next == ALWAYS;
  if (!proven && c->cautious) return false;
  if (l->storage == INPUT_STORAGE) move_to_new_storage(c, o, *l);

  /* A list that has kept its length up to here is most likely being updated, not extended. */
  bool updated = !proven && integer_is_known(l->last) && larger(key.low, l->first) <= l->last.offset;
  if (!proven) {
    key = integer_require(c, key, first, updated ? l->last : next);
    c->assumed = true;
  }
  truth appended = updated ? NEVER : integer_compare(c, GPUOPT_OP_ILT, l->last, key);
  if (appended != NEVER) {
    make_room(c, l, key, proven);
    key = state_narrow(c->state, key, INT64_MIN, LIST_GROWING);
    int64_t low = l->last.low;
    l->last = integer_select(c, appended, key, l->last);
    l->last.low = larger(l->last.low, smaller(low, l->last.high));
  }
  l->element = element;
  store(c, l->storage, place_of(c, l, key), v);
  return true;
}
