/* Runs the `bake` command on rank 0, from reading the job to the final save. */
#pragma once

#include "coordinator/farm/farm.h"
#include "coordinator/pipeline/pipeline.h"

struct bake_options {
    struct job_source job;
    const char *archive;
    const char *serve; /* "[HOST:]PORT" for the viewer, or NULL */
    bool overwrite, watch, update;
    double start;              /* of the process, by clock_seconds */
    double time_limit;         /* seconds from then; 0: none */
    double checkpoint_seconds; /* 0: none */

    /* Ends the process as a stopped bake, while stages are still running on other threads. */
    void (*quit)(struct farm *farm);
};

/* Succeeds once the bake is saved, whether it is `complete` or was stopped early. */
bool drive_bake(struct farm *farm, const struct bake_options *options, bool *complete, struct error *error);
