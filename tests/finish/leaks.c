#include "tests/finish/stage.h"

static const float angles[] = {0, 0.3f, PI / 4};

static void check_lit_to_its_foot(const char *what, struct shape thing, float half, float angle)
{
    struct sketch sketch = stage_with(2, shape_turned(thing, angle));
    struct range rim =
        light_round(bake_sketch(&sketch, "cpu", NOON FILTERED "samples: 16"), half + 0.05f * TEXEL, angle);
    CHECK_THAT(rim.least > 97 && rim.most < 101, "%s, turned by %g: %g to %g lux", what, angle, rim.least, rim.most);
}

TEST(leaks, darkness_stays_under_what_stands_on_a_floor)
{
    for (size_t i = 0; i < COUNT_OF(angles); i++) {
        check_lit_to_its_foot("sunk", crate(0.53f, -0.02f, 0.5f), 0.53f, angles[i]);
        check_lit_to_its_foot("resting", crate(0.5f, 0, 0.5f), 0.5f, angles[i]);
        check_lit_to_its_foot("hovering", crate(0.41f, 0.002f, 0.5f), 0.41f, angles[i]);
        check_lit_to_its_foot("hovering higher", crate(0.53f, 0.005f, 0.5f), 0.53f, angles[i]);
        check_lit_to_its_foot("bottomless", shape_joined(shape_fence(0.47f, 0, 0.5f), shape_floor(0.94f, 0.5f)), 0.47f,
                              angles[i]);
        check_lit_to_its_foot("a rug", crate(0.53f, 0, 0.004f), 0.53f, angles[i]);
        check_lit_to_its_foot("a sheet", shape_floor(0.9f, 0.001f), 0.45f, angles[i]);
        check_lit_to_its_foot("a post", crate(0.04f, 0, 0.5f), 0.04f, angles[i]);
    }
}

TEST(leaks, solids_may_abut_and_overlap)
{
    struct shape blocks = shape_box((vec3){-0.53f, 0.1f, -0.53f}, (vec3){0.53f, 0.3f, 0.53f});
    for (int i = 0; i < 16; i++) {
        vec3 low = {-0.53f + 0.265f * (float)(i & 3), 0, -0.53f + 0.265f * (float)(i >> 2)};
        shape_add(&blocks, shape_box(low, plus(low, (vec3){0.265f, 0.1f, 0.265f})));
    }
    check_lit_to_its_foot("abutting", blocks, 0.53f, 0.3f);
    check_lit_to_its_foot("nested", shape_joined(crate(0.53f, -0.1f, 0.5f), crate(0.44f, -0.05f, 0.4f)), 0.53f, 0.3f);
}

/* Three sides and a top, open towards -Z. */
static struct shape booth(float half, float height)
{
    struct shape shape = shape_floor(2 * half, height);
    for (int side = -1; side <= 1; side++)
        shape_add(&shape, shape_turned(shape_quad((vec3){-half, 0, half}, (vec3){2 * half, 0, 0}, (vec3){0, height, 0}),
                                       side * PI / 2));
    return shape;
}

TEST(leaks, a_solid_may_be_sunk_into_a_wall_or_lack_its_back)
{
    for (int sunk = 0; sunk < 2; sunk++) {
        struct sketch sketch = stage_with(2, sunk ? crate(0.28f, 0, 0.6f) : booth(0.28f, 0.6f));
        vec3 corner = {-1, 0, sunk ? 0 : -0.28f};
        sketch_add(&sketch, "wall", shape_quad(corner, (vec3){2, 0, 0}, UP), black(&sketch));
        const struct baked *baked = bake_sketch(&sketch, "cpu", NOON "samples: 16");
        for (int i = -5; i <= 5; i++)
            CHECK_NEAR(baked_grey(baked, (vec3){0.05f * i, 0, 0.281f}, UP), 100, 0.1);
    }
}

