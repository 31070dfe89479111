/* The interpreter's form of the code: how long each register lives, and the slot that it gets.
 *
 * A place is an instruction or a block's exit, counted in the order of the code.
 */
#include "core/memory.h"
#include "expr/program_draft.h"

/* Blocks visited for all registers together, after which the others are taken to live everywhere. */
#define MAX_VISITS 50000000

typedef struct planner {
  const gpuopt_draft *draft;
  gpuopt_predecessors edges;
  int64_t visits;
  /* By register. */
  int32_t *begin, *end;  /* places */
  int32_t *needed_until; /* the last block that it is alive on entry to, or 0 */
  int32_t *slots;        /* 0 while it has none */
  int32_t *mentions;     /* heads of chains of the next two, counting from 1 */
  /* A block that assigns a register, or (as its complement) one that reads it before doing so. */
  int32_t *mentioned_in, *next_mention, mention_count;
  /* By block. The first two hold a register, counting from 1. */
  int32_t *assigns, *alive, *pending;
} planner;

static int32_t entry_place(const gpuopt_draft *draft, int32_t b) { return draft->blocks[b].first + b; }
static int32_t exit_place(const gpuopt_draft *draft, int32_t b) {
  return entry_place(draft, b) + draft->blocks[b].count;
}

static void cover(planner *p, int32_t reg, int32_t place) {
  if (place < p->begin[reg]) p->begin[reg] = place;
  if (place > p->end[reg]) p->end[reg] = place;
}

static void mention(planner *p, int32_t reg, int32_t b, int32_t place, bool assigns) {
  if (reg < 0 || p->slots[reg]) return;
  cover(p, reg, place);
  const int32_t last = p->mentions[reg], entry = assigns ? b : ~b;
  if (last && (p->mentioned_in[last - 1] == b || p->mentioned_in[last - 1] == entry)) return;
  p->mentioned_in[p->mention_count] = entry;
  p->next_mention[p->mention_count] = last;
  p->mentions[reg] = ++p->mention_count;
}

static void gather_mentions(planner *p) {
  const gpuopt_draft *draft = p->draft;
  for (int32_t r = 0; r < draft->register_count; r++) p->begin[r] = INT32_MAX;
  for (int32_t b = 0; b < draft->block_count; b++) {
    const gpuopt_block *block = &draft->blocks[b];
    for (int32_t i = block->first; i < block->first + block->count; i++) {
      for (int k = 0; k < 3; k++) mention(p, *gpuopt_operand_of(&draft->instructions[i], k), b, i + b, false);
      mention(p, draft->instructions[i].result, b, i + b, true);
    }
    mention(p, block->condition, b, exit_place(draft, b), false);
  }
}

/* Walks back from the reads to the assignments. Gives the last block that the register is alive in. */
static int32_t trace_life(planner *p, int32_t reg) {
  int32_t depth = 0, last = 0;
  for (int32_t at = p->mentions[reg]; at; at = p->next_mention[at - 1]) {
    const int32_t entry = p->mentioned_in[at - 1], b = entry >= 0 ? entry : ~entry;
    (entry >= 0 ? p->assigns : p->alive)[b] = reg + 1;
    if (entry < 0) p->pending[depth++] = b;
    if (b > last) last = b;
  }
  if (depth > 0 && p->visits > MAX_VISITS) {
    p->needed_until[reg] = p->draft->block_count;
    cover(p, reg, 0);
    cover(p, reg, exit_place(p->draft, p->draft->block_count - 1));
    return 0;
  }
  while (depth > 0) {
    const int32_t b = p->pending[--depth];
    cover(p, reg, entry_place(p->draft, b));
    if (b > p->needed_until[reg]) p->needed_until[reg] = b;
    for (int32_t e = p->edges.starts[b]; e < p->edges.starts[b + 1]; e++, p->visits++) {
      const int32_t from = p->edges.sources[e];
      cover(p, reg, exit_place(p->draft, from));
      if (from > last) last = from;
      if (p->assigns[from] == reg + 1 || p->alive[from] == reg + 1) continue;
      p->alive[from] = reg + 1;
      p->pending[depth++] = from;
    }
  }
  return last;
}

