/* A point is hidden if an opaque face lies right over it, or if hardly any random walk from it reaches the sky, a light
 * or a room. The inside of a solid is told from a room by its walls, which are back faces. A house of single, outward
 * walls has those too, and then its door, its windows or its lamps show that it is no solid. */
#include "common/geometry/hidden_space.h"

#include <xxhash.h>

#include "common/geometry/inside_test.h"
#include "common/memory.h"
#include "common/scene.h"

/* A space with a level floor may be a house, and gets long walks. A single walk may slip through a crack, so two must
 * get out. After the first, the search goes on for some times as long. */
enum { SHORT_WALKS = 8, SHORT_STEPS = 5, LONG_STEPS = 32, MOST_LONG_WALKS = 128, FREE_STEPS = 2 };
enum { ENOUGH_WALKS = 2, DOUBT_FACTOR = 3, MOST_FLOOR_PROBES = 4, HOLLOW_WALKS = 12 };

/* Walks are in a room if they begin with so many steps that meet no back, or meet one in so many steps at most. */
enum { ROOM_STEPS = 12 };
enum { OPEN_RAYS = 2, KNOWN_RAYS = 2, INNER_RAYS = 3 }; /* to the nearest known points of each kind */

/* The search ends early if so many short walks all stay in, and plainly not in a room. Fewer will do for a point in
 * view of a hidden one. */
enum { CONFIRMING_WALKS = 3, DECIDING_WALKS = 5, STEPS_PER_BACK = 6 };
enum { LAMP_FAN = 16, MOST_LAMP_RAYS = 4 };

#define WIDEST_GAP 0.01f     /* metres, between a face and one that covers it; it is also at most TEXEL_EPSILON */
#define NARROW_STEP 0.2f     /* metres; a walk whose steps are shorter is in a crack, and ends early */
#define LEVEL_COSINE 0.999f  /* of a floor's normal with the vertical */
#define TALLEST_STOREY 7.0f  /* metres */
#define LEAST_HEADROOM 1.5f  /* metres over a house's floor; a space with a step this long is large */
#define NEAR_OPEN_POINT 4.0f /* metres; one that is so near and in view always shows that a point is open */
#define SMALL_SCENE 5.0f     /* metres */
#define MIN_ELEVATION 0.1f   /* the sine at which a ray from under the ground reaches the sky */

/* A furnished room's area is about four times the square of the longest step in it. With so many steps for each square
 * metre of that square, seven walks are expected to leave through a window of 1.2 square metres. */
static const float STEPS_PER_SQUARE_METRE = 24;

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

/* What the walks from one point have met. */
struct walk_counts {
    uint32_t open, downwards; /* walks that reached the sky or a light, and that left the scene below the horizon */
    uint32_t steps, backs, floor_probes;
    float length, longest, tallest; /* the sum of the steps, the longest one, and the greatest change of height */
    vec3 first_step;                /* the longest of them; later steps may have left the space */
    bool has_floor;
    bool is_searched;   /* A walk has come into view of a point from which the long walks found no way out. */
    bool is_in_a_solid; /* whatever the walks meet */
};

static bool is_large(const struct space_test *test, float length)
{
    return length > LEAST_HEADROOM * test->metre;
}

static bool needs_long_walks(const struct walk_counts *counts)
{
    return counts->has_floor && !counts->is_searched;
}

/* A space that is taller than any storey is most often the hollow of a building that is only a facade. Its cracks add
 * up to a window's area, so it needs openings in proportion to its size: about 1% of its walls. */
static uint32_t walks_needed(const struct space_test *test, const struct walk_counts *counts)
{
    if (!needs_long_walks(counts))
        return SHORT_WALKS;
    if (counts->tallest > TALLEST_STOREY * test->metre)
        return HOLLOW_WALKS;
    float walks = STEPS_PER_SQUARE_METRE * square(counts->longest / test->metre) / LONG_STEPS;
    return (uint32_t)lesser(greater(walks, SHORT_WALKS), MOST_LONG_WALKS)
           * (counts->open + counts->downwards ? DOUBT_FACTOR : 1);
}

static bool is_over_a_floor(const struct space_test *test, struct ray ray)
{
    const struct occluders *occluders = test->occluders;
    ray.direction = scaled(zenith, -1);
    struct hit hit = occluders_closest(occluders, ray);
    if (hit.triangle == NONE
        || fabsf(normalised(face_vector(occluders_corners(occluders, hit.triangle))).y) < LEVEL_COSINE)
        return false;
    ray.direction = zenith, ray.t_max = LEAST_HEADROOM * test->metre - hit.distance;
    return ray.t_max <= 0 || !occluders_block(occluders, ray);
}

