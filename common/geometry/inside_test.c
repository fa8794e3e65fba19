#include "common/geometry/inside_test.h"

#include <assert.h>

#include "common/geometry/inside_cache.h"

enum {
    LEVEL_DIRECTIONS = 8,
    ZENITH = 12,
    MAX_WALLED = 6,     /* the most directions in which other objects may close a solid that lacks a side */
    MAX_CROSSINGS = 5,  /* the most faces that one ray is followed through */
    MIN_SLIT_BACKS = 2, /* how many level rays must hit back faces in a slit */
    MAX_SLIT_ENDS = 3,
    ESCAPE_RAYS = 256,
    WALL_DISTANCE = 3, /* in texels */
};

#define MIN_SLOPE 0.3f          /* the sine of the least slope of a surface that can be sunk in a floor */
#define MIN_FLOOR_COSINE 0.5f   /* the cosine of a floor's steepest slope */
#define MIN_FLOOR_WIDTH 2.0f    /* in texels */
#define NEAR_HIT_FRACTION 0.99f /* how far along a ray the test of its hit starts */
#define STRAIGHT_COSINE 0.99f   /* the least cosine between normals along a straight moulding */
#define WIDEST_SLIT 2.0f        /* in texels */
#define SLIT_LENGTH 40.0f       /* the farthest that a slit's walls may be, in widths of the slit */
#define MAX_WALL_RATIO 2.0f     /* how much farther than its own faces those that close a solid may be */

/* The ray fan in the local frame: eight level directions, four slanted ones and the zenith. None runs along an axis
 * or a diagonal, because edges tend to lie there. */
static const vec3 directions[ZENITH + 1] = {
    {0.9600f, 0.2800f, 0.02f},   {-0.9600f, -0.2800f, 0.02f}, {-0.2800f, 0.9600f, 0.02f}, {0.2800f, -0.9600f, 0.02f},
    {0.4808f, 0.8768f, 0.02f},   {-0.4808f, -0.8768f, 0.02f}, {-0.8768f, 0.4808f, 0.02f}, {0.8768f, -0.4808f, 0.02f},
    {0.6247f, 0.4998f, 0.6f},    {-0.6247f, -0.4998f, 0.6f},  {-0.4998f, 0.6247f, 0.6f},  {0.4998f, -0.6247f, 0.6f},
    {0.0030f, 0.0020f, 1.0000f},
};

/* Whether the ray hit a back face, or a front face that coincides with a back face. */
static bool has_back_at(const struct occluders *occluders, struct ray ray, struct hit hit)
{
    if (occluders_hit_back(occluders, ray, hit))
        return true;
    float approach = -dot3(occluders_normal(occluders, hit.triangle), ray.direction);
    ray.t_max =
        lesser(hit.distance * 1.0001f + 4 * occluders_spawn_beyond(occluders, ray, hit).ray_offset / approach, FAR);
    return occluders_any_back(occluders, ray);
}

/* Whether the ray leaves a solid that it never entered. It keeps a winding count, so it sees past other objects
 * inside the solid. Where solids abut, the back of one and the front of the next are equally near, and the back counts
 * first. */
static bool leaves_a_solid(const struct occluders *occluders, struct ray ray, struct hit hit)
{
    int depth = 0;
    for (int crossing = 0; crossing < MAX_CROSSINGS && depth < MAX_CROSSINGS - crossing; crossing++) {
        hit = crossing ? occluders_closest(occluders, ray) : hit;
        if (hit.triangle == NONE)
            return false;
        if (!depth && has_back_at(occluders, ray, hit))
            return true;
        depth += occluders_has_back_half(occluders, hit.triangle) ? 0
                 : occluders_hit_back(occluders, ray, hit)        ? -1
                                                                  : 1;
        ray.origin = occluders_spawn_beyond(occluders, ray, hit).position;
    }
    return false;
}

