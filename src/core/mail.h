/* Messages between the ranks of a group, which travel while the ranks work. Buffers are host memory, and must
 * be left alone until the mail is completed. */
#ifndef GPUOPT_CORE_MAIL_H
#define GPUOPT_CORE_MAIL_H

#include "core/comm.h"

/* A message's length is a multiple of 8, up to this. */
#define GPUOPT_MAX_MESSAGE ((size_t)INT32_MAX * 8)

typedef struct gpuopt_mail gpuopt_mail;

/* With room for one message to and one from each other rank. NULL with a message for GPUOPT_MEMORY. */
gpuopt_mail *gpuopt_mail_new(gpuopt_comm *comm);
/* Accepts NULL. Nothing may be under way. */
void gpuopt_mail_free(gpuopt_mail *mail);

void gpuopt_mail_send(gpuopt_mail *mail, int rank, const void *data, size_t nbytes);
void gpuopt_mail_receive(gpuopt_mail *mail, int rank, void *data, size_t nbytes);
/* Collective, but does not wait. Starts to tell all ranks whether this one has failed. */
void gpuopt_mail_report(gpuopt_mail *mail, bool failed);
/* Waits for all that is under way. True if no rank's last report was of a failure. */
bool gpuopt_mail_complete(gpuopt_mail *mail);

/* A number that the ranks of one machine share. */
uint64_t gpuopt_mail_machine(const gpuopt_comm *comm);

#endif
