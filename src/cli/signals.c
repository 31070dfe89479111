#include "signals.h"

#include <errno.h>
#include <lauxlib.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define UNHEEDED_SECONDS 5
/* `timeout` and batch systems may deliver one SIGTERM twice, to the process and to its group. */
#define SAME_SIGTERM_SECONDS 1

static gpuopt_context *_Atomic context;
static lua_State *_Atomic interpreter;
static atomic_int first_signal;
static _Atomic time_t first_signal_time;

static void handle(int number, void (*handler)(int)) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_NODEFER};
  sigemptyset(&action.sa_mask);
  sigaction(number, &action, NULL);
}

static void say(const char *line) {
  ssize_t written = write(STDERR_FILENO, line, strlen(line));
  (void)written;
}

static void end_by(int number) {
  handle(number, SIG_DFL);
  raise(number);
}

static time_t seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec;
}

static void end_if_unheeded(int number) {
  (void)number;
  gpuopt_context *ctx = context;
  if (ctx && !gpuopt_context_stop_polled(ctx)) end_by(first_signal);
}

static void request_stop(int number) {
  int saved_errno = errno;
  gpuopt_context *ctx = context;
  if (ctx) gpuopt_context_request_stop(ctx);
  if (number != SIGUSR1) {
    if (first_signal == 0) first_signal_time = seconds_now();
    if (atomic_exchange(&first_signal, number) == 0) {
      if (number == SIGINT && ctx && gpuopt_comm_rank(ctx) == 0)
        say("gpuopt: asking the script to stop; interrupt again to end it at once\n");
      alarm(UNHEEDED_SECONDS);
    } else if (number == SIGINT || seconds_now() - first_signal_time > SAME_SIGTERM_SECONDS) {
      end_by(number);
    }
  }
  errno = saved_errno;
}

bool signals_asked_to_end(void) { return first_signal != 0; }

/* Unlike SIG_IGN, a handler is not passed on to the programs that a script starts. */
static void do_nothing(int number) { (void)number; }

void signals_request_stop(gpuopt_context *ctx) {
  context = ctx;
  handle(SIGALRM, end_if_unheeded);
  handle(SIGINT, request_stop);
  handle(SIGTERM, request_stop);
  handle(SIGUSR1, request_stop);
  handle(SIGXFSZ, do_nothing); /* a write past `ulimit -f` then fails as on a full disk */
}

static void raise_interruption(lua_State *L, lua_Debug *frame) {
  (void)frame;
  lua_sethook(L, NULL, 0, 0);
  luaL_error(L, "interrupted");
}

/* Setting a hook is the one thing that Lua allows in a signal handler. */
static void interrupt(int number) {
  handle(number, SIG_DFL);
  lua_State *L = interpreter;
  if (L) lua_sethook(L, raise_interruption, LUA_MASKCOUNT, 1);
}

void signals_interrupt_lua(lua_State *L) {
  interpreter = L;
  handle(SIGINT, interrupt);
}

void signals_restore(void) {
  alarm(0);
  handle(SIGINT, SIG_DFL);
  handle(SIGTERM, SIG_DFL);
  context = NULL;
  interpreter = NULL;
}
