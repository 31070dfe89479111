/* The stencil's kernels against an assembly of textbook cell matrices, on shapes that reach every edge of
 * their tilings. */
#include "solver/voxels.h"
#include "support/harness.h"
#include "support/quadrature.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double nu = 0.27;

static const gpuopt_geometry geometries[] = {
    {3, 3, {1, 1, 1}, {1, 2, 3}, {1, 2, 3}},          {3, 3, {33, 31, 5}, {1, 1, 1}, {1, 1, 1}},
    {3, 3, {17, 16, 9}, {1, 0.5, 2}, {0.25, 0.3, 1}}, {3, 3, {2, 3, 70}, {1, 1, 1}, {0.5, 1, 0.125}},
    {3, 3, {529, 19, 2}, {1, 1, 1}, {0.5, 1, 1}},     {3, 3, {1055, 1, 1}, {1, 1, 1}, {1, 1, 1}},
    {2, 2, {1, 1, 1}, {1, 2, 1}, {1, 2, 1}},          {2, 2, {125, 41, 1}, {1, 0.7, 1}, {0.5, 0.1, 1}},
    {2, 2, {1100, 3, 1}, {1, 1, 1}, {1, 1, 1}},       {3, 3, {3, 2, 37}, {1, 0.5, 2}, {1, 0.5, 2}},
    {3, 1, {63, 31, 5}, {1, 1, 1}, {1, 1, 1}},        {3, 1, {17, 16, 9}, {1, 0.5, 2}, {0.25, 0.3, 1}},
    {3, 1, {529, 9, 2}, {1, 1, 1}, {0.5, 1, 1}},      {3, 1, {3, 2, 37}, {1, 0.5, 2}, {1, 0.5, 2}},
    {2, 1, {125, 41, 1}, {1, 0.7, 1}, {0.5, 0.1, 1}}, {2, 1, {1100, 3, 1}, {1, 1, 1}, {1, 1, 1}},
};
enum { GEOMETRIES = sizeof geometries / sizeof geometries[0] };

/* A vector on the device, and its values on the host. */
typedef struct mirrored {
  const gpuopt_space *space;
  void *device;
  double *host;
} mirrored;

/* Multiples of 2^-10 in (0, 1], which both precisions hold exactly. */
static mirrored scrambled(const gpuopt_space *space, void *device, unsigned seed) {
  const mirrored vector = {space, device, calloc(2 * space->count, sizeof(double))};
  ck_assert(vector.device && vector.host);
  for (int64_t i = 0; i < space->count; i++) {
    seed = seed * 1664525 + 1013904223;
    vector.host[i] = vector.host[space->count + i] = ((seed >> 22) + 1) / 1024.0;
  }
  gpuopt_space_upload(space, device, vector.host + space->count, space->count);
  return vector;
}

static void expect_vector(const gpuopt_space *space, const void *device, const double *expected,
                          double tolerance) {
  double *actual = calloc(space->count, sizeof *actual);
  ck_assert(actual);
  gpuopt_space_download(space, actual, device, space->count);
  for (int64_t i = 0; i < space->count; i++)
    if (!(fabs(actual[i] - expected[i]) <= tolerance))
      ck_abort_msg("element %lld is %.12g, expected %.12g", (long long)i, actual[i], expected[i]);
  free(actual);
}

typedef struct trial {
  gpuopt_voxels voxels;
  mirrored modulus, x, b, inverse, y;
  double *product, *diagonal, *energies; /* K x, that of K, and each cell's b.K.x for a modulus of 1 */
  double tolerance;
} trial;

