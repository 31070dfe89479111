/* Loads and launches machine code. The driver's functions come through the runtime, so that the library is
 * not linked to a driver and starts without one. The two number their errors alike. */
#include "cuda/jit.h"

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* As they were in CUDA 11.8. */
typedef struct driver {
  CUresult (*load)(CUmodule *module, const void *image);
  CUresult (*unload)(CUmodule module);
  CUresult (*get_function)(CUfunction *function, CUmodule module, const char *name);
  CUresult (*get_attribute)(int *value, CUfunction_attribute attribute, CUfunction function);
  CUresult (*set_attribute)(CUfunction function, CUfunction_attribute attribute, int value);
  CUresult (*launch)(CUfunction function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                     unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned shared_nbytes,
                     CUstream stream, void **arguments, void **extra);
  CUresult (*launch_cooperative)(CUfunction function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                                 unsigned threads_x, unsigned threads_y, unsigned threads_z,
                                 unsigned shared_nbytes, CUstream stream, void **arguments);
} driver;

struct gpuopt_kernel {
  gpuopt_kernel *next;
  gpuopt_digest key;
  driver api;
  CUmodule module;
  CUfunction function;
  size_t shared_nbytes; /* the most dynamic shared memory that it has been allowed */
};

static bool bind(const char *name, void *function) {
  void *address = NULL;
#if CUDART_VERSION >= 13000
  const cudaError_t error = cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault, NULL);
#elif CUDART_VERSION >= 12000
  const cudaError_t error = cudaGetDriverEntryPoint(name, &address, cudaEnableDefault, NULL);
#else
  const cudaError_t error = cudaGetDriverEntryPoint(name, &address, cudaEnableDefault);
#endif
  memcpy(function, &address, sizeof address);
  return gpuopt_cuda_tolerate(error) && address;
}

static bool bind_driver(driver *api) {
  return bind("cuModuleLoadData", &api->load) && bind("cuModuleUnload", &api->unload) &&
         bind("cuModuleGetFunction", &api->get_function) && bind("cuFuncGetAttribute", &api->get_attribute) &&
         bind("cuFuncSetAttribute", &api->set_attribute) && bind("cuLaunchKernel", &api->launch) &&
         bind("cuLaunchCooperativeKernel", &api->launch_cooperative);
}

static int cuda_architecture(gpuopt_queue *queue) {
  return 10 * queue->properties.major + queue->properties.minor;
}

static gpuopt_launch_limits cuda_limits(gpuopt_queue *queue) {
  return (gpuopt_launch_limits){queue->multiprocessors, queue->properties.sharedMemPerBlockOptin};
}

static void discard(gpuopt_kernel *kernel) {
  if (kernel->module) kernel->api.unload(kernel->module);
  free(kernel);
}

/* A launch reserves local memory for every thread that the GPU can hold, and would fail the queue. */
static gpuopt_status check_local_memory(gpuopt_queue *queue, const gpuopt_kernel *kernel,
                                        gpuopt_jit_text *why) {
  int each = 0;
  size_t reserved = 0, available = 0, total = 0;
  if (kernel->api.get_attribute(&each, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, kernel->function) !=
          CUDA_SUCCESS ||
      !gpuopt_cuda_tolerate(cudaDeviceGetLimit(&reserved, cudaLimitStackSize)) || (size_t)each <= reserved ||
      !gpuopt_cuda_tolerate(cudaMemGetInfo(&available, &total)))
    return GPUOPT_OK;
  const size_t threads =
      (size_t)queue->multiprocessors * (size_t)queue->properties.maxThreadsPerMultiProcessor;
  const size_t needed = ((size_t)each - reserved) * threads;
  if (needed <= available) return GPUOPT_OK;
  snprintf(why->text, sizeof why->text,
           "its local tables need %zu bytes, but %zu are available; use smaller tables, or the CPU", needed,
           available);
  return GPUOPT_MEMORY;
}

static gpuopt_status refuse(cudaError_t error, gpuopt_jit_text *why) {
  snprintf(why->text, sizeof why->text, "%s", cudaGetErrorString(error));
  return error == cudaErrorMemoryAllocation ? GPUOPT_MEMORY : GPUOPT_UNSUPPORTED;
}

static gpuopt_status load_into(gpuopt_queue *queue, gpuopt_kernel *kernel, const void *image,
                               const char *entry, gpuopt_jit_text *why) {
  if (!gpuopt_cuda_enter(queue)) return refuse(queue->failure, why);
  if (!bind_driver(&kernel->api)) return refuse(cudaErrorInsufficientDriver, why);
  CUmodule module = NULL;
  CUresult result = kernel->api.load(&module, image);
  if (result != CUDA_SUCCESS) return refuse((cudaError_t)result, why);
  kernel->module = module;
  result = kernel->api.get_function(&kernel->function, module, entry);
  return result == CUDA_SUCCESS ? check_local_memory(queue, kernel, why) : refuse((cudaError_t)result, why);
}

static gpuopt_status cuda_load(gpuopt_queue *queue, const gpuopt_digest *key, const void *image,
                               const char *entry, gpuopt_jit_text *why) {
  gpuopt_kernel *kernel = calloc(1, sizeof *kernel);
  if (!kernel) return refuse(cudaErrorMemoryAllocation, why);
  const gpuopt_status status = load_into(queue, kernel, image, entry, why);
  if (status != GPUOPT_OK) {
    discard(kernel);
    return status;
  }
  kernel->key = *key;
  kernel->next = queue->kernels;
  queue->kernels = kernel;
  return GPUOPT_OK;
}

static gpuopt_kernel *cuda_find(gpuopt_queue *queue, const gpuopt_digest *key) {
  gpuopt_kernel *kernel = queue->kernels;
  while (kernel && memcmp(&kernel->key, key, sizeof *key) != 0) kernel = kernel->next;
  return kernel;
}

static void cuda_launch(gpuopt_queue *queue, gpuopt_kernel *kernel, gpuopt_launch launch,
                        const void *argument) {
  if (launch.blocks == 0 || !gpuopt_cuda_enter(queue)) return;
  const driver *api = &kernel->api;
  if (launch.shared_nbytes > kernel->shared_nbytes) {
    const CUresult raised = api->set_attribute(
        kernel->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)launch.shared_nbytes);
    if (!gpuopt_cuda_check(queue, (cudaError_t)raised)) return;
    kernel->shared_nbytes = launch.shared_nbytes;
  }
  void *arguments[] = {(void *)argument};
  const unsigned blocks = launch.blocks, threads = launch.threads, shared = launch.shared_nbytes;
  const CUresult result = launch.cooperative
                              ? api->launch_cooperative(kernel->function, blocks, 1, 1, threads, 1, 1, shared,
                                                        queue->stream, arguments)
                              : api->launch(kernel->function, blocks, 1, 1, threads, 1, 1, shared,
                                            queue->stream, arguments, NULL);
  gpuopt_cuda_check(queue, (cudaError_t)result);
}

void gpuopt_cuda_unload_kernels(gpuopt_queue *queue) {
  while (queue->kernels) {
    gpuopt_kernel *kernel = queue->kernels;
    queue->kernels = kernel->next;
    discard(kernel);
  }
}

const gpuopt_jit_backend gpuopt_cuda_jit = {
    .identify = gpuopt_nvrtc_identify,
    .compile = gpuopt_nvrtc_compile,
    .architecture = cuda_architecture,
    .limits = cuda_limits,
    .load = cuda_load,
    .find = cuda_find,
    .launch = cuda_launch,
};
