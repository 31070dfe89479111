/* The command line. */
#ifndef GPUOPT_CLI_COMMAND_H
#define GPUOPT_CLI_COMMAND_H

#include <stdbool.h>

enum { EXIT_USAGE = 2 };

typedef enum command_kind {
  COMMAND_RUN,
  COMMAND_REPL,
  COMMAND_INFO,
  COMMAND_VERSION,
  COMMAND_HELP
} command_kind;

typedef struct command_line {
  command_kind kind;
  const char *exec; /* or NULL */
  int threads;      /* or 0 */
  bool quiet;
  int argc;
  char **argv;
  int script;        /* its position in argv, for COMMAND_RUN */
  char mistake[512]; /* why command_parse failed */
} command_line;

extern const char command_help[];

bool command_parse(int argc, char **argv, command_line *command);

#endif
