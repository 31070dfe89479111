#include "common/real.h"

struct gpuopt_fit_kernels {
  int placeholder;
};
GPUOPT_TABLE struct gpuopt_fit_kernels GPUOPT_VARIANT(gpuopt_fit_table) = {0};
