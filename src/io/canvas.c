#include "io/canvas.h"

#include "core/utf8.h"

#include <stddef.h>

/* The characters from ' ' to '~'. Each is its rows from the top, and a row of five dots is one digit in
 * base 32. */
static const char *const glyphs[] = {
    "",          "4444404", "AAA",       "AAVAVAA",  "4FKE5U4",  "PP248JJ", "8KK8LID", "444",     "2488842",
    "8422248",   "0LEVEL0", "044V440",   "00000448", "000E",     "0000044", "122488G", "EHJLPHE", "4CK444V",
    "EH168GV",   "EH161HE", "6AIIV22",   "VGGU11U",  "EGGUHHE",  "V122444", "EHHEHHE", "EHHF11E", "004004",
    "00400448",  "03CGC3",  "00V0V",     "0O616O",   "EH16404",  "EHNLNGF", "4AHHVHH", "UHHUHHU", "FGGGGGF",
    "UHHHHHU",   "VGGUGGV", "VGGUGGG",   "FGGJHHF",  "HHHVHHH",  "E44444E", "31111HE", "HIKOKIH", "GGGGGGV",
    "HRLLHHH",   "HPPLJJH", "EHHHHHE",   "UHHUGGG",  "EHHHHLE3", "UHHUIHH", "EHGE1HE", "V444444", "HHHHHHE",
    "HHHAAA4",   "HHHLLRH", "HHA4AHH",   "HHA4444",  "V1248GV",  "E88888E", "G884221", "E22222E", "4AH",
    "0000000V",  "84",      "00E1FHF",   "GGUHHHU",  "00FGGGF",  "11FHHHF", "00EHVGF", "78U8888", "00FHHHF1E",
    "GGUHHHH",   "40C444E", "20622222S", "GGHISIH",  "C444443",  "00ULLLL", "00UHHHH", "00EHHHE", "00UHHHUGG",
    "00FHHHF11", "00NOGGG", "00FGE1U",   "88U8887",  "00HHHHF",  "00HHAA4", "00HLLLA", "00HA4AH", "00HHHHF1E",
    "00V248V",   "344O443", "4444444",   "O44344O",  "008L2"};

void gpuopt_canvas_fill(const gpuopt_canvas *canvas, int left, int top, int width, int height,
                        uint32_t colour) {
  for (int y = top > 0 ? top : 0; y < top + height && y < canvas->height; y++) {
    for (int x = left > 0 ? left : 0; x < left + width && x < canvas->width; x++) {
      uint8_t *pixel = canvas->pixels + 3 * ((size_t)y * (size_t)canvas->width + (size_t)x);
      pixel[0] = (uint8_t)(colour >> 16), pixel[1] = (uint8_t)(colour >> 8), pixel[2] = (uint8_t)colour;
    }
  }
}

/* Takes one character, and gives its glyph. */
static const char *next_glyph(const char **text) {
  static const char from_c0[] = "AAAAAAACEEEEIIIIDNOOOOOxOUUUUYPsaaaaaaaceeeeiiiidnooooo/ouuuuypy";
  uint32_t code;
  const int length = gpuopt_utf8_decode(*text, &code);
  *text += length ? length : 1;
  if (code >= 0xC0 && code <= 0xFF) code = (uint32_t)from_c0[code - 0xC0];
  return glyphs[(code < ' ' ? ' ' : code > '~' ? '?' : code) - ' '];
}

void gpuopt_canvas_write(const gpuopt_canvas *canvas, int left, int top, int room, int align, int scale,
                         uint32_t colour, const char *text) {
  const int step = GPUOPT_GLYPH_WIDTH * scale;
  const char *end = text;
  int count = 0;
  for (; *end && (count + 1) * step - scale <= room; count++) next_glyph(&end);
  left += (room - (count * step - scale)) * align / 2;
  for (int i = 0; i < count; i++) {
    const char *rows = *end && i == count - 1 ? glyphs['~' - ' '] : next_glyph(&text);
    for (int y = 0; rows[y]; y++) {
      const int dots = rows[y] <= '9' ? rows[y] - '0' : rows[y] - 'A' + 10;
      for (int x = 0; x < 5; x++)
        if (dots >> (4 - x) & 1)
          gpuopt_canvas_fill(canvas, left + i * step + x * scale, top + y * scale, scale, scale, colour);
    }
  }
}
