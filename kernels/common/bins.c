/* A mesh's filter is S W V: the volumes, the symmetric weights by distance, and one over each row's sum. */
#include "common/bin_kernels.h"
#include "lanes.h"
#include "loops.h"

#if GPUOPT_BITS == 32
typedef uint32_t coordinate;
typedef int32_t difference;
enum { BELL_TERMS = 10 };
#else
typedef double coordinate;
typedef double difference;
enum { BELL_TERMS = 17 };
#endif

#ifdef __CUDACC__
#define OVER_LANES
#else
#define OVER_LANES GPUOPT_SIMD
#endif

typedef struct bin_args {
  gpuopt_bins bins;
  real step, bell[BELL_TERMS];
  bool transpose;
  const real *source;
  real *target;
} bin_args;

/* The Gaussian is expm1(steepness (1 - squared)) over its peak, as a series, which vectorises. */
static bin_args bin_args_of(const gpuopt_bins *bins, bool transpose, const void *source, void *target) {
  bin_args args = {*bins, (real)bins->step, {0}, transpose, (const real *)source, (real *)target};
  double term = bins->steepness > 0 ? 1 / expm1(bins->steepness) : 0;
  for (int n = 0; n < BELL_TERMS; n++) {
    term *= bins->steepness / (n + 1);
    args.bell[n] = (real)term;
  }
  return args;
}

GPUOPT_INLINE real weight_at(const bin_args *args, bool gaussian, real squared) {
  if (!gaussian) return 1 - GPUOPT_MATH(sqrt)(squared);
  real sum = 0;
  GPUOPT_UNROLL
  for (int n = BELL_TERMS - 1; n >= 0; n--) sum = (sum + args->bell[n]) * (1 - squared);
  return sum;
}

/* Row i of W times the source. A run's last lanes read past its end, at most into a block's slack. */
GPUOPT_INLINE real gather(const bin_args *args, bool gaussian, int64_t i) {
  const gpuopt_bins *bins = &args->bins;
  const coordinate *x = (const coordinate *)bins->centres[0], *y = (const coordinate *)bins->centres[1],
                   *z = (const coordinate *)bins->centres[2];
  const coordinate own_x = x[i], own_y = y[i], own_z = z[i];
  const int *run = bins->runs + (int64_t)2 * bins->rows * bins->bins[i];
  const real *source = args->source, step = args->step;
  real sums[GPUOPT_LANES] = {0}, total = 0;
  for (int row = 0; row < bins->rows; row++, run += 2)
    for (int64_t first = run[0], end = run[1]; first < end; first += GPUOPT_LANES) {
      const int left = (int)(end - first);
      OVER_LANES
      for (int lane = 0; lane < GPUOPT_LANES; lane++) {
        const real dx = step * (real)(difference)(x[first + lane] - own_x),
                   dy = step * (real)(difference)(y[first + lane] - own_y),
                   dz = step * (real)(difference)(z[first + lane] - own_z);
        const real squared = dx * dx + dy * dy + dz * dz, value = source[first + lane];
        const bool counts = (lane < left) & (squared < 1);
        sums[lane] += weight_at(args, gaussian, counts ? squared : 1) * (counts ? value : 0);
      }
    }
  for (int lane = 0; lane < GPUOPT_LANES; lane++) total += sums[lane];
  return total;
}

GPUOPT_INLINE void gather_at(const bin_args *args, int64_t i) {
  args->target[i] = args->bins.steepness > 0 ? gather(args, true, i) : gather(args, false, i);
}
GPUOPT_DEFINE_ROWS(gather_rows, bin_args, gather_at)

GPUOPT_INLINE void sort_at(const bin_args *args, int64_t i) {
  const gpuopt_bins *bins = &args->bins;
  const real value = args->source[bins->cells[i]];
  args->target[i] =
      args->transpose ? value / ((const real *)bins->sums)[i] : value * ((const real *)bins->volumes)[i];
}
GPUOPT_DEFINE_LOOP(sort_loop, bin_args, sort_at)

/* Dividing by sums that were added in the same way keeps a density of 1 exactly, and none above it. */
GPUOPT_INLINE void unsort_at(const bin_args *args, int64_t i) {
  const gpuopt_bins *bins = &args->bins;
  const real value = args->source[i];
  args->target[bins->cells[i]] =
      args->transpose ? value * ((const real *)bins->volumes)[i] : value / ((const real *)bins->sums)[i];
}
GPUOPT_DEFINE_LOOP(unsort_loop, bin_args, unsort_at)

static void add_weights(gpuopt_queue *queue, const gpuopt_bins *bins) {
  gather_rows(queue, bins->count, bin_args_of(bins, false, bins->volumes, bins->sums));
}

static void filter(gpuopt_queue *queue, const gpuopt_bins *bins, bool transpose, const void *x,
                   void *const work[2], void *y) {
  sort_loop(queue, bins->count, bin_args_of(bins, transpose, x, work[0]));
  gather_rows(queue, bins->count, bin_args_of(bins, transpose, work[0], work[1]));
  unsort_loop(queue, bins->count, bin_args_of(bins, transpose, work[1], y));
}

GPUOPT_TABLE gpuopt_bin_kernels GPUOPT_VARIANT(gpuopt_bin_table) = {add_weights, filter};
