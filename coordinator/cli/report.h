/* Prints the reports of `info` and `check` on standard output. */
#pragma once

#include "coordinator/archive/summary.h"

/* Prints one line of a report. Control characters are replaced, as in the log. */
void print_row(const char *label, const char *format, ...) PRINTF_LIKE(2);

/* Takes over the caller's reference to `value`. */
void print_json(json_t *value);

/* Prints the rows that both commands have. */
void print_contents(const struct summary *summary);
