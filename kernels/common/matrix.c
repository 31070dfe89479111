#include "common/real.h"

struct gpuopt_matrix_kernels {
  int placeholder;
};
GPUOPT_TABLE struct gpuopt_matrix_kernels GPUOPT_VARIANT(gpuopt_matrix_table) = {0};
