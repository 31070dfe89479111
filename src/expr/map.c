/* Functions applied to arrays. */
#include "core/memory.h"
#include "expr/evaluate.h"
#include "expr/kernel.h"

#include <string.h>

/* Below this, the trip through the host costs too little to be worth compiling a kernel. */
#define GPU_MIN_POINTS 100000

/* Whether the program had better run on the GPU that holds `out`. */
static bool gpu_pays(const gpuopt_evaluation *evaluation, const gpuopt_array *model,
                     const gpuopt_array *out) {
  const gpuopt_program *program = evaluation->function.program;
  if (!program || out->device->backend->host_memory || model->n_global < GPU_MIN_POINTS) return false;
  size_t nbytes = (size_t)model->n_local * gpuopt_dtype_size(out->dtype) +
                  (size_t)program->data_count * sizeof *program->data;
  for (int k = 0; k < evaluation->input_count; k++) {
    const gpuopt_input *input = &evaluation->inputs[k];
    if (input->values.device != out->device)
      nbytes += (size_t)(input->period ? input->period : model->n_local) * sizeof(double);
  }
  return nbytes < gpuopt_memory_available(out->device) / 2 && gpuopt_kernel_support(out->device) == GPUOPT_OK;
}

/* Collective. */
static gpuopt_status choose_device(const gpuopt_evaluation *evaluation, const gpuopt_array *model,
                                   const char *exec, const gpuopt_array *out, gpuopt_device **device) {
  gpuopt_comm *comm = model->layout.comm;
  if (!exec) exec = "auto";
  gpuopt_status status =
      gpuopt_device_choose(comm, exec, (gpuopt_demand){.operation = evaluation->what}, device);
  if (status) return status;
  if (strcmp(exec, "auto") == 0 && gpuopt_comm_all(comm, gpu_pays(evaluation, model, out)))
    *device = out->device;
  if ((*device)->backend->host_memory) return GPUOPT_OK;
  status = evaluation->function.program
               ? gpuopt_kernel_support(*device)
               : gpuopt_fail(comm->ctx, GPUOPT_UNSUPPORTED,
                             "%s: exec is \"%s\", but a function that is not compiled runs on the CPU; leave "
                             "exec out",
                             evaluation->what, exec);
  return gpuopt_comm_agree(comm, status);
}

static gpuopt_status evaluate_own(const gpuopt_evaluation *evaluation, const gpuopt_array *target) {
  const gpuopt_place results = gpuopt_array_place(target, 0);
  if (!target->device->backend->host_memory)
    return gpuopt_evaluate_on_gpu(evaluation, target->n_local, results);
  const gpuopt_program *program = evaluation->function.program;
  const gpuopt_status status =
      program && gpuopt_kernel_checking() ? gpuopt_evaluate_check_kernel(program) : GPUOPT_OK;
  return status ? status : gpuopt_evaluate_on_host(evaluation, 0, target->n_local, results);
}

gpuopt_status gpuopt_array_evaluate(const gpuopt_evaluation *evaluation, const gpuopt_array *model,
                                    const char *exec, gpuopt_array *out) {
  /* Results wait where they are made, until all ranks have theirs. */
  gpuopt_array draft_model = *model, *draft;
  draft_model.dtype = out->dtype;
  gpuopt_status status = choose_device(evaluation, model, exec, out, &draft_model.device);
  if (status == GPUOPT_OK) status = gpuopt_array_allocate(&draft_model, evaluation->what, &draft);
  if (status != GPUOPT_OK) return status;
  gpuopt_array_retain(out); /* the function may release the caller's share */
  status = gpuopt_comm_agree(draft->layout.comm, evaluate_own(evaluation, draft));
  if (status == GPUOPT_OK) status = gpuopt_array_transfer(out, draft);
  gpuopt_array_release(draft);
  gpuopt_array_release(out);
  return status;
}

gpuopt_status gpuopt_array_map(gpuopt_function function, int count, const gpuopt_array *const *arrays,
                               const char *exec, gpuopt_array *out) {
  static const char what[] = "map: an argument";
  if (count < 1 || count > GPUOPT_MAX_INPUTS)
    return gpuopt_fail(out->object.ctx, GPUOPT_INVALID, "map: there are %d arrays; give 1 to %d", count,
                       GPUOPT_MAX_INPUTS);
  gpuopt_array joint, model, *arguments[GPUOPT_MAX_INPUTS] = {0};
  gpuopt_status status = gpuopt_array_joint_model(count, arrays, what, &joint);
  if (!joint.layout.owner) status = gpuopt_comm_agree(out->layout.comm, status);
  if (status == GPUOPT_OK)
    status = gpuopt_array_joint_model(2, (const gpuopt_array *[]){&joint, out}, "map: out", &model);
  gpuopt_evaluation evaluation = {"map", function, .input_count = count};
  for (int i = 0; i < count && status == GPUOPT_OK; i++) {
    /* Only the layout is made to fit, so the function sees every value unrounded. */
    model.dtype = arrays[i]->dtype;
    model.device = arrays[i]->device;
    status = gpuopt_array_conform(arrays[i], &model, what, &arguments[i]);
    if (status == GPUOPT_OK) evaluation.inputs[i].values = gpuopt_array_place(arguments[i], 0);
  }
  if (status == GPUOPT_OK) status = gpuopt_array_evaluate(&evaluation, &model, exec, out);
  for (int i = 0; i < count; i++) gpuopt_array_release(arguments[i]);
  return status;
}

gpuopt_status gpuopt_array_new_result(int count, const gpuopt_array *const *arrays, gpuopt_array **result) {
  *result = NULL;
  if (count < 1) return GPUOPT_INVALID; /* and no context to leave a message on */
  gpuopt_array model;
  gpuopt_status status = gpuopt_array_joint_model(count, arrays, "map: an argument", &model);
  if (status == GPUOPT_OK) status = gpuopt_array_allocate_zeros(&model, "map", result);
  for (int i = 0; i < count && status == GPUOPT_OK; i++) gpuopt_array_inherit_labels(*result, arrays[i]);
  return status;
}