TEST(leaks, a_thick_wall_keeps_both_its_sides)
{
    for (size_t i = 0; i < COUNT_OF(angles); i++) {
        float inner = 0.52f, outer = inner + (i ? 3 : 2.2f) * TEXEL;
        struct shape hut = shape_joined(crate(outer, -0.1f, 0.6f), shape_flipped(crate(inner, -0.05f, 0.5f)));
        struct sketch sketch = stage_with(2.5f, shape_turned(hut, angles[i]));
        const struct baked *baked = bake_sketch(&sketch, "cpu", SKY NOON "samples: 16\ndenoise: filter");
        CHECK(light_round(baked, inner - 0.02f * TEXEL, angles[i]).most == 0);
        CHECK(light_round(baked, outer + 0.02f * TEXEL, angles[i]).least > 100);
    }
}

TEST(leaks, walls_may_be_boxes_that_meet_at_the_corners)
{
    for (int i = 0; i < 6; i++) {
        float inner = 0.6f + 0.01f * i, outer = inner + 3 * TEXEL, angle = 0.27f * i;
        struct shape hut =
            with_four_walls(crate(outer, 0.3f, 0.4f), (vec3){inner, 0, -inner}, (vec3){outer, 0.3f, outer});
        struct sketch sketch = stage_with(2.5f, shape_turned(hut, angle));
        const struct baked *baked = bake_sketch(&sketch, "cpu", NOON "samples: 1");
        CHECK(light_round(baked, inner - 0.02f * TEXEL, angle).most == 0);
    }
}

/* At half a metre the walls run between texels and cut none. */
TEST(leaks, nothing_is_blurred_through_a_thin_wall)
{
    for (size_t i = 0; i < 2 * COUNT_OF(angles); i++) {
        float half = i % 2 ? 0.5f : 0.52f, angle = angles[i / 2];
        struct shape room = shape_turned(crate(half, -0.1f, 0.5f), angle);
        struct sketch sketch = uncut_stage_with(2, i % 2 ? shape_flipped(room) : room);
        const struct baked *baked = bake_sketch(&sketch, "cpu", SKY "samples: 16\ndenoise: filter");
        CHECK(light_round(baked, half - 3 * TEXEL, angle).most == 0);
        CHECK(light_round(baked, half + 3 * TEXEL, angle).least > 1.4f);
    }
}

TEST(leaks, a_floor_may_reach_a_little_past_its_walls)
{
    static const float overshoots[] = {0.01f, 0.2f, 0.4f, 0.6f};
    for (size_t i = 0; i < COUNT_OF(overshoots); i++) {
        float half = 0.5f - overshoots[i] * TEXEL;
        struct sketch sketch = uncut_stage_with(1, shape_flipped(crate(half, -0.1f, 0.5f)));
        CHECK(light_round(bake_sketch(&sketch, "cpu", SKY NOON FILTERED), half - 0.001f, 0).most == 0);
    }
}

TEST(leaks, a_closed_hut_keeps_the_light_of_its_lamp)
{
    struct sketch sketch = stage_with(2, crate(0.52f, -0.1f, 1));
    sketch_light(&sketch, (struct sketch_light){"point", 1, .position = {0, 0.5f, 0}});
    const struct baked *baked = bake_sketch(&sketch, "cpu", FILTERED "samples: 16");
    float x = 0.52f - 2.1f * TEXEL;
    CHECK_NEAR(baked_grey(baked, (vec3){x, 0, 0}, UP), 0.5 / pow(0.25 + x * x, 1.5), 0.05);
}

