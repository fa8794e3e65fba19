#include "tests/finish/stage.h"

static const float angles[] = {0, 0.3f, PI / 4};
static const float thicknesses[] = {0, 0.3f * TEXEL, TEXEL, 1.7f * TEXEL};

static struct shape hut(float inner, float thickness, float angle)
{
    struct shape shape = shape_flipped(crate(inner, -0.05f, 0.5f));
    if (thickness > 0)
        shape_add(&shape, crate(inner + thickness, -0.1f, 0.6f));
    return shape_turned(shape, angle);
}

TEST(walls, a_thin_one_keeps_both_its_sides)
{
    for (size_t i = 0; i < COUNT_OF(angles) * COUNT_OF(thicknesses); i++) {
        float inner = 0.5f + 0.007f * i, thickness = thicknesses[i % 4], angle = angles[i / 4];
        struct sketch sketch = stage_with(2, hut(inner, thickness, angle));
        const struct baked *baked = bake_sketch(&sketch, "cpu", SKY NOON "samples: 16\ndenoise: filter");
        float inside = light_round(baked, inner - 0.03f * TEXEL, angle).most;
        float outside = light_round(baked, inner + thickness + 0.03f * TEXEL, angle).least;
        CHECK_THAT(inside == 0 && outside > 99, "%g thick at %g: %g lux in, %g out", thickness, angle, inside, outside);
    }
}

/* Its walls are boxes that all run the whole length, so at the corners two sides lie in one place. */
TEST(walls, thick_ones_may_overlap_with_their_sides_flush)
{
    for (int i = 0; i < 6; i++) {
        float inner = 0.4f + 0.013f * i, outer = inner + 3.3f * TEXEL, angle = 0.27f * i;
        struct shape walls =
            with_four_walls(crate(outer, 0.5f, 0.7f), (vec3){inner, 0, -outer}, (vec3){outer, 0.5f, outer});
        struct sketch sketch = stage_with(2, shape_turned(walls, angle));
        float least = light_round(bake_sketch(&sketch, "cpu", NOON "samples: 16"), outer + 0.03f * TEXEL, angle).least;
        CHECK_THAT(least > 85, "turned by %g: %g lux", angle, least);
    }
}

/* The four tiles outside, each an object, reach under the walls and a little way into the hut. */
TEST(walls, the_rim_of_a_tile_may_show_behind_one)
{
    static const float rims[] = {0.1f * TEXEL, 0.4f * TEXEL};
    for (size_t i = 0; i < COUNT_OF(rims); i++) {
        float edge = 0.5f - rims[i];
        struct sketch sketch = stage_with(2 * edge, hut(0.5f, 0.2f * TEXEL, 0));
        for (int side = 0; side < 4; side++)
            sketch_add(&sketch, "tile",
                       shape_turned(shape_quad((vec3){edge, 0, -edge}, (vec3){0, 0, edge + 1}, (vec3){1 - edge, 0, 0}),
                                    side * PI / 2),
                       black(&sketch));
        const struct baked *baked = bake_sketch(&sketch, "cpu", NOON FILTERED "samples: 16");
        for (int step = -4; step <= 4; step++)
            CHECK(baked_grey(baked, (vec3){0.5f - rims[i] / 2, 0, 0.1f * step}, UP) == 0);
    }
}

/* The wall is too thin for any site to lie in it, and each triangle's third corner is far along it. */
TEST(walls, nothing_is_stitched_through_one_between_long_boards)
{
    struct sketch sketch = sketch_create();
    for (int side = -1; side <= 0; side++)
        sketch_add(&sketch, "board", shape_quad((vec3){0.125f * side, 0, -2}, (vec3){0, 0, 4}, (vec3){0.125f, 0, 0}),
                   black(&sketch));
    sketch_add(&sketch, "wall", shape_box((vec3){-0.02f * TEXEL, 0, -3}, (vec3){0.02f * TEXEL, 0.5f, 3}),
               black(&sketch));
    sketch_add(&sketch, "roof", shape_quad((vec3){0, 0.5f, -3}, (vec3){0, 0, 6}, (vec3){1, 0, 0}), black(&sketch));
    const struct baked *baked = bake_sketch(&sketch, "cpu", NOON "samples: 16");
    for (int step = -9; step <= 9; step++)
        CHECK(baked_grey(baked, (vec3){0.1f * TEXEL, 0, 0.2f * step}, UP) == 0);
}

