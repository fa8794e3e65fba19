/* The panel is intersected with the floor to find its foot. Rays then tell a thin wall with open floor on both sides
 * from a corner, a post, a kerb, or the side of a solid. The constants' lengths are in texels. */
#include "common/geometry/panel_crossing.h"

#include <assert.h>

#include "common/geometry/inside_test.h"
#include "common/geometry/sealed_space.h"
#include "common/geometry/uv_lookup.h"

#define MAX_THICKNESS 3.0f  /* the texels that one lookup reads are up to 2 sqrt(2) apart */
#define MAX_LEAN 0.95f      /* the largest cosine between a wall's normal and the floor's */
#define ALIKE_COSINE 0.8f   /* between directions that count as the same */
#define TOLERANCE 0.02f     /* points that are nearer than this coincide */
#define STEP_ASIDE 0.5f     /* from the wall to where the floor is tested; the survey handles less */
#define NOOK_STEP 0.1f      /* the same for a sealed space, which may be very small */
#define STRIDE 1.5f         /* a wall is at least two strides long and one high */
#define TRIAL_SPACING 3.0f  /* between tests along a wall, since objects may stand against it */
#define SAME_PLACE 0.4f     /* a failed test is not repeated this near, as on a finely divided wall */
#define MIN_ROOM_WIDTH 8.0f /* a solid that is wider than this might be a room */

enum { MAX_TRIALS = 32 };

static struct ray ray_from(const struct panel_crossing *crossing, vec3 origin, vec3 direction, float texels)
{
    struct texel_point from = {.location.triangle = crossing->triangle, .position = origin};
    return occluders_ray_from(crossing->occluders, &from, direction, texels * crossing->size);
}

/* Finds the panel's foot: the segment where it crosses the plane TEXEL_EPSILON above the floor triangle. */
static bool find_foot(const struct panel_crossing *crossing, struct corners panel, vec3 ends[2])
{
    vec3 points[3] = {panel.a, panel.b, panel.c};
    float heights[3];
    for (int i = 0; i < 3; i++)
        heights[i] = dot3(minus(points[i], crossing->corners.a), crossing->up) - TEXEL_EPSILON * crossing->size;
    int count = 0;
    for (int i = 0, next = 1; i < 3; i++, next = (i + 1) % 3)
        if ((heights[i] > 0) != (heights[next] > 0))
            ends[count++] =
                plus_scaled(points[i], minus(points[next], points[i]), heights[i] / (heights[i] - heights[next]));
    assert(count == 0 || count == 2);
    return count == 2;
}

/* Clips the foot to the floor triangle, edges included. Returns false if too little is left. */
static bool trim_foot(const struct panel_crossing *crossing, vec3 ends[2])
{
    vec3 points[3] = {crossing->corners.a, crossing->corners.b, crossing->corners.c}, span = minus(ends[1], ends[0]);
    float first = 0, last = 1, tolerance = TOLERANCE * crossing->size;
    for (int i = 0; i < 3; i++) {
        vec3 inward = normalised(cross3(crossing->up, minus(points[(i + 1) % 3], points[i])));
        float depth = dot3(minus(ends[0], points[i]), inward) + tolerance, gain = dot3(span, inward);
        if (depth < 0 && depth + gain < 0)
            return false;
        first = depth < 0 ? greater(first, -depth / gain) : first;
        last = depth + gain < 0 ? lesser(last, -depth / gain) : last;
    }
    ends[1] = plus_scaled(ends[0], span, last);
    ends[0] = plus_scaled(ends[0], span, first);
    return (last - first) * length3(span) > 4 * tolerance;
}

/* Returns the distance from the panel to the last face behind it that faces the other way, or 0 if none is near. */
static float find_thickness(const struct panel_crossing *crossing, vec3 position)
{
    const struct occluders *occluders = crossing->occluders;
    vec3 behind = plus_scaled(position, crossing->forward, -MAX_THICKNESS * crossing->size);
    struct ray ray = ray_from(crossing, behind, crossing->forward, MAX_THICKNESS - TOLERANCE);
    struct hit hit = occluders_closest(occluders, ray);
    return hit.triangle == NONE || occluders_hit_back(occluders, ray, hit)
               ? 0
               : MAX_THICKNESS * crossing->size - hit.distance;
}

