/* Lists of structs as a checkpoint holds them: each struct as a row of doubles, and a list in numbered pieces
 * of so many rows, whatever the ranks. Calls are collective. */
#ifndef GPUOPT_DE_TABLES_H
#define GPUOPT_DE_TABLES_H

#include "io/checkpoint.h"

/* What a checkpoint says of the run as a whole. */
typedef struct gpuopt_de_header {
  int64_t islands, population, generations;
  int64_t max_evaluations, max_generations; /* as in de_settings */
  double target;
  int64_t constraints, equalities;
  int64_t polish_evaluations, gpu_evaluations, bytes_sent;
  double seconds;
  int64_t points_kept, history_count, history_step;
  int polished, migration_owed, in_flight;
} gpuopt_de_header;

typedef enum gpuopt_de_table {
  GPUOPT_DE_HEADER,  /* gpuopt_de_header */
  GPUOPT_DE_HISTORY, /* gpuopt_de_entry */
  GPUOPT_DE_ISLANDS, /* de_island */
  GPUOPT_DE_MEMBERS, /* de_member */
  GPUOPT_DE_ARCHIVE  /* int */
} gpuopt_de_table;

/* This rank's part of a list of `total` structs. */
typedef struct gpuopt_de_part {
  gpuopt_device *device;
  void *structs;
  int64_t first, count, total;
} gpuopt_de_part;

/* The ranks' parts follow one another. */
gpuopt_status gpuopt_de_write_table(gpuopt_checkpoint_writer *writer, gpuopt_de_table table,
                                    gpuopt_de_part part);
/* Parts may overlap. Refuses a number that its member can never have. */
gpuopt_status gpuopt_de_read_table(gpuopt_checkpoint_reader *reader, gpuopt_de_table table,
                                   gpuopt_de_part part);

/* GPUOPT_IO, for a file whose `part` no run can have written. Does not communicate. */
gpuopt_status gpuopt_de_refuse_part(gpuopt_context *ctx, const char *path, const char *part);

#endif