/* A sample that rounding puts beyond the cut would show among so many. */
TEST(walls, no_sample_strays_over_a_cut)
{
    struct sketch sketch = stage(1.5f);
    sketch_add(&sketch, "hut", hut(0.5f, 0, 0.3f), sketch_material(&sketch, (struct sketch_material){0}));
    sketch_add(&sketch, "far", shape_moved(shape_floor(0.1f, 0), (vec3){900, 0, 900}), black(&sketch));
    CHECK(light_round(bake_sketch(&sketch, "cpu", NOON "samples: 256"), 0.497f, 0.3f).most == 0);
}

TEST(walls, a_round_one_may_stand_on_a_hillside)
{
    static const vec2 hill[] = {{1.5f, -0.3f}, {1, -0.13f}, {0.5f, -0.03f}, {0, 0}};
    static const vec2 tent[] = {{0, 0.5f}, {0.6f, 0.5f}, {0.6f, -0.4f}};
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "hill", shape_lathe(hill, 4, 20), black(&sketch));
    sketch_add(&sketch, "tent", shape_moved(shape_lathe(tent, 3, 14), (vec3){0.3f, 0, 0}), black(&sketch));
    const struct baked *baked = bake_sketch(&sketch, "cpu", NOON FILTERED "samples: 16");
    for (int i = 0; i < 40; i++) {
        float radius = 0.87f + 0.001f * i, light = baked_grey(baked, (vec3){radius, 0.07f - 0.2f * radius, 0}, UP);
        if (fabsf(radius - 0.9f) > 0.0015f)
            CHECK_THAT(radius < 0.9f ? light == 0 : light > 90, "%g lux at %g", light, radius);
    }
}

/* Its faces look outwards, as those of a crate do. */
TEST(walls, a_house_of_single_ones_is_no_solid)
{
    struct shape house = shape_joined(shape_fence(0.77f, -0.1f, 0.5f), shape_fence(0.77f, 0.65f, 1));
    struct sketch sketch = stage_with(2.5f, shape_joined(house, shape_floor(1.54f, 1)));
    const struct baked *baked = bake_sketch(&sketch, "cpu", NOON FILTERED "samples: 16");
    CHECK(light_round(baked, 0.77f - 0.03f * TEXEL, 0).most == 0);
    CHECK(light_round(baked, 0.77f + 0.03f * TEXEL, 0).least > 99);
}

static size_t count_pieces(struct shape thing)
{
    struct sketch sketch = stage_with(2, thing);
    return bake_sketch(&sketch, "cpu", SKY "samples: 1\nobjects: [{match: thing, lightmap: false}]")
        ->bake.unwrapped.atlas.triangle_count;
}

TEST(walls, nothing_else_cuts_a_floor)
{
    CHECK(count_pieces(crate(0.6f, 0, 1)) == 2);
    CHECK(count_pieces(crate(0.03f, 0, 1)) == 2);
    CHECK(count_pieces(shape_fence(0.5f, 0, 0.5f * TEXEL)) == 2);
    CHECK(count_pieces(hut(0.5f, 3.5f * TEXEL, 0)) == 2);
    CHECK(count_pieces(shape_room(2)) == 2);
    CHECK(count_pieces(shape_fence(0.5f, 0, 1)) > 2);
}

/* The first two tiles are crossed alike, the third is mirrored under its hut, and the last two are not crossed. */
TEST(walls, instances_that_are_crossed_alike_go_on_sharing)
{
    struct sketch sketch = sketch_create();
    int tile = sketch_mesh(&sketch, shape_moved(shape_floor(2, 0), (vec3){0.2f, 0, 0.1f}), black(&sketch));
    int cover = sketch_mesh(&sketch, hut(0.52f, 0, 0.2f), black(&sketch));
    for (int i = 0; i < 5; i++) {
        sketch_node(&sketch, tile, (struct sketch_node){"tile", {0, 0, 4 * i}, .scale = {i == 2 ? -1 : 1, 1, 1}});
        if (i < 3)
            sketch_node(&sketch, cover, (struct sketch_node){"hut", .translation = {0, 0, 4 * i}});
    }
    const struct baked *baked =
        bake_sketch(&sketch, "cpu", NOON "samples: 16\nobjects: [{match: hut, lightmap: false}]");
    CHECK(baked->bake.unwrapped.atlas.unwrap_count == 3);
    for (int i = 0; i < 3 * 4; i++) {
        vec3 middle = {0, 0, (float)(i & ~3)}, outward = turned((vec3){1, 0, 0.4f}, 0.2f + i * PI / 2);
        CHECK(baked_grey(baked, plus_scaled(middle, outward, 0.518f), UP) == 0);
        CHECK(baked_grey(baked, plus_scaled(middle, outward, 0.522f), UP) > 99);
    }
}

