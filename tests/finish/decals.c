#include "tests/finish/stage.h"

#define SLANTING_SUN "lights: [{type: sun, direction: [-1, -1, -1], intensity: 100, angle: 0}]\n"

/* Its texture is a chequer of solid, clear and half clear paint. */
static void add_decal(struct sketch *sketch, struct shape shape, const char *mode)
{
    static const uint32_t pixels[] = {0xffffffff, 0, 0x80ffffff, 0xffffffff};
    struct sketch_material paint = {.alpha_mode = mode, .alpha = 1, .texture = {2, 2, pixels, false}};
    sketch_add(sketch, "decal", shape, sketch_material(sketch, paint));
}

/* Floors and walls, each with a decal at another height. All face the sun alike. */
TEST_ON_DEVICES(decals, they_do_not_darken_the_surface_under_them)
{
    static const float heights[] = {0, 1e-4f, 0.002f, 0.02f};
    struct sketch sketch = sketch_create();
    for (size_t i = 0; i < 4 * COUNT_OF(heights); i++) {
        vec3 corner = {2 * (float)i, 0, -2 * (float)i}, u = {1, 0, 0}, v = i % 2 ? UP : (vec3){0, 0, -1};
        vec3 inset = plus_scaled(plus_scaled(corner, plus(u, v), 0.27f), cross3(u, v), heights[i / 4]);
        sketch_add(&sketch, "surface", shape_quad(corner, u, v), sketch_material(&sketch, (struct sketch_material){0}));
        add_decal(&sketch, shape_quad(inset, scaled(u, 0.45f), scaled(v, 0.45f)), i & 2 ? "MASK" : "BLEND");
    }
    struct spread light =
        baked_everywhere(bake_sketch(&sketch, device, SLANTING_SUN "samples: 16\ntexels_per_unit: 32"));
    CHECK_COLOUR(light.least, splat(100 / sqrtf(3)), 0.001, 0);
    CHECK_COLOUR(light.most, splat(100 / sqrtf(3)), 0.001, 0);
}

TEST(decals, a_cut_out_that_is_higher_up_casts_its_shadow)
{
    struct sketch sketch = stage(1);
    add_decal(&sketch, shape_floor(1, 0.06f), "MASK");
    const struct baked *baked = bake_sketch(&sketch, "cpu", NOON "samples: 16");
    float sum = 0;
    for (int i = 0; i < 4; i++)
        sum += baked_grey(baked, turned((vec3){0.25f, 0, 0.25f}, i * PI / 2), UP);
    CHECK_NEAR(sum, 100, 0.01);
}

/* The decal runs under the lid of a box that is lower than it. */
TEST(decals, no_sample_is_lifted_through_a_cover)
{
    struct sketch sketch = stage_with(0.5f, shape_flipped(crate(0.3f, -0.1f, 0.012f)));
    add_decal(&sketch, shape_floor(2, 0.02f), "BLEND");
    sketch_add(&sketch, "apron", shape_floor(2, -0.001f), black(&sketch));
    CHECK(light_round(bake_sketch(&sketch, "cpu", NOON "samples: 16"), 0.2f, 0).most == 0);
}
