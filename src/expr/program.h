/* A program: typed code, and the data that its Lua function had captured. Nothing here communicates. */
#ifndef GPUOPT_EXPR_PROGRAM_H
#define GPUOPT_EXPR_PROGRAM_H

#include "common/code.h"
#include "core/context.h"

#include <gpuopt/array.h>

#define GPUOPT_MAX_INSTRUCTIONS 200000
#define GPUOPT_MAX_LOCAL_WORDS 16384 /* in all local arrays */
#define GPUOPT_DEFAULT_MAX_STEPS 20000000

/* Immutable. */
struct gpuopt_program {
  gpuopt_object object;
  gpuopt_code
      code; /* simplified, and in an order in which every loop's blocks precede those after the loop */
  const gpuopt_word *data;
  int64_t data_count;
  char where[160];                    /* "script.lua:12", for messages */
  struct gpuopt_interpretation *plan; /* the interpreter's own form of the code */
};

/* Checks, simplifies and copies the code, whose blocks may come in any order after the entry. The result does
 * not depend on the data's values, so programs that differ only in those share their compiled GPU kernels. */
gpuopt_status gpuopt_program_new(gpuopt_context *ctx, const gpuopt_code *code, const gpuopt_word *data,
                                 int64_t data_count, const char *where, gpuopt_program **program);
void gpuopt_program_release(gpuopt_program *program);

/* The bytes of a thread's workspace: a multiple of GPUOPT_BLOCK_SLACK. It must be so aligned, and may hold
 * anything. */
size_t gpuopt_program_workspace(const gpuopt_program *program);

/* Runs `count` <= GPUOPT_BATCH points on the CPU, and may be called from many threads. Inputs and outputs are
 * [index][GPUOPT_BATCH], and whole rows may be read and written. A point's results do not depend on the
 * others. Once one point is endless, those still running are called endless too. Returns the instructions
 * run, as a measure of a point's cost. */
int64_t gpuopt_program_run(const gpuopt_program *program, void *workspace, int count, const double *inputs,
                           double *outputs, uint8_t outcomes[GPUOPT_BATCH]);

/* GPUOPT_INVALID, with the message for a point that was GPUOPT_ENDLESS. `operation` starts it. */
gpuopt_status gpuopt_program_fail_endless(const gpuopt_program *program, const char *operation);

#endif
