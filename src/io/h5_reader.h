/* Reads HDF5.
 *
 * All calls are collective and give every rank the same answer, but only the group's first rank enters HDF5,
 * whose own error reports are silenced meanwhile. Objects are named by their path from the root, which is
 * ".". No other file is ever opened, whatever this one links to.
 */
#ifndef GPUOPT_IO_H5_READER_H
#define GPUOPT_IO_H5_READER_H

#include "io/h5.h"
#include "io/tiles.h"

typedef struct gpuopt_h5_reader {
  gpuopt_comm *comm;
  const char *operation, *path; /* the caller's, for messages */
  int64_t format;               /* the version of our layout, or 0 for a file from elsewhere */
  hid_t root, access;
  bool entered, met_other_file;
} gpuopt_h5_reader;

/* Refuses a newer layout. Always to be followed by gpuopt_h5_reader_close; *reader must not move meanwhile.
 */
gpuopt_status gpuopt_h5_reader_open(gpuopt_comm *comm, const char *operation, const char *path,
                                    gpuopt_h5_reader *reader);
/* Does not communicate. */
void gpuopt_h5_reader_close(gpuopt_h5_reader *reader);

/* `count` texts, one after the other, each with its terminator. Freed with gpuopt_host_free(bytes). */
typedef struct gpuopt_texts {
  char *bytes;
  size_t nbytes;
  int64_t count;
} gpuopt_texts;

/* The names of all datasets, in alphabetical order within each group. */
gpuopt_status gpuopt_h5_list(gpuopt_h5_reader *reader, gpuopt_texts *names);

/* Attributes. One that is absent, of another kind, or has more than `capacity` values gives a count of 0. */
gpuopt_status gpuopt_h5_get_integers(gpuopt_h5_reader *reader, const char *object, const char *name,
                                     int capacity, int64_t *values, int *count);
gpuopt_status gpuopt_h5_get_texts(gpuopt_h5_reader *reader, const char *object, const char *name,
                                  gpuopt_texts *texts);

/* Refuses a dataset that is absent or does not hold real numbers. */
gpuopt_status gpuopt_h5_describe(gpuopt_h5_reader *reader, const char *name, gpuopt_stored_array *stored);
/* Gives `array`, which has the shape that `stored` describes, the dataset's values and labels.
 * Refuses to fill a field of one mesh from that of another. */
gpuopt_status gpuopt_h5_read_array(gpuopt_h5_reader *reader, const char *name,
                                   const gpuopt_stored_array *stored, gpuopt_array *array);
/* Each rank takes its own [first, first + count), which must lie within the dataset, a vector. */
gpuopt_status gpuopt_h5_read_range(gpuopt_h5_reader *reader, const char *name, int64_t first, int64_t count,
                                   gpuopt_place values);

/* What the reader's two files share. Neither communicates. */

/* GPUOPT_IO, with the cause of the HDF5 call that has just failed on `object`. */
gpuopt_status gpuopt_h5_reader_fail(gpuopt_h5_reader *reader, const char *object);
/* Gives up an identifier of any kind, unless it is invalid. */
static inline void gpuopt_h5_drop(hid_t id) {
  if (id >= 0) H5Idec_ref(id);
}

#endif
