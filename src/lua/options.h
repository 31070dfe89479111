/* The one reader of option tables. A list of `option` says where in a C struct each key goes; whatever the
 * struct held before is the default. An unknown key is an error that suggests the nearest known one. */
#ifndef GPUOPT_LUA_OPTIONS_H
#define GPUOPT_LUA_OPTIONS_H

#include "handle.h"
#include "value.h"

typedef struct option option;

/* Checks the value at the absolute `index`, named `what`, and stores it in `target`. */
typedef void option_reader(script_call *call, int index, const char *what, const option *self, void *target);

/* Lists of options end with a zeroed entry. */
struct option {
  const char *key;
  option_reader *read;
  size_t offset;
  bool required;
  const range *allowed;       /* numbers; NULL means any finite number, or any count */
  const char *const *choices; /* option_choice */
  const handle_type *type;    /* option_handle */
  const option *members;      /* option_table */
};

/* Starts an entry for the member of `record` that has the key's name. */
#define OPTION(record, member, reader) .key = #member, .read = (reader), .offset = offsetof(record, member)

/* One to three numbers, such as a size or a force. */
typedef struct vector {
  int count;
  double values[3];
} vector;

option_reader option_number;   /* double */
option_reader option_int;      /* int */
option_reader option_int64;    /* int64_t */
option_reader option_boolean;  /* bool */
option_reader option_string;   /* const char * */
option_reader option_choice;   /* int, or an enum: the position in `choices` */
option_reader option_dtype;    /* gpuopt_dtype */
option_reader option_vector;   /* vector */
option_reader option_handle;   /* the object's pointer */
option_reader option_table;    /* the struct that `members` describe */
option_reader option_value;    /* int: a reference for call_push_kept, to a value of any type */
option_reader option_function; /* the same, to a function */

/* Indexed by gpuopt_dtype, and ending with NULL. */
extern const char *const option_dtype_names[];

/* Reads the table at `index`. `what` names a nested table, and is NULL for a function's own options, which
 * may also be nil. */
void options_read(script_call *call, int index, const char *what, const option *options, void *target);

/* Refuses a vector that was given but lacks one number for each axis. */
void option_check_axes(script_call *call, const vector *given, const char *what, int dimension);

#endif
