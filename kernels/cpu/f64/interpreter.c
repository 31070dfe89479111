/* Runs typed code on a batch of points. Whether a value is the same in all lanes is found as it runs. */
#include "interpreter_rows.h"

#include <string.h>

typedef struct party {
  int32_t block;
  lane_set lanes;
} party;

/* Steps are charged to single lanes only when the set that takes them changes. */
typedef struct step_counter {
  int64_t allowance; /* what every lane may still take */
  lane_set recent;
  int64_t recent_steps, steps[GPUOPT_BATCH];
} step_counter;

typedef struct machine {
  const gpuopt_interpretation *plan;
  const gpuopt_word *inputs;
  gpuopt_word *outputs, *rows;
  gpuopt_slot *slots;
  lane_set everyone, running;
  /* By falling block, after one that stands for none. */
  party waiting[GPUOPT_BATCH + 1], *next;
  step_counter counter;
  int64_t cost;
} machine;

enum { UNMERGED_ROW, STORED_ROW };

GPUOPT_INLINE gpuopt_word *row_at(const machine *m, int64_t index) { return m->rows + index * GPUOPT_BATCH; }

GPUOPT_INLINE gpuopt_slot copy(const machine *m, span lanes, gpuopt_slot value, gpuopt_word *target) {
  /* Inputs never change, so a slot may just point at them. */
  const bool is_input = (uintptr_t)value.row - (uintptr_t)m->inputs <
                        (uintptr_t)m->plan->inputs * GPUOPT_BATCH * sizeof(gpuopt_word);
  return !value.row || is_input ? value : copy_row(lanes, value, target);
}

GPUOPT_INLINE gpuopt_slot blend_truths(lane_set chosen, gpuopt_slot yes, gpuopt_slot no) {
  return truths((chosen & set_of(yes)) | (~chosen & set_of(no)));
}

static gpuopt_slot select_values(const machine *m, span lanes, const gpuopt_action *action,
                                 gpuopt_word *target) {
  const lane_set chosen = set_of(m->slots[action->a]) & lanes.active;
  const gpuopt_slot yes = m->slots[action->b], no = m->slots[action->c];
  if (action->type == GPUOPT_TYPE_BOOLEAN) return blend_truths(chosen, yes, no);
  if (!chosen || chosen == lanes.active) return copy(m, lanes, chosen ? yes : no, target);
  return blend_rows(lanes, chosen, yes, no, target);
}

GPUOPT_INLINE bool in_range(gpuopt_word index, int64_t length) {
  return (uint64_t)index.integer < (uint64_t)length;
}

/* Element i of lane l is words[i * stride + l * lane_stride]. */
GPUOPT_INLINE gpuopt_slot gather(span lanes, const gpuopt_word *indices, const gpuopt_word *words,
                                 int64_t length, int64_t stride, int64_t lane_stride, gpuopt_word *target) {
  FOR_EACH_LANE(lane, lanes.active) {
    const gpuopt_word index = indices[lane];
    target[lane] = in_range(index, length) ? words[index.integer * stride + (int64_t)lane * lane_stride]
                                           : (gpuopt_word){0};
  }
  return row(target);
}

GPUOPT_INLINE gpuopt_slot read_rows(span lanes, gpuopt_slot index, const gpuopt_word *rows, int64_t length,
                                    gpuopt_word *target) {
  if (index.row) return gather(lanes, index.row, rows, length, GPUOPT_BATCH, 1, target);
  return row(in_range(index.scalar, length) ? rows + index.scalar.integer * GPUOPT_BATCH : NULL);
}

GPUOPT_INLINE gpuopt_slot read_data(const machine *m, span lanes, gpuopt_slot index, gpuopt_word *target) {
  const gpuopt_interpretation *plan = m->plan;
  if (index.row) return gather(lanes, index.row, plan->data, plan->data_count, 1, 0, target);
  return scalar(in_range(index.scalar, plan->data_count) ? plan->data[index.scalar.integer]
                                                         : (gpuopt_word){0});
}

/* In memory a boolean is a word, like any value. */
GPUOPT_INLINE gpuopt_slot from_memory(span lanes, gpuopt_type type, gpuopt_slot value) {
  if (type != GPUOPT_TYPE_BOOLEAN) return value;
  return truths(~set_of(operate_IEQ(lanes, value, truths(0), NULL)));
}

