/* The inside of the reader of Abaqus' input files. */
#ifndef GPUOPT_IO_INP_H
#define GPUOPT_IO_INP_H

#include "io/mesh_draft.h"

/* Half of a set's, since an instance's name may come first. */
enum { GPUOPT_INP_WORD_SIZE = GPUOPT_NAME_SIZE / 2 };

/* A keyword with its data lines, or more data lines for the last one after the start or end of an *INCLUDE.
 */
typedef struct gpuopt_card {
  char keyword[32];      /* in capitals, without blanks; empty for more data */
  gpuopt_cursor heading; /* after the keyword */
  const char *data;
} gpuopt_card;

typedef struct gpuopt_deck {
  gpuopt_draft *draft;
  gpuopt_list cards;  /* of gpuopt_card */
  gpuopt_list blocks; /* of the included files' paths and texts */
  gpuopt_list
      instances; /* of their names, each of GPUOPT_INP_WORD_SIZE. Scope 0 is the model, and 1 the first. */
} gpuopt_deck;

/* A card where it takes effect, since a part's cards do so once in each instance. */
typedef struct gpuopt_card_use {
  const gpuopt_card *card;
  int64_t scope;
  int64_t first, end; /* the places of the nodes or elements that it defined */
} gpuopt_card_use;

/* Walks through a card's data. */
typedef struct gpuopt_lines {
  gpuopt_cursor at;
  const gpuopt_card *card, *end;
  bool started;
} gpuopt_lines;

void gpuopt_deck_read(gpuopt_deck *deck, const char *text);
void gpuopt_deck_free(gpuopt_deck *deck);

bool gpuopt_card_is(const gpuopt_card *card, const char *keyword);
/* Whether the card has the parameter, which is in capitals. Its value, or else "", is copied. */
bool gpuopt_card_parameter(const gpuopt_card *card, const char *name, char value[GPUOPT_INP_WORD_SIZE]);
/* The same for one that must have a value. */
void gpuopt_card_require(const gpuopt_card *card, const char *name, char value[GPUOPT_INP_WORD_SIZE]);
/* Refuses parameters other than these, given as " NSET INPUT ". */
void gpuopt_card_allow(const gpuopt_card *card, const char *names);

gpuopt_lines gpuopt_card_lines(const gpuopt_deck *deck, const gpuopt_card *card);
/* Goes to the next data line, and refuses what is left of this one. False at the end, or after a failure. */
bool gpuopt_lines_next(gpuopt_lines *lines);
/* Whether the line has anything but commas left. */
bool gpuopt_field_follows(const gpuopt_cursor *at);
/* These read a field and its comma. An empty real is 0. */
int64_t gpuopt_field_number(gpuopt_cursor *at, const char *what);
double gpuopt_field_real(gpuopt_cursor *at);
void gpuopt_field_word(gpuopt_cursor *at, char word[GPUOPT_INP_WORD_SIZE]);

/* The scope of the instance whose name is these bytes, or 0. */
int64_t gpuopt_deck_scope(const gpuopt_deck *deck, const char *name, size_t length);
/* Gives a resolved draft its sets, from all cards that may name or define one. */
void gpuopt_inp_read_sets(const gpuopt_deck *deck, const gpuopt_card_use *uses, int64_t count);

#endif
