#include "flow.h"

#include "captured.h"
#include "join.h"
#include "library.h"
#include "number.h"

#include <string.h>

#define MAX_VERSIONS 64
#define MAX_DEPTH 100 /* of calls and loops together */

void flow_queue(compiler *c, path_list *paths, int at, state *s) {
  if (s && !s->dead) VECTOR_PUSH(c, *paths, (path){at, s});
}

value *flow_values(compiler *c, int slot, int count) {
  value *copy = compiler_allocate(c, count, sizeof *copy);
  return count > 0 ? memcpy(copy, c->state->stack.items + slot, count * sizeof *copy) : copy;
}

value *flow_variable(compiler *c, int slot) {
  value *v = &c->state->stack.items[slot];
  return v->kind == VALUE_CELL ? &object_of(c, *v)->entries.items[0].value : v;
}

void flow_deliver(compiler *c, const site *to, const value *results, int count) {
  state *s = c->state;
  if (to->wanted == ONE_REGISTER) {
    *flow_variable(c, to->slot) = results[0];
  } else {
    int kept = to->wanted == OPEN_COUNT ? count : (int)smaller(count, to->wanted);
    state_resize(c, s, to->slot);
    state_resize(c, s, larger(to->frame_end, to->slot + kept));
    for (int k = 0; k < kept; k++) s->stack.items[to->slot + k] = results[k];
    s->top = to->wanted == OPEN_COUNT ? to->slot + count : 0;
  }
  flow_queue(c, to->paths, to->next, s);
}

void flow_deliver_one(compiler *c, const site *to, value result) {
  if (to->keyed && result.kind != VALUE_NIL)
    flow_deliver(c, to, (value[]){c->state->stack.items[to->slot], result}, 2);
  else
    flow_deliver(c, to, &result, 1);
}

site flow_keyed(compiler *c, const site *to, value key) {
  site keyed = *to;
  keyed.keyed = true;
  c->state->stack.items[to->slot] = key;
  return keyed;
}

void flow_deliver_nil(compiler *c, const site *to, state *other) {
  if (!to || !other) return;
  state *current = c->state;
  c->state = other;
  flow_deliver_one(c, to, nil_value());
  c->state = current;
}

state *flow_compare(compiler *c, int operation, value a, value b) {
  truth holds = number_compare(c, operation, a, b);
  if (holds == ALWAYS) return NULL;
  state *other = state_split(c, holds);
  if (holds == NEVER || a.kind != VALUE_INTEGER || b.kind != VALUE_INTEGER) return other;
  integer x = a.i, y = b.i;
  integer_assume_order(c->state, &x, &y, operation == LUA_OPLT);
  if (operation == LUA_OPEQ)
    integer_assume_order(c->state, &y, &x, 0);
  else
    integer_assume_order(other, &b.i, &a.i, operation == LUA_OPLE);
  return other;
}

void flow_prune(compiler *c, state *s, int at) {
  const frame *f = c->around.frame;
  const register_set *live = &f->prototype->nodes.items[at].live;
  for (int64_t slot = f->base; slot < s->stack.count; slot++)
    if (!register_in(live, slot - f->base) && s->stack.items[slot].kind != VALUE_CELL)
      s->stack.items[slot] = nil_value();
}

static bool merge(compiler *c, state **kept, state *arriving) {
  watermark own = join_watermark(c);
  state *joined = join_states(c, *kept, arriving, own, NULL);
  if (!joined) return false;
  joined->block = emit_block(c);
  c->state = *kept;
  join_enter(c, joined, own);
  c->state = arriving;
  join_enter(c, joined, own);
  *kept = joined;
  return true;
}

path_list flow_gather(compiler *c, path_list *paths, int at) {
  path_list here = {0};
  int64_t waiting = 0;
  for (int64_t k = 0; k < paths->count; k++) {
    path p = paths->items[k];
    if (p.at != at) {
      paths->items[waiting++] = p;
      continue;
    }
    flow_prune(c, p.state, at);
    int64_t version = 0;
    while (version < here.count && !merge(c, &here.items[version].state, p.state)) version++;
    if (version == MAX_VERSIONS)
      compiler_obstruct(c, "its variables hold too many combinations of tables, functions, strings and nil");
    if (version == here.count) VECTOR_PUSH(c, here, p);
  }
  paths->count = waiting;
  return here;
}

