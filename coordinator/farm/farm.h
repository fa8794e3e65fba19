/* The ranks of one run as a whole: from a prepared bake to its sums. A process on its own is a farm of one.
 *
 *     every rank:   farm_join
 *     other ranks:  farm_serve
 *     rank 0:       import, farm_load_scene, farm_load_guide, farm_load_layout, survey, farm_run, farm_retire,
 *                   finish, farm_unload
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
    unsigned threads;       /* 0: one for each processor of this rank's share of its host */
    unsigned gpu_mebibytes; /* as in struct worker_options */
};

/* Returns the rank that the launcher gave this process, or 0. It needs no farm, so that rank 0 alone can report bad
 * usage. */
int farm_rank(void);

/* Joins the other ranks, takes a share of the host's processors, sets parallel_threads, and starts opening the
 * device. Call it after signals_block, with no other thread running. Returns NULL on failure. */
struct farm *farm_join(const struct farm_options *options, struct error *error);

/* The main loop of every rank but 0. Rank 0 reports its failures, so the process should then exit with status 0. */
void farm_serve(struct farm *farm);

/* Returns at once, while every worker receives the scene and builds its BVHs. The scene's arrays must not change
 * until farm_unload or farm_leave. The forecast's paths are those of all ranks together. */
void farm_load_scene(struct farm *farm, const struct scene *scene, struct forecast forecast);

/* Returns at once, while the BVH of a later farm_load_scene is built for this rank's devices. The scene's arrays must
 * last until it is forgotten. */
void farm_expect_scene(struct farm *farm, const struct scene *scene, struct forecast forecast);
void farm_forget_expected_scene(struct farm *farm);

/* Call this after each farm_load_scene. The guide must last as long as the scene. Workers then build their kernels. */
void farm_load_guide(struct farm *farm, const struct guide *guide);

/* Sends the layout of the next run ahead, so that other ranks can help with the survey and devices can prepare
 * meanwhile. farm_run sends it if this was not called. If no guide has followed the scene, it serves the survey alone,
 * and farm_unload must come before a run. */
void farm_load_layout(struct farm *farm, const struct layout *layout);

/* Lets the devices prepare a layout of which the next runs trace subsets. Those runs still send their own. */
void farm_announce_layout(struct farm *farm, const struct layout *whole);

/* Whether rank 0's worker has opened an OpenCL device, and so leaves the processors free while it traces. */
bool farm_uses_device(const struct farm *farm);

/* Returns the `helpers` of tasks_run. */
struct messages *farm_helpers(const struct farm *farm);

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
    uint32_t unfinished;   /* texels and probes */
    uint32_t final_texels; /* how many of the first texels are all finished */
    const struct worker_status *workers;
    size_t worker_count;
};

/* What a run traces. The scene must be the one that is loaded. */
struct farm_work {
    const struct job *job;
    const struct model *model;
    const struct scene *scene;
    const struct layout *layout;
    const struct survey *survey; /* It may be under way, if no texel has samples yet. */

    /* The run changes these: */
    struct progress *progress;
    struct view_culling *culling;
    double *first_lease_time; /* by clock_seconds; it is moved on by any time in which the survey starves all workers */

    const uint8_t *halvings; /* as in struct workload */
};

struct farm_run_options {
    double deadline;           /* by clock_seconds; 0: none */
    double checkpoint_seconds; /* from the end of one checkpoint to the start of the next; 0: none */
    double last_checkpoint;    /* by clock_seconds, for a run that goes on from another; 0: the start of this one */
    bool steered;              /* a user may move the camera or edit the job */
    bool by_page; /* Within a priority, each page is traced to its end before the next, whatever the views see. */
    const atomic_bool *interruption; /* or NULL; the run ends while it is set */

    /* This is called about ten times a second on the caller's thread, and must not block. It may be NULL. */
    void (*report)(void *context, const struct farm_status *status);

    /* This is called on the same thread when the survey is complete, before any checkpoint. It may be NULL. */
    void (*surveyed)(void *context);

    /* This writes a checkpoint. It is called on a thread of its own while tracing goes on, never twice at once, and
     * ends before farm_run returns. It may read all of the work except `progress`, for which it has the snapshot. A
     * failure is reported as a warning, and the next checkpoint is still tried. */
    bool (*checkpoint)(void *context, const struct progress *snapshot, struct error *error);
    void *context;
};

/* Traces until the progress is complete, the deadline passes, a stop signal arrives or the run is interrupted. The
 * progress must have its sums, new or resumed. Its list of workers is replaced and `complete` is recomputed. The
 * call fails once no worker is left. Either way the progress is valid, and the caller saves it. */
bool farm_run(struct farm *farm, const struct farm_work *work, const struct farm_run_options *options,
              struct error *error);

/* Whether a run would have nothing to trace. The survey must have ended. */
bool farm_work_is_done(const struct farm_work *work);

/* Declares that no run will follow. Returns at once, while this rank's worker frees its BVHs and closes its device,
 * which leaves their memory for finishing. */
void farm_retire(struct farm *farm);

/* Waits until nothing reads the scene and the layout any more. Devices stay open for the next scene. */
void farm_unload(struct farm *farm);

/* Unloads, shuts the workers down and frees the farm, which may be NULL. Call it last, with the process's exit
 * status: if a frozen rank would keep the launcher waiting for ever, the job is aborted here with that status. */
void farm_leave(struct farm *farm, int status);

/* The rest may be called from any thread of rank 0, during a run or between runs. */

/* Dismisses the other ranks while this one's threads are still at work. The process must then exit with `status`. */
void farm_abandon(struct farm *farm, int status);

/* Overrides the job's views, for this run and later ones. NULL restores them. */
void farm_set_view(struct farm *farm, const struct job_view *view);

/* Wakes the current run, so that it checks its `interruption` at once. */
void farm_wake(struct farm *farm);

/* Visits the tiles of the current run whose sums have changed since `*version`, and updates it. A version of 0
 * visits all. Merging is blocked during each visit, so the visit sees consistent sums and must be short. Between
 * runs it visits nothing and returns false. */
bool farm_visit_changes(struct farm *farm, uint64_t *version, void (*visit)(void *context, size_t tile), void *context);
