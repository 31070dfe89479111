/* Registers, instructions and blocks. Code goes to the block of the compiler's current state. */
#ifndef GPUOPT_LUA_COMPILER_EMIT_H
#define GPUOPT_LUA_COMPILER_EMIT_H

#include "state.h"

enum { PROLOGUE_BLOCK, GIVE_UP_BLOCK };
/* Set by the prologue's first instruction, to a constant that is known only in the end; see list.h. */
enum { GROWING_CAPACITY_REGISTER };

/* Makes the first blocks, and a state to start from. */
void emit_begin(compiler *c);

int32_t emit_register(compiler *c, gpuopt_type type);
/* An operation without effects, on as many registers as it takes. Gives the result's, never to be assigned.
 */
int32_t emit_operation(compiler *c, gpuopt_operation operation, gpuopt_type type, int32_t a, int32_t b);
int32_t emit_select(compiler *c, truth condition, int32_t a, int32_t b);
void emit_instruction(compiler *c, gpuopt_instruction instruction);
/* Assigns an existing register. Only the last instructions of a block may. */
void emit_assignment(compiler *c, gpuopt_operation operation, int32_t result, int32_t a, int32_t b);

/* The register that holds a value. */
int32_t emit_real(compiler *c, real f);
int32_t emit_integer(compiler *c, integer i);
int32_t emit_truth(compiler *c, truth b);

/* The parameter that is remembered under these keys, or a new one. */
int32_t emit_parameter(compiler *c, int topic, int64_t first, int64_t second);
/* Adds zeroed words to the data, and gives the place of the first. */
int64_t emit_data(compiler *c, int64_t count);

/* A block gives up unless it is given another exit. */
int32_t emit_block(compiler *c);
void emit_jump(compiler *c, int32_t target);
/* The state goes on in a new block where the register is true. */
void emit_branch(compiler *c, int32_t condition, int32_t otherwise);
void emit_return(compiler *c);

/* A point to which the code can be cut back. Registers and storages are never taken back. */
typedef struct code_mark {
  int64_t instructions, blocks, growth;
  int32_t block;
} code_mark;

code_mark emit_mark(const compiler *c, const state *s);
void emit_undo(compiler *c, code_mark mark);

/* The finished code, without what no output depends on. It lives in the compiler's memory. */
gpuopt_code emit_finish(compiler *c);

#endif
