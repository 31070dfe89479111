/* What each node does. */
#include "captured.h"
#include "flow.h"
#include "library.h"
#include "number.h"
#include "table.h"

static value operand(compiler *c, int code) {
  const frame *f = c->around.frame;
  return code < 0 ? f->prototype->constants.items[~code] : *flow_variable(c, f->base + code);
}

/* The number of values from `slot` on that the node takes. */
static int take_values(compiler *c, const node *n, int slot) {
  int top = c->state->top;
  c->state->top = 0;
  return n->count == OPEN_COUNT ? top - slot : n->count;
}

/* A cell, or an upvalue of a captured function. */
static value upvalue_place(compiler *c, int index) {
  value callee = c->state->stack.items[c->around.frame->callee];
  if (callee.kind == VALUE_CLOSURE) return object_of(c, callee)->entries.items[index].value;
  return (value){.kind = VALUE_UPVALUE, .id = callee.id, .i = integer_constant(index + 1)};
}

static value get_upvalue(compiler *c, int index) {
  value place = upvalue_place(c, index);
  return place.kind == VALUE_CELL ? object_get(object_of(c, place), false, 0) : captured_upvalue(c, place);
}

static void set_upvalue(compiler *c, int index, value v) {
  value place = upvalue_place(c, index);
  if (place.kind != VALUE_CELL)
    compiler_refuse(c, "it assigns to the captured variable '%s'", captured_upvalue_name(c, place));
  object_put(c, object_of(c, place), false, 0, v);
}

static value share_variable(compiler *c, int slot) {
  value *v = &c->state->stack.items[slot];
  if (v->kind == VALUE_CELL) return *v;
  value cell = object_new(c, VALUE_CELL);
  object_put(c, object_of(c, cell), false, 0, *v);
  return *v = cell;
}

static value make_closure(compiler *c, const prototype *p) {
  value closure = object_new(c, VALUE_CLOSURE);
  object_of(c, closure)->prototype = p;
  for (int k = 0; k < p->upvalue_count; k++) {
    upvalue_source source = p->upvalues[k];
    value place = source.in_register ? share_variable(c, c->around.frame->base + source.index)
                                     : upvalue_place(c, source.index);
    object_put(c, object_of(c, closure), false, k, place);
  }
  return closure;
}

static value arithmetic(compiler *c, int operation, value a, value b) {
  if (is_number(a) && is_number(b)) return number_arithmetic(c, operation, a, b);
  if (is_string(a) || is_string(b)) compiler_refuse(c, "it does arithmetic on a string");
  captured_reject(c, a, "does arithmetic on");
  return captured_reject(c, b, "does arithmetic on");
}

static truth equality(compiler *c, value a, value b) {
  if (a.kind == VALUE_BOOLEAN && b.kind == VALUE_BOOLEAN) return truth_select(c, a.b, b.b, truth_not(c, b.b));
  if (is_string(a) && is_string(b) && (a.kind == VALUE_TEXT || b.kind == VALUE_TEXT))
    compiler_obstruct(c, "it compares a string that it has built");
  if (is_table(a) && is_table(b) && (a.kind == VALUE_ROW || b.kind == VALUE_ROW))
    compiler_obstruct(c, "it compares tables that it looked up by a computed index");
  if (a.kind == b.kind && a.id == b.id) return ALWAYS;
  if ((is_table(a) && is_table(b)) || (a.kind >= VALUE_ARRAY && b.kind >= VALUE_ARRAY)) {
    captured_require_plain(c, a, "compares");
    captured_require_plain(c, b, "compares");
  }
  return NEVER;
}

/* Sends the current path on where the node's test holds, and `other` where it does not. */
static void branch(compiler *c, const node *n, int at, state *other, path_list *out) {
  flow_queue(c, out, n->sense ? n->target : at + 1, c->state);
  flow_queue(c, out, n->sense ? at + 1 : n->target, other);
}

static void branch_on(compiler *c, const node *n, int at, truth holds, path_list *out) {
  if (holds < 0)
    flow_queue(c, out, (holds == ALWAYS) == n->sense ? n->target : at + 1, c->state);
  else
    branch(c, n, at, state_split(c, holds), out);
}

static void compare(compiler *c, const node *n, int at, value a, value b, path_list *out) {
  if (is_number(a) && is_number(b)) {
    truth holds = number_compare(c, n->n, a, b);
    if (holds >= 0 && a.kind == VALUE_INTEGER && b.kind == VALUE_INTEGER)
      branch(c, n, at, flow_compare(c, n->n, a, b), out);
    else
      branch_on(c, n, at, holds, out);
  } else if (n->n == LUA_OPEQ) {
    branch_on(c, n, at, equality(c, a, b), out);
  } else {
    if (is_string(a) && is_string(b)) compiler_refuse(c, "it orders strings");
    captured_reject(c, a, "compares");
    captured_reject(c, b, "compares");
  }
}

