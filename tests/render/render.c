/* Tests the pictures of `render`. */
#include "kernels/material.h"
#include "tests/export/exported.h"

#define ALBEDO ((vec3){0.8f, 0.4f, 0.2f})
#define FROM_ABOVE "--camera", "0,1,0:0,0,0:90", "--size", "16x16" /* sees from -1 to 1, with -Z at the top */

/* A floor that a sun gives pi lux, so that it shows its albedo. */
static struct sketch sunny_floor(void)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "floor", shape_floor(2, 0),
               sketch_material(&sketch, (struct sketch_material){.albedo = ALBEDO}));
    sketch_light(&sketch, (struct sketch_light){"directional", .intensity = PI});
    return sketch;
}

/* A patch that casts no shadow, over one of the picture's 4 x 4 squares. */
static void add_patch(struct sketch *sketch, int column, int row, float height, struct sketch_material material)
{
    vec3 middle = scaled((vec3){column * 0.5f - 0.75f, 0, row * 0.5f - 0.75f}, 1 - height);
    sketch_add(sketch, "patch", shape_moved(shape_floor(0.5f * (1 - height), height), middle),
               sketch_material(sketch, material));
}

TEST(render, shows_albedo_times_light_through_whatever_is_see_through)
{
    struct sketch sketch = sunny_floor();
    add_patch(&sketch, 0, 0, 0.1f, (struct sketch_material){.emission = {0, 3, 0}});
    add_patch(&sketch, 3, 0, 0, (struct sketch_material){.albedo = {0, 0, 1}, .alpha_mode = "BLEND", .alpha = 0.25f});
    add_patch(&sketch, 0, 3, 0.1f, (struct sketch_material){.albedo = {0.5f, 1, 1}, .transmission = 1});
    add_patch(&sketch, 0, 3, 0.2f, (struct sketch_material){.albedo = {0.5f, 0.5f, 1}, .transmission = 1});
    add_patch(&sketch, 3, 3, 0.1f, (struct sketch_material){.alpha_mode = "MASK", .alpha = 0.2f});
    sketch_add(&sketch, "patch", shape_flipped(shape_floor(4, 0.5f)), NO_MATERIAL);
    const struct baked *baked = bake_sketch(
        &sketch, "cpu", "samples: 1024\ntexels_per_unit: 4\nbounces: 0\nobjects: [{match: patch, cast: false}]");
    struct exr_image picture = RENDER(baked, FROM_ABOVE);
    CHECK_COLOUR(image_pixel(picture, 8, 8), ALBEDO, 1e-3, 0);
    CHECK_COLOUR(image_pixel(picture, 1, 1), ((vec3){0, 3, 0}), 1e-3, 0);
    CHECK_COLOUR(image_pixel(picture, 14, 1), ((vec3){0.6f, 0.3f, 0.4f}), 1e-3, 0);
    CHECK_COLOUR(image_pixel(picture, 1, 14), splat(0.2f), 1e-3, 0);
    CHECK_COLOUR(image_pixel(picture, 14, 14), ALBEDO, 1e-3, 0);
    CHECK_COLOUR(image_pixel(RENDER(baked, FROM_ABOVE, "--mode", "lighting", "--exposure", "2"), 8, 8), splat(2), 1e-3,
                 0);
}

TEST(render, a_double_sided_surface_is_drawn_from_behind)
{
    struct sketch sketch = sunny_floor();
    sketch_add(&sketch, "leaf", shape_flipped(shape_floor(0.25f, 0.5f)),
               sketch_material(&sketch, (struct sketch_material){.double_sided = true}));
    const struct baked *baked = bake_sketch(&sketch, "cpu", "samples: 1\nobjects: [{match: leaf, cast: false}]");
    CHECK_COLOUR(image_pixel(RENDER(baked, FROM_ABOVE), 8, 8), splat(0), 0, 0);
}

