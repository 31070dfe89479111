/* The density at which pictures and STL files put the surface. */
#ifndef GPUOPT_IO_ISOLEVEL_H
#define GPUOPT_IO_ISOLEVEL_H

#include "core/array.h"

#include <float.h>
#include <math.h>

/* An f32 density of 0.7 is at the level 0.7. */
static inline double gpuopt_isolevel_rounded(const gpuopt_array *density, double level) {
  return density->dtype == GPUOPT_F32 && fabs(level) <= FLT_MAX ? (float)level : level;
}

/* How far a value is above the level, relative to a level that is not 0. Its size is limited, so that f32
 * holds its sign and the squares of differences. */
static inline double gpuopt_isolevel_excess(double value, double level) {
  const double excess = value - level, least = excess == 0 ? 0 : 1e-15, most = 1e15;
  const double size = fabs(excess) * (1 / (fabs(level) >= DBL_MIN ? fabs(level) : 1));
  return copysign(size < least ? least : size > most ? most : size, excess);
}

#endif
