/* Installs the add-on from its zip into real Godot, bakes the scenes of scenes.gd, and has Godot draw them. */
#include <glob.h>
#include <stdlib.h>

#include "tests/engines/godot_project.h"

#define PLUGINS                                                                           \
    "[editor_plugins]\nenabled=PackedStringArray(\"res://addons/lightfarm/plugin.cfg\", " \
    "\"res://addons/artist/plugin.cfg\")"
#define WITH_PROGRAM "env", path_with_program()
#define WITH_FARM WITH_PROGRAM, "tests/remote/with-sshd.sh"
#define EDITOR GODOT_WORDS, "--headless", "--editor", "--"
#define NO_LAMPS USUAL_CAMERA ", \"hide\": \"Light3D\""

/* A closed room that glows has the radiance of its emission over one less its albedo. */
#define FURNACE_RADIANCE ((vec3){0.5f / (1 - 0.5f), 2 / (1 - 0.5f), 2})

static const char *path_with_program(void)
{
    char *folder = realpath(test_build_path("."), NULL);
    const char *setting = test_text("PATH=%s:%s", folder, getenv("PATH"));
    free(folder);
    return setting;
}

#define CREATE_PROJECT(settings, ...) \
    (install(settings), GODOT("--headless", "--script", "scenes.gd", "--", __VA_ARGS__))

static void install(const char *settings)
{
    godot_create_project(test_text("%s\n" PLUGINS, settings));
    REQUIRE(
        CHECK_STATUS(RUN("python3", "-m", "zipfile", "-e", test_build_path("lightfarm-godot.zip"), test_path(".")), 0));
    CHECK_STATUS(RUN("install", "-D", "tests/godot_addon/artist.gd", test_path("addons/artist/artist.gd")), 0);
    test_write("addons/artist/plugin.cfg",
               "[plugin]\nname=\"Artist\"\ndescription=\"\"\nauthor=\"\"\nversion=\"\"\nscript=\"artist.gd\"\n");
    CHECK_STATUS(RUN("cp", "tests/godot_addon/scenes.gd", test_path(".")), 0);
}

static void keep_unbaked(const char *scene)
{
    CHECK_STATUS(RUN("cp", test_path(scene), test_path("unbaked.tscn")), 0);
}

static void remove_addon(void)
{
    CHECK_STATUS(RUN("rm", "-r", test_path("addons"), test_path(".godot/lightfarm")), 0);
}

/* Opens the one archive that fits a pattern in the test's folder. */
static const struct baked *archive_at(const char *pattern)
{
    glob_t found;
    REQUIRE(glob(test_path(pattern), 0, NULL, &found) == 0 && found.gl_pathc == 1);
    const char *path = test_text("%s", found.gl_pathv[0]);
    globfree(&found);
    return baked_open(path);
}

static const struct baked *archive_of(const char *scene)
{
    return archive_at(test_text(".godot/lightfarm/%s-*/bake/bake.h5", scene));
}

/* The baked scene is drawn with its lights hidden, so all that shows is in the lightmaps. A wall that is edited after
 * the bake has to be lit by the lights again. */
static void check_yard(void)
{
    remove_addon();
    const char *edit = test_text("s/^size = Vector3(1.6,/size = Vector3(1.7,/; w %s", test_path("edited.tscn"));
    CHECK_STATUS(RUN("sed", "-n", edit, test_path("yard.tscn")), 0);
    godot_draw(WORDS(godot_shot("unbaked", "unbaked.tscn", USUAL_CAMERA), godot_shot("baked", "yard.tscn", NO_LAMPS),
                     godot_shot("edited", "edited.tscn", USUAL_CAMERA)));
    struct exr_image unbaked = godot_picture("unbaked");
    check_alike("baked", godot_picture("baked"), unbaked, 0.03f);
    vec3 wall = {-2.15f, 0.9f, -0.05f};
    CHECK_COLOUR(godot_seen_at(godot_picture("edited"), wall), godot_seen_at(unbaked, wall), 0.03, 0);
}

TEST(slow_godot, the_button_bakes_the_direct_light_that_godot_draws)
{
    CREATE_PROJECT("", "yard");
    keep_unbaked("yard.tscn");
    CHECK_SAYS(godot_checked(RUN(WITH_PROGRAM, EDITOR, "bake", "yard")), "the story has ended");
    check_yard();
}