/* Lanes that have left a loop keep tfreed values while others go round it again. */
static void cover_loops(planner *p, int32_t reg, int32_t last) {
  if (p->needed_until[reg] == 0) return;
  for (int32_t b = last; b > 0 && exit_place(p->draft, b) >= p->begin[reg]; b--, p->visits++) {
    if (exit_place(p->draft, b) > p->end[reg]) continue;
    const gpuopt_block *block = &p->draft->blocks[b];
    for (int k = 0; k < gpuopt_block_successors(block); k++)
      if (block->next[k] <= b) cover(p, reg, entry_place(p->draft, block->next[k]));
  }
}

/* Linear scan. The slot freed last is taken first, as it is the likeliest to be in the cache. A slot keeps
 * its type, since idle lanes compute too, and slowly on floats that are leftover integers. */
static int32_t share_slots(planner *p, int32_t slot_count, int32_t *scratch) {
  const int32_t registers = p->draft->register_count;
  const int32_t places = p->draft->instruction_count + p->draft->block_count;
  int32_t *born = gpuopt_draft_list(&scratch, places), *next_born = gpuopt_draft_list(&scratch, registers);
  int32_t *dead = gpuopt_draft_list(&scratch, places), *next_dead = gpuopt_draft_list(&scratch, registers);
  int32_t idle[GPUOPT_TYPE_BOOLEAN + 1] = {0}; /* by type, chains of dead registers through `next_born` */
  for (int32_t r = 0; r < registers; r++) {
    if (p->slots[r]) continue;
    next_born[r] = born[p->begin[r]];
    next_dead[r] = dead[p->end[r]];
    born[p->begin[r]] = dead[p->end[r]] = r + 1;
  }
  for (int32_t place = 0; place < places; place++) {
    for (int32_t r = born[place]; r; r = next_born[r - 1]) {
      int32_t *freed = &idle[p->draft->registers[r - 1]];
      p->slots[r - 1] = *freed ? p->slots[*freed - 1] : slot_count++;
      if (*freed) *freed = next_born[*freed - 1];
    }
    for (int32_t r = dead[place]; r; r = next_dead[r - 1]) {
      next_born[r - 1] = idle[p->draft->registers[r - 1]];
      idle[p->draft->registers[r - 1]] = r;
    }
  }
  return slot_count;
}

static gpuopt_slot constant_slot(const gpuopt_draft *draft, const gpuopt_instruction *it) {
  gpuopt_slot slot = {NULL, it->immediate};
  if (draft->registers[it->result] == GPUOPT_TYPE_BOOLEAN) slot.scalar.integer = -slot.scalar.integer;
  return slot;
}

static planner new_planner(const gpuopt_draft *draft, int32_t **scratch) {
  planner p = {.draft = draft, .edges = gpuopt_draft_predecessors(draft, scratch)};
  int32_t **by_register[] = {&p.begin, &p.end, &p.needed_until, &p.slots, &p.mentions};
  for (int k = 0; k < 5; k++) *by_register[k] = gpuopt_draft_list(scratch, draft->register_count);
  p.mentioned_in = gpuopt_draft_list(scratch, 4 * draft->instruction_count + draft->block_count);
  p.next_mention = gpuopt_draft_list(scratch, 4 * draft->instruction_count + draft->block_count);
  p.assigns = gpuopt_draft_list(scratch, draft->block_count);
  p.alive = gpuopt_draft_list(scratch, draft->block_count);
  p.pending = gpuopt_draft_list(scratch, draft->block_count);
  return p;
}

static int32_t slot_of(const planner *p, int32_t reg) { return reg < 0 ? 0 : p->slots[reg]; }

static gpuopt_action action_of(const planner *p, const gpuopt_instruction *it, const int32_t *array_rows) {
  gpuopt_action action = {.operation = it->operation,
                          .type = p->draft->registers[it->result >= 0 ? it->result : it->b],
                          .result = slot_of(p, it->result),
                          .a = slot_of(p, it->a),
                          .b = slot_of(p, it->b),
                          .c = slot_of(p, it->c),
                          .needed_until = it->result >= 0 ? p->needed_until[it->result] : 0};
  if (it->operation == GPUOPT_OP_LOAD || it->operation == GPUOPT_OP_STORE) {
    action.first = array_rows[it->immediate.integer];
    action.length = array_rows[it->immediate.integer + 1] - action.first;
  }
  return action;
}

