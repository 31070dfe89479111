#include "core/turn.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int depth;

void gpuopt_turn_begin(void) {
  if (depth++ == 0) pthread_mutex_lock(&lock);
}

void gpuopt_turn_end(void) {
  if (--depth == 0) pthread_mutex_unlock(&lock);
}

int gpuopt_turn_pause(void) {
  const int paused = depth;
  depth = 0;
  if (paused > 0) pthread_mutex_unlock(&lock);
  return paused;
}

void gpuopt_turn_resume(int paused) {
  if (paused > 0) pthread_mutex_lock(&lock);
  depth = paused;
}
