/* The #SBATCH or #PBS lines of a batch script, which ask for its resources. */
#pragma once

#include <stdio.h>

#include "coordinator/farm/submit.h"

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

/* Refuses what the system has no directive for, and any text that would not stay within its own. */
bool directives_check(const struct submission *submission, struct error *error);

/* For so many nodes and seconds, which are the submission's with their defaults filled in. */
void directives_put(FILE *out, const struct submission *submission, unsigned nodes, unsigned seconds);

/* The cores that they ask for on each node; 0 if that is all of them. */
unsigned directives_cores(const struct submission *submission);
