#include "tests/finish/stage.h"

#define NUDGE 2e-4f

/* The greatest relative step in the floor's light across x = 0. */
static float step_across(const struct baked *baked, float half)
{
    float most = 0;
    for (int i = 0; i < 97; i++) {
        float z = half * ((i + 0.5f) / 48.5f - 1);
        float left = baked_grey(baked, (vec3){-NUDGE, 0, z}, UP), right = baked_grey(baked, (vec3){NUDGE, 0, z}, UP);
        most = greater(fabsf(left - right) / (left + right) * 2, most);
    }
    return most;
}

/* One tile left of x = 0, and instances of a smaller one along its edge. */
static struct sketch tiles(int count, float gap)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "left", shape_moved(shape_floor(1.4f, 0), (vec3){-0.7f - gap, 0, 0}), black(&sketch));
    double side = 1.4 / count;
    int mesh = sketch_mesh(&sketch, shape_floor(side, 0), black(&sketch));
    for (int i = 0; i < count; i++)
        sketch_node(&sketch, mesh,
                    (struct sketch_node){.name = "right",
                                         .translation = {side / 2, 0, (i + 0.5) * side - 0.7},
                                         .rotation = rotation_about(UP, i * PI / 2),
                                         .scale = {i % 2 ? -1 : 1, 1, 1}});
    return sketch;
}

static const struct baked *check_joined(struct sketch sketch, const char *keys, float allowed)
{
    sketch_add(&sketch, "roof", shape_moved(shape_floor(1, 0.8f), (vec3){0.3f, 0, 0}), black(&sketch));
    const struct baked *baked = bake_sketch(&sketch, "cpu", SKY "samples: 16\n%s", keys);
    float step = step_across(baked, 0.7f);
    CHECK_THAT(step < allowed, "a step of %g with %s", step, keys);
    return baked;
}

TEST(seams, pieces_join_at_t_junctions_and_over_cracks)
{
    const char *keys = FILTERED;
    check_joined(tiles(1, 0), keys, 0.004f);
    check_joined(tiles(3, 0), keys, 0.004f);
    check_joined(tiles(2, NUDGE / 2), keys, 0.004f);
}

TEST(seams, pages_and_densities_join)
{
    CHECK(check_joined(tiles(1, 0), FILTERED "lightmap_size: 32", 0.004f)->bake.lightmaps.page_count > 1);
    check_joined(tiles(2, 0), FILTERED "objects: [{match: right, texel_scale: 0.4}]", 0.005f);
}

TEST(seams, raw_light_is_stitched_too)
{
    check_joined(tiles(1, 0), "", 0.005f);
}

TEST(seams, a_wall_on_a_seam_parts_its_sides)
{
    static const float thicknesses[] = {0, 0.3f * TEXEL, 3 * TEXEL};
    for (size_t i = 0; i < COUNT_OF(thicknesses); i++) {
        float half = thicknesses[i] / 2;
        struct sketch sketch = tiles(3, 0);
        struct shape room = shape_flipped(shape_box((vec3){-2, -0.1f, -1}, (vec3){-half, 0.5f, 1}));
        if (half > 0)
            shape_add(&room, shape_box((vec3){-2.1f, -0.2f, -1.1f}, (vec3){half, 0.6f, 1.1f}));
        sketch_add(&sketch, "room", room, black(&sketch));
        const struct baked *baked =
            bake_sketch(&sketch, "cpu", NOON FILTERED "samples: 16\nobjects: [{match: room, lightmap: false}]");
        for (int j = -6; j <= 6; j++) {
            CHECK(baked_grey(baked, (vec3){-half - NUDGE, 0, 0.1f * j}, UP) == 0);
            CHECK_NEAR(baked_grey(baked, (vec3){half + NUDGE, 0, 0.1f * j}, UP), 100, 0.1);
        }
    }
}

TEST(seams, a_shadow_crosses_a_seam_without_ringing)
{
    struct sketch sketch = tiles(3, 0);
    sketch_add(&sketch, "roof", shape_turned(shape_floor(0.8f, 0.5f), 0.2f), black(&sketch));
    const struct baked *baked = bake_sketch(&sketch, "cpu", NOON FILTERED "samples: 64");
    for (int i = -69; i < 70; i++) {
        float z = 0.01f * i, outside = fabsf(z) - 0.4f / cosf(0.2f);
        float left = baked_grey(baked, (vec3){-NUDGE, 0, z}, UP), right = baked_grey(baked, (vec3){NUDGE, 0, z}, UP);
        CHECK_NEAR(left, right, 5);
        if (fabsf(outside) > 2.5f * TEXEL)
            CHECK_NEAR(left, outside > 0 ? 100 : 0, 1);
    }
}

