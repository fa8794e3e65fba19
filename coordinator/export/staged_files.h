/* Writes files that appear together or not at all, and that never overwrite an input of the bake. */
#pragma once

#include <pthread.h>

#include "coordinator/atlas/baked_scene.h"

struct staged_files {
    const struct baked_scene *baked;
    const char *archive;   /* or NULL */
    const char *folder;    /* the folder that names are relative to; NULL if they are paths */
    const char *subfolder; /* NULL, or where in that the next files go, ending in a slash */

    struct staged_file {
        char *temp, *path;
    } * files;
    size_t file_count;
    pthread_mutex_t lock; /* of that list, so that several threads may write */
};

/* Writes a temporary file. From then on a stop signal makes the next write fail, so that the temporary files can be
 * removed. Without a folder, this also removes any that a killed run left; with one, the caller does that. */
bool staged_files_write(struct staged_files *staged, const char *name, const void *data, size_t size,
                        struct error *error);

/* Does that for a JSON file, and takes over the reference to `value`. */
bool staged_files_write_json(struct staged_files *staged, const char *name, json_t *value, size_t indent,
                             struct error *error);

/* Renames the temporary files, in the order that they were written. There must be at least one. */
bool staged_files_commit(struct staged_files *staged, struct error *error);

/* Removes any temporary files that were not committed. */
void staged_files_free(struct staged_files *staged);
