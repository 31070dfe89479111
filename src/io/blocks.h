/* Turns a stream into blocks of equal size for a file: as bytes or floats, and compressed on all threads. */
#ifndef GPUOPT_IO_BLOCKS_H
#define GPUOPT_IO_BLOCKS_H

#include "io/stream.h"

/* A value of 1, as a byte. */
enum { GPUOPT_BYTE_ONE = 255 };

typedef struct gpuopt_encoding {
  gpuopt_stream stream;
  const char *operation, *name; /* for messages */
  bool bytes;                   /* values become the nearest multiple of 1/255; there must be one in 0 to 1 */
  bool compress;                /* each block is a zlib stream */
  /* As HDF5's chunks: each piece of the stream is a block, filled up with zeros, and is compressed with the
   * first bytes of all values first, then their second bytes, and so on. Otherwise only the last block may be
   * short. */
  bool chunks;
  /* Unless NULL, the stream has no array, and these values on the host are stored as they are. */
  const void *raw;
  size_t raw_value_nbytes;
} gpuopt_encoding;

typedef struct gpuopt_encoded_block {
  int64_t index;
  int64_t first; /* point */
  const void *data;
  size_t nbytes;
} gpuopt_encoded_block;

typedef gpuopt_status gpuopt_block_function(void *user, const gpuopt_encoded_block *block);

static inline size_t gpuopt_encoding_value_nbytes(const gpuopt_encoding *encoding) {
  return encoding->raw     ? encoding->raw_value_nbytes
         : encoding->bytes ? 1
                           : gpuopt_dtype_size(encoding->stream.dtype);
}

/* Before compression. */
static inline size_t gpuopt_encoding_nbytes(const gpuopt_encoding *encoding, int64_t points) {
  return (size_t)(points * encoding->stream.components) * gpuopt_encoding_value_nbytes(encoding);
}

static inline int64_t gpuopt_encoding_block_points(const gpuopt_encoding *encoding) {
  return gpuopt_stream_piece_points(&encoding->stream, 0);
}

/* Collective. Hands the blocks in order to `consume`, on the group's first rank alone. Its first failure
 * ends the call on all ranks. The number of threads changes no byte. */
gpuopt_status gpuopt_encoding_run(const gpuopt_encoding *encoding, gpuopt_block_function *consume,
                                  void *user);

#endif
