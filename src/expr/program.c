/* A program's checks, its life, and its runs on the CPU. */
#include "core/memory.h"
#include "expr/program_draft.h"

#include <inttypes.h>
#include <stdio.h>

/* Of registers, of blocks and of local arrays. */
#define MAX_PARTS ((int64_t)4 * GPUOPT_MAX_INSTRUCTIONS)

#define SIGNATURE(name, signature) signature,
static const char *const signatures[] = {GPUOPT_OPERATIONS(SIGNATURE)};

static bool within(int64_t index, int64_t count) { return index >= 0 && index < count; }

static bool uses_array(gpuopt_operation operation) {
  return operation == GPUOPT_OP_LOAD || operation == GPUOPT_OP_STORE;
}

static bool instruction_is_sound(const gpuopt_code *code, const gpuopt_instruction *it) {
  if (!within(it->operation, GPUOPT_OPERATION_COUNT)) return false;
  if (uses_array(it->operation) && !within(it->immediate.integer, code->array_count)) return false;
  static const char letters[] = "fib";
  int any = uses_array(it->operation) ? letters[code->arrays[it->immediate.integer].type] : 0;
  const int32_t registers[] = {it->result, it->a, it->b, it->c};
  const char *signature = signatures[it->operation];
  for (int k = 0; k < 4; k++) {
    const int wanted = *signature ? *signature++ : '-';
    if (wanted == '-') {
      if (registers[k] != -1) return false;
      continue;
    }
    if (!within(registers[k], code->register_count)) return false;
    const int found = (unsigned char)letters[code->registers[registers[k]]];
    if (wanted == 't' && !any) any = found;
    if (found != (wanted == 't' ? any : wanted)) return false;
  }
  return it->operation != GPUOPT_OP_CONSTANT || any != 'b' || within(it->immediate.integer, 2);
}

static bool block_is_sound(const gpuopt_code *code, const gpuopt_block *block) {
  if (block->first < 0 || !within(block->count, (int64_t)code->instruction_count - block->first + 1))
    return false;
  for (int k = 0; k < gpuopt_block_successors(block); k++)
    if (!within(block->next[k], code->block_count)) return false;
  if (block->exit != GPUOPT_EXIT_BRANCH) return within(block->exit, GPUOPT_EXIT_GIVE_UP + 1);
  return within(block->condition, code->register_count) &&
         code->registers[block->condition] == GPUOPT_TYPE_BOOLEAN;
}

static gpuopt_status fail_malformed(gpuopt_context *ctx, const char *where, const char *part, int32_t index) {
  return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: %s %d of the compiled code is malformed; use compile = false",
                     where, part, index);
}

static gpuopt_status check_code(gpuopt_context *ctx, const gpuopt_code *code, const char *where) {
  if (!within(code->instruction_count, GPUOPT_MAX_INSTRUCTIONS + 1) ||
      !within(code->register_count, MAX_PARTS) || !within(code->block_count - 1, MAX_PARTS) ||
      !within(code->array_count, MAX_PARTS))
    return gpuopt_fail(ctx, GPUOPT_UNSUPPORTED,
                       "%s: the compiled code has %d instructions in %d blocks; keep to at most %d", where,
                       code->instruction_count, code->block_count, GPUOPT_MAX_INSTRUCTIONS);
  for (int32_t r = 0; r < code->register_count; r++)
    if (!within(code->registers[r], GPUOPT_TYPE_BOOLEAN + 1))
      return fail_malformed(ctx, where, "register", r);
  int64_t words = 0, instructions = 0;
  for (int32_t k = 0; k < code->array_count; k++) {
    if (!within(code->arrays[k].type, GPUOPT_TYPE_BOOLEAN + 1) || code->arrays[k].length < 0)
      return fail_malformed(ctx, where, "array", k);
    words += code->arrays[k].length;
  }
  if (words > GPUOPT_MAX_LOCAL_WORDS)
    return gpuopt_fail(ctx, GPUOPT_UNSUPPORTED,
                       "%s: local tables hold %" PRId64 " values; keep to at most %d", where, words,
                       GPUOPT_MAX_LOCAL_WORDS);
  for (int32_t b = 0; b < code->block_count; b++) {
    const gpuopt_block *block = &code->blocks[b];
    instructions += block->count;
    if (!block_is_sound(code, block) || instructions > code->instruction_count)
      return fail_malformed(ctx, where, "block", b);
    for (int32_t i = block->first; i < block->first + block->count; i++)
      if (!instruction_is_sound(code, &code->instructions[i]))
        return fail_malformed(ctx, where, "instruction", i);
  }
  return GPUOPT_OK;
}

