/* The kernels that fit a tree of a vine. All pointers are to device memory. */
#ifndef GPUOPT_KERNELS_COPULA_FIT_H
#define GPUOPT_KERNELS_COPULA_FIT_H

#include "copula/chunk.h"
#include "copula/form.h"

/* A block of rows is dealt to this many strands, each of which adds up its rows in order. The number is a
 * warp, and a multiple of every variant's lanes, so all add in the same order. */
#define GPUOPT_FIT_STRANDS 32
#define GPUOPT_FIT_OUTPUTS 3

/* Columns of chances: in each, the `low` of every row and then the `high`. */
typedef struct gpuopt_chances {
  double *values;
  int64_t rows;
} gpuopt_chances;

/* A pair on two columns. */
typedef struct gpuopt_fit_task {
  gpuopt_pair_form form;
  int columns[2];
  int outputs[GPUOPT_FIT_OUTPUTS]; /* -1 for one that is not wanted */
  /* Gaussian and Student pairs are scored at one of these for each output, from the same quantiles. */
  gpuopt_correlation rhos[GPUOPT_FIT_OUTPUTS];
} gpuopt_fit_task;

typedef struct gpuopt_fit_batch {
  gpuopt_chances data;
  const gpuopt_fit_task *tasks;
  int64_t task_count;
  gpuopt_crew crew; /* needs no slots */
} gpuopt_fit_batch;

typedef struct gpuopt_fit_sums {
  int64_t count;
  int64_t blocks, block_rows; /* the latter is a multiple of GPUOPT_FIT_STRANDS */
  double *strands;            /* count x blocks x GPUOPT_FIT_STRANDS, as scratch */
  double *totals;
} gpuopt_fit_sums;

struct gpuopt_fit_kernels {
  /* Turns the numbers in the first half of each column into chances. */
  void (*clip)(gpuopt_queue *queue, gpuopt_crew crew, gpuopt_chances data, int columns, double eps);
  /* The tasks' outputs say which of the totals get their log-likelihoods. */
  void (*score)(gpuopt_queue *queue, const gpuopt_fit_batch *batch, const gpuopt_fit_sums *sums);
  /* The columns of `next` that a task's first two outputs name get either argument given the other. */
  void (*condition)(gpuopt_queue *queue, const gpuopt_fit_batch *batch, gpuopt_chances next);
};

#endif
