#include "coordinator/bake/driver.h"

#include "common/clock.h"
#include "common/parallel.h"
#include "common/signals.h"
#include "coordinator/archive/archive.h"
#include "coordinator/bake/heir.h"
#include "coordinator/bake/identity.h"
#include "coordinator/bake/keeper.h"
#include "coordinator/bake/meter.h"
#include "coordinator/bake/phrase.h"
#include "coordinator/bake/recheck.h"
#include "coordinator/bake/watcher.h"
#include "coordinator/pilot/pilot.h"
#include "coordinator/viewer/viewer.h"

struct driver {
    const struct bake_options *options;
    double deadline; /* by clock_seconds; 0: none */
    struct farm *farm;
    struct bake *bake; /* owned */
    struct keeper keeper;
    struct meter meter;
    struct recheck recheck;
    struct pilot pilot;      /* kept for the edits */
    struct viewer *viewer;   /* or NULL */
    struct watcher *watcher; /* or NULL */
};

static struct bake *bake_create(double start)
{
    struct bake *bake = allocate(1, sizeof *bake);
    bake->timing.start = start;
    return bake;
}

static void bake_destroy(struct bake *bake)
{
    bake_free(bake);
    free(bake);
}

static void nudge(void *farm)
{
    farm_nudge(farm);
}

static bool start_services(struct driver *driver, struct error *error)
{
    const struct bake_options *options = driver->options;
    if (options->watch)
        driver->watcher = watcher_start(options->job.path, nudge, driver->farm, error);
    if (options->watch && !driver->watcher)
        return false;
    if (options->serve)
        driver->viewer = viewer_start(options->serve, options->job.path, driver->farm, error);
    return !options->serve || driver->viewer;
}

static bool resume(struct driver *driver, struct error *error)
{
    log_line("resuming %s", driver->keeper.claim.path);
    return archive_resume(driver->keeper.claim.path, driver->bake, error);
}

static bool find_guide(struct driver *driver, struct bake *bake, struct error *error)
{
    if (keeper_holds(&driver->keeper, bake))
        return archive_read_guide(driver->keeper.claim.path, &bake->scene, error);
    bool found = pilot_guide(&driver->pilot, &bake->job, &bake->model, &bake->scene, error);
    if (!driver->watcher)
        pilot_free(&driver->pilot);
    return found;
}

/* Release 1.0.0 lit fronts alone. Its archive goes on that way, unless it lacks the light of this much of the scene. */
static const double most_missing_backs = 0.1;

static bool holds_fronts_alone(const struct keeper *keeper, struct identity identity)
{
    identity.sides = 0;
    return keeper->occupied && identity_equal(&keeper->identity, &identity);
}

/* A resumed bake keeps the archive's sides, as it keeps its atlas. */
static bool choose_sides(struct driver *driver, struct bake *bake, struct error *error)
{
    const struct keeper *keeper = &driver->keeper;
    if (keeper_holds(keeper, bake) ? !archive_read_sides(keeper->claim.path, &bake->sides, error)
                                   : !prepare_find_sides(bake, error))
        return false;
    if (holds_fronts_alone(keeper, bake->identity) && bake->sides.back_share < most_missing_backs)
        bake->identity.sides = bake->sides.run_count = 0;
    bool applied = prepare_apply_sides(bake, error);
    if (!driver->watcher)
        bake_drop_original(bake);
    return applied;
}

static void present(struct driver *driver)
{
    const struct bake *bake = driver->bake;
    viewer_show(driver->viewer, bake);
    log_line("tracing %s on %s, at %.3g a unit, with up to %s", phrase_many(bake->layout.texel_count, "texel").text,
             phrase_many(bake->layout.page_count, "page").text, bake->atlas.texels_per_unit,
             phrase_many(bake->job.samples, "sample").text);
}

struct laying {
    struct bake *bake;
    struct error error;
    bool laid;
};

static void *lay_out(void *context)
{
    struct laying *laying = context;
    laying->laid = prepare_layout(laying->bake, &laying->error);
    return NULL;
}

