#include "coordinator/bake/preparation.h"

#include "common/clock.h"
#include "common/tasks/tasks.h"
#include "common/timeline.h"
#include "coordinator/bake/format.h"
#include "coordinator/bake/stage_monitor.h"
#include "coordinator/bake/updating.h"
#include "coordinator/pipeline/memory_estimate.h"

/* The light cache needs an extra pass of the survey before any overlap, which takes more tracing to repay. */
enum { LEAST_OVERLAPPED_SAMPLES = 128, LEAST_OVERLAPPED_CACHED_SAMPLES = 512 };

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

bool driver_import(struct bake_driver *driver, struct pipeline *pipeline, struct error *error)
{
    const struct checkpointer *checkpointer = &driver->checkpointer;
    const struct resumable archive = {checkpointer->lock.path, checkpointer->identity};
    if (!pipeline_import(pipeline, driver->files_version, error)
        || !memory_check_fits(&pipeline->imported, FOR_BAKING, error))
        return false;
    const struct resumable *resumable = checkpointer->archive_exists ? &archive : NULL;
    driver_expect_update(driver, pipeline);
    driver_preview_on_earlier_charts(driver, pipeline, resumable);
    if (!pipeline_choose_sides(pipeline, resumable, error) || !driver_begin_update(driver, pipeline, error))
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

struct viewer_scene driver_scene_to_show(const struct bake_driver *driver, const struct pipeline *pipeline,
                                         const struct imported_scene *imported, const struct unwrapped_scene *unwrapped)
{
    return (struct viewer_scene){.baked = {imported->job, imported->document, imported->model, imported->scene,
                                           &unwrapped->atlas, &unwrapped->layout, &driver->lightmaps,
                                           .unmixed = imported->scene, .sources = imported->sources},
                                 .identity = pipeline->identity,
                                 .warnings = &pipeline->warnings,
                                 .archive = driver->options->archive,
                                 .ends_with_bake = !driver->watcher};
}

void driver_show(struct bake_driver *driver)
{
    const struct pipeline *pipeline = driver->pipeline;
    struct viewer_scene shown = driver_scene_to_show(driver, pipeline, &pipeline->imported, pipeline->unwrapped);
    shown.baked.valid_probes = pipeline->survey->valid_probes;
    shown.parts = &pipeline->parts, shown.progress = pipeline->progress;
    viewer_show(driver->viewer, &shown);
}

void driver_present(struct bake_driver *driver)
{
    struct pipeline *pipeline = driver->pipeline;
    const struct unwrapped_scene *unwrapped = pipeline->unwrapped;
    driver->contents = pipeline_contents(pipeline);
    driver->contents.timing = &driver->timing;
    TIMELINE_NOTE(EVENT_FORK, LANE_DIAGNOSIS);
    driver->diagnosis = async_start(diagnose, pipeline);
    driver_show(driver);
    log_line("tracing %s on %s, at %.3g a unit, with up to %s",
             format_quantity(unwrapped->layout.texel_count, "texel").text,
             format_quantity(unwrapped->layout.page_count, "page").text, unwrapped->atlas.texels_per_unit,
             format_quantity(pipeline->imported.job->samples, "sample").text);
    if (bake_parts_are_groups(&pipeline->parts))
        log_line("its light groups are traced one after another");
}

void driver_unload(struct bake_driver *driver)
{
    farm_unload(driver->farm);
    driver->loaded_part = NONE;
}

/* All scenes of a bake get the same count of paths, so that the workers keep their BVHs. An update traces few. */
struct forecast driver_forecast(const struct pipeline *pipeline)
{
    const struct imported_scene *imported = &pipeline->imported;
    double texels = foreseen_texel_count(imported), share = pipeline->identity.updates ? 0.1 : 1;
    return (struct forecast){.paths = (float)(share * (texels + imported->scene->probe_count) * imported->job->samples),
                             .texels = (float)texels};
}

void driver_load(struct bake_driver *driver, const struct scene *scene, bool cached, const struct guide *guide)
{
    struct forecast forecast = driver_forecast(driver->pipeline);
    forecast.has_guide = guide
                             ? guide->cell_count > 0
                             : pilot_is_worthwhile(&scene->settings, foreseen_texel_count(&driver->pipeline->imported));
    struct scene loaded = *scene;
    loaded.settings.cached = cached;
    driver_unload(driver);
    farm_load_scene(driver->farm, &loaded, forecast);
    if (guide)
        farm_load_guide(driver->farm, guide);
}

void driver_load_part(struct bake_driver *driver, size_t part)
{
    struct pipeline *pipeline = driver->pipeline;
    if (driver->loaded_part != part)
        driver_load(driver, pipeline->parts.items[part].scene, pipeline->progress[part].texels.cached,
                    &pipeline->guides[part]);
    driver->loaded_part = part;
    pipeline->helpers = farm_helpers(driver->farm);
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

bool driver_train_guides(struct bake_driver *driver, struct error *error)
{
    double start = clock_seconds();
    enum parallel_priority earlier =
        parallel_set_priority(driver->pipeline->identity.updates ? PRIORITY_LOW : PRIORITY_LOWEST);
    bool trained = pipeline_train_guides(driver->pipeline, &driver->pilot, error);
    parallel_set_priority(earlier);
    if (!driver->watcher)
        pilot_free(&driver->pilot);
    TIMELINE_NOTE(EVENT_DONE, LANE_GUIDE, clock_seconds() - start);
    return trained;
}

/* The unwrap leaves most processors idle, so the workers build their BVHs and the guide is trained meanwhile. A resumed
 * bake reads both from the archive, which only one thread at a time may do. */
static bool unwrap_and_train_guide(struct bake_driver *driver, struct error *error)
{
    struct pipeline *pipeline = driver->pipeline;
    struct async_unwrap task = {.pipeline = pipeline};
    TIMELINE_NOTE(EVENT_FORK, LANE_GUIDE);
    struct async_task unwrapping = pipeline->archive ? (struct async_task){0} : async_start(unwrap, &task);
    bool trained = driver_train_guides(driver, error);
    if (trained)
        farm_load_guide(driver->farm, pipeline->guides);
    async_wait(&unwrapping);
    if (trained && pipeline->archive)
        unwrap(&task);
    TIMELINE_NOTE(EVENT_RESUME, LANE_GUIDE);
    if (trained && !task.done)
        *error = task.error;
    return trained && task.done;
}

/* Whether the processors are free for other stages during the tracing. The viewer and the edits read the whole survey
 * at any time. It is false until the device has opened. */
static bool may_work_beside_tracing(const struct bake_driver *driver)
{
    return farm_uses_device(driver->farm) && !driver->viewer && !driver->watcher && !driver->pipeline->identity.groups;
}

/* A GPU traces the first texels while the processors survey the rest. With few samples it would only wait for them. A
 * timeline records the two apart, for the simulator to overlap, but not those of an update. */
static bool prepare_texels(struct bake_driver *driver, struct error *error)
{
    struct pipeline *pipeline = driver->pipeline;
    bool finds_cells = pipeline->identity.cached && !pipeline->earlier;
    uint32_t least = finds_cells ? LEAST_OVERLAPPED_CACHED_SAMPLES : LEAST_OVERLAPPED_SAMPLES;
    bool pays = may_work_beside_tracing(driver) && pipeline->imported.job->samples >= least;
    if (pays)
        TIMELINE_NOTE(EVENT_OVERLAP, 0);
    pipeline->overlaps = pays && (pipeline->earlier || !timeline_is_open());
    return pipeline->overlaps ? pipeline_begin_texels(pipeline, error) : pipeline_prepare_texels(pipeline, error);
}

/* A resumed bake finishes nothing early: the diagnosis may still be building the occluders, and finishing that killed
 * the last run must not stop this one from tracing to its end. */
void driver_begin_early_finish(struct bake_driver *driver)
{
    struct pipeline *pipeline = driver->pipeline;
    /* An update's guides may still be in training, so they are left out. */
    const struct archive_contents contents = {pipeline->imported, .parts = &pipeline->parts,
                                              .unwrapped = pipeline->unwrapped};
    bool pays =
        pipeline->overlaps || (may_work_beside_tracing(driver) && !tasks_are_shared(farm_helpers(driver->farm)));
    if (driver->early_finish || !pays || pipeline->archive || !memory_is_plentiful(&contents))
        return;
    driver->early_finish = pipeline_start_early_finish(pipeline);
    early_finish_listen(driver->early_finish, checkpointer_page_listener(&driver->checkpointer));
}

/* The workers begin on the scene that they need first. An update's is the earlier one, so it gets no help from them. */
static void load_first_scene(struct bake_driver *driver)
{
    struct pipeline *pipeline = driver->pipeline;
    if (pipeline->earlier) {
        driver_load_first_trial(driver);
        return;
    }
    driver_load(driver, pipeline->imported.scene, pipeline->identity.cached, NULL);
    driver->loaded_part = pipeline->identity.groups ? NONE : 0;
    pipeline->helpers = farm_helpers(driver->farm);
}

/* The viewer and the edits need all the stages' results. */
static bool keep_finished_archive(struct bake_driver *driver)
{
    struct pipeline *pipeline = driver->pipeline;
    if (driver->viewer || driver->watcher
        || !checkpointer_keep_finished(&driver->checkpointer, &pipeline->imported, &pipeline->identity,
                                       driver->timing.start))
        return false;
    warnings_add_all(&pipeline->warnings, &driver->checkpointer.found.warnings);
    log_line("it is complete, and keeps its lightmaps");
    return true;
}

static bool run_stages_before_tracing(struct bake_driver *driver, struct error *error)
{
    struct pipeline *pipeline = driver->pipeline;
    driver_read_ahead_for_update(driver);
    if (!driver_import(driver, pipeline, error))
        return false;
    watcher_add(driver->watcher, pipeline->imported.job, &pipeline->scene_files, true);
    if (pipeline->archive)
        log_line("resuming %s", pipeline->archive);
    if ((driver->has_kept_archive = keep_finished_archive(driver)))
        return true;
    load_first_scene(driver);
    bool trains_later = pipeline->identity.groups || pipeline->earlier; /* an update does in driver_end_update */
    if (trains_later ? !pipeline_unwrap(pipeline, error) : !unwrap_and_train_guide(driver, error))
        return false;
    driver_expect_later_geometry(driver, pipeline);
    if (pipeline->earlier && !driver_await_earlier_bake(driver, error))
        return false;
    if (pipeline->helpers)
        farm_load_layout(driver->farm, &pipeline->unwrapped->layout);
    return prepare_texels(driver, error) && (!trains_later || pipeline->earlier || driver_train_guides(driver, error));
}

void driver_abandon(const struct bake_driver *driver, const char *message)
{
    log_status("");
    log_line("%s", message);
    checkpointer_abandon(&driver->checkpointer);
    viewer_abandon(driver->viewer, message);
    driver->options->quit(driver->farm);
}

void driver_abandon_preparing(void *context)
{
    driver_abandon(context, "stopped before the scene was prepared, so there is nothing new to save");
}

/* Devices open during the import. */
bool driver_prepare(struct bake_driver *driver, struct error *error)
{
    const struct bake_options *options = driver->options;
    struct pipeline *pipeline = driver->pipeline = pipeline_create(&driver->cache, false);
    if (!start_services(driver, error) || !pipeline_read_job(pipeline, &options->job, error)
        || !checkpointer_open(&driver->checkpointer, options->archive, options->overwrite, options->update, error))
        return false;
    struct stage_monitor monitor = {.abandon = driver_abandon_preparing, .context = driver};
    stage_monitor_start(&monitor);
    bool prepared = run_stages_before_tracing(driver, error) && driver_end_update(driver, error);
    stage_monitor_stop(&monitor);
    if (!prepared || driver->has_kept_archive)
        return prepared;
    if (!pipeline->identity.updates)
        checkpointer_announce(&driver->checkpointer, &pipeline->identity, pipeline->imported.job);
    driver_present(driver);
    return true;
}
