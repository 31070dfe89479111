#include "de/tables.h"

#include "core/memory.h"
#include "de/optimizer.h"

#include <float.h>
#include <stdio.h>

/* The order of the columns and the length of a piece are part of the file's format. */
enum { PIECE_ROWS = 65536 };

typedef enum column_type { INT, LONG, FLOAT, DOUBLE } column_type;

/* `count` values side by side. Lists of columns end with a zeroed one. */
typedef struct column {
  size_t offset;
  int count;
  column_type type;
  double least, most; /* NaN: any value will do, NaN included */
} column;

#define COLUMNS(record, member, count, type, ...)                                                            \
  { offsetof(record, member), count, type, __VA_ARGS__ }
#define COLUMN(record, member, type, ...) COLUMNS(record, member, 1, type, __VA_ARGS__)
#define ANY NAN, NAN
#define NUMBER -INFINITY, INFINITY
#define COUNT 0, 0x1p53
#define BUDGET 0, 0x1p63
#define FLAG 0, 1
#define SIZE 1, GPUOPT_DE_MAX_MEMBERS

static const column header_columns[] = {
    COLUMN(gpuopt_de_header, islands, LONG, 1, GPUOPT_DE_MAX_ISLANDS),
    COLUMN(gpuopt_de_header, population, LONG, SIZE),
    COLUMN(gpuopt_de_header, generations, LONG, 1, 0x1p53),
    COLUMN(gpuopt_de_header, max_evaluations, LONG, BUDGET),
    COLUMN(gpuopt_de_header, max_generations, LONG, BUDGET),
    COLUMN(gpuopt_de_header, target, DOUBLE, NUMBER),
    COLUMN(gpuopt_de_header, constraints, LONG, -1, 0x1p53),
    COLUMN(gpuopt_de_header, equalities, LONG, -1, 0x1p53),
    COLUMN(gpuopt_de_header, polish_evaluations, LONG, COUNT),
    COLUMN(gpuopt_de_header, gpu_evaluations, LONG, COUNT),
    COLUMN(gpuopt_de_header, bytes_sent, LONG, 0, 0x1p62),
    COLUMN(gpuopt_de_header, seconds, DOUBLE, 0, DBL_MAX),
    COLUMN(gpuopt_de_header, points_kept, LONG, 1, 0x1p53),
    COLUMN(gpuopt_de_header, history_count, LONG, 1, GPUOPT_DE_MAX_HISTORY),
    COLUMN(gpuopt_de_header, history_step, LONG, 1, 0x1p53),
    COLUMN(gpuopt_de_header, polished, INT, FLAG),
    COLUMN(gpuopt_de_header, migration_owed, INT, FLAG),
    COLUMN(gpuopt_de_header, in_flight, INT, FLAG),
    {0}};

static const column history_columns[] = {COLUMN(gpuopt_de_entry, generation, LONG, 1, 0x1p53),
                                         COLUMN(gpuopt_de_entry, population, LONG, SIZE),
                                         COLUMN(gpuopt_de_entry, evaluations, LONG, COUNT),
                                         COLUMN(gpuopt_de_entry, value, DOUBLE, ANY),
                                         COLUMN(gpuopt_de_entry, violation, DOUBLE, ANY),
                                         COLUMN(gpuopt_de_entry, seconds, DOUBLE, NUMBER),
                                         {0}};

