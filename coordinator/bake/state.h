/* The private state of a bake, shared by driver.c and preparation.c. */
#pragma once

#include "coordinator/bake/checkpointer.h"
#include "coordinator/bake/driver.h"
#include "coordinator/bake/progress_bar.h"
#include "coordinator/bake/watcher.h"
#include "coordinator/pipeline/pipeline.h"
#include "coordinator/viewer/viewer.h"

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

    /* Of the version of the job that is being baked: */
    struct pipeline *pipeline; /* owned */
    struct archive_contents contents;
    struct timing timing;
    struct lightmaps lightmaps;
    struct final_save save;
    struct async_task diagnosis;
    struct early_finish *early_finish; /* during the tracing, or NULL */
};
