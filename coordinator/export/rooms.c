#include "coordinator/export/rooms.h"

#include "common/grouping.h"
#include "common/parallel.h"
#include "common/scene.h"
#include "coordinator/export/exposure.h"
#include "coordinator/export/viewpoints.h"

enum { CANDIDATES = 1024, ROOM_RAYS = 256, RECESS_RAYS = 4096, MOST_ROOMS = 64 };

static const float wall_quantile = 0.75f;  /* Nearer faces are furniture, and farther ones are seen through doors. */
static const float wall_thickness = 0.1f;  /* as a share of the box's side */
static const float deepest_recess = 0.25f; /* as a share of the box's shortest side */
static const float least_cover = 0.6f;     /* of the upper hemisphere */
static const float least_fit = 0.35f, most_overlap = 0.5f;

struct candidate {
    struct room room;
    float score; /* 0 if it is no room */
};

struct room_search {
    const struct primary_rays *rays;
    float scale; /* of a person; less than 1 in a scene that is too low for one */
    struct hit floors[CANDIDATES];
    struct candidate candidates[CANDIDATES];
};

/* What is seen from one point. */
struct panorama {
    vec3 positions[ROOM_RAYS], normals[ROOM_RAYS]; /* The normals face the eye. */
    int count, overhead_count;
};

static struct hit seen(const struct room_search *search, vec3 eye, vec3 direction, float reach)
{
    return primary_rays_first_solid(search->rays, (struct ray){eye, reach, direction, ALPHA_SEED_OPAQUE_ONLY, 0});
}

static void look_round(const struct room_search *search, vec3 eye, struct panorama *panorama)
{
    panorama->count = panorama->overhead_count = 0;
    for (int i = 0; i < ROOM_RAYS; i++) {
        vec3 direction = fibonacci_hemisphere(i / 2, ROOM_RAYS / 2, (vec3){0, i & 1 ? -1 : 1, 0});
        struct hit hit = seen(search, eye, direction, FAR);
        if (hit.triangle == NONE)
            continue;
        vec3 face = normalised(face_vector(corners_of(search->rays->shading.baked->scene, hit.triangle)));
        panorama->normals[panorama->count] = scaled(face, -copysignf(1, dot3(face, direction)));
        panorama->positions[panorama->count++] = plus_scaled(eye, direction, hit.distance);
        panorama->overhead_count += direction.y > 0;
    }
}

/* Returns how far along `outwards` the wall is that faces back. On an open side, the box ends where the ceiling does.
 */
static float wall_distance(const struct panorama *panorama, vec3 eye, vec3 outwards)
{
    float distances[ROOM_RAYS], ceiling_end = 0;
    size_t count = 0;
    for (int i = 0; i < panorama->count; i++) {
        float distance = dot3(minus(panorama->positions[i], eye), outwards);
        if (dot3(panorama->normals[i], outwards) < -0.6f && distance > 0)
            distances[count++] = distance;
        if (panorama->normals[i].y < -0.6f)
            ceiling_end = greater(ceiling_end, distance);
    }
    return count >= 3 ? quantile(distances, count, wall_quantile) : ceiling_end;
}

static vec3 wall_distances(const struct panorama *panorama, vec3 eye, float sign)
{
    return (vec3){wall_distance(panorama, eye, (vec3){sign, 0, 0}), wall_distance(panorama, eye, (vec3){0, sign, 0}),
                  wall_distance(panorama, eye, (vec3){0, 0, sign})};
}

/* Returns the share of all rays that ended in the box, or in its walls. */
static float share_inside(const struct panorama *panorama, struct box box)
{
    vec3 margin = scaled(minus(box.high, box.low), wall_thickness);
    struct box outer = {minus(box.low, margin), plus(box.high, margin)};
    int count = 0;
    for (int i = 0; i < panorama->count; i++)
        count += box_contains(outer, panorama->positions[i]);
    return (float)count / ROOM_RAYS;
}

static float volume_of(struct box box)
{
    vec3 sides = max3(minus(box.high, box.low), splat(0));
    return sides.x * sides.y * sides.z;
}

/* A good place sees little that is outside its box. The volume counts too, so that a room wins over a niche in it. */
static struct candidate candidate_at(const struct room_search *search, vec3 eye)
{
    struct panorama panorama;
    look_round(search, eye, &panorama);
    struct box box = {minus(eye, wall_distances(&panorama, eye, -1)), plus(eye, wall_distances(&panorama, eye, 1))};
    float fit = share_inside(&panorama, box);
    vec3 sides = minus(box.high, box.low);
    bool is_room = 2.0f * (float)panorama.overhead_count >= least_cover * ROOM_RAYS && fit >= least_fit
                   && lesser(sides.x, sides.z) >= search->scale && sides.y > 0;
    return (struct candidate){{eye, box}, is_room ? square(square(fit)) * cbrtf(volume_of(box)) : 0};
}

