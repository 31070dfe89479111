/* The process's one lock, by which threads take turns in a library that is not thread-safe.
 *
 * A thread gives up its turn while it waits for other ranks, since they may be waiting for a turn in their
 * own processes. So only what lies between two messages is done in one piece.
 */
#ifndef GPUOPT_CORE_TURN_H
#define GPUOPT_CORE_TURN_H

/* These nest. */
void gpuopt_turn_begin(void);
void gpuopt_turn_end(void);

/* Lets other threads in, if this one has the turn. The result is for gpuopt_turn_resume. */
int gpuopt_turn_pause(void);
void gpuopt_turn_resume(int paused);

#endif
