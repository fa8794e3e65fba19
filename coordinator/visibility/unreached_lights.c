#include "coordinator/visibility/unreached_lights.h"

#include <assert.h>

#include "common/parallel.h"
#include "common/scene.h"
#include "coordinator/visibility/walk.h"
#include "kernels/lamp.h"
#include "kernels/surface.h"

/* A search ends at the first path that carries light, so only the lights that reach nothing cost this many walks. */
enum { LAMP_WALKS = 16, RECEIVER_WALKS_FOR_LAMP = 256, RECEIVER_WALKS_FOR_SKY = 4096, WALK_STEPS = 24 };
enum { MAX_NAMED = 10 };

struct light_finding {
    bool reaches;
    uint32_t blocker, votes; /* the instance that stopped the most rays, by Boyer and Moore's majority vote */
    vec3 place;              /* where it stopped one */
};

struct light_search {
    const struct model *model;
    const struct scene *scene;
    const struct tracer *tracer;
    struct box bounds;
    float room_size;
    uint32_t *receivers; /* the lightmapped instances */
    size_t receiver_count;
    struct light_finding *findings; /* for each light, and last for the sky */
};

static void vote(struct light_finding *finding, const struct scene *scene, struct hit hit)
{
    uint32_t surface = surface_index_of(scene, hit.triangle);
    struct corners corners = corners_of(scene, hit.triangle);
    if (!finding->votes)
        finding->blocker = surface, finding->place = interpolate3(corners.a, corners.b, corners.c, hit.barycentrics);
    finding->votes += finding->blocker == surface ? 1 : -1;
}

static bool hit_a_receiver(const struct light_search *search, const struct random_walk *walk)
{
    const struct instance *instance =
        model_instance_of_surface(search->model, surface_index_of(search->scene, walk->hit.triangle));
    return instance->lightmapped
           && (walk->on_front || search->model->primitives[instance->primitive].half != HALF_NONE);
}

/* Traces walks from the lamp. The bit of floor under a wall, or the filament in a bulb, does not count as reached,
 * because a small space that is bounded by back faces is the inside of something. Returns false if the lamp is shut in,
 * which settles the matter. Otherwise it may still reach something small or far away. */
static bool search_from_lamp(const struct light_search *search, const struct light *light,
                             struct light_finding *finding)
{
    bool received = false, escaped = false;
    float steps = 0, front_hits = 0, length = 0;
    for (uint32_t i = 0; i < LAMP_WALKS && !finding->reaches; i++) {
        struct random_walk walk = walk_from_lamp(search->scene, search->tracer, light, search->room_size, hash(i + 1));
        walk.transmits = true;
        walk.ray.t_max = light->range > 0 ? light->range : FAR;
        while (walk.steps < WALK_STEPS && walk_step(&walk)) {
            walk.ray.t_max = FAR;
            received |= hit_a_receiver(search, &walk);
            if (walk.steps == 1)
                vote(finding, search->scene, walk.hit);
        }
        escaped |= walk.steps < WALK_STEPS;
        steps += walk.steps, front_hits += walk.front_hits, length += walk.length;
        finding->reaches = received && (escaped || length > search->room_size * steps || 3 * front_hits > 2 * steps);
    }
    return escaped || (!received && length > search->room_size * steps);
}

/* Starts a walk at a probe or on a lightmapped instance. Instances are picked uniformly, since those in a sealed
 * room may have most of the triangles, or little of the area. */
static struct random_walk walk_from_receiver(const struct light_search *search, uint32_t number)
{
    const struct scene *scene = search->scene;
    uint32_t seed = hash(number + 1);
    if (scene->probe_count && (number % 4 == 0 || !search->receiver_count))
        return walk_from_point(scene, search->tracer, scene->probes[hash_pair(seed, 1) % scene->probe_count], seed);
    const struct instance *instance =
        &search->model->instances[search->receivers[hash_pair(seed, 1) % search->receiver_count]];
    uint32_t triangle = hash_pair(seed, 2) % search->model->primitives[instance->primitive].triangle_count;
    return walk_from_surface(scene, search->tracer, instance->first_triangle + triangle,
                             sample_uniform_triangle(sobol_2d(sequence_at(seed, 0), 0)), false, seed);
}

static void sample_light(const struct light_search *search, const struct light *light, const struct random_walk *walk,
                         struct light_finding *finding)
{
    vec2 place = sobol_2d(sequence_at(walk->seed, walk->steps), 1);
    struct light_sample sample = light->type == LIGHT_SUN ? sample_sun(sun_cone_of(light), place)
                                                          : sample_lamp(search->scene, light, walk->ray.origin, place);
    if (!(largest(sample.irradiance) > 0) || dot3(sample.direction, walk->normal) < 0)
        return;
    struct ray ray = {walk->ray.origin, sample.t_max, sample.direction, walk->ray.alpha_seed,
                      walk->ray.passed_group | SHADOW_RAY};
    finding->reaches = tracer_any(search->tracer, ray).triangle == NONE;
}

