/* VTK's XML image format, with the values appended raw, each field after its length in 64 bits. */
#include "io/vtk.h"

#include <inttypes.h>
#include <string.h>

static uint64_t stored_nbytes(const gpuopt_stream *stream) {
  return (uint64_t)(gpuopt_stream_points(stream) * stream->components) * gpuopt_dtype_size(stream->dtype);
}

/* Writes nothing if `text` is NULL. */
static void write_text_attribute(gpuopt_file *file, const char *name, const char *text) {
  if (!text) return;
  gpuopt_file_print(file, " %s=\"", name);
  while (*text) {
    const size_t plain = strcspn(text, "&<>\"'");
    gpuopt_file_append(file, text, plain);
    text += plain;
    if (*text) gpuopt_file_print(file, "&#%d;", *text++);
  }
  gpuopt_file_print(file, "\"");
}

static void write_section(gpuopt_file *file, const gpuopt_vtk_image *image, gpuopt_location location) {
  gpuopt_file_print(file, "      <%s", gpuopt_vtk_section(location));
  write_text_attribute(file, "Scalars", gpuopt_vtk_first(image, location, 1));
  write_text_attribute(file, "Vectors", gpuopt_vtk_first(image, location, 3));
  gpuopt_file_print(file, ">\n");
  uint64_t offset = 0;
  for (int i = 0; i < image->count; i++) {
    const gpuopt_stream stream = gpuopt_vtk_stream(image->fields[i].array);
    if (gpuopt_field_location(stream.array) == location) {
      gpuopt_file_print(file, "        <DataArray type=\"Float%d\"", stream.dtype == GPUOPT_F32 ? 32 : 64);
      write_text_attribute(file, "Name", image->fields[i].name);
      gpuopt_file_print(file, " NumberOfComponents=\"%d\" format=\"appended\" offset=\"%" PRIu64 "\"/>\n",
                        stream.components, offset);
    }
    offset += sizeof(uint64_t) + stored_nbytes(&stream);
  }
  gpuopt_file_print(file, "      </%s>\n", gpuopt_vtk_section(location));
}

static void write_extent(gpuopt_file *file, const char *name, const int64_t extent[6]) {
  gpuopt_file_print(file, " %s=\"0 %" PRId64 " 0 %" PRId64 " 0 %" PRId64 "\"", name, extent[1], extent[3],
                    extent[5]);
}

static void write_vector(gpuopt_file *file, const char *name, const double vector[3]) {
  gpuopt_file_print(file, " %s=\"%.17g %.17g %.17g\"", name, vector[0], vector[1], vector[2]);
}

static void write_header(gpuopt_file *file, const gpuopt_vtk_image *image) {
  gpuopt_file_print(file,
                    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                    "<VTKFile type=\"ImageData\" version=\"1.0\" byte_order=\"%s\" header_type=\"UInt64\">\n"
                    "  <ImageData",
                    __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? "BigEndian" : "LittleEndian");
  write_extent(file, "WholeExtent", image->extent);
  write_vector(file, "Origin", image->origin);
  write_vector(file, "Spacing", image->spacing);
  gpuopt_file_print(file, ">\n    <Piece");
  write_extent(file, "Extent", image->extent);
  gpuopt_file_print(file, ">\n");
  write_section(file, image, GPUOPT_NODES);
  write_section(file, image, GPUOPT_CELLS);
  gpuopt_file_print(file, "    </Piece>\n  </ImageData>\n  <AppendedData encoding=\"raw\">\n   _");
}

static gpuopt_status append_piece(void *file, const gpuopt_piece *piece) {
  gpuopt_file_append(file, piece->values, piece->nbytes);
  return gpuopt_file_status(file);
}

gpuopt_status gpuopt_vti_write(gpuopt_file *file, const gpuopt_vtk_image *image) {
  write_header(file, image);
  for (int i = 0; i < image->count; i++) {
    const gpuopt_stream stream = gpuopt_vtk_stream(image->fields[i].array);
    const uint64_t nbytes = stored_nbytes(&stream);
    gpuopt_file_append(file, &nbytes, sizeof nbytes);
    const gpuopt_status status = gpuopt_stream_run(&stream, append_piece, file);
    if (status != GPUOPT_OK) return status;
  }
  gpuopt_file_print(file, "\n  </AppendedData>\n</VTKFile>\n");
  return GPUOPT_OK;
}
