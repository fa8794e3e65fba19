/* The archive during a run: what was there before, checkpoints, and the last save. */
#pragma once

#include "common/parallel.h"
#include "coordinator/archive/archive.h"
#include "coordinator/archive/lock.h"

/* Tells one version of a file from another. All zero where there is no file. */
struct file_stamp {
    int64_t size, seconds, nanoseconds;
};

/* A zeroed one keeps nothing. */
struct checkpointer {
    struct archive_lock lock;
    struct summary found;     /* of the archive that was there before the run, if any */
    struct file_stamp stamp;  /* of what this run found or last put at the path */
    bool archive_exists;      /* there is an archive now */
    bool preserve;            /* and it is to be set aside, not replaced, by another bake */
    bool finished;            /* its bake has been complete in this run */
    struct identity identity; /* of the bake in it */
    uint64_t saved_paths;

    /* Under --watch, where the latest finished bake before the archive's is kept. Owned; NULL until there is one. */
    char *last_finished_path;
    struct file_stamp last_finished_stamp;
};

/* Claims the path. Fails if something is there that is not a sound archive. */
bool checkpointer_open(struct checkpointer *checkpointer, const char *path, bool overwrite, struct error *error);
void checkpointer_close(struct checkpointer *checkpointer);

/* Forgets the archive if another program has removed, changed or replaced it. */
void checkpointer_refresh(struct checkpointer *checkpointer);

/* Says how the bake differs from the one that was found, and what will become of that. */
void checkpointer_announce(const struct checkpointer *checkpointer, const struct identity *identity,
                           const struct job *job);

/* Saves the sums alone. Another bake's archive, or any file that has come to the path since, is set aside only now,
 * when there is something to take its place. */
bool checkpointer_save(struct checkpointer *checkpointer, const struct archive_contents *contents,
                       const struct progress *progress, struct error *error);

/* Whether the archive lacks any of the bake's paths. */
bool checkpointer_is_behind(const struct checkpointer *checkpointer, const struct identity *identity,
                            const struct progress *progress);

/* Before a bake is dropped for an edited one: saves it, if it is complete or its archive is to be set aside. */
bool checkpointer_save_before_edit(struct checkpointer *checkpointer, const struct archive_contents *contents,
                                   const struct progress *progress, struct error *error);

/* The save that has the lightmaps. All else is written on a thread of its own while they are being finished. */
struct final_save {
    struct checkpointer *checkpointer;
    const struct archive_contents *contents;
    const struct progress *progress;
    struct archive_writer *writer;
    struct async_task thread;
};

/* The sums are also saved alone, so that they survive a failure in finishing. If this succeeds, the save must be ended.
 */
bool checkpointer_begin_final_save(struct checkpointer *checkpointer, const struct archive_contents *contents,
                                   const struct progress *progress, struct final_save *save, struct error *error);

/* `lightmaps` is NULL if they could not be finished. */
bool checkpointer_end_final_save(struct final_save *save, const struct lightmaps *lightmaps, struct error *error);
