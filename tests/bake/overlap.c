/* Tests a device that traces while the survey is under way, and while pages are finished. */
#include "common/clock.h"
#include "common/timeline.h"
#include "coordinator/archive/h5_file.h"
#include "coordinator/bake/checkpointer.h"
#include "coordinator/pipeline/pipeline.h"
#include "tests/bake/small_scene.h"
#include "tests/mocks/mocks.h"

/* The page has three rows of the survey's blocks. */
#define SLOWLY_SURVEYED(delay, job, archive)                                                                      \
    "env", WITH_MOCK("slow_survey"), delay, LIGHTFARM, "bake", job, "-o", archive, "--device", "opencl", "--set", \
        "texels_per_unit=80"

/* A bake that records a timeline waits for its survey. */
TEST(overlap, tracing_beside_the_survey_changes_no_bit)
{
    const char *job = small_job("samples: 256\nbounces: 0\ntarget_error: 0.05\ndenoise: filter");
    const char *beside = test_path("beside.h5"), *after = test_path("after.h5"), *timeline = test_path("timeline");
    CHECK_STATUS(RUN(SLOWLY_SURVEYED("SLOW_SURVEY_MICROSECONDS=4000", job, beside)), 0);
    CHECK_STATUS(RUN(SLOWLY_SURVEYED(test_text(TIMELINE_VARIABLE "=%s", timeline), job, after)), 0);
    CHECK(strstr((const char *)test_read(timeline).data, "overlap"));
    CHECK_SAME_DIGEST(info_of(beside), info_of(after));
    CHECK(same_irradiance(baked_open(beside), baked_open(after)));
}

TEST(overlap, a_light_cache_that_is_built_before_the_survey_ends_changes_no_bit)
{
    const char *job = small_job("samples: 512\ntarget_error: 0.2\nbounced: cached"), *beside = test_path("beside.h5"),
               *after = test_path("after.h5");
    CHECK_STATUS(RUN(SLOWLY_SURVEYED("SLOW_SURVEY_MICROSECONDS=4000", job, beside)), 0);
    CHECK_STATUS(RUN(SLOWLY_SURVEYED(test_text(TIMELINE_VARIABLE "=%s", test_path("timeline")), job, after)), 0);
    CHECK(strstr((const char *)test_read(test_path("timeline")).data, "overlap"));
    CHECK_SAME_DIGEST(info_of(beside), info_of(after));
}

static struct pipeline *resumed_pipeline(struct stage_cache *cache, const char *job, const char *archive)
{
    struct pipeline *pipeline = pipeline_create(cache, true);
    struct error error;
    REQUIRE(pipeline_read_job(pipeline, &(struct job_source){.path = job}, &error)
            && pipeline_import(pipeline, 0, &error));
    REQUIRE(pipeline_choose_sides(pipeline, &(struct resumable){archive, pipeline->identity}, &error)
            && pipeline_unwrap(pipeline, &error) && pipeline_prepare_texels(pipeline, &error));
    return pipeline;
}

static double stage_seconds(enum timed_stage stage)
{
    double seconds[TIMED_STAGE_COUNT];
    stage_clock_read(seconds);
    return seconds[stage];
}

/* The bake's own pages converge too soon after each other for a test, so this one hands them over itself. */
TEST(overlap, pages_that_are_finished_early_come_out_the_same)
{
    const char *job = small_job("samples: 17\nlightmap_size: 16\ndenoise: filter"), *archive = test_path("a.h5");
    CHECK_STATUS(BAKE(job, archive), 0);
    const struct lightmaps *wanted = &baked_open(archive)->bake.lightmaps;
    struct stage_cache cache = STAGE_CACHE_EMPTY;
    struct pipeline *pipeline = resumed_pipeline(&cache, job, archive);
    const struct layout *layout = &pipeline->unwrapped->layout;
    REQUIRE(layout->page_count >= 4);
    struct early_finish *early = pipeline_start_early_finish(pipeline);
    double filled = stage_seconds(TIMED_FILL);
    early_finish_offer(early, &pipeline->progress->texels, layout_texels_in_rows(layout, 2, 0, 0).first + 1);
    while (stage_seconds(TIMED_FILL) == filled)
        sleep_seconds(0.001);
    early_finish_stop(early);
    CHECK(pipeline->finished.pages.count == 1 || pipeline->finished.pages.count == 2);
    struct lightmaps found = {0};
    CHECK(pipeline_finish(pipeline, &found, &(struct error){0}) && found.page_count == wanted->page_count);
    for (size_t i = 0; i < found.page_count; i++)
        CHECK(memcmp((void *)found.pages[i].irradiance, (void *)wanted->pages[i].irradiance,
                     sizeof(vec3) * found.pages[i].width * found.pages[i].height)
              == 0);
    lightmaps_free(&found);
    pipeline_destroy(pipeline);
}

