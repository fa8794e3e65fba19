/* Starts the paths of a wave, those of one texel side by side. */
#include "kernels/stage.h"

STAGE(expand_paths, GROUP_SIZE)
{
    struct world world = THE_WORLD;
    struct traversal traversal = THE_TRAVERSAL;
    struct wave wave = THE_WAVE;
    struct shadows shadows = shadows_begin(&traversal);
    uint32_t path = get_global_id(0), item = path / step.sample_count;
    if (item < step.item_count) {
        uint32_t sample = path - item * step.sample_count;
        struct sequence sequence = sequence_at(items[item].seed, step.first_sample + sample);
        struct expansion expansion =
            expand(&shadows, &world, items[item], fragments, draw(sequence, DIMENSION_PLACE), roll_dice(sequence, 0),
                   direct_weight(items[item].footing, sample, step.sample_count));
        struct rays rays = rays_of(wave, QUEUE_PATHS, 0);
        put_branch(rays, path, expansion.path, path);
        column(wave, COLUMN_DIRECT)[path] = to_float4(xyz(expansion.direct), expansion.direct.w);
        column(wave, COLUMN_CARRIED)[path] = 0;
        if (keeps_normals(&world))
            rays.normals[path] = to_float4(expansion.normal, 0);
        if (world_has(&world, FEATURE_GROUPS))
            passed_groups(wave)[path] = expansion.path.ray.passed_group;
        if (world_has(&world, FEATURE_LAYERS | FEATURE_PROBES))
            *extras_of(wave, path) = expansion.extras;
    }
    add_up(&counts[QUEUE_LIGHTS].pushed, shadows.rays);
    if (add_up(&counts[QUEUE_LIGHTS].steps, shadows.steps))
        atomic_inc(&counts[QUEUE_LIGHTS].step_carries);
    if (world_has(&world, FEATURE_OCCLUDER_CACHE))
        add_up(&counts[QUEUE_LIGHTS].cache_hits, shadows.cache_hits);
}
