/* The ImageData type of the VTKHDF format. */
#include "io/vtk.h"
#include "io/vtkhdf_dataset.h"

static void write_section(gpuopt_h5 *h5, hid_t top, const gpuopt_vtk_image *image, gpuopt_location location) {
  const hid_t group = gpuopt_h5_add_group(h5, top, gpuopt_vtk_section(location));
  const char *scalars = gpuopt_vtk_first(image, location, 1), *vectors = gpuopt_vtk_first(image, location, 3);
  if (scalars) gpuopt_h5_set_text(h5, group, "Scalars", scalars);
  if (vectors) gpuopt_h5_set_text(h5, group, "Vectors", vectors);
  for (int i = 0; i < image->count; i++) {
    if (gpuopt_field_location(image->fields[i].array) != location) continue;
    const gpuopt_encoding encoding = gpuopt_vtk_encoding(image, i);
    if (encoding.bytes || encoding.compress)
      gpuopt_vtkhdf_add_encoded(h5, group, &encoding);
    else
      gpuopt_h5_add_dataset(h5, group, encoding.name, &encoding.stream);
  }
}

static void write_scales(gpuopt_h5 *h5, hid_t top, const gpuopt_vtk_image *image) {
  const hid_t group = gpuopt_h5_add_group(h5, top, "FieldData");
  gpuopt_vtk_scale_name name;
  for (int i = 0; i < image->count; i++)
    if (gpuopt_vtk_scaled(image, i, name)) gpuopt_vtkhdf_add_number(h5, group, name, 1.0 / GPUOPT_BYTE_ONE);
}

gpuopt_status gpuopt_vtkhdf_write(gpuopt_file *file, const gpuopt_vtk_image *image) {
  static const int64_t version[2] = {1, 0};
  static const double direction[9] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
  gpuopt_h5 h5;
  gpuopt_h5_create(file, &h5);
  const hid_t top = gpuopt_h5_add_group(&h5, h5.root, "VTKHDF");
  gpuopt_h5_set_integers(&h5, top, "Version", 2, version);
  gpuopt_h5_set_text(&h5, top, "Type", "ImageData");
  gpuopt_h5_set_integers(&h5, top, "WholeExtent", 6, image->extent);
  gpuopt_h5_set_numbers(&h5, top, "Origin", 3, image->origin);
  gpuopt_h5_set_numbers(&h5, top, "Spacing", 3, image->spacing);
  gpuopt_h5_set_numbers(&h5, top, "Direction", 9, direction);
  if (gpuopt_vtk_has_scales(image)) write_scales(&h5, top, image);
  write_section(&h5, top, image, GPUOPT_NODES);
  write_section(&h5, top, image, GPUOPT_CELLS);
  return gpuopt_h5_close(&h5);
}