static bool load_workers(struct driver *driver, struct error *error)
{
    if (!find_guide(driver, driver->bake, error))
        return false;
    farm_load_scene(driver->farm, &driver->bake->scene);
    return true;
}

/* The pilot runs, and the workers build their trees, during the unwrap, which leaves most processors idle. */
static bool begin(struct driver *driver, struct error *error)
{
    struct laying laying = {.bake = driver->bake};
    struct aside unwrap = aside_begin(lay_out, &laying);
    bool loaded = load_workers(driver, error);
    aside_end(&unwrap);
    if (loaded && !laying.laid)
        *error = laying.error;
    recheck_note_unwrap(&driver->recheck, driver->bake);
    return loaded && laying.laid && prepare_texels(driver->bake, error);
}

/* Devices open during the import. */
static bool prepare(struct driver *driver, struct error *error)
{
    const struct bake_options *options = driver->options;
    struct bake *bake = driver->bake;
    if (!start_services(driver, error) || !prepare_job(bake, &options->job, error)
        || !keeper_open(&driver->keeper, options->archive, options->overwrite, error) || !prepare_scene(bake, error)
        || !choose_sides(driver, bake, error))
        return false;
    watcher_add(driver->watcher, bake, true);
    if (keeper_holds(&driver->keeper, bake) ? !load_workers(driver, error) || !resume(driver, error)
                                            : !begin(driver, error))
        return false;
    keeper_announce(&driver->keeper, bake);
    present(driver);
    return true;
}

static void report(void *context, const struct farm_status *status)
{
    struct driver *driver = context;
    meter_show(&driver->meter, status);
    viewer_report(driver->viewer, status);
}

static bool checkpoint(void *context, const struct progress *snapshot, struct error *error)
{
    struct driver *driver = context;
    recheck_end(&driver->recheck);
    return keeper_checkpoint(&driver->keeper, driver->bake, snapshot, error);
}

/* If the farm fails, what it has traced is saved. */
static bool trace(struct driver *driver, struct error *error)
{
    struct bake *bake = driver->bake;
    const struct farm_orders orders = {.deadline = driver->deadline,
                                       .checkpoint_seconds = driver->options->checkpoint_seconds,
                                       .steered = driver->viewer || driver->watcher,
                                       .interruption = watcher_flag(driver->watcher),
                                       .report = report,
                                       .checkpoint = checkpoint,
                                       .context = driver};
    viewer_set_stage(driver->viewer, STAGE_TRACING);
    driver->meter = meter_start();
    bake->timing.trace_start = bake->timing.trace_start ? bake->timing.trace_start : clock_seconds();
    bake->timing.trace_end = 0;
    bool traced = farm_run(driver->farm, bake, &orders, error);
    bake->timing.trace_end = clock_seconds();
    meter_stop(&driver->meter);
    recheck_end(&driver->recheck);

    struct error unsaved;
    if (!traced && keeper_is_behind(&driver->keeper, bake)
        && !keeper_checkpoint(&driver->keeper, bake, &bake->progress, &unsaved))
        log_line("error: %s", unsaved.message);
    return traced;
}

static bool finish(struct driver *driver, struct error *error)
{
    struct bake *bake = driver->bake;
    if (!driver->watcher)
        farm_retire(driver->farm);
    viewer_set_stage(driver->viewer, STAGE_FINISHING);
    if (!keeper_finish(&driver->keeper, bake, error))
        return false;
    viewer_set_stage(driver->viewer, bake->progress.complete ? STAGE_COMPLETE : STAGE_STOPPED);
    struct phrase time = phrase_duration(clock_seconds() - bake->timing.start);
    if (bake->progress.complete)
        log_line("baked %s in %s", driver->keeper.claim.path, time.text);
    else
        log_line("stopped after %s and saved %s; the same command resumes it", time.text, driver->keeper.claim.path);
    return true;
}

