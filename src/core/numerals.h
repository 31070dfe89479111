/* Makes this thread print and parse numbers with a decimal point, whatever the host's locale. */
#ifndef GPUOPT_CORE_NUMERALS_H
#define GPUOPT_CORE_NUMERALS_H

#include <locale.h>

/* Gives the host's locale, or 0 if there was no memory and nothing has changed. */
static inline locale_t gpuopt_numerals_begin(void) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  return plain ? uselocale(plain) : plain;
}

static inline void gpuopt_numerals_end(locale_t hosts) {
  if (hosts) freelocale(uselocale(hosts));
}

#endif
