#include "join.h"

#include "list.h"
#include "scalar.h"

/* Integers that differ by the same amount in both states get one register. */
typedef struct shared_integer {
  integer a, b, joined;
} shared_integer;

typedef struct object_pair {
  int32_t a, b;
} object_pair;

typedef struct joiner {
  compiler *c;
  watermark own;
  const loop_hint *hint;
  int32_t *from_a, *from_b; /* each object's number in the result, plus 1 */
  VECTOR(object_pair) pairs;
  VECTOR(shared_integer) shared;
} joiner;

watermark join_watermark(const compiler *c) {
  return (watermark){(int32_t)c->registers.count, (int32_t)c->storages.count};
}

static int64_t difference(int64_t a, int64_t b) { return (int64_t)((uint64_t)a - (uint64_t)b); }

static integer join_range(const joiner *j, integer a, integer b) {
  return integer_in(NO_REGISTER,
                    b.low >= a.low ? a.low
                    : j->hint      ? INT64_MIN
                                   : b.low,
                    b.high <= a.high ? a.high
                    : j->hint        ? INT64_MAX
                                     : b.high);
}

static integer own_integer(joiner *j, integer a, integer b, int64_t offset) {
  integer result = join_range(j, a, b);
  bool sharable = !a.parameter && !b.parameter;
  compiler_spend(j->c, j->shared.count / 16);
  for (int64_t k = 0; sharable && k < j->shared.count; k++) {
    const shared_integer *s = &j->shared.items[k];
    int64_t gap = difference(s->a.offset, a.offset);
    if (s->a.reg != a.reg || s->b.reg != b.reg || difference(s->b.offset, b.offset) != gap) continue;
    result.reg = s->joined.reg;
    result.offset = difference(s->joined.offset, gap);
    return result;
  }
  result.reg = emit_register(j->c, GPUOPT_TYPE_INTEGER);
  result.offset = offset;
  if (sharable) VECTOR_PUSH(j->c, j->shared, (shared_integer){a, b, result});
  return result;
}

static integer join_integers(joiner *j, integer a, integer b) {
  if (!integer_same(a, b) || a.reg >= j->own.reg) return own_integer(j, a, b, 0);
  a.low = smaller(a.low, b.low);
  a.high = larger(a.high, b.high);
  return a;
}

static truth join_truths(joiner *j, truth a, truth b) {
  return a == b && a < j->own.reg ? a : emit_register(j->c, GPUOPT_TYPE_BOOLEAN);
}

static value join_numbers(joiner *j, value a, value b) {
  if (a.kind == VALUE_INTEGER && b.kind == VALUE_INTEGER) return integer_value(join_integers(j, a.i, b.i));
  bool same = a.kind == b.kind && real_same(a.f, b.f) && a.f.reg < j->own.reg;
  real f = same ? a.f : real_in(emit_register(j->c, GPUOPT_TYPE_FLOAT));
  if (a.kind == VALUE_FLOAT && b.kind == VALUE_FLOAT) return float_value(f);

  /* A float's integer part may be anything, but a register must be assigned on both paths. */
  integer x = a.kind == VALUE_FLOAT ? b.i : a.i, y = b.kind == VALUE_FLOAT ? a.i : b.i;
  bool on_both = a.kind != VALUE_FLOAT && b.kind != VALUE_FLOAT;
  integer i = join_range(j, x, y);
  if (integer_same(x, y) && (integer_is_known(x) || (on_both && x.reg < j->own.reg)))
    i = join_integers(j, x, y);
  else
    i.reg = emit_register(j->c, GPUOPT_TYPE_INTEGER);
  return (value){.kind = VALUE_NUMBER, .b = join_truths(j, a.b, b.b), .i = i, .f = f};
}

static bool kinds_match(const value *a, const value *b) {
  if (is_number(*a)) return is_number(*b);
  return a->kind == b->kind && (is_object(*a) || a->id == b->id);
}

static bool join_values(joiner *j, value a, value b, value *result) {
  if (!kinds_match(&a, &b)) return false;
  *result = a;
  if (is_number(a)) *result = join_numbers(j, a, b);
  if (a.kind == VALUE_BOOLEAN) result->b = join_truths(j, a.b, b.b);
  if (a.kind == VALUE_ROW) result->i = join_integers(j, a.i, b.i);
  if (a.kind == VALUE_UPVALUE) return a.i.offset == b.i.offset;
  if (!is_object(a)) return true;
  if (j->from_a[a.id] != j->from_b[b.id]) return false;
  if (!j->from_a[a.id])
    j->from_a[a.id] = j->from_b[b.id] = (int32_t)VECTOR_PUSH(j->c, j->pairs, (object_pair){a.id, b.id}) + 1;
  result->id = j->from_a[a.id] - 1;
  return true;
}

