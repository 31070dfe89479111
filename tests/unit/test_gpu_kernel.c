/* Hand-built programs as GPU kernels: they compile wherever NVRTC is, and on a GPU they match the
 * interpreter. */
#include "core/memory.h"
#include "expr/evaluate.h"
#include "expr/kernel.h"
#include "support/harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INPUTS = 4, OUTPUTS = 96, CAPACITY = 512, MAX_STEPS = 1000, THREADS = 64, EXIT_SKIPPED = 77 };

static const double floats[] = {0,    -0.0,  1,      -1,      2,        3,         -3, 10, 0.5,
                                -2.5, 0.1,   0.01,   4,       1000,     1001,      8,  22, 1e-3,
                                53,   -1074, 0x1p63, -0x1p63, INFINITY, -INFINITY, NAN};
static const double modest_floats[] = {1, -1, 2, 3, -3, 0.5, -2.5, 0.25, 7};
static const gpuopt_word data[] = {{.integer = 0},         {.integer = 1},  {.integer = -1},
                                   {.integer = 7},         {.integer = -3}, {.integer = 63},
                                   {.integer = -63},       {.integer = 64}, {.integer = INT64_MAX},
                                   {.integer = INT64_MIN}, {.real = 0.375}};
enum { INTEGERS = COUNT(data) - 1 };

/* Building programs */

typedef struct builder {
  gpuopt_code code;
  gpuopt_type registers[CAPACITY];
  gpuopt_instruction instructions[CAPACITY];
  gpuopt_block blocks[8];
  gpuopt_operation sources[OUTPUTS]; /* of each output */
} builder;

static int32_t new_register(builder *b, gpuopt_type type) {
  b->registers[b->code.register_count] = type;
  return b->code.register_count++;
}

static int32_t append(builder *b, gpuopt_instruction instruction) {
  b->instructions[b->code.instruction_count++] = instruction;
  return instruction.result;
}

static int32_t assign(builder *b, int32_t result, gpuopt_operation operation, int32_t x, int32_t y) {
  return append(b, (gpuopt_instruction){operation, result, x, y, -1, {0}});
}

static int32_t apply(builder *b, gpuopt_type type, gpuopt_operation operation, int32_t x, int32_t y) {
  return assign(b, new_register(b, type), operation, x, y);
}

static int32_t constant(builder *b, gpuopt_type type, gpuopt_word value) {
  return append(b, (gpuopt_instruction){GPUOPT_OP_CONSTANT, new_register(b, type), -1, -1, -1, value});
}

static int32_t integer(builder *b, int64_t value) {
  return constant(b, GPUOPT_TYPE_INTEGER, (gpuopt_word){.integer = value});
}

static int32_t input(builder *b, int index) {
  return apply(b, GPUOPT_TYPE_FLOAT, GPUOPT_OP_INPUT, integer(b, index), -1);
}

static int32_t whole_input(builder *b, int index) {
  return apply(b, GPUOPT_TYPE_INTEGER, GPUOPT_OP_TO_INTEGER, input(b, index), -1);
}

static void output_float(builder *b, int32_t value, gpuopt_operation source) {
  b->sources[b->code.outputs] = source;
  assign(b, -1, GPUOPT_OP_OUTPUT, integer(b, b->code.outputs++), value);
}

/* An integer leaves in halves, which floats hold exactly. */
static void output(builder *b, int32_t value, gpuopt_operation source) {
  if (b->registers[value] == GPUOPT_TYPE_FLOAT) {
    output_float(b, value, source);
  } else if (b->registers[value] == GPUOPT_TYPE_BOOLEAN) {
    const int32_t yes = constant(b, GPUOPT_TYPE_FLOAT, (gpuopt_word){.real = 0.1});
    const int32_t no = constant(b, GPUOPT_TYPE_FLOAT, (gpuopt_word){.real = -INFINITY});
    const int32_t choice = new_register(b, GPUOPT_TYPE_FLOAT);
    output_float(b, append(b, (gpuopt_instruction){GPUOPT_OP_SELECT, choice, value, yes, no, {0}}), source);
  } else {
    const int32_t halves[] = {apply(b, GPUOPT_TYPE_INTEGER, GPUOPT_OP_SHR, value, integer(b, 32)),
                              apply(b, GPUOPT_TYPE_INTEGER, GPUOPT_OP_BAND, value, integer(b, UINT32_MAX))};
    for (int i = 0; i < 2; i++)
      output_float(b, apply(b, GPUOPT_TYPE_FLOAT, GPUOPT_OP_TO_FLOAT, halves[i], -1), source);
  }
}

