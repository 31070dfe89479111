/* The CUDA backend: one stream a device, on the runtime API. */
#include "common/array_kernels.h"
#include "common/peer.h"
#include "cuda/jit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const gpuopt_kernels gpuopt_kernels_cuda_f32, gpuopt_kernels_cuda_f64;
extern const struct gpuopt_recorder gpuopt_cuda_recorder;

static const char *explain(cudaError_t error) {
  int driver = 0;
  switch (error) {
  case cudaSuccess:
  case cudaErrorNoDevice: return "no NVIDIA GPU is visible";
  case cudaErrorInsufficientDriver:
    return gpuopt_cuda_tolerate(cudaDriverGetVersion(&driver)) && driver > 0
               ? "the NVIDIA driver is older than the CUDA toolkit of this build"
               : "no NVIDIA driver is installed";
  case cudaErrorNoKernelImageForDevice:
  case cudaErrorInvalidDeviceFunction:
  case cudaErrorUnsupportedPtxVersion:
    return "this build has no kernels for the GPU (add its architecture to CMAKE_CUDA_ARCHITECTURES)";
  default: return cudaGetErrorString(error);
  }
}

static int cuda_count(const char **why) {
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (gpuopt_cuda_tolerate(error) && count > 0) return count;
  *why = explain(error);
  return 0;
}

static void cuda_wait(gpuopt_queue *queue) {
  if (gpuopt_cuda_enter(queue)) gpuopt_cuda_check(queue, cudaStreamSynchronize(queue->stream));
}

static void cuda_close(gpuopt_queue *queue) {
  if (gpuopt_cuda_tolerate(cudaSetDevice(queue->index))) {
    if (queue->own_stream) gpuopt_cuda_tolerate(cudaStreamSynchronize(queue->stream));
    gpuopt_cuda_unload_kernels(queue);
    if (queue->pinned) gpuopt_cuda_tolerate(cudaHostUnregister(queue->pinned));
    if (queue->total) gpuopt_cuda_tolerate(cudaFreeHost(queue->total));
    if (queue->partials) gpuopt_cuda_tolerate(cudaFree(queue->partials));
    if (queue->own_stream) gpuopt_cuda_tolerate(cudaStreamDestroy(queue->own_stream));
  }
  free(queue);
}

static bool acquire_resources(gpuopt_queue *queue) {
  const size_t terms = 4 * sizeof(double);
  /* With unified addressing, the device reaches mapped host memory through the host's own pointer. */
  return gpuopt_cuda_enter(queue) &&
         gpuopt_cuda_check(queue, cudaGetDeviceProperties(&queue->properties, queue->index)) &&
         gpuopt_cuda_check(queue, cudaStreamCreateWithFlags(&queue->own_stream, cudaStreamNonBlocking)) &&
         gpuopt_cuda_check(queue, cudaMalloc((void **)&queue->partials, terms * GPUOPT_CUDA_MAX_PARTIALS)) &&
         gpuopt_cuda_check(queue, cudaHostAlloc((void **)&queue->total, terms, cudaHostAllocMapped));
}

static gpuopt_queue *cuda_open(int index, int threads, const char **why) {
  (void)threads;
  gpuopt_queue *queue = calloc(1, sizeof *queue);
  if (!queue) {
    *why = "the host is out of memory";
    return NULL;
  }
  queue->index = index;
  (void)cudaGetLastError(); /* one that the host program left is not ours */
  if (acquire_resources(queue)) {
    queue->stream = queue->own_stream;
    queue->multiprocessors = queue->properties.multiProcessorCount;
    /* Only a launch shows whether the build has code that this GPU and driver can run. */
    gpuopt_kernels_cuda_f64.array->fill(queue, 1, queue->partials, 0);
    cuda_wait(queue);
  }
  if (gpuopt_cuda_tolerate(queue->failure)) return queue;
  *why = explain(queue->failure);
  cuda_close(queue);
  return NULL;
}

static void cuda_describe(gpuopt_queue *queue, gpuopt_device_info *info) {
  const struct cudaDeviceProp *properties = &queue->properties;
  snprintf(info->description, sizeof info->description, "%.96s (sm_%d%d)", properties->name,
           properties->major, properties->minor);
  info->memory_total = properties->totalGlobalMem;
  info->memory_available = 0;
  if (gpuopt_cuda_enter(queue))
    gpuopt_cuda_check(queue, cudaMemGetInfo(&info->memory_available, &info->memory_total));
}

static const gpuopt_kernels *cuda_kernels(gpuopt_queue *queue, gpuopt_dtype dtype) {
  (void)queue;
  return dtype == GPUOPT_F32 ? &gpuopt_kernels_cuda_f32 : &gpuopt_kernels_cuda_f64;
}

static void *cuda_allocate(gpuopt_queue *queue, size_t nbytes) {
  if (!gpuopt_cuda_enter(queue)) return NULL;
  void *block = NULL;
  const cudaError_t error = cudaMalloc(&block, nbytes + GPUOPT_BLOCK_SLACK);
  if (error != cudaErrorMemoryAllocation) gpuopt_cuda_check(queue, error);
  return gpuopt_cuda_tolerate(error) ? block : NULL;
}

/* cudaFree waits for the work that may still use the block. A failed queue frees too, if the driver lets it.
 */
