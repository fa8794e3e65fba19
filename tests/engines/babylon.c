/* Babylon.js draws real exports in headless Chromium. */
#include "tests/engines/landmarks.h"

#define LEFT_HANDED ", \"leftHanded\": true"

/* With four samples in a pixel, as a canvas has by default. */
static struct exr_image multisampled(const struct exported *exported, int fineness, const char *more)
{
    const char *path = test_path("babylon.floats"), *json = shot(fineness, test_text(", \"samples\": 4%s", more));
    REQUIRE(CHECK_STATUS(RUN("node", "tests/engines/draw.js", "babylon", exported->folder, json, path), 0));
    return read_floats(path, fineness, true);
}

TEST(slow_engines, babylon_draws_as_render_does)
{
    const struct baked *baked = bake_yard_with(0, sky_of_directions(2000));
    const struct exported *exported = EXPORT(baked, "out", "--target", "babylon");
    check_alike("the yard", multisampled(exported, 4, ""), our_picture(baked, exported), 0.03f);
    check_ball(multisampled(exported, 2, BALL_IN_YARD), baked, exported, YARD_BALL, 0.03f);
}

TEST(slow_engines, babylon_lights_nothing_twice)
{
    check_lit_once("babylon");
}

/* One half of the panel's normal map leans to +X, and the other to -X. The light of each is worked out from the
 * archive, and the mixed lamp's from its place. */
static void check_ridges(struct exr_image picture, const struct baked *baked, const struct exported *exported)
{
    const vec3 flat = {0, 0, 1};
    float responses[2];
    for (int half = 0; half < 2; half++) {
        vec3 point = {1.5f + 0.4f * half, 0.1f, -1.15f};
        vec3 normal = normalised((vec3){half ? -0.498f : 0.506f, 0, 0.804f}), lux = baked_rgb(baked, point, flat);
        float sums[3];
        for (int axis = 0; axis < 3; axis++)
            sums[axis] = dot3(xyz(baked_look_up(baked, BAKED_DIRECTIONAL_X + axis, point, flat)), splat(1));
        vec3 mean = scaled((vec3){sums[0], sums[1], sums[2]}, 1 / dot3(lux, splat(1)));
        responses[half] = (1 + dot3(mean, normal)) / (1 + dot3(mean, flat));
        lux = plus(scaled(lux, responses[half]), mixed_lamp_lux(point, normal));
        CHECK_COLOUR(colour_at(picture, point), scaled(lux, 0.6f * NUMBER_AT(exported->manifest, "exposure") / PI),
                     0.02, 0);
    }
    CHECK_THAT(responses[1] < 0.95f, "the normal map keeps %g of the light, too near all to tell", responses[1]);
}

TEST(slow_engines, babylon_applies_the_layers_and_the_probe_volume)
{
    const struct baked *baked = bake_two_rooms();
    const struct exported *exported = EXPORT(baked, "out", "--target", "babylon");
    check_alike("two rooms", multisampled(exported, 4, ", \"flat\": true"), our_picture(baked, exported), 0.03f);
    struct exr_image picture = multisampled(exported, 2, LEFT_HANDED BALL_INTO_LIGHT);
    check_ridges(picture, baked, exported);
    check_ball(picture, baked, exported, LIT_BALL, 0.03f);

    /* In so coarse a picture, the centres of pixels on a chart's edge lie in other charts. */
    check_sealed_room_is_black(multisampled(exported, 1, BALL_INTO_DARK));
}

TEST(slow_engines, babylon_shadows_each_kind_of_mixed_lamp)
{
    const struct baked *baked = bake_mixed_lamps();
    const struct exported *exported = EXPORT(baked, "out", "--target", "babylon");
    struct exr_image picture = multisampled(exported, 4, "");
    check_alike("mixed lamps", picture, our_picture(baked, exported), 0.03f);
    check_sealed_room_is_black(picture);
}

TEST(slow_engines, babylon_reflects_each_room_and_the_sky)
{
    const struct exported *exported = EXPORT(bake_mirrors(), "out", "--target", "babylon", "--exposure", "1");
    check_mirrors(multisampled(exported, 1, MIRROR_BALL), exported);
    check_mirrors(multisampled(exported, 1, LEFT_HANDED MIRROR_BALL), exported);
}

TEST(slow_engines, babylon_filters_bicubically_if_the_padding_allows)
{
    const struct baked *baked = bake_coarse_floor(4);
    const struct exported *exported = EXPORT(baked, "out", "--target", "babylon");
    check_filter(multisampled(exported, 2, ""), baked, exported);
}