static void end_block(builder *b, gpuopt_exit exit, int32_t condition, int32_t next, int32_t otherwise) {
  const gpuopt_block *last = b->code.block_count > 0 ? &b->blocks[b->code.block_count - 1] : NULL;
  const int32_t first = last ? last->first + last->count : 0;
  b->blocks[b->code.block_count++] =
      (gpuopt_block){first, b->code.instruction_count - first, exit, condition, {next, otherwise}};
}

static gpuopt_program *finish(builder *b) {
  static const gpuopt_local_array array = {GPUOPT_TYPE_FLOAT, 4};
  gpuopt_code *code = &b->code;
  code->inputs = INPUTS;
  code->registers = b->registers;
  code->instructions = b->instructions;
  code->blocks = b->blocks;
  code->arrays = &array;
  code->array_count = 1;
  code->max_steps = MAX_STEPS;
  gpuopt_program *program;
  EXPECT_OK(gpuopt_program_new(fixture.ctx, code, data, COUNT(data), "test:1", &program));
  return program;
}

static gpuopt_type type_of(char letter) {
  return letter == 'f' ? GPUOPT_TYPE_FLOAT : letter == 'i' ? GPUOPT_TYPE_INTEGER : GPUOPT_TYPE_BOOLEAN;
}

/* Applies all arithmetic to two floats, and to the two integers of the data that the other inputs choose. */
static gpuopt_program *build_arithmetic(builder *b) {
#define SIGNATURE(name, signature) signature,
  static const char *const signatures[] = {GPUOPT_OPERATIONS(SIGNATURE)};
  int32_t operands[3][2];
  for (int i = 0; i < 2; i++) {
    operands[GPUOPT_TYPE_FLOAT][i] = input(b, i);
    operands[GPUOPT_TYPE_INTEGER][i] =
        apply(b, GPUOPT_TYPE_INTEGER, GPUOPT_OP_DATA, whole_input(b, 2 + i), -1);
    operands[GPUOPT_TYPE_BOOLEAN][i] =
        apply(b, GPUOPT_TYPE_BOOLEAN, GPUOPT_OP_ILT, operands[GPUOPT_TYPE_INTEGER][i], integer(b, 0));
  }
  for (gpuopt_operation operation = GPUOPT_OP_ADD; operation < GPUOPT_OPERATION_COUNT; operation++) {
    const char *signature = signatures[operation];
    const int32_t *from = operands[type_of(signature[1])];
    output(b, apply(b, type_of(signature[0]), operation, from[0], signature[2] ? from[1] : -1), operation);
  }
  /* Fusing would change x * x - y for 0.1 and 0.01. */
  const int32_t *reals = operands[GPUOPT_TYPE_FLOAT];
  const int32_t product = apply(b, GPUOPT_TYPE_FLOAT, GPUOPT_OP_MUL, reals[0], reals[0]);
  output(b, apply(b, GPUOPT_TYPE_FLOAT, GPUOPT_OP_SUB, product, reals[1]), GPUOPT_OP_SUB);
  end_block(b, GPUOPT_EXIT_RETURN, -1, -1, -1);
  return finish(b);
}

/* Gives up if x is negative. Else for k = 0 to x: array[k] = sum += data, also beyond the array's end. */
static gpuopt_program *build_loop(builder *b) {
  const int32_t limit = whole_input(b, 0), k = integer(b, 0);
  const int32_t sum = apply(b, GPUOPT_TYPE_FLOAT, GPUOPT_OP_MOVE, input(b, 2), -1);
  end_block(b, GPUOPT_EXIT_BRANCH, apply(b, GPUOPT_TYPE_BOOLEAN, GPUOPT_OP_ILT, limit, k), 3, 1);

  assign(b, sum, GPUOPT_OP_ADD, sum, apply(b, GPUOPT_TYPE_FLOAT, GPUOPT_OP_DATA, integer(b, INTEGERS), -1));
  assign(b, -1, GPUOPT_OP_STORE, k, sum);
  assign(b, k, GPUOPT_OP_IADD, k, integer(b, 1));
  end_block(b, GPUOPT_EXIT_BRANCH, apply(b, GPUOPT_TYPE_BOOLEAN, GPUOPT_OP_ILE, k, limit), 1, 2);

  const int32_t stored = apply(b, GPUOPT_TYPE_INTEGER, GPUOPT_OP_IMOD, limit, integer(b, 4));
  output(b, apply(b, GPUOPT_TYPE_FLOAT, GPUOPT_OP_LOAD, stored, -1), GPUOPT_OP_LOAD);
  output(b, sum, GPUOPT_OP_ADD);
  /* What is read from far away goes to an output that is as far. */
  const int32_t far = apply(b, GPUOPT_TYPE_INTEGER, GPUOPT_OP_IMUL, k, integer(b, -((int64_t)1 << 40)));
  const gpuopt_operation reads[] = {GPUOPT_OP_INPUT, GPUOPT_OP_DATA, GPUOPT_OP_LOAD};
  for (int i = 0; i < COUNT(reads); i++)
    assign(b, -1, GPUOPT_OP_OUTPUT, far, apply(b, GPUOPT_TYPE_FLOAT, reads[i], far, -1));
  end_block(b, GPUOPT_EXIT_RETURN, -1, -1, -1);

  end_block(b, GPUOPT_EXIT_GIVE_UP, -1, -1, -1);
  return finish(b);
}