bool ray_leaves_a_solid(const struct occluders *occluders, struct ray ray)
{
    return leaves_a_solid(occluders, ray, occluders_closest(occluders, ray));
}

static bool pairs_end_in_a_back(const struct occluders *occluders, struct ray ray)
{
    enum { MOST_PAIRS = 256 };
    for (int crossing = 0; crossing < MOST_PAIRS; crossing++) {
        struct hit hit = occluders_closest(occluders, ray);
        if (hit.triangle == NONE || occluders_has_back_half(occluders, hit.triangle)
            || !has_back_at(occluders, ray, hit))
            return false;
        if (occluders_hit_unpaired_back(occluders, ray, hit))
            return true;
        ray.origin = occluders_spawn_beyond(occluders, ray, hit).position;
    }
    return false;
}

bool point_is_among_abutting_solids(const struct occluders *occluders, vec3 point, uint32_t passed_group)
{
    for (int i = ZENITH; i > ZENITH - 3; i--)
        if (!pairs_end_in_a_back(occluders, (struct ray){point, FAR, directions[i], 0, passed_group}))
            return false;
    return true;
}

/* Whether a ray only passes through sheets with a face on each side, and then leaves no solid of that object. It
 * then started in a room made of such sheets, although the first of them looks like two solids that abut. */
static bool leaves_by_sheets(const struct occluders *occluders, struct ray ray, struct hit hit)
{
    assert(hit.triangle != NONE);
    uint32_t object = occluders_object(occluders, hit.triangle);
    for (int crossing = 0; crossing < MAX_CROSSINGS; crossing++) {
        if (!leaves_a_solid(occluders, ray, hit) || occluders_object(occluders, hit.triangle) != object)
            return crossing > 0;
        if (!has_back_at(occluders, ray, hit) || occluders_hit_unpaired_back(occluders, ray, hit))
            return false;
        ray.origin = occluders_spawn_beyond(occluders, ray, hit).position;
        hit = occluders_closest(occluders, ray);
    }
    return false;
}

/* Whether a solid surrounds the place just before a ray's hit. This is needed for boxes that overlap with flush
 * sides, because a ray counts two coincident faces as one. */
static bool hit_is_inside_solid(const struct occluders *occluders, struct ray ray, struct hit hit, vec3 up)
{
    vec3 normal = occluders_normal(occluders, hit.triangle), level = normalised(cross3(up, normal));
    if (!(fabsf(dot3(normal, up)) < MIN_FLOOR_COSINE))
        return false;
    vec3 tangents[3] = {level, scaled(level, -1), cross3(normal, level)};
    ray.origin = plus_scaled(ray.origin, ray.direction, NEAR_HIT_FRACTION * hit.distance);
    for (int i = 0; i < 3; i++) {
        ray.direction = tangents[i];
        if (!ray_leaves_a_solid(occluders, ray))
            return false;
    }
    return true;
}

static bool ray_is_inside(const struct occluders *occluders, struct ray ray, struct hit hit, vec3 up)
{
    return hit.triangle != NONE
           && (leaves_a_solid(occluders, ray, hit) || hit_is_inside_solid(occluders, ray, hit, up));
}

/* The result of one ray of the fan. */
struct fan_ray {
    struct hit hit;
    bool inside; /* the ray leaves a solid, at this hit or a later one */
};

/* Whether the point is in one object that is sunk into a wall, or stands against it with no back. */
static bool is_walled_in(const struct occluders *occluders, const struct fan_ray *fan)
{
    uint32_t shell = NONE;
    float own_distance = 0, wall_distance = 0;
    for (int i = 0; i <= ZENITH; i++) {
        if (!fan[i].inside)
            continue;
        uint32_t object = occluders_object(occluders, fan[i].hit.triangle);
        if (shell != NONE && object != shell)
            return false;
        shell = object;
        own_distance = greater(fan[i].hit.distance, own_distance);
    }
    for (int i = 0; i < ZENITH; i++) {
        if (fan[i].inside)
            continue;
        if (occluders_object(occluders, fan[i].hit.triangle) == shell)
            return false;
        wall_distance = greater(fan[i].hit.distance, wall_distance);
    }
    return wall_distance <= MAX_WALL_RATIO * own_distance;
}

