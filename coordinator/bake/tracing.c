#include "coordinator/bake/tracing.h"

#include "common/clock.h"
#include "common/timeline.h"
#include "coordinator/bake/preparation.h"
#include "coordinator/bake/stage_monitor.h"
#include "coordinator/groups/early_groups.h"
#include "coordinator/pipeline/memory_estimate.h"

struct part_run {
    struct bake_driver *driver;
    size_t part;
    double paths_before, paths, paths_after; /* the most that the earlier parts, this one and the later ones may take */
};

static void report(void *context, const struct farm_status *of_part)
{
    const struct part_run *run = context;
    struct bake_driver *driver = run->driver;
    struct farm_status status = *of_part;
    if (run->paths_before + run->paths_after > 0)
        status.fraction =
            (run->paths_before + status.fraction * run->paths) / (run->paths_before + run->paths + run->paths_after);
    if (run->paths_after > 0)
        status.seconds_left =
            status.paths_per_second > 0 ? status.seconds_left + run->paths_after / status.paths_per_second : -1;
    progress_bar_show(&driver->progress_bar, &status);
    viewer_report(driver->viewer, &status);
    early_finish_offer(driver->early_finish, &driver->pipeline->progress->texels, status.final_texels);
}

/* Under --watch, an edit would often make that useless, and may have to read the archive. */
static void write_ahead(struct bake_driver *driver)
{
    if (!driver->watcher)
        checkpointer_write_ahead(&driver->checkpointer, &driver->contents);
}

static void on_surveyed(void *context)
{
    struct bake_driver *driver = ((const struct part_run *)context)->driver;
    write_ahead(driver);
    driver_begin_early_finish(driver);
}

static bool save(struct bake_driver *driver, const struct progress *progress, struct error *error)
{
    async_wait(&driver->diagnosis); /* so that the archive has its warnings */
    bool saved = checkpointer_save(&driver->checkpointer, &driver->contents, progress, error);
    driver->last_save = clock_seconds();
    if (saved && !driver->timing.trace_end)
        write_ahead(driver);
    return saved;
}

/* The other parts do not change during the run. */
static bool checkpoint(void *context, const struct progress *snapshot, struct error *error)
{
    const struct part_run *run = context;
    const struct pipeline *pipeline = run->driver->pipeline;
    struct progress *parts = allocate(pipeline->parts.count, sizeof *parts);
    for (size_t i = 0; i < pipeline->parts.count; i++)
        parts[i] = i == run->part ? *snapshot : pipeline->progress[i];
    bool saved = save(run->driver, parts, error);
    free(parts);
    return saved;
}

static struct farm_work work_of_part(const struct pipeline *pipeline, size_t index)
{
    const struct bake_part *part = &pipeline->parts.items[index];
    return (struct farm_work){pipeline->imported.job,
                              pipeline->imported.model,
                              part->scene,
                              part->layout,
                              part->survey,
                              &pipeline->progress[index],
                              &pipeline->culling[index],
                              .halvings = part->halvings};
}

/* Only an update has begun to finish by now. That takes longer than its tracing, so it should get a page soon. In so
 * short a run nobody misses the usual order. */
static bool should_trace_by_page(const struct bake_driver *driver)
{
    const double most_paths = 0x1p32;
    return driver->early_finish && !driver->deadline && driver->pipeline->unwrapped->layout.page_count > 1
           && (double)driver->stale_texels * driver->pipeline->imported.job->samples <= most_paths;
}

static bool run_part(struct part_run *run, struct error *error)
{
    struct bake_driver *driver = run->driver;
    struct farm_work work = work_of_part(driver->pipeline, run->part);
    work.first_lease_time =
        bake_parts_are_groups(&driver->pipeline->parts) ? &(double){0} : &driver->timing.trace_start;
    const struct farm_run_options options = {.deadline = driver->deadline,
                                             .checkpoint_seconds = driver->options->checkpoint_seconds,
                                             .last_checkpoint = driver->last_save,
                                             .steered = driver->viewer || driver->watcher,
                                             .by_page = should_trace_by_page(driver),
                                             .interruption = watcher_flag(driver->watcher),
                                             .report = report,
                                             .surveyed = on_surveyed,
                                             .checkpoint = checkpoint,
                                             .context = run};
    driver_load_part(driver, run->part);
    return farm_run(driver->farm, &work, &options, error);
}

