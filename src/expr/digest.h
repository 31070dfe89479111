/* BLAKE2b with a result of 256 bits (RFC 7693). */
#ifndef GPUOPT_EXPR_DIGEST_H
#define GPUOPT_EXPR_DIGEST_H

#include "common/jit.h"

typedef struct gpuopt_hasher {
  uint64_t state[8];
  uint64_t nbytes; /* so far */
  unsigned char block[128];
  size_t filled;
} gpuopt_hasher;

gpuopt_hasher gpuopt_hasher_start(void);
void gpuopt_hasher_add(gpuopt_hasher *hasher, const void *data, size_t nbytes);
/* With its final zero, which keeps it apart from what follows. */
void gpuopt_hasher_add_text(gpuopt_hasher *hasher, const char *text);
gpuopt_digest gpuopt_hasher_finish(gpuopt_hasher *hasher);

enum { GPUOPT_DIGEST_DIGITS = 2 * sizeof(gpuopt_digest) };

/* Writes that many hexadecimal digits, and a final zero. */
void gpuopt_digest_spell(gpuopt_digest digest, char *text);

#endif
