#include "grid/mesh.h"

gpuopt_status gpuopt_mesh_read(gpuopt_context *ctx, const char *path, const gpuopt_mesh_placement *placement,
                               gpuopt_grid **mesh) {
  (void)placement, *mesh = NULL;
  return gpuopt_fail(ctx, GPUOPT_UNSUPPORTED, "mesh: %s cannot be read", path);
}
