/* The compiler runs a function's bytecode on values that are partly known, and emits typed code for the rest.
 *
 * A `state` is all that is known on one path. Branches copy it, paths that meet are joined if their tables
 * and functions match and stay apart otherwise, and a loop's state is widened until it holds for every turn.
 * Calls are inlined. Giving up is always correct, so whatever is rare is guarded instead of compiled.
 *
 * This header has the compilation's memory, limits and refusals.
 */
#ifndef GPUOPT_LUA_COMPILER_COMPILER_H
#define GPUOPT_LUA_COMPILER_COMPILER_H

#include "expr/program.h"
#include "lua/compile.h"

#include <setjmp.h>

#define COMPILER_MESSAGE_NBYTES 400
#define COMPILER_COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

/* A list that grows in the compiler's memory. */
#define VECTOR(type)                                                                                         \
  struct {                                                                                                   \
    type *items; /* NOLINT(bugprone-macro-parentheses) */                                                    \
    int64_t count, capacity;                                                                                 \
  }
#define VECTOR_RESERVE(c, vector, wanted)                                                                    \
  ((vector).items = compiler_grow(c, (vector).items, &(vector).capacity, wanted, sizeof *(vector).items))
#define VECTOR_PUSH(c, vector, ...)                                                                          \
  (VECTOR_RESERVE(c, vector, (vector).count + 1), (vector).items[(vector).count] = (__VA_ARGS__),            \
   (vector).count++)

typedef struct placed_instruction {
  gpuopt_instruction instruction;
  int32_t block;
} placed_instruction;

typedef struct storage_copy {
  int32_t to, from;
} storage_copy;

/* What the compiler remembers under a pair of numbers. */
typedef enum memo_topic {
  MEMO_CONSTANT,
  MEMO_UPVALUE,
  MEMO_FIELD,
  MEMO_ITEM,
  MEMO_PROTOTYPE,
  MEMO_ARRAY,
  MEMO_SEQUENCE,
  MEMO_SINGLETON,
  MEMO_COLUMN_FIELD,
  MEMO_COLUMN_ITEM,
  MEMO_COLUMN_ITEMS,
  MEMO_COLUMN_LENGTHS,
  MEMO_FOLDED /* and those after it */
} memo_topic;

/* The rolled loops and the calls around the instruction being compiled. */
typedef struct surroundings {
  struct frame *frame;
  int depth;
  bool unrollable; /* one of the loops could be unrolled instead */
  int64_t turns;   /* of all the loops together, as a guess */
} surroundings;

typedef struct compiler {
  script_call *call;
  lua_State *L;
  int anchors, library; /* the stack indices of two tables; see captured.h and library.h */
  int32_t anchor_count;

  struct chunk *chunks;
  size_t nbytes;
  int64_t work;
  struct memo *memos;
  int64_t memo_count, memo_capacity;

  jmp_buf *handler;
  const char *where;                      /* the place of a refusal that has no line of the user's */
  bool obstructed;                        /* the refusal may go away if a loop is unrolled */
  char message[COMPILER_MESSAGE_NBYTES];  /* "file:line: reason" */
  char obstacle[COMPILER_MESSAGE_NBYTES]; /* why a loop is being unrolled, if one is */
  bool cautious;                          /* lists are not assumed to be filled in order */
  bool assumed;                           /* one was */

  struct state *state; /* of the path being compiled */
  surroundings around;

  VECTOR(gpuopt_type) registers;
  VECTOR(placed_instruction) prologue; /* constants and captured numbers, which go in block 0 */
  VECTOR(placed_instruction) body;
  VECTOR(gpuopt_block) blocks;
  VECTOR(gpuopt_word) data;
  VECTOR(int32_t) parameters; /* the register of each captured number, or -1 until it is needed */
  VECTOR(int64_t) storages;   /* the capacity of each; see list.h */
  VECTOR(storage_copy) copies;
  int64_t longest; /* of the lists with a known bound */
  int64_t growth;  /* how many elements the code may append to lists of no known bound */
  VECTOR(struct column) columns;
  VECTOR(struct prototype) prototypes;
} compiler;

/* Zeroed memory that lasts until compiler_release. */
void *compiler_allocate(compiler *c, size_t count, size_t size);
void *compiler_grow(compiler *c, void *items, int64_t *capacity, int64_t wanted, size_t size);
void compiler_release(void *self);

/* The place of a remembered number, at first -1. It moves at the next call. */
int64_t *compiler_memo(compiler *c, int topic, int64_t first, int64_t second);

/* Counts work against the limit that keeps the compiler from hanging. */
void compiler_spend(compiler *c, int64_t work);

/* Jump to the handler with a message that starts with the user's line. An obstruction is a refusal that
 * unrolling a loop may overcome. */
_Noreturn void compiler_refuse(compiler *c, const char *format, ...) CALL_PRINTF(2);
_Noreturn void compiler_obstruct(compiler *c, const char *reason);
/* Refuses for the limit, or for the obstacle that led to it. */
_Noreturn void compiler_exceed(compiler *c, const char *limit);
/* Runs `attempt`, and gives false if it was refused. */
bool compiler_try(compiler *c, void (*attempt)(compiler *c, void *argument), void *argument);

static inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

#endif
