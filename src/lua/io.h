/* What the files that bind gpuopt.io share. */
#ifndef GPUOPT_LUA_IO_H
#define GPUOPT_LUA_IO_H

#include "array.h"

/* An array to be written. All ranks write a plain array together. */
const gpuopt_array *io_written_array(script_call *call, int index, const char *what);
/* Reads a list of strings into a `const char *const *` that ends with NULL. */
option_reader io_option_words;

int io_read_csv(script_call *call);
int io_write_csv(script_call *call);

#endif
