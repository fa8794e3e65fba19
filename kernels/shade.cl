/* Shades the hits of a bounce, and packs the rays that leave them into the next queues. */
#include "kernels/stage.h"

INLINE struct shading shade_entry(const struct traversal *traversal, const struct world *world, struct wave wave,
                                  const GLOBAL struct batch_item *items, uint32_t entry, uint32_t *path)
{
    struct rays rays = rays_of(wave, QUEUE_PATHS, wave.step.bounce);
    float4 colour = read_once(rays.colours + entry), found = read_once(column(wave, COLUMN_HIT) + entry);
    *path = as_uint(colour.w);
    uint32_t slot = as_uint(found.w), item = item_of(wave, *path);
    uint32_t sample = wave.step.first_sample + (*path - item * wave.step.sample_count);

    if (slot == NONE && !world_has(world, FEATURE_SKY_IMAGE)) /* Then the ray need not be read. */
        return (struct shading){.found = shade_miss(world, (struct branch){.colour = from_float4(colour)}, splat(0))};
    struct branch branch = {get_ray(world, wave, rays, entry), from_float4(colour)};
    vec3 normal = keeps_normals(world) ? from_float4(read_once(rays.normals + entry)) : splat(0);
    if (slot == NONE)
        return (struct shading){.found = shade_miss(world, branch, normal)};

    struct hit hit = {leaf_triangle(traversal, slot), {found.x, found.y}, found.z, false};
    struct dice dice = roll_dice(sequence_at(items[item].seed, sample), wave.step.bounce + 1);
    return shade_hit(world, branch, normal, hit, plate_of(leaf_corners(traversal, slot)), dice, wave.step.bounce + 1);
}

/* `places` are in the next queues of lights and of paths. */
INLINE void put_shading(const struct world *world, struct wave wave, struct shading shading, uint32_t path,
                        uint2 places)
{
    struct rays shadows = rays_of(wave, QUEUE_LIGHTS, wave.step.bounce + 1),
                paths = rays_of(wave, QUEUE_PATHS, wave.step.bounce + 1);
    if (is_lit(shading.found))
        carry(wave, path, shading.found);
    if (is_lit(shading.light.colour))
        put_branch(shadows, places.x, shading.light, path);
    if (is_lit(shading.onward.colour))
        put_branch(paths, places.y, shading.onward, path);
    if (is_lit(shading.onward.colour) && keeps_normals(world))
        write_once(paths.normals + places.y, to_float4(shading.normal, 0));
}

STAGE(shade_hits, GROUP_SIZE)
{
    __local struct claims claims;
    struct world world = THE_WORLD;
    struct traversal traversal = THE_TRAVERSAL;
    struct wave wave = THE_WAVE;
    struct rays shadows = rays_of(wave, QUEUE_LIGHTS, step.bounce + 1),
                paths = rays_of(wave, QUEUE_PATHS, step.bounce + 1);
    uint32_t count = rays_of(wave, QUEUE_PATHS, step.bounce).counts->pushed;
    if (get_local_id(0) == 0)
        claims.wanted = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint32_t first = get_group_id(0) * GROUP_SIZE; first < count; first += get_global_size(0)) {
        uint32_t entry = first + get_local_id(0), path = 0;
        struct shading shading = {{0, 0, 0}};
        if (entry < count)
            shading = shade_entry(&traversal, &world, wave, items, entry, &path);
        uint2 places = claim_both(&claims, &shadows.counts->pushed, is_lit(shading.light.colour), &paths.counts->pushed,
                                  is_lit(shading.onward.colour));
        put_shading(&world, wave, shading, path, places);
    }
}
