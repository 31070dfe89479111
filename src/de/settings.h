/* From a caller's options to what the kernels read. Nothing here communicates. */
#ifndef GPUOPT_DE_SETTINGS_H
#define GPUOPT_DE_SETTINGS_H

#include "common/evolution_kernels.h"
#include "core/context.h"

#include <gpuopt/de.h>

/* Checks the options, fills in those left to the engine, and makes the settings but for their `limits`. */
gpuopt_status gpuopt_de_settle_options(gpuopt_context *ctx, gpuopt_de_options *options,
                                       de_settings *settings);
/* DE_LIMIT_ROWS rows of the method's stride, zeroed. */
void gpuopt_de_fill_limits(const gpuopt_de_options *options, int stride, double *limits);

#endif