TEST(walls, the_dark_side_wins_where_uvs_are_kept)
{
    for (size_t i = 0; i < COUNT_OF(angles) * COUNT_OF(thicknesses); i++) {
        float inner = 0.5f + 0.007f * i, thickness = thicknesses[i % 4], angle = angles[i / 4];
        struct sketch sketch = uncut_stage_with(2.5f, hut(inner, thickness, angle));
        const struct baked *baked = bake_sketch(&sketch, "cpu", NOON FILTERED "samples: 16");
        float inside = light_round(baked, inner - 0.03f * TEXEL, angle).most;
        CHECK_THAT(inside < 1, "%g thick at %g: %g lux", thickness, angle, inside);
        CHECK(light_round(baked, inner + 3 * TEXEL, angle).least > 99);
    }
}

#define SLANTING_SUN "lights: [{type: sun, direction: [0, -1, -1], intensity: 100, angle: 0}]\n"

static float light_on_wall(const struct baked *baked, float texels_up)
{
    return baked_grey(baked, (vec3){0, texels_up * TEXEL, 0.1f}, (vec3){0, 0, 1});
}

/* Its UVs are kept, so no cut helps. */
TEST(walls, one_that_is_sunk_in_a_floor_is_lit_to_its_foot)
{
    for (int i = 0; i < 8; i++) {
        struct shape wall = shape_quad((vec3){-0.5f, -0.7f * TEXEL * (i + 1), 0.1f}, (vec3){1, 0, 0}, UP);
        struct sketch sketch = stage_with(3, shape_with(wall, SHAPE_UVS | SHAPE_LIGHTMAP_UVS));
        if (i % 2) {
            /* Over a sea, the underside of a double-sided floor would be in view. */
            json_object_del(sketch_item(&sketch, "materials", 0), "doubleSided");
            sketch_add(&sketch, "sea", shape_floor(3, -0.6f), black(&sketch));
        }
        CHECK_NEAR(light_on_wall(bake_sketch(&sketch, "cpu", FILTERED SLANTING_SUN "samples: 16"), 0.02f),
                   100 * sqrt(0.5), 0.01);
    }
}

/* The wall reaches no floor, as one that is sunk does not. */
TEST(walls, one_that_has_a_ledge_is_not_underground)
{
    struct shape wall = shape_quad((vec3){-0.5f, -0.53f, 0.1f}, (vec3){1, 0, 0}, UP);
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "wall", shape_with(wall, SHAPE_UVS | SHAPE_LIGHTMAP_UVS), black(&sketch));
    sketch_add(&sketch, "ledge", shape_quad((vec3){-0.5f, 0, 0.1f}, (vec3){0, 0, TEXEL}, (vec3){1, 0, 0}),
               black(&sketch));
    const struct baked *baked = bake_sketch(&sketch, "cpu", FILTERED SLANTING_SUN "samples: 16");
    CHECK(count_texels(baked, TEXEL_BURIED) == 0);
    CHECK(light_on_wall(baked, -0.4f) < 35);
}

TEST(walls, one_that_runs_through_two_storeys_is_right_in_both)
{
    struct sketch sketch = stage_with(3, shape_quad((vec3){-0.5f, -0.52f, 0.1f}, (vec3){1, 0, 0}, UP));
    sketch_add(&sketch, "cellar", shape_floor(3, -0.52f), black(&sketch));
    const struct baked *baked = bake_sketch(&sketch, "cpu", FILTERED SLANTING_SUN "samples: 16");
    CHECK_NEAR(light_on_wall(baked, 0.02f), 100 * sqrt(0.5), 0.01);
    CHECK(light_on_wall(baked, -0.02f) == 0);
}
