/* The loops of common/real.h as CUDA launches, and the pieces that hand-tiled kernels share with them. */
#ifndef GPUOPT_KERNELS_CUDA_LOOPS_H
#define GPUOPT_KERNELS_CUDA_LOOPS_H

#include "common/real.h"
#include "cuda/queue.h"

#include <algorithm>

constexpr int block_threads = 256;

static inline int64_t divide_up(int64_t count, int64_t size) { return (count + size - 1) / size; }

/* Each block gets `nbytes` of shared memory, which it finds by dynamic_shared. */
template <typename... Parameters, typename... Arguments>
static void launch_sharing(gpuopt_queue *queue, void (*kernel)(Parameters...), int64_t blocks, dim3 threads,
                           size_t nbytes, const Arguments &...arguments) {
  constexpr size_t granted = 40 << 10; /* unasked, beside what a kernel declares */
  if (blocks <= 0 || !gpuopt_cuda_enter(queue)) return;
  if (nbytes > granted)
    gpuopt_cuda_check(queue, cudaFuncSetAttribute((const void *)kernel,
                                                  cudaFuncAttributeMaxDynamicSharedMemorySize, (int)nbytes));
  kernel<<<(unsigned)blocks, threads, nbytes, queue->stream>>>(arguments...);
  gpuopt_cuda_check(queue, cudaGetLastError());
}

template <typename... Parameters, typename... Arguments>
static void launch(gpuopt_queue *queue, void (*kernel)(Parameters...), int64_t blocks, dim3 threads,
                   const Arguments &...arguments) {
  launch_sharing(queue, kernel, blocks, threads, 0, arguments...);
}

template <typename T> static __device__ __forceinline__ T *dynamic_shared() {
  extern __shared__ double2 shared_block[];
  return (T *)shared_block;
}

/* Joins the terms of a block's threads in a fixed order, into results[blockIdx.x]. */
static __device__ __forceinline__ void join_block(gpuopt_terms terms, gpuopt_terms *results) {
  __shared__ gpuopt_terms warps[32];
  const int thread = threadIdx.x + blockDim.x * threadIdx.y, threads = blockDim.x * blockDim.y;
  for (int step = 16; step > 0; step /= 2)
    terms = gpuopt_terms_join(terms, gpuopt_terms_of(__shfl_down_sync(~0U, terms.first, step),
                                                     __shfl_down_sync(~0U, terms.second, step),
                                                     __shfl_down_sync(~0U, terms.third, step),
                                                     __shfl_down_sync(~0U, terms.largest, step)));
  if (thread % 32 == 0) warps[thread / 32] = terms;
  __syncthreads();
  if (thread != 0) return;
  for (int warp = 1; warp < threads / 32; warp++) terms = gpuopt_terms_join(terms, warps[warp]);
  results[blockIdx.x] = terms;
}

template <typename Terms> static __global__ void join_kernel(const Terms *partials, int count, Terms *total) {
  Terms terms = gpuopt_terms_sum(0);
  for (int i = threadIdx.x; i < count; i += blockDim.x) terms = gpuopt_terms_join(terms, partials[i]);
  join_block(terms, total);
}

static inline gpuopt_terms *partials_of(gpuopt_queue *queue) { return (gpuopt_terms *)queue->partials; }

/* Joins the partial results of the last launch's blocks, and waits. */
static inline gpuopt_terms finish_reduction(gpuopt_queue *queue, int64_t blocks) {
  gpuopt_terms *total = (gpuopt_terms *)queue->total;
  launch(queue, join_kernel<gpuopt_terms>, 1, block_threads, partials_of(queue), (int)blocks, total);
  if (!gpuopt_cuda_check(queue, cudaStreamSynchronize(queue->stream)))
    return gpuopt_terms_of(NAN, NAN, NAN, NAN);
  return *total;
}

