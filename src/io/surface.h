/* The solid in which a trilinear density reaches a level, cut off at the faces of its box, and rays to it. */
#ifndef GPUOPT_IO_SURFACE_H
#define GPUOPT_IO_SURFACE_H

#include "io/bricks.h"
#include "io/vec3.h"

typedef struct gpuopt_surface {
  const gpuopt_bricks *bricks;
  vec3 size;  /* the box runs from 0 to here */
  vec3 scale; /* cells to a unit of length */
} gpuopt_surface;

typedef enum gpuopt_hit_kind { GPUOPT_HIT_NOTHING, GPUOPT_HIT_FLOOR, GPUOPT_HIT_MATERIAL } gpuopt_hit_kind;

typedef struct gpuopt_hit {
  gpuopt_hit_kind kind; /* the floor is the lower face of the box, from above */
  vec3 point, normal;
} gpuopt_hit;

/* Borrows the bricks. */
gpuopt_surface gpuopt_surface_of(const gpuopt_bricks *bricks, vec3 size);
bool gpuopt_surface_contains(const gpuopt_surface *surface, vec3 point);
/* The first thing that a ray from outside the box meets. */
gpuopt_hit gpuopt_surface_trace(const gpuopt_surface *surface, vec3 origin, vec3 direction);

#endif
