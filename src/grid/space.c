#include "grid/space.h"

#include "core/memory.h"

#include <string.h>

gpuopt_space gpuopt_space_of(gpuopt_device *device, gpuopt_comm *comm, gpuopt_dtype dtype,
                             const int64_t *starts, int64_t plane_size) {
  const int64_t planes = starts[comm->rank + 1] - starts[comm->rank];
  return (gpuopt_space){device, comm, dtype, device->kernels[dtype], starts, plane_size, planes * plane_size};
}

static int64_t ghost_size(const gpuopt_space *space) {
  return space->comm->ranks > 1 ? space->plane_size : 0;
}

static void *obtain(const gpuopt_space *space, void *(*source)(gpuopt_device *, size_t)) {
  void *block = source(space->device, gpuopt_space_nbytes(space, space->count + 2 * ghost_size(space)));
  return block ? gpuopt_space_offset(space, block, ghost_size(space)) : NULL;
}

void *gpuopt_vector_allocate(const gpuopt_space *space) { return obtain(space, gpuopt_block_allocate); }
void *gpuopt_vector_borrow(const gpuopt_space *space) { return obtain(space, gpuopt_block_borrow); }

void gpuopt_vector_free(const gpuopt_space *space, void *vector) {
  if (vector) gpuopt_block_free(space->device, gpuopt_space_offset(space, vector, -ghost_size(space)));
}

void gpuopt_vector_zero(const gpuopt_space *space, void *vector) {
  space->device->backend->zero(space->device->queue, vector, gpuopt_space_nbytes(space, space->count));
}

void gpuopt_vector_copy(const gpuopt_space *space, void *target, const void *source) {
  if (target != source)
    space->device->backend->copy(space->device->queue, target, source,
                                 gpuopt_space_nbytes(space, space->count));
}

void gpuopt_vector_exchange(const gpuopt_space *space, const void *vector) {
  gpuopt_comm_fetch_planes(space->comm, space->device, space->starts,
                           gpuopt_space_nbytes(space, space->plane_size), 1, (void *)vector);
}

void gpuopt_space_upload(const gpuopt_space *space, void *target, double *values, int64_t count) {
  if (count == 0) return;
  for (int64_t i = 0; space->dtype == GPUOPT_F32 && i < count; i++) {
    const float value = (float)values[i];
    memcpy(gpuopt_space_offset(space, values, i), &value, sizeof value);
  }
  space->device->backend->upload(space->device->queue, target, values, gpuopt_space_nbytes(space, count));
}

void gpuopt_space_download(const gpuopt_space *space, double *values, const void *source, int64_t count) {
  if (count == 0) return;
  space->device->backend->download(space->device->queue, values, source, gpuopt_space_nbytes(space, count));
  for (int64_t i = count - 1; space->dtype == GPUOPT_F32 && i >= 0; i--) {
    float value;
    memcpy(&value, gpuopt_space_offset(space, values, i), sizeof value);
    values[i] = value;
  }
}
