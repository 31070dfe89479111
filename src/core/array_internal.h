/* What the files that implement arrays and fields share. */
#ifndef GPUOPT_CORE_ARRAY_INTERNAL_H
#define GPUOPT_CORE_ARRAY_INTERNAL_H

#include "common/array_kernels.h"
#include "core/array.h"

static inline const gpuopt_array_kernels *gpuopt_array_kernels_of(const gpuopt_array *array) {
  return array->device->kernels[array->dtype]->array;
}

/* The element at an offset into this rank's storage, in device memory. */
static inline void *gpuopt_array_at(const gpuopt_array *array, int64_t stored) {
  return (char *)array->data + (size_t)stored * gpuopt_dtype_size(array->dtype);
}

/* 1 past the last axis, so a vector has one column. */
static inline int64_t gpuopt_array_extent(const gpuopt_array *array, int axis) {
  return axis < array->ndim ? array->shape[axis] : 1;
}

/* Whether two arrays of one size keep each element at the same offset on the same rank. */
static inline bool gpuopt_array_same_layout(const gpuopt_array *a, const gpuopt_array *b) {
  return a->layout.starts == b->layout.starts && a->layout.components == b->layout.components;
}

/* The ranks that take part in a call on both. */
static inline gpuopt_comm *gpuopt_array_joint_comm(const gpuopt_array *a, const gpuopt_array *b) {
  return a->layout.comm->ranks > 1 ? a->layout.comm : b->layout.comm;
}

/* Describes a plain array, without data, to pass as a `model`. Refuses a bad shape or type. */
gpuopt_status gpuopt_array_plain_model(gpuopt_device *device, int ndim, const int64_t *shape,
                                       gpuopt_dtype dtype, const char *what, gpuopt_array *model);
gpuopt_status gpuopt_dtype_check(gpuopt_context *ctx, gpuopt_dtype dtype, const char *what);
/* gpuopt_array_allocate, with zeros. */
gpuopt_status gpuopt_array_allocate_zeros(const gpuopt_array *model, const char *what, gpuopt_array **array);
/* Collective. Agrees on the status of the array's device. */
gpuopt_status gpuopt_array_settle(const gpuopt_array *array);
/* Gives `status`, after releasing and clearing *result if that is a failure. */
gpuopt_status gpuopt_array_deliver(gpuopt_status status, gpuopt_array **result);

/* Elements that follow each other both in logical order and in this rank's storage. */
typedef struct gpuopt_stretch {
  int64_t logical, stored, count;
} gpuopt_stretch;

/* Steps to this rank's next stretch below the logical index `end`, or gives false. Start from {first}. */
bool gpuopt_array_next_stretch(const gpuopt_array *array, int64_t end, gpuopt_stretch *stretch);

/* Numbers in some device's memory. */
typedef struct gpuopt_place {
  gpuopt_device *device;
  gpuopt_dtype dtype;
  void *data;
} gpuopt_place;

static inline gpuopt_place gpuopt_array_place(const gpuopt_array *array, int64_t stored) {
  return (gpuopt_place){array->device, array->dtype, gpuopt_array_at(array, stored)};
}

static inline gpuopt_place gpuopt_host_place(gpuopt_context *ctx, const double *values) {
  return (gpuopt_place){gpuopt_device_host(ctx), GPUOPT_F64, (double *)values};
}

/* Copies across types and devices. It allocates nothing; the devices' status says whether it worked. */
void gpuopt_copy_values(gpuopt_place target, gpuopt_place source, int64_t count);
/* gpuopt_array_assign without its checks. */
gpuopt_status gpuopt_array_transfer(gpuopt_array *target, const gpuopt_array *source);

/* Collective. A share of an array whose storage holds all of `array` in logical order: itself, or a copy. */
gpuopt_status gpuopt_array_whole(const gpuopt_array *array, gpuopt_array **result);
/* The same, but refuses all except vectors and matrices. `what` starts the message, and `name` is the
 * array's. */
gpuopt_status gpuopt_array_whole_matrix(const gpuopt_array *array, const char *what, const char *name,
                                        gpuopt_array **result);
/* The same for two arrays, over the ranks of either. Gives both or neither. */
gpuopt_status gpuopt_array_whole_pair(const gpuopt_array *first, const gpuopt_array *second, const char *what,
                                      const char *first_name, const char *second_name,
                                      gpuopt_array *results[2]);

/* These three do not communicate. The first gives a plain array with undefined values. */
gpuopt_status gpuopt_array_allocate_plain(gpuopt_device *device, int ndim, const int64_t *shape,
                                          gpuopt_dtype dtype, const char *what, gpuopt_array **result);
/* A share of `whole` if it is plain and has that device and type, else of a converted copy. */
gpuopt_status gpuopt_array_plain_on(const gpuopt_array *whole, gpuopt_device *device, gpuopt_dtype dtype,
                                    const char *what, gpuopt_array **result);
/* gpuopt_block_borrow, with a status. */
gpuopt_status gpuopt_scratch_borrow(gpuopt_device *device, size_t nbytes, const char *what, void **scratch);

/* Collective. Describes the result of combining `arrays`, and refuses those that do not go together. */
gpuopt_status gpuopt_array_joint_model(int count, const gpuopt_array *const *arrays, const char *what,
                                       gpuopt_array *model);

#endif
