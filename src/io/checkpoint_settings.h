/* A checkpoint's settings as the file has them: lines of "name = value". Nothing here communicates. */
#ifndef GPUOPT_IO_CHECKPOINT_SETTINGS_H
#define GPUOPT_IO_CHECKPOINT_SETTINGS_H

#include <gpuopt/checkpoint.h>

/* Refuses settings that such lines cannot hold. */
gpuopt_status gpuopt_settings_check(gpuopt_context *ctx, const gpuopt_checkpoint *checkpoint);
/* For gpuopt_host_free, or NULL for GPUOPT_MEMORY. */
char *gpuopt_settings_join(gpuopt_context *ctx, const gpuopt_checkpoint *checkpoint);
/* GPUOPT_INVALID, naming the first difference, unless `lines` holds the same settings. */
gpuopt_status gpuopt_settings_compare(gpuopt_context *ctx, const gpuopt_checkpoint *checkpoint,
                                      const char *lines);

#endif
