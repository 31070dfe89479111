#include "io/checkpoint_settings.h"

#include "core/memory.h"
#include "expr/digest.h"
#include "io/checkpoint.h"
#include "io/number.h"

#include <stdio.h>
#include <string.h>

#define SEPARATOR " = "

gpuopt_setting gpuopt_setting_of_digest(const char *name, gpuopt_digest digest) {
  gpuopt_setting setting = {name, "#"};
  gpuopt_digest_spell(digest, setting.value + 1);
  return setting;
}

gpuopt_setting gpuopt_setting_of_text(const char *name, const char *text) {
  gpuopt_setting setting = {.name = name};
  if (snprintf(setting.value, sizeof setting.value, "%s", text) < GPUOPT_SETTING_SIZE && !strchr(text, '\n'))
    return setting;
  gpuopt_hasher hasher = gpuopt_hasher_start();
  gpuopt_hasher_add_text(&hasher, text);
  return gpuopt_setting_of_digest(name, gpuopt_hasher_finish(&hasher));
}

static bool spell_out(int64_t count, const double *values, char text[GPUOPT_SETTING_SIZE]) {
  int used = 0;
  for (int64_t i = 0; i < count && used < GPUOPT_SETTING_SIZE; i++) {
    char number[GPUOPT_NUMBER_SIZE];
    int length = gpuopt_number_format(values[i] + 0.0, number);
    if (length > 2 && memcmp(number + length - 2, ".0", 2) == 0) length -= 2;
    used +=
        snprintf(text + used, (size_t)(GPUOPT_SETTING_SIZE - used), "%s%.*s", i ? ", " : "", length, number);
  }
  return used < GPUOPT_SETTING_SIZE;
}

gpuopt_setting gpuopt_setting_of_numbers(const char *name, int64_t count, const double *values) {
  gpuopt_setting setting = {name, "none"};
  if (spell_out(count, values, setting.value)) return setting;
  gpuopt_hasher hasher = gpuopt_hasher_start();
  for (int64_t i = 0; i < count; i++) gpuopt_hasher_add(&hasher, &(double){values[i] + 0.0}, sizeof(double));
  return gpuopt_setting_of_digest(name, gpuopt_hasher_finish(&hasher));
}

gpuopt_status gpuopt_settings_check(gpuopt_context *ctx, const gpuopt_checkpoint *checkpoint) {
  for (int i = 0; i < checkpoint->setting_count; i++) {
    const gpuopt_setting *setting = &checkpoint->settings[i];
    bool valid = setting->name && !strpbrk(setting->name, "=\n") &&
                 memchr(setting->value, '\0', sizeof setting->value) && !strchr(setting->value, '\n');
    for (int j = 0; j < i && valid; j++) valid = strcmp(setting->name, checkpoint->settings[j].name) != 0;
    if (!valid)
      return gpuopt_fail(
          ctx, GPUOPT_INVALID,
          "%s: setting %d is malformed; give one line of text, under a name of its own without '='",
          checkpoint->operation, i);
  }
  return GPUOPT_OK;
}

char *gpuopt_settings_join(gpuopt_context *ctx, const gpuopt_checkpoint *checkpoint) {
  const gpuopt_setting *settings = checkpoint->settings;
  size_t capacity = 1, used = 0;
  for (int i = 0; i < checkpoint->setting_count; i++)
    capacity += strlen(settings[i].name) + strlen(SEPARATOR "\n") + strlen(settings[i].value);
  char *lines = gpuopt_host_allocate(ctx, capacity, 1);
  for (int i = 0; i < checkpoint->setting_count && lines; i++)
    used += (size_t)snprintf(lines + used, capacity - used, "%s" SEPARATOR "%s\n", settings[i].name,
                             settings[i].value);
  return lines;
}

/* Part of a text. */
typedef struct span {
  const char *start;
  int length;
} span;

static span span_of(const char *text) { return (span){text, (int)strlen(text)}; }

static bool is_same(span a, span b) {
  return a.length == b.length && memcmp(a.start, b.start, (size_t)a.length) == 0;
}

/* Steps past one line, or gives false. */
static bool next_line(const char **lines, span *name, span *value) {
  const char *middle = strstr(*lines, SEPARATOR), *end = middle ? strchr(middle, '\n') : NULL;
  if (!end) return false;
  *name = (span){*lines, (int)(middle - *lines)};
  middle += strlen(SEPARATOR);
  *value = (span){middle, (int)(end - middle)};
  *lines = end + 1;
  return true;
}

static gpuopt_status refuse(gpuopt_context *ctx, const gpuopt_checkpoint *checkpoint, span name, span old,
                            span now) {
  if (*old.start == '#' || *now.start == '#')
    gpuopt_set_message(ctx, "%.*s changed", name.length, name.start);
  else
    gpuopt_set_message(ctx, "%.*s was %.*s and is now %.*s", name.length, name.start, old.length, old.start,
                       now.length, now.start);
  return gpuopt_fail(
      ctx, GPUOPT_INVALID,
      "%s: the checkpoint '%s' is of another problem: %s; undo the change, or start afresh under "
      "another path",
      checkpoint->operation, checkpoint->path, gpuopt_context_message(ctx));
}

gpuopt_status gpuopt_settings_compare(gpuopt_context *ctx, const gpuopt_checkpoint *checkpoint,
                                      const char *lines) {
  const gpuopt_setting *settings = checkpoint->settings;
  const span unset = span_of("not set");
  span name, value;
  for (int i = 0; i < checkpoint->setting_count; i++) {
    const span wanted = span_of(settings[i].name), now = span_of(settings[i].value);
    bool found = false;
    for (const char *rest = lines; !found && next_line(&rest, &name, &value);) found = is_same(name, wanted);
    if (!found || !is_same(value, now)) return refuse(ctx, checkpoint, wanted, found ? value : unset, now);
  }
  while (next_line(&lines, &name, &value)) {
    bool found = false;
    for (int i = 0; i < checkpoint->setting_count; i++)
      found = found || is_same(name, span_of(settings[i].name));
    if (!found) return refuse(ctx, checkpoint, name, value, unset);
  }
  return GPUOPT_OK;
}
