/* The caches of kernels, under a compiler whose machine code is the source, and which counts its calls. */
#include "core/memory.h"
#include "expr/digest.h"
#include "expr/kernel.h"
#include "expr/kernel_cache.h"
#include "support/harness.h"
#include "support/mock_gpu.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct gpuopt_kernel {
  gpuopt_digest key;
  char image[2048];
};

typedef struct path {
  char text[256];
} path;

/* libcheck hands fixtures to tests through globals alone. */
static struct {
  path folder;
  int architecture, compiled, loaded;
  gpuopt_kernel kernels[8];
} fake;

static bool fake_identify(int architecture, gpuopt_jit_text *answer) {
  snprintf(answer->text, sizeof answer->text, "a compiler for %d", architecture);
  return true;
}

static gpuopt_status fake_compile(const gpuopt_jit_job *job, gpuopt_jit_text *why) {
  (void)why;
  fake.compiled++;
  char *image = job->allocate(job->user, strlen(job->source) + 1);
  if (image) memcpy(image, job->source, strlen(job->source) + 1);
  return image ? GPUOPT_OK : GPUOPT_MEMORY;
}

static int fake_architecture(gpuopt_queue *queue) {
  (void)queue;
  return fake.architecture;
}

static gpuopt_status fake_load(gpuopt_queue *queue, const gpuopt_digest *key, const void *image,
                               const char *entry, gpuopt_jit_text *why) {
  (void)queue, (void)entry, (void)why;
  gpuopt_kernel *kernel = &fake.kernels[fake.loaded++];
  kernel->key = *key;
  snprintf(kernel->image, sizeof kernel->image, "%s", (const char *)image);
  return GPUOPT_OK;
}

static gpuopt_kernel *fake_find(gpuopt_queue *queue, const gpuopt_digest *key) {
  (void)queue;
  for (int i = 0; i < fake.loaded; i++)
    if (memcmp(&fake.kernels[i].key, key, sizeof *key) == 0) return &fake.kernels[i];
  return NULL;
}

static path in_folder(const char *name) {
  path joined;
  snprintf(joined.text, sizeof joined.text, "%.100s/%s", fake.folder.text, name);
  return joined;
}

static void set_up(void) {
  static const gpuopt_jit_backend jit = {.identify = fake_identify,
                                         .compile = fake_compile,
                                         .architecture = fake_architecture,
                                         .load = fake_load,
                                         .find = fake_find};
  gpuopt_backend gpu = mock_gpu;
  gpu.jit = &jit;
  fixture_restart(NULL, &gpu);
  fixture.device = mock_gpu_open(fixture.ctx);
  fake.architecture = fake.compiled = fake.loaded = 0;
  fake.folder = (path){"cache-XXXXXX"};
  ck_assert_ptr_nonnull(mkdtemp(fake.folder.text));
  setenv("GPUOPT_CACHE", in_folder("a/b").text, 1);
}

static int remove_entry(const char *name, const struct stat *about, int kind, struct FTW *place) {
  (void)about, (void)kind, (void)place;
  return remove(name);
}

static void tear_down(void) { nftw(fake.folder.text, remove_entry, 4, FTW_DEPTH | FTW_PHYS); }

