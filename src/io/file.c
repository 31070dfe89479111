#include "io/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { MAX_TRANSFER = 1 << 30, MAX_NAME_ATTEMPTS = 100000, MAX_LINKS = 40, PREFIX_SIZE = 48 };

const char *gpuopt_path_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

bool gpuopt_path_ends_with(const char *path, const char *ending) {
  const size_t length = strlen(path), ending_length = strlen(ending);
  return length >= ending_length && strcasecmp(path + length - ending_length, ending) == 0;
}

void gpuopt_path_compare_ranks(gpuopt_comm *comm, const char *operation, const char *path) {
  char ending[GPUOPT_MAX_RECORD] = "";
  const size_t length = strlen(path), kept = length < sizeof ending ? length : sizeof ending;
  memcpy(ending, path + length - kept, kept);
  if (!gpuopt_comm_same(comm, ending, sizeof ending) && comm->rank == 0)
    gpuopt_warn(comm->ctx,
                "%s: the ranks give different paths, but only rank 0's '%s' is used; give all the same",
                operation, path);
}

static const char *remedy_for(int error) {
  switch (error) {
  case ENOENT: return "create its folder first";
  case ENOSPC:
  case EDQUOT:
  case EFBIG: return "make room or write to another disk";
  case EACCES:
  case EPERM:
  case EROFS: return "choose a file and folder that you may write to";
  default: return "choose another path";
  }
}

gpuopt_status gpuopt_file_status(const gpuopt_file *file) {
  if (!file->error) return GPUOPT_OK;
  if (file->displaced)
    return gpuopt_fail(file->comm->ctx, GPUOPT_IO,
                       "%s: cannot write '%s': its temporary file is gone, as when another run or rank "
                       "writes to that path; give each a path of its own",
                       file->operation, file->path);
  return gpuopt_fail(file->comm->ctx, GPUOPT_IO, "%s: cannot write '%s': %s; %s", file->operation, file->path,
                     file->error == EEXIST ? "It is not a regular file" : strerror(file->error),
                     remedy_for(file->error));
}

/* Takes the result of a system call, and keeps its error if that is the first. */
static bool succeeded(gpuopt_file *file, int64_t result) {
  if (result < 0 && !file->error) file->error = errno;
  return result >= 0;
}

static bool is_writable(const gpuopt_file *file) { return gpuopt_file_is_writer(file) && !file->error; }

/* The path of `name` in the target's folder. False if that is too long. */
static bool path_beside_target(const gpuopt_file *file, const char *name, char path[PATH_MAX]) {
  const int folder_length = (int)(gpuopt_path_name(file->target) - file->target);
  return snprintf(path, PATH_MAX, "%.*s%s", folder_length, file->target, name) < PATH_MAX;
}

static void remove_beside_target(const gpuopt_file *file, const char *prefix) {
  char path[PATH_MAX];
  DIR *folder = path_beside_target(file, ".", path) ? opendir(path) : NULL;
  if (!folder) return;
  for (const struct dirent *entry; (entry = readdir(folder));)
    if (strncmp(entry->d_name, prefix, strlen(prefix)) == 0 && path_beside_target(file, entry->d_name, path))
      (void)unlink(path);
  (void)closedir(folder);
}

/* A sole writer's temporary names start with a digest of the target's name, by which the next finds them. The
 * time follows, so that a name that was removed under a live writer does not come back. */
static void claim_prefix(const gpuopt_file *file, char prefix[PREFIX_SIZE]) {
  const char *name = gpuopt_path_name(file->target);
  const int length =
      snprintf(prefix, PREFIX_SIZE, ".gpuopt-for-%08lx-", crc32(0, (const Bytef *)name, (uInt)strlen(name)));
  remove_beside_target(file, prefix);
  snprintf(prefix + length, (size_t)(PREFIX_SIZE - length), "%.0f-", 1e6 * gpuopt_wall_seconds());
}

/* Unlike mkstemp this honours the umask. O_EXCL keeps apart writers that share a process number. */
static int open_temporary(gpuopt_file *file) {
  char prefix[PREFIX_SIZE] = ".gpuopt-";
  if (file->sole) claim_prefix(file, prefix);
  for (int attempt = 0; attempt < MAX_NAME_ATTEMPTS; attempt++) {
    char name[2 * PREFIX_SIZE];
    snprintf(name, sizeof name, "%s%ld-%d.tmp", prefix, (long)getpid(), attempt);
    if (!path_beside_target(file, name, file->temporary)) return ENAMETOOLONG;
    file->descriptor = open(file->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file->descriptor >= 0) return 0;
    if (errno != EEXIST) return errno;
  }
  return EBUSY;
}

/* The path may be a chain of links to a file that is yet to be made. */
static int open_new(gpuopt_file *file) {
  if (snprintf(file->target, PATH_MAX, "%s", file->path) >= PATH_MAX) return ENAMETOOLONG;
  for (int links = 0; links < MAX_LINKS; links++) {
    char name[PATH_MAX], path[PATH_MAX];
    const ssize_t length = readlink(file->target, name, sizeof name - 1);
    if (length < 0) return errno == ENOENT || errno == EINVAL ? open_temporary(file) : errno;
    name[length] = '\0';
    if (name[0] != '/' && !path_beside_target(file, name, path)) return ENAMETOOLONG;
    snprintf(file->target, PATH_MAX, "%s", name[0] == '/' ? name : path);
  }
  return ELOOP;
}

