#include "coordinator/bake/updating.h"

#include <string.h>

#include "common/file.h"
#include "coordinator/bake/format.h"
#include "coordinator/bake/preparation.h"
#include "coordinator/update/kept_atlas.h"

static bool is_edit(const struct bake_driver *driver, const struct pipeline *pipeline)
{
    return pipeline != driver->pipeline;
}

static bool can_share_atlas(const struct summary *found, const struct job *job)
{
    struct job earlier;
    bool can = job_from_tree(found->job_tree, found->job_path, &earlier, &(struct error){0})
               && jobs_can_share_atlas(&earlier, job);
    job_free(&earlier);
    return can;
}

static void *load_earlier(void *context)
{
    struct earlier_bake *earlier = context;
    TIMED(TIMED_CHANGES, earlier->has_failed = !saved_bake_load_state(earlier->path, earlier->job_path, &earlier->saved,
                                                                      &earlier->state, &earlier->error));
    return NULL;
}

static void *load_earlier_sums(void *context)
{
    struct earlier_bake *earlier = context;
    TIMED(TIMED_CHANGES, earlier->has_failed = !saved_bake_load_sums(earlier->path, &earlier->saved, &earlier->error));
    return NULL;
}

static void begin_loading(struct bake_driver *driver, const struct job *job)
{
    struct earlier_bake *earlier = &driver->earlier;
    if (earlier->path)
        return;
    earlier->path = driver->checkpointer.lock.path, earlier->job_path = job->path;
    earlier->loading = async_start(load_earlier, earlier);
}

/* Choosing the sides may still change the probes, or match an archive of release 1.0.0 in another way. */
static bool cannot_resume(const struct identity *found, const struct identity *own)
{
    return found->sides
           && (found->geometry != own->geometry || found->materials != own->materials || found->lights != own->lights
               || found->environment != own->environment);
}

/* A complete bake is seldom resumed, so little is lost by reading it before that is known. */
void driver_read_ahead_for_update(struct bake_driver *driver)
{
    const struct checkpointer *checkpointer = &driver->checkpointer;
    const struct job *job = driver->pipeline->imported.job;
    if (driver->options->update && checkpointer->archive_exists && checkpointer->found.complete
        && can_share_atlas(&checkpointer->found, job))
        begin_loading(driver, job);
}

/* A pipeline that does not resume reads no archive, so the earlier bake is read meanwhile. */
void driver_expect_update(struct bake_driver *driver, struct pipeline *pipeline)
{
    const struct checkpointer *checkpointer = &driver->checkpointer;
    if (!driver->options->update)
        return;
    bool edits = is_edit(driver, pipeline);
    pipeline->identity.updates = edits ? driver->pipeline->identity.updates : checkpointer->identity.updates;
    if (edits || !checkpointer->archive_exists)
        return;
    if (!cannot_resume(&checkpointer->identity, &pipeline->identity))
        async_wait(&driver->earlier.loading);
    else if (can_share_atlas(&checkpointer->found, pipeline->imported.job))
        begin_loading(driver, pipeline->imported.job);
}

static void show_preview(struct bake_driver *driver, const struct pipeline *edit, const struct imported_scene *imported,
                         const struct unwrapped_scene *unwrapped)
{
    struct viewer_scene scene = driver_scene_to_show(driver, edit, imported, unwrapped);
    scene.identity.updates = driver->pipeline->identity.updates + 1;
    driver->preview = preview_show(driver->viewer, &scene, &driver->pipeline->imported);
    driver->shows_preview = true;
}

static bool have_same_triangles(const struct scene *a, const struct scene *b)
{
    return a->triangle_count == b->triangle_count
           && memcmp(a->triangles, b->triangles, a->triangle_count * sizeof *a->triangles) == 0;
}

void driver_preview_on_earlier_charts(struct bake_driver *driver, struct pipeline *edit,
                                      const struct resumable *archive)
{
    const struct pipeline *earlier = driver->pipeline;
    struct imported_scene later;
    if (driver->viewer && driver->options->update && is_edit(driver, edit)
        && cannot_resume(&earlier->identity, &edit->identity)
        && jobs_can_share_atlas(earlier->imported.job, edit->imported.job)
        && earlier->imported.model->triangle_count == edit->imported.model->triangle_count
        && pipeline_import_with_sides(edit, archive, earlier->sides, &later)
        && have_same_triangles(earlier->imported.scene, later.scene))
        show_preview(driver, edit, &later, earlier->unwrapped);
}

void driver_preview_on_updated_charts(struct bake_driver *driver, const struct pipeline *edit)
{
    if (driver->viewer && edit->earlier && !driver->shows_preview)
        show_preview(driver, edit, &edit->imported, edit->unwrapped);
}

bool driver_await_earlier_bake(struct bake_driver *driver, struct error *error)
{
    async_wait(&driver->earlier.loading);
    if (driver->earlier.has_failed)
        *error = driver->earlier.error;
    return !driver->earlier.has_failed;
}

/* The sums are read while the atlas is updated. */
static bool update_from_archive(struct bake_driver *driver, struct error *error)
{
    struct earlier_bake *earlier = &driver->earlier;
    begin_loading(driver, driver->pipeline->imported.job);
    if (!driver_await_earlier_bake(driver, error))
        return false;
    pipeline_update_from(driver->pipeline, &earlier->state);
    if (pipeline_carries_light(driver->pipeline))
        earlier->loading = async_start(load_earlier_sums, earlier);
    return true;
}