/* Short walks may never land on the floor of a house, so it is also looked for under their longest steps. */
static void count_step(const struct space_test *test, struct ray ray, float distance, vec3 normal,
                       struct walk_counts *counts)
{
    counts->steps++, counts->length += distance;
    counts->has_floor |= normal.y > LEVEL_COSINE && is_large(test, -ray.direction.y * distance);
    ray.origin = plus_scaled(ray.origin, ray.direction, distance / 2);
    counts->tallest = greater(counts->tallest, fabsf(ray.direction.y) * distance);
    counts->longest = greater(counts->longest, distance);
    if (!counts->has_floor && is_large(test, distance) && counts->floor_probes++ < MOST_FLOOR_PROBES)
        counts->has_floor = is_over_a_floor(test, ray);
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
        counts->backs += from_behind && !occluders_has_back_half(occluders, hit.triangle);
        normal = scaled(normal, from_behind ? -1 : 1);
        if (step == 0 && square(hit.distance) > dot3(counts->first_step, counts->first_step))
            counts->first_step = scaled(ray.direction, hit.distance);
        count_step(test, ray, hit.distance, normal, counts);
        length += hit.distance;
        ray.origin = spawn_point_on(corners, hit.barycentrics, normal).position;
        if (step % SHORT_STEPS == SHORT_STEPS - 1 && needs_long_walks(counts) && !counts->open
            && (counts->is_searched = find_known_point_in_view(occluders, roomy, ray, 1) >= 0))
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
    return !counts->open && (is_underground || !counts->downwards) && !needs_long_walks(counts)
           && (is_narrow || STEPS_PER_BACK * counts->backs > counts->steps);
}

/* Nobody stands under the ground, but one may look up at something that floats, or stand on a floor under a roof.
 * `counts` must be zero. */
static bool is_shut_in(const struct space_test *test, const struct known_points *roomy, struct ray ray,
                       bool sees_hidden, struct walk_counts *counts)
{
    uint32_t seed = (uint32_t)XXH3_64bits(&ray.origin, sizeof ray.origin);
    bool is_underground = false;
    for (uint32_t i = 0; i < walks_needed(test, counts); i++) {
        bool has_left = counts->downwards;
        walk(test, roomy, ray, hash_pair(seed, i), needs_long_walks(counts) ? LONG_STEPS : SHORT_STEPS, counts);
        if (counts->downwards && !has_left)
            is_underground = is_under_a_solid(test->occluders, ray);
        is_underground &= !counts->has_floor;
        if (counts->open + (is_underground ? 0 : counts->downwards) >= ENOUGH_WALKS
            || confirm_room(test, ray, counts, 0))
            return false;
        if (i + 1 >= (sees_hidden ? CONFIRMING_WALKS : DECIDING_WALKS)
            && is_plainly_shut_in(test, counts, is_underground))
            return true;
    }
    return !confirm_room(test, ray, counts, counts->steps / ROOM_STEPS);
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
static bool sees_an_open_point(const struct space_test *test, const struct known_points *open, struct ray ray)
{
    int slot = find_known_point_in_view(test->occluders, open, ray, OPEN_RAYS);
    return slot >= 0
           && (length3(minus(known_point(open, slot), ray.origin)) < NEAR_OPEN_POINT
               || !is_under_the_ground(test, ray));
}

/* A line that is clear may pass from a nook or a crack to a house, whose floor faces backs as a solid's inside does. So
 * in a large space only a point that has been found hidden by a search of such a space passes its answer on. */
static bool inherits_answer(const struct space_test *test, const struct known_spaces *known, struct ray ray,
                            bool sees_hidden)
{
    const struct occluders *occluders = test->occluders;
    struct hit ahead = occluders_closest(occluders, ray);
    bool faces_a_back = occluders_hit_back(occluders, ray, ahead);
    bool is_small =
        ahead.triangle != NONE && ahead.distance < (faces_a_back ? LEAST_HEADROOM : NARROW_STEP) * test->metre;
    return ((sees_hidden && is_small) || find_known_point_in_view(occluders, &known->roomy, ray, INNER_RAYS) >= 0)
           && (faces_a_back || is_under_a_solid(occluders, ray));
}

static bool is_in_a_hidden_space(const struct space_test *test, struct known_spaces *known, struct ray ray)
{
    const struct occluders *occluders = test->occluders;
    int slot = find_known_point_in_view(occluders, &known->hidden, ray, KNOWN_RAYS);
    bool sees_hidden = slot >= 0 || find_known_point_in_view(occluders, &known->inner, ray, INNER_RAYS) >= 0;
    struct walk_counts counts = {0};
    bool hidden =
        inherits_answer(test, known, ray, sees_hidden) || is_shut_in(test, &known->roomy, ray, sees_hidden, &counts);
    if (hidden && slot >= 0)
        set_known_point(&known->hidden, slot, ray.origin);
    else
        add_known_point(hidden ? &known->hidden : &known->open, ray.origin);
    vec3 midst = plus_scaled(ray.origin, counts.first_step, 0.5f);
    if (hidden && (counts.has_floor || counts.floor_probes >= MOST_FLOOR_PROBES))
        add_known_point(&known->roomy, midst);
    else if (hidden && !sees_hidden && counts.steps && !counts.open)
        add_known_point(&known->inner, midst);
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
