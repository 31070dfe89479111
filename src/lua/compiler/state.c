#include "state.h"

#include "emit.h"

#include <string.h>

static void *duplicate(compiler *c, const void *items, int64_t count, size_t size) {
  compiler_spend(c, count);
  return count > 0 ? memcpy(compiler_allocate(c, count, size), items, count * size) : NULL;
}

#define DUPLICATE(c, vector)                                                                                 \
  ((vector).capacity = (vector).count,                                                                       \
   (vector).items = duplicate(c, (vector).items, (vector).count, sizeof *(vector).items))

state *state_copy(compiler *c, const state *original) {
  state *copy = compiler_allocate(c, 1, sizeof *copy);
  *copy = *original;
  DUPLICATE(c, copy->stack);
  DUPLICATE(c, copy->objects);
  for (int64_t k = 0; k < copy->objects.count; k++) DUPLICATE(c, copy->objects.items[k].entries);
  return copy;
}

void state_resize(compiler *c, state *s, int64_t count) {
  VECTOR_RESERVE(c, s->stack, count);
  for (int64_t slot = s->stack.count; slot < count; slot++) s->stack.items[slot] = nil_value();
  s->stack.count = count;
}

static void narrow_like(integer *i, const integer *model) {
  int64_t shift, low, high;
  if (i->reg != model->reg || __builtin_sub_overflow(i->offset, model->offset, &shift) ||
      __builtin_add_overflow(model->low, shift, &low) || __builtin_add_overflow(model->high, shift, &high))
    return;
  low = larger(low, i->low);
  high = smaller(high, i->high);
  if (low > high) return;
  i->low = low;
  i->high = high;
  if (low == high) *i = integer_constant(low);
}

static void narrow_value(value *v, const integer *model) {
  if (v->kind == VALUE_INTEGER) narrow_like(&v->i, model);
}

integer state_narrow(state *s, integer i, int64_t low, int64_t high) {
  integer model = {i.reg, 0, i.offset, larger(low, i.low), smaller(high, i.high)};
  if (integer_is_known(i) || model.low > model.high) return i;
  for (int64_t slot = 0; slot < s->stack.count; slot++) narrow_value(&s->stack.items[slot], &model);
  for (int64_t k = 0; k < s->objects.count; k++) {
    object *o = &s->objects.items[k];
    if (o->listed) narrow_like(&o->list.last, &model);
    for (int64_t e = 0; e < o->entries.count; e++) narrow_value(&o->entries.items[e].value, &model);
  }
  narrow_like(&i, &model);
  return i;
}

state *state_split(compiler *c, truth condition) {
  state *other = state_copy(c, c->state);
  if (condition == ALWAYS) {
    other->dead = true;
  } else if (condition == NEVER) {
    c->state->dead = true;
  } else if (!other->dead) {
    other->block = emit_block(c);
    emit_branch(c, condition, other->block);
  }
  return other;
}

void state_require(compiler *c, truth condition) {
  if (condition == NEVER)
    c->state->dead = true;
  else if (condition != ALWAYS)
    emit_branch(c, condition, GIVE_UP_BLOCK);
}

value state_give_up(compiler *c) {
  state_require(c, NEVER);
  return nil_value();
}

value object_new(compiler *c, value_kind kind) {
  return reference_value(kind, (int32_t)VECTOR_PUSH(c, c->state->objects, (object){0}));
}

object *object_of(compiler *c, value reference) { return &c->state->objects.items[reference.id]; }

int64_t object_seek(const object *o, bool named, int64_t key) {
  int64_t low = 0, high = o->entries.count;
  while (low < high) {
    int64_t middle = (low + high) / 2;
    const entry *e = &o->entries.items[middle];
    if (e->named == named ? e->key < key : e->named)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static bool holds(const object *o, int64_t place, bool named, int64_t key) {
  return place < o->entries.count && o->entries.items[place].named == named &&
         o->entries.items[place].key == key;
}

value object_get(const object *o, bool named, int64_t key) {
  int64_t place = object_seek(o, named, key);
  return holds(o, place, named, key) ? o->entries.items[place].value : nil_value();
}

void object_put(compiler *c, object *o, bool named, int64_t key, value v) {
  int64_t place = object_seek(o, named, key);
  if (!holds(o, place, named, key)) {
    int64_t after = o->entries.count - place;
    compiler_spend(c, after / 16);
    VECTOR_PUSH(c, o->entries, (entry){0});
    memmove(o->entries.items + place + 1, o->entries.items + place, after * sizeof(entry));
  }
  o->entries.items[place] = (entry){named, key, v};
}

void object_remove(object *o, bool named, int64_t key) {
  int64_t place = object_seek(o, named, key);
  if (!holds(o, place, named, key)) return;
  o->entries.count--;
  memmove(o->entries.items + place, o->entries.items + place + 1, (o->entries.count - place) * sizeof(entry));
}

int64_t object_names(const object *o) { return object_seek(o, false, INT64_MIN); }
