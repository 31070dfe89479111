/* Passes that make code shorter without changing any result.
 *
 * Every path assigns a register before reading it, so a register's only assignment dominates its uses, and
 * what is known of it holds everywhere. Of other registers, things are known along a stretch: consecutive
 * blocks of which each is entered only from the one before.
 */
#include "common/operate.h"
#include "expr/program_draft.h"

#define ROUNDS 2

static const gpuopt_instruction no_instruction = {GPUOPT_OP_NONE, -1, -1, -1, -1, {0}};

int32_t *gpuopt_draft_assignments(const gpuopt_draft *draft, int32_t **scratch) {
  int32_t *counts = gpuopt_draft_list(scratch, draft->register_count);
  for (int32_t i = 0; i < draft->instruction_count; i++)
    if (draft->instructions[i].result >= 0) counts[draft->instructions[i].result]++;
  return counts;
}

/* Gives a register of its own to each value that cannot outlive its block. */
static void separate_values(gpuopt_draft *draft) {
  int32_t *scratch = draft->scratch;
  int32_t *latest = gpuopt_draft_list(&scratch, draft->register_count); /* assignment, counting from 1 */
  int32_t *crosses = gpuopt_draft_list(&scratch, draft->register_count);
  int32_t *replaced = gpuopt_draft_list(&scratch, draft->instruction_count);
  gpuopt_instruction *code = draft->instructions;
  for (int renaming = 0; renaming < 2; renaming++) {
    memset(latest, 0, (size_t)(crosses - latest) * sizeof *latest);
    for (gpuopt_block *block = draft->blocks; block < draft->blocks + draft->block_count; block++) {
      const int32_t end = block->first + block->count;
      for (int32_t i = block->first; i <= end; i++) {
        for (int k = 0; k < (i < end ? 3 : 1); k++) {
          int32_t *used = i < end ? gpuopt_operand_of(&code[i], k) : &block->condition;
          if (*used < 0) break;
          if (latest[*used] <= block->first)
            crosses[*used] = true;
          else if (renaming)
            *used = code[latest[*used] - 1].result;
        }
        if (i == end || code[i].result < 0) continue;
        const int32_t result = code[i].result;
        if (latest[result] > block->first) replaced[latest[result] - 1] = true;
        latest[result] = i + 1;
        if (!renaming || (crosses[result] && !replaced[i])) continue;
        draft->registers[draft->register_count] = draft->registers[result];
        code[i].result = draft->register_count++;
      }
    }
  }
}

typedef struct knowledge {
  gpuopt_draft *draft;
  int32_t stretch;      /* its first instruction */
  int32_t *assignments; /* by register */
  int32_t *latest;      /* by register: its last assignment so far, counting from 1 */
  int32_t *tested;      /* by register: a branch of this stretch has tested its present value */
  int32_t *truth;       /* by register: what that test found */
  int32_t *seen;        /* by hash: an instruction, counting from 1 */
  int32_t seen_count;
} knowledge;

static const gpuopt_instruction *origin(const knowledge *known, int32_t reg) {
  if (reg < 0) return &no_instruction;
  const int32_t at = known->latest[reg];
  const bool certain = at > known->stretch || (at > 0 && known->assignments[reg] == 1);
  return certain ? &known->draft->instructions[at - 1] : &no_instruction;
}

static int32_t original(const knowledge *known, int32_t reg) {
  const gpuopt_instruction *copy = origin(known, reg);
  if (copy->operation != GPUOPT_OP_MOVE) return reg;
  const bool unchanged = known->latest[reg] > known->stretch ? known->latest[copy->a] < known->latest[reg]
                                                             : known->assignments[copy->a] == 1;
  return unchanged ? copy->a : reg;
}

static gpuopt_instruction move(int32_t result, int32_t source) {
  return (gpuopt_instruction){GPUOPT_OP_MOVE, result, source, -1, -1, {0}};
}

