#include "kernels/random.h"
#include "tests/finish/stage.h"

static const float angles[] = {0, 0.3f, PI / 4};

/* With no thickness, each wall has a face on both its sides. */
static struct shape cupboard(float inner, float thickness, float angle)
{
    struct shape inside = shape_flipped(crate(inner, -0.05f, 2 * TEXEL));
    return shape_turned(shape_joined(inside, crate(inner + thickness, -0.05f - thickness, 2 * TEXEL + thickness)),
                        angle);
}

/* Makes the second material single-sided, so that its faces stay as they are wound. */
static struct sketch with_single_sides(struct sketch sketch)
{
    json_object_del(sketch_item(&sketch, "materials", 1), "doubleSided");
    return sketch;
}

static float brightest_within(const struct baked *baked, float half, float angle)
{
    return greater(light_round(baked, half - 0.02f * TEXEL, angle).most, light_round(baked, half / 2, angle).most);
}

TEST(nooks, a_sealed_one_is_black_and_the_floor_round_it_is_lit)
{
    for (size_t i = 0; i < 3 * COUNT_OF(angles); i++) {
        float inner = (0.4f + 0.11f * (float)i) * TEXEL, thickness = 0.3f * TEXEL * (float)(i % 3),
              angle = angles[i / 3];
        struct sketch sketch = with_single_sides(stage_with(1.03f, cupboard(inner, thickness, angle)));
        const struct baked *baked = bake_sketch(&sketch, "cpu", NOON FILTERED "samples: 16");
        float inside = brightest_within(baked, inner, angle);
        float outside = light_round(baked, inner + thickness + 0.03f * TEXEL, angle).least;
        CHECK_THAT(inside == 0 && outside > 99, "case %zu: %g lux in, %g out", i, inside, outside);
    }
}

TEST(nooks, a_sealed_one_is_black_where_uvs_are_kept)
{
    for (size_t i = 0; i < 3 * COUNT_OF(angles); i++) {
        float inner = (0.55f + 0.1f * (float)i) * TEXEL, thickness = 0.3f * TEXEL * (float)(i % 3),
              angle = angles[i / 3];
        struct sketch sketch = with_single_sides(uncut_stage_with(1.03f, cupboard(inner, thickness, angle)));
        const struct baked *baked = bake_sketch(&sketch, "cpu", NOON FILTERED "samples: 16");
        float inside = brightest_within(baked, inner, angle);
        CHECK_THAT(inside == 0, "case %zu: %g lux", i, inside);
        CHECK(light_round(baked, inner + 3 * TEXEL, angle).least > 99);
    }
}

/* Two instances of a tile that keeps its UVs, so that neither is cut. They meet at x = `join`. */
static struct sketch tiles_with(float join, struct shape thing)
{
    struct sketch sketch = sketch_create();
    int tile = sketch_mesh(&sketch, shape_with(shape_floor(1.5f, 0), SHAPE_UVS | SHAPE_LIGHTMAP_UVS), black(&sketch));
    for (int side = -1; side <= 1; side += 2)
        sketch_node(&sketch, tile, (struct sketch_node){"tile", .translation = {join + 0.75 * side}});
    sketch_add(&sketch, "hut", thing, black(&sketch));
    return with_single_sides(sketch);
}

/* The second tile shows in the hut as a rim along a wall, a wedge, or the tip of a corner. */
TEST(nooks, a_sliver_of_a_chart_behind_a_wall_gets_no_light_from_outside)
{
    static const float turns[] = {0, 0.05f, 0.5f, PI / 4};
    for (size_t i = 0; i < 2 * COUNT_OF(turns); i++) {
        float inner = 0.29f, angle = turns[i / 2], depth = (i % 2 ? 0.3f : 0.1f) * TEXEL;
        struct shape hut =
            shape_joined(shape_flipped(crate(inner, -0.05f, 0.5f)), crate(inner + 0.1f * TEXEL, -0.1f, 0.6f));
        struct sketch sketch = tiles_with(inner * (cosf(angle) + sinf(angle)) - depth, shape_turned(hut, angle));
        float inside = brightest_within(bake_sketch(&sketch, "cpu", NOON FILTERED "samples: 16"), inner, angle);
        CHECK_THAT(inside == 0, "case %zu: %g lux", i, inside);
    }
}

