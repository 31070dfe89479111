/* The method of moving asymptotes. Each function is divided by the 1-norm of its gradient, so that no step
 * depends on units. */
#include "core/array_internal.h"
#include "solver/mma_dual.h"

#include <math.h>
#include <stdio.h>

/* No step changes a scaled function by this much, so a value beyond it leads to the same step. */
#define OUT_OF_REACH 16.0

struct gpuopt_mma {
  gpuopt_object object;
  gpuopt_array *asymptotes, *lowers, *uppers;
  gpuopt_mma_data data; /* the part that all steps share */
};

gpuopt_mma_options gpuopt_mma_defaults(void) {
  return (gpuopt_mma_options){.upper.number = 1, .move = 0.2, .constraints = 1};
}

static void destroy(void *object) {
  gpuopt_mma *mma = object;
  gpuopt_array_release(mma->asymptotes);
  gpuopt_array_release(mma->lowers);
  gpuopt_array_release(mma->uppers);
}

static gpuopt_status check_options(const gpuopt_array *x, const gpuopt_mma_options *options) {
  gpuopt_context *ctx = x->object.ctx;
  if (x->n_global == 0) return gpuopt_fail(ctx, GPUOPT_INVALID, "mma: x is empty; it needs a variable");
  if (!(options->move > 0 && options->move <= 1))
    return gpuopt_fail(ctx, GPUOPT_INVALID, "mma: move is %g; it must be above 0 and at most 1",
                       options->move);
  if (options->constraints < 0 || options->constraints > GPUOPT_MMA_MAX_CONSTRAINTS)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "mma: constraints is %d; it must be from 0 to %d",
                       options->constraints, GPUOPT_MMA_MAX_CONSTRAINTS);
  return GPUOPT_OK;
}

static gpuopt_status copy_bound(const gpuopt_array *bound, const gpuopt_array *x, const char *what,
                                gpuopt_array **copy) {
  if (!bound) return GPUOPT_OK;
  gpuopt_array *fitted;
  gpuopt_status status = gpuopt_array_conform(bound, x, what, &fitted);
  if (!status) status = gpuopt_array_copy(fitted, copy);
  gpuopt_array_release(fitted);
  return status;
}

static gpuopt_status set_up(gpuopt_mma *mma, const gpuopt_array *x, const gpuopt_mma_options *options) {
  gpuopt_status status = gpuopt_array_allocate_zeros(x, "mma", &mma->asymptotes);
  if (!status) status = copy_bound(options->lower.array, x, "mma: lower", &mma->lowers);
  if (!status) status = copy_bound(options->upper.array, x, "mma: upper", &mma->uppers);
  if (status) return status;
  mma->data = (gpuopt_mma_data){.count = x->n_local,
                                .functions = options->constraints + 1,
                                .lower = options->lower.number,
                                .upper = options->upper.number,
                                .move = options->move,
                                .lowers = mma->lowers ? mma->lowers->data : NULL,
                                .uppers = mma->uppers ? mma->uppers->data : NULL,
                                .x = mma->asymptotes->data, /* until a step brings its own */
                                .asymptotes = mma->asymptotes->data,
                                .multipliers = {1}};
  double counts[2];
  x->device->kernels[x->dtype]->mma->check_bounds(x->device->queue, &mma->data, counts);
  if ((status = gpuopt_comm_combine(x->layout.comm, x->device, counts, 2, 0))) return status;
  if (counts[0] > 0)
    return gpuopt_fail(x->object.ctx, GPUOPT_INVALID,
                       "mma: %.0f of the variables have bad bounds; both must be finite in %s, with lower "
                       "<= upper",
                       counts[0], gpuopt_dtype_name(x->dtype));
  if (counts[1] == 0)
    return gpuopt_fail(x->object.ctx, GPUOPT_INVALID,
                       "mma: lower equals upper for every variable; leave some room to move");
  return GPUOPT_OK;
}

gpuopt_status gpuopt_mma_new(const gpuopt_array *x, const gpuopt_mma_options *options, gpuopt_mma **mma) {
  const gpuopt_mma_options chosen = options ? *options : gpuopt_mma_defaults();
  gpuopt_mma *made = gpuopt_object_new(x->object.ctx, sizeof *made, destroy);
  gpuopt_status status = gpuopt_comm_agree(x->layout.comm, made ? check_options(x, &chosen) : GPUOPT_MEMORY);
  const double shared[2] = {chosen.constraints, chosen.move};
  if (!status && !gpuopt_comm_same(x->layout.comm, shared, sizeof shared))
    status = gpuopt_fail(x->object.ctx, GPUOPT_INVALID,
                         "mma: constraints or move differs between ranks; give all the same");
  if (!status) status = set_up(made, x, &chosen);
  if (status) gpuopt_object_release(made);
  *mma = status ? NULL : made;
  return status;
}

