/* What the writers of VTK's formats share. */
#ifndef GPUOPT_IO_VTK_H
#define GPUOPT_IO_VTK_H

#include "grid/grid.h"
#include "io/blocks.h"
#include "io/file.h"

#include <gpuopt/io.h>

enum { GPUOPT_VTK_MAX_NAME = 255 };
/* A field of bytes has field data under its name and this, which holds the value of one step. */
#define GPUOPT_VTK_SCALE_ENDING "_scale"

/* Fields that have been checked, and their grid as VTK sees it. A 2D grid is flat along z. */
typedef struct gpuopt_vtk_image {
  const struct gpuopt_mesh *mesh; /* or NULL for voxels, which have the next three */
  int64_t extent[6];              /* the first and last node of each axis */
  double origin[3], spacing[3];
  int count;
  const gpuopt_named_array *fields;
  gpuopt_vtk_options options;
} gpuopt_vtk_image;

/* "CellData" or "PointData". */
const char *gpuopt_vtk_section(gpuopt_location location);
/* How a field is stored. */
gpuopt_encoding gpuopt_vtk_encoding(const gpuopt_vtk_image *image, int field);
/* Whether the field is stored as bytes, and if so the name of its scale. */
typedef char gpuopt_vtk_scale_name[GPUOPT_VTK_MAX_NAME + sizeof GPUOPT_VTK_SCALE_ENDING];
bool gpuopt_vtk_scaled(const gpuopt_vtk_image *image, int field, gpuopt_vtk_scale_name name);
static inline bool gpuopt_vtk_has_scales(const gpuopt_vtk_image *image) {
  return image->options.bytes && *image->options.bytes;
}
/* The name of the first field with this many stored components, which viewers select at first, or NULL. */
const char *gpuopt_vtk_first(const gpuopt_vtk_image *image, gpuopt_location location, int components);

/* Collective. They give this rank's status, for gpuopt_file_finish. */
gpuopt_status gpuopt_vtk_xml_write(gpuopt_file *file, const gpuopt_vtk_image *image);
gpuopt_status gpuopt_vtkhdf_write(gpuopt_file *file, const gpuopt_vtk_image *image);

#endif
