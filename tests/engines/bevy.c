/* Bevy draws real exports with no window. The script `bevy/run` builds the program for that and asks for this suite. */
#include "tests/engines/landmarks.h"

#define SHOOTER "build/bevy/debug/lightfarm-bevy-shot"

static struct exr_image bevy_picture(const struct exported *exported, int fineness, const char *more)
{
    const char *path = test_path("bevy.floats");
    REQUIRE(CHECK_STATUS(RUN(SHOOTER, exported->folder, shot(fineness, more), path), 0));
    return read_floats(path, fineness, false);
}

TEST(slow_bevy, draws_as_render_does)
{
    const struct baked *baked = bake_yard_with(0, sky_of_directions(2000));
    const struct exported *exported = EXPORT(baked, "out", "--target", "bevy");
    check_alike("the yard", bevy_picture(exported, FINE, ""), our_picture(baked, exported), 0.03f);

    /* An ambient cube is exact only along the axes, and the light here is far from even. */
    check_ball(bevy_picture(exported, 2, BALL_IN_YARD), baked, exported, YARD_BALL, 0.15f);
}

/* An environment map would keep every lightmapped mesh from being drawn on such a device. */
TEST(slow_bevy, draws_without_binding_arrays)
{
    const struct baked *baked = bake_yard_with(0, sky_of_directions(2000));
    const struct exported *exported = EXPORT(baked, "out", "--target", "bevy");
    const char *path = test_path("bevy.floats");
    REQUIRE(CHECK_STATUS(RUN("env", "WGPU_SETTINGS_PRIO=webgpu", SHOOTER, exported->folder, shot(FINE, ""), path), 0));
    check_alike("the yard", read_floats(path, FINE, false), our_picture(baked, exported), 0.03f);
}

TEST(slow_bevy, takes_the_light_of_a_scenario)
{
    const struct baked *baked = bake_yard_with(0, "scenarios: {day: {base: 1}, dusk: {base: 0.25}}");
    const struct exported *exported = EXPORT(baked, "out", "--target", "bevy", "--scenarios", "--exposure", "0.0001");
    const vec3 floor = {0.5f, 0, 1.2f};
    CHECK_COLOUR(colour_at(bevy_picture(exported, 1, ", \"scenario\": \"dusk\""), floor),
                 scaled(colour_at(our_picture(baked, exported), floor), 0.25f), 0.03, 0);
}

TEST(slow_bevy, lights_nothing_twice)
{
    const struct baked *baked = bake_yard(0);
    const struct exported *exported = EXPORT(baked, "out", "--target", "bevy", "--keep-lights");
    CHECK(json_array_size(json_at(exported->manifest, "lights")) == 2);
    check_alike("with the baked lamps", bevy_picture(exported, FINE, ""), our_picture(baked, exported), 0.03f);
}

TEST(slow_bevy, applies_mixed_lamps_and_the_probe_volume)
{
    const struct baked *baked = bake_two_rooms();
    const struct exported *exported = EXPORT(baked, "out", "--target", "bevy");
    check_alike("two rooms", bevy_picture(exported, FINE, ""), our_picture(baked, exported), 0.03f);
    check_ball(bevy_picture(exported, 2, BALL_INTO_LIGHT), baked, exported, LIT_BALL, 0.03f);
    check_sealed_room_is_black(bevy_picture(exported, 1, BALL_INTO_DARK));
}

TEST(slow_bevy, shadows_each_kind_of_mixed_lamp)
{
    const struct baked *baked = bake_mixed_lamps();
    const struct exported *exported = EXPORT(baked, "out", "--target", "bevy");
    struct exr_image picture = bevy_picture(exported, FINE, "");
    struct exr_image ours = our_picture(baked, exported);
    const vec3 lit[] = {{2.4f, -1, -0.3f}, {1, -1, 0}, {2.6f, -1, -1.8f}, {1.6f, -0.2f, -0.6f}};
    for (size_t i = 0; i < COUNT_OF(lit); i++)
        CHECK_COLOUR(colour_at(picture, lit[i]), colour_at(ours, lit[i]), 0.03, 0);

    /* The bias of a shadow map lets light in along the room's edges, so these are the grass and the walls' middles. */
    const vec3 dark[] = {{-1.5f, -0.8f, 0.5f}, {-2.45f, 0, 0}, {-1.25f, 0, -1.2f}};
    for (size_t i = 0; i < COUNT_OF(dark); i++)
        CHECK_COLOUR(colour_at(picture, dark[i]), splat(0), 0, 1e-3);
}

TEST(slow_bevy, reflects_each_room_and_the_sky)
{
    const struct exported *exported = EXPORT(bake_mirrors(), "out", "--target", "bevy", "--exposure", "1");
    check_mirrors(bevy_picture(exported, 1, MIRROR_BALL), exported);
}

TEST(slow_bevy, filters_bicubically_if_the_padding_allows)
{
    const struct baked *baked = bake_coarse_floor(4);
    const struct exported *exported = EXPORT(baked, "out", "--target", "bevy");
    check_filter(bevy_picture(exported, 2, ""), baked, exported);
}