static double most_paths_of(const struct pipeline *pipeline, size_t index)
{
    const struct bake_part *part = &pipeline->parts.items[index];
    uint32_t samples = pipeline->imported.job->samples;
    double paths = (double)part->scene->probe_count * samples;
    for (uint32_t i = 0; i < part->layout->texel_count; i++)
        paths += part->halvings ? samples_after_halvings(samples, part->halvings[i]) : samples;
    return paths;
}

/* A resumed bake finishes nothing early, as in driver_begin_early_finish, and nor does one that an edit may replace. */
static void finish_complete_groups(struct bake_driver *driver, struct early_groups *early, size_t count)
{
    struct pipeline *pipeline = driver->pipeline;
    if (!farm_uses_device(driver->farm) || pipeline->archive || driver->watcher
        || !memory_is_plentiful(&driver->contents))
        return;
    if (!early->work.parts) {
        async_wait(&driver->diagnosis); /* which finds the seams */
        early->work = pipeline_parts_to_finish(pipeline, &(struct error){0});
    }
    if (early->work.inputs.occluders)
        early_groups_offer(early, count);
}

/* A device rasterises each layout that it is given, unless it holds all those texels already. So it gets the whole
 * layout first, if the groups that are left would cost much more. */
static void share_fragments(struct bake_driver *driver, size_t first_part)
{
    const struct pipeline *pipeline = driver->pipeline;
    const struct layout *whole = &pipeline->unwrapped->layout;
    uint64_t texels = 0;
    for (size_t i = first_part; i < pipeline->parts.count; i++)
        texels += pipeline->progress[i].complete ? 0 : pipeline->parts.items[i].layout->texel_count;
    if (!farm_uses_device(driver->farm) || texels < 2 * (uint64_t)whole->texel_count)
        return;
    driver_load_part(driver, first_part);
    farm_announce_layout(driver->farm, whole);
}

/* A group's light cache is as large as the whole bake's. It is dropped once the group is complete, and more samples
 * would build it again. */
static bool run_groups(struct bake_driver *driver, struct early_groups *early, struct error *error)
{
    const struct pipeline *pipeline = driver->pipeline;
    struct part_run run = {.driver = driver};
    for (size_t i = 0; i < pipeline->parts.count; i++) {
        struct farm_work work = work_of_part(pipeline, i);
        work.progress->complete = farm_work_is_done(&work);
        *(work.progress->complete ? &run.paths_before : &run.paths_after) += most_paths_of(pipeline, i);
    }
    for (; run.part < pipeline->parts.count; run.part++) {
        struct progress *progress = &pipeline->progress[run.part];
        if (!progress->complete) {
            if (run.paths == 0)
                share_fragments(driver, run.part);
            run.paths_before += run.paths;
            run.paths_after -= run.paths = most_paths_of(pipeline, run.part);
            if (!run_part(&run, error))
                return false;
        }
        if (!progress->complete)
            break;
        cache_progress_free(&progress->cache);
        viewer_end_part(driver->viewer, run.part);
        finish_complete_groups(driver, early, run.part + 1);
    }
    return true;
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

bool driver_trace(struct bake_driver *driver, struct error *error)
{
    struct pipeline *pipeline = driver->pipeline;
    struct timing *timing = &driver->timing;
    viewer_set_phase(driver->viewer, PHASE_TRACING);
    driver->progress_bar = progress_bar_start();
    driver->last_save = clock_seconds();
    timing->trace_start = timing->trace_start ? timing->trace_start : clock_seconds();
    timing->trace_end = 0;
    struct early_groups early_groups = {.done = &pipeline->finished};
    bool traced = bake_parts_are_groups(&pipeline->parts) ? run_groups(driver, &early_groups, error)
                                                          : run_part(&(struct part_run){.driver = driver}, error);
    timing->trace_end = clock_seconds();
    progress_bar_stop(&driver->progress_bar);
    await_survey(driver);
    early_groups_stop(&early_groups);
    early_finish_stop(driver->early_finish);
    driver->early_finish = NULL;
    timeline_await(LANE_DIAGNOSIS, &driver->diagnosis);

    struct error unsaved;
    if (!traced && checkpointer_is_behind(&driver->checkpointer, &driver->contents, pipeline->progress)
        && !save(driver, pipeline->progress, &unsaved))
        log_line("error: %s", unsaved.message);
    return traced;
}
