/* Runs a target on its seeds, and on mutants of them that are the same in every run.
 * usage: test_fuzz TARGET MUTANTS FOLDER... */
#include "target.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CAPACITY = 1 << 16, LONGEST_PIECE = 16 };

typedef struct input {
  uint8_t bytes[CAPACITY];
  size_t nbytes;
} input;

/* Knuth's generator for MMIX. */
static size_t draw_below(uint64_t *state, size_t bound) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (size_t)(*state >> 33) % bound;
}

static void read_seed(const char *path, input *seed) {
  FILE *file = fopen(path, "rb");
  if (!file) perror(path), exit(EXIT_FAILURE);
  seed->nbytes = fread(seed->bytes, 1, CAPACITY - LONGEST_PIECE, file);
  (void)fclose(file);
}

static void mutate(input *self, uint64_t *state) {
  static const uint8_t telling[] = "0123456789-.e, \n\x7f\xff";
  if (self->nbytes == 0) return;
  const size_t at = draw_below(state, self->nbytes), from = draw_below(state, self->nbytes),
               room = self->nbytes - (at > from ? at : from),
               length = 1 + draw_below(state, room < LONGEST_PIECE ? room : LONGEST_PIECE);
  uint8_t *place = self->bytes + at;
  switch (draw_below(state, 8)) {
  case 0: self->nbytes = at; break;
  case 1: memmove(place, place + length, (self->nbytes -= length) - at); break;
  case 2: memmove(place + length, place, self->nbytes - at), self->nbytes += length; break;
  case 3: memmove(place, self->bytes + from, length); break;
  case 4: *place ^= (uint8_t)(1U << draw_below(state, 8)); break;
  default: *place = telling[draw_below(state, sizeof telling)];
  }
}

int main(int argc, char **argv) {
  glob_t seeds = {0};
  for (int i = 3; i < argc; i++) {
    char pattern[4096];
    snprintf(pattern, sizeof pattern, "%s/*", argv[i]);
    (void)glob(pattern, i > 3 ? GLOB_APPEND : 0, NULL, &seeds);
  }
  if (seeds.gl_pathc == 0) {
    fputs("usage: test_fuzz TARGET MUTANTS FOLDER..., with seeds in the folders\n", stderr);
    return EXIT_FAILURE;
  }
  target_start(argv[1]);
  static input current;
  uint64_t state = 1;
  const size_t count = seeds.gl_pathc + strtoul(argv[2], NULL, 10);
  for (size_t i = 0; i < count; i++) {
    read_seed(seeds.gl_pathv[i % seeds.gl_pathc], &current);
    if (i >= seeds.gl_pathc && !target_mutate(current.bytes, &current.nbytes, CAPACITY, (unsigned)i))
      mutate(&current, &state);
    target_run(current.bytes, current.nbytes);
  }
  globfree(&seeds);
  return EXIT_SUCCESS;
}
