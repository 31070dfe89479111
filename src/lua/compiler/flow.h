/* Paths through a function: the order in which they are compiled, and where results go. */
#ifndef GPUOPT_LUA_COMPILER_FLOW_H
#define GPUOPT_LUA_COMPILER_FLOW_H

#include "bytecode.h"

#define RETURNED INT32_MAX /* the node that a path has reached once its function has returned */
#define ONE_REGISTER (-2)  /* results wanted by a node that is not a call */

/* An inlined call. Its numbers are slots of the stack. */
typedef struct frame {
  const struct frame *caller;
  const prototype *prototype;
  int callee, base, varargs, vararg_count;
  int at; /* the node being compiled */
} frame;

/* A path that waits before a node. */
typedef struct path {
  int at;
  state *state;
} path;

typedef VECTOR(path) path_list;

/* Where the results of an operation go, on each of the paths into which it may split. */
typedef struct site {
  int slot, wanted;
  int next, frame_end;
  path_list *paths;
  bool keyed; /* an iterator's: the key in `slot` goes before a result that is not nil */
} site;

/* Adds a path to the list, unless it is dead. */
void flow_queue(compiler *c, path_list *paths, int at, state *s);
/* Ends the current path's operation with these results, which must not be on the stack. */
void flow_deliver(compiler *c, const site *to, const value *results, int count);
void flow_deliver_one(compiler *c, const site *to, value result);
/* Delivers nil on another path. Without a site, that path gives up. */
void flow_deliver_nil(compiler *c, const site *to, state *other);
/* The site for an iterator's item. The key waits on the stack, where it learns its range. */
site flow_keyed(compiler *c, const site *to, value key);
/* A copy of some of the stack. */
value *flow_values(compiler *c, int slot, int count);
/* Reads and writes a variable, through its cell if it has one. */
value *flow_variable(compiler *c, int slot);

/* Calls the value in the site's slot with the `count` values after it. */
void flow_call(compiler *c, const site *to, int count);

/* Compiles the nodes from `first` to `last`, and adds to `out` the paths that leave them. With `turn`, they
 * are one turn of the loop that `first` heads, and a path that returns to `first` leaves too. */
void flow_run(compiler *c, int first, int last, bool turn, state *start, path_list *out);
/* Takes the paths before a node out of the list, and joins those that match. */
path_list flow_gather(compiler *c, path_list *paths, int at);
/* Forgets the registers that do not matter from this node on. */
void flow_prune(compiler *c, state *s, int at);

/* Compiles the whole loop that this node heads. */
void flow_loop(compiler *c, int head, state *start, path_list *out);
/* Compiles one node on the current path. */
void flow_step(compiler *c, int at, path_list *out);
/* Numeric loops, whose counter is in `slot`. The test narrows the current state, and gives that of the exit.
 */
void flow_for_prepare(compiler *c, int slot);
state *flow_for_test(compiler *c, int slot);
/* Branches on a comparison of numbers, as state_split, and notes what it says of integers. NULL stands for a
 * dead result. */
state *flow_compare(compiler *c, int operation, value a, value b);

#endif
