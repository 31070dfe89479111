/* Writes a program as one CUDA function: a variable for each register, and a label for each block. */
#include "expr/kernel_source.h"

#include "core/memory.h"
#include "expr/digest.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Up to this many instructions, a copy at each call is worth its time in the compiler. */
enum { MAX_INLINED = 2000 };

/* A, B and C stand for the operands. Operations that need more than those are left to write_expression. */
static const char *const expressions[GPUOPT_OPERATION_COUNT] = {
    [GPUOPT_OP_MOVE] = "A",
    [GPUOPT_OP_SELECT] = "A ? B : C",
    [GPUOPT_OP_ADD] = "A + B",
    [GPUOPT_OP_SUB] = "A - B",
    [GPUOPT_OP_MUL] = "A * B",
    [GPUOPT_OP_DIV] = "A / B",
    [GPUOPT_OP_MOD] = "program_mod(A, B)",
    [GPUOPT_OP_FMOD] = "fmod(A, B)",
    [GPUOPT_OP_MIN] = "B < A ? B : A",
    [GPUOPT_OP_MAX] = "A < B ? B : A",
    [GPUOPT_OP_POW] = "program_pow(A, B)",
    [GPUOPT_OP_NEG] = "-A",
    [GPUOPT_OP_ABS] = "fabs(A)",
    [GPUOPT_OP_FLOOR] = "floor(A)",
    [GPUOPT_OP_CEIL] = "ceil(A)",
    [GPUOPT_OP_SQRT] = "sqrt(A)",
    [GPUOPT_OP_EXP] = "exp(A)",
    [GPUOPT_OP_LOG] = "log(A)",
    [GPUOPT_OP_LOG2] = "program_log(log2(A), 2, A)",
    [GPUOPT_OP_LOG10] = "program_log(log10(A), 10, A)",
    [GPUOPT_OP_SIN] = "sin(A)",
    [GPUOPT_OP_COS] = "cos(A)",
    [GPUOPT_OP_TAN] = "tan(A)",
    [GPUOPT_OP_ASIN] = "asin(A)",
    [GPUOPT_OP_ACOS] = "acos(A)",
    [GPUOPT_OP_ATAN2] = "atan2(A, B)",
    [GPUOPT_OP_SINH] = "sinh(A)",
    [GPUOPT_OP_COSH] = "cosh(A)",
    [GPUOPT_OP_TANH] = "tanh(A)",
    [GPUOPT_OP_LT] = "A < B",
    [GPUOPT_OP_LE] = "A <= B",
    [GPUOPT_OP_EQ] = "A == B",
    [GPUOPT_OP_IADD] = "(program_bits)A + B",
    [GPUOPT_OP_ISUB] = "(program_bits)A - B",
    [GPUOPT_OP_IMUL] = "(program_bits)A * B",
    [GPUOPT_OP_IDIV] = "program_idiv(A, B)",
    [GPUOPT_OP_IMOD] = "program_imod(A, B)",
    [GPUOPT_OP_BAND] = "A & B",
    [GPUOPT_OP_BOR] = "A | B",
    [GPUOPT_OP_BXOR] = "A ^ B",
    [GPUOPT_OP_SHL] = "program_shl(A, B)",
    [GPUOPT_OP_SHR] = "program_shr(A, B)",
    [GPUOPT_OP_ILT] = "A < B",
    [GPUOPT_OP_ILE] = "A <= B",
    [GPUOPT_OP_IEQ] = "A == B",
    [GPUOPT_OP_AND] = "A & B",
    [GPUOPT_OP_OR] = "A | B",
    [GPUOPT_OP_NOT] = "!A",
    [GPUOPT_OP_TO_FLOAT] = "(program_real)A",
    [GPUOPT_OP_TO_INTEGER] = "program_to_integer(A)",
};

static const char *const type_names[] = {[GPUOPT_TYPE_FLOAT] = "program_real",
                                         [GPUOPT_TYPE_INTEGER] = "long long",
                                         [GPUOPT_TYPE_BOOLEAN] = "bool"};

/* With no text, it only measures. */
typedef struct writer {
  char *text;
  size_t length, capacity;
  const gpuopt_program *program;
} writer;

