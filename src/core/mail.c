#include "core/mail.h"

#include "core/internal.h"
#include "core/memory.h"

#include <assert.h>

enum { MAIL_TAG = 1 }; /* planes have 0 */

struct gpuopt_mail {
  gpuopt_comm *comm;
  int failed_here, failed_anywhere;
  int count;
  MPI_Request requests[]; /* two for each rank */
};

gpuopt_mail *gpuopt_mail_new(gpuopt_comm *comm) {
  gpuopt_mail *mail =
      gpuopt_host_allocate(comm->ctx, 1, sizeof *mail + 2 * (size_t)comm->ranks * sizeof(MPI_Request));
  if (mail) mail->comm = comm;
  return mail;
}

void gpuopt_mail_free(gpuopt_mail *mail) {
  if (mail) gpuopt_host_free(mail->comm->ctx, mail);
}

static const gpuopt_link *link_of(const gpuopt_mail *mail) { return &mail->comm->ctx->link; }

static MPI_Request *next_request(gpuopt_mail *mail) {
  assert(mail->count < 2 * mail->comm->ranks);
  return &mail->requests[mail->count++];
}

void gpuopt_mail_send(gpuopt_mail *mail, int rank, const void *data, size_t nbytes) {
  MPI_Isend(data, (int)(nbytes / 8), MPI_UINT64_T, rank, MAIL_TAG, link_of(mail)->mpi, next_request(mail));
}

void gpuopt_mail_receive(gpuopt_mail *mail, int rank, void *data, size_t nbytes) {
  MPI_Irecv(data, (int)(nbytes / 8), MPI_UINT64_T, rank, MAIL_TAG, link_of(mail)->mpi, next_request(mail));
}

void gpuopt_mail_report(gpuopt_mail *mail, bool failed) {
  mail->failed_here = mail->failed_anywhere = failed;
  if (mail->comm->ranks == 1) return;
  MPI_Iallreduce(&mail->failed_here, &mail->failed_anywhere, 1, MPI_INT, MPI_MAX, link_of(mail)->mpi,
                 next_request(mail));
}

bool gpuopt_mail_complete(gpuopt_mail *mail) {
  for (int i = 0; i < mail->count; i++) gpuopt_link_wait(link_of(mail), &mail->requests[i]);
  mail->count = 0;
  return !mail->failed_anywhere;
}

uint64_t gpuopt_mail_machine(const gpuopt_comm *comm) { return comm->ctx->link.machine; }
