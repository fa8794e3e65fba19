/* Caches the lightmaps for the page, as tiles of packed texels, each with the version in which it last changed.
 * page/lightmaps.js and page/shaders.js read the same bits. */
#pragma once

#include "coordinator/viewer/viewer_scene.h"

/* A zeroed one is empty. */
struct tile_cache {
    struct cached_tile **tiles; /* each page's, row by row; NULL until it has light */
    size_t *first_tiles;        /* of each page */
    size_t tile_count;
    uint64_t version; /* of the latest change */
};

void tile_cache_create(struct tile_cache *cache, const struct layout *layout);
void tile_cache_free(struct tile_cache *cache);

/* Updates the tile at the place of this one from the sums of all light groups. */
void tile_cache_update_tile(struct tile_cache *cache, const struct viewer_scene *scene, const struct tile *tile);

/* Sets the tiles of a subset of the layout from its sums, which are mixed already. */
void tile_cache_add_preview(struct tile_cache *cache, const struct layout *texels, const struct sums *sums);

/* Updates the tiles from the finished lightmaps: those that a group has light in, or with NONE all. */
void tile_cache_update_lightmaps(struct tile_cache *cache, const struct baked_scene *baked, uint32_t group);

/* Returns up to a megabyte of the oldest changes after version `since`. Two doubles give the version to ask for
 * next and the number of tiles left. Each tile then has its page, its x and y in texels, and two words for each
 * texel. */
struct bytes tile_cache_changes(const struct tile_cache *cache, uint64_t since);