TEST(slow_godot, a_build_server_bakes_physical_units_through_ssh)
{
    CREATE_PROJECT("lights_and_shadows/use_physical_light_units=true", "yard");
    keep_unbaked("yard.tscn");
    godot_checked(RUN(WITH_FARM, EDITOR, "--lightfarm-bake=res://yard.tscn", "--lightfarm-host=farm",
                      test_text("--lightfarm-host-folder=%s", test_path(".it's $(a) farm"))));
    CHECK(info_number(archive_at(".it's $(a) farm/yard-*/bake.h5")->info, "complete"));
    check_yard();
}

/* `slow` holds back the host's answer to a request, which follows two lines of greeting, while `asked` exists. */
static void write_host_programs(void)
{
    CHECK_STATUS(RUN("mkdir", test_path(".bin")), 0);
    test_write(".bin/slow", "#!/bin/sh\nasked=$(dirname \"$0\")/asked\n"
                            "lightfarm \"$@\" | { read -r line; read -r line; echo; echo \"$line\"; read -r line\n"
                            ": > \"$asked\"; while [ -e \"$asked\" ]; do sleep 0.02; done; echo \"$line\"; cat; }\n");
    test_write(".bin/queued", "#!/bin/sh\nPATH=$(dirname \"$0\"):$PATH exec lightfarm \"$@\"\n");
    test_write(".bin/sbatch", "#!/bin/sh\ncp \"$2\" \"$0.script\"; bash \"$2\"; echo 1\n");
    test_write(".bin/squeue", "#!/bin/sh\n");
    CHECK_STATUS(RUN("chmod", "-R", "+x", test_path(".bin")), 0);
}

/* The user's ssh configuration forwards a port that is taken, by sshd. */
TEST(slow_godot, the_panel_watches_cancels_and_updates_a_bake_on_a_host)
{
    CREATE_PROJECT("", "noon");
    write_host_programs();
    const char *forward = "printf 'LocalForward 127.0.0.1:2222 127.0.0.1:2222\\nExitOnForwardFailure yes\\n'"
                          ">> \"$(dirname \"$SSH_PIDS\")/ssh_config\"; exec \"$@\"";
    CHECK_SAYS(
        godot_checked(RUN(WITH_FARM, "sh", "-c", forward, "sh", EDITOR, "cancel_and_update", "noon", test_path("."))),
        "the story has ended");
    CHECK_STATUS(RUN("grep", "-x", "#SBATCH --time=5", test_path(".bin/sbatch.script")), 0);
    const struct baked *baked = archive_at(".farm/noon-*/bake.h5");
    CHECK(info_number(baked->info, "updates") == 1);
    CHECK(info_number(baked->info, "samples") == 64);
    CHECK(info_number(archive_of("noon")->info, "paths") > 0); /* Closing the editor has saved the bake. */
}

/* A Dynamic sun's shadows can come only from the shadowmask, and a Static lamp lights the prop once. */
static void check_noon(void)
{
    struct exr_image baked = godot_picture("noon"), unbaked = godot_picture("unbaked");
    vec3 prop = {2, 1, 1}, sunny = {1.5f, 0, -1}, shaded = {-0.3f, 0, 0};
    CHECK_COLOUR(godot_seen_at(baked, prop), godot_seen_at(unbaked, prop), 0.03, 0);
    CHECK_COLOUR(godot_seen_at(baked, sunny), godot_seen_at(unbaked, sunny), 0.03, 0);
    CHECK_COLOUR(godot_seen_at(baked, shaded), godot_seen_at(unbaked, shaded), 0,
                 0.03 * godot_seen_at(unbaked, sunny).x);
    CHECK(godot_seen_at(unbaked, shaded).x < godot_seen_at(unbaked, sunny).x / 2);
}

/* The white prop and MultiMesh have the radiance of the furnace's walls. One probe has about 1.5% of noise. */
static void check_furnace(void)
{
    CHECK_COLOUR(godot_seen_at(godot_picture("furnace"), (vec3){-1, 0, -1.5f}), FURNACE_RADIANCE, 0.03, 0);
    CHECK_COLOUR(godot_seen_at(godot_picture("furnace"), (vec3){0.5f, 1, 1}), FURNACE_RADIANCE, 0.05, 0);
    CHECK_COLOUR(godot_seen_at(godot_picture("furnace"), (vec3){1, 0, -1}), FURNACE_RADIANCE, 0.05, 0);
}

