/* Texts of variable length in HDF5 files. */
#ifndef GPUOPT_IO_H5_HEAP_H
#define GPUOPT_IO_H5_HEAP_H

#include "io/h5_reader.h"

/* The text has no terminator, and no zero byte. */
typedef void gpuopt_text_function(void *user, const char *text, size_t length);

/* Passes on the `count` texts of an open attribute of `object`, whose type is `type`. Does not communicate.
 */
gpuopt_status gpuopt_h5_read_heap_texts(gpuopt_h5_reader *reader, const char *object, hid_t attribute,
                                        hid_t type, int64_t count, gpuopt_text_function *take, void *user);

#endif