/* Puts an empty entry in front, so that no edge leads to the entry. */
static gpuopt_status open_draft(gpuopt_context *ctx, const gpuopt_code *code, gpuopt_draft *draft) {
  const size_t instructions = (size_t)code->instruction_count, blocks = (size_t)code->block_count + 1;
  const size_t registers = (size_t)code->register_count + instructions;
  const size_t parts = instructions + blocks + registers + (size_t)code->array_count + 1;
  *draft = (gpuopt_draft){
      .register_count = code->register_count,
      .instruction_count = code->instruction_count,
      .block_count = code->block_count + 1,
      .registers = gpuopt_host_allocate(ctx, registers, sizeof(gpuopt_type)),
      .instructions = gpuopt_host_allocate(ctx, 2 * instructions, sizeof(gpuopt_instruction)),
      .spare_instructions = gpuopt_host_allocate(ctx, 2 * instructions, sizeof(gpuopt_instruction)),
      .blocks = gpuopt_host_allocate(ctx, blocks, sizeof(gpuopt_block)),
      .spare_blocks = gpuopt_host_allocate(ctx, blocks, sizeof(gpuopt_block)),
      .scratch = gpuopt_host_allocate(ctx, GPUOPT_DRAFT_LISTS * parts, sizeof(int32_t))};
  if (!draft->registers || !draft->instructions || !draft->spare_instructions || !draft->blocks ||
      !draft->spare_blocks || !draft->scratch)
    return GPUOPT_MEMORY;
  for (int32_t r = 0; r < code->register_count; r++) draft->registers[r] = code->registers[r];
  for (int32_t i = 0; i < code->instruction_count; i++) {
    gpuopt_instruction *it = &draft->instructions[i];
    *it = code->instructions[i];
    if (it->operation != GPUOPT_OP_CONSTANT && !uses_array(it->operation)) it->immediate.integer = 0;
  }
  draft->blocks[0] = (gpuopt_block){0, 0, GPUOPT_EXIT_JUMP, -1, {1, -1}};
  for (int32_t b = 0; b < code->block_count; b++) {
    gpuopt_block *block = &draft->blocks[b + 1];
    *block = code->blocks[b];
    for (int k = 0; k < gpuopt_block_successors(block); k++) block->next[k]++;
  }
  return GPUOPT_OK;
}

static void close_draft(gpuopt_context *ctx, gpuopt_draft *draft) {
  void *lists[] = {draft->registers, draft->instructions, draft->spare_instructions,
                   draft->blocks,    draft->spare_blocks, draft->scratch};
  for (size_t k = 0; k < sizeof lists / sizeof *lists; k++) gpuopt_host_free(ctx, lists[k]);
}

static void *duplicate(gpuopt_context *ctx, const void *list, int64_t count, size_t size) {
  void *copy = gpuopt_host_allocate(ctx, (size_t)count, size);
  if (copy && count > 0) memcpy(copy, list, (size_t)count * size);
  return copy;
}

static void destroy_program(void *object) {
  gpuopt_program *program = object;
  const gpuopt_code *code = &program->code;
  const gpuopt_interpretation plan = program->plan ? *program->plan : (gpuopt_interpretation){0};
  const void *lists[] = {code->registers, code->instructions, code->blocks, code->arrays, program->data,
                         plan.actions,    plan.blocks,        plan.slots,   program->plan};
  for (size_t k = 0; k < sizeof lists / sizeof *lists; k++)
    gpuopt_host_free(program->object.ctx, (void *)lists[k]);
}