TEST(slow_godot, a_headless_bake_has_bounces_probes_and_a_shadowmask)
{
    CREATE_PROJECT("", "noon", "room", "furnace");
    keep_unbaked("noon.tscn");
    godot_checked(RUN(WITH_PROGRAM, EDITOR, "--lightfarm-bake=noon.tscn", "--lightfarm-bake=room.tscn",
                      "--lightfarm-bake=furnace.tscn"));
    /* At an albedo of a half, all bounces together bring as much light again as the lamps' pi candela. */
    CHECK_COLOUR(baked_everywhere(archive_of("room")).mean, splat(4 * PI * PI / 54), 0.03, 0);
    remove_addon();
    const char *prop = USUAL_CAMERA ", \"props\": [{\"radius\": 0.3, \"path\": [[2, 1, 1]]}]";
    godot_draw(WORDS(godot_shot("unbaked", "unbaked.tscn", prop),
                     godot_shot("noon", "noon.tscn", test_text("%s, \"sun_shadow_distance\": 1", prop)),
                     godot_shot("furnace", "furnace.tscn",
                                USUAL_CAMERA ", \"props\": [{\"radius\": 0.3, \"path\": [[0.5, 1, 1]]}]")));
    check_noon();
    check_furnace();
}

/* The last sky needs a renderer, so a headless bake ends there. Pictures of an archive show its sky behind the scene.
 */
TEST(slow_godot, skies_and_shaders_are_baked_as_godot_draws_them)
{
    CREATE_PROJECT("", "procedural_sky", "panorama_sky", "physical_sky", "shader_furnace");
    const struct command *headless = RUN(WITH_PROGRAM, EDITOR, "--lightfarm-bake=procedural_sky.tscn",
                                         "--lightfarm-bake=panorama_sky.tscn", "--lightfarm-bake=physical_sky.tscn");
    CHECK_STATUS(headless, 1);
    CHECK_SAYS(headless, "Run Godot with a display");
    godot_checked(RUN(WITH_PROGRAM, GODOT_WORDS, "--editor", "--", "--lightfarm-bake=physical_sky.tscn",
                      "--lightfarm-bake=shader_furnace.tscn"));
    CHECK_COLOUR(baked_everywhere(archive_of("shader_furnace")).mean, scaled(FURNACE_RADIANCE, PI), 0.03, 0);
    godot_draw(WORDS(godot_shot("procedural_sky", "procedural_sky.tscn", USUAL_CAMERA),
                     godot_shot("panorama_sky", "panorama_sky.tscn", USUAL_CAMERA),
                     godot_shot("physical_sky", "physical_sky.tscn", USUAL_CAMERA)));
    for (const char *const *name = WORDS("procedural_sky", "panorama_sky", "physical_sky"); *name; name++)
        check_alike(*name, godot_picture(*name), RENDER(archive_of(*name), SHOT_FLAGS, "--exposure", "1"), 0.03f);
}

TEST(slow_godot, a_headless_bake_exits_with_2_for_bad_input)
{
    CREATE_PROJECT("", "noon", "voxels");
    const struct command *lossy = RUN(WITH_PROGRAM, EDITOR, "--lightfarm-bake=voxels.tscn");
    CHECK_STATUS(lossy, 2);
    CHECK_SAYS(lossy, "would lose its built-in VoxelGIData");
    const struct command *missing = RUN(WITH_PROGRAM, EDITOR, "--lightfarm-bake=res://lost.tscn");
    CHECK_STATUS(missing, 2);
    CHECK_SAYS(missing, "lost.tscn names no scene");
    const struct command *refused =
        RUN(WITH_PROGRAM, EDITOR, "--lightfarm-bake=noon.tscn", "--lightfarm-flags=--set samples=-1");
    CHECK_STATUS(refused, 2);
    CHECK_SAYS(refused, "samples");
    CHECK(!test_exists(test_path("noon.lightfarm")));
}
