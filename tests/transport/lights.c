/* Each kind of light, and how little noise it leaves. */
#include <string.h>

#include "common/file.h"
#include "kernels/random.h"
#include "tests/transport/known.h"

static void check_lit_by_panel(const struct baked *baked, vec3 low, vec3 high, double nits, double share)
{
    for (int i = 0; i < 25; i++) {
        double lux = lux_from_panel(grid_point(i, 5, 1), low, high, nits);
        CHECK_NEAR(baked_grey(baked, grid_point(i, 5, 1), UP), lux, share * lux);
    }
}

static const char *written(const char *name, const void *data, size_t size)
{
    REQUIRE(file_write(test_path(name), data, size, &(struct error){0}));
    return name;
}

TEST_ON_DEVICES(lights, a_rect_is_an_even_panel)
{
    struct sketch sketch = open_floor(3);
    const struct baked *baked = bake_sketch(&sketch, device,
                                            "samples: 64\nlights: [{type: rect, position: [0, 1, 0], "
                                            "direction: [0, -1, 0], up: [0, 0, 1], size: [1.25, 0.5], intensity: 40}]");
    check_lit_by_panel(baked, (vec3){-0.625f, 1, -0.25f}, (vec3){0.625f, 1, 0.25f}, 40, 0.02);
}

TEST_ON_DEVICES(lights, a_disc_is_right_from_near_and_far)
{
    for (int step = 0; step < 2; step++) {
        float height = step ? 1.5f : 0.25f;
        struct sketch sketch = open_floor(0.25f);
        const struct baked *baked = bake_sketch(&sketch, device,
                                                "texels_per_unit: 64\nlights: [{type: disc, position: [0, %g, 0], "
                                                "direction: [0, -1, 0], radius: 0.5, intensity: 40}]",
                                                height);
        CHECK_COLOUR(mean_over_grid(baked, 3, 0.02f), splat(PI * 40 * 0.25f / (0.25f + square(height))), 0.01, 0);
    }
}

/* Within its spread, a receiver sees only the lamp. The falloff 1 - tan(a) / tan(h) then integrates to this. */
static double lux_under_spread(double nits, double degrees)
{
    double half = degrees * M_PI / 360;
    return M_PI * nits * (1 - half / tan(half));
}

TEST_ON_DEVICES(lights, a_spread_narrows_a_rect_and_a_disc)
{
    const char *const shapes[] = {"type: rect, size: [1.5, 1]", "type: disc, radius: 0.5"};
    for (int i = 0; i < 4; i++) {
        double degrees = i < 2 ? 2 : 40;
        struct sketch sketch = open_floor(4);
        const struct baked *baked = bake_sketch(
            &sketch, device,
            "samples: 256\nlights: [{%s, position: [0, 1, 0], direction: [0, -1, 0], spread: %g, intensity: 40}]",
            shapes[i % 2], degrees);
        CHECK_COLOUR(mean_over_grid(baked, 3, 0.02f), splat(lux_under_spread(40, degrees)), 0.01, 0);
        CHECK_NEAR(baked_grey(baked, (vec3){1.5f, 0, 0}, UP), 0, 1e-6);
    }
}

/* From afar the lamp is sampled by area, and is as good as a point. */
TEST_ON_DEVICES(lights, a_spread_falls_with_the_tangent)
{
    struct sketch sketch = open_floor(3);
    const struct baked *baked =
        bake_sketch(&sketch, device,
                    "samples: 64\ntexels_per_unit: 16\nlights: [{type: rect, size: [0.05, 0.05], position: [0, 2, 0], "
                    "direction: [0, -1, 0], spread: 90, intensity: 400}]");
    for (int i = 1; i < 4; i++) {
        float x = 0.4f * i, wanted = 4 / square(4 + x * x) * (1 - x / 2);
        CHECK_NEAR(baked_grey(baked, (vec3){x, 0, 0}, UP), wanted, 0.02 * wanted);
    }
}

TEST_ON_DEVICES(lights, a_rect_on_the_floor_makes_no_fireflies)
{
    struct sketch sketch = open_floor(1.5f);
    const struct baked *baked = bake_sketch(&sketch, device,
                                            "samples: 64\nlights: [{type: rect, position: [0, 0.001, 0], "
                                            "direction: [0, -1, 0], up: [0, 0, 1], size: [1, 1], intensity: 1}]");
    for (int i = 0; i < 100; i++)
        CHECK_NEAR(baked_grey(baked, grid_point(i, 10, 0.4f), UP), PI, 0.05 * PI);
}

TEST_ON_DEVICES(lights, a_rect_flush_with_a_ceiling_is_not_shaded_by_it)
{
    struct sketch sketch = open_floor(3);
    add_black(&sketch, "ceiling", shape_flipped(shape_floor(3, 1.1f)));
    const struct baked *baked = bake_sketch(&sketch, device,
                                            "samples: 64\nlights: [{type: rect, position: [0, 1.1, 0], "
                                            "direction: [0, -1, 0], up: [0, 0, 1], size: [1, 1], intensity: 40}]");
    check_lit_by_panel(baked, (vec3){-0.5f, 1.1f, -0.5f}, (vec3){0.5f, 1.1f, 0.5f}, 40, 0.02);
}

