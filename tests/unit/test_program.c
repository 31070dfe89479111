/* Programs and their interpreter, on hand-built and random code, against plain C. */
#include "common/operate.h"
#include "core/memory.h"
#include "expr/program.h"
#include "support/harness.h"

#include <float.h>
#include <string.h>

#define OP(name) GPUOPT_OP_##name
#define SIGNATURE(name, signature) signature,

enum { INPUTS = 3, OUTPUTS = 3, LENGTH = 3, REGISTERS = 24, MAX_BLOCKS = 14, MAX_CODE = 400 };

static const char *const signatures[] = {GPUOPT_OPERATIONS(SIGNATURE)};
static const gpuopt_local_array arrays[] = {
    {GPUOPT_TYPE_FLOAT, LENGTH}, {GPUOPT_TYPE_INTEGER, LENGTH}, {GPUOPT_TYPE_BOOLEAN, LENGTH}};
static const gpuopt_word data[LENGTH] = {{.integer = 1}, {.integer = 0}, {.integer = 1}};

/* Register r has type r % 3, and those from REGISTERS on have their own uses. */
enum {
  F0,
  I0,
  B0,
  F1,
  I1,
  B1,
  F2,
  I2,
  B2,
  PRODUCT = REGISTERS,
  FUEL,
  TEST,
  INDEX = REGISTERS + 4,
  ALL_REGISTERS
};

typedef struct builder {
  gpuopt_code code;
  gpuopt_type types[ALL_REGISTERS];
  gpuopt_instruction instructions[MAX_CODE];
  gpuopt_block blocks[MAX_BLOCKS];
  uint64_t seed;
} builder;

typedef struct batch {
  double inputs[INPUTS][GPUOPT_BATCH], outputs[OUTPUTS][GPUOPT_BATCH];
  uint8_t outcomes[GPUOPT_BATCH];
} batch;

static void begin(builder *b) {
  b->code = (gpuopt_code){INPUTS,   OUTPUTS,         ALL_REGISTERS, 0,      0,   COUNT(arrays),
                          b->types, b->instructions, b->blocks,     arrays, 1000};
  for (int r = 0; r < ALL_REGISTERS; r++) b->types[r] = (gpuopt_type)(r % 3);
}

static gpuopt_word *emit(builder *b, gpuopt_operation operation, int result, int first, int second) {
  gpuopt_instruction *it = &b->instructions[b->code.instruction_count++];
  *it = (gpuopt_instruction){operation, result, first, second, -1, {0}};
  return &it->immediate;
}

static gpuopt_word *constant(builder *b, int result) { return emit(b, OP(CONSTANT), result, -1, -1); }

static void access_at(builder *b, gpuopt_operation operation, int index, int result, int value) {
  constant(b, INDEX)->integer = index;
  emit(b, operation, result, INDEX, value)->integer = (result >= 0 ? result : value) % 3;
}

static void end_block(builder *b, gpuopt_exit exit, int condition, int yes, int no) {
  const int32_t n = b->code.block_count++, first = n ? b->blocks[n - 1].first + b->blocks[n - 1].count : 0;
  b->blocks[n] = (gpuopt_block){first, b->code.instruction_count - first, exit, condition, {yes, no}};
}

static gpuopt_program *finish(const builder *b) {
  gpuopt_program *program;
  EXPECT_OK(gpuopt_program_new(fixture.ctx, &b->code, data, LENGTH, "test.lua:1", &program));
  return program;
}

static void run(const gpuopt_program *program, int count, batch *points) {
  gpuopt_device *host = gpuopt_device_host(fixture.ctx);
  void *workspace = gpuopt_block_allocate(host, gpuopt_program_workspace(program));
  memset(workspace, 0xA5, gpuopt_program_workspace(program));
  gpuopt_program_run(program, workspace, count, points->inputs[0], points->outputs[0], points->outcomes);
  gpuopt_block_free(host, workspace);
}

static int draw(builder *b, int count) {
  b->seed = b->seed * 6364136223846793005U + 1442695040888963407U;
  return (int)((b->seed >> 33) % (uint64_t)count);
}

static bool same(double a, double b) {
  return gpuopt_word_real(a).integer == gpuopt_word_real(b).integer || (isnan(a) && isnan(b));
}

