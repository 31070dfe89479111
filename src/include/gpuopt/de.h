/* Differential evolution. Calls that return a status are collective over the optimizer's ranks. */
#ifndef GPUOPT_DE_H
#define GPUOPT_DE_H

#include <gpuopt/array.h>

#define GPUOPT_DE_MAX_VARIABLES 100000
#define GPUOPT_DE_MAX_MEMBERS 16777216 /* over all islands */
#define GPUOPT_DE_MAX_ISLANDS 65536
/* An equality holds if it is this near to 0. */
#define GPUOPT_DE_EQUALITY_TOLERANCE 1e-4

typedef struct gpuopt_de_variable {
  double lower, upper;
  bool integer, logarithmic;
} gpuopt_de_variable;

/* What a point is worth. One with a NaN in any member ranks below all others. */
typedef struct gpuopt_de_score {
  double value;
  double excess;    /* the sum of max(0, g) over the constraints g <= 0 */
  double imbalance; /* the largest |h| among the equalities h = 0 */
} gpuopt_de_score;

/* Scores `count` points, whose variables lie side by side in `points`. It is called on the caller's thread,
 * by each rank for its own points. Anything but GPUOPT_OK ends the call with that status, on every rank. */
typedef gpuopt_status gpuopt_de_function(void *user, int64_t count, const double *points,
                                         gpuopt_de_score *scores);

/* Used only by the call it is passed to. */
typedef struct gpuopt_de_objective {
  gpuopt_de_function *function;
  void *user;
  /* Optional: the same function, compiled, with a score's three members as its outputs. `function` then only
   * gets the points at which the program gives up, and confirms the result. All ranks have one, or none has.
   */
  gpuopt_program *program;
} gpuopt_de_objective;

typedef enum gpuopt_de_strategy {
  GPUOPT_DE_DIRECT,      /* from device to device where that is possible, else staged, with a warning */
  GPUOPT_DE_STAGED,      /* through host memory */
  GPUOPT_DE_OVERLAPPED,  /* during the next generations; migrants arrive one round later */
  GPUOPT_DE_HIERARCHICAL /* within a node, and between nodes every fourth round */
} gpuopt_de_strategy;

typedef enum gpuopt_de_topology {
  GPUOPT_DE_RING,  /* from the island before */
  GPUOPT_DE_RANDOM /* from another island each round */
} gpuopt_de_topology;

typedef struct gpuopt_de_migration {
  int every; /* generations */
  int size;  /* an island's best members, which replace its neighbour's worst; 0: no migration */
  gpuopt_de_topology topology;
  gpuopt_de_strategy strategy;
} gpuopt_de_migration;

/* A file from which a run can go on. docs/de.md says what may change in between. */
typedef struct gpuopt_de_checkpoint {
  const char *path; /* or NULL for none */
  int64_t every;    /* generations; 0: as often as takes a small share of the time */
  bool resume;      /* from the file, if there is one; otherwise it is replaced */
  bool verify;      /* resuming scores three saved points again, and refuses if their scores have changed */
  /* How many of each the objective has, or negative if that is not known. Resuming refuses a change. */
  int64_t constraints, equalities;
} gpuopt_de_checkpoint;

typedef struct gpuopt_de_options {
  int dimension;
  const gpuopt_de_variable *variables;
  const double *x0; /* or NULL: a member of the first population */
  /* "jso" (also for NULL), "lshade", "jde", or one of "rand1", "rand2", "best1", "best2", "currenttobest1"
   * and "randtobest1" followed by "bin" or "exp". */
  const char *algorithm;
  double mutation[2], crossover; /* of those classic strategies: F is drawn between the two for each trial */
  int64_t population;            /* an island's, at first; 0: by dimension and budget */
  int islands;                   /* 0: by dimension and budget */
  gpuopt_de_migration migration;
  /* Budgets, where 0 is none. With none at all, max_evaluations is 10,000 a variable, and at least 20,000. */
  int64_t max_evaluations, max_generations;
  double max_seconds;
  double target; /* a feasible value at or below it ends the run */
  uint64_t seed;
  bool polish;         /* keeps a twentieth of max_evaluations for a final local search */
  bool spread_members; /* every rank holds all islands, and the ranks share each generation's evaluations */
  bool self;           /* each rank runs an optimizer of its own */
  gpuopt_dtype dtype;  /* f32 rounds the variables to f32, and a GPU evaluates the program in f32 */
  const char *exec;
  gpuopt_de_checkpoint checkpoint;
} gpuopt_de_options;

