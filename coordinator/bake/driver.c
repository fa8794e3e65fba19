/* Takes a job through the pipeline and the farm, saves it, and under --watch does so again for each edit. */
#include "coordinator/bake/driver.h"

#include "common/clock.h"
#include "common/parallel.h"
#include "common/signals.h"
#include "common/stage_clock.h"
#include "common/timeline.h"
#include "coordinator/bake/format.h"
#include "coordinator/bake/preparation.h"
#include "coordinator/bake/stage_monitor.h"
#include "coordinator/pipeline/memory_estimate.h"

static void report(void *context, const struct farm_status *status)
{
    struct bake_driver *driver = context;
    progress_bar_show(&driver->progress_bar, status);
    viewer_report(driver->viewer, status);
    early_finish_offer(driver->early_finish, &driver->pipeline->progress->texels, status->final_texels);
}

/* Under --watch, an edit would often make that useless, and may have to read the archive. */
static void write_ahead(struct bake_driver *driver)
{
    if (!driver->watcher)
        checkpointer_write_ahead(&driver->checkpointer, &driver->contents);
}

/* A resumed bake finishes nothing early: the diagnosis may still be building the occluders, and finishing that killed
 * the last run must not stop this one from tracing to its end. */
static void on_surveyed(void *context)
{
    struct bake_driver *driver = context;
    struct pipeline *pipeline = driver->pipeline;
    write_ahead(driver);
    if (pipeline->overlaps && !pipeline->archive && memory_is_plentiful(&pipeline->imported, pipeline->unwrapped))
        driver->early_finish = pipeline_start_early_finish(pipeline);
}

static bool checkpoint(void *context, const struct progress *snapshot, struct error *error)
{
    struct bake_driver *driver = context;
    async_wait(&driver->diagnosis); /* so that the archive has its warnings */
    bool saved = checkpointer_save(&driver->checkpointer, &driver->contents, snapshot, error);
    if (saved && !driver->timing.trace_end)
        write_ahead(driver);
    return saved;
}

/* A run may stop before the survey has ended, and an archive cannot be written without that. */
static void await_survey(struct bake_driver *driver)
{
    struct stage_monitor monitor = {.abandon = driver_abandon_preparing, .context = driver};
    if (driver->pipeline->survey->pending)
        stage_monitor_start(&monitor);
    survey_wait(driver->pipeline->survey);
    if (monitor.running)
        stage_monitor_stop(&monitor);
}

/* If the farm fails, what it has traced so far is still saved. */
static bool trace(struct bake_driver *driver, struct error *error)
{
    struct pipeline *pipeline = driver->pipeline;
    struct timing *timing = &driver->timing;
    const struct farm_work work = {
        pipeline->imported.job, pipeline->imported.model, pipeline->imported.scene, &pipeline->unwrapped->layout,
        pipeline->survey,       pipeline->progress,       pipeline->culling,        &timing->trace_start};
    const struct farm_run_options options = {.deadline = driver->deadline,
                                             .checkpoint_seconds = driver->options->checkpoint_seconds,
                                             .steered = driver->viewer || driver->watcher,
                                             .interruption = watcher_flag(driver->watcher),
                                             .report = report,
                                             .surveyed = on_surveyed,
                                             .checkpoint = checkpoint,
                                             .context = driver};
    viewer_set_phase(driver->viewer, PHASE_TRACING);
    driver->progress_bar = progress_bar_start();
    timing->trace_start = timing->trace_start ? timing->trace_start : clock_seconds();
    timing->trace_end = 0;
    bool traced = farm_run(driver->farm, &work, &options, error);
    timing->trace_end = clock_seconds();
    progress_bar_stop(&driver->progress_bar);
    await_survey(driver);
    early_finish_stop(driver->early_finish);
    driver->early_finish = NULL;
    timeline_await(LANE_DIAGNOSIS, &driver->diagnosis);

    struct error unsaved;
    if (!traced && checkpointer_is_behind(&driver->checkpointer, &pipeline->identity, pipeline->progress)
        && !checkpoint(driver, pipeline->progress, &unsaved))
        log_line("error: %s", unsaved.message);
    return traced;
}

static void abandon_finishing(void *context)
{
    const struct bake_driver *driver = context;
    if (!driver->save.sums_are_saved)
        return;
    log_status("");
    log_line("stopped, and saved %s without its lightmaps; the same command finishes them",
             driver->checkpointer.lock.path);
    checkpointer_abandon(&driver->checkpointer);
    driver->options->quit(driver->farm);
}

/* The sums are written to disk while the lightmaps are being finished. A signal that has stopped the tracing does not
 * stop this too. */
static bool finish_and_save(struct bake_driver *driver, struct error *error)
{
    struct pipeline *pipeline = driver->pipeline;
    struct stage_monitor monitor = {.abandon = signals_received() ? NULL : abandon_finishing, .context = driver};
    if (!checkpointer_begin_final_save(&driver->checkpointer, &driver->contents, pipeline->progress, &driver->save,
                                       error))
        return false;
    lightmaps_free(&driver->lightmaps);
    stage_monitor_start(&monitor);
    bool finished = pipeline_finish(pipeline, &driver->lightmaps, error);
    stage_monitor_stop(&monitor);
    return checkpointer_end_final_save(&driver->save, finished ? &driver->lightmaps : NULL, error) && finished;
}