/* The code as it was written, one point at a time. */
static gpuopt_outcome evaluate(const gpuopt_code *code, const batch *points, int lane, double *outputs) {
  gpuopt_word file[ALL_REGISTERS + 1] = {{0}}, *r = file + 1, locals[3][LENGTH] = {{{0}}};
  for (const gpuopt_block *block = code->blocks;;) {
    for (int32_t i = block->first; i < block->first + block->count; i++) {
      const gpuopt_instruction it = code->instructions[i];
      const gpuopt_word a = r[it.a];
      switch (it.operation) {
      case OP(CONSTANT): r[it.result] = it.immediate; break;
      case OP(MOVE): r[it.result] = a; break;
      case OP(SELECT): r[it.result] = r[a.integer ? it.b : it.c]; break;
      case OP(INPUT): r[it.result].real = points->inputs[a.integer][lane]; break;
      case OP(OUTPUT): outputs[a.integer] = r[it.b].real; break;
      case OP(DATA): r[it.result] = data[a.integer]; break;
      case OP(LOAD): r[it.result] = locals[it.immediate.integer][a.integer]; break;
      case OP(STORE): locals[it.immediate.integer][a.integer] = r[it.b]; break;
      default: r[it.result] = gpuopt_operate(it.operation, a, r[it.b]);
      }
    }
    if (block->exit == GPUOPT_EXIT_RETURN) return GPUOPT_RETURNED;
    if (block->exit == GPUOPT_EXIT_GIVE_UP) return GPUOPT_GAVE_UP;
    block = &code->blocks[block->next[block->exit == GPUOPT_EXIT_BRANCH && !r[block->condition].integer]];
  }
}

static int any_register(builder *b, int type, uint32_t among) {
  for (;;) {
    const int r = 3 * draw(b, REGISTERS / 3) + type;
    if (among >> r & 1) return r;
  }
}

static gpuopt_operation any_operation(builder *b) {
  for (;;) {
    const gpuopt_operation operation = draw(b, draw(b, 3) ? GPUOPT_OPERATION_COUNT : OP(MUL));
    if (!gpuopt_is_transcendental(operation)) return operation;
  }
}

static void emit_random(builder *b, uint32_t *assigned) {
  const gpuopt_operation operation = any_operation(b);
  const char *signature = signatures[operation];
  const int any = draw(b, 3);
  int r[4] = {-1, -1, -1, -1};
  for (int k = 0; signature[k]; k++) {
    const int type = signature[k] == 't' ? any : signature[k] == 'b' ? 2 : signature[k] == 'i';
    if (signature[k] != '-') r[k] = any_register(b, type, k ? *assigned : UINT32_MAX);
  }
  if (operation >= OP(INPUT) && operation <= OP(STORE)) {
    constant(b, INDEX)->integer = LENGTH;
    emit(b, OP(IMOD), INDEX, r[1], INDEX);
    r[1] = INDEX;
  }
  gpuopt_word *immediate = emit(b, operation, r[0], r[1], r[2]);
  b->instructions[b->code.instruction_count - 1].c = r[3];
  if (operation != OP(CONSTANT)) immediate->integer = any;
  if (operation == OP(CONSTANT) && any) immediate->integer = any == 2 ? draw(b, 2) : draw(b, 9) - 3;
  if (operation == OP(CONSTANT) && !any) immediate->real = draw(b, 9) * 0.7 - 2.1;
  if (r[0] >= 0) *assigned |= 1U << r[0];
}

static void emit_product_and_sum(builder *b, uint32_t *assigned) {
  emit(b, OP(MUL), PRODUCT, any_register(b, 0, *assigned), any_register(b, 0, *assigned));
  const int other = any_register(b, 0, *assigned), result = any_register(b, 0, UINT32_MAX),
            first = draw(b, 2);
  emit(b, draw(b, 2) ? OP(ADD) : OP(SUB), result, first ? PRODUCT : other, first ? other : PRODUCT);
  *assigned |= 1U << result;
}

static uint32_t emit_entry(builder *b) {
  access_at(b, OP(INPUT), 0, F0, -1);
  access_at(b, OP(INPUT), 1, F1, -1);
  emit(b, OP(TO_INTEGER), I0, F0, -1);
  constant(b, I1)->integer = 1;
  emit(b, OP(LT), B0, F0, F1);
  constant(b, FUEL)->integer = 12;
  for (int i = 0; i < LENGTH; i++) {
    for (int r = F0; r <= B0; r++) access_at(b, OP(STORE), i, -1, r);
    access_at(b, OP(OUTPUT), i, -1, F1);
  }
  end_block(b, GPUOPT_EXIT_JUMP, -1, 1, -1);
  return (1U << B1) - 1;
}

/* Any graph, irreducible ones included. A backward edge burns fuel, and leads where nothing is expected that
 * its source lacks. */
