#include "common/real.h"
struct gpuopt_stress_kernels { int unused; };
GPUOPT_TABLE struct gpuopt_stress_kernels GPUOPT_VARIANT(gpuopt_stress_table) = {0};