/* Running them */

typedef struct trial {
  double inputs[INPUTS], outputs[OUTPUTS];
  int64_t outcome;
} trial;

typedef struct arguments {
  trial *trials;
  const gpuopt_word *data;
  int64_t count;
} arguments;

/* A thread's inputs pass through shared memory, beyond the 48 KiB that need no permission. */
static const char definitions[] =
    "static __device__ int program_run(const double *, int, const long long *, double *);\n"
    "struct trial { double inputs[4], outputs[96]; long long outcome; };\n"
    "struct arguments { trial *trials; const long long *data; long long count; };\n"
    "extern __shared__ double shared[];\n"
    "extern \"C\" __global__ void run(arguments all) {\n"
    "  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < all.count; i += gridDim.x * blockDim.x) {\n"
    "    for (int j = 0; j < 4; j++) shared[2048 * j + threadIdx.x] = all.trials[i].inputs[j];\n"
    "    all.trials[i].outcome = program_run(shared + threadIdx.x, 2048, all.data, all.trials[i].outputs);\n"
    "  }\n"
    "}";

static gpuopt_kernel_source source_of(const gpuopt_program *program, gpuopt_dtype dtype) {
  return (gpuopt_kernel_source){definitions, program, dtype, "common/philox.h", "run"};
}

static void run_on_gpu(const gpuopt_kernel_source *source, trial *trials, int count, bool cooperative) {
  gpuopt_device *device = fixture.device;
  gpuopt_kernel *kernel;
  EXPECT_OK(gpuopt_kernel_get(device, source, &kernel));
  const size_t nbytes = (size_t)count * sizeof *trials;
  const size_t data_nbytes = (size_t)source->program->data_count * sizeof *data;
  trial *copy = gpuopt_block_allocate(device, nbytes);
  gpuopt_word *words = gpuopt_block_allocate(device, sizeof data);
  device->backend->upload(device->queue, copy, trials, nbytes);
  device->backend->upload(device->queue, words, source->program->data, data_nbytes);
  const gpuopt_launch_limits limits = gpuopt_kernel_limits(device);
  const gpuopt_launch launch = {limits.multiprocessors, THREADS, limits.shared_nbytes, cooperative};
  gpuopt_kernel_launch(device, kernel, launch, &(arguments){copy, words, count});
  device->backend->download(device->queue, trials, copy, nbytes);
  EXPECT_OK(gpuopt_device_status(device));
  gpuopt_block_free(device, words);
  gpuopt_block_free(device, copy);
}

static trial interpret(const gpuopt_program *program, void *workspace, trial point) {
  _Alignas(GPUOPT_BLOCK_SLACK) double inputs[INPUTS][GPUOPT_BATCH] = {{0}};
  _Alignas(GPUOPT_BLOCK_SLACK) double outputs[OUTPUTS][GPUOPT_BATCH] = {{0}};
  uint8_t outcomes[GPUOPT_BATCH];
  for (int i = 0; i < INPUTS; i++) inputs[i][0] = point.inputs[i];
  gpuopt_program_run(program, workspace, 1, *inputs, *outputs, outcomes);
  for (int i = 0; i < OUTPUTS; i++) point.outputs[i] = outputs[i][0];
  point.outcome = outcomes[0];
  return point;
}