GPUOPT_PRINTF(2) static void put(writer *out, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  out->length += (size_t)vsnprintf(out->text ? out->text + out->length : NULL,
                                   out->text ? out->capacity - out->length : 0, format, arguments);
  va_end(arguments);
}

static void write_pattern(writer *out, const char *pattern, const gpuopt_instruction *instruction) {
  const int32_t operands[] = {instruction->a, instruction->b, instruction->c};
  while (*pattern) {
    const int plain = (int)strcspn(pattern, "ABC");
    put(out, "%.*s", plain, pattern);
    pattern += plain;
    if (*pattern) put(out, "r%d", operands[*pattern++ - 'A']);
  }
}

/* How many elements an indexed operation can reach. */
static int64_t extent_of(const gpuopt_program *program, const gpuopt_instruction *instruction) {
  switch (instruction->operation) {
  case GPUOPT_OP_INPUT: return program->code.inputs;
  case GPUOPT_OP_OUTPUT: return program->code.outputs;
  case GPUOPT_OP_DATA: return program->data_count;
  case GPUOPT_OP_LOAD:
  case GPUOPT_OP_STORE: return program->code.arrays[instruction->immediate.integer].length;
  default: return 0;
  }
}

static void write_expression(writer *out, const gpuopt_instruction *instruction) {
  const gpuopt_operation operation = instruction->operation;
  const int64_t extent = extent_of(out->program, instruction), immediate = instruction->immediate.integer;
  /* Constants and data come as bits, which is exact in any locale. */
  const bool real = out->program->code.registers[instruction->result] == GPUOPT_TYPE_FLOAT;
  const char *from_bits = real ? "program_float" : "";
  if (expressions[operation])
    write_pattern(out, expressions[operation], instruction);
  else if (operation == GPUOPT_OP_CONSTANT)
    put(out, "%s((long long)0x%" PRIx64 "ULL)", from_bits, (uint64_t)immediate);
  else if (extent == 0)
    put(out, "0");
  else if (operation == GPUOPT_OP_INPUT)
    put(out, "inputs[program_index(r%d, %" PRId64 ") * stride]", instruction->a, extent);
  else if (operation == GPUOPT_OP_DATA)
    put(out, "%s(__ldg(data + program_index(r%d, %" PRId64 ")))", from_bits, instruction->a, extent);
  else
    put(out, "a%" PRId64 "[program_index(r%d, %" PRId64 ")]", immediate, instruction->a, extent);
}

static void write_instruction(writer *out, const gpuopt_instruction *instruction) {
  if (instruction->operation != GPUOPT_OP_OUTPUT && instruction->operation != GPUOPT_OP_STORE) {
    put(out, "  r%d = ", instruction->result);
    write_expression(out, instruction);
    put(out, ";\n");
    return;
  }
  put(out, "  if (program_within(r%d, %" PRId64 ")) ", instruction->a, extent_of(out->program, instruction));
  if (instruction->operation == GPUOPT_OP_OUTPUT)
    put(out, "outputs");
  else
    put(out, "a%" PRId64, instruction->immediate.integer);
  write_pattern(out, "[A] = B;\n", instruction);
}

/* NVRTC can spend minutes on nested or repeated loops over large local arrays. Hiding the count of steps from
 * it at every turn keeps that to seconds. */
static const char *step_fence(const gpuopt_code *code) {
  int64_t words = 0;
  for (int32_t i = 0; i < code->array_count; i++) words += code->arrays[i].length;
  if (words <= 64) return "";
  return code->max_steps <= INT32_MAX ? "asm volatile(\"\" : \"+r\"(steps)); "
                                      : "asm volatile(\"\" : \"+l\"(steps)); ";
}

static void write_edge(writer *out, int32_t from, int32_t to) {
  if (to <= from)
    put(out, "{ %sif (--steps < 0) return %d; goto b%d; }\n", step_fence(&out->program->code), GPUOPT_ENDLESS,
        to);
  else
    put(out, "goto b%d;\n", to);
}