static void build_random(builder *b) {
  begin(b);
  const int count = 3 + draw(b, MAX_BLOCKS - 2);
  uint32_t expected[MAX_BLOCKS];
  const uint32_t initial = emit_entry(b);
  for (int n = 1; n < count; n++) expected[n] = n == 1 ? initial : UINT32_MAX;
  for (int n = 1; n < count; n++) {
    uint32_t assigned = expected[n] = expected[n] == UINT32_MAX ? initial : expected[n];
    for (int k = draw(b, 7); k > 0; k--) (draw(b, 6) ? emit_random : emit_product_and_sum)(b, &assigned);
    const int kind = n == count - 1 ? 0 : draw(b, 20), back = 1 + draw(b, n);
    if (kind <= 1) {
      access_at(b, OP(OUTPUT), 0, -1, any_register(b, 0, assigned));
      emit(b, OP(TO_FLOAT), F0, any_register(b, 1, assigned), -1);
      access_at(b, OP(OUTPUT), 1, -1, F0);
      end_block(b, kind && draw(b, 2) ? GPUOPT_EXIT_GIVE_UP : GPUOPT_EXIT_RETURN, -1, -1, -1);
      continue;
    }
    int yes = n + 1 + draw(b, count - n - 1), condition = any_register(b, 2, assigned);
    if (draw(b, 2)) emit(b, OP(LE), condition, any_register(b, 0, assigned), any_register(b, 0, assigned));
    expected[n + 1] &= assigned;
    if (kind >= 12 && !(expected[back] & ~assigned)) {
      constant(b, INDEX)->integer = 1;
      emit(b, OP(ISUB), FUEL, FUEL, INDEX);
      emit(b, OP(ILT), TEST, INDEX, FUEL);
      if (kind >= 14) emit(b, OP(AND), TEST, TEST, condition);
      condition = TEST;
      yes = back;
    }
    expected[yes] &= assigned;
    end_block(b, kind < 5 ? GPUOPT_EXIT_JUMP : GPUOPT_EXIT_BRANCH, condition, yes, n + 1);
  }
}

START_TEST(random_graphs_give_what_their_code_says) {
  builder b;
  for (uint64_t seed = 0; seed < 4000; seed++) {
    b.seed = seed;
    build_random(&b);
    batch points;
    for (int i = 0; i < INPUTS; i++)
      for (int lane = 0; lane < GPUOPT_BATCH; lane++) points.inputs[i][lane] = (draw(&b, 101) - 50) * 0.1;
    const int count = draw(&b, 2) ? GPUOPT_BATCH : 1 + draw(&b, GPUOPT_BATCH);
    gpuopt_program *program = finish(&b);
    run(program, count, &points);
    for (int lane = 0; lane < count; lane++) {
      double outputs[OUTPUTS] = {0};
      const gpuopt_outcome outcome = evaluate(&b.code, &points, lane, outputs);
      bool agrees = points.outcomes[lane] == outcome;
      for (int i = 0; i < OUTPUTS && outcome == GPUOPT_RETURNED; i++)
        agrees &= same(outputs[i], points.outputs[i][lane]);
      if (!agrees) ck_abort_msg("seed %d differs in lane %d", (int)seed, lane);
    }
    gpuopt_program_release(program);
  }
}
END_TEST

START_TEST(integers_and_remainders_follow_the_lua_manual) {
  static const int64_t cases[][4] = {{OP(IDIV), -7, 2, -4},
                                     {OP(IDIV), 7, -2, -4},
                                     {OP(IDIV), INT64_MIN, -1, INT64_MIN},
                                     {OP(IDIV), 5, 0, 0},
                                     {OP(IMOD), -7, 2, 1},
                                     {OP(IMOD), 7, -2, -1},
                                     {OP(IMOD), INT64_MIN, -1, 0},
                                     {OP(SHL), 1, 64, 0},
                                     {OP(SHL), 8, -2, 2},
                                     {OP(SHR), -1, 1, INT64_MAX},
                                     {OP(SHR), 1, -3, 8},
                                     {OP(SHR), 1, INT64_MIN, 0},
                                     {OP(IMUL), INT64_MAX, 2, -2},
                                     {OP(ISUB), INT64_MIN, 1, INT64_MAX}};
  for (int k = 0; k < COUNT(cases); k++) {
    const gpuopt_word a = {.integer = cases[k][1]}, b = {.integer = cases[k][2]};
    ck_assert_int_eq(gpuopt_operate((gpuopt_operation)cases[k][0], a, b).integer, cases[k][3]);
  }
  ck_assert(gpuopt_float_modulo(-5.5, 2) == 0.5 && gpuopt_float_modulo(5.5, -2) == -0.5);
  ck_assert(gpuopt_float_modulo(-1, INFINITY) == INFINITY && gpuopt_float_modulo(1, INFINITY) == 1);
}
END_TEST

