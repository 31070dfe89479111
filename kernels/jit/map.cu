/* A program of MAP_INPUTS inputs and one output, at each of many points. */
#include "jit/map_data.h"

static __device__ __forceinline__ double input_at(const gpuopt_map_input input, long long i) {
  if (input.period) i = (input.first + i) / input.stride % input.period;
  return input.single ? ((const float *)input.values)[i] : ((const double *)input.values)[i];
}

extern "C" __global__ void __launch_bounds__(MAP_THREADS) gpuopt_map(const gpuopt_map_data map) {
  /* After a failure the results are dropped, so later blocks need not spend their steps too. */
  if (*(const volatile int *)map.outcome) return;
  const long long threads = (long long)gridDim.x * blockDim.x;
  for (long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x; i < map.count; i += threads) {
    double inputs[MAP_INPUTS], result = 0;
#pragma unroll
    for (int k = 0; k < MAP_INPUTS; k++) inputs[k] = input_at(map.inputs[k], i);
    const int outcome = program_run(inputs, 1, map.data, &result);
    if (outcome) {
      atomicMax(map.outcome, outcome);
      return;
    }
    if (map.single)
      ((float *)map.results)[i] = (float)result;
    else
      ((double *)map.results)[i] = result;
  }
}
