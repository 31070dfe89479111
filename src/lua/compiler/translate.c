/* Lua 5.4's instructions to nodes. */
#include "bytecode.h"

// clang-format off
typedef enum opcode {
  OP_MOVE, OP_LOADI, OP_LOADF, OP_LOADK, OP_LOADKX, OP_LOADFALSE, OP_LFALSESKIP, OP_LOADTRUE, OP_LOADNIL,
  OP_GETUPVAL, OP_SETUPVAL, OP_GETTABUP, OP_GETTABLE, OP_GETI, OP_GETFIELD, OP_SETTABUP, OP_SETTABLE, OP_SETI,
  OP_SETFIELD, OP_NEWTABLE, OP_SELF, OP_ADDI,
  OP_ADDK, OP_BXORK = OP_ADDK + LUA_OPBXOR, OP_SHRI, OP_SHLI, /* in the order of lua_arith */
  OP_ADD, OP_SHR = OP_ADD + LUA_OPSHR,                        /* likewise */
  OP_MMBIN, OP_MMBINI, OP_MMBINK, OP_UNM, OP_BNOT, OP_NOT, OP_LEN, OP_CONCAT, OP_CLOSE, OP_TBC, OP_JMP,
  OP_EQ, OP_LT, OP_LE, OP_EQK, OP_EQI, OP_LTI, OP_LEI, OP_GTI, OP_GEI, OP_TEST, OP_TESTSET, OP_CALL, OP_TAILCALL,
  OP_RETURN, OP_RETURN0, OP_RETURN1, OP_FORLOOP, OP_FORPREP, OP_TFORPREP, OP_TFORCALL, OP_TFORLOOP, OP_SETLIST,
  OP_CLOSURE, OP_VARARG, OP_VARARGPREP, OP_EXTRAARG
} opcode;
// clang-format on

/* The excesses with which signed fields are stored. */
enum { EXCESS_BYTE = 127, EXCESS_WIDE = 65535, EXCESS_JUMP = 16777215 };

typedef struct fields {
  opcode op;
  int a, b, c, wide, widest;
  bool k;
} fields;

/* Until the end, a node's target is an instruction's number. */
typedef struct translator {
  compiler *c;
  prototype *p;
  const uint32_t *code;
  int pc, line;
  int nil, scratch; /* an operand, and a register beyond Lua's own */
} translator;

static fields fields_at(const translator *t, int pc) {
  uint32_t word = t->code[pc];
  return (fields){word & 0x7f, word >> 7 & 0xff, word >> 16 & 0xff, word >> 24,
                  word >> 15,  word >> 7,        word >> 15 & 1};
}

static int constant(translator *t, value v) { return ~(int)VECTOR_PUSH(t->c, t->p->constants, v); }

static int whole(translator *t, int n) { return constant(t, whole_value(n)); }

static node *add(translator *t, node_kind kind, int a, int b, int c) {
  int64_t place =
      VECTOR_PUSH(t->c, t->p->nodes, (node){kind, a, b, c, .target = -1, .loop_end = -1, .line = t->line});
  return &t->p->nodes.items[place];
}

static node *add_plain(translator *t, node_kind kind, int a) { return add(t, kind, a, t->nil, t->nil); }

static void add_move(translator *t, int to, int from) { add(t, NODE_MOVE, to, from, t->nil); }

static void add_counted(translator *t, node_kind kind, int a, int count, int n) {
  node *added = add_plain(t, kind, a);
  added->count = count;
  added->n = n;
}

