/* A binary STL file that is being written, on its group's first rank. */
#ifndef GPUOPT_IO_STL_FILE_H
#define GPUOPT_IO_STL_FILE_H

#include "core/array.h"
#include "io/file.h"
#include "io/triangle_mesh.h"

enum { GPUOPT_STL_BUFFERED = 4096 };

/* It starts as zeros, and is too large for the stack. */
typedef struct gpuopt_stl_file {
  gpuopt_file file;
  int64_t triangles;
  int buffered;
  char records[GPUOPT_STL_BUFFERED][GPUOPT_STL_RECORD];
} gpuopt_stl_file;

/* As gpuopt_file_create. */
gpuopt_status gpuopt_stl_create(gpuopt_comm *comm, const char *path, gpuopt_stl_file *stl);
void gpuopt_stl_add(gpuopt_stl_file *stl, const float *a, const float *b, const float *c);
/* Comes before gpuopt_file_finish. Refuses a surface without triangles, naming the two densities. */
gpuopt_status gpuopt_stl_close(gpuopt_stl_file *stl, double highest, double level);

/* Writes the boundary of a mesh's cells at or above the level. */
gpuopt_status gpuopt_stl_write_cells(const char *path, const gpuopt_array *density, double level);

#endif
