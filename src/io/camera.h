/* A perspective view that frames a box, and the box's edges in it. Rows of pixels run downwards. */
#ifndef GPUOPT_IO_CAMERA_H
#define GPUOPT_IO_CAMERA_H

#include "io/vec3.h"

#include <gpuopt/io.h>

typedef struct gpuopt_edge {
  vec3 start, along; /* in pixels, with z = 0; `along` is a unit vector */
  float length;
  bool hidden; /* behind whatever is in the box */
} gpuopt_edge;

typedef struct gpuopt_camera {
  int width, height;
  vec3 size; /* the box runs from 0 to here, and its longest side is 1 */
  vec3 eye, right, up, back;
  vec3 top_left; /* the picture's corner along `right` and `up`, one unit in front of the eye */
  float pixel;   /* a pixel's side there */
  gpuopt_edge edges[12];
} gpuopt_camera;

/* The picture is as wide as the options say and as high as the box needs, up to 1.5 times that. */
gpuopt_camera gpuopt_camera_frame(const double size[3], const gpuopt_png_options *options);
/* The unit vector from the eye through a position in the picture. */
vec3 gpuopt_camera_ray(const gpuopt_camera *camera, float x, float y);
/* Pixels from a position to the nearest edge; hidden edges count only if `see_through`. */
float gpuopt_camera_edge_distance(const gpuopt_camera *camera, float x, float y, bool see_through);

#endif
