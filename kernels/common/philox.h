/* Philox4x32-10: Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (SC 2011).
 *
 * Random bits are a function of a key and a counter, so any thread or rank can draw any part of a stream.
 * This header includes no other, since NVRTC has none.
 */
#ifndef GPUOPT_KERNELS_PHILOX_H
#define GPUOPT_KERNELS_PHILOX_H

#ifdef __CUDACC__
#define GPUOPT_PHILOX_INLINE static __device__ __forceinline__
#define GPUOPT_PHILOX_UNROLL _Pragma("unroll")
#else
#define GPUOPT_PHILOX_INLINE static inline __attribute__((always_inline))
#define GPUOPT_PHILOX_UNROLL _Pragma("GCC unroll 10")
#endif

/* 128 bits: the paper's words 0 and 1 are the lower and upper half of `low`, and 2 and 3 those of `high`. */
typedef struct gpuopt_philox_bits {
  unsigned long long low, high;
} gpuopt_philox_bits;

/* The counter is `position` (words 0 and 1) and `stream` (words 2 and 3). */
GPUOPT_PHILOX_INLINE gpuopt_philox_bits gpuopt_philox(unsigned long long key, unsigned long long position,
                                                      unsigned long long stream) {
  unsigned key0 = (unsigned)key, key1 = (unsigned)(key >> 32);
  unsigned word0 = (unsigned)position, word1 = (unsigned)(position >> 32);
  unsigned word2 = (unsigned)stream, word3 = (unsigned)(stream >> 32);
  GPUOPT_PHILOX_UNROLL
  for (int round = 0; round < 10; round++) {
    const unsigned long long product0 = 0xD2511F53ULL * word0, product2 = 0xCD9E8D57ULL * word2;
    word0 = (unsigned)(product2 >> 32) ^ word1 ^ key0;
    word1 = (unsigned)product2;
    word2 = (unsigned)(product0 >> 32) ^ word3 ^ key1;
    word3 = (unsigned)product0;
    key0 += 0x9E3779B9U;
    key1 += 0xBB67AE85U;
  }
  const gpuopt_philox_bits bits = {(unsigned long long)word1 << 32 | word0,
                                   (unsigned long long)word3 << 32 | word2};
  return bits;
}

/* Uniform on [0, 1), from the leading bits: the f32 number is the f64 one rounded down. */
GPUOPT_PHILOX_INLINE double gpuopt_uniform_f64(unsigned long long bits) {
  return (double)(long long)(bits >> 11) * (1.0 / 9007199254740992.0);
}

GPUOPT_PHILOX_INLINE float gpuopt_uniform_f32(unsigned long long bits) {
  return (float)(int)(bits >> 40) * (1.0F / 16777216.0F);
}

#endif
