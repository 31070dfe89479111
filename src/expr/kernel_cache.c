#include "expr/kernel_cache.h"

#include "core/memory.h"
#include "expr/digest.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file's name is its key in hexadecimal and the suffix, with more after that while it is being written. */
#define SUFFIX ".kernel"

typedef struct header {
  char format[16];
  gpuopt_digest key, checksum;
} header;

typedef struct path {
  char text[PATH_MAX];
} path;

static header header_of(const gpuopt_digest *key, gpuopt_image image) {
  gpuopt_hasher hasher = gpuopt_hasher_start();
  gpuopt_hasher_add(&hasher, image.bytes, image.nbytes);
  return (header){"gpuopt kernel 1", *key, gpuopt_hasher_finish(&hasher)};
}

static bool join(path *joined, const char *start, const char *end) {
  return snprintf(joined->text, sizeof joined->text, "%s%s", start, end) < (int)sizeof joined->text;
}

static bool find_folder(path *folder) {
  const char *own = getenv("GPUOPT_CACHE"), *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
  if (own) return *own && join(folder, own, "/");
  if (caches && *caches == '/') return join(folder, caches, "/gpuopt/");
  return home && *home && join(folder, home, "/.cache/gpuopt/");
}

static bool find_file(const gpuopt_digest *key, path *folder, path *file) {
  char name[GPUOPT_DIGEST_DIGITS + sizeof SUFFIX];
  gpuopt_digest_spell(*key, name);
  memcpy(name + GPUOPT_DIGEST_DIGITS, SUFFIX, sizeof SUFFIX);
  return find_folder(folder) && join(file, folder->text, name);
}

static gpuopt_image read_image(gpuopt_context *ctx, int descriptor, const gpuopt_digest *key) {
  struct stat about;
  header found;
  /* It is code that will be run, so only the user's own files count. */
  if (fstat(descriptor, &about) != 0 || !S_ISREG(about.st_mode) || about.st_uid != geteuid() ||
      about.st_size <= (off_t)sizeof found || (size_t)about.st_size > GPUOPT_CACHE_CAPACITY ||
      read(descriptor, &found, sizeof found) != (ssize_t)sizeof found)
    return (gpuopt_image){0};
  gpuopt_image image = {.nbytes = (size_t)about.st_size - sizeof found};
  image.bytes = gpuopt_host_allocate(ctx, image.nbytes, 1);
  if (image.bytes && read(descriptor, image.bytes, image.nbytes) == (ssize_t)image.nbytes) {
    const header expected = header_of(key, image);
    if (memcmp(&found, &expected, sizeof found) == 0) return image;
  }
  gpuopt_host_free(ctx, image.bytes);
  return (gpuopt_image){0};
}

gpuopt_image gpuopt_cache_read(gpuopt_context *ctx, const gpuopt_digest *key) {
  path folder, file;
  const int descriptor = find_file(key, &folder, &file) ? open(file.text, O_RDONLY | O_CLOEXEC) : -1;
  if (descriptor < 0) return (gpuopt_image){0};
  const gpuopt_image image = read_image(ctx, descriptor, key);
  if (image.bytes) (void)futimens(descriptor, NULL);
  close(descriptor);
  return image;
}

static void make_folders(path folder) {
  for (char *slash = strchr(folder.text + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = 0;
    (void)mkdir(folder.text, 0700);
    *slash = '/';
  }
}

static bool is_kernel(const char *name) {
  return strspn(name, "0123456789abcdef") == GPUOPT_DIGEST_DIGITS &&
         strncmp(name + GPUOPT_DIGEST_DIGITS, SUFFIX, strlen(SUFFIX)) == 0;
}

static bool is_earlier(struct timespec a, struct timespec b) {
  return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

/* True if the kernels were too many, and one is gone. The folder's other files are left alone. */
static bool evict_oldest(DIR *folder, size_t capacity) {
  char oldest[NAME_MAX + 1] = "";
  struct timespec oldest_time = {0};
  size_t total = 0;
  rewinddir(folder);
  for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
    struct stat about;
    if (!is_kernel(entry->d_name) ||
        fstatat(dirfd(folder), entry->d_name, &about, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(about.st_mode))
      continue;
    total += (size_t)about.st_size;
    if (*oldest && !is_earlier(about.st_mtim, oldest_time)) continue;
    snprintf(oldest, sizeof oldest, "%s", entry->d_name);
    oldest_time = about.st_mtim;
  }
  return total > capacity && unlinkat(dirfd(folder), oldest, 0) == 0;
}

void gpuopt_cache_write(const gpuopt_digest *key, gpuopt_image image, size_t capacity) {
  path folder, file, draft;
  if (image.nbytes > capacity / 2 || !find_file(key, &folder, &file) || !join(&draft, file.text, ".XXXXXX"))
    return;
  make_folders(folder);
  const int descriptor = mkostemp(draft.text, O_CLOEXEC);
  if (descriptor < 0) return;
  const header start = header_of(key, image);
  const bool written = write(descriptor, &start, sizeof start) == (ssize_t)sizeof start &&
                       write(descriptor, image.bytes, image.nbytes) == (ssize_t)image.nbytes;
  /* Readers see a whole file or none. */
  if (close(descriptor) != 0 || !written || rename(draft.text, file.text) != 0) unlink(draft.text);

  DIR *listing = opendir(folder.text);
  if (!listing) return;
  while (evict_oldest(listing, capacity)) continue;
  closedir(listing);
}
