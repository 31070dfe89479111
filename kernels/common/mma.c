#include "common/real.h"
struct gpuopt_mma_kernels { int unused; };
GPUOPT_TABLE struct gpuopt_mma_kernels GPUOPT_VARIANT(gpuopt_mma_table) = {0};
