/* The sole right to write an archive. The system takes it back from a process that dies. */
#pragma once

#include "common/error.h"

/* A zeroed one claims nothing. */
struct archive_lock {
    char *path;      /* of the archive, past any symbolic link */
    char *lock_path; /* NULL unless the lock is held */
    int descriptor;
};

/* Fails if another bake has the archive, or if it cannot be written. Removes the drafts that dead ones left. */
bool archive_lock_acquire(struct archive_lock *lock, const char *path, struct error *error);

/* Renames the archive to `reused_name`, or if that is NULL to the first free one of NAME.previous.h5,
 * NAME.previous.2.h5... The caller owns the name that is returned; NULL on failure. */
char *archive_set_aside(const struct archive_lock *lock, const char *reused_name, struct error *error);
void archive_lock_release(struct archive_lock *lock);
