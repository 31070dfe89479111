#include "compiler.h"

#include "core/memory.h"
#include "flow.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define MIN_CHUNK_NBYTES ((size_t)32 << 10)
#ifdef GPUOPT_FUZZING
#define MAX_CHUNK_NBYTES 0 /* a block for each allocation, so that AddressSanitizer sees its end */
#else
#define MAX_CHUNK_NBYTES ((size_t)4 << 20)
#endif
#define MAX_NBYTES ((size_t)256 << 20) /* beside the data */
#define MAX_WORK 8000000

typedef struct chunk {
  struct chunk *next;
  size_t used, nbytes;
  _Alignas(16) char bytes[];
} chunk;

void *compiler_allocate(compiler *c, size_t count, size_t size) {
  size_t nbytes = (count * size + 15) & ~(size_t)15;
  if (!c->chunks || c->chunks->nbytes - c->chunks->used < nbytes) {
    if (c->nbytes > MAX_NBYTES + 2 * c->data.capacity * sizeof(gpuopt_word))
      compiler_exceed(c, "compiling it takes too much memory");
    size_t room = larger(nbytes, smaller(MIN_CHUNK_NBYTES + c->nbytes / 4, MAX_CHUNK_NBYTES));
    chunk *fresh = gpuopt_host_allocate(c->call->ctx, 1, sizeof *fresh + room);
    if (!fresh) call_fail(c->call, GPUOPT_MEMORY, "no room for %zu bytes to compile a function", room);
    fresh->next = c->chunks;
    fresh->nbytes = room;
    c->chunks = fresh;
    c->nbytes += room;
  }
  c->chunks->used += nbytes;
  return c->chunks->bytes + c->chunks->used - nbytes;
}

void *compiler_grow(compiler *c, void *items, int64_t *capacity, int64_t wanted, size_t size) {
  if (wanted <= *capacity) return items;
  int64_t room = larger(wanted, larger(2 * *capacity, 4));
  void *grown = compiler_allocate(c, room, size);
  if (items) memcpy(grown, items, *capacity * size);
  *capacity = room;
  return grown;
}

void compiler_release(void *self) {
  compiler *c = self;
  while (c && c->chunks) {
    chunk *first = c->chunks;
    c->chunks = first->next;
    gpuopt_host_free(c->call->ctx, first);
  }
}

typedef struct memo {
  int64_t first, second, number;
  int topic;
  bool used;
} memo;

static memo *find_memo(compiler *c, int topic, int64_t first, int64_t second) {
  const uint64_t golden = 0x9E3779B97F4A7C15u;
  uint64_t hash = ((uint64_t)first * golden + (uint64_t)topic) * golden + (uint64_t)second;
  hash = (hash ^ hash >> 32) * golden >> 32;
  for (;; hash++) {
    memo *m = &c->memos[hash & (c->memo_capacity - 1)];
    if (!m->used || (m->topic == topic && m->first == first && m->second == second)) return m;
  }
}

int64_t *compiler_memo(compiler *c, int topic, int64_t first, int64_t second) {
  if (2 * c->memo_count >= c->memo_capacity) {
    const memo *old = c->memos;
    int64_t count = c->memo_capacity, room = larger(4 * count, 128);
    c->memos = compiler_allocate(c, room, sizeof *old);
    c->memo_capacity = room;
    for (int64_t i = 0; i < count; i++)
      if (old[i].used) *find_memo(c, old[i].topic, old[i].first, old[i].second) = old[i];
  }
  memo *m = find_memo(c, topic, first, second);
  if (!m->used) {
    *m = (memo){first, second, -1, topic, true};
    c->memo_count++;
  }
  return &m->number;
}

void compiler_spend(compiler *c, int64_t work) {
  c->work += work;
  if (c->work > MAX_WORK) compiler_exceed(c, "compiling it takes too long");
}

/* The innermost line that is not an embedded module's. */
static void write_message(compiler *c, const char *reason) {
  const frame *f = c->around.frame;
  while (f && f->prototype->embedded) f = f->caller;
  if (f)
    snprintf(c->message, sizeof c->message, "%s:%d: %.300s", f->prototype->source,
             f->prototype->nodes.items[f->at].line, reason);
  else
    snprintf(c->message, sizeof c->message, "%.90s: %.300s", c->where, reason);
}

static _Noreturn void leave(compiler *c, bool obstructed) {
  c->obstructed = obstructed;
  longjmp(*c->handler, 1);
}

void compiler_refuse(compiler *c, const char *format, ...) {
  char reason[COMPILER_MESSAGE_NBYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  write_message(c, reason);
  leave(c, false);
}

void compiler_obstruct(compiler *c, const char *reason) {
  write_message(c, reason);
  leave(c, true);
}

void compiler_exceed(compiler *c, const char *limit) {
  if (!c->obstacle[0]) compiler_refuse(c, "%s", limit);
  snprintf(c->message, sizeof c->message, "%.350s, in a loop too long to unroll", c->obstacle);
  leave(c, false);
}

bool compiler_try(compiler *c, void (*attempt)(compiler *c, void *argument), void *argument) {
  jmp_buf handler, *outer = c->handler;
  surroundings around = c->around;
  int top = lua_gettop(c->L);
  volatile bool succeeded = false;
  c->handler = &handler;
  if (setjmp(handler) == 0) {
    attempt(c, argument);
    succeeded = true;
  }
  c->handler = outer;
  c->around = around;
  lua_settop(c->L, top);
  return succeeded;
}