/* Returns the distance to the first such face instead, since a whole sealed space may fit within MAX_THICKNESS. */
static float find_least_thickness(const struct panel_crossing *crossing, vec3 position)
{
    const struct occluders *occluders = crossing->occluders;
    vec3 backward = scaled(crossing->forward, -1);
    struct ray ray =
        ray_from(crossing, plus_scaled(position, backward, TOLERANCE * crossing->size), backward, MAX_THICKNESS);
    struct hit hit = occluders_closest(occluders, ray);
    return occluders_hit_back(occluders, ray, hit) ? TOLERANCE * crossing->size + hit.distance : 0;
}

/* Projects a position onto the floor triangle without a ray, for a floor that rays may pass through. Returns false
 * if it lands outside the triangle. */
static bool point_under(const struct panel_crossing *crossing, vec3 position, struct texel_point *point)
{
    float height = dot3(minus(position, crossing->corners.a), crossing->up);
    vec2 at = barycentrics_under(crossing->corners,
                                 plus_scaled(position, crossing->rise, -height / dot3(crossing->rise, crossing->up)));
    *point = texel_point_at(crossing->occluders, (struct surface_point){crossing->triangle, at}, crossing->size);
    return at.x >= 0 && at.y >= 0 && at.x + at.y <= 1;
}

/* Finds the point on the floor that is `texels` away from a face of the wall. */
static bool find_floor_point(const struct panel_crossing *crossing, vec3 position, vec3 away, float texels,
                             struct texel_point *point)
{
    const struct occluders *occluders = crossing->occluders;
    vec3 above = plus_scaled(position, plus(away, crossing->rise), texels * crossing->size);
    if (!occluders_is_solid(occluders, crossing->triangle) && point_under(crossing, above, point))
        return true;
    struct ray ray = ray_from(crossing, above, scaled(crossing->rise, -1), MAX_THICKNESS * STEP_ASIDE);
    struct hit hit = occluders_closest(occluders, ray);
    if (hit.triangle == NONE || is_instanced(hit.triangle))
        return false;
    *point =
        texel_point_at(occluders, (struct surface_point){(uint32_t)hit.triangle, hit.barycentrics}, crossing->size);
    return dot3(point->normal, crossing->up) > 0.5f;
}

/* The floor on one side of the wall. The open point may be on the next tile or plank, in which case the strip up to
 * it is visible too. */
struct wall_side {
    struct texel_point open;
    uint32_t triangle; /* directly at the wall's foot */
};

/* Returns false if the floor ends there, is covered, or is skipped or belongs to another object. */
static bool find_side(const struct panel_crossing *crossing, vec3 position, vec3 away, float step,
                      struct wall_side *side)
{
    const struct occluders *occluders = crossing->occluders;
    if (!find_floor_point(crossing, position, away, step, &side->open) || point_is_covered(occluders, &side->open))
        return false;
    struct texel_point foot;
    side->triangle =
        (find_floor_point(crossing, position, away, TOLERANCE, &foot) ? foot : side->open).location.triangle;
    return crossing->charts[side->triangle] != NONE
           && occluders_object(occluders, side->triangle) == occluders_object(occluders, crossing->triangle);
}

static bool is_long_and_high(const struct panel_crossing *crossing, vec3 position)
{
    vec3 along = cross3(crossing->up, crossing->forward);
    vec3 before = plus_scaled(plus_scaled(position, crossing->rise, STRIDE * crossing->size), crossing->normal,
                              STEP_ASIDE * crossing->size);
    int run = 0;
    for (int i = -2; i <= 2 && run < 3; i++) {
        vec3 origin = plus_scaled(before, along, (float)i * STRIDE * crossing->size);
        struct ray ray = ray_from(crossing, origin, scaled(crossing->normal, -1), 2 * STEP_ASIDE);
        run = occluders_block(crossing->occluders, ray) ? run + 1 : 0;
    }
    return run == 3;
}

/* The search takes hundreds of rays, and most of its points are in the same few solids. One that is in view of a
 * searched point is in the same space. */
