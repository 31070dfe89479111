/* The way into a joined state: checking that it covers a path, and filling its registers and storages. */
#include "join.h"
#include "list.h"
#include "number.h"

/* to = from + offset. Only integers have an offset. */
typedef struct move {
  int32_t to, from;
  int64_t offset;
} move;

typedef struct entrance {
  compiler *c;
  const state *target;
  watermark own;
  bool emitting;
  int32_t *sources; /* for each of the target's objects, the path's, plus 1 */
  bool *taken;      /* each of the path's objects */
  VECTOR(move) moves;
  VECTOR(move) integers; /* what each integer register is given, with NO_REGISTER for a constant */
} entrance;

static void add_move(entrance *e, int32_t to, int32_t from, int64_t offset) {
  if (to != from || offset != 0) VECTOR_PUSH(e->c, e->moves, (move){to, from, offset});
}

static bool within(integer inner, integer outer) {
  return inner.low >= outer.low && inner.high <= outer.high;
}

static bool enter_integer(entrance *e, integer from, integer to) {
  if (!within(from, to)) return false;
  if (to.reg < e->own.reg) return integer_same(from, to);
  from = integer_plus(e->c, from, (int64_t) - (uint64_t)to.offset);
  /* Parameters that happen to be equal now must not share a register, or the code would depend on them. */
  move given = {to.reg, from.parameter ? NO_REGISTER - from.parameter : from.reg, from.offset};
  compiler_spend(e->c, e->integers.count / 16);
  for (int64_t k = 0; k < e->integers.count; k++) {
    const move *old = &e->integers.items[k];
    if (old->to == to.reg) return old->from == given.from && old->offset == given.offset;
  }
  VECTOR_PUSH(e->c, e->integers, given);
  if (e->emitting && integer_is_known(from)) add_move(e, to.reg, emit_integer(e->c, from), 0);
  if (e->emitting && !integer_is_known(from)) add_move(e, to.reg, from.reg, from.offset);
  return true;
}

static bool enter_truth(entrance *e, truth from, truth to) {
  if (to < e->own.reg) return from == to;
  if (e->emitting) add_move(e, to, emit_truth(e->c, from), 0);
  return true;
}

static bool enter_number(entrance *e, value from, value to) {
  if (!is_number(from) || (to.kind != VALUE_NUMBER && from.kind != to.kind)) return false;
  if (to.kind == VALUE_INTEGER) return enter_integer(e, from.i, to.i);
  if (to.f.reg < e->own.reg && (from.kind == VALUE_INTEGER || !real_same(from.f, to.f))) return false;
  if (to.f.reg >= e->own.reg && e->emitting)
    add_move(e, to.f.reg, emit_real(e->c, number_real(e->c, from)), 0);
  if (to.kind == VALUE_FLOAT) return true;
  if (from.kind == VALUE_FLOAT) from.i = to.i.reg < e->own.reg ? to.i : integer_constant(to.i.low);
  return enter_truth(e, from.b, to.b) && enter_integer(e, from.i, to.i);
}

static bool enter_value(entrance *e, value from, value to) {
  if (is_number(to)) return enter_number(e, from, to);
  if (from.kind != to.kind) return false;
  if (to.kind == VALUE_BOOLEAN) return enter_truth(e, from.b, to.b);
  if (to.kind == VALUE_ROW) return from.id == to.id && enter_integer(e, from.i, to.i);
  if (!is_object(to)) return from.id == to.id && from.i.offset == to.i.offset;
  if (e->sources[to.id]) return e->sources[to.id] == from.id + 1;
  if (e->taken[from.id]) return false;
  e->sources[to.id] = from.id + 1;
  return e->taken[from.id] = true;
}

static bool enter_list(entrance *e, const object *source, const list *to) {
  list from;
  if (!list_describe(source, &from)) return false;
  list_start_at(&from, to->first);
  if (from.first != to->first || (to->storage < e->own.storage && from.storage != to->storage)) return false;
  value element = to->element;
  if (from.element.kind != VALUE_NIL && !list_admit(&element, from.element)) return false;
  return element.kind == to->element.kind && within(element.i, to->element.i) &&
         enter_integer(e, from.last, to->last);
}

