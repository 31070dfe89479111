#include "solver/slabs.h"

#include "core/memory.h"
#include "solver/coarsening.h"

enum { CARRIED = 2, MOST_SLABS = 16, LEAST_PLANES = 8 };

/* A CPU finds the window in its cache. A GPU pays for each slab's launches, so it stores its vectors while
 * they are small. */
#define LEAST_SLAB_CELLS 32768.0
#define MOST_STORED_GPU_CELLS 0x1p25

int gpuopt_slabs_planes(const gpuopt_geometry *geometry, const gpuopt_device *device) {
  const double cells =
      (double)geometry->cells[0] * geometry->cells[1] * (geometry->dimension == 3 ? geometry->cells[2] : 1);
  if (gpuopt_geometry_thin_axes(geometry) ||
      (!device->backend->host_memory && cells <= MOST_STORED_GPU_CELLS))
    return 0;
  const int depth = geometry->cells[geometry->dimension - 1];
  int planes = LEAST_PLANES;
  while (planes < depth && (planes < depth / MOST_SLABS || cells * planes / depth < LEAST_SLAB_CELLS))
    planes += 2;
  return planes < depth ? planes : depth + 1;
}

/* The last slab takes the last plane of nodes too, which would otherwise be a slab by itself. */
static int window_planes(int planes) { return CARRIED + planes + 2; }

/* Between the window and the iterate lies the iterate's lower ghost plane. */
static int spare_planes(int planes) { return window_planes(planes) + 1; }

int gpuopt_slabs_footprint(int planes, int ranks) { return spare_planes(planes) + (ranks > 1 ? 4 : 0); }

int64_t gpuopt_slabs_spare(const gpuopt_slabs *slabs) {
  return spare_planes(slabs->planes) * slabs->voxels->unknowns.plane_size;
}

void *gpuopt_slabs_iterate(const gpuopt_slabs *slabs, void *z) {
  return gpuopt_space_offset(&slabs->voxels->unknowns, z, gpuopt_slabs_spare(slabs));
}

typedef struct plane_range {
  int begin, end;
} plane_range;

static plane_range owned_planes(const gpuopt_lattice *lattice) {
  return (plane_range){lattice->begin[lattice->dimension - 1], lattice->node_end[lattice->dimension - 1]};
}

/* After the slabs come the first plane and the last. */
static plane_range planes_of(const gpuopt_slabs *slabs, int slab) {
  const plane_range owned = owned_planes(&slabs->voxels->stiffness.lattice);
  if (slab == slabs->count) return (plane_range){owned.begin, owned.begin + 1};
  if (slab > slabs->count) return (plane_range){owned.end - 1, owned.end};
  const int begin = owned.begin + slab * slabs->planes;
  return (plane_range){begin, slab + 1 < slabs->count ? begin + slabs->planes : owned.end};
}

static void *plane_of(const gpuopt_slabs *slabs, const void *vector, int plane) {
  const gpuopt_space *space = &slabs->voxels->unknowns;
  return gpuopt_space_offset(space, vector, plane * space->plane_size);
}

static gpuopt_status add_rims(gpuopt_slabs *slabs) {
  const gpuopt_space *space = &slabs->voxels->unknowns;
  slabs->rim_starts =
      gpuopt_host_allocate(space->device->ctx, (size_t)space->comm->ranks + 1, sizeof(int64_t));
  if (!slabs->rim_starts) return GPUOPT_MEMORY;
  for (int64_t rank = 0; rank <= space->comm->ranks; rank++) slabs->rim_starts[rank] = 2 * rank;
  slabs->rim_space =
      gpuopt_space_of(space->device, space->comm, space->dtype, slabs->rim_starts, space->plane_size);
  slabs->rims = gpuopt_vector_allocate(&slabs->rim_space);
  return slabs->rims ? GPUOPT_OK : GPUOPT_MEMORY;
}

gpuopt_status gpuopt_slabs_init(gpuopt_slabs *slabs, const gpuopt_voxels *voxels, const gpuopt_runs *leaks,
                                int planes) {
  const gpuopt_space *space = &voxels->unknowns;
  gpuopt_context *ctx = space->device->ctx;
  const plane_range owned = owned_planes(&voxels->stiffness.lattice);
  const int depth = owned.end - owned.begin;
  *slabs = (gpuopt_slabs){voxels, planes < depth ? planes : depth,
                          .count = depth < 2 ? 1 : (depth - 2) / planes + 1};
  slabs->leaks = gpuopt_host_allocate(ctx, (size_t)slabs->count + 2, sizeof *slabs->leaks);
  if (!slabs->leaks) return GPUOPT_MEMORY;
  gpuopt_status status = space->comm->ranks > 1 ? add_rims(slabs) : GPUOPT_OK;
  for (int slab = 0; slab < slabs->count + 2 && !status; slab++) {
    const plane_range range = planes_of(slabs, slab);
    const int64_t starts[2] = {range.begin, range.end};
    const gpuopt_space part =
        gpuopt_space_of(space->device, gpuopt_comm_self(ctx), space->dtype, starts, space->plane_size);
    status = gpuopt_local_runs_init(&slabs->leaks[slab], &part, leaks);
    slabs->leaks[slab].space.starts = NULL;
  }
  return status;
}

