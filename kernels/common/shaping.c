/* Projection, mirror symmetry and the layers of the overhang filter. */
#include "common/shaping_kernels.h"
#include "loops.h"

typedef struct projection_args {
  real steepness, threshold, scale; /* the steepness is twice beta */
  const real *gradient, *x;
  real *out;
} projection_args;

/* tanh(b t) + tanh(b (x - t)) is a multiple of expm1(-2 b x) / (1 + exp(-2 b (x - t))). The sum cancels near
 * 0, and could round to a negative density; the product cannot. */
GPUOPT_INLINE void step_at(const projection_args *args, int64_t i) {
  const real x = args->x[i], past = args->steepness * (x - args->threshold);
  const real decay = GPUOPT_MATH(exp)(-GPUOPT_MATH(fabs)(past));
  const real y =
      args->scale * GPUOPT_MATH(expm1)(-args->steepness * x) * (past < 0 ? decay : 1) / (1 + decay);
  args->out[i] = x == 1 || (x < 1 && y > 1) ? 1 : y;
}
GPUOPT_DEFINE_LOOP(step_loop, projection_args, step_at)

GPUOPT_INLINE void slope_at(const projection_args *args, int64_t i) {
  const real decay = GPUOPT_MATH(exp)(-args->steepness * GPUOPT_MATH(fabs)(args->x[i] - args->threshold));
  args->out[i] = args->gradient[i] * (args->scale * decay / ((1 + decay) * (1 + decay)));
}
GPUOPT_DEFINE_LOOP(slope_loop, projection_args, slope_at)

static void project(gpuopt_queue *queue, int64_t count, double beta, double threshold, const void *gradient,
                    const void *x, void *out) {
  const double scale = gradient ? 4 * beta / (tanh(beta * threshold) + tanh(beta * (1 - threshold)))
                                : (1 + exp(-2 * beta * (1 - threshold))) / expm1(-2 * beta);
  const projection_args args = {(real)(2 * beta),       (real)threshold, (real)scale,
                                (const real *)gradient, (const real *)x, (real *)out};
  (gradient ? slope_loop : step_loop)(queue, count, args);
}

typedef struct mirror_args {
  int64_t stride[3], image_stride[3];
  const real *x, *image;
  real *out;
} mirror_args;

GPUOPT_INLINE void blend_at(const mirror_args *args, int i, int j, int k) {
  const int64_t cell = i + j * args->stride[1] + k * args->stride[2], *turned = args->image_stride;
  args->out[cell] = (args->x[cell] + args->image[i * turned[0] + j * turned[1] + k * turned[2]]) / 2;
}
GPUOPT_DEFINE_BOX(blend_box, mirror_args, blend_at)

static void blend_mirrored(gpuopt_queue *queue, const int cells[3], int axis, const void *x,
                           const void *image, void *out) {
  const int begin[3] = {0, 0, 0};
  const int64_t row = cells[0], plane = row * cells[1];
  mirror_args args = {{1, row, plane}, {1, row, plane}, (const real *)x, (const real *)image, (real *)out};
  args.image += (cells[axis] - 1) * args.stride[axis];
  args.image_stride[axis] = -args.stride[axis];
  blend_box(queue, begin, cells, args);
}

/* Langelaar's filter. The smooth maximum of n supports s is (sum of s^P)^(1/Q), where Q = P - log2(n) makes
 * it exact for supports of 1/2. The smooth minimum is (a + b - sqrt((a - b)^2 + e^2) + e) / 2. */
enum { POWER = 40 };
#define ROUNDING ((real)0.01) /* e */

typedef struct layer_args {
  gpuopt_layer layer;
  int supports;
  int64_t offsets[5];
  real root, excess; /* 1/Q and P/Q - 1 */
} layer_args;

/* (value / largest)^(P - 1). It is 0 where the power would be subnormal, which is slow, and for 0 / 0. */
GPUOPT_INLINE real weight_of(real value, real largest) {
  const real least = sizeof(real) == 4 ? (real)0.125 : (real)1e-7;
  const real ratio = largest > 0 ? value / largest : 0, r = ratio > least ? ratio : 0;
  const real r3 = r * r * r, r6 = r3 * r3, r13 = r6 * r6 * r;
  return r13 * r13 * r13;
}

/* The maximum's derivative by a support is `slope` times the support's weight. */
typedef struct smooth_maximum {
  real largest, value, slope;
} smooth_maximum;

