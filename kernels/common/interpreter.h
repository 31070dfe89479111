/* The CPU's interpreter of typed code, and the form of the code that it runs.
 *
 * A batch's points are lanes. The lowest-numbered block at which lanes wait runs next, for those lanes, so
 * lanes that part at a branch meet again where its arms do. Registers whose lives do not overlap share a
 * slot.
 */
#ifndef GPUOPT_KERNELS_INTERPRETER_H
#define GPUOPT_KERNELS_INTERPRETER_H

#include "common/code.h"

#include <stddef.h>

/* What a slot holds: a word for each lane or, where `row` is NULL, one for them all. A boolean is always the
 * latter, with a bit for each lane. */
typedef struct gpuopt_slot {
  const gpuopt_word *row;
  gpuopt_word scalar;
} gpuopt_slot;

/* Further operations, which save a pass over a row: a * b + c, a * b - c and c - a * b, each rounded twice.
 */
enum { GPUOPT_OP_PRODUCT_PLUS = GPUOPT_OPERATION_COUNT, GPUOPT_OP_PRODUCT_MINUS, GPUOPT_OP_MINUS_PRODUCT };

/* An instruction on slots. An operand that it lacks is slot 0. */
typedef struct gpuopt_action {
  int32_t operation;
  gpuopt_type type; /* of the result, or of what is stored */
  int32_t result, a, b, c;
  int32_t row; /* the result's own */
  /* Lanes that wait at this block or an earlier one may still need the value that the result replaces. */
  int32_t needed_until;
  int32_t first, length; /* a local array's rows */
} gpuopt_action;

/* Rows of a workspace that are neither a slot's nor a local array's. */
#define GPUOPT_SPARE_ROWS 2

/* A workspace has the spare rows, a row for each slot after the constants, the local arrays, and the slots.
 */
typedef struct gpuopt_interpretation {
  gpuopt_action *actions;
  gpuopt_block *blocks; /* of actions and slots */
  gpuopt_slot *slots;   /* as they start */
  int32_t constant_count, slot_count, row_count;
  int32_t inputs, outputs;
  const gpuopt_word *data;
  int64_t data_count, max_steps;
} gpuopt_interpretation;

typedef struct gpuopt_interpreter_kernels {
  /* As gpuopt_program_run. */
  int64_t (*run)(const gpuopt_interpretation *plan, void *workspace, int count, const double *inputs,
                 double *outputs, uint8_t *outcomes);
} gpuopt_interpreter_kernels;

#endif