static void assemble(trial *self) {
  const gpuopt_geometry *geometry = &self->voxels.geometry;
  const gpuopt_lattice *lattice = &self->voxels.stiffness.lattice;
  const int dimension = geometry->dimension, components = geometry->components,
            size = components << dimension, *cells = geometry->cells;
  static double matrices[8][24][24];
  for (int shape = 0; shape < 8; shape++) {
    double widths[3];
    for (int axis = 0; axis < 3; axis++)
      widths[axis] = (shape >> axis & 1 ? geometry->last_width : geometry->spacing)[axis];
    if (components == 1)
      quadrature_conduction(dimension, widths, matrices[shape]);
    else
      quadrature_matrix(dimension, widths, nu, matrices[shape]);
  }
  for (int cell = 0; cell < lattice->cell_count; cell++) {
    const int i = cell % cells[0], j = cell / cells[0] % cells[1], k = cell / cells[0] / cells[1];
    const int shape = (i == cells[0] - 1) + 2 * (j == cells[1] - 1) + 4 * (k == cells[2] - 1);
    int64_t at[24];
    for (int a = 0, corner = 0; a < size; a++, corner = a / components)
      at[a] = gpuopt_unknown_index(
          lattice, (gpuopt_unknown){{i + corner % 2, j + corner / 2 % 2, k + corner / 4}, a % components});
    for (int n = 0; n < size * size; n++) {
      const double force = matrices[shape][n / size][n % size] * self->x.host[at[n % size]];
      self->product[at[n / size]] += self->modulus.host[cell] * force;
      if (n / size == n % size)
        self->diagonal[at[n / size]] += self->modulus.host[cell] * matrices[shape][n / size][n / size];
      self->energies[cell] += self->b.host[at[n / size]] * force;
    }
  }
}

static void trial_begin(trial *self, int index) {
  const gpuopt_geometry *geometry = &geometries[index / 2];
  const gpuopt_dtype dtype = index % 2 ? GPUOPT_F64 : GPUOPT_F32;
  const gpuopt_material material =
      geometry->components == 1 ? gpuopt_conductor_of(1) : gpuopt_material_of(geometry->dimension, 1, nu);
  EXPECT_OK(gpuopt_voxels_init(&self->voxels, geometry, material, fixture.device, dtype,
                               gpuopt_comm_self(fixture.ctx), NULL));
  const gpuopt_space *space = &self->voxels.unknowns;
  self->modulus = scrambled(&self->voxels.cells, self->voxels.modulus, 1);
  mirrored *vectors[] = {&self->x, &self->b, &self->inverse, &self->y};
  for (unsigned n = 0; n < 4; n++) *vectors[n] = scrambled(space, gpuopt_vector_allocate(space), 2 + n);
  self->product = calloc(2 * space->count + self->voxels.cells.count, sizeof(double));
  ck_assert(self->product);
  self->diagonal = self->product + space->count;
  self->energies = self->diagonal + space->count;
  self->tolerance = dtype == GPUOPT_F32 ? 2e-5 : 1e-12; /* some ten roundings of sums that reach 20 */
  assemble(self);
}

static void trial_end(trial *self) {
  mirrored *vectors[] = {&self->x, &self->b, &self->inverse, &self->y};
  for (int n = 0; n < 4; n++) {
    gpuopt_vector_free(vectors[n]->space, vectors[n]->device);
    free(vectors[n]->host);
  }
  free(self->modulus.host);
  free(self->product);
  gpuopt_voxels_free(&self->voxels);
}

static void expect_sweep(trial *self, gpuopt_sweep_kind kind, bool dot, double past) {
  const gpuopt_space *space = &self->voxels.unknowns;
  const gpuopt_sweep sweep = {
      kind, dot, self->x.device, self->b.device, self->inverse.device, self->y.device, 1.25, past, 0.5};
  const double actual = gpuopt_voxels_sweep(&self->voxels, &sweep);
  double expected = 0, *y = self->y.host;
  for (int64_t i = 0; i < space->count; i++) {
    const double residual = self->b.host[i] - self->product[i];
    const double smoothed =
        sweep.keep * self->x.host[i] + past * y[i] + sweep.gain * self->inverse.host[i] * residual;
    y[i] = kind == GPUOPT_SWEEP_APPLY      ? self->product[i]
           : kind == GPUOPT_SWEEP_RESIDUAL ? residual
                                           : smoothed;
    expected += y[i] * (kind == GPUOPT_SWEEP_APPLY ? self->x : self->b).host[i];
  }
  expect_vector(space, self->y.device, y, self->tolerance);
  if (dot) ck_assert_double_eq_tol(actual, expected, self->tolerance * (double)space->count / 10);
}

START_TEST(sweeps_match_the_assembled_matrix) {
  trial self;
  trial_begin(&self, _i);
  for (int dot = 0; dot < 2; dot++) {
    expect_sweep(&self, GPUOPT_SWEEP_SMOOTH, dot, -0.25);
    expect_sweep(&self, GPUOPT_SWEEP_APPLY, dot, 0);
    expect_sweep(&self, GPUOPT_SWEEP_SMOOTH, dot, 0);
    expect_sweep(&self, GPUOPT_SWEEP_RESIDUAL, false, 0);
  }
  trial_end(&self);
}
END_TEST

