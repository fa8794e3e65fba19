/* Checkpointing: owns the archive's path during a run, saves checkpoints and the final archive, and sets aside any
 * other bake that is there. farm/checkpoint_thread.h decides when a checkpoint is due, and archive/archive.h has the
 * file format. Each `progress` here has an entry for each of the bake's parts. */
#pragma once

#include <stdatomic.h>

#include "common/finish/early_finish.h"
#include "common/parallel.h"
#include "coordinator/archive/archive.h"
#include "coordinator/archive/lock.h"

/* Identifies one version of a file. It is all zero if there is no file. */
struct file_stamp {
    int64_t size, seconds, nanoseconds;
};

/* A zeroed one is closed. */
struct checkpointer {
    struct archive_lock lock;
    struct summary found;     /* of the archive that was there before the run, if any */
    struct file_stamp stamp;  /* of what this run found or last put at the path */
    bool archive_exists;      /* there is an archive now */
    bool is_verified;         /* all of the one that was found has been checked */
    bool preserve;            /* another bake must set that archive aside instead of replacing it */
    bool finished;            /* its bake has been complete in this run */
    struct identity identity; /* of the bake in it */
    uint64_t saved_version;   /* by bake_version */

    /* The next save's file, which is begun before its sums exist. The writer is owned, and NULL if there is none. */
    struct async_task writing_ahead;
    const struct archive_contents *next_contents;
    struct archive_writer *next_writer;

    /* The first page that is finished early turns that file into the final archive, and `writing_ahead` adds each such
     * page to it. Checkpoints then get files of their own. */
    struct archive_writer *final_writer; /* owned, or NULL */
    struct sums early_sums;              /* borrowed */
    struct lightmap *early_pages;        /* owned, though their images are borrowed */
    size_t early_page_count;
    pthread_mutex_t writers_lock; /* It keeps the thread that finishes early and that of the checkpoints apart. */

    /* Under --watch, the file that keeps the latest finished bake before the current one. Owned; NULL until there is
     * one. */
    char *last_finished_path;
    struct file_stamp last_finished_stamp;
};

/* Locks the path. Fails if it holds anything but a valid archive. With `updates` only its summary is checked, since an
 * update checks what it reads, and makes the rest again or sets the archive aside. */
bool checkpointer_open(struct checkpointer *checkpointer, const char *path, bool overwrite, bool updates,
                       struct error *error);
void checkpointer_close(struct checkpointer *checkpointer);

/* Forgets the archive if another program has removed, changed or replaced it. */
void checkpointer_refresh(struct checkpointer *checkpointer);

/* Lets the next save replace the archive, since the bake is an update of it. */
void checkpointer_supersede(struct checkpointer *checkpointer);

/* Tells the user how this bake differs from the one that was found, and what will happen to that one. */
void checkpointer_announce(const struct checkpointer *checkpointer, const struct identity *identity,
                           const struct job *job);

/* Saves a run without preparing or finishing it, if the archive that was found is just what that would give: the
 * complete bake of these inputs, which this build has finished. Otherwise it returns false and changes nothing. */
bool checkpointer_keep_finished(struct checkpointer *checkpointer, const struct imported_scene *imported,
                                const struct identity *identity, double start);

/* Returns at once, while a thread writes all of the next save that tracing does not change, unless that has
 * begun already. That save must be of the
 * same contents, and until then no archive may be read. */
void checkpointer_write_ahead(struct checkpointer *checkpointer, const struct archive_contents *contents);

/* Returns a listener that writes pages into the final archive while tracing goes on, if a save has been begun ahead. */
struct page_listener checkpointer_page_listener(struct checkpointer *checkpointer);

/* Writes a checkpoint, which is an archive without lightmaps. Another bake's archive, or any file that has since
 * appeared at the path, is set aside only now that there is something to replace it. */
bool checkpointer_save(struct checkpointer *checkpointer, const struct archive_contents *contents,
                       const struct progress *progress, struct error *error);

/* Whether the archive lacks any of the bake's paths. */
bool checkpointer_is_behind(const struct checkpointer *checkpointer, const struct archive_contents *contents,
                            const struct progress *progress);

/* Call this before an edit replaces a bake. It saves the bake if that is complete, or if its archive will be set
 * aside. */
bool checkpointer_save_before_edit(struct checkpointer *checkpointer, const struct archive_contents *contents,
                                   const struct progress *progress, struct error *error);

/* The save that includes the lightmaps. Everything else is written on a thread of its own while they are being
 * finished. */
struct final_save {
    struct checkpointer *checkpointer;
    const struct archive_contents *contents;
    const struct progress *progress;
    struct archive_writer *writer;
    struct async_task thread;
    atomic_bool sums_are_saved, finishing_has_ended;
};

/* This also writes a checkpoint, so that the sums survive a failure in finishing. If it succeeds, the save must be
 * ended. */
bool checkpointer_begin_final_save(struct checkpointer *checkpointer, const struct archive_contents *contents,
                                   const struct progress *progress, struct final_save *save, struct error *error);

/* Removes the lock and any unfinished file. Any thread may call it, just before the process exits. */
void checkpointer_abandon(const struct checkpointer *checkpointer);

/* `lightmaps` is NULL if they could not be finished. */
bool checkpointer_end_final_save(struct final_save *save, const struct lightmaps *lightmaps, struct error *error);
