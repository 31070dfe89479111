/* Error messages, warnings and the log. */
#include "core/internal.h"
#include "core/numerals.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *gpuopt_status_name(gpuopt_status status) {
  static const char *const names[] = {"ok",     "invalid", "unavailable", "unsupported", "device",
                                      "memory", "io",      "numerical",   "cancelled"};
  return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown";
}

const char *gpuopt_context_message(const gpuopt_context *ctx) {
  return ctx ? ctx->message : "context: there is no memory for one";
}

__attribute__((format(printf, 2, 0))) static void compose(char text[GPUOPT_MESSAGE_SIZE], const char *format,
                                                          va_list arguments) {
  locale_t hosts = gpuopt_numerals_begin();
  vsnprintf(text, GPUOPT_MESSAGE_SIZE, format, arguments);
  gpuopt_numerals_end(hosts);
}

void gpuopt_set_message(gpuopt_context *ctx, const char *format, ...) {
  char text[GPUOPT_MESSAGE_SIZE]; /* the arguments may point into the last message */
  va_list arguments;
  va_start(arguments, format);
  compose(text, format, arguments);
  va_end(arguments);
  memcpy(ctx->message, text, strlen(text) + 1);
  ctx->message_of_failed_device = false;
}

void gpuopt_context_log(gpuopt_context *ctx, gpuopt_log_level level, const char *message) {
  if (ctx->log) ctx->log(ctx->log_user, level, message);
}

uint64_t gpuopt_hash_text(const char *text) {
  uint64_t hash = 0xCBF29CE484222325U;
  for (; *text; text++) hash = (hash ^ (unsigned char)*text) * 0x100000001B3U;
  return hash;
}

void gpuopt_warn(gpuopt_context *ctx, const char *format, ...) {
  char text[GPUOPT_MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  compose(text, format, arguments);
  va_end(arguments);

  const uint64_t hash = gpuopt_hash_text(text);
  for (int64_t i = 0; i < ctx->warning_count && i < GPUOPT_REMEMBERED_WARNINGS; i++)
    if (ctx->warnings[i] == hash) return;
  ctx->warnings[ctx->warning_count++ % GPUOPT_REMEMBERED_WARNINGS] = hash;
  gpuopt_context_log(ctx, GPUOPT_LOG_WARNING, text);
}