/* The light is raw, so that any seam is a step far greater than those within a texel. */
TEST(seams, a_column_closes_on_itself)
{
    enum { SIDES = 16 };
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "column", shape_lathe((vec2[]){{0.5f, 0}, {0.5f, 0.5f}}, 2, SIDES), black(&sketch));
    sketch_add(&sketch, "roof", shape_floor(3, 0.7f), black(&sketch));
    const struct baked *baked = bake_sketch(&sketch, "cpu", SKY "samples: 4");
    for (int side = 0; side < SIDES; side++)
        for (int level = 0; level < 8; level++) {
            vec3 edge = turned((vec3){0.5f, (level + 0.5f) / 16, 0}, 2 * PI * side / SIDES), out = {edge.x, 0, edge.z};
            vec3 left = plus_scaled(edge, minus(turned(edge, 2 * PI / SIDES), edge), 0.002f);
            vec3 right = plus_scaled(edge, minus(turned(edge, -2 * PI / SIDES), edge), 0.002f);
            CHECK_NEAR(baked_grey(baked, left, out), baked_grey(baked, right, out), 0.03);
        }
}

TEST(seams, a_crease_stays)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "level", shape_quad((vec3){-1, 0, 0}, (vec3){0, 0, 1}, (vec3){1, 0, 0}), black(&sketch));
    sketch_add(&sketch, "slope", shape_quad(splat(0), (vec3){0, 0, 1}, (vec3){0.96f, -0.28f, 0}), black(&sketch));
    const struct baked *baked = bake_sketch(&sketch, "cpu", NOON FILTERED "samples: 16");
    CHECK_NEAR(baked_grey(baked, (vec3){-0.001f, 0, 0.5f}, UP), 100, 0.01);
    CHECK_NEAR(baked_grey(baked, (vec3){0.00096f, -0.00028f, 0.5f}, UP), 96, 0.01);
}

/* Shards face the sun or the ground by turns, and are packed as closely as the padding allows. */
TEST(seams, gutters_hold_their_own_charts_light)
{
    enum { SHARDS = 60 };
    struct shape shards = {0};
    vec3 corners[SHARDS][3];
    for (int i = 0; i < SHARDS; i++) {
        for (int j = 0; j < 3; j++)
            corners[i][j] =
                plus((vec3){i, 0, 0}, turned((vec3){0.03f + 0.037f * ((i * 7 + j * 3) % 11), 0, 0}, i + 2.0f * j));
        shape_add(&shards, shape_triangle(corners[i][0], corners[i][1 + i % 2], corners[i][2 - i % 2]));
    }
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "shards", shards, sketch_material(&sketch, (struct sketch_material){0}));
    const struct baked *baked = bake_sketch(&sketch, "cpu", NOON FILTERED "samples: 16");
    for (int i = 0; i < SHARDS; i++)
        for (int j = 0; j < 3 * 8; j++) {
            vec2 barycentrics = {0.001f + (float)(j & 7) / 8, 0.001f};
            vec3 point =
                interpolate3(corners[i][j / 8], corners[i][(j / 8 + 1) % 3], corners[i][(j / 8 + 2) % 3], barycentrics);
            CHECK_NEAR(baked_grey(baked, point, i % 2 ? DOWN : UP), i % 2 ? 0 : 100, 0.01);
        }
}

TEST(seams, mipmaps_find_no_black)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "shard", shape_triangle(splat(0), (vec3){0, 0, 2}, (vec3){2, 0, 0}), black(&sketch));
    const struct baked *baked = bake_sketch(&sketch, "cpu", NOON "samples: 1");
    const struct lightmap *map = baked->bake.lightmaps.pages;
    size_t dark = 0;
    for (size_t at = 0; at < (size_t)map->width * map->height; at++)
        dark += map->irradiance[at].x < 99;
    CHECK(dark == 0 && count_texels(baked, TEXEL_EMPTY) > 300);
}
