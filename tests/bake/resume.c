/* Tests checkpoints: however a bake is stopped, the same command finishes it with the bits of an uninterrupted one. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "tests/archive/tamper.h"
#include "tests/mocks/mocks.h"
#include "tests/transport/known.h"

#define OFTEN "--checkpoint-every", "0.01s"

TEST(resume, a_complete_bake_traces_nothing_more)
{
    const char *job = small_job("samples: 32"), *archive = test_path("a.h5");
    CHECK_STATUS(BAKE(job, archive), 0);
    json_t *first = info_of(archive);
    const struct command *again = BAKE(job, archive);
    CHECK_STATUS(again, 0);
    CHECK_SAYS(again, "resuming");
    CHECK(!strstr(again->err, "HDF5"));
    json_t *second = info_of(archive);
    CHECK_SAME_DIGEST(second, first);
    CHECK(latest_paths(first) == 32 * info_number(first, "texels") && latest_paths(second) == 0);
    CHECK(info_number(second, "paths") == info_number(first, "paths"));
    CHECK(!litter_is_left());
}

static bool keeps_lightmaps(const struct command *bake)
{
    CHECK_STATUS(bake, 0);
    return strstr(bake->err, "keeps its lightmaps");
}

TEST(resume, finished_lightmaps_are_kept_only_for_the_same_job_and_build)
{
    const char *job = small_job("samples: 16\ndenoise: auto"), *archive = test_path("a.h5");
    const struct baked *first = bake_job(job, "cpu");
    CHECK(!keeps_lightmaps(BAKE(job, archive, "--set", "denoise=off")));
    CHECK(!keeps_lightmaps(BAKE(job, archive)));
    CHECK(keeps_lightmaps(BAKE(job, archive)) && keeps_lightmaps(BAKE(job, archive, "--update")));
    CHECK(same_irradiance(baked_open(archive), first));
    CHECK_STATUS(RUN(LIGHTFARM, "info", archive, "--verify"), 0);

    tamper_set_text(archive, "build", "another");
    CHECK(!keeps_lightmaps(BAKE(job, archive)));
    tamper_drop_lightmaps(archive);
    CHECK(!keeps_lightmaps(BAKE(job, archive)));
    CHECK(same_irradiance(baked_open(archive), first) && !litter_is_left());
}

/* A name does not change the light, but an export must have the new one. */
TEST(resume, a_renamed_object_is_saved)
{
    for (int i = 0; i < 3; i++) {
        struct sketch sketch = open_floor(2);
        add_black(&sketch, i ? "Stool" : "Chair", shape_box(splat(0), splat(0.4f)));
        const char *job = test_job(test_scene(&sketch, "named.glb"), "texels_per_unit: 4\nsamples: 1\n" NOON);
        REQUIRE(rename(job, test_path("named.yaml")) == 0);
        CHECK(keeps_lightmaps(BAKE(test_path("named.yaml"), test_path("a.h5"))) == (i == 2));
    }
}

TEST(resume, the_archive_keeps_its_mode)
{
    static const mode_t modes[] = {0600, 0664, 0440};
    const char *job = small_job(""), *archive = test_path("a.h5");
    CHECK_STATUS(BAKE(job, archive, "--set", "samples=1"), 0);
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        struct stat status;
        REQUIRE(chmod(archive, modes[i]) == 0);
        CHECK_STATUS(BAKE(job, archive, "--set", test_text("samples=%zu", 2 + i)), 0);
        CHECK(stat(archive, &status) == 0 && (status.st_mode & ACCESSPERMS) == modes[i]);
    }
    CHECK(!test_exists(test_path("a.previous.h5")));
}

#define WITH_FATAL_FINISHING      \
    WITH_MOCK("fatal_finishing"), \
        test_text("SCRATCH_FREE=%s", RUN("sh", "-c", "nm -S \"$0\" | grep ' scratch_free$'", LIGHTFARM)->out)

TEST(resume, a_kill_while_finishing_loses_no_path)
{
    const char *job = small_job("samples: 32\ndenoise: auto"), *archive = test_path("a.h5");
    CHECK_STATUS(RUN("env", WITH_FATAL_FINISHING, LIGHTFARM, BAKE_WORDS(job, archive)), 128 + SIGKILL);
    CHECK(info_number(info_of(archive), "complete"));
    CHECK_STATUS(BAKE(job, archive), 0);
    CHECK(latest_paths(info_of(archive)) == 0);
    CHECK_SAME_DIGEST(info_of(archive), undisturbed_info(job));
}