/* Does all of an edited job that may find a fault in it, and leaves the bake under way alone. */
static bool prepare_edit(struct driver *driver, struct bake *next, struct error *error)
{
    const struct bake *earlier = driver->bake;
    if (!prepare_job(next, &driver->options->job, error))
        return false;
    heir_borrow(next, earlier, watcher_vouches_for(driver->watcher, &earlier->document));
    return prepare_scene(next, error) && choose_sides(driver, next, error)
           && (heir_keeps_layout(next, earlier) || keeper_holds(&driver->keeper, next) || prepare_layout(next, error));
}

/* NULL for no edit, or for a faulty one. */
static struct bake *read_edit(struct driver *driver)
{
    if (!watcher_take_change(driver->watcher))
        return NULL;
    keeper_refresh(&driver->keeper);
    struct bake *next = bake_create(clock_seconds());
    struct error error = {0};
    bool sound = prepare_edit(driver, next, &error);
    watcher_add(driver->watcher, next, sound);
    viewer_set_fault(driver->viewer, sound ? "" : error.message);
    if (sound)
        return next;
    log_line("error: %s", error.message);
    log_line("the last good bake stays until that is mended");
    bake_destroy(next);
    return NULL;
}

/* The edited job's bake takes the place of the one under way, and as much from it as still holds. */
static bool take_edit(struct driver *driver, struct bake *next, struct error *error)
{
    struct bake *earlier = driver->bake;
    bool same = identity_equal(&next->identity, &earlier->identity);
    bool resumes = !same && keeper_holds(&driver->keeper, next);
    char *changes = identity_changes(&earlier->identity, earlier->job.tree, next);
    log_line("edited (changed: %s); %s", changes, same ? "going on" : "baking again");
    free(changes);
    viewer_set_stage(driver->viewer, STAGE_PREPARING);

    bool sound = same || (keeper_let_go(&driver->keeper, earlier, error) && find_guide(driver, next, error));
    viewer_show(driver->viewer, NULL);
    farm_unload(driver->farm);
    bool inherits = !resumes && heir_keeps_layout(next, earlier);
    heir_succeed(next, earlier, inherits);
    driver->bake = next;
    if (sound)
        farm_load_scene(driver->farm, &next->scene);
    if (sound && inherits)
        recheck_begin(&driver->recheck, next, earlier);
    else
        recheck_note_unwrap(&driver->recheck, next);
    bake_destroy(earlier);
    if (!sound || !(resumes ? resume(driver, error) : prepare_texels(next, error)))
        return false;
    present(driver);
    return true;
}

static bool must_stop(const struct driver *driver)
{
    return signals_received() || (driver->deadline && clock_seconds() >= driver->deadline);
}

static struct bake *await_edit(struct driver *driver)
{
    struct bake *next = NULL;
    if (driver->watcher && !must_stop(driver))
        log_line("watching for changes; Ctrl-C ends it");
    while (driver->watcher && !must_stop(driver) && !(next = read_edit(driver)))
        signals_wait(0.005);
    return next;
}

/* Without a watcher there are no edits, and this is one trace and one finish. */
static bool bake_all(struct driver *driver, struct error *error)
{
    while (trace(driver, error)) {
        struct bake *next = must_stop(driver) ? NULL : read_edit(driver);
        if (!next && (driver->bake->progress.complete || must_stop(driver))) {
            if (!finish(driver, error))
                return false;
            next = await_edit(driver);
            if (!next)
                return true;
        }
        if (next && !take_edit(driver, next, error))
            return false;
    }
    return false;
}

bool drive_bake(struct farm *farm, const struct bake_options *options, bool *complete, struct error *error)
{
    struct driver driver = {options, options->time_limit ? options->start + options->time_limit : 0, farm,
                            .bake = bake_create(options->start)};
    bool saved = prepare(&driver, error) && bake_all(&driver, error);
    *complete = driver.bake->progress.complete;
    recheck_end(&driver.recheck);
    keeper_close(&driver.keeper);
    pilot_free(&driver.pilot);
    watcher_stop(driver.watcher);
    viewer_stop(driver.viewer);
    farm_unload(farm);
    bake_destroy(driver.bake);
    return saved;
}
