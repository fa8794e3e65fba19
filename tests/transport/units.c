/* The units and the bounces that everything else rests on. */
#include "tests/transport/known.h"

TEST_ON_DEVICES(units, an_open_floor_gets_pi_times_the_sky)
{
    struct sketch sketch = open_floor(2);
    const struct baked *baked = bake_sketch(&sketch, device, "environment: {color: [1, 2, 3]}\nsamples: 16");
    for (int i = 0; i < 25; i++)
        CHECK_COLOUR(baked_rgb(baked, grid_point(i, 5, 1), UP), ((vec3){PI, 2 * PI, 3 * PI}), 1e-4, 0);
}

TEST_ON_DEVICES(units, a_sun_is_in_lux_and_goes_by_the_cosine)
{
    struct sketch sketch = open_floor(2);
    sketch_light(&sketch,
                 (struct sketch_light){"directional", 800, .direction = {sqrtf(3), -1, 0}, .colour = {1, 0.5f, 0.25f}});
    CHECK_COLOUR(mean_over_grid(bake_sketch(&sketch, device, "samples: 4"), 3, 0.9f), ((vec3){400, 200, 100}), 1e-4, 0);
}

TEST_ON_DEVICES(units, a_point_light_is_in_candela_and_fades_to_its_range)
{
    struct sketch sketch = open_floor(4);
    vec3 light = {0.25f, 1.25f, -0.5f};
    sketch_light(&sketch, (struct sketch_light){"point", 60, light, .range = 2.5f});
    const struct baked *baked = bake_sketch(&sketch, device, "samples: 16");
    for (int i = 0; i < 49; i++) {
        vec3 point = grid_point(i, 7, 1.8f);
        double lux = lux_from_point(point, light, 60) * fmax(1 - pow(length3(minus(point, light)) / 2.5, 4), 0);
        CHECK_NEAR(baked_grey(baked, point, UP), lux, 0.01 * lux + 0.15);
    }
}

TEST_ON_DEVICES(units, a_spot_has_the_squared_ramp_of_gltf)
{
    struct sketch sketch = open_floor(4);
    vec3 light = {0, 2, 0};
    sketch_light(&sketch, (struct sketch_light){"spot", 100, light, .inner_angle = 0.25f, .outer_angle = 0.75f});
    const struct baked *baked = bake_sketch(&sketch, device, "samples: 16");
    for (int i = 0; i < 81; i++) {
        vec3 point = grid_point(i, 9, 1.8f);
        float ramp = (normalised(minus(light, point)).y - cosf(0.75f)) / (cosf(0.25f) - cosf(0.75f));
        double lux = lux_from_point(point, light, 100) * square(clamped(ramp, 0, 1));
        CHECK_NEAR(baked_grey(baked, point, UP), lux, 0.02 * lux + 0.2);
    }
}

TEST_ON_DEVICES(units, roulette_loses_no_light_in_a_furnace)
{
    struct sketch sketch = furnace(0.8f);
    const struct baked *baked = bake_sketch(&sketch, device, "bounces: 64\ntexels_per_unit: 8");
    CHECK_COLOUR(baked_everywhere(baked).mean, splat(5 * PI), 0.01, 0);
}

TEST_ON_DEVICES(units, each_bounce_adds_a_power_of_the_albedo)
{
    for (int bounces = 0; bounces < 3; bounces++) {
        struct sketch sketch = furnace(0.5f);
        const struct baked *baked =
            bake_sketch(&sketch, device, "bounces: %d\ntexels_per_unit: 8\nsamples: 64", bounces);
        CHECK_COLOUR(baked_everywhere(baked).mean, splat(PI * (2 - powf(0.5f, (float)bounces))), 0.01, 0);
    }
}

TEST_ON_DEVICES(units, a_closed_room_keeps_the_flux_of_its_lamp)
{
    struct sketch sketch = sketch_create();
    add_made_of(&sketch, shape_room(4), (struct sketch_material){.albedo = splat(0.6f)});
    sketch_light(&sketch, (struct sketch_light){"point", 1000 / (4 * PI), .position = {0, 2, 0}});
    const struct baked *baked = bake_sketch(&sketch, device, "texels_per_unit: 6\nsamples: 32");
    CHECK_COLOUR(baked_everywhere(baked).mean, splat(1000 / (96 * 0.4f)), 0.015, 0);
}

