#include "coordinator/visibility/space.h"

#include "common/memory.h"
#include "common/parallel.h"
#include "common/scene.h"
#include "kernels/surface.h"

enum {
    MAX_STEPS = 32,        /* with so many, a third of the walks leave a room through a window of 1% of its walls */
    FREE_STEPS = 2,        /* that a walk may take however narrow its space is */
    MAX_SOURCE_RAYS = 4,   /* from each point of a walk */
    EMITTER_SPACING = 256, /* an emissive surface gets a source for every so many triangles */
};

/* The sine of the least elevation at which a ray reaches the sky. Nobody stands under the ground, and rays that leave
 * the underside of a terrain run level at best. */
#define MIN_ELEVATION 0.1f

static void add_emitter(struct open_space *space, triangle_id triangle)
{
    const struct scene *scene = space->scene;
    struct corners corners = corners_of(scene, triangle);
    vec3 middle = interpolate3(corners.a, corners.b, corners.c, (vec2){1.0f / 3, 1.0f / 3});
    vec3 step = scaled(normalised(face_vector(corners)), 0.002f * space->room_size);
    APPEND(space->sources, space->source_count, plus(middle, step));
}

static void list_sources(struct open_space *space)
{
    const struct scene *scene = space->scene;
    for (const struct light *light = scene->lights; light < scene->lights + scene->light_count; light++)
        if (light->type != LIGHT_SUN)
            APPEND(space->sources, space->source_count, lamp_start(light, space->room_size));
        else if (light->direction.y > MIN_ELEVATION)
            APPEND(space->low_suns, space->low_sun_count, scaled(light->direction, -1));
    for (uint32_t i = 0, latest = NONE; i < scene->triangle_count; i++) {
        uint32_t surface = scene->triangles[i].surface;
        bool due = latest == NONE || scene->triangles[latest].surface != surface || i >= latest + EMITTER_SPACING;
        if (due && largest(scene->materials[scene->surfaces[surface].material].emission) > 0
            && scene_triangle_has_area(scene, i))
            add_emitter(space, latest = i);
    }
    for (uint32_t i = 0; i < scene->instance_count; i++) {
        triangle_id first = triangle_id_of(i, scene->prototypes[scene->instances[i].prototype].first_triangle);
        if (largest(material_of(scene, first)->emission) > 0)
            add_emitter(space, first);
    }
}

struct confinement_test {
    const struct open_space *space;
    struct box bounds;
    bool *confined; /* for each source */
};

static void test_sources(void *context, size_t first, size_t end)
{
    const struct confinement_test *test = context;
    const struct open_space *space = test->space;
    for (size_t i = first; i < end; i++)
        test->confined[i] = box_contains(test->bounds, space->sources[i])
                            && point_is_confined(space->scene, space->tracer, space->sources[i], space->room_size);
}

/* A lamp in a closed bulb or in a wall is no reason to look at that from the inside. */
static void drop_confined_sources(struct open_space *space, struct box bounds)
{
    struct confinement_test test = {space, bounds, allocate(space->source_count, sizeof(bool))};
    parallel_for(space->source_count, 16, test_sources, &test);
    size_t kept = 0;
    for (size_t i = 0; i < space->source_count; i++)
        if (!test.confined[i])
            space->sources[kept++] = space->sources[i];
    space->source_count = kept;
    free(test.confined);
}

static struct box source_box(const void *sources, uint32_t item)
{
    vec3 point = ((const vec3 *)sources)[item];
    return (struct box){point, point};
}

bool open_space_create(struct open_space *space, const struct scene *scene, struct error *error)
{
    struct box bounds = scene_bounds(scene);
    *space = (struct open_space){scene, tracer_create(scene, TRACER_PILOT, error),
                                 .room_size = least_room_size(largest(minus(bounds.high, bounds.low)))};
    if (!space->tracer)
        return false;
    list_sources(space);
    drop_confined_sources(space, bounds);
    space->source_bvh = box_bvh_create(space->sources, space->source_count, source_box);
    return true;
}

void open_space_free(struct open_space *space)
{
    tracer_destroy(space->tracer);
    box_bvh_free(&space->source_bvh);
    free(space->sources);
    free(space->low_suns);
    *space = (struct open_space){0};
}

struct source_search {
    const struct open_space *space;
    const struct random_walk *walk;
    int rays;
    bool seen;
};

static bool try_source(void *context, uint32_t item)
{
    struct source_search *search = context;
    vec3 source = search->space->sources[item];
    if (dot3(minus(source, search->walk->ray.origin), search->walk->normal) <= 0)
        return false;
    search->seen = walk_sees(search->walk, source);
    return search->seen || ++search->rays == MAX_SOURCE_RAYS;
}

/* Tries only the sources within `distance`, since a level may have thousands in other rooms. */
static bool sees_a_source(const struct open_space *space, const struct random_walk *walk, float distance)
{
    struct source_search search = {space, walk, 0, false};
    struct box near = box_widened((struct box){walk->ray.origin, walk->ray.origin}, distance);
    box_bvh_search(&space->source_bvh, near, try_source, &search);
    return search.seen;
}

static bool leads_outdoors(const struct open_space *space, vec3 direction)
{
    for (size_t i = 0; i < space->low_sun_count; i++)
        if (dot3(direction, space->low_suns[i]) > 0.5f)
            return true;
    return direction.y > MIN_ELEVATION;
}

/* A sealed and unlit space may be a cellar or the inside of a large solid. The winding tells them apart: it is a room
 * if the walk began on a front, or met fronts more often than it could between a solid's top and the floor. */
static bool is_dark_room(const struct open_space *space, const struct random_walk *walk, bool back)
{
    float mean_free_path = walk->length / walk->steps;
    return back ? mean_free_path > 1.5f * space->room_size && 3 * walk->front_hits > 2 * walk->steps
                : mean_free_path > 0.7f * space->room_size;
}

bool open_space_trial(const struct open_space *space, uint32_t triangle, vec2 barycentrics, bool back, uint32_t seed)
{
    struct random_walk walk = walk_from_surface(space->scene, space->tracer, triangle, barycentrics, back, seed);
    while (walk.steps < MAX_STEPS) {
        /* A walk in a gap that is too narrow to look into ends early. */
        if (walk.steps >= FREE_STEPS + 2 * walk.length / space->room_size)
            return false;
        struct random_walk before = walk;
        if (!walk_step(&walk))
            return leads_outdoors(space, walk.ray.direction) || sees_a_source(space, &before, FAR);
        if (sees_a_source(space, &before, 2 * walk.hit.distance))
            return true;
    }
    return is_dark_room(space, &walk, back);
}
