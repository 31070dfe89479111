/* The pairs plot: panel (i, j) has column j across and column i up, and the diagonal has histograms. */
#include "core/array.h"
#include "core/memory.h"
#include "io/canvas.h"
#include "io/png_file.h"

#include <gpuopt/io.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MAX_COLUMNS = 32, MIN_PITCH = 24, MAX_BINS = 40, BLOCK_ROWS = 1 << 14, NOWHERE = UINT16_MAX };
enum { PAPER = 0xFFFFFF, FRAME = 0xB4BAC2, BAR = 0x9DBBDD, INK = 0x14181F, FAINT_INK = 0x5A6270 };

typedef struct plot {
  gpuopt_file file;
  const gpuopt_array *points;
  int64_t rows;
  int columns;
  int pitch, side, margin; /* in pixels: from panel to panel, inside one's frame, and before the first */
  double lowest[MAX_COLUMNS], highest[MAX_COLUMNS];
  uint16_t *places; /* rows x columns: a value's pixel along its axis, or NOWHERE */
  double *block;
  float *density; /* side x side, twice */
  gpuopt_canvas canvas;
} plot;

static int smaller(int a, int b) { return a < b ? a : b; }
static int corner_of(const plot *self, int panel) { return self->margin + panel * self->pitch; }

/* Reading */

static void widen_range(plot *self, int column, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    const double value = self->block[i];
    if (isfinite(value) && value < self->lowest[column]) self->lowest[column] = value;
    if (isfinite(value) && value > self->highest[column]) self->highest[column] = value;
  }
}

/* Halving first keeps the differences finite. */
static void place_values(plot *self, int column, int64_t first, int64_t count) {
  const double lowest = self->lowest[column] / 2, span = self->highest[column] / 2 - lowest;
  uint16_t *places = self->places + self->rows * column + first;
  for (int64_t i = 0; i < count; i++) {
    const double share = span > 0 ? (self->block[i] / 2 - lowest) / span : 0.5;
    places[i] =
        (uint16_t)(isfinite(self->block[i]) ? smaller((int)(share * self->side), self->side - 1) : NOWHERE);
  }
}

/* Once for the column's range, and once for the places in it. Copula data get the whole of 0 to 1. */
static gpuopt_status read_column(plot *self, int column) {
  double *lowest = &self->lowest[column], *highest = &self->highest[column];
  *lowest = INFINITY, *highest = -INFINITY;
  for (int pass = 0; pass < 2; pass++) {
    for (int64_t first = 0; first < self->rows; first += BLOCK_ROWS) {
      const int64_t count = self->rows - first < BLOCK_ROWS ? self->rows - first : BLOCK_ROWS;
      const gpuopt_status status =
          gpuopt_array_read(self->points, self->rows * column + first, count, self->block);
      if (status != GPUOPT_OK) return status;
      if (pass == 0)
        widen_range(self, column, count);
      else if (self->places)
        place_values(self, column, first, count);
    }
    if (*lowest >= 0 && *highest <= 1 && *highest - *lowest > 0.5) *lowest = 0, *highest = 1;
  }
  return GPUOPT_OK;
}

/* Drawing */

/* Adds to each pixel its neighbours up to `radius` away along the first axis, and transposes. At an edge the
 * sum is scaled to a whole window, since copulas have their tails there. */
static void spread_and_turn(int side, int radius, const float *from, float *to) {
  for (int y = 0; y < side; y++) {
    for (int x = 0; x < side; x++) {
      const int first = x > radius ? x - radius : 0, last = smaller(x + radius, side - 1);
      float sum = 0;
      for (int i = first; i <= last; i++) sum += from[y * side + i];
      to[x * side + y] = sum * (float)(2 * radius + 1) / (float)(last - first + 1);
    }
  }
}

/* From light blue through blue to nearly black. */
static uint32_t shade(float level) {
  static const float stops[3][3] = {{206, 224, 243}, {47, 111, 183}, {8, 18, 56}};
  const int low = level >= 0.5F;
  uint32_t colour = 0;
  for (int channel = 0; channel < 3; channel++)
    colour =
        colour << 8 | (uint32_t)(stops[low][channel] +
                                 (2 * level - (float)low) * (stops[low + 1][channel] - stops[low][channel]));
  return colour;
}

/* Few points are dots, which shrink and fade as they grow in number until they show a density. Draws the
 * panel's mirror image too. */
