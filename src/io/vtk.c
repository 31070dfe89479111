#include "io/vtk.h"

#include "core/utf8.h"
#include "io/h5.h"

#include <string.h>

enum { MAX_NAME_BYTES = 255 };

const char *gpuopt_vtk_section(gpuopt_location location) {
  return location == GPUOPT_CELLS ? "CellData" : "PointData";
}

gpuopt_stream gpuopt_vtk_stream(const gpuopt_array *field) {
  gpuopt_stream stream = gpuopt_stream_of(field);
  if (stream.ndim == 2 && stream.components == 2) stream.components = 3; /* VTK knows only 3D vectors */
  return stream;
}

const char *gpuopt_vtk_first(const gpuopt_vtk_image *image, gpuopt_location location, int components) {
  for (int i = 0; i < image->count; i++) {
    const gpuopt_array *field = image->fields[i].array;
    if (gpuopt_field_location(field) == location && gpuopt_vtk_stream(field).components == components)
      return image->fields[i].name;
  }
  return NULL;
}

/* The length of the UTF-8 sequence at `text`, or 0 if it is malformed or a character that XML forbids. */
static int character_length(const char *text) {
  uint32_t code;
  const int length = gpuopt_utf8_decode(text, &code);
  return code < 0x20 || code == 0xFFFE || code == 0xFFFF ? 0 : length;
}

static gpuopt_status check_name(gpuopt_context *ctx, const char *name, bool hdf5) {
  if (!name || !*name)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "write_vtk: a field's name is empty; give each field a name");
  if (strlen(name) > MAX_NAME_BYTES)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "write_vtk: a field's name has %zu bytes; shorten it to %d",
                       strlen(name), MAX_NAME_BYTES);
  for (int at = 0, length; name[at]; at += length) {
    length = character_length(name + at);
    if (length == 0)
      return gpuopt_fail(ctx, GPUOPT_INVALID,
                         "write_vtk: a field's name has the byte 0x%02X after '%.*s'; use printable UTF-8",
                         (unsigned char)name[at], at, name);
  }
  if (hdf5 && !gpuopt_h5_name_is_valid(name))
    return gpuopt_fail(
        ctx, GPUOPT_INVALID,
        "write_vtk: HDF5 would take the name '%s' for a path; leave out '/', or write a .vti file", name);
  return GPUOPT_OK;
}

static gpuopt_status check_field(gpuopt_context *ctx, const gpuopt_named_array *fields, int index) {
  const char *name = fields[index].name;
  const gpuopt_grid *grid = fields[index].array ? gpuopt_field_grid(fields[index].array) : NULL;
  if (!grid)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "write_vtk: '%s' is not a field of a grid; make one from it with grid:field", name);
  if (grid != gpuopt_field_grid(fields[0].array))
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "write_vtk: '%s' and '%s' are on different grids; write a file for each grid",
                       fields[0].name, name);
  for (int other = 0; other < index; other++)
    if (strcmp(fields[other].name, name) == 0)
      return gpuopt_fail(ctx, GPUOPT_INVALID, "write_vtk: two fields are named '%s'; rename one", name);
  return GPUOPT_OK;
}

static gpuopt_vtk_image image_of(const gpuopt_grid *grid, int count, const gpuopt_named_array *fields) {
  gpuopt_vtk_image image = {.spacing = {1, 1, 1}, .count = count, .fields = fields};
  for (int axis = 0; axis < grid->options.dimension; axis++) {
    image.extent[2 * axis + 1] = grid->options.cells[axis];
    image.origin[axis] = grid->options.origin[axis];
    image.spacing[axis] = grid->spacing[axis];
  }
  return image;
}

gpuopt_status gpuopt_io_write_vtk(gpuopt_context *ctx, const char *path, int count,
                                  const gpuopt_named_array *fields) {
  const bool hdf5 = path && gpuopt_path_ends_with(path, ".vtkhdf");
  if (!hdf5 && !(path && gpuopt_path_ends_with(path, ".vti")))
    return gpuopt_fail(ctx, GPUOPT_INVALID, "write_vtk: the path is '%s'; end it in .vtkhdf or .vti",
                       path ? path : "");
  if (count < 1 || !fields)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "write_vtk: there are no fields; give some, as in {density = rho}");
  for (int i = 0; i < count; i++) {
    gpuopt_status status = check_name(ctx, fields[i].name, hdf5);
    if (status == GPUOPT_OK) status = check_field(ctx, fields, i);
    if (status != GPUOPT_OK) return status;
  }
  const gpuopt_grid *grid = gpuopt_field_grid(fields[0].array);
  const gpuopt_vtk_image image = image_of(grid, count, fields);
  gpuopt_file file;
  const gpuopt_status status = gpuopt_file_create(grid->comm, "write_vtk", path, &file);
  if (status != GPUOPT_OK) return status;
  return gpuopt_file_finish(&file,
                            hdf5 ? gpuopt_vtkhdf_write(&file, &image) : gpuopt_vti_write(&file, &image));
}
