/* Marks for functions that the host and every backend share. */
#ifndef GPUOPT_KERNELS_INLINE_H
#define GPUOPT_KERNELS_INLINE_H

#ifdef __CUDACC__
#define GPUOPT_INLINE static __host__ __device__ __forceinline__
#else
#define GPUOPT_INLINE static inline __attribute__((always_inline))
#endif

#if defined(__CUDA_ARCH__)
#define GPUOPT_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define GPUOPT_UNROLL
#else
#define GPUOPT_UNROLL _Pragma("GCC unroll 32")
#endif

#endif
