/* Reads an STL file of either kind on the first rank, and gives every rank its triangles. */
#include "core/memory.h"
#include "io/file.h"
#include "io/text.h"
#include "io/triangle_mesh.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_NBYTES ((size_t)1 << 32)

typedef struct stl_file {
  gpuopt_context *ctx;
  const char *path;
  char *bytes;
  size_t nbytes;
} stl_file;

static gpuopt_status refuse(const stl_file *file, const char *fault) {
  return gpuopt_fail(file->ctx, GPUOPT_IO, "read_stl: '%s' %s", file->path, fault);
}

static gpuopt_status read_bytes(stl_file *file, int descriptor) {
  struct stat info;
  if (fstat(descriptor, &info) != 0) return gpuopt_fail_to_read(file->ctx, "read_stl", file->path, errno);
  if (!S_ISREG(info.st_mode)) return refuse(file, "is not a regular file; check the path");
  const size_t size = (size_t)info.st_size;
  if (size > MAX_NBYTES) return refuse(file, "is longer than the limit of 4 GiB; export it more coarsely");
  file->bytes = gpuopt_host_allocate(file->ctx, size, 1);
  if (!file->bytes) return GPUOPT_MEMORY;
  while (file->nbytes < size) {
    const ssize_t done = read(descriptor, file->bytes + file->nbytes, size - file->nbytes);
    if (done == 0) break;
    if (done < 0 && errno != EINTR) return gpuopt_fail_to_read(file->ctx, "read_stl", file->path, errno);
    if (done > 0) file->nbytes += (size_t)done;
  }
  return GPUOPT_OK;
}

static gpuopt_status parse_records(const stl_file *file, size_t count, gpuopt_triangle_mesh *mesh) {
  mesh->triangles = gpuopt_host_allocate(file->ctx, count, sizeof *mesh->triangles);
  if (!mesh->triangles) return GPUOPT_MEMORY;
  mesh->info.triangles = (int64_t)count;
  for (size_t i = 0; i < count; i++) {
    float vectors[4][3]; /* the normal, then the corners */
    memcpy(vectors, file->bytes + GPUOPT_STL_HEADER + i * GPUOPT_STL_RECORD, sizeof vectors);
    for (int corner = 0; corner < 3; corner++)
      for (int axis = 0; axis < 3; axis++) {
        if (!isfinite(vectors[corner + 1][axis]))
          return gpuopt_fail(file->ctx, GPUOPT_IO,
                             "read_stl: triangle %zu of '%s' has %g in place of a finite coordinate; export "
                             "the file again",
                             i + 1, file->path, vectors[corner + 1][axis]);
        mesh->triangles[i].corners[corner][axis] = vectors[corner + 1][axis];
      }
  }
  return GPUOPT_OK;
}

static gpuopt_status parse_binary(const stl_file *file, gpuopt_triangle_mesh *mesh) {
  uint32_t stated;
  memcpy(&stated, file->bytes + GPUOPT_STL_TITLE, sizeof stated);
  const size_t body = file->nbytes - GPUOPT_STL_HEADER, room = body / GPUOPT_STL_RECORD;
  if (stated > room)
    return gpuopt_fail(
        file->ctx, GPUOPT_IO,
        "read_stl: '%s' is truncated, or not STL: it states %u triangles and has room for %zu; "
        "export or copy it again",
        file->path, stated, room);
  size_t used = body;
  while (used > 0 && file->bytes[GPUOPT_STL_HEADER + used - 1] == 0) used--;
  /* A program that writes to a pipe cannot go back to fill in the count. */
  const size_t count = stated == 0 && used > 0 && body % GPUOPT_STL_RECORD == 0 ? room : stated;
  if (count > 0 && count < room && used > count * GPUOPT_STL_RECORD)
    gpuopt_warn(file->ctx,
                "read_stl: '%s' has %zu bytes after its %zu triangles, which are ignored; check that no part "
                "is missing",
                file->path, body - count * GPUOPT_STL_RECORD, count);
  return parse_records(file, count, mesh);
}

static bool is_utf16(const stl_file *file) {
  const char *bytes = file->bytes;
  return file->nbytes >= 4 && ((memcmp(bytes, "\xFF\xFE", 2) == 0 && bytes[2] && !bytes[3]) ||
                               (memcmp(bytes, "\xFE\xFF", 2) == 0 && !bytes[2] && bytes[3]));
}

/* The word "solid" proves nothing, as many binary titles start with it. But within the limit on a file's
 * length, the count's highest byte is below a tab, which no character of a text is. */
