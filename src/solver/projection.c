/* The smooth Heaviside projection. It works entry by entry, so its derivative is diagonal. */
#include "solver/shaping.h"

static gpuopt_status check(const char *call, gpuopt_projection projection, gpuopt_comm *comm) {
  const double record[2] = {projection.beta, projection.threshold + 0.0}; /* -0 is 0 */
  if (!gpuopt_comm_same(comm, record, sizeof record))
    return gpuopt_fail(comm->ctx, GPUOPT_INVALID,
                       "%s: the ranks differ in beta or threshold; give all the same", call);
  if (!(projection.beta >= GPUOPT_MIN_BETA && projection.beta <= GPUOPT_MAX_BETA))
    return gpuopt_fail(comm->ctx, GPUOPT_INVALID, "%s: beta is %g; use %g to %g", call, projection.beta,
                       GPUOPT_MIN_BETA, GPUOPT_MAX_BETA);
  if (!(projection.threshold >= 0 && projection.threshold <= 1))
    return gpuopt_fail(comm->ctx, GPUOPT_INVALID, "%s: threshold is %g; use 0 to 1", call,
                       projection.threshold);
  return GPUOPT_OK;
}

static gpuopt_status run(const char *call, gpuopt_projection projection, const gpuopt_array *gradient,
                         const gpuopt_array *x, gpuopt_array *out) {
  gpuopt_device *device = out->device;
  gpuopt_shaping_inputs inputs = {0};
  gpuopt_status status = check(call, projection, out->layout.comm);
  if (!status) status = gpuopt_shaping_inputs_take(call, gradient, x, out, &inputs);
  if (!status) {
    device->kernels[out->dtype]->shaping->project(
        device->queue, out->n_local, projection.beta, projection.threshold,
        gradient ? inputs.gradient->data : NULL, inputs.x->data, out->data);
    status = gpuopt_comm_agree(out->layout.comm, gpuopt_device_status(device));
  }
  gpuopt_shaping_inputs_release(&inputs);
  return status;
}

gpuopt_status gpuopt_projection_apply(gpuopt_projection projection, const gpuopt_array *x,
                                      gpuopt_array *out) {
  return run("projection:apply", projection, NULL, x, out);
}

gpuopt_status gpuopt_projection_transpose(gpuopt_projection projection, const gpuopt_array *gradient,
                                          const gpuopt_array *x, gpuopt_array *out) {
  return run("projection:transpose", projection, gradient, x, out);
}
