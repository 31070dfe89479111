/* Loops. A short one is unrolled. Any other stays a loop, with a joined state for each version of its head;
 * if that is obstructed, it is unrolled after all. */
#include "flow.h"
#include "join.h"
#include "library.h"
#include "number.h"
#include "table.h"

#include <math.h>
#include <string.h>

#define SHORT_TURNS 16
#define SHORT_INSTRUCTIONS 400
#define UNROLLABLE_TURNS 256
#define MAX_UNROLLED_TURNS 20000
#define MAX_BLIND_TURNS 1024 /* unrolled without knowing when they end */
#define GUESSED_TURNS 256
#define MAX_HEADS 12
#define MAX_PASSES 60
#define MAX_BOUND ((int64_t)1 << 61) /* keeps a counter from wrapping around */

static value *slots_at(compiler *c, int slot) { return c->state->stack.items + slot; }

static integer require_bounded(compiler *c, integer i) {
  return integer_require(c, i, integer_constant(-MAX_BOUND), integer_constant(MAX_BOUND));
}

/* No point takes enough small steps to tell a huge limit from MAX_BOUND. */
static integer integer_limit(compiler *c, value limit, integer start, integer step) {
  bool known = limit.kind == VALUE_INTEGER ? integer_is_known(limit.i) : limit.f.reg == NO_REGISTER;
  double size = limit.kind == VALUE_INTEGER ? (double)limit.i.offset : limit.f.known;
  if (known && size > (double)MAX_BOUND && step.low > 0 && step.high < 1024 && start.high < MAX_BOUND / 2)
    return integer_constant(MAX_BOUND);
  if (limit.kind == VALUE_INTEGER) return require_bounded(c, limit.i);
  truth rising = integer_compare(c, GPUOPT_OP_ILT, integer_constant(0), step);
  integer below = number_round(c, GPUOPT_OP_FLOOR, limit);
  return rising == ALWAYS ? below : integer_select(c, rising, below, number_round(c, GPUOPT_OP_CEIL, limit));
}

static void prepare_floats(compiler *c, value *slots) {
  for (int k = 0; k < 3; k++) {
    real f = number_real(c, slots[k]);
    bool known = f.reg == NO_REGISTER;
    state_require(c, !known ? real_compare(c, GPUOPT_OP_EQ, f, f) : isnan(f.known) ? NEVER : ALWAYS);
    slots[k] = float_value(f);
  }
  state_require(c, truth_not(c, real_compare(c, GPUOPT_OP_EQ, slots[2].f, real_constant(0))));
}

void flow_for_prepare(compiler *c, int slot) {
  value *slots = slots_at(c, slot), start = slots[0], limit = slots[1], step = slots[2];
  if (!is_number(start) || !is_number(limit) || !is_number(step)) {
    state_give_up(c);
  } else if (start.kind == VALUE_FLOAT || step.kind == VALUE_FLOAT) {
    prepare_floats(c, slots);
  } else if (start.kind == VALUE_NUMBER || step.kind == VALUE_NUMBER) {
    compiler_obstruct(c, "this loop's start or step may be an integer or a float");
  } else {
    start.i = require_bounded(c, start.i);
    step.i = require_bounded(c, step.i);
    state_require(c, truth_not(c, integer_compare(c, GPUOPT_OP_IEQ, step.i, integer_constant(0))));
    slots[1] = integer_value(integer_limit(c, limit, start.i, step.i));
  }
}

state *flow_for_test(compiler *c, int slot) {
  const value *slots = slots_at(c, slot);
  value counter = slots[0], limit = slots[1], step = slots[2];
  truth rising = number_compare(c, LUA_OPLT, whole_value(0), step);
  if (step.kind == VALUE_FLOAT && step.f.reg == NO_REGISTER) rising = step.f.known > 0 ? ALWAYS : NEVER;
  if (rising == ALWAYS) return flow_compare(c, LUA_OPLE, counter, limit);
  if (rising == NEVER) return flow_compare(c, LUA_OPLE, limit, counter);
  truth up = number_compare(c, LUA_OPLE, counter, limit);
  return state_split(c, truth_select(c, rising, up, number_compare(c, LUA_OPLE, limit, counter)));
}