/* Its archive is large for its run time, so with memory to spare, finishing would not wait for the checkpoint. */
TEST(slow_resume, a_quick_bake_that_is_short_of_memory_saves_before_finishing)
{
    const char *job = small_job("samples: 1\nbounces: 0\nlayers: [directional]\ndenoise: auto"),
               *archive = test_path("a.h5");
    CHECK_STATUS(RUN("prlimit", "--data=3000000000", "env", WITH_FATAL_FINISHING, LIGHTFARM,
                     BAKE_WORDS(job, archive, "--set", "texels_per_unit=600", "--threads", "2")),
                 128 + SIGKILL);
    CHECK(info_number(info_of(archive), "complete"));
}

TEST(slow_resume, a_quick_bake_saves_its_sums_while_finishing_takes_long)
{
    const char *job = small_job("samples: 1\nbounces: 0\nlayers: [directional]\ndenoise: auto"),
               *archive = test_path("a.h5");
    CHECK_STATUS(RUN("env", WITH_FATAL_FINISHING, test_text("FATAL_FINISHING_AWAITS=%s", archive), LIGHTFARM,
                     BAKE_WORDS(job, archive, "--set", "texels_per_unit=300")),
                 128 + SIGKILL);
    CHECK_STATUS(RUN(LIGHTFARM, "info", archive, "--verify"), 0);
    CHECK(info_number(info_of(archive), "complete"));
}

TEST(resume, a_save_is_begun_during_tracing_and_again_if_its_file_is_removed)
{
    const char *job = small_job(ENDLESS), *archive = test_path("a.h5");
    struct command *bake = START(LIGHTFARM, BAKE_WORDS(job, archive, "--threads", "1"));
    const char *begun = test_text("%s.%d.part", archive, bake->pid);
    command_await_file(bake, begun);
    REQUIRE(!test_exists(archive) && unlink(begun) == 0);
    command_signal(bake, SIGINT);
    CHECK_STATUS(command_wait(bake), STOPPED);
    CHECK_STATUS(RUN(LIGHTFARM, "info", archive, "--verify"), 0);
    CHECK(!litter_is_left());
}

TEST(resume, raised_samples_end_as_if_asked_for_at_first)
{
    const char *keys = "probes: {positions: [[0, 0.5, 0]]}\nlayers: [directional, occlusion]\n";
    const char *job = small_job(keys), *archive = test_path("a.h5");
    static const unsigned counts[] = {1, 5, 16, 17, 100, 128, 200};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        CHECK_STATUS(BAKE(job, archive, "--set", test_text("samples=%u", counts[i])), 0);
        json_t *raised = info_of(archive);
        CHECK_SAME_DIGEST(raised, undisturbed_info(small_job(test_text("%ssamples: %u", keys, counts[i]))));
        CHECK(info_number(raised, "least_samples") == counts[i] && info_number(raised, "most_samples") == counts[i]);
    }
    CHECK(!test_exists(test_path("a.previous.h5")));
}

TEST(resume, a_tighter_target_goes_on_from_a_looser)
{
    const char *job = small_job("samples: 1024\ntarget_error: 0.02"), *archive = test_path("a.h5");
    CHECK_STATUS(BAKE(job, archive, "--set", "target_error=0.2"), 0);
    double loose_paths = info_number(info_of(archive), "paths");
    CHECK_STATUS(BAKE(job, archive), 0);
    json_t *tight = info_of(archive);
    CHECK_SAME_DIGEST(tight, undisturbed_info(job));
    CHECK(latest_paths(tight) > 0 && latest_paths(tight) == info_number(tight, "paths") - loose_paths);
}

TEST(resume, asking_for_less_keeps_what_is_there)
{
    const char *job = small_job("samples: 100"), *archive = test_path("a.h5");
    CHECK_STATUS(BAKE(job, archive), 0);
    json_t *more = info_of(archive);
    CHECK_STATUS(BAKE(job, archive, "--set", "samples=20"), 0);
    json_t *less = info_of(archive);
    CHECK_SAME_DIGEST(less, more);
    CHECK(info_number(less, "complete"));
}

TEST(resume, warnings_of_the_unwrap_outlive_it_and_mended_ones_do_not)
{
    struct sketch sketch = sketch_create();
    struct shape shelves = shape_joined(shape_floor(1, 0), shape_floor(1, 1));
    sketch_add(&sketch, "Shelves", shape_with(shelves, SHAPE_UVS | SHAPE_LIGHTMAP_UVS), NO_MATERIAL);
    const char *scene = test_scene(&sketch, "shelves.glb"), *archive = test_path("a.h5");
    CHECK_STATUS(BAKE(test_job(scene, "samples: 1\nobjects: [{match: Nobody, priority: 1}]"), archive), 0);
    CHECK(info_warns(info_of(archive), "Shelves") && info_warns(info_of(archive), "Nobody"));
    CHECK_SAYS(BAKE(test_job(scene, "samples: 2"), archive), "resuming");
    CHECK(info_warns(info_of(archive), "Shelves") && !info_warns(info_of(archive), "Nobody"));
}