TEST(leaks, open_and_see_through_things_bury_nothing)
{
    struct shape things = shape_floor(1.5f, 0.3f); /* a one-sided roof over a one-sided wall and leaves */
    shape_add(&things, shape_quad((vec3){-0.7f, -0.1f, 0.02f}, (vec3){1.4f, 0, 0}, (vec3){0, 0.4f, 0}));
    for (int i = 0; i < 5; i++)
        shape_add(&things,
                  shape_turned(shape_quad((vec3){0.3f, -0.01f, 0}, (vec3){0.2f, 0.1f, 0}, (vec3){0, 0.1f, 0.2f}), i));
    shape_add(&things, shape_moved(booth(0.3f, 0.5f), (vec3){-1.4f, 0, 0}));
    shape_add(&things, shape_moved(shape_fence(0.4f, 0, 0.4f), (vec3){0, 0, 1.4f}));
    struct sketch sketch = uncut_stage_with(4, things);
    int glass = sketch_material(&sketch, (struct sketch_material){.albedo = splat(1), .transmission = 1});
    sketch_add(&sketch, "tank", shape_moved(crate(0.3f, -0.1f, 0.5f), (vec3){1.4f, 0, 0}), glass);
    const struct baked *baked = bake_sketch(&sketch, "cpu", SKY "samples: 16\nobjects: [{match: t*, lightmap: false}]");
    CHECK(count_texels(baked, TEXEL_CUT) > 20);
    CHECK(count_texels(baked, TEXEL_BURIED) == 0);
}

TEST(leaks, a_level_of_detail_is_not_buried_by_the_finest)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "rock_LOD0", shape_turned(crate(0.45f, 0, 0.6f), 0.5f), black(&sketch));
    sketch_add(&sketch, "rock_LOD1", crate(0.5f, 0.1f, 0.5f), black(&sketch));
    const struct baked *baked = bake_sketch(&sketch, "cpu", SKY "samples: 16");
    CHECK(count_texels(baked, TEXEL_CUT) + count_texels(baked, TEXEL_BURIED) == 0);
}

TEST(leaks, size_and_place_do_not_matter)
{
    static const float scales[] = {0x1p-10f, 0x1p10f, 1};
    for (size_t i = 0; i < COUNT_OF(scales); i++) {
        float scale = scales[i], away = scale == 1 ? 200 : 0;
        struct sketch sketch = sketch_create();
        int mesh = sketch_mesh(&sketch, shape_joined(shape_floor(2, 0), crate(0.53f, 0, 0.5f)), black(&sketch));
        for (int side = away ? -1 : 1; side <= 1; side += 2)
            sketch_node(&sketch, mesh, (struct sketch_node){.translation = {side * away}, .scale = splat(scale)});
        const struct baked *baked = bake_sketch(&sketch, "cpu", NOON "samples: 16\ntexels_per_unit: %.9g", 16 / scale);
        CHECK_NEAR(baked_grey(baked, (vec3){away + 0.535f * scale, 0, 0}, UP), 100, 0.1);
    }
}

/* Normals that point from a point on the Y axis, as smoothing over hard edges leaves them. */
static struct shape smoothed(struct shape shape, float height)
{
    for (struct shape_corner *corner = shape.corners; corner < shape.corners + shape.corner_count; corner++)
        corner->normal = normalised(minus(corner->position, (vec3){0, height, 0}));
    return shape;
}

TEST(leaks, a_coarse_column_has_no_facet_shadows)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "column", shape_lathe((vec2[]){{1, 0}, {1, 0.25f}}, 2, 12), black(&sketch));
    const struct baked *baked = bake_sketch(
        &sketch, "cpu",
        "samples: 16\ntexels_per_unit: 48\nlights: [{type: sun, direction: [-1, 0, -0.1], intensity: 100, angle: 0}]");
    for (int i = 0; i < 12 * 8; i++) {
        float angle = (float)(i >> 3) * PI / 6;
        vec3 a = turned((vec3){1, 0, 0}, angle), b = turned((vec3){1, 0, 0}, angle + PI / 6);
        vec3 point = plus_scaled(a, minus(b, a), ((float)(i & 7) + 0.5f) / 8);
        float wanted = 100 * greater(dot3(normalised(point), normalised((vec3){1, 0, 0.1f})), 0);
        CHECK_NEAR(baked_grey(baked, plus_scaled(point, UP, 0.125f), point), wanted, 4);
    }
}

