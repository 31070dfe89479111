/* The texts that name an array's rows and columns. */
#include "core/array_internal.h"
#include "core/memory.h"
#include "core/utf8.h"

#include <inttypes.h>
#include <string.h>

/* One allocation, never changed once made: the texts follow their pointers. */
typedef struct label_store {
  gpuopt_object object;
  const char *texts[];
} label_store;

static gpuopt_status copy_labels(gpuopt_context *ctx, const char *what, int64_t count,
                                 const char *const *texts, gpuopt_labels *copy) {
  size_t nbytes = sizeof(label_store);
  for (int64_t i = 0; i < count; i++) {
    if (!texts[i] || !gpuopt_utf8_is_valid(texts[i]))
      return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: label %" PRId64 " is %s; give UTF-8 text", what, i + 1,
                         texts[i] ? "not valid UTF-8" : "NULL");
    nbytes += sizeof *texts + strlen(texts[i]) + 1;
  }
  label_store *store = gpuopt_object_new(ctx, nbytes, NULL);
  if (!store) return gpuopt_fail(ctx, GPUOPT_MEMORY, "%s: %s", what, gpuopt_context_message(ctx));
  char *next = (char *)(store->texts + count);
  for (int64_t i = 0; i < count; i++) {
    const size_t size = strlen(texts[i]) + 1;
    store->texts[i] = memcpy(next, texts[i], size);
    next += size;
  }
  *copy = (gpuopt_labels){&store->object, store->texts};
  return GPUOPT_OK;
}

gpuopt_status gpuopt_array_set_labels(gpuopt_array *array, int axis, const char *const *labels) {
  gpuopt_context *ctx = array->object.ctx;
  if (axis != 0 && axis != 1)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "array labels: axis is %d; use 0 for rows or 1 for columns",
                       axis);
  const char *what = axis == 0 ? "array.index" : "array.names";
  gpuopt_labels copy = {0};
  if (labels) {
    if (array->ndim < 1 || array->ndim > 2)
      return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the array has %d dimensions; reshape it to 1 or 2", what,
                         array->ndim);
    const gpuopt_status status = copy_labels(ctx, what, gpuopt_array_extent(array, axis), labels, &copy);
    if (status != GPUOPT_OK) return status;
  }
  gpuopt_object_release(array->labels[axis].store);
  array->labels[axis] = copy;
  return GPUOPT_OK;
}

const char *const *gpuopt_array_labels(const gpuopt_array *array, int axis) {
  return axis == 0 || axis == 1 ? array->labels[axis].texts : NULL;
}

void gpuopt_array_share_labels(gpuopt_array *target, int axis, const gpuopt_array *source, int source_axis,
                               int64_t first) {
  const gpuopt_labels *labels = &source->labels[source_axis];
  if (labels->store && !target->labels[axis].store)
    target->labels[axis] = (gpuopt_labels){gpuopt_object_retain(labels->store), labels->texts + first};
}

void gpuopt_array_inherit_labels(gpuopt_array *target, const gpuopt_array *source) {
  if (target->ndim > 2 || target->device->ctx != source->device->ctx) return;
  if (gpuopt_array_extent(target, 0) != gpuopt_array_extent(source, 0) ||
      gpuopt_array_extent(target, 1) != gpuopt_array_extent(source, 1))
    return;
  for (int axis = 0; axis < 2; axis++) gpuopt_array_share_labels(target, axis, source, axis, 0);
}
