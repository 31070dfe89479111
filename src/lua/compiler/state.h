/* What the compiler knows on one path: values, the Lua stack and the objects that the function has made. */
#ifndef GPUOPT_LUA_COMPILER_STATE_H
#define GPUOPT_LUA_COMPILER_STATE_H

#include "compiler.h"

#define NO_REGISTER (-1)

/* A boolean register, or one of these. */
typedef int32_t truth;
enum { NEVER = -1, ALWAYS = -2 };

/* A known number that stems from a captured one has a `parameter`, which is not 0. The code then reads it
 * from the data, and so stays the same when it changes. */
typedef struct real {
  int32_t reg, parameter;
  double known; /* where there is no register */
} real;

/* reg + offset, wrapping around, or without a register just `offset`. Sharing a register is how the compiler
 * sees that a list grows in step with a loop's counter. */
typedef struct integer {
  int32_t reg, parameter;
  int64_t offset, low, high;
} integer;

typedef enum value_kind {
  VALUE_NIL,
  VALUE_BOOLEAN, /* b */
  VALUE_INTEGER, /* i */
  VALUE_FLOAT,   /* f */
  VALUE_NUMBER,  /* the integer i where b, else a float; either way f is its value as a float */
  VALUE_TEXT,    /* a string of unknown contents, good only for an error's message */
  /* `id` is one of the state's objects. */
  VALUE_TABLE,
  VALUE_CLOSURE,
  VALUE_CELL, /* stands in for a local variable that a closure shares */
  /* `id` is an anchored Lua value; see captured.h. */
  VALUE_STRING,
  VALUE_CAPTURED, /* a table */
  VALUE_FUNCTION,
  VALUE_UPVALUE, /* upvalue i of that function */
  VALUE_ARRAY,
  VALUE_FOREIGN, /* any other C function, userdata or thread */
  VALUE_ROW,     /* the captured table at place i of column `id` */
  VALUE_BUILTIN  /* `id` is its place in the library */
} value_kind;

typedef struct value {
  value_kind kind;
  int32_t id;
  truth b;
  integer i;
  real f;
} value;

typedef struct entry {
  bool named; /* the key is a string's id */
  int64_t key;
  value value;
} entry;

/* The integer keys from `first` to `last` of a table, in local arrays; see list.h. */
typedef struct list {
  int32_t storage;
  int64_t first;
  integer last;
  value element; /* only its kind and range count; nil while the list is empty */
} list;

/* A table, a closure with its upvalues as entries, or a cell with one entry. */
typedef struct object {
  const struct prototype *prototype;
  VECTOR(entry) entries; /* sorted, names first; only names if `listed` */
  bool listed;
  list list;
} object;

typedef struct state {
  int32_t block; /* where its code goes */
  bool dead;     /* it has given up */
  int top;       /* the end of an open list of results, or 0 */
  VECTOR(value) stack;
  VECTOR(object) objects;
} state;

static inline real real_constant(double known) { return (real){NO_REGISTER, 0, known}; }
static inline real real_in(int32_t reg) { return (real){reg, 0, 0}; }
static inline integer integer_constant(int64_t n) { return (integer){NO_REGISTER, 0, n, n, n}; }
static inline integer integer_in(int32_t reg, int64_t low, int64_t high) {
  return (integer){reg, 0, 0, low, high};
}
static inline bool integer_is_known(integer i) { return i.reg == NO_REGISTER; }

static inline value nil_value(void) { return (value){.kind = VALUE_NIL}; }
static inline value boolean_value(truth b) { return (value){.kind = VALUE_BOOLEAN, .b = b}; }
static inline value integer_value(integer i) { return (value){.kind = VALUE_INTEGER, .b = ALWAYS, .i = i}; }
static inline value whole_value(int64_t n) { return integer_value(integer_constant(n)); }
static inline value float_value(real f) { return (value){.kind = VALUE_FLOAT, .b = NEVER, .f = f}; }
static inline value reference_value(value_kind kind, int32_t id) { return (value){.kind = kind, .id = id}; }

static inline bool is_number(value v) { return v.kind >= VALUE_INTEGER && v.kind <= VALUE_NUMBER; }
static inline bool is_object(value v) { return v.kind >= VALUE_TABLE && v.kind <= VALUE_CELL; }
static inline bool is_string(value v) { return v.kind == VALUE_STRING || v.kind == VALUE_TEXT; }
static inline bool is_table(value v) {
  return v.kind == VALUE_TABLE || v.kind == VALUE_CAPTURED || v.kind == VALUE_ROW;
}
/* Whether Lua takes it for true. */
static inline truth truth_of(value v) {
  return v.kind == VALUE_BOOLEAN ? v.b : v.kind == VALUE_NIL ? NEVER : ALWAYS;
}

state *state_copy(compiler *c, const state *original);
/* Cuts the stack, or pads it with nil. */
void state_resize(compiler *c, state *s, int64_t count);
/* Notes that `i` lies in the range, in every integer of the state that shares its register. Gives `i` with
 * that range. */
integer state_narrow(state *s, integer i, int64_t low, int64_t high);

/* The rest work on the compiler's current state. */

/* Branches. The current state goes on where the condition holds, and the result where it does not. Either
 * may be dead. */
state *state_split(compiler *c, truth condition);
/* Gives up unless the condition holds. Code for a dead state is dropped, so callers may carry on. */
void state_require(compiler *c, truth condition);
/* Gives up, as Lua would raise an error here. Returns nil. */
value state_give_up(compiler *c);

/* Pointers to objects last until the next new one. */
value object_new(compiler *c, value_kind kind);
object *object_of(compiler *c, value reference);
/* The place of the first entry that is not before the key. */
int64_t object_seek(const object *o, bool named, int64_t key);
value object_get(const object *o, bool named, int64_t key);
/* Adds or replaces an entry. */
void object_put(compiler *c, object *o, bool named, int64_t key, value v);
void object_remove(object *o, bool named, int64_t key);
/* How many entries have names. */
int64_t object_names(const object *o);

#endif
