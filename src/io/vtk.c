#include "io/vtk.h"

#include "core/utf8.h"
#include "io/h5.h"
#include "io/series.h"

#include <stdio.h>
#include <string.h>

const char *gpuopt_vtk_section(gpuopt_location location) {
  return location == GPUOPT_CELLS ? "CellData" : "PointData";
}

static gpuopt_stream stream_of(const gpuopt_array *field) {
  gpuopt_stream stream = gpuopt_stream_of(field);
  /* VTK knows only 3D vectors. */
  if (gpuopt_field_grid(field)->options.dimension == 2 && stream.components == 2) stream.components = 3;
  return stream;
}

gpuopt_encoding gpuopt_vtk_encoding(const gpuopt_vtk_image *image, int field) {
  gpuopt_encoding encoding = {.stream = stream_of(image->fields[field].array),
                              .operation = "write_vtk",
                              .name = image->fields[field].name,
                              .compress = image->options.compress};
  for (const char *const *name = image->options.bytes; name && *name; name++)
    encoding.bytes |= strcmp(*name, encoding.name) == 0;
  return encoding;
}

bool gpuopt_vtk_scaled(const gpuopt_vtk_image *image, int field, gpuopt_vtk_scale_name name) {
  (void)snprintf(name, sizeof(gpuopt_vtk_scale_name), "%s" GPUOPT_VTK_SCALE_ENDING,
                 image->fields[field].name);
  return gpuopt_vtk_encoding(image, field).bytes;
}

const char *gpuopt_vtk_first(const gpuopt_vtk_image *image, gpuopt_location location, int components) {
  for (int i = 0; i < image->count; i++) {
    const gpuopt_array *field = image->fields[i].array;
    if (gpuopt_field_location(field) == location && stream_of(field).components == components)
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
  if (strlen(name) > GPUOPT_VTK_MAX_NAME)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "write_vtk: a field's name has %zu bytes; shorten it to %d",
                       strlen(name), GPUOPT_VTK_MAX_NAME);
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

static gpuopt_status check_fields(gpuopt_context *ctx, const gpuopt_vtk_image *image, bool hdf5) {
  if (image->count < 1 || !image->fields)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "write_vtk: there are no fields; give some, as in {density = rho}");
  for (int i = 0; i < image->count; i++) {
    gpuopt_status status = check_name(ctx, image->fields[i].name, hdf5);
    if (status == GPUOPT_OK) status = check_field(ctx, image->fields, i);
    if (status != GPUOPT_OK) return status;
  }
  for (const char *const *name = image->options.bytes; name && *name; name++) {
    bool found = false;
    for (int i = 0; i < image->count; i++) found |= strcmp(*name, image->fields[i].name) == 0;
    if (!found)
      return gpuopt_fail(ctx, GPUOPT_INVALID, "write_vtk: bytes names '%s', which is none of the fields",
                         *name);
  }
  return GPUOPT_OK;
}

static bool is_series(const char *path) { return gpuopt_path_ends_with(path, GPUOPT_SERIES_ENDING); }

/* Of a single file or a series. */
static bool has_format(const char *path, const char *ending) {
  char series[32];
  (void)snprintf(series, sizeof series, "%s" GPUOPT_SERIES_ENDING, ending);
  return gpuopt_path_ends_with(path, ending) || gpuopt_path_ends_with(path, series);
}

static bool is_hdf5(const char *path) { return has_format(path, ".vtkhdf"); }

static gpuopt_status check_path(const gpuopt_grid *grid, const char *path, bool has_time) {
  gpuopt_context *ctx = grid->object.ctx;
  if (grid->mesh ? !has_format(path, ".vtu") : !is_hdf5(path) && !has_format(path, ".vti"))
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "write_vtk: the path is '%s'; for %s, and for a time series add .series", path,
                       grid->mesh ? "a mesh end it in .vtu" : "voxels end it in .vtkhdf or .vti");
  if (is_series(path) && !has_time)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "write_vtk: '%s' is a series, but there is no time; give one, such as the iteration",
                       path);
  if (!is_series(path) && has_time)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "write_vtk: there is a time, but '%s' is a single file; add .series to the path",
                       path);
  return GPUOPT_OK;
}

static void place_image(const gpuopt_grid *grid, gpuopt_vtk_image *image) {
  image->mesh = grid->mesh;
  for (int axis = 0; axis < grid->options.dimension; axis++) {
    image->extent[2 * axis + 1] = grid->options.cells[axis];
    image->origin[axis] = grid->options.origin[axis];
    image->spacing[axis] = grid->spacing[axis];
  }
}

static gpuopt_status write_file(gpuopt_comm *comm, const char *path, const gpuopt_vtk_image *image) {
  gpuopt_file file;
  const gpuopt_status status = gpuopt_file_create(comm, "write_vtk", path, &file);
  if (status != GPUOPT_OK) return status;
  return gpuopt_file_finish(&file,
                            (is_hdf5(path) ? gpuopt_vtkhdf_write : gpuopt_vtk_xml_write)(&file, image));
}

/* Ranks that encoded differently would wait for each other in different places. */
static gpuopt_status check_ranks(gpuopt_comm *comm, const char *path, const gpuopt_vtk_image *image) {
  const int64_t record[] = {is_hdf5(path), is_series(path), image->options.compress, image->count};
  bool same = gpuopt_comm_same(comm, record, sizeof record);
  for (int i = 0; i < image->count && same && comm->ranks > 1; i++)
    same = gpuopt_comm_same(comm, &(bool){gpuopt_vtk_encoding(image, i).bytes}, sizeof(bool));
  if (same) return GPUOPT_OK;
  return gpuopt_fail(
      comm->ctx, GPUOPT_INVALID,
      "write_vtk: the ranks differ in the format, the fields or the options; give all the same");
}

gpuopt_status gpuopt_io_write_vtk(gpuopt_context *ctx, const char *path, int count,
                                  const gpuopt_named_array *fields, const gpuopt_vtk_options *options) {
  gpuopt_vtk_image image = {.spacing = {1, 1, 1}, .count = count, .fields = fields};
  if (options) image.options = *options;
  if (!path) path = "";
  gpuopt_status status = check_fields(ctx, &image, is_hdf5(path));
  if (status != GPUOPT_OK) return status;
  const gpuopt_grid *grid = gpuopt_field_grid(fields[0].array);
  place_image(grid, &image);
  status = check_path(grid, path, image.options.has_time);
  if (status == GPUOPT_OK) status = check_ranks(grid->comm, path, &image);
  if (status != GPUOPT_OK) return status;
  if (!is_series(path)) return write_file(grid->comm, path, &image);
  gpuopt_series series;
  status = gpuopt_series_begin(grid->comm, "write_vtk", path, image.options.time, &series);
  if (status == GPUOPT_OK) status = write_file(grid->comm, series.frame, &image);
  return gpuopt_series_finish(&series, status);
}
