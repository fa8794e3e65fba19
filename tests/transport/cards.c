/* Normals that lie in or behind their face's plane: on foliage cards, and on what must not be taken for one. */
#include "tests/transport/known.h"

#define EAST ((vec3){1, 0, 0})
#define MIDDLE ((vec3){0, 0.5f, 0}) /* of a card */

/* 100 lux from (-0.6, 0.8, 0), which is behind a card that faces east. */
#define WESTERN_SUN "lights: [{type: sun, direction: [0.6, -0.8, 0], intensity: 100, angle: 0}]\n"

static struct shape with_normal(struct shape shape, vec3 normal)
{
    for (size_t i = 0; i < shape.corner_count; i++)
        shape.corners[i].normal = normal;
    return shape;
}

static struct shape card(vec3 normal)
{
    return with_normal(shape_quad((vec3){0, 0, -0.5f}, UP, (vec3){0, 0, 1}), normal);
}

static const struct baked *bake_black(struct shape shape, const char *device, const char *keys)
{
    struct sketch sketch = sketch_create();
    add_black(&sketch, "shape", shape);
    return bake_sketch(&sketch, device, "samples: 64\ntexels_per_unit: 8\n%s", keys);
}

TEST_ON_DEVICES(cards, a_card_is_lit_about_its_normal_from_both_sides)
{
    const vec3 normals[] = {UP, {0.02f, 1, 0}, {-0.6f, 0.8f, 0}, {0, 0.6f, 0.8f}};
    for (size_t i = 0; i < COUNT_OF(normals); i++) {
        const struct baked *baked = bake_black(card(normals[i]), device, WESTERN_SUN "environment: {color: [9, 9, 9]}");
        CHECK_NEAR(baked_grey(baked, MIDDLE, EAST), dot3(normalised(normals[i]), (vec3){-60, 80, 0}) + 9 * PI, 0.02);
    }
}

TEST_ON_DEVICES(cards, a_doubled_card_is_lit_alike_on_each_face_by_an_emitter)
{
    struct sketch sketch = sketch_create();
    add_black(&sketch, "card", shape_joined(card(UP), with_normal(shape_flipped(card(UP)), UP)));
    add_made_of(&sketch, shape_flipped(shape_moved(shape_floor(2, 2), (vec3){-0.5f, 0, 0})),
                (struct sketch_material){"panel", .emission = splat(10)});
    const struct baked *baked = bake_sketch(
        &sketch, device, "shadow_samples: 8\noccluder_cache: true\nobjects: [{match: panel, lightmap: false}]");
    double wanted = lux_from_panel(MIDDLE, (vec3){-1.5f, 2, -1}, (vec3){0.5f, 2, 1}, 10);
    CHECK_NEAR(baked_grey(baked, MIDDLE, EAST), wanted, 0.02 * wanted);
    CHECK_NEAR(baked_grey(baked, MIDDLE, scaled(EAST, -1)), wanted, 0.02 * wanted);
}

/* By themselves, the third would pass for a wall and the fourth for a reversed one. */
TEST_ON_DEVICES(cards, all_the_cards_of_a_bush_follow_their_normals)
{
    const vec3 normals[] = {UP, {-0.6f, 0.8f, 0}, {0.6f, 0.8f, 0}, {-1, 0, 0}};
    const float wanted[] = {80, 100, 28, 60};
    struct shape bush = {0};
    for (int i = 0; i < 4; i++)
        shape_add(&bush, shape_moved(card(normals[i]), (vec3){0, 0, 2 * (float)i}));
    const struct baked *baked = bake_black(bush, device, WESTERN_SUN);
    for (int i = 0; i < 4; i++)
        CHECK_NEAR(baked_grey(baked, (vec3){0, 0.5f, 2 * (float)i}, EAST), wanted[i], 0.01);
}

/* Points each normal from its corner towards a point, or away from it if `sign` is -1. */
static struct shape aimed_at(struct shape shape, vec3 point, float sign)
{
    for (struct shape_corner *corner = shape.corners; corner < shape.corners + shape.corner_count; corner++)
        corner->normal = scaled(normalised(minus(point, corner->position)), sign);
    return shape;
}

TEST_ON_DEVICES(cards, a_sealed_room_is_black_whatever_its_normals)
{
    const struct shape rooms[] = {aimed_at(shape_room(1), MIDDLE, 1), aimed_at(shape_room(1), MIDDLE, -1),
                                  with_normal(shape_room(1), UP)};
    for (size_t i = 0; i < COUNT_OF(rooms); i++)
        CHECK_COLOUR(baked_everywhere(bake_black(rooms[i], device, WESTERN_SUN WHITE_SKY)).most, splat(0), 0, 0);
}

TEST_ON_DEVICES(cards, a_wall_whose_normals_lean_takes_no_light_from_behind)
{
    CHECK_COLOUR(baked_everywhere(bake_black(card((vec3){0.28f, 0.96f, 0}), device, WESTERN_SUN)).most, splat(0), 0, 0);
}

TEST_ON_DEVICES(cards, reversed_normals_are_turned_round)
{
    const struct baked *floor = bake_black(with_normal(shape_floor(1, 0), DOWN), device, WESTERN_SUN);
    CHECK_NEAR(baked_grey(floor, splat(0), UP), 80, 0.01);

    /* A smooth ridge is lit about its upright normal. The normals of its two faces would give 87 lux. */
    struct shape roof = shape_joined(shape_quad((vec3){-0.866f, -0.5f, 0}, (vec3){0, 0, 1}, (vec3){0.866f, 0.5f, 0}),
                                     shape_quad(splat(0), (vec3){0, 0, 1}, (vec3){0.866f, -0.5f, 0}));
    for (struct shape_corner *corner = roof.corners; corner < roof.corners + roof.corner_count; corner++)
        corner->normal = (vec3){-corner->position.x, -1 - corner->position.y, 0};
    CHECK_NEAR(baked_grey(bake_black(roof, device, NOON), (vec3){0, 0, 0.5f}, UP), 100, 1.5);
}
