/* Which results an edit finds in the stage cache. */
#include "coordinator/pipeline/pipeline.h"
#include "tests/bake/small_scene.h"

static void release_pipeline(void *pipeline)
{
    pipeline_destroy(pipeline);
}

static struct pipeline *prepare(struct stage_cache *cache, const char *job, const char *override, uint64_t version)
{
    struct pipeline *pipeline = pipeline_create(cache, true);
    struct error error = {0};
    CHECK_THAT(pipeline_read_job(pipeline, &(struct job_source){job, &override, override != NULL}, &error)
                   && pipeline_import(pipeline, version, &error) && pipeline_choose_sides(pipeline, NULL, &error)
                   && pipeline_unwrap(pipeline, &error) && pipeline_prepare_texels(pipeline, &error),
               "%s", error.message);
    REQUIRE(!error.fault);
    return pipeline;
}

static const char *shared_results(const struct pipeline *a, const struct pipeline *b)
{
    return test_text("%s%s%s%s%s", a->imported.document == b->imported.document ? "document " : "",
                     a->imported.scene->triangles == b->imported.scene->triangles ? "surfaces " : "",
                     a->unwrapped == b->unwrapped ? "atlas " : "", a->survey == b->survey ? "survey " : "",
                     a->progress == b->progress ? "sums" : "");
}

TEST(pipeline, an_edit_shares_the_results_whose_inputs_it_leaves_alone)
{
    static const char *const cases[][2] = {
        {"samples=7", "document surfaces atlas survey sums"},
        {"objects=[{match: Crate, priority: 2}]", "document atlas survey sums"},
        {"environment.color=[1, 0, 0]", "document surfaces atlas survey "},
        {"materials=[{match: Grey, albedo: [0.1, 0.1, 0.1]}]", "document atlas survey "},
        {"probes.spacing=1", "document surfaces atlas "},
        {"materials=[{match: Grey, alpha: 0.5}]", "document "},
        {"objects=[{match: Crate, cast: false}]", "document "},
        {"texels_per_unit=9", "document "},
    };
    static struct stage_cache cache;
    cache = STAGE_CACHE_EMPTY;
    const char *job = small_job("");
    const struct pipeline *first = test_keep(prepare(&cache, job, NULL, 0), release_pipeline);
    for (size_t i = 0; i <= COUNT_OF(cases); i++) {
        bool saved_again = i == COUNT_OF(cases);
        struct pipeline *edited = prepare(&cache, job, saved_again ? NULL : cases[i][0], saved_again);
        const char *shared = shared_results(first, edited);
        CHECK_THAT(strcmp(shared, saved_again ? "atlas survey sums" : cases[i][1]) == 0, "edit %zu shares %s", i,
                   shared);
        pipeline_destroy(edited);
    }
}

static const char *save_hut(const char *name, vec3 lamp)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, name, shape_box(splat(-1), splat(1)), NO_MATERIAL);
    sketch_light(&sketch, (struct sketch_light){"point", 1, .position = lamp});
    return test_scene(&sketch, "hut.glb");
}

/* A lamp that moves into a solid may change which faces are hidden. The new name makes the first look-up of the atlas
 * miss. */
TEST(pipeline, a_survey_is_not_shared_between_atlases_for_other_lights)
{
    static struct stage_cache cache = STAGE_CACHE_EMPTY;
    const char *job = test_job(save_hut("hut", (vec3){0, 3, 0}), "texels_per_unit: 2");
    const struct pipeline *first = test_keep(prepare(&cache, job, NULL, 0), release_pipeline);
    save_hut("shed", splat(0));
    const struct pipeline *edited = test_keep(prepare(&cache, job, NULL, 1), release_pipeline);
    CHECK(!strstr(shared_results(first, edited), "survey"));
}

static int runs, releases;

static bool count_run(void *inputs, void *result, struct warnings *warnings, struct error *error)
{
    *(int *)result = ++runs;
    warn(warnings, "run %d", runs);
    return !inputs || fail(error, "refused");
}

static void count_release(void *result)
{
    (void)result;
    releases++;
}

TEST(pipeline, a_result_lasts_while_it_is_held_and_repeats_its_warnings)
{
    static const struct stage stage = {sizeof(int), count_run, count_release, UNTIMED};
    struct stage_cache cache = STAGE_CACHE_EMPTY;
    struct stage_references first = {.cache = &cache}, second = {.cache = &cache};
    struct warnings of_first = {.quiet = true}, of_second = {.quiet = true};
    struct error error;
    CHECK(!stage_get(&first, &stage, 5, &error, &of_first, &error) && releases == 1 && !stage_find(&cache, &stage, 5));
    const int *result = stage_get(&first, &stage, 5, NULL, &of_first, &error);
    CHECK(stage_get(&second, &stage, 5, NULL, &of_second, &error) == result && runs == 2);
    CHECK(of_first.count == 2 && of_second.count == 1 && strcmp(of_second.texts[0], "run 2") == 0);
    stage_release_all(&first);
    CHECK(releases == 1 && stage_find(&cache, &stage, 5) == result);
    stage_release_all(&second);
    CHECK(releases == 2 && !stage_newest(&cache, &stage));
    warnings_free(&of_first);
    warnings_free(&of_second);
}
