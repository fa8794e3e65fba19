/* Tests which changes to a job make it another bake, and what happens to the old archive. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "coordinator/pipeline/pipeline.h"
#include "tests/bake/small_scene.h"

/* What differs between the job and the job with one key set. */
static const char *changes_from(const char *job, const char *override)
{
    struct stage_cache cache = STAGE_CACHE_EMPTY;
    struct pipeline *before = pipeline_create(&cache, true), *after = pipeline_create(&cache, true);
    struct error error = {0};
    for (size_t i = 0; i < 2; i++)
        CHECK_THAT(pipeline_read_job(i ? after : before, &(struct job_source){job, &override, i}, &error)
                       && pipeline_import(i ? after : before, 0, &error),
                   "%s", error.message);
    REQUIRE(!error.fault);
    char *changes =
        identity_changes(&before->identity, before->imported.job->tree, &after->identity, after->imported.job->tree);
    CHECK(identity_equal(&before->identity, &after->identity) == (strstr(changes, "nothing") != NULL));
    pipeline_destroy(before);
    pipeline_destroy(after);
    return test_keep(changes, free);
}

TEST(changes, each_key_changes_its_own_part)
{
    static const char *const cases[][2] = {
        {"samples=7", "nothing"},
        {"target_error=0.5", "nothing"},
        {"denoise=filter", "nothing"},
        {"occluder_cache=true", "nothing"},
        {"views=[{position: [0, 3, 3], target: [0, 0, 0]}]", "nothing"},
        {"objects=[{match: Crate, priority: 2}]", "nothing; job keys: objects"},
        {"bounces=16", "nothing; job keys: bounces"},
        {"bounces=3", "settings; job keys: bounces"},
        {"seed=2", "settings; job keys: seed"},
        {"russian_roulette=false", "settings; job keys: russian_roulette"},
        {"shadows=semi-soft", "settings; job keys: shadows"},
        {"shadow_samples=4", "settings; job keys: shadow_samples"},
        {"layers=[directional]", "settings; job keys: layers"},
        {"texels_per_unit=9", "layout; job keys: texels_per_unit"},
        {"lightmap_size=64", "layout; job keys: lightmap_size"},
        {"padding=4", "layout; job keys: padding"},
        {"uvs=generate", "layout; job keys: uvs"},
        {"objects=[{match: Crate, texel_scale: 2}]", "layout; job keys: objects"},
        {"objects=[{match: Crate, cast: false}]", "geometry; job keys: objects"},
        {"materials=[{match: Grey, albedo: [0.1, 0.1, 0.1]}]", "materials; job keys: materials"},
        {"lights=[{type: sun, intensity: 1, direction: [0, -1, 0]}]", "lights; job keys: lights"},
        {"environment.color=[1, 0, 0]", "environment; job keys: environment"},
        {"probes.spacing=1", "probes; job keys: probes"},
    };
    const char *job = small_job("");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *changes = changes_from(job, cases[i][0]);
        CHECK_THAT(strcmp(changes, cases[i][1]) == 0, "%s changes %s", cases[i][0], changes);
    }
}

TEST(changes, moved_files_are_the_same_bake)
{
    const char *archive = test_path("a.h5");
    CHECK_STATUS(BAKE(small_job("samples: 4"), archive), 0);
    REQUIRE(rename(test_path("yard.glb"), test_path("court.glb")) == 0);
    CHECK_SAYS(BAKE(test_job("court.glb", "texels_per_unit: 8\nsamples: 4"), archive), "resuming");
}

TEST(changes, no_earlier_bake_is_ever_overwritten)
{
    const char *job = small_job("samples: 16"), *archive = test_path("a.h5");
    CHECK_STATUS(BAKE(job, archive), 0);
    struct bytes first = test_read(archive);
    float dim = baked_grey(baked_open(archive), (vec3){0, 0, 0.5f}, UP);

    small_scene("yard.glb", 20);
    const struct command *brighter = BAKE(job, archive);
    CHECK_STATUS(brighter, 0);
    CHECK_SAYS(brighter, "changed: lights)");
    CHECK_SAYS(brighter, "a.previous.h5");
    CHECK_NEAR(baked_grey(baked_open(archive), (vec3){0, 0, 0.5f}, UP) / dim, 2, 1e-3);
    struct bytes second = test_read(archive);

    CHECK_SAYS(BAKE(job, archive, "--set", "bounces=1"), "changed: settings; job keys: bounces");
    CHECK(file_holds(test_path("a.previous.h5"), first) && file_holds(test_path("a.previous.2.h5"), second));

    CHECK_STATUS(BAKE(job, archive, "--overwrite"), 0);
    CHECK(!test_exists(test_path("a.previous.3.h5")));
    CHECK_SAME_DIGEST(info_of(archive), info_of(test_path("a.previous.2.h5")));
}

