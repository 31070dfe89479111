/* Reads the output of lua_dump. The format is private to Lua, so its header is checked and no length trusted.
 */
#include "bytecode.h"
#include "captured.h"
#include "lua/error.h"

#include <string.h>

enum {
  TAG_NIL = 0,
  TAG_FALSE = 1,
  TAG_TRUE = 17,
  TAG_INTEGER = 3,
  TAG_FLOAT = 19,
  TAG_SHORT = 4,
  TAG_LONG = 20
};
#define ABSOLUTE_LINE (-128)

typedef struct reader {
  compiler *c;
  VECTOR(char) bytes;
  int64_t at;
} reader;

static _Noreturn void refuse_format(reader *r) {
  compiler_refuse(r->c, "this build of Lua has a bytecode format other than that of Lua 5.4");
}

static const void *take(reader *r, int64_t nbytes) {
  if (nbytes > r->bytes.count - r->at) refuse_format(r);
  r->at += nbytes;
  return r->bytes.items + r->at - nbytes;
}

static int read_byte(reader *r) { return *(const unsigned char *)take(r, 1); }

/* Seven bits a byte, the highest first; the last byte has its top bit set. */
static int read_count(reader *r) {
  for (int64_t count = 0;;) {
    int byte = read_byte(r);
    count = count << 7 | (byte & 0x7f);
    if (count > INT32_MAX) refuse_format(r);
    if (byte & 0x80) return (int)count;
  }
}

static gpuopt_word read_word(reader *r) {
  gpuopt_word word;
  memcpy(&word, take(r, sizeof word), sizeof word);
  return word;
}

static const char *read_string(reader *r, int64_t *length) {
  *length = larger(0, read_count(r) - 1);
  return take(r, *length);
}

static void skip_string(reader *r) { read_string(r, &(int64_t){0}); }

static value read_constant(reader *r) {
  int tag = read_byte(r);
  if (tag == TAG_NIL) return nil_value();
  if (tag == TAG_FALSE || tag == TAG_TRUE) return boolean_value(tag == TAG_TRUE ? ALWAYS : NEVER);
  if (tag == TAG_INTEGER) return whole_value(read_word(r).integer);
  if (tag == TAG_FLOAT) return float_value(real_constant(read_word(r).real));
  if (tag != TAG_SHORT && tag != TAG_LONG) refuse_format(r);
  int64_t length;
  const char *text = read_string(r, &length);
  lua_pushlstring(r->c->L, text, length);
  return captured_pop(r->c, 0);
}

/* The line of each instruction, from the debugging information, of which the rest is skipped. */
static const int *read_lines(reader *r, int count, int line) {
  int *lines = compiler_allocate(r->c, count, sizeof *lines);
  int known = read_count(r);
  const int8_t *steps = take(r, known);
  int absolutes = read_count(r);
  for (int pc = 0; pc < count; pc++) {
    if (pc < known && steps[pc] == ABSOLUTE_LINE) {
      if (absolutes-- == 0 || read_count(r) != pc) refuse_format(r);
      line = read_count(r);
    } else if (pc < known) {
      line += steps[pc];
    }
    lines[pc] = line;
  }
  if (absolutes > 0) refuse_format(r);
  for (int locals = read_count(r); locals > 0; locals--) {
    skip_string(r);
    read_count(r);
    read_count(r);
  }
  for (int names = read_count(r); names > 0; names--) skip_string(r);
  return lines;
}

/* Lua's parser limits how deep this goes. */
static void read_function(reader *r, prototype *p) {
  compiler *c = r->c;
  skip_string(r);
  int first_line = read_count(r);
  read_count(r);
  p->parameter_count = read_byte(r);
  p->variadic = read_byte(r);
  p->register_count = read_byte(r);

  int count = read_count(r);
  const void *unaligned = take(r, count * (int64_t)sizeof(uint32_t));
  compiler_spend(c, count);
  uint32_t *code = memcpy(compiler_allocate(c, count + 1, sizeof *code), unaligned, count * sizeof *code);

  for (int constants = read_count(r); constants > 0; constants--) {
    value constant = read_constant(r);
    VECTOR_PUSH(c, p->constants, constant);
  }
  p->upvalue_count = read_count(r);
  p->upvalues = compiler_allocate(c, p->upvalue_count, sizeof *p->upvalues);
  for (int k = 0; k < p->upvalue_count; k++) {
    const unsigned char *fields = take(r, 3);
    p->upvalues[k] = (upvalue_source){fields[0], fields[1]};
  }
  p->child_count = read_count(r);
  p->children = compiler_allocate(c, p->child_count, sizeof *p->children);
  for (int k = 0; k < p->child_count; k++) {
    p->children[k] = (prototype){.source = p->source, .embedded = p->embedded};
    read_function(r, &p->children[k]);
  }
  bytecode_translate(c, p, count, code, read_lines(r, count, first_line));
  bytecode_analyse(c, p);
}

static void read_header(reader *r) {
  static const char expected[] = LUA_SIGNATURE "\x54\x00\x19\x93\r\n\x1a\n\x04\x08\x08";
  if (memcmp(take(r, sizeof expected - 1), expected, sizeof expected - 1) != 0 ||
      read_word(r).integer != 0x5678 || read_word(r).real != 370.5)
    refuse_format(r);
  read_byte(r);
}

/* Only counts while there is no room, since an allocation must not jump out of lua_dump. */
static int collect(lua_State *L, const void *bytes, size_t nbytes, void *user) {
  (void)L;
  reader *r = user;
  if (nbytes > 0 && r->bytes.count + (int64_t)nbytes <= r->bytes.capacity)
    memcpy(r->bytes.items + r->bytes.count, bytes, nbytes);
  r->bytes.count += (int64_t)nbytes;
  return 0;
}

static prototype load(compiler *c, int32_t function) {
  reader r = {.c = c};
  captured_push(c, function);
  lua_dump(c->L, collect, &r, false);
  VECTOR_RESERVE(c, r.bytes, r.bytes.count);
  r.bytes.count = 0;
  lua_dump(c->L, collect, &r, false);

  lua_Debug info;
  lua_getinfo(c->L, ">S", &info);
  prototype p = {.source =
                     memcpy(compiler_allocate(c, 1, LUA_IDSIZE), info.short_src, strlen(info.short_src) + 1),
                 .embedded = strncmp(info.source, ERROR_EMBEDDED_SOURCE, strlen(ERROR_EMBEDDED_SOURCE)) == 0};
  read_header(&r);
  read_function(&r, &p);
  return p;
}

const prototype *bytecode_load(compiler *c, int32_t function) {
  if (*compiler_memo(c, MEMO_PROTOTYPE, function, 0) < 0) {
    prototype p = load(c, function);
    int64_t place = VECTOR_PUSH(c, c->prototypes, p);
    *compiler_memo(c, MEMO_PROTOTYPE, function, 0) = place;
  }
  /* A vector that grows leaves its old items where they were. */
  return &c->prototypes.items[*compiler_memo(c, MEMO_PROTOTYPE, function, 0)];
}