static bool finish(struct bake_driver *driver, struct error *error)
{
    if (!driver->watcher)
        farm_retire(driver->farm);
    viewer_set_phase(driver->viewer, PHASE_FINISHING);
    if (!finish_and_save(driver, error))
        return false;
    bool complete = driver->pipeline->progress->complete;
    viewer_set_phase(driver->viewer, complete ? PHASE_COMPLETE : PHASE_STOPPED);
    struct number_text time = format_duration(clock_seconds() - driver->timing.start);
    if (complete)
        log_line("baked %s in %s", driver->checkpointer.lock.path, time.text);
    else
        log_line("stopped after %s and saved %s; the same command resumes it", time.text,
                 driver->checkpointer.lock.path);
    return true;
}

/* An edited job that is ready for tracing. */
struct job_edit {
    struct pipeline *pipeline; /* owned; NULL for no edit */
    double start;              /* by clock_seconds */
};

/* Runs all the stages before tracing. The bake under way is left alone, so it can go on if the edit is faulty. */
static bool prepare_edit(struct bake_driver *driver, struct pipeline *next, struct error *error)
{
    driver->files_version += !watcher_is_unchanged(driver->watcher, driver->pipeline->imported.document);
    return pipeline_read_job(next, &driver->options->job, error) && driver_import(driver, next, error)
           && pipeline_unwrap(next, error) && pipeline_train_guide(next, &driver->pilot, error)
           && pipeline_prepare_texels(next, error);
}

static struct job_edit read_edit(struct bake_driver *driver)
{
    if (!watcher_take_change(driver->watcher))
        return (struct job_edit){0};
    checkpointer_refresh(&driver->checkpointer);
    stage_clock_reset();
    struct job_edit edit = {pipeline_create(&driver->cache, false), clock_seconds()};
    struct error error = {0};
    bool sound = prepare_edit(driver, edit.pipeline, &error);
    watcher_add(driver->watcher, edit.pipeline->imported.job, &edit.pipeline->scene_files, sound);
    viewer_set_fault(driver->viewer, sound ? "" : error.message);
    if (sound)
        return edit;
    log_line("error: %s", error.message);
    log_line("the last good bake stays until that is mended");
    pipeline_destroy(edit.pipeline);
    return (struct job_edit){0};
}

/* Replaces the current job with the edited one. Destroying the old pipeline frees the results that the two do not
 * share. */
static bool take_edit(struct bake_driver *driver, struct job_edit edit, struct error *error)
{
    struct pipeline *earlier = driver->pipeline, *next = edit.pipeline;
    bool same = next->progress == earlier->progress;
    char *changes =
        identity_changes(&earlier->identity, earlier->imported.job->tree, &next->identity, next->imported.job->tree);
    log_line("edited (changed: %s); %s", changes, same ? "going on" : "baking again");
    free(changes);
    if (next->archive && !same)
        log_line("resuming %s", next->archive);
    viewer_set_phase(driver->viewer, PHASE_PREPARING);

    bool saved =
        same || checkpointer_save_before_edit(&driver->checkpointer, &driver->contents, earlier->progress, error);
    viewer_show(driver->viewer, NULL);
    farm_unload(driver->farm);
    driver->pipeline = next;
    driver->timing = (struct timing){.start = edit.start};
    if (saved) {
        driver_load_scene(driver);
        farm_load_guide(driver->farm, next->guide);
        next->helpers = farm_helpers(driver->farm);
        driver_present(driver);
    }
    lightmaps_free(&driver->lightmaps);
    pipeline_destroy(earlier);
    return saved;
}

static bool must_stop(const struct bake_driver *driver)
{
    return signals_received() || (driver->deadline && clock_seconds() >= driver->deadline);
}

static struct job_edit await_edit(struct bake_driver *driver)
{
    struct job_edit edit = {0};
    if (driver->watcher && !must_stop(driver))
        log_line("watching for changes; Ctrl-C ends it");
    while (driver->watcher && !must_stop(driver) && !(edit = read_edit(driver)).pipeline)
        signals_wait(0.005);
    return edit;
}

/* Without a watcher there are no edits, and this is one trace and one finish. */
static bool bake_all(struct bake_driver *driver, struct error *error)
{
    while (trace(driver, error)) {
        struct job_edit edit = must_stop(driver) ? (struct job_edit){0} : read_edit(driver);
        if (!edit.pipeline && (driver->pipeline->progress->complete || must_stop(driver))) {
            if (!finish(driver, error))
                return false;
            edit = await_edit(driver);
            if (!edit.pipeline)
                return true;
        }
        if (edit.pipeline && !take_edit(driver, edit, error))
            return false;
    }
    return false;
}

static void end_timeline(void)
{
    double stage_seconds[TIMED_STAGE_COUNT];
    stage_clock_read(stage_seconds);
    TIMELINE_NOTE(EVENT_END, stage_seconds[TIMED_OCCLUDERS]);
    timeline_close();
}

bool drive_bake(struct farm *farm, const struct bake_options *options, bool *complete, struct error *error)
{
    struct bake_driver driver = {options, options->time_limit ? options->start + options->time_limit : 0, farm,
                                 .cache = STAGE_CACHE_EMPTY, .timing.start = options->start};
    timeline_open(options->start);
    TIMELINE_NOTE(EVENT_BEGIN, messages_rank_info(farm_helpers(farm))->ranks, parallel_threads());
    bool saved = driver_prepare(&driver, error) && bake_all(&driver, error);
    *complete = saved && driver.pipeline->progress->complete;
    async_wait(&driver.diagnosis);
    checkpointer_close(&driver.checkpointer);
    pilot_free(&driver.pilot);
    watcher_stop(driver.watcher);
    viewer_stop(driver.viewer);
    farm_unload(farm);
    lightmaps_free(&driver.lightmaps);
    pipeline_destroy(driver.pipeline);
    end_timeline();
    return saved;
}
