/* The gpuopt program. */
#include "command.h"
#include "interpreter.h"
#include "job.h"
#include "signals.h"

#include <stdio.h>
#include <stdlib.h>

#define GIB ((double)(1 << 30))

static _Noreturn void refuse_usage(const char *mistake) {
  char message[1024];
  snprintf(message, sizeof message, "%s\nSee 'gpuopt --help'.", mistake);
  job_end(JOB_FINISHED, EXIT_USAGE, message);
}

static _Noreturn void fail(gpuopt_context *ctx, int code) {
  char message[1024];
  snprintf(message, sizeof message, "%s", gpuopt_context_message(ctx));
  gpuopt_context_release(ctx);
  job_end(JOB_FINISHED, code, message);
}

static gpuopt_context *open_context(const command_line *command) {
  gpuopt_context_options options = {
      .exec = command->exec, .threads = command->threads, .log = job_log, .wait = job_watch};
  gpuopt_context *ctx;
  gpuopt_status status = gpuopt_context_new(&options, &ctx);
  if (status != GPUOPT_OK) fail(ctx, status == GPUOPT_INVALID ? EXIT_USAGE : EXIT_FAILURE);
  return ctx;
}

static _Noreturn void show_info(gpuopt_context *ctx) {
  printf("version  gpuopt %s, %s\n", gpuopt_version(), LUA_RELEASE);
  printf("ranks    %d\n", gpuopt_comm_ranks(ctx));
  printf("threads  %d\n", gpuopt_context_threads(ctx));
  printf("exec     %s\n", gpuopt_context_exec(ctx));
  for (int i = 0; i < gpuopt_device_count(ctx); i++) {
    gpuopt_device_info device;
    if (gpuopt_device_describe(ctx, i, &device) != GPUOPT_OK) fail(ctx, EXIT_FAILURE);
    printf("%-8s %s; %.1f of %.1f GiB available\n", device.name, device.description,
           (double)device.memory_available / GIB, (double)device.memory_total / GIB);
  }
  const char *absence = gpuopt_device_absence(ctx);
  if (absence) printf("no GPU   %s\n", absence);
  gpuopt_context_release(ctx);
  job_end(JOB_FINISHED, EXIT_SUCCESS, NULL);
}

int main(int argc, char **argv) {
  command_line command;
  bool understood = command_parse(argc, argv, &command);
  job_start(command.quiet, signals_asked_to_end);
  if (!understood) refuse_usage(command.mistake);

  switch (command.kind) {
  case COMMAND_HELP: fputs(command_help, stdout); break;
  case COMMAND_VERSION: printf("gpuopt %s\n", gpuopt_version()); break;
  case COMMAND_INFO: show_info(open_context(&command));
  case COMMAND_REPL:
    if (job_ranks() > 1) refuse_usage("repl runs on one rank; start it without mpirun");
    interpreter_run(open_context(&command), &command, interpreter_run_prompt);
  case COMMAND_RUN: {
    gpuopt_context *ctx = open_context(&command);
    signals_request_stop(ctx);
    interpreter_run(ctx, &command, interpreter_run_script);
  }
  }
  job_end(JOB_FINISHED, EXIT_SUCCESS, NULL);
}
