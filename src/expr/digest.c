#include "expr/digest.h"

#include "common/inline.h"

#include <endian.h>
#include <stdio.h>
#include <string.h>

static const uint64_t initial[8] = {0x6A09E667F3BCC908, 0xBB67AE8584CAA73B, 0x3C6EF372FE94F82B,
                                    0xA54FF53A5F1D36F1, 0x510E527FADE682D1, 0x9B05688C2B3E6C1F,
                                    0x1F83D9ABFB41BD6B, 0x5BE0CD19137E2179};

/* The order in which each round takes the block's words, as hexadecimal digits from the left. */
static const uint64_t schedule[10] = {
    0x0123456789ABCDEF, 0xEA489FD61C02B753, 0xB8C052FDAE367194, 0x7931DCBE265A40F8, 0x905724AFE1BC683D,
    0x2C6A0B834D75FE19, 0xC51FED4A0763928B, 0xDB7EC13950F4862A, 0x6FE9B308C2D714A5, 0xA2847615FB9E3CD0};

GPUOPT_INLINE uint64_t rotate(uint64_t word, int count) { return word >> count | word << (64 - count); }

/* Half of the function G. */
GPUOPT_INLINE void mix(uint64_t *a, uint64_t *b, uint64_t *c, uint64_t *d, uint64_t word, bool second) {
  *a += *b + le64toh(word);
  *d = rotate(*d ^ *a, second ? 16 : 32);
  *c += *d;
  *b = rotate(*b ^ *c, second ? 63 : 24);
}

static void compress(gpuopt_hasher *hasher, bool last) {
  uint64_t words[16], v[16];
  memcpy(words, hasher->block, sizeof words);
  memcpy(v, hasher->state, sizeof hasher->state);
  memcpy(v + 8, initial, sizeof initial);
  v[12] ^= hasher->nbytes;
  if (last) v[14] = ~v[14];
  for (int round = 0; round < 12; round++) {
    GPUOPT_UNROLL
    for (int step = 0; step < 16; step++) {
      const int column = step / 2 % 4, slant = step / 8; /* the columns, then the diagonals */
      mix(&v[column], &v[4 + (column + slant) % 4], &v[8 + (column + 2 * slant) % 4],
          &v[12 + (column + 3 * slant) % 4], words[schedule[round % 10] >> (60 - 4 * step) & 15], step % 2);
    }
  }
  for (int i = 0; i < 8; i++) hasher->state[i] ^= v[i] ^ v[i + 8];
  hasher->filled = 0;
}

gpuopt_hasher gpuopt_hasher_start(void) {
  gpuopt_hasher hasher = {0};
  memcpy(hasher.state, initial, sizeof initial);
  hasher.state[0] ^= 0x01010000 | sizeof(gpuopt_digest);
  return hasher;
}

void gpuopt_hasher_add(gpuopt_hasher *hasher, const void *data, size_t nbytes) {
  for (const unsigned char *next = data; nbytes > 0;) {
    if (hasher->filled == sizeof hasher->block) compress(hasher, false);
    const size_t room = sizeof hasher->block - hasher->filled, taken = nbytes < room ? nbytes : room;
    memcpy(hasher->block + hasher->filled, next, taken);
    hasher->filled += taken;
    hasher->nbytes += taken;
    next += taken;
    nbytes -= taken;
  }
}

void gpuopt_hasher_add_text(gpuopt_hasher *hasher, const char *text) {
  gpuopt_hasher_add(hasher, text, strlen(text) + 1);
}

gpuopt_digest gpuopt_hasher_finish(gpuopt_hasher *hasher) {
  memset(hasher->block + hasher->filled, 0, sizeof hasher->block - hasher->filled);
  compress(hasher, true);
  gpuopt_digest digest;
  for (size_t i = 0; i < sizeof digest.bytes; i++)
    digest.bytes[i] = (unsigned char)(hasher->state[i / 8] >> 8 * (i % 8));
  return digest;
}

void gpuopt_digest_spell(gpuopt_digest digest, char *text) {
  for (size_t i = 0; i < sizeof digest.bytes; i++) snprintf(text + 2 * i, 3, "%02x", digest.bytes[i]);
}