static __device__ __forceinline__ int64_t first_index() {
  return (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
}
static __device__ __forceinline__ int64_t index_step() { return (int64_t)gridDim.x * blockDim.x; }

/* base + offset in two instructions. The compiler would fold the offset into a 64-bit index, in five. */
template <typename T> static __device__ __forceinline__ T *displaced(T *base, unsigned offset) {
  asm("mad.wide.u32 %0, %1, %2, %0;" : "+l"(base) : "r"(offset), "n"(sizeof(T)));
  __builtin_assume(__isGlobal(base));
  return base;
}

/* A box of indices, cut into planes that a whole number of blocks covers. */
struct index_box {
  int begin[3];
  unsigned width, area, blocks_per_plane;
  int64_t blocks;

  index_box(const int from[3], const int to[3])
      : begin{from[0], from[1], from[2]}, width(to[0] - from[0]), area(width * (to[1] - from[1])),
        blocks_per_plane((unsigned)divide_up(area, block_threads)),
        blocks((int64_t)blocks_per_plane * (to[2] - from[2])) {}

  /* This thread's point in a block, or false past the plane's end. */
  __device__ bool locate(unsigned block, int &i, int &j, int &k) const {
    const unsigned plane = block / blocks_per_plane;
    const unsigned at = (block - plane * blocks_per_plane) * block_threads + threadIdx.x, row = at / width;
    i = begin[0] + (int)(at - row * width), j = begin[1] + (int)row, k = begin[2] + (int)plane;
    return at < area;
  }
};

#define GPUOPT_DEFINE_LOOP(name, args_type, at)                                                              \
  static __global__ void name##_kernel(int64_t count, const __grid_constant__ args_type args) {              \
    for (int64_t i = first_index(); i < count; i += index_step()) at(&args, i);                              \
  }                                                                                                          \
  static void name(gpuopt_queue *queue, int64_t count, const args_type args) {                               \
    const int64_t blocks = std::min<int64_t>(divide_up(count, block_threads), 64 * queue->multiprocessors);  \
    launch(queue, name##_kernel, blocks, block_threads, count, args);                                        \
  }

#define GPUOPT_DEFINE_ROWS(name, args_type, at)                                                              \
  static __global__ void __launch_bounds__(128)                                                              \
      name##_kernel(int64_t count, const __grid_constant__ args_type args) {                                 \
    if (first_index() < count) at(&args, first_index());                                                     \
  }                                                                                                          \
  static void name(gpuopt_queue *queue, int64_t count, const args_type args) {                               \
    launch(queue, name##_kernel, divide_up(count, 128), 128, count, args);                                   \
  }

#define GPUOPT_DEFINE_BOX(name, args_type, at)                                                               \
  static __global__ void name##_kernel(index_box box, const __grid_constant__ args_type args) {              \
    int i, j, k;                                                                                             \
    if (box.locate(blockIdx.x, i, j, k)) at(&args, i, j, k);                                                 \
  }                                                                                                          \
  static void name(gpuopt_queue *queue, const int begin[3], const int end[3], const args_type args) {        \
    const index_box box(begin, end);                                                                         \
    launch(queue, name##_kernel, box.blocks, block_threads, box, args);                                      \
  }

#define GPUOPT_DEFINE_BOX_SUM(name, args_type, at)                                                           \
  static __global__ void name##_kernel(index_box box, const __grid_constant__ args_type args,                \
                                       gpuopt_terms *partials) {                                             \
    double sum = 0;                                                                                          \
    for (int64_t block = blockIdx.x; block < box.blocks; block += gridDim.x) {                               \
      int i, j, k;                                                                                           \
      if (box.locate((unsigned)block, i, j, k)) sum += at(&args, i, j, k);                                   \
    }                                                                                                        \
    join_block(gpuopt_terms_sum(sum), partials);                                                             \
  }                                                                                                          \
  static double name(gpuopt_queue *queue, const int begin[3], const int end[3], const args_type args) {      \
    const index_box box(begin, end);                                                                         \
    const int64_t blocks = std::min<int64_t>(box.blocks, 24L * queue->multiprocessors);                      \
    launch(queue, name##_kernel, blocks, block_threads, box, args, partials_of(queue));                      \
    return finish_reduction(queue, blocks).first;                                                            \
  }

/* With GPUOPT_FOR_LAYOUTS: a loop for each instance of the template name_at. */
#define DEFINE_FOR_LAYOUT(dimension, components, DEFINE_LOOP, name, args_type)                               \
  DEFINE_LOOP(name##_##dimension##_##components, args_type, (name##_at<dimension, components>))

#define GPUOPT_DEFINE_REDUCTION(name, args_type, at, sums)                                                   \
  static __global__ void name##_kernel(int64_t count, const __grid_constant__ args_type args,                \
                                       gpuopt_terms *partials) {                                             \
    gpuopt_terms terms = gpuopt_terms_sum(0);                                                                \
    _Pragma("unroll 4") for (int64_t i = first_index(); i < count; i += index_step()) terms =                \
        gpuopt_terms_join(terms, at(&args, i));                                                              \
    join_block(terms, partials);                                                                             \
  }                                                                                                          \
  static gpuopt_terms name(gpuopt_queue *queue, int64_t count, const args_type args) {                       \
    const int64_t blocks = std::min<int64_t>(divide_up(count, block_threads), 16 * queue->multiprocessors);  \
    launch(queue, name##_kernel, blocks, block_threads, count, args, partials_of(queue));                    \
    return finish_reduction(queue, blocks);                                                                  \
  }

#endif
