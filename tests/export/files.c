/* Tests which files an export writes, and that they appear together or not at all. */
#include <string.h>
#include <sys/stat.h>

#include "tests/export/exported.h"
#include "tests/import/imported.h"
#include "tests/mocks/mocks.h"

static const struct baked *bake_named(const char *name)
{
    struct sketch sketch = sketch_of_everything();
    return bake_job(test_job(test_scene(&sketch, name), "samples: 1"), "cpu");
}

static void check_refusal(const struct command *command, const char *reason)
{
    CHECK_STATUS(command, 2);
    CHECK_SAYS(command, reason);
}

TEST(export, never_overwrites_an_input)
{
    const char *archive = bake_named("scene.glb")->archive, *scene = test_path("scene.glb");
    struct bytes before = test_read(scene);
    check_refusal(RUN(LIGHTFARM, "export", archive, "-o", test_path(".")), "may be an input");
    test_write("lightmaps.json", "{}");
    check_refusal(RUN(LIGHTFARM, "export", archive, "-o", test_path(".")), "is an input");
    check_refusal(RUN(LIGHTFARM, "export", archive, "-o", test_path("./scene.glb")), "is an input");
    struct bytes after = test_read(scene);
    CHECK(after.size == before.size && memcmp(after.data, before.data, after.size) == 0);

    REQUIRE(rename(archive, test_path("bake.png")) == 0);
    check_refusal(RUN(LIGHTFARM, "render", test_path("bake.png"), "-o", test_path("bake.png")), "is an input");
}

TEST(export, a_picture_never_overwrites_a_texture)
{
    struct sketch sketch = sketch_of_everything();
    const char *texture = write_png("level.png", 1, 1, (uint32_t[]){0xff808080});
    json_array_set_new(json_object_get(sketch.document.root, "images"), 0, json_of("{'uri': 'level.png'}"));
    const struct baked *baked = bake_sketch(&sketch, "cpu", "samples: 1");
    check_refusal(RUN(LIGHTFARM, "render", baked->archive, "-o", texture, "--size", "4x4"), "is an input");
}

TEST(export, writes_every_file_or_none)
{
    const char *archive = bake_named("level.glb")->archive;
    REQUIRE(mkdir(test_path("out"), 0777) == 0 && mkdir(test_path("out/lightmaps.json"), 0777) == 0);
    check_refusal(RUN(LIGHTFARM, "export", archive, "-o", test_path("out")), "no regular file");
    CHECK(strcmp(RUN("ls", test_path("out"))->out, "lightmaps.json\n") == 0);
}

TEST(export, a_signal_or_a_full_disk_leaves_nothing)
{
    const char *archive = bake_named("level.glb")->archive, *out = test_path("out");
    const char *const mishaps[] = {"kill -TERM $$; exec \"$@\"", "ulimit -f 2; exec \"$@\""};
    for (size_t i = 0; i < COUNT_OF(mishaps); i++) {
        CHECK_STATUS(
            RUN("env", "--block-signal=TERM", "sh", "-c", mishaps[i], "sh", LIGHTFARM, "export", archive, "-o", out),
            1);
        CHECK(test_exists(out) && strcmp(RUN("ls", out)->out, "") == 0);
    }
}

static const struct command *export_with_signal(const char *archive, const char *out, int signal)
{
    return RUN("env", "--default-signal", WITH_MOCK("signal_at_rename"), "RENAME_ENDING=_0000.exr",
               test_text("RENAME_SIGNAL=%d", signal), LIGHTFARM, "export", archive, "-o", out, "--exposure", "2");
}

TEST(export, a_signal_while_files_are_renamed_lets_all_be_renamed)
{
    const char *archive = bake_named("level.glb")->archive, *out = test_path("out"), *wanted = test_path("wanted");
    CHECK_STATUS(RUN(LIGHTFARM, "export", archive, "-o", wanted, "--exposure", "2"), 0);
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        CHECK_STATUS(RUN(LIGHTFARM, "export", archive, "-o", out), 0);
        CHECK_STATUS(export_with_signal(archive, out, signals[i]), 0);
        CHECK_STATUS(RUN("diff", "--recursive", out, wanted), 0);
    }
}

TEST(export, a_kill_leaves_no_old_file_among_new_ones_and_is_cleared_up)
{
    const char *archive = bake_named("level.glb")->archive, *out = test_path("out");
    CHECK_STATUS(RUN(LIGHTFARM, "export", archive, "-o", out), 0);
    const char *scene = test_write("out/scene.glb", "old");
    CHECK_STATUS(export_with_signal(archive, out, SIGKILL), 128 + SIGKILL);
    /* The scene and the page are written side by side, so either may be renamed first. */
    CHECK(!test_exists(scene) || strcmp(RUN("head", "--bytes=4", scene)->out, "glTF") == 0);
    CHECK(!test_exists(test_path("out/lightmap_0000.exr")) && !test_exists(test_path("out/lightmaps.json")));

    test_write("out/scene.glb.7.part.7.part", "");
    const char *foreign = test_write("out/film.mp4.1.part", "");
    CHECK_STATUS(RUN(LIGHTFARM, "export", archive, "-o", out, "--encoding", "hdr"), 0);
    CHECK(strcmp(RUN("find", out, "-name", "*.part")->out, test_text("%s\n", foreign)) == 0);

    const char *stale = test_write("one.glb.1.part", "");
    CHECK_STATUS(RUN(LIGHTFARM, "export", archive, "-o", test_path("one.glb")), 0);
    CHECK(!test_exists(stale));
}

TEST(export, names_the_words_that_a_flag_takes)
{
    const char *archive = bake_named("level.glb")->archive, *out = test_path("out");
    check_refusal(RUN(LIGHTFARM, "export", archive, "-o", out, "--target", "quake"), "three|babylon");
    check_refusal(RUN(LIGHTFARM, "export", archive, "-o", out, "--target", "bevy", "--encoding", "hdr"), "takes ktx2");
    check_refusal(RUN(LIGHTFARM, "export", archive, "-o", out, "--exposure", "nan"), "a factor above 0");
    check_refusal(RUN(LIGHTFARM, "export", archive, "-o", test_path("one.glb"), "--target", "three"), "name a folder");
    CHECK(!test_exists(out));
}
