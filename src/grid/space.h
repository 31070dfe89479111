/* Vectors without a handle: the working storage of the solvers. */
#ifndef GPUOPT_GRID_SPACE_H
#define GPUOPT_GRID_SPACE_H

#include "core/comm.h"

/* Where and how a kind of vector is stored. A vector is a pointer to its first owned element. */
typedef struct gpuopt_space {
  gpuopt_device *device;
  gpuopt_comm *comm;
  gpuopt_dtype dtype;
  const gpuopt_kernels *kernels;
  const int64_t *starts; /* borrowed: each rank's first plane */
  int64_t plane_size, count;
} gpuopt_space;

gpuopt_space gpuopt_space_of(gpuopt_device *device, gpuopt_comm *comm, gpuopt_dtype dtype,
                             const int64_t *starts, int64_t plane_size);

static inline size_t gpuopt_space_nbytes(const gpuopt_space *space, int64_t count) {
  return (size_t)count * gpuopt_dtype_size(space->dtype);
}

static inline void *gpuopt_space_offset(const gpuopt_space *space, const void *vector, int64_t count) {
  return (char *)vector + count * (int64_t)gpuopt_dtype_size(space->dtype);
}

/* With ghost planes and undefined contents. They fail as the blocks of core/memory.h do. */
void *gpuopt_vector_allocate(const gpuopt_space *space);
void *gpuopt_vector_borrow(const gpuopt_space *space);
void gpuopt_vector_free(const gpuopt_space *space, void *vector);

void gpuopt_vector_zero(const gpuopt_space *space, void *vector);
void gpuopt_vector_copy(const gpuopt_space *space, void *target, const void *source);
/* Collective. Fills the ghost planes, which are no part of a vector's value. */
void gpuopt_vector_exchange(const gpuopt_space *space, const void *vector);

/* Host numbers to and from device memory in the space's precision. Both convert within `values`, so uploading
 * spoils them. */
void gpuopt_space_upload(const gpuopt_space *space, void *target, double *values, int64_t count);
void gpuopt_space_download(const gpuopt_space *space, double *values, const void *source, int64_t count);

#endif
