/* A context's settings, messages and warnings. */
#include "core/memory.h"
#include "support/harness.h"

#include <stdlib.h>
#include <string.h>

/* Makes a context with the default options while an environment variable has the given value. */
static gpuopt_status new_context_with(const char *name, const char *value, gpuopt_context **ctx) {
  char *old = getenv(name);
  if (old) old = strdup(old);
  setenv(name, value, 1);
  const gpuopt_status status = gpuopt_context_new(NULL, ctx);
  if (old)
    setenv(name, old, 1);
  else
    unsetenv(name);
  free(old);
  return status;
}

START_TEST(the_environment_gives_the_defaults) {
  gpuopt_context *ctx;
  ck_assert_int_eq(new_context_with("GPUOPT_EXEC", "cpu", &ctx), GPUOPT_OK);
  ck_assert_str_eq(gpuopt_context_exec(ctx), "cpu");
  gpuopt_context_release(ctx);
  ck_assert_int_eq(new_context_with("OMP_NUM_THREADS", "5,2", &ctx), GPUOPT_OK);
  ck_assert_int_eq(gpuopt_context_threads(ctx), 5);
  gpuopt_context_release(ctx);
  ck_assert_int_eq(new_context_with("GPUOPT_ISA", NARROWEST_ISA, &ctx), GPUOPT_OK);
  gpuopt_device_info info;
  ck_assert_int_eq(gpuopt_device_describe(ctx, 0, &info), GPUOPT_OK);
  ck_assert_ptr_nonnull(strstr(info.description, "(" NARROWEST_ISA ")"));
  gpuopt_context_release(ctx);
}
END_TEST

START_TEST(a_memory_limit_may_have_a_unit) {
  static const char *const texts[] = {"12345", "2e6", "3M", "1.5 MB", "2MiB", "7kb"};
  static const size_t limits[] = {12345, 2000000, 3000000, 1500000, 2097152, 7000};
  gpuopt_context *ctx;
  ck_assert_int_eq(new_context_with("GPUOPT_MEMORY_LIMIT", texts[_i], &ctx), GPUOPT_OK);
  ck_assert_uint_eq(gpuopt_memory_available(gpuopt_device_host(ctx)), limits[_i]);
  gpuopt_context_release(ctx);
}
END_TEST

START_TEST(a_bad_setting_is_named) {
  static const char *const settings[][3] = {
      {"GPUOPT_EXEC", "fast", "exec is \"fast\""},
      {"OMP_NUM_THREADS", "many", "OMP_NUM_THREADS is \"many\""},
      {"GPUOPT_ISA", "sse", "GPUOPT_ISA"},
      {"GPUOPT_MEMORY_LIMIT", "2 gigs", "\"2 gigs\""},
      {"GPUOPT_MEMORY_LIMIT", "-1", "GPUOPT_MEMORY_LIMIT"},
      {"GPUOPT_MEMORY_LIMIT", "nan", "GPUOPT_MEMORY_LIMIT"},
  };
  gpuopt_context *ctx;
  ck_assert_int_eq(new_context_with(settings[_i][0], settings[_i][1], &ctx), GPUOPT_INVALID);
  ck_assert_ptr_nonnull(strstr(gpuopt_context_message(ctx), settings[_i][2]));
  gpuopt_context_release(ctx);
}
END_TEST

START_TEST(a_message_may_quote_the_last) {
  gpuopt_set_message(fixture.ctx, "inner %d", 3);
  gpuopt_set_message(fixture.ctx, "outer: %s", gpuopt_context_message(fixture.ctx));
  ck_assert_str_eq(gpuopt_context_message(fixture.ctx), "outer: inner 3");
  ck_assert_str_eq(gpuopt_status_name(GPUOPT_NUMERICAL), "numerical");
}
END_TEST

START_TEST(a_warning_is_logged_once) {
  for (int i = 0; i < 6; i++) gpuopt_warn(fixture.ctx, "number %d", i % 2);
  ck_assert_int_eq(fixture.warnings, 2);
  ck_assert_str_eq(fixture.last_warning, "number 1");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, the_environment_gives_the_defaults);
  tcase_add_loop_test(tests, a_memory_limit_may_have_a_unit, 0, 6);
  tcase_add_loop_test(tests, a_bad_setting_is_named, 0, 6);
  tcase_add_test(tests, a_message_may_quote_the_last);
  tcase_add_test(tests, a_warning_is_logged_once);
}