static bool same_samples_and_errors(const struct lightmaps *a, const struct lightmaps *b)
{
    bool same = a->page_count == b->page_count;
    for (size_t i = 0; same && i < a->page_count; i++) {
        const struct lightmap *one = &a->pages[i], *other = &b->pages[i];
        size_t area = (size_t)one->width * one->height;
        same = memcmp(one->samples, other->samples, area * sizeof *one->samples) == 0
               && memcmp((void *)one->error, (void *)other->error, area * sizeof *one->error) == 0
               && memcmp(one->states, other->states, area) == 0;
    }
    return same;
}

TEST(overlap, pages_that_are_written_early_reach_the_final_archive_and_no_checkpoint)
{
    const char *job = small_job("samples: 17\nlightmap_size: 16"), *plain = test_path("a.h5"),
               *early = test_path("b.h5");
    CHECK_STATUS(BAKE(job, plain), 0);
    const struct baked *wanted = baked_open(plain);
    const struct lightmaps *lightmaps = &wanted->bake.lightmaps;
    struct stage_cache cache = STAGE_CACHE_EMPTY;
    struct pipeline *pipeline = resumed_pipeline(&cache, job, plain);
    struct error error;
    REQUIRE(lightmaps->page_count >= 4 && pipeline_train_guides(pipeline, &(struct pilot){0}, &error));
    struct archive_contents contents = pipeline_contents(pipeline);
    contents.timing = &(struct timing){0};

    struct checkpointer checkpointer = {0};
    REQUIRE(checkpointer_open(&checkpointer, early, false, false, &error));
    struct page_listener listener = checkpointer_page_listener(&checkpointer);
    checkpointer_write_ahead(&checkpointer, &contents);
    listener.pages_are_done(listener.context, &pipeline->progress->texels, lightmaps->pages, 1);
    CHECK(checkpointer_save(&checkpointer, &contents, pipeline->progress, &error) && checkpointer.final_writer);
    struct h5_file *checkpoint = h5_open(early, &error);
    CHECK(h5_has(checkpoint, "texels") && !h5_has(checkpoint, "lightmaps"));
    CHECK(h5_close(checkpoint));
    listener.pages_are_done(listener.context, &pipeline->progress->texels, lightmaps->pages, 3);
    struct final_save save;
    CHECK(checkpointer_begin_final_save(&checkpointer, &contents, pipeline->progress, &save, &error)
          && checkpointer_end_final_save(&save, lightmaps, &error) && !checkpointer.final_writer);
    checkpointer_close(&checkpointer);
    pipeline_destroy(pipeline);

    const struct baked *found = baked_open(early);
    CHECK(same_irradiance(found, wanted) && same_samples_and_errors(&found->bake.lightmaps, lightmaps));
    pipeline = resumed_pipeline(&cache, job, early);
    char digest[DIGEST_SIZE];
    sums_digest(pipeline->progress, 1, digest);
    CHECK(strcmp(digest, info_digest(info_of(plain))) == 0 && !litter_is_left());
    pipeline_destroy(pipeline);
}

/* Such a stop ends the process without joining its threads, which ThreadSanitizer must not take for a leak. */
TEST(overlap, a_stop_does_not_wait_for_the_survey)
{
    const char *job = small_job(ENDLESS), *archive = test_path("a.h5");
    const char *options = getenv("TSAN_OPTIONS");
    struct command *bake = START("env", test_text("TSAN_OPTIONS=%s:report_thread_leaks=0", options ? options : ""),
                                 SLOWLY_SURVEYED("SLOW_SURVEY_MICROSECONDS=900000", job, archive));
    command_await_text(bake, "tracing");
    command_signal(bake, SIGINT);
    CHECK_STATUS(command_wait(bake), STOPPED);
    CHECK_SAYS(bake, "stopped before the scene was prepared");
    CHECK(!test_exists(archive) && !litter_is_left());
}

/* Each disk is too small, so the writes fail at another point: ahead of the tracing, among the pages, or at the end. */
TEST(slow_resume, a_disk_that_fills_while_a_device_traces_is_named_and_left_clean)
{
    const char *job =
        test_job(small_scene("yard.glb", 10), "samples: 128\nbounces: 0\ntexels_per_unit: 64\nlightmap_size: 64");
    const char *script = "mkdir -p \"$2\" && mount -t tmpfs -o size=$3 none \"$2\" && cd \"$2\" || exit 9; "
                         "\"$0\" bake \"$1\" --device opencl -o b.h5; status=$?; ls -A; "
                         "[ ! -e b.h5 ] || \"$0\" info --verify b.h5 >&2 || exit 8; exit $status";
    const char *whole = test_path("a.h5");
    CHECK_STATUS(RUN(LIGHTFARM, "bake", job, "-o", whole, "--device", "opencl"), 0);
    for (size_t fifths = 1; fifths < 5; fifths++) {
        const struct command *bake = RUN("unshare", "--map-root-user", "--mount", "sh", "-c", script, LIGHTFARM, job,
                                         test_path("disk"), test_text("%zu", test_read(whole).size * fifths / 5));
        CHECK_STATUS(bake, 1);
        CHECK_SAYS(bake, "b.h5: cannot be written: No space left");
        CHECK(!*bake->out || strcmp(bake->out, "b.h5\n") == 0);
    }
}
