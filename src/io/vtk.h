/* What the writers of VTK's two image formats share. */
#ifndef GPUOPT_IO_VTK_H
#define GPUOPT_IO_VTK_H

#include "grid/grid.h"
#include "io/file.h"
#include "io/stream.h"

#include <gpuopt/io.h>

/* Fields that have been checked, and their grid as VTK sees it. A 2D grid is flat along z. */
typedef struct gpuopt_vtk_image {
  int64_t extent[6]; /* the first and last node of each axis */
  double origin[3], spacing[3];
  int count;
  const gpuopt_named_array *fields;
} gpuopt_vtk_image;

/* "CellData" or "PointData". */
const char *gpuopt_vtk_section(gpuopt_location location);
/* A field's values as they are stored. */
gpuopt_stream gpuopt_vtk_stream(const gpuopt_array *field);
/* The name of the first field with this many stored components, which viewers select at first, or NULL. */
const char *gpuopt_vtk_first(const gpuopt_vtk_image *image, gpuopt_location location, int components);

/* Collective. They give this rank's status, for gpuopt_file_finish. */
gpuopt_status gpuopt_vti_write(gpuopt_file *file, const gpuopt_vtk_image *image);
gpuopt_status gpuopt_vtkhdf_write(gpuopt_file *file, const gpuopt_vtk_image *image);

#endif
