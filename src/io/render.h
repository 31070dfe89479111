/* The shaded view of a 3D density. */
#ifndef GPUOPT_IO_RENDER_H
#define GPUOPT_IO_RENDER_H

#include "io/bricks.h"
#include "io/camera.h"

/* Fills the camera's pixels, three bytes each, on the context's threads; their number changes no byte. */
gpuopt_status gpuopt_render(const gpuopt_bricks *bricks, const gpuopt_camera *camera, uint8_t *pixels);

#endif