TEST(nooks, a_rim_in_a_lit_room_takes_the_light_of_the_room)
{
    struct sketch sketch = tiles_with(0.5f - 0.1f * TEXEL, shape_flipped(crate(0.5f, -0.05f, 1)));
    sketch_light(&sketch, (struct sketch_light){"point", 1, .position = {0, 0.9f, 0}});
    sketch_light(&sketch, (struct sketch_light){"directional", 100, .direction = DOWN});
    const struct baked *baked = bake_sketch(&sketch, "cpu", FILTERED "samples: 16");
    CHECK_NEAR(baked_grey(baked, (vec3){0.5f - 0.05f * TEXEL, 0, 0}, UP), 0.9 / pow(0.81 + 0.25, 1.5), 0.1);
}

TEST(nooks, a_floor_leaks_neither_way_under_a_single_sided_wall)
{
    for (int way = -1; way <= 1; way += 2) {
        struct sketch sketch =
            with_single_sides(uncut_stage_with(1, shape_quad((vec3){-2, 0, 0.02f}, (vec3){4, 0, 0}, UP)));
        sketch_light(&sketch, (struct sketch_light){"directional", 100, .direction = {0, -1, way}});
        const struct baked *baked = bake_sketch(&sketch, "cpu", FILTERED "samples: 16");
        CHECK(baked_grey(baked, (vec3){0, 0, 0.02f + 0.03f * TEXEL * way}, UP) == 0);
        CHECK(baked_grey(baked, (vec3){0, 0, 0.02f - 3 * TEXEL * way}, UP) > 70);
    }
}

static struct shape skirting(float height, bool closed)
{
    static const float depth = 0.015f;
    if (closed)
        return shape_box((vec3){-0.5f, 0, 0}, (vec3){0.5f, height, depth});
    return shape_joined(shape_quad((vec3){-0.5f, 0, depth}, (vec3){1, 0, 0}, (vec3){0, height, 0}),
                        shape_quad((vec3){-0.5f, height, 0}, (vec3){0, 0, depth}, (vec3){1, 0, 0}));
}

/* The wall is sunk in the floor. The board is a box, or only a front and a top. */
TEST(nooks, no_dark_line_shows_above_a_skirting_board)
{
    for (int i = 0; i < 8; i++) {
        float height = 0.09f + 0.047f * (float)(i >> 1), least = INFINITY;
        struct sketch sketch = stage_with(1, skirting(height, i % 2));
        sketch_add(&sketch, "wall", shape_box((vec3){-0.5f, -0.1f, -0.1f}, (vec3){0.5f, 1.5f, 0}), black(&sketch));
        sketch_light(&sketch, (struct sketch_light){"directional", 100, .direction = {0, -1, -1}});
        const struct baked *baked = bake_sketch(&sketch, "cpu", FILTERED "samples: 16");
        for (int step = -3; step <= 3; step++)
            least = lesser(baked_grey(baked, (vec3){0.1f * step, height + 0.03f * TEXEL, 0}, (vec3){0, 0, 1}), least);
        CHECK_THAT(least > 69, "case %d: %g lux", i, least);
    }
}

/* A tyre is about two texels thick. Its tread sees half of the sky or more, and the shaft in the stack is dark. */
TEST(nooks, stacked_tyres_get_no_dark_wedges)
{
    enum { SIDES = 12, SEGMENTS = 32, TYRES = 5 };
    vec2 outline[SIDES + 1];
    for (int i = 0; i <= SIDES; i++) {
        vec2 way = on_circle((float)(i % SIDES) / SIDES);
        outline[i] = (vec2){1.3f + 0.58f * way.x, 0.58f * way.y};
    }
    struct sketch sketch = sketch_create();
    int tyre = sketch_mesh(&sketch, shape_lathe(outline, SIDES + 1, SEGMENTS), black(&sketch));
    for (int i = 0; i < TYRES; i++)
        sketch_node(&sketch, tyre, (struct sketch_node){"tyre", .translation = {0, 1.12 * i}});
    const struct baked *baked = bake_sketch(&sketch, "cpu", SKY FILTERED "samples: 64\ntexels_per_unit: 2");
    float least = INFINITY;
    for (int i = 0; i < 2 * SEGMENTS; i++) {
        float angle = 2 * PI * (float)(i >> 1) / SEGMENTS;
        vec3 point =
            turned((vec3){(outline[0].x + outline[1].x) / 2, 2.24f + outline[1].y * (i % 2 ? 0.5f : -0.5f), 0}, angle);
        least = lesser(baked_grey(baked, point, turned((vec3){1, 0, 0}, angle)), least);
    }
    CHECK_THAT(least > 0.75f * PI, "%g lux", least);
}

