/* libFuzzer's way in. $GPUOPT_FUZZ_TARGET names the target. */
#include "target.h"

#include <stdlib.h>

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t nbytes, size_t capacity);

int LLVMFuzzerInitialize(const int *argc, char ***argv) {
  (void)argc, (void)argv;
  const char *name = getenv("GPUOPT_FUZZ_TARGET");
  target_start(name ? name : "");
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t nbytes) {
  target_run(bytes, nbytes);
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t nbytes, size_t capacity, unsigned seed) {
  return target_mutate(bytes, &nbytes, capacity, seed) ? nbytes : LLVMFuzzerMutate(bytes, nbytes, capacity);
}
