/* Ranks meet again after a user's function, which may itself make collective calls. One that failed part of
 * the way has left out some of those, and its next message would be taken for one of them. So they meet on a
 * communicator of its own. */
#ifndef GPUOPT_CORE_REJOIN_H
#define GPUOPT_CORE_REJOIN_H

#include <gpuopt/core.h>

/* Collective. False on a rank that has `failed` if another waits in a collective call instead of coming. That
 * one waits for ever, so the context must not communicate again, and later calls are false at once. */
bool gpuopt_rejoin(gpuopt_context *ctx, bool failed);

#endif
