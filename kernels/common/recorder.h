/* Recordings of a queue's work, which the device then repeats without a launch for each kernel. */
#ifndef GPUOPT_KERNELS_RECORDER_H
#define GPUOPT_KERNELS_RECORDER_H

#include "common/backend.h"

typedef struct gpuopt_recording gpuopt_recording;

/* No refusal here is a failure of the queue. */
typedef struct gpuopt_recorder {
  /* Unless this is false, the work given until `end` is kept and not done. None of it may wait. */
  bool (*begin)(gpuopt_queue *queue);
  /* NULL if the work could not be kept. */
  gpuopt_recording *(*end)(gpuopt_queue *queue);
  void (*replay)(gpuopt_queue *queue, gpuopt_recording *recording);
  void (*discard)(gpuopt_queue *queue, gpuopt_recording *recording);
} gpuopt_recorder;

#endif
