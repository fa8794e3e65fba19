#include "coordinator/export/probe_masks.h"

#include "common/memory.h"
#include "common/parallel.h"

struct mask_tracing {
    const struct scene *scene;
    const struct occluders *occluders;
    uint32_t *mixed_lights;
    size_t mixed_count;
    uint8_t *masks;
};

/* A probe also lights points round it, which may be in a range that the probe is outside of. So a channel's lamp is the
 * one whose range is nearest. */
static uint32_t lamp_of_channel(const struct mask_tracing *tracing, vec3 position, uint32_t channel)
{
    uint32_t nearest = NONE;
    float least = INFINITY;
    for (size_t i = 0; i < tracing->mixed_count; i++) {
        const struct light *light = &tracing->scene->lights[tracing->mixed_lights[i]];
        if (light->mask_channel != channel)
            continue;
        float gap = light->range > 0 ? length3(minus(light->position, position)) - light->range : -INFINITY;
        if (gap < least)
            least = gap, nearest = tracing->mixed_lights[i];
    }
    return nearest;
}

/* The ray stops short of a lamp, which may lie in a ceiling's plane. */
static bool sees_lamp(const struct mask_tracing *tracing, vec3 position, uint32_t index)
{
    const struct light *light = &tracing->scene->lights[index];
    struct ray ray = {position, 0.999f, minus(light->position, position), ALPHA_SEED_OPAQUE_ONLY, 0};
    if (light->type == LIGHT_SUN)
        ray.t_max = FAR, ray.direction = scaled(light->direction, -1);
    return links_of_light(tracing->scene, index).blockers == NO_SURFACES || !occluders_block(tracing->occluders, ray);
}

static void trace_masks(void *context, size_t first, size_t end)
{
    const struct mask_tracing *tracing = context;
    for (size_t i = first; i < end; i++) {
        vec3 position = tracing->scene->probes[i / SHADOWMASK_CHANNELS];
        uint32_t lamp = lamp_of_channel(tracing, position, i % SHADOWMASK_CHANNELS);
        tracing->masks[i] = lamp != NONE && sees_lamp(tracing, position, lamp) ? UINT8_MAX : 0;
    }
}

uint8_t *probe_masks_trace(const struct scene *scene, const struct occluders *occluders)
{
    struct mask_tracing tracing = {scene, occluders, .masks = allocate(scene->probe_count, SHADOWMASK_CHANNELS)};
    for (uint32_t i = 0; i < scene->light_count; i++)
        if (scene->lights[i].mask_channel < SHADOWMASK_CHANNELS)
            APPEND(tracing.mixed_lights, tracing.mixed_count, i);
    parallel_for((size_t)scene->probe_count * SHADOWMASK_CHANNELS, 256, trace_masks, &tracing);
    free(tracing.mixed_lights);
    return tracing.masks;
}
