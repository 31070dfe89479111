/* What differential evolution keeps on a device, and what a launch asks of it. It includes no standard
 * header, since NVRTC compiles it too and has none.
 *
 * A point's genes are its variables, or their logarithms, before rounding. They lie in rows that never move:
 * a member has a row and a spare one for its trial, and winning, archiving and sorting only exchange row
 * numbers.
 */
#ifndef GPUOPT_KERNELS_EVOLUTION_DATA_H
#define GPUOPT_KERNELS_EVOLUTION_DATA_H

#ifdef __CUDACC__
#define DE_INLINE static __device__ __forceinline__
#define DE_INFINITY __longlong_as_double(0x7ff0000000000000LL)
#else
#define DE_INLINE static inline __attribute__((always_inline))
#define DE_INFINITY __builtin_inf()
#endif

#define DE_TOLERANCE 1e-4 /* of equalities, in the end */

enum { DE_MEMORY = 6, DE_LEAST_SIZE = 4, DE_TRACE_LENGTH = 64 };

typedef enum de_algorithm { DE_JSO, DE_LSHADE, DE_JDE, DE_CLASSIC } de_algorithm;
typedef enum de_base { DE_RAND, DE_BEST, DE_CURRENT_TO_BEST, DE_RAND_TO_BEST } de_base;

/* The rows of de_settings.limits, each `stride` long. */
enum { DE_GENE_LOWER, DE_GENE_UPPER, DE_LOWER, DE_UPPER, DE_KIND, DE_START, DE_LIMIT_ROWS };
enum { DE_INTEGER = 1, DE_LOGARITHMIC = 2 };

/* What a GPU kernel is compiled for. */
typedef struct de_method {
  int dimension, stride;                  /* the length of a row, a multiple of 4 */
  int algorithm;                          /* de_algorithm */
  int base, two_differences, exponential; /* de_base, and the rest of a classic strategy */
  int coded, single;                      /* some gene is not its variable; variables are rounded to f32 */
} de_method;

typedef struct de_settings {
  de_method method;
  int population, archive; /* an island's, at most */
  int islands, migrants;   /* over all ranks; in a packet */
  int has_start;
  unsigned long long seed;
  long long max_evaluations, max_generations; /* over all islands; 0 for none */
  double mutation[2], crossover, target;
  const double *limits;
} de_settings;

/* A point with a NaN has an infinite excess and an imbalance of -1. Its value is then its violation, which
 * can still lead a population to where the objective is defined. */
typedef struct de_score {
  double value, excess, imbalance;
} de_score;

typedef struct de_member {
  de_score score;
  int row, spare;
  float f, cr;  /* with which it was made */
  int improved; /* in the last generation, so `spare` is its beaten parent */
} de_member;

typedef enum de_status {
  DE_RUNNING,
  DE_SPENT,
  DE_CONVERGED,
  DE_ON_TARGET,
  DE_ALL_NAN,
  DE_STATUS_COUNT
} de_status;

/* Before, in and after jSO's run around the best point. */
typedef enum de_stage { DE_SEARCHING, DE_REFINING, DE_REFINED } de_stage;

/* A run lasts from one fresh population to the next. */
typedef struct de_island {
  long long budget; /* of evaluations; 0 for none */
  long long generation, evaluations, non_finite, restarts, migrants;
  long long run_generation, run_evaluations; /* at the run's start */
  de_score record;
  double progress;                   /* of the run, from 0 to 1 */
  double tolerance, first_tolerance; /* of equalities, for now and at the run's start */
  double tied_spread;
  float memory_f[DE_MEMORY], memory_cr[DE_MEMORY], memory_angle[DE_MEMORY];
  int memory_slot;
  int size, run_size; /* members now, and at the run's start */
  int fresh;          /* the next generation draws run_size new members */
  int side;           /* which of the two lists of members is the current one */
  int best;
  int ties;    /* generations since the scores' spread was `tied_spread`, and within rounding */
  int stage;   /* de_stage */
  int status;  /* de_status */
  int trouble; /* the gpuopt_outcome that kept the next generation from being made, or 0 */
} de_island;

typedef struct de_trace {
  de_score record;
  long long evaluations, size;
} de_trace;

typedef enum de_task {
  DE_RUN,  /* generations up to `goal`, with the program */
  DE_ASK,  /* leaves an island's trials in `points` from its offset on, unless that is negative */
  DE_TELL, /* finishes that generation with the `scores` */
  DE_EMIGRATE,
  DE_IMMIGRATE
} de_task;

typedef struct de_job {
  de_settings settings;
  int task; /* de_task */
  int first_island, island_count;
  long long goal;
  /* By this rank's island: */
  de_island *islands;
  de_member *members; /* 2 x population */
  int *archive;       /* rows; ~row for an empty place */
  double *rows;       /* 2 x population + archive */
  double *records;    /* the variables of its best point */
  de_trace *trace;    /* [generation % DE_TRACE_LENGTH][island] */
  const long long *offsets;
  double *points;
  const de_score *scores;
  double *packets; /* [island][migrant]: a score, then the genes */
  /* A GPU's. A team of blocks works on one island at a time. */
  const long long *data; /* the program's */
  int team_blocks;
  unsigned *barriers; /* by team, zeroed */
  void *partials;     /* 2 x blocks x DE_SUMMARY_BYTES */
  double *tiles;      /* the trials' variables, if they do not fit in shared memory */
} de_job;

/* A trial's place in a tile: whole pairs, and an odd length, so that a warp reads one variable from different
 * banks. */
#define DE_TILE_ROW(dimension) (((dimension) + 1) | 1)

enum { DE_SUMMARY_BYTES = 128, DE_SCORE_WORDS = 3 };

DE_INLINE double de_violation(de_score score, double tolerance) {
  return score.excess + (score.imbalance > tolerance ? score.imbalance - tolerance : 0);
}

/* Less violation first, then a lower value. */
DE_INLINE int de_better(de_score a, de_score b, double tolerance) {
  const double first = de_violation(a, tolerance), second = de_violation(b, tolerance);
  return first < second || (first == second && a.value < b.value);
}

DE_INLINE de_score de_worst_score(void) {
  const de_score score = {DE_INFINITY, DE_INFINITY, -1};
  return score;
}

DE_INLINE int de_is_nan(de_score score) { return score.imbalance < 0; }

DE_INLINE de_score de_checked(de_score score) {
  const int violation_known = score.excess == score.excess && score.imbalance == score.imbalance;
  if (violation_known && score.value == score.value) return score;
  de_score undefined = de_worst_score();
  if (violation_known) undefined.value = de_violation(score, DE_TOLERANCE);
  return undefined;
}

/* How many members get a trial in the next generation. */
DE_INLINE int de_trial_count(const de_island *island) {
  const int size = island->fresh ? island->run_size : island->size;
  const long long left = island->budget - island->evaluations;
  return island->budget > 0 && left < size ? (int)left : size;
}

/* The variable that gene j stands for. */
DE_INLINE double de_decode(const de_settings *settings, int j, double gene) {
  if (!settings->method.coded) return gene;
  const double *limits = settings->limits + j;
  const long long stride = settings->method.stride;
  const int kind = (int)limits[DE_KIND * stride];
  const double lower = limits[DE_LOWER * stride], upper = limits[DE_UPPER * stride];
  double value = kind & DE_LOGARITHMIC ? exp(gene) : gene;
  if (kind & DE_INTEGER) value = floor(value + 0.5);
  if (settings->method.single) value = (float)value;
  return value < lower ? lower : value > upper ? upper : value;
}

#endif
