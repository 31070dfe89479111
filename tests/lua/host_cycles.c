/* Opening, running and closing, over and over, leaks nothing.
 *
 *     test_host_cycles CYCLES [--mpi]
 */
#include "cli/finalize.h"
#include "host_support.h"

#include <dirent.h>
#include <malloc.h>
#include <mpi.h>
#include <string.h>

/* Libraries fill caches at first. */
enum { WARM_UP = 10 };

static int entries_of(const char *path) {
  DIR *folder = opendir(path);
  EXPECT(folder);
  int count = 0;
  while (readdir(folder)) count++;
  closedir(folder);
  return count;
}

static long heap_nbytes(void) {
  const struct mallinfo2 heap = mallinfo2();
  return (long)(heap.uordblks + heap.hblkhd);
}

/* Every duplicate of the world inherits an attribute, by which they are counted. */
typedef struct tally {
  int made, freed;
} tally;

static int count_made(MPI_Comm old, int key, void *user, void *value, void *copy, int *copied) {
  (void)old, (void)key;
  ((tally *)user)->made++;
  *(void **)copy = value;
  *copied = 1;
  return MPI_SUCCESS;
}

static int count_freed(MPI_Comm comm, int key, void *value, void *user) {
  (void)comm, (void)key, (void)value;
  ((tally *)user)->freed++;
  return MPI_SUCCESS;
}

static void cycle(long count) {
  static const char *const runs[] = {"oc", "compiled", "copulas"};
  for (long i = 0; i < count; i++) {
    const host self = host_open(NULL);
    EXPECT(host_run(self, runs[i % COUNT(runs)], "") > 0);
    host_close(self);
  }
}

int main(int argc, char **argv) {
  EXPECT(argc > 1);
  const long cycles = strtol(argv[1], NULL, 10);
  const bool with_mpi = argc > 2 && strcmp(argv[2], "--mpi") == 0;
  tally communicators = {0};
  if (with_mpi) {
    int key;
    MPI_Init(NULL, NULL);
    MPI_Comm_create_keyval(count_made, count_freed, &key, &communicators);
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL);
  }
  cycle(WARM_UP);
  const int descriptors = entries_of("/proc/self/fd"), threads = entries_of("/proc/self/task");
  const long before = heap_nbytes();
  cycle(cycles);
  const long growth = heap_nbytes() - before;
  printf("the heap grew by %ld bytes\n", growth);
  /* Under the least block of malloc for each cycle. MPI's pools grow as the timing of messages has it. */
  EXPECT(with_mpi || growth < 32 * cycles);
  EXPECT(entries_of("/proc/self/fd") == descriptors && entries_of("/proc/self/task") == threads);
  if (!with_mpi) return EXIT_SUCCESS;
  EXPECT(communicators.made >= cycles && communicators.freed == communicators.made);
  finalize_mpi(MPI_COMM_WORLD);
  return EXIT_SUCCESS;
}
