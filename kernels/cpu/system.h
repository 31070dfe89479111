/* What Linux says about the machine and this process's part of it.
 *
 * `root` is put before "/proc" and "/sys", and is "" except in tests. A figure that cannot be read sets no
 * limit.
 */
#ifndef GPUOPT_KERNELS_CPU_SYSTEM_H
#define GPUOPT_KERNELS_CPU_SYSTEM_H

#include <stddef.h>

typedef struct gpuopt_system_memory {
  size_t total, available;
} gpuopt_system_memory;

/* The machine's memory, within the limits of every control group (version 1 or 2) around the process. */
gpuopt_system_memory gpuopt_system_read_memory(const char *root);
/* What RLIMIT_AS leaves this process, or SIZE_MAX. */
size_t gpuopt_system_address_space(void);
/* The cores' worth of time that the control groups allow, or infinity. */
double gpuopt_system_cpu_quota(const char *root);
void gpuopt_system_cpu_model(const char *root, char *model, size_t size);

#endif
