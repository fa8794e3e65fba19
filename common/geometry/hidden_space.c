/* A point is hidden if an opaque face lies right over it, or if hardly any random walk from it reaches the sky, a light
 * or a room. The inside of a solid is told from a room by its walls, which are back faces. A house of single, outward
 * walls has those too, and then its door, its windows or its lamps show that it is no solid. */
#include "common/geometry/hidden_space.h"

#include <xxhash.h>

#include "common/geometry/inside_test.h"
#include "common/memory.h"
#include "common/scene.h"

/* A space with a level floor may be a house, and gets the longer search. With so many steps, a third of the walks leave
 * a room through a window of 1% of its walls. One walk may slip through a crack. */
enum { SHORT_WALKS = 8, SHORT_STEPS = 5, LONG_WALKS = 12, LONG_STEPS = 32, FREE_STEPS = 2, ENOUGH_WALKS = 2 };

/* Walks are in a room if they begin with so many steps that meet no back, or meet one in so many steps at most. */
enum { ROOM_STEPS = 12 };
enum { OPEN_RAYS = 2, KNOWN_RAYS = 2, INNER_RAYS = 3 }; /* to the nearest known points of each kind */

/* The search ends early if so many short walks all stay in, and plainly not in a room. Fewer will do for a point in
 * view of a hidden one. */
enum { CONFIRMING_WALKS = 3, DECIDING_WALKS = 5, STEPS_PER_BACK = 6 };
enum { LAMP_FAN = 16, MOST_LAMP_RAYS = 4 };

#define WIDEST_GAP 0.01f     /* metres, between a face and one that covers it; it is also at most TEXEL_EPSILON */
#define NARROW_STEP 0.2f     /* metres; a walk whose steps are shorter is in a crack, and ends early */
#define LEAST_HEADROOM 1.5f  /* metres that a walk comes down to a floor from */
#define NEAR_OPEN_POINT 4.0f /* metres; one that is so near and in view always shows that a point is open */
#define SMALL_SCENE 5.0f     /* metres */
#define MIN_ELEVATION 0.1f   /* the sine at which a ray from under the ground reaches the sky */

static const vec3 zenith = {0.031f, 0.999f, 0.022f}; /* a little off the axis, where edges tend to lie */

/* A lamp that is shut in its fixture lights nothing. */
static bool lights_backs(const struct space_test *test, vec3 position)
{
    int backs = 0, long_rays = 0;
    for (int i = 0; i < LAMP_FAN; i++) {
        vec3 direction = fibonacci_hemisphere(i / 2, LAMP_FAN / 2, scaled(zenith, i % 2 ? -1 : 1));
        struct ray ray = {position, FAR, direction, 0, 0};
        struct hit hit = occluders_closest(test->occluders, ray);
        backs += occluders_hit_unpaired_back(test->occluders, ray, hit);
        long_rays += hit.distance > NARROW_STEP * test->metre;
    }
    return long_rays >= LAMP_FAN / 4
           && (backs >= LAMP_FAN / 8 || point_is_among_abutting_solids(test->occluders, position, 0));
}

static struct box lamp_box(const void *lamps, uint32_t item)
{
    return (struct box){((const vec3 *)lamps)[item], ((const vec3 *)lamps)[item]};
}

struct space_test space_test_create(const struct occluders *occluders)
{
    const struct scene *scene = occluders->scene;
    struct box bounds = scene_bounds(scene);
    struct space_test test = {occluders, .metre = lesser(largest(minus(bounds.high, bounds.low)) / SMALL_SCENE, 1)};
    for (const struct light *light = scene->lights; light < scene->lights + scene->light_count; light++)
        if (light->type != LIGHT_SUN && box_contains(bounds, light->position) && lights_backs(&test, light->position))
            APPEND(test.lamps, test.lamp_count, light->position);
    test.lamp_bvh = box_bvh_create(test.lamps, test.lamp_count, lamp_box);
    return test;
}

void space_test_free(struct space_test *test)
{
    box_bvh_free(&test->lamp_bvh);
    free(test->lamps);
    *test = (struct space_test){0};
}

