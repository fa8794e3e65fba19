/* Other programs that Lightfarm starts. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

enum { SIGNALLED = 128 }; /* plus the signal: the status of a process that it ended */

/* The path of this program. Owned by the caller; NULL on failure. */
char *own_program(struct error *error);

/* Starts a program from the PATH, with no shell, in a session of its own so that Ctrl-C passes it by. It gets SIGTERM
 * if this process dies. `words` end with NULL; `output` becomes its standard output. */
bool process_start(const char *const *words, int output, pid_t *process, struct error *error);

/* Waits so long for it to end, and then ends it. Gives its exit status as a shell does. */
int process_end(pid_t process, double seconds);
