/* From a caller's options to what the kernels read. Nothing here communicates. */
#ifndef GPUOPT_DE_SETTINGS_H
#define GPUOPT_DE_SETTINGS_H

#include "common/evolution_kernels.h"
#include "core/context.h"

#include <gpuopt/de.h>

/* These two check the options, fill in those left to the engine, and make the settings but for their
 * `limits`. The second deals with the budget, the islands and the population. */
gpuopt_status gpuopt_de_settle_problem(gpuopt_context *ctx, gpuopt_de_options *options,
                                       de_settings *settings);
gpuopt_status gpuopt_de_settle_sizes(gpuopt_context *ctx, gpuopt_de_options *options, de_settings *settings);
/* DE_LIMIT_ROWS rows of the method's stride, zeroed. */
void gpuopt_de_fill_limits(const gpuopt_de_options *options, int stride, double *limits);

#endif