/* Output 0 is the operation on inputs 0 and 1, and output 1 the same on two constants. */
static gpuopt_program *program_of(gpuopt_operation operation, double x, double y) {
  builder b;
  begin(&b);
  const int second = signatures[operation][2] ? F1 : -1;
  access_at(&b, OP(INPUT), 0, F0, -1);
  access_at(&b, OP(INPUT), 1, F1, -1);
  for (int output = 0; output < 2; output++) {
    emit(&b, operation, F2, F0, second);
    access_at(&b, OP(OUTPUT), output, -1, F2);
    constant(&b, F0)->real = x;
    constant(&b, F1)->real = y;
  }
  end_block(&b, GPUOPT_EXIT_RETURN, -1, -1, -1);
  return finish(&b);
}

static double any_float(builder *b) {
  static const double odd[] = {0,       INFINITY, NAN,  1,    2,      0.5, DBL_MAX,
                               DBL_MIN, 5e-324,   1e22, M_PI, M_PI_2, 710};
  const double sign = draw(b, 2) ? 1 : -1;
  switch (draw(b, 4)) {
  case 0: return sign * odd[draw(b, COUNT(odd))];
  case 1: return sign * draw(b, 12);
  case 2: return sign * ldexp(draw(b, 1 << 30) / 1e9, draw(b, 80) - 40);
  default: return sign * draw(b, 1 << 30) / 1e8;
  }
}

START_TEST(float_operations_match_the_c_library_in_any_lane) {
  const gpuopt_operation operation = _i;
  builder b = {.seed = 1};
  for (int round = 0; round < 300; round++) {
    batch points;
    for (int i = 0; i < INPUTS; i++)
      for (int lane = 0; lane < GPUOPT_BATCH; lane++) points.inputs[i][lane] = any_float(&b);
    for (int lane = 0; lane < GPUOPT_BATCH && round % 4 == 0; lane++)
      points.inputs[0][lane] = fmod(points.inputs[0][lane], 1e6);
    const int count = round % 2 ? 1 + draw(&b, GPUOPT_BATCH) : GPUOPT_BATCH, chosen = draw(&b, count);
    gpuopt_program *program = program_of(operation, points.inputs[0][chosen], points.inputs[1][chosen]);
    run(program, count, &points);
    ck_assert(same(points.outputs[1][0], points.outputs[0][chosen]));
    for (int lane = 0; lane < count; lane++) {
      const double x = points.inputs[0][lane], y = points.inputs[1][lane], found = points.outputs[0][lane];
      const double truth = gpuopt_operate(operation, gpuopt_word_real(x), gpuopt_word_real(y)).real;
      /* glibc promises 4 units in the last place for its vector functions. */
      const bool near = gpuopt_is_transcendental(operation) && isfinite(truth) && truth != 0 &&
                        fabs(found - truth) <= 4 * DBL_EPSILON * fmax(fabs(truth), DBL_MIN);
      if (!near && !same(found, truth)) ck_abort_msg("%a, %a gives %a, not %a", x, y, found, truth);
    }
    gpuopt_program_release(program);
  }
}
END_TEST

static void expect_exact(gpuopt_operation operation, double x, double y, double truth) {
  gpuopt_program *program = program_of(operation, x, y);
  batch points = {.inputs = {{x}, {y}}};
  run(program, 1, &points);
  ck_assert_msg(points.outputs[0][0] == truth, "%g, %g gives %a", x, y, points.outputs[0][0]);
  gpuopt_program_release(program);
}

START_TEST(powers_and_logarithms_are_exact_where_lua_has_them_so) {
  for (int base = 2; base <= 12; base++) {
    for (int64_t n = 0, whole = 1; whole < (int64_t)1 << 53; n++, whole *= base) {
      const double power = (double)whole;
      expect_exact(OP(POW), base, n, power);
      expect_exact(OP(POW), base, -n, 1 / power);
      if (power < 1e6) expect_exact(OP(POW), power * power, 0.5, power);
      if (base == 2 || base == 10) expect_exact(base == 2 ? OP(LOG2) : OP(LOG10), power, 0, n);
    }
  }
  expect_exact(OP(COS), 0, 0, 1);
  expect_exact(OP(COS), 6 * M_PI, 0, 1);
  expect_exact(OP(SIN), -M_PI_2, 0, -1);
  expect_exact(OP(EXP), 0, 0, 1);
}
END_TEST

