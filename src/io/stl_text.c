/* ASCII STL. Only names depend on where lines end. */
#include "core/memory.h"
#include "io/number.h"
#include "io/triangle_mesh.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MAX_EXCERPT = 32, MAX_NORMAL_WORDS = 4 };

typedef struct parser {
  gpuopt_triangle_mesh *mesh;
  const char *path, *start, *next, *end;
  int64_t capacity;
  char decimal; /* 0 until a number has one */
} parser;

/* Files are padded with zeros, and DOS ends them with Ctrl-Z. */
static bool is_blank(char c) { return (unsigned char)c <= ' '; }

static bool is_line_end(char c) { return c == '\n' || c == '\r'; }

/* Files that were joined have byte order marks within. */
static void skip_blanks(parser *text) {
  while (text->next < text->end) {
    if (is_blank(*text->next))
      text->next++;
    else if (text->end - text->next >= 3 && memcmp(text->next, "\xEF\xBB\xBF", 3) == 0)
      text->next += 3;
    else
      return;
  }
}

static const char *word_end(const parser *text) {
  const char *end = text->next;
  while (end < text->end && !is_blank(*end)) end++;
  return end;
}

/* Takes the keyword in any case. A space in it stands for any number of blanks, or none. */
static bool take(parser *text, const char *keyword) {
  skip_blanks(text);
  const char *next = text->next;
  for (; *keyword; keyword++) {
    if (*keyword == ' ')
      while (next < text->end && is_blank(*next)) next++;
    else if (next == text->end || (*next++ | 0x20) != *keyword)
      return false;
  }
  text->next = next;
  return true;
}

static bool comes_next(parser text, const char *keyword) { return take(&text, keyword); }

/* To the end of the line, or in a file of one line, to what follows the name. */
static void skip_name(parser *text) {
  while (text->next < text->end && !is_line_end(*text->next)) {
    if (is_blank(*text->next))
      text->next++;
    else if (comes_next(*text, "facet normal") || comes_next(*text, "endsolid"))
      return;
    else
      text->next = word_end(text);
  }
}

static gpuopt_status refuse(parser *text, const char *wanted) {
  gpuopt_context *ctx = text->mesh->object.ctx;
  skip_blanks(text);
  if (text->next == text->end)
    return gpuopt_fail(ctx, GPUOPT_IO,
                       "read_stl: '%s' is truncated: it ends before %s; export or copy it again", text->path,
                       wanted);
  long long line = 1;
  for (const char *c = text->start; c < text->next; c++) line += *c == '\n' || (*c == '\r' && c[1] != '\n');
  char excerpt[MAX_EXCERPT + 1] = "";
  const char *end = word_end(text);
  for (int i = 0; i < MAX_EXCERPT && i < end - text->next; i++)
    excerpt[i] = (unsigned char)text->next[i] < 0x7F ? text->next[i] : '?';
  while (end < text->end && !is_line_end(*end)) end++;
  return gpuopt_fail(ctx, GPUOPT_IO, "read_stl: line %lld of '%s' has '%s' in place of %s; %s", line,
                     text->path, excerpt, wanted,
                     end == text->end ? "the file may be truncated" : "correct it or export the file again");
}

/* Exporters that heed the locale write decimal commas, but none sets thousands apart. */
static gpuopt_status read_coordinate(parser *text, double *value) {
  skip_blanks(text);
  const char *end = word_end(text);
  bool plain = true;
  for (const char *c = text->next; c < end && plain; c++) {
    if (*c == '.' || *c == ',') {
      if (text->decimal && text->decimal != *c) return refuse(text, "a number with the file's decimal mark");
      text->decimal = *c;
    } else {
      plain = (*c >= '0' && *c <= '9') || *c == 'e' || *c == 'E' || *c == '+' || *c == '-';
    }
  }
  if (!plain || !gpuopt_number_parse(text->next, end, text->decimal ? text->decimal : '.', value) ||
      fabs(*value) > FLT_MAX)
    return refuse(text, "a finite coordinate");
  text->next = end;
  return GPUOPT_OK;
}

/* The normal is not read: it is often zero or NaN, and the order of the corners says the same. */
static gpuopt_status read_facet(parser *text, gpuopt_triangle *triangle) {
  for (int words = 0; !take(text, "outer loop"); words++) {
    if (words == MAX_NORMAL_WORDS || comes_next(*text, "vertex")) return refuse(text, "'outer loop'");
    text->next = word_end(text);
  }
  for (int corner = 0; corner < 3; corner++) {
    if (!take(text, "vertex")) return refuse(text, "'vertex'");
    for (int axis = 0; axis < 3; axis++) {
      const gpuopt_status status = read_coordinate(text, &triangle->corners[corner][axis]);
      if (status != GPUOPT_OK) return status;
    }
  }
  if (!take(text, "end loop")) return refuse(text, "the 'endloop' after three vertices");
  return take(text, "end facet") ? GPUOPT_OK : refuse(text, "'endfacet'");
}

static gpuopt_status add_facet(parser *text) {
  gpuopt_triangle_mesh *mesh = text->mesh;
  if (mesh->info.triangles == text->capacity) {
    text->capacity += text->capacity / 2 + 64;
    gpuopt_triangle *grown =
        gpuopt_host_resize(mesh->object.ctx, mesh->triangles, (size_t)text->capacity, sizeof *grown);
    if (!grown) return GPUOPT_MEMORY;
    mesh->triangles = grown;
  }
  return read_facet(text, &mesh->triangles[mesh->info.triangles++]);
}

bool gpuopt_stl_starts_as_text(const char *bytes, size_t nbytes) {
  return comes_next((parser){.next = bytes, .end = bytes + nbytes}, "solid");
}

gpuopt_status gpuopt_stl_parse_text(const char *path, const char *bytes, size_t nbytes,
                                    gpuopt_triangle_mesh *mesh) {
  parser text = {.mesh = mesh, .path = path, .start = bytes, .next = bytes, .end = bytes + nbytes};
  for (bool ended = false;;) {
    if (take(&text, "facet")) {
      const gpuopt_status status = add_facet(&text);
      if (status != GPUOPT_OK) return status;
      ended = false;
    } else if (take(&text, "end solid")) {
      skip_name(&text);
      ended = true;
    } else if (take(&text, "solid") || take(&text, "color")) {
      skip_name(&text);
      ended = false;
    } else if (ended && text.next == text.end) {
      return GPUOPT_OK;
    } else {
      return refuse(&text, ended ? "'solid' or the end of the file" : "'facet' or 'endsolid'");
    }
  }
}