static bool translate_load(translator *t, fields f) {
  switch (f.op) {
  case OP_MOVE: add_move(t, f.a, f.b); break;
  case OP_LOADI: add_move(t, f.a, whole(t, f.wide - EXCESS_WIDE)); break;
  case OP_LOADF: add_move(t, f.a, constant(t, float_value(real_constant(f.wide - EXCESS_WIDE)))); break;
  case OP_LOADK: add_move(t, f.a, ~f.wide); break;
  case OP_LOADKX: add_move(t, f.a, ~fields_at(t, t->pc + 1).widest); break;
  case OP_LOADTRUE: add_move(t, f.a, constant(t, boolean_value(ALWAYS))); break;
  case OP_LOADFALSE:
  case OP_LFALSESKIP:
    add_move(t, f.a, constant(t, boolean_value(NEVER)));
    if (f.op == OP_LFALSESKIP) add_plain(t, NODE_JUMP, 0)->target = t->pc + 2;
    break;
  case OP_LOADNIL:
    for (int k = 0; k <= f.b; k++) add_move(t, f.a + k, t->nil);
    break;
  case OP_GETUPVAL: add_plain(t, NODE_GET_UPVALUE, f.a)->n = f.b; break;
  case OP_SETUPVAL: add(t, NODE_SET_UPVALUE, 0, f.a, t->nil)->n = f.b; break;
  case OP_CLOSURE: add_plain(t, NODE_CLOSURE, f.a)->n = f.wide; break;
  case OP_VARARG: add_plain(t, NODE_VARARG, f.a)->n = f.c - 1; break;
  case OP_CLOSE: add_plain(t, NODE_CLOSE, f.a); break;
  case OP_TBC: add(t, NODE_TO_CLOSE, 0, f.a, t->nil); break;
  default: return false;
  }
  return true;
}

static bool translate_table(translator *t, fields f) {
  int last = f.k ? ~f.c : f.c;
  switch (f.op) {
  case OP_GETTABUP:
    add_plain(t, NODE_GET_UPVALUE, t->scratch)->n = f.b;
    add(t, NODE_GET, f.a, t->scratch, ~f.c);
    break;
  case OP_GETTABLE: add(t, NODE_GET, f.a, f.b, f.c); break;
  case OP_GETI: add(t, NODE_GET, f.a, f.b, whole(t, f.c)); break;
  case OP_GETFIELD: add(t, NODE_GET, f.a, f.b, ~f.c); break;
  case OP_SETTABUP:
    add_plain(t, NODE_GET_UPVALUE, t->scratch)->n = f.a;
    add(t, NODE_SET, t->scratch, ~f.b, last);
    break;
  case OP_SETTABLE: add(t, NODE_SET, f.a, f.b, last); break;
  case OP_SETI: add(t, NODE_SET, f.a, whole(t, f.b), last); break;
  case OP_SETFIELD: add(t, NODE_SET, f.a, ~f.b, last); break;
  case OP_NEWTABLE: add_plain(t, NODE_NEW_TABLE, f.a); break;
  case OP_SELF:
    add_move(t, f.a + 1, f.b);
    add(t, NODE_GET, f.a, f.a + 1, last);
    break;
  case OP_SETLIST:
    add_counted(t, NODE_SET_LIST, f.a, f.b ? f.b : OPEN_COUNT,
                f.c + (f.k ? 256 * fields_at(t, t->pc + 1).widest : 0));
    break;
  default: return false;
  }
  return true;
}

static bool translate_operator(translator *t, fields f) {
  if (f.op >= OP_ADDK && f.op <= OP_BXORK) {
    add(t, NODE_ARITHMETIC, f.a, f.b, ~f.c)->n = (int)f.op - OP_ADDK;
    return true;
  }
  if (f.op >= OP_ADD && f.op <= OP_SHR) {
    add(t, NODE_ARITHMETIC, f.a, f.b, f.c)->n = (int)f.op - OP_ADD;
    return true;
  }
  switch (f.op) {
  case OP_ADDI: add(t, NODE_ARITHMETIC, f.a, f.b, whole(t, f.c - EXCESS_BYTE))->n = LUA_OPADD; break;
  case OP_SHRI: add(t, NODE_ARITHMETIC, f.a, f.b, whole(t, f.c - EXCESS_BYTE))->n = LUA_OPSHR; break;
  case OP_SHLI: add(t, NODE_ARITHMETIC, f.a, whole(t, f.c - EXCESS_BYTE), f.b)->n = LUA_OPSHL; break;
  case OP_UNM: add(t, NODE_ARITHMETIC, f.a, f.b, f.b)->n = LUA_OPUNM; break;
  case OP_BNOT: add(t, NODE_ARITHMETIC, f.a, f.b, f.b)->n = LUA_OPBNOT; break;
  case OP_NOT: add(t, NODE_NOT, f.a, f.b, t->nil); break;
  case OP_LEN: add(t, NODE_LENGTH, f.a, f.b, t->nil); break;
  case OP_CONCAT: add_counted(t, NODE_CONCATENATE, f.a, f.b, 0); break;
  default: return false;
  }
  return true;
}

