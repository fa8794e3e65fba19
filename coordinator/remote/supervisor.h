/* Runs a command under a small process that is detached from the connection, and that ends with the command. The two
 * sides talk through files, so any later connection can follow or stop the command, also from another login node. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

/* Open descriptors, which keep referring to this run when a later one has replaced its files. The status and the
 * request to stop are given by a file's size, which can be set on a full disk. */
struct supervised {
    int log;    /* the command's standard output and error */
    int status; /* locked while the supervisor lives, and afterwards as long as the exit status plus 1 */
    int stop;   /* the command is stopped once this is not empty */
};

/* The files go in `folder`, in place of those of any run that has ended. `words` ends with NULL. */
bool supervised_start(const char *folder, const char *const *words, struct supervised *run, struct error *error);

/* Returns false if no run has left its files in `folder`. */
bool supervised_open(const char *folder, struct supervised *run);
bool supervised_is_running(const struct supervised *run);

/* Asks the command to stop, and does not wait for it. */
void supervised_stop(const struct supervised *run);
bool supervised_was_stopped(const struct supervised *run);

/* Returns the exit status of a run that has ended, or -1 if its supervisor was killed. */
int supervised_status(const struct supervised *run);

/* Returns false, with errno set, if the disk is full. The end of the command's output may then be missing. */
bool supervised_log_has_room(const struct supervised *run);
void supervised_close(struct supervised *run);
