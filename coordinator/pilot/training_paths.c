#include "coordinator/pilot/training_paths.h"

#include <assert.h>
#include <xxhash.h>

#include "common/instances.h"
#include "common/lighting/lighting.h"
#include "common/parallel.h"
#include "common/scene.h"
#include "common/tracer/tracer.h"
#include "kernels/coplanar.h"
#include "kernels/shade.h"

#define MIX(key, array, count) ((key) = XXH3_64bits_withSeed(array, (count) * sizeof *(array), key))

uint64_t training_paths_key(const struct start_surfaces *surfaces, size_t path_count)
{
    const struct model *model = surfaces->model;
    const struct scene *scene = surfaces->scene;
    uint64_t key = path_count << 32 | scene->settings.seed;
    MIX(key, scene->positions, scene->vertex_count);
    MIX(key, scene->triangles, scene->triangle_count);
    key = instances_hash(scene, key);
    MIX(key, scene->surfaces, scene->surface_count);
    key = scene_links_hash(scene, key); /* The tracer's BVH marks the surfaces that some light passes. */
    MIX(key, scene->vertex_attributes, scene->vertex_attribute_count);
    MIX(key, scene->pixels, scene->pixel_count);
    MIX(key, scene->btdfs, scene->btdf_count);
    MIX(key, scene->btdf_uvs, scene->btdf_uv_count);
    for (uint32_t i = 0; i < scene->material_count; i++) {
        struct material colourless = scene->materials[i];
        colourless.albedo = colourless.emission = splat(0);
        MIX(key, &colourless, 1);
        MIX(key, &(uint32_t){coplanar_rank(&scene->materials[i], true)}, 1);
    }
    for (size_t i = 0; i < model->instance_count; i++)
        MIX(key, &model->instances[i].lightmapped, 1);
    return key;
}

/* A training path at one of its vertices. */
struct training_walk {
    const struct world *world;
    struct sequence sequence;
    uint32_t bounce;
    struct receiver receiver;
    struct vertex_samples samples;
    struct shading rays;  /* that leave the vertex */
    uint32_t shadow_rays; /* that it has traced */
    triangle_id triangle; /* that the receiver is on */
};

/* Runs the bake's own scattering steps. The throughput is one, so Russian roulette ends no path, and the bounce is
 * given as 0, so that the job's limit ends none. The pilot's world has no guide. */
static struct shading scatter(const struct training_walk *walk)
{
    const struct world *world = walk->world;
    struct lobe lobe = {walk->receiver, splat(1), false};
    struct arrival arrival = {.hit.triangle = walk->triangle, .samples = walk->samples, .bounce = 0};
    struct path_vertex vertex = {.lobe = lobe};
    struct two_sided_vertex two_sided = {.light_lobe = lobe, .samples = walk->samples};
    struct shading shading = {0};
    SCATTERING_STEPS(RUN_STEP, RUN_WARP)
    return shading;
}

static struct training_walk begin_walk(const struct training_paths *training, const struct world *world, size_t path)
{
    const struct scene *scene = &world->scene;
    struct sequence sequence = sequence_at(hash(~scene->settings.seed), path);
    struct surface_point start = training->starts[path];
    if (isnan(start.barycentrics.x))
        start.barycentrics = sample_uniform_triangle(sobol_2d(sequence, DIMENSION_POSITION));
    struct spawn_triangle spawn = spawn_triangle_of(corners_of(scene, start.triangle));
    struct receiver receiver = {spawn_above(spawn, start.barycentrics), spawn.normal};
    struct training_walk walk = {
        world, sequence, 0, receiver, .samples = draw_vertex_samples(sequence, 0), .triangle = start.triangle};
    walk.rays = scatter(&walk);
    return walk;
}

/* Moves to the hit of the continuation ray, and returns the lobe that both the next rays leave by. Unless that is the
 * back lobe, its weight lacks the albedo. This stands in for the step select_lobes: the side is sampled by the BTDF's
 * factor alone, so that where a path goes depends on no light and no base colour. */