uint64_t space_test_lights_hash(const struct occluders *occluders)
{
    const struct scene *scene = occluders->scene;
    struct space_test test = space_test_create(occluders);
    uint64_t hash = XXH3_64bits(test.lamps, test.lamp_count * sizeof *test.lamps);
    space_test_free(&test);
    for (uint32_t i = 0; i < scene->surface_count; i++) {
        const struct material *material = &scene->materials[scene->surfaces[i].material];
        const uint32_t facts[] = {i, material->flags & MATERIAL_DOUBLE_SIDED};
        if (largest(material->emission) > 0)
            hash = XXH3_64bits_withSeed(facts, sizeof facts, hash);
    }
    return hash;
}

struct lamp_search {
    const struct space_test *test;
    struct ray ray;
    int rays;
    bool seen;
};

/* The ray stops short, since a lamp may lie in a ceiling's plane. */
static bool try_lamp(void *context, uint32_t item)
{
    struct lamp_search *search = context;
    search->ray.direction = minus(search->test->lamps[item], search->ray.origin);
    search->ray.t_max = 0.999f;
    search->seen = !occluders_block(search->test->occluders, search->ray);
    return search->seen || ++search->rays == MOST_LAMP_RAYS;
}

static bool sees_a_lamp(const struct space_test *test, struct ray ray, float distance)
{
    struct lamp_search search = {test, ray, 0, false};
    if (test->lamp_count)
        box_bvh_search(&test->lamp_bvh, box_widened((struct box){ray.origin, ray.origin}, distance), try_lamp, &search);
    return search.seen;
}

static bool lets_light_through(const struct material *material)
{
    return material->flags & (MATERIAL_BLEND | MATERIAL_DIFFUSE_TRANSMISSION);
}

static bool gives_light(const struct material *material, bool from_behind)
{
    return material->flags & MATERIAL_DIFFUSE_TRANSMISSION
           || (largest(material->emission) > 0 && (!from_behind || material->flags & MATERIAL_DOUBLE_SIDED));
}

static vec3 known_point(const struct known_points *known, int slot)
{
    return (vec3){known->x[slot], known->y[slot], known->z[slot]};
}

static void set_known_point(struct known_points *known, int slot, vec3 position)
{
    known->x[slot] = position.x, known->y[slot] = position.y, known->z[slot] = position.z;
}

static void add_known_point(struct known_points *known, vec3 position)
{
    set_known_point(known, (int)(known->count++ % REMEMBERED_POINTS), position);
}

/* Returns the slot of the nearest known point after the one whose key is `*passed`, and moves that on to it, or else
 * returns -1. A key is the bits of a squared distance, with the slot in the lowest ones, so the loop has no branch. */
static int next_nearest(const struct known_points *known, vec3 position, int32_t *passed)
{
    int32_t least = INT32_MAX, after = *passed, count = (int32_t)known->count;
    for (int32_t i = 0; i < REMEMBERED_POINTS; i++) {
        vec3 way = minus(known_point(known, i), position);
        union {
            float squared;
            int32_t bits;
        } distance = {dot3(way, way)};
        int32_t key = (distance.bits & -REMEMBERED_POINTS) | i | (-((i >= count)) & INT32_MAX);
        key |= -(key <= after) & INT32_MAX;
        least = key < least ? key : least;
    }
    *passed = least;
    return least == INT32_MAX ? -1 : least & (REMEMBERED_POINTS - 1);
}

/* Tries the nearest few known points, and returns the slot of one that is in view, or -1. */
static int find_in_view(const struct occluders *occluders, const struct known_points *known, struct ray ray, int rays)
{
    int32_t passed = -1;
    for (int slot; rays-- && (slot = next_nearest(known, ray.origin, &passed)) >= 0;) {
        vec3 way = minus(known_point(known, slot), ray.origin);
        if (!occluders_block(occluders, (struct ray){ray.origin, 1, way, 0, ray.passed_group}))
            return slot;
    }
    return -1;
}

/* What the walks from one point have met. */
struct walk_counts {
    uint32_t open, downwards; /* walks that reached the sky or a light, and that left the scene below the horizon */
    uint32_t steps, backs;
    float length;
    vec3 longest; /* of the first steps */
    bool has_floor;
    bool is_searched;   /* A walk has come into view of a point from which the longer search found no way out. */
    bool is_in_a_solid; /* whatever the walks meet */
};

