/* Saves arrays as HDF5 or .npy. */
#include "core/memory.h"
#include "core/utf8.h"
#include "io/h5.h"
#include "io/npy.h"

#include <gpuopt/io.h>
#include <stdlib.h>
#include <string.h>

static gpuopt_status check_name(gpuopt_context *ctx, const char *name) {
  if (!name || !*name)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "save: an array's name is empty; give each array a name");
  if (!gpuopt_utf8_is_valid(name) || strlen(name) > GPUOPT_H5_MAX_NAME)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "save: a name of %zu bytes is too long or not UTF-8; use up to %d bytes of UTF-8",
                       strlen(name), GPUOPT_H5_MAX_NAME);
  for (const char *part = name;; part++) {
    const size_t length = strcspn(part, "/");
    if (length == 0 || (length == 1 && *part == '.'))
      return gpuopt_fail(
          ctx, GPUOPT_INVALID,
          "save: the name '%s' has a part that is empty or '.'; write it as \"name\" or \"group/name\"",
          name);
    part += length;
    if (!*part) return GPUOPT_OK;
  }
}

/* Whether `inner` is `outer`, or lies in a group of that name. */
static bool is_within(const char *inner, const char *outer) {
  while (*outer && *inner == *outer) inner++, outer++;
  return !*outer && (!*inner || *inner == '/');
}

static int place_of(char letter) { return letter == '/' ? 1 : 2 * (unsigned char)letter; }

/* In this order, whatever lies within a name comes straight after it. */
static int compare_paths(const void *left, const void *right) {
  const char *a = *(const char *const *)left, *b = *(const char *const *)right;
  while (*a && *a == *b) a++, b++;
  return place_of(*a) - place_of(*b);
}

static gpuopt_status check_clashes(gpuopt_context *ctx, int count, const gpuopt_named_array *arrays) {
  const char **names = gpuopt_host_allocate(ctx, (size_t)count, sizeof *names);
  if (!names) return GPUOPT_MEMORY;
  for (int i = 0; i < count; i++) names[i] = arrays[i].name;
  qsort(names, (size_t)count, sizeof *names, compare_paths);
  gpuopt_status status = GPUOPT_OK;
  for (int i = 1; i < count && status == GPUOPT_OK; i++)
    if (is_within(names[i], names[i - 1]))
      status = gpuopt_fail(ctx, GPUOPT_INVALID, "save: the names '%s' and '%s' clash; rename one",
                           names[i - 1], names[i]);
  gpuopt_host_free(ctx, names);
  return status;
}

static gpuopt_status check_arrays(gpuopt_comm *comm, bool npy, int count, const gpuopt_named_array *arrays) {
  gpuopt_context *ctx = comm->ctx;
  if (count < 1 || !arrays)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "save: there are no arrays; give some, as in {x = a}");
  if (npy && count > 1)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "save: there are %d arrays, but a .npy file holds one; end the path in .h5", count);
  for (int i = 0; i < count; i++) {
    const gpuopt_array *array = arrays[i].array;
    if (!array) return gpuopt_fail(ctx, GPUOPT_INVALID, "save: array %d is NULL; give an array", i);
    const gpuopt_status status = npy ? GPUOPT_OK : check_name(ctx, arrays[i].name);
    if (status != GPUOPT_OK) return status;
    if (gpuopt_field_grid(array) && array->layout.comm->ranks != comm->ranks)
      return gpuopt_fail(ctx, GPUOPT_INVALID,
                         "save: some fields are split over the ranks and some are not; save them apart");
  }
  return count > 1 ? check_clashes(ctx, count, arrays) : GPUOPT_OK;
}

static gpuopt_status check_path(gpuopt_context *ctx, const char *path) {
  if (path && !gpuopt_path_ends_with(path, ".npz") && !gpuopt_path_ends_with(path, ".csv")) return GPUOPT_OK;
  return gpuopt_fail(ctx, GPUOPT_INVALID, "save: the path is '%s'; end it in .h5 or .npy, or use write_csv",
                     path ? path : "");
}

/* Ranks that differ in which arrays are fields would wait for each other for ever. */
static bool ranks_agree(gpuopt_comm *comm, int count, const gpuopt_named_array *arrays) {
  uint64_t digest = (uint64_t)count;
  for (int i = 0; i < count; i++)
    digest =
        1000003 * digest + (gpuopt_field_grid(arrays[i].array) ? (uint64_t)arrays[i].array->n_global : 0);
  return gpuopt_comm_same(comm, &digest, sizeof digest);
}

static gpuopt_status write_hdf5(gpuopt_file *file, int count, const gpuopt_named_array *arrays) {
  gpuopt_h5 h5;
  gpuopt_h5_create_archive(file, 0, &h5);
  for (int i = 0; i < count; i++) gpuopt_h5_add_array(&h5, h5.root, arrays[i].name, arrays[i].array);
  return gpuopt_h5_close(&h5);
}

gpuopt_status gpuopt_io_save(gpuopt_context *ctx, const char *path, int count,
                             const gpuopt_named_array *arrays) {
  gpuopt_comm *comm = gpuopt_comm_world(ctx);
  for (int i = 0; i < count && arrays; i++)
    if (arrays[i].array && gpuopt_field_grid(arrays[i].array)) comm = arrays[i].array->layout.comm;
  const bool npy = path && gpuopt_path_ends_with(path, ".npy");
  gpuopt_status status = check_path(ctx, path);
  if (status == GPUOPT_OK) status = check_arrays(comm, npy, count, arrays);
  status = gpuopt_comm_agree(comm, status);
  if (status != GPUOPT_OK) return status;
  if (!ranks_agree(comm, count, arrays))
    return gpuopt_fail(ctx, GPUOPT_INVALID, "save: the ranks give different arrays; give all the same");
  gpuopt_file file;
  status = gpuopt_file_create(comm, "save", path, &file);
  if (status != GPUOPT_OK) return status;
  return gpuopt_file_finish(&file, npy ? gpuopt_npy_write(&file, arrays[0].array)
                                       : write_hdf5(&file, count, arrays));
}
