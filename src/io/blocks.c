#include "io/blocks.h"

#include "core/memory.h"

#include <inttypes.h>
#include <omp.h>
#include <string.h>
#include <zlib.h>

enum { SLOTS_PER_THREAD = 4, MAX_BATCH_NBYTES = 32 << 20 };

/* One block of a batch. */
typedef struct slot {
  uint8_t *plain, *packed;
  size_t plain_nbytes, packed_nbytes;
  int64_t first;
} slot;

/* One thread's. */
typedef struct compressor {
  z_stream zlib;
  uint8_t *shuffled;
} compressor;

typedef struct encoder {
  gpuopt_context *ctx;
  const gpuopt_encoding *encoding;
  gpuopt_block_function *consume;
  void *user;
  size_t block_nbytes, packed_room;
  int threads, capacity, full; /* the last two count slots */
  int64_t delivered;
  slot *slots;
  compressor *compressors;
  uint8_t *buffers;
} encoder;

static bool shuffles(const gpuopt_encoding *encoding) {
  return encoding->compress && encoding->chunks && !encoding->bytes;
}

static void *allocate_for_zlib(void *ctx, unsigned count, unsigned size) {
  return gpuopt_host_allocate(ctx, count, size);
}

static void free_for_zlib(void *ctx, void *block) { gpuopt_host_free(ctx, block); }

/* zlib allocates only here, so the threads never do. Where equal values make runs of equal bytes, it is
 * enough to look for runs. */
static bool open_compressor(const encoder *self, compressor *made) {
  enum { WINDOW_BITS = 15, MEMORY_LEVEL = 8 };
  const bool runs = self->encoding->bytes || self->encoding->chunks;
  made->zlib = (z_stream){.zalloc = allocate_for_zlib, .zfree = free_for_zlib, .opaque = self->ctx};
  if (deflateInit2(&made->zlib, Z_BEST_SPEED, Z_DEFLATED, WINDOW_BITS, MEMORY_LEVEL,
                   runs ? Z_RLE : Z_DEFAULT_STRATEGY) != Z_OK)
    return false;
  if (!shuffles(self->encoding)) return true;
  made->shuffled = gpuopt_host_allocate(self->ctx, self->block_nbytes, 1);
  return made->shuffled != NULL;
}

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

static gpuopt_status open_encoder(encoder *self) {
  const gpuopt_encoding *encoding = self->encoding;
  const int64_t points = gpuopt_encoding_block_points(encoding);
  self->block_nbytes = gpuopt_encoding_nbytes(encoding, points);
  self->capacity = 1;
  if (encoding->compress) {
    const int64_t threads = gpuopt_context_threads(self->ctx);
    const int64_t blocks = (gpuopt_stream_points(&encoding->stream) - 1) / points + 1;
    self->capacity = (int)smaller(smaller(blocks, SLOTS_PER_THREAD * threads),
                                  MAX_BATCH_NBYTES / (int64_t)self->block_nbytes + 1);
    self->threads = (int)smaller(threads, self->capacity);
    self->packed_room = compressBound(self->block_nbytes);
  }
  const size_t slot_nbytes = self->block_nbytes + self->packed_room;
  self->buffers = gpuopt_host_allocate(self->ctx, (size_t)self->capacity, slot_nbytes);
  if (self->buffers) self->slots = gpuopt_host_allocate(self->ctx, (size_t)self->capacity, sizeof(slot));
  if (self->slots)
    self->compressors = gpuopt_host_allocate(self->ctx, (size_t)self->threads, sizeof(compressor));
  if (!self->compressors) return GPUOPT_MEMORY;
  for (int i = 0; i < self->capacity; i++) {
    self->slots[i].plain = self->buffers + (size_t)i * slot_nbytes;
    self->slots[i].packed = self->slots[i].plain + self->block_nbytes;
  }
  for (int i = 0; i < self->threads; i++)
    if (!open_compressor(self, &self->compressors[i])) return GPUOPT_MEMORY;
  return GPUOPT_OK;
}

static void close_encoder(encoder *self) {
  for (int i = 0; self->compressors && i < self->threads; i++) {
    (void)deflateEnd(&self->compressors[i].zlib); /* which ignores one that was never opened */
    gpuopt_host_free(self->ctx, self->compressors[i].shuffled);
  }
  gpuopt_host_free(self->ctx, self->compressors);
  gpuopt_host_free(self->ctx, self->slots);
  gpuopt_host_free(self->ctx, self->buffers);
}

/* A constant `width` lets the compiler use vectors. */
static inline void shuffle(const uint8_t *restrict values, size_t count, size_t width,
                           uint8_t *restrict shuffled) {
#pragma omp simd
  for (size_t i = 0; i < count; i++)
    for (size_t byte = 0; byte < width; byte++) shuffled[byte * count + i] = values[i * width + byte];
}

/* A failure leaves the size 0. */
static void compress_slot(const encoder *self, compressor *own, slot *block) {
  if (own->shuffled && self->encoding->stream.dtype == GPUOPT_F32)
    shuffle(block->plain, block->plain_nbytes / sizeof(float), sizeof(float), own->shuffled);
  else if (own->shuffled)
    shuffle(block->plain, block->plain_nbytes / sizeof(double), sizeof(double), own->shuffled);
  z_stream *zlib = &own->zlib;
  const bool ready = deflateReset(zlib) == Z_OK;
  zlib->next_in = own->shuffled ? own->shuffled : block->plain;
  zlib->avail_in = (unsigned)block->plain_nbytes;
  zlib->next_out = block->packed;
  zlib->avail_out = (unsigned)self->packed_room;
  block->packed_nbytes = ready && deflate(zlib, Z_FINISH) == Z_STREAM_END ? zlib->total_out : 0;
}

