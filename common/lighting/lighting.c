#include "common/lighting/lighting.h"

#include "common/memory.h"
#include "common/scene.h"
#include "kernels/any_hit.h"
#include "kernels/lamp.h"
#include "kernels/surface.h"

static uint32_t surface_features(const struct scene *scene)
{
    uint32_t features =
        (scene->btdf_count ? FEATURE_DIFFUSE_TRANSMISSION : 0) | (scene->instance_count ? FEATURE_INSTANCES : 0);
    for (uint32_t i = 0; i < scene->normal_count; i++)
        features |= is_card_normal(scene->normals[i]) ? FEATURE_CARDS : 0;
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

static uint32_t features_of_links(const struct light_links *links, uint32_t count)
{
    uint32_t features = 0;
    for (uint32_t i = 0; i < count; i++)
        features |= (links[i].receivers != ALL_SURFACES ? FEATURE_LIGHT_LINKS : 0)
                    | (links[i].blockers != ALL_SURFACES ? FEATURE_SHADOW_LINKS : 0);
    return features;
}

static uint32_t link_features(const struct scene *scene)
{
    return features_of_links(scene->light_links, scene->light_link_count)
           | features_of_links(scene->emitter_links, scene->emitter_link_count)
           | (scene_has_shadowless(scene) ? FEATURE_SHADOW_LINKS | (scene->sky.width ? FEATURE_SPLIT_SKY : 0) : 0);
}

/* A cached bake always has the code for bright spots, so its kernels can be compiled before the guide is there. */
static uint32_t job_features(const struct scene *scene, bool cache_pays)
{
    const struct settings *settings = &scene->settings;
    bool cache = settings->occluder_cache == CHOICE_AUTO ? cache_pays : settings->occluder_cache == CHOICE_ON;
    return (largest(scene->sky.radiance) > 0 ? FEATURE_SKY : 0)
           | (settings->semi_soft || settings->shadow_samples > 1 ? FEATURE_SOFT_SHADOWS : 0)
           | (cache ? FEATURE_OCCLUDER_CACHE : 0) | (settings->layers ? FEATURE_LAYERS : 0)
           | (scene->probe_count ? FEATURE_PROBES : 0)
           | (settings->cached ? FEATURE_LIGHT_CACHE | FEATURE_BRIGHT_SPOTS : 0)
           | (scene->light_bounce_count || scene->material_bounce_count ? FEATURE_BOUNCE_SCALES : 0);
}

/* Whether the cut, from entry `*next` on, begins with nodes that cover `node`. It moves `*next` past them. */
static bool covers(const struct lighting *lighting, const struct guide_cut *cut, uint32_t node, uint32_t *next)
{
    if (*next == CUT_SIZE)
        return false;
    if (cut->nodes[*next] == node) {
        ++*next;
        return true;
    }
    uint32_t link = lighting->nodes[node].link;
    return link <= LINK_INDEX && covers(lighting, cut, link, next) && covers(lighting, cut, link + 1, next);
}

/* An archive's cuts may have been learnt on another release's light tree, and would then miss lights or count them
 * twice. */
static bool cuts_fit(const struct guide *guide, const struct lighting *lighting)
{
    bool fit = guide->cut_count && lighting->node_count;
    for (uint32_t i = 0; fit && i < guide->cut_count; i++) {
        const struct guide_cut *cut = &guide->cuts[i];
        uint32_t used = 0;
        fit = covers(lighting, cut, LIGHT_ROOT, &used) && (used == CUT_SIZE || !cut->nodes[used]);
    }
    return fit;
}

void lighting_build(const struct scene *scene, bool cache_pays, struct lighting *lighting)
{
    *lighting = (struct lighting){.summary.features =
                                      surface_features(scene) | link_features(scene) | job_features(scene, cache_pays)};
    for (uint32_t i = 0; i < scene->light_count; i++) {
        if (scene->lights[i].type == LIGHT_SUN) {
            APPEND(lighting->suns, lighting->sun_count, i);
            lighting->summary.features |= FEATURE_SUNS | (lighting->sun_count > 1 ? FEATURE_SEVERAL_SUNS : 0);
            lighting->summary.lone_sun = sun_cone_of(&scene->lights[i]);
        }
        if (scene->lights[i].mask_channel != NONE)
            lighting->summary.features |= FEATURE_LAYERS;
        if (scene->lights[i].mask_channel < DRAWN_EVERYWHERE)
            APPEND(lighting->mixed_lights, lighting->mixed_light_count, i);
    }
    lighting_build_emission_tables(scene, lighting);
    lighting_build_tree(scene, lighting);
    lighting_build_diffusers(scene, lighting);
    lighting_build_sky(scene, lighting);
    lighting_build_shading_records(scene, lighting);
}

void lighting_use_guide(struct lighting *lighting, const struct guide *guide)
{
    lighting->summary.features |= (guide->cell_count ? FEATURE_GUIDE : 0)
                                  | (cuts_fit(guide, lighting) ? FEATURE_CUTS : 0)
                                  | (guide->aim_count ? FEATURE_BRIGHT_SPOTS : 0);
}

void lighting_free(struct lighting *lighting)
{
#define FREE_ARRAY(type, name, count) free(lighting->name);
    LIGHTING_ARRAYS(FREE_ARRAY)
#undef FREE_ARRAY
    *lighting = (struct lighting){0};
}
