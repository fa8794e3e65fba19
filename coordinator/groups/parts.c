#include "coordinator/groups/parts.h"

#include "common/memory.h"
#include "common/scene.h"

static struct relit_scene scene_of_group(const struct imported_scene *imported, uint32_t group)
{
    struct relit_scene relit = relit_scene_of_group(imported->scene, imported->sources, group);
    relit.scene.settings.layers &= ~(uint32_t)MASK_LAYERS;
    relit.scene.probe_count = scene_gives_light(&relit.scene) ? relit.scene.probe_count : 0;
    return relit;
}

/* Their light is not used, but it guides the filter and the stopping rule, as it does in a bake of one part. */
static struct relit_scene scene_of_masks(const struct scene *scene)
{
    struct relit_scene relit = relit_scene_copy(scene);
    relit.scene.settings.layers &= MASK_LAYERS;
    relit.scene.settings.bounces = relit.scene.probe_count = 0;
    return relit;
}

struct bake_parts bake_parts_create(const struct imported_scene *imported, const struct layout *layout,
                                    const struct survey *survey, const struct reach *reach)
{
    const struct bake_part whole = {BASE_GROUP, imported->scene, layout, survey, NULL};
    if (!reach)
        return (struct bake_parts){duplicate(&whole, 1, sizeof whole), NULL, 1};
    size_t count = bake_part_count(imported->job);
    struct bake_parts parts = {allocate(count, sizeof *parts.items), allocate(count, sizeof *parts.scenes), count};
    for (size_t i = 0; i < reach->count; i++) {
        const struct group_reach *group = &reach->groups[i];
        parts.scenes[i] = scene_of_group(imported, i);
        parts.items[i] = (struct bake_part){imported->job->groups[i], &parts.scenes[i].scene, &group->layout,
                                            &group->survey, group->halvings};
    }
    if (count > reach->count) {
        parts.scenes[count - 1] = scene_of_masks(imported->scene);
        parts.items[count - 1] = (struct bake_part){NULL, &parts.scenes[count - 1].scene, layout, survey, NULL};
    }
    return parts;
}

void bake_parts_free(struct bake_parts *parts)
{
    for (size_t i = 0; parts->scenes && i < parts->count; i++)
        relit_scene_free(&parts->scenes[i]);
    free(parts->scenes);
    free(parts->items);
    *parts = (struct bake_parts){0};
}

bool bake_parts_share_gbuffers(const struct bake_parts *parts, const struct layout *whole)
{
    enum { LEAST_OVERLAP = 3 };
    uint64_t texels = 0;
    for (size_t i = 0; i < parts->count; i++)
        texels += parts->items[i].layout->texel_count;
    return texels && texels >= LEAST_OVERLAP * (uint64_t)whole->texel_count;
}

bool bake_is_complete(const struct bake_parts *parts, const struct progress *progress)
{
    bool complete = true;
    for (size_t i = 0; i < parts->count; i++)
        complete &= progress[i].complete;
    return complete;
}

uint64_t bake_version(const struct bake_parts *parts, const struct progress *progress)
{
    uint64_t version = 0;
    for (size_t i = 0; i < parts->count; i++)
        version += progress_version(&progress[i]);
    return version;
}