static bool needs_long_walks(const struct walk_counts *counts)
{
    return counts->has_floor && !counts->is_searched;
}

static bool is_in_a_room(const struct space_test *test, const struct walk_counts *counts, uint32_t backs_allowed)
{
    return !counts->is_in_a_solid && counts->steps >= ROOM_STEPS && counts->backs <= backs_allowed
           && counts->length > NARROW_STEP * test->metre * (float)counts->steps;
}

/* The ray points along the normal of the surface that the walk starts from. */
static void walk(const struct space_test *test, const struct known_points *roomy, struct ray ray, uint32_t seed,
                 uint32_t steps, struct walk_counts *counts)
{
    const struct occluders *occluders = test->occluders;
    vec3 normal = ray.direction;
    float length = 0, narrow = NARROW_STEP * test->metre;
    for (uint32_t step = 0;
         step < steps && (float)step < FREE_STEPS + length / narrow && !is_in_a_room(test, counts, 0); step++) {
        uint32_t bits = hash_pair(seed, step);
        ray.direction = sample_cosine_hemisphere(normal, (vec2){to_fraction(bits), to_fraction(hash(bits))});
        struct hit hit = occluders_closest(occluders, ray);
        if (hit.triangle == NONE) {
            ++*(ray.direction.y > MIN_ELEVATION ? &counts->open : &counts->downwards);
            return;
        }
        struct corners corners = occluders_corners(occluders, hit.triangle);
        normal = normalised(face_vector(corners));
        bool from_behind = dot3(normal, ray.direction) > 0;
        if (gives_light(material_of(occluders->scene, hit.triangle), from_behind)
            || (step < SHORT_STEPS && sees_a_lamp(test, ray, 2 * hit.distance))) {
            counts->open++;
            return;
        }
        if (step == 0 && square(hit.distance) > dot3(counts->longest, counts->longest))
            counts->longest = scaled(ray.direction, hit.distance);
        counts->steps++, counts->length += hit.distance, length += hit.distance;
        counts->backs += from_behind && !occluders_has_back_half(occluders, hit.triangle);
        normal = scaled(normal, from_behind ? -1 : 1);
        counts->has_floor |= normal.y > 0.999f && -ray.direction.y * hit.distance > LEAST_HEADROOM * test->metre;
        ray.origin = spawn_point_on(corners, hit.barycentrics, normal).position;
        if (step % SHORT_STEPS == SHORT_STEPS - 1 && needs_long_walks(counts) && !counts->open
            && (counts->is_searched = find_in_view(occluders, roomy, ray, 1) >= 0))
            return;
    }
}

static bool is_under_a_solid(const struct occluders *occluders, struct ray ray)
{
    ray.direction = zenith;
    return ray_leaves_a_solid(occluders, ray);
}

static bool confirm_room(const struct space_test *test, struct ray ray, struct walk_counts *counts,
                         uint32_t backs_allowed)
{
    if (!is_in_a_room(test, counts, backs_allowed))
        return false;
    counts->is_in_a_solid = point_is_among_abutting_solids(test->occluders, ray.origin, ray.passed_group);
    return !counts->is_in_a_solid;
}

static bool is_plainly_shut_in(const struct space_test *test, const struct walk_counts *counts, bool is_underground)
{
    bool is_narrow = counts->length < NARROW_STEP * test->metre * (float)counts->steps;
    return !counts->open && (is_underground || !counts->downwards)
           && (is_narrow || STEPS_PER_BACK * counts->backs > counts->steps);
}

