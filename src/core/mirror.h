/* The exchange of planes between slabs that are each other's mirror images. */
#ifndef GPUOPT_CORE_MIRROR_H
#define GPUOPT_CORE_MIRROR_H

#include "core/comm.h"

/* For planes dealt out as for gpuopt_comm_fetch_planes: fills `image` with the planes that lie as far from
 * the other end as this rank's own, in rising order. It allocates nothing and cannot fail. */
void gpuopt_comm_fetch_mirror(gpuopt_comm *comm, gpuopt_device *device, const int64_t *starts,
                              size_t plane_nbytes, const void *owned, void *image);

#endif
