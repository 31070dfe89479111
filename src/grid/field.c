/* Arrays on a grid's cells or nodes. */
#include "core/memory.h"
#include "expr/evaluate.h"
#include "grid/grid.h"

enum { MAX_COMPONENTS = 9 };

static int64_t count_points(const gpuopt_grid *grid, gpuopt_location location, int axis) {
  return grid->options.cells[axis] + (location == GPUOPT_NODES);
}

gpuopt_array gpuopt_field_model(gpuopt_grid *grid, gpuopt_location location, int components) {
  const int dimension = grid->options.dimension, rank = grid->comm->rank;
  const int64_t *starts = grid->starts[location];
  const int64_t plane_points =
      count_points(grid, location, 0) * (dimension == 3 ? count_points(grid, location, 1) : 1);
  const int64_t points = plane_points * starts[grid->comm->ranks];
  gpuopt_array model = {.object.ctx = grid->object.ctx,
                        .device = grid->device,
                        .dtype = grid->options.dtype,
                        .ndim = 2,
                        .shape = {points, components},
                        .n_global = points * components,
                        .n_local = plane_points * components * (starts[rank + 1] - starts[rank]),
                        .layout = {.owner = &grid->object,
                                   .comm = grid->comm,
                                   .home = grid->device,
                                   .starts = starts,
                                   .plane_points = plane_points,
                                   .components = components,
                                   .on_nodes = location == GPUOPT_NODES}};
  if (location == GPUOPT_CELLS) {
    model.ndim = dimension;
    for (int axis = 0; axis < dimension; axis++) model.shape[axis] = grid->options.cells[axis];
  }
  return model;
}

gpuopt_status gpuopt_field_new(gpuopt_grid *grid, gpuopt_location location, int components,
                               gpuopt_array **field) {
  *field = NULL;
  gpuopt_context *ctx = grid->object.ctx;
  const int kind[2] = {(int)location, components};
  if (!gpuopt_comm_same(grid->comm, kind, sizeof kind))
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "grid:field: the ranks differ in location or components; give all the same");
  if (location != GPUOPT_CELLS && location != GPUOPT_NODES)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "grid:field: location is %d; use cells or nodes", (int)location);
  if (components < 1 || components > (location == GPUOPT_CELLS ? 1 : MAX_COMPONENTS))
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "grid:field: components is %d; use 1 on cells, and 1 to %d on nodes", components,
                       MAX_COMPONENTS);
  const gpuopt_array model = gpuopt_field_model(grid, location, components);
  return gpuopt_array_allocate_zeros(&model, "grid:field", field);
}

gpuopt_grid *gpuopt_field_grid(const gpuopt_array *array) { return (gpuopt_grid *)array->layout.owner; }

gpuopt_location gpuopt_field_location(const gpuopt_array *field) {
  return field->layout.on_nodes ? GPUOPT_NODES : GPUOPT_CELLS;
}

double *gpuopt_grid_inputs(const gpuopt_grid *grid, gpuopt_location location, gpuopt_evaluation *evaluation) {
  const int dimension = evaluation->input_count = grid->options.dimension;
  int64_t total = 0, stride = 1;
  for (int axis = 0; axis < dimension; axis++) total += count_points(grid, location, axis);
  double *coordinates = gpuopt_host_allocate(grid->object.ctx, (size_t)total, sizeof *coordinates);
  if (!coordinates) return NULL;
  double *next = coordinates;
  for (int axis = 0; axis < dimension; axis++) {
    const int64_t points = count_points(grid, location, axis);
    evaluation->inputs[axis] = (gpuopt_input){gpuopt_host_place(grid->object.ctx, next), 0, stride, points};
    for (int64_t i = 0; i < points; i++) *next++ = gpuopt_grid_coordinate(grid, location, axis, i);
    stride *= points;
  }
  return coordinates;
}

gpuopt_status gpuopt_field_evaluate(gpuopt_array *field, gpuopt_function function) {
  gpuopt_context *ctx = field->object.ctx;
  const gpuopt_grid *grid = gpuopt_field_grid(field);
  if (!grid)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "grid:field: a plain array has no coordinates; use a field");
  if (field->layout.components != 1)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "grid:field: the field has %d components; a function fills one of 1",
                       field->layout.components);
  gpuopt_evaluation evaluation = {.what = "grid:field", .function = function};
  double *coordinates = gpuopt_grid_inputs(grid, gpuopt_field_location(field), &evaluation);
  for (int axis = 0; axis < evaluation.input_count; axis++)
    evaluation.inputs[axis].first = field->layout.plane_points * field->layout.starts[grid->comm->rank];
  gpuopt_status status = gpuopt_comm_agree(grid->comm, coordinates ? GPUOPT_OK : GPUOPT_MEMORY);
  if (status == GPUOPT_OK) status = gpuopt_array_evaluate(&evaluation, field, NULL, field);
  gpuopt_host_free(ctx, coordinates);
  return status;
}
