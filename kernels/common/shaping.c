#include "common/real.h"
struct gpuopt_shaping_kernels { int unused; };
GPUOPT_TABLE struct gpuopt_shaping_kernels GPUOPT_VARIANT(gpuopt_shaping_table) = {0};