static bool has_way_out(const struct panel_crossing *crossing, vec3 position, vec3 up, uint32_t passed_group)
{
    struct wall_memory *memory = crossing->memory;
    for (size_t age = 1; age <= memory->searched_count && age <= WALL_MEMORY_ENTRIES; age++) {
        struct searched_point known = memory->searched[(memory->searched_count - age) % WALL_MEMORY_ENTRIES];
        struct ray ray = {position, 1, minus(known.position, position), 0, passed_group};
        if (!occluders_block(crossing->occluders, ray))
            return known.has_way_out;
    }
    bool found = point_has_way_out(crossing->occluders, position, up, passed_group);
    memory->searched[memory->searched_count++ % WALL_MEMORY_ENTRIES] = (struct searched_point){position, found};
    return found;
}

/* Whether a viewer could see the point. A house with single-sided walls looks like a solid, except for its doors and
 * windows. */
static bool is_in_the_open(const struct panel_crossing *crossing, const struct texel_point *point, vec3 away)
{
    const struct occluders *occluders = crossing->occluders;
    struct ray ray = occluders_ray_from(occluders, point, normalised(plus_scaled(away, point->normal, 0.5f)), FAR);
    float room = occluders_closest(occluders, ray).distance;
    if (room < STRIDE * crossing->size || point_is_underground(occluders, point))
        return false;
    return !point_is_buried(occluders, point)
           || (room > MIN_ROOM_WIDTH * crossing->size
               && has_way_out(crossing, plus_scaled(ray.origin, ray.direction, lesser(room, 1e3f * point->size) / 2),
                              point->normal, ray.passed_group));
}

/* The cross-section of a wall at one point of its foot. */
struct wall_section {
    float thickness;
    struct wall_side before, behind;
};

static bool find_sides(const struct panel_crossing *crossing, vec3 position, float step, struct wall_section *section)
{
    vec3 backward = scaled(crossing->forward, -1);
    return find_side(crossing, plus_scaled(position, backward, section->thickness), backward, step, &section->behind)
           && find_side(crossing, position, crossing->forward, step, &section->before)
           && crossing->charts[section->before.triangle] == crossing->charts[section->behind.triangle];
}

static bool is_a_thin_wall(const struct panel_crossing *crossing, vec3 position, struct wall_section *section)
{
    section->thickness = crossing->has_back_half ? 0 : find_thickness(crossing, position);
    return find_sides(crossing, position, STEP_ASIDE, section) && is_long_and_high(crossing, position)
           && is_in_the_open(crossing, &section->behind.open, scaled(crossing->forward, -1))
           && is_in_the_open(crossing, &section->before.open, crossing->forward);
}

/* Whether the point has walls on both sides along the panel, or one opposite or above it. They must be so near that
 * is_a_thin_wall would have rejected the point. */
static bool is_cramped(const struct panel_crossing *crossing, const struct texel_point *point, vec3 away)
{
    const struct occluders *occluders = crossing->occluders;
    vec3 along = cross3(crossing->up, away), ways[4] = {away, crossing->up, along, scaled(along, -1)};
    vec3 origin = plus_scaled(point->position, point->normal, TEXEL_EPSILON * point->size);
    int near = 0;
    for (int i = 0; i < 4 && near < 2; i++) {
        struct ray ray = ray_from(crossing, origin, ways[i], i < 2 ? STRIDE + STEP_ASIDE : 4 * STRIDE);
        struct hit hit = occluders_closest(occluders, ray);
        if (occluders_hit_unpaired_back(occluders, ray, hit))
            return false;
        near += hit.triangle == NONE ? 0 : i < 2 ? 2 : 1;
    }
    return near >= 2;
}

/* Whether `inside` is in a nook, which is a small sealed space. `away` points from the wall into it. Neither side
 * may be buried, or there would be nothing to keep apart. */
static bool is_a_nook(const struct panel_crossing *crossing, const struct texel_point *inside,
                      const struct texel_point *outside, vec3 away)
{
    const struct occluders *occluders = crossing->occluders;
    if (!is_cramped(crossing, inside, away))
        return false;
    vec3 viewpoint = viewpoint_above(occluders, outside);
    return point_may_be_sealed_in(occluders, inside, viewpoint, 2 * NOOK_STEP) && !point_is_buried(occluders, outside)
           && point_is_sealed_in(occluders, inside, viewpoint, 2 * NOOK_STEP) && !point_is_buried(occluders, inside);
}