/* Each path learns the boolean, so that `a and b or c` never joins `false` with a number. */
static void test(compiler *c, const node *n, int at, truth holds, path_list *out) {
  if (holds < 0) {
    branch_on(c, n, at, holds, out);
    return;
  }
  int slot = c->around.frame->base + n->b;
  *flow_variable(c, slot) = boolean_value(NEVER);
  state *other = state_split(c, holds);
  *flow_variable(c, slot) = boolean_value(ALWAYS);
  branch(c, n, at, other, out);
}

static void set_list(compiler *c, const node *n, int slot) {
  int count = take_values(c, n, slot + 1);
  for (int k = 1; k <= count; k++)
    table_set(c, NULL, c->state->stack.items[slot], whole_value(n->n + k), c->state->stack.items[slot + k]);
  state_resize(c, c->state, c->around.frame->base + c->around.frame->prototype->register_count);
}

static void leave_function(compiler *c, const node *n, int slot, path_list *out) {
  int count = take_values(c, n, slot), callee = c->around.frame->callee;
  for (int k = 0; k < count; k++) c->state->stack.items[callee + k] = *flow_variable(c, slot + k);
  c->state->top = callee + count;
  flow_queue(c, out, RETURNED, c->state);
}

static void push_varargs(compiler *c, const node *n, site *to) {
  const frame *f = c->around.frame;
  const value *varargs = flow_values(c, f->varargs, f->vararg_count);
  if (n->n == OPEN_COUNT) {
    to->wanted = OPEN_COUNT;
    flow_deliver(c, to, varargs, f->vararg_count);
    return;
  }
  for (int k = 0; k < n->n; k++)
    *flow_variable(c, to->slot + k) = k < f->vararg_count ? varargs[k] : nil_value();
  flow_queue(c, to->paths, to->next, c->state);
}

/* The nodes that only compute one value. */
static value compute(compiler *c, const node *n, const site *to, value b, value k) {
  switch (n->kind) {
  case NODE_GET_UPVALUE: return get_upvalue(c, n->n);
  case NODE_GET: return table_get(c, to, b, k);
  case NODE_NEW_TABLE: return object_new(c, VALUE_TABLE);
  case NODE_ARITHMETIC: return arithmetic(c, n->n, b, k);
  case NODE_NOT: return boolean_value(truth_not(c, truth_of(b)));
  case NODE_LENGTH: return table_length(c, b);
  case NODE_CONCATENATE: return library_concatenate(c, c->state->stack.items + to->slot, n->count);
  case NODE_CLOSURE: return make_closure(c, &c->around.frame->prototype->children[n->n]);
  default: return b;
  }
}

/* The nodes that have an effect and then go on to the next. False for others. */
static bool perform(compiler *c, const node *n, const site *to, value b, value k) {
  switch (n->kind) {
  case NODE_SET_UPVALUE: set_upvalue(c, n->n, b); return true;
  case NODE_SET: table_set(c, to, *flow_variable(c, to->slot), b, k); return true;
  case NODE_SET_LIST: set_list(c, n, to->slot); return true;
  case NODE_FOR_PREPARE: flow_for_prepare(c, to->slot); return true;
  case NODE_CLOSE:
    for (int slot = to->slot; slot < to->frame_end; slot++)
      c->state->stack.items[slot] = *flow_variable(c, slot);
    return true;
  case NODE_EACH:
  case NODE_TO_CLOSE:
    if (truth_of(b) != NEVER) compiler_refuse(c, "it has a variable that is to be closed");
    return true;
  default: return false;
  }
}

void flow_step(compiler *c, int at, path_list *out) {
  const frame *f = c->around.frame;
  const node *n = &f->prototype->nodes.items[at];
  site to = {f->base + n->a, ONE_REGISTER, at + 1, f->base + f->prototype->register_count, out, false};
  value b = operand(c, n->b), k = operand(c, n->c), *slots = c->state->stack.items + to.slot;
  switch (n->kind) {
  case NODE_VARARG: push_varargs(c, n, &to); break;
  case NODE_CALL:
    flow_prune(c, c->state, at);
    to.wanted = n->n;
    flow_call(c, &to, take_values(c, n, to.slot + 1));
    break;
  case NODE_RETURN: leave_function(c, n, to.slot, out); break;
  case NODE_COMPARE: compare(c, n, at, b, k, out); break;
  case NODE_TEST: test(c, n, at, truth_of(b), out); break;
  case NODE_FOR_TEST:
    flow_queue(c, out, n->target, flow_for_test(c, to.slot));
    c->state->stack.items[to.slot + 3] = c->state->stack.items[to.slot];
    flow_queue(c, out, at + 1, c->state);
    break;
  case NODE_FOR_STEP:
    slots[0] = number_arithmetic(c, LUA_OPADD, slots[0], slots[2]);
    flow_queue(c, out, n->target, c->state);
    break;
  case NODE_JUMP: flow_queue(c, out, n->target, c->state); break;
  default:
    if (perform(c, n, &to, b, k))
      flow_queue(c, out, at + 1, c->state);
    else
      flow_deliver_one(c, &to, compute(c, n, &to, b, k));
  }
}
