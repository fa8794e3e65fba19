/* A coarse model of how light moves through a scene. A patch is a connected set of one chart's texels within a tile.
 * Each texel has links, which are random rays to the patches that it gathers light from. */
#pragma once

#include "common/survey/survey.h"
#include "coordinator/visibility/texel_finder.h"

enum { PATCH_POINTS = 4 };

struct light_patch {
    uint32_t chart;
    float area, albedo;
    struct surface_point points[PATCH_POINTS]; /* spread over its texels */
};

/* It owns its arrays. */
struct light_patches {
    const struct occluders *occluders;
    const struct layout *layout;
    const struct texel_validity *validities;
    struct texel_finder finder;

    struct light_patch *items; /* by tile */
    uint32_t count;
    uint32_t *tile_starts; /* each tile's first patch, and last the count */
    uint32_t *of_texels;
    struct surface_point *starts; /* a point on each texel */
    uint32_t *links;              /* `links_per_texel` for each texel, as light_patches_follow gives them */
    uint32_t links_per_texel;
    uint64_t rays; /* that the links took */
};

void light_patches_create(struct light_patches *patches, const struct occluders *occluders, const struct layout *layout,
                          const struct texel_validity *validities);
void light_patches_free(struct light_patches *patches);

/* Follows a walk over a few surfaces without texels, and returns the first patch that it meets, WALK_ESCAPED or NONE.
 */
uint32_t light_patches_follow(const struct light_patches *patches, struct random_walk *walk);
