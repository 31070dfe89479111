/* VTK's XML formats for images and meshes, with the values appended raw. An array follows its length in 64
 * bits or, if it is compressed, a table of its blocks. */
#include "core/memory.h"
#include "grid/mesh.h"
#include "io/vtk.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* An array's offset is known only when those before it are written, so the header leaves room for any, and
 * its closing quote. Blanks fill the rest, since meshio does not take leading zeros. */
enum { OFFSET_ROOM = 21 };

/* A mesh's arrays, which follow the fields. */
enum { POINTS, CONNECTIVITY, ENDS, TYPES, MESH_ARRAYS };

/* Ends a DataArray, and returns where in the file its offset belongs. */
static int64_t leave_blank(gpuopt_file *file, int components) {
  gpuopt_file_print(file, " NumberOfComponents=\"%d\" format=\"appended\" offset=\"", components);
  const int64_t blank = file->nbytes;
  gpuopt_file_print(file, "%*s/>\n", OFFSET_ROOM, "");
  return blank;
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
    blanks[i] = leave_blank(file, encoding.stream.components);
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

static void write_mesh_tags(gpuopt_file *file, int64_t blanks[MESH_ARRAYS]) {
  static const char *const starts[MESH_ARRAYS] = {
      [POINTS] = "      <Points>\n        <DataArray type=\"Float64\" Name=\"Points\"",
      [CONNECTIVITY] =
          "      </Points>\n      <Cells>\n        <DataArray type=\"Int32\" Name=\"connectivity\"",
      [ENDS] = "        <DataArray type=\"Int32\" Name=\"offsets\"",
      [TYPES] = "        <DataArray type=\"UInt8\" Name=\"types\""};
  for (int i = 0; i < MESH_ARRAYS; i++) {
    gpuopt_file_print(file, "%s", starts[i]);
    blanks[i] = leave_blank(file, i == POINTS ? 3 : 1);
  }
  gpuopt_file_print(file, "      </Cells>\n");
}

static void write_header(gpuopt_file *file, const gpuopt_vtk_image *image, int64_t *blanks) {
  const gpuopt_mesh *mesh = image->mesh;
  const char *type = mesh ? "UnstructuredGrid" : "ImageData";
  gpuopt_file_print(file,
                    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                    "<VTKFile type=\"%s\" version=\"1.0\" byte_order=\"%s\" header_type=\"UInt64\"%s>\n"
                    "  <%s",
                    type, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? "BigEndian" : "LittleEndian",
                    image->options.compress ? " compressor=\"vtkZLibDataCompressor\"" : "", type);
  if (!mesh) {
    write_extent(file, "WholeExtent", image->extent);
    write_vector(file, "Origin", image->origin);
    write_vector(file, "Spacing", image->spacing);
  }
  gpuopt_file_print(file, ">\n");
  if (gpuopt_vtk_has_scales(image)) write_scales(file, image);
  gpuopt_file_print(file, "    <Piece");
  if (mesh)
    gpuopt_file_print(file, " NumberOfPoints=\"%d\" NumberOfCells=\"%d\"", mesh->host.node_count,
                      mesh->host.count);
  else
    write_extent(file, "Extent", image->extent);
  gpuopt_file_print(file, ">\n");
  write_section(file, image, GPUOPT_NODES, blanks);
  write_section(file, image, GPUOPT_CELLS, blanks);
  if (mesh) write_mesh_tags(file, blanks + image->count);
  gpuopt_file_print(file, "    </Piece>\n  </%s>\n  <AppendedData encoding=\"raw\">\n   _", type);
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

/* `start` is that of the appended data. */
static gpuopt_status append_array(gpuopt_file *file, const gpuopt_encoding *encoding, int64_t blank,
                                  int64_t start) {
  char offset[OFFSET_ROOM + 1];
  const int length = snprintf(offset, sizeof offset, "%" PRId64 "\"", file->nbytes - start);
  gpuopt_file_write_at(file, blank, offset, (size_t)length);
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

/* Returns the length of the connectivity. */
static int32_t list_cells(const gpuopt_mesh *mesh, int32_t *connectivity, int32_t *ends, uint8_t *types) {
  enum { TRIANGLE = 5, QUAD = 9, TETRA = 10, HEXAHEDRON = 12 };
  int32_t length = 0;
  for (int cell = 0; cell < mesh->host.count; cell++) {
    int64_t nodes[8];
    const int count = gpuopt_mesh_cell(mesh, cell, nodes);
    for (int n = 0; n < count; n++) connectivity[length++] = (int32_t)nodes[n];
    ends[cell] = length;
    types[cell] = count == 3 ? TRIANGLE : count == 8 ? HEXAHEDRON : mesh->host.dimension == 2 ? QUAD : TETRA;
  }
  return length;
}

static gpuopt_status append_mesh(gpuopt_file *file, const gpuopt_vtk_image *image,
                                 const int64_t blanks[MESH_ARRAYS], int64_t start) {
  const gpuopt_cells *host = &image->mesh->host;
  int32_t *ends = gpuopt_host_allocate(file->comm->ctx, host->count, (host->corners + 1) * sizeof *ends + 1);
  if (!ends) return GPUOPT_MEMORY;
  int32_t *connectivity = ends + host->count;
  uint8_t *types = (uint8_t *)(connectivity + (size_t)host->count * host->corners);
  const int32_t length = list_cells(image->mesh, connectivity, ends, types);
  const struct {
    const void *values;
    int64_t count;
    size_t nbytes;
  } arrays[MESH_ARRAYS] = {[POINTS] = {host->points, (int64_t)3 * host->node_count, sizeof *host->points},
                           [CONNECTIVITY] = {connectivity, length, sizeof *connectivity},
                           [ENDS] = {ends, host->count, sizeof *ends},
                           [TYPES] = {types, host->count, sizeof *types}};
  gpuopt_status status = GPUOPT_OK;
  for (int i = 0; i < MESH_ARRAYS && status == GPUOPT_OK; i++) {
    const gpuopt_encoding encoding = {
        .stream = {.comm = file->comm, .ndim = 1, .extents = {arrays[i].count}, .components = 1},
        .operation = "write_vtk",
        .name = "the mesh",
        .compress = image->options.compress,
        .raw = arrays[i].values,
        .raw_value_nbytes = arrays[i].nbytes};
    status = append_array(file, &encoding, blanks[i], start);
  }
  gpuopt_host_free(file->comm->ctx, ends);
  return status;
}

static gpuopt_status write_image(gpuopt_file *file, const gpuopt_vtk_image *image, int64_t *blanks) {
  write_header(file, image, blanks);
  const int64_t start = file->nbytes;
  gpuopt_status status = GPUOPT_OK;
  for (int i = 0; i < image->count && status == GPUOPT_OK; i++) {
    const gpuopt_encoding encoding = gpuopt_vtk_encoding(image, i);
    status = append_array(file, &encoding, blanks[i], start);
  }
  if (status == GPUOPT_OK && image->mesh) status = append_mesh(file, image, blanks + image->count, start);
  if (status == GPUOPT_OK) gpuopt_file_print(file, "\n  </AppendedData>\n</VTKFile>\n");
  return status;
}

gpuopt_status gpuopt_vtk_xml_write(gpuopt_file *file, const gpuopt_vtk_image *image) {
  int64_t *blanks = gpuopt_host_allocate(file->comm->ctx, (size_t)image->count + MESH_ARRAYS, sizeof *blanks);
  gpuopt_status status = gpuopt_comm_agree(file->comm, blanks ? GPUOPT_OK : GPUOPT_MEMORY);
  if (status == GPUOPT_OK) status = write_image(file, image, blanks);
  gpuopt_host_free(file->comm->ctx, blanks);
  return status;
}
