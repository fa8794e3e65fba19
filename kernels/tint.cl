/* Gives the rays that met something translucent, and those alone, one more traversal for its colour. */
#include "kernels/stage.h"

INLINE void tint_entry(const struct traversal *traversal, const struct world *world, struct wave wave, struct rays rays,
                       uint32_t entry, bool shadow)
{
    struct ray ray = get_ray(world, wave, rays, entry);
    float4 hit = shadow ? (float4)(0, 0, ray.reach, as_float(NONE)) : read_once(column(wave, COLUMN_HIT) + entry);
    uint32_t slot = as_uint(hit.w);
    ray.reach = hit.z;
    vec3 tint = trace_tint(traversal, world, ray, slot == NONE ? NONE : leaf_triangle(traversal, slot), shadow);
    float4 colour = read_once(rays.colours + entry);
    if (shadow)
        carry_shadow_ray(wave, rays, entry, tint);
    else
        write_once(rays.colours + entry, to_float4(product(from_float4(colour), tint), colour.w));
}

STAGE(tint_rays, GROUP_SIZE)
{
    struct world world = THE_WORLD;
    struct traversal traversal = THE_TRAVERSAL;
    struct wave wave = THE_WAVE;
    struct rays rays = rays_of(wave, step.queue, step.bounce);
    bool shadow = step.queue == QUEUE_LIGHTS || onward_is_shadow(&world, step.bounce);
    uint32_t count = world_has(&world, FEATURE_TRANSLUCENT) ? rays.counts->tinted : 0;
    for (uint32_t i = get_global_id(0); i < count; i += get_global_size(0))
        tint_entry(&traversal, &world, wave, rays, rays.tinted[i], shadow);
}
