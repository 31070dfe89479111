/* Lua 5.4's bytecode, read from lua_dump and reduced to a few kinds of node. Every loop tests at its top. */
#ifndef GPUOPT_LUA_COMPILER_BYTECODE_H
#define GPUOPT_LUA_COMPILER_BYTECODE_H

#include "state.h"

#define MAX_REGISTERS 256
#define OPEN_COUNT (-1) /* all values up to the state's top */

/* `a` is a register. The operands `b` and `c` are registers, or ~k for constant k. */
typedef enum node_kind {
  NODE_MOVE,        /* a = b */
  NODE_GET_UPVALUE, /* a = upvalue n */
  NODE_SET_UPVALUE, /* upvalue n = b */
  NODE_GET,         /* a = b[c] */
  NODE_SET,         /* a[b] = c */
  NODE_NEW_TABLE,   /* a = {} */
  NODE_SET_LIST,    /* a[n + k] = a + k, for `count` values */
  NODE_ARITHMETIC,  /* a = lua_arith n of b and c */
  NODE_NOT,         /* a = not b */
  NODE_LENGTH,      /* a = #b */
  NODE_CONCATENATE, /* a = `count` values from a */
  NODE_CLOSURE,     /* a = child n */
  NODE_CLOSE,       /* the variables from a on end */
  NODE_TO_CLOSE,    /* a is to be closed */
  NODE_VARARG,      /* n values from a = ... */
  NODE_CALL,        /* n values from a = a(`count` values) */
  NODE_RETURN,      /* `count` values from a */
  NODE_JUMP,
  NODE_COMPARE,     /* jumps if lua_compare n of b and c gives `sense` */
  NODE_TEST,        /* jumps if b's truth is `sense` */
  NODE_FOR_PREPARE, /* a, a + 1 and a + 2 are the counter, limit and step */
  NODE_FOR_TEST,    /* jumps if the counter is past the limit, and else copies it to a + 3 */
  NODE_FOR_STEP,    /* advances the counter and jumps */
  NODE_EACH         /* heads a generic loop, whose iterator, table and key start at a */
} node_kind;

typedef struct register_set {
  uint64_t words[MAX_REGISTERS / 64];
} register_set;

typedef struct node {
  node_kind kind;
  int a, b, c, n, count;
  bool sense;
  int target;   /* of a jump, or -1 */
  int loop_end; /* the last node that jumps back here, or -1 */
  int line;
  register_set live; /* read from here on before they are written */
} node;

typedef struct upvalue_source {
  bool in_register; /* of the enclosing function, or else among its upvalues */
  int index;
} upvalue_source;

typedef struct prototype {
  const char *source;
  bool embedded, variadic;
  int parameter_count, register_count, upvalue_count, child_count;
  upvalue_source *upvalues;
  struct prototype *children;
  VECTOR(value) constants;
  VECTOR(node) nodes;
} prototype;

/* The prototype of an anchored Lua function. */
const prototype *bytecode_load(compiler *c, int32_t function);

/* Fills in the nodes, from instructions with their lines. */
void bytecode_translate(compiler *c, prototype *p, int count, const uint32_t *code, const int *lines);
/* Fills in their `live` and `loop_end`. */
void bytecode_analyse(compiler *c, prototype *p);

static inline bool register_in(const register_set *set, int64_t reg) {
  return reg >= MAX_REGISTERS || (set->words[reg / 64] >> (reg % 64) & 1);
}

#endif
