#include "coordinator/survey/burial.h"

enum {
    LEVEL_DIRECTIONS = 8,
    ZENITH = 12,
    MOST_WALLED = 6,    /* directions in which other objects may close a solid that lacks a side */
    MOST_CROSSINGS = 5, /* of faces by one ray */
    ESCAPE_RAYS = 256,
    WALL_REACH = 3, /* texels */
};

#define LEAST_SLOPE 0.3f     /* the sine of its angle, for a surface that can be sunk in a floor */
#define LEAST_LEVELNESS 0.5f /* the cosine of a floor's slope */
#define LEAST_BREADTH 2.0f   /* texels, of a floor */
#define PLUG_NEARNESS 0.99f  /* of the way to a face */
#define WALL_NEARNESS 2.0f   /* what closes a solid is no farther than this many times its own farthest face */

/* Level, then slanted, then straight up. None runs along an axis or a diagonal, where edges tend to lie. */
static const vec3 directions[ZENITH + 1] = {
    {0.9600f, 0.2800f, 0.02f},   {-0.9600f, -0.2800f, 0.02f}, {-0.2800f, 0.9600f, 0.02f}, {0.2800f, -0.9600f, 0.02f},
    {0.4808f, 0.8768f, 0.02f},   {-0.4808f, -0.8768f, 0.02f}, {-0.8768f, 0.4808f, 0.02f}, {0.8768f, -0.4808f, 0.02f},
    {0.6247f, 0.4998f, 0.6f},    {-0.6247f, -0.4998f, 0.6f},  {-0.4998f, 0.6247f, 0.6f},  {0.4998f, -0.6247f, 0.6f},
    {0.0030f, 0.0020f, 1.0000f},
};

/* Counts faces by their winding, so it sees past other things in the solid. Where solids abut, the back of one and the
 * front of the next are equally near, and the back counts first. */
static bool leaves_a_solid(const struct ground *ground, struct ray ray, struct hit hit)
{
    const struct scene *scene = ground->scene;
    int depth = 0;
    for (int crossing = 0; crossing < MOST_CROSSINGS && depth < MOST_CROSSINGS - crossing; crossing++) {
        hit = crossing ? tracer_closest(ground->tracer, ray) : hit;
        if (hit.triangle == NONE)
            return false;
        bool back = ground_hit_back(ground, ray, hit);
        if (back && !depth)
            return true;
        struct corners corners = triangle_corners(scene, scene->triangles[hit.triangle]);
        vec3 beyond = scaled(normalised(face_vector(corners)), back ? 1 : -1);
        struct foothold past = find_foothold(corners, hit.weights, beyond);
        struct ray up_to_it = ray;
        up_to_it.reach = lesser(hit.distance * 1.0001f + 4 * past.clearance / dot3(beyond, ray.direction), FAR);
        if (!depth && tracer_meets_back(ground->tracer, up_to_it))
            return true;
        depth += back ? -1 : 1;
        ray.origin = past.position;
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
        if (!leaves_a_solid(ground, ray, tracer_closest(ground->tracer, ray)))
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

/* A solid may lack its top, and one ray may be misled by what is in it. No other ray may see the sky. */
bool ground_encloses(const struct ground *ground, vec3 point, vec3 up, uint32_t passed_group)
{
    struct frame frame = frame_about(up);
    struct sighting sightings[ZENITH + 1];
    int others = 0;
    for (int i = 0; i <= ZENITH; i++) {
        if (i == ZENITH && others <= 1)
            return true;
        struct ray ray = {point, FAR, from_frame(frame, directions[i]), 0, passed_group};
        sightings[i].hit = tracer_closest(ground->tracer, ray);
        sightings[i].inside = is_shut_in(ground, ray, sightings[i].hit, up);
        others += !sightings[i].inside;
        if (sightings[i].hit.triangle == NONE || others > MOST_WALLED)
            return false;
    }
    return is_walled_in(ground, sightings);
}

bool ground_has_way_out(const struct ground *ground, vec3 point, vec3 up, uint32_t passed_group)
{
    for (int i = 0; i < ESCAPE_RAYS; i++) {
        struct ray ray = {point, FAR, spread_direction(i, ESCAPE_RAYS, up), 0, passed_group};
        if (!is_shut_in(ground, ray, tracer_closest(ground->tracer, ray), up))
            return true;
    }
    return false;
}

/* Whether a ray up the surface still meets a back when it starts farther out, as it does not beside a ledge. */
static bool cover_is_broad(const struct ground *ground, const struct stand *stand, struct ray upward)
{
    struct ray outward = {upward.origin, 2 * LEAST_BREADTH * stand->size, stand->normal, 0, upward.passed_group};
    upward.origin = plus_scaled(upward.origin, stand->normal, tracer_closest(ground->tracer, outward).distance / 2);
    upward.reach = FAR;
    return ground_hit_back(ground, upward, tracer_closest(ground->tracer, upward));
}

/* Rays run up and down the surface. A wall under a one-sided roof comes down to a floor, and so is in a room. */
bool ground_is_underground(const struct ground *ground, const struct stand *stand)
{
    vec3 normal = stand->normal, uphill = normalised(plus_scaled((vec3){0, 1, 0}, normal, -normal.y));
    if (!(uphill.y > LEAST_SLOPE))
        return false;
    struct ray ray = ground_ray(ground, stand, uphill, WALL_REACH * stand->size);
    ray.origin = plus_scaled(ray.origin, normal, HAIR * stand->size);
    struct hit cover = tracer_closest(ground->tracer, ray);
    if (!ground_hit_back(ground, ray, cover) || !(ground_normal(ground, cover.triangle).y > LEAST_LEVELNESS))
        return false;
    if (!cover_is_broad(ground, stand, ray))
        return false;
    ray.direction = scaled(uphill, -1);
    ray.reach = FAR;
    struct hit floor = tracer_closest(ground->tracer, ray);
    if (floor.triangle == NONE || ground_hit_back(ground, ray, floor))
        return true;
    vec3 foot = plus_scaled(ray.origin, ray.direction, greater(floor.distance - HAIR * stand->size, 0));
    return !ground_stops(ground, (struct ray){foot, WALL_REACH * stand->size, scaled(normal, -1), 0, ray.passed_group});
}

bool ground_buries(const struct ground *ground, const struct stand *stand)
{
    struct frame frame = frame_about(stand->normal);
    struct ray ray = ground_ray(ground, stand, stand->normal, WALL_REACH * stand->size);
    ray.origin = plus_scaled(ray.origin, stand->normal, HAIR * stand->size);
    for (int i = 0; i < LEVEL_DIRECTIONS; i++) {
        ray.direction = from_frame(frame, directions[i]);
        if (ground_hit_back(ground, ray, tracer_closest(ground->tracer, ray)))
            return ground_encloses(ground, ray.origin, stand->normal, ray.passed_group)
                   || ground_is_underground(ground, stand);
    }
    return false;
}
