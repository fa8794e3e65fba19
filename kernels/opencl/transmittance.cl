/* Traces the rays that passed through something translucent once more, to find their transmittance. */
#include "kernels/opencl/wavefront.h"

INLINE void attenuate_entry(const struct traversal *traversal, const struct world *world, struct wave wave,
                            struct ray_queue rays, uint32_t entry, bool shadow)
{
    struct ray ray = get_ray(world, wave, rays, entry);
    float4 hit = shadow ? (float4)(0, 0, ray.t_max, as_float(NONE)) : load_streaming(column(wave, COLUMN_HIT) + entry);
    uint32_t slot = as_uint(hit.w);
    ray.t_max = hit.z;
    triangle_id excepted = slot == NONE ? NONE : leaf_triangle_in(traversal, get_hit_instance(rays, entry), slot);
    vec3 transmittance = trace_transmittance(traversal, world, ray, excepted, shadow);
    float4 colour = load_streaming(rays.colours + entry);
    if (shadow)
        accumulate_shadow_ray(wave, rays, entry, transmittance);
    else
        store_streaming(rays.colours + entry, to_float4(product(from_float4(colour), transmittance), colour.w));
}

#if !SOME_KERNELS || WITH_attenuate_rays
KERNEL(attenuate_rays, GROUP_SIZE)
{
    struct world world = KERNEL_WORLD;
    struct traversal traversal = KERNEL_TRAVERSAL;
    struct wave wave = KERNEL_WAVE;
    struct ray_queue rays = ray_queue_of(wave, launch.queue, launch.bounce);
    bool shadow = launch.queue == QUEUE_LIGHTS || continuation_is_shadow_ray(&world, launch.bounce);
    uint32_t count = world_has(&world, FEATURE_TRANSLUCENT) ? rays.counts->attenuated : 0;
    for (uint32_t i = get_global_id(0); i < count; i += get_global_size(0))
        attenuate_entry(&traversal, &world, wave, rays, rays.attenuated[i], shadow);
}
#endif
