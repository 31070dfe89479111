/* The solid in which a trilinear density reaches a level, cut off at the faces of its box, and rays to it. */
#ifndef GPUOPT_IO_SURFACE_H
#define GPUOPT_IO_SURFACE_H

#include "io/vec3.h"
#include "io/volume.h"

typedef struct gpuopt_surface {
  const gpuopt_volume *volume;
  float level;
  vec3 size;          /* the box runs from 0 to here */
  vec3 scale;         /* cells to a unit of length */
  uint8_t *clearance; /* for each cube between cell centres: how many cubes away the nearest material is */
} gpuopt_surface;

typedef enum gpuopt_hit_kind { GPUOPT_HIT_NOTHING, GPUOPT_HIT_FLOOR, GPUOPT_HIT_MATERIAL } gpuopt_hit_kind;

typedef struct gpuopt_hit {
  gpuopt_hit_kind kind; /* the floor is the lower face of the box, from above */
  vec3 point, normal;
} gpuopt_hit;

/* Borrows the volume. The caller frees `clearance` with gpuopt_host_free. */
gpuopt_status gpuopt_surface_prepare(gpuopt_context *ctx, const gpuopt_volume *volume, vec3 size, float level,
                                     gpuopt_surface *surface);
bool gpuopt_surface_contains(const gpuopt_surface *surface, vec3 point);
/* The first thing that a ray from outside the box meets. */
gpuopt_hit gpuopt_surface_trace(const gpuopt_surface *surface, vec3 origin, vec3 direction);

#endif
