/* One thread's radix sort of a run of keys that fits its cache. A part of order_sort.h, on the CPU. */
#ifndef GPUOPT_KERNELS_ORDER_RADIX_H
#define GPUOPT_KERNELS_ORDER_RADIX_H

#include "common/order_keys.h"

enum { RADIX_DIGITS = 4, RADIX = 256, RADIX_LEAST_COUNT = 48 };

/* Sorts by the 32 bits from `shift` up, a byte at a time, the lowest first. */
static void radix_sort(order_key *keys, order_key *spare, int64_t count, int shift) {
  uint32_t places[RADIX_DIGITS][RADIX] = {{0}};
  for (int64_t i = 0; i < count; i++) {
    const uint32_t word = (uint32_t)(keys[i] >> shift);
    GPUOPT_UNROLL
    for (int digit = 0; digit < RADIX_DIGITS; digit++) places[digit][(word >> 8 * digit) % RADIX]++;
  }
  order_key *from = keys, *to = spare;
  for (int digit = 0; digit < RADIX_DIGITS; digit++, shift += 8) {
    uint32_t *place = places[digit];
    if (place[(from[0] >> shift) % RADIX] == count) continue;
    for (uint32_t bin = 0, before = 0; bin < RADIX; bin++) {
      const uint32_t held = place[bin];
      place[bin] = before;
      before += held;
    }
    for (int64_t i = 0; i < count; i++) to[place[(from[i] >> shift) % RADIX]++] = from[i];
    order_key *filled = to;
    to = from;
    from = filled;
  }
  if (from != keys) memcpy(keys, from, (size_t)count * sizeof *keys);
}

#endif
