/* From emitted instructions to code. Numbers of either subtype are emitted with a tag and an integer beside
 * the float, in registers and in lists, and it is here that those turn out to be unused. */
#include "emit.h"
#include "list.h"

#define COALESCE_WINDOW 256

typedef struct finisher {
  compiler *c;
  gpuopt_instruction *instructions; /* in the order of their blocks */
  int32_t count;
  int32_t *reads;    /* of each register, by instructions that are needed */
  bool *needed;      /* each instruction */
  bool *loaded;      /* each lane of each storage */
  int32_t *numbers;  /* each register's new number, plus 1 */
  int32_t *array_of; /* each lane's local array, plus 1 */
  VECTOR(gpuopt_type) registers;
  VECTOR(gpuopt_local_array) arrays;
  int64_t local_words;
} finisher;

static void sort_by_block(finisher *f) {
  compiler *c = f->c;
  for (int64_t k = 0; k < c->prologue.count; k++) VECTOR_PUSH(c, c->body, c->prologue.items[k]);
  gpuopt_block *blocks = c->blocks.items;
  for (int64_t k = 0; k < c->body.count; k++) blocks[c->body.items[k].block].count++;
  for (int64_t b = 0; b < c->blocks.count; b++) {
    blocks[b].first = f->count;
    f->count += blocks[b].count;
    blocks[b].count = 0;
  }
  f->instructions = compiler_allocate(c, f->count, sizeof *f->instructions);
  for (int64_t k = 0; k < c->body.count; k++) {
    gpuopt_block *block = &blocks[c->body.items[k].block];
    f->instructions[block->first + block->count++] = c->body.items[k].instruction;
  }
}

static bool is_needed(const finisher *f, const gpuopt_instruction *in) {
  if (in->operation == GPUOPT_OP_STORE) return f->loaded[in->immediate.integer];
  return in->operation == GPUOPT_OP_OUTPUT || f->reads[in->result] > 0;
}

static void note_read(finisher *f, int32_t reg) {
  if (reg != NO_REGISTER) f->reads[reg]++;
}

static void mark_needed(finisher *f) {
  for (int64_t b = 0; b < f->c->blocks.count; b++) note_read(f, f->c->blocks.items[b].condition);
  for (bool changed = true; changed;) {
    changed = false;
    compiler_spend(f->c, f->count / 16);
    for (int32_t k = f->count - 1; k >= 0; k--) {
      const gpuopt_instruction *in = &f->instructions[k];
      if (f->needed[k] || !is_needed(f, in)) continue;
      changed = f->needed[k] = true;
      note_read(f, in->a);
      note_read(f, in->b);
      note_read(f, in->c);
      if (in->operation == GPUOPT_OP_LOAD) f->loaded[in->immediate.integer] = true;
    }
  }
}

/* Turns "t = a + b; s = t" into "s = a + b", where the move at `place` is all that reads t. */
static void coalesce(finisher *f, int32_t first, int32_t place) {
  const gpuopt_instruction *move = &f->instructions[place];
  if (!f->needed[place] || move->operation != GPUOPT_OP_MOVE || f->reads[move->a] != 1) return;
  for (int32_t k = place - 1; k >= first && k >= place - COALESCE_WINDOW; k--) {
    gpuopt_instruction *in = &f->instructions[k];
    if (!f->needed[k]) continue;
    if (in->result == move->a) {
      in->result = move->result;
      f->needed[place] = false;
      return;
    }
    if (in->result == move->result || in->a == move->result || in->b == move->result || in->c == move->result)
      return;
  }
}

/* A storage must hold whatever is copied into it. */
static void settle_capacities(compiler *c) {
  for (bool changed = true; changed;) {
    changed = false;
    compiler_spend(c, c->copies.count);
    for (int64_t k = 0; k < c->copies.count; k++) {
      int64_t *to = &c->storages.items[c->copies.items[k].to];
      int64_t from = c->storages.items[c->copies.items[k].from];
      changed |= *to < from;
      *to = larger(*to, from);
    }
  }
}

