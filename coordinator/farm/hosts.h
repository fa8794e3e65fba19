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

/* A file in memory with some of the lines, which lasts until its descriptor is closed. Owned by the caller. */
char *hosts_file(char *const *lines, size_t count, int *descriptor);

/* Drops the hosts on which mpirun cannot run the program, and says which. */
void hosts_drop_unreachable(struct hosts *hosts, const char *program);