TEST(render, an_edge_is_averaged_and_a_surface_with_no_lightmap_borrows_light)
{
    struct sketch sketch = sunny_floor();
    struct shape cover = shape_quad((vec3){0.0625f, 0.0001f, -1}, (vec3){0, 0, 2}, (vec3){1, 0, 0});
    sketch_add(&sketch, "cover", cover, sketch_material(&sketch, (struct sketch_material){.albedo = splat(0.1f)}));
    struct exr_image picture =
        RENDER(bake_sketch(&sketch, "cpu",
                           "samples: 16\nprobes: off\nobjects: [{match: cover, lightmap: false, cast: false}]"),
               FROM_ABOVE);
    CHECK_COLOUR(image_pixel(picture, 12, 8), splat(0.1f), 1e-3, 0);
    CHECK_COLOUR(image_pixel(picture, 8, 8), scaled(plus(ALBEDO, splat(0.1f)), 0.5f), 0.05, 0);
}

TEST(render, mixed_lamps_look_as_baked_ones_do)
{
    struct exr_image pictures[2];
    for (int mixed = 0; mixed < 2; mixed++) {
        struct sketch sketch = sunny_floor();
        const char *keys = test_text(
            "layers: [shadowmask]\nlights: [{type: spot, intensity: 30, position: [0.2, 2, 0], direction: [0, -1, 0], "
            "outer_angle: 60, mixed: %s}]",
            mixed ? "true" : "false");
        pictures[mixed] = RENDER(bake_sketch(&sketch, "cpu", "%s", keys), FROM_ABOVE);
    }
    for (uint32_t i = 1; i < 15; i++)
        CHECK_COLOUR(image_pixel(pictures[1], i, 5), image_pixel(pictures[0], i, 5), 0.015, 0);
}

/* The rug has no lightmap, and half of it lies under a roof that the camera looks through from behind. */
TEST(render, mixed_lamps_light_and_shadow_what_has_no_lightmap)
{
    struct sketch sketch = sketch_create();
    int black = sketch_material(&sketch, (struct sketch_material){0});
    sketch_add(&sketch, "floor", shape_floor(4, 0), black);
    sketch_add(&sketch, "rug", shape_floor(3, 0.01f), black);
    sketch_add(&sketch, "roof", shape_quad((vec3){0, 0.5f, -2}, (vec3){2, 0, 0}, (vec3){0, 0, 4}), black);
    const struct baked *baked =
        bake_sketch(&sketch, "cpu",
                    "samples: 1\nlayers: [shadowmask]\nobjects: [{match: rug, lightmap: false}]\n"
                    "lights: [{type: sun, intensity: 10, direction: [0, -1, 0], mixed: true}]");
    struct exr_image picture = RENDER(baked, FROM_ABOVE, "--mode", "lighting");
    CHECK_COLOUR(image_pixel(picture, 4, 8), splat(10 / PI), 0.01, 0);
    CHECK_COLOUR(image_pixel(picture, 12, 8), splat(0), 0, 0);
}

TEST(render, each_of_many_mixed_lamps_lights_what_is_in_its_range)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "floor", shape_floor(20, 0), NO_MATERIAL);
    const char *keys = "texels_per_unit: 4\nsamples: 16\nlayers: [shadowmask]\nlights:\n";
    for (int i = 0; i < 25; i++)
        keys = test_text("%s- {type: point, intensity: %d, position: [%d, 1, %d], range: 2, mixed: true}\n", keys,
                         i + 1, i % 5 * 4 - 8, i / 5 * 4 - 8);
    const struct baked *baked = bake_sketch(&sketch, "cpu", "%s", keys);
    for (int i = 0; i < 25; i += 6) { /* A unit to the side of a lamp: 45 degrees, and 3/4 of it left by the range. */
        int x = i % 5 * 4 - 7, z = i / 5 * 4 - 8;
        struct exr_image picture =
            RENDER(baked, "--camera", test_text("%d,1,%d:%d,0,%d:0.1", x, z, x, z), "--size", "1x1");
        CHECK_NEAR(image_pixel(picture, 0, 0).x / (i + 1), sqrt(0.5) / 2 * 0.75 / PI, 1e-3);
    }
}

