/* gpuopt repl. */
#include "interpreter.h"
#include "signals.h"

#include <lauxlib.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef GPUOPT_WITH_LIBEDIT
#include <editline/readline.h>
#endif

/* A line without its newline, to be freed, or NULL at the end of the input. */
static char *read_line(const char *prompt) {
  if (isatty(STDIN_FILENO)) {
#ifdef GPUOPT_WITH_LIBEDIT
    char *edited = readline(prompt);
    if (edited && *edited) add_history(edited);
    return edited;
#else
    fputs(prompt, stdout);
    fflush(stdout);
#endif
  }
  char *line = NULL;
  size_t capacity = 0;
  if (getline(&line, &capacity, stdin) < 0) {
    free(line);
    return NULL;
  }
  line[strcspn(line, "\n")] = '\0';
  return line;
}

static bool push_line(lua_State *L, const char *prompt) {
  char *line = read_line(prompt);
  if (!line) return false;
  lua_pushfstring(L, "%s\n", line);
  free(line);
  return true;
}

typedef enum parse { PARSE_COMPLETE, PARSE_UNFINISHED, PARSE_WRONG } parse;

/* Pushes the function or the syntax error. */
static parse load_text(lua_State *L, const char *prefix, const char *text) {
  static const char unfinished[] = "<eof>";
  const char *source = lua_pushfstring(L, "%s%s", prefix, text);
  int outcome = luaL_loadbufferx(L, source, strlen(source), "=stdin", "t");
  lua_remove(L, -2);
  if (outcome == LUA_OK) return PARSE_COMPLETE;
  const char *message = lua_tostring(L, -1);
  size_t length = strlen(message), mark = strlen(unfinished);
  return length >= mark && strcmp(message + length - mark, unfinished) == 0 ? PARSE_UNFINISHED : PARSE_WRONG;
}

/* Reads lines until the text on top of the stack is an expression or a statement, and pushes its function or
 * its syntax error. */
static bool load_input(lua_State *L) {
  for (int text = lua_gettop(L);; lua_concat(L, 2)) {
    parse expression = load_text(L, "return ", lua_tostring(L, text));
    if (expression == PARSE_COMPLETE) return true;
    parse statement = load_text(L, "", lua_tostring(L, text));
    if (statement == PARSE_COMPLETE) return true;
    if ((expression == PARSE_WRONG && statement == PARSE_WRONG) || !push_line(L, ">> ")) return false;
    lua_replace(L, text + 1);
    lua_settop(L, text + 1);
  }
}

/* Calls the function it is given, and prints any results. */
static int evaluate(lua_State *L) {
  lua_call(L, 0, LUA_MULTRET);
  int count = lua_gettop(L);
  luaL_checkstack(L, LUA_MINSTACK, "too many results to print");
  for (int i = 1; i <= count; i++) {
    size_t length;
    const char *text = luaL_tolstring(L, i, &length);
    (void)fwrite(text, 1, length, stdout); /* stdout is checked at the end */
    putchar(i < count ? '\t' : '\n');
    lua_pop(L, 1);
  }
  return 0;
}

static bool run_loaded(lua_State *L) {
  lua_pushcfunction(L, evaluate);
  lua_insert(L, -2);
  signals_interrupt_lua(L);
  bool succeeded = interpreter_call(L, 1, 0);
  signals_restore();
  lua_sethook(L, NULL, 0, 0);
  return succeeded;
}

int interpreter_run_prompt(lua_State *L) {
  lua_getglobal(L, "require");
  lua_pushliteral(L, "gpuopt");
  lua_call(L, 1, 1);
  lua_setglobal(L, "gpuopt");
  if (isatty(STDIN_FILENO)) {
    setlocale(LC_CTYPE, ""); /* the line editor drops characters that the locale lacks */
    printf("gpuopt %s on %s. The global `gpuopt` is loaded; Ctrl-D leaves.\n", gpuopt_version(), LUA_VERSION);
  }
  for (lua_settop(L, 0); push_line(L, "> "); lua_settop(L, 0))
    if (!load_input(L) || !run_loaded(L)) fprintf(stderr, "%s\n", lua_tostring(L, -1));
  if (isatty(STDIN_FILENO)) putchar('\n');
  return 0;
}
