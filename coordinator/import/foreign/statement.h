/* Splits an OBJ or MTL file into statements and words. */
#pragma once

#include "common/memory.h"

/* To start, set only `unread`, to a zero-terminated text. Reading cuts that text up in place. */
struct statement {
    char *unread;
    char *keyword, *rest; /* without blanks at either end, no-break spaces among them */
    size_t line;          /* where it starts, from 1 */
    size_t lines_read;
};

/* Fails if the file has text after a zero byte, at which reading would stop. */
bool statement_check_text(const char *path, struct bytes file, struct error *error);

/* Reads the next statement, or returns false at the end. It skips blank lines and comments, and joins a line that
 * ends in a backslash to the next. */
bool statement_next(struct statement *statement);

/* Compares the keyword, ignoring case. */
bool statement_is(const struct statement *statement, const char *keyword);

/* The length of the blanks that a text starts with, and of its first word. */
size_t blanks_length(const char *text);
size_t word_length(const char *text);

/* Cuts the next word off `rest`. Returns NULL at the end, or at a comment. */
char *statement_word(struct statement *statement);

/* Returns `rest` as a material's name, with every kind of blank turned into a plain space. */
const char *statement_name(struct statement *statement);

/* Reads a number, which may have a decimal comma. Returns false unless it is the whole word. */
bool word_number(const char *word, size_t length, double *number);
