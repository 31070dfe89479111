#include "common/real.h"

struct gpuopt_vine_kernels {
  int placeholder;
};
GPUOPT_TABLE struct gpuopt_vine_kernels GPUOPT_VARIANT(gpuopt_vine_table) = {0};
