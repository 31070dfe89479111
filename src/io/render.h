/* The shaded view of a 3D density. */
#ifndef GPUOPT_IO_RENDER_H
#define GPUOPT_IO_RENDER_H

#include "io/camera.h"
#include "io/volume.h"

/* Fills the camera's pixels, three bytes each, on the context's threads; their number changes no byte. */
gpuopt_status gpuopt_render(gpuopt_context *ctx, const gpuopt_volume *volume, const gpuopt_camera *camera,
                            float level, uint8_t *pixels);

#endif
