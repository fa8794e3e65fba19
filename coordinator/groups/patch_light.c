/* Direct light is found both by a shadow ray from each texel and by photons, since the first miss a narrow beam or a
 * lamp behind a surface without texels, and the second miss small and distant patches. It then bounces along the links.
 */
#include "coordinator/groups/patch_light.h"

#include <stdatomic.h>
#include <string.h>

#include "common/lighting/lighting.h"
#include "common/parallel.h"
#include "common/scene.h"
#include "coordinator/visibility/lamp_photon.h"
#include "kernels/linking.h"

enum {
    PHOTONS = 1 << 13 /* from a group's lamps, and as many from its emitters */,
    FEWEST_BOUNCES = 2,
    MOST_BOUNCES = 12
};

/* A beam on one texel is plain to see, however little it adds to its patch. */
static const float peak_share = 0.5f;

struct patch_lighting {
    const struct light_patches *patches;
    const struct imported_scene *imported;
    struct box bounds;
    size_t group_count;
    float *direct, *peaks, *levels, *next; /* [patch][group] */
    float plain_skies[MAX_GROUPS];         /* the lux that a link brings if it escapes */
    atomic_ullong rays;
};

struct group_lighting {
    struct patch_lighting *all;
    struct world world;
    float *lux, *peaks; /* for each patch: its mean direct light, and that of its brightest texel */
};

static float sample_direct_light(const struct group_lighting *group, struct surface_point point, uint32_t seed,
                                 uint64_t *rays)
{
    const struct world *world = &group->world;
    struct spawn_triangle spawn = spawn_triangle_of(corners_of(&world->scene, point.triangle));
    struct receiver receiver = {spawn_above(spawn, point.barycentrics), spawn.normal};
    struct linked_choice linked =
        choose_linked_light(world, receiver, point.triangle, NULL, sobol_2d(sequence_at(seed, 0), 0), seed);
    struct light_choice choice = linked.choice;
    if (!(choice.sampled.pmf > 0))
        return 0;
    struct light_sample sample = sample_light(world, choice.sampled, receiver.position, choice.random);
    float lux =
        linked.weight * largest(sample.irradiance) * dot3(sample.direction, receiver.normal) / choice.sampled.pmf;
    if (!(lux > 0 && isfinite(lux)))
        return 0;
    struct ray ray = {receiver.position, sample.t_max, sample.direction, seed >> 1,
                      surface_of(&world->scene, point.triangle)->passed_group};
    ++*rays;
    return tracer_any(group->all->patches->occluders->tracer, as_shadow_ray(world, ray, linked.blockers)).triangle
                   == NONE
               ? lux
               : 0;
}

static void gather_onto_tile(const struct group_lighting *group, size_t index, uint64_t *rays)
{
    const struct light_patches *patches = group->all->patches;
    const struct tile *tile = &patches->layout->tiles[index];
    size_t first = patches->tile_starts[index];
    float sums[TILE_AREA] = {0}, counts[TILE_AREA] = {0};
    for (uint32_t texel = tile->first_texel; texel < tile->first_texel + tile->texel_count; texel++) {
        size_t patch = patches->of_texels[texel];
        bool is_buried = patches->validities[texel].flags & VALIDITY_BURIED;
        float lux = is_buried ? 0 : sample_direct_light(group, patches->starts[texel], hash(~texel), rays);
        sums[patch - first] += lux, counts[patch - first]++;
        group->peaks[patch] = greater(group->peaks[patch], lux);
    }
    for (size_t patch = first; patch < patches->tile_starts[index + 1]; patch++)
        group->lux[patch] = greater(group->lux[patch], sums[patch - first] / counts[patch - first]);
}

static void gather_direct_light(void *context, size_t first, size_t end)
{
    const struct group_lighting *group = context;
    uint64_t rays = 0;
    for (size_t tile = first; tile < end; tile++)
        gather_onto_tile(group, tile, &rays);
    group->all->rays += rays;
}

/* A sliver that a photon happens to hit must not look brighter than its light is. */
static void deposit(const struct group_lighting *group, struct random_walk *walk, struct light_links links,
                    float lumens, float most_lux)
{
    uint32_t patch = light_patches_follow(group->all->patches, walk);
    group->all->rays += walk->steps + (patch == WALK_ESCAPED);
    if (patch < WALK_ESCAPED && lumens > 0 && isfinite(lumens)
        && (walk->steps > 1 || shines_on(&group->world, links, walk->hit.triangle)))
        group->lux[patch] += lesser(lumens / group->all->patches->items[patch].area, most_lux);
}

static void shoot_from_lamp(const struct group_lighting *group, const struct light *light, uint32_t seed, float share)
{
    struct lamp_photon photon =
        lamp_photon_create(group->all->patches->occluders, group->all->bounds, &group->world.scene, light, seed);
    struct light_links links = links_of_light(&group->world.scene, light - group->world.scene.lights);
    if (photon.lumens > 0)
        deposit(group, &photon.walk, links, photon.lumens * share, photon.lux);
}

static void shoot_from_lamps(const struct group_lighting *group)
{
    const struct scene *scene = &group->world.scene;
    uint32_t each = scene->light_count ? PHOTONS / scene->light_count + 1 : 0;
    for (const struct light *light = scene->lights; light < scene->lights + scene->light_count; light++)
        for (uint32_t i = 0; i < each && light->type != LIGHT_SUN; i++)
            shoot_from_lamp(group, light, hash_pair(light - scene->lights, i + 1), 1 / (float)each);
}

