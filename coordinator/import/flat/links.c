/* Adds light linking and shadow linking to the flat scene. A scene that uses neither gets no bytes of them. */
#include <string.h>

#include "common/scene.h"
#include "coordinator/import/flat/flatten.h"

static void drop_if_unlinked(struct light_links **links, uint32_t *count)
{
    for (uint32_t i = 0; i < *count; i++)
        if (is_linked((*links)[i]))
            return;
    free(*links);
    *links = NULL, *count = 0;
}

static void link_lights(const struct model *model, struct scene *scene)
{
    uint32_t *lamps = model_lamps_of_lights(model, scene);
    scene->light_links = allocate(scene->light_link_count = scene->light_count, sizeof *scene->light_links);
    for (uint32_t i = 0; i < scene->light_count; i++)
        if (lamps[i] != NONE)
            scene->light_links[i] = model->lamps[lamps[i]].links;
    free(lamps);
    drop_if_unlinked(&scene->light_links, &scene->light_link_count);
}

static void link_emitters(const struct model *model, struct scene *scene)
{
    scene->emitter_links = allocate(scene->emitter_link_count = scene->surface_count, sizeof *scene->emitter_links);
    for (uint32_t i = 0; i < scene->surface_count; i++)
        if (largest(scene->materials[scene->surfaces[i].material].emission) > 0)
            scene->emitter_links[i] = model_instance_of_surface(model, i)->links;
    drop_if_unlinked(&scene->emitter_links, &scene->emitter_link_count);
}

static void note_blockers(const struct light_links *links, uint32_t count, bool *is_blockers)
{
    for (uint32_t i = 0; i < count; i++)
        if (links[i].blockers != NO_SURFACES)
            is_blockers[links[i].blockers] = true;
}

/* A prototype's BVH goes by its first instance, so that one is marked if any is. */
static void mark_passable(struct scene *scene)
{
    bool is_blockers[MAX_LINK_SETS + 1] = {0};
    note_blockers(scene->light_links, scene->light_link_count, is_blockers);
    note_blockers(scene->emitter_links, scene->emitter_link_count, is_blockers);
    uint32_t *row = scene->link_sets;
    for (uint32_t i = 0; i < scene->surface_count; i++)
        if (scene->surfaces[i].flags & SURFACE_SHADOWLESS)
            link_set_add(row, i);
    for (uint32_t set = 1; set <= MAX_LINK_SETS; set++)
        for (uint32_t i = 0; is_blockers[set] && i < scene->surface_count; i++)
            if (!link_set_has(scene, set, i))
                link_set_add(row, i);
    for (uint32_t i = 0; i < scene->instance_count; i++) {
        struct prototype prototype = scene->prototypes[scene->instances[i].prototype];
        if (prototype.triangle_count && link_set_has(scene, PASSABLE_SET, scene->instances[i].surface))
            link_set_add(row, scene->prototype_triangles[prototype.first_triangle].surface);
    }
}

void flatten_links(const struct model *model, struct scene *scene)
{
    link_lights(model, scene);
    link_emitters(model, scene);
    if (!scene->light_link_count && !scene->emitter_link_count && !scene_has_shadowless(scene))
        return;
    uint32_t size = link_set_size(scene->surface_count);
    scene->link_sets = allocate(scene->link_word_count = (1 + model->link_set_count) * size, sizeof(uint32_t));
    if (model->link_set_count)
        memcpy(scene->link_sets + size, model->link_sets, sizeof(uint32_t) * model->link_set_count * size);
    mark_passable(scene);
}