/* Two loops, of as many steps as inputs 0 and 1 say. */
static void build_loops(builder *b) {
  begin(b);
  constant(b, F1)->real = 1;
  for (int loop = 0; loop < 2; loop++) {
    access_at(b, OP(INPUT), loop, F0, -1);
    end_block(b, GPUOPT_EXIT_JUMP, -1, 2 * loop + 1, -1);
    emit(b, OP(LE), B0, F1, F0);
    emit(b, OP(SUB), F0, F0, F1);
    end_block(b, GPUOPT_EXIT_BRANCH, B0, 2 * loop + 1, 2 * loop + 2);
  }
  end_block(b, GPUOPT_EXIT_RETURN, -1, -1, -1);
}

START_TEST(each_point_has_its_own_allowance_of_steps) {
  builder b;
  build_loops(&b);
  gpuopt_program *program = finish(&b);
  batch points = {.inputs = {{1000, 0, 400}, {0, 1000, 600}}};
  run(program, 3, &points);
  for (int lane = 0; lane < 3; lane++) ck_assert_int_eq(points.outcomes[lane], GPUOPT_RETURNED);
  points.inputs[1][2] = 601;
  run(program, 3, &points);
  ck_assert_int_eq(points.outcomes[2], GPUOPT_ENDLESS);
  EXPECT_FAILURE(gpuopt_program_fail_endless(program, "map"), GPUOPT_INVALID, "test.lua:1");
  gpuopt_program_release(program);

  begin(&b);
  end_block(&b, GPUOPT_EXIT_JUMP, -1, 1, -1);
  end_block(&b, GPUOPT_EXIT_JUMP, -1, 0, -1);
  program = finish(&b);
  run(program, GPUOPT_BATCH, &points);
  ck_assert_int_eq(points.outcomes[0], GPUOPT_ENDLESS);
  gpuopt_program_release(program);
}
END_TEST

START_TEST(constants_fold_and_dead_code_goes) {
  builder b;
  begin(&b);
  constant(&b, F0)->real = 2;
  emit(&b, OP(MUL), F1, F0, F0);
  emit(&b, OP(LT), B0, F0, F1);
  end_block(&b, GPUOPT_EXIT_BRANCH, B0, 2, 1);
  end_block(&b, GPUOPT_EXIT_GIVE_UP, -1, -1, -1);
  emit(&b, OP(SIN), F2, F1, -1);
  emit(&b, OP(MOVE), F2, F1, -1);
  access_at(&b, OP(OUTPUT), 0, -1, F2);
  end_block(&b, GPUOPT_EXIT_RETURN, -1, -1, -1);
  gpuopt_program *program = finish(&b);
  ck_assert_int_eq(program->code.block_count, 1);
  ck_assert_int_eq(program->code.instruction_count, 3);
  gpuopt_program_release(program);
}
END_TEST

static gpuopt_status make_and_release(void *user) {
  gpuopt_program *program;
  const gpuopt_status status = gpuopt_program_new(fixture.ctx, user, data, LENGTH, "test.lua:1", &program);
  gpuopt_program_release(program);
  return status;
}

START_TEST(malformed_code_and_a_lack_of_memory_are_refused) {
  builder b;
  build_loops(&b);
  ck_assert_int_gt(fail_each_allocation(make_and_release, &b.code), 5);
  b.instructions[2].result = I0;
  EXPECT_FAILURE(make_and_release(&b.code), GPUOPT_INVALID, "instruction 2");
  b.blocks[0].next[0] = 5;
  EXPECT_FAILURE(make_and_release(&b.code), GPUOPT_INVALID, "block 0");
  b.code.instruction_count = GPUOPT_MAX_INSTRUCTIONS + 1;
  EXPECT_FAILURE(make_and_release(&b.code), GPUOPT_UNSUPPORTED, "at most 200000");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, random_graphs_give_what_their_code_says);
  tcase_add_test(tests, integers_and_remainders_follow_the_lua_manual);
  tcase_add_loop_test(tests, float_operations_match_the_c_library_in_any_lane, OP(ADD), OP(TANH) + 1);
  tcase_add_test(tests, powers_and_logarithms_are_exact_where_lua_has_them_so);
  tcase_add_test(tests, each_point_has_its_own_allowance_of_steps);
  tcase_add_test(tests, constants_fold_and_dead_code_goes);
  tcase_add_test(tests, malformed_code_and_a_lack_of_memory_are_refused);
}