typedef struct head {
  state *state;
  bool reached, compiled; /* in this pass */
} head;

typedef struct loop {
  int at, end;
  int64_t turns; /* -1 if unknown */
  int64_t guessed_turns;
  loop_hint hint;
  state *start;
  watermark own;
  head heads[MAX_HEADS];
  int head_count;
  path_list exits;
} loop;

static void plan_numeric(loop *l, int slot, const value *slots) {
  integer start = slots[0].i, limit = slots[1].i, step = slots[2].i;
  if (slots[0].kind != VALUE_INTEGER || (step.low <= 0 && step.high >= 0)) return;
  bool rising = step.low > 0;
  int64_t span = rising ? limit.high - start.low : start.high - limit.low;
  l->guessed_turns = span < 0 ? 0 : span / (rising ? step.low : -step.high) + 1;
  if (integer_is_known(start) && integer_is_known(limit) && integer_is_known(step))
    l->turns = l->guessed_turns;
  l->hint =
      (loop_hint){slot, rising ? start.low : smaller(start.low, limit.low + step.low),
                  rising ? larger(start.high, limit.high + step.high) : start.high, .offset = start.low > 0};
}

static void plan(compiler *c, loop *l) {
  const node *n = &c->around.frame->prototype->nodes.items[l->at];
  int slot = c->around.frame->base + n->a;
  const value *slots = slots_at(c, slot);
  if (n->kind == NODE_FOR_TEST) plan_numeric(l, slot, slots);
  if (n->kind != NODE_EACH || slots[0].kind != VALUE_BUILTIN) return;
  integer size = table_size(c, slots[1]);
  if (size.high < 0) return;
  l->guessed_turns = size.high;
  if (size.low == size.high) l->turns = size.high;
  l->hint = (loop_hint){.slot = slot + 2, .high = size.high};
}

/* Compiles one turn. Gives the paths that come back. */
static path_list run_turn(compiler *c, loop *l, state *s) {
  path_list leaving = {0}, back = {0};
  flow_run(c, l->at, l->end, true, s, &leaving);
  for (int64_t k = 0; k < leaving.count; k++) {
    path p = leaving.items[k];
    if (p.at == l->at) flow_prune(c, p.state, p.at);
    flow_queue(c, p.at == l->at ? &back : &l->exits, p.at, p.state);
  }
  return back;
}

static bool enter_head(compiler *c, loop *l, head *h) {
  if (!join_covers(c, h->state, l->own)) return false;
  if (!h->reached) h->state->block = emit_block(c);
  h->reached = true;
  join_enter(c, h->state, l->own);
  return true;
}

/* Sends a path to a head. False if a head had to be widened for it, which spoils this pass. */
static bool arrive(compiler *c, loop *l, state *s) {
  c->state = s;
  for (int k = 0; k < l->head_count; k++)
    if (enter_head(c, l, &l->heads[k])) return true;
  /* Otherwise a variable that follows the counter, such as the previous row, would make a head each turn. */
  l->hint.eager = l->head_count >= 2;
  for (int k = 0; k < l->head_count; k++) {
    state *widened = join_states(c, l->heads[k].state, s, l->own, &l->hint);
    if (!widened) continue;
    l->heads[k].state = widened;
    return false;
  }
  if (l->head_count == MAX_HEADS)
    compiler_obstruct(c, "this loop builds a table that is not a list of numbers filled in order");
  l->heads[l->head_count] = (head){.state = join_states(c, s, s, l->own, &l->hint)};
  return enter_head(c, l, &l->heads[l->head_count++]);
}

