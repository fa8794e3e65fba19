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
#include "coordinator/bake/tracing.h"
#include "coordinator/bake/updating.h"

static bool is_complete(const struct bake_driver *driver)
{
    return driver->has_kept_archive || bake_is_complete(&driver->pipeline->parts, driver->pipeline->progress);
}

static void abandon_finishing(void *context)
{
    const struct bake_driver *driver = context;
    if (!driver->save.sums_are_saved)
        return;
    char *message = text_format("stopped, and saved %s without its lightmaps; the same command finishes them",
                                driver->checkpointer.lock.path);
    driver_abandon(driver, message);
    free(message);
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

static void report_saved(const struct bake_driver *driver)
{
    struct number_text time = format_duration(clock_seconds() - driver->timing.start);
    if (is_complete(driver))
        log_line("baked %s in %s", driver->checkpointer.lock.path, time.text);
    else
        log_line("stopped after %s and saved %s; the same command resumes it", time.text,
                 driver->checkpointer.lock.path);
}

static void show_end(struct bake_driver *driver)
{
    viewer_set_phase(driver->viewer, is_complete(driver) ? PHASE_COMPLETE : PHASE_STOPPED);
}

static bool finish(struct bake_driver *driver, struct error *error)
{
    if (!driver->watcher)
        farm_retire(driver->farm);
    viewer_set_phase(driver->viewer, PHASE_FINISHING);
    if (!finish_and_save(driver, error))
        return false;
    show_end(driver);
    report_saved(driver);
    return true;
}

/* An edited job that is ready for tracing. */
struct job_edit {
    struct pipeline *pipeline; /* owned; NULL for no edit */
    double start;              /* by clock_seconds */
};

/* Runs the stages before tracing, but for those of driver_end_update. The bake under way is left alone, so it can go on
 * if the edit is faulty. */
static bool prepare_edit(struct bake_driver *driver, struct pipeline *next, struct error *error)
{
    driver->files_version += !watcher_is_unchanged(driver->watcher, driver->pipeline->imported.document);
    if (!pipeline_read_job(next, &driver->options->job, error) || !driver_import(driver, next, error)
        || !pipeline_unwrap(next, error))
        return false;
    driver_preview_on_updated_charts(driver, next);
    driver_expect_later_geometry(driver, next);
    return pipeline_prepare_texels(next, error)
           && (next->earlier || pipeline_train_guides(next, &driver->pilot, error));
}

/* A bake that has lightmaps is at rest. Any other gets its phase when it goes on. */
static void take_back_preview(struct bake_driver *driver)
{
    driver_show(driver);
    if (driver->lightmaps.pages)
        show_end(driver);
}

static struct job_edit read_edit(struct bake_driver *driver)
{
    if (!watcher_take_change(driver->watcher))
        return (struct job_edit){0};
    checkpointer_refresh(&driver->checkpointer);
    stage_clock_reset();
    struct job_edit edit = {pipeline_create(&driver->cache, false), clock_seconds()};
    struct error error = {0};
    driver->shows_preview = false;
    bool sound = prepare_edit(driver, edit.pipeline, &error);
    preview_destroy(driver->preview);
    driver->preview = NULL;
    watcher_add(driver->watcher, edit.pipeline->imported.job, &edit.pipeline->scene_files, sound);
    viewer_set_fault(driver->viewer, sound ? "" : error.message);
    if (sound)
        return edit;
    log_line("error: %s", error.message);
    log_line("the last good bake stays until that is mended");
    if (driver->shows_preview)
        take_back_preview(driver);
    farm_forget_expected_scene(driver->farm);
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
    log_line("edited (changed: %s); %s", changes, same ? "going on" : next->earlier ? "updating" : "baking again");
    free(changes);
    if (next->archive && !same)
        log_line("resuming %s", next->archive);
    viewer_set_phase(driver->viewer, PHASE_PREPARING);

    bool ready = same || next->earlier
                 || checkpointer_save_before_edit(&driver->checkpointer, &driver->contents, earlier->progress, error);
    if (!driver->shows_preview)
        viewer_show(driver->viewer, NULL);
    driver_unload(driver);
    driver->pipeline = next;
    driver->timing = (struct timing){.start = edit.start};
    ready = ready && driver_end_update(driver, error);
    if (ready && !next->identity.groups)
        driver_load_part(driver, 0);
    if (ready)
        driver_present(driver);
    else
        viewer_show(driver->viewer, NULL);
    lightmaps_free(&driver->lightmaps);
    pipeline_destroy(earlier);
    return ready;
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
    while (driver_trace(driver, error)) {
        struct job_edit edit = must_stop(driver) ? (struct job_edit){0} : read_edit(driver);
        if (!edit.pipeline && (is_complete(driver) || must_stop(driver))) {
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
    struct bake_driver driver = {options,
                                 options->time_limit ? options->start + options->time_limit : 0,
                                 farm,
                                 .cache = STAGE_CACHE_EMPTY,
                                 .loaded_part = NONE,
                                 .timing.start = options->start};
    timeline_open(options->start);
    TIMELINE_NOTE(EVENT_BEGIN, messages_rank_info(farm_helpers(farm))->ranks, parallel_threads());
    bool saved = driver_prepare(&driver, error) && (driver.has_kept_archive || bake_all(&driver, error));
    if (driver.has_kept_archive)
        report_saved(&driver);
    *complete = saved && is_complete(&driver);
    early_finish_stop(driver.early_finish);
    farm_forget_expected_scene(farm);
    async_wait(&driver.diagnosis);
    async_wait(&driver.earlier.loading);
    if (!saved)
        viewer_abandon(driver.viewer, error->message);
    checkpointer_close(&driver.checkpointer);
    pilot_free(&driver.pilot);
    watcher_stop(driver.watcher);
    viewer_stop(driver.viewer);
    farm_unload(farm);
    lightmaps_free(&driver.lightmaps);
    pipeline_destroy(driver.pipeline);
    saved_bake_free(&driver.earlier.saved);
    end_timeline();
    return saved;
}
