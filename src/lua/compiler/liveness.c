/* Which registers matter at each node. Without this, leftovers in the others would keep paths from joining.
 */
#include "bytecode.h"

#include <string.h>

static void mark(register_set *set, int first, int count, bool live) {
  int end = count == OPEN_COUNT ? MAX_REGISTERS : (int)smaller(first + count, MAX_REGISTERS);
  for (int reg = first; reg < end;) {
    int bits = (int)smaller(end - reg, 64 - reg % 64);
    uint64_t mask = ~(uint64_t)0 >> (64 - bits) << (reg % 64), *word = &set->words[reg / 64];
    *word = live ? *word | mask : *word & ~mask;
    reg += bits;
  }
}

/* How many registers from `a` on the node writes, and reads. */
static int written(const node *n) {
  switch (n->kind) {
  case NODE_MOVE:
  case NODE_GET_UPVALUE:
  case NODE_GET:
  case NODE_NEW_TABLE:
  case NODE_ARITHMETIC:
  case NODE_NOT:
  case NODE_LENGTH:
  case NODE_CLOSURE: return 1;
  case NODE_VARARG: return n->n;
  case NODE_CALL: return OPEN_COUNT;
  case NODE_FOR_TEST: return 4;
  default: return 0;
  }
}

static int read_from_a(const node *n) {
  switch (n->kind) {
  case NODE_SET: return 1;
  case NODE_CONCATENATE:
  case NODE_RETURN: return n->count;
  case NODE_SET_LIST:
  case NODE_CALL: return n->count == OPEN_COUNT ? OPEN_COUNT : n->count + 1;
  case NODE_FOR_PREPARE:
  case NODE_FOR_TEST:
  case NODE_FOR_STEP: return 3;
  default: return 0;
  }
}

static register_set live_before(const prototype *p, int64_t at) {
  const node *n = &p->nodes.items[at];
  bool falls = n->kind != NODE_JUMP && n->kind != NODE_FOR_STEP && n->kind != NODE_RETURN;
  register_set live = falls ? n[1].live : (register_set){0};
  for (int k = 0; n->target >= 0 && k < COMPILER_COUNT(live.words); k++)
    live.words[k] |= p->nodes.items[n->target].live.words[k];
  mark(&live, n->a, written(n), false);
  mark(&live, n->a, read_from_a(n), true);
  if (n->b >= 0) mark(&live, n->b, 1, true);
  if (n->c >= 0) mark(&live, n->c, 1, true);
  for (int k = 0; n->kind == NODE_CLOSURE && k < p->children[n->n].upvalue_count; k++) {
    upvalue_source source = p->children[n->n].upvalues[k];
    if (source.in_register && source.index != n->a) mark(&live, source.index, 1, true);
  }
  return live;
}

void bytecode_analyse(compiler *c, prototype *p) {
  node *nodes = p->nodes.items;
  for (int at = 0; at < p->nodes.count; at++)
    if (nodes[at].target >= 0 && nodes[at].target <= at) nodes[nodes[at].target].loop_end = at;
  for (bool changed = true; changed;) {
    changed = false;
    compiler_spend(c, p->nodes.count);
    for (int64_t at = p->nodes.count - 1; at >= 0; at--) {
      register_set live = live_before(p, at);
      changed |= nodes[at].loop_end >= 0 && memcmp(&live, &nodes[at].live, sizeof live) != 0;
      nodes[at].live = live;
    }
  }
}