static bool compile_head(compiler *c, loop *l, head *h) {
  h->compiled = true;
  state *s = state_copy(c, h->state);
  /* Whatever moves in step with the counter has its range. */
  const value *counter = l->hint.slot >= 0 ? &s->stack.items[l->hint.slot] : NULL;
  if (counter && counter->kind == VALUE_INTEGER) state_narrow(s, counter->i, INT64_MIN, INT64_MAX);
  path_list back = run_turn(c, l, s);
  c->around.frame->at = l->at;
  bool settled = true;
  for (int64_t k = 0; k < back.count; k++) settled &= arrive(c, l, back.items[k].state);
  return settled;
}

static bool run_pass(compiler *c, loop *l) {
  for (int k = 0; k < l->head_count; k++) l->heads[k].reached = l->heads[k].compiled = false;
  if (!arrive(c, l, state_copy(c, l->start))) return false;
  for (int k = 0; k < l->head_count; k++) {
    if (!l->heads[k].reached || l->heads[k].compiled) continue;
    if (!compile_head(c, l, &l->heads[k])) return false;
    k = -1;
  }
  return true;
}

static void roll(compiler *c, void *argument) {
  loop *l = argument;
  code_mark mark = emit_mark(c, l->start);
  l->own = join_watermark(c);
  c->around.unrollable |= l->turns >= 0 && l->turns <= UNROLLABLE_TURNS;
  c->around.turns = smaller(c->around.turns * smaller(l->guessed_turns, 1 << 20), 1 << 20);
  for (int pass = 0; !run_pass(c, l); pass++) {
    if (pass == MAX_PASSES) compiler_obstruct(c, "the types of this loop's variables do not settle");
    emit_undo(c, mark);
    l->exits.count = 0;
  }
}

static void unroll(compiler *c, loop *l, path_list waiting) {
  for (int64_t turn = 0; waiting.count > 0; turn++) {
    c->around.frame->at = l->at;
    if (turn > larger(l->turns + 1, MAX_BLIND_TURNS)) {
      compiler_obstruct(c, "this loop changes its tables too freely to stay a loop, and has no known end");
    }
    path_list versions = flow_gather(c, &waiting, l->at);
    for (int64_t k = 0; k < versions.count; k++) {
      path_list back = run_turn(c, l, versions.items[k].state);
      for (int64_t b = 0; b < back.count; b++) VECTOR_PUSH(c, waiting, back.items[b]);
    }
  }
}

/* The first turn tells how long the unrolled code would be. */
static bool unroll_if_short(compiler *c, loop *l) {
  if (l->turns < 0 || l->turns > SHORT_TURNS) return false;
  code_mark mark = emit_mark(c, l->start);
  path_list back = run_turn(c, l, state_copy(c, l->start));
  if ((c->body.count - mark.instructions) * (l->turns - 1) <= SHORT_INSTRUCTIONS) {
    unroll(c, l, back);
    return true;
  }
  emit_undo(c, mark);
  l->exits.count = 0;
  return false;
}

static void roll_or_unroll(compiler *c, loop *l) {
  code_mark mark = emit_mark(c, l->start);
  bool outermost = !c->obstacle[0], rolled = compiler_try(c, roll, l);
  if (rolled) return;
  if (!c->obstructed || l->turns > MAX_UNROLLED_TURNS) longjmp(*c->handler, 1);
  emit_undo(c, mark);
  l->exits.count = 0;
  if (outermost) memcpy(c->obstacle, c->message, sizeof c->obstacle);
  path_list waiting = {0};
  flow_queue(c, &waiting, l->at, l->start);
  unroll(c, l, waiting);
  if (outermost) c->obstacle[0] = '\0';
}

void flow_loop(compiler *c, int at, state *start, path_list *out) {
  loop l = {at,
            c->around.frame->prototype->nodes.items[at].loop_end,
            -1,
            GUESSED_TURNS,
            .hint.slot = -1,
            .start = start};
  flow_prune(c, start, at);
  plan(c, &l);
  if (!unroll_if_short(c, &l)) roll_or_unroll(c, &l);
  for (int64_t k = 0; k < l.exits.count; k++) VECTOR_PUSH(c, *out, l.exits.items[k]);
}
