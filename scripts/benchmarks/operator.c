/* Times K u in f32 through the public interface, against its memory floor and, on one CPU thread, a dense
 * element loop.
 *
 *     benchmark_operator cpu | cuda NX NY NZ
 */
#include "dense_loop.h"

#include <gpuopt/gpuopt.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REPEATS = 15, FLOOR_BYTES_A_CELL = 28 };

typedef struct bench {
  gpuopt_context *ctx;
  gpuopt_grid_options box;
  gpuopt_problem_options physics;
  gpuopt_stencil *stencil;
  gpuopt_array *density, *u, *y;
  float *modulus, *dense_u, *dense_y;
} bench;

static void check(const bench *self, gpuopt_status status) {
  if (!status) return;
  fprintf(stderr, "%s\n", gpuopt_context_message(self->ctx));
  exit(1);
}

static void *allocate(int64_t count, size_t size) {
  void *block = calloc(count, size);
  if (!block) exit(1);
  return block;
}

static int compare(const void *a, const void *b) {
  return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

static double median_seconds(const bench *self, void (*work)(const bench *)) {
  double times[REPEATS], start = 0;
  work(self);
  for (int n = 0; n < REPEATS; n++) {
    check(self, gpuopt_context_clock(self->ctx, &start));
    work(self);
    check(self, gpuopt_context_clock(self->ctx, &times[n]));
    times[n] -= start;
  }
  qsort(times, REPEATS, sizeof times[0], compare);
  return times[REPEATS / 2];
}

static void copy(const bench *self) { check(self, gpuopt_array_assign(self->y, self->u)); }
static void apply(const bench *self) { check(self, gpuopt_stencil_apply(self->stencil, self->u, self->y)); }

static void apply_dense(const bench *self) {
  dense_apply(self->box.cells, self->physics.poisson_ratio, self->modulus, self->dense_u, self->dense_y);
}

/* The cantilever's operator on random densities. */
static void set_up(bench *self) {
  const gpuopt_support clamp = {.where.bounded[0] = true, .fixed = {true, true, true}};
  const double end = (double)self->box.cells[0];
  const gpuopt_load load = {{.bounded = {true, false, true}, .lower = {end}, .upper = {end}},
                            .force = {0, 0, -1}};
  gpuopt_problem_options options = self->physics = gpuopt_problem_defaults();
  options.support_count = options.load_count = 1;
  options.supports = &clamp;
  options.loads = &load;
  gpuopt_grid *grid = NULL;
  gpuopt_problem *problem = NULL;
  check(self, gpuopt_grid_new(self->ctx, &self->box, &grid));
  check(self, gpuopt_problem_new(grid, &options, &problem));
  check(self, gpuopt_field_new(grid, GPUOPT_CELLS, 1, &self->density));
  check(self, gpuopt_array_fill_random(self->density, 1));
  check(self, gpuopt_problem_operator(problem, self->density, &self->stencil));
  check(self, gpuopt_stencil_new_field(self->stencil, &self->u));
  check(self, gpuopt_stencil_new_field(self->stencil, &self->y));
  check(self, gpuopt_array_fill_random(self->u, 2));
  gpuopt_problem_release(problem);
  gpuopt_grid_release(grid);
}

/* The dense loop knows no supports, so it gets zeros at the clamped nodes, and its results there are not
 * compared. */
static void compare_with_dense(bench *self, double seconds) {
  const int64_t cells = gpuopt_array_size(self->density), unknowns = gpuopt_array_size(self->u),
                nodes = unknowns / 3;
  const int64_t row = self->box.cells[0] + 1;
  double *values = allocate(unknowns, sizeof *values), error = 0;
  self->modulus = allocate(cells + 2 * unknowns, sizeof(float));
  self->dense_u = self->modulus + cells;
  self->dense_y = self->dense_u + unknowns;
  check(self, gpuopt_array_read(self->density, 0, cells, values));
  for (int64_t n = 0; n < cells; n++)
    self->modulus[n] =
        (float)(self->physics.xmin + (1 - self->physics.xmin) * pow(values[n], self->physics.penalty));
  check(self, gpuopt_array_read(self->u, 0, unknowns, values));
  for (int64_t n = 0; n < unknowns; n++)
    self->dense_u[n % nodes * 3 + n / nodes] = n % row ? (float)values[n] : 0;
  const double dense = median_seconds(self, apply_dense);
  check(self, gpuopt_array_read(self->y, 0, unknowns, values));
  for (int64_t n = 0; n < unknowns; n++)
    if (n % row) error = fmax(error, fabs(values[n] - self->dense_y[n % nodes * 3 + n / nodes]));
  printf("  dense 24x24 loop %.3f ms: the stencil is %.1f times as fast (results differ by %.0e)\n",
         1e3 * dense, dense / seconds, error);
  free(values);
  free(self->modulus);
}

int main(int argc, char **argv) {
  if (argc != 5) {
    fprintf(stderr, "usage: benchmark_operator cpu | cuda NX NY NZ\n");
    return 2;
  }
  bench self = {.box = {.dimension = 3, .dtype = GPUOPT_F32}};
  for (int axis = 0; axis < 3; axis++) self.box.cells[axis] = strtoll(argv[axis + 2], NULL, 10);
  check(&self, gpuopt_context_new(&(gpuopt_context_options){.exec = argv[1], .threads = 1}, &self.ctx));
  set_up(&self);
  const double cells = (double)gpuopt_array_size(self.density);
  const double rate = 2 * sizeof(float) * (double)gpuopt_array_size(self.u) / median_seconds(&self, copy);
  const double seconds = median_seconds(&self, apply), floor = FLOOR_BYTES_A_CELL * cells / rate;
  printf("operator %sx%sx%s on %s: %.3f ms; copy %.0f GB/s, memory floor %.3f ms, %.0f%% of it reached\n",
         argv[2], argv[3], argv[4], gpuopt_array_device(self.u), 1e3 * seconds, 1e-9 * rate, 1e3 * floor,
         100 * floor / seconds);
  if (strcmp(gpuopt_array_device(self.u), "cpu") == 0) compare_with_dense(&self, seconds);
  gpuopt_array_release(self.density);
  gpuopt_array_release(self.u);
  gpuopt_array_release(self.y);
  gpuopt_stencil_release(self.stencil);
  gpuopt_context_release(self.ctx);
  return 0;
}
