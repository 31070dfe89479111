/* The syntax of Abaqus' input files: keywords, parameters, data lines, comments and *INCLUDE. */
#include "core/memory.h"
#include "io/file.h"
#include "io/inp.h"
#include "io/text.h"

#include <stdio.h>
#include <string.h>

enum { MAX_DEPTH = 16, MAX_FILES = 10000 };

static const char *after_blanks(const char *text) {
  while (*text == ' ' || *text == '\t') text++;
  return text;
}

static bool ends_line(char c) { return !c || c == '\n' || c == '\r'; }

static const char *next_line(const char *text) {
  text += strcspn(text, "\r\n");
  return text + strspn(text, " \t\r\n");
}

static bool is_comment(const char *line) { return line[0] == '*' && line[1] == '*'; }

static const char *after_comments(const char *line) {
  while (is_comment(line)) line = next_line(line);
  return line;
}

/* Copies a keyword or a parameter's name in capitals and without blanks, and gives its end. */
static const char *take_name(const char *text, char *name, size_t size) {
  size_t length = 0;
  for (; !ends_line(*text) && *text != ',' && *text != '=' && !is_comment(text); text++)
    if (*text != ' ' && *text != '\t' && length + 1 < size)
      name[length++] = (char)(*text >= 'a' && *text <= 'z' ? *text - 'a' + 'A' : *text);
  name[length] = '\0';
  return text;
}

static void take_word(gpuopt_cursor *at, char *word, size_t size) {
  const char *first = after_blanks(at->next);
  const bool quoted = *first == '"';
  first += quoted;
  size_t length = strcspn(first, quoted ? "\"\r\n" : ",\r\n");
  const char *end = first + length;
  while (length > 0 && (first[length - 1] == ' ' || first[length - 1] == '\t')) length--;
  if (word && (length >= size || (quoted && *end != '"')))
    gpuopt_cursor_refuse(at, GPUOPT_IO, "has a name of over %zu bytes, or with an open quote; correct it",
                         size - 1);
  if (word) snprintf(word, size, "%.*s", (int)(length < size ? length : 0), first);
  at->next = after_blanks(end + (*end == '"'));
}

/* Reads the next parameter's name, and stops before its value. A keyword's line goes on after a last comma,
 * unless data follow. */
static bool next_parameter(gpuopt_cursor *at, char name[GPUOPT_INP_WORD_SIZE]) {
  if (*at->next == '=') at->next++, take_word(at, NULL, 0);
  if (*at->next != ',') return false;
  const char *text = at->next + strspn(at->next, ", \t");
  if (ends_line(*text)) {
    const char *line = after_comments(next_line(text)), *end = take_name(line, name, GPUOPT_INP_WORD_SIZE);
    const bool flag = !strcmp(name, "GENERATE") || !strcmp(name, "INTERNAL") || !strcmp(name, "UNSORTED");
    if (*line == '*' || (*end != '=' && !flag)) return false;
    text = line;
  }
  at->next = take_name(text, name, GPUOPT_INP_WORD_SIZE);
  return true;
}

static bool find_parameter(const gpuopt_card *card, const char *name, char *value, size_t size) {
  char found[GPUOPT_INP_WORD_SIZE];
  *value = '\0';
  for (gpuopt_cursor at = card->heading; next_parameter(&at, found);) {
    if (strcmp(found, name) != 0) continue;
    if (*at.next == '=') at.next++, take_word(&at, value, size);
    return true;
  }
  return false;
}

bool gpuopt_card_is(const gpuopt_card *card, const char *keyword) {
  return strcmp(card->keyword, keyword) == 0;
}

bool gpuopt_card_parameter(const gpuopt_card *card, const char *name, char value[GPUOPT_INP_WORD_SIZE]) {
  return find_parameter(card, name, value, GPUOPT_INP_WORD_SIZE);
}

void gpuopt_card_require(const gpuopt_card *card, const char *name, char value[GPUOPT_INP_WORD_SIZE]) {
  if (!gpuopt_card_parameter(card, name, value) || !*value)
    gpuopt_cursor_refuse(&card->heading, GPUOPT_IO, "has *%s without %s=; add it", card->keyword, name);
}

void gpuopt_card_allow(const gpuopt_card *card, const char *names) {
  char name[GPUOPT_INP_WORD_SIZE], spaced[GPUOPT_INP_WORD_SIZE + 2];
  for (gpuopt_cursor at = card->heading; next_parameter(&at, name);) {
    snprintf(spaced, sizeof spaced, " %s ", name);
    if (*name && !strstr(names, spaced))
      gpuopt_cursor_refuse(&at, GPUOPT_UNSUPPORTED, "has *%s with the parameter %s; it may only have%.*s",
                           card->keyword, name, (int)strlen(names) - 1, names);
  }
}

static void add_card(gpuopt_deck *deck, const gpuopt_card *card) {
  gpuopt_card *added = gpuopt_list_extend(deck->draft, &deck->cards, 1, sizeof *card);
  if (added) *added = *card;
}

static void read_cards(gpuopt_deck *deck, const char *path, const char *text, int depth);

