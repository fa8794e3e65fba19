/* The archive during a run: what was there before, checkpoints, and the last save. */
#pragma once

#include "common/parallel.h"
#include "coordinator/archive/archive.h"
#include "coordinator/archive/claim.h"

/* Tells one version of a file from another. All zero where there is no file. */
struct file_stamp {
    int64_t size, seconds, nanoseconds;
};

/* A zeroed one keeps nothing. */
struct keeper {
    struct claim claim;
    struct summary found;     /* of the archive that was there before the run, if any */
    struct file_stamp stamp;  /* of what this run found or last put at the path */
    bool occupied;            /* there is an archive now */
    bool precious;            /* and it is to be set aside, not replaced, by another bake */
    bool finished;            /* its bake has been complete in this run */
    struct identity identity; /* of the bake in it */
    uint64_t saved_paths;

    /* Under --watch, where the latest finished bake before the archive's is kept. Owned; NULL until there is one. */
    char *last_finished_path;
    struct file_stamp last_finished_stamp;
};

/* Claims the path. Fails if something is there that is not a sound archive. */
bool keeper_open(struct keeper *keeper, const char *path, bool overwrite, struct error *error);
void keeper_close(struct keeper *keeper);

/* Forgets the archive if another program has removed, changed or replaced it. */
void keeper_refresh(struct keeper *keeper);

/* Says how the bake differs from the one that was found, and what will become of that. */
void keeper_announce(const struct keeper *keeper, const struct identity *identity, const struct job *job);

/* Saves the sums alone. Another bake's archive, or any file that has come to the path since, is set aside only now,
 * when there is something to take its place. */
bool keeper_checkpoint(struct keeper *keeper, const struct archive_contents *contents, const struct progress *progress,
                       struct error *error);

/* Whether the archive lacks any of the bake's paths. */
bool keeper_is_behind(const struct keeper *keeper, const struct identity *identity, const struct progress *progress);

/* Before a bake is dropped for an edited one: saves it, if it is complete or its archive is to be set aside. */
bool keeper_let_go(struct keeper *keeper, const struct archive_contents *contents, const struct progress *progress,
                   struct error *error);

/* The save that has the lightmaps. All else is written on a thread of its own while they are being finished. */
struct last_save {
    struct keeper *keeper;
    const struct archive_contents *contents;
    const struct progress *progress;
    struct draft *draft;
    struct aside writer;
};

/* The sums are also saved alone, so that they survive a failure in finishing. If this succeeds, the save must be ended.
 */
bool keeper_begin_last_save(struct keeper *keeper, const struct archive_contents *contents,
                            const struct progress *progress, struct last_save *save, struct error *error);

/* `lightmaps` is NULL if they could not be finished. */
bool keeper_end_last_save(struct last_save *save, const struct lightmaps *lightmaps, struct error *error);