/* Whether all but one of the level rays leave by sheets. */
static bool is_a_room_of_sheets(const struct occluders *occluders, struct ray ray, struct frame frame,
                                const struct fan_ray *fan)
{
    int others = 0;
    for (int i = 0; i < LEVEL_DIRECTIONS && others <= 1; i++) {
        ray.direction = from_frame(frame, directions[i]);
        others += fan[i].inside && !leaves_by_sheets(occluders, ray, fan[i].hit);
    }
    return others <= 1;
}

/* Whether the rays that are decided so far rule out is_walled_in. `decided` has a bit for each. */
static bool cannot_be_walled_in(const struct occluders *occluders, const struct fan_ray *fan, unsigned decided)
{
    int first = 0;
    while (first < ZENITH && !(decided >> first & 1 && fan[first].inside))
        first++;
    for (int i = 0; first < ZENITH && i < ZENITH; i++) {
        bool on_shell =
            occluders_object(occluders, fan[i].hit.triangle) == occluders_object(occluders, fan[first].hit.triangle);
        if (decided >> i & 1 && on_shell != fan[i].inside)
            return true;
    }
    return false;
}

/* Finds the first hit of each ray but the zenith's, and returns false if one escapes. The slanted ones go first, since
 * they escape most often. */
static bool trace_fan(const struct occluders *occluders, struct ray ray, struct frame frame, struct fan_ray *fan)
{
    for (int i = ZENITH - 1; i >= 0; i--) {
        ray.direction = from_frame(frame, directions[i]);
        fan[i].hit = occluders_closest(occluders, ray);
        if (fan[i].hit.triangle == NONE)
            return false;
        fan[i].inside = occluders_hit_back(occluders, ray, fan[i].hit);
    }
    return true;
}

/* A solid may lack its top, and one ray may be misled by an object inside it. No ray may escape to the sky. Following a
 * ray past a front face costs up to forty more, so that is put off until the first hits leave the answer open. */
bool point_is_inside_solid(const struct occluders *occluders, vec3 point, vec3 up, uint32_t passed_group)
{
    struct frame frame = frame_about(up);
    struct fan_ray fan[ZENITH + 1];
    struct ray ray = {point, FAR, up, 0, passed_group};
    if (!trace_fan(occluders, ray, frame, fan))
        return false;
    unsigned decided = 0;
    for (int i = 0; i < ZENITH; i++)
        decided |= (unsigned)fan[i].inside << i;
    int others = 0;
    for (int i = 0; i < ZENITH || (i == ZENITH && others > 1); i++) {
        if (decided >> i & 1)
            continue;
        ray.direction = from_frame(frame, directions[i]);
        fan[i].hit = i == ZENITH ? occluders_closest(occluders, ray) : fan[i].hit;
        fan[i].inside = ray_is_inside(occluders, ray, fan[i].hit, up);
        decided |= 1u << i;
        others += !fan[i].inside;
        if (fan[i].hit.triangle == NONE || others > MAX_WALLED
            || (others > 1 && cannot_be_walled_in(occluders, fan, decided)))
            return false;
    }
    return (others <= 1 || is_walled_in(occluders, fan)) && !is_a_room_of_sheets(occluders, ray, frame, fan);
}

bool point_has_way_out(const struct occluders *occluders, vec3 point, vec3 up, uint32_t passed_group)
{
    for (int i = 0; i < ESCAPE_RAYS; i++) {
        struct ray ray = {point, FAR, fibonacci_hemisphere(i, ESCAPE_RAYS, up), 0, passed_group};
        if (!ray_is_inside(occluders, ray, occluders_closest(occluders, ray), up))
            return true;
    }
    return false;
}

