/* A square light of 1 m at y = 2, and a roof at y = 1 over the floor's x < 0. */
#include <string.h>

#include "tests/transport/known.h"

#define SQUARE_LIGHT \
    "lights: [{type: rect, position: [0, 2, 0], direction: [0, -1, 0], up: [0, 0, 1], size: [1, 1], intensity: 100}]"

static const struct baked *bake_half_roofed(const char *device, const char *keys)
{
    struct sketch sketch = open_floor(3);
    add_black(&sketch, "roof", shape_quad((vec3){-2, 1, -2}, (vec3){0, 0, 4}, (vec3){2, 0, 0}));
    return bake_sketch(&sketch, device, "bounces: 0\nobjects: [{match: roof, lightmap: false}]\n%s\n" SQUARE_LIGHT,
                       keys);
}

/* At the floor's x, from the part of the light beyond `edge`. */
static void check_lit_beyond(const struct baked *baked, float x, float edge)
{
    double lux = lux_from_panel((vec3){x, 0, 0}, (vec3){edge, 2, -0.5f}, (vec3){0.5f, 2, 0.5f}, 100);
    CHECK_NEAR(baked_grey(baked, (vec3){x, 0, 0}, UP), lux, 0.02 * lux + 0.3);
}

TEST_ON_DEVICES(shadows, a_penumbra_is_exact_with_one_ray_or_many)
{
    const char *keys[] = {"samples: 256", "samples: 32\nshadow_samples: 7"};
    for (size_t way = 0; way < COUNT_OF(keys); way++) {
        const struct baked *baked = bake_half_roofed(device, keys[way]);
        for (int i = -4; i <= 10; i++)
            check_lit_beyond(baked, 0.1f * (float)i, greater(-0.1f * (float)i, -0.5f));
        CHECK(baked_grey(baked, (vec3){-1, 0, 0}, UP) == 0);
    }
}

TEST_ON_DEVICES(shadows, semi_soft_keeps_the_inner_penumbra_and_saves_rays)
{
    const struct baked *baked = bake_half_roofed(device, "shadows: semi-soft\nshadow_samples: 16\nsamples: 32");
    for (int i = 2; i <= 4; i++) {
        check_lit_beyond(baked, -0.1f * (float)i, 0.1f * (float)i);
        check_lit_beyond(baked, 0.1f * (float)i, -0.5f);
    }
    CHECK_NEAR(info_number(baked->info, "shadow_rays") / info_number(baked->info, "paths"), 9, 0.5);
}

TEST_ON_DEVICES(shadows, the_occluder_cache_changes_no_bit)
{
    const json_t *off = bake_half_roofed(device, "occluder_cache: false\nshadow_samples: 16\nsamples: 16")->info;
    const json_t *on = bake_half_roofed(device, "occluder_cache: true\nshadow_samples: 16\nsamples: 16")->info;
    CHECK(strcmp(info_digest(on), info_digest(off)) == 0);
    CHECK(info_number(off, "occluder_cache_hits") == 0);
    CHECK(info_number(on, "occluder_cache_hits") > 0.4 * info_number(on, "shadow_rays"));
}

/* Slats throw umbras and penumbras of every width. Two of them cut through lights. */
static const json_t *bake_slats(const char *device, const char *shadows, const char *cache)
{
    struct sketch sketch = open_floor(3);
    for (int i = 0; i < 6; i++)
        add_black(&sketch, "roof",
                  shape_quad((vec3){0.9f * (float)i - 3, 0.3f + 0.33f * (float)i, -2}, (vec3){0, 0, 4},
                             (vec3){0.7f, 0.1f * (float)(i % 3), 0}));
    sketch_add(&sketch, "roof", shape_quad((vec3){1, 2.2f, 0}, (vec3){0.3f, 0, 0}, (vec3){0, 0, 0.3f}),
               sketch_material(&sketch, (struct sketch_material){.emission = {90, 90, 90}}));
    const char *lights = "lights: [{type: sun, direction: [0.3, -1, 0], angle: 4, intensity: 3},"
                         " {type: point, position: [0.9, 1.7, 1], radius: 0.15, intensity: 9},"
                         " {type: point, position: [-1.5, 3, 0.5], radius: 0.15, intensity: 30},"
                         " {type: disc, position: [0, 1.3, -1], direction: [0, -1, 0.2], radius: 0.2, intensity: 70},"
                         " {type: rect, position: [-1, 2, 0], direction: [0, -1, 0], size: [0.1, 0.6], intensity: 99}]";
    const char *keys = "bounces: 0\nobjects: [{match: roof, lightmap: false}]\nsamples: 32\nshadow_samples: 8";
    return bake_sketch(&sketch, device, "%s\nshadows: %s\noccluder_cache: %s\n%s", keys, shadows, cache, lights)->info;
}

