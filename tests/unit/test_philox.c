/* Random numbers. */
#include "common/philox.h"
#include "support/arrays.h"

#include <math.h>
#include <stdlib.h>

/* The known-answer vectors that the authors of Philox publish with Random123: counter, key, result. */
static const unsigned known_answers[3][10] = {
    {0, 0, 0, 0, 0, 0, 0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8},
    {~0U, ~0U, ~0U, ~0U, ~0U, ~0U, 0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd},
    {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xa4093822, 0x299f31d0, 0xd16cfe09, 0x94fdcceb,
     0x5001e420, 0x24126ea1},
};

static unsigned long long join(const unsigned *words) {
  return (unsigned long long)words[1] << 32 | words[0];
}

START_TEST(philox_gives_the_published_answers) {
  const unsigned *row = known_answers[_i];
  const gpuopt_philox_bits bits = gpuopt_philox(join(row + 4), join(row), join(row + 2));
  ck_assert_uint_eq(bits.low, join(row + 6));
  ck_assert_uint_eq(bits.high, join(row + 8));
}
END_TEST

START_TEST(uniform_numbers_reach_0_but_not_1) {
  ck_assert_double_eq(gpuopt_uniform_f64(0), 0);
  ck_assert_double_eq(gpuopt_uniform_f64(~0ULL), 1 - 0x1p-53);
  ck_assert_float_eq(gpuopt_uniform_f32(~0ULL), 1 - 0x1p-24F);
}
END_TEST

START_TEST(an_array_holds_its_seeds_stream) {
  enum { COUNT = 50001 };
  const uint64_t seed = 0x123456789ABCDEFU;
  gpuopt_array *array = make_array((gpuopt_dtype)_i, COUNT, 0, NULL);
  EXPECT_OK(gpuopt_array_fill_random(array, seed));
  double *expected = malloc(COUNT * sizeof *expected), mean;
  for (int i = 0; i < COUNT; i++) {
    const double uniform = gpuopt_uniform_f64(gpuopt_philox(seed, (unsigned)i, 0).low);
    expected[i] = _i == GPUOPT_F64 ? uniform : floor(uniform * 0x1p24) / 0x1p24;
  }
  expect_values(array, COUNT, expected);
  EXPECT_OK(gpuopt_array_reduce(array, GPUOPT_STATISTIC_MEAN, &mean));
  ck_assert_double_eq_tol(mean, 0.5, 4 / sqrt(12.0 * COUNT)); /* four standard errors */
  free(expected);
  gpuopt_array_release(array);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, philox_gives_the_published_answers, 0, 3);
  tcase_add_test(tests, uniform_numbers_reach_0_but_not_1);
  tcase_add_loop_test(tests, an_array_holds_its_seeds_stream, GPUOPT_F32, GPUOPT_F64 + 1);
}
