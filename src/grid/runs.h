/* Sparse fields as runs of equal values. A face or a solid block of a large grid takes one run a row. */
#ifndef GPUOPT_GRID_RUNS_H
#define GPUOPT_GRID_RUNS_H

#include "common/solver_kernels.h"
#include "grid/space.h"

typedef struct gpuopt_run {
  int64_t start, count;
  double value;
} gpuopt_run;

/* On the host, sorted and disjoint. Every rank holds the whole list, in global indices. All zeros is the
 * empty list. Nothing here communicates. */
typedef struct gpuopt_runs {
  gpuopt_run *items;
  int64_t count, capacity;
} gpuopt_runs;

void gpuopt_runs_free(gpuopt_context *ctx, gpuopt_runs *runs);
/* Gives back the room for growth, of a list that is kept. */
gpuopt_status gpuopt_runs_trim(gpuopt_context *ctx, gpuopt_runs *runs);
/* For the list to stay sorted, `run` must start at or after its end. An empty one is dropped. */
gpuopt_status gpuopt_runs_append(gpuopt_context *ctx, gpuopt_runs *runs, gpuopt_run run);
/* Lays `more` over `runs`. Where they overlap, values add or else those of `more` win. */
gpuopt_status gpuopt_runs_merge(gpuopt_context *ctx, gpuopt_runs *runs, const gpuopt_runs *more, bool add);
/* Drops the elements that `where` lacks. */
gpuopt_status gpuopt_runs_keep(gpuopt_context *ctx, gpuopt_runs *runs, const gpuopt_runs *where);
/* The number of elements. */
int64_t gpuopt_runs_size(const gpuopt_runs *runs);
/* The sum of their values. */
double gpuopt_runs_total(const gpuopt_runs *runs);
/* `hint`, 0 at first, makes a series of rising indices cheap. */
bool gpuopt_runs_contain(const gpuopt_runs *runs, int64_t index, int64_t *hint);

/* The part of a list that falls in this rank's part of a space, ready for its kernels. */
typedef struct gpuopt_local_runs {
  gpuopt_space space;
  gpuopt_short_run *items;
  int64_t count, size; /* runs, and their elements */
} gpuopt_local_runs;

gpuopt_status gpuopt_local_runs_init(gpuopt_local_runs *local, const gpuopt_space *space,
                                     const gpuopt_runs *runs);
void gpuopt_local_runs_free(gpuopt_local_runs *local);

/* Each acts on the elements of the runs alone. */
void gpuopt_local_runs_assign(const gpuopt_local_runs *local, void *vector);
void gpuopt_local_runs_assign_above(const gpuopt_local_runs *local, double base, void *vector);
void gpuopt_local_runs_fill(const gpuopt_local_runs *local, double value, void *vector);
void gpuopt_local_runs_add(const gpuopt_local_runs *local, void *vector);
double gpuopt_local_runs_dot(const gpuopt_local_runs *local, const void *vector);
/* With the runs as a diagonal matrix H: returns v.H.x, and adds H x to y unless that is NULL. */
double gpuopt_local_runs_diagonal(const gpuopt_local_runs *local, const void *x, const void *v, void *y);
/* `packed` is device memory for `size` elements. */
void gpuopt_local_runs_pack(const gpuopt_local_runs *local, const void *vector, void *packed);
/* Packs, and leaves zeros. */
void gpuopt_local_runs_take(const gpuopt_local_runs *local, void *vector, void *packed);
/* Into `also` too, unless that is NULL. */
void gpuopt_local_runs_unpack(const gpuopt_local_runs *local, const void *packed, void *vector, void *also);

#endif
