/* How much of a lamp and of the sky each point of the box sees: soft shadows and ambient occlusion.
 *
 * Light from each direction is swept once through a lattice of bounded size. Interpolation between its points
 * blurs a shadow with distance as a broad lamp would, so no random rays are needed and there is no noise.
 */
#ifndef GPUOPT_IO_LIGHT_H
#define GPUOPT_IO_LIGHT_H

#include "io/surface.h"

typedef struct gpuopt_light {
  int points[3];
  int64_t strides[3], count;
  float spacing;
  struct gpuopt_light_point *lattice;
} gpuopt_light;

/* Both are 1 with nothing in the way, the sky's on a face that looks up. */
typedef struct gpuopt_exposure {
  float lamp, sky;
} gpuopt_exposure;

/* `lamp` is the unit vector towards it, and `finest` the smallest spacing worth having. The caller frees
 * `lattice` with gpuopt_host_free, after a failure too. */
gpuopt_status gpuopt_light_prepare(gpuopt_context *ctx, const gpuopt_surface *surface, vec3 lamp,
                                   float finest, gpuopt_light *light);
gpuopt_exposure gpuopt_light_at(const gpuopt_light *light, vec3 point, vec3 normal);

#endif