/* Whether a ray hit the underside of a floor. The bottom of an object that stands on the floor may coincide with
 * it. */
static bool meets_a_floor(const struct occluders *occluders, struct ray ray, struct hit hit)
{
    return hit.triangle != NONE && has_back_at(occluders, ray, hit);
}

/* Whether a ray up the surface still hits a back face when it starts farther out. That tells a floor from a narrow
 * ledge. */
static bool cover_is_broad(const struct occluders *occluders, const struct texel_point *point, struct ray upward)
{
    struct ray outward = {upward.origin, 2 * MIN_FLOOR_WIDTH * point->size, point->normal, 0, upward.passed_group};
    upward.origin = plus_scaled(upward.origin, point->normal, occluders_closest(occluders, outward).distance / 2);
    upward.t_max = FAR;
    return meets_a_floor(occluders, upward, occluders_closest(occluders, upward));
}

/* Rays run up and down along the surface. A wall under a one-sided roof comes down to a floor, so it is in a room
 * and not underground. */
bool point_is_underground(const struct occluders *occluders, const struct texel_point *point)
{
    vec3 normal = point->normal, uphill = normalised(plus_scaled((vec3){0, 1, 0}, normal, -normal.y));
    if (!(uphill.y > MIN_SLOPE))
        return false;
    struct ray ray = occluders_ray_from(occluders, point, uphill, WALL_DISTANCE * point->size);
    ray.origin = plus_scaled(ray.origin, normal, TEXEL_EPSILON * point->size);
    struct hit cover = occluders_closest(occluders, ray);
    if (!meets_a_floor(occluders, ray, cover)
        || !(fabsf(occluders_normal(occluders, cover.triangle).y) > MIN_FLOOR_COSINE))
        return false;
    if (!cover_is_broad(occluders, point, ray))
        return false;
    ray.direction = scaled(uphill, -1);
    ray.t_max = FAR;
    struct hit floor = occluders_closest(occluders, ray);
    if (floor.triangle == NONE || occluders_hit_back(occluders, ray, floor))
        return true;
    vec3 foot = plus_scaled(ray.origin, ray.direction, greater(floor.distance - TEXEL_EPSILON * point->size, 0));
    return !occluders_block(occluders,
                            (struct ray){foot, WALL_DISTANCE * point->size, scaled(normal, -1), 0, ray.passed_group});
}

/* Whether the face that a ray hit continues straight, in either direction, along its edge with a second face. That
 * tells a moulding from a leaf among other leaves. */
static bool continues_straight(const struct occluders *occluders, struct ray ray, struct hit hit, triangle_id second,
                               float length)
{
    vec3 normal = occluders_normal(occluders, hit.triangle),
         along = cross3(normal, occluders_normal(occluders, second));
    for (int way = -1; way <= 1 && length3(along) > MIN_SLOPE; way += 2) {
        struct ray moved = ray;
        moved.origin = plus_scaled(ray.origin, normalised(along), (float)way * length);
        struct hit next = occluders_closest(occluders, moved);
        if (next.triangle != NONE && dot3(occluders_normal(occluders, next.triangle), normal) > STRAIGHT_COSINE
            && fabsf(next.distance - hit.distance) < (1 - STRAIGHT_COSINE) * length)
            return true;
    }
    return false;
}

/* Whether the point is in the slit behind a moulding that has no back or bottom, such as a skirting board. Any
 * object may close the slit, and its ends may be open. The ray starts above the point, and `across` points to the
 * moulding. */