/* `light` is NULL for the sky, which a walk reaches by escaping. */
static void search_from_receivers(const struct light_search *search, const struct light *light, uint32_t walks,
                                  struct light_finding *finding)
{
    for (uint32_t i = 0; i < walks && !finding->reaches; i++)
        for (struct random_walk walk = walk_from_receiver(search, i); walk.steps < WALK_STEPS && !finding->reaches;) {
            walk.transmits = true;
            if (light)
                sample_light(search, light, &walk, finding);
            else if (search->scene->sky.width) /* Its brightest parts pass the surfaces that cast no shadow. */
                walk.ray.passed_group |= SHADOW_RAY;
            if (!walk_step(&walk)) {
                finding->reaches |= !light;
                break;
            }
        }
}

/* Votes for what a sun or the sky meets first on its way to the receivers: the last hit of a ray towards it. `passed`
 * is added to the ray's `passed_group`. */
static void find_outermost(const struct light_search *search, vec3 towards, uint32_t passed,
                           struct light_finding *finding)
{
    for (uint32_t i = 0; i < LAMP_WALKS; i++) {
        struct ray ray = walk_from_receiver(search, i).ray;
        ray.passed_group |= passed;
        ray.direction = towards;
        struct hit last = {.triangle = NONE};
        for (int layer = 0; layer < WALK_STEPS; layer++) {
            struct hit hit = tracer_closest(search->tracer, ray);
            if (hit.triangle == NONE)
                break;
            struct corners corners = corners_of(search->scene, hit.triangle);
            last = hit;
            vec3 normal = spawn_triangle_of(corners).normal;
            ray.origin =
                spawn_point_on(corners, hit.barycentrics, scaled(normal, copysignf(1, dot3(normal, towards)))).position;
        }
        if (last.triangle != NONE)
            vote(finding, search->scene, last);
    }
}

static void search_for_distant(const struct light_search *search, const struct light *sun,
                               struct light_finding *finding)
{
    search_from_receivers(search, sun, RECEIVER_WALKS_FOR_SKY, finding);
    if (!finding->reaches)
        find_outermost(search, sun ? scaled(sun->direction, -1) : (vec3){0, 1, 0}, sun ? SHADOW_RAY : 0, finding);
}

/* A light with links of its own is meant to reach only some things, so it gets no warning. */
static void search_for_lights(void *context, size_t first, size_t end)
{
    const struct light_search *search = context;
    for (size_t i = first; i < end; i++) {
        const struct light *light = i < search->scene->light_count ? &search->scene->lights[i] : NULL;
        struct light_finding *finding = &search->findings[i];
        if (!(largest(light ? light->intensity : search->scene->sky.radiance) > 0)
            || (light && is_linked(links_of_light(search->scene, i))))
            finding->reaches = true;
        else if (!light || light->type == LIGHT_SUN)
            search_for_distant(search, light, finding);
        else if (!box_contains(search->bounds, light->position) || search_from_lamp(search, light, finding))
            search_from_receivers(search, light, RECEIVER_WALKS_FOR_LAMP, finding);
    }
}

static const char *name_of_light(const struct light_search *search, size_t index)
{
    uint32_t *lamps = model_lamps_of_lights(search->model, search->scene), lamp = lamps[index];
    free(lamps);
    assert(lamp != NONE);
    return search->model->lamps[lamp].name;
}

static void warn_of_light(const struct document *document, const struct light_search *search, size_t index,
                          struct warnings *warnings)
{
    const struct light_finding *finding = &search->findings[index];
    bool is_sky = index == search->scene->light_count;
    bool is_sun = !is_sky && search->scene->lights[index].type == LIGHT_SUN;
    char *light = is_sky ? text_format("the sky")
                         : text_format("the %s '%s'", is_sun ? "sun" : "lamp", name_of_light(search, index));
    char *place =
        finding->votes ? model_describe_place(document, search->model, finding->blocker, finding->place) : NULL;
    if (place)
        warn(warnings,
             "the light of %s reaches nothing that is baked, since '%s' %s (%s); if that is not meant, move that "
             "object or leave it out of the bake, or give it `cast: false` in a job file's `objects`",
             light, model_instance_of_surface(search->model, finding->blocker)->name,
             is_sky || is_sun ? "shuts it out" : "encloses or blocks it", place);
    else
        warn(warnings, "the light of %s reaches nothing that is baked; check its place, direction and range", light);
    free(place);
    free(light);
}

void warn_of_unreached_lights(const struct document *document, const struct model *model, const struct scene *scene,
                              const struct tracer *tracer, struct warnings *warnings)
{
    struct light_search search = {model, scene, tracer, scene_bounds(scene),
                                  .findings = allocate(scene->light_count + 1, sizeof(struct light_finding))};
    search.room_size = least_room_size(largest(minus(search.bounds.high, search.bounds.low)));
    for (uint32_t i = 0; i < model->instance_count; i++)
        if (model->instances[i].lightmapped)
            APPEND(search.receivers, search.receiver_count, i);
    parallel_for(scene->light_count + 1, 1, search_for_lights, &search);
    size_t count = 0;
    for (size_t i = scene->light_count + 1; i-- > 0;)
        if (!search.findings[i].reaches && count++ < MAX_NAMED)
            warn_of_light(document, &search, i, warnings);
    if (count > MAX_NAMED)
        warn(warnings, "the light of %zu more lamps reaches nothing that is baked", count - MAX_NAMED);
    free(search.receivers);
    free(search.findings);
}
