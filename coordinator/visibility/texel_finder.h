/* Finds the texels that random walks land on. */
#pragma once

#include "common/geometry/uv_lookup.h"
#include "coordinator/visibility/walk.h"

#define WALK_ESCAPED (NONE - 1)

/* It borrows the layout. */
struct texel_finder {
    struct uv_lookup uv_lookup;
    uint32_t *backs; /* owned; for each triangle, the one that has the texels of its back, or NONE */
};

struct texel_finder texel_finder_create(const struct scene *scene, const struct layout *layout);
void texel_finder_free(struct texel_finder *finder);

/* A texel, with the index of its tile. */
struct found_texel {
    uint32_t texel; /* NONE if the walk met none in its first few steps, or WALK_ESCAPED */
    uint32_t tile, x, y;
};

/* Follows a walk to its next texel, over surfaces that have none and through those with diffuse transmission. */
struct found_texel texel_finder_follow(const struct texel_finder *finder, struct random_walk *walk);

/* In the scene's units. The texel must have its fragments. */
float area_of_texel(const struct scene *scene, const struct raster *raster, const struct texel *texel);
