#include "common/real.h"

struct gpuopt_order_kernels {
  int placeholder;
};
GPUOPT_TABLE struct gpuopt_order_kernels GPUOPT_VARIANT(gpuopt_order_table) = {0};
