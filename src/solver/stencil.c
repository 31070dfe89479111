#include "solver/stencil.h"

#include "core/memory.h"

#include <math.h>

gpuopt_body gpuopt_stencil_body(const gpuopt_stencil *stencil, const gpuopt_mesh *mesh) {
  return (gpuopt_body){mesh->cells, stencil->components, stencil->material.lambda, stencil->material.mu,
                       stencil->modulus};
}

static double mesh_product(const gpuopt_stencil *stencil, const void *x, void *y, bool dot) {
  const gpuopt_space *space = &stencil->unknowns;
  const gpuopt_body body = gpuopt_stencil_body(stencil, stencil->grid->mesh);
  space->kernels->mesh->product(space->device->queue, &body, x, stencil->forces, y);
  return dot ? space->kernels->vector->dot(space->device->queue, space->count, x, y) : 0;
}

static double mesh_energy(const gpuopt_stencil *stencil, const void *u, const void *v, void *cells) {
  const gpuopt_space *space = &stencil->cells;
  const gpuopt_body body = gpuopt_stencil_body(stencil, stencil->grid->mesh);
  void *energies = cells ? cells : stencil->forces;
  space->kernels->mesh->energies(space->device->queue, &body, u, v, energies);
  return space->kernels->vector->dot(space->device->queue, space->count, energies, stencil->modulus);
}

double gpuopt_stencil_product(const gpuopt_stencil *stencil, const void *x, void *y, bool dot) {
  const double inside =
      stencil->grid->mesh
          ? mesh_product(stencil, x, y, dot)
          : gpuopt_voxels_sweep(&stencil->voxels, &(gpuopt_sweep){GPUOPT_SWEEP_APPLY, dot, .x = x, .y = y});
  return inside + gpuopt_local_runs_diagonal(&stencil->supports->local_film, x, x, y);
}

double gpuopt_stencil_energy(const gpuopt_stencil *stencil, const void *u, const void *v, void *cells) {
  const double inside = stencil->grid->mesh ? mesh_energy(stencil, u, v, cells)
                                            : gpuopt_voxels_energy(&stencil->voxels, u, v, cells);
  return inside + gpuopt_local_runs_diagonal(&stencil->supports->local_film, u, v, NULL);
}

static double apply(const void *stencil, const void *x, void *y) {
  return gpuopt_stencil_product(stencil, x, y, true);
}

static double energy(const void *stencil, const void *u) {
  return gpuopt_stencil_energy(stencil, u, u, NULL);
}

static void destroy(void *object) {
  gpuopt_stencil *stencil = object;
  gpuopt_voxels_free(&stencil->voxels);
  if (stencil->grid->mesh) gpuopt_vector_free(&stencil->cells, stencil->modulus);
  gpuopt_block_free(stencil->grid->device, stencil->forces);
  gpuopt_object_release(stencil->supports->owner);
  gpuopt_grid_release(stencil->grid);
}

static gpuopt_status build(gpuopt_stencil *stencil, gpuopt_grid *grid, int components,
                           gpuopt_material material, const gpuopt_supports *supports) {
  const int dimension = grid->options.dimension;
  stencil->grid = gpuopt_grid_retain(grid);
  stencil->components = components;
  stencil->material = material;
  stencil->supports = supports;
  gpuopt_object_retain(supports->owner);
  stencil->cells = gpuopt_grid_space(grid, GPUOPT_CELLS, 1);
  stencil->unknowns = gpuopt_grid_space(grid, GPUOPT_NODES, components);
  const gpuopt_element typical = gpuopt_element_of(dimension, grid->spacing, material);
  double diagonal = 0;
  for (int c = 0; c < components; c++)
    diagonal = fmax(diagonal, gpuopt_element_entry(dimension, &typical, 0, c, 0, c));
  stencil->matrix = (gpuopt_operator){
      stencil->unknowns, &supports->local, (1 << dimension) * diagonal, 1, stencil, apply, energy};
  if (grid->mesh) {
    stencil->modulus = gpuopt_vector_allocate(&stencil->cells);
    stencil->forces = gpuopt_block_allocate(
        grid->device,
        gpuopt_space_nbytes(&stencil->cells, stencil->cells.count * grid->mesh->host.corners * components));
    return stencil->modulus && stencil->forces ? GPUOPT_OK : GPUOPT_MEMORY;
  }
  const gpuopt_geometry geometry = gpuopt_geometry_of_grid(grid, components);
  const gpuopt_status status =
      gpuopt_voxels_init(&stencil->voxels, &geometry, material, grid->device, grid->options.dtype, grid->comm,
                         grid->starts[GPUOPT_NODES]);
  stencil->modulus = stencil->voxels.modulus;
  return status;
}

