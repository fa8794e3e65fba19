/* Bakes .blend files with the `blender` on the PATH, and compares them with Cycles. `.ci/run blender` asks for this
 * suite with each version. The scenes are in scenes.py. */
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "common/file.h"
#include "tests/engines/pictures.h"

#define BLENDER(...) \
    REQUIRE(         \
        CHECK_STATUS(RUN("blender", "--background", "--factory-startup", "--python-exit-code", "1", __VA_ARGS__), 0))
#define OURS "env", test_text("XDG_CACHE_HOME=%s", test_path("cache")), LIGHTFARM
#define QUICK "--device", "cpu", "--set", "texels_per_unit=4", "--set", "samples=16"

/* Returns the path of the saved scene, beside which Cycles' picture is left. */
static const char *build_scene(const char *name)
{
    BLENDER("--python", "tests/blender/scenes.py", "--", name, test_path("."), shot(1, ""));
    return test_path("scene.blend");
}

static const char *bake_as_cycles_renders(const char *name, const char *job)
{
    const char *archive = test_path("scene.h5");
    REQUIRE(CHECK_STATUS(
        RUN(OURS, "bake", job, "-o", archive, "--device", "cpu", "--set", "texels_per_unit=24", "--set", "samples=128"),
        0));
    struct exr_image ours = RENDER(baked_open(archive), "--size", "192x128", "--exposure", test_text("%g", 1.0 / 683));
    check_alike(name, ours, read_image(test_path("cycles.exr")), 0.03f);
    return archive;
}