TEST(leaks, bad_normals_move_no_shadow)
{
    static const float centres[] = {-1, -4};
    for (size_t i = 0; i < COUNT_OF(centres); i++) {
        struct sketch sketch = sketch_create();
        sketch_add(&sketch, "slab", smoothed(crate(1, -0.2f, 0), centres[i]), black(&sketch));
        sketch_add(&sketch, "roof", shape_moved(shape_floor(2, 1), (vec3){-2, 0, 0}), black(&sketch));
        const struct baked *baked = bake_sketch(
            &sketch, "cpu", "samples: 16\nlights: [{type: sun, direction: [1, -1, 0], intensity: 100, angle: 0}]");
        CHECK(baked_grey(baked, (vec3){-2 * TEXEL, 0, 0}, UP) == 0);
        CHECK(baked_grey(baked, (vec3){2 * TEXEL, 0, 0}, UP) > 60);
    }
}

TEST(leaks, no_sample_is_lifted_through_a_cover)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "mound", smoothed(shape_floor(1, 0), -3), black(&sketch));
    sketch_add(&sketch, "case", shape_flipped(crate(0.6f, -0.1f, 0.03f)),
               sketch_material(&sketch, (struct sketch_material){0}));
    CHECK(largest(baked_everywhere(bake_sketch(&sketch, "cpu", SKY "samples: 16")).most) == 0);
}

TEST(leaks, probes_in_solids_are_invalid)
{
    struct shape things = shape_joined(shape_fence(0.5f, 0, 1), shape_floor(1, 1));
    shape_add(&things, shape_moved(shape_floor(3, 1), (vec3){3, 0, 0}));
    shape_add(&things, shape_moved(shape_room(1), (vec3){-3, 0, 0}));
    struct sketch sketch = stage_with(10, things);
    const uint8_t *valid =
        bake_sketch(&sketch, "cpu",
                    SKY "samples: 1\ntexels_per_unit: 1\n"
                        "probes: {positions: [[0, 0.5, 0], [0.51, 0.5, 0], [3, 0.5, 0], [-3, 0.5, 0]]}")
            ->bake.survey.valid_probes;
    CHECK(!valid[0] && valid[1] && valid[2] && valid[3]);
}

TEST(leaks, an_inside_out_object_is_named_and_a_room_is_not)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "Hall", shape_room(12), NO_MATERIAL);
    sketch_add(&sketch, "Barrel", shape_flipped(crate(0.5f, -0.1f, 1)), NO_MATERIAL);
    sketch_add(&sketch, "Globe", shape_moved(shape_flipped(shape_sphere(0.5f, 8)), (vec3){0, 3, 0}), NO_MATERIAL);
    sketch_add(&sketch, "Chest", shape_moved(crate(0.5f, 0, 1), (vec3){2, 0, 0}), NO_MATERIAL);
    sketch_add(&sketch, "Closet", shape_moved(shape_room(1), (vec3){4, 0, 0}), NO_MATERIAL);
    sketch_add(&sketch, "Shaft", shape_moved(shape_flipped(shape_fence(0.5f, 0, 3)), (vec3){-3, 0, 0}), NO_MATERIAL);
    sketch_light(&sketch, (struct sketch_light){"point", 1, .position = {4, 0.5f, 0}});
    const json_t *info = bake_sketch(&sketch, "cpu", "samples: 1\ntexels_per_unit: 1")->info;
    CHECK(info_warns(info, "'Barrel' is probably inside out (material '") && info_warns(info, "', near [")
          && info_warns(info, "'Globe'"));
    CHECK(!info_warns(info, "Hall") && !info_warns(info, "Chest") && !info_warns(info, "Closet")
          && !info_warns(info, "Shaft"));
}