TEST(changes, a_job_that_fails_moves_nothing)
{
    const char *job = small_job("samples: 4"), *archive = test_path("a.h5");
    CHECK_STATUS(BAKE(job, archive), 0);
    struct bytes before = test_read(archive);
    CHECK_STATUS(BAKE(job, archive, "--set", "scene=nowhere.glb", "--overwrite"), 2);
    CHECK_STATUS(BAKE(job, archive, "--set", "texels_per_unit=100000"), 2);
    const struct command *no_device =
        RUN("env", test_text("OCL_ICD_VENDORS=%s", test_path("none")), "CUDA_VISIBLE_DEVICES=", LIGHTFARM,
            BAKE_WORDS(job, archive, "--set", "seed=2", "--device", "gpu"));
    CHECK(no_device->status == 1 || no_device->status == 2);
    CHECK(file_holds(archive, before) && !test_exists(test_path("a.previous.h5")) && !litter_is_left());
}

TEST(changes, a_second_bake_of_one_archive_is_refused)
{
    const char *job = small_job(ENDLESS), *archive = test_path("a.h5"), *link = test_path("link.h5");
    struct command *first = START(LIGHTFARM, BAKE_WORDS(job, archive, "--checkpoint-every", "0.05s", "--threads", "1"));
    command_await_file(first, archive);
    REQUIRE(symlink(archive, link) == 0);
    for (const char *const *path = WORDS(archive, link); *path; path++) {
        const struct command *second = BAKE(job, *path, "--set", "samples=1");
        CHECK_STATUS(second, 2);
        CHECK_SAYS(second, "another bake");
    }
    CHECK_STATUS(RUN(LIGHTFARM, "export", archive, "-o", test_path("out")), 0);
    command_signal(first, SIGINT);
    CHECK_STATUS(command_wait(first), STOPPED);

    struct stat status;
    CHECK_STATUS(BAKE(job, link, "--set", "samples=1"), 0);
    CHECK(lstat(link, &status) == 0 && S_ISLNK(status.st_mode));
}

TEST(changes, only_its_own_stale_temporary_files_are_removed)
{
    const char *stale = test_write("a.h5.123.part", ""), *lock = test_write("a.h5.lock", "");
    const char *others[] = {test_write("b.h5.123.part", ""), test_write("a.h5.notes.part", "")};
    CHECK_STATUS(BAKE(small_job("samples: 1"), test_path("a.h5")), 0);
    CHECK(!test_exists(stale) && !test_exists(lock) && test_exists(others[0]) && test_exists(others[1]));
}

TEST(changes, a_file_that_appears_during_a_bake_is_set_aside)
{
    const char *job = small_job(ENDLESS), *archive = test_path("a.h5");
    struct command *bake = START(LIGHTFARM, BAKE_WORDS(job, archive, "--overwrite", "--threads", "1"));
    command_await_text(bake, "tracing");
    struct bytes newcomer = test_read(test_write("a.h5", "a colleague's file"));
    command_signal(bake, SIGINT);
    CHECK_STATUS(command_wait(bake), STOPPED);
    CHECK_SAYS(bake, "a.previous.h5");
    CHECK(file_holds(test_path("a.previous.h5"), newcomer) && info_number(info_of(archive), "texels") > 0);

    bake = START(LIGHTFARM, BAKE_WORDS(job, archive, "--threads", "1"));
    command_await_text(bake, "tracing");
    newcomer = test_read(test_write("a.h5", "and one in place of the archive that is being resumed"));
    command_signal(bake, SIGINT);
    CHECK_STATUS(command_wait(bake), STOPPED);
    CHECK(file_holds(test_path("a.previous.2.h5"), newcomer) && info_number(info_of(archive), "texels") > 0);
    CHECK(!test_exists(test_path("a.previous.3.h5")));
}
