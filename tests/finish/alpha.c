#include "tests/finish/stage.h"

#define SOLID 0xffffffffu

static const char *const modes[] = {"MASK", "BLEND"};

/* Only the middle third of its texture, each way, is clear. */
static int windowed(struct sketch *sketch, const char *mode, bool smooth)
{
    static const uint32_t pixels[] = {SOLID, SOLID, SOLID, SOLID, 0, SOLID, SOLID, SOLID, SOLID};
    return sketch_material(sketch,
                           (struct sketch_material){.alpha_mode = mode, .alpha = 1, .texture = {3, 3, pixels, smooth}});
}

static struct shape hut(float inner, float thickness)
{
    return shape_turned(shape_joined(shape_flipped(crate(inner, -0.05f, 0.5f)), crate(inner + thickness, -0.1f, 0.6f)),
                        0.3f);
}

TEST(alpha, a_wall_that_uses_no_clear_pixel_keeps_the_sun_out)
{
    for (int i = 0; i < 4; i++) {
        bool kept = i / 2;
        struct shape walls = hut(0.4f, 0.4f * TEXEL), ground = shape_floor(1.5f, 0);
        for (size_t k = 0; k < walls.corner_count; k++)
            walls.corners[k].uv = (vec2){walls.corners[k].uv.x, 0.1f * walls.corners[k].uv.y};
        struct sketch sketch = sketch_create();
        sketch_add(&sketch, "floor", kept ? shape_with(ground, SHAPE_UVS | SHAPE_LIGHTMAP_UVS) : ground,
                   black(&sketch));
        sketch_add(&sketch, "hut", walls, windowed(&sketch, modes[i % 2], true));
        const struct baked *baked = bake_sketch(&sketch, "cpu", SKY NOON "samples: 16\ndenoise: filter");
        CHECK(light_round(baked, 0.4f - 0.03f * TEXEL, 0.3f).most < 0.01f);
        CHECK(light_round(baked, 0.4f + (kept ? 3 : 0.43f) * TEXEL, 0.3f).least > 99);
    }
}

/* Each of the wall's two triangles is partly clear: by a window in its texture, or by vertex alpha towards its top. */
TEST(alpha, a_wall_that_is_partly_clear_is_a_wall_where_it_is_not)
{
    static const float z = 0.02f, hair = 0.03f * TEXEL;
    for (int i = 0; i < 3; i++) {
        struct shape wall = shape_quad((vec3){-1, 0, z}, (vec3){2, 0, 0}, (vec3){0, 0.6f, 0});
        for (size_t k = 0; k < wall.corner_count; k++)
            wall.corners[k].colour[3] = wall.corners[k].position.y > 0 ? 0.25f : 1;
        struct sketch sketch = stage(1.5f);
        int plain = sketch_material(&sketch, (struct sketch_material){.alpha_mode = "MASK", .alpha = 1});
        sketch_add(&sketch, "wall", i < 2 ? wall : shape_with(wall, SHAPE_COLOURS),
                   i < 2 ? windowed(&sketch, modes[i], false) : plain);
        sketch_light(&sketch, (struct sketch_light){"directional", 100, .direction = {0, -1, -1}});
        const struct baked *baked = bake_sketch(&sketch, "cpu", FILTERED "samples: 16");
        CHECK(baked_grey(baked, (vec3){0, 0, z - hair}, UP) == 0);
        CHECK_NEAR(baked_grey(baked, (vec3){0, 0, z + hair}, UP), 100 * sqrt(0.5), 0.1);
        CHECK_NEAR(baked_grey(baked, (vec3){0, 0, z - (i < 2 ? 0.3f : 0.55f)}, UP), 100 * sqrt(0.5), 0.5);
    }
}

TEST(alpha, a_wall_that_uses_only_clear_pixels_cuts_nothing)
{
    struct shape walls = hut(0.4f, 0.4f * TEXEL);
    for (size_t k = 0; k < walls.corner_count; k++)
        walls.corners[k].uv = (vec2){0.5f, 0.5f};
    struct sketch sketch = stage(1.5f);
    sketch_add(&sketch, "hut", walls, windowed(&sketch, "MASK", false));
    const struct baked *baked =
        bake_sketch(&sketch, "cpu", NOON "samples: 1\nobjects: [{match: hut, lightmap: false}]");
    CHECK(baked->bake.unwrapped.atlas.triangle_count == 2 && count_texels(baked, TEXEL_CUT) == 0);
}