/* The middle of a room gives the least distortion, if nothing stands between it and the first place. */
static struct candidate candidate_over(const struct room_search *search, struct hit floor)
{
    const vec3 up = {0, 1, 0};
    struct corners corners = corners_of(search->rays->shading.baked->scene, floor.triangle);
    vec3 foot = spawn_point_on(corners, floor.barycentrics, normalised(face_vector(corners))).position;
    if (seen(search, foot, up, search->scale * HEADROOM).triangle != NONE)
        return (struct candidate){0};
    struct candidate first = candidate_at(search, plus_scaled(foot, up, search->scale * EYE_HEIGHT));
    vec3 eye = first.room.position, way = minus(scaled(plus(first.room.box.low, first.room.box.high), 0.5f), eye);
    way.y = lesser(first.room.box.low.y - foot.y, 0); /* The first place may be on a table. */
    if (!(first.score > 0 && length3(way) > 0)
        || seen(search, eye, normalised(way), length3(way) + 0.3f * search->scale).triangle != NONE)
        return first;
    struct candidate middle = candidate_at(search, plus(eye, way));
    middle.score *= 1.5f;
    return middle.score > first.score ? middle : first;
}

static void try_floors(void *context, size_t first, size_t end)
{
    struct room_search *search = context;
    for (size_t i = first; i < end; i++)
        search->candidates[i] = candidate_over(search, search->floors[i]);
}

static bool is_served_by(struct room room, struct room other)
{
    struct box common = {max3(room.box.low, other.box.low), min3(room.box.high, other.box.high)};
    return box_contains(other.box, room.position) || volume_of(common) > most_overlap * volume_of(room.box);
}

static struct room *choose_rooms(struct candidate *candidates, size_t candidate_count, size_t *count)
{
    struct room *rooms = NULL;
    while (*count < MOST_ROOMS) {
        struct candidate best = {0};
        for (size_t i = 0; i < candidate_count; i++)
            best = candidates[i].score > best.score ? candidates[i] : best;
        if (!(best.score > 0))
            break;
        APPEND(rooms, *count, best.room);
        for (size_t i = 0; i < candidate_count; i++)
            if (is_served_by(candidates[i].room, best.room))
                candidates[i].score = 0;
    }
    return rooms;
}

static bool is_in_any_room(const struct room *rooms, size_t count, vec3 point)
{
    for (size_t i = 0; i < count; i++)
        if (box_contains(rooms[i].box, point))
            return true;
    return false;
}

/* Widens a room's box to the window bays and doorways that it sees. An engine would have them reflect the whole sky. */
static void include_recesses(const struct room_search *search, struct room *rooms, size_t count, struct room *room)
{
    vec3 sides = minus(room->box.high, room->box.low);
    float shortest = lesser(sides.x, lesser(sides.y, sides.z));
    struct box limit = box_widened(room->box, deepest_recess * shortest), widened = room->box;
    for (int i = 0; i < RECESS_RAYS; i++) {
        vec3 direction = fibonacci_hemisphere(i / 2, RECESS_RAYS / 2, (vec3){0, i & 1 ? -1 : 1, 0});
        struct hit hit = seen(search, room->position, direction, FAR);
        if (hit.triangle == NONE)
            continue;
        vec3 point = plus_scaled(room->position, direction, hit.distance - 1e-3f * shortest);
        if (box_contains(limit, point) && !is_in_any_room(rooms, count, point)
            && seen(search, point, (vec3){0, 1, 0}, sides.y).triangle != NONE)
            widened = box_joined(widened, (struct box){point, point});
    }
    room->box = widened;
}

static struct room *rooms_of_job(const struct baked_scene *baked, size_t *count)
{
    struct room *rooms = allocate(*count = baked->job->reflection_count, sizeof *rooms);
    for (size_t i = 0; i < *count; i++) {
        const struct job_reflection *given = &baked->job->reflections[i];
        struct box box = {model_point(baked->model, given->box.low), model_point(baked->model, given->box.high)};
        rooms[i] = (struct room){isnan(given->position[0]) ? scaled(plus(box.low, box.high), 0.5f)
                                                           : model_point(baked->model, given->position),
                                 box};
    }
    return rooms;
}

struct room *rooms_find(const struct primary_rays *rays, size_t *count)
{
    const struct baked_scene *baked = rays->shading.baked;
    *count = 0;
    if (json_object_get(baked->job->tree, "reflections"))
        return rooms_of_job(baked, count);
    struct box bounds = scene_bounds(baked->scene);
    struct room_search *search = allocate(1, sizeof *search);
    search->rays = rays;
    search->scale = lesser(0.65f * (bounds.high.y - bounds.low.y) / HEADROOM, 1);
    size_t floor_count = search->scale > 0 ? spread_points(baked, LEAST_FLOOR_COSINE, search->floors, CANDIDATES) : 0;
    parallel_for(floor_count, 8, try_floors, search);
    struct room *rooms = choose_rooms(search->candidates, floor_count, count);
    for (size_t i = 0; i < *count; i++)
        include_recesses(search, rooms, *count, &rooms[i]);
    free(search);
    return rooms;
}