static bool is_binary(const stl_file *file) {
  return file->nbytes >= GPUOPT_STL_HEADER && (unsigned char)file->bytes[GPUOPT_STL_HEADER - 1] < '\t';
}

static gpuopt_status parse(stl_file *file, gpuopt_triangle_mesh *mesh) {
  if (file->nbytes == 0) return refuse(file, "is empty; export it again");
  if (is_utf16(file)) {
    gpuopt_host_free(file->ctx, file->bytes);
    const gpuopt_status status = gpuopt_text_read(gpuopt_comm_self(file->ctx), "read_stl", file->path,
                                                  MAX_NBYTES, &file->bytes, &file->nbytes);
    if (status != GPUOPT_OK) return status;
  }
  if (is_binary(file)) return parse_binary(file, mesh);
  if (gpuopt_stl_starts_as_text(file->bytes, file->nbytes))
    return gpuopt_stl_parse_text(file->path, file->bytes, file->nbytes, mesh);
  return refuse(file,
                "is truncated, or not STL: it starts with neither 'solid' nor a binary header; export it "
                "as STL");
}

static void warn_of_faults(const char *path, const gpuopt_triangle_mesh *mesh) {
  const gpuopt_triangle_mesh_fault *fault = mesh->open.edges ? &mesh->open : &mesh->flipped;
  if (fault->edges)
    gpuopt_warn(
        mesh->object.ctx,
        "read_stl: '%s' %s at %lld edges, one near (%g, %g, %g), so its volume and inside may be wrong; "
        "repair it",
        path, mesh->open.edges ? "is open" : "has triangles that face opposite ways", (long long)fault->edges,
        fault->near[0], fault->near[1], fault->near[2]);
}

static gpuopt_status load(const char *path, gpuopt_triangle_mesh *mesh) {
  stl_file file = {.ctx = mesh->object.ctx, .path = path};
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe is refused, not awaited */
  if (descriptor < 0) return gpuopt_fail_to_read(file.ctx, "read_stl", path, errno);
  gpuopt_status status = read_bytes(&file, descriptor);
  (void)close(descriptor);
  if (status == GPUOPT_OK) status = parse(&file, mesh);
  gpuopt_host_free(file.ctx, file.bytes);
  if (status != GPUOPT_OK) return status;
  if (mesh->info.triangles == 0) return refuse(&file, "is empty: it has no triangles; export it again");
  status = gpuopt_triangle_mesh_measure(mesh);
  if (status == GPUOPT_OK) warn_of_faults(path, mesh);
  return status;
}

static gpuopt_status share(gpuopt_comm *comm, gpuopt_triangle_mesh *mesh) {
  gpuopt_comm_spread(comm, &mesh->info, sizeof mesh->info, 0);
  gpuopt_comm_spread(comm, &mesh->open, sizeof mesh->open, 0);
  gpuopt_comm_spread(comm, &mesh->flipped, sizeof mesh->flipped, 0);
  const size_t count = (size_t)mesh->info.triangles;
  if (comm->rank != 0) mesh->triangles = gpuopt_host_allocate(comm->ctx, count, sizeof *mesh->triangles);
  const gpuopt_status status = gpuopt_comm_agree(comm, mesh->triangles ? GPUOPT_OK : GPUOPT_MEMORY);
  if (status == GPUOPT_OK) gpuopt_comm_spread(comm, mesh->triangles, count * sizeof *mesh->triangles, 0);
  return status;
}

static void destroy_mesh(void *object) {
  gpuopt_triangle_mesh *mesh = object;
  gpuopt_host_free(mesh->object.ctx, mesh->triangles);
}

gpuopt_status gpuopt_io_read_stl(gpuopt_context *ctx, const char *path, gpuopt_triangle_mesh **mesh) {
  gpuopt_comm *comm = gpuopt_comm_world(ctx);
  if (!path) path = "";
  gpuopt_path_compare_ranks(comm, "read_stl", path);
  gpuopt_triangle_mesh *made = gpuopt_object_new(ctx, sizeof *made, destroy_mesh);
  gpuopt_status status = gpuopt_comm_agree(comm, !made             ? GPUOPT_MEMORY
                                                 : comm->rank == 0 ? load(path, made)
                                                                   : GPUOPT_OK);
  if (status == GPUOPT_OK) status = share(comm, made);
  if (status != GPUOPT_OK) gpuopt_triangle_mesh_release(made);
  *mesh = status == GPUOPT_OK ? made : NULL;
  return status;
}