/* Wholly above the horizon, a ball lights as its centre would, and a sun's disc likewise. */
TEST_ON_DEVICES(lights, size_takes_nothing_from_a_bulb_or_a_sun)
{
    struct sketch sketch = open_floor(3);
    const struct baked *baked =
        bake_sketch(&sketch, device,
                    "samples: 128\ntexels_per_unit: 12\nlights:\n"
                    "  - {type: point, position: [0, 1, 0], radius: 0.6, intensity: 30, color: [1, 0, 0]}\n"
                    "  - {type: sun, direction: [0, -1, 0], angle: 60, intensity: 20, color: [0, 1, 0]}");
    vec3 wanted = {0, 20, 0};
    for (int i = 0; i < 81; i++)
        wanted.x += (float)lux_from_point(grid_point(i, 9, 1), UP, 30) / 81;
    CHECK_COLOUR(mean_over_grid(baked, 9, 1), wanted, 0.01, 0);
}

TEST_ON_DEVICES(lights, each_of_two_suns_has_its_own_colour_and_slant)
{
    struct sketch sketch = open_floor(3);
    const struct baked *baked =
        bake_sketch(&sketch, device,
                    "samples: 128\ntexels_per_unit: 12\nlights:\n"
                    "  - {type: sun, direction: [3, -4, 0], angle: 0, intensity: 10, color: [1, 0, 0]}\n"
                    "  - {type: sun, direction: [0, -3, 4], angle: 20, intensity: 30, color: [0, 1, 0]}");
    vec3 wanted = {8, 18, 0};
    CHECK_COLOUR(mean_over_grid(baked, 9, 1), wanted, 0.01, 0);
}

TEST_ON_DEVICES(lights, an_emitter_lights_its_front_alone)
{
    struct sketch sketch = open_floor(3);
    add_black(&sketch, "ceiling", shape_flipped(shape_floor(1, 2)));
    add_made_of(&sketch, shape_flipped(shape_floor(1, 1)), (struct sketch_material){.emission = splat(40)});
    const struct baked *baked = bake_sketch(&sketch, device, "texels_per_unit: 12");
    check_lit_by_panel(baked, (vec3){-0.5f, 1, -0.5f}, (vec3){0.5f, 1, 0.5f}, 40, 0.03);
    CHECK(baked_grey(baked, (vec3){0, 2, 0}, DOWN) == 0);
}

TEST_ON_DEVICES(lights, a_tiny_double_sided_emitter_is_sampled_as_a_light)
{
    struct sketch sketch = open_floor(3);
    add_made_of(&sketch, shape_floor(0.02f, 1),
                (struct sketch_material){.emission = splat(1e5f), .double_sided = true});
    check_lit_by_panel(bake_sketch(&sketch, device, "samples: 16"), (vec3){-0.01f, 1, -0.01f}, (vec3){0.01f, 1, 0.01f},
                       1e5, 0.02);
}

TEST_ON_DEVICES(lights, an_emitter_shines_where_its_texture_does)
{
    struct sketch sketch = open_floor(3);
    add_made_of(&sketch, shape_quad((vec3){-0.5f, 1, -0.5f}, (vec3){1, 0, 0}, (vec3){0, 0, 1}),
                (struct sketch_material){.emission = splat(40)});
    int texture = sketch_texture(&sketch, (struct sketch_image){2, 1, (uint32_t[]){0xff000000, 0xffffffff}, false});
    json_object_set_new(sketch_item(&sketch, "materials", 1), "emissiveTexture", json_pack("{si}", "index", texture));
    const struct baked *baked = bake_sketch(&sketch, device, "texels_per_unit: 10\nsamples: 512");
    check_lit_by_panel(baked, (vec3){0, 1, -0.5f}, (vec3){0.5f, 1, 0.5f}, 40, 0.05);
}

TEST_ON_DEVICES(lights, a_sun_in_a_sky_image_has_its_strength_and_side)
{
    const float down = 8.5f / 32 * PI, turned = PI / 2, around = (40.5f / 64 - 0.5f) * 2 * PI - turned;
    vec3 shadow = {-tanf(down) * cosf(around), 0, -tanf(down) * sinf(around)};
    struct sketch sketch = open_floor(6);
    add_black(&sketch, "roof", shape_floor(0.6f, 1));
    const struct baked *baked =
        bake_sketch(&sketch, device, "samples: 64\ntexels_per_unit: 8\nenvironment: {image: %s, rotation: 90}",
                    sky_with_a_sun(40, 8));
    double lux = 4096 * (2 * PI / 64) * (PI / 32) * sinf(down) * cosf(down) + PI / 4;
    for (int i = 0; i < 25; i++)
        CHECK_NEAR(baked_grey(baked, plus_scaled(grid_point(i, 5, 0.4f), shadow, -2), UP), lux, 0.02 * lux);
    CHECK(baked_grey(baked, shadow, UP) < 1);
}

