/* What every call on many points needs: checked points, a device, and workers. */
#ifndef GPUOPT_COPULA_BATCH_H
#define GPUOPT_COPULA_BATCH_H

#include "copula/model.h"

/* Refuses all but a plain n x `dimension` array (with 0, of any dimension that a model can have) of numbers
 * from 0 to 1, and a clip_eps out of range. Gives a share of the points, or of their copy in f64. */
gpuopt_status gpuopt_points_check(const char *what, const gpuopt_array *points, int dimension,
                                  double clip_eps, gpuopt_array **checked);

/* Does the whole job on `device`, and leaves nothing allocated if it fails. */
typedef gpuopt_status gpuopt_attempt(void *user, gpuopt_device *device);

/* Chooses a device for work that takes `seconds` on one core and `nbytes` of a GPU's memory, and runs
 * `attempt` there. Under "auto", points (which may be NULL) that lie on a GPU stay there, and otherwise the
 * CPU takes over, with a warning, from a GPU that fails or is too small. */
gpuopt_status gpuopt_batch_place(gpuopt_context *ctx, const char *what, const char *exec,
                                 const gpuopt_array *points, double seconds, size_t nbytes,
                                 gpuopt_attempt *attempt, void *user);

/* Workers for loops of up to `count` lanes that take `seconds` on one core, each with `slots` of scratch. The
 * caller frees crew->scratch with gpuopt_block_free. */
gpuopt_status gpuopt_crew_hire(gpuopt_device *device, int64_t count, double seconds, int64_t slots,
                               gpuopt_crew *crew);

#endif
