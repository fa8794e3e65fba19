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
