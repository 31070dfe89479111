/* Where paths meet. Two states match if their objects pair off one to one from the stack, and all that
 * differs is numbers, booleans and the contents of lists. */
#ifndef GPUOPT_LUA_COMPILER_JOIN_H
#define GPUOPT_LUA_COMPILER_JOIN_H

#include "state.h"

/* Registers and storages from these numbers on belong to a joined state, and are filled on the way in. */
typedef struct watermark {
  int32_t reg, storage;
} watermark;

watermark join_watermark(const compiler *c);

/* What to expect of a loop. It guides the widening, and need not be true. */
typedef struct loop_hint {
  int64_t slot; /* of the counter, or -1 */
  int64_t low, high;
  int64_t offset; /* from the counter's register, so that indices need no addition */
  bool eager;     /* widens the counter before it is seen to change */
} loop_hint;

/* A state, without a block, that covers both; NULL if they do not match. With a `hint`, ranges that `b`
 * extends are widened so that loops settle. */
state *join_states(compiler *c, const state *a, const state *b, watermark own, const loop_hint *hint);

/* Whether `target` covers the current state. */
bool join_covers(compiler *c, const state *target, watermark own);
/* Ends the current state's path with a jump to the block of a target that covers it. */
void join_enter(compiler *c, const state *target, watermark own);

#endif