/* The number of files that match, and the first of them. */
static size_t find_files(const char *pattern, path *first) {
  glob_t found;
  const size_t count = glob(in_folder(pattern).text, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
  if (count > 0 && first) snprintf(first->text, sizeof first->text, "%s", found.gl_pathv[0]);
  globfree(&found);
  return count;
}

static gpuopt_kernel *get(const char *definitions, const gpuopt_program *program, gpuopt_dtype dtype) {
  const gpuopt_kernel_source source = {definitions, program, dtype, "file.h", "entry"};
  gpuopt_kernel *kernel;
  EXPECT_OK(gpuopt_kernel_get(fixture.device, &source, &kernel));
  return kernel;
}

/* Whether a new process would have to compile. */
static bool compiles_afresh(void) {
  fake.compiled = fake.loaded = 0;
  const gpuopt_kernel *kernel = get("one", NULL, GPUOPT_F64);
  ck_assert_str_eq(kernel->image, "one\n#include \"file.h\"\n");
  return fake.compiled > 0;
}

/* Both are from Python's hashlib.blake2b(digest_size=32). */
START_TEST(digests_are_blake2b) {
  static const char *const expected[] = {"bddd813c634239723171ef3fee98579b94964e3bb1cb3e427262c8c068d52319",
                                         "2ff6c93337be5de8f1d050d307989bf6b09eb298b6e1b629cae42a46bfec1f01"};
  gpuopt_hasher hasher = gpuopt_hasher_start();
  for (int i = 0; i < (_i ? 128 : 1); i++) gpuopt_hasher_add(&hasher, "abc", 3);
  const gpuopt_digest digest = gpuopt_hasher_finish(&hasher);
  char text[2 * sizeof digest + 1];
  for (size_t i = 0; i < sizeof digest; i++) snprintf(text + 2 * i, 3, "%02x", digest.bytes[i]);
  ck_assert_str_eq(text, expected[_i]);
}
END_TEST

START_TEST(a_kernel_is_compiled_once) {
  ck_assert(compiles_afresh());
  ck_assert(!compiles_afresh());
  ck_assert_ptr_eq(get("one", NULL, GPUOPT_F64), &fake.kernels[0]);
  ck_assert_ptr_eq(get("two", NULL, GPUOPT_F64), &fake.kernels[1]);
  ck_assert_uint_eq(find_files("a/b/*", NULL), 2);
  fake.architecture++;
  ck_assert(compiles_afresh());
}
END_TEST

/* The kernel of: output 0 = data[index]. */
static gpuopt_kernel *get_reader(int64_t index, double value, int64_t data_count, gpuopt_dtype dtype) {
  const gpuopt_type registers[] = {GPUOPT_TYPE_INTEGER, GPUOPT_TYPE_INTEGER, GPUOPT_TYPE_FLOAT};
  const gpuopt_instruction instructions[] = {{GPUOPT_OP_CONSTANT, 0, -1, -1, -1, {.integer = 0}},
                                             {GPUOPT_OP_CONSTANT, 1, -1, -1, -1, {.integer = index}},
                                             {GPUOPT_OP_DATA, 2, 1, -1, -1, {0}},
                                             {GPUOPT_OP_OUTPUT, -1, 0, 2, -1, {0}}};
  const gpuopt_block block = {0, 4, GPUOPT_EXIT_RETURN, -1, {-1, -1}};
  const gpuopt_code code = {1, 1, 3, 4, 1, 0, registers, instructions, &block, NULL, 100};
  const gpuopt_word data[] = {{value}, {value}, {value}};
  gpuopt_program *program;
  EXPECT_OK(gpuopt_program_new(fixture.ctx, &code, data, data_count, "test:1", &program));
  gpuopt_kernel *kernel = get("", program, dtype);
  gpuopt_program_release(program);
  return kernel;
}

START_TEST(programs_share_a_kernel_if_only_their_values_differ) {
  const gpuopt_kernel *kernel = get_reader(0, 1.5, 2, GPUOPT_F64);
  ck_assert_ptr_eq(get_reader(0, 2.5, 2, GPUOPT_F64), kernel);
  ck_assert_ptr_ne(get_reader(1, 1.5, 2, GPUOPT_F64), kernel);
  ck_assert_ptr_ne(get_reader(0, 1.5, 3, GPUOPT_F64), kernel);
  ck_assert_ptr_ne(get_reader(0, 1.5, 2, GPUOPT_F32), kernel);
  ck_assert_int_eq(fake.compiled, 4);
}
END_TEST

START_TEST(a_damaged_file_is_replaced) {
  static const off_t places[] = {0, 20, 60, 82}; /* the format, the key, the checksum and the code */
  ck_assert(compiles_afresh());
  path file;
  ck_assert_uint_eq(find_files("a/b/*", &file), 1);
  const int descriptor = open(file.text, O_RDWR);
  const off_t place = places[_i / 2];
  unsigned char byte = 0;
  ck_assert(pread(descriptor, &byte, 1, place) == 1);
  byte ^= 1;
  ck_assert(_i % 2 ? ftruncate(descriptor, place) == 0 : pwrite(descriptor, &byte, 1, place) == 1);
  close(descriptor);
  ck_assert(compiles_afresh());
  ck_assert(!compiles_afresh());
}
END_TEST

START_TEST(an_unwritable_cache_is_a_miss) {
  close(creat(in_folder("a").text, 0600)); /* permissions would not stop root */
  if (_i) setenv("GPUOPT_CACHE", "", 1);
  ck_assert(compiles_afresh());
  ck_assert(compiles_afresh());
  ck_assert_int_eq(fixture.warnings, 0);
}
END_TEST

START_TEST(the_folder_follows_the_environment) {
  unsetenv("GPUOPT_CACHE");
  unsetenv("XDG_CACHE_HOME");
  char *absolute = realpath(fake.folder.text, NULL);
  ck_assert(absolute && setenv(_i ? "XDG_CACHE_HOME" : "HOME", absolute, 1) == 0);
  free(absolute);
  ck_assert(compiles_afresh());
  ck_assert_uint_eq(find_files(_i ? "gpuopt/*" : ".cache/gpuopt/*", NULL), 1);
}
END_TEST

static bool is_cached(unsigned char number) {
  const gpuopt_image image = gpuopt_cache_read(fixture.ctx, &(gpuopt_digest){{number}});
  const bool found = image.bytes != NULL;
  gpuopt_host_free(fixture.ctx, image.bytes);
  return found;
}

START_TEST(the_least_recently_used_kernel_makes_room) {
  char bytes[1000] = {0};
  for (unsigned char number = 0; number < 4; number++) {
    if (number == 3) ck_assert(is_cached(0));
    gpuopt_cache_write(&(gpuopt_digest){{number}}, (gpuopt_image){bytes, sizeof bytes}, 3500);
    path file;
    const char pattern[] = {'a', '/', 'b', '/', '0', (char)('0' + number), '*', 0};
    ck_assert_uint_eq(find_files(pattern, &file), 1);
    ck_assert(utimensat(AT_FDCWD, file.text, (struct timespec[]){{1, 0}, {1 + number, 0}}, 0) == 0);
    if (number > 0) continue;
    close(creat(in_folder("a/b/notes").text, 0600));
    ck_assert(utimensat(AT_FDCWD, in_folder("a/b/notes").text, (struct timespec[2]){{0}}, 0) == 0);
  }
  for (unsigned char number = 0; number < 4; number++) ck_assert_int_eq(is_cached(number), number != 1);
  ck_assert_uint_eq(find_files("a/b/notes", NULL), 1);
}
END_TEST

static gpuopt_status get_afresh(void *user) {
  (void)user;
  fake.loaded = 0;
  gpuopt_kernel *kernel;
  return gpuopt_kernel_get(fixture.device, &(gpuopt_kernel_source){.file = "", .entry = ""}, &kernel);
}

START_TEST(a_refused_allocation_leaks_nothing) {
  ck_assert_int_eq(fail_each_allocation(get_afresh, NULL), 2);
}
END_TEST

START_TEST(the_cpu_compiles_no_kernels) {
  EXPECT_OK(gpuopt_kernel_support(fixture.device));
  fixture.device = gpuopt_device_host(fixture.ctx);
  EXPECT_FAILURE(gpuopt_kernel_support(fixture.device), GPUOPT_UNSUPPORTED, "cpu cannot compile");
  EXPECT_FAILURE(get_afresh(NULL), GPUOPT_UNSUPPORTED, "cpu cannot compile");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, set_up, tear_down);
  tcase_add_loop_test(tests, digests_are_blake2b, 0, 2);
  tcase_add_test(tests, a_kernel_is_compiled_once);
  tcase_add_test(tests, programs_share_a_kernel_if_only_their_values_differ);
  tcase_add_loop_test(tests, a_damaged_file_is_replaced, 0, 8);
  tcase_add_loop_test(tests, an_unwritable_cache_is_a_miss, 0, 2);
  tcase_add_loop_test(tests, the_folder_follows_the_environment, 0, 2);
  tcase_add_test(tests, the_least_recently_used_kernel_makes_room);
  tcase_add_test(tests, a_refused_allocation_leaks_nothing);
  tcase_add_test(tests, the_cpu_compiles_no_kernels);
}
