/* Starts the paths of a wave, those of one texel side by side. */
#include "kernels/stage.h"

INLINE void push_first_ray(const struct world *world, struct wave wave, struct expansion expansion, uint32_t path)
{
    struct rays rays = rays_of(wave, QUEUE_PATHS, 0);
    uint32_t entry = claim(&rays.counts->pushed, is_lit(expansion.path.colour));
    if (!is_lit(expansion.path.colour))
        return;
    put_branch(rays, entry, expansion.path, path);
    if (keeps_normals(world))
        rays.normals[entry] = to_float4(expansion.normal, 0);
    if (world_has(world, FEATURE_GROUPS))
        passed_groups(wave)[entry] = expansion.path.ray.passed_group;
}

STAGE(expand_paths, GROUP_SIZE)
{
    struct world world = THE_WORLD;
    struct traversal traversal = THE_TRAVERSAL;
    struct wave wave = THE_WAVE;
    struct shadows shadows = shadows_begin(&traversal);
    uint32_t path = get_global_id(0), item = path / step.sample_count;
    struct expansion expansion = {.direct = {0, 0, 0, 0}};
    if (item < step.item_count) {
        uint32_t sample = path - item * step.sample_count;
        struct sequence sequence = sequence_at(items[item].seed, step.first_sample + sample);
        float lighting = direct_weight(items[item].footing, sample, step.sample_count);
        if (!path_is_idle(&world, lighting))
            expansion = expand(&shadows, &world,
                               path_start(&traversal, &world, items[item], fragments, draw(sequence, DIMENSION_PLACE),
                                          roll_dice(sequence, 0)),
                               lighting);
        column(wave, COLUMN_DIRECT)[path] = to_float4(xyz(expansion.direct), expansion.direct.w);
        column(wave, COLUMN_CARRIED)[path] = 0;
        if (world_has(&world, FEATURE_LAYERS | FEATURE_PROBES))
            *extras_of(wave, path) = expansion.extras;
    }
    push_first_ray(&world, wave, expansion, path);
    add_up(&counts[QUEUE_LIGHTS].pushed, shadows.rays);
    if (add_up(&counts[QUEUE_LIGHTS].steps, shadows.steps))
        atomic_inc(&counts[QUEUE_LIGHTS].step_carries);
    if (world_has(&world, FEATURE_OCCLUDER_CACHE))
        add_up(&counts[QUEUE_LIGHTS].cache_hits, shadows.cache_hits);
}
