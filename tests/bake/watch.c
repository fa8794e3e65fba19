/* `bake --watch` */
#include <stdio.h>

#include "common/clock.h"
#include "tests/bake/yard.h"

static const char *job, *archive;

static void edit(const char *keys)
{
    REQUIRE(rename(yard_job(keys), job) == 0);
}

static struct command *start_watching(const char *keys)
{
    job = test_path("watched.yaml"), archive = test_path("a.h5");
    edit(keys);
    return START(LIGHTFARM, BAKE_WORDS(job, archive, "--watch", "--threads", "1"));
}

/* Waits until the bake has come to rest so many times. */
static void await_rests(struct command *bake, unsigned wanted)
{
    for (unsigned rests = 0; rests < wanted; sleep_seconds(0.005)) {
        REQUIRE(command_running(bake) && clock_seconds() < bake->deadline);
        command_await_text(bake, "watching");
        rests = 0;
        for (const char *at = bake->err; (at = strstr(at + 1, "watching"));)
            rests++;
    }
}

/* Each edit keeps more or less of the bake before it. */
TEST(watch, every_edit_gives_the_bits_of_a_fresh_bake)
{
    static const char *const edits[] = {
        "samples: 16",
        "samples: 40",
        "samples: 16\nenvironment: {color: [1, 2, 3]}",
        "samples: 16\nmaterials: [{match: Grey, albedo: [0.9, 0.2, 0.1]}]",
        "samples: 16\nmaterials: [{match: Grey, transmission: 0.5}]",
        "samples: 16\nprobes: {spacing: 0.4}\nlayers: [occlusion]",
        "samples: 16\nobjects: [{match: Crate, cast: false}]",
        "samples: 16\nobjects: [{match: Crate, bake: false}]",
    };
    struct command *bake = start_watching(edits[0]);
    for (unsigned i = 0; i < COUNT_OF(edits); i++) {
        if (i)
            edit(edits[i]);
        await_rests(bake, i + 1);
        CHECK_SAME_DIGEST(info_of(archive), undisturbed_info(yard_job(edits[i])));
    }
    yard_scene("yard.glb", 30);
    await_rests(bake, COUNT_OF(edits) + 1);
    CHECK_SAME_DIGEST(info_of(archive), undisturbed_info(job));
    command_signal(bake, SIGINT);
    CHECK_STATUS(command_wait(bake), 0);
    CHECK(!test_exists(test_path("a.previous.h5")) && !litter_is_left());
}

TEST(watch, only_the_archive_from_before_is_set_aside)
{
    CHECK_STATUS(BAKE(yard_job("samples: 16"), test_path("a.h5")), 0);
    json_t *before = info_of(test_path("a.h5"));
    struct command *bake = start_watching("samples: 16");
    for (unsigned seed = 2; seed <= 3; seed++) {
        await_rests(bake, seed - 1);
        edit(test_text("samples: 16\nseed: %u", seed));
    }
    await_rests(bake, 3);
    CHECK_SAME_DIGEST(info_of(test_path("a.previous.h5")), before);
    CHECK(!test_exists(test_path("a.previous.2.h5")));
}

TEST(watch, an_edit_that_is_undone_resumes_the_archive)
{
    struct command *bake = start_watching("samples: 16");
    await_rests(bake, 1);
    json_t *before = info_of(archive);
    edit(ENDLESS "padding: 3");
    command_await_text(bake, "baking again");
    edit("samples: 16");
    await_rests(bake, 2);
    CHECK_SAME_DIGEST(info_of(archive), before);
    CHECK(latest_paths(info_of(archive)) == 0);
}

TEST(watch, a_faulty_edit_leaves_the_bake_running)
{
    struct command *bake = start_watching(ENDLESS);
    command_await_text(bake, "tracing");
    edit("bouces: 3");
    command_await_text(bake, "bouces");
    test_write("yard.glb", "glTF");
    edit(ENDLESS);
    command_await_text(bake, "yard.glb");
    command_signal(bake, SIGTERM);
    CHECK_STATUS(command_wait(bake), STOPPED);
    CHECK(info_number(info_of(archive), "triangles") == 26);
}

TEST(watch, a_file_that_was_missing_is_awaited)
{
    struct command *bake = start_watching("samples: 4");
    await_rests(bake, 1);
    REQUIRE(rename(test_job("later.glb", "samples: 4"), job) == 0);
    command_await_text(bake, "later.glb");
    yard_scene("later.glb", 5);
    await_rests(bake, 2);
    CHECK_SAME_DIGEST(info_of(archive), undisturbed_info(job));
}
