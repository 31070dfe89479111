#include "common/real.h"

struct gpuopt_multivariate_kernels {
  int placeholder;
};
GPUOPT_TABLE struct gpuopt_multivariate_kernels GPUOPT_VARIANT(gpuopt_multivariate_table) = {0};