static void cuda_deallocate(gpuopt_queue *queue, void *block) {
  cudaError_t error = cudaSetDevice(queue->index);
  if (error == cudaSuccess) error = cudaFree(block);
  if (!gpuopt_cuda_tolerate(error)) gpuopt_cuda_check(queue, error);
}

static void cuda_zero(gpuopt_queue *queue, void *target, size_t nbytes) {
  if (nbytes > 0 && gpuopt_cuda_enter(queue))
    gpuopt_cuda_check(queue, cudaMemsetAsync(target, 0, nbytes, queue->stream));
}

static void enqueue_copy(gpuopt_queue *queue, void *target, const void *source, size_t nbytes,
                         enum cudaMemcpyKind kind) {
  if (nbytes > 0 && gpuopt_cuda_enter(queue))
    gpuopt_cuda_check(queue, cudaMemcpyAsync(target, source, nbytes, kind, queue->stream));
}

static void cuda_copy(gpuopt_queue *queue, void *target, const void *source, size_t nbytes) {
  enqueue_copy(queue, target, source, nbytes, cudaMemcpyDeviceToDevice);
}

static void cuda_upload(gpuopt_queue *queue, void *target, const void *host, size_t nbytes) {
  enqueue_copy(queue, target, host, nbytes, cudaMemcpyHostToDevice);
  cuda_wait(queue);
}

static void cuda_download(gpuopt_queue *queue, void *host, const void *source, size_t nbytes) {
  enqueue_copy(queue, host, source, nbytes, cudaMemcpyDeviceToHost);
  cuda_wait(queue);
}

static const char *cuda_failure(gpuopt_queue *queue) {
  return queue->failure == cudaSuccess ? NULL : cudaGetErrorString(queue->failure);
}

static uint64_t cuda_identity(gpuopt_queue *queue) {
  uint64_t halves[2];
  memcpy(halves, &queue->properties.uuid, sizeof halves);
  return halves[0] ^ halves[1];
}

static void cuda_pin(gpuopt_queue *queue, void *host, size_t nbytes) {
  if (gpuopt_cuda_enter(queue) &&
      gpuopt_cuda_tolerate(cudaHostRegister(host, nbytes, cudaHostRegisterPortable)))
    queue->pinned = host;
}

static int cuda_current(void) {
  int index = 0;
  gpuopt_cuda_tolerate(cudaGetDevice(&index));
  return index;
}

/* A launch fails on the stream of another GPU. */
static bool cuda_adopt(gpuopt_queue *queue, const void *stream) {
  queue->stream = *(const cudaStream_t *)stream;
  gpuopt_kernels_cuda_f64.array->fill(queue, 1, queue->partials, 0);
  return queue->failure == cudaSuccess;
}

static bool cuda_reaches(gpuopt_queue *queue, const void *address) {
  struct cudaPointerAttributes found;
  return gpuopt_cuda_tolerate(cudaPointerGetAttributes(&found, address)) && found.devicePointer == address &&
         (found.type != cudaMemoryTypeDevice || found.device == queue->index);
}

_Static_assert(sizeof(cudaIpcMemHandle_t) == sizeof(gpuopt_peer_handle), "a handle holds CUDA's");

static bool cuda_share(gpuopt_queue *queue, void *block, gpuopt_peer_handle *handle) {
  cudaIpcMemHandle_t shared;
  if (!gpuopt_cuda_enter(queue) || !gpuopt_cuda_tolerate(cudaIpcGetMemHandle(&shared, block))) return false;
  memcpy(handle, &shared, sizeof shared);
  return true;
}

static void *cuda_map(gpuopt_queue *queue, const gpuopt_peer_handle *handle) {
  cudaIpcMemHandle_t shared;
  memcpy(&shared, handle, sizeof shared);
  void *block = NULL;
  if (!gpuopt_cuda_enter(queue)) return NULL;
  const cudaError_t error = cudaIpcOpenMemHandle(&block, shared, cudaIpcMemLazyEnablePeerAccess);
  return gpuopt_cuda_tolerate(error) ? block : NULL;
}

static void cuda_unmap(gpuopt_queue *queue, void *block) {
  if (gpuopt_cuda_tolerate(cudaSetDevice(queue->index))) gpuopt_cuda_tolerate(cudaIpcCloseMemHandle(block));
}

static const gpuopt_peer_backend cuda_peer = {.share = cuda_share, .map = cuda_map, .unmap = cuda_unmap};

const gpuopt_backend gpuopt_cuda_backend = {
    .name = "cuda",
    .host_memory = false,
    .count = cuda_count,
    .open = cuda_open,
    .close = cuda_close,
    .describe = cuda_describe,
    .kernels = cuda_kernels,
    .allocate = cuda_allocate,
    .deallocate = cuda_deallocate,
    .zero = cuda_zero,
    .copy = cuda_copy,
    .upload = cuda_upload,
    .download = cuda_download,
    .wait = cuda_wait,
    .failure = cuda_failure,
    .identity = cuda_identity,
    .pin = cuda_pin,
    .current = cuda_current,
    .adopt = cuda_adopt,
    .reaches = cuda_reaches,
    .jit = &gpuopt_cuda_jit,
    .peer = &cuda_peer,
    .recorder = &gpuopt_cuda_recorder,
};
