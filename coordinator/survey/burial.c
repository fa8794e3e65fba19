#include "coordinator/survey/burial.h"

enum {
    LEVEL_DIRECTIONS = 8,
    ZENITH = 12,
    MOST_WALLED = 6,      /* directions in which other objects may close a solid that lacks a side */
    MOST_CROSSINGS = 5,   /* of faces by one ray */
    LEAST_SLIT_BACKS = 2, /* of the level rays */
    MOST_SLIT_ENDS = 3,
    ESCAPE_RAYS = 256,
    WALL_REACH = 3, /* texels */
};

#define LEAST_SLOPE 0.3f     /* the sine of its angle, for a surface that can be sunk in a floor */
#define LEAST_LEVELNESS 0.5f /* the cosine of a floor's slope */
#define LEAST_BREADTH 2.0f   /* texels, of a floor */
#define PLUG_NEARNESS 0.99f  /* of the way to a face */
#define STRAIGHTNESS 0.99f   /* the cosine between the normals at two places along a moulding */
#define WIDEST_SLIT 2.0f     /* texels */
#define SLIT_LENGTH 40.0f    /* in its widths, to what closes a slit */
#define WALL_NEARNESS 2.0f   /* what closes a solid is no farther than this many times its own farthest face */

/* Level, then slanted, then straight up. None runs along an axis or a diagonal, where edges tend to lie. */
static const vec3 directions[ZENITH + 1] = {
    {0.9600f, 0.2800f, 0.02f},   {-0.9600f, -0.2800f, 0.02f}, {-0.2800f, 0.9600f, 0.02f}, {0.2800f, -0.9600f, 0.02f},
    {0.4808f, 0.8768f, 0.02f},   {-0.4808f, -0.8768f, 0.02f}, {-0.8768f, 0.4808f, 0.02f}, {0.8768f, -0.4808f, 0.02f},
    {0.6247f, 0.4998f, 0.6f},    {-0.6247f, -0.4998f, 0.6f},  {-0.4998f, 0.6247f, 0.6f},  {0.4998f, -0.6247f, 0.6f},
    {0.0030f, 0.0020f, 1.0000f},
};

/* Whether the ray met a back, or a front that has a back in the same place. */
static bool has_back_at(const struct ground *ground, struct ray ray, struct hit hit)
{
    if (ground_hit_back(ground, ray, hit))
        return true;
    float approach = -dot3(ground_normal(ground, hit.triangle), ray.direction);
    ray.t_max = lesser(hit.distance * 1.0001f + 4 * ground_beyond(ground, ray, hit).ray_offset / approach, FAR);
    return tracer_hits_back_face(ground->tracer, ray);
}

/* Counts faces by their winding, so it sees past other things in the solid. Where solids abut, the back of one and the
 * front of the next are equally near, and the back counts first. */
static bool leaves_a_solid(const struct ground *ground, struct ray ray, struct hit hit)
{
    int depth = 0;
    for (int crossing = 0; crossing < MOST_CROSSINGS && depth < MOST_CROSSINGS - crossing; crossing++) {
        hit = crossing ? ground_closest(ground, ray) : hit;
        if (hit.triangle == NONE)
            return false;
        if (!depth && has_back_at(ground, ray, hit))
            return true;
        depth += ground_has_twin(ground, hit.triangle) ? 0 : ground_hit_back(ground, ray, hit) ? -1 : 1;
        ray.origin = ground_beyond(ground, ray, hit).position;
    }
    return false;
}

/* Whether a ray passes sheets that have both their sides, and then leaves no solid of that object. It is in a room of
 * such sheets, though at the first of them it seems to leave a solid for one that abuts it. */
static bool leaves_by_sheets(const struct ground *ground, struct ray ray, struct hit hit)
{
    uint32_t object = ground_object(ground, hit.triangle);
    for (int crossing = 0; crossing < MOST_CROSSINGS; crossing++) {
        if (!leaves_a_solid(ground, ray, hit) || ground_object(ground, hit.triangle) != object)
            return crossing > 0;
        if (!has_back_at(ground, ray, hit) || ground_hit_bare_back(ground, ray, hit))
            return false;
        ray.origin = ground_beyond(ground, ray, hit).position;
        hit = ground_closest(ground, ray);
    }
    return false;
}

/* Whether a solid goes all round the place where a ray meets a face. Boxes that overlap with their sides flush need
 * this, since a ray counts two faces in one place as one. */