TEST(render, views_come_before_cameras_and_a_bare_scene_is_framed)
{
    struct sketch sketch = sunny_floor();
    struct exr_image framed = RENDER(bake_sketch(&sketch, "cpu", "samples: 1"), "--size", "64x36");
    CHECK(image_pixel(framed, 32, 18).x > 0);
    for (uint32_t x = 0; x < 64; x++)
        CHECK(image_pixel(framed, x, 0).x == 0 && image_pixel(framed, x, 35).x == 0);

    sketch = sunny_floor();
    sketch_camera(&sketch, (vec3){0, 1, 0}, (vec3){0, 1, -1}, 0.5f);
    const struct baked *baked = bake_sketch(
        &sketch, "cpu",
        "environment: {color: [0, 0, 7]}\nviews: [{position: [0, 1, 1], target: [0, 0, 0], fov: 2, aspect: 64}]");
    struct exr_image first = RENDER(baked, NULL);
    CHECK(first.width == 1280 && first.height == 20 && image_pixel(first, 640, 10).x > 0);
    CHECK_COLOUR(image_pixel(RENDER(baked, "--view", "1", "--size", "4x4"), 2, 2), ((vec3){0, 0, 7}), 1e-5, 0);
    CHECK_SAYS(RUN(LIGHTFARM, "render", baked->archive, "--view", "2"), "has 2 views and cameras");
}

TEST(render, exposure_brings_any_light_to_a_middle_grey)
{
    struct sketch sketch = sunny_floor();
    const struct baked *baked = bake_sketch(&sketch, "cpu", "environment: {color: [1, 1, 1], intensity: 30000}");
    REQUIRE(CHECK_STATUS(
        RUN(LIGHTFARM, "render", baked->archive, "-o", test_path("a.png"), FROM_ABOVE, "--mode", "lighting"), 0));
    CHECK_NEAR(srgb_to_linear(image_pixel(read_image(test_path("a.png")), 8, 8).y), 0.25, 0.01);
}

TEST(render, false_colours_tell_texels_apart)
{
    struct sketch sketch = sunny_floor();
    sketch_add(&sketch, "lid", shape_floor(0.5f, 0.1f), NO_MATERIAL);
    const struct baked *baked = bake_sketch(&sketch, "cpu", "texels_per_unit: 4\nsamples: 64");
    struct exr_image charts = RENDER(baked, FROM_ABOVE, "--mode", "charts"),
                     texels = RENDER(baked, FROM_ABOVE, "--mode", "texels");
    CHECK(length3(minus(normalised(image_pixel(charts, 8, 8)), normalised(image_pixel(charts, 2, 2)))) > 0.05f);
    CHECK(fabsf(image_pixel(texels, 2, 2).x - image_pixel(texels, 4, 2).x) > 0.1f);
    vec3 samples = image_pixel(RENDER(baked, FROM_ABOVE, "--mode", "samples"), 2, 2);
    vec3 error = image_pixel(RENDER(baked, FROM_ABOVE, "--mode", "error"), 2, 2);
    vec3 sound = image_pixel(RENDER(baked, FROM_ABOVE, "--mode", "invalid"), 2, 2);
    CHECK(samples.x > 10 * samples.z && error.z > error.y && sound.x == sound.z);
}

TEST(render, flags_are_read_whole_or_refused)
{
    static const char *const flags[][2] = {{"--camera", "1,2,3"},
                                           {"--camera", "1,2,3:1,2,3"},
                                           {"--camera", "1,2,3:0,0,0:180"},
                                           {"--camera", "1,2,3:0,0,0:50:1"},
                                           {"--camera", "nan,0,0:1,1,1"},
                                           {"--size", "640"},
                                           {"--size", "0x4"},
                                           {"--size", "4x"},
                                           {"--size", "4x4x4"},
                                           {"--size", "1.5x4"},
                                           {"--size", "99999x4"},
                                           {"--mode", "li"}};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        CHECK_SAYS(RUN(LIGHTFARM, "render", "none.h5", flags[i][0], flags[i][1]), test_text("%s takes", flags[i][0]));
    CHECK_SAYS(RUN(LIGHTFARM, "render", "none.h5", "--camera", "1,-2,3.5:0,1,0"), "none.h5");
}