static void write_block(writer *out, int32_t index) {
  const gpuopt_code *code = &out->program->code;
  const gpuopt_block *block = &code->blocks[index];
  put(out, "b%d:\n", index);
  for (int32_t i = 0; i < block->count; i++) write_instruction(out, &code->instructions[block->first + i]);
  if (block->exit == GPUOPT_EXIT_RETURN || block->exit == GPUOPT_EXIT_GIVE_UP) {
    put(out, "  return %d;\n", block->exit == GPUOPT_EXIT_RETURN ? GPUOPT_RETURNED : GPUOPT_GAVE_UP);
    return;
  }
  const bool branches = block->exit == GPUOPT_EXIT_BRANCH;
  if (branches) {
    put(out, "  if (r%d) ", block->condition);
    write_edge(out, index, block->next[0]);
  }
  put(out, "  ");
  write_edge(out, index, block->next[branches]);
}

static void write_program(writer *out, gpuopt_dtype dtype) {
  const gpuopt_code *code = &out->program->code;
  put(out, "#define GPUOPT_HAS_PROGRAM 1\ntypedef %s program_real;\n#include \"jit/program.h\"\n",
      dtype == GPUOPT_F32 ? "float" : "double");
  put(out,
      "static __device__ %s int program_run(const double *inputs, int stride, const long long *data, "
      "double *outputs) {\n",
      code->instruction_count <= MAX_INLINED ? "__forceinline__" : "__noinline__");
  put(out, "  %s steps = %" PRId64 ";\n", code->max_steps <= INT32_MAX ? "int" : "long long",
      code->max_steps);
  for (int32_t i = 0; i < code->register_count; i++)
    put(out, "  %s r%d;\n", type_names[code->registers[i]], i);
  for (int32_t i = 0; i < code->array_count; i++)
    put(out, "  %s a%d[%d];\n", type_names[code->arrays[i].type], i,
        code->arrays[i].length > 0 ? code->arrays[i].length : 1);
  for (int32_t i = 0; i < code->block_count; i++) write_block(out, i);
  put(out, "}\n");
}

static void write_source(writer *out, const gpuopt_kernel_source *source) {
  if (source->definitions) put(out, "%s\n", source->definitions);
  if (source->program) write_program(out, source->dtype);
  put(out, "#include \"%s\"\n", source->file);
}

char *gpuopt_kernel_source_text(gpuopt_context *ctx, const gpuopt_kernel_source *source) {
  writer measure = {.program = source->program};
  write_source(&measure, source);
  writer out = {.capacity = measure.length + 1, .program = source->program};
  out.text = gpuopt_host_allocate(ctx, out.capacity, 1);
  if (out.text) write_source(&out, source);
  return out.text;
}

static void hash_program(gpuopt_hasher *hasher, const gpuopt_program *program, gpuopt_dtype dtype) {
  const gpuopt_code *code = &program->code;
  const int64_t sizes[] = {dtype,
                           code->max_steps,
                           code->register_count,
                           code->instruction_count,
                           code->block_count,
                           code->array_count};
  gpuopt_hasher_add(hasher, sizes, sizeof sizes);
  gpuopt_hasher_add(hasher, code->registers, (size_t)code->register_count * sizeof *code->registers);
  gpuopt_hasher_add(hasher, code->blocks, (size_t)code->block_count * sizeof *code->blocks);
  gpuopt_hasher_add(hasher, code->arrays, (size_t)code->array_count * sizeof *code->arrays);
  for (int32_t i = 0; i < code->instruction_count; i++) {
    const gpuopt_instruction *instruction = &code->instructions[i];
    const int64_t extent = extent_of(program, instruction);
    /* Member by member, as there is padding between them. */
    gpuopt_hasher_add(hasher, instruction, offsetof(gpuopt_instruction, c) + sizeof instruction->c);
    gpuopt_hasher_add(hasher, &instruction->immediate, sizeof instruction->immediate);
    if (!expressions[instruction->operation]) gpuopt_hasher_add(hasher, &extent, sizeof extent);
  }
}

gpuopt_digest gpuopt_kernel_source_digest(const gpuopt_kernel_source *source) {
  gpuopt_hasher hasher = gpuopt_hasher_start();
  gpuopt_hasher_add_text(&hasher, source->definitions ? source->definitions : "");
  gpuopt_hasher_add_text(&hasher, source->file);
  gpuopt_hasher_add_text(&hasher, source->entry);
  if (source->program) hash_program(&hasher, source->program, source->dtype);
  return gpuopt_hasher_finish(&hasher);
}