/* Two maths libraries may each be 4 ulp off. In f32 an argument's rounding adds to that. */
static bool matches(double actual, double expected, gpuopt_operation source, gpuopt_dtype dtype,
                    double exponent) {
  if (isnan(expected)) return isnan(actual);
  const bool rounded = source == GPUOPT_OP_POW || (source >= GPUOPT_OP_EXP && source <= GPUOPT_OP_TANH);
  const bool whole = expected == floor(expected) && fabs(expected) < 0x1p53;
  const bool exact = !rounded || (whole && ((source == GPUOPT_OP_POW && exponent == floor(exponent)) ||
                                            source == GPUOPT_OP_LOG2 || source == GPUOPT_OP_LOG10));
  if (actual == expected) return dtype == GPUOPT_F32 || signbit(actual) == signbit(expected);
  if (dtype == GPUOPT_F32) return fabs(actual - expected) <= 0x1p-20 * fabs(expected);
  return !exact && fabs(actual - expected) <= 0x1p-49 * fabs(expected) + 0x1p-1072;
}

static void compare(const builder *b, const gpuopt_kernel_source *source, bool cooperative) {
  const bool single = source->dtype == GPUOPT_F32;
  const double *values = single ? modest_floats : floats;
  const int kinds = single ? COUNT(modest_floats) : COUNT(floats), count = kinds * kinds;
  trial *trials = gpuopt_host_allocate(fixture.ctx, count, sizeof *trials);
  for (int i = 0; i < count; i++) {
    const int first = i % INTEGERS, second = i / INTEGERS % INTEGERS;
    trials[i] = (trial){.inputs = {values[i / kinds], values[i % kinds], first, second}};
  }
  run_on_gpu(source, trials, count, cooperative);

  gpuopt_device *host = gpuopt_device_host(fixture.ctx);
  void *workspace = gpuopt_block_allocate(host, gpuopt_program_workspace(source->program));
  for (const trial *point = trials; point < trials + count; point++) {
    const trial expected = interpret(source->program, workspace, *point);
    ck_assert_int_eq(point->outcome, expected.outcome);
    for (int i = 0; expected.outcome == GPUOPT_RETURNED && i < b->code.outputs; i++)
      ck_assert_msg(
          matches(point->outputs[i], expected.outputs[i], b->sources[i], source->dtype, point->inputs[1]),
          "operation %d of (%g, %g, %g, %g) gives %.17g, not %.17g", b->sources[i], point->inputs[0],
          point->inputs[1], point->inputs[2], point->inputs[3], point->outputs[i], expected.outputs[i]);
  }
  gpuopt_block_free(host, workspace);
  gpuopt_host_free(fixture.ctx, trials);
}

START_TEST(programs_compile_and_match_the_interpreter) {
  const bool looped = _i / 2;
  builder b = {0};
  gpuopt_program *program = looped ? build_loop(&b) : build_arithmetic(&b);
  const gpuopt_kernel_source source = source_of(program, _i % 2 ? GPUOPT_F32 : GPUOPT_F64);
  if (fixture.device->backend->jit)
    compare(&b, &source, looped);
  else
    EXPECT_OK(gpuopt_kernel_check(fixture.ctx, &source));
  gpuopt_program_release(program);
}
END_TEST

START_TEST(the_kernel_of_map_compiles) {
  builder b = {0};
  output(&b, input(&b, 0), GPUOPT_OP_INPUT);
  end_block(&b, GPUOPT_EXIT_RETURN, -1, -1, -1);
  gpuopt_program *program = finish(&b);
  EXPECT_OK(gpuopt_evaluate_check_kernel(program));
  gpuopt_program_release(program);
}
END_TEST

START_TEST(a_failure_carries_the_log) {
  const gpuopt_kernel_source source = {
      .definitions = "int x = misspelt;", .file = "common/philox.h", .entry = ""};
  EXPECT_FAILURE(gpuopt_kernel_check(fixture.ctx, &source), GPUOPT_INVALID, "\"misspelt\" is undefined");
}
END_TEST

static void skip_without_compiler(void) {
  gpuopt_context *ctx;
  const gpuopt_kernel_source source = {.definitions = "#error", .file = "common/philox.h", .entry = ""};
  const bool missing = gpuopt_context_new(&(gpuopt_context_options){.exec = "cpu"}, &ctx) == GPUOPT_OK &&
                       gpuopt_kernel_check(ctx, &source) == GPUOPT_UNSUPPORTED;
  if (missing) printf("skipped: %s\n", gpuopt_context_message(ctx));
  gpuopt_context_release(ctx);
  if (missing) exit(EXIT_SKIPPED);
}

void add_tests(TCase *tests) {
  skip_without_compiler();
  setenv("GPUOPT_CACHE", "", 1);
  tcase_add_loop_test(tests, programs_compile_and_match_the_interpreter, 0, 4);
  tcase_add_test(tests, the_kernel_of_map_compiles);
  tcase_add_test(tests, a_failure_carries_the_log);
}
