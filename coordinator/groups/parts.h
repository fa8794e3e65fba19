/* A part of a bake is what one run of the farm traces, with a guide and sums of its own. A bake without light groups
 * is one part. Otherwise each group is a part, and so are the masks, which belong to no group: the shadowmask and the
 * occlusion. Arrays of guides and of progress have an entry for each part. */
#pragma once

#include "coordinator/groups/reach.h"
#include "coordinator/schedule/progress.h"

enum { MASK_LAYERS = LAYER_SHADOWMASK | LAYER_OCCLUSION };

/* All of it is borrowed. */
struct bake_part {
    const char *group; /* its name; NULL for the masks */
    const struct scene *scene;
    const struct layout *layout;
    const struct survey *survey;
    const uint8_t *halvings; /* as in struct workload */
};

/* The groups come first, in the job's order. It owns the two arrays. A zeroed one is empty. */
struct bake_parts {
    struct bake_part *items;
    struct relit_scene *scenes; /* NULL without light groups */
    size_t count;
};

static inline size_t bake_part_count(const struct job *job)
{
    return job->group_count + (job->group_count > 1 && job->settings.layers & MASK_LAYERS);
}

/* `reach` is NULL without light groups. The arguments must outlive the result. */
struct bake_parts bake_parts_create(const struct imported_scene *imported, const struct layout *layout,
                                    const struct survey *survey, const struct reach *reach);
void bake_parts_free(struct bake_parts *parts);

static inline bool bake_parts_are_groups(const struct bake_parts *parts)
{
    return parts->scenes != NULL;
}

/* Whether the groups overlap so much that finishing keeps all pages' G-buffers, and takes each group's from those. */
bool bake_parts_share_gbuffers(const struct bake_parts *parts, const struct layout *whole);

/* These are over all parts. */
bool bake_is_complete(const struct bake_parts *parts, const struct progress *progress);
uint64_t bake_version(const struct bake_parts *parts, const struct progress *progress);
