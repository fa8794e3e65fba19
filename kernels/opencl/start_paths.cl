/* Starts the paths of a wave, and traces their first shadow rays. The paths of one texel are in neighbouring lanes. */
#include "kernels/opencl/wavefront.h"

/* Usually every path has a first ray, so a path's entry in the queue is its own index, and no atomic is needed. The
 * queue is compacted only where some paths may have none. */
INLINE void push_first_ray(const struct world *world, struct wave wave, struct first_vertex first_vertex, uint32_t path)
{
    struct ray_queue rays = ray_queue_of(wave, QUEUE_PATHS, 0);
    uint32_t entry = path, count = wave.launch.item_count * wave.launch.sample_count;
    bool pushed = path < count;
    if (is_direct_only(&world->scene.settings) || !continuation_can_find_light(world, 0)) {
        pushed = is_lit(first_vertex.path.colour);
        entry = warp_append(&rays.counts->pushed, pushed);
    } else if (path == 0) {
        rays.counts->pushed = count;
    }
    if (!pushed)
        return;
    uint32_t item = item_of(wave, path);
    first_ray_entry_points(wave)[entry] =
        (uint2)(item, entry_points_crossed(entry_points_of(wave, item), first_vertex.path.ray));
    put_ray(rays, entry, first_vertex.path, path);
    if (keeps_normals(world))
        store_streaming(rays.normals + entry, to_float4(first_vertex.normal, 0));
    if (world_has(world, FEATURE_GROUPS))
        passed_groups(wave)[entry] = first_vertex.path.ray.passed_group;
}

INLINE struct first_vertex start_path(struct shadow_tracer *shadows, const struct world *world, struct wave wave,
                                      const GLOBAL struct batch_item *items, const GLOBAL struct fragment *fragments,
                                      uint32_t path)
{
    uint32_t item = item_of(wave, path), sample = path - item * wave.launch.sample_count;
    struct sequence sequence = sequence_at(items[item].seed, wave.launch.first_sample + sample);
    float lighting = direct_weight(item_light_halvings(items[item]), sample, wave.launch.sample_count);
    struct first_vertex first_vertex = {.direct = {0, 0, 0, 0}};
    shadow_tracer_clear_cache(shadows);
    if (!path_is_idle(world, lighting))
        first_vertex =
            shade_first_vertex(shadows, world,
                               path_start(shadows->traversal, world, items[item], fragments,
                                          sobol_2d(sequence, DIMENSION_POSITION), draw_vertex_samples(sequence, 0)),
                               lighting);
    if (lighting > 0)
        store_streaming(column(wave, COLUMN_DIRECT) + path, to_float4(xyz(first_vertex.direct), 0));
    store_streaming(column(wave, COLUMN_RADIANCE) + path, to_float4(splat(0), first_vertex.direct.w));
    if (world_has(world, FEATURE_LAYERS | FEATURE_PROBES))
        *aovs_of(wave, path) = first_vertex.aovs;
    return first_vertex;
}

#if !SOME_KERNELS || WITH_start_paths
/* A warp starts several rounds of paths, so that it adds to the counters less often. With many rounds, a warp in
 * foliage would finish long after the rest. */
KERNEL(start_paths, GROUP_SIZE)
{
    struct world world = KERNEL_WORLD;
    struct traversal traversal = KERNEL_TRAVERSAL;
    struct wave wave = KERNEL_WAVE;
    struct shadow_tracer shadows = shadow_tracer_begin(&traversal);
    uint32_t count = launch.item_count * launch.sample_count;
    uint32_t first = (get_global_id(0) - this_lane()) * START_ROUNDS, end = min(first + LANES * START_ROUNDS, count);
    for (uint32_t path = first + this_lane(); path - this_lane() < end; path += LANES) {
        struct first_vertex first_vertex = {.direct = {0, 0, 0, 0}};
        traversal.entry_points = entry_points_of(wave, item_of(wave, path));
        if (path < count)
            first_vertex = start_path(&shadows, &world, wave, items, fragments, path);
        push_first_ray(&world, wave, first_vertex, path);
    }
    if (!ballot(shadows.rays))
        return;
    warp_atomic_add(&counts[QUEUE_LIGHTS].pushed, shadows.rays);
#ifdef COUNT_TRAVERSAL_STEPS
    if (warp_atomic_add(&counts[QUEUE_LIGHTS].steps, shadows.steps))
        atomic_inc(&counts[QUEUE_LIGHTS].step_carries);
#endif
    if (world_has(&world, FEATURE_OCCLUDER_CACHE))
        warp_atomic_add(&counts[QUEUE_LIGHTS].cache_hits, shadows.cache_hits);
}
#endif
