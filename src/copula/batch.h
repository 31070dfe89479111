/* What every call on many points needs: checked points, a device, and workers. */
#ifndef GPUOPT_COPULA_BATCH_H
#define GPUOPT_COPULA_BATCH_H

#include "copula/model.h"

/* Refuses all but a plain n x `dimension` array (with 0, of any dimension that a model can have) of numbers
 * from 0 to 1, and a clip_eps out of range. Gives a share of the points, or of their copy in f64. */
gpuopt_status gpuopt_points_check(const char *what, const gpuopt_array *points, int dimension,
                                  double clip_eps, gpuopt_array **checked);
/* Finds a column whose name in `given` stands at another place in `wanted`. Either list may be NULL. It tries
 * as many differing names as a model can have. */
bool gpuopt_find_misplaced_name(int64_t count, const char *const *given, const char *const *wanted,
                                int64_t *column, int64_t *other);
/* Columns count by position. Refuses points of the model's dimension whose names show another order. */
gpuopt_status gpuopt_points_check_names(const char *what, const gpuopt_copula *model,
                                        const gpuopt_array *points);

/* gpuopt_device_attempt, for work that takes `seconds` on one core and `nbytes` of a GPU's memory. `points`
 * may be NULL. */
gpuopt_status gpuopt_batch_place(gpuopt_context *ctx, const char *what, const char *exec,
                                 const gpuopt_array *points, double seconds, size_t nbytes,
                                 gpuopt_attempt *attempt, void *user);

/* Workers for loops of up to `count` lanes that take `seconds` on one core, each with `slots` of scratch. The
 * caller frees crew->scratch with gpuopt_block_free. */
gpuopt_status gpuopt_crew_hire(gpuopt_device *device, int64_t count, double seconds, int64_t slots,
                               gpuopt_crew *crew);

/* Gives a chunk, whose count is set, the device's copy of a plan and a crew for it. gpuopt_chunk_end follows,
 * also after a failure. */
gpuopt_status gpuopt_chunk_begin(gpuopt_device *device, const gpuopt_plan *plan, gpuopt_chunk *chunk);
void gpuopt_chunk_end(gpuopt_device *device, const gpuopt_chunk *chunk);

#endif
