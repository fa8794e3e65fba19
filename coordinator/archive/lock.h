/* An exclusive file lock on an archive. The system releases it if the process dies. */
#pragma once

#include "common/error.h"

/* A zeroed one holds no lock. */
struct archive_lock {
    char *path;      /* of the archive, with a symbolic link resolved */
    char *lock_path; /* NULL unless the lock is held */
    int descriptor;
};

/* Fails if another bake holds the lock, or if the archive cannot be written. Removes the temporary files that dead
 * bakes left. */
bool archive_lock_acquire(struct archive_lock *lock, const char *path, struct error *error);

/* Renames the archive to `reused_name`, or if that is NULL to the first unused one of NAME.previous.h5,
 * NAME.previous.2.h5 and so on. Returns the new name, which the caller owns, or NULL on failure. */
char *archive_set_aside(const struct archive_lock *lock, const char *reused_name, struct error *error);
void archive_lock_release(struct archive_lock *lock);
