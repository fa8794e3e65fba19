#include "coordinator/pilot/training_paths.h"

#include <xxhash.h>

#include "common/lighting/lighting.h"
#include "common/parallel.h"
#include "common/tracer/tracer.h"
#include "kernels/shade.h"

static double lightmapped_area_of(const struct model *model, const struct scene *scene, uint32_t index)
{
    struct triangle triangle = scene->triangles[index];
    return model_instance_of_surface(model, triangle.surface)->lightmapped
               ? length3(face_vector(triangle_corners(scene, triangle))) / 2
               : 0;
}

double lightmapped_area(const struct model *model, const struct scene *scene)
{
    double area = 0;
    for (uint32_t i = 0; i < scene->triangle_count; i++)
        area += lightmapped_area_of(model, scene, i);
    return area;
}

#define MIX(key, array, count) ((key) = XXH3_64bits_withSeed(array, (count) * sizeof *(array), key))

uint64_t routes_key(const struct model *model, const struct scene *scene, size_t path_count)
{
    uint64_t key = path_count << 32 | scene->settings.seed;
    MIX(key, scene->positions, scene->vertex_count);
    MIX(key, scene->triangles, scene->triangle_count);
    MIX(key, scene->surfaces, scene->surface_count);
    MIX(key, scene->vertex_attributes, scene->vertex_attribute_count);
    MIX(key, scene->pixels, scene->pixel_count);
    MIX(key, scene->btdfs, scene->btdf_count);
    MIX(key, scene->btdf_uvs, scene->btdf_uv_count);
    for (uint32_t i = 0; i < scene->material_count; i++) {
        struct material colourless = scene->materials[i];
        colourless.albedo = colourless.emission = splat(0);
        MIX(key, &colourless, 1);
    }
    for (size_t i = 0; i < model->instance_count; i++)
        MIX(key, &model->instances[i].lightmapped, 1);
    return key;
}

static uint32_t *spread_starts(const struct model *model, const struct scene *scene, size_t count)
{
    uint32_t *starts = allocate(count, sizeof *starts);
    double each = lightmapped_area(model, scene) / (double)count, area = 0;
    size_t path = 0;
    for (uint32_t i = 0; i < scene->triangle_count; i++)
        for (area += lightmapped_area_of(model, scene, i); path < count && ((double)path + 0.5) * each < area; path++)
            starts[path] = i;
    return starts;
}

/* A path at one of its points. */
struct walk {
    const struct routes *routes;
    struct sequence sequence;
    uint32_t point;
    struct receiver receiver;
    struct vertex_samples samples;
};

static struct walk begin_walk(const struct routes *routes, size_t path)
{
    const struct scene *scene = &routes->world.scene;
    struct sequence sequence = sequence_at(hash(~scene->settings.seed), path);
    struct spawn_triangle spawn = spawn_triangle_of(triangle_corners(scene, scene->triangles[routes->starts[path]]));
    struct receiver receiver = {spawn_above(spawn, sample_uniform_triangle(sobol_2d(sequence, DIMENSION_POSITION))),
                                spawn.normal};
    return (struct walk){routes, sequence, 0, receiver, draw_vertex_samples(sequence, 0)};
}

static struct ray own_ray(const struct walk *walk)
{
    return (struct ray){walk->receiver.position, FAR,
                        sample_cosine_hemisphere(walk->receiver.normal, walk->samples.continuation),
                        ray_alpha_seed(&walk->routes->world, walk->samples, 0), 0};
}

/* Returns the lobe that both the new point's rays leave by. Its weight lacks the albedo, unless it is behind. The side
 * goes by the BTDF's factor alone, so that where a path goes depends on no light and no base colour. */
static struct lobe walk_on(struct walk *walk, struct ray ray, struct hit hit)
{
    const struct world *world = &walk->routes->world;
    struct triangle triangle = world->scene.triangles[hit.triangle];
    struct spawn_triangle spawn = spawn_triangle_of(triangle_corners(&world->scene, triangle));
    struct lobe lobe = {receiver_at_hit(spawn, ray.direction, hit), splat(1), false};
    walk->samples = draw_vertex_samples(walk->sequence, ++walk->point);
    if (transmits_diffusely(world, hit.triangle)) {
        struct btdf_value btdf = btdf_at(&world->scene, interaction_at(&world->scene, triangle, hit.barycentrics));
        struct lobe back = {receiver_behind_hit(spawn, ray.direction, hit), scaled(btdf.colour, btdf.factor), true};
        lobe.weight = splat(1 - btdf.factor);
        lobe =
            sample_lobe(lobe, back, back_lobe_probability(1 - btdf.factor, btdf.factor), &walk->samples.continuation.y);
    }
    walk->receiver = lobe.receiver;
    return lobe;
}

