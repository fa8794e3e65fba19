/* Shades the hits of a bounce, and packs the rays that leave them into the next queues. */
#include "kernels/opencl/wavefront.h"

INLINE struct shading shade_entry(const struct traversal *traversal, const struct world *world, struct wave wave,
                                  const GLOBAL struct batch_item *items, uint32_t entry, uint32_t *path)
{
    struct ray_queue rays = ray_queue_of(wave, QUEUE_PATHS, wave.launch.bounce);
    float4 colour = load_streaming(rays.colours + entry), found = load_streaming(column(wave, COLUMN_HIT) + entry);
    *path = as_uint(colour.w);
    uint32_t slot = as_uint(found.w), item = item_of(wave, *path);
    uint32_t sample = wave.launch.first_sample + (*path - item * wave.launch.sample_count);

    if (slot == NONE && !world_has(world, FEATURE_SKY_IMAGE)) /* Then the ray need not be read. */
        return (struct shading){
            .emitted = shade_miss(world, (struct weighted_ray){.colour = from_float4(colour)}, splat(0), 0)};
    struct weighted_ray weighted = {get_ray(world, wave, rays, entry), from_float4(colour)};
    vec3 normal = keeps_normals(world) ? from_float4(load_streaming(rays.normals + entry)) : splat(0);
    if (slot == NONE)
        return (struct shading){.emitted =
                                    shade_miss(world, weighted, normal, sky_pixel_of(world, weighted.ray.direction))};

    uint32_t instance = get_hit_instance(rays, entry);
    struct hit hit = {leaf_triangle_in(traversal, instance, slot), {found.x, found.y}, found.z, false};
    struct vertex_samples samples = draw_vertex_samples(sequence_at(items[item].seed, sample), wave.launch.bounce + 1);
    struct spawn_triangle spawn = spawn_triangle_of(leaf_corners_in(traversal, world, instance, slot));
    return shade_hit(world, (struct arrival){weighted, normal, hit, spawn, samples, wave.launch.bounce + 1});
}

/* Stores a hit's light and its two rays. `places` are their entries in the next queues of lights and of paths. */
INLINE void put_shading(const struct world *world, struct wave wave, struct shading shading, uint32_t path,
                        uint2 places)
{
    struct ray_queue shadows = ray_queue_of(wave, QUEUE_LIGHTS, wave.launch.bounce + 1),
                     paths = ray_queue_of(wave, QUEUE_PATHS, wave.launch.bounce + 1);
    if (is_lit(shading.emitted))
        accumulate(wave, path, shading.emitted);
    if (is_lit(shading.light.colour))
        put_ray(shadows, places.x, shading.light, path);
    if (is_lit(shading.light.colour) && world_has(world, FEATURE_SHADOW_LINKS))
        passed_groups(wave)[places.x] = shading.light.ray.passed_group;
    if (is_lit(shading.continuation.colour))
        put_ray(paths, places.y, shading.continuation, path);
    if (is_lit(shading.continuation.colour) && keeps_normals(world))
        store_streaming(paths.normals + places.y, to_float4(shading.normal, 0));
}

#if !SOME_KERNELS || WITH_shade_hits
KERNEL(shade_hits, GROUP_SIZE)
{
    __local struct group_append_scratch scratch;
    struct world world = KERNEL_WORLD;
    struct traversal traversal = KERNEL_TRAVERSAL;
    struct wave wave = KERNEL_WAVE;
    struct ray_queue shadows = ray_queue_of(wave, QUEUE_LIGHTS, launch.bounce + 1),
                     paths = ray_queue_of(wave, QUEUE_PATHS, launch.bounce + 1);
    uint32_t count = ray_queue_of(wave, QUEUE_PATHS, launch.bounce).counts->pushed;
    if (get_local_id(0) == 0)
        scratch.wanted = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint32_t first = get_group_id(0) * GROUP_SIZE; first < count; first += get_global_size(0)) {
        uint32_t entry = first + get_local_id(0), path = 0;
        struct shading shading = {{0, 0, 0}};
        if (entry < count)
            shading = shade_entry(&traversal, &world, wave, items, entry, &path);
        uint2 places = group_append_two(&scratch, &shadows.counts->pushed, is_lit(shading.light.colour),
                                        &paths.counts->pushed, is_lit(shading.continuation.colour));
        put_shading(&world, wave, shading, path, places);
    }
}
#endif