static struct lobe advance_walk(struct training_walk *walk, struct hit hit)
{
    const struct world *world = walk->world;
    vec3 direction = walk->rays.continuation.ray.direction;
    struct spawn_triangle spawn = spawn_triangle_of(corners_of(&world->scene, hit.triangle));
    struct lobe lobe = {receiver_at_hit(spawn, direction, hit), splat(1), false};
    walk->samples = draw_vertex_samples(walk->sequence, ++walk->bounce);
    if (transmits_diffusely(world, hit.triangle)) {
        struct btdf_value btdf = btdf_at(&world->scene, interaction_of(&world->scene, hit.triangle, hit.barycentrics));
        struct lobe back = {receiver_behind_hit(spawn, direction, hit), scaled(btdf.colour, btdf.factor), true};
        lobe.weight = splat(1 - btdf.factor);
        lobe =
            sample_lobe(lobe, back, back_lobe_probability(1 - btdf.factor, btdf.factor), &walk->samples.continuation.y);
    }
    walk->receiver = lobe.receiver, walk->triangle = hit.triangle;
    walk->rays = scatter(walk);
    return lobe;
}

/* The paths go the same way in a world without lights, where no time goes to shadow rays. */
static struct world unlit_world(const struct training_paths *training)
{
    struct world unlit = training->world;
    unlit.lighting.summary.features &= ~(uint32_t)FEATURE_LIGHTS;
    return unlit;
}

static void trace_paths(void *context, size_t first, size_t end)
{
    const struct training_paths *training = context;
    struct world unlit = unlit_world(training);
    uint64_t rays = 0;
    for (size_t path = first; path < end; path++) {
        struct training_walk walk = begin_walk(training, &unlit, path);
        for (uint32_t bounce = 0; bounce <= RAYS_A_PATH; bounce++) {
            struct training_vertex *vertex = &training->paths[path][bounce];
            *vertex = (struct training_vertex){.cell = bounce == walk.bounce ? 0 : NONE, .hit.triangle = NONE};
            if (vertex->cell == NONE)
                continue;
            vertex->key = guide_key(unlit.guide.scale, walk.receiver);
            if (bounce < RAYS_A_PATH)
                vertex->hit = tracer_closest(training->tracer, walk.rays.continuation.ray);
            rays += bounce < RAYS_A_PATH;
            if (vertex->hit.triangle != NONE)
                advance_walk(&walk, vertex->hit);
        }
    }
    *training->rays += rays;
}

void training_paths_set_scene(struct training_paths *training, const struct scene *scene)
{
    training->world.scene = *scene;
    lighting_free(&training->world.lighting);
    lighting_build(scene, false, &training->world.lighting);
    /* Aiming at diffusers would make the paths depend on the lights. */
    training->world.lighting.summary.features &= ~(uint32_t)FEATURE_DIFFUSERS;
}

bool training_paths_trace(struct training_paths *training, const struct start_surfaces *surfaces, size_t path_count,
                          struct error *error)
{
    const struct scene *scene = &training->world.scene;
    assert(!training->tracer && scene->settings.bounces > 0);
    training->tracer = tracer_create(scene, TRACER_PILOT, error);
    if (!training->tracer)
        return false;
    training->starts = spread_starts(surfaces, path_count);
    training->rays = allocate(1, sizeof *training->rays);
    training->paths = allocate(training->path_count = path_count, sizeof *training->paths);
    parallel_for(path_count, 1024, trace_paths, training);
    return true;
}

/* The brightness that a vertex's shadow ray brings. */
static float trace_light(const struct tracer *tracer, struct training_walk *walk)
{
    struct weighted_ray light = walk->rays.light;
    walk->shadow_rays += is_lit(light.colour);
    return is_lit(light.colour) ? brightness(product(light.colour, tracer_transmittance(tracer, light.ray, NULL))) : 0;
}

/* Moves the walk to the next vertex, if there is one. `*light` is from trace_light, and is updated for that vertex.
 * The albedo is filtered, and not one stochastic pixel, since a cell has few rays to average. */
