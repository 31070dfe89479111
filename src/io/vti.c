/* VTK's XML image format, with the values appended raw. A field follows its length in 64 bits or, if it is
 * compressed, a table of its blocks. */
#include "core/memory.h"
#include "io/vtk.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* A field's offset is known only when those before it are written, so the header leaves room for any. */
#define OFFSET_FORMAT "%020" PRId64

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

/* Notes in `blanks` where in the file each field's offset belongs. */
static void write_section(gpuopt_file *file, const gpuopt_vtk_image *image, gpuopt_location location,
                          int64_t *blanks) {
  gpuopt_file_print(file, "      <%s", gpuopt_vtk_section(location));
  write_text_attribute(file, "Scalars", gpuopt_vtk_first(image, location, 1));
  write_text_attribute(file, "Vectors", gpuopt_vtk_first(image, location, 3));
  gpuopt_file_print(file, ">\n");
  for (int i = 0; i < image->count; i++) {
    const gpuopt_encoding encoding = gpuopt_vtk_encoding(image, i);
    if (gpuopt_field_location(encoding.stream.array) != location) continue;
    gpuopt_file_print(file, "        <DataArray type=\"%s%zu\"", encoding.bytes ? "UInt" : "Float",
                      8 * gpuopt_encoding_value_nbytes(&encoding));
    write_text_attribute(file, "Name", encoding.name);
    gpuopt_file_print(file, " NumberOfComponents=\"%d\" format=\"appended\" offset=\"",
                      encoding.stream.components);
    blanks[i] = file->nbytes;
    gpuopt_file_print(file, OFFSET_FORMAT "\"/>\n", (int64_t)0);
  }
  gpuopt_file_print(file, "      </%s>\n", gpuopt_vtk_section(location));
}

static void write_scales(gpuopt_file *file, const gpuopt_vtk_image *image) {
  gpuopt_file_print(file, "    <FieldData>\n");
  for (int i = 0; i < image->count; i++) {
    gpuopt_vtk_scale_name name;
    if (!gpuopt_vtk_scaled(image, i, name)) continue;
    gpuopt_file_print(file, "      <DataArray type=\"Float64\"");
    write_text_attribute(file, "Name", name);
    gpuopt_file_print(file, " NumberOfTuples=\"1\" format=\"ascii\">%.17g</DataArray>\n",
                      1.0 / GPUOPT_BYTE_ONE);
  }
  gpuopt_file_print(file, "    </FieldData>\n");
}

static void write_extent(gpuopt_file *file, const char *name, const int64_t extent[6]) {
  gpuopt_file_print(file, " %s=\"0 %" PRId64 " 0 %" PRId64 " 0 %" PRId64 "\"", name, extent[1], extent[3],
                    extent[5]);
}

static void write_vector(gpuopt_file *file, const char *name, const double vector[3]) {
  gpuopt_file_print(file, " %s=\"%.17g %.17g %.17g\"", name, vector[0], vector[1], vector[2]);
}

static void write_header(gpuopt_file *file, const gpuopt_vtk_image *image, int64_t *blanks) {
  gpuopt_file_print(
      file,
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<VTKFile type=\"ImageData\" version=\"1.0\" byte_order=\"%s\" header_type=\"UInt64\"%s>\n"
      "  <ImageData",
      __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? "BigEndian" : "LittleEndian",
      image->options.compress ? " compressor=\"vtkZLibDataCompressor\"" : "");
  write_extent(file, "WholeExtent", image->extent);
  write_vector(file, "Origin", image->origin);
  write_vector(file, "Spacing", image->spacing);
  gpuopt_file_print(file, ">\n");
  if (gpuopt_vtk_has_scales(image)) write_scales(file, image);
  gpuopt_file_print(file, "    <Piece");
  write_extent(file, "Extent", image->extent);
  gpuopt_file_print(file, ">\n");
  write_section(file, image, GPUOPT_NODES, blanks);
  write_section(file, image, GPUOPT_CELLS, blanks);
  gpuopt_file_print(file, "    </Piece>\n  </ImageData>\n  <AppendedData encoding=\"raw\">\n   _");
}

typedef struct field_writer {
  gpuopt_file *file;
  int64_t table; /* where the sizes of compressed blocks go, or 0 */
} field_writer;

static gpuopt_status append_block(void *user, const gpuopt_encoded_block *block) {
  const field_writer *writer = user;
  const uint64_t nbytes = block->nbytes;
  if (writer->table)
    gpuopt_file_write_at(writer->file, writer->table + block->index * (int64_t)sizeof nbytes, &nbytes,
                         sizeof nbytes);
  gpuopt_file_append(writer->file, block->data, block->nbytes);
  return gpuopt_file_status(writer->file);
}

static gpuopt_status append_field(gpuopt_file *file, const gpuopt_encoding *encoding) {
  const uint64_t nbytes = gpuopt_encoding_nbytes(encoding, gpuopt_stream_points(&encoding->stream));
  field_writer writer = {file, 0};
  if (encoding->compress) {
    const uint64_t block = gpuopt_encoding_nbytes(encoding, gpuopt_encoding_block_points(encoding));
    const uint64_t count = (nbytes - 1) / block + 1, head[] = {count, block, nbytes % block};
    gpuopt_file_append(file, head, sizeof head);
    writer.table = file->nbytes;
    gpuopt_file_resize(file, writer.table + (int64_t)(count * sizeof *head));
  } else {
    gpuopt_file_append(file, &nbytes, sizeof nbytes);
  }
  return gpuopt_encoding_run(encoding, append_block, &writer);
}

static gpuopt_status write_image(gpuopt_file *file, const gpuopt_vtk_image *image, int64_t *blanks) {
  write_header(file, image, blanks);
  const int64_t start = file->nbytes;
  for (int i = 0; i < image->count; i++) {
    char offset[24];
    const int length = snprintf(offset, sizeof offset, OFFSET_FORMAT, file->nbytes - start);
    gpuopt_file_write_at(file, blanks[i], offset, (size_t)length);
    const gpuopt_encoding encoding = gpuopt_vtk_encoding(image, i);
    const gpuopt_status status = append_field(file, &encoding);
    if (status != GPUOPT_OK) return status;
  }
  gpuopt_file_print(file, "\n  </AppendedData>\n</VTKFile>\n");
  return GPUOPT_OK;
}

gpuopt_status gpuopt_vti_write(gpuopt_file *file, const gpuopt_vtk_image *image) {
  int64_t *blanks = gpuopt_host_allocate(file->comm->ctx, (size_t)image->count, sizeof *blanks);
  gpuopt_status status = gpuopt_comm_agree(file->comm, blanks ? GPUOPT_OK : GPUOPT_MEMORY);
  if (status == GPUOPT_OK) status = write_image(file, image, blanks);
  gpuopt_host_free(file->comm->ctx, blanks);
  return status;
}
