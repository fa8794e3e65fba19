/* Traces a few rays out of each lamp and emitter, to see whether much of its light lands on one small patch. */
#include "common/grouping.h"
#include "common/lighting/lighting.h"
#include "common/parallel.h"
#include "common/tracer/tracer.h"
#include "coordinator/pilot/spot_search.h"
#include "kernels/shade.h"

enum { MOST_SOURCES = 1024, SOURCE_RAYS = 64, HOT_SPOT_LEVELS = 3 };

#define CORE_SHARE 0.2f   /* of a source's reflected light, which the innermost sphere holds */
#define LARGEST_CORE 0.2f /* its radius, in cells of the guide */

/* Where a ray from the source lands. */
struct photon {
    struct receiver receiver;
    float exitance, lumens; /* that are reflected there */
};

struct hot_spot_search {
    const struct training_paths *training;
    uint32_t *leaves;         /* of the light tree */
    struct found_spot *spots; /* one for each of those; its radius is 0 if there is none */
};

/* The middle of an emitter is taken just over its front. */
static vec3 source_position(const struct world *world, const struct light_node *leaf, struct sampled_light sampled)
{
    if (!is_emitter(world, sampled))
        return leaf->centre;
    return spawn_above(spawn_triangle_of(corners_of(&world->scene, sampled.triangle)), (vec2){1.0f / 3, 1.0f / 3});
}

static struct photon trace_photon(const struct training_paths *training, const struct light_node *leaf, uint32_t index)
{
    const struct world *world = &training->world;
    struct sampled_light sampled = choose_emitting_triangle(world, (struct sampled_light){leaf->link, 1, 0}, index);
    struct sequence sequence = sequence_at(0, index);
    float depth = 1 - cosf(lesser(acosf(leaf->cos_spread) + acosf(leaf->cos_fall), PI));
    struct ray ray = {source_position(world, leaf, sampled), FAR,
                      sample_uniform_cone(leaf->axis, depth, sobol_2d(sequence, 0)), index, 0};
    struct hit hit = tracer_closest(training->tracer, ray);
    if (hit.triangle == NONE)
        return (struct photon){0};
    struct receiver receiver =
        receiver_at_hit(spawn_triangle_of(corners_of(&world->scene, hit.triangle)), ray.direction, hit);
    vec3 albedo = interaction_albedo(&world->scene, interaction_of(&world->scene, hit.triangle, hit.barycentrics));
    vec3 light = sample_light(world, sampled, receiver.position, sobol_2d(sequence, 1)).irradiance;
    float reflected = brightness(product(albedo, light)) / sampled.pmf;
    return (struct photon){receiver, reflected * -dot3(receiver.normal, ray.direction),
                           reflected * square(hit.distance) * 2 * PI * depth / SOURCE_RAYS};
}

static struct found_spot spot_of_source(const struct training_paths *training, const struct light_node *leaf)
{
    struct photon photons[SOURCE_RAYS], brightest = {0};
    uint64_t by_distance[SOURCE_RAYS];
    float lumens = 0, held = 0, radius = 0, scale = training->world.guide.scale;
    for (uint32_t i = 0; i < SOURCE_RAYS; i++) {
        photons[i] = trace_photon(training, leaf, i);
        brightest = photons[i].exitance > brightest.exitance ? photons[i] : brightest;
        lumens += photons[i].lumens;
    }
    vec3 centre = brightest.receiver.position;
    for (uint32_t i = 0; i < SOURCE_RAYS; i++)
        by_distance[i] = heaviest_first(length3(minus(photons[i].receiver.position, centre)), i);
    qsort(by_distance, SOURCE_RAYS, sizeof *by_distance, compare_keys);
    for (uint32_t i = SOURCE_RAYS; i-- && held < CORE_SHARE * lumens;) {
        const struct photon *photon = &photons[(uint32_t)by_distance[i]];
        held += photon->lumens;
        radius = length3(minus(photon->receiver.position, centre));
    }
    radius = greater(radius, leaf->radius);
    if (!isnormal(lumens) || !isnormal(radius) || radius * scale > LARGEST_CORE)
        return (struct found_spot){0};
    uint32_t levels = 1;
    while (levels < HOT_SPOT_LEVELS && radius * scale * (float)(1u << 2 * levels) < 4 * LARGEST_CORE)
        levels++;
    return (struct found_spot){{centre, radius, levels}, lumens / PI, guide_key(scale, brightest.receiver)};
}

static void search_sources(void *context, size_t first, size_t end)
{
    const struct hot_spot_search *search = context;
    for (size_t i = first; i < end; i++)
        search->spots[i] = spot_of_source(search->training, &search->training->world.lighting.nodes[search->leaves[i]]);
}

/* Returns the leaves of the light tree, with the brightest first. */
static uint32_t *list_sources(const struct world *world, size_t *count)
{
    uint64_t *keys = NULL;
    for (uint32_t node = LIGHT_ROOT; node < world->lighting.node_count; node++)
        if (!is_interior_light_node(world, node))
            APPEND(keys, *count, heaviest_first(world->lighting.nodes[node].candela, node));
    if (keys)
        qsort(keys, *count, sizeof *keys, compare_keys);
    *count = *count < MOST_SOURCES ? *count : MOST_SOURCES;
    uint32_t *leaves = allocate(*count, sizeof *leaves);
    for (size_t i = 0; i < *count; i++)
        leaves[i] = (uint32_t)keys[i];
    free(keys);
    return leaves;
}

/* The triangles of one bulb make one spot. */
static void add_or_merge(struct found_spots *spots, struct found_spot found)
{
    for (struct found_spot *known = spots->at; known < spots->at + spots->count; known++)
        if (length3(minus(known->spot.centre, found.spot.centre)) < 2 * known->spot.radius) {
            known->candela += found.candela;
            return;
        }
    APPEND(spots->at, spots->count, found);
}

void find_hot_spots(const struct pilot *pilot, struct found_spots *spots)
{
    size_t count = 0;
    struct hot_spot_search search = {&pilot->training, .leaves = list_sources(&pilot->training.world, &count)};
    search.spots = allocate(count, sizeof *search.spots);
    parallel_for(count, 16, search_sources, &search);
    for (size_t i = 0; i < count; i++)
        if (search.spots[i].spot.radius > 0)
            add_or_merge(spots, search.spots[i]);
    free(search.spots);
    free(search.leaves);
}
