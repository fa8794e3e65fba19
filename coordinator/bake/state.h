/* The private state of a bake, shared by the files of this folder. */
#pragma once

#include "coordinator/bake/checkpointer.h"
#include "coordinator/bake/driver.h"
#include "coordinator/bake/preview.h"
#include "coordinator/bake/progress_bar.h"
#include "coordinator/bake/watcher.h"
#include "coordinator/pipeline/pipeline.h"
#include "coordinator/pipeline/saved_bake.h"
#include "coordinator/viewer/viewer.h"

/* What an update is being made from. */
struct earlier_bake {
    struct saved_bake saved; /* empty if it is the driver's own last pipeline */
    struct bake_state state;

    /* An archive is read on a thread of its own, first the scene and then the sums. That also frees it. */
    const char *path, *job_path; /* NULL until that has begun */
    struct async_task loading;
    bool has_failed;
    struct error error;
};

struct bake_driver {
    const struct bake_options *options;
    double deadline; /* by clock_seconds; 0: none */
    struct farm *farm;
    struct checkpointer checkpointer;
    struct progress_bar progress_bar;
    struct viewer *viewer;   /* or NULL */
    struct watcher *watcher; /* or NULL */
    struct stage_cache cache;
    struct pilot pilot;     /* kept for the edits */
    uint64_t files_version; /* counts the changes to the scene's files */
    size_t loaded_part;     /* whose scene and guide the farm has, or NONE */
    double last_save;       /* by clock_seconds */
    bool has_kept_archive;  /* It was finished already, so nothing is prepared beyond the import. */

    /* Of the version of the job that is being baked: */
    struct pipeline *pipeline; /* owned */
    struct archive_contents contents;
    struct timing timing;
    struct lightmaps lightmaps;
    struct final_save save;
    struct async_task diagnosis;
    struct earlier_bake earlier;
    uint64_t stale_texels;   /* that an update traces again */
    bool shows_preview;      /* The viewer shows the edit that is being prepared, and not the driver's pipeline. */
    struct preview *preview; /* owned, or NULL */
    struct early_finish *early_finish; /* during the tracing, or NULL */
};
