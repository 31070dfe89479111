/* A worker's scratch memory, and the loop that each backend's "crew.h" defines around it:
 *
 *   GPUOPT_DEFINE_CREW_LOOP(name, args_type, at)    name(queue, count, crew, args) calls at(&args, i, slots)
 *                                                   for i = 0, WIDE_LANES, 2 WIDE_LANES ... below count
 *
 * The calls must be independent of each other. The slots hold nothing at the start of a call.
 */
#ifndef GPUOPT_KERNELS_COPULA_SLOTS_H
#define GPUOPT_KERNELS_COPULA_SLOTS_H

#include "copula/chunk.h"
#include "copula/wide.h"

typedef struct wide_slots {
  double *first;
  int64_t stride;
} wide_slots;

WIDE_INLINE wide slot_get(wide_slots slots, int64_t slot) {
  return wide_load(slots.first + slot * slots.stride);
}
WIDE_INLINE void slot_set(wide_slots slots, int64_t slot, wide value) {
  wide_store(slots.first + slot * slots.stride, value);
}

#endif