static bool join_lists(joiner *j, const object *a, const object *b, list *result) {
  list x, y;
  if (!list_describe(a, &x) || !list_describe(b, &y)) return false;
  list_start_at(&x, y.first);
  list_start_at(&y, x.first);
  if (x.first != y.first) return false;
  *result = x;
  if (y.element.kind != VALUE_NIL && !list_admit(&result->element, y.element)) return false;
  if (x.element.kind == VALUE_INTEGER || x.element.kind == VALUE_NUMBER)
    result->element.i = join_range(j, x.element.i, result->element.i);
  if (x.storage != y.storage || x.storage == NO_STORAGE || x.storage >= j->own.storage)
    result->storage = list_new_storage(j->c);
  result->last = join_integers(j, x.last, y.last);
  result->last.low = larger(result->last.low, smaller(x.first - 1, smaller(x.last.low, y.last.low)));
  result->last.high = smaller(result->last.high, larger(LIST_GROWING, larger(x.last.high, y.last.high)));
  return true;
}

static bool same_keys(const object *a, const object *b, int64_t count) {
  for (int64_t k = 0; k < count; k++)
    if (a->entries.items[k].named != b->entries.items[k].named ||
        a->entries.items[k].key != b->entries.items[k].key)
      return false;
  return true;
}

static bool join_objects(joiner *j, const object *a, const object *b, object *result) {
  int64_t count = a->entries.count;
  compiler_spend(j->c, count);
  if (a->prototype != b->prototype) return false;
  *result = (object){.prototype = a->prototype};
  if (a->listed || b->listed || count != b->entries.count || !same_keys(a, b, count)) {
    count = object_names(a);
    result->listed = true;
    if (count != object_names(b) || !same_keys(a, b, count) || !join_lists(j, a, b, &result->list))
      return false;
  }
  VECTOR_RESERVE(j->c, result->entries, count);
  result->entries.count = count;
  for (int64_t k = 0; k < count; k++) {
    entry *e = &result->entries.items[k];
    *e = a->entries.items[k];
    if (!join_values(j, e->value, b->entries.items[k].value, &e->value)) return false;
  }
  return true;
}

/* Goes first, so that it chooses the offset of the register that others may share. */
static bool join_counter(joiner *j, value a, value b, value *result) {
  const loop_hint *hint = j->hint;
  if (a.kind != VALUE_INTEGER || b.kind != VALUE_INTEGER) return false;
  if (integer_same(a.i, b.i) && a.i.reg < j->own.reg && !hint->eager) return false;
  integer i = own_integer(j, a.i, b.i, hint->offset);
  if (hint->low <= smaller(a.i.low, b.i.low) && hint->high >= larger(a.i.high, b.i.high)) {
    i.low = hint->low;
    i.high = hint->high;
  }
  *result = integer_value(i);
  return true;
}

state *join_states(compiler *c, const state *a, const state *b, watermark own, const loop_hint *hint) {
  const value *x = a->stack.items, *y = b->stack.items;
  if (a->top != b->top || a->stack.count != b->stack.count) return NULL;
  compiler_spend(c, a->stack.count / 4);
  for (int64_t slot = 0; slot < a->stack.count; slot++)
    if (!kinds_match(&x[slot], &y[slot])) return NULL;

  joiner j = {.c = c, .own = own, .hint = hint};
  j.from_a = compiler_allocate(c, a->objects.count, sizeof *j.from_a);
  j.from_b = compiler_allocate(c, b->objects.count, sizeof *j.from_b);
  state *result = compiler_allocate(c, 1, sizeof *result);
  result->top = a->top;
  state_resize(c, result, a->stack.count);
  int64_t counter = hint ? hint->slot : -1;
  if (counter >= 0 && !join_counter(&j, x[counter], y[counter], &result->stack.items[counter])) counter = -1;
  for (int64_t slot = 0; slot < a->stack.count; slot++)
    if (slot != counter && !join_values(&j, x[slot], y[slot], &result->stack.items[slot])) return NULL;
  for (int64_t k = 0; k < j.pairs.count; k++) {
    object joined;
    object_pair pair = j.pairs.items[k];
    if (!join_objects(&j, &a->objects.items[pair.a], &b->objects.items[pair.b], &joined)) return NULL;
    VECTOR_PUSH(c, result->objects, joined);
  }
  return result;
}
