/* Reading the machine's limits, from made-up /proc and /sys trees. */
#include "cpu/system.h"
#include "support/harness.h"

#include <ftw.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define MEMINFO                                                                                              \
  { "proc/meminfo", "MemTotal:    8000 kB\nMemFree:  1 kB\nMemAvailable:   6000 kB\n" }

typedef struct machine {
  size_t total, available;
  double cores;
  const char *files[10][2];
} machine;

static const machine machines[] = {
    /* Nothing can be read. */
    {SIZE_MAX, SIZE_MAX, INFINITY, {{NULL}}},
    /* Version 2, with no limit set. */
    {8192000,
     6144000,
     INFINITY,
     {MEMINFO,
      {"proc/self/cgroup", "0::/a\n"},
      {"sys/fs/cgroup/a/memory.max", "max\n"},
      {"sys/fs/cgroup/a/cpu.max", "max 100000\n"}}},
    /* Version 2, where a group above the process's is the tighter, and part of its usage is cache. */
    {5000,
     2300,
     2.5,
     {MEMINFO,
      {"proc/self/cgroup", "0::/a/b\n"},
      {"sys/fs/cgroup/a/b/memory.max", "9000\n"},
      {"sys/fs/cgroup/a/memory.max", "5000\n"},
      {"sys/fs/cgroup/a/memory.current", "3000\n"},
      {"sys/fs/cgroup/a/memory.stat", "anon 7\ninactive_file 200\nactive_file 100\n"},
      {"sys/fs/cgroup/a/cpu.max", "250000 100000\n"}}},
    /* Version 1 in a container, which sees its own group at the top. */
    {4000,
     3500,
     1.5,
     {MEMINFO,
      {"proc/self/cgroup", "5:cpuset:/\n4:memory:/docker/x\n3:cpuacct,cpu:/docker/x\n"},
      {"sys/fs/cgroup/memory/memory.limit_in_bytes", "4000\n"},
      {"sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n"},
      {"sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 500\n"},
      {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "75000\n"},
      {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n"}}},
    /* Version 1, with no limit set. */
    {8192000,
     6144000,
     INFINITY,
     {MEMINFO,
      {"proc/self/cgroup", "4:memory:/\n3:cpu:/\n"},
      {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"},
      {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
      {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}},
};

static void write_file(const char *root, const char *name, const char *text) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", root, name);
  for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, S_IRWXU);
    *slash = '/';
  }
  FILE *file = fopen(path, "w");
  ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position) {
  (void)status, (void)type, (void)position;
  return remove(path);
}

START_TEST(limits_are_read_from_either_version_of_control_groups) {
  const machine *expected = &machines[_i];
  char root[] = "system-XXXXXX";
  ck_assert_ptr_nonnull(mkdtemp(root));
  for (int i = 0; expected->files[i][0]; i++) write_file(root, expected->files[i][0], expected->files[i][1]);
  const gpuopt_system_memory memory = gpuopt_system_read_memory(root);
  const double cores = gpuopt_system_cpu_quota(root);
  ck_assert_int_eq(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
  ck_assert_uint_eq(memory.total, expected->total);
  ck_assert_uint_eq(memory.available, expected->available);
  ck_assert_double_eq(cores, expected->cores);
}
END_TEST

START_TEST(the_address_space_limit_leaves_what_is_not_mapped) {
  struct rlimit old;
  ck_assert_int_eq(getrlimit(RLIMIT_AS, &old), 0);
  const struct rlimit limit = {old.rlim_cur == RLIM_INFINITY ? (rlim_t)1 << 50 : old.rlim_cur, old.rlim_max};
  ck_assert_int_eq(setrlimit(RLIMIT_AS, &limit), 0);
  const size_t left = gpuopt_system_address_space();
  ck_assert_int_eq(setrlimit(RLIMIT_AS, &old), 0);
  ck_assert(left > 0 && left < limit.rlim_cur);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, limits_are_read_from_either_version_of_control_groups, 0,
                      sizeof machines / sizeof *machines);
  tcase_add_test(tests, the_address_space_limit_leaves_what_is_not_mapped);
}