static void write_rows(const machine *m, span lanes, const gpuopt_action *action, gpuopt_word *rows,
                       int64_t length) {
  const gpuopt_slot index = m->slots[action->a];
  gpuopt_slot value = m->slots[action->b];
  if (action->type == GPUOPT_TYPE_BOOLEAN)
    value = blend_rows(lanes, set_of(value), truths(1), truths(0), row_at(m, STORED_ROW));
  if (index.row) {
    FOR_EACH_LANE(lane, lanes.active)
    if (in_range(index.row[lane], length))
      rows[index.row[lane].integer * GPUOPT_BATCH + (int64_t)lane] = word_at(value, lane);
  } else if (in_range(index.scalar, length)) {
    gpuopt_word *target = rows + index.scalar.integer * GPUOPT_BATCH;
    if (lanes.active == m->everyone)
      copy_row(lanes, value, target);
    else
      blend_rows(lanes, lanes.active, value, row(target), target);
  }
}

/* The slot's value after only the active lanes have been assigned. */
static gpuopt_slot merge(const machine *m, span lanes, const gpuopt_action *action, gpuopt_slot value) {
  const gpuopt_slot old = m->slots[action->result];
  if (action->type == GPUOPT_TYPE_BOOLEAN) return blend_truths(lanes.active, value, old);
  if (!value.row && !old.row && value.scalar.integer == old.scalar.integer) return old;
  gpuopt_word *target = row_at(m, action->row);
  return blend_rows(old.row == target ? lanes : span_of(m->running), lanes.active, value, old, target);
}

// clang-format off
#define CASE(name, ...) case GPUOPT_OP_##name: return operate_##name(lanes, *a, *b, target);
#define PLAIN_CASE(name) CASE(name, )
#define PRODUCT_CASE(name) case GPUOPT_OP_##name: return operate_##name(lanes, *a, *b, slots[action->c], target);
// clang-format on

GPUOPT_INLINE gpuopt_slot perform(const machine *m, const gpuopt_slot *slots, span lanes,
                                  const gpuopt_action *action, gpuopt_word *target) {
  const gpuopt_slot *a = &slots[action->a], *b = &slots[action->b];
  switch (action->operation) {
    ROW_OPERATIONS(CASE, CASE, CASE, CASE, PLAIN_CASE)
    PRODUCT_CASE(PRODUCT_PLUS)
    PRODUCT_CASE(PRODUCT_MINUS)
    PRODUCT_CASE(MINUS_PRODUCT)
  case GPUOPT_OP_AND: return truths(set_of(*a) & set_of(*b));
  case GPUOPT_OP_OR: return truths(set_of(*a) | set_of(*b));
  case GPUOPT_OP_NOT: return truths(~set_of(*a));
  case GPUOPT_OP_MOVE: return copy(m, lanes, *a, target);
  case GPUOPT_OP_SELECT: return select_values(m, lanes, action, target);
  case GPUOPT_OP_INPUT: return read_rows(lanes, *a, m->inputs, m->plan->inputs, target);
  case GPUOPT_OP_DATA: return from_memory(lanes, action->type, read_data(m, lanes, *a, target));
  case GPUOPT_OP_LOAD: {
    const gpuopt_slot element = read_rows(lanes, *a, row_at(m, action->first), action->length, target);
    return copy(m, lanes, from_memory(lanes, action->type, element), target);
  }
  /* These two assign 0 to slot 0, which holds that already. */
  case GPUOPT_OP_STORE: write_rows(m, lanes, action, row_at(m, action->first), action->length); break;
  case GPUOPT_OP_OUTPUT: write_rows(m, lanes, action, m->outputs, m->plan->outputs); break;
  default: __builtin_unreachable();
  }
  return truths(0);
}

/* `waited_at` is the first block at which other lanes wait. */
GPUOPT_INLINE void run_block(const machine *m, span lanes, const gpuopt_block *block, int64_t waited_at) {
  gpuopt_slot *const slots = m->slots;
  const gpuopt_action *action = m->plan->actions + block->first;
  for (const gpuopt_action *end = action + block->count; action < end; action++) {
    const bool merges = waited_at <= action->needed_until;
    gpuopt_slot value = perform(m, slots, lanes, action, row_at(m, merges ? UNMERGED_ROW : action->row));
    if (__builtin_expect(merges, 0)) value = merge(m, lanes, action, value);
    slots[action->result].row = value.row;
    slots[action->result].scalar = value.scalar;
  }
}

static __attribute__((noinline)) void run_apart(machine *m, party now) {
  const gpuopt_block *block = &m->plan->blocks[now.block];
  run_block(m, span_of(now.lanes), block, m->next->block);
  m->cost += block->count + 1;
}

static void wait_at(machine *m, int32_t block, lane_set lanes) {
  party *place = m->next;
  while (place->block < block) place--;
  if (place->block == block) {
    place->lanes |= lanes;
    return;
  }
  party moved = {block, lanes};
  for (m->next++; ++place <= m->next;) {
    const party displaced = *place;
    *place = moved;
    moved = displaced;
  }
}

