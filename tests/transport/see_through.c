/* Cut-outs, blended surfaces, glass, and objects that some rays pass. */
#include "tests/transport/known.h"

static struct shape cube(float half_side)
{
    return shape_box(splat(-half_side), splat(half_side));
}

TEST_ON_DEVICES(see_through, a_cut_out_casts_the_shadow_of_its_solid_pixels)
{
    struct sketch sketch = open_floor(3);
    const uint32_t pixels[] = {0x30000000, 0xff000000, 0x30000000, 0x30000000};
    add_made_of(&sketch, shape_quad((vec3){-1, 1, -1}, (vec3){2, 0, 0}, (vec3){0, 0, 2}),
                (struct sketch_material){.alpha_mode = "MASK", .alpha = 1, .texture = {2, 2, pixels, false}});
    const struct baked *baked = bake_sketch(&sketch, device, NOON "samples: 16");
    for (int i = 0; i < 4; i++)
        CHECK_NEAR(baked_grey(baked, grid_point(i, 2, 0.5f), UP), i == 1 ? 0 : 100, 0.01);
}

TEST_ON_DEVICES(see_through, a_blended_surface_passes_one_minus_alpha)
{
    struct sketch sketch = open_floor(1);
    add_made_of(&sketch, cube(1), (struct sketch_material){"veil", .alpha_mode = "BLEND", .alpha = 0.4f});
    const struct baked *baked = bake_sketch(
        &sketch, device, "environment: {color: [20, 20, 20]}\n" NOON "objects: [{match: veil, lightmap: false}]");
    CHECK_COLOUR(baked_everywhere(baked).mean, splat(0.6f * (100 + 20 * PI)), 0.01, 0);
}

TEST_ON_DEVICES(see_through, panes_multiply_their_colours_for_sun_and_sky)
{
    struct sketch sketch = open_floor(1);
    add_made_of(&sketch, cube(1), (struct sketch_material){"pane", {0.25f, 1, 0.5f}, .transmission = 1});
    add_made_of(&sketch, cube(2), (struct sketch_material){"pane", {0.5f, 0.5f, 0}, .transmission = 1});
    const struct baked *baked = bake_sketch(&sketch, device,
                                            "environment: {color: [20, 20, 20]}\n" NOON
                                            "samples: 16\nobjects: [{match: pane, lightmap: false}]");
    CHECK_COLOUR(baked_everywhere(baked).mean, scaled((vec3){0.125f, 0.5f, 0}, 100 + 20 * PI), 0.002, 0);
}

/* What the glass does not pass it reflects, so a white one in an even sky is not there at all. */
TEST_ON_DEVICES(see_through, half_clear_glass_keeps_the_light)
{
    struct sketch sketch = open_floor(0.5f);
    add_made_of(&sketch, cube(1), (struct sketch_material){"pane", splat(1), .transmission = 0.6f});
    const struct baked *baked = bake_sketch(
        &sketch, device, WHITE_SKY "objects: [{match: pane, lightmap: false}, {match: floor, cast: false}]");
    CHECK_COLOUR(baked_everywhere(baked).mean, splat(PI), 0.005, 0);
}

TEST_ON_DEVICES(see_through, bounced_light_is_tinted_once)
{
    struct sketch sketch = open_floor(0.2f);
    add_made_of(&sketch, shape_flipped(shape_floor(400, 1)), (struct sketch_material){"ceiling", .albedo = splat(1)});
    add_made_of(&sketch, cube(0.15f), (struct sketch_material){"pane", {0.25f, 0.5f, 1}, .transmission = 1});
    const struct baked *baked =
        bake_sketch(&sketch, device,
                    "lights: [{type: sun, direction: [3, 4, 0], intensity: 100}]\nbounces: 1\n"
                    "samples: 1024\nobjects: [{match: ceiling, lightmap: false}, {match: pane, lightmap: false}]");
    CHECK_COLOUR(baked_everywhere(baked).mean, ((vec3){20, 40, 80}), 0.04, 0);
}

/* Long, slanted panes are what spatial splits would put in many leaves. */
TEST_ON_DEVICES(see_through, each_of_sixty_panes_counts_once)
{
    struct sketch sketch = open_floor(1);
    struct shape panes = {0};
    for (int i = 0; i < 60; i++)
        shape_add(&panes, shape_quad((vec3){-20, -18 + 0.01f * (float)i, -21}, (vec3){40, 40, 40}, (vec3){-1, 0, 3}));
    add_made_of(&sketch, panes, (struct sketch_material){"panes", splat(0.97f), .transmission = 1});
    const struct baked *baked =
        bake_sketch(&sketch, device, NOON "bounces: 0\nsamples: 16\nobjects: [{match: panes, lightmap: false}]");
    CHECK_NEAR(baked_grey(baked, (vec3){0, 0, 0}, UP), 100 * pow(0.97, 60), 0.02);
}

TEST_ON_DEVICES(see_through, each_level_of_detail_is_lit_as_if_alone)
{
    struct sketch sketch = open_floor(4);
    add_black(&sketch, "Roof_LOD0", shape_floor(1, 1.1f));
    add_black(&sketch, "Roof_LOD1", shape_floor(2, 1));
    const struct baked *baked = bake_sketch(&sketch, device, NOON WHITE_SKY "samples: 64");
    CHECK_NEAR(baked_grey(baked, (vec3){0, 1.1f, 0}, UP), 100 + PI, 0.01);
    CHECK_NEAR(baked_grey(baked, (vec3){0, 1, 0}, UP), 100 + PI, 0.01);
    CHECK(baked_grey(baked, (vec3){0.8f, 0, 0}, UP) > 100);
    CHECK(baked_grey(baked, (vec3){0, 0, 0}, UP) < PI);
}
