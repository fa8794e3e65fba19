/* Files that appear together or not at all, and never in the place of something that the bake was made from. */
#pragma once

#include "coordinator/finish/baked_scene.h"

struct staged_files {
    const struct baked_scene *baked;
    const char *archive; /* or NULL */
    const char *folder;  /* that names are in; NULL if they are paths */

    struct staged_file {
        char *temp, *path;
    } * files;
    size_t file_count;
};

/* Writes a draft. From then on a stop signal fails the next write, so that the drafts can be removed.
 * Drafts that a killed run left are removed for a path; in a folder that is up to the caller. */
bool staged_files_write(struct staged_files *staged, const char *name, const void *data, size_t size,
                        struct error *error);

/* Gives the drafts their names, in the order that they were made. There must be at least one. */
bool staged_files_commit(struct staged_files *staged, struct error *error);

/* Removes the drafts that are left. */
void staged_files_free(struct staged_files *staged);
