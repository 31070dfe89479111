/* Marks for functions that the host and every backend share. */
#ifndef GPUOPT_KERNELS_INLINE_H
#define GPUOPT_KERNELS_INLINE_H

#ifdef __CUDACC__
#define GPUOPT_INLINE static __host__ __device__ __forceinline__
#define GPUOPT_SHARED static __host__ __device__ __noinline__
#else
#define GPUOPT_INLINE static inline __attribute__((always_inline))
#define GPUOPT_SHARED static __attribute__((noinline)) /* a long function that several kernels call */
#endif

#if defined(__CUDA_ARCH__)
#define GPUOPT_UNROLL _Pragma("unroll")
#define GPUOPT_KEEP_LOOP _Pragma("unroll 1")
#elif defined(__CUDACC__) || defined(__SANITIZE_ADDRESS__)
#define GPUOPT_UNROLL
#define GPUOPT_KEEP_LOOP
#else
#define GPUOPT_UNROLL _Pragma("GCC unroll 32")
#define GPUOPT_KEEP_LOOP _Pragma("GCC unroll 1")
#endif

#endif
