/* Tests what a live viewer does to a farm: reading it, changing its view, stopping it and loading another scene. */
#include <glob.h>
#include <pthread.h>

#include "common/clock.h"
#include "coordinator/farm/farm.h"
#include "tests/bench/rig.h"
#include "tests/farm/rank_helpers.h"

enum { WEST, EAST, SIDES };

struct viewer {
    struct farm *farm;
    const struct rig *rig;
    struct job_view views[SIDES];
    uint32_t lit[SIDES];
    uint8_t *seen_lit; /* one a texel */
    bool east_waited, timed_out;
    atomic_bool done;
};

static void prepare(struct farm *farm, struct rig *rig, const char *keys)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "West", shape_moved(shape_floor(2, 0), (vec3){-20, 0, 0}), NO_MATERIAL);
    sketch_add(&sketch, "East", shape_moved(shape_floor(2, 0), (vec3){20, 0, 0}), NO_MATERIAL);
    struct job_source source = {.path = test_job(test_scene(&sketch, "floors.glb"), keys)};
    struct error error;
    REQUIRE(rig_prepare(rig, &source, &error));
    farm_load_scene(farm, &rig->scene, (struct forecast){0});
    farm_load_guide(farm, &(struct guide){0});
}

static bool run(struct farm *farm, const struct rig *rig, const struct farm_run_options *options)
{
    const struct pipeline *pipeline = rig->pipeline;
    const struct farm_work work = {
        pipeline->imported.job, pipeline->imported.model, &rig->scene,  &rig->layout, pipeline->survey,
        pipeline->progress,     pipeline->culling,        &(double){0}, NULL};
    return farm_run(farm, &work, options, &(struct error){0});
}

static void count_lit(void *context, size_t index)
{
    struct viewer *viewer = context;
    const struct rig *rig = viewer->rig;
    const struct tile *tile = &rig->layout.tiles[index];
    struct raster raster = {0};
    raster_tile(&raster, &rig->layout, index);
    for (uint32_t i = 0, texel = tile->first_texel; i < tile->texel_count; i++, texel++) {
        uint32_t triangle = raster.fragments[raster.texels[i].first_fragment].triangle & ~FRAGMENT_PARALLELOGRAM;
        bool lit = rig->pipeline->progress->texels.samples[texel] > 0;
        viewer->lit[rig->scene.triangles[triangle].surface] += lit && !viewer->seen_lit[texel];
        viewer->seen_lit[texel] = lit;
    }
    raster_free(&raster);
}

static void *look_west_then_east(void *context)
{
    enum { FLOOR_TEXELS = 32 * 32 };
    struct viewer *viewer = context;
    uint64_t mark = 0;
    double end = clock_seconds() + 60;
    for (int side = WEST; side < SIDES; side++) {
        viewer->east_waited = viewer->lit[EAST] == 0;
        farm_set_view(viewer->farm, &viewer->views[side]);
        while (viewer->lit[side] < FLOOR_TEXELS && !(viewer->timed_out = clock_seconds() > end)) {
            farm_visit_changes(viewer->farm, &mark, count_lit, viewer);
            sleep_seconds(0.01);
        }
    }
    viewer->done = true;
    farm_wake(viewer->farm);
    return NULL;
}

static void steer_an_endless_bake(struct farm *farm)
{
    struct rig rig = {0};
    prepare(farm, &rig, "samples: 16777216\nenvironment: {color: [1, 1, 1]}");
    struct viewer viewer = {farm, &rig, .seen_lit = allocate(rig.layout.texel_count, 1)};
    for (int side = WEST; side < SIDES; side++)
        viewer.views[side] = (struct job_view){{side ? 20 : -20, 5, 1}, {side ? 20 : -20}, 1, 1};
    farm_set_view(farm, &viewer.views[WEST]);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, look_west_then_east, &viewer) == 0);
    CHECK(run(farm, &rig, &(struct farm_run_options){.interruption = &viewer.done}));
    pthread_join(thread, NULL);
    CHECK(!rig.pipeline->progress->complete && !viewer.timed_out && viewer.east_waited);
    CHECK(!farm_visit_changes(farm, &(uint64_t){0}, count_lit, &viewer));
    farm_unload(farm);
    rig_dismantle(&rig);
    free(viewer.seen_lit);
}

static void note_status(void *context, const struct farm_status *status)
{
    *(double *)context = status->fraction;
}

static size_t count_threads(void)
{
    glob_t threads = {0};
    glob("/proc/self/task/*", 0, NULL, &threads);
    size_t count = threads.gl_pathc;
    globfree(&threads);
    return count;
}

/* Answers about the first scene are still on their way when this one begins. */
static void bake_a_brighter_sky(struct farm *farm)
{
    struct rig rig = {0};
    double fraction = 0;
    prepare(farm, &rig, "samples: 64\nenvironment: {color: [3, 3, 3]}");
    CHECK(run(farm, &rig, &(struct farm_run_options){.report = note_status, .context = &fraction}));
    CHECK(rig.pipeline->progress->complete && fraction == 1);
    float worst = 0;
    for (uint32_t texel = 0; texel < rig.layout.texel_count; texel++)
        worst = greater(worst, fabsf(sums_mean(&rig.pipeline->progress->texels, texel, TERM_BOUNCED).x - 3 * PI));
    CHECK_NEAR(worst, 0, 1e-3);
    size_t threads = count_threads();
    farm_retire(farm);
    farm_unload(farm);
    CHECK(count_threads() < threads);
    rig_dismantle(&rig);
}

TEST(farm, follows_a_viewer_and_takes_another_scene)
{
    if (!getenv("OMPI_COMM_WORLD_RANK")) {
        CHECK_STATUS(RUN_AS_RANKS("farm.follows_a_viewer", "--oversubscribe", "-n", "2"), 0);
        return;
    }
    struct error error;
    struct farm *farm = farm_join(&(struct farm_options){DEVICE_CPU, 1, 0}, &error);
    CHECK(farm);
    if (farm && farm_rank() == 0) {
        steer_an_endless_bake(farm);
        bake_a_brighter_sky(farm);
    } else if (farm) {
        farm_serve(farm);
    }
    farm_leave(farm, 1);
}