TEST_ON_DEVICES(lights, an_ies_profile_gives_candela_by_angle)
{
    static const char profile[] = "IESNA:LM-63-2002\nTILT=NONE\n1 -1 1 2 1 1 2 0 0 0\n1 1 10\n0 90\n0\n300 0\n";
    struct sketch sketch = open_floor(3);
    const struct baked *baked = bake_sketch(
        &sketch, device, "samples: 16\nlights: [{type: point, position: [0, 1, 0], direction: [0, -1, 0], ies: %s}]",
        written("fading.ies", profile, sizeof profile - 1));
    for (int i = 0; i < 36; i++) {
        vec3 point = grid_point(i, 6, 1.2f);
        double lux = lux_from_point(point, UP, 300 * (1 - atanf(length3(point)) / (PI / 2)));
        CHECK_NEAR(baked_grey(baked, point, UP), lux, 0.02 * lux);
    }
}

TEST_ON_DEVICES(lights, a_thousand_lamps_leave_little_noise)
{
    enum { SIDE = 32, POINTS = 400 };
    struct sketch sketch = open_floor(SIDE);
    double wanted[POINTS] = {0}, sum = 0, squares = 0;
    for (int i = 0; i < SIDE * SIDE; i++) {
        vec3 position = plus(grid_point(i, SIDE, 15.5f), UP);
        float candela = powf(100, to_fraction(hash(i)));
        sketch_light(&sketch, (struct sketch_light){"point", candela, .position = position});
        for (int j = 0; j < POINTS; j++)
            wanted[j] += lux_from_point(grid_point(j, 20, 14), position, candela);
    }
    const struct baked *baked = bake_sketch(&sketch, device, "samples: 64\ntexels_per_unit: 4\nbounces: 0");
    for (int j = 0; j < POINTS; j++) {
        double error = baked_grey(baked, grid_point(j, 20, 14), UP) / wanted[j] - 1;
        sum += error, squares += error * error;
    }
    CHECK_NEAR(sum / POINTS, 0, 0.015);
    CHECK_NEAR(sqrt(squares / POINTS), 0, 0.08);
}

TEST_ON_DEVICES(lights, a_probe_holds_sky_and_sun_as_spherical_harmonics)
{
    struct sketch sketch = open_floor(1);
    add_black(&sketch, "ground", shape_floor(2000, -0.01f));
    const struct baked *baked =
        bake_sketch(&sketch, device,
                    WHITE_SKY "samples: 4096\ntexels_per_unit: 2\n"
                              "lights: [{type: sun, direction: [-2, -3, 6], intensity: 7, angle: 0}]\n"
                              "objects: [{match: ground, lightmap: false}]\nprobes: {positions: [[0, 1, 0]]}");
    const float x = 2.0f / 7, y = 3.0f / 7, z = -6.0f / 7;
    const float sun[] = {0.2821f,
                         0.4886f * y,
                         0.4886f * z,
                         0.4886f * x,
                         1.0925f * x * y,
                         1.0925f * y * z,
                         0.3154f * (3 * z * z - 1),
                         1.0925f * x * z,
                         0.5463f * (x * x - y * y)};
    const float upper_sky[PROBE_TERMS] = {0.2821f * 2 * PI, 0.4886f * PI};
    for (uint32_t term = 0; term < PROBE_TERMS; term++)
        CHECK_NEAR(baked_harmonic(baked, 0, term).y, 7 * sun[term] + upper_sky[term], 0.02);
}

TEST(lights, a_panel_takes_no_shadow_rays_from_what_lies_behind_it)
{
    struct sketch sketch = open_floor(0.5f);
    add_made_of(&sketch, shape_moved(shape_floor(1, 0.1f), (vec3){0.9f, 0, 0}),
                (struct sketch_material){.emission = splat(1e4f)});
    const struct baked *baked = bake_sketch(
        &sketch, "cpu",
        "samples: 4\nbounces: 0\nlights:\n"
        "  - {type: rect, position: [0, 0.1, 0], direction: [0, 1, 0], up: [0, 0, 1], size: [1, 1], intensity: 10000}\n"
        "  - {type: point, position: [0, 10, 0], intensity: 100}");
    for (int i = 0; i < 16; i++)
        CHECK_NEAR(baked_grey(baked, grid_point(i, 4, 0.2f), UP), 1, 0.01);
}

TEST(lights, a_floodlight_behind_a_wall_does_not_starve_a_candle)
{
    struct sketch sketch = sketch_create();
    add_black(&sketch, "room", shape_room(2));
    sketch_light(&sketch, (struct sketch_light){"point", 1, .position = UP});
    sketch_light(&sketch, (struct sketch_light){"point", 1e8f, .position = {0, 2.5f, 0}});
    const struct baked *baked = bake_sketch(&sketch, "cpu", "bounces: 0\ntexels_per_unit: 8");
    for (int i = 0; i < 9; i++)
        CHECK_NEAR(baked_grey(baked, grid_point(i, 3, 0.5f), UP), lux_from_point(grid_point(i, 3, 0.5f), UP, 1), 0.03);
}
