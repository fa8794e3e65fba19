/* What the user is told, on standard error. Any thread may speak. */
#pragma once

#include <stddef.h>

#include "common/error.h"

/* Replaces control characters, so a name from a scene cannot drive the terminal. */
void make_printable(char *text);

/* The line is made printable. */
void log_line(const char *format, ...) PRINTF_LIKE(1);

/* Shows a line that the next one replaces, below all others. For terminals only; "" removes it. */
void log_status(const char *text);

/* Things the user should know that do not stop a bake. The archive keeps them. */
struct warnings {
    char **texts; /* owned */
    size_t count;
    bool quiet; /* collect them without printing */
};

/* Prints and keeps a warning, unless the same one is there. */
void warn(struct warnings *warnings, const char *format, ...) PRINTF_LIKE(2);

/* Gives each of the warnings in `from`, which no other thread may be adding to. */
void warnings_add_all(struct warnings *warnings, const struct warnings *from);

/* A copy, taken while other threads may be warning. */
struct warnings warnings_copy(const struct warnings *warnings);
void warnings_free(struct warnings *warnings);