void gpuopt_slabs_free(gpuopt_slabs *slabs) {
  if (!slabs->voxels) return;
  gpuopt_device *device = slabs->voxels->unknowns.device;
  for (int slab = 0; slabs->leaks && slab < slabs->count + 2; slab++)
    gpuopt_local_runs_free(&slabs->leaks[slab]);
  gpuopt_host_free(device->ctx, slabs->leaks);
  gpuopt_vector_free(&slabs->rim_space, slabs->rims);
  gpuopt_host_free(device->ctx, slabs->rim_starts);
}

/* The stiffness of some planes, which kernels take as they do a rank's part. */
static gpuopt_stiffness stiffness_of(const gpuopt_voxels *voxels, plane_range range) {
  gpuopt_stiffness part = voxels->stiffness;
  const int skipped = range.begin - owned_planes(&part.lattice).begin;
  part.modulus = gpuopt_space_offset(&voxels->cells, part.modulus, skipped * voxels->cells.plane_size);
  part.lattice = gpuopt_lattice_slab(&part.lattice, range.begin, range.end);
  return part;
}

static void *part_of(const gpuopt_slabs *slabs, const void *vector, plane_range range) {
  return plane_of(slabs, vector, range.begin - owned_planes(&slabs->voxels->stiffness.lattice).begin);
}

static void find_residual(const gpuopt_slabs *slabs, plane_range range, const void *r, const void *x,
                          void *residual) {
  const gpuopt_space *space = &slabs->voxels->unknowns;
  const gpuopt_stiffness part = stiffness_of(slabs->voxels, range);
  space->kernels->stencil->sweep(space->device->queue, &part,
                                 &(gpuopt_sweep){GPUOPT_SWEEP_RESIDUAL, .x = part_of(slabs, x, range),
                                                 .b = part_of(slabs, r, range), .y = residual});
}

static void copy_planes(const gpuopt_slabs *slabs, void *target, const void *source, int planes) {
  const gpuopt_space *space = &slabs->voxels->unknowns;
  space->device->backend->copy(space->device->queue, target, source,
                               gpuopt_space_nbytes(space, planes * space->plane_size));
}

static void exchange_rims(const gpuopt_slabs *slabs, const void *r, const void *x) {
  for (int side = 0; side < 2; side++) {
    void *rim = plane_of(slabs, slabs->rims, side);
    find_residual(slabs, planes_of(slabs, slabs->count + side), r, x, rim);
    gpuopt_local_runs_fill(&slabs->leaks[slabs->count + side], 0, rim);
  }
  gpuopt_vector_exchange(&slabs->rim_space, slabs->rims);
}

void gpuopt_slabs_descend(const gpuopt_slabs *slabs, const gpuopt_transfer *transfer, double gain,
                          const void *r, void *z, void *coarse) {
  const gpuopt_space *space = &slabs->voxels->unknowns;
  gpuopt_queue *queue = space->device->queue;
  const int last = transfer->fine.dimension - 1;
  const plane_range wanted = owned_planes(&transfer->coarse);
  void *window = plane_of(slabs, z, CARRIED), *x = gpuopt_slabs_iterate(slabs, z);
  space->kernels->smoother->jacobi(queue, &slabs->voxels->stiffness, gain, r, x);
  gpuopt_vector_exchange(space, x);
  if (slabs->rims) {
    exchange_rims(slabs, r, x);
    copy_planes(slabs, plane_of(slabs, window, -1), plane_of(slabs, slabs->rims, -1), 1);
  }
  for (int slab = 0, done = wanted.begin; slab < slabs->count; slab++) {
    const plane_range range = planes_of(slabs, slab);
    const bool final = slab + 1 == slabs->count;
    find_residual(slabs, range, r, x, window);
    gpuopt_local_runs_fill(&slabs->leaks[slab], 0, window);
    if (final && slabs->rims)
      copy_planes(slabs, plane_of(slabs, window, range.end - range.begin), plane_of(slabs, slabs->rims, 2),
                  1);

    /* The coarse planes whose three fine ones have all been seen. */
    int ready = done;
    while (ready < wanted.end &&
           (final || gpuopt_node_children(&transfer->axes[last], ready).first + 2 < range.end))
      ready++;
    gpuopt_transfer part = *transfer;
    part.fine = gpuopt_lattice_slab(&transfer->fine, range.begin, range.end);
    part.coarse = gpuopt_lattice_slab(&transfer->coarse, done, ready);
    space->kernels->transfer->collect(
        queue, &part, window,
        gpuopt_space_offset(space, coarse, (done - wanted.begin) * transfer->coarse.node_stride[last]));
    done = ready;
    if (!final) copy_planes(slabs, z, plane_of(slabs, window, slabs->planes - CARRIED), CARRIED);
  }
}

/* A slab of z overwrites only planes of the iterate that no later slab reads. */
double gpuopt_slabs_ascend(const gpuopt_slabs *slabs, double gain, const void *r, void *z) {
  const gpuopt_space *space = &slabs->voxels->unknowns;
  const void *x = gpuopt_slabs_iterate(slabs, z);
  double dot = 0;
  gpuopt_vector_exchange(space, x);
  for (int slab = 0; slab < slabs->count; slab++) {
    const plane_range range = planes_of(slabs, slab);
    const gpuopt_stiffness part = stiffness_of(slabs->voxels, range);
    const gpuopt_sweep sweep = {GPUOPT_SWEEP_JACOBI,           true,
                                part_of(slabs, x, range),      part_of(slabs, r, range),
                                .y = part_of(slabs, z, range), .gain = gain};
    dot += space->kernels->stencil->sweep(space->device->queue, &part, &sweep);
  }
  return dot;
}
