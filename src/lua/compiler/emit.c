#include "emit.h"

#define REUSE_WINDOW 24
#define MAX_DATA_WORDS ((int64_t)1 << 27)
/* Much of what is emitted is dropped in the end. */
#define MAX_EMITTED (3 * (int64_t)GPUOPT_MAX_INSTRUCTIONS)

int32_t emit_register(compiler *c, gpuopt_type type) { return (int32_t)VECTOR_PUSH(c, c->registers, type); }

void emit_instruction(compiler *c, gpuopt_instruction instruction) {
  if (c->state->dead) return;
  if (c->body.count > MAX_EMITTED) compiler_exceed(c, "its code is too long");
  VECTOR_PUSH(c, c->body, (placed_instruction){instruction, c->state->block});
}

void emit_assignment(compiler *c, gpuopt_operation operation, int32_t result, int32_t a, int32_t b) {
  emit_instruction(c, (gpuopt_instruction){operation, result, a, b, NO_REGISTER, {0}});
}

static int32_t emit_once(compiler *c, gpuopt_instruction wanted, gpuopt_type type) {
  for (int64_t k = c->body.count - 1; k >= larger(0, c->body.count - REUSE_WINDOW); k--) {
    const gpuopt_instruction *old = &c->body.items[k].instruction;
    if (c->body.items[k].block == c->state->block && old->operation == wanted.operation &&
        old->a == wanted.a && old->b == wanted.b && old->c == wanted.c &&
        c->registers.items[old->result] == type)
      return old->result;
  }
  wanted.result = emit_register(c, type);
  emit_instruction(c, wanted);
  return wanted.result;
}

int32_t emit_operation(compiler *c, gpuopt_operation operation, gpuopt_type type, int32_t a, int32_t b) {
  return emit_once(c, (gpuopt_instruction){operation, NO_REGISTER, a, b, NO_REGISTER, {0}}, type);
}

int32_t emit_select(compiler *c, truth condition, int32_t a, int32_t b) {
  if (a == b) return a;
  return emit_once(c, (gpuopt_instruction){GPUOPT_OP_SELECT, NO_REGISTER, condition, a, b, {0}},
                   c->registers.items[a]);
}

static int32_t add_to_prologue(compiler *c, gpuopt_operation operation, gpuopt_type type, int32_t a,
                               gpuopt_word immediate) {
  gpuopt_instruction instruction = {operation, emit_register(c, type), a, NO_REGISTER, NO_REGISTER,
                                    immediate};
  VECTOR_PUSH(c, c->prologue, (placed_instruction){instruction, PROLOGUE_BLOCK});
  return instruction.result;
}

void emit_begin(compiler *c) {
  c->state = compiler_allocate(c, 1, sizeof *c->state);
  c->state->block = emit_block(c);
  emit_block(c);
  int32_t start = emit_block(c);
  emit_jump(c, start);
  c->state->block = start;
  add_to_prologue(c, GPUOPT_OP_CONSTANT, GPUOPT_TYPE_INTEGER, NO_REGISTER, (gpuopt_word){0});
  VECTOR_PUSH(c, c->parameters, NO_REGISTER); /* 0 is no parameter */
  VECTOR_PUSH(c, c->storages, 0);             /* the inputs */
}

static int32_t constant(compiler *c, gpuopt_type type, gpuopt_word word) {
  int64_t *reg = compiler_memo(c, MEMO_CONSTANT, type, word.integer);
  if (*reg < 0) *reg = add_to_prologue(c, GPUOPT_OP_CONSTANT, type, NO_REGISTER, word);
  return (int32_t)*reg;
}

static int32_t known_number(compiler *c, gpuopt_type type, int32_t parameter, gpuopt_word word) {
  if (!parameter) return constant(c, type, word);
  if (c->parameters.items[parameter] == NO_REGISTER) {
    gpuopt_word place = {.integer = emit_data(c, 1)};
    c->data.items[place.integer] = word;
    c->parameters.items[parameter] =
        add_to_prologue(c, GPUOPT_OP_DATA, type, constant(c, GPUOPT_TYPE_INTEGER, place), (gpuopt_word){0});
  }
  return c->parameters.items[parameter];
}

int32_t emit_real(compiler *c, real f) {
  if (f.reg != NO_REGISTER) return f.reg;
  return known_number(c, GPUOPT_TYPE_FLOAT, f.parameter, (gpuopt_word){.real = f.known});
}

int32_t emit_integer(compiler *c, integer i) {
  if (!integer_is_known(i) && i.offset == 0) return i.reg;
  int32_t offset = known_number(c, GPUOPT_TYPE_INTEGER, i.parameter, (gpuopt_word){.integer = i.offset});
  return integer_is_known(i) ? offset : emit_operation(c, GPUOPT_OP_IADD, GPUOPT_TYPE_INTEGER, i.reg, offset);
}

int32_t emit_truth(compiler *c, truth b) {
  return b >= 0 ? b : constant(c, GPUOPT_TYPE_BOOLEAN, (gpuopt_word){.integer = b == ALWAYS});
}

int32_t emit_parameter(compiler *c, int topic, int64_t first, int64_t second) {
  int64_t *parameter = compiler_memo(c, topic, first, second);
  if (*parameter < 0) *parameter = VECTOR_PUSH(c, c->parameters, NO_REGISTER);
  return (int32_t)*parameter;
}

int64_t emit_data(compiler *c, int64_t count) {
  if (count > MAX_DATA_WORDS - c->data.count)
    compiler_refuse(c, "it reads more than %lld captured numbers", (long long)MAX_DATA_WORDS);
  /* The slack keeps the next few parameters from doubling a large block. */
  if (c->data.count + count > c->data.capacity) VECTOR_RESERVE(c, c->data, c->data.count + count + 256);
  c->data.count += count;
  return c->data.count - count;
}

static gpuopt_block block_with(gpuopt_exit exit, int32_t condition, int32_t first, int32_t second) {
  return (gpuopt_block){.exit = exit, .condition = condition, .next = {first, second}};
}

static void set_exit(compiler *c, gpuopt_block block) {
  if (!c->state->dead) c->blocks.items[c->state->block] = block;
}

int32_t emit_block(compiler *c) {
  return (int32_t)VECTOR_PUSH(c, c->blocks, block_with(GPUOPT_EXIT_GIVE_UP, NO_REGISTER, -1, -1));
}

void emit_jump(compiler *c, int32_t target) {
  set_exit(c, block_with(GPUOPT_EXIT_JUMP, NO_REGISTER, target, -1));
}

void emit_branch(compiler *c, int32_t condition, int32_t otherwise) {
  int32_t next = emit_block(c);
  set_exit(c, block_with(GPUOPT_EXIT_BRANCH, condition, next, otherwise));
  c->state->block = next;
}

void emit_return(compiler *c) { set_exit(c, block_with(GPUOPT_EXIT_RETURN, NO_REGISTER, -1, -1)); }

code_mark emit_mark(const compiler *c, const state *s) {
  return (code_mark){c->body.count, c->blocks.count, c->growth, s->block};
}

void emit_undo(compiler *c, code_mark mark) {
  c->body.count = mark.instructions;
  c->blocks.count = mark.blocks;
  c->growth = mark.growth;
  c->blocks.items[mark.block] = block_with(GPUOPT_EXIT_GIVE_UP, NO_REGISTER, -1, -1);
}