static const column island_columns[] = {
    COLUMN(de_island, budget, LONG, BUDGET),
    COLUMN(de_island, generation, LONG, 1, 0x1p53),
    COLUMN(de_island, evaluations, LONG, 1, 0x1p53),
    COLUMN(de_island, non_finite, LONG, COUNT),
    COLUMN(de_island, restarts, LONG, COUNT),
    COLUMN(de_island, migrants, LONG, COUNT),
    COLUMN(de_island, run_generation, LONG, COUNT),
    COLUMN(de_island, run_evaluations, LONG, COUNT),
    COLUMNS(de_island, record, DE_SCORE_WORDS, DOUBLE, NUMBER),
    COLUMN(de_island, progress, DOUBLE, 0, 1),
    COLUMN(de_island, tolerance, DOUBLE, 0, DBL_MAX),
    COLUMN(de_island, first_tolerance, DOUBLE, 0, DBL_MAX),
    COLUMN(de_island, tied_spread, DOUBLE, ANY),
    COLUMNS(de_island, memory_f, DE_MEMORY, FLOAT, -2, 2),
    COLUMNS(de_island, memory_cr, DE_MEMORY, FLOAT, -2, 2),
    COLUMNS(de_island, memory_angle, DE_MEMORY, FLOAT, -2, 2),
    COLUMN(de_island, memory_slot, INT, 0, DE_MEMORY - 1),
    COLUMN(de_island, size, INT, SIZE),
    COLUMN(de_island, run_size, INT, DE_LEAST_SIZE, GPUOPT_DE_MAX_MEMBERS),
    COLUMN(de_island, fresh, INT, FLAG),
    COLUMN(de_island, side, INT, FLAG),
    COLUMN(de_island, best, INT, 0, GPUOPT_DE_MAX_MEMBERS),
    COLUMN(de_island, ties, INT, 0, 0x1p30),
    COLUMN(de_island, stage, INT, 0, DE_REFINED),
    COLUMN(de_island, status, INT, 0, DE_STATUS_COUNT - 1),
    {0}};

/* `improved` is left out: between generations it only speeds up sorting. */
static const column member_columns[] = {COLUMNS(de_member, score, DE_SCORE_WORDS, DOUBLE, NUMBER),
                                        COLUMN(de_member, row, INT, 0, INT32_MAX),
                                        COLUMN(de_member, spare, INT, 0, INT32_MAX),
                                        COLUMN(de_member, f, FLOAT, 0, 2),
                                        COLUMN(de_member, cr, FLOAT, 0, 1),
                                        {0}};

static const column archive_columns[] = {{0, 1, INT, INT32_MIN, INT32_MAX}, {0}};

typedef struct layout {
  const char *name;
  size_t nbytes;
  const column *columns;
} layout;

static const layout layouts[] = {[GPUOPT_DE_HEADER] = {"run", sizeof(gpuopt_de_header), header_columns},
                                 [GPUOPT_DE_HISTORY] = {"history", sizeof(gpuopt_de_entry), history_columns},
                                 [GPUOPT_DE_ISLANDS] = {"islands", sizeof(de_island), island_columns},
                                 [GPUOPT_DE_MEMBERS] = {"members", sizeof(de_member), member_columns},
                                 [GPUOPT_DE_ARCHIVE] = {"archive", sizeof(int), archive_columns}};

static double get(const void *values, column_type type, int i) {
  return type == INT     ? ((const int *)values)[i]
         : type == LONG  ? (double)((const int64_t *)values)[i]
         : type == FLOAT ? (double)((const float *)values)[i]
                         : ((const double *)values)[i];
}

static bool set(void *values, const column *where, int i, double value) {
  if (!isnan(where->least) && !(value >= where->least && value <= where->most)) return false;
  if (where->type == INT) ((int *)values)[i] = (int)value;
  if (where->type == LONG) ((int64_t *)values)[i] = value < 0x1p63 ? (int64_t)value : INT64_MAX;
  if (where->type == FLOAT) ((float *)values)[i] = (float)value;
  if (where->type == DOUBLE) ((double *)values)[i] = value;
  return where->type > LONG || value == floor(value);
}

/* Goes through a table's pieces, with room on the host for this rank's part of one. */
typedef struct cursor {
  const layout *layout;
  gpuopt_de_part part;
  int width;
  char *structs;
  double *words;
  int64_t pieces; /* so far */
  /* Of the present piece: */
  char name[48];
  int64_t first, count; /* this rank's rows */
  char *own;            /* where the rank keeps them */
} cursor;