/* Whether instruction i of block b is a sum or difference that alone reads the product just before it. */
static bool takes_product(const planner *p, int32_t b, int32_t i) {
  if (i == p->draft->blocks[b].first) return false;
  const gpuopt_instruction *sum = &p->draft->instructions[i], *product = sum - 1;
  if (product->operation != GPUOPT_OP_MUL) return false;
  if (sum->operation != GPUOPT_OP_ADD && sum->operation != GPUOPT_OP_SUB) return false;
  const int32_t reg = product->result;
  return (sum->a == reg) != (sum->b == reg) && p->begin[reg] == i + b - 1 && p->end[reg] == i + b;
}

static gpuopt_action fuse(gpuopt_action product, gpuopt_action sum) {
  const bool first = sum.a == product.result;
  if (sum.operation == GPUOPT_OP_ADD)
    sum.operation = GPUOPT_OP_PRODUCT_PLUS;
  else
    sum.operation = first ? GPUOPT_OP_PRODUCT_MINUS : GPUOPT_OP_MINUS_PRODUCT;
  sum.c = first ? sum.b : sum.a;
  sum.a = product.a;
  sum.b = product.b;
  return sum;
}

/* The nth constant of the code is in slot n, and is copied from there unless that is its register's slot. */
static void translate(const planner *p, const int32_t *array_rows, gpuopt_interpretation *plan) {
  const gpuopt_draft *draft = p->draft;
  int32_t count = 0, constant = 0;
  for (int32_t b = 0; b < draft->block_count; b++) {
    gpuopt_block block = draft->blocks[b];
    const int32_t first = count;
    for (int32_t i = block.first; i < block.first + block.count; i++) {
      gpuopt_action action = action_of(p, &draft->instructions[i], array_rows);
      if (action.operation == GPUOPT_OP_CONSTANT) {
        plan->slots[++constant] = constant_slot(draft, &draft->instructions[i]);
        if (action.result == constant) continue;
        action.operation = GPUOPT_OP_MOVE;
        action.a = constant;
      }
      if (action.result) action.row = GPUOPT_SPARE_ROWS + action.result - plan->constant_count;
      if (takes_product(p, b, i)) action = fuse(plan->actions[--count], action);
      plan->actions[count++] = action;
    }
    block.first = first;
    block.count = count - first;
    block.condition = slot_of(p, block.condition);
    plan->blocks[b] = block;
  }
}

gpuopt_status gpuopt_draft_plan(gpuopt_context *ctx, const gpuopt_draft *draft, const gpuopt_code *code,
                                gpuopt_interpretation *plan) {
  int32_t *scratch = draft->scratch;
  const int32_t *assignments = gpuopt_draft_assignments(draft, &scratch);
  planner p = new_planner(draft, &scratch);
  plan->constant_count = 1;
  for (int32_t i = 0; i < draft->instruction_count; i++) {
    const gpuopt_instruction *it = &draft->instructions[i];
    if (it->operation != GPUOPT_OP_CONSTANT) continue;
    if (assignments[it->result] == 1) p.slots[it->result] = plan->constant_count;
    plan->constant_count++;
  }
  gather_mentions(&p);
  for (int32_t r = 0; r < draft->register_count; r++)
    if (!p.slots[r]) cover_loops(&p, r, trace_life(&p, r));
  plan->slot_count = share_slots(&p, plan->constant_count, scratch);

  int32_t *array_rows = gpuopt_draft_list(&scratch, code->array_count + 1);
  array_rows[0] = GPUOPT_SPARE_ROWS + plan->slot_count - plan->constant_count;
  for (int32_t k = 0; k < code->array_count; k++) array_rows[k + 1] = array_rows[k] + code->arrays[k].length;
  plan->row_count = array_rows[code->array_count];

  plan->actions = gpuopt_host_allocate(ctx, (size_t)draft->instruction_count, sizeof *plan->actions);
  plan->blocks = gpuopt_host_allocate(ctx, (size_t)draft->block_count, sizeof *plan->blocks);
  plan->slots = gpuopt_host_allocate(ctx, (size_t)plan->slot_count, sizeof *plan->slots);
  if (!plan->actions || !plan->blocks || !plan->slots) return GPUOPT_MEMORY;
  translate(&p, array_rows, plan);
  return GPUOPT_OK;
}