static gpuopt_instruction fold(const knowledge *known, gpuopt_instruction it) {
  const gpuopt_instruction *a = origin(known, it.a), *b = origin(known, it.b);
  const bool a_known = a->operation == GPUOPT_OP_CONSTANT, b_known = b->operation == GPUOPT_OP_CONSTANT;
  const gpuopt_operation operation = it.operation;
  if (operation == GPUOPT_OP_POW && b_known && b->immediate.real == 2)
    return (gpuopt_instruction){GPUOPT_OP_MUL, it.result, it.a, it.a, -1, {0}};
  if (operation == GPUOPT_OP_SELECT && a_known) return move(it.result, a->immediate.integer ? it.b : it.c);
  if ((operation == GPUOPT_OP_AND || operation == GPUOPT_OP_OR) && (a_known || b_known)) {
    const bool decides = (a_known ? a : b)->immediate.integer == (operation == GPUOPT_OP_OR);
    return move(it.result, decides == a_known ? it.a : it.b);
  }
  /* The device's own functions must give the same for a constant as for a variable that equals it. */
  if (operation < GPUOPT_OP_ADD || gpuopt_is_transcendental(operation)) return it;
  if (!a_known || (it.b >= 0 && !b_known)) return it;
  const gpuopt_word value = gpuopt_operate(operation, a->immediate, b->immediate);
  return (gpuopt_instruction){GPUOPT_OP_CONSTANT, it.result, -1, -1, -1, value};
}

static int32_t *seen_entry(const knowledge *known, const gpuopt_instruction *it) {
  const uint64_t parts[] = {it->operation, (uint64_t)it->a, (uint64_t)it->b, (uint64_t)it->immediate.integer};
  uint64_t hash = 0;
  for (int k = 0; k < 4; k++)
    hash = ((hash >> 32) ^ hash ^ parts[k] ^ (parts[k] >> 32)) * 0x9E3779B97F4A7C15U;
  return &known->seen[(hash >> 32) * (uint64_t)known->seen_count >> 32];
}

/* Whether the instruction at `at`, counting from 1, has left the value that `it` would compute. */
static bool still_holds(const knowledge *known, int32_t at, gpuopt_instruction *it) {
  if (at <= known->stretch) return false;
  gpuopt_instruction *earlier = &known->draft->instructions[at - 1];
  if (earlier->operation != it->operation || earlier->immediate.integer != it->immediate.integer)
    return false;
  for (int k = 0; k < 3; k++) {
    const int32_t used = *gpuopt_operand_of(it, k);
    if (used != *gpuopt_operand_of(earlier, k) || (used >= 0 && known->latest[used] >= at)) return false;
  }
  return known->latest[earlier->result] == at &&
         known->draft->registers[earlier->result] == known->draft->registers[it->result];
}

static void propagate_into(knowledge *known, int32_t index) {
  gpuopt_instruction *code = known->draft->instructions, *it = &code[index];
  for (int k = 0; k < 3; k++) *gpuopt_operand_of(it, k) = original(known, *gpuopt_operand_of(it, k));
  if (it->result < 0) return;
  *it = fold(known, *it);
  if (it->operation != GPUOPT_OP_MOVE && it->operation != GPUOPT_OP_LOAD) {
    int32_t *seen = seen_entry(known, it);
    if (still_holds(known, *seen, it))
      *it = move(it->result, code[*seen - 1].result);
    else
      *seen = index + 1;
  }
  if (it->operation == GPUOPT_OP_MOVE && it->a == it->result) {
    *it = no_instruction;
    return;
  }
  known->latest[it->result] = index + 1;
  known->tested[it->result] = 0;
}

/* Records the outcome of the branch, for the case that the stretch goes on. */
static void decide_branch(knowledge *known, int32_t b) {
  gpuopt_block *block = &known->draft->blocks[b];
  const int32_t condition = block->condition = original(known, block->condition);
  const gpuopt_instruction *source = origin(known, condition);
  const bool constant = source->operation == GPUOPT_OP_CONSTANT;
  if (constant || known->tested[condition]) {
    const bool truth = constant ? source->immediate.integer : known->truth[condition];
    *block = (gpuopt_block){block->first, block->count, GPUOPT_EXIT_JUMP, -1, {block->next[!truth], -1}};
  } else {
    known->tested[condition] = true;
    known->truth[condition] = block->next[0] == b + 1;
  }
}

