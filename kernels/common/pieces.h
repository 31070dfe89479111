/* Cutting a count into pieces. */
#ifndef GPUOPT_KERNELS_PIECES_H
#define GPUOPT_KERNELS_PIECES_H

#include "common/inline.h"

#include <stdint.h>

GPUOPT_INLINE int64_t gpuopt_lesser(int64_t a, int64_t b) { return a < b ? a : b; }
GPUOPT_INLINE int64_t gpuopt_pieces(int64_t count, int64_t size) { return (count + size - 1) / size; }

#endif
