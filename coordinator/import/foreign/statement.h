/* The statements of an OBJ or MTL file, and their words. */
#pragma once

#include "common/memory.h"

/* Start with `unread` alone: a text that a zero ends, and that reading cuts up in place. */
struct statement {
    char *unread;
    char *keyword, *rest; /* without blanks at either end, no-break spaces among them */
    size_t line;          /* where it starts, from 1 */
    size_t lines_read;
};

/* Fails for a file that goes on after a zero, where reading would stop. */
bool statement_check_text(const char *path, struct bytes file, struct error *error);

/* Passes over blank lines and comments, and joins a line that ends in a backslash to the next. False at the end. */
bool statement_next(struct statement *statement);

/* In any case. */
bool statement_is(const struct statement *statement, const char *keyword);

/* The length of the blanks that a text starts with, and of its first word. */
size_t blanks_length(const char *text);
size_t word_length(const char *text);

/* Cuts the next word off the rest. NULL at the end, or at a comment. */
char *statement_word(struct statement *statement);

/* The rest as a material's name, in which each kind of blank is a plain space. */
const char *statement_name(struct statement *statement);

/* Reads a number, which may have a decimal comma. False unless that is all of the word. */
bool word_number(const char *word, size_t length, double *number);
