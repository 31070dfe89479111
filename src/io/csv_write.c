/* Writes a vector or a matrix as CSV. */
#include "core/array.h"
#include "core/memory.h"
#include "io/csv_labels.h"
#include "io/file.h"
#include "io/number.h"

#include <gpuopt/io.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { BLOCK_VALUES = 1 << 17, BUFFER_NBYTES = 1 << 18 };

typedef struct writer {
  gpuopt_file file;
  const gpuopt_array *data;
  int64_t rows, columns, block_rows;
  const char *const *names, *const *labels;
  const char *index_name;
  double *block; /* block_rows x columns */
  char *text;    /* BUFFER_NBYTES, and room for any one cell */
  char *next;
} writer;

static void flush(writer *self) {
  gpuopt_file_append(&self->file, self->text, (size_t)(self->next - self->text));
  self->next = self->text;
}

static void end_cell(writer *self, char *end, bool is_last) {
  *end = is_last ? '\n' : ',';
  self->next = end + 1;
  if (self->next - self->text >= BUFFER_NBYTES) flush(self);
}

/* Row labels need a header, whose first cell says that they are not values. */
static void write_header(writer *self) {
  if (self->labels)
    end_cell(self,
             *self->index_name ? gpuopt_csv_encode(self->index_name, true, false, self->next) : self->next,
             false);
  for (int64_t j = 0; j < self->columns && (self->names || self->labels); j++) {
    char made_up[GPUOPT_NUMBER_SIZE];
    snprintf(made_up, sizeof made_up, "x%" PRId64, j + 1);
    end_cell(self, gpuopt_csv_encode(self->names ? self->names[j] : made_up, true, false, self->next),
             j + 1 == self->columns);
  }
}

/* Quotes tell the reader that a label which could pass for a value or a summary is neither. */
static char *write_label(const writer *self, int64_t row) {
  const gpuopt_csv_cell label = gpuopt_csv_cell_of(self->labels[row]);
  const bool quoted = gpuopt_csv_kind_of(label, NULL) == GPUOPT_CSV_NUMBER ||
                      gpuopt_csv_may_be_summary(label) ||
                      (!gpuopt_csv_is_digit(*label.start) && !gpuopt_csv_is_date(label) &&
                       gpuopt_csv_is_serial(gpuopt_csv_cell_of(self->labels[0])));
  return gpuopt_csv_encode(label.start, false, quoted, self->next);
}

static void write_block(writer *self, int64_t first, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    if (self->labels) end_cell(self, write_label(self, first + i), false);
    for (int64_t j = 0; j < self->columns; j++)
      end_cell(self, self->next + gpuopt_number_format(self->block[i + count * j], self->next),
               j + 1 == self->columns);
  }
}

static gpuopt_status write_rows(writer *self) {
  const bool writes = gpuopt_file_is_writer(&self->file), reads = writes || gpuopt_field_grid(self->data);
  gpuopt_status status = GPUOPT_OK;
  if (writes) write_header(self);
  for (int64_t first = 0; first < self->rows && status == GPUOPT_OK; first += self->block_rows) {
    const int64_t count = self->rows - first < self->block_rows ? self->rows - first : self->block_rows;
    for (int64_t j = 0; j < self->columns && reads && status == GPUOPT_OK; j++)
      status = gpuopt_array_read(self->data, first + self->rows * j, count, self->block + count * j);
    if (writes && status == GPUOPT_OK) write_block(self, first, count);
    status =
        gpuopt_comm_agree(self->file.comm, status == GPUOPT_OK ? gpuopt_file_status(&self->file) : status);
  }
  flush(self);
  return status;
}

static size_t longest_of(const char *const *texts, int64_t count, size_t longest) {
  for (int64_t i = 0; texts && i < count; i++)
    if (strlen(texts[i]) > longest) longest = strlen(texts[i]);
  return longest;
}

static gpuopt_status allocate_and_write(writer *self) {
  gpuopt_context *ctx = self->file.comm->ctx;
  const size_t longest =
      longest_of(self->names, self->columns, longest_of(self->labels, self->rows, strlen(self->index_name)));
  self->block = gpuopt_host_allocate(ctx, (size_t)(self->block_rows * self->columns), sizeof *self->block);
  self->next = self->text =
      self->block ? gpuopt_host_allocate(ctx, BUFFER_NBYTES + 3 * longest + GPUOPT_NUMBER_SIZE, 1) : NULL;
  gpuopt_status status = gpuopt_comm_agree(self->file.comm, self->text ? GPUOPT_OK : GPUOPT_MEMORY);
  if (status == GPUOPT_OK) status = write_rows(self);
  gpuopt_host_free(ctx, self->text);
  gpuopt_host_free(ctx, self->block);
  return status;
}

static gpuopt_status check_data(gpuopt_context *ctx, const char *path, const gpuopt_array *data) {
  if (!path || !data)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "write_csv: the path or the data is NULL; give both");
  if (data->ndim != 1 && data->ndim != 2)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "write_csv: the data is %d-dimensional; reshape it to 1 or 2 dimensions, or use save",
                       data->ndim);
  if (data->ndim == 2 && data->shape[1] == 0)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "write_csv: the data has no columns; give at least one");
  return GPUOPT_OK;
}

gpuopt_status gpuopt_io_write_csv(gpuopt_context *ctx, const char *path, const gpuopt_array *data,
                                  const char *index_name) {
  gpuopt_comm *comm = data && gpuopt_field_grid(data) ? data->layout.comm : gpuopt_comm_world(ctx);
  gpuopt_status status = gpuopt_comm_agree(comm, check_data(ctx, path, data));
  if (status != GPUOPT_OK) return status;
  int64_t shape[2] = {data->shape[0], data->ndim == 2 ? data->shape[1] : 1};
  gpuopt_comm_spread(comm, shape, sizeof shape, 0); /* a plain array may differ between ranks */
  writer self = {.data = data,
                 .rows = shape[0],
                 .columns = shape[1],
                 .block_rows = BLOCK_VALUES / shape[1] + 1,
                 .names = comm->rank == 0 ? gpuopt_array_labels(data, 1) : NULL,
                 .labels = comm->rank == 0 ? gpuopt_array_labels(data, 0) : NULL,
                 .index_name = index_name ? index_name : ""};
  status = gpuopt_file_create(comm, "write_csv", path, &self.file);
  return status == GPUOPT_OK ? gpuopt_file_finish(&self.file, allocate_and_write(&self)) : status;
}