static void settle_steps(step_counter *counter) {
  FOR_EACH_LANE(lane, counter->recent) counter->steps[lane] += counter->recent_steps;
  counter->recent_steps = 0;
}

/* False once a lane has taken too many. */
GPUOPT_INLINE bool take_step(machine *m, lane_set lanes) {
  step_counter *counter = &m->counter;
  if (lanes != counter->recent) settle_steps(counter);
  counter->recent = lanes;
  counter->recent_steps++;
  if (--counter->allowance >= 0) return true;
  settle_steps(counter);
  int64_t most = 0;
  FOR_EACH_LANE(lane, m->running) most = counter->steps[lane] > most ? counter->steps[lane] : most;
  counter->allowance = m->plan->max_steps - most;
  return counter->allowance >= 0;
}

/* The usual case of a full batch, for as long as it stays together. Gives the last block that has run. */
static __attribute__((noinline)) int32_t run_together(machine *m, int32_t at) {
  const span lanes = span_of(~(lane_set)0);
  for (;;) {
    const gpuopt_block *block = &m->plan->blocks[at];
    run_block(m, lanes, block, INT64_MAX);
    m->cost += block->count + 1;
    const lane_set taken = set_of(m->slots[block->condition]);
    const int32_t next = block->next[block->exit == GPUOPT_EXIT_BRANCH && !taken];
    if (next < 0 || (taken && taken != lanes.active)) return at;
    if (next <= at) {
      if (m->counter.allowance == 0) return at;
      take_step(m, lanes.active);
    }
    at = next;
  }
}

static void finish(machine *m, lane_set lanes, gpuopt_outcome outcome, uint8_t *outcomes) {
  if (outcome != GPUOPT_RETURNED) FOR_EACH_LANE(lane, lanes) outcomes[lane] = (uint8_t)outcome;
  m->running &= ~lanes;
}

/* Sends the lanes on from a jump or a branch, and gives those that run next, or none if one is endless. */
GPUOPT_INLINE party leave(machine *m, party now, const gpuopt_block *block) {
  const lane_set taken =
      block->exit == GPUOPT_EXIT_JUMP ? now.lanes : now.lanes & set_of(m->slots[block->condition]);
  party first = {block->next[0], now.lanes};
  if (!taken)
    first.block = block->next[1];
  else if (taken != now.lanes) {
    const int later = block->next[1] > block->next[0];
    first = (party){block->next[!later], later ? taken : now.lanes & ~taken};
    if (block->next[later] <= now.block && !take_step(m, now.lanes & ~first.lanes)) return (party){0};
    wait_at(m, block->next[later], now.lanes & ~first.lanes);
  }
  if (first.block <= now.block && !take_step(m, first.lanes)) return (party){0};
  if (first.block < m->next->block) return first;
  wait_at(m, first.block, first.lanes);
  return *m->next--;
}

static int64_t run(const gpuopt_interpretation *plan, void *workspace, int count, const double *inputs,
                   double *outputs, uint8_t *outcomes) {
  machine m;
  m.plan = plan;
  m.inputs = (const gpuopt_word *)inputs;
  m.outputs = (gpuopt_word *)outputs;
  m.rows = workspace;
  m.slots = memcpy(row_at(&m, plan->row_count), plan->slots, (size_t)plan->slot_count * sizeof *m.slots);
  m.everyone = m.running = ~(lane_set)0 >> (GPUOPT_BATCH - count);
  m.next = m.waiting;
  *m.next = (party){INT32_MAX, 0};
  m.counter = (step_counter){.allowance = plan->max_steps};
  memset(outcomes, GPUOPT_RETURNED, (size_t)count);
  m.cost = 0;

  for (party now = {0, m.everyone}; now.lanes;) {
    if (now.lanes == ~(lane_set)0)
      now.block = run_together(&m, now.block);
    else
      run_apart(&m, now);
    const gpuopt_block *block = &plan->blocks[now.block];
    if (block->exit == GPUOPT_EXIT_JUMP || block->exit == GPUOPT_EXIT_BRANCH) {
      now = leave(&m, now, block);
      continue;
    }
    finish(&m, now.lanes, block->exit == GPUOPT_EXIT_RETURN ? GPUOPT_RETURNED : GPUOPT_GAVE_UP, outcomes);
    if (!m.running) break;
    now = *m.next--;
  }
  finish(&m, m.running, GPUOPT_ENDLESS, outcomes);
  return m.cost;
}

GPUOPT_TABLE gpuopt_interpreter_kernels GPUOPT_VARIANT(gpuopt_interpreter_table) = {run};