TEST(resume, each_stop_signal_saves_and_finishes)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
    const char *job = small_job(ENDLESS);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        const char *archive = test_path(test_text("%zu.h5", i));
        struct command *bake = START(LIGHTFARM, BAKE_WORDS(job, archive, OFTEN));
        command_await_file(bake, archive);
        command_signal(bake, signals[i]);
        CHECK_STATUS(command_wait(bake), STOPPED);
        json_t *info = info_of(archive);
        CHECK(!info_number(info, "complete") && info_number(info, "paths") > 0);
        CHECK(json_is_string(json_object_get(info, "denoiser")));
    }
    CHECK(!litter_is_left());
}

TEST(resume, a_time_limit_that_ends_before_tracing_still_saves)
{
    const char *job = small_job("samples: 32"), *archive = test_path("a.h5");
    CHECK_STATUS(BAKE(job, archive, "--time-limit", "0.000001s"), STOPPED);
    CHECK(info_number(info_of(archive), "paths") == 0);
    CHECK_SAYS(RUN(LIGHTFARM, "export", archive, "-o", test_path("out")), "stopped early");
    CHECK_STATUS(BAKE(job, archive), 0);
    CHECK_SAME_DIGEST(info_of(archive), undisturbed_info(job));
}

TEST(resume, the_seconds_lie_within_the_run)
{
    const char *job = small_job(ENDLESS), *archive = test_path("a.h5");
    double start = clock_seconds(), sum = 0;
    CHECK_STATUS(BAKE(job, archive, "--time-limit", "0.3s"), STOPPED);
    double whole = clock_seconds() - start;
    const json_t *seconds = json_object_get(info_of(archive), "seconds");
    for (const char *const *stage = WORDS("prepare", "trace", "finish"); *stage; stage++) {
        CHECK(info_number(seconds, *stage) > 0);
        sum += info_number(seconds, *stage);
    }
    CHECK(sum >= 0.3 && sum <= whole);
    const json_t *stages = json_object_get(info_of(archive), "stage_seconds");
    for (const char *const *stage = WORDS("import", "charts", "pack", "survey", "denoise", "save"); *stage; stage++)
        CHECK(info_number(stages, *stage) > 0 && info_number(stages, *stage) < whole);
}

/* Every other kill is counted from the first checkpoint, so that some must leave work to go on from. */
static void kill_and_resume(unsigned kills)
{
    const char *job = small_job("samples: 2000\ntarget_error: 0.004\nenvironment: {color: [1, 1, 1]}");
    const char *archive = test_path("a.h5");
    double start = clock_seconds();
    json_t *whole = undisturbed_info(job);
    double seconds = clock_seconds() - start;
    unsigned short random[3] = {1, 2, 3};
    unsigned partial = 0;
    for (unsigned kill = 0; kill < kills; kill++) {
        unlink(archive);
        struct command *bake = START(LIGHTFARM, BAKE_WORDS(job, archive, OFTEN));
        if (kill % 2)
            command_await_file(bake, archive);
        sleep_seconds(erand48(random) * seconds * (kill % 2 ? (double)(kill - 1) / kills : 1));
        if (command_running(bake))
            command_signal(bake, SIGKILL);
        command_wait(bake);
        double saved = test_exists(archive) ? info_number(info_of(archive), "paths") : 0;
        partial += saved > 0 && saved < info_number(whole, "paths");

        CHECK_STATUS(BAKE(job, archive), 0);
        json_t *resumed = info_of(archive);
        CHECK_SAME_DIGEST(resumed, whole);
        CHECK(latest_paths(resumed) == info_number(whole, "paths") - saved && !litter_is_left());
    }
    CHECK_THAT(partial > 0, "none of %u kills left part of the work", kills);
}

TEST(resume, kills_at_random_moments)
{
    kill_and_resume(4);
}

TEST(slow_resume, fifty_kills_at_random_moments)
{
    kill_and_resume(50);
}