/* Each rim goes round a picture that lies on the floor, and is closed by those two. */
TEST(leaks, an_inside_out_frame_or_part_is_named_and_a_cavity_is_not)
{
    struct sketch sketch = stage(12);
    struct shape ring = {0};
    for (int side = 0; side < 4; side++)
        shape_add(&ring, shape_turned(shape_box((vec3){0.4f, 0, -0.4f}, (vec3){0.5f, 0.05f, 0.5f}), side * PI / 2));
    sketch_add(&sketch, "Frame", shape_flipped(ring), NO_MATERIAL);
    sketch_add(&sketch, "canvas", crate(0.4f, 0.01f, 0.03f), NO_MATERIAL);
    sketch_add(&sketch, "Rim", shape_moved(shape_flipped(shape_fence(0.5f, 0, 0.05f)), (vec3){2, 0, 0}), NO_MATERIAL);
    sketch_add(&sketch, "mirror", shape_moved(shape_floor(1, 0.05f), (vec3){2, 0, 0}), NO_MATERIAL);
    struct shape pair = shape_joined(crate(0.3f, 0, 1), shape_moved(shape_room(0.6f), (vec3){0, 0, 1}));
    sketch_add(&sketch, "Boots", shape_moved(pair, (vec3){4, 0, 0}), NO_MATERIAL);
    struct shape flask = shape_joined(crate(0.5f, 0, 1), shape_flipped(crate(0.4f, 0.1f, 0.9f)));
    sketch_add(&sketch, "Flask", shape_moved(flask, (vec3){-2, 0, 0}), NO_MATERIAL);
    struct shape store = shape_joined(shape_room(1), crate(0.1f, 0, 0.2f));
    sketch_add(&sketch, "Store", shape_moved(store, (vec3){-4, 0.1f, 0}), NO_MATERIAL);
    const json_t *info = bake_sketch(&sketch, "cpu", SKY "samples: 1\ntexels_per_unit: 1")->info;
    CHECK(info_warns(info, "'Frame' is probably inside out") && info_warns(info, "'Rim'"));
    CHECK(info_warns(info, "a part of 'Boots'"));
    CHECK(!info_warns(info, "Flask") && !info_warns(info, "Store"));
}

/* Its face and its sides are two objects, and each lies within the other's bounds. */
TEST(leaks, the_pieces_of_an_inside_out_frame_do_not_vouch_for_each_other)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "hall", shape_room(4), NO_MATERIAL);
    sketch_add(&sketch, "Sides", shape_flipped(shape_fence(0.5f, 0, 0.008f)), NO_MATERIAL);
    sketch_add(&sketch, "Face", shape_flipped(shape_floor(1, 0.008f)), NO_MATERIAL);
    const json_t *info = bake_sketch(&sketch, "cpu", SKY "samples: 1\ntexels_per_unit: 1")->info;
    CHECK(info_warns(info, "'Face' is probably inside out") && !info_warns(info, "'hall' is"));
}

TEST(leaks, a_moulding_that_faces_its_wall_is_named_and_a_carpeted_floor_is_not)
{
    struct sketch sketch = stage(4);
    sketch_add(&sketch, "carpet", shape_floor(4, 0.005f), NO_MATERIAL);
    sketch_add(&sketch, "hall", shape_moved(shape_room(4), (vec3){0, -0.001f, 0}), NO_MATERIAL);
    sketch_add(&sketch, "Plaque",
               shape_moved(shape_flipped(shape_joined(shape_fence(0.5f, 0, 0.02f), shape_floor(1, 0.02f))),
                           (vec3){0, 0.008f, 0}),
               NO_MATERIAL);
    const json_t *info = bake_sketch(&sketch, "cpu", SKY "samples: 1\ntexels_per_unit: 1")->info;
    CHECK(info_warns(info, "'Plaque' is probably inside out") && !info_warns(info, "'floor'"));
}