/* The lamp makes the box a room, with a back half that does not cast. Its floor gets under 0.1 lux from that. */
TEST(nooks, a_double_sided_box_with_a_lamp_keeps_the_sun_out)
{
    for (int i = 0; i < 4; i++) {
        float half = i % 2 ? 0.3f : 0.6f;
        struct shape box = shape_turned(crate(half, -0.05f, 0.5f), 0.3f);
        struct sketch sketch = i / 2 ? uncut_stage_with(2, box) : stage_with(2, box);
        sketch_light(&sketch, (struct sketch_light){"point", 0.01f, .position = {0, 0.4f, 0}});
        sketch_light(&sketch, (struct sketch_light){"directional", 100, .direction = DOWN});
        const struct baked *baked = bake_sketch(&sketch, "cpu", FILTERED "samples: 16\ntexels_per_unit: 8");
        CHECK_THAT(brightest_within(baked, half, 0.3f) < 0.1f, "case %d", i);
        CHECK_THAT(i / 2 || light_round(baked, half + 0.005f, 0.3f).least > 99, "case %d", i);
    }
}

/* Rocks are five or six texels wide, and run through each other. */
static struct sketch heap_of_rocks(void)
{
    struct sketch sketch = sketch_create();
    int material = black(&sketch);
    json_object_del(sketch_item(&sketch, "materials", material), "doubleSided");
    for (uint32_t i = 0; i < 300; i++) {
        struct shape rock = shape_box(splat(-2.5f * TEXEL), splat(2.5f * TEXEL));
        rock.corner_count -= 6; /* A rock that was modelled for a cliff lacks the face that is hidden. */
        vec3 place = {to_fraction(hash_pair(i, 0)), 0.3f * to_fraction(hash_pair(i, 1)), to_fraction(hash_pair(i, 2))};
        for (struct shape_corner *corner = rock.corners; corner < rock.corners + rock.corner_count; corner++) {
            for (uint32_t axis = 0; axis < 3; axis++) {
                vec3 at = turned(corner->position, 2 * PI * to_fraction(hash_pair(i, 3 + axis)));
                corner->position = (vec3){at.y, at.z, at.x};
            }
            corner->position = plus_scaled(corner->position, place, 2);
        }
        sketch_add(&sketch, "rock", shape_with(rock, 0), material);
    }
    return sketch;
}

/* A texel that was traced with a small error had light, so only a leak fix can have made it black. A few pockets have
 * an upright face by chance, and pass for nooks. Were all taken for nooks, one lit texel in 75 would be black. */
TEST(nooks, the_hollows_in_a_heap_of_rocks_put_no_black_spots_on_it)
{
    struct sketch sketch = heap_of_rocks();
    const struct lightmap *map = bake_sketch(&sketch, "cpu", SKY "samples: 32")->bake.lightmaps.pages;
    size_t lit = 0, spots = 0;
    for (size_t at = 0; at < (size_t)map->width * map->height; at++) {
        bool was_lit = map->states[at] != TEXEL_BURIED && map->error[at] > 0 && map->error[at] < 0.25f;
        lit += was_lit;
        spots += was_lit && brightness(map->irradiance[at]) == 0;
    }
    CHECK_THAT(lit > 1000 && spots < lit / 300, "%zu of %zu lit texels are black", spots, lit);
}

/* A glazing bar runs through its pane, so most of its top is behind that, in the shade of a roof.
 */
TEST(nooks, a_ledge_that_runs_through_a_facade_is_lit_where_it_shows)
{
    struct sketch sketch =
        stage_with(3, shape_joined(shape_quad((vec3){-1, 0, 1}, (vec3){2, 0, 0}, UP), shape_floor(2, 1)));
    sketch_add(&sketch, "bar", shape_box((vec3){-0.5f, 0.5f, 1 - 0.6f * TEXEL}, (vec3){0.5f, 0.52f, 1 + 0.3f * TEXEL}),
               1);
    sketch = with_single_sides(sketch);
    const struct baked *baked = bake_sketch(&sketch, "cpu", NOON FILTERED "samples: 16");
    for (int step = -4; step <= 4; step++)
        CHECK_NEAR(baked_grey(baked, (vec3){0.1f * step, 0.52f, 1 + 0.2f * TEXEL}, UP), 100, 1);
}