static bool meets_a_plug(const struct ground *ground, struct ray ray, struct hit hit, vec3 up)
{
    vec3 normal = ground_normal(ground, hit.triangle), level = normalised(cross3(up, normal));
    if (!(fabsf(dot3(normal, up)) < LEAST_LEVELNESS))
        return false;
    vec3 ways[3] = {level, scaled(level, -1), cross3(normal, level)};
    ray.origin = plus_scaled(ray.origin, ray.direction, PLUG_NEARNESS * hit.distance);
    for (int i = 0; i < 3; i++) {
        ray.direction = ways[i];
        if (!leaves_a_solid(ground, ray, ground_closest(ground, ray)))
            return false;
    }
    return true;
}

static bool is_shut_in(const struct ground *ground, struct ray ray, struct hit hit, vec3 up)
{
    return hit.triangle != NONE && (leaves_a_solid(ground, ray, hit) || meets_a_plug(ground, ray, hit, up));
}

/* The first face in one direction. */
struct sighting {
    struct hit hit;
    bool inside; /* the ray leaves a solid there, or later */
};

/* Whether the point is in one object that is sunk into a wall, or stands against it with no back. */
static bool is_walled_in(const struct ground *ground, const struct sighting *sightings)
{
    uint32_t shell = NONE;
    float own_reach = 0, wall_reach = 0;
    for (int i = 0; i <= ZENITH; i++) {
        if (!sightings[i].inside)
            continue;
        uint32_t object = ground_object(ground, sightings[i].hit.triangle);
        if (shell != NONE && object != shell)
            return false;
        shell = object;
        own_reach = greater(sightings[i].hit.distance, own_reach);
    }
    for (int i = 0; i < ZENITH; i++) {
        if (sightings[i].inside)
            continue;
        if (ground_object(ground, sightings[i].hit.triangle) == shell)
            return false;
        wall_reach = greater(sightings[i].hit.distance, wall_reach);
    }
    return wall_reach <= WALL_NEARNESS * own_reach;
}

/* Whether all but one of the level rays leave by sheets. */
static bool is_a_room_of_sheets(const struct ground *ground, struct ray ray, struct frame frame,
                                const struct sighting *sightings)
{
    int others = 0;
    for (int i = 0; i < LEVEL_DIRECTIONS && others <= 1; i++) {
        ray.direction = from_frame(frame, directions[i]);
        others += sightings[i].inside && !leaves_by_sheets(ground, ray, sightings[i].hit);
    }
    return others <= 1;
}

/* A solid may lack its top, and one ray may be misled by what is in it. No other ray may see the sky. */
bool ground_encloses(const struct ground *ground, vec3 point, vec3 up, uint32_t passed_group)
{
    struct frame frame = frame_about(up);
    struct sighting sightings[ZENITH + 1];
    struct ray ray = {point, FAR, up, 0, passed_group};
    int others = 0;
    for (int i = 0; i < ZENITH || (i == ZENITH && others > 1); i++) {
        ray.direction = from_frame(frame, directions[i]);
        sightings[i].hit = ground_closest(ground, ray);
        sightings[i].inside = is_shut_in(ground, ray, sightings[i].hit, up);
        others += !sightings[i].inside;
        if (sightings[i].hit.triangle == NONE || others > MOST_WALLED)
            return false;
    }
    return (others <= 1 || is_walled_in(ground, sightings)) && !is_a_room_of_sheets(ground, ray, frame, sightings);
}

bool ground_has_way_out(const struct ground *ground, vec3 point, vec3 up, uint32_t passed_group)
{
    for (int i = 0; i < ESCAPE_RAYS; i++) {
        struct ray ray = {point, FAR, spread_direction(i, ESCAPE_RAYS, up), 0, passed_group};
        if (!is_shut_in(ground, ray, ground_closest(ground, ray), up))
            return true;
    }
    return false;
}

/* Whether a ray meets the back of a floor. The bottom of what stands on it may lie there too. */
static bool meets_a_floor(const struct ground *ground, struct ray ray, struct hit hit)
{
    return hit.triangle != NONE && has_back_at(ground, ray, hit);
}

/* Whether a ray up the surface still meets a back when it starts farther out, as it does not beside a ledge. */
static bool cover_is_broad(const struct ground *ground, const struct stand *stand, struct ray upward)
{
    struct ray outward = {upward.origin, 2 * LEAST_BREADTH * stand->size, stand->normal, 0, upward.passed_group};
    upward.origin = plus_scaled(upward.origin, stand->normal, ground_closest(ground, outward).distance / 2);
    upward.t_max = FAR;
    return meets_a_floor(ground, upward, ground_closest(ground, upward));
}

