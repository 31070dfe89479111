/* A run that ends its iteration on a request to stop needs the work of its callbacks, so none of that is
 * cancelled. */
#ifndef GPUOPT_CORE_DEFERRAL_H
#define GPUOPT_CORE_DEFERRAL_H

#include <gpuopt/core.h>

/* Between a call with true and one with false, gpuopt_is_cancelled is false. Such pairs nest. */
void gpuopt_defer_cancelling(gpuopt_context *ctx, bool defer);
/* Whether such a pair is open. A run inside one goes on to its end too. */
bool gpuopt_is_deferring(const gpuopt_context *ctx);

#endif
