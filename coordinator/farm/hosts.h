/* The hosts of a launch, as lines of Open MPI's host file. */
#pragma once

#include <stddef.h>

#include "common/error.h"

#define MPIRUN_WORDS "mpirun", "--allow-run-as-root", "--bind-to", "none", "--map-by", "node:OVERSUBSCRIBE"

struct hosts {
    char **lines; /* owned; none is empty or a comment */
    size_t count;
};

bool hosts_read(const char *path, struct hosts *hosts, struct error *error);
void hosts_free(struct hosts *hosts);

/* Writes the lines to an in-memory file, which lasts until its descriptor is closed. Returns its path, which the
 * caller owns. */
char *hosts_file(char *const *lines, size_t count, int *descriptor);

/* Drops the hosts on which mpirun cannot run the program, with a warning for each. */
void hosts_drop_unreachable(struct hosts *hosts, const char *program);