gpuopt_status gpuopt_stencil_new(gpuopt_grid *grid, int components, gpuopt_material material,
                                 const gpuopt_supports *supports, gpuopt_stencil **stencil) {
  gpuopt_stencil *made = gpuopt_object_new(grid->object.ctx, sizeof *made, destroy);
  const gpuopt_status status =
      gpuopt_comm_agree(grid->comm, made ? build(made, grid, components, material, supports) : GPUOPT_MEMORY);
  if (status) gpuopt_object_release(made);
  *stencil = status ? NULL : made;
  return status;
}

gpuopt_status gpuopt_stencil_moduli_changed(gpuopt_stencil *stencil) {
  const gpuopt_space *cells = &stencil->cells;
  double negated = -cells->kernels->design->softest(cells->device->queue, cells->count, stencil->modulus);
  gpuopt_vector_exchange(cells, stencil->modulus);
  const gpuopt_status status = gpuopt_comm_combine(cells->comm, cells->device, &negated, 0, 1);
  stencil->matrix.contrast = -negated;
  return status;
}

void gpuopt_stencil_release(gpuopt_stencil *stencil) { gpuopt_object_release(stencil); }

gpuopt_status gpuopt_stencil_new_field(gpuopt_stencil *stencil, gpuopt_array **field) {
  return gpuopt_field_new(stencil->grid, GPUOPT_NODES, stencil->components, field);
}

/* The arguments of a call that maps one node field to another. */
typedef struct call {
  gpuopt_stencil *stencil;
  gpuopt_array *input; /* never the output */
  void *held;          /* room for the input's values at the fixed unknowns */
} call;

static gpuopt_status call_begin(call *self, const gpuopt_array *input, const char *input_name,
                                const gpuopt_array *output, const char *output_name) {
  gpuopt_grid *grid = self->stencil->grid;
  const gpuopt_local_runs *fixed = &self->stencil->supports->local;
  const gpuopt_array model = gpuopt_field_model(grid, GPUOPT_NODES, self->stencil->components);
  gpuopt_status status = gpuopt_array_check_like(output, &model, output_name);
  if (status) return status;
  status = input == output ? gpuopt_array_copy(input, &self->input)
                           : gpuopt_array_conform(input, &model, input_name, &self->input);
  if (status) return status;
  self->held = gpuopt_block_borrow(grid->device, gpuopt_space_nbytes(&fixed->space, fixed->size));
  return gpuopt_comm_agree(grid->comm, self->held ? GPUOPT_OK : GPUOPT_MEMORY);
}

static gpuopt_status call_end(call *self, gpuopt_status status) {
  gpuopt_grid *grid = self->stencil->grid;
  gpuopt_block_free(grid->device, self->held);
  gpuopt_array_release(self->input);
  return status ? status : gpuopt_comm_agree(grid->comm, gpuopt_device_status(grid->device));
}

/* Clearing the fixed unknowns in the input itself, and putting them back, spares a copy of it. */
gpuopt_status gpuopt_stencil_apply(gpuopt_stencil *stencil, const gpuopt_array *u, gpuopt_array *out) {
  const gpuopt_local_runs *fixed = &stencil->supports->local;
  call self = {.stencil = stencil};
  const gpuopt_status status = call_begin(&self, u, "stencil:apply: u", out, "stencil:apply: out");
  if (!status) {
    gpuopt_local_runs_take(fixed, self.input->data, self.held);
    gpuopt_stencil_product(stencil, self.input->data, out->data, false);
    gpuopt_local_runs_unpack(fixed, self.held, self.input->data, out->data);
  }
  return call_end(&self, status);
}

gpuopt_status gpuopt_cg(gpuopt_stencil *stencil, const gpuopt_array *rhs,
                        gpuopt_preconditioner *preconditioner, const gpuopt_solve_options *options,
                        gpuopt_array *u, gpuopt_solve_info *info) {
  const gpuopt_local_runs *fixed = &stencil->supports->local;
  if (preconditioner && preconditioner->matrix->fixed != fixed)
    return gpuopt_fail(stencil->object.ctx, GPUOPT_INVALID,
                       "cg: the preconditioner belongs to another problem; make one from this operator");
  call self = {.stencil = stencil};
  gpuopt_status status = call_begin(&self, rhs, "cg: rhs", u, "cg: the initial guess");
  if (!status) {
    const gpuopt_system system = {"cg", &stencil->matrix, preconditioner, .dense = self.input->data};
    gpuopt_local_runs_pack(fixed, self.input->data, self.held);
    gpuopt_local_runs_fill(fixed, 0, u->data);
    status = gpuopt_system_solve(&system, options, u->data, info);
    gpuopt_local_runs_unpack(fixed, self.held, u->data, NULL);
  }
  return call_end(&self, status);
}
