/* Arrays as arguments and results. */
#ifndef GPUOPT_LUA_ARRAY_H
#define GPUOPT_LUA_ARRAY_H

#include "options.h"

extern const handle_type array_type;

/* Pushes an empty handle for a constructor to fill. */
gpuopt_array **array_push(script_call *call);
/* An empty place for an array that is released when the call ends. */
gpuopt_array **array_temporary(script_call *call);

/* The array at `index`, which the call may change. `what` is as in handle_check. */
gpuopt_array *array_check(script_call *call, int index, const char *what);
/* The same for an input, which may also be a table of numbers or of rows. */
const gpuopt_array *array_input(script_call *call, int index, const char *what);
/* An input or a number. */
gpuopt_operand array_operand(script_call *call, int index, const char *what);
/* Copies the input at `index`, which has the shape of `target` or is flat with its size. */
void array_assign_input(script_call *call, gpuopt_array *target, int index, const char *what);

/* Pushes the values as nested tables, the first index outermost. */
void array_push_table(script_call *call, const gpuopt_array *array);
/* "3x4", until the call ends. */
const char *array_shape_text(script_call *call, int ndim, const int64_t *shape);

/* Pushes a new list of the labels of axis 0 or 1, or nil. */
void array_push_labels(script_call *call, const gpuopt_array *array, int axis);
/* Sets them from the list, or nil, at the stack index `list`. */
void array_set_labels(script_call *call, gpuopt_array *array, int axis, int list);

/* Parts of the type that have files of their own. */
int array_get(script_call *call);
int array_set(script_call *call);
int array_to_string(script_call *call);
int array_combine(script_call *call); /* variant: a gpuopt_arithmetic */
int array_negate(script_call *call);
int array_reduce(script_call *call); /* variant: a gpuopt_statistic */
int array_dot(script_call *call);
int array_slice(script_call *call);
int array_matmul(script_call *call);
int array_sort(script_call *call);
int array_quantile(script_call *call);
int array_tail_mean(script_call *call);
int array_map(script_call *call);

#endif
