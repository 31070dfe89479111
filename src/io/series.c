#include "io/series.h"

#include "core/memory.h"
#include "core/utf8.h"
#include "io/text.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_INDEX_NBYTES = 64 << 20 };
#define VERSION_KEY "file-series-version"
#define VERSION "1.0"
#define MAX_TIME ((int64_t)1 << 53) /* ParaView's times are doubles */

/* part.vti.series has the frames part_000012.vti. False if that is too long. */
static bool frame_path(const gpuopt_series *series, int64_t time, char frame[PATH_MAX]) {
  const char *path = series->path, *end = path + strlen(path) - strlen(GPUOPT_SERIES_ENDING), *dot = end - 1;
  while (*dot != '.') dot--;
  return snprintf(frame, PATH_MAX, "%.*s_%06" PRId64 "%.*s", (int)(dot - path), path, time, (int)(end - dot),
                  dot) < PATH_MAX;
}

static json_t *frames_of(const gpuopt_series *series) { return json_object_get(series->index, "files"); }
static double time_of(const json_t *frame) { return json_number_value(json_object_get(frame, "time")); }

static bool is_index(const gpuopt_series *series) {
  const json_t *version = json_object_get(series->index, VERSION_KEY);
  if (version && (!json_is_string(version) || strcmp(json_string_value(version), VERSION) != 0)) return false;
  const json_t *frames = frames_of(series);
  for (size_t i = 0; i < json_array_size(frames); i++) {
    const json_t *frame = json_array_get(frames, i);
    if (!json_is_string(json_object_get(frame, "name")) || !json_is_number(json_object_get(frame, "time")))
      return false;
  }
  return json_is_array(frames);
}

static gpuopt_status read_index(gpuopt_series *series) {
  gpuopt_context *ctx = series->comm->ctx;
  struct stat facts;
  if (stat(series->path, &facts) != 0) {
    if (errno == ENOENT) return GPUOPT_OK;
    return gpuopt_fail_to_read(ctx, series->operation, series->path, errno);
  }
  if (S_ISREG(facts.st_mode)) {
    char *text;
    size_t nbytes;
    const gpuopt_status status = gpuopt_text_read(gpuopt_comm_self(ctx), series->operation, series->path,
                                                  MAX_INDEX_NBYTES, &text, &nbytes);
    if (status != GPUOPT_OK) return status;
    series->index = json_loadb(text, nbytes, 0, NULL);
    gpuopt_host_free(ctx, text);
  }
  if (is_index(series)) return GPUOPT_OK;
  return gpuopt_fail(ctx, GPUOPT_IO,
                     "%s: '%s' is not the index of a series of version " VERSION
                     "; remove it or choose another path",
                     series->operation, series->path);
}

static gpuopt_status prepare(gpuopt_series *series) {
  gpuopt_context *ctx = series->comm->ctx;
  if (series->time < 0 || series->time > MAX_TIME)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: time is %" PRId64 "; give 0 to 2^53", series->operation,
                       series->time);
  if (!gpuopt_utf8_is_valid(gpuopt_path_name(series->path)) ||
      !frame_path(series, series->time, series->frame))
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "%s: the path of a series is too long or not UTF-8; choose another",
                       series->operation);
  return series->comm->rank == 0 ? read_index(series) : GPUOPT_OK;
}

gpuopt_status gpuopt_series_begin(gpuopt_comm *comm, const char *operation, const char *path, int64_t time,
                                  gpuopt_series *series) {
  *series = (gpuopt_series){.comm = comm, .operation = operation, .path = path, .time = time};
  return gpuopt_comm_agree(comm, prepare(series));
}

/* The earlier frames and the new one, or NULL without memory. */
static json_t *next_index(const gpuopt_series *series) {
  const json_t *old = frames_of(series);
  json_t *frames = json_array();
  int failed = 0;
  for (size_t i = 0; i < json_array_size(old); i++)
    if (time_of(json_array_get(old, i)) < (double)series->time)
      failed |= json_array_append(frames, json_array_get(old, i));
  failed |= json_array_append_new(frames, json_pack("{s:s, s:I}", "name", gpuopt_path_name(series->frame),
                                                    "time", (json_int_t)series->time));
  json_t *index = failed ? NULL : json_pack("{s:s, s:O}", VERSION_KEY, VERSION, "files", frames);
  json_decref(frames);
  return index;
}

static gpuopt_status write_index(const gpuopt_series *series, gpuopt_file *file) {
  gpuopt_context *ctx = series->comm->ctx;
  json_t *index = next_index(series);
  const size_t nbytes = json_dumpb(index, NULL, 0, JSON_INDENT(1));
  char *text = nbytes ? gpuopt_host_allocate(ctx, nbytes + 1, 1) : NULL;
  gpuopt_status status = text ? GPUOPT_OK : GPUOPT_MEMORY;
  if (!nbytes || (text && json_dumpb(index, text, nbytes, JSON_INDENT(1)) != nbytes))
    status = gpuopt_fail(ctx, GPUOPT_MEMORY, "%s: there is no memory for the index '%s'", series->operation,
                         series->path);
  if (status == GPUOPT_OK) {
    text[nbytes] = '\n';
    gpuopt_file_append(file, text, nbytes + 1);
  }
  gpuopt_host_free(ctx, text);
  json_decref(index);
  return status;
}

/* Only files under the names that we give are ours to remove, whatever else an index lists. */
static void remove_later_frames(const gpuopt_series *series) {
  const json_t *old = frames_of(series);
  for (size_t i = 0; i < json_array_size(old); i++) {
    const json_t *frame = json_array_get(old, i);
    const int64_t time = json_integer_value(json_object_get(frame, "time"));
    char path[PATH_MAX];
    if (time > series->time && frame_path(series, time, path) &&
        strcmp(gpuopt_path_name(path), json_string_value(json_object_get(frame, "name"))) == 0)
      (void)unlink(path);
  }
}

gpuopt_status gpuopt_series_finish(gpuopt_series *series, gpuopt_status status) {
  gpuopt_file file;
  if (status == GPUOPT_OK) status = gpuopt_file_create(series->comm, series->operation, series->path, &file);
  if (status == GPUOPT_OK)
    status = gpuopt_file_finish(&file, gpuopt_file_is_writer(&file) ? write_index(series, &file) : GPUOPT_OK);
  if (status == GPUOPT_OK) remove_later_frames(series);
  json_decref(series->index);
  return status;
}