TEST(resume, on_any_number_of_ranks)
{
    const char *job = small_job("samples: 300\ntarget_error: 0.02\ndenoise: filter"), *archive = test_path("a.h5");
    CHECK_STATUS(RUN(MPIRUN("2"), BAKE_WORDS(job, archive, "--set", "samples=40")), 0);
    CHECK_STATUS(RUN(MPIRUN("3"), BAKE_WORDS(job, archive)), 0);
    const struct baked *shared = baked_open(archive), *alone = bake_job(job, "cpu");
    CHECK_SAME_DIGEST(shared->info, alone->info);
    CHECK(same_irradiance(shared, alone));
}

/* Files may grow only so far, so that the write fails at each of its stages in turn. */
TEST(resume, a_write_that_fails_leaves_the_archive_whole)
{
    const char *job = small_job("samples: 32"), *archive = test_path("a.h5");
    CHECK_STATUS(BAKE(job, archive, "--set", "samples=16"), 0);
    struct bytes before = test_read(archive);
    for (size_t room = 1000; room < before.size - 100; room += (before.size - 1200) / 9) {
        const struct command *bake =
            RUN("prlimit", test_text("--fsize=%zu", room), LIGHTFARM, BAKE_WORDS(job, archive, "--set", "seed=2"));
        CHECK_STATUS(bake, 1);
        CHECK_SAYS(bake, "a.h5: cannot be written: File too large");
        CHECK(!strstr(bake->err, "HDF5"));
        if (test_exists(test_path("a.previous.h5"))) { /* There was room for the sums, but not for the lightmaps. */
            CHECK_STATUS(RUN(LIGHTFARM, "info", archive, "--verify"), 0);
            CHECK(info_number(info_of(archive), "complete"));
            REQUIRE(rename(test_path("a.previous.h5"), archive) == 0);
        }
        CHECK(file_holds(archive, before) && !litter_is_left());
    }
    CHECK_STATUS(BAKE(job, archive), 0);
    CHECK_SAME_DIGEST(info_of(archive), undisturbed_info(job));
}

/* Uses a real file system, with room for the archive and half of its successor. It needs the right to make a mount
 * namespace. */
TEST(slow_resume, a_full_disk_leaves_the_archive_whole)
{
    const char *job = small_job("samples: 32"), *archive = test_path("a.h5");
    CHECK_STATUS(BAKE(job, archive, "--set", "samples=16"), 0);
    struct bytes before = test_read(archive);
    const char *script =
        "mkdir \"$3\" && mount -t tmpfs -o size=$4 none \"$3\" && cd \"$3\" && mv \"$2\" b.h5 || exit 9; "
        "\"$0\" bake \"$1\" --device cpu -o b.h5; status=$?; ls -A; mv b.h5 \"$2\"; exit $status";
    const struct command *bake = RUN("unshare", "--map-root-user", "--mount", "sh", "-c", script, LIGHTFARM, job,
                                     archive, test_path("disk"), test_text("%zu", before.size * 3 / 2));
    CHECK_STATUS(bake, 1);
    CHECK_SAYS(bake, "b.h5: cannot be written: No space left");
    CHECK(strcmp(bake->out, "b.h5\n") == 0 && file_holds(archive, before));
}

TEST(resume, a_long_stage_before_tracing_is_named_and_does_not_hold_up_a_stop)
{
    const char *job = small_job("samples: 16"), *archive = test_path("a.h5");
    struct command *bake = START("env", WITH_MOCK("stalled_rays"), LIGHTFARM, BAKE_WORDS(job, archive));
    command_await_text(bake, "a ray is stalled");
    command_await_text(bake, "%\n");
    command_signal(bake, SIGINT);
    CHECK_STATUS(command_wait(bake), STOPPED);
    CHECK_SAYS(bake, "stopped before the scene was prepared");
    CHECK(!test_exists(archive) && !test_exists(test_path("a.h5.lock")));
}

/* The mock waits for a file that never comes, so finishing never ends. The archive appears when the sums are
 * saved, which is just before finishing. */
TEST(resume, a_stop_while_finishing_keeps_the_sums)
{
    const char *job = small_job("samples: 16\ndenoise: auto"), *archive = test_path("a.h5");
    struct command *bake =
        START("env", WITH_FATAL_FINISHING, test_text("FATAL_FINISHING_AWAITS=%s", test_path("never")), LIGHTFARM,
              BAKE_WORDS(job, archive));
    command_await_file(bake, archive);
    command_signal(bake, SIGTERM);
    CHECK_STATUS(command_wait(bake), STOPPED);
    CHECK_SAYS(bake, "without its lightmaps");
    CHECK_STATUS(BAKE(job, archive), 0);
    CHECK(latest_paths(info_of(archive)) == 0);
    CHECK_SAME_DIGEST(info_of(archive), undisturbed_info(job));
}