typedef struct gpuopt_de gpuopt_de;

/* F from 0.5 to 1, crossover 0.9, one migrant along a ring every 100 generations (staged), no target, seed 1,
 * f64, and no checkpoint, but one that is given a path resumes and verifies. */
GPUOPT_API gpuopt_de_options gpuopt_de_defaults(void);
/* `objective`, which may be NULL, guides the choice of device, and is called only to verify a checkpoint.
 * Messages count variables from 1. */
GPUOPT_API gpuopt_status gpuopt_de_new(gpuopt_context *ctx, const gpuopt_de_options *options,
                                       const gpuopt_de_objective *objective, gpuopt_de **de);
GPUOPT_API void gpuopt_de_release(gpuopt_de *de);

/* Runs up to `generations` more, or until the run is done, and then polishes. Scoring the first population is
 * the first generation. How a run is cut into steps does not change it. After a failure of the objective it
 * may be called again. */
GPUOPT_API gpuopt_status gpuopt_de_step(gpuopt_de *de, const gpuopt_de_objective *objective,
                                        int64_t generations);

/* One generation in two halves. `ask` gives the trials of all islands as a plain f64 array, trials x
 * variables, on the host and the same on every rank; asking again gives the same trials. `tell` takes their
 * scores, the same on every rank. A run that is done refuses both, and one driven like this is not polished.
 */
GPUOPT_API gpuopt_status gpuopt_de_ask(gpuopt_de *de, gpuopt_array **trials);
GPUOPT_API gpuopt_status gpuopt_de_tell(gpuopt_de *de, int64_t count, const gpuopt_de_score *scores);

/* Writes the checkpoint, unless it is up to date. `step` and `tell` do so themselves when one is due, and
 * when the run is done. */
GPUOPT_API gpuopt_status gpuopt_de_save(gpuopt_de *de);

/* The members of all islands (members x variables) and their values, as plain f64 arrays on the host. */
GPUOPT_API gpuopt_status gpuopt_de_population(gpuopt_de *de, gpuopt_array **members, gpuopt_array **values);

/* The state after one generation, over all islands. */
typedef struct gpuopt_de_entry {
  int64_t generation, population, evaluations;
  double value, violation; /* of the best point so far */
  double
      seconds; /* of running, over all resumptions; spread evenly over generations that ran in one launch */
} gpuopt_de_entry;

/* The same on every rank, but for the seconds. Its pointers are good until the optimizer's next call. */
typedef struct gpuopt_de_report {
  /* NULL while the run goes on. Then "max_evaluations", "max_generations", "max_seconds", "target",
   * "converged", "all_nan" or "interrupted". */
  const char *reason;
  const double *x; /* the best point so far, or NULL before the first generation */
  double value;
  double violation; /* excess, plus what the imbalance has above its tolerance */
  bool feasible;
  int64_t evaluations, generations, population, restarts;
  int islands;
  const char *device, *strategy; /* "cpu" or "cuda:N"; how migrants really travel, or "none" */
  int64_t gpu_evaluations, cpu_evaluations, non_finite, migrants, bytes_sent; /* over all ranks */
  double compute_seconds, communication_seconds;                              /* on this rank */
  /* Every generation at first. A long run keeps every second, then every fourth and so on, at most 16,384,
   * and the last. */
  const gpuopt_de_entry *history;
  int64_t history_count;
} gpuopt_de_report;

/* Cheap, and does not communicate. */
GPUOPT_API gpuopt_de_report gpuopt_de_describe(const gpuopt_de *de);
/* The same, after `function` has confirmed a point that a program scored: the two can differ in the last
 * bits, and if that makes the best point infeasible, the best earlier one that holds is reported. `objective`
 * may be NULL. */
GPUOPT_API gpuopt_status gpuopt_de_result(gpuopt_de *de, const gpuopt_de_objective *objective,
                                          gpuopt_de_report *report);

#endif