bool driver_begin_update(struct bake_driver *driver, struct pipeline *pipeline, struct error *error)
{
    const struct checkpointer *checkpointer = &driver->checkpointer;
    const struct job *job = pipeline->imported.job;
    struct earlier_bake *earlier = &driver->earlier;
    bool edits = is_edit(driver, pipeline);
    if (!driver->options->update || (!edits && !checkpointer->archive_exists))
        return true;
    if (pipeline_resumes(pipeline)) {
        saved_bake_free(&earlier->saved);
        return true;
    }
    if (edits ? !jobs_can_share_atlas(driver->pipeline->imported.job, job)
              : !can_share_atlas(&checkpointer->found, job)) {
        log_line("the density, size or padding of the pages has changed, so this is a fresh bake and no update");
        pipeline->identity.updates = 0;
        return true;
    }
    if (!edits)
        return update_from_archive(driver, error);
    earlier->state = pipeline_state(driver->pipeline);
    pipeline_update_from(pipeline, &earlier->state);
    return true;
}

static const struct guide no_guide;

/* Without light groups, the first trial run has about the same kernels as the whole scene. */
void driver_load_first_trial(struct bake_driver *driver)
{
    const struct pipeline *pipeline = driver->pipeline;
    if (pipeline_carries_light(pipeline))
        driver_load(driver, pipeline->earlier->imported.scene, false, pipeline->identity.groups ? NULL : &no_guide);
    else
        driver_load(driver, pipeline->imported.scene, false, NULL);
}

void driver_expect_later_geometry(struct bake_driver *driver, const struct pipeline *pipeline)
{
    if (pipeline->differences.box_count)
        farm_expect_scene(driver->farm, pipeline->imported.scene, driver_forecast(pipeline));
}

/* No deadline ends a trial, since the archive would then get less light than it has. */
static bool trace_trial(void *context, const struct trial_run *run, struct progress *progress, struct error *error)
{
    struct bake_driver *driver = context;
    struct job job = *run->imported->job;
    job.samples = run->samples, job.target_error = 0, job.view_count = 0;
    struct view_culling culling = {0};
    const struct farm_work work = {&job,     run->imported->model, run->scene, run->layout, run->survey, progress,
                                   &culling, &(double){0},         NULL};
    driver_load(driver, run->scene, false, &no_guide);
    bool traced = farm_run(driver->farm, &work, &(struct farm_run_options){0}, error);
    if (traced && !progress->complete)
        driver_abandon_preparing(driver);
    driver_unload(driver);
    view_culling_free(&culling);
    return traced;
}

/* Beside the trial runs, the G-buffers would hold up the host's work for the device. */
static void end_trials(void *driver)
{
    driver_begin_early_finish(driver);
}

static void report_update(const struct bake_driver *driver, const struct update_tally *tally)
{
    const char *path = driver->checkpointer.lock.path;
    if (tally->kept_texels)
        log_line("updating %s: %s of %s keep their light", path, format_count(tally->kept_texels).text,
                 format_quantity(tally->texels, "texel").text);
    else
        log_line("updating %s: %s, so all light is traced again", path,
                 !tally->kept_places ? "no object is the same"
                 : tally->texels     ? "the edit reaches every texel"
                                     : "the settings, a file of the lights or the release has changed");
}

struct guide_training {
    struct bake_driver *driver;
    bool is_done;
    struct error error;
};

static void *train_guides(void *context)
{
    struct guide_training *training = context;
    training->is_done = driver_train_guides(training->driver, &training->error);
    return NULL;
}

/* The final rename would otherwise have to drop the old archive from the system's cache, at 0.2 s a gigabyte. */
static void *free_earlier(void *context)
{
    struct earlier_bake *earlier = context;
    saved_bake_free(&earlier->saved);
    file_drop_from_cache(earlier->path);
    return NULL;
}

/* The trial runs need no guide, and leave the processors idle while a GPU is loaded. */
static bool carry_light_and_train_guides(struct bake_driver *driver, struct update_tally *tally, struct error *error)
{
    struct guide_training training = {.driver = driver};
    struct async_task thread = async_start(train_guides, &training);
    bool carried =
        pipeline_carry_light(driver->pipeline, &(struct trial_tracer){trace_trial, end_trials, driver}, tally, error);
    driver_unload(driver);
    farm_forget_expected_scene(driver->farm);
    if (driver->watcher)
        saved_bake_free(&driver->earlier.saved);
    else
        driver->earlier.loading = async_start(free_earlier, &driver->earlier);
    async_wait(&thread);
    if (carried && !training.is_done)
        *error = training.error;
    return carried && training.is_done;
}

/* An archive that has none of its light carried over is kept as it would be without --update. */
bool driver_end_update(struct bake_driver *driver, struct error *error)
{
    if (!driver->pipeline->earlier)
        return true;
    struct update_tally tally;
    if (!carry_light_and_train_guides(driver, &tally, error))
        return false;
    driver->stale_texels = tally.texels - tally.kept_texels;
    if (tally.kept_texels)
        checkpointer_supersede(&driver->checkpointer);
    report_update(driver, &tally);
    return true;
}
