/* What all kinds of model have: a policy, names, and the figures of a fit. */
#include "copula/model.h"

#include <math.h>
#include <stdio.h>

static void destroy_model(void *object) {
  gpuopt_copula *model = object;
  if (model->destroy) model->destroy(model);
  gpuopt_array_release(model->names);
}

gpuopt_status gpuopt_model_new(gpuopt_context *ctx, const char *what, gpuopt_copula_kind kind, int dimension,
                               const char *exec, size_t nbytes, gpuopt_copula **model) {
  *model = NULL;
  if (dimension < 1 || dimension > GPUOPT_COPULA_MAX_DIMENSION)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the dimension is %d; it must be from 1 to %d", what,
                       dimension, GPUOPT_COPULA_MAX_DIMENSION);
  gpuopt_device *device;
  const gpuopt_status status =
      gpuopt_device_choose(gpuopt_comm_self(ctx), exec, (gpuopt_demand){.operation = what}, &device);
  if (status != GPUOPT_OK) return status;
  gpuopt_copula *made = gpuopt_object_new(ctx, nbytes, destroy_model);
  if (!made) return GPUOPT_MEMORY;
  made->kind = kind;
  made->dimension = dimension;
  made->figures = (gpuopt_fit_figures){0, NAN, NAN, NAN, NAN};
  snprintf(made->exec, sizeof made->exec, "%s", exec ? exec : "");
  *model = made;
  return GPUOPT_OK;
}

gpuopt_status gpuopt_model_deliver(gpuopt_status status, gpuopt_copula **model) {
  if (status == GPUOPT_OK) return status;
  gpuopt_copula_release(*model);
  *model = NULL;
  return status;
}

void gpuopt_model_set_fit(gpuopt_copula *model, int64_t observations, double loglik, double log_prior) {
  const double bic = model->parameter_count * log((double)observations) - 2 * loglik;
  model->figures = (gpuopt_fit_figures){observations, loglik, 2 * (model->parameter_count - loglik), bic,
                                        bic - 2 * log_prior};
}

void gpuopt_copula_release(gpuopt_copula *model) { gpuopt_object_release(model); }

gpuopt_copula_kind gpuopt_copula_kind_of(const gpuopt_copula *model) { return model->kind; }
int gpuopt_copula_dimension(const gpuopt_copula *model) { return model->dimension; }
int gpuopt_copula_parameter_count(const gpuopt_copula *model) { return model->parameter_count; }
gpuopt_fit_figures gpuopt_copula_figures(const gpuopt_copula *model) { return model->figures; }

const char *const *gpuopt_copula_names(const gpuopt_copula *model) {
  return model->names ? gpuopt_array_labels(model->names, 1) : NULL;
}

gpuopt_status gpuopt_copula_set_names(gpuopt_copula *model, const char *const *names) {
  const int64_t shape[2] = {0, model->dimension};
  gpuopt_status status = GPUOPT_OK;
  if (names && !model->names)
    status = gpuopt_array_new(model->object.ctx, 2, shape, GPUOPT_F64, "cpu", &model->names);
  return status == GPUOPT_OK && model->names ? gpuopt_array_set_labels(model->names, 1, names) : status;
}