static void trace_paths(void *context, size_t first, size_t end)
{
    const struct routes *routes = context;
    for (size_t path = first; path < end; path++) {
        struct walk walk = begin_walk(routes, path);
        for (uint32_t point = 0; point <= RAYS_A_PATH; point++) {
            struct visit *visit = &routes->paths[path][point];
            *visit = (struct visit){.cell = point == walk.point ? 0 : NONE, .hit.triangle = NONE};
            if (visit->cell == NONE)
                continue;
            visit->key = guide_key(routes->world.guide.scale, walk.receiver);
            struct ray ray = own_ray(&walk);
            if (point < RAYS_A_PATH)
                visit->hit = tracer_closest(routes->tracer, ray);
            if (visit->hit.triangle != NONE)
                walk_on(&walk, ray, visit->hit);
        }
    }
}

void routes_enter(struct routes *routes, const struct scene *scene)
{
    routes->world.scene = *scene;
    lighting_free(&routes->world.lighting);
    lighting_build(scene, false, &routes->world.lighting);
}

bool routes_trace(struct routes *routes, const struct model *model, size_t path_count, struct error *error)
{
    const struct scene *scene = &routes->world.scene;
    routes->tracer = tracer_create(scene, TRACER_PILOT, error);
    if (!routes->tracer)
        return false;
    routes->starts = spread_starts(model, scene, path_count);
    routes->paths = allocate(routes->path_count = path_count, sizeof *routes->paths);
    parallel_for(path_count, 1024, trace_paths, routes);
    return true;
}

static float look_at_lights(const struct walk *walk)
{
    struct weighted_ray light =
        sample_shadow_ray(&walk->routes->world, walk->receiver, NULL, splat(1), 1, walk->samples);
    return is_lit(light.colour)
               ? brightness(product(light.colour, tracer_transmittance(walk->routes->tracer, light.ray, NULL)))
               : 0;
}

/* Moves the walk to the next point, if there is one. `light` is by the shadow ray of the point that it is at. */
static struct sighting look_onward(struct walk *walk, const struct visit *visit, float *light)
{
    const struct world *world = &walk->routes->world;
    struct ray ray = own_ray(walk);
    vec2 random = walk->samples.continuation;
    struct sighting sighting = {(uint32_t)(random.x * GUIDE_SIDE) * GUIDE_SIDE + (uint32_t)(random.y * GUIDE_SIDE),
                                .light = *light};
    float transmittance = brightness(tracer_transmittance_to_hit(walk->routes->tracer, ray, visit->hit));
    if (visit->hit.triangle == NONE) {
        sighting.found = transmittance * brightness(sky_radiance_with_mis(world, walk->receiver, ray.direction));
        return sighting;
    }
    struct surface_interaction interaction =
        interaction_at(&world->scene, world->scene.triangles[visit->hit.triangle], visit->hit.barycentrics);
    float emission = brightness(emission_with_mis(world, walk->receiver, true, ray.direction, visit->hit, interaction));
    struct lobe lobe = walk_on(walk, ray, visit->hit);
    float albedo =
        brightness(lobe.behind ? lobe.weight : product(lobe.weight, interaction_albedo(&world->scene, interaction)));
    *light = look_at_lights(walk);
    sighting.next_cell = visit[1].cell;
    sighting.found = transmittance * (emission + albedo * *light);
    sighting.reflectance = transmittance * albedo;
    return sighting;
}

struct lighter {
    const struct routes *routes;
    const size_t *firsts;
    struct sighting *sightings;
    struct glimpse *glimpses;
};

static void light_paths(void *context, size_t first, size_t end)
{
    const struct lighter *lighter = context;
    for (size_t path = first; path < end; path++) {
        const struct visit *visits = lighter->routes->paths[path];
        struct walk walk = begin_walk(lighter->routes, path);
        float light = look_at_lights(&walk);
        for (const struct visit *visit = visits; visit < visits + RAYS_A_PATH && visit->cell != NONE; visit++) {
            size_t place = lighter->firsts[visit->cell] + visit->place;
            if (lighter->glimpses && walk.point > 0)
                lighter->glimpses[place] = (struct glimpse){walk.receiver, walk.samples.light.x, 1};
            lighter->sightings[place] = look_onward(&walk, visit, &light);
        }
    }
}

void routes_light(const struct routes *routes, const size_t *firsts, struct sighting *sightings,
                  struct glimpse *glimpses)
{
    parallel_for(routes->path_count, 1024, light_paths, &(struct lighter){routes, firsts, sightings, glimpses});
}

void routes_free(struct routes *routes)
{
    tracer_destroy(routes->tracer);
    lighting_free(&routes->world.lighting);
    free(routes->starts);
    free(routes->paths);
    *routes = (struct routes){0};
}
