/* Recordings as CUDA graphs. */
#include "common/recorder.h"
#include "cuda/queue.h"

static bool begin(gpuopt_queue *queue) {
  return gpuopt_cuda_enter(queue) &&
         gpuopt_cuda_tolerate(cudaStreamBeginCapture(queue->stream, cudaStreamCaptureModeThreadLocal));
}

static gpuopt_recording *end(gpuopt_queue *queue) {
  cudaGraph_t graph = NULL;
  cudaGraphExec_t ready = NULL;
  if (!gpuopt_cuda_tolerate(cudaStreamEndCapture(queue->stream, &graph))) return NULL;
  const bool made =
      gpuopt_cuda_enter(queue) && gpuopt_cuda_tolerate(cudaGraphInstantiateWithFlags(&ready, graph, 0));
  gpuopt_cuda_tolerate(cudaGraphDestroy(graph));
  return made ? (gpuopt_recording *)ready : NULL;
}

static void replay(gpuopt_queue *queue, gpuopt_recording *recording) {
  if (gpuopt_cuda_enter(queue))
    gpuopt_cuda_check(queue, cudaGraphLaunch((cudaGraphExec_t)recording, queue->stream));
}

static void discard(gpuopt_queue *queue, gpuopt_recording *recording) {
  if (gpuopt_cuda_tolerate(cudaSetDevice(queue->index)))
    gpuopt_cuda_tolerate(cudaGraphExecDestroy((cudaGraphExec_t)recording));
}

const gpuopt_recorder gpuopt_cuda_recorder = {begin, end, replay, discard};
