/* UTF-8 by RFC 3629, which bars long forms, surrogates and codes past U+10FFFF. */
#ifndef GPUOPT_CORE_UTF8_H
#define GPUOPT_CORE_UTF8_H

#include <stdbool.h>
#include <stdint.h>

/* The length of the UTF-8 sequence at `text`, and its character; 0 if it is malformed. */
int gpuopt_utf8_decode(const char *text, uint32_t *code);
bool gpuopt_utf8_is_valid(const char *text);

#endif