static gpuopt_status deliver_batch(encoder *self) {
  const bool compress = self->encoding->compress;
  if (compress) {
#pragma omp parallel for schedule(dynamic) num_threads(self->threads)
    for (int i = 0; i < self->full; i++)
      compress_slot(self, &self->compressors[omp_get_thread_num()], &self->slots[i]);
  }
  gpuopt_status status = GPUOPT_OK;
  for (slot *next = self->slots; next < self->slots + self->full && status == GPUOPT_OK; next++) {
    const gpuopt_encoded_block block = {self->delivered++, next->first, compress ? next->packed : next->plain,
                                        compress ? next->packed_nbytes : next->plain_nbytes};
    status = block.nbytes
                 ? self->consume(self->user, &block)
                 : gpuopt_fail(self->ctx, GPUOPT_IO, "%s: zlib cannot compress '%s'; leave out compress",
                               self->encoding->operation, self->encoding->name);
    next->plain_nbytes = 0;
  }
  self->full = 0;
  return status;
}

static inline double value_at(const void *values, gpuopt_dtype dtype, int64_t index) {
  return dtype == GPUOPT_F32 ? ((const float *)values)[index] : ((const double *)values)[index];
}

/* Its whole part is the byte. */
static inline double steps_of(double value) { return value * GPUOPT_BYTE_ONE + 0.5; }
static inline bool has_byte(double value) { return (steps_of(value) >= 0) & (steps_of(value) < 256); }

/* False if a value has no byte. */
static inline bool round_to_bytes(const void *values, gpuopt_dtype dtype, int64_t count, uint8_t *bytes) {
  int faults = 0;
#pragma omp simd reduction(| : faults)
  for (int64_t i = 0; i < count; i++) {
    const double value = value_at(values, dtype, i);
    faults |= !has_byte(value);
    bytes[i] = (uint8_t)(int)(has_byte(value) ? steps_of(value) : 0);
  }
  return !faults;
}

/* Adds `points` from the piece's point `skipped` on. */
static gpuopt_status fill_slot(const encoder *self, slot *block, const gpuopt_piece *piece, int64_t skipped,
                               int64_t points) {
  const gpuopt_encoding *encoding = self->encoding;
  const gpuopt_dtype dtype = encoding->stream.dtype;
  const int64_t count = points * encoding->stream.components;
  const char *values = (const char *)piece->values + piece->nbytes / (size_t)piece->count * (size_t)skipped;
  uint8_t *target = block->plain + block->plain_nbytes;
  if (block->plain_nbytes == 0) block->first = piece->first + skipped;
  block->plain_nbytes += gpuopt_encoding_nbytes(encoding, points);
  if (!encoding->bytes) {
    memcpy(target, values, gpuopt_encoding_nbytes(encoding, points));
    return GPUOPT_OK;
  }
  if (dtype == GPUOPT_F32 ? round_to_bytes(values, GPUOPT_F32, count, target)
                          : round_to_bytes(values, GPUOPT_F64, count, target))
    return GPUOPT_OK;
  int64_t at = 0;
  while (has_byte(value_at(values, dtype, at))) at++;
  return gpuopt_fail(self->ctx, GPUOPT_INVALID,
                     "%s: '%s' is %g at point %" PRId64 ", but a byte holds 0 to 1; take it out of `bytes`",
                     encoding->operation, encoding->name, value_at(values, dtype, at),
                     piece->first + skipped + at / encoding->stream.components + 1);
}

static gpuopt_status add_piece(void *user, const gpuopt_piece *piece) {
  encoder *self = user;
  const size_t point_nbytes = gpuopt_encoding_nbytes(self->encoding, 1);
  const int64_t end = gpuopt_stream_points(&self->encoding->stream) - piece->first;
  gpuopt_status status = GPUOPT_OK;
  for (int64_t done = 0; done < piece->count && status == GPUOPT_OK;) {
    slot *block = &self->slots[self->full];
    const int64_t points =
        smaller(piece->count - done, (int64_t)((self->block_nbytes - block->plain_nbytes) / point_nbytes));
    status = fill_slot(self, block, piece, done, points);
    done += points;
    if (self->encoding->chunks) {
      memset(block->plain + block->plain_nbytes, 0, self->block_nbytes - block->plain_nbytes);
      block->plain_nbytes = self->block_nbytes;
    }
    if (block->plain_nbytes == self->block_nbytes || done == end) self->full++;
    if (status == GPUOPT_OK && (self->full == self->capacity || done == end)) status = deliver_batch(self);
  }
  return status;
}

gpuopt_status gpuopt_encoding_run(const gpuopt_encoding *encoding, gpuopt_block_function *consume,
                                  void *user) {
  gpuopt_comm *comm = encoding->stream.comm;
  encoder self = {.ctx = comm->ctx, .encoding = encoding, .consume = consume, .user = user};
  gpuopt_status status = gpuopt_comm_agree(comm, comm->rank == 0 ? open_encoder(&self) : GPUOPT_OK);
  const int64_t points = gpuopt_stream_points(&encoding->stream);
  const gpuopt_piece whole = {0, points, encoding->raw, gpuopt_encoding_nbytes(encoding, points)};
  if (status == GPUOPT_OK && !encoding->raw) status = gpuopt_stream_run(&encoding->stream, add_piece, &self);
  if (status == GPUOPT_OK && encoding->raw && self.slots) status = add_piece(&self, &whole);
  close_encoder(&self);
  return status;
}
