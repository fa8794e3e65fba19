/* Starts and ends child processes. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

enum { SIGNALLED = 128 }; /* plus the signal: the status of a process that it ended */

/* The path of this program. Owned by the caller; NULL on failure. */
char *own_program(struct error *error);

/* Starts a program from the PATH without a shell, in a new session so that Ctrl-C does not reach it. It gets SIGTERM
 * if this process dies. `words` ends with NULL, and `output` becomes its standard output. */
bool process_start(const char *const *words, int output, pid_t *process, struct error *error);

/* Does not wait. If it returns true, `status` is the exit status as a shell would give it. */
bool process_has_ended(pid_t process, int *status);

/* Waits up to `seconds` for the process to exit, and then kills it. Returns its exit status as a shell would. */
int process_end(pid_t process, double seconds);