/* A rename would replace devices, links and write-protected files without complaint. */
static int open_replacement(gpuopt_file *file, const struct stat *old) {
  if (!S_ISREG(old->st_mode)) return EEXIST;
  if (access(file->path, W_OK) != 0 || !realpath(file->path, file->target)) return errno;
  const int error = open_temporary(file);
  if (!error) (void)fchmod(file->descriptor, old->st_mode & 0777); /* some file systems have no modes */
  return error;
}

static gpuopt_status create(gpuopt_comm *comm, const char *operation, const char *path, bool sole,
                            gpuopt_file *file) {
  *file = (gpuopt_file){.comm = comm, .operation = operation, .path = path, .descriptor = -1, .sole = sole};
  gpuopt_path_compare_ranks(comm, operation, path);
  if (comm->rank == 0) {
    struct stat old;
    file->replaces = stat(path, &old) == 0;
    if (file->replaces)
      file->error = open_replacement(file, &old);
    else
      file->error = errno == ENOENT ? open_new(file) : errno;
  }
  return gpuopt_comm_agree(comm, gpuopt_file_status(file));
}

gpuopt_status gpuopt_file_create(gpuopt_comm *comm, const char *operation, const char *path,
                                 gpuopt_file *file) {
  return create(comm, operation, path, false, file);
}

gpuopt_status gpuopt_file_create_sole(gpuopt_comm *comm, const char *operation, const char *path,
                                      gpuopt_file *file) {
  return create(comm, operation, path, true, file);
}

/* Makes the rename outlast a power cut. The file is already in place, so a failure here is none of its. */
static void sync_folder(const gpuopt_file *file) {
  char path[PATH_MAX];
  const int folder = path_beside_target(file, ".", path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  if (folder < 0) return;
  (void)fsync(folder);
  (void)close(folder);
}

static void close_and_rename(gpuopt_file *file, bool keep) {
  keep = keep && succeeded(file, fsync(file->descriptor));
  keep = succeeded(file, close(file->descriptor)) && keep;
  file->descriptor = -1;
  if (keep && succeeded(file, rename(file->temporary, file->target)))
    sync_folder(file);
  else
    file->displaced = unlink(file->temporary) != 0 && errno == ENOENT && file->sole;
}

void gpuopt_file_discard(gpuopt_file *file) {
  if (gpuopt_file_is_writer(file)) close_and_rename(file, false);
}

gpuopt_status gpuopt_file_finish(gpuopt_file *file, gpuopt_status status) {
  status = gpuopt_comm_agree(file->comm, status == GPUOPT_OK ? gpuopt_file_status(file) : status);
  if (gpuopt_file_is_writer(file)) close_and_rename(file, status == GPUOPT_OK);
  return status == GPUOPT_OK ? gpuopt_comm_agree(file->comm, gpuopt_file_status(file)) : status;
}

static size_t transfer_size(size_t nbytes) { return nbytes < MAX_TRANSFER ? nbytes : MAX_TRANSFER; }

void gpuopt_file_write_at(gpuopt_file *file, int64_t offset, const void *data, size_t nbytes) {
  for (const char *next = data; nbytes > 0 && is_writable(file);) {
    const ssize_t done = pwrite(file->descriptor, next, transfer_size(nbytes), offset);
    if ((done < 0 && errno == EINTR) || !succeeded(file, done)) continue;
    if (done == 0) file->error = ENOSPC;
    next += done, offset += done, nbytes -= (size_t)done;
    if (offset > file->nbytes) file->nbytes = offset;
  }
}

void gpuopt_file_read_at(gpuopt_file *file, int64_t offset, void *data, size_t nbytes) {
  char *next = data;
  while (nbytes > 0 && gpuopt_file_is_writer(file)) {
    const ssize_t done = pread(file->descriptor, next, transfer_size(nbytes), offset);
    if (done < 0 && errno == EINTR) continue;
    if (!succeeded(file, done) || done == 0) break;
    next += done, offset += done, nbytes -= (size_t)done;
  }
  memset(next, 0, nbytes);
}

void gpuopt_file_resize(gpuopt_file *file, int64_t nbytes) {
  if (is_writable(file) && succeeded(file, ftruncate(file->descriptor, nbytes))) file->nbytes = nbytes;
}

void gpuopt_file_append(gpuopt_file *file, const void *data, size_t nbytes) {
  gpuopt_file_write_at(file, file->nbytes, data, nbytes);
}

void gpuopt_file_print(gpuopt_file *file, const char *format, ...) {
  if (!is_writable(file)) return;
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  if (!plain) {
    file->error = errno;
    return;
  }
  char text[1024];
  va_list arguments;
  va_start(arguments, format);
  locale_t hosts = uselocale(plain);
  const int length = vsnprintf(text, sizeof text, format, arguments);
  uselocale(hosts);
  va_end(arguments);
  freelocale(plain);
  if (length < 0 || (size_t)length >= sizeof text)
    file->error = EOVERFLOW;
  else
    gpuopt_file_append(file, text, (size_t)length);
}
