/* The ranks of one run as a whole: from a prepared bake to its sums. A process on its own is a farm of one.
 *
 *     every rank:   farm_join
 *     other ranks:  farm_serve
 *     rank 0:       import, farm_load_scene, farm_load_guide, survey, farm_run, farm_retire, finish, farm_unload
 *     every rank:   farm_leave
 *
 * Rank 0 may go to farm_leave from any point, and unless it has retired from farm_unload back to farm_load_scene. */
#pragma once

#include "coordinator/import/model/model.h"
#include "coordinator/schedule/work_queue.h"
#include "worker/remote.h"

struct farm;

struct farm_options {
    enum device_choice device;
    unsigned threads; /* 0: one for each processor of this rank's share of its host */
};

/* This process's rank as its launcher gave it, or 0. Needs no farm, so that rank 0 alone can answer bad usage. */
int farm_rank(void);

/* Joins the other ranks, takes a share of the host, sets parallel_threads, and begins to open the device.
 * Call it after signals_block, with no other thread running. NULL on failure. */
struct farm *farm_join(const struct farm_options *options, struct error *error);

/* All that a rank other than 0 does. Its faults are rank 0's to report, so it should then exit with status 0. */
void farm_serve(struct farm *farm);

/* Returns at once, while every worker gets the scene and builds its trees. The scene's arrays must stay as they are
 * until farm_unload or farm_leave. */
void farm_load_scene(struct farm *farm, const struct scene *scene);

/* Follows each scene, and lasts as long. Workers then build their kernels. */
void farm_load_guide(struct farm *farm, const struct guide *guide);

enum worker_state { WORKER_STARTING, WORKER_TRACING, WORKER_LOST };

struct worker_status {
    struct worker_report report;
    enum worker_state state;
    double paths_per_second;
};

struct farm_status {
    double fraction;     /* of the whole bake, earlier runs included; an estimate if texels stop early */
    double seconds_left; /* negative while unknown */
    double paths_per_second, rays_per_second;
    uint32_t unfinished; /* texels and probes */
    const struct worker_status *workers;
    size_t worker_count;
};

/* What a run traces. The scene must be the one that is loaded. */
struct farm_work {
    const struct job *job;
    const struct model *model;
    const struct scene *scene;
    const struct layout *layout;
    const struct survey *survey;

    /* The run changes these: */
    struct progress *progress;
    struct view_culling *culling;
    double *first_lease_time; /* by clock_seconds; waiting for BVHs and kernels until then is no tracing */
};

struct farm_run_options {
    double deadline;                 /* by clock_seconds; 0: none */
    double checkpoint_seconds;       /* from the end of one to the start of the next; 0: none */
    bool steered;                    /* somebody is watching, who may move the camera or edit the job */
    const atomic_bool *interruption; /* or NULL; the run ends while it is set */

    /* Called some ten times a second on the caller's thread, which it must not keep waiting. May be NULL. */
    void (*report)(void *context, const struct farm_status *status);

    /* Called on a thread of its own while tracing goes on, one at a time, and over before farm_run returns.
     * It may read all of the work but its `progress`, for which it has the snapshot. A failure is reported as a
     * warning, and the next checkpoint is still tried. */
    bool (*checkpoint)(void *context, const struct progress *snapshot, struct error *error);
    void *context;
};

/* Traces until the progress is complete, the deadline passes, a stop signal comes or it is interrupted.
 * The progress comes with its sums created or read, and has its workers replaced; `complete` is judged afresh.
 * Fails once no worker is left. Either way the progress is sound, and the caller saves it. */
bool farm_run(struct farm *farm, const struct farm_work *work, const struct farm_run_options *options,
              struct error *error);

/* Says that no run will follow. Returns at once, while this rank's worker frees its trees and closes its device, which
 * leaves their memory to the finishing. */
void farm_retire(struct farm *farm);

/* Waits until nothing reads the scene and the layout any more. Devices stay open for the next scene. */
void farm_unload(struct farm *farm);

/* Unloads, dismisses the workers and frees the farm, which may be NULL. `status` is what this process will exit
 * with: where a frozen rank would hold the launcher for ever, the job is ended here with it. So call it last. */
void farm_leave(struct farm *farm, int status);

/* The rest may be called from any thread of rank 0, during a run or between runs. */

/* Replaces the job's views, for this run and later ones; NULL gives them back. */
void farm_set_view(struct farm *farm, const struct job_view *view);

/* Makes the run under way look at its `interruption` at once. */
void farm_wake(struct farm *farm);

/* Visits the tiles of the run under way whose sums have changed since `*mark` (at first 0: all), and moves the mark.
 * Merges wait during each visit, so it sees whole sums and must be short. False, with no visit, between runs. */
bool farm_visit_changes(struct farm *farm, uint64_t *version, void (*visit)(void *context, size_t tile), void *context);
