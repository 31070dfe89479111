/* Tells a mesh file's format by its contents. */
#include "core/memory.h"
#include "io/file.h"
#include "io/mesh_draft.h"
#include "io/text.h"

#include <string.h>

static void parse(gpuopt_draft *draft, const char *bytes, size_t nbytes) {
  const char first = bytes[strspn(bytes, " \t\r\n")];
  if (!first)
    gpuopt_draft_refuse(draft, GPUOPT_IO, "is empty; export it again");
  else if (first == '$')
    gpuopt_msh_parse(draft, bytes, nbytes);
  else if (first == '*' || gpuopt_path_ends_with(draft->path, ".inp"))
    gpuopt_inp_parse(draft, bytes);
  else
    gpuopt_draft_refuse(
        draft, GPUOPT_IO,
        "starts with neither $MeshFormat nor a *KEYWORD; export it as Gmsh .msh or Abaqus .inp");
}

gpuopt_status gpuopt_mesh_read(gpuopt_context *ctx, const char *path, const gpuopt_mesh_placement *placement,
                               gpuopt_grid **mesh) {
  gpuopt_draft draft = {.ctx = ctx, .path = path ? path : ""};
  char *bytes;
  size_t nbytes;
  *mesh = NULL;
  draft.status = gpuopt_text_read_unless(ctx, "mesh", draft.path, gpuopt_msh_is_binary,
                                         GPUOPT_MESH_MAX_NBYTES, &bytes, &nbytes);
  if (!draft.status) parse(&draft, bytes, nbytes);
  gpuopt_host_free(ctx, bytes);
  if (!draft.status) gpuopt_draft_build(&draft, placement ? placement : &(gpuopt_mesh_placement){0}, mesh);
  gpuopt_draft_free(&draft);
  return draft.status;
}