TEST_ON_DEVICES(shadows, one_test_of_a_whole_light_changes_no_bit)
{
    const char *ways[] = {"exact", "semi-soft"};
    for (size_t way = 0; way < COUNT_OF(ways); way++) {
        const json_t *off = bake_slats(device, ways[way], "false"), *on = bake_slats(device, ways[way], "true");
        CHECK(strcmp(info_digest(on), info_digest(off)) == 0);
        CHECK(info_number(on, "occluder_cache_hits") > 0.2 * info_number(on, "shadow_rays"));
    }
}

TEST_ON_DEVICES(shadows, a_target_error_spends_shadow_rays_on_the_penumbra)
{
    const struct baked *baked = bake_half_roofed(device, "texels_per_unit: 8\nsamples: 2048\ntarget_error: 0.01");
    CHECK(info_number(baked->info, "shadow_rays") < 0.6 * info_number(baked->info, "paths"));
    for (int i = -3; i <= 12; i += 5)
        check_lit_beyond(baked, 0.1f * (float)i, greater(-0.1f * (float)i, -0.5f));
}

/* A slit passes a thousandth of the light, so most texels have not met it when they are taken for fully shaded. */
TEST(shadows, thinned_shadow_rays_still_find_a_slit)
{
    struct sketch sketch = open_floor(0.5f);
    add_black(&sketch, "roof",
              shape_joined(shape_quad((vec3){-2, 1.999f, -2}, (vec3){0, 0, 4}, (vec3){2, 0, 0}),
                           shape_quad((vec3){0.001f, 1.999f, -2}, (vec3){0, 0, 4}, (vec3){2, 0, 0})));
    const struct baked *baked = bake_sketch(&sketch, "cpu",
                                            "bounces: 0\nsamples: 8192\ntarget_error: 0.01\ntexels_per_unit: 80\n"
                                            "objects: [{match: roof, lightmap: false}]\n" SQUARE_LIGHT);
    double lux = lux_from_panel((vec3){0.14f, 0, 0.14f}, (vec3){0, 1.999f, -0.5f}, (vec3){0.001f, 1.999f, 0.5f}, 100);
    CHECK_NEAR(baked_everywhere(baked).mean.x, lux, 0.08 * lux);
    CHECK(info_number(baked->info, "shadow_rays") < 0.9 * info_number(baked->info, "paths"));
}

TEST_ON_DEVICES(shadows, with_no_bounce_the_sky_is_thinned_too_and_keeps_its_strength)
{
    struct sketch sketch = open_floor(1);
    const struct baked *baked = bake_sketch(&sketch, device,
                                            "bounces: 0\nsamples: 1024\ntarget_error: 0.01\ntexels_per_unit: 4\n"
                                            "environment: {color: 1}\n"
                                            "lights: [{type: sun, direction: [0, 1, 0], intensity: 1000}]\n");
    CHECK_NEAR(baked_everywhere(baked).mean.x, M_PI, 1e-3);
    CHECK(info_number(baked->info, "closest_rays") < 0.3 * info_number(baked->info, "paths"));
}

/* No texel stops before 1 / target_error samples, so the two bakes trace the same paths. Subsampling direct light must
 * then leave the bounced light exactly as it was. */
