#include "coordinator/import/flat/light_sources.h"

#include "common/pinned.h"
#include "coordinator/import/model/material_rule.h"
#include "coordinator/import/model/primitive.h"
#include "coordinator/job/light_groups.h"

static uint32_t *groups_of_materials(const struct document *document, const struct model *model, const struct job *job,
                                     const struct scene *scene)
{
    uint32_t *groups = allocate(scene->material_count, sizeof *groups);
    bool *known = allocate(scene->material_count, sizeof *known);
    for (uint32_t surface = 0; job->group_count > 1 && surface < scene->surface_count; surface++) {
        uint32_t material = scene->surfaces[surface].material;
        if (known[material] || !(largest(scene->materials[material].emission) > 0))
            continue;
        const struct primitive *primitive = &model->primitives[model_instance_of_surface(model, surface)->primitive];
        size_t index = material_of_primitive(document, primitive_json(document, primitive));
        groups[material] = job_group_index(job, material_rule_of(document, index, job).group);
        known[material] = true;
    }
    free(known);
    return groups;
}

struct light_sources light_sources_create(const struct document *document, const struct model *model,
                                          const struct job *job, const struct scene *scene)
{
    uint32_t *groups = model_lamps_of_lights(model, scene);
    for (uint32_t i = 0; i < scene->light_count; i++)
        groups[i] = groups[i] == NONE ? 0 : model->lamps[groups[i]].group;
    return (struct light_sources){groups, groups_of_materials(document, model, job, scene),
                                  allocate(job->group_count, sizeof(struct sky_image)), job->group_count};
}

void light_sources_free(struct light_sources *sources)
{
    for (size_t i = 0; i < sources->group_count; i++)
        sky_image_free(&sources->skies[i]);
    free(sources->skies);
    free(sources->light_groups);
    free(sources->material_groups);
    *sources = (struct light_sources){0};
}

struct relit_scene relit_scene_copy(const struct scene *scene)
{
    struct relit_scene relit = {*scene, sky_of_scene(scene)};
    relit.scene.lights = duplicate(scene->lights, scene->light_count, sizeof *scene->lights);
    relit.scene.light_bounces = duplicate(scene->light_bounces, scene->light_bounce_count, sizeof(float));
    relit.scene.light_links = duplicate(scene->light_links, scene->light_link_count, sizeof *scene->light_links);
    relit.scene.materials = duplicate(scene->materials, scene->material_count, sizeof *scene->materials);
    return relit;
}

void relit_scene_scale_emission(struct relit_scene *relit, uint32_t material, vec3 factor)
{
    struct material *changed = &relit->scene.materials[material];
    changed->flags |= largest(changed->emission) > 0 ? MATERIAL_RANKED_AS_EMITTER : 0;
    changed->emission = product(changed->emission, factor);
}

struct relit_scene relit_scene_create(const struct scene *scene, const struct light_sources *sources,
                                      const vec3 *factors)
{
    struct relit_scene relit = relit_scene_copy(scene);
    for (uint32_t i = 0; i < scene->light_count; i++)
        relit.scene.lights[i].intensity = product(scene->lights[i].intensity, factors[sources->light_groups[i]]);
    for (uint32_t i = 0; i < scene->material_count; i++)
        relit_scene_scale_emission(&relit, i, factors[sources->material_groups[i]]);
    relit.sky = sky_sum(sources->skies, factors, sources->group_count);
    scene_set_sky(&relit.scene, &relit.sky);
    return relit;
}

void relit_scene_drop_dark_lights(struct relit_scene *relit)
{
    struct scene *scene = &relit->scene;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < scene->light_count; i++) {
        if (!(largest(scene->lights[i].intensity) > 0))
            continue;
        if (scene->light_bounce_count)
            scene->light_bounces[kept] = scene->light_bounces[i];
        if (scene->light_link_count)
            scene->light_links[kept] = scene->light_links[i];
        scene->lights[kept++] = scene->lights[i];
    }
    scene->light_count = kept;
    scene->light_bounce_count = scene->light_bounce_count ? kept : 0;
    scene->light_link_count = scene->light_link_count ? kept : 0;
}

struct relit_scene relit_scene_of_group(const struct scene *scene, const struct light_sources *sources, uint32_t group)
{
    vec3 factors[MAX_GROUPS] = {0};
    factors[group] = splat(1);
    struct relit_scene relit = relit_scene_create(scene, sources, factors);
    relit_scene_drop_dark_lights(&relit);
    return relit;
}

void relit_scene_free(struct relit_scene *relit)
{
    free_unless_pinned(relit->scene.lights);
    free_unless_pinned(relit->scene.light_bounces);
    free_unless_pinned(relit->scene.light_links);
    free_unless_pinned(relit->scene.materials);
    sky_image_free(&relit->sky);
    *relit = (struct relit_scene){0};
}