static gpuopt_status begin(gpuopt_comm *comm, gpuopt_de_table table, gpuopt_de_part part, cursor *at) {
  *at = (cursor){.layout = &layouts[table], .part = part};
  for (const column *next = at->layout->columns; next->count; next++) at->width += next->count;
  const size_t rows = part.count < PIECE_ROWS ? part.count : PIECE_ROWS;
  at->structs = gpuopt_host_allocate(comm->ctx, rows, at->layout->nbytes);
  if (at->structs) at->words = gpuopt_host_allocate(comm->ctx, rows, at->width * sizeof(double));
  return gpuopt_comm_agree(comm, at->words ? GPUOPT_OK : GPUOPT_MEMORY);
}

static bool next_piece(cursor *at) {
  const gpuopt_de_part *part = &at->part;
  const int64_t start = at->pieces * PIECE_ROWS, from = part->first > start ? part->first : start,
                end = part->first + part->count, to = end < start + PIECE_ROWS ? end : start + PIECE_ROWS;
  (void)snprintf(at->name, sizeof at->name, "%s/%lld", at->layout->name, (long long)at->pieces++);
  at->count = to > from ? to - from : 0;
  at->first = at->count > 0 ? from - start : 0;
  at->own = at->count > 0 ? (char *)part->structs + (from - part->first) * at->layout->nbytes : NULL;
  return start < part->total;
}

static gpuopt_status end(gpuopt_comm *comm, cursor *at, gpuopt_status status) {
  gpuopt_host_free(comm->ctx, at->structs);
  gpuopt_host_free(comm->ctx, at->words);
  return gpuopt_comm_agree(comm, status ? status : gpuopt_device_status(at->part.device));
}

static void pack(const cursor *at) {
  double *word = at->words;
  for (int64_t row = 0; row < at->count; row++)
    for (const column *next = at->layout->columns; next->count; next++)
      for (int i = 0; i < next->count; i++)
        *word++ = get(at->structs + row * at->layout->nbytes + next->offset, next->type, i);
}

static bool unpack(const cursor *at) {
  const double *word = at->words;
  for (int64_t row = 0; row < at->count; row++)
    for (const column *next = at->layout->columns; next->count; next++)
      for (int i = 0; i < next->count; i++)
        if (!set(at->structs + row * at->layout->nbytes + next->offset, next, i, *word++)) return false;
  return true;
}

gpuopt_status gpuopt_de_write_table(gpuopt_checkpoint_writer *writer, gpuopt_de_table table,
                                    gpuopt_de_part part) {
  gpuopt_comm *comm = writer->file.comm;
  cursor at;
  const gpuopt_status status = begin(comm, table, part, &at);
  while (!status && next_piece(&at)) {
    if (at.own)
      part.device->backend->download(part.device->queue, at.structs, at.own, at.count * at.layout->nbytes);
    pack(&at);
    gpuopt_checkpoint_add_values(writer, at.name, gpuopt_host_place(comm->ctx, at.words),
                                 at.count * at.width);
  }
  return end(comm, &at, status);
}

gpuopt_status gpuopt_de_read_table(gpuopt_checkpoint_reader *reader, gpuopt_de_table table,
                                   gpuopt_de_part part) {
  gpuopt_comm *comm = reader->h5.comm;
  cursor at;
  gpuopt_status status = begin(comm, table, part, &at);
  while (!status && next_piece(&at)) {
    status = gpuopt_checkpoint_read_values(reader, at.name, at.first * at.width, at.count * at.width,
                                           gpuopt_host_place(comm->ctx, at.words));
    if (!status && !unpack(&at)) status = gpuopt_de_refuse_part(comm->ctx, reader->h5.path, at.layout->name);
    status = gpuopt_comm_agree(comm, status);
    if (!status && at.own)
      part.device->backend->upload(part.device->queue, at.own, at.structs, at.count * at.layout->nbytes);
  }
  return end(comm, &at, status);
}

gpuopt_status gpuopt_de_refuse_part(gpuopt_context *ctx, const char *path, const char *part) {
  return gpuopt_fail(ctx, GPUOPT_IO,
                     "de: the checkpoint '%s' is inconsistent in '%s'; restore a copy, or delete it to start "
                     "afresh",
                     path, part);
}
