#include "support/mock_gpu.h"

#include "core/comm.h"
#include "cpu/queue.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct mock_block {
  struct mock_block *next;
  void *address;
  size_t nbytes;
} mock_block;

typedef struct mock_queue {
  gpuopt_queue view; /* first, and a copy of *cpu, for the kernels to find */
  gpuopt_queue *cpu;
  mock_block *blocks;
  size_t capacity, held;
  int64_t allocations, operations_left;
} mock_queue;

enum { NAN_BYTE = 0xFF };

static void require(bool condition, const char *mistake) {
  if (condition) return;
  fprintf(stderr, "mock GPU: %s\n", mistake);
  abort();
}

static bool owns(const mock_queue *mock, const void *address, size_t nbytes) {
  for (const mock_block *block = mock->blocks; block; block = block->next) {
    const size_t offset = (uintptr_t)address - (uintptr_t)block->address;
    if (offset <= block->nbytes && nbytes <= block->nbytes - offset) return true;
  }
  return false;
}

static void require_device(gpuopt_queue *queue, const void *address, size_t nbytes) {
  require(nbytes == 0 || owns((mock_queue *)queue, address, nbytes), "a range is not within a block");
}

static void require_host(gpuopt_queue *queue, const void *address) {
  require(!owns((mock_queue *)queue, address, 1), "a block was taken for host memory");
}

/* Counts an operation. False once the mock has failed. */
static bool operate(gpuopt_queue *queue) {
  mock_queue *mock = (mock_queue *)queue;
  if (mock->operations_left >= 0) mock->operations_left--;
  return mock->operations_left >= 0;
}

static int mock_count(const char **why) {
  (void)why;
  return 1;
}

static gpuopt_queue *mock_open(int index, int threads, const char **why) {
  mock_queue *mock = malloc(sizeof *mock);
  gpuopt_queue *cpu = gpuopt_cpu_backend.open(index, threads, why);
  require(mock && cpu, "out of memory");
  *mock = (mock_queue){.view = *cpu, .cpu = cpu, .capacity = MOCK_GPU_CAPACITY, .operations_left = INT64_MAX};
  return &mock->view;
}

static void mock_close(gpuopt_queue *queue) {
  mock_queue *mock = (mock_queue *)queue;
  require(!mock->blocks, "closed with blocks in use");
  gpuopt_cpu_backend.close(mock->cpu);
  free(mock);
}

static void mock_describe(gpuopt_queue *queue, gpuopt_device_info *info) {
  const mock_queue *mock = (mock_queue *)queue;
  snprintf(info->description, sizeof info->description, "mock GPU");
  info->memory_total = mock->capacity;
  info->memory_available = mock->capacity - mock->held;
}

static const gpuopt_kernels *mock_kernels(gpuopt_queue *queue, gpuopt_dtype dtype) {
  return gpuopt_cpu_backend.kernels(queue, dtype);
}

static void *mock_allocate(gpuopt_queue *queue, size_t nbytes) {
  mock_queue *mock = (mock_queue *)queue;
  if (!operate(queue) || nbytes > mock->capacity - mock->held) return NULL;
  mock_block *block = malloc(sizeof *block);
  void *address = gpuopt_cpu_backend.allocate(queue, nbytes);
  require(block && address, "out of memory");
  memset(address, NAN_BYTE, nbytes + GPUOPT_BLOCK_SLACK);
  *block = (mock_block){mock->blocks, address, nbytes};
  mock->blocks = block;
  mock->held += nbytes;
  mock->allocations++;
  return address;
}

static void mock_deallocate(gpuopt_queue *queue, void *address) {
  mock_queue *mock = (mock_queue *)queue;
  mock_block **link = &mock->blocks;
  while (*link && (*link)->address != address) link = &(*link)->next;
  mock_block *block = *link;
  require(block != NULL, "freed what is not a block");
  *link = block->next;
  mock->held -= block->nbytes;
  gpuopt_cpu_backend.deallocate(queue, address);
  free(block);
}