static struct radiance_record record_continuation(const struct tracer *tracer, struct training_walk *walk,
                                                  const struct training_vertex *vertex, float *light)
{
    const struct world *world = walk->world;
    struct ray ray = walk->rays.continuation.ray;
    vec2 random = walk->samples.continuation;
    struct radiance_record record = {(uint32_t)(random.x * GUIDE_SIDE) * GUIDE_SIDE + (uint32_t)(random.y * GUIDE_SIDE),
                                     .light = *light};
    float transmittance = brightness(tracer_transmittance_to_hit(tracer, ray, vertex->hit));
    if (vertex->hit.triangle == NONE) {
        vec3 sky = shade_miss(world, walk->rays.continuation, walk->rays.normal, sky_pixel_of(world, ray.direction));
        record.found = transmittance * brightness(sky);
        return record;
    }
    struct surface_interaction interaction =
        interaction_of(&world->scene, vertex->hit.triangle, vertex->hit.barycentrics);
    float emission =
        brightness(emission_with_mis(world, walk->receiver, true, ray.direction, vertex->hit, interaction));
    struct lobe lobe = advance_walk(walk, vertex->hit);
    vec3 reflectance =
        scaled(interaction_albedo(&world->scene, interaction), material_bounce_scale(world, interaction));
    float albedo = brightness(lobe.behind ? lobe.weight : product(lobe.weight, min3(reflectance, splat(1))));
    *light = trace_light(tracer, walk);
    record.next_cell = vertex[1].cell;
    record.found = transmittance * (emission + albedo * *light);
    record.reflectance = transmittance * albedo;
    return record;
}

/* The random number that chose the light of the vertex's shadow ray. */
static float light_fraction(const struct training_walk *walk)
{
    struct vertex_samples samples = walk->samples;
    return world_has(walk->world, FEATURE_LIGHT_LINKS)
               ? choose_linked_light(walk->world, walk->receiver, walk->triangle, NULL, samples.light, samples.bits)
                     .fraction
               : samples.light.x;
}

struct training_shading {
    const struct training_paths *training;
    const size_t *firsts;
    struct radiance_record *records;
    struct light_record *light_records;
};

static void shade_paths(void *context, size_t first, size_t end)
{
    const struct training_shading *shading = context;
    const struct training_paths *training = shading->training;
    uint64_t rays = 0;
    for (size_t path = first; path < end; path++) {
        const struct training_vertex *vertices = training->paths[path];
        struct training_walk walk = begin_walk(training, &training->world, path);
        float light = trace_light(training->tracer, &walk);
        for (const struct training_vertex *vertex = vertices; vertex < vertices + RAYS_A_PATH && vertex->cell != NONE;
             vertex++) {
            size_t place = shading->firsts[vertex->cell] + vertex->place;
            assert(place < shading->firsts[vertex->cell + 1]);
            if (shading->light_records && walk.bounce > 0)
                shading->light_records[place] = (struct light_record){walk.receiver, light_fraction(&walk), 1};
            shading->records[place] = record_continuation(training->tracer, &walk, vertex, &light);
        }
        rays += walk.shadow_rays;
    }
    *training->rays += rays;
}

void training_paths_shade(const struct training_paths *training, const size_t *firsts, struct radiance_record *records,
                          struct light_record *light_records)
{
    parallel_for(training->path_count, 1024, shade_paths,
                 &(struct training_shading){training, firsts, records, light_records});
}

struct replayed_ray training_paths_replay(const struct training_paths *training, struct training_ray which)
{
    struct world unlit = unlit_world(training);
    struct training_walk walk = begin_walk(training, &unlit, which.path);
    while (walk.bounce < which.bounce)
        advance_walk(&walk, training->paths[which.path][walk.bounce].hit);
    return (struct replayed_ray){walk.receiver, walk.rays.continuation.ray};
}

float training_paths_radiance(const struct training_paths *training, struct receiver receiver, vec3 direction,
                              struct sequence sequence)
{
    struct ray ray = {receiver.position, FAR, direction, random_bits(sequence, 0) >> 1, 0};
    struct training_walk walk = {&training->world, sequence, 0, receiver,
                                 .rays = {.continuation = {ray, splat(1)}, .normal = receiver.normal}};
    struct training_vertex vertices[2] = {{.hit = tracer_closest(training->tracer, ray)}};
    float found = record_continuation(training->tracer, &walk, vertices, &(float){0}).found;
    *training->rays += 1 + walk.shadow_rays;
    return found;
}

void training_paths_free(struct training_paths *training)
{
    tracer_destroy(training->tracer);
    lighting_free(&training->world.lighting);
    free(training->starts);
    free(training->rays);
    free(training->paths);
    *training = (struct training_paths){0};
}
