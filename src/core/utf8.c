#include "core/utf8.h"

int gpuopt_utf8_decode(const char *text, uint32_t *code) {
  static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
  const unsigned char *bytes = (const unsigned char *)text;
  const int length = *bytes < 0x80 ? 1 : *bytes < 0xC0 ? 0 : *bytes < 0xE0 ? 2 : *bytes < 0xF0 ? 3 : 4;
  *code = length == 1 ? *bytes : *bytes & (0x7FU >> length);
  if (length == 0 || *bytes >= 0xF8) return 0;
  for (int i = 1; i < length; i++) {
    if ((bytes[i] & 0xC0) != 0x80) return 0;
    *code = *code << 6 | (bytes[i] & 0x3FU);
  }
  const bool surrogate = *code >= 0xD800 && *code < 0xE000;
  return *code < smallest[length] || *code > 0x10FFFF || surrogate ? 0 : length;
}

bool gpuopt_utf8_is_valid(const char *text) {
  for (int length; *text; text += length) {
    uint32_t code;
    length = (unsigned char)*text < 0x80 ? 1 : gpuopt_utf8_decode(text, &code);
    if (length == 0) return false;
  }
  return true;
}
