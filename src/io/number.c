#include "io/number.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_DIGITS = 400, WORD_DIGITS = 19, MAX_POWER = 27, MAX_EXPONENT = 100000 };

typedef unsigned __int128 wide;

static const uint64_t powers_of_five[MAX_POWER + 1] = {1,
                                                       5,
                                                       25,
                                                       125,
                                                       625,
                                                       3125,
                                                       15625,
                                                       78125,
                                                       390625,
                                                       1953125,
                                                       9765625,
                                                       48828125,
                                                       244140625,
                                                       1220703125,
                                                       6103515625,
                                                       30517578125,
                                                       152587890625,
                                                       762939453125,
                                                       3814697265625,
                                                       19073486328125,
                                                       95367431640625,
                                                       476837158203125,
                                                       2384185791015625,
                                                       11920928955078125,
                                                       59604644775390625,
                                                       298023223876953125,
                                                       1490116119384765625,
                                                       7450580596923828125};

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

/* Text without a decimal mark means the same to strtod in every locale. */
static double convert_slowly(const char *digits, int count, int exponent) {
  char text[MAX_DIGITS + 16];
  snprintf(text, sizeof text, "%.*se%d", count, digits, exponent);
  return strtod(text, NULL);
}

static double power_of_two(int exponent) {
  const uint64_t bits = (uint64_t)(1023 + exponent) << 52;
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* The nearest double to word x 10^exponent, for word > 0 and |exponent| <= MAX_POWER. The quotient has over
 * 60 bits, and its last records any remainder, so the one conversion rounds as the exact value would. */
static double convert_word(uint64_t word, int exponent) {
  const uint64_t five = powers_of_five[abs(exponent)];
  if (exponent >= 0) return (double)((wide)word * five) * power_of_two(exponent);
  if (word >> 53 == 0 && five >> 53 == 0) return (double)word / (double)five * power_of_two(exponent);
  const int shift = __builtin_clzll(word) + 62 - __builtin_clzll(five);
  const wide scaled = (wide)word << shift;
  const uint64_t quotient = (uint64_t)(scaled / five);
  return (double)(int64_t)(quotient | ((wide)quotient * five != scaled)) * power_of_two(exponent - shift);
}

/* Reading */

typedef struct reading {
  const char *next, *end;
  int count, exponent; /* of the significant digits, and of the last one */
  uint64_t word;       /* their value, if they are few enough */
  char digits[MAX_DIGITS];
} reading;

static bool take(reading *text, const char *word) {
  const size_t length = strlen(word);
  if ((size_t)(text->end - text->next) < length || memcmp(text->next, word, length) != 0) return false;
  text->next += length;
  return true;
}

static bool take_space(reading *text) {
  return take(text, " ") || take(text, "\u00A0") || take(text, "\u202F") || take(text, "\u2009");
}

static bool take_currency(reading *text) {
  return take(text, "$") || take(text, "\u20AC") || take(text, "\u00A3") || take(text, "\u00A5");
}

/* -1, 1, or 0 if there is none. */
static int take_sign(reading *text) { return take(text, "-") || take(text, "\u2212") ? -1 : take(text, "+"); }

/* Gives how many there were. Stops at the limit, so that the rest makes the text no number. */
static int take_digits(reading *text) {
  const char *first = text->next, *next = first;
  const char *end =
      text->end - first > MAX_DIGITS - text->count ? first + (MAX_DIGITS - text->count) : text->end;
  int count = text->count;
  uint64_t word = text->word;
  while (count == 0 && next < end && *next == '0') next++;
  for (; next < end && is_digit(*next); next++) {
    text->digits[count++] = *next;
    word = 10 * word + (uint64_t)(*next - '0');
  }
  text->next = next, text->count = count, text->word = word;
  return (int)(next - first);
}

/* The groups of three digits that follow the first. False if one has another length. */
static bool take_groups(reading *text, char decimal) {
  for (;;) {
    const char *mark = text->next;
    const bool marked =
        take(text, decimal == '.' ? "," : ".") || take(text, "'") || take(text, "\u2019") || take_space(text);
    const int length = marked ? take_digits(text) : 0;
    if (length == 3) continue;
    text->next = mark;
    return length == 0;
  }
}

static bool take_exponent(reading *text) {
  if (!take(text, "e") && !take(text, "E")) return true;
  const int sign = take_sign(text);
  const char *first = text->next;
  int exponent = 0;
  for (; text->next < text->end && is_digit(*text->next); text->next++)
    if (exponent < MAX_EXPONENT) exponent = 10 * exponent + (*text->next - '0');
  text->exponent += sign < 0 ? -exponent : exponent;
  return text->next > first;
}

static bool take_magnitude(reading *text, char decimal) {
  const int whole = take_digits(text);
  const char *after_first_group = text->next;
  const bool may_group = whole >= 1 && whole <= 3 && whole == text->count;
  if (may_group && text->next < text->end && *text->next != decimal && !take_groups(text, decimal))
    return false;
  const bool grouped = text->next != after_first_group;
  if (text->next < text->end && *text->next == decimal) {
    text->next++;
    text->exponent = -take_digits(text);
  }
  return (whole > 0 || text->exponent < 0) && (grouped || take_exponent(text));
}

static bool is_infinity(const reading *text) {
  const size_t length = (size_t)(text->end - text->next);
  return (length == 3 || length == 8) && strncasecmp(text->next, "infinity", length) == 0;
}

static double magnitude_of(const reading *text) {
  if (text->count == 0) return 0;
  if (text->count <= WORD_DIGITS && abs(text->exponent) <= MAX_POWER)
    return convert_word(text->word, text->exponent);
  return convert_slowly(text->digits, text->count, text->exponent);
}

bool gpuopt_number_parse(const char *start, const char *end, char decimal, double *value) {
  reading text; /* the digits are left unset, as clearing them would take longer than the rest */
  text.next = start, text.end = end, text.count = text.exponent = 0, text.word = 0;
  const bool bracketed = take(&text, "(");
  int sign = bracketed ? -1 : take_sign(&text);
  if (text.next < end && !is_digit(*text.next)) {
    if (!bracketed && is_infinity(&text)) {
      *value = sign < 0 ? -INFINITY : INFINITY;
      return true;
    }
    if (take_currency(&text)) {
      take_space(&text);
      if (sign == 0) sign = take_sign(&text);
    }
  }
  if (!take_magnitude(&text, decimal)) return false;
  if (text.next < end) {
    if (sign == 0 && take(&text, "-")) sign = -1;
    take_space(&text);
    if (take(&text, "%"))
      text.exponent -= 2;
    else
      take_currency(&text);
  }
  if ((bracketed && !take(&text, ")")) || text.next != end) return false;
  *value = sign < 0 ? -magnitude_of(&text) : magnitude_of(&text);
  return isfinite(*value);
}

/* Writing */

/* word x 10^exponent */
typedef struct decimal_form {
  uint64_t word;
  int exponent;
} decimal_form;

/* A positive value to 17 digits, which always tell it from its neighbours. */
static decimal_form expand(double value) {
  int binary;
  const uint64_t significand = (uint64_t)(frexp(value, &binary) * 0x1p53);
  const int scale = 16 - (int)floor((binary - 1) * (M_LN2 / M_LN10)), shift = 53 - binary - scale;
  if (scale >= 0 && scale <= MAX_POWER && shift > 0) {
    const wide product = (wide)significand * powers_of_five[scale];
    if (product >> shift < 100000000000000000U)
      return (decimal_form){(uint64_t)(((product >> (shift - 1)) + 1) >> 1), -scale};
    if (scale > 0) return (decimal_form){(uint64_t)(((product / 5 >> shift) + 1) >> 1), 1 - scale};
  }
  char text[64];
  snprintf(text, sizeof text, "%.16e", value);
  decimal_form form = {0};
  const char *next = text;
  for (; *next != 'e'; next++)
    if (is_digit(*next)) form.word = 10 * form.word + (uint64_t)(*next - '0');
  form.exponent = (int)strtol(next + 1, NULL, 10) - 16;
  return form;
}

/* Gives the number of digits. */
static int spell(uint64_t word, char *text) {
  char reversed[WORD_DIGITS + 1];
  int count = 0;
  do reversed[count++] = (char)('0' + word % 10);
  while (word /= 10);
  for (int i = 0; i < count; i++) text[i] = reversed[count - 1 - i];
  return count;
}

static double value_of(decimal_form form) {
  if (abs(form.exponent) <= MAX_POWER) return convert_word(form.word, form.exponent);
  char digits[WORD_DIGITS + 1];
  return convert_slowly(digits, spell(form.word, digits), form.exponent);
}

static decimal_form shorten(double value) {
  decimal_form form = expand(value);
  const decimal_form fifteen = {(form.word + 50) / 100, form.exponent + 2};
  const decimal_form sixteen = {(form.word + 5) / 10, form.exponent + 1};
  if (value_of(fifteen) == value)
    form = fifteen;
  else if (value_of(sixteen) == value)
    form = sixteen;
  for (; form.word % 10 == 0; form.word /= 10) form.exponent++;
  return form;
}

/* Writes the digits with a point after the first `whole`, which may lie beyond either end. */
static char *place_point(const char *digits, int count, int whole, char *next) {
  const int last = count > whole ? count : whole + 1;
  for (int i = whole > 0 ? 0 : whole - 1; i < last; i++) {
    if (i == whole) *next++ = '.';
    *next++ = (char)(i >= 0 && i < count ? digits[i] : '0');
  }
  return next;
}

int gpuopt_number_format(double value, char text[GPUOPT_NUMBER_SIZE]) {
  if (isnan(value)) return (int)(stpcpy(text, "NaN") - text);
  char *next = text;
  if (signbit(value)) *next++ = '-';
  if (isinf(value) || value == 0) return (int)(stpcpy(next, value == 0 ? "0.0" : "Inf") - text);
  const decimal_form form = shorten(fabs(value));
  char digits[WORD_DIGITS + 1];
  const int count = spell(form.word, digits), whole = count + form.exponent;
  if (whole > -4 && whole <= 16) return (int)(place_point(digits, count, whole, next) - text);
  next = stpcpy(place_point(digits, count, 1, next), whole > 0 ? "e+" : "e-");
  return (int)(next + spell((uint64_t)abs(whole - 1), next) - text);
}
