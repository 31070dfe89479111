#include "cpu/system.h"

#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MAX_LINE = 1024 };

static FILE *open_in(const char *folder, const char *name) {
  char path[PATH_MAX];
  return snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* What follows `key` on the first line that starts with it, in `line`; NULL if there is none. */
static const char *read_entry(const char *folder, const char *name, const char *key, char line[MAX_LINE]) {
  FILE *file = open_in(folder, name);
  if (!file) return NULL;
  bool found = false;
  while (!found && fgets(line, MAX_LINE, file)) found = strncmp(line, key, strlen(key)) == 0;
  fclose(file);
  return found ? line + strlen(key) : NULL;
}

/* Control groups write "max" or -1 for no limit; both give `otherwise`. */
static double parse_count(const char *text, double otherwise) {
  if (!text) return otherwise;
  char *end;
  const long long count = strtoll(text, &end, 10);
  return end == text || count < 0 ? otherwise : (double)count;
}

static double read_count(const char *folder, const char *name, const char *key, double otherwise) {
  char line[MAX_LINE];
  return parse_count(read_entry(folder, name, key, line), otherwise);
}

static size_t clamp_to_size(double nbytes) {
  return nbytes <= 0 ? 0 : nbytes >= (double)SIZE_MAX ? SIZE_MAX : (size_t)nbytes;
}

/* Control groups */

typedef void group_visitor(const char *folder, int version, void *user);

static bool lists_controller(char *list, const char *controller) {
  char *rest;
  for (const char *name = strtok_r(list, ",", &rest); name; name = strtok_r(NULL, ",", &rest))
    if (strcmp(name, controller) == 0) return true;
  return false;
}

/* Visits the process's group and each one above it. In a container the lower ones are often not mounted, and
 * the limit is found at the top. */
static void visit_groups(const char *root, const char *controller, group_visitor *visit, void *user) {
  FILE *file = open_in(root, "proc/self/cgroup");
  if (!file) return;
  char line[MAX_LINE], folder[PATH_MAX];
  while (fgets(line, sizeof line, file)) { /* id:controllers:path */
    char *controllers = strchr(line, ':'), *path = controllers ? strchr(++controllers, ':') : NULL;
    if (!path) continue;
    *path++ = '\0';
    path[strcspn(path, "\n")] = '\0';
    const int version = *controllers ? 1 : 2;
    if (version == 1 && !lists_controller(controllers, controller)) continue;
    for (char *end = strchr(path, '\0'); end; end = strrchr(path, '/')) {
      *end = '\0';
      snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, version == 1 ? controller : "", path);
      visit(folder, version, user);
    }
  }
  fclose(file);
}

static void limit_memory(const char *folder, int version, void *user) {
  gpuopt_system_memory *memory = user;
  const bool old = version == 1;
  const double limit = read_count(folder, old ? "memory.limit_in_bytes" : "memory.max", "", INFINITY);
  if (limit >= 0x1p62) return; /* version 1's way to say "none" */
  /* A group's usage includes cached files, which the kernel gives up before it kills anything. */
  const double cached =
      read_count(folder, "memory.stat", old ? "total_inactive_file " : "inactive_file ", 0) +
      read_count(folder, "memory.stat", old ? "total_active_file " : "active_file ", 0);
  const double usage = read_count(folder, old ? "memory.usage_in_bytes" : "memory.current", "", 0);
  memory->total = clamp_to_size(fmin((double)memory->total, limit));
  memory->available = clamp_to_size(fmin((double)memory->available, limit - fmax(usage - cached, 0)));
}

static void limit_cores(const char *folder, int version, void *user) {
  double *cores = user, quota, period;
  if (version == 1) {
    quota = read_count(folder, "cpu.cfs_quota_us", "", INFINITY);
    period = read_count(folder, "cpu.cfs_period_us", "", 0);
  } else {
    char line[MAX_LINE];
    const char *pair = read_entry(folder, "cpu.max", "", line);
    quota = parse_count(pair, INFINITY);
    period = parse_count(pair ? strchr(pair, ' ') : NULL, 0);
  }
  if (period > 0) *cores = fmin(*cores, quota / period);
}

gpuopt_system_memory gpuopt_system_read_memory(const char *root) {
  const double total = read_count(root, "proc/meminfo", "MemTotal:", INFINITY);
  const double available = read_count(root, "proc/meminfo", "MemAvailable:", total);
  gpuopt_system_memory memory = {clamp_to_size(1024 * total), clamp_to_size(1024 * available)};
  visit_groups(root, "memory", limit_memory, &memory);
  return memory;
}

size_t gpuopt_system_address_space(void) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return SIZE_MAX;
  const double mapped = read_count("", "proc/self/statm", "", 0) * (double)sysconf(_SC_PAGESIZE);
  return clamp_to_size((double)limit.rlim_cur - mapped);
}

double gpuopt_system_cpu_quota(const char *root) {
  double cores = INFINITY;
  visit_groups(root, "cpu", limit_cores, &cores);
  return cores;
}

void gpuopt_system_cpu_model(const char *root, char *model, size_t size) {
  char line[MAX_LINE];
  const char *entry = read_entry(root, "proc/cpuinfo", "model name", line);
  const char *name = entry ? entry + strspn(entry, " \t:") : "CPU";
  snprintf(model, size, "%.*s", (int)strcspn(name, "\n"), name);
}
