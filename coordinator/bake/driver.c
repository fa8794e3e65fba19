/* Takes a job through the pipeline and the farm, saves it, and under --watch does so again for each edit. */
#include "coordinator/bake/driver.h"

#include "common/clock.h"
#include "common/parallel.h"
#include "common/signals.h"
#include "common/stage_clock.h"
#include "common/timeline.h"
#include "coordinator/bake/checkpointer.h"
#include "coordinator/bake/format.h"
#include "coordinator/bake/progress_bar.h"
#include "coordinator/bake/stage_monitor.h"
#include "coordinator/bake/watcher.h"
#include "coordinator/pipeline/memory_estimate.h"
#include "coordinator/viewer/viewer.h"

enum { LEAST_OVERLAPPED_SAMPLES = 128 };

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
    bool overlaps;                     /* The processors survey and finish pages while a device traces. */
};

static void wake_farm(void *farm)
{
    farm_wake(farm);
}

static bool start_services(struct bake_driver *driver, struct error *error)
{
    const struct bake_options *options = driver->options;
    if (options->watch)
        driver->watcher = watcher_start(options->job.path, wake_farm, driver->farm, error);
    if (options->watch && !driver->watcher)
        return false;
    if (options->serve)
        driver->viewer = viewer_start(options->serve, options->job.path, driver->farm, error);
    return !options->serve || driver->viewer;
}

/* Call this after pipeline_read_job. */
static bool import(struct bake_driver *driver, struct pipeline *pipeline, struct error *error)
{
    const struct checkpointer *checkpointer = &driver->checkpointer;
    const struct resumable archive = {checkpointer->lock.path, checkpointer->identity};
    if (!pipeline_import(pipeline, driver->files_version, error)
        || !memory_check_fits(&pipeline->imported, FOR_BAKING, error)
        || !pipeline_choose_sides(pipeline, checkpointer->archive_exists ? &archive : NULL, error))
        return false;
    if (!driver->watcher)
        pipeline_drop_replaced_import(pipeline);
    return true;
}

/* Does the work that needs no light, beside the tracing. */
static void *diagnose(void *pipeline)
{
    double start = clock_seconds();
    enum parallel_priority earlier = parallel_set_priority(PRIORITY_LOW);
    pipeline_diagnose(pipeline, &(struct error){0}); /* Finishing needs the same BVH, and reports a failure. */
    pipeline_find_seams(pipeline);
    parallel_set_priority(earlier);
    TIMELINE_NOTE(EVENT_DONE, LANE_DIAGNOSIS, clock_seconds() - start);
    return NULL;
}

static struct viewer_scene scene_to_show(const struct bake_driver *driver)
{
    const struct pipeline *pipeline = driver->pipeline;
    const struct imported_scene *imported = &pipeline->imported;
    return (struct viewer_scene){.baked = {imported->job, imported->document, imported->model, imported->scene,
                                           &pipeline->unwrapped->atlas, &pipeline->unwrapped->layout,
                                           &driver->lightmaps},
                                 .identity = pipeline->identity,
                                 .warnings = &pipeline->warnings,
                                 .places = pipeline->unwrapped->places,
                                 .validities = pipeline->survey->validities,
                                 .sums = &pipeline->progress->texels};
}

/* Makes the driver's pipeline, which is ready for tracing, the one that is saved and shown. */
static void present(struct bake_driver *driver)
{
    struct pipeline *pipeline = driver->pipeline;
    const struct unwrapped_scene *unwrapped = pipeline->unwrapped;
    driver->contents = pipeline_contents(pipeline);
    driver->contents.timing = &driver->timing;
    TIMELINE_NOTE(EVENT_FORK, LANE_DIAGNOSIS);
    driver->diagnosis = async_start(diagnose, pipeline);
    struct viewer_scene shown = scene_to_show(driver);
    viewer_show(driver->viewer, &shown);
    log_line("tracing %s on %s, at %.3g a unit, with up to %s",
             format_quantity(unwrapped->layout.texel_count, "texel").text,
             format_quantity(unwrapped->layout.page_count, "page").text, unwrapped->atlas.texels_per_unit,
             format_quantity(pipeline->imported.job->samples, "sample").text);
}

static void load_scene(const struct bake_driver *driver)
{
    const struct imported_scene *imported = &driver->pipeline->imported;
    double texels = foreseen_texel_count(imported);
    farm_load_scene(driver->farm, imported->scene,
                    (struct forecast){(float)((texels + imported->scene->probe_count) * imported->job->samples),
                                      pilot_is_worthwhile(&imported->scene->settings, texels)});
}

struct async_unwrap {
    struct pipeline *pipeline;
    struct error error;
    bool done;
};

static void *unwrap(void *context)
{
    struct async_unwrap *task = context;
    task->done = pipeline_unwrap(task->pipeline, &task->error);
    TIMELINE_NOTE(EVENT_AWAIT, LANE_GUIDE);
    return NULL;
}

