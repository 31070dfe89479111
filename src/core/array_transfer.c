/* Moves values between types, devices, layouts and ranks. */
#include "core/array_internal.h"
#include "core/internal.h"

#include <inttypes.h>

static bool on_host(gpuopt_place place) { return place.device->backend->host_memory; }

static gpuopt_place advance(gpuopt_place place, int64_t count) {
  place.data = (char *)place.data + (size_t)count * gpuopt_dtype_size(place.dtype);
  return place;
}

/* Changes type or device but not both, and never goes from one GPU to another. */
static void copy_directly(gpuopt_place target, gpuopt_place source, int64_t count) {
  gpuopt_device *to = target.device, *from = source.device;
  const size_t nbytes = (size_t)count * gpuopt_dtype_size(source.dtype);
  if (target.dtype != source.dtype)
    to->kernels[target.dtype]->array->convert(to->queue, count, target.data, source.data);
  else if (to == from)
    to->backend->copy(to->queue, target.data, source.data, nbytes);
  else if (on_host(source))
    to->backend->upload(to->queue, target.data, source.data, nbytes);
  else
    from->backend->download(from->queue, target.data, source.data, nbytes);
}

static void copy_through_host(gpuopt_place target, gpuopt_place source, int64_t count) {
  gpuopt_context *ctx = target.device->ctx;
  const gpuopt_place fetched =
      on_host(source) ? source : (gpuopt_place){&ctx->host, source.dtype, ctx->transit[0]};
  const gpuopt_place converted =
      on_host(target) ? target : (gpuopt_place){&ctx->host, target.dtype, ctx->transit[1]};
  if (!on_host(source)) copy_directly(fetched, source, count);
  copy_directly(converted, fetched, count);
  if (!on_host(target)) copy_directly(target, converted, count);
}

void gpuopt_copy_values(gpuopt_place target, gpuopt_place source, int64_t count) {
  if (target.device == source.device ||
      (target.dtype == source.dtype && (on_host(target) || on_host(source)))) {
    copy_directly(target, source, count);
    return;
  }
  for (int64_t done = 0; done < count; done += GPUOPT_TRANSIT_VALUES)
    copy_through_host(advance(target, done), advance(source, done),
                      count - done < GPUOPT_TRANSIT_VALUES ? count - done : GPUOPT_TRANSIT_VALUES);
}

/* In both, `values` holds the elements [start, end) in logical order, and only this rank's are touched. */
static void store_own(gpuopt_array *array, int64_t start, int64_t end, gpuopt_place values) {
  for (gpuopt_stretch part = {.logical = start}; gpuopt_array_next_stretch(array, end, &part);)
    gpuopt_copy_values(gpuopt_array_place(array, part.stored), advance(values, part.logical - start),
                       part.count);
}

static void load_own(const gpuopt_array *array, int64_t start, int64_t end, gpuopt_place values) {
  for (gpuopt_stretch part = {.logical = start}; gpuopt_array_next_stretch(array, end, &part);)
    gpuopt_copy_values(advance(values, part.logical - start), gpuopt_array_place(array, part.stored),
                       part.count);
}

/* In logical order each component is a stack of planes of its own, which the ranks complete for each other.
 */
static void gather_field(gpuopt_array *plain, const gpuopt_array *field) {
  const gpuopt_layout *layout = &field->layout;
  const int64_t planes = layout->starts[layout->comm->ranks], first = layout->starts[layout->comm->rank];
  const size_t plane_nbytes = (size_t)layout->plane_points * gpuopt_dtype_size(plain->dtype);
  load_own(field, 0, field->n_global, gpuopt_array_place(plain, 0));
  for (int component = 0; component < layout->components; component++)
    gpuopt_comm_fetch_planes(layout->comm, plain->device, layout->starts, plane_nbytes, planes,
                             gpuopt_array_at(plain, layout->plane_points * (first + planes * component)));
}

gpuopt_status gpuopt_array_transfer(gpuopt_array *target, const gpuopt_array *source) {
  if (!gpuopt_array_same_layout(target, source)) {
    if (target->layout.owner)
      store_own(target, 0, target->n_global, gpuopt_array_place(source, 0));
    else
      gather_field(target, source);
  } else if (target != source) {
    gpuopt_copy_values(gpuopt_array_place(target, 0), gpuopt_array_place(source, 0), source->n_local);
  }
  gpuopt_status status = gpuopt_device_status(source->device);
  if (status == GPUOPT_OK) status = gpuopt_device_status(target->device);
  return gpuopt_comm_agree(gpuopt_array_joint_comm(target, source), status);
}

/* Ranks that asked for different elements would each be given a mixture, so that is refused too. */
static gpuopt_status check_range(const gpuopt_array *array, int64_t start, int64_t count, const char *what) {
  gpuopt_context *ctx = array->object.ctx;
  const int64_t range[2] = {start, count};
  if (!gpuopt_comm_same(array->layout.comm, range, sizeof range))
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "%s: the ranks name different elements of a field; give all the same index, or gather "
                       "the field first",
                       what);
  if (start < 0 || count < 0 || count > array->n_global - start)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "%s: %" PRId64 " elements from offset %" PRId64
                       " do not lie within the array's %" PRId64,
                       what, count, start, array->n_global);
  return GPUOPT_OK;
}

static void spread_range(const gpuopt_layout *layout, int64_t start, int64_t end, double *values) {
  const int64_t planes = layout->starts[layout->comm->ranks];
  for (int component = 0; component < layout->components; component++) {
    for (int rank = 0; rank < layout->comm->ranks; rank++) {
      const int64_t lowest = layout->plane_points * (layout->starts[rank] + planes * component);
      const int64_t highest = layout->plane_points * (layout->starts[rank + 1] + planes * component);
      const int64_t from = lowest > start ? lowest : start, to = highest < end ? highest : end;
      if (from < to)
        gpuopt_comm_spread(layout->comm, values + (from - start), (size_t)(to - from) * sizeof *values, rank);
    }
  }
}

gpuopt_status gpuopt_array_read(const gpuopt_array *array, int64_t start, int64_t count, double *values) {
  const gpuopt_status status = check_range(array, start, count, "array:get");
  if (status != GPUOPT_OK) return status;
  load_own(array, start, start + count, gpuopt_host_place(array->object.ctx, values));
  if (array->layout.comm->ranks > 1) spread_range(&array->layout, start, start + count, values);
  return gpuopt_array_settle(array);
}

gpuopt_status gpuopt_array_write(gpuopt_array *array, int64_t start, int64_t count, const double *values) {
  const gpuopt_status status = check_range(array, start, count, "array:set");
  if (status != GPUOPT_OK) return status;
  store_own(array, start, start + count, gpuopt_host_place(array->object.ctx, values));
  return gpuopt_array_settle(array);
}
