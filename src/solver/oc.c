/* Optimality criteria: x_new = clip(x sqrt(-df / (lambda dg))), with the multiplier that meets the linearised
 * constraint.
 *
 * In t = 1 / sqrt(lambda) the constraint is piecewise linear and rising, so Newton's method finds it in a few
 * passes over the design where bisection takes forty.
 */
#include "common/solver_kernels.h"
#include "core/array.h"
#include "core/memory.h"

#include <gpuopt/solver.h>

#include <float.h>
#include <math.h>

struct gpuopt_oc {
  gpuopt_object object;
  gpuopt_oc_options options;
  gpuopt_array model; /* without data; it holds a share of its grid */
};

gpuopt_oc_options gpuopt_oc_defaults(void) {
  return (gpuopt_oc_options){.lower = 0, .upper = 1, .move = 0.2};
}

static void destroy(void *object) { gpuopt_object_release(((gpuopt_oc *)object)->model.layout.owner); }

gpuopt_status gpuopt_oc_new(const gpuopt_array *x, const gpuopt_oc_options *options, gpuopt_oc **oc) {
  gpuopt_context *ctx = x->object.ctx;
  const gpuopt_oc_options chosen = options ? *options : gpuopt_oc_defaults();
  *oc = NULL;
  if (!(chosen.lower >= 0 && chosen.lower < chosen.upper && isfinite(chosen.upper)))
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "oc: the bounds are [%g, %g]; they must be finite, with 0 <= lower < upper",
                       chosen.lower, chosen.upper);
  if (!(chosen.move > 0 && chosen.move <= 1))
    return gpuopt_fail(ctx, GPUOPT_INVALID, "oc: move is %g; it must be above 0 and at most 1", chosen.move);
  gpuopt_oc *made = gpuopt_object_new(ctx, sizeof *made, destroy);
  if (made) {
    made->options = chosen;
    made->model = *x;
    made->model.data = made->model.block = NULL;
    gpuopt_object_retain(x->layout.owner);
  }
  const gpuopt_status status = gpuopt_comm_agree(x->layout.comm, made ? GPUOPT_OK : GPUOPT_MEMORY);
  if (status) gpuopt_object_release(made);
  *oc = status ? NULL : made;
  return status;
}

void gpuopt_oc_release(gpuopt_oc *oc) { gpuopt_object_release(oc); }

typedef struct step {
  const gpuopt_array *x;
  const gpuopt_design_kernels *kernels;
  gpuopt_oc_data data;
} step;

static gpuopt_status survey(const step *self, gpuopt_oc_survey *result) {
  static const char *const refusals[] = {
      "dg has a negative entry, but OC needs a constraint that grows with every variable",
      "x has an entry outside the bounds",
      "x, df or dg has an entry that is NaN or infinite",
  };
  const gpuopt_array *x = self->x;
  const gpuopt_oc_survey mine = self->kernels->oc_survey(x->device->queue, &self->data);
  double values[4] = {mine.least, mine.most, mine.scale, mine.refused};
  const gpuopt_status status = gpuopt_comm_combine(x->layout.comm, x->device, values, 3, 1);
  if (status) return status;
  *result = (gpuopt_oc_survey){values[0], values[1], values[2], values[3]};
  if (result->refused > 0)
    return gpuopt_fail(x->object.ctx, GPUOPT_INVALID, "oc:step: %s", refusals[(int)result->refused - 1]);
  if (!isfinite(result->scale))
    return gpuopt_fail(x->object.ctx, GPUOPT_NUMERICAL,
                       "oc:step: df / dg overflows; scale the objective down");
  return GPUOPT_OK;
}

/* Finds the t at which the constraint changes by `wanted`, or the end that comes nearest. */
static gpuopt_status find_multiplier(const step *self, double wanted, double *t) {
  const gpuopt_array *x = self->x;
  const bool single = x->dtype == GPUOPT_F32;
  const double largest = single ? FLT_MAX : DBL_MAX, precision = single ? FLT_EPSILON : 1e-13;
  gpuopt_oc_survey range;
  gpuopt_status status = survey(self, &range);
  if (status) return status;
  *t = wanted <= range.least ? 0 : largest;
  if (wanted <= range.least || wanted >= range.most) return GPUOPT_OK;
  double low = 0, high = largest;
  *t = fmin((range.most - range.least) / range.scale, largest);
  for (int pass = 0; pass < 200 && high - low > precision * high; pass++) {
    double measured[2];
    self->kernels->oc_measure(x->device->queue, &self->data, *t, measured);
    if ((status = gpuopt_comm_combine(x->layout.comm, x->device, measured, 2, 0))) return status;
    const double excess = measured[0] - wanted, newton = *t - excess / measured[1];
    if (excess == 0 || fabs(newton - *t) <= precision * *t) break;
    *(excess > 0 ? &high : &low) = *t;
    const double middle = low == 0          ? high / 16
                          : high == largest ? fmin(16 * low, high)
                                            : sqrt(low) * sqrt(high);
    *t = newton > low && newton < high && pass % 8 != 7 ? newton : middle;
  }
  return GPUOPT_OK;
}

static gpuopt_status update(const gpuopt_oc *oc, gpuopt_array *x, const void *df, double g, const void *dg,
                            double *change) {
  const gpuopt_oc_options *options = &oc->options;
  void *pull = gpuopt_block_borrow(x->device, x->n_local * gpuopt_dtype_size(x->dtype));
  const double move = options->move * (options->upper - options->lower);
  const step self = {x,
                     x->device->kernels[x->dtype]->design,
                     {x->n_local, options->lower, options->upper, move, x->data, pull, df, dg}};
  double t = 0;
  gpuopt_status status = gpuopt_comm_agree(x->layout.comm, pull ? GPUOPT_OK : GPUOPT_MEMORY);
  if (!status) status = find_multiplier(&self, -g, &t);
  if (!status) {
    *change = fmax(0, self.kernels->oc_move(x->device->queue, &self.data, t));
    status = gpuopt_comm_combine(x->layout.comm, x->device, change, 0, 1);
  }
  gpuopt_block_free(x->device, pull);
  return status;
}

gpuopt_status gpuopt_oc_step(gpuopt_oc *oc, gpuopt_array *x, const gpuopt_array *df, double g,
                             const gpuopt_array *dg, double *change) {
  gpuopt_array *objective = NULL, *constraint = NULL;
  if (!isfinite(g))
    return gpuopt_fail(oc->object.ctx, GPUOPT_INVALID, "oc:step: g is %g; it must be finite", g);
  gpuopt_status status = gpuopt_array_check_like(x, &oc->model, "oc:step: x");
  if (!status) status = gpuopt_array_conform(df, x, "oc:step: df", &objective);
  if (!status) status = gpuopt_array_conform(dg, x, "oc:step: dg", &constraint);
  if (!status) status = update(oc, x, objective->data, g, constraint->data, change);
  gpuopt_array_release(objective);
  gpuopt_array_release(constraint);
  return status;
}