void gpuopt_mma_release(gpuopt_mma *mma) { gpuopt_object_release(mma); }

gpuopt_array *gpuopt_mma_asymptotes(const gpuopt_mma *mma) { return mma->asymptotes; }

typedef struct label {
  char text[32];
} label;

static label name_gradient(int function) {
  label name = {"mma:step: df"};
  if (function > 0) snprintf(name.text, sizeof name.text, "mma:step: dg[%d]", function);
  return name;
}

/* Gives the factor that brings a gradient's mean size to 1, or 0 if it vanishes. */
static gpuopt_status find_scale(const gpuopt_array *x, const gpuopt_mma_data *data, int function,
                                double *scale) {
  gpuopt_context *ctx = x->object.ctx;
  double found[2];
  x->device->kernels[x->dtype]->mma->survey(x->device->queue, data, function, found);
  const gpuopt_status status = gpuopt_comm_combine(x->layout.comm, x->device, found, 1, 1);
  if (status) return status;
  if (found[1] == GPUOPT_MMA_BAD_X)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "mma:step: x has an entry that is outside the bounds, or NaN");
  if (found[1] == GPUOPT_MMA_BAD_ASYMPTOTE)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "mma:step: asymptotes has an entry that no step left; give those of an optimizer");
  if (found[1] == GPUOPT_MMA_BAD_GRADIENT)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s has an entry that is NaN or infinite",
                       name_gradient(function).text);
  if (!isfinite(found[0]))
    return gpuopt_fail(ctx, GPUOPT_NUMERICAL, "%s overflows when summed; scale the function down",
                       name_gradient(function).text);
  *scale = (double)x->n_global / found[0];
  if (!isfinite(*scale)) *scale = 0;
  return GPUOPT_OK;
}

static gpuopt_status check_values(const gpuopt_mma *mma, int count, const double *g) {
  gpuopt_context *ctx = mma->object.ctx;
  if (count != mma->data.functions - 1)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "mma:step: g has %d entries, but the optimizer was made with constraints = %d", count,
                       mma->data.functions - 1);
  for (int i = 0; i < count; i++)
    if (!isfinite(g[i]))
      return gpuopt_fail(ctx, GPUOPT_INVALID, "mma:step: g[%d] is %g; it must be finite", i + 1, g[i]);
  return GPUOPT_OK;
}

static gpuopt_status update(const gpuopt_array *x, gpuopt_mma_data *data, const double *g, double *change) {
  double scaled[GPUOPT_MMA_MAX_CONSTRAINTS] = {0};
  for (int i = 1; i < data->functions; i++) {
    /* A constraint without a gradient has no say, since no step changes it. */
    const double value = data->scales[i] > 0 ? g[i - 1] * (data->scales[i] / (double)x->n_global) : -INFINITY;
    scaled[i - 1] = fmin(fmax(value, -OUT_OF_REACH), OUT_OF_REACH);
  }
  if (!gpuopt_comm_same(x->layout.comm, scaled, sizeof scaled))
    return gpuopt_fail(x->object.ctx, GPUOPT_INVALID, "mma:step: g differs between ranks; give all the same");
  const gpuopt_status status = gpuopt_mma_solve_dual(x, scaled, data);
  if (status) return status;
  *change = fmax(0, x->device->kernels[x->dtype]->mma->move(x->device->queue, data));
  return gpuopt_comm_combine(x->layout.comm, x->device, change, 0, 1);
}

gpuopt_status gpuopt_mma_step(gpuopt_mma *mma, gpuopt_array *x, const gpuopt_array *df, int count,
                              const double *g, const gpuopt_array *const *dg, double *change) {
  gpuopt_array *gradients[GPUOPT_MMA_MAX_FUNCTIONS] = {NULL};
  gpuopt_mma_data data = mma->data;
  data.x = x->data;
  gpuopt_status status = gpuopt_array_check_like(x, mma->asymptotes, "mma:step: x");
  if (!status) status = check_values(mma, count, g);
  status = gpuopt_comm_agree(mma->asymptotes->layout.comm, status);
  for (int i = 0; !status && i <= count; i++) {
    status = gpuopt_array_conform(i == 0 ? df : dg[i - 1], x, name_gradient(i).text, &gradients[i]);
    if (status) break;
    data.gradients[i] = gradients[i]->data;
    status = find_scale(x, &data, i, &data.scales[i]);
  }
  if (!status) status = update(x, &data, g, change);
  for (int i = 0; i < data.functions; i++) gpuopt_array_release(gradients[i]);
  return status;
}