#define MATCHES_CYCLES(name)                               \
    TEST(slow_blender, name)                               \
    {                                                      \
        bake_as_cycles_renders(#name, build_scene(#name)); \
    }

MATCHES_CYCLES(instances)
MATCHES_CYCLES(render_settings)
MATCHES_CYCLES(images)
MATCHES_CYCLES(procedural_colours)
MATCHES_CYCLES(mixed_shaders)
MATCHES_CYCLES(lamp_strengths)
MATCHES_CYCLES(spreads_and_a_portal)
MATCHES_CYCLES(ies_and_a_squashed_spot)
MATCHES_CYCLES(backdrop)
MATCHES_CYCLES(sky_with_a_sun)
MATCHES_CYCLES(shadow_visibility)
MATCHES_CYCLES(light_linking)
MATCHES_CYCLES(shadow_linking)

TEST(slow_blender, the_script_writes_a_job_that_can_be_moved)
{
    BLENDER(build_scene("every_lamp"), "--python", "jobs/blender_job.py", "--", test_path("written"));
    REQUIRE(rename(test_path("written"), test_path("job")) == 0);
    bake_as_cycles_renders("every lamp", test_path("job/job.yaml"));
}

TEST(slow_blender, what_is_lost_is_named_and_no_script_runs)
{
    const char *scene = build_scene("lost_things"), *archive = test_path("scene.h5");
    struct bytes before = test_read(scene);
    CHECK_SAYS(RUN(OURS, "check", scene), "volumes are left out: 'Fog'");
    REQUIRE(CHECK_STATUS(RUN(OURS, "bake", scene, QUICK), 0));
    const json_t *info = info_of(archive);
    CHECK(info_warns(info, "volumes are left out: 'Fog'"));
    CHECK(info_warns(info, "negative power are left out: 'Darkness'"));
    CHECK(info_warns(info, "an image that Blender cannot find: 'Lost'"));
    CHECK(!test_exists(test_path("script ran")) && !test_exists(test_path("composited")));
    struct bytes after = test_read(scene);
    CHECK(before.size == after.size && memcmp(before.data, after.data, after.size) == 0);
}

TEST(slow_blender, a_bake_resumes_and_keeps_names_and_rules)
{
    const char *scene = build_scene("named_things"), *archive = test_path("scene.h5");
    REQUIRE(CHECK_STATUS(RUN(OURS, "bake", scene, QUICK), 0));
    const char *digest = info_digest(info_of(archive));
    REQUIRE(CHECK_STATUS(RUN(OURS, "bake", scene, QUICK), 0));
    const json_t *info = info_of(archive);
    CHECK(strcmp(info_digest(info), digest) == 0 && info_number(info, "latest_rays") == 0);
    CHECK(info_warns(info, "'Door'"));
    CHECK(info_number(info, "probes") > 0); /* The hedge's own rule takes its lightmap away. */
    const struct command *check = RUN(OURS, "check", scene, "--objects");
    for (const char *const *name = WORDS("Shed [1]", "Hedge", "Speckled"); *name; name++)
        CHECK_THAT(strstr(check->out, *name), "%s is not listed", *name);
}

TEST(slow_blender, saving_the_file_starts_a_watched_bake_again)
{
    struct command *bake = START(OURS, "bake", build_scene("named_things"), QUICK, "--watch");
    command_await_text(bake, "watching for changes");
    build_scene("lost_things");
    command_await_text(bake, "'Fog'");
    command_await_text(bake, "scene.previous.h5");
    command_signal(bake, SIGTERM);
    command_wait(bake);
    CHECK(info_number(info_of(test_path("scene.h5")), "triangles") == 36);
}

TEST(slow_blender, a_damaged_file_is_refused)
{
    const struct command *bake = RUN(OURS, "bake", test_write("torn.blend", "BLENDER-v304"));
    CHECK_STATUS(bake, 2);
    CHECK_SAYS(bake, "Blender could not convert it");
    CHECK(!test_exists(test_path("torn.h5")));
}

TEST(slow_blender, a_signal_stops_the_conversion)
{
    REQUIRE(chmod(test_write("blender", "#!/bin/sh\necho converting >&2; exec sleep 20\n"), 0755) == 0);
    struct command *bake = START("env", test_text("PATH=%s:%s", test_path(""), getenv("PATH")),
                                 test_text("XDG_CACHE_HOME=%s", test_path("cache")), LIGHTFARM, "bake",
                                 test_write("slow.blend", "BLENDER-v304"), "--device", "cpu");
    command_await_text(bake, "converting");
    command_signal(bake, SIGINT);
    CHECK_STATUS(command_wait(bake), 75);
}

/* The extension needs Blender 4.2. The stories are in extension.py. Blender is started by `wrapper`. */
static void press_buttons_under(const char *wrapper, const char *scene, const char *story)
{
    char *program = realpath(LIGHTFARM, NULL), *zip = path_beside(program, "lightfarm-blender.zip");
    const struct command *blender = RUN(wrapper, "env", test_text("BLENDER_USER_RESOURCES=%s", test_path("user")),
                                        "blender", "--background", "--factory-startup", "--python-exit-code", "1",
                                        scene, "--python", "tests/blender/extension.py", "--", story, zip, program);
    free(program);
    free(zip);
    REQUIRE(CHECK_STATUS(blender, 0));
}

static void press_buttons(const char *scene, const char *story)
{
    press_buttons_under("env", scene, story);
}

TEST(slow_blender, the_extension_shows_a_bake_and_its_update)
{
    press_buttons(build_scene("lit_block"), "bake_and_update");
    check_alike("bake", read_image(test_path("result.exr")), read_image(test_path("cycles.exr")), 0.03f);
    check_alike("update", read_image(test_path("updated.exr")), read_image(test_path("moved.exr")), 0.03f);
}

TEST(slow_blender, the_extension_keeps_its_settings_for_the_command_line)
{
    const char *scene = build_scene("named_things");
    press_buttons(scene, "groups_and_export");
    REQUIRE(CHECK_STATUS(RUN(OURS, "bake", scene, "--device", "cpu"), 0));
    const char *digest = info_digest(info_of(test_path("scene.h5")));
    struct bytes pressed = test_read(test_path("digest"));
    CHECK(pressed.size == strlen(digest) && memcmp(pressed.data, digest, pressed.size) == 0);
}

TEST(slow_blender, the_extension_cancels_and_names_errors)
{
    press_buttons(build_scene("named_things"), "cancel_and_fail");
}

TEST(slow_blender, the_extension_bakes_through_ssh_and_outlasts_a_lost_connection)
{
    press_buttons_under("tests/remote/with-sshd.sh", build_scene("lit_block"), "on_another_machine");
    check_alike("remote bake", read_image(test_path("result.exr")), read_image(test_path("cycles.exr")), 0.03f);
}