static bool is_in_a_slit(const struct occluders *occluders, const struct texel_point *point, struct ray ray,
                         vec3 across)
{
    struct ray to_cover = {ray.origin, WIDEST_SLIT * point->size, across, 0, ray.passed_group};
    struct hit cover = occluders_closest(occluders, to_cover);
    if (!occluders_hit_back(occluders, to_cover, cover)
        || occluders_longest_edge(occluders, cover.triangle) < point->size
        || !occluders_hit_unpaired_back(occluders, to_cover, cover))
        return false;
    ray.direction = scaled(across, -1);
    float width = cover.distance + occluders_closest(occluders, ray).distance;
    if (width >= to_cover.t_max)
        return false;
    ray.t_max = SLIT_LENGTH * width;
    int backs = 0, ways_out = 0;
    for (int i = 0; i < LEVEL_DIRECTIONS && ways_out <= MAX_SLIT_ENDS; i++) {
        ray.direction = from_frame(frame_about(across), directions[i]);
        struct hit hit = occluders_closest(occluders, ray);
        backs += backs < MIN_SLIT_BACKS && occluders_hit_unpaired_back(occluders, ray, hit)
                 && continues_straight(occluders, to_cover, cover, hit.triangle, WALL_DISTANCE * point->size);
        ways_out += hit.triangle == NONE;
    }
    return backs >= MIN_SLIT_BACKS && ways_out <= MAX_SLIT_ENDS;
}

/* A ray that starts just above a point, and is long enough to find the walls round it. */
static struct ray ray_to_walls(const struct occluders *occluders, const struct texel_point *point)
{
    struct ray ray = occluders_ray_from(occluders, point, point->normal, WALL_DISTANCE * point->size);
    ray.origin = plus_scaled(ray.origin, point->normal, TEXEL_EPSILON * point->size);
    return ray;
}

int count_backs_overhead(const struct occluders *occluders, const struct texel_point *point)
{
    struct ray ray = ray_to_walls(occluders, point);
    struct frame frame = frame_about(point->normal);
    int count = 0;
    for (int i = LEVEL_DIRECTIONS; i <= ZENITH && count < MANY_BACKS; i++) {
        ray.direction = from_frame(frame, directions[i]);
        count += occluders_hit_unpaired_back(occluders, ray, occluders_closest(occluders, ray));
    }
    return count;
}

/* Whether the point is shut in under an ornament with no back, whose parts run through each other. Level rays may end
 * on the fronts of those parts, which misleads point_is_inside_solid. */
static bool is_under_an_ornament(const struct occluders *occluders, struct ray ray, struct frame frame)
{
    for (int i = ZENITH; i >= 0; i--) {
        ray.direction = from_frame(frame, directions[i]);
        if (i < LEVEL_DIRECTIONS ? !occluders_block(occluders, ray)
                                 : !occluders_hit_unpaired_back(occluders, ray, occluders_closest(occluders, ray)))
            return false;
    }
    return true;
}

static bool is_inside_by_cache(const struct occluders *occluders, const struct texel_point *point, struct ray ray)
{
    struct inside_cache *cache = occluders->inside_cache;
    struct cached_point tested = {ray.origin, point->normal, ray.passed_group, false};
    if (cache && inside_cache_find(cache, occluders, WALL_DISTANCE * point->size, &tested))
        return tested.inside;
    tested.inside = point_is_inside_solid(occluders, ray.origin, point->normal, ray.passed_group);
    if (cache)
        inside_cache_add(cache, tested);
    return tested.inside;
}

bool point_is_buried(const struct occluders *occluders, const struct texel_point *point)
{
    struct frame frame = frame_about(point->normal);
    struct ray ray = ray_to_walls(occluders, point);
    for (int i = 0; i < LEVEL_DIRECTIONS; i++) {
        ray.direction = from_frame(frame, directions[i]);
        struct hit hit = occluders_closest(occluders, ray);
        if (hit.triangle != NONE && has_back_at(occluders, ray, hit))
            return is_under_an_ornament(occluders, ray, frame) || is_inside_by_cache(occluders, point, ray)
                   || is_in_a_slit(occluders, point, ray, point->normal)
                   || is_in_a_slit(occluders, point, ray, occluders_normal(occluders, hit.triangle))
                   || point_is_underground(occluders, point);
    }
    return false;
}
