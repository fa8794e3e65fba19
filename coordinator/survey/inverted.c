/* A room faces inwards too, but it holds something, gives light, has a way in, or is all that there is. */
#include "coordinator/survey/inverted.h"

#include "common/parallel.h"

enum { TRIAL_RAYS = 64, RAYS_LET_OUT = 1, MOST_NAMED = 10 };

struct object {
    const char *name;
    uint32_t first_triangle, end_triangle;
    vec3 low, high;
    double area, volume; /* twice and six times over */
    bool emits, inverted;
};

struct census {
    const struct ground *ground;
    struct object *objects;
    size_t count;
};

static void measure(const struct scene *scene, struct object *object)
{
    object->low = splat(INFINITY);
    object->high = splat(-INFINITY);
    for (uint32_t i = object->first_triangle; i < object->end_triangle; i++) {
        struct corners corners = triangle_corners(scene, scene->triangles[i]);
        object->low = min3(min3(corners.a, corners.b), min3(corners.c, object->low));
        object->high = max3(max3(corners.a, corners.b), max3(corners.c, object->high));
        object->emits |= largest(scene->materials[scene->surfaces[scene->triangles[i].surface].material].emission) > 0;
    }
    vec3 middle = scaled(plus(object->low, object->high), 0.5f);
    for (uint32_t i = object->first_triangle; i < object->end_triangle; i++) {
        struct corners corners = triangle_corners(scene, scene->triangles[i]);
        vec3 face = face_vector(corners);
        object->area += length3(face);
        object->volume += dot3(face, minus(corners.a, middle));
    }
}

static void measure_objects(void *context, size_t first, size_t end)
{
    const struct census *census = context;
    for (size_t i = first; i < end; i++)
        measure(census->ground->scene, &census->objects[i]);
}

/* With a hundredth of its size to spare. */
static bool holds(const struct object *object, vec3 point)
{
    float spare = 0.01f * largest(minus(object->high, object->low));
    return largest(max3(minus(object->low, point), minus(point, object->high))) <= spare;
}

static bool holds_anything(const struct census *census, const struct object *object)
{
    const struct scene *scene = census->ground->scene;
    for (uint32_t i = 0; i < scene->light_count; i++)
        if (scene->lights[i].type != LIGHT_SUN && holds(object, scene->lights[i].position))
            return true;
    for (const struct object *other = census->objects; other < census->objects + census->count; other++)
        if (other != object && holds(object, other->low) && holds(object, other->high))
            return true;
    return false;
}

/* Evenly spread over the half of the sphere on the side of `normal`. */
static vec3 trial_direction(int trial, vec3 normal)
{
    float height = (trial * 37 % TRIAL_RAYS + 0.5f) / TRIAL_RAYS, turn = 2.3999632f * trial;
    float radius = sqrtf(1 - square(height));
    return from_frame(frame_about(normal), (vec3){radius * cosf(turn), radius * sinf(turn), height});
}

/* Whether rays from its fronts, spread by area, end within its own bounds. */
static bool is_sealed(const struct ground *ground, const struct object *object)
{
    const struct scene *scene = ground->scene;
    double area = 0;
    int trial = 0, let_out = 0;
    for (uint32_t i = object->first_triangle; i < object->end_triangle && let_out <= RAYS_LET_OUT; i++) {
        area += length3(face_vector(triangle_corners(scene, scene->triangles[i])));
        for (; trial + 0.5 < TRIAL_RAYS * area / object->area; trial++) {
            struct stand stand = ground_stand(ground, (struct spot){i, {1.0f / 3, 1.0f / 3}}, 0);
            struct ray ray = ground_ray(ground, &stand, trial_direction(trial, stand.normal), FAR);
            struct hit hit = tracer_closest(ground->tracer, ray);
            let_out += hit.triangle == NONE || !holds(object, plus_scaled(ray.origin, ray.direction, hit.distance));
        }
    }
    return let_out <= RAYS_LET_OUT;
}

static void judge_objects(void *context, size_t first, size_t end)
{
    const struct census *census = context;
    for (struct object *object = census->objects + first; object < census->objects + end; object++) {
        bool hollow = -object->volume > 1e-3 * object->area * largest(minus(object->high, object->low));
        object->inverted =
            hollow && !object->emits && is_sealed(census->ground, object) && !holds_anything(census, object);
    }
}

static void list_objects(const struct model *model, struct census *census)
{
    for (size_t i = 0; i < model->instance_count; i++) {
        const struct instance *instance = &model->instances[i];
        if (!i || instance->node != instance[-1].node)
            APPEND(census->objects, census->count,
                   (struct object){.name = instance->name, .first_triangle = instance->first_triangle});
        census->objects[census->count - 1].end_triangle =
            instance->first_triangle + model->primitives[instance->primitive].triangle_count;
    }
}

void warn_of_inverted_objects(const struct model *model, const struct ground *ground, struct warnings *warnings)
{
    struct census census = {.ground = ground};
    list_objects(model, &census);
    if (census.count > 1) {
        parallel_for(census.count, 1, measure_objects, &census);
        parallel_for(census.count, 1, judge_objects, &census);
    }
    size_t found = 0;
    for (size_t i = 0; i < census.count; i++)
        if (census.objects[i].inverted && ++found <= MOST_NAMED)
            warn(warnings,
                 "'%s' is probably inside out: its faces look into a closed, empty space, and will bake black; "
                 "flip or recalculate its normals",
                 census.objects[i].name);
    if (found > MOST_NAMED)
        warn(warnings, "%zu more objects are probably inside out", found - MOST_NAMED);
    free(census.objects);
}