/* Rays run up and down the surface. A wall under a one-sided roof comes down to a floor, and so is in a room. */
bool ground_is_underground(const struct ground *ground, const struct stand *stand)
{
    vec3 normal = stand->normal, uphill = normalised(plus_scaled((vec3){0, 1, 0}, normal, -normal.y));
    if (!(uphill.y > LEAST_SLOPE))
        return false;
    struct ray ray = ground_ray(ground, stand, uphill, WALL_REACH * stand->size);
    ray.origin = plus_scaled(ray.origin, normal, HAIR * stand->size);
    struct hit cover = ground_closest(ground, ray);
    if (!meets_a_floor(ground, ray, cover) || !(fabsf(ground_normal(ground, cover.triangle).y) > LEAST_LEVELNESS))
        return false;
    if (!cover_is_broad(ground, stand, ray))
        return false;
    ray.direction = scaled(uphill, -1);
    ray.t_max = FAR;
    struct hit floor = ground_closest(ground, ray);
    if (floor.triangle == NONE || ground_hit_back(ground, ray, floor))
        return true;
    vec3 foot = plus_scaled(ray.origin, ray.direction, greater(floor.distance - HAIR * stand->size, 0));
    return !ground_stops(ground, (struct ray){foot, WALL_REACH * stand->size, scaled(normal, -1), 0, ray.passed_group});
}

/* Whether the face that a ray met runs on straight, one way or the other, along its edge with a second face. A moulding
 * does, and a leaf among leaves does not. */
static bool runs_on(const struct ground *ground, struct ray ray, struct hit hit, uint32_t second, float length)
{
    vec3 normal = ground_normal(ground, hit.triangle), along = cross3(normal, ground_normal(ground, second));
    for (int way = -1; way <= 1 && length3(along) > LEAST_SLOPE; way += 2) {
        struct ray moved = ray;
        moved.origin = plus_scaled(ray.origin, normalised(along), (float)way * length);
        struct hit next = ground_closest(ground, moved);
        if (next.triangle != NONE && dot3(ground_normal(ground, next.triangle), normal) > STRAIGHTNESS
            && fabsf(next.distance - hit.distance) < (1 - STRAIGHTNESS) * length)
            return true;
    }
    return false;
}

/* Whether the stand is in the slit behind a moulding that has no back or bottom, such as a skirting board. Any object
 * may close it, and its ends may be open. The ray starts over the stand; `across` points to the moulding. */
static bool is_in_a_slit(const struct ground *ground, const struct stand *stand, struct ray ray, vec3 across)
{
    struct ray to_cover = {ray.origin, WIDEST_SLIT * stand->size, across, 0, ray.passed_group};
    struct hit cover = ground_closest(ground, to_cover);
    if (!ground_hit_back(ground, to_cover, cover) || ground_longest_edge(ground, cover.triangle) < stand->size
        || !ground_hit_bare_back(ground, to_cover, cover))
        return false;
    ray.direction = scaled(across, -1);
    float width = cover.distance + ground_closest(ground, ray).distance;
    if (width >= to_cover.t_max)
        return false;
    ray.t_max = SLIT_LENGTH * width;
    int backs = 0, ways_out = 0;
    for (int i = 0; i < LEVEL_DIRECTIONS && ways_out <= MOST_SLIT_ENDS; i++) {
        ray.direction = from_frame(frame_about(across), directions[i]);
        struct hit hit = ground_closest(ground, ray);
        backs += backs < LEAST_SLIT_BACKS && ground_hit_bare_back(ground, ray, hit)
                 && runs_on(ground, to_cover, cover, hit.triangle, WALL_REACH * stand->size);
        ways_out += hit.triangle == NONE;
    }
    return backs >= LEAST_SLIT_BACKS && ways_out <= MOST_SLIT_ENDS;
}

bool ground_buries(const struct ground *ground, const struct stand *stand)
{
    struct frame frame = frame_about(stand->normal);
    struct ray ray = ground_ray(ground, stand, stand->normal, WALL_REACH * stand->size);
    ray.origin = plus_scaled(ray.origin, stand->normal, HAIR * stand->size);
    for (int i = 0; i < LEVEL_DIRECTIONS; i++) {
        ray.direction = from_frame(frame, directions[i]);
        struct hit hit = ground_closest(ground, ray);
        if (hit.triangle != NONE && has_back_at(ground, ray, hit))
            return ground_encloses(ground, ray.origin, stand->normal, ray.passed_group)
                   || is_in_a_slit(ground, stand, ray, stand->normal)
                   || is_in_a_slit(ground, stand, ray, ground_normal(ground, hit.triangle))
                   || ground_is_underground(ground, stand);
    }
    return false;
}
