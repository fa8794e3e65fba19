/* The finished light of one light group, kept only in the squares of the pages where it is not black. */
#pragma once

#include "common/finish/finish.h"

enum { LIGHT_PLANES = 4 }; /* the irradiance, and the three images of the directional layer */

/* A square of TILE_SIDE pixels. Those beyond the page's edge are black. */
struct light_block {
    uint32_t page, x, y;
};

/* A zeroed one is black. */
struct sparse_lightmaps {
    struct light_block *blocks; /* owned; by page, row and column */
    size_t block_count;
    vec3 *planes[LIGHT_PLANES]; /* owned; TILE_AREA pixels for each block, or NULL without the layer */
};

static inline vec3 *lightmap_light_plane(const struct lightmap *map, int plane)
{
    return plane ? map->directional[plane - 1] : map->irradiance;
}

/* Adds the light of a page that comes after those that it has. */
void sparse_lightmaps_add_page(struct sparse_lightmaps *sparse, uint32_t page, const struct lightmap *map);
void sparse_lightmaps_free(struct sparse_lightmaps *sparse);

/* Returns the index of the first block that does not come before this one. */
size_t sparse_lightmaps_find(const struct sparse_lightmaps *sparse, struct light_block block);

/* Returns the irradiance of a block, or NULL if it is black. */
const vec3 *sparse_lightmaps_irradiance(const struct sparse_lightmaps *sparse, struct light_block block);

/* Replaces the light of the pages with the sum of their groups', each times its factor. */
void lightmaps_mix(const struct lightmaps *lightmaps, const vec3 *factors);
