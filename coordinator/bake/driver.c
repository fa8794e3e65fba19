#include "coordinator/bake/driver.h"

#include "common/clock.h"
#include "coordinator/archive/archive.h"
#include "coordinator/bake/keeper.h"
#include "coordinator/bake/meter.h"

struct driver {
    const struct bake_options *options;
    struct farm *farm;
    struct bake bake;
    struct keeper keeper;
    struct meter meter;
};

static bool resume(struct driver *driver, struct error *error)
{
    log_line("resuming %s", driver->keeper.claim.path);
    return archive_resume(driver->keeper.claim.path, &driver->bake, error);
}

/* Devices open during the import, and the workers build their trees during the unwrap. */
static bool prepare(struct driver *driver, struct error *error)
{
    const struct bake_options *options = driver->options;
    struct bake *bake = &driver->bake;
    bake->timing.start = options->start;
    if (!prepare_job(bake, &options->job, error)
        || !keeper_open(&driver->keeper, options->archive, options->overwrite, error) || !prepare_scene(bake, error))
        return false;
    farm_load_scene(driver->farm, &bake->scene);
    if (keeper_holds(&driver->keeper, bake))
        return resume(driver, error);
    if (!prepare_texels(bake, error))
        return false;
    keeper_announce(&driver->keeper, bake);
    return true;
}

static void report(void *context, const struct farm_status *status)
{
    struct driver *driver = context;
    meter_show(&driver->meter, status);
}

static bool checkpoint(void *context, const struct progress *snapshot, struct error *error)
{
    struct driver *driver = context;
    return keeper_checkpoint(&driver->keeper, &driver->bake, snapshot, error);
}

static bool trace(struct driver *driver, struct error *error)
{
    const struct bake_options *options = driver->options;
    struct bake *bake = &driver->bake;
    const struct farm_orders orders = {.deadline = options->time_limit ? options->start + options->time_limit : 0,
                                       .checkpoint_seconds = options->checkpoint_seconds,
                                       .report = report,
                                       .checkpoint = checkpoint,
                                       .context = driver};
    log_line("tracing %s texels on %zu page%s, at %.3g a unit, with up to %s samples",
             phrase_count(bake->layout.texel_count).text, bake->layout.page_count,
             bake->layout.page_count == 1 ? "" : "s", bake->atlas.texels_per_unit,
             phrase_count(bake->job.samples).text);
    driver->meter = meter_start();
    bake->timing.trace_start = clock_seconds();
    bool traced = farm_run(driver->farm, bake, &orders, error);
    bake->timing.trace_end = clock_seconds();
    meter_stop(&driver->meter);

    struct error unsaved;
    if (!traced && keeper_is_behind(&driver->keeper, bake)
        && !keeper_checkpoint(&driver->keeper, bake, &bake->progress, &unsaved))
        log_line("error: %s", unsaved.message);
    return traced;
}

static bool finish(struct driver *driver, struct error *error)
{
    struct bake *bake = &driver->bake;
    if (!keeper_finish(&driver->keeper, bake, error))
        return false;
    struct phrase time = phrase_duration(clock_seconds() - bake->timing.start);
    if (bake->progress.complete)
        log_line("baked %s in %s", driver->keeper.claim.path, time.text);
    else
        log_line("stopped after %s and saved %s; the same command resumes it", time.text, driver->keeper.claim.path);
    return true;
}

bool drive_bake(struct farm *farm, const struct bake_options *options, bool *complete, struct error *error)
{
    struct driver driver = {.options = options, .farm = farm};
    bool saved = prepare(&driver, error) && trace(&driver, error) && finish(&driver, error);
    *complete = driver.bake.progress.complete;
    keeper_close(&driver.keeper);
    farm_unload(farm);
    bake_free(&driver.bake);
    return saved;
}
