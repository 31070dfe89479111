/* How arrays are stored. */
#ifndef GPUOPT_CORE_ARRAY_H
#define GPUOPT_CORE_ARRAY_H

#include "core/comm.h"

#include <gpuopt/array.h>

/* How a field is split. Storage runs plane by plane, and within a plane component by component, so a rank's
 * part and each ghost plane are contiguous: the element with logical index point + plane_points * (plane +
 * planes * component) lies at point + plane_points * (component + components * (plane - starts[rank])). */
typedef struct gpuopt_layout {
  gpuopt_object *owner; /* the grid, of which the array holds a share; NULL for a plain array */
  gpuopt_comm *comm;
  gpuopt_device *home;   /* the owner's device */
  const int64_t *starts; /* the owner's: rank r has planes [starts[r], starts[r + 1]) */
  int64_t plane_points;
  int components;
  bool on_nodes;
} gpuopt_layout;

/* The labels of one axis: a run of the texts in a store that arrays share. Both are NULL if there are none.
 */
typedef struct gpuopt_labels {
  gpuopt_object *store;
  const char *const *texts;
} gpuopt_labels;

struct gpuopt_array {
  gpuopt_object object;
  gpuopt_device *device;
  gpuopt_dtype dtype;
  int ndim;
  int64_t shape[GPUOPT_MAX_NDIM];
  int64_t n_global, n_local;
  gpuopt_layout layout; /* a plain array's comm is the group of one */
  void *data; /* the first owned element. A field split over ranks has a ghost plane on either side */
  void *block;
  gpuopt_labels labels[2];
};

/* An array like `model` (whose data is not looked at) with undefined values, for a result that is about to be
 * written whole. It has no labels. Collective for a field. `what` starts the message. */
gpuopt_status gpuopt_array_allocate(const gpuopt_array *model, const char *what, gpuopt_array **array);

/* Unless `axis` of `target` has labels, gives it those of `source_axis` from position `first` on, of which
 * there must be enough. Neither this nor the next allocates. */
void gpuopt_array_share_labels(gpuopt_array *target, int axis, const gpuopt_array *source, int source_axis,
                               int64_t first);
/* The same for both axes, if the two have as many rows and columns. */
void gpuopt_array_inherit_labels(gpuopt_array *target, const gpuopt_array *source);

/* Gives a share of `array` itself if it already has the layout, type and device of `model` (whose data is not
 * looked at), else of a converted copy. A plain array passes for a field if it has its shape, or is flat with
 * its size. A field of another grid or location is refused; `what` ("filter:apply: x") starts the message. */
gpuopt_status gpuopt_array_conform(const gpuopt_array *array, const gpuopt_array *model, const char *what,
                                   gpuopt_array **result);
/* Refuses an output that lacks the layout, shape, type or device of `model`. Does not communicate. */
gpuopt_status gpuopt_array_check_like(const gpuopt_array *array, const gpuopt_array *model, const char *what);

#endif
