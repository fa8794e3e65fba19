/* The #SBATCH or #PBS lines of a batch script, which ask for its resources. */
#pragma once

#include <stdio.h>

#include "coordinator/farm/submit.h"

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

/* Refuses options that the batch system has no directive for, and any text that could break out of its directive. */
bool directives_check(const struct submission *submission, struct error *error);

/* Writes the directives. `nodes` and `seconds` are the submission's, with their defaults filled in. */
void directives_put(FILE *out, const struct submission *submission, unsigned nodes, unsigned seconds);

/* Returns the cores that the directives ask for on each node, or 0 for all of them. */
unsigned directives_cores(const struct submission *submission);