static void draw_pair(const plot *self, int across, int up) {
  const int side = self->side, area = side * side;
  const uint16_t *xs = self->places + self->rows * across, *ys = self->places + self->rows * up;
  float *density = memset(self->density, 0, (size_t)area * sizeof *density), highest = 0;
  for (int64_t i = 0; i < self->rows; i++)
    if (xs[i] != NOWHERE && ys[i] != NOWHERE) density[ys[i] * side + xs[i]]++;
  const double crowding = (double)self->rows / area;
  const int radius = crowding > 1 ? 1 : smaller((int)sqrt(0.08 / crowding), side / 100 + 1);
  spread_and_turn(side, radius, density, density + area);
  spread_and_turn(side, radius, density + area, density);
  for (int i = 0; i < area; i++) highest = fmaxf(highest, density[i]);
  const float faintest = (float)fmax(0, 0.45 - crowding), knee = (float)fmax(1, 4 * crowding);
  for (int y = 0; y < side; y++) {
    for (int x = 0; x < side; x++) {
      const float count = density[y * side + x];
      if (count == 0) continue;
      const uint32_t colour =
          shade(faintest + (1 - faintest) * log1pf((count - 1) / knee) / log1pf(fmaxf(highest, 4) / knee));
      gpuopt_canvas_fill(&self->canvas, corner_of(self, across) + x, corner_of(self, up) + side - 1 - y, 1, 1,
                         colour);
      gpuopt_canvas_fill(&self->canvas, corner_of(self, up) + y, corner_of(self, across) + side - 1 - x, 1, 1,
                         colour);
    }
  }
}

/* Bins differ by a pixel in width, so a bar shows its count for each pixel. */
static void draw_histogram(const plot *self, int column, int room) {
  const int side = self->side,
            bins = smaller(smaller(side / 4, MAX_BINS), 2 * (int)cbrt((double)self->rows) + 1);
  const uint16_t *places = self->places + self->rows * column;
  double heights[MAX_BINS] = {0}, highest = 0;
  int edges[MAX_BINS + 1] = {0};
  for (int64_t i = 0; i < self->rows; i++)
    if (places[i] != NOWHERE) heights[places[i] * bins / side]++;
  for (int bin = 0; bin < bins; bin++) {
    edges[bin + 1] = ((bin + 1) * side + bins - 1) / bins;
    heights[bin] /= edges[bin + 1] - edges[bin];
    highest = fmax(highest, heights[bin]);
  }
  const int corner = corner_of(self, column);
  for (int bin = 0; bin < bins && highest > 0; bin++) {
    const int height = (int)ceil(room * heights[bin] / highest);
    gpuopt_canvas_fill(&self->canvas, corner + edges[bin], corner + side - height,
                       edges[bin + 1] - edges[bin] - (bin + 1 < bins), height, BAR);
  }
}

/* The name and, where there is room, the range, above the histogram. */
static void draw_diagonal(const plot *self, int column) {
  const int side = self->side, corner = corner_of(self, column), small = side / 300 + 1;
  const char *const *names = gpuopt_array_labels(self->points, 1);
  char text[32];
  snprintf(text, sizeof text, "%d", column + 1);
  const char *name = names ? names[column] : text;
  int scale = side / 70 + 1;
  for (int i = 0; names && i < self->columns; i++)
    while (scale > small && strlen(names[i]) * GPUOPT_GLYPH_WIDTH * (size_t)scale > (size_t)side) scale--;
  gpuopt_canvas_write(&self->canvas, corner, corner + 2 * scale, side, 1, scale, INK, name);
  int used = (GPUOPT_GLYPH_HEIGHT + 3) * scale;
  for (int end = 0; end < 2 && side >= 110 && self->lowest[column] <= self->highest[column]; end++) {
    const double value = end ? self->highest[column] : self->lowest[column];
    snprintf(text, sizeof text, fabs(value) >= 1e3 && fabs(value) < 1e7 ? "%.0f" : "%.3g", value);
    gpuopt_canvas_write(&self->canvas, corner + 2, corner + used, side - 4, 2 * end, small, FAINT_INK, text);
    if (end) used += (GPUOPT_GLYPH_HEIGHT + 2) * small;
  }
  draw_histogram(self, column, side - used);
}