/* Growing lists get what they are likely to need, or else share what the others leave. */
static void size_growing_lists(finisher *f) {
  compiler *c = f->c;
  int64_t left = GPUOPT_MAX_LOCAL_WORDS, lanes = 0;
  for (int64_t lane = 0; lane < LIST_LANES * c->storages.count; lane++) {
    int64_t capacity = c->storages.items[lane / LIST_LANES];
    if (!f->loaded[lane]) continue;
    lanes += capacity == LIST_GROWING;
    left -= capacity == LIST_GROWING ? 0 : larger(capacity, 1);
  }
  int64_t capacity = larger(c->longest, smaller(c->longest + c->growth + 1, left / larger(lanes, 1)));
  for (int64_t k = 0; k < c->storages.count; k++)
    if (c->storages.items[k] == LIST_GROWING) c->storages.items[k] = capacity;
  if (f->needed[0]) f->instructions[0].immediate.integer = capacity;
}

static void renumber(finisher *f, int32_t *reg) {
  if (*reg == NO_REGISTER) return;
  if (!f->numbers[*reg])
    f->numbers[*reg] = (int32_t)VECTOR_PUSH(f->c, f->registers, f->c->registers.items[*reg]) + 1;
  *reg = f->numbers[*reg] - 1;
}

static int32_t local_array(finisher *f, int64_t lane) {
  if (!f->array_of[lane]) {
    gpuopt_local_array array = {lane % LIST_LANES,
                                (int32_t)larger(1, f->c->storages.items[lane / LIST_LANES])};
    f->array_of[lane] = (int32_t)VECTOR_PUSH(f->c, f->arrays, array) + 1;
    f->local_words += array.length;
  }
  return f->array_of[lane] - 1;
}

/* Moves the block's needed instructions down to `kept`, and gives their end. */
static int32_t compact(finisher *f, gpuopt_block *block, int32_t kept) {
  int32_t first = block->first, end = first + block->count;
  for (int32_t k = first; k < end; k++) coalesce(f, first, k);
  block->first = kept;
  for (int32_t k = first; k < end; k++) {
    if (!f->needed[k]) continue;
    gpuopt_instruction *in = &f->instructions[kept++];
    *in = f->instructions[k];
    renumber(f, &in->a);
    renumber(f, &in->b);
    renumber(f, &in->c);
    renumber(f, &in->result);
    if (in->operation == GPUOPT_OP_LOAD || in->operation == GPUOPT_OP_STORE)
      in->immediate.integer = local_array(f, in->immediate.integer);
  }
  renumber(f, &block->condition);
  block->count = kept - block->first;
  return kept;
}

gpuopt_code emit_finish(compiler *c) {
  finisher f = {.c = c};
  sort_by_block(&f);
  f.reads = compiler_allocate(c, c->registers.count, sizeof *f.reads);
  f.numbers = compiler_allocate(c, c->registers.count, sizeof *f.numbers);
  f.needed = compiler_allocate(c, f.count, sizeof *f.needed);
  f.loaded = compiler_allocate(c, LIST_LANES * c->storages.count, sizeof *f.loaded);
  f.array_of = compiler_allocate(c, LIST_LANES * c->storages.count, sizeof *f.array_of);
  mark_needed(&f);
  settle_capacities(c);
  size_growing_lists(&f);
  int32_t kept = 0;
  for (int64_t b = 0; b < c->blocks.count; b++) kept = compact(&f, &c->blocks.items[b], kept);
  if (kept > GPUOPT_MAX_INSTRUCTIONS) compiler_exceed(c, "its code is too long");
  if (f.local_words > GPUOPT_MAX_LOCAL_WORDS)
    compiler_refuse(c, "its local tables need room for %lld numbers, and the limit is %d",
                    (long long)f.local_words, GPUOPT_MAX_LOCAL_WORDS);
  return (gpuopt_code){.register_count = (int32_t)f.registers.count,
                       .instruction_count = kept,
                       .block_count = (int32_t)c->blocks.count,
                       .array_count = (int32_t)f.arrays.count,
                       .registers = f.registers.items,
                       .instructions = f.instructions,
                       .blocks = c->blocks.items,
                       .arrays = f.arrays.items};
}
