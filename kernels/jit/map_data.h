/* What the host passes to the kernel of map.cu. */
#ifndef GPUOPT_KERNELS_JIT_MAP_DATA_H
#define GPUOPT_KERNELS_JIT_MAP_DATA_H

#define GPUOPT_MAX_INPUTS 32

/* Point i has values[i] or, if there is a period, values[(first + i) / stride % period]. */
typedef struct gpuopt_map_input {
  const void *values;
  long long single; /* they are f32 */
  long long first, stride, period;
} gpuopt_map_input;

typedef struct gpuopt_map_data {
  gpuopt_map_input inputs[GPUOPT_MAX_INPUTS];
  void *results;
  long long single, count;
  const long long *data; /* the program's */
  int *outcome;          /* 0 at first; the gpuopt_outcome of some point that did not return */
} gpuopt_map_data;

#endif
