#include "command.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_THREADS 4096

const char command_help[] =
    "usage: gpuopt run [options] script.lua [arguments...]\n"
    "       gpuopt repl [options]\n"
    "       gpuopt info [options]\n"
    "       gpuopt --version | --help\n"
    "\n"
    "  run    run a Lua 5.4 script; under mpirun, on every rank\n"
    "  repl   type Lua at a prompt, with gpuopt loaded\n"
    "  info   list the version, ranks, threads and devices\n"
    "\n"
    "options:\n"
    "  --exec POLICY   auto, cpu, cuda or cuda:N (default: $GPUOPT_EXEC, else auto)\n"
    "  --threads N     CPU threads for each rank (default: $OMP_NUM_THREADS, else its share of the cores)\n"
    "  --quiet         show warnings and errors, but no progress\n"
    "\n"
    "Exits with 0 on success, 1 on a script error and 2 on bad usage.\n";

__attribute__((format(printf, 2, 3))) static bool refuse(command_line *command, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(command->mistake, sizeof command->mistake, format, arguments);
  va_end(arguments);
  return false;
}

static bool is(const char *word, const char *name) { return strcmp(word, name) == 0; }

static bool asks_for_help(const char *word) { return is(word, "--help") || is(word, "-h"); }

static bool parse_kind(const char *word, command_line *command) {
  static const char *const names[] = {[COMMAND_RUN] = "run",
                                      [COMMAND_REPL] = "repl",
                                      [COMMAND_INFO] = "info",
                                      [COMMAND_VERSION] = "--version",
                                      [COMMAND_HELP] = "help"};
  for (command->kind = COMMAND_RUN; command->kind <= COMMAND_HELP; command->kind++)
    if (is(asks_for_help(word) ? "help" : word, names[command->kind])) return true;
  if (strstr(word, ".lua"))
    return refuse(command, "unknown command '%s'; did you mean 'gpuopt run %s'?", word, word);
  return refuse(command, "unknown command '%s'; start with run, repl or info", word);
}

/* If `word`, at argv[*next], is the option `name`, gives the value that follows it or its '=' ("" if none
 * does). */
static const char *take_value(const command_line *command, int *next, const char *word, const char *name) {
  size_t length = strlen(name);
  if (strncmp(word, name, length) != 0) return NULL;
  if (word[length]) return word[length] == '=' ? word + length + 1 : NULL;
  return *next + 1 < command->argc ? command->argv[++*next] : "";
}

static bool parse_threads(const char *value, command_line *command) {
  char *end;
  long threads = strtol(value, &end, 10);
  if (*end || threads < 1 || threads > MAX_THREADS)
    return refuse(command, "--threads is '%s'; it must be an integer from 1 to %d", value, MAX_THREADS);
  command->threads = (int)threads;
  return true;
}

static bool parse_option(command_line *command, int *next) {
  const char *word = command->argv[*next], *value;
  if ((value = take_value(command, next, word, "--threads"))) return parse_threads(value, command);
  if ((value = take_value(command, next, word, "--exec"))) {
    command->exec = value;
    return *value || refuse(command, "--exec needs a policy: auto, cpu, cuda or cuda:N");
  }
  if (is(word, "--quiet"))
    command->quiet = true;
  else if (asks_for_help(word))
    command->kind = COMMAND_HELP;
  else
    return refuse(command, "unknown option '%s'; the options are --exec, --threads and --quiet", word);
  return true;
}

bool command_parse(int argc, char **argv, command_line *command) {
  *command = (command_line){.argc = argc, .argv = argv};
  if (argc < 2) return refuse(command, "no command given; try 'gpuopt run script.lua'");
  if (!parse_kind(argv[1], command)) return false;

  int next = 2;
  for (; next < argc && argv[next][0] == '-' && !is(argv[next], "--"); next++)
    if (!parse_option(command, &next)) return false;
  if (next < argc && is(argv[next], "--")) next++;

  if (command->kind == COMMAND_HELP) return true;
  if (command->kind != COMMAND_RUN)
    return next == argc || refuse(command, "unexpected argument '%s'", argv[next]);
  command->script = next;
  return next < argc || refuse(command, "run needs a script");
}