static gpuopt_status draw(plot *self) {
  const gpuopt_canvas *canvas = &self->canvas;
  gpuopt_canvas_fill(canvas, 0, 0, canvas->width, canvas->height, PAPER);
  for (int i = 0; i < self->columns; i++) {
    for (int j = 0; j < self->columns; j++) {
      gpuopt_canvas_fill(canvas, corner_of(self, j) - 1, corner_of(self, i) - 1, self->side + 2,
                         self->side + 2, FRAME);
      gpuopt_canvas_fill(canvas, corner_of(self, j), corner_of(self, i), self->side, self->side, PAPER);
    }
  }
  for (int i = 0; i < self->columns; i++) {
    draw_diagonal(self, i);
    for (int j = 0; j < i; j++) draw_pair(self, j, i);
  }
  int64_t left_out = 0;
  for (int64_t i = 0; i < self->rows * self->columns; i++) left_out += self->places[i] == NOWHERE;
  if (left_out > 0)
    gpuopt_warn(self->file.comm->ctx,
                "write_pairs_png: '%s' leaves out %" PRId64 " values that are NaN or infinite",
                self->file.path, left_out);
  return gpuopt_png_encode(&self->file, canvas->width, canvas->height, 3, canvas->pixels);
}

static bool allocate_for_drawing(plot *self) {
  gpuopt_context *ctx = self->file.comm->ctx;
  const size_t side = (size_t)self->side, width = (size_t)self->canvas.width;
  self->places = gpuopt_host_allocate(ctx, (size_t)self->points->n_global, sizeof *self->places);
  self->density =
      self->places ? gpuopt_host_allocate(ctx, self->columns > 1 ? 2 * side * side : 0, sizeof *self->density)
                   : NULL;
  self->canvas.pixels = self->density ? gpuopt_host_allocate(ctx, width * width, 3) : NULL;
  return self->canvas.pixels;
}

static gpuopt_status read_and_draw(plot *self) {
  gpuopt_context *ctx = self->file.comm->ctx;
  const bool draws = gpuopt_file_is_writer(&self->file), reads = draws || gpuopt_field_grid(self->points);
  self->block = gpuopt_host_allocate(ctx, BLOCK_ROWS, sizeof *self->block);
  gpuopt_status status = gpuopt_comm_agree(
      self->file.comm, self->block && (!draws || allocate_for_drawing(self)) ? GPUOPT_OK : GPUOPT_MEMORY);
  for (int column = 0; column < self->columns && reads && status == GPUOPT_OK; column++)
    status = read_column(self, column);
  if (draws && status == GPUOPT_OK) status = draw(self);
  gpuopt_host_free(ctx, self->canvas.pixels);
  gpuopt_host_free(ctx, self->density);
  gpuopt_host_free(ctx, self->places);
  gpuopt_host_free(ctx, self->block);
  return status;
}

static gpuopt_status plan_plot(gpuopt_context *ctx, const char *path, const gpuopt_array *points, int width,
                               plot *self) {
  if (!path || !gpuopt_path_ends_with(path, ".png"))
    return gpuopt_fail(ctx, GPUOPT_INVALID, "write_pairs_png: the path is '%s'; end it in .png",
                       path ? path : "");
  if (!points || points->n_global == 0)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "write_pairs_png: there are no points; give at least one");
  if (points->ndim != 1 && points->ndim != 2)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "write_pairs_png: the points are %d-dimensional; give one row for each point",
                       points->ndim);
  const int64_t columns = points->ndim == 2 ? points->shape[1] : 1;
  if (columns > MAX_COLUMNS)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "write_pairs_png: the points have %" PRId64 " columns; slice them to at most %d",
                       columns, MAX_COLUMNS);
  *self = (plot){.points = points, .rows = points->shape[0], .columns = (int)columns};
  if (width == 0) width = self->columns <= 4 ? 900 : self->columns <= 15 ? 1200 : 80 * self->columns;
  if (width < MIN_PITCH * self->columns || width > GPUOPT_PNG_MAX_SIDE)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "write_pairs_png: width is %d; give %d to %d pixels for %d columns", width,
                       MIN_PITCH * self->columns, GPUOPT_PNG_MAX_SIDE, self->columns);
  const int gap = 3 + width / self->columns / 40;
  self->pitch = (width - gap) / self->columns;
  self->side = self->pitch - gap;
  self->margin = (width - self->pitch * self->columns + gap) / 2;
  self->canvas = (gpuopt_canvas){.width = width, .height = width};
  return GPUOPT_OK;
}

gpuopt_status gpuopt_io_write_pairs_png(gpuopt_context *ctx, const char *path, const gpuopt_array *points,
                                        int width) {
  gpuopt_comm *comm = points && gpuopt_field_grid(points) ? points->layout.comm : gpuopt_comm_world(ctx);
  plot self;
  gpuopt_status status = gpuopt_comm_agree(comm, plan_plot(ctx, path, points, width, &self));
  if (status == GPUOPT_OK) status = gpuopt_file_create(comm, "write_pairs_png", path, &self.file);
  return status == GPUOPT_OK ? gpuopt_file_finish(&self.file, read_and_draw(&self)) : status;
}
