#include "solver/shaping.h"

#include "common/solver_kernels.h"

#include <stdio.h>

/* As for a solve: there is room for rounding and finite differences. */
#define MAX_DENSITY 1.01

static gpuopt_status conform(const char *call, const char *name, const gpuopt_array *array,
                             const gpuopt_array *model, gpuopt_array **result) {
  char what[64];
  snprintf(what, sizeof what, "%s: %s", call, name);
  return gpuopt_array_conform(array, model, what, result);
}

gpuopt_status gpuopt_shaping_inputs_take(const char *call, const gpuopt_array *gradient,
                                         const gpuopt_array *x, const gpuopt_array *model,
                                         gpuopt_shaping_inputs *inputs) {
  *inputs = (gpuopt_shaping_inputs){0};
  gpuopt_status status = gradient ? conform(call, "g", gradient, model, &inputs->gradient) : GPUOPT_OK;
  if (!status) status = conform(call, "x", x, model, &inputs->x);
  if (status) return status;
  gpuopt_device *device = model->device;
  double invalid = device->kernels[model->dtype]->design->count_invalid(device->queue, model->n_local,
                                                                        inputs->x->data, MAX_DENSITY);
  status = gpuopt_comm_combine(model->layout.comm, device, &invalid, 1, 0);
  if (status || invalid == 0) return status;
  return gpuopt_fail(device->ctx, GPUOPT_INVALID,
                     "%s: x is NaN or outside [0, 1] in %.0f of its entries; it must hold densities%s", call,
                     invalid, gradient ? ", and comes after the gradient" : "");
}

void gpuopt_shaping_inputs_release(const gpuopt_shaping_inputs *inputs) {
  gpuopt_array_release(inputs->gradient);
  gpuopt_array_release(inputs->x);
}
