/* The CUDA source of a kernel. */
#ifndef GPUOPT_EXPR_KERNEL_SOURCE_H
#define GPUOPT_EXPR_KERNEL_SOURCE_H

#include "expr/kernel.h"

/* What a source may include. */
extern const gpuopt_embedded_file gpuopt_jit_headers[];

/* Host memory for the caller to free, or NULL with a message for GPUOPT_MEMORY. */
char *gpuopt_kernel_source_text(gpuopt_context *ctx, const gpuopt_kernel_source *source);
/* Stands for the text and the entry within one process, and is much quicker to get than the text. */
gpuopt_digest gpuopt_kernel_source_digest(const gpuopt_kernel_source *source);

#endif