/* A relative path starts from the file that has it, and may have Windows' backslashes. */
static void include(gpuopt_deck *deck, const gpuopt_cursor *at, char *name, int depth) {
  gpuopt_draft *draft = deck->draft;
  if (depth == MAX_DEPTH || deck->blocks.count / 2 == MAX_FILES)
    gpuopt_cursor_refuse(at, GPUOPT_IO, "includes files over %d deep, or over %d in all; check for a cycle",
                         MAX_DEPTH, MAX_FILES);
  char **blocks = gpuopt_list_extend(draft, &deck->blocks, 2, sizeof *blocks);
  if (!blocks) return;
  for (char *c = name; (c = strchr(c, '\\'));) *c = '/';
  const size_t folder = *name == '/' ? 0 : gpuopt_path_name(at->path) - at->path,
               size = folder + strlen(name) + 1;
  char *path = blocks[0] = gpuopt_host_allocate(draft->ctx, size, 1);
  blocks[1] = NULL;
  if (!path) {
    draft->status = GPUOPT_MEMORY;
    return;
  }
  snprintf(path, size, "%.*s%s", (int)folder, at->path, name);
  size_t nbytes;
  const gpuopt_status status = gpuopt_text_read(gpuopt_comm_self(draft->ctx), "*INCLUDE", path,
                                                GPUOPT_MESH_MAX_NBYTES, &blocks[1], &nbytes);
  if (status)
    gpuopt_cursor_refuse(at, status, "fails at %s", gpuopt_context_message(draft->ctx));
  else
    read_cards(deck, path, blocks[1], depth + 1);
}

static bool takes_input(const gpuopt_card *card) {
  return gpuopt_card_is(card, "NODE") || gpuopt_card_is(card, "ELEMENT") || gpuopt_card_is(card, "INCLUDE");
}

/* Gives the start of the keyword's data. */
static const char *read_keyword(gpuopt_deck *deck, gpuopt_cursor at, int depth) {
  gpuopt_card card = {.heading = at};
  at.next = card.heading.next = take_name(at.next + 1, card.keyword, sizeof card.keyword);
  if (!*card.keyword) *card.keyword = '*';
  if (*at.next == '=') gpuopt_cursor_refuse(&at, GPUOPT_IO, "has no comma after its keyword; add one");
  char name[PATH_MAX];
  while (next_parameter(&at, name)) continue;
  const char *data = next_line(at.next);
  const bool includes = takes_input(&card) && find_parameter(&card, "INPUT", name, sizeof name);
  card.data = includes ? "" : data;
  if (gpuopt_card_is(&card, "INCLUDE") && !includes)
    gpuopt_card_require(&card, "INPUT", name);
  else if (!gpuopt_card_is(&card, "INCLUDE"))
    add_card(deck, &card);
  if (!includes) return data;
  include(deck, &card.heading, name, depth);
  add_card(deck, &(gpuopt_card){.heading = at, .data = data});
  return data;
}

static void read_cards(gpuopt_deck *deck, const char *path, const char *text, int depth) {
  gpuopt_cursor at = {deck->draft, path, text, text + strspn(text, " \t\r\n"), false};
  add_card(deck, &(gpuopt_card){.heading = at, .data = at.next});
  while (*at.next && !deck->draft->status)
    at.next = *at.next == '*' && !is_comment(at.next) ? read_keyword(deck, at, depth) : next_line(at.next);
}

void gpuopt_deck_read(gpuopt_deck *deck, const char *text) { read_cards(deck, deck->draft->path, text, 0); }

void gpuopt_deck_free(gpuopt_deck *deck) {
  gpuopt_context *ctx = deck->draft->ctx;
  for (int64_t i = 0; i < deck->blocks.count; i++) gpuopt_host_free(ctx, ((char **)deck->blocks.items)[i]);
  gpuopt_host_free(ctx, deck->blocks.items);
  gpuopt_host_free(ctx, deck->cards.items);
  gpuopt_host_free(ctx, deck->instances.items);
}

gpuopt_lines gpuopt_card_lines(const gpuopt_deck *deck, const gpuopt_card *card) {
  gpuopt_lines lines = {card->heading, card, (gpuopt_card *)deck->cards.items + deck->cards.count, false};
  lines.at.next = card->data;
  return lines;
}

bool gpuopt_field_follows(const gpuopt_cursor *at) {
  const char *next = at->next;
  while (*next == ',' || *next == ' ' || *next == '\t') next++;
  return !ends_line(*next) && !is_comment(next) && !at->draft->status;
}

bool gpuopt_lines_next(gpuopt_lines *lines) {
  gpuopt_cursor *at = &lines->at;
  if (lines->started && gpuopt_field_follows(at)) gpuopt_cursor_expected(at, "the line's end");
  const char *line = lines->started ? next_line(at->next) : at->next;
  lines->started = true;
  while (!at->draft->status) {
    at->next = line = after_comments(line);
    if (*line && *line != '*') {
      if (gpuopt_field_follows(at)) return true;
      line = next_line(line);
    } else if (lines->card + 1 < lines->end && !*lines->card[1].keyword) {
      *at = (++lines->card)->heading;
      line = lines->card->data;
    } else {
      break;
    }
  }
  return false;
}

static void end_field(gpuopt_cursor *at) {
  at->next = after_blanks(at->next);
  if (*at->next == ',')
    at->next++;
  else if (gpuopt_field_follows(at))
    gpuopt_cursor_expected(at, "a comma");
}

int64_t gpuopt_field_number(gpuopt_cursor *at, const char *what) {
  int64_t value = 0;
  at->next = after_blanks(at->next);
  const gpuopt_cursor start = *at;
  if (!gpuopt_cursor_integer(at, &value) || value != gpuopt_key_number(value))
    gpuopt_cursor_expected(&start, what);
  end_field(at);
  return gpuopt_key_number(value);
}

double gpuopt_field_real(gpuopt_cursor *at) {
  double value = 0;
  at->next = after_blanks(at->next);
  if (*at->next != ',' && gpuopt_field_follows(at) && !gpuopt_cursor_real(at, &value))
    gpuopt_cursor_expected(at, "a number");
  end_field(at);
  return value;
}

void gpuopt_field_word(gpuopt_cursor *at, char word[GPUOPT_INP_WORD_SIZE]) {
  take_word(at, word, GPUOPT_INP_WORD_SIZE);
  end_field(at);
}