/* Folds constants, and bypasses copies, repeated computations and repeated tests. */
static void propagate(gpuopt_draft *draft) {
  int32_t *scratch = draft->scratch;
  knowledge known = {.draft = draft, .seen_count = 8 * draft->instruction_count + 1};
  known.assignments = gpuopt_draft_assignments(draft, &scratch);
  known.latest = gpuopt_draft_list(&scratch, draft->register_count);
  known.tested = gpuopt_draft_list(&scratch, draft->register_count);
  known.truth = gpuopt_draft_list(&scratch, draft->register_count);
  known.seen = gpuopt_draft_list(&scratch, known.seen_count);
  const gpuopt_predecessors edges = gpuopt_draft_predecessors(draft, &scratch);
  for (int32_t b = 0, first_block = 0; b < draft->block_count; b++) {
    const gpuopt_block *block = &draft->blocks[b];
    if (edges.starts[b + 1] - edges.starts[b] != 1 || edges.sources[edges.starts[b]] != b - 1) {
      known.stretch = block->first;
      for (; first_block < b; first_block++)
        if (draft->blocks[first_block].condition >= 0) known.tested[draft->blocks[first_block].condition] = 0;
    }
    for (int32_t i = block->first; i < block->first + block->count; i++) propagate_into(&known, i);
    if (block->exit == GPUOPT_EXIT_BRANCH) decide_branch(&known, b);
  }
}

typedef struct marking {
  int32_t *needed, *pending, depth;
} marking;

static void need(marking *marks, int32_t reg) {
  if (reg < 0 || marks->needed[reg]) return;
  marks->needed[reg] = true;
  marks->pending[marks->depth++] = reg;
}

static void need_operands(marking *marks, gpuopt_instruction *it) {
  for (int k = 0; k < 3; k++) need(marks, *gpuopt_operand_of(it, k));
}

static void remove_dead_code(gpuopt_draft *draft) {
  int32_t *scratch = draft->scratch;
  marking marks = {0};
  marks.needed = gpuopt_draft_list(&scratch, draft->register_count);
  marks.pending = gpuopt_draft_list(&scratch, draft->register_count);
  int32_t *last = gpuopt_draft_list(&scratch, draft->register_count); /* chains of assignments, from 1 */
  int32_t *previous = gpuopt_draft_list(&scratch, draft->instruction_count);
  gpuopt_instruction *code = draft->instructions;
  for (int32_t i = 0; i < draft->instruction_count; i++) {
    if (code[i].result < 0) {
      need_operands(&marks, &code[i]);
      continue;
    }
    previous[i] = last[code[i].result];
    last[code[i].result] = i + 1;
  }
  for (int32_t b = 0; b < draft->block_count; b++) need(&marks, draft->blocks[b].condition);
  while (marks.depth > 0)
    for (int32_t at = last[marks.pending[--marks.depth]]; at; at = previous[at - 1])
      need_operands(&marks, &code[at - 1]);
  for (int32_t i = 0; i < draft->instruction_count; i++)
    if (code[i].result >= 0 && !marks.needed[code[i].result]) code[i] = no_instruction;
}

static bool is_invariant(gpuopt_instruction *it, const int32_t *assignments, const int32_t *invariant) {
  if (it->result < 0 || assignments[it->result] != 1) return false;
  if (it->operation == GPUOPT_OP_INPUT || it->operation == GPUOPT_OP_LOAD) return false;
  for (int k = 0; k < 3; k++)
    if (*gpuopt_operand_of(it, k) >= 0 && !invariant[*gpuopt_operand_of(it, k)]) return false;
  return true;
}

/* Moves constants, and what loops compute from constants and data alone, to the entry. Nothing can fail, so
 * it does no harm if the loop is never reached. */
static void hoist(gpuopt_draft *draft) {
  int32_t *scratch = draft->scratch;
  const int32_t *assignments = gpuopt_draft_assignments(draft, &scratch);
  int32_t *invariant = gpuopt_draft_list(&scratch, draft->register_count);
  int32_t *loop_ends = gpuopt_draft_list(&scratch, draft->block_count);
  for (int32_t b = 0; b < draft->block_count; b++)
    for (int k = 0; k < gpuopt_block_successors(&draft->blocks[b]); k++)
      if (draft->blocks[b].next[k] <= b) loop_ends[draft->blocks[b].next[k]] = b;

  gpuopt_instruction *code = draft->instructions, *entry = draft->spare_instructions;
  int32_t count = 0;
  for (int32_t b = 0, loop_end = 0; b < draft->block_count; b++) {
    if (loop_ends[b] > loop_end) loop_end = loop_ends[b];
    const gpuopt_block *block = &draft->blocks[b];
    for (gpuopt_instruction *it = code + block->first; it < code + block->first + block->count; it++) {
      const bool wanted = b <= loop_end || it->operation == GPUOPT_OP_CONSTANT;
      const bool moves = wanted && is_invariant(it, assignments, invariant);
      if (moves) invariant[it->result] = true;
      if (!moves && b > 0) continue;
      entry[count++] = *it;
      *it = no_instruction;
    }
  }
  /* The new entry follows all other instructions until the next arrangement. */
  memcpy(code + draft->instruction_count, entry, (size_t)count * sizeof *entry);
  draft->blocks[0].first = draft->instruction_count;
  draft->blocks[0].count = count;
}