static gpuopt_status fill_program(gpuopt_program *program, const gpuopt_draft *draft,
                                  const gpuopt_code *source, const gpuopt_word *data) {
  gpuopt_context *ctx = program->object.ctx;
  gpuopt_code *code = &program->code;
  *code = (gpuopt_code){
      .inputs = source->inputs,
      .outputs = source->outputs,
      .register_count = draft->register_count,
      .instruction_count = draft->instruction_count,
      .block_count = draft->block_count,
      .array_count = source->array_count,
      .registers = duplicate(ctx, draft->registers, draft->register_count, sizeof *code->registers),
      .instructions =
          duplicate(ctx, draft->instructions, draft->instruction_count, sizeof *code->instructions),
      .blocks = duplicate(ctx, draft->blocks, draft->block_count, sizeof *code->blocks),
      .arrays = duplicate(ctx, source->arrays, source->array_count, sizeof *code->arrays),
      .max_steps = source->max_steps > 0 ? source->max_steps : GPUOPT_DEFAULT_MAX_STEPS};
  program->data = duplicate(ctx, data, program->data_count, sizeof *data);
  program->plan = gpuopt_host_allocate(ctx, 1, sizeof *program->plan);
  if (!code->registers || !code->instructions || !code->blocks || !code->arrays || !program->data ||
      !program->plan)
    return GPUOPT_MEMORY;
  *program->plan = (gpuopt_interpretation){.inputs = code->inputs,
                                           .outputs = code->outputs,
                                           .data = program->data,
                                           .data_count = program->data_count,
                                           .max_steps = code->max_steps};
  return gpuopt_draft_plan(ctx, draft, code, program->plan);
}

gpuopt_status gpuopt_program_new(gpuopt_context *ctx, const gpuopt_code *code, const gpuopt_word *data,
                                 int64_t data_count, const char *where, gpuopt_program **program) {
  *program = NULL;
  gpuopt_status status = check_code(ctx, code, where);
  if (status) return status;
  gpuopt_program *made = gpuopt_object_new(ctx, sizeof *made, destroy_program);
  if (!made) return GPUOPT_MEMORY;
  made->data_count = data_count;
  snprintf(made->where, sizeof made->where, "%s", where);

  gpuopt_draft draft;
  status = open_draft(ctx, code, &draft);
  if (!status) {
    gpuopt_draft_simplify(&draft);
    status = fill_program(made, &draft, code, data);
  }
  close_draft(ctx, &draft);
  if (status)
    gpuopt_program_release(made);
  else
    *program = made;
  return status;
}

void gpuopt_program_release(gpuopt_program *program) { gpuopt_object_release(program); }

size_t gpuopt_program_workspace(const gpuopt_program *program) {
  const size_t nbytes = (size_t)program->plan->row_count * GPUOPT_BATCH * sizeof(gpuopt_word) +
                        (size_t)program->plan->slot_count * sizeof(gpuopt_slot);
  return (nbytes + GPUOPT_BLOCK_SLACK - 1) / GPUOPT_BLOCK_SLACK * GPUOPT_BLOCK_SLACK;
}

int64_t gpuopt_program_run(const gpuopt_program *program, void *workspace, int count, const double *inputs,
                           double *outputs, uint8_t outcomes[GPUOPT_BATCH]) {
  if (count <= 0) return 0;
  const gpuopt_kernels *kernels = gpuopt_device_host(program->object.ctx)->kernels[GPUOPT_F64];
  return kernels->interpreter->run(program->plan, workspace, count, inputs, outputs, outcomes);
}

gpuopt_status gpuopt_program_fail_endless(const gpuopt_program *program, const char *operation) {
  return gpuopt_fail(program->object.ctx, GPUOPT_INVALID,
                     "%s: the function at %s was still looping after %" PRId64
                     " steps at one point; end the endless loop, or if it is only long, raise max_steps or "
                     "use compile = false",
                     operation, program->where, program->code.max_steps);
}