static bool train_and_load_guide(struct bake_driver *driver, struct error *error)
{
    double start = clock_seconds();
    enum parallel_priority earlier = parallel_set_priority(PRIORITY_LOWEST);
    bool trained = pipeline_train_guide(driver->pipeline, &driver->pilot, error);
    parallel_set_priority(earlier);
    if (trained)
        farm_load_guide(driver->farm, driver->pipeline->guide);
    if (!driver->watcher)
        pilot_free(&driver->pilot);
    TIMELINE_NOTE(EVENT_DONE, LANE_GUIDE, clock_seconds() - start);
    return trained;
}

/* The unwrap leaves most processors idle, so the workers build their BVHs and the guide is trained meanwhile. A resumed
 * bake reads both from the archive, which only one thread at a time may do. */
static bool unwrap_and_load_workers(struct bake_driver *driver, struct error *error)
{
    struct pipeline *pipeline = driver->pipeline;
    struct async_unwrap task = {.pipeline = pipeline};
    load_scene(driver);
    TIMELINE_NOTE(EVENT_FORK, LANE_GUIDE);
    struct async_task unwrapping = pipeline->archive ? (struct async_task){0} : async_start(unwrap, &task);
    bool trained = train_and_load_guide(driver, error);
    async_wait(&unwrapping);
    if (trained && pipeline->archive)
        unwrap(&task);
    TIMELINE_NOTE(EVENT_RESUME, LANE_GUIDE);
    if (trained && !task.done)
        *error = task.error;
    return trained && task.done;
}

/* A GPU traces the first texels while the processors survey the rest. With few samples it would only wait for them. The
 * viewer and the edits read the whole survey at any time, and a timeline records the two apart, for the simulator to
 * overlap. */
static bool prepare_texels(struct bake_driver *driver, struct error *error)
{
    struct pipeline *pipeline = driver->pipeline;
    bool pays = farm_uses_device(driver->farm) && pipeline->imported.job->samples >= LEAST_OVERLAPPED_SAMPLES
                && !driver->viewer && !driver->watcher;
    if (pays)
        TIMELINE_NOTE(EVENT_OVERLAP, 0);
    driver->overlaps = pays && !timeline_is_open();
    return driver->overlaps ? pipeline_begin_texels(pipeline, error) : pipeline_prepare_texels(pipeline, error);
}

static bool run_stages_before_tracing(struct bake_driver *driver, struct error *error)
{
    struct pipeline *pipeline = driver->pipeline;
    if (!import(driver, pipeline, error))
        return false;
    watcher_add(driver->watcher, pipeline->imported.job, &pipeline->scene_files, true);
    if (pipeline->archive)
        log_line("resuming %s", pipeline->archive);
    pipeline->helpers = farm_helpers(driver->farm);
    if (!unwrap_and_load_workers(driver, error))
        return false;
    farm_load_layout(driver->farm, &pipeline->unwrapped->layout);
    return prepare_texels(driver, error);
}

static void abandon_preparing(void *context)
{
    const struct bake_driver *driver = context;
    log_status("");
    log_line("stopped before the scene was prepared, so there is nothing new to save");
    checkpointer_abandon(&driver->checkpointer);
    driver->options->quit(driver->farm);
}

/* Devices open during the import. */
static bool prepare(struct bake_driver *driver, struct error *error)
{
    const struct bake_options *options = driver->options;
    struct pipeline *pipeline = driver->pipeline = pipeline_create(&driver->cache, false);
    if (!start_services(driver, error) || !pipeline_read_job(pipeline, &options->job, error)
        || !checkpointer_open(&driver->checkpointer, options->archive, options->overwrite, error))
        return false;
    struct stage_monitor monitor = {.abandon = abandon_preparing, .context = driver};
    stage_monitor_start(&monitor);
    bool prepared = run_stages_before_tracing(driver, error);
    stage_monitor_stop(&monitor);
    if (!prepared)
        return false;
    checkpointer_announce(&driver->checkpointer, &pipeline->identity, pipeline->imported.job);
    present(driver);
    return true;
}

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

/* A resumed bake finishes nothing early: the diagnosis may still be building the occluders, and a denoiser that killed
 * the last run must not stop this one from tracing to its end. */
static void on_surveyed(void *context)
{
    struct bake_driver *driver = context;
    struct pipeline *pipeline = driver->pipeline;
    write_ahead(driver);
    if (driver->overlaps && !pipeline->archive && memory_is_plentiful(&pipeline->imported, pipeline->unwrapped))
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
    struct stage_monitor monitor = {.abandon = abandon_preparing, .context = driver};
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
    return pipeline_read_job(next, &driver->options->job, error) && import(driver, next, error)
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
        load_scene(driver);
        farm_load_guide(driver->farm, next->guide);
        next->helpers = farm_helpers(driver->farm);
        present(driver);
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
    bool saved = prepare(&driver, error) && bake_all(&driver, error);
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
