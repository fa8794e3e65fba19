/* Messages and warnings for the user, on standard error. Any thread may call these functions. */
#pragma once

#include <stddef.h>

#include "common/error.h"

/* Replaces control characters, so a name from a scene cannot drive the terminal. */
void make_printable(char *text);

/* Prints one line, with its control characters replaced. */
void log_line(const char *format, ...) PRINTF_LIKE(1);

/* Shows a status line below all other output, until the next call replaces it. It is for terminals only, and ""
 * removes it. */
void log_status(const char *text);

/* A list of problems that do not stop a bake. The archive keeps them. */
struct warnings {
    char **texts; /* owned */
    size_t count;
    bool quiet; /* collect them without printing */
};

/* Prints a warning and adds it to the list, unless the list already has it. */
void warn(struct warnings *warnings, const char *format, ...) PRINTF_LIKE(2);

/* Calls warn for each warning in `from`, which no other thread may be adding to. */
void warnings_add_all(struct warnings *warnings, const struct warnings *from);

/* Returns a copy. Other threads may be adding warnings meanwhile. */
struct warnings warnings_copy(const struct warnings *warnings);
void warnings_free(struct warnings *warnings);
