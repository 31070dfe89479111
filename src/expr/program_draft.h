/* Code on its way to becoming a program, and the passes over it. */
#ifndef GPUOPT_EXPR_PROGRAM_DRAFT_H
#define GPUOPT_EXPR_PROGRAM_DRAFT_H

#include "common/interpreter.h"
#include "expr/program.h"

#include <string.h>

/* The operation of an instruction that the next arrangement drops. */
#define GPUOPT_OP_NONE GPUOPT_OPERATION_COUNT

typedef struct gpuopt_draft {
  int32_t register_count, instruction_count, block_count;
  gpuopt_type *registers; /* with room for one more for each instruction */
  gpuopt_instruction *instructions, *spare_instructions;
  gpuopt_block *blocks, *spare_blocks;
  int32_t *scratch; /* for one pass at a time */
} gpuopt_draft;

/* No pass takes more scratch than this for each register, instruction and block. */
#define GPUOPT_DRAFT_LISTS 20

/* Takes a zeroed list from a pass's copy of the scratch pointer. */
static inline int32_t *gpuopt_draft_list(int32_t **scratch, int32_t count) {
  int32_t *list = memset(*scratch, 0, (size_t)count * sizeof *list);
  *scratch += count;
  return list;
}

static inline int gpuopt_block_successors(const gpuopt_block *block) {
  return block->exit == GPUOPT_EXIT_BRANCH ? 2 : block->exit == GPUOPT_EXIT_JUMP;
}

/* Operand 0, 1 or 2. Those that an operation lacks come last. */
static inline int32_t *gpuopt_operand_of(gpuopt_instruction *instruction, int which) {
  return which == 0 ? &instruction->a : which == 1 ? &instruction->b : &instruction->c;
}

/* Those of block b are sources[starts[b]] up to sources[starts[b + 1]]. */
typedef struct gpuopt_predecessors {
  int32_t *starts, *sources;
} gpuopt_predecessors;

gpuopt_predecessors gpuopt_draft_predecessors(const gpuopt_draft *draft, int32_t **scratch);
/* How often each register is assigned. */
int32_t *gpuopt_draft_assignments(const gpuopt_draft *draft, int32_t **scratch);

/* Threads jumps, drops what cannot be reached, merges blocks, and orders them and their instructions. The
 * other passes expect that order. */
void gpuopt_draft_arrange(gpuopt_draft *draft);
void gpuopt_draft_simplify(gpuopt_draft *draft);

/* Fills the plan's lists and their counts. The caller frees the lists, also after a failure. */
gpuopt_status gpuopt_draft_plan(gpuopt_context *ctx, const gpuopt_draft *draft, const gpuopt_code *code,
                                gpuopt_interpretation *plan);

#endif