/* A test skips the jump that follows it, unless it gives k. */
static bool translate_test(translator *t, fields f) {
  if (f.op < OP_EQ || f.op > OP_TESTSET) return false;
  static const int comparisons[] = {LUA_OPEQ, LUA_OPLT, LUA_OPLE, LUA_OPEQ, LUA_OPEQ,
                                    LUA_OPLT, LUA_OPLE, LUA_OPLT, LUA_OPLE};
  node *test;
  if (f.op >= OP_TEST) {
    test = add(t, NODE_TEST, 0, f.op == OP_TEST ? f.a : f.b, t->nil);
  } else {
    int other = f.op < OP_EQK ? f.b : f.op == OP_EQK ? ~f.b : whole(t, f.b - EXCESS_BYTE);
    test = f.op >= OP_GTI ? add(t, NODE_COMPARE, 0, other, f.a) : add(t, NODE_COMPARE, 0, f.a, other);
    test->n = comparisons[f.op - OP_EQ];
  }
  test->sense = !f.k;
  test->target = t->pc + 2;
  if (f.op == OP_TESTSET) add_move(t, f.a, f.b);
  return true;
}

/* Lua calls the iterator at the bottom of the loop. Here it is called at the top. */
static void translate_generic_loop(translator *t, fields f) {
  int bottom = t->pc + 1 + f.wide;
  add(t, NODE_EACH, f.a, f.a + 3, t->nil);
  for (int k = 0; k < 3; k++) add_move(t, f.a + 4 + k, f.a + k);
  add_counted(t, NODE_CALL, f.a + 4, 2, fields_at(t, bottom).c);
  node *test = add(t, NODE_COMPARE, 0, f.a + 4, t->nil);
  test->n = LUA_OPEQ;
  test->sense = true;
  test->target = bottom + 2;
  add_move(t, f.a + 2, f.a + 4);
}

static bool translate_control(translator *t, fields f) {
  switch (f.op) {
  case OP_JMP: add_plain(t, NODE_JUMP, 0)->target = t->pc + 1 + f.widest - EXCESS_JUMP; break;
  case OP_CALL: add_counted(t, NODE_CALL, f.a, f.b - 1, f.c - 1); break;
  case OP_TAILCALL: add_counted(t, NODE_CALL, f.a, f.b - 1, OPEN_COUNT); break; /* a return follows */
  case OP_RETURN: add_counted(t, NODE_RETURN, f.a, f.b - 1, 0); break;
  case OP_RETURN0:
  case OP_RETURN1: add_counted(t, NODE_RETURN, f.a, f.op == OP_RETURN1, 0); break;
  case OP_FORPREP:
    add_plain(t, NODE_FOR_PREPARE, f.a);
    add_plain(t, NODE_FOR_TEST, f.a)->target = t->pc + f.wide + 2;
    break;
  case OP_FORLOOP: add_plain(t, NODE_FOR_STEP, f.a)->target = t->pc - f.wide; break;
  case OP_TFORPREP: translate_generic_loop(t, f); break;
  case OP_TFORLOOP: add_plain(t, NODE_JUMP, 0)->target = t->pc - f.wide; break;
  case OP_TFORCALL:
  case OP_MMBIN:
  case OP_MMBINI:
  case OP_MMBINK:
  case OP_VARARGPREP:
  case OP_EXTRAARG: break;
  default: return false;
  }
  return true;
}

void bytecode_translate(compiler *c, prototype *p, int count, const uint32_t *code, const int *lines) {
  translator t = {c, p, code, .scratch = p->register_count++};
  t.nil = constant(&t, nil_value());
  int *first_node = compiler_allocate(c, count, sizeof *first_node);
  VECTOR_RESERVE(c, p->nodes, count + 8);
  for (; t.pc < count; t.pc++) {
    fields f = fields_at(&t, t.pc);
    first_node[t.pc] = (int)p->nodes.count;
    t.line = lines[t.pc];
    if (!translate_load(&t, f) && !translate_table(&t, f) && !translate_operator(&t, f) &&
        !translate_test(&t, f) && !translate_control(&t, f))
      compiler_refuse(c, "its bytecode has the unknown instruction %d", f.op);
  }
  for (int64_t k = 0; k < p->nodes.count; k++) {
    node *n = &p->nodes.items[k];
    if (n->target >= 0) n->target = first_node[n->target] + (n->kind == NODE_FOR_STEP);
  }
}