/* Nobody stands under the ground, but one may look up at something that floats. `counts` must be zero. */
static bool is_shut_in(const struct space_test *test, const struct known_points *roomy, struct ray ray,
                       bool sees_hidden, struct walk_counts *counts)
{
    uint32_t seed = (uint32_t)XXH3_64bits(&ray.origin, sizeof ray.origin);
    bool is_underground = false;
    for (uint32_t i = 0; i < (needs_long_walks(counts) ? LONG_WALKS : SHORT_WALKS); i++) {
        bool has_left = counts->downwards, is_confirming = sees_hidden && i < CONFIRMING_WALKS;
        walk(test, roomy, ray, hash_pair(seed, i),
             needs_long_walks(counts) && !is_confirming ? LONG_STEPS : SHORT_STEPS, counts);
        if (counts->downwards && !has_left)
            is_underground = is_under_a_solid(test->occluders, ray);
        if (counts->open + (is_underground ? 0 : counts->downwards) >= ENOUGH_WALKS
            || confirm_room(test, ray, counts, 0))
            return false;
        bool may_end =
            (is_confirming && i + 1 == CONFIRMING_WALKS) || (i + 1 == DECIDING_WALKS && !needs_long_walks(counts));
        if (may_end && is_plainly_shut_in(test, counts, is_underground))
            return true;
    }
    return !confirm_room(test, ray, counts, counts->steps / ROOM_STEPS);
}

static bool faces_a_back(const struct occluders *occluders, struct ray ray)
{
    return occluders_hit_back(occluders, ray, occluders_closest(occluders, ray)) || is_under_a_solid(occluders, ray);
}

/* Whether the point faces the underside of the ground from too near for anyone to stand between, or looks down from
 * under it at nothing. */
static bool is_under_the_ground(const struct space_test *test, struct ray ray)
{
    bool looks_down = ray.direction.y < -MIN_ELEVATION;
    ray.t_max = looks_down ? FAR : LEAST_HEADROOM * test->metre;
    if (looks_down)
        return !occluders_block(test->occluders, ray) && is_under_a_solid(test->occluders, ray);
    return occluders_hit_unpaired_back(test->occluders, ray, occluders_closest(test->occluders, ray));
}

/* Under the ground, a far point that is in view may only stick out past the level's edge. */
static bool sees_an_open_point(const struct space_test *test, struct known_points *open, struct ray ray)
{
    int slot = find_in_view(test->occluders, open, ray, OPEN_RAYS);
    return slot >= 0
           && (length3(minus(known_point(open, slot), ray.origin)) < NEAR_OPEN_POINT
               || !is_under_the_ground(test, ray));
}

/* A straight line that is clear may still pass through a door or a crack, from a hidden space to an open one. So a
 * point that sees a hidden one must also face a back or lie under one, or else take a few walks. */
static bool is_in_a_hidden_space(const struct space_test *test, struct known_spaces *known, struct ray ray)
{
    const struct occluders *occluders = test->occluders;
    int slot = find_in_view(occluders, &known->hidden, ray, KNOWN_RAYS);
    bool sees_hidden = slot >= 0 || find_in_view(occluders, &known->inner, ray, INNER_RAYS) >= 0;
    struct walk_counts counts = {0};
    bool hidden =
        (sees_hidden && faces_a_back(occluders, ray)) || is_shut_in(test, &known->roomy, ray, sees_hidden, &counts);
    if (hidden && slot >= 0)
        set_known_point(&known->hidden, slot, ray.origin);
    else
        add_known_point(hidden ? &known->hidden : &known->open, ray.origin);
    if (hidden && !sees_hidden && !counts.open)
        add_known_point(&known->inner, plus_scaled(ray.origin, counts.longest, 0.5f));
    if (hidden && needs_long_walks(&counts) && !counts.open && counts.steps > LONG_WALKS * SHORT_STEPS)
        add_known_point(&known->roomy, plus_scaled(ray.origin, counts.longest, 0.5f));
    return hidden;
}

bool point_is_hidden(const struct space_test *test, struct known_spaces *known, const struct texel_point *point)
{
    const struct occluders *occluders = test->occluders;
    float gap = lesser(TEXEL_EPSILON * point->size, WIDEST_GAP * test->metre);
    struct ray ray = occluders_ray_from(occluders, point, point->normal, gap);
    struct hit cover = occluders_closest(occluders, ray);
    if (cover.triangle != NONE)
        return !lets_light_through(material_of(occluders->scene, cover.triangle));
    ray.origin = plus_scaled(ray.origin, point->normal, gap / 2);
    ray.t_max = FAR;
    return !sees_an_open_point(test, &known->open, ray) && is_in_a_hidden_space(test, known, ray);
}