/* Sunlight that a wide ceiling reflects once comes back down as an even sky would. */
TEST_ON_DEVICES(units, the_last_bounce_still_finds_the_sky)
{
    struct sketch sketch = open_floor(0.5f);
    add_made_of(&sketch, shape_flipped(shape_floor(2000, 1)),
                (struct sketch_material){"ceiling", .albedo = splat(0.5f)});
    const struct baked *baked =
        bake_sketch(&sketch, device,
                    WHITE_SKY "bounces: 1\nobjects: [{match: ceiling, lightmap: false}, {match: floor, cast: false}]");
    CHECK_COLOUR(baked_everywhere(baked).mean, splat(0.5f * PI), 0.005, 0);
}

TEST_ON_DEVICES(units, albedo_is_factor_times_texture_times_vertex_colour_even_of_metal)
{
    struct sketch sketch = sketch_create();
    struct shape room = shape_with(shape_room(1), SHAPE_NORMALS | SHAPE_UVS | SHAPE_COLOURS);
    for (size_t i = 0; i < room.corner_count; i++)
        room.corners[i].colour[0] = 0.5f;
    const uint32_t srgb_of_a_half = 0xffbcbcbc;
    add_made_of(&sketch, room,
                (struct sketch_material){
                    .albedo = {1, 0.25f, 1}, .emission = splat(1), .texture = {1, 1, &srgb_of_a_half, false}});
    json_object_set_new(json_object_get(sketch_item(&sketch, "materials", 0), "pbrMetallicRoughness"), "metallicFactor",
                        json_real(1));
    vec3 wanted = {PI / (1 - 0.5029f * 0.5f), PI / (1 - 0.5029f * 0.25f), PI / (1 - 0.5029f)};
    CHECK_COLOUR(baked_everywhere(bake_sketch(&sketch, device, "texels_per_unit: 8\nsamples: 128")).mean, wanted, 0.01,
                 0);
}

TEST_ON_DEVICES(units, no_light_enters_a_sealed_room_even_far_from_the_origin)
{
    struct sketch sketch = sketch_create();
    int room =
        sketch_mesh(&sketch, shape_room(2), sketch_material(&sketch, (struct sketch_material){.albedo = splat(0.9f)}));
    sketch_node(&sketch, room,
                (struct sketch_node){"room", {300, 0, 0}, .rotation = rotation_about(normalised((vec3){1, 2, 3}), 1)});
    sketch_node(&sketch, room, (struct sketch_node){"other", .translation = {-300, 0, 0}});
    const struct baked *baked =
        bake_sketch(&sketch, device, NOON WHITE_SKY "texels_per_unit: 4\nsamples: 128\nrussian_roulette: false");
    CHECK(largest(baked_everywhere(baked).most) == 0);
}

TEST(units, starlight_and_daylight_give_one_picture)
{
    const float lux[] = {0x1p-12f, 0x1p17f};
    float shares[2];
    for (int i = 0; i < 2; i++) {
        struct sketch sketch = open_floor(3);
        add_made_of(&sketch, shape_box((vec3){-0.5f, 0, -0.5f}, (vec3){0.5f, 1, 0.5f}),
                    (struct sketch_material){.albedo = splat(0.8f)});
        const struct baked *baked =
            bake_sketch(&sketch, "cpu",
                        "lights: [{type: sun, direction: [1, -1, 0], intensity: %.12g, angle: 5}]\n"
                        "texels_per_unit: 8\ntarget_error: default\ndenoise: default",
                        lux[i]);
        shares[i] = baked_grey(baked, (vec3){-0.8f, 0, 0}, UP) / lux[i];
    }
    CHECK(shares[0] > 0.75f);
    CHECK_NEAR(shares[0], shares[1], 1e-4);
}

TEST(units, a_long_sliver_is_lit_where_its_texels_are)
{
    struct sketch sketch = sketch_create();
    add_black(&sketch, "wire", shape_quad((vec3){0, 0, -100}, (vec3){0, 0, 200}, (vec3){0.002f, 0, 0}));
    vec3 light = {0, 1, 90};
    sketch_light(&sketch, (struct sketch_light){"point", 10, .position = light});
    const struct baked *baked = bake_sketch(&sketch, "cpu", "samples: 16");
    CHECK_NEAR(baked_grey(baked, (vec3){0.001f, 0, 90}, UP), 10, 0.1);
}