/* Writes to the mock's memory go on after a failure, because its kernels do, and may index by what is there.
 */

static void mock_zero(gpuopt_queue *queue, void *target, size_t nbytes) {
  require_device(queue, target, nbytes);
  operate(queue);
  gpuopt_cpu_backend.zero(queue, target, nbytes);
}

static void mock_copy(gpuopt_queue *queue, void *target, const void *source, size_t nbytes) {
  require_device(queue, target, nbytes);
  require_device(queue, source, nbytes);
  operate(queue);
  gpuopt_cpu_backend.copy(queue, target, source, nbytes);
}

static void mock_upload(gpuopt_queue *queue, void *target, const void *host, size_t nbytes) {
  require_device(queue, target, nbytes);
  require_host(queue, host);
  operate(queue);
  gpuopt_cpu_backend.copy(queue, target, host, nbytes);
}

static void mock_download(gpuopt_queue *queue, void *host, const void *source, size_t nbytes) {
  require_device(queue, source, nbytes);
  require_host(queue, host);
  gpuopt_cpu_backend.copy(queue, host, source, nbytes);
  if (!operate(queue) && nbytes > 0) memset(host, NAN_BYTE, nbytes);
}

static void mock_wait(gpuopt_queue *queue) { operate(queue); }

static const char *mock_failure(gpuopt_queue *queue) { return operate(queue) ? NULL : "an injected fault"; }

static uint64_t mock_identity(gpuopt_queue *queue) {
  (void)queue;
  return 1;
}

const gpuopt_backend mock_gpu = {
    .name = "cuda",
    .host_memory = false,
    .count = mock_count,
    .open = mock_open,
    .close = mock_close,
    .describe = mock_describe,
    .kernels = mock_kernels,
    .allocate = mock_allocate,
    .deallocate = mock_deallocate,
    .zero = mock_zero,
    .copy = mock_copy,
    .upload = mock_upload,
    .download = mock_download,
    .wait = mock_wait,
    .failure = mock_failure,
    .identity = mock_identity,
};

static gpuopt_queue *refuse_to_open(int index, int threads, const char **why) {
  (void)index, (void)threads;
  *why = "the mock is broken";
  return NULL;
}

gpuopt_backend mock_gpu_broken(void) {
  gpuopt_backend backend = mock_gpu;
  backend.open = refuse_to_open;
  return backend;
}

static int count_none(const char **why) {
  *why = "the mock is absent";
  return 0;
}

gpuopt_backend mock_gpu_absent(void) {
  gpuopt_backend backend = mock_gpu;
  backend.count = count_none;
  return backend;
}

gpuopt_device *mock_gpu_open(gpuopt_context *ctx) {
  gpuopt_device *device;
  const gpuopt_status status =
      gpuopt_device_choose(gpuopt_comm_self(ctx), "cuda", (gpuopt_demand){.operation = "mock"}, &device);
  require(status == GPUOPT_OK && device->backend->open == mock_open, "not installed on this context");
  return device;
}

void mock_gpu_set_capacity(gpuopt_device *device, size_t nbytes) {
  mock_queue *mock = (mock_queue *)device->queue;
  require(mock->held == 0, "resized while it holds blocks");
  device->available_at_open = mock->capacity = nbytes;
}

size_t mock_gpu_held(const gpuopt_device *device) { return ((const mock_queue *)device->queue)->held; }

int64_t mock_gpu_allocations(const gpuopt_device *device) {
  return ((const mock_queue *)device->queue)->allocations;
}

void mock_gpu_fail_after(gpuopt_device *device, int64_t operations) {
  ((mock_queue *)device->queue)->operations_left = operations;
}

bool mock_gpu_has_failed(const gpuopt_device *device) {
  return ((const mock_queue *)device->queue)->operations_left < 0;
}
