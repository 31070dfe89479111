/* A host with a CUDA runtime, a buffer and a stream of its own. */
#include <gpuopt/gpuopt.h>
#include <gpuopt/lua.h>

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define EXPECT(condition) expect(condition, #condition, __LINE__)

enum { COUNT = 100003, SKIPPED = 77 };

static gpuopt_context *ctx;

static void expect(bool holds, const char *condition, int line) {
  if (holds) return;
  fprintf(stderr, "cuda_host.c:%d: %s does not hold: %s\n", line, condition, gpuopt_context_message(ctx));
  exit(EXIT_FAILURE);
}

static void fill_late(void *values) {
  nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
  for (int i = 0; i < COUNT; i++) ((float *)values)[i] = (float)i;
}

/* The input arrives late, so work on any other stream would see zeros. The first round compiles the map. */
static void work_on(cudaStream_t stream, float *pinned, float *device) {
  gpuopt_array *array;
  struct lua_State *L;
  EXPECT(gpuopt_context_new(&(gpuopt_context_options){.exec = "cuda", .cuda_stream = (const void *)&stream},
                            &ctx) == GPUOPT_OK);
  float plain[1];
  EXPECT(gpuopt_array_wrap(ctx, &(gpuopt_buffer){plain, GPUOPT_F32, 1, {1}, .device = "cuda"}, &array) ==
         GPUOPT_INVALID);
  EXPECT(gpuopt_array_wrap(ctx, &(gpuopt_buffer){device, GPUOPT_F32, 1, {COUNT}, .device = "cuda"}, &array) ==
         GPUOPT_OK);
  EXPECT(gpuopt_lua_new(ctx, &L) == GPUOPT_OK && gpuopt_lua_set_array(L, "a", array) == GPUOPT_OK);
  EXPECT(gpuopt_lua_run_string(L, "gpuopt = require 'gpuopt'; function f(v) return 2 * v + 1 end") ==
         GPUOPT_OK);
  for (int round = 0; round < 2; round++) {
    EXPECT(cudaMemset(device, 0, COUNT * sizeof *device) == cudaSuccess &&
           cudaDeviceSynchronize() == cudaSuccess);
    EXPECT(cudaLaunchHostFunc(stream, fill_late, pinned) == cudaSuccess);
    EXPECT(cudaMemcpyAsync(device, pinned, COUNT * sizeof *device, cudaMemcpyDefault, stream) == cudaSuccess);
    EXPECT(gpuopt_lua_run_string(L, "gpuopt.map(f, a, {out = a, compile = 'require'})") == GPUOPT_OK);
    EXPECT(cudaMemcpyAsync(pinned, device, COUNT * sizeof *device, cudaMemcpyDefault, stream) == cudaSuccess);
    EXPECT(cudaStreamSynchronize(stream) == cudaSuccess);
    for (int i = 0; i < COUNT; i++) EXPECT(pinned[i] == (float)(2 * i + 1));
  }
  /* A bar in tension, whose multigrid is a graph where the stream can record one. */
  EXPECT(gpuopt_lua_run_string(
             L, "local grid = gpuopt.grid {cells = {64, 32}}\n"
                "local bar = gpuopt.topopt.problem {grid = grid, material = {nu = 0},\n"
                "  supports = {{where = {x = 0}}}, loads = {{where = {x = 64}, force = {1, 0}}}}\n"
                "assert(math.abs(bar:solve(grid:field(1)):compliance() - 2) < 1e-4)") == GPUOPT_OK);
  gpuopt_lua_close(L);
  gpuopt_array_release(array);
  gpuopt_context_release(ctx);
}

int main(void) {
  cudaStream_t stream;
  float *pinned, *device;
  if (cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) != cudaSuccess) return SKIPPED;
  EXPECT(cudaMallocHost((void **)&pinned, COUNT * sizeof *pinned) == cudaSuccess);
  EXPECT(cudaMalloc((void **)&device, COUNT * sizeof *device) == cudaSuccess);
  work_on(stream, pinned, device);
  work_on(NULL, pinned, device);
  EXPECT(cudaStreamDestroy(stream) == cudaSuccess && cudaFree(device) == cudaSuccess &&
         cudaFreeHost(pinned) == cudaSuccess);
  return EXIT_SUCCESS;
}
