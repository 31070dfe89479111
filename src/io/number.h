/* Numbers as text, exactly and whatever the host's locale. */
#ifndef GPUOPT_IO_NUMBER_H
#define GPUOPT_IO_NUMBER_H

#include <stdbool.h>

enum { GPUOPT_NUMBER_SIZE = 32 };

/* Reads all of [start, end) as the nearest double, with `decimal` ('.' or ',') as the decimal mark. It takes
 * what spreadsheets show too: thousands set apart, a percent or currency sign, and (1.5) or 1.5- for -1.5.
 * False for anything else, NaN included, for a number beyond the range of doubles, and past 400 digits. */
bool gpuopt_number_parse(const char *start, const char *end, char decimal, double *value);

/* Writes the fewest of 15, 16 or 17 digits that read back as `value`, without needless zeros but always with
 * a point or an exponent; or NaN, Inf or -Inf. Gives the length; a terminator need not follow. */
int gpuopt_number_format(double value, char text[GPUOPT_NUMBER_SIZE]);

#endif