static bool enter_object(entrance *e, const object *from, const object *to) {
  compiler_spend(e->c, to->entries.count);
  if (from->prototype != to->prototype) return false;
  if (to->listed ? !enter_list(e, from, &to->list) : from->listed) return false;
  if (to->entries.count != (to->listed ? object_names(from) : from->entries.count)) return false;
  for (int64_t k = 0; k < to->entries.count; k++) {
    const entry *a = &from->entries.items[k], *b = &to->entries.items[k];
    if (a->named != b->named || a->key != b->key || !enter_value(e, a->value, b->value)) return false;
  }
  return true;
}

static object *source_of(entrance *e, int64_t k) { return &e->c->state->objects.items[e->sources[k] - 1]; }

/* A joined state's objects are in the order in which they are reached, so each has its source in time. */
static bool walk(entrance *e) {
  const state *from = e->c->state, *to = e->target;
  if (from->top != to->top || from->stack.count != to->stack.count) return false;
  e->sources = compiler_allocate(e->c, to->objects.count, sizeof *e->sources);
  e->taken = compiler_allocate(e->c, from->objects.count, sizeof *e->taken);
  for (int64_t slot = 0; slot < to->stack.count; slot++)
    if (!enter_value(e, from->stack.items[slot], to->stack.items[slot])) return false;
  for (int64_t k = 0; k < to->objects.count; k++)
    if (!enter_object(e, source_of(e, k), &to->objects.items[k])) return false;
  return true;
}

bool join_covers(compiler *c, const state *target, watermark own) {
  return walk(&(entrance){.c = c, .target = target, .own = own});
}

static bool needs_copy(entrance *e, int64_t k) {
  const object *from = source_of(e, k), *to = &e->target->objects.items[k];
  return to->listed && (!from->listed || from->list.storage != to->list.storage);
}

/* Lists that trade places go by way of a spare storage. */
static void copy_lists(entrance *e) {
  for (int64_t k = 0; k < e->target->objects.count; k++) {
    if (!needs_copy(e, k)) continue;
    int32_t storage = e->target->objects.items[k].list.storage;
    for (int64_t later = k + 1; later < e->target->objects.count; later++) {
      object *other = source_of(e, later);
      if (!other->listed || other->list.storage != storage) continue;
      int32_t spare = list_new_storage(e->c);
      list_write(e->c, other, spare);
      other->list.storage = spare;
    }
    list_write(e->c, source_of(e, k), storage);
  }
}

/* The moves happen at once, so a register that a later one reads is saved first. */
static void emit_moves(entrance *e) {
  compiler *c = e->c;
  move *moves = e->moves.items;
  compiler_spend(c, e->moves.count * e->moves.count / 64);
  for (int64_t k = 0; k < e->moves.count; k++) {
    int32_t saved = NO_REGISTER;
    for (int64_t later = k + 1; later < e->moves.count; later++) {
      if (moves[later].from != moves[k].to) continue;
      if (saved == NO_REGISTER) {
        saved = emit_register(c, c->registers.items[moves[k].to]);
        emit_assignment(c, GPUOPT_OP_MOVE, saved, moves[k].to, NO_REGISTER);
      }
      moves[later].from = saved;
    }
    int32_t offset = moves[k].offset ? emit_integer(c, integer_constant(moves[k].offset)) : NO_REGISTER;
    emit_assignment(c, moves[k].offset ? GPUOPT_OP_IADD : GPUOPT_OP_MOVE, moves[k].to, moves[k].from, offset);
  }
}

void join_enter(compiler *c, const state *target, watermark own) {
  entrance e = {.c = c, .target = target, .own = own, .emitting = true};
  if (!walk(&e)) compiler_obstruct(c, "its variables cannot be followed where two paths meet");
  copy_lists(&e);
  emit_moves(&e);
  emit_jump(c, target->block);
}
