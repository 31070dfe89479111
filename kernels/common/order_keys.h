/* Unsigned integers that are ordered as the numbers they stand for, and what else sorting and selection
 * share.
 */
#ifndef GPUOPT_KERNELS_ORDER_KEYS_H
#define GPUOPT_KERNELS_ORDER_KEYS_H

#include "common/order_kernels.h"
#include "common/real.h"

#include <string.h>

#if GPUOPT_BITS == 32
typedef uint32_t order_key;
#else
typedef uint64_t order_key;
#endif

#define KEY_SIGN ((order_key)1 << (GPUOPT_BITS - 1))

/* Every NaN gets the largest key, and -0 comes before 0. */
GPUOPT_INLINE order_key key_of(real value) {
  order_key bits;
  memcpy(&bits, &value, sizeof bits);
  const order_key key = bits ^ (KEY_SIGN | (0 - (bits >> (GPUOPT_BITS - 1))));
  return value == value ? key : ~(order_key)0;
}

GPUOPT_INLINE order_key bits_of_key(order_key key) { return key & KEY_SIGN ? key ^ KEY_SIGN : ~key; }

GPUOPT_INLINE real value_of_key(order_key key) {
  const order_key bits = bits_of_key(key);
  real value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

GPUOPT_INLINE const real *column_of(const gpuopt_columns *columns, int64_t column) {
  return (const real *)columns->values + column * columns->rows;
}

/* From the nearer end, so the result stays between the two. An infinite end counts only if it has weight. */
GPUOPT_INLINE double between(double low, double high, double fraction) {
  if (fraction == 0 || low == high) return low;
  const double gap = high - low;
  if (gap == INFINITY) return low * (1 - fraction) + high * fraction;
  return fraction < 0.5 ? low + gap * fraction : high - gap * (1 - fraction);
}

/* The product, rounded: if it were fused with a later subtraction, 0.1 * 10 would not be a whole number. */
GPUOPT_INLINE double rounded_product(double a, double b) {
  volatile double product = a * b;
  return product;
}

#endif
