/* Files. Calls are collective over the ranks that share the data (all of the context's for a plain array),
 * and only the first of them touches the file. Writers replace an existing file only when the new one is
 * whole. */
#ifndef GPUOPT_IO_H
#define GPUOPT_IO_H

#include <gpuopt/grid.h>

typedef struct gpuopt_named_array {
  const char *name; /* UTF-8 */
  const gpuopt_array *array;
} gpuopt_named_array;

/* Tables */

/* A column of a file: by `name`, or where that is NULL, by `position`. */
typedef struct gpuopt_csv_column {
  const char *name;
  int64_t position;
} gpuopt_csv_column;

typedef enum gpuopt_csv_missing {
  GPUOPT_CSV_MISSING_ERROR,
  GPUOPT_CSV_MISSING_NAN,
  GPUOPT_CSV_MISSING_DROP
} gpuopt_csv_missing;

typedef enum gpuopt_csv_header {
  GPUOPT_CSV_HEADER_AUTO,
  GPUOPT_CSV_HEADER_YES,
  GPUOPT_CSV_HEADER_NO
} gpuopt_csv_header;

/* All zeros gives the defaults. */
typedef struct gpuopt_csv_options {
  int64_t column_count; /* 0: all but the index */
  const gpuopt_csv_column *columns;
  const gpuopt_csv_column *index; /* the row labels; NULL: a column of dates or words, if there is one */
  bool no_index;                  /* no such column is looked for */
  gpuopt_csv_missing missing;
  const char *const *na;   /* more words for a missing value, ending with NULL */
  char separator, decimal; /* 0: as the file shows. A separator of ' ' is any run of spaces and tabs */
  gpuopt_csv_header header;
  int64_t skip;       /* lines above the table; 0: titles are recognised */
  int64_t subheaders; /* rows below the header, such as units, to be left out */
  int64_t rows;       /* the most to read; 0: all */
  const char *exec;
} gpuopt_csv_options;

/* A plain f64 matrix, with the header and the index as its labels. A file that cannot be read is GPUOPT_IO,
 * and a table that is faulty or ambiguous GPUOPT_INVALID. `options` may be NULL. */
GPUOPT_API gpuopt_status gpuopt_io_read_csv(gpuopt_context *ctx, const char *path,
                                            const gpuopt_csv_options *options, gpuopt_array **data);
/* A vector or matrix with its labels. `index_name` heads the row labels, and may be NULL. */
GPUOPT_API gpuopt_status gpuopt_io_write_csv(gpuopt_context *ctx, const char *path, const gpuopt_array *data,
                                             const char *index_name);

/* Arrays. Element (i, j) is NumPy's [i, j], in both formats. */

/* A path that ends in .npy takes one array, whose name is not kept; any other takes HDF5, where a '/' in a
 * name makes a group. */
GPUOPT_API gpuopt_status gpuopt_io_save(gpuopt_context *ctx, const char *path, int count,
                                        const gpuopt_named_array *arrays);

/* All zeros gives the defaults. */
typedef struct gpuopt_load_options {
  gpuopt_grid *grid; /* arrays with the shape of its cells, or of its nodes x components, become fields */
  const char *const *names; /* the datasets to load, ending with NULL; NULL: all */
  const char *exec;         /* for plain arrays */
} gpuopt_load_options;

/* The arrays of one file. */
typedef struct gpuopt_archive gpuopt_archive;

/* Reads HDF5 or .npy, whichever the file holds. The one array of the latter has the name "". `options` may be
 * NULL. */
GPUOPT_API gpuopt_status gpuopt_io_load(gpuopt_context *ctx, const char *path,
                                        const gpuopt_load_options *options, gpuopt_archive **archive);
GPUOPT_API void gpuopt_archive_release(gpuopt_archive *archive);
GPUOPT_API int gpuopt_archive_count(const gpuopt_archive *archive);
/* Both are borrowed from the archive, and NULL for an index out of range. */
GPUOPT_API const char *gpuopt_archive_name(const gpuopt_archive *archive, int index);
GPUOPT_API gpuopt_array *gpuopt_archive_array(const gpuopt_archive *archive, int index);

/* Pictures */

/* All zeros gives the defaults. */
typedef struct gpuopt_vtk_options {
  const char *const *bytes; /* fields with values in 0 to 1 to store as 0 to 255, ending with NULL */
  bool compress;            /* without loss, by zlib */
  bool has_time;            /* a series needs a time, and a single file has none */
  int64_t time;
} gpuopt_vtk_options;

/* Cell and node fields of one grid, for ParaView. The path's ending picks the format: .vtkhdf or .vti, and
 * for a mesh .vtu. With .series after that, the path is the index of a time series: the fields become its
 * last frame, in place of those of the same and later times. `options` may be NULL. */
GPUOPT_API gpuopt_status gpuopt_io_write_vtk(gpuopt_context *ctx, const char *path, int count,
                                             const gpuopt_named_array *fields,
                                             const gpuopt_vtk_options *options);

typedef struct gpuopt_png_options {
  int width;                 /* pixels; the height follows from the grid */
  double level;              /* 3D: the density at which the surface is drawn */
  double azimuth, elevation; /* 3D: where the viewer stands, in degrees, with z up */
} gpuopt_png_options;

GPUOPT_API gpuopt_png_options gpuopt_png_defaults(void);
/* A density: a cell field, or a plain array of 2 or 3 dimensions. Grey levels in 2D, a shaded view in 3D.
 * `options` may be NULL. */
GPUOPT_API gpuopt_status gpuopt_io_write_png(gpuopt_context *ctx, const char *path,
                                             const gpuopt_array *density, const gpuopt_png_options *options);

/* Each pair of the 1 to 32 columns of `points`, with histograms on the diagonal. A `width` of 0 suits their
 * number. */
GPUOPT_API gpuopt_status gpuopt_io_write_pairs_png(gpuopt_context *ctx, const char *path,
                                                   const gpuopt_array *points, int width);

#endif
