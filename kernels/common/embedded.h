/* Text files that cmake/Embed.cmake compiles into the library. A table of them ends with a zeroed entry. */
#ifndef GPUOPT_KERNELS_EMBEDDED_H
#define GPUOPT_KERNELS_EMBEDDED_H

#include <stddef.h>

typedef struct gpuopt_embedded_file {
  const char *name;          /* for `require` or #include: "gpuopt.topopt.minimize", "jit/program.h" */
  const char *path;          /* "topopt/minimize.lua" */
  const unsigned char *text; /* followed by a zero */
  size_t nbytes;
} gpuopt_embedded_file;

#endif