/* Powers are taken of ratios to the largest support: in f32, s^P itself is 0 for any s under 0.07. */
GPUOPT_INLINE smooth_maximum support_of(const layer_args *args, const real *cell) {
  const real *beneath = cell - args->layer.up;
  smooth_maximum support = {0, 0, 0};
  for (int n = 0; n < args->supports; n++)
    if (beneath[args->offsets[n]] > support.largest) support.largest = beneath[args->offsets[n]];
  if (support.largest == 0) return support;
  real sum = 0;
  for (int n = 0; n < args->supports; n++) {
    const real value = beneath[args->offsets[n]];
    sum += weight_of(value, support.largest) * (value / support.largest);
  }
  const real gain =
      GPUOPT_MATH(exp)(args->excess * GPUOPT_MATH(log)(support.largest) + args->root * GPUOPT_MATH(log)(sum));
  support.value = gain * support.largest;
  support.slope = (1 + args->excess) * gain / sum;
  return support;
}

/* The true minimum and a term that is never negative, so that nothing cancels. */
GPUOPT_INLINE real smooth_minimum(real a, real b) {
  const real gap = GPUOPT_MATH(fabs)(a - b), length = GPUOPT_MATH(sqrt)(gap * gap + ROUNDING * ROUNDING);
  return (a < b ? a : b) + gap * ROUNDING / (gap + ROUNDING + length);
}

/* Its derivative by a. */
GPUOPT_INLINE real share_of_minimum(real a, real b) {
  const real gap = GPUOPT_MATH(fabs)(a - b), length = GPUOPT_MATH(sqrt)(gap * gap + ROUNDING * ROUNDING);
  const real minor = ROUNDING * ROUNDING / (2 * length * (length + gap));
  return a < b ? 1 - minor : minor;
}

GPUOPT_INLINE void print_at(const layer_args *args, int i, int j, int k) {
  (void)k;
  const gpuopt_layer *layer = &args->layer;
  const int64_t cell = i * layer->field_stride[0] + j * layer->field_stride[1];
  real *printed = (real *)layer->printed + i + j * layer->row;
  const real x = ((const real *)layer->x)[cell];
  *printed = layer->on_plate ? x : smooth_minimum(x, support_of(args, printed).value);
  if (layer->out) ((real *)layer->out)[cell] = *printed;
}
GPUOPT_DEFINE_BOX(print_box, layer_args, print_at)

/* A cell gathers from those that it supports, which have left their largest support in `printed`. */
GPUOPT_INLINE void unprint_at(const layer_args *args, int i, int j, int k) {
  (void)k;
  const gpuopt_layer *layer = &args->layer;
  const int64_t cell = i * layer->field_stride[0] + j * layer->field_stride[1], place = i + j * layer->row;
  real *printed = (real *)layer->printed + place, *pull = (real *)layer->pull + place;
  real total = ((const real *)layer->gradient)[cell];
  for (int n = 0; n < args->supports; n++) {
    const int64_t above = layer->up + args->offsets[n];
    total += pull[above] * weight_of(*printed, printed[above]);
  }
  if (!layer->on_plate) {
    const real x = ((const real *)layer->x)[cell];
    const smooth_maximum support = support_of(args, printed);
    *printed = support.largest;
    *pull = total * share_of_minimum(support.value, x) * support.slope;
    total *= share_of_minimum(x, support.value);
  }
  ((real *)layer->out)[cell] = total;
}
GPUOPT_DEFINE_BOX(unprint_box, layer_args, unprint_at)

static layer_args layer_args_of(const gpuopt_layer *layer) {
  const int supports = 2 * layer->dimension - 1;
  const double q = (double)POWER - log2((double)supports);
  const layer_args args = {
      *layer, supports, {0, -1, 1, -layer->row, layer->row}, (real)(1 / q), (real)((double)POWER / q - 1)};
  return args;
}

static void print_layer(gpuopt_queue *queue, const gpuopt_layer *layer) {
  const int begin[3] = {0, 0, 0}, end[3] = {layer->cells[0], layer->cells[1], 1};
  print_box(queue, begin, end, layer_args_of(layer));
}

static void unprint_layer(gpuopt_queue *queue, const gpuopt_layer *layer) {
  const int begin[3] = {0, 0, 0}, end[3] = {layer->cells[0], layer->cells[1], 1};
  unprint_box(queue, begin, end, layer_args_of(layer));
}

GPUOPT_TABLE gpuopt_shaping_kernels GPUOPT_VARIANT(gpuopt_shaping_table) = {project, blend_mirrored,
                                                                            print_layer, unprint_layer};