TEST_ON_DEVICES(shadows, light_subsampling_keeps_direct_and_bounced_light)
{
    const struct baked *bakes[2];
    for (int subsampled = 0; subsampled < 2; subsampled++) {
        struct sketch sketch = sketch_create();
        add_made_of(&sketch, shape_room(1), (struct sketch_material){.albedo = splat(0.5f)});
        sketch_light(&sketch, (struct sketch_light){"point", 1, .position = {0, 0.5f, 0}});
        bakes[subsampled] = bake_sketch(
            &sketch, device, "bounces: 2\nsamples: 512\ntexels_per_unit: 6\ntarget_error: %g", 0.001 * subsampled);
    }
    double paths = info_number(bakes[0]->info, "paths");
    double saved = info_number(bakes[0]->info, "shadow_rays") - info_number(bakes[1]->info, "shadow_rays");
    CHECK(info_number(bakes[1]->info, "paths") == paths);
    CHECK_THAT(saved > 0.2 * paths, "%g shadow rays are saved in %g paths", saved, paths);
    CHECK(raw_mean(bakes[1], TERM_BOUNCED).mean == raw_mean(bakes[0], TERM_BOUNCED).mean);
    check_same_mean(bakes[1], bakes[0], 0.005);
}

TEST(shadows, later_bounces_use_the_cache_too_and_keep_their_bits)
{
    const json_t *infos[2];
    for (int cached = 0; cached < 2; cached++) {
        struct sketch sketch = sketch_create();
        int grey = sketch_material(&sketch, (struct sketch_material){.albedo = splat(0.8f)});
        sketch_add(&sketch, "floor", shape_floor(3, 0), grey);
        sketch_add(&sketch, "roof", shape_floor(2.5f, 0.3f), grey);
        infos[cached] = bake_sketch(&sketch, "cpu",
                                    NOON "texels_per_unit: 8\nrussian_roulette: false\nbounces: 8\noccluder_cache: %s",
                                    cached ? "true" : "false")
                            ->info;
    }
    CHECK(strcmp(info_digest(infos[0]), info_digest(infos[1])) == 0);
    CHECK(info_number(infos[1], "occluder_cache_hits")
          > 0.6 * info_number(infos[1], "paths")); /* More than the first points have. */
}

/* Of the panels over the floor, one is opaque, one lets half through and one casts nothing. */
static const json_t *bake_awnings(float sun_angle, const char *cache)
{
    struct sketch sketch = sketch_create();
    int grey = sketch_material(&sketch, (struct sketch_material){.albedo = splat(0.8f)});
    int gauze =
        sketch_material(&sketch, (struct sketch_material){.albedo = splat(0.8f), .alpha_mode = "BLEND", .alpha = 0.5f});
    sketch_add(&sketch, "floor", shape_floor(4, 0), grey);
    sketch_add(&sketch, "roof", shape_moved(shape_floor(2, 0.5f), (vec3){-1, 0, 0}), grey);
    sketch_add(&sketch, "gauze", shape_moved(shape_floor(1, 0.4f), (vec3){1, 0, -1}), gauze);
    sketch_add(&sketch, "ghost", shape_moved(shape_floor(1, 0.3f), (vec3){1, 0, 1}), grey);
    return bake_sketch(&sketch, "cpu",
                       "lights: [{type: sun, direction: [0.3, -1, 0.2], angle: %g, intensity: 3},"
                       " {type: sun, direction: [-1, -0.4, 0], intensity: 1}]\n"
                       "objects: [{match: ghost, cast: false}]\nenvironment: {color: 1}\n"
                       "texels_per_unit: 8\nrussian_roulette: false\nbounces: 2\noccluder_cache: %s",
                       sun_angle, cache)
        ->info;
}

TEST(shadows, the_sun_map_and_the_sky_s_blockers_change_no_bit)
{
    const float angles[] = {0, 0.53f, 10};
    for (size_t i = 0; i < COUNT_OF(angles); i++)
        CHECK(strcmp(info_digest(bake_awnings(angles[i], "true")), info_digest(bake_awnings(angles[i], "false"))) == 0);
}
