/* What `info` and `check` print on standard output. */
#pragma once

#include "coordinator/archive/summary.h"

/* A line of a report. Control characters are replaced, as in the log. */
void print_row(const char *label, const char *format, ...) PRINTF_LIKE(2);

/* Takes the reference. */
void print_json(json_t *value);

/* The rows that both share. */
void print_contents(const struct summary *summary);
