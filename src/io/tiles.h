/* Fills an array, on any device and ranks, from a file that one rank reads in tiles of bounded size. */
#ifndef GPUOPT_IO_TILES_H
#define GPUOPT_IO_TILES_H

#include "core/array.h"

/* An array in a file. */
typedef struct gpuopt_stored_array {
  int ndim;
  int64_t shape[GPUOPT_MAX_NDIM];
  int64_t chunk[GPUOPT_MAX_NDIM]; /* the box that is best read whole; zeros if there is none */
  gpuopt_dtype dtype;             /* the smaller type that holds its values */
  bool last_axis_fastest, integers;
  int64_t cells[3]; /* of the grid it was saved from, with 0 for an axis that it lacks */
} gpuopt_stored_array;

/* Reads the box of `count` from `start`, in the file's order of axes. */
typedef gpuopt_status gpuopt_box_function(void *user, const int64_t *start, const int64_t *count,
                                          double *values);

/* Collective over `comm`, whose first rank alone calls `read`. `array` has the stored shape, and is plain or
 * a field of these ranks. `what` starts a warning about integers that doubles cannot hold. */
gpuopt_status gpuopt_tiles_fill(gpuopt_comm *comm, const char *what, const gpuopt_stored_array *stored,
                                gpuopt_box_function *read, void *user, gpuopt_array *array);

/* Copies a box whose first axis runs fastest to one whose last does. */
void gpuopt_reverse_axes(int ndim, const int64_t *extents, gpuopt_dtype dtype, const void *from, void *to);

/* The runs of a box that are contiguous in an array whose first axis runs fastest. */
typedef struct gpuopt_runs_of_box {
  int ndim;
  int64_t shape[GPUOPT_MAX_NDIM], start[GPUOPT_MAX_NDIM], count[GPUOPT_MAX_NDIM];
  int64_t length, total; /* elements in a run, and in the box */
} gpuopt_runs_of_box;

/* With `reversed`, the array's last axis runs fastest instead. */
gpuopt_runs_of_box gpuopt_box_runs(int ndim, const int64_t *shape, const int64_t *start, const int64_t *count,
                                   bool reversed);
/* Where in the array the box's element `position` lies. */
int64_t gpuopt_box_offset(const gpuopt_runs_of_box *runs, int64_t position);

#endif
