/* Differential evolution. An optimizer's user value is its driver, a table from lua/gpuopt/de/driver.lua that
 * holds the script's functions and the methods written in Lua. */
#ifndef GPUOPT_LUA_DE_H
#define GPUOPT_LUA_DE_H

#include "compile.h"
#include "handle.h"

#include <gpuopt/de.h>

#define DE_SAMPLES 3

/* How the script's functions are run. */
typedef struct de_settings {
  compile_mode compile;
  int64_t max_steps;
  bool reject_errors;
} de_settings;

typedef struct de_optimizer {
  gpuopt_de *engine;
  gpuopt_program *program; /* a share of the last that a step used, or NULL */
  de_settings settings;
  int dimension;
  bool split;       /* over several ranks */
  bool busy;        /* the engine may be calling the script's functions */
  bool compiled;    /* every generation so far had a program */
  bool stopped;     /* by on_generation */
  bool saves;       /* has a checkpoint */
  bool warned;      /* of a rejected point */
  double samples[]; /* DE_SAMPLES points within the bounds */
} de_optimizer;

/* Reads the script's options at `index`. Pointers in the result last until the call ends. */
gpuopt_de_options de_read_options(script_call *call, int index, de_settings *settings);

/* The functions of the driver at `index` as the engine takes them, until the call ends; pass the engine's
 * status to callback_check. `function` is NULL if the script gave no objective. */
gpuopt_de_objective de_objective(script_call *call, de_optimizer *self, int driver);
/* Adds the program, checked at the first `samples`, if every rank can compile one. Collective. */
void de_compile(gpuopt_de_objective *objective, int samples);
/* Sets the checkpoint's numbers of constraints and equalities, where the script's functions show them at the
 * first sample. Collective. */
void de_count_conditions(const gpuopt_de_objective *objective, gpuopt_de_checkpoint *checkpoint);
/* The least of the numbers that the optimizer's ranks give. */
double de_least(script_call *call, const de_optimizer *self, double number);

/* internal.de_scores */
int de_pack_scores(script_call *call);

#endif
