/* The polygons that bound the material in a cube, from which of its corners are in material.
 *
 * Bit a of a corner's number says whether it is at the upper end of axis a. Face 2a is the lower one across
 * axis a, and 2a + 1 the upper. Material at opposite corners of a face is joined, in both cubes that share
 * it, so the polygons of a lattice of cubes fit together without gaps.
 */
#ifndef GPUOPT_IO_CUBES_H
#define GPUOPT_IO_CUBES_H

#include <stdint.h>

enum { GPUOPT_CUBE_CASES = 256, GPUOPT_CUBE_EDGES = 12 };

/* A vertex is 8 * lower + upper: on the edge between those corners, or if they are the same, that corner. The
 * vertices run anticlockwise, seen from outside the material. */
typedef struct gpuopt_polygon {
  uint8_t count, vertices[GPUOPT_CUBE_EDGES];
} gpuopt_polygon;

typedef struct gpuopt_cube_case {
  gpuopt_polygon faces[6]; /* the part of each face that is in material; convex */
  gpuopt_polygon cuts[4];  /* between material and void; unused ones have no vertices */
} gpuopt_cube_case;

/* Bit c of `material` is set if corner c is in material. */
gpuopt_cube_case gpuopt_cube_case_of(int material);

#endif