static void descend(compiler *c) {
  if (++c->around.depth > MAX_DEPTH)
    compiler_refuse(c, "calls and loops nest more than %d deep, as recursion on the inputs does", MAX_DEPTH);
}

static void advance(compiler *c, path p, bool in_own_loop, path_list *out) {
  c->around.frame->at = p.at;
  c->state = p.state;
  if (in_own_loop || c->around.frame->prototype->nodes.items[p.at].loop_end < 0) {
    flow_step(c, p.at, out);
    return;
  }
  descend(c);
  flow_loop(c, p.at, p.state, out);
  c->around.depth--;
}

/* The earliest node goes first, so that paths which can meet do. */
void flow_run(compiler *c, int first, int last, bool turn, state *start, path_list *out) {
  path_list paths = {0};
  advance(c, (path){first, start}, turn, &paths);
  for (;;) {
    int64_t inside = 0;
    int at = RETURNED;
    compiler_spend(c, 1 + paths.count);
    for (int64_t k = 0; k < paths.count; k++) {
      path p = paths.items[k];
      if (p.at < first + turn || p.at > last) {
        VECTOR_PUSH(c, *out, p);
      } else {
        paths.items[inside++] = p;
        at = (int)smaller(at, p.at);
      }
    }
    paths.count = inside;
    if (inside == 0) return;
    if (inside == 1) {
      advance(c, paths.items[--paths.count], false, &paths);
      continue;
    }
    path_list here = flow_gather(c, &paths, at);
    for (int64_t k = 0; k < here.count; k++) advance(c, here.items[k], false, &paths);
  }
}

/* A variadic function's arguments stay where they are, below its registers. */
static frame enter_frame(compiler *c, const prototype *p, int callee, int count) {
  state *s = c->state;
  int named = (int)smaller(count, p->parameter_count);
  frame f = {c->around.frame, p, callee, callee + 1, callee + 1 + named, 0, 0};
  if (p->variadic) {
    f.vararg_count = count - named;
    f.base += count;
  }
  state_resize(c, s, p->variadic ? f.base : f.base + named);
  state_resize(c, s, f.base + p->register_count);
  for (int k = 0; p->variadic && k < named; k++) {
    s->stack.items[f.base + k] = s->stack.items[callee + 1 + k];
    s->stack.items[callee + 1 + k] = nil_value();
  }
  s->top = 0;
  return f;
}

static void call_inline(compiler *c, const site *to, const prototype *p, int count) {
  surroundings outside = c->around;
  descend(c);
  frame f = enter_frame(c, p, to->slot, count);
  c->around.frame = &f;
  path_list returns = {0};
  flow_run(c, 0, (int)p->nodes.count - 1, false, c->state, &returns);
  c->around = outside;
  for (int64_t k = 0; k < returns.count; k++) {
    c->state = returns.items[k].state;
    int results = c->state->top - to->slot;
    flow_deliver(c, to, flow_values(c, to->slot, results), results);
  }
}

/* Whether this call only prepares an argument of error(), in which case it does not matter what it is. */
static bool feeds_error(compiler *c, int slot) {
  const frame *f = c->around.frame;
  for (int below = f ? f->base : slot; below < slot; below++)
    if (library_is_error(c->state->stack.items[below])) return true;
  return false;
}

void flow_call(compiler *c, const site *to, int count) {
  value callee = c->state->stack.items[to->slot];
  if (feeds_error(c, to->slot)) {
    state_give_up(c);
  } else if (callee.kind == VALUE_CLOSURE) {
    call_inline(c, to, object_of(c, callee)->prototype, count);
  } else if (callee.kind == VALUE_FUNCTION) {
    call_inline(c, to, bytecode_load(c, callee.id), count);
  } else if (callee.kind == VALUE_BUILTIN) {
    library_call(c, to, callee.id, flow_values(c, to->slot + 1, count), count);
  } else {
    captured_reject(c, callee, "calls");
  }
}
