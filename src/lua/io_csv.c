/* gpuopt.io.read_csv and write_csv. */
#include "io.h"

#define MAX_MISSING_WORDS 256

static gpuopt_csv_column read_column(script_call *call, int index, const char *what) {
  if (lua_type(call->L, index) == LUA_TSTRING)
    return (gpuopt_csv_column){.name = value_string(call, index, what)};
  if (lua_type(call->L, index) != LUA_TNUMBER) value_refuse(call, index, what, "a column's name or number");
  return (gpuopt_csv_column){.position = value_integer(call, index, what, &range_count) - 1};
}

/* This and the next set several members, so their target is the whole of the options. */
static void option_columns(script_call *call, int index, const char *what, const option *self, void *target) {
  (void)self;
  static const char wanted[] = "a list of one or more names or numbers";
  gpuopt_csv_options *options = target;
  options->column_count = value_list(call, index, what, wanted);
  if (options->column_count == 0) value_refuse(call, index, what, wanted);
  gpuopt_csv_column *columns = call_scratch(call, options->column_count, sizeof *columns);
  for (int64_t i = 0; i < options->column_count; i++) {
    columns[i] = read_column(call, -1, value_push_entry(call, index, what, i));
    lua_pop(call->L, 1);
  }
  options->columns = columns;
}

static void option_index(script_call *call, int index, const char *what, const option *self, void *target) {
  (void)self;
  gpuopt_csv_options *options = target;
  options->no_index = !lua_toboolean(call->L, index);
  if (options->no_index) return;
  gpuopt_csv_column *column = call_scratch(call, 1, sizeof *column);
  *column = read_column(call, index, what);
  options->index = column;
}

static void option_character(script_call *call, int index, const char *what, const option *self,
                             void *target) {
  *(char *)target = *self->choices[value_choice(call, index, what, self->choices)];
}

static void option_header(script_call *call, int index, const char *what, const option *self, void *target) {
  bool present;
  option_boolean(call, index, what, self, &present);
  *(gpuopt_csv_header *)target = present ? GPUOPT_CSV_HEADER_YES : GPUOPT_CSV_HEADER_NO;
}

/* Each cell is compared with all of them. */
static void read_missing_words(script_call *call, int index, const char *what, const option *self,
                               void *target) {
  value_check_length(call, what, value_list(call, index, what, "a list of strings"), MAX_MISSING_WORDS);
  io_option_words(call, index, what, self, target);
}

int io_read_csv(script_call *call) {
  static const char *const policies[] = {"error", "nan", "drop", NULL};
  static const char *const separators[] = {",", ";", "\t", "|", ":", " ", NULL}, *const marks[] = {".", ",",
                                                                                                   NULL};
  static const option spec[] = {
      {.key = "columns", .read = option_columns},
      {.key = "index", .read = option_index},
      {OPTION(gpuopt_csv_options, missing, option_choice), .choices = policies},
      {OPTION(gpuopt_csv_options, na, read_missing_words)},
      {OPTION(gpuopt_csv_options, separator, option_character), .choices = separators},
      {OPTION(gpuopt_csv_options, decimal, option_character), .choices = marks},
      {OPTION(gpuopt_csv_options, header, option_header)},
      {OPTION(gpuopt_csv_options, skip, option_int64), .allowed = &range_extent},
      {OPTION(gpuopt_csv_options, subheaders, option_int64), .allowed = &range_extent},
      {OPTION(gpuopt_csv_options, rows, option_int64), .allowed = &range_count},
      {OPTION(gpuopt_csv_options, exec, option_string)},
      {0}};
  const char *path = value_string(call, 1, "the path");
  gpuopt_csv_options options = {0};
  options_read(call, 2, NULL, spec, &options);
  call_require_all_ranks(call);
  gpuopt_array **data = array_push(call);
  CALL_ENGINE(call, gpuopt_io_read_csv(call->ctx, path, &options, data));
  return 1;
}

int io_write_csv(script_call *call) {
  static const option spec[] = {{.key = "index", .read = option_string}, {0}};
  const char *path = value_string(call, 1, "the path"), *index_name = NULL;
  const gpuopt_array *data = io_written_array(call, 2, "the data");
  options_read(call, 3, NULL, spec, &index_name);
  CALL_ENGINE(call, gpuopt_io_write_csv(call->ctx, path, data, index_name));
  return 0;
}
