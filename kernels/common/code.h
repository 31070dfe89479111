/* Typed code: what the compiler makes of a Lua function, and what the CPU interprets and a GPU compiles.
 *
 * It maps a point's inputs to its outputs, both floats. It is a graph of basic blocks over registers of fixed
 * types, which may be assigned any number of times, and every path assigns a register before reading it.
 * Operations have Lua 5.4's meaning and none can fail: the compiler guards those that Lua would refuse, and
 * branches to a block that gives up.
 */
#ifndef GPUOPT_KERNELS_CODE_H
#define GPUOPT_KERNELS_CODE_H

#include <stdbool.h>
#include <stdint.h>

typedef enum gpuopt_type { GPUOPT_TYPE_FLOAT, GPUOPT_TYPE_INTEGER, GPUOPT_TYPE_BOOLEAN } gpuopt_type;

/* A boolean is the integer 0 or 1. */
typedef union gpuopt_word {
  double real;
  int64_t integer;
} gpuopt_word;

/* X(name, signature). A signature lists the types of the result and then of a, b and c: f, i, b, or t for any
 * one type, and - for no result. */
// clang-format off
#define GPUOPT_OPERATIONS(X) \
  X(CONSTANT, "t")   /* `immediate` */ \
  X(MOVE, "tt") \
  X(SELECT, "tbtt")  /* a ? b : c */ \
  /* Indices count from 0. One out of range reads an unspecified value and writes nothing. */ \
  X(INPUT, "fi") \
  X(OUTPUT, "-if")   /* output a = b */ \
  X(DATA, "ti")      /* word a of the program's data */ \
  X(LOAD, "ti")      /* element a of the local array `immediate`; unspecified before it is stored */ \
  X(STORE, "-it")    /* that element = b */ \
  /* Floats. MOD is Lua's; MIN is b < a ? b : a and MAX is a < b ? b : a, as math.min and math.max. */ \
  X(ADD, "fff") X(SUB, "fff") X(MUL, "fff") X(DIV, "fff") X(MOD, "fff") X(FMOD, "fff") X(MIN, "fff") X(MAX, "fff") \
  X(POW, "fff")      /* a * a where b is 2 */ \
  X(NEG, "ff") X(ABS, "ff") X(FLOOR, "ff") X(CEIL, "ff") X(SQRT, "ff") \
  X(EXP, "ff") X(LOG, "ff") X(LOG2, "ff") X(LOG10, "ff") X(SIN, "ff") X(COS, "ff") X(TAN, "ff") \
  X(ASIN, "ff") X(ACOS, "ff") X(ATAN2, "fff") X(SINH, "ff") X(COSH, "ff") X(TANH, "ff") \
  X(LT, "bff") X(LE, "bff") X(EQ, "bff") \
  /* Integers wrap around. Division rounds down, and gives 0 for a divisor of 0. Shifts are Lua's, of any count. */ \
  X(IADD, "iii") X(ISUB, "iii") X(IMUL, "iii") X(IDIV, "iii") X(IMOD, "iii") \
  X(BAND, "iii") X(BOR, "iii") X(BXOR, "iii") X(SHL, "iii") X(SHR, "iii") \
  X(ILT, "bii") X(ILE, "bii") X(IEQ, "bii") \
  X(AND, "bbb") X(OR, "bbb") X(NOT, "bb") \
  X(TO_FLOAT, "fi") \
  X(TO_INTEGER, "if") /* rounds towards 0; gives 0 for NaN and out of range */
// clang-format on

#define GPUOPT_OPERATION_NAME(name, signature) GPUOPT_OP_##name,
typedef enum gpuopt_operation {
  GPUOPT_OPERATIONS(GPUOPT_OPERATION_NAME) GPUOPT_OPERATION_COUNT
} gpuopt_operation;

typedef struct gpuopt_instruction {
  gpuopt_operation operation;
  int32_t result, a, b, c; /* registers, or -1 where the signature has none */
  gpuopt_word immediate;
} gpuopt_instruction;

typedef enum gpuopt_exit {
  GPUOPT_EXIT_JUMP,   /* to next[0] */
  GPUOPT_EXIT_BRANCH, /* to next[0] if the boolean `condition` is true, else to next[1] */
  GPUOPT_EXIT_RETURN,
  GPUOPT_EXIT_GIVE_UP /* Lua must evaluate this point, and will most likely raise an error */
} gpuopt_exit;

typedef struct gpuopt_block {
  int32_t first, count; /* instructions */
  gpuopt_exit exit;
  int32_t condition, next[2];
} gpuopt_block;

/* Each point has its own. */
typedef struct gpuopt_local_array {
  gpuopt_type type;
  int32_t length;
} gpuopt_local_array;

/* Block 0 is the entry. An edge to the same or an earlier block is a step, and a point may take `max_steps`
 * of them. */
typedef struct gpuopt_code {
  int32_t inputs, outputs;
  int32_t register_count, instruction_count, block_count, array_count;
  const gpuopt_type *registers;
  const gpuopt_instruction *instructions;
  const gpuopt_block *blocks;
  const gpuopt_local_array *arrays;
  int64_t max_steps;
} gpuopt_code;

/* How a point's run ended. Its outputs are unspecified unless it returned. */
typedef enum gpuopt_outcome { GPUOPT_RETURNED, GPUOPT_GAVE_UP, GPUOPT_ENDLESS } gpuopt_outcome;

/* The most points that the CPU runs at once. */
#define GPUOPT_BATCH 64

#endif
