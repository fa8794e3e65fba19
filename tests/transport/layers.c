/* The layers that come with the light on request. */
#include "tests/transport/known.h"

TEST_ON_DEVICES(layers, directional_light_points_at_its_sources)
{
    struct sketch sketch = open_floor(1);
    const struct baked *baked =
        bake_sketch(&sketch, device,
                    "layers: [directional]\nenvironment: {color: [0, 3, 0]}\n"
                    "lights: [{type: sun, direction: [-3, -4, 0], intensity: 50, angle: 0, color: [1, 0, 0]}]");
    const vec3 wanted[] = {{24, 0, 0}, {32, 2 * PI, 0}, {0, 0, 0}};
    for (int axis = 0; axis < 3; axis++)
        CHECK_COLOUR(xyz(baked_look_up(baked, BAKED_DIRECTIONAL_X + axis, splat(0), UP)), wanted[axis], 0.005, 0.1);
}

TEST_ON_DEVICES(layers, a_mixed_light_gives_a_mask_and_only_its_bounce)
{
    struct sketch sketch = open_floor(4);
    add_made_of(&sketch, shape_floor(1, 1), (struct sketch_material){.albedo = splat(1)});
    add_made_of(&sketch, shape_quad((vec3){2, 0, -2}, (vec3){0, 0, 4}, (vec3){1, 1, 0}),
                (struct sketch_material){.albedo = splat(1)});
    const struct baked *baked =
        bake_sketch(&sketch, device,
                    "layers: [shadowmask]\ntexels_per_unit: 8\nsamples: 64\n"
                    "lights: [{type: sun, direction: [0, -1, 0], intensity: 100, angle: 0, mixed: true}]");
    CHECK_NEAR(baked_look_up(baked, BAKED_SHADOWMASK, splat(0), UP).x, 0, 1e-4);
    CHECK_NEAR(baked_look_up(baked, BAKED_SHADOWMASK, (vec3){1.7f, 0, 0}, UP).x, 1, 1e-4);
    float lux = baked_grey(baked, (vec3){1.7f, 0, 0}, UP);
    CHECK(lux > 2 && lux < 20);
}

TEST_ON_DEVICES(layers, occlusion_counts_what_is_within_its_distance)
{
    struct sketch sketch = open_floor(0.5f);
    add_black(&sketch, "roof", shape_floor(100, 1));
    const struct baked *baked = bake_sketch(
        &sketch, device, NOON "layers: [occlusion]\nocclusion_distance: 2\nobjects: [{match: roof, lightmap: false}]");
    CHECK_NEAR(baked_look_up(baked, BAKED_OCCLUSION, splat(0), UP).x, 0.25, 0.01); /* cos² of 60 degrees */
}

static float mask_at(const struct baked *baked, vec3 point, vec3 normal)
{
    return baked_look_up(baked, BAKED_SHADOWMASK, point, normal).x;
}

/* Nothing is in the way of any of these. The last is a rect that stands half under the floor. */
TEST_ON_DEVICES(layers, a_lamps_own_falloff_never_darkens_its_mask)
{
    const char *const lamps[] = {
        "type: spot, position: [0, 1, 0], direction: [0, -1, 0], inner_angle: 20, outer_angle: 21",
        "type: point, position: [0, 0.3, 0], range: 0.6",
        "type: disc, position: [0, 0.1, 0], direction: [0, -1, 0], radius: 0.8",
        "type: rect, position: [0, 0.01, 1.5], direction: [0, 0, -1], up: [0, 1, 0], size: [1, 1]"};
    for (size_t i = 0; i < COUNT_OF(lamps); i++) {
        struct sketch sketch = open_floor(2);
        const struct baked *baked = bake_sketch(
            &sketch, device, "layers: [shadowmask]\nsamples: 16\nlights: [{%s, intensity: 1, mixed: true}]", lamps[i]);
        for (int k = 0; k < 81; k++)
            CHECK_NEAR(mask_at(baked, grid_point(k, 9, 0.9f), UP), 1, 1e-4);
    }
}

/* A wall between them hides each from the other's half of the floor, and the second has a roof under it. */
TEST_ON_DEVICES(layers, lamps_that_share_a_channel_each_mask_their_own_surroundings)
{
    struct sketch sketch = open_floor(4);
    add_black(&sketch, "wall", shape_quad((vec3){0, 0, -2}, (vec3){0, 2, 0}, (vec3){0, 0, 4}));
    add_black(&sketch, "roof", shape_moved(shape_floor(0.3f, 0.25f), (vec3){1, 0, 0}));
    const struct baked *baked =
        bake_sketch(&sketch, device,
                    "layers: [shadowmask]\nsamples: 16\nlights:\n"
                    "  - {type: point, position: [-1, 0.5, 0], range: 0.9, intensity: 1, mixed: true}\n"
                    "  - {type: point, position: [1, 0.5, 0], range: 0.9, intensity: 1, mixed: true}");
    REQUIRE(baked->bake.scene.lights[0].mask_channel == 0 && baked->bake.scene.lights[1].mask_channel == 0);
    for (int i = 0; i < 15; i++) {
        float z = 0.45f + 0.05f * (float)i;
        CHECK_NEAR(mask_at(baked, (vec3){-1, 0, z}, UP), 1, 1e-4);
        CHECK_NEAR(mask_at(baked, (vec3){1, 0, z}, UP), 1, 1e-4);
    }
    CHECK_NEAR(mask_at(baked, (vec3){1, 0, 0}, UP), 0, 1e-4);
}

TEST_ON_DEVICES(layers, the_mask_is_whole_up_to_a_round_bodys_terminator)
{
    const vec2 outline[] = {{1, 0}, {1, 1}};
    struct sketch sketch = sketch_create();
    add_black(&sketch, "column", shape_lathe(outline, 2, 32));
    const struct baked *baked =
        bake_sketch(&sketch, device,
                    "layers: [shadowmask]\nsamples: 16\n"
                    "lights: [{type: sun, direction: [-1, 0, 0], intensity: 1, angle: 5, mixed: true}]");
    CHECK_NEAR(mask_at(baked, (vec3){0, 0.5f, 1}, (vec3){0, 0, 1}), 1, 0.01);
    CHECK_NEAR(mask_at(baked, (vec3){-1, 0.5f, 0}, (vec3){-1, 0, 0}), 0, 1e-4);
}