/* The wall of a sealed space needs a cut, however small the wall and the space are. */
static bool is_a_nooks_wall(const struct panel_crossing *crossing, vec3 position, struct wall_section *section)
{
    const struct texel_point *before = &section->before.open, *behind = &section->behind.open;
    section->thickness = crossing->has_back_half ? 0 : find_least_thickness(crossing, position);
    return find_sides(crossing, position, NOOK_STEP, section)
           && (is_a_nook(crossing, before, behind, crossing->forward)
               || (crossing->has_back_half && is_a_nook(crossing, behind, before, scaled(crossing->forward, -1))));
}

static bool has_failed_nearby(const struct panel_crossing *crossing, vec3 position)
{
    const struct wall_memory *memory = crossing->memory;
    for (size_t i = 0; i < memory->failed_count && i < WALL_MEMORY_ENTRIES; i++) {
        const struct failed_trial *failed = &memory->failed[i];
        vec3 way = minus(failed->position, position);
        if (dot3(way, way) < square(SAME_PLACE * crossing->size) && dot3(failed->up, crossing->up) > ALIKE_COSINE
            && dot3(failed->forward, crossing->forward) > ALIKE_COSINE)
            return true;
    }
    return false;
}

/* Tests one point of the wall's foot. If the wall needs a cut there, fills in the rest of `wall` and returns
 * true. */
static bool try_wall(const struct panel_crossing *crossing, vec3 position, struct thin_wall *wall)
{
    struct wall_section section;
    if (has_failed_nearby(crossing, position))
        return false;
    if (!is_a_thin_wall(crossing, position, &section) && !is_a_nooks_wall(crossing, position, &section)) {
        crossing->memory->failed[crossing->memory->failed_count++ % WALL_MEMORY_ENTRIES] =
            (struct failed_trial){position, crossing->up, crossing->forward};
        return false;
    }
    vec3 to_middle = scaled(crossing->forward, -section.thickness / 2);
    float slack = 0.4f * section.thickness * dot3(crossing->normal, crossing->forward);
    *wall = (struct thin_wall){crossing->triangle,
                               {section.before.triangle, section.behind.triangle},
                               plus(wall->from, to_middle),
                               plus(wall->to, to_middle),
                               crossing->normal,
                               greater(slack, TOLERANCE * crossing->size)};
    return true;
}

struct box panel_crossing_box(const struct panel_crossing *crossing)
{
    struct corners corners = crossing->corners;
    vec3 offset = scaled(crossing->up, TEXEL_EPSILON * crossing->size);
    return box_around(plus(corners.a, offset), plus(corners.b, offset), plus(corners.c, offset),
                      TOLERANCE * crossing->size);
}

bool panel_crossing_find_wall(struct panel_crossing *crossing, uint32_t panel, struct thin_wall *wall)
{
    struct corners corners = occluders_corners(crossing->occluders, panel);
    vec3 ends[2];
    if (!find_foot(crossing, corners, ends) || !trim_foot(crossing, ends))
        return false;
    crossing->normal = normalised(face_vector(corners));
    float lean = dot3(crossing->normal, crossing->up);
    if (fabsf(lean) > MAX_LEAN)
        return false;
    crossing->has_back_half = occluders_has_back_half(crossing->occluders, panel);
    crossing->forward = normalised(plus_scaled(crossing->normal, crossing->up, -lean));
    crossing->rise = normalised(plus_scaled(crossing->up, crossing->normal, -lean));

    *wall = (struct thin_wall){.from = ends[0], .to = ends[1]};
    vec3 span = minus(ends[1], ends[0]);
    int trials = (int)lesser(1 + length3(span) / (TRIAL_SPACING * crossing->size), MAX_TRIALS);
    for (int i = 0; i < trials; i++)
        if (try_wall(crossing, plus_scaled(ends[0], span, ((float)i + 0.5f) / (float)trials), wall))
            return true;
    return false;
}
