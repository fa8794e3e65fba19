/* Tests the exposure that an export chooses. */
#include "tests/export/exported.h"
#include "tests/transport/known.h"

#define BRIGHT_SUN "{type: sun, direction: [0, -1, 0], intensity: 80000}"
#define INSIDE "views: [{position: [0, 1.5, 1.4], target: [0, 1, -1.5]}]\n"

/* A room with a lamp, under a sunlit roof that has most of the texels. */
static const struct baked *bake_house(const char *lamp, const char *keys)
{
    struct sketch sketch = sketch_create();
    add_made_of(&sketch, shape_room(3), (struct sketch_material){.albedo = splat(0.2f)});
    add_made_of(&sketch, shape_floor(8, 3.1f), (struct sketch_material){.albedo = splat(0.6f)});
    return bake_sketch(&sketch, "cpu",
                       "samples: 16\ntexels_per_unit: 4\nlights: [" BRIGHT_SUN
                       ", {type: point, position: [0, 1.6, 0], %s}]\n%s",
                       lamp, keys);
}

static double white_at(const struct exported *exported, double lux)
{
    return NUMBER_AT(exported->manifest, "exposure") * lux / PI;
}

static void check_suits(const struct baked *baked, double lux)
{
    double white = white_at(EXPORT(baked, "out", "--target", "three"), lux);
    CHECK_THAT(white > 0.4 && white < 1.6, "white paint is drawn at %g", white);
}

TEST(exposure, follows_the_views)
{
    const struct baked *baked = bake_house("intensity: 100", INSIDE);
    check_suits(baked, baked_grey(baked, (vec3){0, 0, 0}, UP));
    check_suits(bake_house("intensity: 100", "views: [{position: [0, 9, 3], target: [0, 3, 0]}]"), 80000);
}

TEST(exposure, without_views_is_for_the_room_and_not_its_roof)
{
    const struct baked *baked = bake_house("intensity: 100", "");
    check_suits(baked, baked_grey(baked, (vec3){0, 0, 0}, UP));
    check_suits(bake_house("intensity: 0", ""), 80000);
}

TEST(exposure, counts_the_direct_light_of_mixed_lamps)
{
    check_suits(bake_house("intensity: 100, mixed: true", INSIDE "layers: [shadowmask]"), 100 / (1.6 * 1.6));
    struct sketch tile = open_floor(1);
    check_suits(bake_sketch(&tile, "cpu",
                            "samples: 16\nlayers: [shadowmask]\nenvironment: {color: 10}\n"
                            "lights: [{type: sun, direction: [0, -1, 0], intensity: 10000, mixed: true}]"),
                10000);
}

TEST(exposure, a_faint_sky_does_not_blow_out_a_pool_of_light)
{
    struct sketch sketch = open_floor(12);
    const struct baked *baked = bake_sketch(&sketch, "cpu",
                                            "samples: 16\ntexels_per_unit: 4\nenvironment: {color: 0.001}\nviews: "
                                            "[{position: [0, 2, 4], target: [0, 0, 0]}]\n"
                                            "lights: [{type: spot, position: [0, 3, 0], direction: [0, -1, 0], "
                                            "intensity: 900, inner_angle: 20, outer_angle: 25}]");
    CHECK(white_at(EXPORT(baked, "out", "--target", "three"), 100) < 30);
}

TEST(exposure, keeps_daylight_within_half_floats)
{
    const struct exported *exported = EXPORT(bake_house("intensity: 0.01", INSIDE), "out", "--target", "three");
    CHECK(white_at(exported, 80000) > 1000 && PI * white_at(exported, 80000) < 65504);
}
