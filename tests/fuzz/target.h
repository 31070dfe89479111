/* Runs one of the functions in targets.lua on one input after another. A fault ends the process. */
#ifndef GPUOPT_TESTS_FUZZ_TARGET_H
#define GPUOPT_TESTS_FUZZ_TARGET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void target_start(const char *name);
/* The input stays in the working folder, as "input." and the target's name. */
void target_run(const uint8_t *bytes, size_t nbytes);
/* Changes the input in a way that suits the target. False if it leaves that to the caller. */
bool target_mutate(uint8_t *bytes, size_t *nbytes, size_t capacity, unsigned seed);

#endif