static float exitance_of(const struct scene *scene, uint32_t triangle)
{
    return PI * largest(material_of(scene, triangle)->emission);
}

static double power_of(const struct scene *scene, uint32_t triangle)
{
    float exitance = exitance_of(scene, triangle);
    return exitance > 0 ? exitance * length3(face_vector(corners_of(scene, triangle))) / 2 : 0;
}

/* The photons are spread evenly over the emitters' power. */
static void shoot_from_emitters(const struct group_lighting *group)
{
    const struct scene *scene = &group->world.scene;
    double total = 0, power = 0;
    for (uint32_t i = 0; world_has(&group->world, FEATURE_EMITTERS) && i < scene->triangle_count; i++)
        total += power_of(scene, i);
    for (uint32_t i = 0, photon = 0; total > 0 && i < scene->triangle_count; i++)
        for (power += power_of(scene, i); (photon + 0.5) * total / PHOTONS < power; photon++) {
            bool back = material_of(scene, i)->flags & MATERIAL_DOUBLE_SIDED && photon % 2;
            vec2 place = sample_uniform_triangle(sobol_2d(sequence_at(0, photon), 0));
            struct random_walk walk =
                walk_from_surface(scene, group->all->patches->occluders->tracer, i, place, back, hash(photon));
            deposit(group, &walk, links_of_emitter(scene, scene->triangles[i].surface), (float)(total / PHOTONS),
                    exitance_of(scene, i));
        }
}

static void find_direct_light(void *context, size_t first, size_t end)
{
    struct patch_lighting *all = context;
    for (size_t index = first; index < end; index++) {
        struct relit_scene relit = relit_scene_of_group(all->imported->scene, all->imported->sources, index);
        struct group_lighting group = {all,
                                       {.scene = relit.scene},
                                       allocate(all->patches->count, sizeof(float)),
                                       allocate(all->patches->count, sizeof(float))};
        lighting_build(&relit.scene, false, &group.world.lighting);
        shoot_from_lamps(&group);
        shoot_from_emitters(&group);
        parallel_for(all->patches->layout->tile_count, 16, gather_direct_light, &group);
        for (size_t patch = 0; patch < all->patches->count; patch++) {
            all->direct[patch * all->group_count + index] = group.lux[patch];
            all->peaks[patch * all->group_count + index] = group.peaks[patch];
        }
        all->plain_skies[index] =
            world_has(&group.world, FEATURE_SKY_IMAGE) ? 0 : PI * largest(relit.scene.sky.radiance);
        lighting_free(&group.world.lighting);
        relit_scene_free(&relit);
        free(group.lux);
        free(group.peaks);
    }
}

static void add_scaled(float *restrict sums, const float *restrict terms, float factor, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] += factor * terms[i];
}

static void bounce_onto_tile(const struct patch_lighting *all, size_t index)
{
    const struct light_patches *patches = all->patches;
    const struct tile *tile = &patches->layout->tiles[index];
    size_t groups = all->group_count, first = patches->tile_starts[index], each = patches->links_per_texel;
    memcpy(all->next + first * groups, all->direct + first * groups,
           (patches->tile_starts[index + 1] - first) * groups * sizeof(float));
    uint32_t links[TILE_AREA] = {0};
    for (uint32_t i = 0; i < tile->texel_count; i++)
        links[patches->of_texels[tile->first_texel + i] - first] += each;
    for (size_t link = tile->first_texel * each; link < (tile->first_texel + tile->texel_count) * each; link++) {
        size_t patch = patches->of_texels[link / each], source = patches->links[link];
        float weight = 1 / (float)links[patch - first];
        if (source == WALK_ESCAPED)
            add_scaled(all->next + patch * groups, all->plain_skies, weight, groups);
        else if (source != NONE)
            add_scaled(all->next + patch * groups, all->levels + source * groups,
                       weight * patches->items[source].albedo, groups);
    }
}

static void bounce_onto_tiles(void *context, size_t first, size_t end)
{
    for (size_t tile = first; tile < end; tile++)
        bounce_onto_tile(context, tile);
}

float *patch_light_estimate(const struct light_patches *patches, const struct imported_scene *imported, uint64_t *rays)
{
    size_t groups = imported->sources->group_count, count = patches->count * groups;
    struct patch_lighting all = {patches,
                                 imported,
                                 scene_bounds(imported->scene),
                                 groups,
                                 .direct = allocate(count, sizeof(float)),
                                 .peaks = allocate(count, sizeof(float)),
                                 .next = allocate(count, sizeof(float))};
    parallel_for(groups, 1, find_direct_light, &all);
    all.levels = duplicate(all.direct, count, sizeof(float));
    for (int left = (int)clamped((float)imported->scene->settings.bounces, FEWEST_BOUNCES, MOST_BOUNCES); left--;) {
        parallel_for(patches->layout->tile_count, 16, bounce_onto_tiles, &all);
        float *earlier = all.levels;
        all.levels = all.next, all.next = earlier;
    }
    for (size_t i = 0; i < count; i++)
        all.levels[i] = greater(all.levels[i], peak_share * all.peaks[i]);
    free(all.peaks);
    free(all.direct);
    free(all.next);
    *rays += all.rays;
    return all.levels;
}
