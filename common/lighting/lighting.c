#include "common/lighting/lighting.h"

#include "common/memory.h"
#include "kernels/passage.h"

static uint32_t surface_features(const struct scene *scene)
{
    uint32_t features = 0;
    for (const struct surface *surface = scene->surfaces; surface < scene->surfaces + scene->surface_count; surface++) {
        if (surface->passed_group)
            features |= FEATURE_GROUPS;
        if (surface->flags & SURFACE_CASTS && surface_may_pass(scene, surface))
            features |= FEATURE_PASSABLE;
        if (surface->flags & SURFACE_CASTS && scene->materials[surface->material].transmission > 0)
            features |= FEATURE_TRANSLUCENT;
    }
    return features;
}

static uint32_t job_features(const struct scene *scene, bool cache_pays)
{
    const struct settings *settings = &scene->settings;
    bool cache = settings->occluder_cache == CHOICE_AUTO ? cache_pays : settings->occluder_cache == CHOICE_ON;
    return (largest(scene->sky.radiance) > 0 ? FEATURE_SKY : 0)
           | (settings->semi_soft || settings->shadow_samples > 1 ? FEATURE_SOFT_SHADOWS : 0)
           | (cache ? FEATURE_OCCLUDER_CACHE : 0) | (settings->layers ? FEATURE_LAYERS : 0)
           | (scene->probe_count ? FEATURE_PROBES : 0) | (scene->guide_cell_count ? FEATURE_GUIDE : 0);
}

void lighting_build(const struct scene *scene, bool cache_pays, struct lighting *lighting)
{
    *lighting = (struct lighting){.summary.features = surface_features(scene) | job_features(scene, cache_pays)};
    for (uint32_t i = 0; i < scene->light_count; i++) {
        if (scene->lights[i].type == LIGHT_SUN) {
            APPEND(lighting->suns, lighting->sun_count, i);
            lighting->summary.features |= FEATURE_SUNS;
        }
        if (scene->lights[i].mask_channel != NONE)
            APPEND(lighting->mixed_lights, lighting->mixed_light_count, i);
    }
    lighting_build_tree(scene, lighting);
    lighting_build_sky(scene, lighting);
}

void lighting_free(struct lighting *lighting)
{
#define FREE_ARRAY(type, name, count) free(lighting->name);
    LIGHTING_ARRAYS(FREE_ARRAY)
#undef FREE_ARRAY
    *lighting = (struct lighting){0};
}