/* The error is measured as a force, since some nodes have very little stiffness. */
START_TEST(a_jacobi_sweep_finds_the_diagonal) {
  trial self;
  trial_begin(&self, _i);
  const gpuopt_space *space = &self.voxels.unknowns;
  const gpuopt_sweep sweep = {GPUOPT_SWEEP_JACOBI, true,       self.x.device, self.b.device,
                              .y = self.y.device,  .gain = 0.5};
  if (!self.voxels.stiffness.narrow) {
    double dot = gpuopt_voxels_sweep(&self.voxels, &sweep), size = 0;
    gpuopt_space_download(space, self.y.host, self.y.device, space->count);
    for (int64_t i = 0; i < space->count; i++) {
      expect_near("force", (int)i, (self.y.host[i] - self.x.host[i]) * self.diagonal[i],
                  sweep.gain * (self.b.host[i] - self.product[i]), self.tolerance);
      dot -= self.b.host[i] * self.y.host[i];
      size += fabs(self.b.host[i] * self.y.host[i]);
    }
    ck_assert_double_le(fabs(dot), 1e-12 * size);
  }
  trial_end(&self);
}
END_TEST

START_TEST(cell_energies_match_the_assembled_matrix) {
  trial self;
  trial_begin(&self, _i);
  const gpuopt_space *cells = &self.voxels.cells;
  double expected = 0;
  for (int64_t cell = 0; cell < cells->count; cell++)
    expected += self.modulus.host[cell] * self.energies[cell];
  const double actual = gpuopt_voxels_energy(&self.voxels, self.x.device, self.b.device, self.y.device);
  ck_assert_double_eq_tol(actual, expected, self.tolerance * (double)cells->count);
  expect_vector(cells, self.y.device, self.energies, self.tolerance);

  /* One field may take another path than two, so a copy of x is the other side. */
  gpuopt_vector_copy(&self.voxels.unknowns, self.b.device, self.x.device);
  expected = gpuopt_voxels_energy(&self.voxels, self.x.device, self.b.device, self.y.device);
  gpuopt_space_download(cells, self.energies, self.y.device, cells->count);
  ck_assert_double_eq_tol(
      gpuopt_voxels_energy(&self.voxels, self.x.device, self.x.device, self.inverse.device), expected,
      self.tolerance * (double)cells->count);
  expect_vector(cells, self.inverse.device, self.energies, self.tolerance);
  trial_end(&self);
}
END_TEST

START_TEST(a_translation_gives_exactly_zero) {
  trial self;
  trial_begin(&self, _i);
  const gpuopt_space *space = &self.voxels.unknowns;
  for (int64_t i = 0; i < space->count; i++) self.x.host[i] = 12345.678;
  gpuopt_space_upload(space, self.x.device, self.x.host, space->count);
  gpuopt_voxels_sweep(&self.voxels,
                      &(gpuopt_sweep){GPUOPT_SWEEP_APPLY, .x = self.x.device, .y = self.y.device});
  memset(self.product, 0, space->count * sizeof(double));
  expect_vector(space, self.y.device, self.product, 0);
  trial_end(&self);
}
END_TEST

/* A cube's stiffest motion is swelling, with the eigenvalue 3 K / 2 for the bulk modulus K. */
START_TEST(the_smoothers_bound_is_that_of_a_lone_cell) {
  const double widths[3] = {1, 1, 1};
  const gpuopt_element cube = gpuopt_element_of(3, widths, gpuopt_material_of(3, 1, nu));
  double matrix[24][24];
  quadrature_matrix(3, widths, nu, matrix);
  ck_assert_double_eq_tol(gpuopt_element_bound(3, 3, &cube, 0), 0.5 / (1 - 2 * nu) / matrix[0][0], 1e-9);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, sweeps_match_the_assembled_matrix, 0, 2 * GEOMETRIES);
  tcase_add_loop_test(tests, a_jacobi_sweep_finds_the_diagonal, 0, 2 * GEOMETRIES);
  tcase_add_loop_test(tests, cell_energies_match_the_assembled_matrix, 0, 2 * GEOMETRIES);
  tcase_add_loop_test(tests, a_translation_gives_exactly_zero, 0, 2 * GEOMETRIES);
  tcase_add_test(tests, the_smoothers_bound_is_that_of_a_lone_cell);
}