/* Computes a value straight into the register that its only use copies it to. */
static void remove_copies(gpuopt_draft *draft) {
  int32_t *scratch = draft->scratch;
  int32_t *uses = gpuopt_draft_list(&scratch, draft->register_count);
  int32_t *assigned = gpuopt_draft_list(&scratch, draft->register_count); /* last, counting from 1 */
  int32_t *read = gpuopt_draft_list(&scratch, draft->register_count);
  gpuopt_instruction *code = draft->instructions;
  for (int32_t i = 0; i < draft->instruction_count; i++)
    for (int k = 0; k < 3 && *gpuopt_operand_of(&code[i], k) >= 0; k++)
      uses[*gpuopt_operand_of(&code[i], k)]++;
  for (int32_t b = 0; b < draft->block_count; b++)
    if (draft->blocks[b].condition >= 0) uses[draft->blocks[b].condition]++;
  for (const gpuopt_block *block = draft->blocks; block < draft->blocks + draft->block_count; block++)
    for (int32_t i = block->first; i < block->first + block->count; i++) {
      const int32_t result = code[i].result;
      const int32_t at =
          code[i].operation == GPUOPT_OP_MOVE && uses[code[i].a] == 1 ? assigned[code[i].a] : 0;
      if (at > block->first && assigned[result] < at && read[result] <= at) {
        code[at - 1].result = result;
        code[i] = no_instruction;
        assigned[result] = at;
        continue;
      }
      for (int k = 0; k < 3 && *gpuopt_operand_of(&code[i], k) >= 0; k++)
        read[*gpuopt_operand_of(&code[i], k)] = i + 1;
      if (result >= 0) assigned[result] = i + 1;
    }
}

typedef struct numbering {
  int32_t *numbers, *types, count; /* numbers count from 1 */
} numbering;

static void renumber(const gpuopt_draft *draft, numbering *fresh, int32_t *reg) {
  if (*reg < 0) return;
  if (!fresh->numbers[*reg]) {
    fresh->types[fresh->count] = draft->registers[*reg];
    fresh->numbers[*reg] = ++fresh->count;
  }
  *reg = fresh->numbers[*reg] - 1;
}

static void drop_unused_registers(gpuopt_draft *draft) {
  int32_t *scratch = draft->scratch;
  numbering fresh = {0};
  fresh.numbers = gpuopt_draft_list(&scratch, draft->register_count);
  fresh.types = gpuopt_draft_list(&scratch, draft->register_count);
  for (int32_t i = 0; i < draft->instruction_count; i++) {
    for (int k = 0; k < 3; k++) renumber(draft, &fresh, gpuopt_operand_of(&draft->instructions[i], k));
    renumber(draft, &fresh, &draft->instructions[i].result);
  }
  for (int32_t b = 0; b < draft->block_count; b++) renumber(draft, &fresh, &draft->blocks[b].condition);
  for (int32_t r = 0; r < fresh.count; r++) draft->registers[r] = (gpuopt_type)fresh.types[r];
  draft->register_count = fresh.count;
}

void gpuopt_draft_simplify(gpuopt_draft *draft) {
  gpuopt_draft_arrange(draft);
  separate_values(draft);
  for (int round = 0; round < ROUNDS; round++) {
    hoist(draft);
    gpuopt_draft_arrange(draft);
    propagate(draft);
    gpuopt_draft_arrange(draft);
    remove_dead_code(draft);
  }
  remove_copies(draft);
  /* The first leaves blocks empty, and the second threads jumps through them. */
  gpuopt_draft_arrange(draft);
  gpuopt_draft_arrange(draft);
  drop_unused_registers(draft);
}
